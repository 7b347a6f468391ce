"""Stanford's 2009 tweet corpus: a T line (time), a U line (user) and a W line (words) each."""

from collections.abc import Iterator

from seedcrawl.sources.dates import parse_date
from seedcrawl.sources.documents import Document
from seedcrawl.sources.formats.fields import Record, unescape
from seedcrawl.sources.formats.twitter import handle_in_prefix
from seedcrawl.sources.links import TWITTER, links_in_text, outside_urls
from seedcrawl.sources.post import Post
from seedcrawl.sources.report import Skip

_NO_TEXT = "No Post Title"


def read(document: Document) -> Iterator[Record]:
    pending: dict[str, str] = {}
    number = 0
    for number, line in enumerate(document.lines(), 1):
        tag, value = line[:2].strip(), line[2:].strip()
        if tag in ("T", "U"):
            pending[tag] = value
        elif tag == "W":
            post = _post(unescape(value), pending)
            if isinstance(post, Post) and not post.created_at:
                document.warn(
                    "date",
                    f"dates such as that above line {number} are unclear and are left out. "
                    "Write them as 2009-06-07 09:30:00.",
                )
            yield number, post
            pending = {}
        elif line.strip() and not line.startswith("total number"):
            yield number, Skip.BROKEN
    if pending:
        yield number, Skip.CUT


def _post(text: str, fields: dict[str, str]) -> Post | Skip:
    if text == _NO_TEXT:
        return Skip.NOT_A_POST
    # Handles were typed by hand in reposts, and are lower case in profile URLs.
    return Post(
        author=fields.get("U", "").rpartition("/")[2].lower() or None,
        text=text,
        urls=outside_urls(links_in_text(text), TWITTER),
        created_at=parse_date(fields.get("T")),
        reposted_author=(handle_in_prefix(text) or "").lower() or None,
    )

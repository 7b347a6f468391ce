"""What was read from a body, whatever its format."""

from dataclasses import dataclass, field

from seedcrawl.core.page import Format, Outlink, Sample
from seedcrawl.extract.markup import Markup

_MAX_TITLE = 1000
_LONGEST_HEADLINE = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    """The text, links and metadata of a body.

    ``language`` is the tag that it declares. ``notes`` say which limits it met.
    """

    format: Format
    title: str
    text: str
    links: list[Outlink]
    markdown: str = ""
    unread_prose: int = 0
    sample: Sample | None = None
    language: str = ""
    published: str | None = None
    author: str | None = None
    description: str | None = None
    canonical: str | None = None
    feeds: list[str] = field(default_factory=list)
    robots_tags: list[str] = field(default_factory=list)
    signals: tuple[str, ...] = ()
    license: str | None = None
    markup: Markup | None = None
    notes: list[str] = field(default_factory=list)


def as_title(text: str) -> str:
    """Returns the text on one line, cut to the length of a title."""
    return " ".join(text[: 10 * _MAX_TITLE].split())[:_MAX_TITLE]


def headline(text: str) -> str:
    """Returns the first line with a letter in it, if it is short enough to be a title."""
    lines = (line for line in text[: 10 * _MAX_TITLE].split("\n") if any(map(str.isalpha, line)))
    line = " ".join(next(lines, "").split()).strip("#= ")
    return line if len(line) <= _LONGEST_HEADLINE else ""

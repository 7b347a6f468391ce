"""A fetch, and the page that is read from it and goes through the pipelines."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

from seedcrawl.core.urls import names_a_file, web_url

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from scrapy.http import Response
    from selectolax.lexbor import LexborHTMLParser

    from seedcrawl.core.jobs import Job

Headers = list[tuple[str, str]]

_REDIRECTS = (301, 302, 303, 307, 308)


@dataclass(frozen=True, slots=True, kw_only=True)
class Fetch:
    """One HTTP response, with the request's headers.

    ``body`` is as received, before content decoding. Header values are read as Latin-1.
    """

    url: str
    fetched_at: float
    status: int
    headers: Headers
    body: bytes = b""
    request_headers: Headers
    protocol: str | None = None
    address: str | None = None
    truncated: bool = False

    def header_values(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key.lower() == name]

    def header(self, name: str) -> str:
        """Returns the header's first value, or an empty string. ``name`` is in lower case."""
        return next(iter(self.header_values(name)), "")

    @property
    def is_redirect(self) -> bool:
        return self.status in _REDIRECTS

    def redirect_target(self, base: str) -> str | None:
        """Returns the URL that the Location header names, if it is a valid one.

        Bytes beyond ASCII are passed on as they came, as browsers do.
        """
        location = self.header("location")
        return web_url("".join(c if c.isascii() else f"%{ord(c):02X}" for c in location), base)


class Status(StrEnum):
    """What became of a URL."""

    KEPT = "kept"
    DUPLICATE = "duplicate"
    OFF_TOPIC = "off_topic"
    SPAM = "spam"
    GONE = "gone"
    REFUSED = "refused"
    FAILED = "failed"


ON_TOPIC = (Status.KEPT, Status.DUPLICATE)
JUDGED = (*ON_TOPIC, Status.OFF_TOPIC, Status.SPAM)
"""The statuses of pages that were read, and so went through the pipelines."""

PARSER_FAILED = "the parser failed on it"


class Format(StrEnum):
    HTML = "html"
    PDF = "pdf"
    TEXT = "text"
    SITEMAP = "sitemap"
    FEED = "feed"


SITEMAP_REL = "sitemap"
"""Marks the links of a sitemap index."""

PAGING_REL = "paging"
"""Marks a link whose markup says that it leads to the next or previous page."""

SITEMAPS_AND_FEEDS = (Format.SITEMAP, Format.FEED)
"""Sitemaps and feeds, which are read for their links alone."""


_SHOWN = (
    *("url", "status", "reason", "title", "text", "language", "relevance", "subtopics", "depth"),
    *("format", "published", "canonical", "author", "description", "genre", "license"),
    "extra",
)
_EDITABLE: dict[str, Any] = {
    **dict.fromkeys(("title", "text"), str),
    **dict.fromkeys(("language", "author", "description", "genre"), str | None),
    "extra": dict,
}


class Outlink(NamedTuple):
    """A link that a page has.

    ``rel`` holds whichever of nofollow, ugc, sponsored and paging apply, between spaces.
    """

    url: str
    anchor: str = ""
    rel: str = ""


class Need(NamedTuple):
    """An asset that a page or another asset needs. A frame is a document, with needs of its own."""

    url: str
    is_frame: bool = False


class Sample(NamedTuple):
    """The lines of one page, from which its site's furniture is learned.

    ``title`` is a hash of the headline, and ``sizes`` has each line's size by its hash.
    """

    title: int
    sizes: Mapping[int, int]


@dataclass(frozen=True, slots=True)
class Signature:
    """What is stored of a kept page: its MinHash values, and signed 64-bit keys to find it by."""

    values: bytes
    bands: tuple[int, ...]


class ScopeFit(NamedTuple):
    """The product of the scope's factors for a page, and in words those that lower it."""

    share: float = 1.0
    lowering: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Examination:
    """What is stored of judging a page, so that it can be judged again without being read.

    ``evidence`` holds for the classifier with this ``fingerprint``, and ``vector`` for any with
    this ``model``. A page that ``was_spared`` was judged without a vector. ``threshold`` and
    ``scope`` are the terms that it was judged on, and ``remark`` its reason while it is kept.
    """

    model: str
    fingerprint: str
    evidence: bytes
    vector: NDArray[np.float32] | None
    was_spared: bool
    threshold: float
    scope: ScopeFit = ScopeFit()  # noqa: RUF009
    remark: str | None = None


class Stuffed(NamedTuple):
    """The outcome of looking for keyword stuffing. ``reason`` is None for an honest page."""

    reason: str | None


class Onward(NamedTuple):
    """The links that a crawl follows from a page, and what they show.

    ``depths`` has one for each link. ``plain_ids`` are the parts of URLs that are no session ids.
    """

    links: list[Outlink]
    depths: list[int]
    sitemaps: list[str]
    hosts: set[str]
    plain_ids: list[str]


class LinkNotes(NamedTuple):
    """What the pool has for the main process's caches: URLs' ids, and rows for new texts."""

    ids: dict[str, int]
    texts: list[str]
    rows: NDArray[np.float32] | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Measures:
    """What the pool worked out for the pipelines. Each part is None if it was left to them.

    They hold while the page's ``measured_content`` equals ``basis``.
    """

    basis: tuple[object, ...] = ()
    words: NDArray[np.uint64] | None = None
    stuffed: Stuffed | None = None
    examination: Examination | None = None
    shingles: NDArray[np.uint64] | None = None
    signature: Signature | None = None
    compressed_body: bytes | None = None
    onward: Onward | None = None
    hints: Mapping[str, tuple[int, int, float]] = field(default_factory=dict)
    """By a link's URL: its anchor's place in the text or -1, its folder, and its path's score."""


class PageMarkup(Protocol):
    """What a page's HTML tells besides its main text. ``extract/markup.py`` implements it."""

    @property
    def meta(self) -> Mapping[str, str]:
        """The meta tags by their name, property or http-equiv, in lower case."""

    @property
    def title(self) -> str:
        """The whole text of ``<title>``, with the site's name."""

    @property
    def refresh(self) -> str | None:
        """Where a refresh leads, if it comes too soon for the page to be read."""

    @property
    def language_tag(self) -> str:
        """The language that the root element declares, or an empty string."""

    @property
    def lines(self) -> list[str]:
        """Every line that the page shows, whether or not it is main text."""

    def hidden_text(self) -> str:
        """Returns the text that the page hides from visitors, a line for each element."""

    def script_destination(self) -> str | None:
        """Returns where the page's own script sends a visitor who does nothing."""


class ParsedMarkup(PageMarkup, Protocol):
    """Markup that still has its tree, as it does only in the process that read it."""

    @property
    def tree(self) -> LexborHTMLParser: ...

    def prose_sizes(self) -> dict[str, int]:
        """Returns the size of each paragraph by its text, without footers and cookie notices."""

    def schema_types(self) -> set[str]:
        """Returns the schema.org types that are named anywhere in JSON-LD and microdata."""


@dataclass(slots=True, kw_only=True, repr=False)
class Page:
    """A URL's page, or the reason why it has none. It is kept unless something rejects it.

    ``counted`` says that it counts as a fetched page: redirects and URLs that were never requested
    do not. ``weight`` is what its links are worth, if not its relevance. ``published``
    is a date as YYYY-MM-DD, and ``canonical`` the other URL that the page names as its own.
    ``dates`` is when a sitemap or feed says that its URLs last changed.

    ``markdown`` is the text with its structure, and is empty for a text that has none.
    ``unread_prose`` is 0 unless the text is a sliver of the page's prose. Then it is a hash of the
    rest, and the text alone is no ground for dropping the page. ``lines`` has ``markup.lines``
    where they are to be stored, so that this version can be compared with others. ``furniture`` is
    given before the page is read, and names the lines to leave out of its text. ``sample`` is what
    the page tells of its site's furniture. ``dom`` is the HTML that a browser made of the page,
    and ``feed_item`` what the later pipelines get in place of the page.
    ``signals`` are those of ``core.opt_outs``, and None if the response was not read for them.
    ``loaded`` is what the page asked for in that browser, and what ``dom`` needs.
    ``labelled_on_topic`` says that the user labelled it so, which overrules the spam checks.
    ``edited`` names the fields that a user's pipeline changed, which a new reading must keep.
    ``is_kept_late`` marks a stored page that goes through the pipelines again, now that it is kept.
    ``parsed`` is ``markup`` with its tree, and stays in the process that read the page.
    ``suspected_as`` is the kind of block page that it reads like, and ``passages`` hashes of what
    it says, by which that is settled.

    A user's pipeline may treat a page as a dictionary. A key or an attribute that it adds goes to
    ``extra``, and so does a value that doesn't fit the field of its name.
    """

    extra: dict[str, Any] = field(default_factory=dict)
    url: str
    job_id: int
    depth: int = 0
    seed: int | None = None
    parent: int | None = None
    status: Status = Status.KEPT
    reason: str | None = None
    counted: bool = True
    fetch: Fetch | None = None
    redirects_to: str | None = None
    title: str = ""
    text: str = ""
    markdown: str = ""
    unread_prose: int = 0
    furniture: frozenset[int] = frozenset()
    sample: Sample | None = None
    author: str | None = None
    description: str | None = None
    genre: str | None = None
    license: str | None = None
    signals: tuple[str, ...] | None = None
    language: str | None = None
    format: Format | None = None
    published: str | None = None
    canonical: str | None = None
    feeds: list[str] = field(default_factory=list)
    links: list[Outlink] = field(default_factory=list)
    dates: dict[str, float] | None = None
    markup: PageMarkup | None = None
    parsed: ParsedMarkup | None = None
    suspected_as: str | None = None
    passages: frozenset[int] = frozenset()
    measures: Measures | None = None
    link_notes: LinkNotes | None = None
    lines: Sequence[str] = ()
    as_read: dict[str, Any] | None = None
    edited: tuple[str, ...] = ()
    rendered: bool = False
    dom: str | None = None
    loaded: Sequence[Need] = ()
    feed_item: dict[str, Any] | None = None
    make_response: Callable[[], Response] | None = None
    is_revisit: bool = False
    labelled_on_topic: bool = False
    is_kept_late: bool = False
    examination: Examination | None = None
    relevance: float | None = None
    weight: float | None = None
    subtopics: tuple[str, ...] = ()
    duplicate_of: int | None = None
    hashed_words: NDArray[np.uint64] | None = None
    signature: Signature | None = None

    @classmethod
    def of(cls, job: Job, fetch: Fetch | None = None) -> Self:
        """Returns an empty page for a job."""
        return cls(
            url=job.url,
            job_id=job.id,
            depth=job.depth,
            seed=job.seed,
            parent=job.parent,
            fetch=fetch,
        )

    @property
    def kept(self) -> bool:
        return self.status is Status.KEPT

    @property
    def measured(self) -> Measures:
        """The measures that still hold, which are none once a pipeline has edited the page."""
        measures = self.measures
        return measures if measures and measures.basis == self.measured_content() else Measures()

    def measured_content(self) -> tuple[object, ...]:
        body = self.fetch and len(self.fetch.body)
        return self.title, self.text, self.language, self.unread_prose, tuple(self.links), body

    @property
    def raw_title(self) -> str:
        """The title as a browser's tab shows it. ``title`` is the headline alone."""
        return (self.markup and self.markup.title) or self.title

    @property
    def response(self) -> Response | None:
        """The page's Scrapy response, while it is in the pipelines."""
        return self.make_response() if self.make_response else None

    def reject(self, status: Status, reason: str) -> Self:
        """Gives the page a status other than kept, with the reason, and returns it."""
        self.status, self.reason, self.signature = status, reason, None
        return self

    def keep_lines(self) -> Self:
        """Has all the lines that the page shows stored with it, and returns it."""
        if self.markup:
            self.lines = self.markup.lines
        return self

    def note_as_read(self) -> None:
        """Remembers the fields that a pipeline may edit, so that its edits can be noticed."""
        names = (*(name for name in _EDITABLE if name != "extra"), "markdown")
        self.as_read = {name: getattr(self, name) for name in names}

    def note_edits(self) -> None:
        """Lists the fields that a pipeline has edited, and drops unedited copies of the text.

        What it took out of the text must not stay in the Markdown and the lines.
        """
        as_read = self.as_read or {}
        self.edited = tuple(name for name, value in as_read.items() if getattr(self, name) != value)
        if "text" in self.edited:
            self.lines = ()
            if "markdown" not in self.edited:
                self.markdown = ""

    def followable(self) -> list[Outlink]:
        """Returns the links to follow, which leaves out files and links marked nofollow."""
        return [
            link
            for link in self.links
            if "nofollow" not in link.rel
            and (link.rel == SITEMAP_REL or not names_a_file(link.url))
        ]

    def keys(self) -> Sequence[str]:
        return _SHOWN

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __contains__(self, name: str) -> bool:
        return name in self.extra or name in _SHOWN or name == "response"

    def __getitem__(self, name: str) -> Any:
        if name in self.extra or name not in self:
            return self.extra[name]
        value = getattr(self, name)
        return value.value if isinstance(value, StrEnum) else value

    def __setitem__(self, name: str, value: Any) -> None:
        if name in _EDITABLE:
            setattr(self, name, value)
        else:
            self.extra[name] = value

    def __delitem__(self, name: str) -> None:
        del self.extra[name]

    # Hidden from the type checker, which would let any misspelt attribute pass.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name == "extra" or name not in self.extra:
                raise AttributeError(f"The page has no field {name!r}.")
            return self.extra[name]

        def __setattr__(self, name: str, value: Any) -> None:
            if name in _FIELDS and isinstance(value, _EDITABLE.get(name, object)):
                object.__setattr__(self, name, value)
            else:
                self.extra[name] = value

    def __repr__(self) -> str:
        return f"<Page {self.status} {self.url}>"


_FIELDS = frozenset(each.name for each in fields(Page))

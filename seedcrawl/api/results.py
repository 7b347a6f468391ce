"""What the API gives of pages and their histories, and any result as JSON or a status in words."""

import datetime
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from seedcrawl.crawl.description import describe as describe
from seedcrawl.crawl.description import moment_ago as moment_ago
from seedcrawl.crawl.summary import basis_of as basis_of
from seedcrawl.crawl.summary import explain_drought as explain_drought
from seedcrawl.crawl.summary import explain_hold as explain_hold
from seedcrawl.crawl.summary import explain_precision as explain_precision
from seedcrawl.crawl.summary import summarise as summarise
from seedcrawl.storage.explain import Explanation
from seedcrawl.storage.filters import PageSummary
from seedcrawl.storage.pages import iso_time


@dataclass(frozen=True, kw_only=True)
class Page:
    """A URL and what became of it, with the fields of an export. ``fetched_at`` is in UTC."""

    url: str
    """The URL as it was requested."""
    status: str
    """What became of it: ``kept``, ``duplicate``, ``off_topic``, ``spam``, ``refused``, ``failed``,
    or ``gone`` if a refresh found it removed."""
    reason: str | None
    """Why it was not kept, in words that may change between releases."""
    title: str
    """The page's title."""
    text: str
    """The main text, without menus and footers."""
    language: str | None
    """The code of the page's language."""
    relevance: float | None
    """How well it fits the topic, from 0 to 1. A page that was not read has none."""
    subtopics: tuple[str, ...]
    """The sub-topics that it belongs to, best first."""
    duplicate_of: str | None
    """The URL of the kept page that it repeats."""
    seed: str | None
    """The seed that it was reached from, by the shortest path known when it was fetched."""
    depth: int
    """The number of links from that seed."""
    fetched_at: datetime.datetime | None
    """When the response came, in UTC."""
    http_status: int | None
    """The HTTP status of the response, if one came."""
    redirects_to: str | None
    """The target of a redirect, which has its own record. A redirect's status is ``refused``."""
    format: str | None
    """What it was read as: ``html``, ``pdf``, ``text``, ``sitemap`` or ``feed``."""
    published: datetime.date | None
    """The date of publication that the page gives."""
    canonical: str | None
    """The other URL that the page names as its own."""
    author: str | None
    """The author that the page names."""
    description: str | None
    """The summary that the page gives of itself."""
    genre: str | None
    """The kind of page: ``article``, ``listing``, ``forum`` or ``shop``."""
    words: int | None
    """The number of words in the plain text."""
    license: str | None = None
    """The URL of the licence that the page declares."""
    opt_outs: tuple[str, ...] = ()
    """The uses that its site refuses: any of ``ai-train``, ``ai-input``, ``search``, ``snippet``
    and ``archive``."""
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The fields that your own pipelines added. It is JSON text in CSV, Parquet and GraphML."""


@dataclass(frozen=True, kw_only=True)
class Version:
    """A stored version of a page. ``diff`` is against the one before. ``fetched_at`` is in UTC."""

    version: int
    fetched_at: datetime.datetime
    current: bool
    text: str
    diff: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class PageHistory:
    """The fields of ``seedcrawl history``. The oldest version is the first."""

    url: str
    title: str | None
    status: str
    reason: str
    forbidden: bool
    checked_at: datetime.datetime | None
    visits: int
    changes: int
    problem: str | None
    versions: tuple[Version, ...]


@dataclass(frozen=True)
class PageList:
    """A part of the pages that pass some filters, by default newest first.

    With `is_more`, counting stopped early, and more than `total` pass. That happens only in a large
    collection, to filters by words, language, genre, length or date.
    """

    total: int
    items: list[PageSummary]
    is_more: bool = False


@dataclass(frozen=True, kw_only=True)
class PageDetails(Explanation):
    """The fields of `seedcrawl why`, and more. `blocked_as` is the block that covers its host.

    `markdown` is `text` with its structure, or null if none is stored.
    """

    site: str
    text: str
    markdown: str | None
    author: str | None
    description: str | None
    genre: str | None
    words: int | None
    language: str | None
    published: str | None
    format: str | None
    http_status: int | None
    duplicates: PageList
    label: str | None
    label_subtopic: str | None
    blocked_as: str | None
    versions: list[Version]


def as_record(result: Any) -> dict[str, Any]:
    """Returns a result as JSON can hold it, with its times and dates as ISO 8601 text."""
    return asdict(result, dict_factory=lambda pairs: {name: as_text(it) for name, it in pairs})


def as_text(value: Any) -> Any:
    """Returns a time or a date as ISO 8601 text, and anything else as it is."""
    if isinstance(value, datetime.datetime):
        return iso_time(value.timestamp())
    return value.isoformat() if isinstance(value, datetime.date) else value

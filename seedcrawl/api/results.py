"""What a collection gives to Python."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Page:
    """A URL and what became of it, with the fields of an export. ``fetched_at`` is in UTC."""

    url: str
    status: str
    reason: str | None
    title: str
    text: str
    language: str | None
    relevance: float | None
    subtopics: tuple[str, ...]
    duplicate_of: str | None
    seed: str | None
    depth: int
    fetched_at: datetime.datetime | None
    http_status: int | None
    redirects_to: str | None
    format: str | None
    published: datetime.date | None
    canonical: str | None


@dataclass(frozen=True, kw_only=True)
class CrawlStatus:
    """The main fields of ``seedcrawl status``. None is what is not known."""

    state: str
    topic: str | None
    seeds: int
    fetched: int
    kept: int
    queued: int | None
    statuses: Mapping[str, int]
    problems: Mapping[str, int]
    harvest: float | None
    subtopics: Mapping[str, int]
    dispersion: float | None
    dispersion_unit: float | None
    shannon: float | None
    evenness: float | None
    simpson: float | None

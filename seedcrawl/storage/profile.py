"""Counts what some pages are made of, for a dataset card or an assistant."""

from collections import Counter
from dataclasses import dataclass, field

from seedcrawl.storage.filters import WORDS, FilteredPages
from seedcrawl.storage.opt_outs import LICENSE, OPT_OUTS

_COLUMNS = f"""{WORDS}, {OPT_OUTS}, p.published, date(f.fetched_at, 'unixepoch'),
    p.site, p.language, p.genre, p.subtopic, p.status, {LICENSE}"""

Days = tuple[str, str]
"""The first and the last, as YYYY-MM-DD."""


@dataclass
class Profile:
    """Counts of pages by each of their values. One that is not known is the empty string.

    A page counts under its first sub-topic, and under each of its opt-outs.
    """

    pages: int = 0
    words: int = 0
    fetched: Days | None = None
    published: Days | None = None
    dated_pages: int = 0
    sites: Counter[str] = field(default_factory=Counter)
    languages: Counter[str] = field(default_factory=Counter)
    genres: Counter[str] = field(default_factory=Counter)
    subtopics: Counter[str] = field(default_factory=Counter)
    statuses: Counter[str] = field(default_factory=Counter)
    licenses: Counter[str] = field(default_factory=Counter)
    opt_outs: Counter[str] = field(default_factory=Counter)


def profile_of(pages: FilteredPages, *, with_text: bool = False) -> Profile:
    """Counts the pages in one pass, or only those ``with_text``."""
    it = Profile()
    counters = (it.sites, it.languages, it.genres, it.subtopics, it.statuses, it.licenses)
    for words, opt_outs, published, fetched, *values in pages.select(_COLUMNS):
        if with_text and not words:
            continue
        it.pages += 1
        it.words += words
        it.dated_pages += published is not None
        it.fetched, it.published = _widened(it.fetched, fetched), _widened(it.published, published)
        it.opt_outs.update(opt_outs.split())
        for counter, value in zip(counters, values, strict=True):
            counter[value or ""] += 1
    return it


def _widened(days: Days | None, day: str | None) -> Days | None:
    if day is None:
        return days
    return (min(days[0], day), max(days[1], day)) if days else (day, day)

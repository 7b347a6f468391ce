"""The one type that says which of a collection's pages are wanted."""

import datetime
from dataclasses import dataclass

GENRES = ("article", "forum", "listing", "shop")
AI_USES = ("ai-train", "ai-input")
PURPOSES = (*AI_USES, "search", "snippet", "archive")


@dataclass(frozen=True, kw_only=True)
class Filters:
    """Narrows an export, a search or a list of pages. A page must pass every filter that is set.

    ``storage.filters`` checks them, and applies them to a collection.
    """

    statuses: tuple[str, ...] = ()
    """Any of these. With none, an export has the statuses of its format, and a list has all."""
    subtopic: str | None = None
    """Any of the page's sub-topics, in either case."""
    site: str | None = None
    """A host, which covers its subdomains."""
    language: str | None = None
    genre: str | None = None
    """One of ``GENRES``, or one that the user's own pipeline gave."""
    min_words: int | None = None
    max_words: int | None = None
    min_relevance: float | None = None
    since: datetime.date | None = None
    until: datetime.date | None = None
    """Both days count. A page's day is that of its publication, or else of its fetch."""
    purposes: tuple[str, ...] = ()
    """Leaves out the pages that opted out of any of these ``PURPOSES``."""
    title: str | None = None
    """Words, or parts of words, that must all be in the title or the URL, in either case."""

    # Each of these gives the pages behind one of the dashboard's counts.
    first_subtopic: str | None = None
    exact_site: str | None = None
    """A site as budgets are counted, and not the other sites that end in its name."""
    seed: str | None = None
    duplicate_of: str | None = None
    reason: str | None = None
    """Why the URL was refused or failed. Redirects, sitemaps and feeds never match."""
    fetched: bool | None = None
    labelled: bool | None = None
    wasted: bool | None = None
    """Whether the page was fetched and not kept."""

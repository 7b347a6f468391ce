"""What every search back end is asked, and what it answers."""

from __future__ import annotations

import datetime
from dataclasses import dataclass, field, fields
from typing import Literal, Protocol, get_args

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.filters import Filters

Ranking = Literal["hybrid", "bm25", "tfidf"]
RANKINGS: tuple[Ranking, ...] = get_args(Ranking)

FACETS = ("subtopic", "first_subtopic", "site", "language", "year")
VALUES_PER_FACET = 50

_MOST_WORDS = 2**31 - 1
_INDEXED_FILTERS = (
    "subtopic",
    "first_subtopic",
    "site",
    "exact_site",
    "language",
    "genre",
    "min_words",
    "max_words",
    "since",
    "until",
)


@dataclass(frozen=True)
class Query(Filters):
    """A search: text, and the filters that an index can apply.

    Any ``text`` is valid: words, "phrases", -exclusions and ``site:``. Blank text matches every
    page. Misspelt words are corrected, unless ``correct`` is false.
    """

    text: str
    limit: int = field(default=10, kw_only=True)
    offset: int = field(default=0, kw_only=True)
    ranking: Ranking = field(default="hybrid", kw_only=True)
    correct: bool = field(default=True, kw_only=True)
    with_facets: bool = field(default=False, kw_only=True)
    with_snippets: bool = field(default=True, kw_only=True)
    """False lets a back end save the time that they take."""
    hidden: tuple[int, ...] = field(default=(), kw_only=True, repr=False)
    """The ids of the pages that ``purposes`` leave out. ``api.search.Search`` fills them in."""

    def __post_init__(self) -> None:
        for each in fields(Filters):
            if (
                each.name not in (*_INDEXED_FILTERS, "purposes")
                and getattr(self, each.name) != each.default
            ):
                raise TypeError(f"A search can't filter by {each.name}.")
        if self.limit < 0 or self.offset < 0:
            raise SeedcrawlError("A search's limit and offset must be 0 or more.")
        if self.ranking not in RANKINGS:
            raise SeedcrawlError(
                f"There is no ranking named {self.ranking!r}. Use hybrid, bm25 or tfidf."
            )

    @property
    def lengths(self) -> tuple[int, int]:
        """The fewest and the most words that a hit may have."""
        most = _MOST_WORDS if self.max_words is None else self.max_words
        return min(self.min_words or 0, _MOST_WORDS), min(most, _MOST_WORDS)

    @property
    def has_filters(self) -> bool:
        is_set = (getattr(self, name) is not None for name in _INDEXED_FILTERS)
        return bool(self.hidden) or any(is_set)


@dataclass(frozen=True, kw_only=True)
class Hit:
    """A kept page. ``title`` and ``snippet`` are crawled text, to be escaped wherever shown.

    Each of ``highlights`` is a ``snippet[start:end]`` that matched; they are in order and
    apart. ``score`` compares only within one search. ``date`` is the day of publication, or else
    of the fetch. ``duplicates`` counts the copies that this page stands for. ``snippet`` is empty
    if the page asks for none.
    """

    url: str
    title: str
    snippet: str
    highlights: tuple[tuple[int, int], ...]
    score: float
    site: str
    language: str | None
    date: datetime.date
    subtopics: tuple[str, ...]
    duplicates: int


@dataclass(frozen=True, kw_only=True)
class Results:
    """The answer to a search. ``total`` counts every match, and ``hits`` are those asked for.

    The best hit is the first. ``facets`` is empty unless asked for. It then gives the commonest
    values of ``subtopic``, ``first_subtopic``, ``site``, ``language`` and ``year`` among all
    matches, with their counts, commonest first.

    ``partial`` says that no page has all the words, so these are the
    pages with some of them, or with their meaning. ``weak`` says that no page seems to be about the
    query. ``corrected`` is the text that was searched for in place of a misspelt one, and
    ``suggested`` one that may have been meant. ``pages_without_vectors`` counts the pages that a
    hybrid search could not yet read in full by meaning. ``missing_shards`` counts the shards on
    OpenSearch that had no copy to answer: if there are any, hits and counts are only what is left.
    """

    total: int
    hits: tuple[Hit, ...]
    facets: dict[str, dict[str, int]] = field(default_factory=dict)
    partial: bool = False
    weak: bool = False
    corrected: str | None = None
    suggested: str | None = None
    pages_without_vectors: int = 0
    missing_shards: int = 0


class Searcher(Protocol):
    """An open index, usable from any thread. It follows a running crawl, a few seconds behind."""

    def search(self, query: Query) -> Results: ...

    def suggest(self, text: str, limit: int) -> list[str]:
        """Returns queries that begin as the text does."""

    def similar(self, page_id: int, limit: int) -> list[Hit]:
        """Returns the pages most like a kept page, or none for any other."""

    def close(self) -> None: ...

"""Searching the kept pages."""

from dataclasses import dataclass, replace
from typing import Any

from starlette.responses import Response

from seedcrawl.api import changes, curation, reading
from seedcrawl.core.filters import Filters
from seedcrawl.output.search.contract import Hit, Results
from seedcrawl.web.context import Context
from seedcrawl.web.operations import Operation
from seedcrawl.web.parameters import number, text, url
from seedcrawl.web.screen import Screen, View, Visit
from seedcrawl.web.screens import filtering

# A deep page costs as much as all the pages before it.
_DEEPEST_SEARCH = 9900


@dataclass(frozen=True)
class Suggestions:
    """Queries that begin as the text does, best first. They hold crawled text."""

    items: list[str]


@dataclass(frozen=True)
class SimilarPages:
    """The kept pages that are most like one, best first."""

    items: list[Hit]


@dataclass(frozen=True, kw_only=True)
class LabelledHit(Hit):
    """A hit with its `label`, which is on, off or null, and may not have been applied yet."""

    label: str | None


@dataclass(frozen=True, kw_only=True)
class SearchResults(Results):
    """A search's answer. Each count in `facets` is the total that choosing its value gives.

    Choose a `site` as `exact_site`. A `subtopic` takes the place of the one that is chosen.
    """

    hits: tuple[LabelledHit, ...]


def _search(context: Context, **values: Any) -> SearchResults:
    # An open index would go on answering for a collection that is gone.
    reading.check_readable(context.directory)
    query = replace(filtering.query_of(context, **values), with_facets=True)
    found = everywhere = context.search.search(query)
    if query.subtopic:
        unsorted = replace(query, subtopic=None, first_subtopic=None, limit=0, offset=0)
        everywhere = context.search.search(unsorted)
    facets = found.facets | {"subtopic": everywhere.facets.get("first_subtopic", {})}
    facets.pop("first_subtopic", None)
    labels = curation.labels_of(context.directory, [hit.url for hit in found.hits])
    hits = tuple(LabelledHit(**vars(hit), label=labels.get(hit.url)) for hit in found.hits)
    return SearchResults(**vars(replace(found, hits=hits, facets=facets)))


def _show(visit: Visit, **values: Any) -> Response:
    found = _search(visit.context, **values)
    return visit.page(
        "search.html",
        found=found,
        unsearched=_unsearched(visit, found),
        pending=changes.pending(visit.context.directory),
        deepest_search=_DEEPEST_SEARCH,
    )


def _unsearched(visit: Visit, found: SearchResults) -> int:
    """Returns how far a search for all kept pages, or a sub-topic's, falls short of their count."""
    subtopic = visit.asked["subtopic"]
    if visit.here(subtopic=None, offset=None) != visit.link("/"):
        return 0
    directory = visit.context.directory
    first = subtopic and reading.subtopic_spelling(directory, subtopic)
    kept = reading.list_pages(directory, Filters(statuses=("kept",), first_subtopic=first), limit=0)
    return max(0, kept.total - found.total)


def _suggest(context: Context, *, q: str | None, limit: int) -> Suggestions:
    reading.check_readable(context.directory)
    return Suggestions(context.search.suggest(q or "", limit))


def _similar(context: Context, *, url: str, limit: int) -> SimilarPages:
    return SimilarPages(context.search.similar(url, limit))


SEARCH = Operation(
    "search",
    "Search the kept pages",
    _search,
    (
        *filtering.OF_A_SEARCH,
        number("limit", "The most hits to give", default=10, least=1, most=100),
        number("offset", "Hits to skip", default=0, most=_DEEPEST_SEARCH),
    ),
)
SUGGEST = Operation(
    "suggest",
    "Suggest queries while one is being typed",
    _suggest,
    (
        text("q", "What has been typed", 2000),
        number("limit", "The most queries to give", default=8, least=1, most=50),
    ),
)
SIMILAR = Operation(
    "similar",
    "Find the kept pages that are most like one",
    _similar,
    (
        url("url", "A kept page").required(),
        number("limit", "The most pages to give", default=5, least=1, most=100),
    ),
)


SCREEN = Screen(
    title="Search",
    views=(View("/", _show, SEARCH.parameters),),
    operations=(SEARCH, SUGGEST, SIMILAR),
)

"""Searching the kept pages."""

from dataclasses import dataclass
from typing import Any

from seedcrawl.api import reading
from seedcrawl.output.search.contract import RANKINGS, Hit, Query, Results
from seedcrawl.web.context import Context
from seedcrawl.web.operations import Operation
from seedcrawl.web.parameters import choice, day, number, text, truth, url
from seedcrawl.web.screen import Screen, showing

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


def _search(context: Context, *, q: str | None, correct: bool | None, **options: Any) -> Results:
    # An open index would go on answering for a collection that is gone.
    reading.check_readable(context.directory)
    return context.search.search(
        Query(q or "", with_facets=True, correct=correct is not False, **options)
    )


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
        text(
            "q",
            'Words, "phrases", -exclusions and site:. Left out, it matches every page',
            2000,
        ),
        text("subtopic", "Only pages of this sub-topic"),
        text("site", "Only pages of this site and its subdomains"),
        text("language", "Only pages in this language"),
        day("since", "Only pages dated this day or later"),
        day("until", "Only pages dated this day or earlier"),
        choice("ranking", "How to rank", RANKINGS, default="hybrid"),
        truth("correct", "False searches for the words as they are spelt"),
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
    views=(showing("/", SEARCH, deepest_search=_DEEPEST_SEARCH),),
    operations=(SEARCH, SUGGEST, SIMILAR),
)

"""The filters that lists, searches and downloads share.

In the web app a page belongs to its first sub-topic alone, as it does in a crawl's figures. So
every count is the length of the list that it leads to.
"""

from dataclasses import fields, replace
from typing import Any, TypeVar

from seedcrawl.api import reading
from seedcrawl.core.filters import Filters
from seedcrawl.core.page import Status
from seedcrawl.output.search.contract import RANKINGS, Query
from seedcrawl.output.search.query import site_key
from seedcrawl.web.context import Context
from seedcrawl.web.parameters import FieldError, choice, day, number, text, truth, url
from seedcrawl.web.screen import blaming

_F = TypeVar("_F", bound=Filters)

_OF_BOTH = (
    text("subtopic", "Only pages with this as their first sub-topic"),
    text("language", "Only pages in this language"),
    text("genre", "Only pages of this genre"),
    number("min_words", "Only pages with at least so many words", most=10**9),
    number("max_words", "Only pages with at most so many words", most=10**9),
    day("since", "Only pages dated this day or later"),
    day("until", "Only pages dated this day or earlier"),
)
OF_A_SEARCH = (
    text("q", 'Words, "phrases", -exclusions and site:. Left out, it matches every page', 2000),
    *_OF_BOTH,
    text("site", "Only pages of this site and its subdomains"),
    text("exact_site", "Only pages of this site, as the facets spell it"),
    choice("ranking", "How to rank", RANKINGS, default="hybrid"),
    truth("correct", "False searches for the words as they are spelt"),
)
OF_A_LIST = (
    text("q", "Only pages with all of these words in their title or URL", 200),
    *_OF_BOTH,
    choice("status", "Only URLs with this status", [status.value for status in Status]),
    text("site", "Only URLs of this site, as /api/sites spells it, or of this host"),
    url("seed", "Only URLs reached from this seed"),
    url("duplicate_of", "Only duplicates of this page"),
    text("reason", "Only URLs refused or failed for this reason, as /api/failures spells it"),
    truth("fetched", "Whether it counts as a fetched page"),
    truth("labelled", "Whether it has a label"),
    truth("wasted", "Whether it was fetched and not kept"),
)


def query_of(context: Context, *, q: str | None, correct: bool | None, **others: Any) -> Query:
    """Returns the search that the values of ``OF_A_SEARCH`` ask for."""
    return _checked(context, Query(q or "", correct=correct is not False, **others))


def filters_of(
    context: Context, *, q: str | None, status: str | None, site: str | None, **others: Any
) -> Filters:
    """Returns the filters that the values of ``OF_A_LIST`` ask for."""
    filters = Filters(title=q, statuses=(status,) if status else (), **others)
    filters = replace(_checked(context, filters), subtopic=None)
    with blaming("site"):
        return reading.of_site(filters, site) if site else filters


def _checked(context: Context, filters: _F) -> _F:
    """Blames each wrong filter on its field, and narrows a sub-topic to the first."""
    since, until = filters.since, filters.until
    if since and until and since > until:
        raise FieldError("until", f"No day is from {since} until {until}. Swap them.")
    least, most = filters.min_words, filters.max_words
    if least is not None and most is not None and least > most:
        raise FieldError("max_words", f"No page has from {least} to {most} words. Swap them.")
    is_foreign = isinstance(filters, Query) and context.search.is_on_opensearch
    typed = {it.name: getattr(filters, it.name) for it in fields(Filters)}
    typed["site"] = filters.site and site_key(filters.site)
    for name in ("site", "language", "genre", *(() if is_foreign else ["subtopic"])):
        if typed[name] is not None:
            with blaming(name):
                reading.check_page_filters(context.directory, Filters(**{name: typed[name]}))
    first = filters.subtopic and reading.subtopic_spelling(context.directory, filters.subtopic)
    return replace(filters, first_subtopic=first)

"""The list of stored URLs, one page's view, and its label."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from starlette.responses import Response

from seedcrawl.api import changes, curation, reading
from seedcrawl.api.results import PageDetails, PageList
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.output.search.contract import Hit
from seedcrawl.storage.filters import PAGE_ORDERS
from seedcrawl.web.context import Context
from seedcrawl.web.operations import PAGING, Operation
from seedcrawl.web.parameters import RefusalError, choice, text, url
from seedcrawl.web.redaction import shown_page
from seedcrawl.web.screen import Form, Screen, View, Visit
from seedcrawl.web.screens import filtering

_SIMILAR_PAGES = 5


@dataclass(frozen=True)
class Labelled:
    """A page's label. `url` is where a redirect leads. /api/apply applies it."""

    url: str
    label: str | None
    subtopic: str | None


def _pages(context: Context, *, sort: str, limit: int, offset: int, **values: Any) -> PageList:
    filters = filtering.filters_of(context, **values)
    return reading.list_pages(context.directory, filters, limit=limit, offset=offset, order=sort)


def _show_pages(visit: Visit, **values: Any) -> Response:
    context = visit.context
    return visit.page(
        "pages.html", found=_pages(context, **values), pending=changes.pending(context.directory)
    )


def _page(context: Context, *, url: str) -> PageDetails:
    return shown_page(reading.page_details(context.directory, url, context.settings))


def _label(context: Context, *, url: str, label: str, subtopic: str | None) -> Labelled:
    if subtopic and label != "on":
        raise RefusalError("A sub-topic goes only with the label on. Leave it out.")
    if label == "clear":
        [target] = curation.clear_labels(context.directory, [url]).targets
        return Labelled(target, None, None)
    [stored] = curation.label_pages(
        context.directory, [url], on_topic=label == "on", subtopic=subtopic
    ).added
    return Labelled(stored.url, label, stored.subtopic)


def _show_page(visit: Visit, *, url: str) -> Response:
    context = visit.context
    return visit.page(
        "page.html",
        found=_page(context, url=url),
        similar_to=partial(_similar_to, context),
        pending=changes.pending(context.directory),
    )


def _similar_to(context: Context, url: str) -> list[Hit]:
    """Returns the pages like one, or none while search is not working: a page's view must."""
    with suppress(SeedcrawlError):
        if context.search.is_ready:
            return context.search.similar(url, _SIMILAR_PAGES)
    return []


def _submit_label(visit: Visit, **values: Any) -> None:
    _label(visit.context, **values)


PAGES = Operation(
    "pages",
    "List stored URLs, kept or not",
    _pages,
    (
        *filtering.OF_A_LIST,
        choice("sort", "The order", list(PAGE_ORDERS), default="newest"),
        *PAGING,
    ),
)
PAGE = Operation(
    "page",
    "Get a URL's text, versions, duplicates and path, and why it was or wasn't kept",
    _page,
    (url("url", "The URL").required(),),
)
LABEL = Operation(
    "label",
    "Mark a page as on or off topic, or clear its label",
    _label,
    (
        url("url", "A stored page").required(),
        choice("label", "What to say of it", ("on", "off", "clear")).required(),
        text("subtopic", "Its first sub-topic, if it is on topic"),
    ),
    "POST",
)


SCREEN = Screen(
    title="Pages",
    views=(
        View("/pages", _show_pages, PAGES.parameters),
        View("/page", _show_page, PAGE.parameters),
    ),
    forms=(Form("/label", _submit_label, LABEL.parameters),),
    operations=(PAGES, PAGE, LABEL),
)

"""Leaves out of replies and reports whatever tells of the machines that a crawl runs on."""

import re
from dataclasses import fields, make_dataclass, replace
from typing import Any, get_type_hints

from seedcrawl.api.dashboard import Dashboard
from seedcrawl.api.results import PageDetails, explain_hold
from seedcrawl.storage.figures import Figures
from seedcrawl.storage.status import CrawlStatus

_FOLDERS = re.compile(r"""(?<![^\s'"(])(?:~|\.\.?)?/(?:[^\s/]+/)+""")

# A field that CrawlStatus gains stays hidden until it is named here.
_SHOWN = (
    *(each.name for each in fields(Figures)),
    *("state", "stop_reason", "topic", "classifier", "seeds", "queued", "too_deep", "held_back"),
    *("set_aside", "put_aside", "sites_out_of_budget", "drought", "precision", "estimates"),
    *("activity", "activity_since", "waiting_for", "waiting_cause", "refreshing", "failure"),
    *("pages_per_second", "last_page_at", "seconds_left", "recent_harvest", "recent_failures"),
    "waiting_seeds",
)
_ADDED = {
    "as_of": str,
    "how_to_release": dict[str, str],
    "max_pages": int | None,
    "on_redis": bool,
    "fetched_here": int,
}

STATUS_REPLY = make_dataclass(
    "CrawlStatus",
    [*((name, get_type_hints(CrawlStatus)[name]) for name in _SHOWN), *_ADDED.items()],
    namespace={
        "__doc__": "The fields of `seedcrawl status`. On Redis, `fetched_here` is this "
        "collection's part."
    },
)
"""The shape of a status as visitors see it, which the API's description is made from."""


def shown_status(dashboard: Dashboard) -> Any:
    """Returns the dashboard's status as a ``STATUS_REPLY``."""
    status = dashboard.status
    status = replace(status, classifier=status.classifier and _model_name(status.classifier))
    status = replace(status, failure=status.failure and without_folders(status.failure))
    return STATUS_REPLY(
        **{name: getattr(status, name) for name in _SHOWN},
        as_of=dashboard.as_of,
        how_to_release={cause: explain_hold(cause)[1] for cause in status.held_back or ()},
        max_pages=dashboard.max_pages,
        on_redis=status.sharing is not None,
        fetched_here=dashboard.fetched_here,
    )


def shown_page(page: PageDetails) -> PageDetails:
    """Returns the page without the folder of the model that judged it."""
    if not (page.decision and page.decision.model):
        return page
    return replace(page, decision=replace(page.decision, model=_model_name(page.decision.model)))


def without_folders(text: str) -> str:
    """Returns running text with its paths cut to their last part. URLs stay whole."""
    return _FOLDERS.sub("", text)


def _model_name(model: str) -> str:
    """Returns a name on the Hub whole, and the last part of a folder."""
    is_path = model.startswith(("/", "~", ".")) or model.count("/") > 1
    return model.rstrip("/").rpartition("/")[2] if is_path else model

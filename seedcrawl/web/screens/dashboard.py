"""The crawl's state and figures."""

from typing import Any

from starlette.responses import Response

from seedcrawl.storage.dashboard import History, SeedGraph
from seedcrawl.web.context import Context
from seedcrawl.web.operations import Operation
from seedcrawl.web.redaction import STATUS_REPLY, shown_status
from seedcrawl.web.screen import Screen, View, Visit


def _status(context: Context) -> Any:
    return shown_status(context.dashboard.latest())


def _history(context: Context) -> History:
    return context.dashboard.latest().history


def _graph(context: Context) -> SeedGraph:
    return context.dashboard.latest().graph


def _show(visit: Visit) -> Response:
    return visit.page("dashboard.html", found=visit.context.dashboard.latest())


SCREEN = Screen(
    title="Dashboard",
    views=(View("/dashboard", _show),),
    operations=(
        Operation("status", "Get the crawl's state and figures", _status, returns=STATUS_REPLY),
        Operation("history", "Get the figures as the crawl went on", _history),
        Operation("graph", "Get the seed graph", _graph),
    ),
)

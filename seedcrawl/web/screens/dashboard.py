"""A collection's home screen, and the page of its crawl's figures."""

from typing import Any

from starlette.responses import Response

from seedcrawl.api import changes, dashboard
from seedcrawl.api.report import read_holdings
from seedcrawl.storage.dashboard import History, SeedGraph
from seedcrawl.web import map_layout
from seedcrawl.web.context import Context
from seedcrawl.web.operations import Operation
from seedcrawl.web.redaction import STATUS_REPLY, shown_status
from seedcrawl.web.screen import Screen, View, Visit
from seedcrawl.web.screens import crawl

_ROWS = 12


def _status(context: Context) -> Any:
    return shown_status(context.dashboard.latest())


def _history(context: Context) -> History:
    return dashboard.crawl_history(context.directory)


def _graph(context: Context) -> SeedGraph:
    return dashboard.seed_graph(context.directory, context.settings)


def _home(visit: Visit) -> Response:
    context = visit.context
    found = context.dashboard.latest()
    return visit.page(
        "dashboard.html",
        steering=crawl.panel(found),
        status=found.status,
        holdings=read_holdings(context.directory),
        waiting_labels=changes.pending(context.directory).labels,
        map_layout=map_layout,
    )


def _figures(visit: Visit) -> Response:
    context = visit.context
    return visit.page(
        "figures.html",
        status=_status(context),
        samples=_history(context).samples,
        graph=_graph(context),
        sites=dashboard.list_sites(context.directory, context.settings, limit=_ROWS),
        seeds=dashboard.list_seeds(context.directory, limit=_ROWS),
        failures=dashboard.list_failures(context.directory, limit=_ROWS),
    )


SCREEN = Screen(
    title="Dashboard",
    views=(View("/dashboard", _home), View("/figures", _figures)),
    operations=(
        Operation("status", "Get the crawl's state and figures", _status, returns=STATUS_REPLY),
        Operation("history", "Get the figures as the crawl went on", _history),
        Operation("graph", "Get the seed graph", _graph),
    ),
)

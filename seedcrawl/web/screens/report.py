"""The report for a stranger: a screen, and one file that needs no server."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any

from starlette.responses import Response

from seedcrawl.analysis.topics.language import language_name
from seedcrawl.api.dashboard import Dashboard
from seedcrawl.api.report import median_year, read_report
from seedcrawl.api.results import describe
from seedcrawl.web import map_layout
from seedcrawl.web.redaction import shown_status
from seedcrawl.web.screen import Screen, View, Visit
from seedcrawl.web.templating import asset, render

_STYLES = ("style.css", "map.css", "report.css")


def report_of(directory: Path, dashboard: Dashboard) -> bytes:
    """Renders the report as one HTML file, which has no link, script or outside part."""
    style = "".join(map(asset, _STYLES))
    return render(
        "report_file.html",
        style=style,
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
        **_values(directory, dashboard),
    )


def _values(directory: Path, dashboard: Dashboard) -> dict[str, Any]:
    return {
        "report": read_report(directory),
        "status": shown_status(dashboard),
        "described": describe(dashboard.status),
        "needed_javascript": dashboard.status.needed_javascript,
        "language_name": language_name,
        "median_year": median_year,
        "map_layout": map_layout,
    }


def _show(visit: Visit) -> Response:
    context = visit.context
    return visit.page("report.html", **_values(context.directory, context.dashboard.latest()))


def _download(visit: Visit) -> Response:
    return Response(
        report_of(visit.context.directory, visit.context.dashboard.latest()),
        media_type="text/html",
        headers={"Content-Disposition": 'attachment; filename="report.html"'},
    )


SCREEN = Screen(title="Report", views=(View("/report", _show), View("/report.html", _download)))

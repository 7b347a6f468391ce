"""The report, as one file."""

from base64 import b64encode
from hashlib import sha256

from seedcrawl.api.dashboard import Dashboard
from seedcrawl.web.screen import Screen
from seedcrawl.web.templating import asset, render


def report_of(dashboard: Dashboard) -> bytes:
    """Renders the dashboard as one HTML file that needs no server."""
    style = asset("style.css")
    return render(
        "dashboard.html",
        is_report=True,
        found=dashboard,
        topic=dashboard.status.topic,
        on_redis=dashboard.status.sharing is not None,
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
        style=style,
    )


SCREEN = Screen()

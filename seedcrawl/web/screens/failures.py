"""Refused and failed URLs, by reason."""

from seedcrawl.api.dashboard import FailureList, list_failures
from seedcrawl.web.context import Context
from seedcrawl.web.operations import PAGING, Operation
from seedcrawl.web.screen import Screen, showing
from seedcrawl.web.screens.sites import OF_YIELDS


def _failures(context: Context, *, q: str | None, sort: str | None, **part: int) -> FailureList:
    return list_failures(context.directory, text=q, order=sort, **part)


FAILURES = Operation(
    "failures", "Count refused and failed URLs by reason", _failures, (*OF_YIELDS, *PAGING)
)


SCREEN = Screen(title="Failures", views=(showing("/failures", FAILURES),), operations=(FAILURES,))

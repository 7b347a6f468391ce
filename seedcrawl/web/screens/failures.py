"""Refused and failed URLs, by reason."""

from seedcrawl.api.dashboard import FailureList
from seedcrawl.web.context import Context
from seedcrawl.web.operations import PAGING, Operation
from seedcrawl.web.screen import Screen, showing


def _failures(context: Context, **part: int) -> FailureList:
    return context.dashboard.latest().list_failures(**part)


FAILURES = Operation("failures", "Count refused and failed URLs by reason", _failures, PAGING)


SCREEN = Screen(title="Failures", views=(showing("/failures", FAILURES),), operations=(FAILURES,))

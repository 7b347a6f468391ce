"""The crawl's state, its trouble and its controls: a screen, and a panel for the dashboard."""

from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from seedcrawl.api import steering
from seedcrawl.api.arguments import RequestError
from seedcrawl.api.dashboard import Dashboard
from seedcrawl.api.results import describe, moment_ago
from seedcrawl.core.progress import time_left
from seedcrawl.core.terminal import counted
from seedcrawl.crawl.backend import AddedSeeds
from seedcrawl.storage.activity import Doing
from seedcrawl.storage.status import State
from seedcrawl.web.context import Context
from seedcrawl.web.operations import Operation
from seedcrawl.web.parameters import FieldError, choice, number, truth, urls
from seedcrawl.web.screen import Form, Screen, View, Visit, blaming

_AFTER_THE_EXAMPLE = "Its sites are invented. To crawl the web, make a new collection."


@dataclass(frozen=True)
class Steered:
    """What was done, in words that may change, and what the crawl is doing now."""

    message: str
    activity: Doing | None
    waiting_for: str | None


@dataclass(frozen=True)
class SeedsAdded:
    """The new seeds, and those that were seeds already. On Redis, all count as new."""

    message: str
    added: int
    known: int


def panel(found: Dashboard) -> dict[str, Any]:
    """Returns what ``steering.html`` takes as ``steering``."""
    described = describe(found.status)
    if found.is_example and described.label in (State.FINISHED, State.DRY, State.BLOCKED):
        described = described._replace(advice=_AFTER_THE_EXAMPLE)
    return {
        "status": found.status,
        "max_pages": found.max_pages,
        "takes_seeds": not found.is_example,
        "described": described,
        "moment_ago": moment_ago,
        "time_left": time_left,
    }


def _steer(
    context: Context, *, action: str, max_pages: int | None, all_pages: bool | None
) -> Steered:
    crawl = context.directory, context.settings
    if max_pages and action not in ("pause", "resume"):
        raise FieldError("max_pages", "max_pages goes only with pause and resume. Leave it out.")
    if all_pages and action != "refresh":
        raise FieldError("all_pages", "all_pages goes only with refresh. Leave it out.")
    actions = {
        "pause": lambda: steering.pause(*crawl, max_pages=max_pages),
        "resume": lambda: steering.resume(*crawl, max_pages=max_pages),
        "stop": lambda: steering.stop(*crawl),
        "restart": lambda: steering.restart(*crawl),
        "retry": lambda: steering.retry_failures(*crawl),
        "refresh": lambda: steering.start_refresh(*crawl, all_pages=bool(all_pages)),
    }
    try:
        message = actions[action]()
    except RequestError as error:
        if max_pages and type(error) is RequestError:
            raise FieldError("max_pages", str(error)) from error
        raise
    context.dashboard.clear()
    now = steering.activity_of(*crawl)
    return Steered(message, now.activity, now.waiting_for)


def _add_seeds(context: Context, *, urls: list[str]) -> SeedsAdded:
    with blaming("urls"):
        seeds = steering.add_public_seeds(context.directory, context.settings, urls)
    context.dashboard.clear()
    known = seeds.known if isinstance(seeds, AddedSeeds) else 0
    message = f"Added {counted(seeds.added, 'seed')}."
    if known:
        message += f" Left out {known:,} that it had already."
    now = steering.activity_of(context.directory, context.settings)
    if seeds.added and (now.activity in (None, Doing.PAUSED) or now.refreshing):
        message += " Resume the crawl to fetch them."
    return SeedsAdded(message, seeds.added, known)


def _show(visit: Visit) -> Response:
    context = visit.context
    # It may name the operator's proxy or Redis, which is not for those who only read.
    log = "" if context.read_only else steering.log_tail(context.directory)
    return visit.page("crawl.html", steering=panel(context.dashboard.latest()), log=log)


_CRAWL = Operation(
    "crawl",
    "Pause, resume, stop or refresh the crawl, or retry its failures",
    _steer,
    (
        choice(
            "action",
            "What to do. resume and retry also start a crawl that has ended, and restart first "
            "ends one that is frozen",
            ("pause", "resume", "stop", "restart", "retry", "refresh"),
        ).required(),
        number("max_pages", "A new page limit, with pause or resume", least=1, most=10**12),
        truth("all_pages", "With refresh, whether to visit pages that are not due as well"),
    ),
    "POST",
)
_SEEDS = Operation(
    "seeds",
    "Add seeds, whether the crawl is running or not",
    _add_seeds,
    (urls("urls", "The URLs, at public addresses").required(),),
    "POST",
)


def _form(path: str, operation: Operation) -> Form:
    def submit(visit: Visit, **values: Any) -> str:
        message: str = operation.run(visit.context, **values).message
        return message

    return Form(path, submit, operation.parameters)


SCREEN = Screen(
    title="Crawl",
    views=(View("/crawl", _show),),
    forms=(_form("/steer", _CRAWL), _form("/add-seeds", _SEEDS)),
    operations=(_CRAWL, _SEEDS),
)

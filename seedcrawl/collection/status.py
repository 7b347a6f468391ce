"""Where a collection stands: its figures, what is left, and why its crawl stopped."""

from dataclasses import dataclass
from enum import StrEnum

from seedcrawl.collection.collection import Collection
from seedcrawl.collection.figures import (
    Figures,
    commonest_problems,
    count_refused_for,
    read_figures,
)
from seedcrawl.frontier.jobs import Limits
from seedcrawl.rendering.shells import NEEDS_SCRIPTS

_LISTED = 5


class State(StrEnum):
    NEW = "new"
    RUNNING = "running"
    FINISHED = "finished"
    PAGE_LIMIT = "page_limit"
    BLOCKED = "blocked"
    INTERRUPTED = "interrupted"
    STOPPED = "stopped"
    DIED = "died"


@dataclass(frozen=True, kw_only=True)
class Standing:
    """``parked_hosts`` gives a few hosts that asked for a long wait, with the seconds left.

    ``failing_hosts`` does the same for hosts that we parked.
    """

    directory: str
    topic: str | None
    classifier: str | None
    state: State
    stop_reason: str | None
    seeds: int
    figures: Figures
    queued: int
    too_deep: int
    set_aside: int
    sites_out_of_budget: int
    parked_hosts: dict[str, float]
    failing_hosts: dict[str, float]
    needed_javascript: int
    problems: dict[str, int]


def last_limits(collection: Collection) -> Limits | None:
    last_run = collection.recall("last run")
    return Limits(**last_run["limits"]) if last_run else None


def read_standing(collection: Collection, *, running: bool) -> Standing:
    with collection.snapshot():
        topic, queue, limits = collection.topic, collection.queue, last_limits(collection)
        figures, counts = read_figures(collection), queue.counts()
        stop = collection.recall("last run", {}).get("stop")
        state = (
            State.RUNNING if running else state_after(stop, limits, figures.fetched, counts.queued)
        )
        parked, failing = (
            queue.resting_hosts(limits.max_wait, _LISTED, failing=failing) if limits else []
            for failing in (False, True)
        )
        return Standing(
            directory=str(collection.directory),
            topic=topic.name if topic else None,
            classifier=collection.recall("classifier"),
            state=state,
            stop_reason=stop,
            seeds=collection.seeds.count(),
            figures=figures,
            queued=counts.queued,
            too_deep=counts.too_deep,
            set_aside=queue.set_aside(),
            sites_out_of_budget=queue.sites_out_of_budget(limits.site_budget) if limits else 0,
            parked_hosts={host: round(seconds) for host, seconds in parked},
            failing_hosts={host: round(seconds) for host, seconds in failing},
            needed_javascript=count_refused_for(collection, NEEDS_SCRIPTS),
            problems=commonest_problems(collection, _LISTED),
        )


def state_after(stop: str | None, limits: Limits | None, fetched: int, queued: int) -> State:
    if limits is None:
        return State.NEW
    if stop != "finished":
        return {None: State.DIED, "shutdown": State.INTERRUPTED}.get(stop, State.STOPPED)
    if not queued:
        return State.FINISHED
    return State.PAGE_LIMIT if fetched >= limits.max_pages else State.BLOCKED

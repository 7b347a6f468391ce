"""A crawl's status: its figures, what is left or held back, and why it stopped."""

import datetime
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from seedcrawl.core.config.catalogue import Limits
from seedcrawl.core.jobs import TRAP_REASON, JobState, Kind
from seedcrawl.core.network import NON_PUBLIC
from seedcrawl.extract.rendering.shells import NEEDS_SCRIPTS
from seedcrawl.storage.activity import Liveness, RestingHost, diagnose
from seedcrawl.storage.assets import AssetCounts, AssetStore
from seedcrawl.storage.blocks import Blocks
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.control import read_failure, waiting_seeds
from seedcrawl.storage.counts import Facet
from seedcrawl.storage.figures import Figures, commonest_problems, count_refused_for, read_figures
from seedcrawl.storage.frontier.hosts import WAIT_LEFT
from seedcrawl.storage.precision import Precision, read_precision
from seedcrawl.storage.pulses import Pulse, read_pulses
from seedcrawl.storage.recent import (
    Drought,
    last_fetched_at,
    read_drought,
    recent_failures,
    recent_harvest,
)

LISTED = 5
SHARED_CRAWL = "shared crawl"
PRIVATE_SOCKET = "seedcrawl-private-redis.sock"
"""Ends the address of a Redis that lives only as long as its ``crawl --workers``."""


class Hold(StrEnum):
    """Why a URL may not be fetched now."""

    PAGE_LIMIT = "page_limit"
    DRY = "dry"
    BUDGET = "budget"
    WAITING_HOST = "waiting_host"
    PARKED_HOST = "parked_host"
    UNREACHABLE = "unreachable"
    TRAP = "trap"
    DEPTH = "depth"
    OFF_TOPIC = "off_topic"
    SCOPE = "scope"
    ADDRESS = "address"
    BLOCK = "block"
    EARLIER_RUN = "earlier_run"


# Each of these counts in an index where it can, since a queue may hold millions of URLs.
_QUEUED_ON_HELD_HOSTS = f"""
SELECT CASE WHEN spent >= min(earned, :budget) THEN '{Hold.BUDGET}'
        WHEN failures > 0 THEN '{Hold.PARKED_HOST}' ELSE '{Hold.WAITING_HOST}' END,
    host,
    (SELECT count(*) FROM jobs WHERE jobs.host = hosts.host AND state = {JobState.QUEUED})
    - (SELECT count(*) FROM jobs WHERE jobs.host = hosts.host AND admitted = 1
        AND +state = {JobState.QUEUED} AND (kind != {Kind.FETCH} OR {WAIT_LEFT} <= :longest))
FROM hosts JOIN sites USING (site) WHERE host IN (
    SELECT host FROM sites CROSS JOIN hosts USING (site)
    WHERE spent > 0 AND spent >= min(earned, :budget)
    UNION ALL SELECT host FROM hosts WHERE ready_at > :now AND {WAIT_LEFT} > :longest)
"""
_SET_ASIDE = f"""
SELECT CASE WHEN {WAIT_LEFT} <= :longest THEN '{Hold.UNREACHABLE}'
        WHEN failures > 0 THEN '{Hold.PARKED_HOST}' ELSE '{Hold.WAITING_HOST}' END,
    host, count(*)
FROM jobs CROSS JOIN hosts USING (host)
WHERE state = {JobState.DUE_LATER} AND kind = {Kind.FETCH} AND NOT admitted GROUP BY +host
"""
_TOO_FAR = f"""
SELECT host, count(*), total(depth > :depth) FROM jobs WHERE state = {JobState.TOO_FAR}
"""
_SHELVED = f"""
SELECT iif(status = 'refused' AND id NOT IN blocked_urls, reason, NULL), host, count(*)
FROM jobs LEFT JOIN pages USING (id) WHERE state = {JobState.SHELVED} GROUP BY host, 1
"""
_REASONS_TO_SHELVE = f"""
SELECT value, '', urls FROM facet_counts WHERE facet = '{Facet.REASON}' AND (
    value GLOB '{TRAP_REASON}*' OR value GLOB '*SEEDCRAWL_ALLOW_*' OR value GLOB 'SEEDCRAWL_DENY_*')
"""


def hold_for(reason: str | None) -> Hold:
    """Returns what holds a shelved URL back, from its stored reason. A block stores none."""
    if reason is None:
        return Hold.BLOCK
    if reason.startswith(TRAP_REASON):
        return Hold.TRAP
    return Hold.ADDRESS if reason == NON_PUBLIC else Hold.SCOPE


def count_holds(collection: Collection, limits: Limits) -> Counter[str]:
    """Counts the URLs that are held back in the collection's own frontier, each under one cause."""
    db, blocks = collection.db, Blocks(collection.db)
    values = {
        "now": time.time(),
        "longest": limits.max_wait,
        "budget": limits.site_budget,
        "depth": limits.max_depth,
    }
    has_blocks = bool(blocks.sites() or blocks.url_count())
    counts = [*db.execute(_QUEUED_ON_HELD_HOSTS, values), *db.execute(_SET_ASIDE, values)]
    for host, urls, too_deep in db.execute(_TOO_FAR + " GROUP BY host" * has_blocks, values):
        counts += (Hold.DEPTH, host, int(too_deep)), (Hold.OFF_TOPIC, host, urls - int(too_deep))
    # A shelved URL's record has the reason. The kept counts serve while the two are one to one.
    shelved = db.execute(_REASONS_TO_SHELVE).fetchall()
    if has_blocks or sum(urls for *_, urls in shelved) != collection.queue.shelved():
        shelved = db.execute(_SHELVED).fetchall()
    counts += ((hold_for(reason), host, urls) for reason, host, urls in shelved)
    held: Counter[str] = Counter()
    for cause, host, urls in counts:
        held[Hold.BLOCK if blocks.site_covering(host) else cause] += urls
    return +held


def in_order(held: Mapping[str, int], *, left_by_the_limit: int | None) -> dict[str, int]:
    """Returns the causes in the order of ``Hold``, without those that hold nothing back.

    Once the page limit is reached, it holds back the URLs that nothing else does.
    """
    counts = {Hold.PAGE_LIMIT: (left_by_the_limit or 0) - sum(held.values()), **held}
    return {cause.value: counts[cause] for cause in Hold if counts.get(cause, 0) > 0}


class State(StrEnum):
    """What a crawl is doing, or how it ended."""

    NEW = "new"
    RUNNING = "running"
    FINISHED = "finished"
    PAGE_LIMIT = "page_limit"
    DRY = "dry"
    BLOCKED = "blocked"
    INTERRUPTED = "interrupted"
    STOPPED = "stopped"
    DIED = "died"
    WAITING = "waiting"
    STUCK = "stuck"
    UNKNOWN = "unknown"


@dataclass(frozen=True, kw_only=True)
class WorkerStatus:
    """A worker, as it last reported. ``state`` is ``live``, ``starting`` or ``silent``."""

    name: str
    state: str
    seconds_since_report: float | None = None
    host: str | None = None
    pid: int | None = None
    directory: str | None = None
    pages: int | None = None
    jobs_in_hand: int | None = None
    seconds_running: float | None = None
    seconds_without_progress: float | None = None
    waiting_for: str | None = None
    outage: str | None = None
    cpu_seconds: float | None = None
    round_trips: int | None = None


@dataclass(frozen=True, kw_only=True)
class Sharing:
    """What a crawl on Redis adds to a status. None is what is not known."""

    name: str
    redis: str | None
    state_cause: str | None = None
    state_detail: str | None = None
    fetched_here: int | None = None
    pushed_seeds: int | None = None
    leased: int | None = None
    every_site_counted: bool | None = None
    workers_lost: int | None = None
    workers: list[WorkerStatus] | None = None


@dataclass(frozen=True, kw_only=True)
class Estimates:
    """How fresh one collection's kept pages are likely to be.

    If ``assumed``, no revisit has shown a rate of change. If ``sampled``, the counts of revisits
    are estimates too. ``last_visit_at`` is in UTC.
    """

    freshness: float
    age_days: float
    in_common: float
    embarrassment: float
    assumed: bool
    pages: int
    revisited_pages: int
    visits: int
    changes: int
    last_visit_at: datetime.datetime | None
    sampled: bool


@dataclass(frozen=True, kw_only=True)
class CrawlStatus(Liveness, Figures):
    """A crawl's state and figures, as ``seedcrawl status`` shows them. None is what is not known.

    ``held_back`` counts the URLs that may not be fetched now, by their cause. ``parked_hosts``
    gives a few hosts that asked for a long wait, with the seconds left, and ``failing_hosts`` does
    the same for hosts that kept failing. ``sharing`` is set for a crawl on Redis. The seconds left
    and the ``estimates`` move with the clock, so ``==`` ignores them. ``drought`` is set if the
    crawl has run dry, and ``precision`` after a review. The ``recent`` shares are of this
    collection's last 100 pages. ``waiting_seeds`` were added, and wait for a crawl to take them in.
    ``assets`` is set if the collection has any. ``put_aside`` counts the links that the queue
    left out, and that stored pages can bring back. Some may lead to one URL, or to a known one.
    """

    directory: str | None
    topic: str | None
    classifier: str | None
    state: State
    stop_reason: str | None
    seeds: int
    queued: int | None
    too_deep: int | None
    held_back: dict[str, int] | None
    set_aside: int | None
    sites_out_of_budget: int | None
    parked_hosts: dict[str, float] = field(compare=False)
    failing_hosts: dict[str, float] = field(compare=False)
    needed_javascript: int | None
    problems: dict[str, int]
    recent_harvest: float | None = None
    recent_failures: float | None = None
    waiting_seeds: int = 0
    put_aside: int | None = 0
    drought: Drought | None = None
    precision: Precision | None = None
    assets: AssetCounts | None = None
    estimates: Estimates | None = field(default=None, compare=False)
    sharing: Sharing | None = None


def is_shared(collection: Collection) -> bool:
    """Returns whether its frontier is in Redis, so that its own tables of jobs are out of date."""
    return bool(collection.recall(SHARED_CRAWL))


def last_limits(collection: Collection) -> Limits | None:
    """Returns the limits of the last run, or None if no crawl has run."""
    last_run = collection.recall("last run")
    return Limits(**last_run["limits"]) if last_run else None


def last_workers(collection: Collection) -> int | None:
    """Returns the ``--workers`` that the last crawl was started with, if it had any."""
    workers: int | None = collection.recall("last run", {}).get("workers")
    return workers


def read_liveness(collection: Collection, pulses: Mapping[str, Pulse] | None = None) -> Liveness:
    """Returns what the processes in the collection's folder are doing, unless others are given."""
    directory = collection.directory
    return diagnose(
        (read_pulses(directory).live if pulses is None else pulses).values(),
        last_page_at=last_fetched_at(collection),
        resting=lambda: None if is_shared(collection) else _first_to_wake(collection),
        failure=read_failure(directory),
    )


def _first_to_wake(collection: Collection) -> RestingHost | None:
    row = collection.db.execute(
        f"""SELECT host, {WAIT_LEFT}, coalesce(delay, 0), strikes, failures FROM hosts
            WHERE rested = 0 AND ready_at > :now AND EXISTS (SELECT 1 FROM jobs
                WHERE jobs.host = hosts.host AND state IN ({JobState.QUEUED}, {JobState.DUE_LATER}))
            ORDER BY ready_at LIMIT 1""",
        {"now": time.time()},
    ).fetchone()
    return RestingHost(*row) if row else None


def read_status(collection: Collection, *, running: bool) -> CrawlStatus:
    """Returns what the collection itself says of its crawl, without asking Redis.

    Unless ``running``, it is the status once the caller's own run is over. It leaves out the
    estimates, which cost more than the end of a crawl should.
    """
    with collection.snapshot():
        topic, queue, limits = collection.topic, collection.queue, last_limits(collection)
        figures, counts = read_figures(collection), queue.counts()
        stop = collection.recall("last run", {}).get("stop")
        left, is_full = queue.left(), bool(limits and figures.fetched >= limits.max_pages)
        held = in_order(
            count_holds(collection, limits) if limits else {},
            left_by_the_limit=left if is_full else None,
        )
        aside = queue.put_aside()
        state = state_after(stop, limits, figures.fetched, counts.queued + aside, left + aside)
        state = within_scope(state, held, left + aside)
        parked, failing = (
            queue.resting_hosts(limits.max_wait, LISTED, failing=failing) if limits else []
            for failing in (False, True)
        )
        status = CrawlStatus(
            **vars(figures),
            **vars(read_liveness(collection, None if running else {})),
            recent_harvest=recent_harvest(collection) if topic else None,
            recent_failures=recent_failures(collection),
            waiting_seeds=len(waiting_seeds(collection.directory)),
            directory=str(collection.directory),
            topic=topic.name if topic else None,
            classifier=collection.recall("classifier"),
            state=State.RUNNING if running else state,
            stop_reason=stop,
            seeds=collection.seeds.count(),
            queued=counts.queued,
            too_deep=counts.too_deep,
            put_aside=aside,
            held_back=held,
            set_aside=queue.set_aside(),
            sites_out_of_budget=queue.sites_out_of_budget(limits.site_budget) if limits else 0,
            parked_hosts={host: round(seconds) for host, seconds in parked},
            failing_hosts={host: round(seconds) for host, seconds in failing},
            needed_javascript=count_refused_for(collection, NEEDS_SCRIPTS),
            problems=commonest_problems(collection, LISTED),
            precision=read_precision(collection),
            assets=AssetStore(collection.db).counts() or None,
        )
        note, drought = collection.recall(SHARED_CRAWL), read_drought(collection)
    if not note:
        return with_drought(status, drought) if status.state is State.BLOCKED else status
    return replace(
        status,
        state=State.UNKNOWN,
        queued=None,
        too_deep=None,
        put_aside=None,
        held_back=None,
        set_aside=None,
        sites_out_of_budget=None,
        parked_hosts={},
        failing_hosts={},
        sharing=Sharing(name=note["name"], redis=note["redis"], fetched_here=figures.fetched),
    )


def with_drought(status: CrawlStatus, drought: Drought | None) -> CrawlStatus:
    """Returns the status as dry, if a drought holds back queued URLs that nothing else does."""
    held = status.held_back or {}
    on_hosts = (Hold.BUDGET, Hold.WAITING_HOST, Hold.PARKED_HOST, Hold.UNREACHABLE)
    left = (status.queued or 0) - sum(held.get(cause, 0) for cause in on_hosts)
    if drought is None or left <= 0:
        return status
    held = in_order(held | {Hold.DRY: left}, left_by_the_limit=None)
    return replace(status, state=State.DRY, drought=drought, held_back=held)


def within_scope(state: State, held: dict[str, int], left: int) -> State:
    """Returns the state, but finished if all the URLs that are left are outside the scope."""
    return State.FINISHED if state is State.BLOCKED and held == {Hold.SCOPE: left} else state


def state_after(
    stop: str | None, limits: Limits | None, fetched: int, queued: int, left: int
) -> State:
    """Returns the state of a crawl that is not running, from how its last run stopped.

    ``left`` counts the queued URLs, and those that are shelved or lie too far out.
    """
    if limits is None:
        return State.NEW
    # A refresh that follows may have fetched all that a maintenance command had queued.
    if stop != "finished" and (stop != "upkeep" or queued):
        return {None: State.DIED, "shutdown": State.INTERRUPTED}.get(stop, State.STOPPED)
    if not left:
        return State.FINISHED
    return State.PAGE_LIMIT if queued and fetched >= limits.max_pages else State.BLOCKED

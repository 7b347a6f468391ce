"""Reads the status of a crawl in Redis, and says why it waits or is stuck."""

import json
import time
from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from seedcrawl.analysis.dispersion import Dispersion
from seedcrawl.core.terminal import duration
from seedcrawl.crawl.control import TIMEOUTS_UNTIL_STUCK
from seedcrawl.crawl.maintenance.worker_pages import worker_folders
from seedcrawl.distributed.exchange import read_tallies
from seedcrawl.distributed.shared_settings import topic_of
from seedcrawl.storage.activity import Liveness, RestingHost, diagnose
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.control import read_failure
from seedcrawl.storage.figures import Figures, figures_of, read_figures
from seedcrawl.storage.pulses import Cause, Pulse, Pulses, Role, read_pulses
from seedcrawl.storage.recent import DROUGHT, Drought, last_fetched_at
from seedcrawl.storage.redis.crawl_record import CrawlRecord, read_record
from seedcrawl.storage.redis.scripts import Scripts
from seedcrawl.storage.redis.view import FrontierView, StoredHost
from seedcrawl.storage.status import (
    LISTED,
    CrawlStatus,
    Hold,
    Sharing,
    State,
    WorkerStatus,
    in_order,
    read_status,
    state_after,
    with_drought,
    within_scope,
)

_REPORTED = (
    *("host", "pid", "directory", "pages", "jobs_in_hand", "seconds_running"),
    *("seconds_without_progress", "waiting_for", "outage", "cpu_seconds", "round_trips"),
)

# After a crash, two collections may both hold a few of the same pages.
_OVERLAP = 1.02
_LAG = 2
_SECONDS_FOR_SITES = 1.0


class _Diagnosis(NamedTuple):
    """A crawl's state, with the cause as a word and as a phrase if it waits or is stuck."""

    state: State
    cause: str | None = None
    detail: str | None = None


@dataclass(frozen=True, kw_only=True)
class _Signs:
    """What a diagnosis goes by.

    ``due`` is the seconds until a job may start. ``timeout`` is that of one request.
    """

    record: CrawlRecord
    workers: list[WorkerStatus]
    fetched: int
    pushed: int
    due: float | None
    timeout: float


def _read_workers(scripts: Scripts, now: float) -> list[WorkerStatus]:
    reports = scripts.server.hgetall(scripts.key("reports"))
    workers = []
    for name, expiry in sorted(
        scripts.server.zrange(scripts.key("workers"), 0, -1, withscores=True)
    ):
        report = json.loads(reports.get(name, "{}"))
        age = max(0.0, now - expiry + report["lease_seconds"]) if report else None
        workers.append(
            WorkerStatus(
                name=name.decode(),
                state="silent" if expiry <= now else "live" if report else "starting",
                seconds_since_report=age and round(age, 1),
                **{field: report[field] for field in _REPORTED if field in report},
            )
        )
    return workers


def read_shared_liveness(scripts: Scripts, collection: Collection | None) -> Liveness:
    """Returns what the workers are doing. Those in the collection's folder are known best."""
    view = FrontierView(scripts)
    here = read_pulses(collection.directory) if collection else Pulses({}, set())
    heard = {name: p for name, p in _pulses(scripts, view.now).items() if name not in here.dead}

    def first_to_wake() -> RestingHost | None:
        for name, host in view.resting_hosts(0):
            seconds = host.ready_at - view.now
            return RestingHost(name, seconds, host.delay or 0, host.strikes, host.failures)
        return None

    return diagnose(
        (heard | here.live).values(),
        last_page_at=last_fetched_at(collection) if collection else None,
        resting=first_to_wake,
        failure=read_failure(collection.directory) if collection else None,
    )


def _pulses(scripts: Scripts, now: float) -> dict[str, Pulse]:
    """Returns the pulse that each worker last sent. ``now`` is Redis's time."""
    reports, pulses = scripts.server.hgetall(scripts.key("reports")), {}
    for name, expiry in scripts.server.zrange(scripts.key("workers"), 0, -1, withscores=True):
        report = json.loads(reports.get(name, "{}"))
        at = time.time() - max(0.0, now - expiry + report.get("lease_seconds", 0))
        # One that is starting has sent no report, and one of an earlier release sends no pulse.
        assumed = Pulse(role=Role.CRAWL, cause=None if report else Cause.START, since=at, at=at)
        pulse = Pulse.read(report["pulse"], at) if report.get("pulse") else assumed
        pulses[name.decode()] = replace(pulse, pid=None)
    return pulses


def _diagnose(signs: _Signs) -> _Diagnosis:
    counts, limits = signs.record.counts, signs.record.run.limits
    is_full = signs.fetched >= limits.max_pages
    is_due = not is_full and bool(counts["leased"] or signs.pushed or signs.due is not None)
    if live := [worker for worker in signs.workers if worker.state != "silent"]:
        if is_due or counts["leased"] or signs.record.seeder:
            return _under_way(signs, live)
        if any(worker.state == "starting" for worker in live):
            return _Diagnosis(State.RUNNING)
        if not (is_full and counts["queued"]):
            return _idle(live)
    if is_due:
        return _Diagnosis(State.STUCK, "no_worker", "work is due, but no worker is alive")
    if counts["queued"] or counts["put_aside"] or signs.pushed:
        return _Diagnosis(State.PAGE_LIMIT if is_full else State.BLOCKED)
    if counts["shelved"] or counts["too_deep"]:
        return _Diagnosis(State.BLOCKED)
    if counts["finished"]:
        return _Diagnosis(State.FINISHED)
    return _Diagnosis(State.WAITING, "seeds", "it has no seeds yet, and no worker to choose any")


def _under_way(signs: _Signs, live: list[WorkerStatus]) -> _Diagnosis:
    if all(worker.outage for worker in live):
        return _Diagnosis(State.WAITING, "network", live[0].outage)
    if signs.record.counts["leased"] or signs.due == 0:
        quiet = min(worker.seconds_without_progress or 0 for worker in live)
        if quiet > TIMEOUTS_UNTIL_STUCK * signs.timeout + signs.record.run.limits.max_wait:
            detail = f"work is due, but no job has ended for {duration(quiet)}"
            return _Diagnosis(State.STUCK, "no_progress", detail)
    elif signs.due is not None:
        detail = f"every host with work is resting, the first for {duration(signs.due)} more"
        return _Diagnosis(State.WAITING, "delays", detail)
    elif signs.record.seeder:
        return _Diagnosis(State.WAITING, "seeds", "a worker is choosing seeds")
    return _Diagnosis(State.RUNNING)


def _idle(live: list[WorkerStatus]) -> _Diagnosis:
    """Diagnoses live workers without work. Unless told to wait for seeds, they soon leave."""
    if any(worker.waiting_for == "seeds" for worker in live):
        return _Diagnosis(State.WAITING, "seeds", "nothing is due until more seeds are added")
    return _Diagnosis(State.RUNNING)


def read_shared_figures(scripts: Scripts, record: CrawlRecord, *, is_running: bool) -> Figures:
    """Returns the whole crawl's figures.

    The dispersion is left out unless it covers the crawl, or half of one that is running.
    """
    server = scripts.server
    tallies = read_tallies(server.hgetall(scripts.key("figures")).items())
    figures = figures_of(tallies, topic_of(record.run), (None, None))
    joined = Dispersion()
    for state in server.hvals(scripts.key("dispersion")):
        joined.join(Dispersion.from_bytes(state))
    is_short = joined.count * (_LAG if is_running else _OVERLAP) < figures.kept
    if is_short or joined.count > figures.kept * _OVERLAP + 1:
        return figures
    return replace(figures, dispersion=joined.raw, dispersion_unit=joined.unit)


def read_shared_status(
    scripts: Scripts, collection: Collection | None, stop: str | None, *, timeout: float = 30.0
) -> CrawlStatus | None:
    """Returns the whole crawl's status, or None if Redis does not have the crawl.

    Only the reasons for failures are the collection's own.
    A worker that has just ended gives ``stop``, and the state is then how its own run ended.
    """
    view, server = FrontierView(scripts), scripts.server
    # Before the record, since a seed moves from the list to the queue.
    pushed = view.pushed()
    if (record := read_record(scripts)) is None:
        return None
    limits, counts, topic = record.run.limits, record.counts, topic_of(record.run)
    workers = _read_workers(scripts, view.now)
    figures = read_shared_figures(scripts, record, is_running=view.live_workers() > 0)
    signs = _Signs(
        record=record,
        workers=workers,
        fetched=figures.fetched,
        pushed=pushed,
        due=view.next_due(limits),
        timeout=timeout,
    )
    found = _diagnose(signs)
    left = counts["queued"] + counts["too_deep"] + counts["shelved"]
    aside = counts["put_aside"]
    if stop:
        queued = counts["queued"] + aside
        found = _Diagnosis(state_after(stop, limits, figures.fetched, queued, left + aside))
    sites, saw_every_site = view.sites_out_of_budget(limits, _SECONDS_FOR_SITES)
    resting = view.resting_hosts(limits.max_wait)
    held = in_order(
        _count_holds(scripts, view, record, resting) | {Hold.BUDGET: sum(sites)},
        left_by_the_limit=left if figures.fetched >= limits.max_pages else None,
    )

    def waits(*, failing: bool) -> dict[str, float]:
        hosts = [pair for pair in resting if (pair[1].failures > 0) == failing][:LISTED]
        return {name: round(host.ready_at - view.now) for name, host in hosts}

    own = read_status(collection, running=False) if collection else None
    last_page = Liveness(last_page_at=own.last_page_at if own else None)
    liveness = last_page if stop else read_shared_liveness(scripts, collection)
    is_over = found.state not in (State.RUNNING, State.WAITING)
    status = CrawlStatus(
        **vars(figures),
        **vars(liveness),
        recent_harvest=own.recent_harvest if own else None,
        recent_failures=own.recent_failures if own else None,
        waiting_seeds=own.waiting_seeds if own else 0,
        directory=own.directory if own else None,
        topic=topic.name if topic else None,
        classifier=record.run.agreed["classifier"],
        state=within_scope(found.state, held, left + pushed + aside),
        stop_reason=stop or (own.stop_reason if own and is_over else None),
        seeds=server.scard(scripts.key("seed ids")),
        queued=counts["queued"],
        too_deep=counts["too_deep"],
        put_aside=aside,
        held_back=held,
        set_aside=server.zcard(scripts.key("aside")) + server.zcard(scripts.key("retries")),
        sites_out_of_budget=len(sites),
        parked_hosts=waits(failing=False),
        failing_hosts=waits(failing=True),
        needed_javascript=own.needed_javascript if own else None,
        problems=own.problems if own else {},
        precision=own.precision if own else None,
        assets=own.assets if own else None,
        sharing=Sharing(
            name=scripts.name,
            redis=own.sharing.redis if own and own.sharing else None,
            state_cause=found.cause,
            state_detail=found.detail,
            fetched_here=fetched_in(collection) if collection else None,
            pushed_seeds=pushed,
            leased=counts["leased"],
            every_site_counted=saw_every_site,
            workers_lost=counts["workers_lost"],
            workers=workers,
        ),
    )
    noted = server.get(scripts.key(DROUGHT))
    is_at_rest = stop == "finished" or not (stop or pushed or counts["leased"] or record.seeder)
    if not (noted and is_at_rest and status.sharing) or figures.fetched >= limits.max_pages:
        return status
    sharing = replace(status.sharing, state_cause=None, state_detail=None)
    dry = with_drought(replace(status, sharing=sharing), Drought(**json.loads(noted)))
    return dry if dry.drought else status


def _count_holds(
    scripts: Scripts, view: FrontierView, record: CrawlRecord, resting: list[tuple[str, StoredHost]]
) -> dict[str, int]:
    """Counts the URLs that are held back, by every cause but the sites' budgets.

    Redis has no cause for what an earlier version shelved.
    """
    server, counts = scripts.server, record.counts
    causes = server.hgetall(scripts.key("shelved by"))
    held = Counter({cause.decode(): int(urls) for cause, urls in causes.items()})
    held[Hold.EARLIER_RUN] = counts["shelved"] - held.total()
    held[Hold.OFF_TOPIC] = server.zcard(scripts.key("detoured"))
    held[Hold.DEPTH] = counts["too_deep"] - held[Hold.OFF_TOPIC]
    held[Hold.PARKED_HOST] = view.queued_on(name for name, host in resting if host.failures)
    held[Hold.WAITING_HOST] = view.queued_on(name for name, host in resting if not host.failures)
    held[Hold.UNREACHABLE] = server.zcard(scripts.key("aside"))
    for host in view.hosts_of_set_aside():
        if host.ready_at > view.now + record.run.limits.max_wait:
            held[Hold.UNREACHABLE] -= 1
            held[Hold.PARKED_HOST if host.failures else Hold.WAITING_HOST] += 1
    return dict(held)


def fetched_in(collection: Collection) -> int:
    """Counts the pages fetched into the collection and its workers' folders.

    Call it after reading Redis, which counts a page only once it is stored.
    """
    fetched = 0
    for folder in worker_folders(collection.directory):
        with Collection(folder) as worker:
            fetched += read_figures(worker).fetched
    return fetched + read_figures(collection).fetched

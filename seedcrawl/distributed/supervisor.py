"""Runs a crawl or a refresh in several processes, and restarts any that crashes."""

import os
import signal
import sqlite3
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from redis.exceptions import RedisError
from scrapy.settings import Settings

from seedcrawl.core.config.catalogue import RedisOptions
from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.progress import StepMeter
from seedcrawl.core.terminal import counted, say
from seedcrawl.crawl.refresh.outcomes import outcomes_of
from seedcrawl.distributed.connection import connect, explaining
from seedcrawl.distributed.private_redis import PrivateRedis, find_redis_server
from seedcrawl.distributed.status import read_shared_status
from seedcrawl.distributed.transfer import move_from_redis
from seedcrawl.distributed.worker_process import (
    Assignment,
    Event,
    Place,
    ProcessGroup,
    WorkerProcess,
    check_feeds,
    spooled_inputs,
)
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.maintenance.opening import opened
from seedcrawl.storage.maintenance.transfer import save_waits
from seedcrawl.storage.pulses import Cause, Heartbeat, Pulse, Role
from seedcrawl.storage.redis.crawl_record import leave
from seedcrawl.storage.redis.scripts import Scripts
from seedcrawl.storage.redis.view import FrontierView
from seedcrawl.storage.revisits import close_refresh
from seedcrawl.storage.status import CrawlStatus, read_status

# More than it takes to find the page that crashes a process, and give that page up.
_CRASHES_IN_A_ROW = 5
_SECONDS_TO_FORGET_CRASHES = 300
_SECONDS_BEFORE_KILL = 10
_TICK_SECONDS = 0.2
_SECONDS_BETWEEN_SAVES = 2.0
_SECONDS_TO_WAIT_FOR_WRITERS = 0.2
_LINES_REMEMBERED = 10_000


def run_workers(
    module: str,
    workers: int,
    assignment: Assignment,
    settings: Settings,
    config: Config,
    show: Callable[[str], None],
) -> tuple[Path, CrawlStatus]:
    """Runs ``module`` in so many processes, and returns the collection's folder and last status.

    Several workers get a private Redis unless the settings name one. ``show`` gets the progress.
    """
    check_feeds(settings, workers)
    program = None
    if config.redis_options is None and workers > 1:
        _refuse_without_input(config)
        program = find_redis_server()
    with ProcessGroup() as group, ExitStack() as at_the_end:
        given = assignment.given | spooled_inputs(config, group.folder)
        queue = _LocalQueue() if config.redis_options is None else _RedisQueue(config.redis_options)
        if program:
            redis = PrivateRedis(program, group)
            queue = _PrivateRedisQueue(redis, settings["SEEDCRAWL_NAME"], show)
            given |= {"REDIS_URL": redis.url, "REDIS_PARAMS": "{}"}
        assignment = assignment._replace(given=given)
        supervisor = _Supervisor(module, group, workers, assignment, queue, show)
        at_the_end.callback(supervisor.close)
        supervisor.run()
        # A refresh leaves the crawl as it stood.
        stop = None if assignment.refreshing_since else supervisor.stop or "shutdown"
        directory = supervisor.directory
        status = directory and queue.conclude(directory, stop)
    if supervisor.error:
        raise supervisor.error
    if supervisor.was_forced or not (supervisor.stop and directory and status):
        raise KeyboardInterrupt
    return directory, status


def _refuse_without_input(config: Config) -> None:
    """Refuses workers that would wait for ever, since nobody else can reach a private Redis."""
    if config.names_input:
        return
    if config.directory:
        with Collection(config.directory) as collection:
            if collection.has_seeds():
                return
    raise SeedcrawlError(
        "The workers have nothing to crawl. Give --topic, --posts or --urls, or the --dir of "
        "a collection that has seeds."
    )


class _LocalQueue:
    """What the supervisor does for the queue of a lone worker, which is in the collection."""

    def watch(self, directory: Path) -> None:
        """Raises SeedcrawlError if the workers can't go on. It is called often."""

    def release(self, worker: str, *, died: bool) -> None:
        """Releases the leases of a worker that has ended without doing so."""

    def conclude(self, directory: Path, stop: str | None) -> CrawlStatus:
        """Returns the status after the last worker has ended. ``stop`` is None for a refresh."""
        with Collection(directory) as collection:
            return read_status(collection, running=False)


class _RedisQueue(_LocalQueue):
    """The queue is in the user's Redis, and stays there."""

    def __init__(self, options: RedisOptions) -> None:
        self._options = options
        self._scripts = connect(options)

    def release(self, worker: str, *, died: bool) -> None:
        # Otherwise its leases run out by themselves.
        with suppress(RedisError):
            leave(Scripts(self._scripts.server, self._scripts.name, worker), died=died)

    def conclude(self, directory: Path, stop: str | None) -> CrawlStatus:
        with Collection(directory) as collection, suppress(RedisError):
            if status := read_shared_status(self._scripts, collection, stop):
                return status
        return super().conclude(directory, stop)


class _PrivateRedisQueue(_RedisQueue):
    """The queue is in a Redis that ends with the command, so it is saved in the collection."""

    def __init__(self, redis: PrivateRedis, name: str, show: Callable[[str], None]) -> None:
        super().__init__(RedisOptions(url=redis.url, name=name))
        self._redis = redis
        self._show = show
        self._save_at = 0.0
        self._meter = StepMeter()

    def watch(self, directory: Path) -> None:
        """Also saves hosts' long waits as they come, so that a kill can't cut one short."""
        if self._redis.has_ended:
            raise SeedcrawlError(
                "The private redis-server has ended, perhaps for lack of memory. Nothing is lost: "
                "run the same command again to resume."
            )
        if time.monotonic() < self._save_at:
            return
        self._save_at = time.monotonic() + _SECONDS_BETWEEN_SAVES
        with suppress(RedisError, sqlite3.Error, SeedcrawlError):
            if waits := FrontierView(self._scripts).resting_hosts(2 * _SECONDS_BETWEEN_SAVES):
                with Collection(directory, writable=True, shared=True) as collection:
                    collection.set_busy_timeout(_SECONDS_TO_WAIT_FOR_WRITERS)
                    with collection.transaction():
                        save_waits(collection.db, waits)

    def conclude(self, directory: Path, stop: str | None) -> CrawlStatus:
        with opened(directory, writable=True) as collection, explaining(self._options):
            view = None if self._redis.has_ended else FrontierView(self._scripts)
            move_from_redis(collection, view, self._show_saving)
            if stop:
                collection.remember("last run", collection.recall("last run") | {"stop": stop})
            else:
                with collection.transaction():
                    close_refresh(collection)
            return read_status(collection, running=False)

    def _show_saving(self, done: int, total: int) -> None:
        self._show(self._meter.line("Saving the queue", done, total))


class _Supervisor:
    """Keeps a number of workers running, passes on what they say, and stops them on a signal.

    The first worker begins alone, so that bad input is read and reported once.
    """

    def __init__(
        self,
        module: str,
        group: ProcessGroup,
        workers: int,
        assignment: Assignment,
        queue: _LocalQueue,
        show: Callable[[str], None],
    ) -> None:
        self._module, self._group, self._size = module, group, workers
        self._assignment, self._queue, self._show = assignment, queue, show
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._workers: list[WorkerProcess] = []
        self._serials = count(1)
        self._lines = _LineFilter()
        self._crashes: Counter[int] = Counter()
        self._pages_at_last_crash: Counter[int] = Counter()
        self._signals = self._signals_handled = 0
        self._kill_at = float("inf")
        self._heartbeat: Heartbeat | None = None
        self.directory: Path | None = None
        self.error: SeedcrawlError | None = None
        self.stop: str | None = None

    @property
    def was_forced(self) -> bool:
        return self._signals > 1

    def close(self) -> None:
        if self._heartbeat:
            self._heartbeat.end()

    def run(self) -> None:
        """Runs the workers until every one has ended."""
        earlier = {n: signal.signal(n, self._signalled) for n in (signal.SIGINT, signal.SIGTERM)}
        try:
            self._start(range(self._size))
            while self._workers:
                with suppress(Empty):
                    self._on_event(*self._events.get(timeout=_TICK_SECONDS))
                self._tick()
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
            if self._heartbeat:
                self._heartbeat.pulse = Pulse(role=Role.KEEPER, cause=Cause.END)

    @property
    def _is_stopping(self) -> bool:
        return bool(self._signals or self.error)

    def _signalled(self, *_: object) -> None:
        self._signals += 1

    def _start(self, slots: range) -> None:
        for slot in slots:
            place = Place(slot, next(self._serials), self._size)
            self._workers.append(WorkerProcess(self._module, self._group, place, self._events))

    def _tick(self) -> None:
        if self._signals > self._signals_handled:
            self._handle_signals()
        if time.monotonic() > self._kill_at:
            self._stop_all(by_force=True)
        if self._is_stopping:
            return
        for worker in self._workers if self.directory else self._workers[:1]:
            if worker.began_at is None:
                worker.begin(self._assignment)
        try:
            if self.directory:
                self._queue.watch(self.directory)
        except SeedcrawlError as error:
            self._fail(error)

    def _handle_signals(self) -> None:
        self._signals_handled = self._signals
        if self.was_forced:
            self._kill_at = min(self._kill_at, time.monotonic() + _SECONDS_BEFORE_KILL)
        else:
            say("Stopping when the requests in flight end. Ctrl-C again stops now, also safely.")
        self._stop_all()

    def _fail(self, error: SeedcrawlError) -> None:
        if not self._is_stopping:
            self._stop_all()
        self.error = self.error or error

    def _stop_all(self, *, by_force: bool = False) -> None:
        for worker in self._workers:
            if by_force or not worker.reported.keys() & {"error", "stop"}:
                worker.stop(by_force=by_force)

    def _on_event(self, worker: WorkerProcess, event: dict[str, Any]) -> None:
        worker.reported |= event
        if "line" in event and self._lines.is_new(worker, event["line"]):
            say(event["line"])
        elif "directory" in event:
            self.directory = Path(event["directory"])
            # It keeps a pause in force for a worker that is started again.
            pulse, name = Pulse(role=Role.KEEPER), f"supervisor-{os.getpid()}"
            self._heartbeat = self._heartbeat or Heartbeat.begin(self.directory, name, pulse)
        elif "progress" in event:
            self._show(self._progress_line())
        elif "error" in event:
            self._fail(SeedcrawlError(event["error"]))
        elif "exit" in event:
            self._workers.remove(worker)
            self._on_exit(worker, event["exit"])

    def _on_exit(self, worker: WorkerProcess, code: int) -> None:
        """Notes why a worker stopped, or replaces it if it crashed."""
        if stop := worker.reported.get("stop"):
            # One that was stopped from outside says nothing of how the others ended.
            self.stop = stop if self.stop != "finished" or self._is_stopping else self.stop
        if "error" in worker.reported or stop:
            return
        if name := worker.reported.get("name"):
            self._queue.release(name, died=not self._is_stopping)
        if self._is_stopping:
            return
        slot, pages = worker.place.slot, _work_done(self.directory) if self.directory else 0
        lived = time.monotonic() - (worker.began_at or time.monotonic())
        progressed = "directory" in worker.reported and pages > self._pages_at_last_crash[slot]
        if progressed or lived > _SECONDS_TO_FORGET_CRASHES:
            self._crashes[slot] = 0
        self._pages_at_last_crash[slot] = pages
        self._crashes[slot] += 1
        how = f"was ended by {signal.strsignal(-code)!r}" if code < 0 else f"exited with {code}"
        if self._crashes[slot] < _CRASHES_IN_A_ROW:
            say(f"Worker {slot + 1} {how}. Starting it again; nothing is lost.")
            self._start(range(slot, slot + 1))
        else:
            self._fail(
                SeedcrawlError(
                    f"Worker {slot + 1} crashed {_CRASHES_IN_A_ROW} times with no page stored in "
                    f"between, and last {how}. Nothing is lost. Look for the cause above, or in "
                    "the system's log if memory ran out, then run this again."
                )
            )

    def _progress_line(self) -> str:
        """Joins the reports. Each has the whole crawl's figures, and what its worker waits for."""
        reports = [worker.reported for worker in self._workers if "progress" in worker.reported]
        *parts, waiting = reports[0]["progress"]
        leased = sum(report["leased"] for report in reports)
        if (
            leased
            and len(reports) > 1
            and not waiting.startswith(("waiting:", "waiting for Redis", "paused"))
        ):
            waiting = f"waiting for {counted(leased, 'response')}"
        return " | ".join([*parts, counted(len(reports), "worker"), waiting])


class _LineFilter:
    """Passes a line once if several workers print it, and again if one of them repeats it."""

    def __init__(self) -> None:
        self._seen: dict[str, Counter[int]] = {}

    def is_new(self, worker: WorkerProcess, line: str) -> bool:
        if len(self._seen) > _LINES_REMEMBERED:
            self._seen.clear()
        times = self._seen.setdefault(line, Counter())
        most = max(times.values(), default=0)
        times[worker.place.serial] += 1
        return times[worker.place.serial] > most


def _work_done(directory: Path) -> int:
    """Returns a number that grows with every page and every revisit."""
    with Collection(directory) as collection:
        return collection.pages.count() + outcomes_of(collection).total()

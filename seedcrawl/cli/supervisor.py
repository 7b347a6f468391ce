"""Keeping the workers of one command at work, and stopping them."""

import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from seedcrawl.cli.progress import Progress
from seedcrawl.cli.worker_process import Chorus, Event, WorkerProcess
from seedcrawl.cli.worker_settings import Place
from seedcrawl.errors import SeedcrawlError
from seedcrawl.fleet.process_group import ProcessGroup
from seedcrawl.terminal import counted, say

# More than it takes to find the page that crashes a process, and give that page up.
_CRASHES_IN_A_ROW = 5
_SECONDS_TO_PROVE_ITSELF = 300
_SECONDS_TO_OBEY = 10
_TICK_SECONDS = 0.2


class Surroundings(Protocol):
    def watch(self, directory: Path) -> None:
        """Called often. Raises SeedcrawlError if the workers can't go on."""

    def dismiss(self, worker: str, *, died: bool) -> None:
        """Take back the leases of a worker that has ended without giving them back."""

    def pages(self, directory: Path) -> int:
        """A number that grows while the crawl gets on."""


class Supervisor:
    """The first worker begins alone, so that bad input is read and reported once."""

    def __init__(
        self, group: ProcessGroup, workers: int, orders: dict[str, Any], around: Surroundings
    ) -> None:
        self._group, self._size, self._orders, self._around = group, workers, orders, around
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._workers: list[WorkerProcess] = []
        self._serials = count(1)
        self._chorus = Chorus()
        self._crashes: Counter[int] = Counter()
        self._pages_at_last_crash: Counter[int] = Counter()
        self._signals = self._signals_obeyed = 0
        self._kill_at = float("inf")
        self.directory: Path | None = None
        self.error: SeedcrawlError | None = None
        self.stop: str | None = None

    @property
    def was_forced(self) -> bool:
        return self._signals > 1

    def run(self) -> None:
        """Returns when every worker has ended."""
        earlier = {n: signal.signal(n, self._signalled) for n in (signal.SIGINT, signal.SIGTERM)}
        try:
            with Progress() as progress:
                self._start(range(self._size))
                while self._workers:
                    with suppress(Empty):
                        self._hear(*self._events.get(timeout=_TICK_SECONDS), progress.show)
                    self._look_round()
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    @property
    def _is_stopping(self) -> bool:
        return bool(self._signals or self.error)

    def _signalled(self, *_: object) -> None:
        self._signals += 1

    def _start(self, slots: range) -> None:
        for slot in slots:
            place = Place(slot, next(self._serials), self._size)
            self._workers.append(WorkerProcess(self._group, place, self._events))

    def _look_round(self) -> None:
        if self._signals > self._signals_obeyed:
            self._obey()
        if time.monotonic() > self._kill_at:
            self._stop_all(by_force=True)
        if self._is_stopping:
            return
        for worker in self._workers if self.directory else self._workers[:1]:
            if worker.began_at is None:
                worker.begin(self._orders)
        try:
            if self.directory:
                self._around.watch(self.directory)
        except SeedcrawlError as error:
            self._fail(error)

    def _obey(self) -> None:
        self._signals_obeyed = self._signals
        if self.was_forced:
            self._kill_at = min(self._kill_at, time.monotonic() + _SECONDS_TO_OBEY)
        else:
            say("Stopping when the requests in flight end. Ctrl-C again stops now, also safely.")
        self._stop_all()

    def _fail(self, error: SeedcrawlError) -> None:
        if not self._is_stopping:
            self._stop_all()
        self.error = self.error or error

    def _stop_all(self, *, by_force: bool = False) -> None:
        for worker in self._workers:
            if by_force or not worker.said.keys() & {"error", "stop"}:
                worker.stop(by_force=by_force)

    def _hear(
        self, worker: WorkerProcess, event: dict[str, Any], show: Callable[[str], None]
    ) -> None:
        worker.said |= event
        if "line" in event and self._chorus.is_news(worker, event["line"]):
            say(event["line"])
        elif "directory" in event:
            self.directory = Path(event["directory"])
        elif "progress" in event:
            show(self._progress_line())
        elif "error" in event:
            self._fail(SeedcrawlError(event["error"]))
        elif "exit" in event:
            self._workers.remove(worker)
            self._ended(worker, event["exit"])

    def _ended(self, worker: WorkerProcess, code: int) -> None:
        if stop := worker.said.get("stop"):
            # One that was stopped from outside says nothing of how the others ended.
            self.stop = stop if self.stop != "finished" or self._is_stopping else self.stop
        if "error" in worker.said or stop:
            return
        if name := worker.said.get("name"):
            self._around.dismiss(name, died=not self._is_stopping)
        if self._is_stopping:
            return
        slot, pages = worker.place.slot, self._around.pages(self.directory) if self.directory else 0
        lived = time.monotonic() - (worker.began_at or time.monotonic())
        got_on = "directory" in worker.said and pages > self._pages_at_last_crash[slot]
        if got_on or lived > _SECONDS_TO_PROVE_ITSELF:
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
        """Every worker gives the whole crawl's figures, and what it waits for itself."""
        reports = [worker.said for worker in self._workers if "progress" in worker.said]
        *parts, waiting = reports[0]["progress"]
        in_hand = sum(report["in_hand"] for report in reports)
        if (
            in_hand
            and len(reports) > 1
            and not waiting.startswith(("waiting:", "waiting for Redis"))
        ):
            waiting = f"waiting for {counted(in_hand, 'response')}"
        return " | ".join([*parts, counted(len(reports), "worker"), waiting])

"""A worker, as its supervisor sees it."""

import json
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from seedcrawl.cli.worker_settings import Place
from seedcrawl.fleet.process_group import ProcessGroup

_LINES_REMEMBERED = 10_000
_SECONDS_FOR_LAST_WORDS = 2.0

Event = tuple["WorkerProcess", dict[str, Any]]


class WorkerProcess:
    """It imports at once, and begins when told to. ``said`` has the latest of all it reported.

    Its events are its reports, each ``line`` of its standard error, and last its ``exit`` code.
    """

    def __init__(self, group: ProcessGroup, place: Place, events: SimpleQueue[Event]) -> None:
        self.place = place
        self.said: dict[str, Any] = {}
        self.began_at: float | None = None
        self._events = events
        reports, their_end = os.pipe()
        try:
            self._process = group.start(
                [sys.executable, "-P", "-m", "seedcrawl.cli.worker", str(their_end)],
                stdin=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[their_end],
                # It must find the same seedcrawl, settings and pipelines as this process.
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
        finally:
            os.close(their_end)
        assert self._process.stderr
        readers = [
            _in_thread(self._pass_on, _reports(os.fdopen(reports, "rb"))),
            _in_thread(self._pass_on, _lines(self._process.stderr)),
        ]
        _in_thread(self._await_exit, readers)

    def begin(self, orders: dict[str, Any]) -> None:
        self.began_at = time.monotonic()
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            pipe.write(json.dumps(orders | {"place": self.place}).encode() + b"\n")

    def stop(self, *, by_force: bool = False) -> None:
        """A second time, it does not wait for its requests."""
        if by_force or self.began_at is None:
            self._process.kill()
        else:
            self._process.terminate()

    def _pass_on(self, events: Iterator[dict[str, Any]]) -> None:
        for event in events:
            self._events.put((self, event))

    def _await_exit(self, readers: list[threading.Thread]) -> None:
        code = self._process.wait()
        for reader in readers:
            # A child of the worker may still have the pipe open.
            reader.join(_SECONDS_FOR_LAST_WORDS)
        self._events.put((self, {"exit": code}))


class Chorus:
    """What several workers say is shown once. What one of them repeats is shown again."""

    def __init__(self) -> None:
        self._heard: dict[str, Counter[int]] = {}

    def is_news(self, worker: WorkerProcess, line: str) -> bool:
        if len(self._heard) > _LINES_REMEMBERED:
            self._heard.clear()
        times = self._heard.setdefault(line, Counter())
        most = max(times.values(), default=0)
        times[worker.place.serial] += 1
        return times[worker.place.serial] > most


def _reports(stream: IO[bytes]) -> Iterator[dict[str, Any]]:
    with stream:
        yield from (json.loads(line) for line in stream if line.endswith(b"\n"))


def _lines(stream: IO[bytes]) -> Iterator[dict[str, Any]]:
    with stream:
        yield from ({"line": line.decode(errors="replace").rstrip("\n")} for line in stream)


def _in_thread(work: Any, argument: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=(argument,), daemon=True)
    thread.start()
    return thread

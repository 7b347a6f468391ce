"""When a long-lived searcher catches up with its collection."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from seedcrawl.collection.database import FILE_NAME
from seedcrawl.collection.locks import is_locked
from seedcrawl.search.intake import OnProgress

_WAIT_SECONDS = 2.0
# During a crawl, indexing takes at most a fifth of the time, unless it has much to catch up.
_REST_PER_WORK = 4
_LONGEST_REST = 30.0


class _ClosedError(Exception):
    pass


class Follower:
    """Updates only when searched, and only if the collection's files have changed.

    ``update`` returns False if it left the work to another process.
    """

    def __init__(self, directory: Path, update: Callable[[OnProgress | None], bool]) -> None:
        self._directory = directory
        self._update = update
        self._seen: object = None
        self._rested_at = 0.0
        self._closed = False
        self._starting = threading.Lock()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="indexing")
        self._running: Future[bool] | None = None

    def catch_up(self, on_progress: OnProgress | None) -> bool:
        """On the caller's thread."""
        started, marks = time.monotonic(), self._marks()
        if done := self._update(on_progress):
            self._seen = marks
        now = time.monotonic()
        self._rested_at = now + min(_LONGEST_REST, _REST_PER_WORK * (now - started))
        return done

    def keep_up(self) -> None:
        """A long update goes on in the background. Only the search that began it waits a bit."""
        with self._starting:
            if self._running and not self._running.done():
                return
            if self._closed:
                return
            self._raise_any_failure()
            if not self._is_due():
                return
            running = self._running = self._thread.submit(self.catch_up, self._stop_if_closed)
        if wait([running], _WAIT_SECONDS).done and not self._closed:
            with self._starting:
                self._raise_any_failure()

    def close(self) -> None:
        with self._starting:
            self._closed = True
        self._thread.shutdown()

    def _raise_any_failure(self) -> None:
        """Once, so that an index never falls behind unnoticed."""
        if self._running and self._running.done():
            ended, self._running = self._running, None
            ended.result()

    def _is_due(self) -> bool:
        marks = self._marks()
        resting = (marks[0] or self._seen is None) and time.monotonic() < self._rested_at
        return marks != self._seen and not resting

    def _marks(self) -> tuple[bool, object, object]:
        """The end of a crawl is a change too: links are then weighed a last time."""
        files = (self._directory / FILE_NAME, self._directory / f"{FILE_NAME}-wal")
        return is_locked(self._directory), file_mark(files[0]), file_mark(files[1])

    def _stop_if_closed(self, step: str, done: int, total: int) -> None:
        if self._closed:
            raise _ClosedError


def file_mark(path: Path) -> object:
    """It differs once the file has changed. An empty file is as good as none."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_ino, status.st_size, status.st_mtime_ns) if status.st_size else None

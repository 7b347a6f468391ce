"""Reads all that the dashboard shows at one moment, and keeps it for a while."""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seedcrawl.api.backends import open_backend
from seedcrawl.api.reading import with_estimates
from seedcrawl.api.steering import activity_of
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.storage.blocks import Blocks
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.dashboard import (
    Failure,
    History,
    Part,
    SeedGraph,
    SeedYield,
    SiteYield,
    Yields,
    sampled_history,
)
from seedcrawl.storage.dashboard import FailureList as FailureList
from seedcrawl.storage.dashboard import SeedList as SeedList
from seedcrawl.storage.dashboard import SiteList as SiteList
from seedcrawl.storage.database import FILE_NAME
from seedcrawl.storage.figures import read_figures
from seedcrawl.storage.locks import is_locked
from seedcrawl.storage.pages import iso_time
from seedcrawl.storage.status import CrawlStatus, last_limits

_ALL = -1
# Open dashboards take at most a tenth of a core from the crawl, however many they are.
_REST_PER_SECOND_OF_WORK = 9
_OLDEST_SECONDS = 60


@dataclass(frozen=True, kw_only=True)
class Dashboard:
    """On Redis, ``status`` is the whole crawl's, and all else is this collection's own."""

    as_of: str
    status: CrawlStatus
    max_pages: int | None
    fetched_here: int
    history: History
    sites: list[SiteYield]
    blocked_sites: list[str]
    seeds: list[SeedYield]
    graph: SeedGraph
    failures: list[Failure]

    def list_sites(self, *, limit: int, offset: int) -> SiteList:
        return SiteList(len(self.sites), self.sites[offset : offset + limit], self.blocked_sites)

    def list_seeds(self, *, limit: int, offset: int) -> SeedList:
        return SeedList(len(self.seeds), self.seeds[offset : offset + limit])

    def list_failures(self, *, limit: int, offset: int) -> FailureList:
        return FailureList(len(self.failures), self.failures[offset : offset + limit])


def read_dashboard(directory: Path, settings: Mapping[str, Any]) -> Dashboard:
    """Reads the dashboard from one snapshot of the collection."""
    with Collection(directory) as collection:
        backend = open_backend(collection, settings)
        # Redis may be slow, and an open snapshot would hold back the crawl's log meanwhile.
        from_redis = backend.status() if backend.on_redis else None
        with collection.snapshot():
            status = with_estimates(from_redis or backend.status(), collection)
            yields = Yields(collection, on_redis=backend.on_redis)
            limits, whole = last_limits(collection), Part(limit=_ALL)
            return Dashboard(
                as_of=iso_time(time.time()),
                status=status,
                max_pages=limits.max_pages if limits else None,
                fetched_here=read_figures(collection).fetched,
                history=sampled_history(collection),
                sites=yields.sites(whole).items,
                blocked_sites=Blocks(collection.db).sites(),
                seeds=yields.seeds(whole).items,
                graph=yields.graph(),
                failures=yields.failures(whole).items,
            )


def list_sites(directory: Path, settings: Mapping[str, Any], **part: Any) -> SiteList:
    """Returns some of the sites with a stored URL. ``part`` has the fields of a ``Part``."""
    with _yields(directory, settings) as yields:
        return yields.sites(Part(**part))


def list_seeds(directory: Path, **part: Any) -> SeedList:
    """Returns some of the seeds. ``part`` has the fields of a ``Part``."""
    with _yields(directory, {}) as yields:
        return yields.seeds(Part(**part))


def list_failures(directory: Path, **part: Any) -> FailureList:
    """Returns some of the reasons for failures. ``part`` has the fields of a ``Part``."""
    with _yields(directory, {}) as yields:
        return yields.failures(Part(**part))


def seed_graph(directory: Path, settings: Mapping[str, Any]) -> SeedGraph:
    with _yields(directory, settings) as yields:
        return yields.graph()


def crawl_history(directory: Path) -> History:
    with Collection(directory) as collection:
        return sampled_history(collection)


@contextmanager
def _yields(directory: Path, settings: Mapping[str, Any]) -> Iterator[Yields]:
    with Collection(directory) as collection, collection.snapshot():
        yield Yields(collection, on_redis=open_backend(collection, settings).on_redis)


class DashboardCache:
    """Reads the dashboard again when the last may be out of date, after a rest from reading it."""

    def __init__(self, directory: Path, settings: Mapping[str, Any]) -> None:
        self._directory = directory
        self._settings = settings
        self._lock = threading.Lock()
        self._dashboard: Dashboard | None = None
        self._stamp: object = None
        self._read_at = self._rest = 0.0

    def latest(self) -> Dashboard:
        """Returns the figures as last read, with what the crawl is doing at this moment."""
        now, found = activity_of(self._directory, self._settings), self._figures()
        if (now.activity is None) != (found.status.activity is None):
            self.clear()
            return self._figures()
        return replace(found, status=replace(found.status, **vars(now)))

    def _figures(self) -> Dashboard:
        with self._lock:
            started, stamp = time.monotonic(), self._read_stamp()
            age = started - self._read_at
            if self._dashboard and age < _OLDEST_SECONDS:
                is_unchanged = stamp == self._stamp and not self._dashboard.status.sharing
                if is_unchanged or age < self._rest:
                    return self._dashboard
            self._dashboard = read_dashboard(self._directory, self._settings)
            self._stamp, self._read_at = stamp, time.monotonic()
            self._rest = (self._read_at - started) * _REST_PER_SECOND_OF_WORK
            return self._dashboard

    def clear(self) -> None:
        with self._lock:
            self._dashboard = None

    def _read_stamp(self) -> object:
        """Returns a value that every commit changes, since it writes to the database or its log."""
        files = (self._directory / f"{FILE_NAME}{suffix}" for suffix in ("", "-wal"))
        return is_locked(self._directory), *map(_written, files)


def save_report(file: Path, report: bytes) -> None:
    """Writes a report. An earlier one stays whole if this one can't be finished."""
    if file.exists() and not file.is_file():
        file.write_bytes(report)  # A pipe or a device can't be replaced.
        return
    target = Path(os.path.realpath(file))
    if target.name.startswith(FILE_NAME):
        raise SeedcrawlError(f"{file} is part of a collection. Name another file with -o.")
    draft = target.with_name(f".report-{os.getpid()}.part")
    try:
        draft.write_bytes(report)
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _written(file: Path) -> tuple[int, int] | None:
    try:
        stat = file.stat()
    except OSError:
        return None
    # Readers leave an empty log.
    return (stat.st_mtime_ns, stat.st_size) if stat.st_size else None

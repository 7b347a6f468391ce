"""Reads a crawl's status for the screens that follow it, and the yields of its sites and seeds."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seedcrawl.api.backends import open_backend
from seedcrawl.api.reading import with_estimates
from seedcrawl.api.steering import activity_of, is_example
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.dashboard import FailureList as FailureList
from seedcrawl.storage.dashboard import History, Part, SeedGraph, Yields, sampled_history
from seedcrawl.storage.dashboard import SeedList as SeedList
from seedcrawl.storage.dashboard import SiteList as SiteList
from seedcrawl.storage.figures import read_figures
from seedcrawl.storage.locks import is_locked
from seedcrawl.storage.pages import iso_time
from seedcrawl.storage.status import CrawlStatus, last_limits

# However many are watching a crawl, its status takes at most a fortieth of a core.
_REST_PER_SECOND_OF_WORK = 39
_LONGEST_REST_SECONDS = 5


@dataclass(frozen=True, kw_only=True)
class Dashboard:
    """On Redis, ``status`` is the whole crawl's, and ``fetched_here`` this collection's part."""

    as_of: str
    status: CrawlStatus
    max_pages: int | None
    fetched_here: int
    is_example: bool


def read_dashboard(directory: Path, settings: Mapping[str, Any]) -> Dashboard:
    """Reads the status from one snapshot of the collection."""
    with Collection(directory) as collection:
        backend = open_backend(collection, settings)
        # Redis may be slow, and an open snapshot would hold back the crawl's log meanwhile.
        from_redis = backend.status() if backend.on_redis else None
        with collection.snapshot():
            limits = last_limits(collection)
            return Dashboard(
                as_of=iso_time(time.time()),
                status=with_estimates(from_redis or backend.status(), collection),
                max_pages=limits.max_pages if limits else None,
                fetched_here=read_figures(collection).fetched,
                is_example=is_example(collection),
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
    """Reads the status anew each time, except that it rests between readings of a running crawl."""

    def __init__(self, directory: Path, settings: Mapping[str, Any]) -> None:
        self._directory = directory
        self._settings = settings
        self._lock = threading.Lock()
        self._dashboard: Dashboard | None = None
        self._rest_until = 0.0

    def latest(self) -> Dashboard:
        """Returns the figures as last read, with what the crawl is doing at this moment."""
        now, found = activity_of(self._directory, self._settings), self._figures()
        if (now.activity is None) != (found.status.activity is None):
            self.clear()
            return self._figures()
        return replace(found, status=replace(found.status, **vars(now)))

    def _figures(self) -> Dashboard:
        with self._lock:
            is_running = is_locked(self._directory)
            if self._dashboard and is_running and time.monotonic() < self._rest_until:
                return self._dashboard
            started = time.thread_time()
            self._dashboard = read_dashboard(self._directory, self._settings)
            rest = (time.thread_time() - started) * _REST_PER_SECOND_OF_WORK
            self._rest_until = time.monotonic() + is_running * min(rest, _LONGEST_REST_SECONDS)
            return self._dashboard

    def clear(self) -> None:
        with self._lock:
            self._dashboard = None

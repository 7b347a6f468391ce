"""All that the dashboard shows, read at one moment and kept for a while."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from seedcrawl.collection.blocks import Blocks
from seedcrawl.collection.collection import Collection
from seedcrawl.collection.database import FILE_NAME
from seedcrawl.collection.figures import commonest_problems
from seedcrawl.collection.locks import is_locked
from seedcrawl.collection.status import Standing, is_shared, read_standing
from seedcrawl.web.seed_graph import SeedGraph, seed_graph
from seedcrawl.web.status import CrawlStatus, History, crawl_status, sampled_history
from seedcrawl.web.yields import SeedYield, SiteYield, Yields

SharedStanding = Callable[[Collection], Standing]
"""Asks Redis about the crawl that a worker's collection is part of."""

_ALL = -1
# Open dashboards take at most a tenth of a core from the crawl, however many they are.
_REST_PER_SECOND_OF_WORK = 9
_OLDEST_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Failure:
    """A reason why URLs were refused or failed. Redirects, sitemaps and feeds are left out."""

    reason: str
    urls: int


@dataclass(frozen=True, kw_only=True)
class Survey:
    status: CrawlStatus
    history: History
    sites: list[SiteYield]
    blocked_sites: list[str]
    seeds: list[SeedYield]
    graph: SeedGraph
    failures: list[Failure]


def take_survey(directory: Path, shared_standing: SharedStanding) -> Survey:
    with Collection(directory) as collection:
        from_redis = shared_standing(collection) if is_shared(collection) else None
        with collection.snapshot():
            running = collection.is_being_crawled()
            standing = from_redis or read_standing(collection, running=running)
            yields = Yields(collection)
            seeds = yields.seeds()
            failures = commonest_problems(collection, _ALL)
            return Survey(
                status=crawl_status(collection, standing),
                history=sampled_history(collection),
                sites=yields.sites(),
                blocked_sites=Blocks(collection.db).sites(),
                seeds=seeds,
                graph=seed_graph(collection, seeds, yields.sites_of_seed),
                failures=[Failure(reason or "", urls) for reason, urls in failures.items()],
            )


class Surveyor:
    """Takes a new survey when the last may be out of date, and has had its rest."""

    def __init__(self, directory: Path, shared_standing: SharedStanding) -> None:
        self._directory = directory
        self._shared_standing = shared_standing
        self._lock = threading.Lock()
        self._survey: Survey | None = None
        self._stamp: object = None
        self._taken = self._rest = 0.0

    def latest(self) -> Survey:
        with self._lock:
            started, stamp = time.monotonic(), self._read_stamp()
            age = started - self._taken
            if self._survey and age < _OLDEST_SECONDS:
                is_unchanged = stamp == self._stamp and not self._survey.status.on_redis
                if is_unchanged or age < self._rest:
                    return self._survey
            self._survey = take_survey(self._directory, self._shared_standing)
            self._stamp, self._taken = stamp, time.monotonic()
            self._rest = (self._taken - started) * _REST_PER_SECOND_OF_WORK
            return self._survey

    def forget(self) -> None:
        with self._lock:
            self._survey = None

    def _read_stamp(self) -> object:
        """Every commit changes the database or its log."""
        files = (self._directory / f"{FILE_NAME}{suffix}" for suffix in ("", "-wal"))
        return is_locked(self._directory), *map(_written, files)


def _written(file: Path) -> tuple[int, int] | None:
    try:
        stat = file.stat()
    except OSError:
        return None
    # Readers leave an empty log.
    return (stat.st_mtime_ns, stat.st_size) if stat.st_size else None

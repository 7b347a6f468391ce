"""The leases that are out, and the one commit that ends a page."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from seedcrawl.collection.collection import Collection
from seedcrawl.crawl.recorder import Recorder
from seedcrawl.dedup.index import DuplicateIndex
from seedcrawl.errors import SeedcrawlError
from seedcrawl.frontier.contract import Frontier
from seedcrawl.frontier.jobs import Ending, Job, Pace
from seedcrawl.pages.page import Page


class Ledger:
    """Gathers outcomes, and commits them together with whatever is written next.

    A page, its signature, its links and the end of its lease become durable at once. A lease is
    durable before its request is sent. So a crash costs a repeated fetch and never a page.
    """

    def __init__(
        self,
        collection: Collection,
        frontier: Frontier,
        duplicates: DuplicateIndex,
        recorder: Recorder,
    ) -> None:
        self._collection = collection
        self._frontier = frontier
        self._duplicates = duplicates
        self._recorder = recorder
        self._paces: list[Pace] = []
        self._endings: list[tuple[Job, Ending | Callable[[], Ending], Page | None]] = []
        self.leased: dict[int, Job] = {}
        self.held: set[int] = set()
        self.on_change: Callable[[], None] = lambda: None
        self.on_committed: list[Callable[[Job, Ending, Page | None], None]] = []
        self.error: SeedcrawlError | None = None

    def lease(self, count: int, *, errands_only: bool = False) -> list[Job]:
        with self.transaction() as frontier:
            jobs = frontier.lease(count, errands_only=errands_only)
        self.leased.update((job.id, job) for job in jobs)
        return jobs

    def next_due(self, *, errands_only: bool = False) -> float | None:
        return self._frontier.next_due(errands_only=errands_only)

    def hold(self, job: Job) -> None:
        if job.id in self.leased and job.id not in self.held:
            self.held.add(job.id)
            with self.transaction() as frontier:
                frontier.hold(job)

    def pace(self, pace: Pace) -> None:
        self._paces.append(pace)

    def end(
        self, job: Job, ending: Ending | Callable[[], Ending], page: Page | None = None
    ) -> None:
        """Only the first ending of a lease counts.

        One that depends on the frontier is given as a function, and called in its turn.
        """
        if self.leased.pop(job.id, None):
            self.held.discard(job.id)
            self._endings.append((job, ending, page))
            self.on_change()

    def commit(self) -> None:
        if self._paces or self._endings:
            with self.transaction():
                pass

    @contextmanager
    def transaction(self) -> Iterator[Frontier]:
        """Write the gathered outcomes, then the caller's changes. After a failure, never again."""
        if self.error:
            raise self.error
        try:
            with self._collection.transaction():
                committed = self._write_outcomes()
                yield self._frontier
        except sqlite3.Error as cause:
            self.error = SeedcrawlError(
                f"Can't write to the collection in {self._collection.directory}: {cause}. What "
                "was stored is safe. Check the disk, then run the crawl again to go on."
            )
            self.on_change()
            raise self.error from cause
        self._paces, self._endings = [], []
        for job, ending, page in committed:
            self._duplicates.settle(job.id)
            for listener in self.on_committed:
                listener(job, ending, page)

    def _write_outcomes(self) -> list[tuple[Job, Ending, Page | None]]:
        for pace in self._paces:
            self._frontier.pace(pace)
        written = []
        for job, given, page in self._endings:
            ending = given() if callable(given) else given
            self._frontier.end(job, ending)
            written.append((job, ending, page))
        if pages := [page for _, _, page in self._endings if page]:
            for page in pages:
                self._collection.pages.put(page)
            self._recorder.record(len(pages))
        return written

"""Tracks the leases that are out, and commits how each one ends."""

import math
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from seedcrawl.analysis.dispersion import Dispersion
from seedcrawl.analysis.duplicates import DuplicateIndex
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.jobs import Aside, Ending, Job, Kind, Link, Pace, Reach
from seedcrawl.core.page import Page
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.control import Wish
from seedcrawl.storage.figures import (
    current_dispersion,
    dispersion_snapshot,
    put_dispersion_snapshot,
    read_figures,
    record_figures,
)
from seedcrawl.storage.frontier.contract import Queue
from seedcrawl.storage.frontier.overflow import count_links
from seedcrawl.storage.frontier.sqlite import SqliteFrontier

_PAGES_PER_SNAPSHOT = 1000
_FIRST_SAMPLE_GAP = 10
_SAMPLE_GROWTH = 0.05


class Entry(NamedTuple):
    """An ending that waits for its commit.

    One that depends on the frontier is given as a function, which is called in its turn.
    """

    job: Job
    ending: Ending | Callable[[], Ending]
    page: Page | None


class Leases(ABC):
    """Hands out the frontier's jobs, and takes their endings.

    A lease is durable before its request is sent, and a page no later than its lease's end. So
    a crash costs a repeated fetch and never a page.
    """

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.leased: dict[int, Job] = {}
        self.held: set[int] = set()
        self.on_committed: list[Callable[[Job, Ending, Page | None], None]] = []
        """Each is called for every ending, once its page is durable."""
        self.on_dropped: list[Callable[[], None]] = []
        """Each is called when this process's probes, subrequests and revisits may be gone."""
        self.error: SeedcrawlError | None = None
        self.wish: Wish | None = None
        """What is asked of all workers, as last heard. A lone process has only its folder's."""
        self.page_limit: int | None = None
        """The limit of all workers, as last heard."""
        self._paces: list[Pace] = []
        self._entries: list[Entry] = []
        self._watcher: Callable[[], None] | None = None

    @abstractmethod
    def lease(self, count: int, *, reach: Reach = Reach.ALL) -> list[Job]:
        """Returns up to ``count`` of the best jobs that may start now. The caller ends each one.

        If they are too few, it asks again at the next change or after ``lease_again_in``.
        """

    @abstractmethod
    def lease_again_in(self, reach: Reach) -> float | None:
        """Returns the seconds until ``lease`` may give more, or None to wait for a change."""

    @abstractmethod
    def is_finished(self, reach: Reach) -> bool:
        """Whether no job will come again, so the run may close. Ask only while none is leased."""

    @abstractmethod
    def hold(self, job: Job) -> None:
        """Keeps a lease open after its request. Meanwhile its host takes only subrequests."""

    @abstractmethod
    async def withdraw(self, kind: Kind, *, parked_only: bool) -> list[str]:
        """Removes this process's probes, subrequests or revisits that are not leased.

        Returns their first URLs, which the caller gives up on or queues again.
        """

    @abstractmethod
    async def add_links(self, page: Page, links_of: Callable[[], list[Link]]) -> None:
        """Queues the links of a page that ends no fetch, and returns once they are durable."""

    @abstractmethod
    async def look_aside(self, cursor: int | None) -> Aside:
        """Returns the next few pages whose links a full queue has put aside."""

    @abstractmethod
    async def bring_back(self, page_id: int, links: list[Link]) -> int:
        """Queues such a page's links, but for those known already. Returns ``Aside.queued``."""

    @abstractmethod
    def commit(self) -> None:
        """Makes the paces and endings so far durable, at once if the store can."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Queue]:
        """Gives the queue, for the caller's own changes to it and to the store's notes."""

    def deferred(self) -> AbstractContextManager[object]:
        """Works like ``transaction``, for notes that may wait for the next commit.

        A crash may lose them, but then loses every later ending too.
        """
        return self.transaction()

    def add_subrequest(self, url: str) -> None:
        """Queues a subrequest, after the endings so far."""
        with self.transaction() as frontier:
            frontier.add_subrequest(url)
        self.on_change()

    def seconds_until_due(self, reach: Reach) -> float | None:
        """Returns when any job may next start, as far as is known without asking again."""
        return self.lease_again_in(reach)

    def links_wanted(self) -> float:
        """Returns how many links the queue takes whatever their rank, its bound aside."""
        return math.inf

    @property
    def is_settled(self) -> bool:
        """Whether every ending is durable."""
        return not self._entries

    @property
    def may_send(self) -> bool:
        """Whether requests may start. They wait while the leases may be another worker's."""
        return True

    def has_lost(self, job: Job) -> bool:
        """Whether the job has passed to another worker. The caller then ends it unsent."""
        return False

    def holds_its_leases(self) -> bool:
        """Whether no lease can have passed on. If one may have, no byte is to be sent."""
        return True

    def pace(self, pace: Pace) -> None:
        """Rests a host. Call it before ending the job whose response set the pace."""
        self._paces.append(pace)

    def end(
        self, job: Job, ending: Ending | Callable[[], Ending], page: Page | None = None
    ) -> None:
        """Ends a lease, and stores ``page`` with it. Only the first ending of a lease counts."""
        if self.leased.pop(job.id, None):
            self.held.discard(job.id)
            self._entries.append(Entry(job, ending, page))
            self.on_change()

    def watch(self, watcher: Callable[[], None] | None) -> None:
        """Has ``watcher`` called at each change, in place of any earlier one."""
        self._watcher = watcher

    def on_change(self) -> None:
        """Tells the watcher that there may be jobs to lease, or endings to commit."""
        if self._watcher:
            self._watcher()

    def fail(self, error: SeedcrawlError) -> SeedcrawlError:
        """Stops the run, and all further writes. Returns the first error, for raising."""
        self.error = self.error or error
        self.on_change()
        return self.error


def write_error(directory: Path, cause: sqlite3.Error) -> SeedcrawlError:
    """Returns the error that ends a run whose collection can't be written."""
    return SeedcrawlError(
        f"Can't write to the collection in {directory}: {cause}. What was stored is safe. Check "
        "the disk, then run the crawl again to go on."
    )


class Recorder:
    """Keeps a collection's dispersion and the history of its figures up to date."""

    def __init__(self, collection: Collection, *, afresh: bool = False) -> None:
        """``afresh`` is for a transaction that will measure and store every page again."""
        self._collection = collection
        if afresh:
            put_dispersion_snapshot(
                collection.db, collection.pages.last_seq(), Dispersion().to_bytes()
            )
        self.dispersion = current_dispersion(collection)
        self._unsaved = collection.pages.last_seq() - dispersion_snapshot(collection.db)[0]
        self._pages_until_sample = _FIRST_SAMPLE_GAP

    def record(self, new_pages: int, *, final: bool = False) -> None:
        """Saves what is due. Call it inside each transaction that stores pages."""
        collection, dispersion = self._collection, self.dispersion
        collection.remember("dispersion", (dispersion.raw, dispersion.unit))
        self._pages_until_sample -= new_pages
        self._unsaved += new_pages
        if final or self._pages_until_sample <= 0:
            figures = read_figures(collection)
            if figures.fetched:
                record_figures(collection, figures)
            self._pages_until_sample = max(_FIRST_SAMPLE_GAP, int(figures.fetched * _SAMPLE_GROWTH))
        if final or self._unsaved >= _PAGES_PER_SNAPSHOT:
            put_dispersion_snapshot(
                collection.db, collection.pages.last_seq(), dispersion.to_bytes()
            )
            self._unsaved = 0


class LocalLeases(Leases):
    """Gathers outcomes, and commits them together with whatever is written next.

    A page, its signature, its links and the end of its lease become durable at once.
    """

    def __init__(
        self,
        collection: Collection,
        frontier: SqliteFrontier,
        duplicates: DuplicateIndex,
        recorder: Recorder,
    ) -> None:
        super().__init__(frontier)
        self._collection = collection
        self._frontier = frontier
        self._duplicates = duplicates
        self._recorder = recorder
        self._subrequests: list[str] = []

    def lease(self, count: int, *, reach: Reach = Reach.ALL) -> list[Job]:
        with self.transaction():
            jobs = self._frontier.lease(count, reach=reach)
        self.leased.update((job.id, job) for job in jobs)
        return jobs

    def lease_again_in(self, reach: Reach) -> float | None:
        return self._frontier.next_due(reach=reach)

    def is_finished(self, reach: Reach) -> bool:
        self.commit()
        return self._frontier.next_due(reach=reach) is None

    def hold(self, job: Job) -> None:
        if job.id in self.leased and job.id not in self.held:
            self.held.add(job.id)
            with self.transaction():
                self._frontier.hold(job)

    async def withdraw(self, kind: Kind, *, parked_only: bool) -> list[str]:
        with self.transaction():
            return self._frontier.withdraw(kind, parked_only=parked_only)

    async def add_links(self, page: Page, links_of: Callable[[], list[Link]]) -> None:
        with self.transaction():
            self._frontier.add(links_of())

    def links_wanted(self) -> float:
        return self._frontier.links_wanted()

    async def look_aside(self, cursor: int | None) -> Aside:
        return self._frontier.overflow.look(cursor)

    async def bring_back(self, page_id: int, links: list[Link]) -> int:
        with self.transaction():
            self._frontier.bring_back(page_id, links)
        return count_links(self._collection.db, "droppable")

    def commit(self) -> None:
        if self._paces or self._entries or self._subrequests or self._collection.db.in_transaction:
            with self.transaction():
                pass

    def add_subrequest(self, url: str) -> None:
        self._subrequests.append(url)
        self.on_change()

    @contextmanager
    def deferred(self) -> Iterator[None]:
        with self._writing(commit=False):
            yield
        self.on_change()

    @contextmanager
    def transaction(self) -> Iterator[Queue]:
        with self._frontier.following_rollback(), self._writing(commit=True):
            with self._frontier.ending_several():
                committed = self._write_outcomes()
            yield self._frontier
        self._paces, self._entries, self._subrequests = [], [], []
        for job, ending, page in committed:
            self._duplicates.settle(job.id)
            for listener in self.on_committed:
                listener(job, ending, page)

    @contextmanager
    def _writing(self, *, commit: bool) -> Iterator[None]:
        if self.error:
            raise self.error
        try:
            with self._collection.transaction(commit=commit):
                yield
        except sqlite3.Error as cause:
            raise self.fail(write_error(self._collection.directory, cause)) from cause

    def _write_outcomes(self) -> list[tuple[Job, Ending, Page | None]]:
        for pace in self._paces:
            self._frontier.pace(pace)
        written = []
        for job, given, page in self._entries:
            ending = given() if callable(given) else given
            self._frontier.end(job, ending)
            written.append((job, ending, page))
        for url in self._subrequests:
            self._frontier.add_subrequest(url)
        if pages := [entry.page for entry in self._entries if entry.page]:
            for page in pages:
                self._collection.pages.put(page)
            self._recorder.record(len(pages))
        return written

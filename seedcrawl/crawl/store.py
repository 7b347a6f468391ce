"""Where a run keeps its pages and its frontier: the interface, and the store for one process.

``distributed.store.SharedStore`` is the store of a worker on Redis, and
``components.runs.start_run`` chooses between the two.
"""

from __future__ import annotations

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seedcrawl.analysis.dispersion import Dispersion
from seedcrawl.analysis.duplicates import DuplicateIndex, Original, Signature
from seedcrawl.analysis.topics.clusters import Discovered
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.core.config.config import Config
from seedcrawl.core.jobs import Job
from seedcrawl.core.network import Proxies
from seedcrawl.core.page import Page
from seedcrawl.core.terminal import say
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.earlier_runs import links_nearer_than_stored
from seedcrawl.crawl.inputs import Inputs
from seedcrawl.crawl.labels.labelling import Judging
from seedcrawl.crawl.leases import Leases, LocalLeases, Recorder
from seedcrawl.crawl.maintenance.add_seeds import queue_seeds
from seedcrawl.crawl.maintenance.queue_editor import QueueEditor
from seedcrawl.crawl.maintenance.retry import Retries, queue_retries
from seedcrawl.crawl.rebuild_frontier import rebuild_frontier
from seedcrawl.crawl.refresh.revising import Revision, count_revisions
from seedcrawl.crawl.robots_jobs import RobotsJobs
from seedcrawl.crawl.strategies.strategy import Strategy
from seedcrawl.crawl.traps.guard import TrapGuard
from seedcrawl.storage.blocks import Blocks
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.earlier_runs import forget_old_depths
from seedcrawl.storage.figures import Figures, read_figures
from seedcrawl.storage.frontier.sqlite import SqliteFrontier
from seedcrawl.storage.maintenance.removal import queue_again
from seedcrawl.storage.pulses import Pulse
from seedcrawl.storage.robots import RobotsStore
from seedcrawl.storage.status import is_shared

if TYPE_CHECKING:
    from redis import Redis

_SIGN_OF_LIFE = "crawl.running"


class Activity(NamedTuple):
    """What holds a run up, if anything: its task's cause, and an outage of the network."""

    waiting_for: str | None
    outage: str | None
    pulse: Pulse | None


class RoundState(NamedTuple):
    """What a round of retries is chosen by.

    ``run`` is the same for all workers of a run, ``parked`` has each parked host's failures, and
    ``is_partial`` says that other collections have some of the crawl's pages.
    """

    run: str
    parked: dict[str, int]
    fetched: int
    is_partial: bool = False


class Store(ABC):
    """All that a run, a refresh and the components know of SQLite or Redis.

    A run calls ``begin``, ``open``, ``finish`` and ``close``, in that order.
    """

    name: str
    """Tells this process from the others that work on the collection, now or later."""
    collection: Collection
    notes: Collection
    """Takes what is not a page: robots.txt, traps, probes and a strategy's model."""
    leases: Leases
    robots: RobotsJobs
    blocks: Blocks
    duplicates: DuplicateIndex | None = None
    """None if only ``find_original`` can tell a duplicate."""
    dispersion: Dispersion | None = None
    """The caller adds each kept page to it. None if the store measures pages by itself."""
    redis: Redis | None = None
    """The connection for scrapy-redis's scheduler. None has the plain scheduler used."""

    @abstractmethod
    def begin(self, strategy: Strategy, traps: TrapGuard) -> None:
        """Takes up the crawl where the last run left it."""

    @abstractmethod
    def open(self, activity: Callable[[], Activity]) -> None:
        """Starts the store's own work in the event loop. It may report ``activity`` to others."""

    @abstractmethod
    async def find_original(
        self, page: Page, shingles: NDArray[np.uint64], signature: Signature
    ) -> Original | None:
        """Returns the kept page that this one repeats, or None to keep it as an original.

        If it raises ``UndecidedError``, the URL is queued again and the page must not be kept.
        """

    @abstractmethod
    def write(self, changes: Callable[[], Sequence[Revision] | None]) -> bool:
        """Calls ``changes`` in a transaction of the collection, and counts the revisions it gives.

        False means that another worker has the lock and nothing has changed. The caller then
        tries again later, or leaves the change to the next run.
        """

    def write_soon(self, changes: Callable[[], None]) -> bool:
        """Works like ``write``, for what may wait for the next commit. See ``Leases.deferred``."""
        return self.write(changes)

    @abstractmethod
    async def catch_up(self) -> None:
        """Passes the revisions that were written on to the frontier, if it lacks them."""

    @abstractmethod
    async def live_workers(self) -> set[str]:
        """Returns the names of the running processes. The work of any other may be taken over."""

    @abstractmethod
    def retry_failed(self, choose: Callable[[RoundState], Retries]) -> list[str]:
        """Queues again the failed URLs that ``choose`` names, inside a transaction.

        Returns them, for the caller to rest their hosts. If there are none the crawl may end.
        """

    @abstractmethod
    def retry_set_aside(self, jobs: Sequence[Job]) -> None:
        """Queues jobs that were set aside again, ahead of their time."""

    @abstractmethod
    def add_seeds(self, urls: Sequence[str]) -> bool:
        """Stores and queues seeds. False means that the caller is to try again later."""

    @abstractmethod
    def set_page_limit(self, max_pages: int) -> bool:
        """Raises the frontier's limit. False means that the caller is to try again later."""

    @abstractmethod
    def forget_wish(self, *, dead: Set[str]) -> None:
        """Ends a pause that is left from an earlier run. ``dead`` names workers known to be."""

    @abstractmethod
    def figures(self) -> Figures | None:
        """Returns the whole crawl's figures, or None if they are too old to be shown."""

    @abstractmethod
    def queued(self) -> int:
        """Returns how many URLs the whole crawl has queued, as last heard."""

    def unfinished_among(self, ids: Sequence[int]) -> set[int]:
        """Returns those of these stored pages whose fetch the frontier has yet to hear of."""
        return set()

    async def agree_on_subtopics(self, offer: Discovered | None) -> Discovered | None:
        """Returns the discovered sub-topics that all workers go by, or None if none are known."""
        return offer

    async def share_edited_topic(self, config: Config, judging: Judging) -> None:  # noqa: B027
        """Tells the workers of other collections, and later ones, of the user's sub-topics."""

    async def edited_topic(self) -> Topic | None:
        """Returns the topic as it was last edited while the crawl ran, if that is known."""
        return None

    @property
    def is_away(self) -> bool:
        """Whether the frontier does not answer. The run waits, and gives no URL up."""
        return False

    def waiting_for(self) -> str | None:
        """Returns what holds this process up, or None for the caller to look at its requests."""
        return None

    def metrics(self) -> dict[str, float]:
        """Returns the store's own metrics, by their names in ``components.metrics``."""
        return {}

    @abstractmethod
    async def finish(self) -> None:
        """Makes everything durable."""

    @abstractmethod
    def note_orderly_end(self) -> None:
        """Marks a clean shutdown, so open leases don't count as crashes."""

    @abstractmethod
    def close(self) -> None:
        """Closes the databases, and so releases the collection's lock."""


class LocalStore(Store):
    """Keeps everything in one database, whose lock it holds from its creation until ``close``."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        config = inputs.config
        self.name = uuid.uuid4().hex
        self.collection = self.notes = collection = Collection(inputs.directory, writable=True)
        if is_shared(collection):
            _take_over_from_redis(collection)
        self._frontier = SqliteFrontier(collection.db, config.limits)
        self._recorder = Recorder(collection)
        self._index = DuplicateIndex(collection.pages, threshold=config.duplicate_threshold)
        self.dispersion, self.duplicates = self._recorder.dispersion, self._index
        self.leases = LocalLeases(collection, self._frontier, self._index, self._recorder)
        self.robots = RobotsJobs(
            self.leases, RobotsStore(collection.db), not_before=inputs.robots_not_before
        )
        # A cache goes by the blocks of the collection around it, which may change while it runs.
        around = inputs.cache_of
        self._around = Collection(around) if around and Collection.exists(around) else None
        self.blocks = Blocks((self._around or collection).db)
        self.blocks.set_shared(*inputs.shared_blocks)
        self._sign_of_life = inputs.directory / _SIGN_OF_LIFE

    def begin(self, strategy: Strategy, traps: TrapGuard) -> None:
        topic, delay = self._inputs.topic, self._inputs.config.pacing.delay
        self._frontier.steer(strategy.steering)
        fingerprint = _fingerprint(self._inputs, strategy, self.blocks)
        with self.leases.transaction():
            self._frontier.restart(
                delay,
                died=self._sign_of_life.exists(),
                as_before=self.collection.untouched_since == fingerprint,
            )
            for links in links_nearer_than_stored(self.collection):
                self._frontier.add(links)
            forget_old_depths(self.collection.db)
            self.collection.mark_untouched(fingerprint)
            if topic and not self.collection.topic:
                self.collection.remember("topic", topic.to_dict())
        with suppress(OSError):
            self._sign_of_life.touch()

    def open(self, activity: Callable[[], Activity]) -> None:
        """Does nothing: this store has no work of its own."""

    async def find_original(
        self, page: Page, shingles: NDArray[np.uint64], signature: Signature
    ) -> Original | None:
        return self._index.find_original(url_id(page.url), shingles, signature)

    def write(self, changes: Callable[[], Sequence[Revision] | None]) -> bool:
        with self.leases.transaction():
            if revisions := changes():
                count_revisions(revisions, self._recorder.dispersion, self._frontier)
                self._recorder.record(len(revisions))
        return True

    def write_soon(self, changes: Callable[[], None]) -> bool:
        with self.leases.deferred():
            changes()
        return True

    async def catch_up(self) -> None:
        """Does nothing: ``write`` changes the frontier in the same transaction."""

    async def live_workers(self) -> set[str]:
        return {self.name}

    def retry_failed(self, choose: Callable[[RoundState], Retries]) -> list[str]:
        collection = self.collection
        with self.leases.transaction():
            parked = collection.queue.hosts_failing(max(1, self._inputs.config.pacing.patience))
            chosen = choose(RoundState(self.name, parked, read_figures(collection).fetched))
            if (urls := collection.pages.urls(chosen.ids)) or chosen.hosts:
                queue_retries(QueueEditor(collection), chosen)
                self._frontier.readmit(urls)
        return urls

    def retry_set_aside(self, jobs: Sequence[Job]) -> None:
        with self.leases.transaction():
            queue_again(self.collection.db, [job.id for job in jobs])
            self._frontier.readmit([job.url for job in jobs])

    def add_seeds(self, urls: Sequence[str]) -> bool:
        with self.leases.transaction() as frontier:
            queue_seeds(self.collection, urls, frontier)
        return True

    def set_page_limit(self, max_pages: int) -> bool:
        with self.leases.transaction():
            self._frontier.raise_page_limit(max_pages)
        return True

    def forget_wish(self, *, dead: Set[str]) -> None:
        """Does nothing: the only wish is the folder's."""

    def figures(self) -> Figures:
        return read_figures(self.collection)

    def queued(self) -> int:
        return self.collection.queue.counts().queued

    async def finish(self) -> None:
        with self.leases.transaction():
            self._recorder.record(0, final=True)

    def note_orderly_end(self) -> None:
        # A file, because it can be removed from a full disk.
        self._sign_of_life.unlink(missing_ok=True)

    def close(self) -> None:
        self.collection.close()
        if self._around:
            self._around.close()


def _fingerprint(inputs: Inputs, strategy: Strategy, blocks: Blocks) -> str:
    """Hashes all that decides how hosts rank, and which queued URLs are too far or refused."""
    config, limits = inputs.config, inputs.config.limits
    settings = (
        *(limits.site_budget, limits.max_depth, limits.max_detour, strategy.steering),
        *(config.scope_settings, config.allowed_networks, sorted(Proxies().hosts)),
        *(config.trap_patience, blocks.sites(), blocks.url_count()),
        *(sorted(inputs.shared_blocks.sites), sorted(inputs.shared_blocks.ids)),
    )
    return sha256(ascii(settings).encode()).hexdigest()


def _take_over_from_redis(collection: Collection) -> None:
    say(
        "This collection was crawled through Redis, which this run does not use. Its queue is "
        "being rebuilt from its own pages."
    )
    rebuild_frontier(collection)

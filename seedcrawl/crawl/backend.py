"""Where a collection's queue is kept, as commands see it from outside a crawl.

``api.backends.open_backend`` chooses between ``SqliteBackend`` and ``RedisBackend``.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from seedcrawl.storage.blocks import SharedBlocks
from seedcrawl.storage.pulses import read_pulses
from seedcrawl.storage.status import CrawlStatus, read_liveness, read_status

if TYPE_CHECKING:
    from pathlib import Path

    from seedcrawl.core.jobs import Pace
    from seedcrawl.crawl.maintenance.queue_editor import QueueEditor
    from seedcrawl.storage.activity import Liveness
    from seedcrawl.storage.collection import Collection
    from seedcrawl.storage.control import Wish
    from seedcrawl.storage.explain import Explanation
    from seedcrawl.storage.maintenance.targets import Targets


class Activity(NamedTuple):
    """What a crawl does to sites that the collection's folder does not show."""

    name: str = ""
    live_workers: int = 0
    waits: tuple[Pace, ...] = ()
    blocks: SharedBlocks = SharedBlocks()


class AddedSeeds(NamedTuple):
    """Seeds that went into a collection. It had ``known`` others already.

    With ``is_running`` a crawl has taken them in, and with ``are_waiting`` the next one will.
    """

    added: int
    known: int
    directory: Path
    is_running: bool = False
    are_waiting: bool = False


class PushedSeeds(NamedTuple):
    """Seeds that went to the crawl ``name`` in Redis, where they wait for one of its workers."""

    added: int
    name: str
    workers: int


class Backend(ABC):
    """The crawl that a collection belongs to. It holds no connection between calls."""

    on_redis: ClassVar[bool]
    """If true, the collection's own tables of jobs, hosts and sites are out of date."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection

    @abstractmethod
    def status(self) -> CrawlStatus:
        """Returns how the crawl stands. If its queue is out of reach, the status says so."""

    @abstractmethod
    def liveness(self) -> Liveness:
        """Returns the part of the status that says what the crawl is doing. It costs little."""

    @abstractmethod
    def share_wish(self, wish: Wish | None) -> bool:
        """Tells all workers. False means that there are none beyond the folder to tell."""

    @abstractmethod
    def share_page_limit(self, max_pages: int) -> bool:
        """Raises the limit for all workers. False means that the run must be given an order."""

    @abstractmethod
    def explain(self, url: str) -> Explanation:
        """Returns why the URL is, or is not, in the collection."""

    @abstractmethod
    def activity(self) -> Activity:
        """Returns the workers, waits and blocks that others who fetch must respect."""

    @abstractmethod
    def share_blocks(self, targets: Targets, *, blocked: bool) -> None:
        """Sets or lifts blocks for the crawl's other workers, which may be running.

        No target lifts them all. The caller changes the collection's own blocks.
        """

    @abstractmethod
    def add_seeds(self, urls: Sequence[str]) -> AddedSeeds | PushedSeeds:
        """Adds seeds to the crawl. It opens the collection itself, so close it first."""

    @abstractmethod
    def editing(self, *, dry_run: bool = False) -> AbstractContextManager[QueueEditor]:
        """Opens the queue for changes that no worker may run during, or only to plan them."""


def own_status(collection: Collection) -> CrawlStatus:
    """Returns what the collection and the processes in its folder tell, without asking Redis."""
    is_running = collection.is_being_crawled() or bool(read_pulses(collection.directory).live)
    return read_status(collection, running=is_running)


class SqliteBackend(Backend):
    """A crawl whose queue is in the collection's own database."""

    on_redis = False

    def status(self) -> CrawlStatus:
        return own_status(self.collection)

    def liveness(self) -> Liveness:
        return read_liveness(self.collection)

    def share_wish(self, wish: Wish | None) -> bool:
        return False

    def share_page_limit(self, max_pages: int) -> bool:
        return False

    def explain(self, url: str) -> Explanation:
        from seedcrawl.storage.explain import explain

        return explain(self.collection, url)

    def activity(self) -> Activity:
        """Returns none: the folder's locks, waits and blocks show it all."""
        return Activity()

    def share_blocks(self, targets: Targets, *, blocked: bool) -> None:
        """Does nothing: a running crawl reads its blocks from the collection."""

    def add_seeds(self, urls: Sequence[str]) -> AddedSeeds:
        from seedcrawl.crawl.maintenance.add_seeds import add_to_collection

        return add_to_collection(self.collection.directory, urls)

    def editing(self, *, dry_run: bool = False) -> AbstractContextManager[QueueEditor]:
        from seedcrawl.crawl.maintenance.queue_editor import QueueEditor

        return nullcontext(QueueEditor(self.collection))

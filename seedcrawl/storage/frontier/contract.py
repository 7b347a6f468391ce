"""What strategies and seeding may ask of a frontier, in SQLite or in Redis."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from seedcrawl.core.jobs import Known, Link, Reach


class Queue(Protocol):
    """The frontier's queue. Change it only inside a transaction of the run's ``Leases``.

    No method waits for Redis. Changes reach it in their order, ahead of any later lease.
    """

    floor: float
    """Unless it is 0, this process leaves links that rank lower in the queue."""

    def add(self, links: Iterable[Link]) -> None:
        """Queues the URLs not seen before, and updates the priority of those still queued."""

    def add_probes(self, urls: Iterable[str]) -> None:
        """Queues probes. Each holds a place in the page limit for the seed it may become."""

    def add_subrequest(self, url: str) -> None:
        """Queues a subrequest, ahead of its host's other jobs."""

    def add_revisits(self, urls: Iterable[str]) -> None:
        """Queues revisits, ahead of their hosts' fetches."""

    def add_assets(self, urls: Iterable[str]) -> None:
        """Queues assets, ahead of their hosts' fetches and whatever the limits."""

    def recall(self, ids: Sequence[int]) -> dict[int, Known]:
        """Returns what is known of these URLs. The caller takes any that is left out for new.

        Ask only while scoring a page's links, and for ids that ``Strategy.foresee`` named.
        """

    def sweep(self, after: int | None, count: int) -> list[int]:
        """Returns a fair sample of ids, if ``Strategy.foresee`` asked for one.

        Pass the last id of each as the next ``after``, and the samples reach every queued URL.
        """

    def reprioritise(self, merits: Iterable[tuple[int, float]]) -> None:
        """Gives queued URLs a new merit, by id. Seeds keep theirs."""

    def next_due(self, *, reach: Reach = Reach.ALL) -> float | None:
        """Returns the seconds until a job may start. It is 0 while the answer is not known.

        None means that none will within ``max_wait``, unless a lease of this process ends. So a
        caller that has no lease out stops waiting for its jobs.
        """

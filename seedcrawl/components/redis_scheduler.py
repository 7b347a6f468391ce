"""The scheduler of a distributed crawl."""

from scrapy.crawler import Crawler
from scrapy_redis.scheduler import Scheduler

from seedcrawl.components.internals import guard_writes
from seedcrawl.components.runs import run_of
from seedcrawl.components.scheduler import FrontierScheduler
from seedcrawl.crawl.run import Run
from seedcrawl.fleet.store import SharedStore


class RedisScheduler(FrontierScheduler, Scheduler):  # type: ignore[misc]
    """Keeps scrapy-redis's connection and its list of start URLs, and replaces its queue.

    That queue pops without a lease, has no notion of a host, and pickles its requests.
    """

    def __init__(self, crawler: Crawler, run: Run, store: SharedStore) -> None:
        FrontierScheduler.__init__(self, crawler, run)
        Scheduler.__init__(self, store.scripts.server, persist=True)
        self._shared = store.shared_ledger
        # A worker may freeze with a request all but sent, and wake when the host is another's.
        guard_writes(self._shared.holds_its_leases)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> FrontierScheduler:  # type: ignore[override]
        """Commands that only try things out, such as ``seeds``, work by themselves."""
        run = run_of(crawler)
        if isinstance(run.store, SharedStore):
            return cls(crawler, run, run.store)
        return FrontierScheduler(crawler, run)

    def __len__(self) -> int:
        return self._shared.queued

    def flush(self) -> None:
        raise NotImplementedError("One worker never empties the queue of all.")

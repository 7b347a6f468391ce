"""The processes that read and measure a run's pages, and the queue in front of them."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from seedcrawl.core.config.config import Config
from seedcrawl.crawl.measuring import Measurer
from seedcrawl.extract.reader import PageReader
from seedcrawl.extract.safe_reader import SafeReader
from seedcrawl.extract.sandbox import CAN_FORK, Sandbox, usable_cores

_Result = TypeVar("_Result")

# More would only wait for the main process, and each takes memory: twice as much if it is no fork.
_MOST_BY_DEFAULT = 3 if CAN_FORK else 2
# The main process commits pages in batches, and the pool must not run dry meanwhile.
_QUEUED_FOR_EACH = 8
_SECONDS_TO_KEEP_ORDER = 1.0


def pool_size(config: Config, workers: int | None = None) -> int:
    """Returns how many processes read for a crawl, or for each of ``workers`` on this machine.

    A worker that was started by hand can't know how many others share its machine.
    """
    if config.processes is not None:
        return config.processes
    if config.redis_options and workers is None:
        return 1
    return max(1, min(_MOST_BY_DEFAULT, usable_cores() // (workers or 1)))


class Pool:
    """Runs work on pages in up to ``size`` processes, or in this one if that is 0.

    Each process has a thread here that waits for it. The gate bounds the pages in hand, and so
    those that wait for ``turn``.
    """

    def __init__(self, reader: PageReader, measurer: Measurer, size: int) -> None:
        self.measurer = measurer
        self._sandbox = Sandbox(measurer) if size else None
        self.reader = SafeReader(reader, self._sandbox)
        self.turn = asyncio.Semaphore(max(1, size * _QUEUED_FOR_EACH))
        """Is held by each page from just before it is queued."""
        self._threads = ThreadPoolExecutor(size, thread_name_prefix="pool") if size else None
        self._calls = 0
        self._latest: asyncio.Event | None = None
        if self._sandbox:
            if CAN_FORK:
                measurer.warm_up()
            self._sandbox.open()

    @property
    def is_busy(self) -> bool:
        return self._calls > 0

    async def run(self, call: Callable[[], _Result]) -> _Result:
        """Awaits a call of ``reader``. Calls return in the order they came, unless one is slow.

        So which of two copies is the original, or whose links go first, is not left to chance.
        """
        if self._threads is None:
            return call()
        ahead, self._latest = self._latest, (returned := asyncio.Event())
        self._calls += 1
        try:
            result = await asyncio.get_running_loop().run_in_executor(self._threads, call)
            if ahead and not ahead.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(ahead.wait(), _SECONDS_TO_KEEP_ORDER)
            return result
        finally:
            self._calls -= 1
            returned.set()

    def close(self) -> None:
        if self._threads and self._sandbox:
            self._threads.shutdown(wait=False, cancel_futures=True)
            self._sandbox.close()

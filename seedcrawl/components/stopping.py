"""The extension that lets a crawl stop while pages wait for subrequests that will never be sent."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler

from seedcrawl.components.internals import is_closing
from seedcrawl.components.runs import run_of
from seedcrawl.core.errors import SeedcrawlError

_CHECK_SECONDS = 0.5
_SECONDS_FOR_THE_POOL = 5.0


class Stopping:
    """Cancels the callbacks that are still waiting when the engine closes."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._callbacks: set[asyncio.Task[Any]] = set()
        self._watch: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        stopping = cls(crawler)
        crawler.signals.connect(stopping._opened, signals.spider_opened)
        crawler.signals.connect(stopping._closed, signals.spider_closed)
        return stopping

    @contextmanager
    def may_cut_short(self) -> Iterator[None]:
        """Lets the block be cancelled. Its job then stays leased, for the next run.

        It also hides a failed write, which the scheduler reports.
        """
        task = asyncio.current_task()
        assert task is not None
        self._callbacks.add(task)
        try:
            with suppress(SeedcrawlError, asyncio.CancelledError):
                yield
        finally:
            self._callbacks.discard(task)

    def _opened(self) -> None:
        self._watch = asyncio.ensure_future(self._cancel_when_closing())

    def _closed(self) -> None:
        if self._watch:
            self._watch.cancel()

    async def _cancel_when_closing(self) -> None:
        pool, patience = run_of(self._crawler).reading.pool, _SECONDS_FOR_THE_POOL
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            if not is_closing(self._crawler.engine):
                continue
            # Pages that only wait to be read would have to be fetched again.
            patience -= _CHECK_SECONDS
            if patience <= 0 or not pool.is_busy:
                for task in self._callbacks:
                    task.cancel()


def stopping_of(crawler: Crawler) -> Stopping:
    stopping = crawler.get_extension(Stopping)
    assert stopping is not None
    return stopping

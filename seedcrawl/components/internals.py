"""Every use of Scrapy's and Twisted's private parts. pyproject.toml bounds Scrapy for them."""

from typing import Any

from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler
from twisted.web.client import HTTPConnectionPool

MAX_IDLE_CONNECTIONS = 48


def wake(engine: ExecutionEngine) -> None:
    """Make the engine ask the scheduler now. Left alone, an idle one asks every five seconds."""
    if engine._slot is not None and engine._slot.closing is None:
        engine._slot.nextcall.schedule()


class _BoundedPool(HTTPConnectionPool):
    """Closes the connection that has been idle longest, so that descriptors never run out."""

    # Twisted would repeat a failed request at once, without the host's delay.
    retryAutomatically = False  # noqa: N815

    def _putConnection(self, key: Any, connection: Any) -> None:  # noqa: N802
        super()._putConnection(key, connection)  # type: ignore[no-untyped-call]
        if len(self._timeouts) > MAX_IDLE_CONNECTIONS:
            timeout = next(iter(self._timeouts.values()))
            oldest = timeout.args
            timeout.cancel()
            self._removeConnection(*oldest)  # type: ignore[no-untyped-call]
        if len(self._connections) > 4 * MAX_IDLE_CONNECTIONS:
            self._connections = {key: idle for key, idle in self._connections.items() if idle}


class BoundedHttpHandler(HTTP11DownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        stock = self._pool
        self._pool = _BoundedPool(stock._reactor)  # type: ignore[no-untyped-call]
        self._pool.maxPersistentPerHost = stock.maxPersistentPerHost
        self._pool._factory = stock._factory

"""Every use of Scrapy's and Twisted's private parts. pyproject.toml bounds Scrapy for them."""

from copy import copy
from typing import Any

from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler
from twisted.web.client import HTTPConnectionPool
from twisted.web.iweb import IPolicyForHTTPS
from zope.interface import implementer

from seedcrawl.config.scope_values import sites
from seedcrawl.politeness.descriptors import most_idle_connections
from seedcrawl.scope.patterns import Sites


def wake(engine: ExecutionEngine) -> None:
    """Make the engine ask the scheduler now. Left alone, an idle one asks every five seconds."""
    if engine._slot is not None and engine._slot.closing is None:
        engine._slot.nextcall.schedule()


def is_closing(engine: ExecutionEngine) -> bool:
    return engine._slot is None or engine._slot.closing is not None


@implementer(IPolicyForHTTPS)
class _ExcusingPolicy:
    """Checks every certificate but those of the sites that the operator excuses."""

    def __init__(self, strict: Any, excused: Sites) -> None:
        self._strict = strict
        self._lenient = copy(strict)
        self._lenient._verify_certificates = False
        self._excused = excused

    def creatorForNetloc(self, hostname: bytes, port: int) -> Any:  # noqa: N802
        host = hostname.decode()
        is_excused = self._excused.match(
            f"https://[{host}]/" if ":" in host else f"https://{host}/"
        )
        return (self._lenient if is_excused else self._strict).creatorForNetloc(hostname, port)


class _BoundedPool(HTTPConnectionPool):
    """Closes the connection that has been idle longest, so that descriptors never run out."""

    # Twisted would repeat a failed request at once, without the host's delay.
    retryAutomatically = False  # noqa: N815

    def _putConnection(self, key: Any, connection: Any) -> None:  # noqa: N802
        super()._putConnection(key, connection)  # type: ignore[no-untyped-call]
        if len(self._timeouts) > most_idle_connections():
            timeout = next(iter(self._timeouts.values()))
            oldest = timeout.args
            timeout.cancel()
            self._removeConnection(*oldest)  # type: ignore[no-untyped-call]
        if len(self._connections) > 4 * most_idle_connections():
            self._connections = {key: idle for key, idle in self._connections.items() if idle}


class BoundedHttpHandler(HTTP11DownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        stock = self._pool
        self._pool = _BoundedPool(stock._reactor)  # type: ignore[no-untyped-call]
        self._pool.maxPersistentPerHost = stock.maxPersistentPerHost
        self._pool._factory = stock._factory
        if excused := sites(crawler.settings["SEEDCRAWL_UNVERIFIED_SITES"]):
            self._contextFactory = _ExcusingPolicy(self._contextFactory, excused)  # type: ignore[assignment]

"""Telling a site's failure from that of our own network or proxy."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import NamedTuple
from urllib.parse import urlsplit

from seedcrawl.crawl.faults import Sign
from seedcrawl.errors import SeedcrawlError
from seedcrawl.pages.fetch import Fetch
from seedcrawl.politeness.addresses import is_literal
from seedcrawl.politeness.names import Names
from seedcrawl.politeness.proxies import Proxies, Proxy
from seedcrawl.terminal import duration, say
from seedcrawl.urls import host_of, site_of

_WITNESSES = 3
_SITES_WITHOUT_WITNESS = 5
_SECONDS_WITHOUT_WITNESS = 60.0
_CONNECT_SECONDS = 4.0
_FRESH_SECONDS = 1.0
_LONGEST_PAUSE = 15.0
_OF_NAMES = (Sign.NO_SUCH_NAME, Sign.NO_NAME_SERVER)
_LIKELY_OURS = (Sign.NO_NAME_SERVER, Sign.NO_ROUTE)


class _Witness(NamedTuple):
    host: str
    address: str | None
    port: int


class Network:
    """The last sites that answered are the witnesses, so no third party is ever contacted.

    During an outage no failure counts against a URL, and requests start only now and then, to
    see whether it is over.
    """

    def __init__(self, names: Names, proxies: Proxies) -> None:
        self._names = names
        self._proxies = proxies
        self._witnesses: OrderedDict[str, _Witness] = OrderedDict()
        self._silent_sites: set[str] = set()
        self._inquiries: dict[object, tuple[float, asyncio.Future[bool]]] = {}
        self._last_answer = self._down_since = self._paused_until = 0.0
        self._started = time.monotonic()
        self.outage: str | None = None
        self.error: SeedcrawlError | None = None

    @property
    def pause(self) -> float:
        """Seconds until requests may start again."""
        return max(0.0, self._paused_until - time.monotonic())

    def answered(self, fetch: Fetch) -> None:
        self._last_answer = time.monotonic()
        host = host_of(fetch.url)
        if (site := site_of(host)) not in self._witnesses:
            parts = urlsplit(fetch.url)
            port = parts.port or (443 if parts.scheme == "https" else 80)
            self._witnesses[site] = _Witness(host, fetch.address, port)
            if len(self._witnesses) > _WITNESSES:
                self._witnesses.popitem(last=False)
        if self.outage:
            say(f"The network is back after {duration(self._last_answer - self._down_since)}.")
            self.outage, self._paused_until = None, 0.0

    async def is_to_blame(self, url: str, sign: Sign) -> bool:
        if proxy := self._proxies.of(url):
            down = await self._proxy_fails(proxy, sign)
            outage = f"the proxy at {proxy} does not answer"
        else:
            down = await self._network_fails(url, sign)
            outage = "the network is down"
        if down and not self.error:
            self._wait_out(outage)
        return down

    def _wait_out(self, outage: str) -> None:
        now = time.monotonic()
        if not self.outage:
            self.outage, self._down_since = outage, now
            say(f"Waiting, because {outage}. No URL is given up. Ctrl-C stops the crawl safely.")
        if not self.pause:
            self._paused_until = now + min(_LONGEST_PAUSE, 1 + (now - self._down_since) / 4)

    async def _proxy_fails(self, proxy: Proxy, sign: Sign) -> bool:
        if sign is Sign.PROXY_LOGIN:
            # Once the proxy has let us through, this may be a site's own answer.
            if not self._witnesses:
                self.error = SeedcrawlError(
                    f"The proxy at {proxy} wants a login (HTTP 407). Put the right "
                    "user:password@ in http_proxy and https_proxy, and run the crawl again."
                )
            return not self._witnesses
        if sign is not Sign.SILENCE:
            # We look up and connect to nothing but the proxy.
            return True
        return not await self._inquire(proxy, lambda: _connects(proxy.host, proxy.port))

    async def _network_fails(self, url: str, sign: Sign) -> bool:
        now = time.monotonic()
        if sign in (Sign.REFUSED, Sign.PROXY_LOGIN):
            return False
        if not self._witnesses:
            if sign not in _LIKELY_OURS or now - self._started > _SECONDS_WITHOUT_WITNESS:
                return False
            self._silent_sites.add(site_of(host_of(url)))
            return len(self._silent_sites) >= _SITES_WITHOUT_WITNESS
        # One site that stops answering proves nothing, unless our own system reported the fault.
        needed = 1 if sign in _LIKELY_OURS else 2
        witnesses = self._witnesses.values()
        if sign in _OF_NAMES:
            names = [witness.host for witness in witnesses if not is_literal(witness.host)]
            return len(names) >= needed and not await self._inquire(
                "names", lambda: self._any_resolves(names)
            )
        places = {witness.address: witness.port for witness in witnesses if witness.address}
        if len(places) < needed or (
            now - self._last_answer < _FRESH_SECONDS and sign is Sign.SILENCE
        ):
            return False
        return not await self._inquire("addresses", lambda: _any_is_reached(places))

    async def _any_resolves(self, names: list[str]) -> bool:
        answers = await asyncio.gather(*map(self._names.ask, names))
        return any(answer.addresses for answer in answers)

    def _inquire(self, subject: object, works: Callable[[], Awaitable[bool]]) -> Awaitable[bool]:
        """Failures come in bunches, and share one inquiry."""
        asked_at, inquiry = self._inquiries.get(subject) or (0.0, None)
        if inquiry is None or (inquiry.done() and time.monotonic() - asked_at > _FRESH_SECONDS):
            inquiry = asyncio.ensure_future(works())
            self._inquiries[subject] = (time.monotonic(), inquiry)
        return asyncio.shield(inquiry)


async def _any_is_reached(places: dict[str, int]) -> bool:
    for address, port in reversed(places.items()):
        if await _connects(address, port, refusal_counts=True):
            return True
    return False


async def _connects(host: str, port: int, *, refusal_counts: bool = False) -> bool:
    """Opens a connection and closes it, with no request."""
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(host, port), _CONNECT_SECONDS)
    except OSError as error:
        return refusal_counts and isinstance(error, ConnectionRefusedError)
    writer.close()
    return True

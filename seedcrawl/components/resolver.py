"""Name resolution that never yields an address we may not connect to.

The check is here, and not in a middleware, so that the address checked is the one connected to.
"""

import socket
import time
from collections.abc import Sequence
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.resolver import HostResolution
from scrapy.utils.datatypes import LocalCache
from twisted.internet.address import IPv4Address, IPv6Address
from twisted.internet.defer import Deferred, succeed
from twisted.internet.interfaces import IHostnameResolver
from twisted.internet.threads import deferToThread
from zope.interface import implementer

from seedcrawl.config.values import networks
from seedcrawl.politeness.addresses import AddressPolicy, is_literal, proxy_hosts

_CACHE_SECONDS = 300
_CACHE_SIZE = 10_000

_refused: LocalCache[str, bool] = LocalCache(_CACHE_SIZE)


def was_refused(host: str) -> bool:
    """Whether the name's last look-up found only non-public addresses."""
    return bool(_refused.get(host))


@implementer(IHostnameResolver)
class GuardedResolver:
    def __init__(self, reactor: Any, policy: AddressPolicy, timeout: float) -> None:
        self._reactor = reactor
        self._policy = policy
        self._timeout = timeout
        self._cache: LocalCache[str, tuple[float, list[str]]] = LocalCache(_CACHE_SIZE)

    @classmethod
    def from_crawler(cls, crawler: Crawler, reactor: Any) -> Self:
        policy = AddressPolicy(
            networks(crawler.settings["SEEDCRAWL_ALLOW_NETWORKS"]), proxy_hosts()
        )
        return cls(reactor, policy, crawler.settings.getfloat("DNS_TIMEOUT"))

    def install_on_reactor(self) -> None:
        self._reactor.installNameResolver(self)

    def resolveHostName(  # noqa: N802
        self,
        resolutionReceiver: Any,  # noqa: N803
        hostName: str,  # noqa: N803
        portNumber: int = 0,  # noqa: N803
        addressTypes: Sequence[type] | None = None,  # noqa: N803
        transportSemantics: str = "TCP",  # noqa: N803
    ) -> HostResolution:
        def deliver(addresses: list[str]) -> None:
            for address in addresses:
                kind = IPv6Address if ":" in address else IPv4Address
                if addressTypes is None or kind in addressTypes:
                    resolutionReceiver.addressResolved(kind("TCP", address, portNumber))
            resolutionReceiver.resolutionComplete()

        resolution = HostResolution(hostName)
        resolutionReceiver.resolutionBegan(resolution)
        self._addresses(hostName).addCallback(deliver)
        return resolution

    def _addresses(self, name: str) -> Deferred[list[str]]:
        # A literal is a proxy, or was checked when its job was leased.
        if is_literal(name):
            return succeed([name])
        expires, addresses = self._cache.get(name) or (0.0, [])
        if expires > time.monotonic():
            return succeed(addresses)
        lookup: Deferred[list[str]] = deferToThread(_look_up, name)
        lookup.addTimeout(self._timeout, self._reactor)
        lookup.addErrback(lambda _: [])
        return lookup.addCallback(self._keep_allowed, name)

    def _keep_allowed(self, found: list[str], name: str) -> list[str]:
        is_proxy = name in self._policy.proxy_hosts
        allowed = [address for address in found if is_proxy or self._policy.allows_address(address)]
        _refused[name.rstrip(".")] = bool(found) and not allowed
        if allowed:
            self._cache[name] = (time.monotonic() + _CACHE_SECONDS, allowed)
        return allowed


def _look_up(name: str) -> list[str]:
    answers = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(answer[4][0]) for answer in answers))

"""The last sites that answered, which can tell whether the network still works."""

import asyncio
import sqlite3
from collections import OrderedDict
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from seedcrawl.urls import host_of, origin_of, site_of

_WITNESSES = 3
_RECENT_FETCHES = 200
_CONNECT_SECONDS = 4.0


class Witness(NamedTuple):
    site: str
    origin: str
    address: str | None

    @property
    def port(self) -> int:
        parts = urlsplit(self.origin)
        return parts.port or (443 if parts.scheme == "https" else 80)


class Witnesses:
    """They start as the collection's latest, for a run that starts during an outage."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._by_site: OrderedDict[str, Witness] = OrderedDict()
        query = "SELECT url, address, http_status FROM fetches ORDER BY seq DESC LIMIT ?"
        for url, address, status in reversed(db.execute(query, (_RECENT_FETCHES,)).fetchall()):
            if status < 500:
                self.add(url, address)

    def __iter__(self) -> Iterator[Witness]:
        return reversed(self._by_site.values())

    def __len__(self) -> int:
        return len(self._by_site)

    def add(self, url: str, address: str | None) -> None:
        site = site_of(host_of(url))
        self._by_site[site] = Witness(site, origin_of(url), address)
        self._by_site.move_to_end(site)
        if len(self._by_site) > _WITNESSES:
            self._by_site.popitem(last=False)


async def connects(host: str, port: int, *, refusal_counts: bool = False) -> bool:
    """Opens a connection and closes it, with no request."""
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(host, port), _CONNECT_SECONDS)
    except OSError as error:
        return refusal_counts and isinstance(error, ConnectionRefusedError)
    writer.close()
    return True

"""The scripts that pages share, so that a site's bundle is fetched once."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import NamedTuple
from weakref import WeakValueDictionary

_MOST_BYTES = 48 << 20
_ENTRY_BYTES = 4096
_FRESH_SECONDS = 3600
_PASSING_STATUSES = (408, 429)


class Resource(NamedTuple):
    """What the browser is told. The body is no longer compressed."""

    status: int
    headers: dict[str, str]
    body: bytes


class ScriptCache:
    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._room = most_bytes
        self._entries: OrderedDict[str, tuple[float, Resource]] = OrderedDict()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def get(
        self, url: str, fetch: Callable[[], Awaitable[Resource | None]]
    ) -> Resource | None:
        """Pages that ask together take turns, so if one is closed, the next one fetches."""
        async with self._turns.setdefault(url, asyncio.Lock()):
            if entry := self._entries.get(url):
                stored_at, script = entry
                if time.monotonic() - stored_at < _FRESH_SECONDS:
                    self._entries.move_to_end(url)
                    return script
                self._drop(url)
            fetched = await fetch()
            if fetched and fetched.status < 500 and fetched.status not in _PASSING_STATUSES:
                self._store(url, fetched)
            return fetched

    def _store(self, url: str, script: Resource) -> None:
        self._entries[url] = (time.monotonic(), script)
        self._room -= len(script.body) + _ENTRY_BYTES
        while self._room < 0:
            self._drop(next(iter(self._entries)))

    def _drop(self, url: str) -> None:
        self._room += len(self._entries.pop(url)[1].body) + _ENTRY_BYTES

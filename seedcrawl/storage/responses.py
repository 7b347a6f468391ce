"""Packs the responses that are no page's, and stores those that were given for robots.txt."""

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from typing import Any

import msgpack

from seedcrawl.core.page import Fetch
from seedcrawl.core.urls import host_of, url_id
from seedcrawl.core.zstd import zstd

_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


def pack(value: object) -> bytes:
    """Returns plain values as MessagePack, compressed with a checksum."""
    return zstd.compress(msgpack.packb(value), options=_COMPRESSION)


def unpack(packed: bytes) -> Any:
    return msgpack.unpackb(zstd.decompress(packed))


def pack_fetch(fetch: Fetch) -> bytes:
    return pack({field.name: getattr(fetch, field.name) for field in fields(fetch)})


def unpack_fetch(packed: bytes) -> Fetch:
    parts = unpack(packed)
    for name in ("headers", "request_headers"):
        parts[name] = list(map(tuple, parts[name]))
    return Fetch(**parts)


class RobotsFiles:
    """The last answer to each request for a robots.txt, as an archive holds it."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def put(self, fetch: Fetch) -> None:
        if fetch.status >= 300 and fetch.body:
            # Its status says all, and its body may be a whole page.
            fetch = replace(fetch, body=b"", truncated=True)
        self._db.execute(
            "REPLACE INTO robots_files VALUES (?, ?, ?, ?)",
            (fetch.url, host_of(fetch.url), fetch.fetched_at, pack_fetch(fetch)),
        )

    def of(self, origin: str, is_new: Callable[[int], bool]) -> Iterator[Fetch]:
        """Yields the answer for an origin's robots.txt, and those that it redirects to.

        ``is_new`` is asked about the id of each URL, and must say yes only once.
        """
        url: str | None = f"{origin}/robots.txt"
        while url and is_new(url_id(url)):
            query = "SELECT response FROM robots_files WHERE url = ?"
            for (packed,) in self._db.execute(query, (url,)).fetchall():
                yield (fetch := unpack_fetch(packed))
                url = fetch.redirect_target(fetch.url) if fetch.is_redirect else None

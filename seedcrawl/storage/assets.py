"""Stores the assets of pages, and keeps the backlog of those that are yet to be fetched.

A page's fetch has a list of what it needs, and so has each stored asset. The caller owns the
transaction.
"""

import json
import sqlite3
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from seedcrawl.core.page import Fetch, Need
from seedcrawl.core.urls import host_of, url_id
from seedcrawl.storage.responses import pack, pack_fetch, unpack, unpack_fetch

# Of redirects, imports and frames in a row, which a site can make without end.
_MOST_HOPS = 10
_TOO_LARGE = "larger than SEEDCRAWL_MAX_ASSET_SIZE"
_KEPT_HTML = """pages AS p LEFT JOIN asset_lists AS l USING (fetch)
    WHERE status = 'kept' AND format = 'html' AND fetch IS NOT NULL"""


class AssetState(IntEnum):
    """Where an asset stands. The numbers are stored."""

    WANTED = 0
    STORED = 1
    POSTPONED = 2
    """It was refused or out of reach, and the next run looks at it again."""
    FAILED = 3


@dataclass(frozen=True, kw_only=True)
class AssetCounts:
    """A collection's assets. ``missing`` counts those that failed or were refused, by reason."""

    stored: int
    waiting: int
    missing: dict[str, int]
    pages_over_limit: int

    def __bool__(self) -> bool:
        return bool(self.stored or self.waiting or self.missing)


class UnlistedPage(NamedTuple):
    """A kept page whose assets are yet to be asked for."""

    seq: int
    id: int
    fetch: int


class Reached(NamedTuple):
    """An asset on a walk from a page. ``via`` is the asset that needs it, unless the page does."""

    need: Need
    via: str | None
    hops: int
    state: AssetState | None


def too_large(max_size: int) -> str:
    """Returns the reason of an asset that is over the limit."""
    return f"{_TOO_LARGE} ({max_size})"


class AssetStore:
    """A collection's assets. Each is charged to the fetch of the page that first needed it."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def response(self, url: str) -> Fetch | None:
        query = f"SELECT response FROM assets WHERE id = ? AND state = {AssetState.STORED}"
        row = self._db.execute(query, (url_id(url),)).fetchone()
        return None if row is None else unpack_fetch(row[0])

    def wanted(self, url: str) -> Need | None:
        """Returns the asset, if it is yet to be fetched."""
        query = f"SELECT url, is_frame FROM assets WHERE id = ? AND state = {AssetState.WANTED}"
        row = self._db.execute(query, (url_id(url),)).fetchone()
        return None if row is None else Need(row[0], bool(row[1]))

    def needs_of_fetch(self, fetch: int | None) -> list[Need]:
        query = "SELECT needs FROM asset_lists WHERE fetch = ?"
        row = self._db.execute(query, (fetch,)).fetchone()
        return [] if row is None else unpack_needs(row[0])

    def walk(
        self,
        needs: Iterable[Need],
        is_new: Callable[[int], bool],
        hops: int = 0,
        *,
        not_past: Container[str] = (),
    ) -> Iterator[Reached]:
        """Yields these assets and all that they need, the nearest first.

        ``is_new`` is asked about each id, and must say yes only once. What the URLs in
        ``not_past`` need is left out, and the caller may add each as it is yielded.
        """
        waiting: deque[tuple[Iterable[Need], str | None, int]] = deque([(needs, None, hops)])
        while waiting:
            needs, via, hops = waiting.popleft()
            for need in (need for need in needs if is_new(url_id(need.url))):
                query = "SELECT state, needs FROM assets WHERE id = ?"
                row = self._db.execute(query, (url_id(need.url),)).fetchone()
                yield Reached(need, via, hops, row and AssetState(row[0]))
                if row and row[1] and need.url not in not_past:
                    waiting.append((unpack_needs(row[1]), need.url, hops + 1))

    def counts(self) -> AssetCounts:
        db = self._db
        states = dict(db.execute("SELECT state, count(*) FROM assets GROUP BY state"))
        missing = db.execute(
            f"""SELECT reason, count(*) AS assets FROM assets WHERE state >= {AssetState.POSTPONED}
                GROUP BY reason ORDER BY assets DESC, reason"""
        )
        [(over_limit,)] = db.execute("SELECT count(*) FROM asset_lists WHERE is_cut")
        return AssetCounts(
            stored=states.get(AssetState.STORED, 0),
            waiting=states.get(AssetState.WANTED, 0),
            missing=dict(missing),
            pages_over_limit=over_limit,
        )

    def count_unlisted(self) -> int:
        """Counts the kept pages whose assets were never asked for."""
        query = f"SELECT count(*) FROM {_KEPT_HTML} AND allowance IS NULL"
        return int(self._db.execute(query).fetchone()[0])

    def unlisted_pages(self, after: int, allowance: int, count: int) -> list[UnlistedPage]:
        """Returns the next such pages by seq, with those that a lower allowance cut short."""
        rows = self._db.execute(
            f"""SELECT seq, id, fetch FROM {_KEPT_HTML} AND seq > ?
                AND (allowance IS NULL OR is_cut AND allowance < ?) ORDER BY seq LIMIT ?""",
            (after, allowance, count),
        )
        return list(map(UnlistedPage._make, rows))

    def put_loaded(self, fetch: int | None, needs: Sequence[Need]) -> None:
        """Stores what a browser loaded for a new fetch, which its body can't tell later."""
        self._db.execute("REPLACE INTO asset_lists VALUES (?, NULL, 0, ?)", (fetch, pack(needs)))

    def list_page(self, page: UnlistedPage, needs: Sequence[Need], allowance: int) -> None:
        """Stores what a page's body needs, and adds what is new to the backlog."""
        query = "SELECT 1 FROM pages WHERE id = ? AND fetch = ?"
        if self._db.execute(query, (page.id, page.fetch)).fetchone():
            needs = list(dict.fromkeys([*needs, *self.needs_of_fetch(page.fetch)]))
            values = (page.fetch, allowance, pack(needs))
            self._db.execute("REPLACE INTO asset_lists VALUES (?, ?, 0, ?)", values)
            self._want(page.fetch, needs, allowance, hops=0)

    def put(self, url: str, fetch: Fetch, needs: Sequence[Need], allowance: int) -> None:
        """Stores a response. If a kept page was waiting for it, its own needs are wanted too."""
        query = f"SELECT fetch, hops FROM assets WHERE id = ? AND state != {AssetState.STORED}"
        charged = self._db.execute(query, (url_id(url),)).fetchone()
        self._db.execute(
            f"""INSERT INTO assets (id, url, host, state, fetched_at, needs, response)
                VALUES (?1, ?2, ?3, {AssetState.STORED}, ?4, ?5, ?6) ON CONFLICT DO UPDATE
                SET state = {AssetState.STORED}, worker = NULL, reason = NULL,
                    fetched_at = ?4, needs = ?5, response = ?6""",
            (
                *(url_id(url), url, host_of(url), fetch.fetched_at),
                *(pack(needs) if needs else None, pack_fetch(fetch)),
            ),
        )
        if charged:
            self._want(charged[0], needs, allowance, hops=charged[1] + 1)

    def give_up(self, url: str, state: AssetState, reason: str) -> None:
        self._db.execute(
            f"""UPDATE assets SET state = ?, reason = ?, worker = NULL
                WHERE id = ? AND state = {AssetState.WANTED}""",
            (state, reason, url_id(url)),
        )

    def want_again(self, max_size: int) -> None:
        """Wants what was postponed, and what was too large for a lower limit than this."""
        self._db.execute(
            f"""UPDATE assets SET state = {AssetState.WANTED}, reason = NULL
                WHERE state = {AssetState.POSTPONED} OR state = {AssetState.FAILED}
                AND reason GLOB ?1 || '*' AND CAST(substr(reason, length(?1) + 1) AS INT) < ?2""",
            (f"{_TOO_LARGE} (", max_size),
        )

    def claim(self, worker: str, count: int) -> list[str]:
        """Returns assets that only this worker is to fetch."""
        rows = self._db.execute(
            f"""UPDATE assets SET worker = ? WHERE id IN (SELECT id FROM assets
                    WHERE state = {AssetState.WANTED} AND worker IS NULL LIMIT ?) RETURNING url""",
            (worker, count),
        )
        return [url for (url,) in rows]

    def has_unclaimed(self) -> bool:
        query = f"SELECT 1 FROM assets WHERE state = {AssetState.WANTED} AND worker IS NULL"
        return self._db.execute(query).fetchone() is not None

    def has_wanted(self) -> bool:
        query = f"SELECT 1 FROM assets WHERE state = {AssetState.WANTED}"
        return self._db.execute(query).fetchone() is not None

    def claimants(self) -> set[str]:
        query = f"""SELECT DISTINCT worker FROM assets
            WHERE state = {AssetState.WANTED} AND worker IS NOT NULL"""
        return {worker for (worker,) in self._db.execute(query)}

    def release(self, workers: Iterable[str]) -> None:
        self._db.execute(
            f"""UPDATE assets SET worker = NULL
                WHERE state = {AssetState.WANTED} AND worker IN (SELECT value FROM json_each(?))""",
            (json.dumps(list(workers)),),
        )

    def _want(self, fetch: int | None, needs: Sequence[Need], allowance: int, hops: int) -> None:
        """Adds the unknown among these and their own needs, as far as a fetch's allowance goes."""
        db = self._db
        [(charged,)] = db.execute("SELECT count(*) FROM assets WHERE fetch IS ?", (fetch,))
        for need, _, distance, state in self.walk(needs, first_sight(set()), hops):
            if state is not None or distance >= _MOST_HOPS:
                continue
            if (charged := charged + 1) > allowance:
                db.execute("UPDATE asset_lists SET is_cut = 1 WHERE fetch = ?", (fetch,))
                return
            db.execute(
                f"""INSERT INTO assets (id, url, host, is_frame, state, fetch, hops)
                    VALUES (?, ?, ?, ?, {AssetState.WANTED}, ?, ?)""",
                (url_id(need.url), need.url, host_of(need.url), need.is_frame, fetch, distance),
            )


def first_sight(seen: set[int]) -> Callable[[int], bool]:
    """Returns an ``is_new`` for ``AssetStore.walk``, which adds each id to the set."""

    def is_new(asset_id: int) -> bool:
        before = len(seen)
        seen.add(asset_id)
        return len(seen) > before

    return is_new


def unpack_needs(packed: bytes) -> list[Need]:
    return list(map(Need._make, unpack(packed)))

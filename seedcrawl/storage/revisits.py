"""What a refresh stores: planned revisits, replaced texts, and the rows that undo a replacement.

The caller owns every transaction.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgpack

from seedcrawl.core.page import Status
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.copying import FINISHED, RETRIED, WITHDRAWN
from seedcrawl.storage.figures import Tally
from seedcrawl.storage.frontier.sqlite import SqliteFrontier
from seedcrawl.storage.maintenance.promote_duplicates import duplicates_of
from seedcrawl.storage.maintenance.removal import note_change_since_last_run
from seedcrawl.storage.signatures import put_signature, remove_signature, signature_of_text
from seedcrawl.storage.status import is_shared, last_limits

_STILL_REFUSED = f"""
SELECT id FROM pages WHERE status = 'refused' AND NOT {FINISHED} AND reason != '{RETRIED}'
"""


class Backlog:
    """The revisits that are planned, and which process has claimed each.

    They are rows of the collection, so a refresh that is killed leaves the rest to the next.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM revisits").fetchone()[0])

    def pages(self) -> set[int]:
        return {page for (page,) in self._db.execute("SELECT page FROM revisits")}

    def __contains__(self, page: int) -> bool:
        return bool(self._db.execute("SELECT 1 FROM revisits WHERE page = ?", (page,)).fetchone())

    def by_site(self) -> dict[str, list[int]]:
        pages = defaultdict(list)
        query = "SELECT site, page FROM revisits CROSS JOIN pages ON id = page"
        for site, page in self._db.execute(query):
            pages[site].append(page)
        return pages

    def add(self, pages: Iterable[int], *, not_tried_since: float, most: int) -> int:
        """Plans up to ``most`` pages, and returns how many. Skips those planned or tried since."""
        added = 0
        for page in pages:
            if added >= most:
                break
            added += self._db.execute(
                """INSERT OR IGNORE INTO revisits (page) SELECT ?1
                   WHERE NOT EXISTS (SELECT 1 FROM visits WHERE page = ?1 AND tried_at >= ?2)
                   AND NOT EXISTS (SELECT 1 FROM fetches WHERE page = ?1 AND fetched_at >= ?2)""",
                (page, not_tried_since),
            ).rowcount
        return added

    def remove(self, page: int) -> None:
        self._db.execute("DELETE FROM revisits WHERE page = ?", (page,))

    def workers(self) -> set[str | None]:
        """Returns the workers that have revisits to make, and None if some are unclaimed."""
        return {worker for (worker,) in self._db.execute("SELECT DISTINCT worker FROM revisits")}

    def has_unclaimed(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM revisits WHERE worker IS NULL").fetchone())

    def claim(self, worker: str, count: int) -> list[str]:
        """Claims revisits and returns their URLs. Ids are hashes, so a run of them mixes hosts."""
        claimed = self._db.execute(
            """UPDATE revisits SET worker = ? WHERE page IN (
                   SELECT page FROM revisits WHERE worker IS NULL ORDER BY page LIMIT ?)
               RETURNING page, (SELECT url FROM pages WHERE id = page)""",
            (worker, count),
        ).fetchall()
        for page, url in claimed:
            if url is None:
                self.remove(page)
        return [url for _, url in claimed if url]

    def claim_these(self, worker: str, pages: list[int]) -> list[str]:
        """Claims those of these pages that are unclaimed, and returns their URLs."""
        claimed = self._db.execute(
            """UPDATE revisits SET worker = ?
               WHERE worker IS NULL AND page IN (SELECT pages.id FROM json_each(?) AS given
                   JOIN pages ON pages.id = given.value)
               RETURNING (SELECT url FROM pages WHERE id = page)""",
            (worker, json.dumps(pages)),
        )
        return [url for (url,) in claimed]

    def release(self, workers: Iterable[str]) -> None:
        rows = [(worker,) for worker in workers]
        self._db.executemany("UPDATE revisits SET worker = NULL WHERE worker = ?", rows)


def close_refresh(collection: Collection) -> None:
    """Shelves the refused URLs again, and notes that the collection has changed.

    Every run queues refused URLs to ask about them again, which a refresh may never do.
    """
    if not is_shared(collection) and (limits := last_limits(collection)):
        refused = [page_id for (page_id,) in collection.db.execute(_STILL_REFUSED)]
        SqliteFrontier(collection.db, limits).shelve_again(refused)
    note_change_since_last_run(collection)


class Replacement(NamedTuple):
    """A page whose text has given way to another. ``old`` and ``new`` are MinHash values.

    ``is_final`` says that the site itself calls the page missing or moved. ``target`` is the
    id of the URL that showed the new text. Neither is stored.
    """

    page: int
    site: str
    seen_at: float
    old: bytes
    new: bytes
    is_final: bool = False
    target: int | None = None


class Undo(NamedTuple):
    """A replacement that can be undone: what its visit was counted as, and the rows before it."""

    page: int
    seen_at: float
    outcome: str
    rows: bytes


class Replacements:
    """The pages whose text lately gave way to another, by which an outage is recognised.

    A page is held while its new text is taken for a notice, and it keeps its old one.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def put(
        self,
        replacement: Replacement,
        *,
        held: bool,
        outcome: str | None = None,
        undo: bytes | None = None,
    ) -> None:
        self._db.execute(
            """REPLACE INTO replacements (page, site, seen_at, old, new, held, outcome, undo, fetch)
               VALUES (?1, ?, ?, ?, ?, ?, ?, ?, (SELECT fetch FROM pages WHERE id = ?1))""",
            (*replacement[:5], held, outcome, undo),
        )

    def hold(self, page_id: int) -> Undo | None:
        """Marks a page as held. Returns its undo, if it was replaced and has not changed since."""
        row = self._db.execute(
            """SELECT page, seen_at, outcome, undo FROM replacements JOIN pages ON id = page
               WHERE page = ? AND undo IS NOT NULL AND pages.fetch IS replacements.fetch""",
            (page_id,),
        ).fetchone()
        self._db.execute("UPDATE replacements SET held = 1, undo = NULL WHERE page = ?", (page_id,))
        return Undo(*row) if row else None

    def held(self, page_id: int) -> Replacement | None:
        """Returns the replacement that the page is held for, if it is held."""
        query = "SELECT page, site, seen_at, old, new FROM replacements WHERE page = ? AND held"
        row = self._db.execute(query, (page_id,)).fetchone()
        return Replacement(*row) if row else None

    def held_pages(self) -> list[int]:
        return [page for (page,) in self._db.execute("SELECT page FROM replacements WHERE held")]

    def others_of_site(
        self, replacement: Replacement, since: float, limit: int, *, same_text: bool = False
    ) -> list[Replacement]:
        """Returns the replacements of the site's other pages since then, newest first."""
        rows = self._db.execute(
            """SELECT page, site, seen_at, old, new FROM replacements
               WHERE site = ? AND page != ? AND seen_at >= ? AND (NOT ? OR new = ?)
               ORDER BY seen_at DESC LIMIT ?""",
            (replacement.site, replacement.page, since, same_text, replacement.new, limit),
        )
        return [Replacement(*row) for row in rows]

    def remove(self, page_id: int) -> None:
        """Removes the page's row, unless it may still be needed for an undo."""
        self._db.execute("DELETE FROM replacements WHERE page = ? AND undo IS NULL", (page_id,))

    def expire(self, site: str, before: float) -> None:
        """Removes the site's older rows, but not those of held pages."""
        statement = "DELETE FROM replacements WHERE site = ? AND seen_at < ? AND NOT held"
        self._db.execute(statement, (site, before))

    def site_has_at_most(self, site: str, count: int) -> bool:
        """Whether the site has no more pages than that. Duplicates count only if just replaced."""
        [(pages,)] = self._db.execute(
            """SELECT count(*) FROM (
                   SELECT 1 FROM pages WHERE site = ?1 AND status IN ('kept', 'off_topic')
                   UNION ALL SELECT 1 FROM replacements AS r CROSS JOIN pages ON id = page
                   WHERE r.site = ?1 AND status NOT IN ('kept', 'off_topic') LIMIT ?2)""",
            (site, count + 1),
        )
        return bool(pages <= count)


class Counted(NamedTuple):
    """The columns of a page that the collection's totals depend on."""

    url: str
    seq: int
    unread_prose: int
    tally: Tally


def counted_as(db: sqlite3.Connection, page_id: int) -> Counted | None:
    """Returns how a page counts in the totals, or None if it is not stored."""
    row = db.execute(
        """SELECT url, seq, unread_prose, status, subtopic, counted, redirects_to IS NOT NULL,
           coalesce(format, '') IN ('sitemap', 'feed') FROM pages WHERE id = ?""",
        (page_id,),
    ).fetchone()
    return Counted(row[0], row[1], row[2], Tally(*row[3:])) if row else None


class SavedPage:
    """A page's rows and its duplicates' ids, as they were before the page was replaced."""

    def __init__(self, packed: bytes) -> None:
        self._rows: dict[str, list[dict[str, Any]]]
        self.duplicates: list[int]
        self._rows, self.duplicates = msgpack.unpackb(packed)
        [self._page] = self._rows.pop("pages")
        self.status = Status(self._page["status"])

    @staticmethod
    def pack(collection: Collection, page_id: int, *, with_fetch: bool) -> bytes:
        """Saves a page. Pass ``with_fetch`` if its fetch will not be kept as a version."""
        db, fetch = collection.db, collection.pages.fetch_seq(page_id)
        keys: dict[str, tuple[str, int | None]]
        keys = {"pages": ("id", page_id), "visits": ("page", page_id)}
        if with_fetch:
            keys |= {"fetches": ("seq", fetch), "readings": ("fetch", fetch)}
            keys |= {"vectors": ("fetch", fetch)}
        rows = {table: _rows(db, table, *key) for table, key in keys.items()}
        return bytes(msgpack.packb([rows, duplicates_of(db, {page_id})]))

    def restore(self, collection: Collection) -> None:
        """Puts the rows and the signature back, and deletes the fetch that replaced them."""
        db, page_id = collection.db, self._page["id"]
        page = self._page | {"seq": None}
        replacing = collection.pages.fetch_seq(page_id)
        remove_signature(db, page_id)
        db.execute("DELETE FROM pages WHERE id = ?", (page_id,))
        db.execute("DELETE FROM fetches WHERE seq = ?", (replacing,))
        db.execute("DELETE FROM visits WHERE page = ?", (page_id,))
        for row in self._rows.get("fetches", ()):
            page["fetch"] = _insert(db, "fetches", row | {"seq": None})
        for table in ("readings", "vectors"):
            for row in self._rows.get(table, ()):
                _insert(db, table, row | {"fetch": page["fetch"]})
        _insert(db, "pages", page)
        for row in self._rows["visits"]:
            _insert(db, "visits", row)
        if self.status is Status.KEPT and (signature := signature_of_text(db, page_id)):
            put_signature(db, page_id, signature)


def _rows(db: sqlite3.Connection, table: str, key: str, value: int | None) -> list[dict[str, Any]]:
    rows = db.execute(f"SELECT * FROM {table} WHERE {key} = ?", (value,))
    columns = [column[0] for column in rows.description]
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _insert(db: sqlite3.Connection, table: str, row: dict[str, Any]) -> int | None:
    statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return db.execute(statement, list(row.values())).lastrowid


def prune_versions(db: sqlite3.Connection, page_id: int, versions: int) -> None:
    """Deletes a page's earlier fetches, but for so many of the newest successful ones."""
    db.execute(
        """WITH earlier AS (
               SELECT seq, fetched_at, http_status FROM fetches
               WHERE page = ?1 AND seq IS NOT (SELECT fetch FROM pages WHERE id = ?1)
           ), kept AS (
               SELECT seq FROM earlier WHERE http_status < 300 ORDER BY fetched_at DESC LIMIT ?2
           )
           DELETE FROM fetches WHERE seq IN (SELECT seq FROM earlier) AND seq NOT IN kept""",
        (page_id, versions),
    )


def orphaned_duplicates(db: sqlite3.Connection) -> list[int]:
    """Returns the duplicates whose original is no longer kept, oldest first."""
    rows = db.execute(
        """SELECT copy.id FROM pages AS copy INDEXED BY pages_by_original
           JOIN pages AS original ON original.id = copy.duplicate_of
           WHERE copy.duplicate_of IS NOT NULL AND original.status != 'kept'
           ORDER BY copy.seq"""
    )
    return [page_id for (page_id,) in rows]


def is_withdrawn(db: sqlite3.Connection, page_id: int) -> bool:
    """Whether a revisit found the page gone, moved or forbidden."""
    query = f"SELECT 1 FROM pages WHERE id = ? AND {WITHDRAWN}"
    return db.execute(query, (page_id,)).fetchone() is not None

"""Reads a collection's changes into the state of a search index.

A page that is stored gets a higher seq, so following a crawl costs only its new rows. Rows that
were removed or edited in place leave no seq. They show in the number of pages or in a mark that a
trigger sets, and all rows are then compared.
"""

import json
import struct
from typing import NamedTuple

from seedcrawl.core.page import Status
from seedcrawl.core.progress import OnStep
from seedcrawl.core.urls import url_id
from seedcrawl.core.zstd import zstd
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.index_state import IndexState, digest_of
from seedcrawl.storage.opt_outs import SEARCHABLE

# Reads are short, since a long one would keep a running crawl's log from being emptied.
_ROWS_PER_READ = 500
_LONGEST_ANCHOR = 100
_VOTERS = (Status.KEPT, Status.OFF_TOPIC)
_ROWS = f"""SELECT p.seq, id, site, status, duplicate_of, redirects_to, fetch, fetched_at,
        {SEARCHABLE}, coalesce(instr(signals, 'snippet'), 0) > 0
    FROM pages AS p LEFT JOIN fetches AS f ON f.seq = fetch"""


class _Row(NamedTuple):
    seq: int
    id: int
    site: str
    status: str
    duplicate_of: int | None
    redirects_to: str | None
    fetch: int | None
    fetched_at: float | None
    is_searchable: bool
    hides_snippet: bool

    @property
    def stamp(self) -> int:
        return digest_of(*self)


class Intake:
    """Copies new pages' links and aliases, and marks the pages that need indexing as pending."""

    def __init__(
        self, collection: Collection, index_state: IndexState, on_progress: OnStep
    ) -> None:
        self._collection = collection
        self._index_state = index_state
        self._db = index_state.db
        self._on_progress = on_progress
        self._pages = index_state.recall("pages", 0)
        self._changes = 0

    def run(self) -> None:
        """Reads all changes since the last run, in one transaction."""
        index_state = self._index_state
        with index_state.transaction():
            # Anchors go in at the end, in order: one by one, each would cost a read of the disk.
            self._db.execute("CREATE TEMP TABLE new_anchors (target, source, site, text)")
            edited = self._collection.recall("pages edited")
            seq, stamp = index_state.recall("position", (0, None))
            trusted = edited == index_state.recall("edited") and stamp == self._stamp_at(seq)
            if not trusted or self._read_after(seq) != self._pages:
                self._compare_all()
            self._file_anchors()
            index_state.remember("edited", edited)
            index_state.remember("pages", self._pages)
            index_state.remember("unranked", index_state.recall("unranked", 0) + self._changes)

    def _stamp_at(self, seq: int) -> int | None:
        """Returns the stamp of a row. It differs if the collection was replaced, as by a backup."""
        row = self._collection.db.execute(f"{_ROWS} WHERE p.seq = ?", (seq,)).fetchone()
        return None if row is None else _Row(*row).stamp

    def _read_after(self, seq: int) -> int:
        """Reads the rows after a seq. Returns how many pages the collection had at the end."""
        source = self._collection.db
        [(total,)] = source.execute("SELECT count(*) FROM pages WHERE seq > ?", (seq,))
        query, done = f"{_ROWS} WHERE p.seq > ? ORDER BY p.seq LIMIT {_ROWS_PER_READ}", 0
        while True:
            with self._collection.snapshot():
                rows = [_Row(*row) for row in source.execute(query, (seq,))]
                for row in rows:
                    self._take(row)
                if rows:
                    seq, done = rows[-1].seq, done + len(rows)
                    self._index_state.remember("position", [seq, rows[-1].stamp])
                if len(rows) < _ROWS_PER_READ:
                    return self._collection.pages.count()
            self._on_progress("Reading links", done, max(done, total))

    def _compare_all(self) -> None:
        self._index_state.remember("position", [0, None])
        self._read_after(0)
        query = "SELECT 1 FROM pages WHERE id = ?"
        self._db.execute("CREATE TEMP TABLE known AS SELECT id FROM pages")
        for (page_id,) in self._db.execute("SELECT id FROM known"):
            if not self._collection.db.execute(query, (page_id,)).fetchone():
                self._drop(page_id)
        self._db.execute("DROP TABLE known")

    def _take(self, row: _Row) -> None:
        db, stamp = self._db, row.stamp
        if known := db.execute("SELECT stamp FROM pages WHERE id = ?", (row.id,)).fetchone():
            if known == (stamp,):
                return
            self._drop(row.id)
        duplicate, votes = row.status == Status.DUPLICATE, row.status in _VOTERS
        redirect = url_id(row.redirects_to) if row.redirects_to else None
        alias = row.duplicate_of if duplicate else redirect
        links = self._links(row) if votes else {}
        targets = struct.pack(f"<{len(links)}q", *links)
        number = db.execute(
            "INSERT INTO pages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (row.id, stamp, row.status == Status.KEPT, votes, duplicate, alias, targets),
        ).lastrowid
        site = digest_of(row.site)
        db.executemany(
            "INSERT INTO new_anchors VALUES (?, ?, ?, ?)",
            [(target, number, site, text) for target, text in links.items()],
        )
        self._note_change(row.id, row.status == Status.KEPT, alias)
        self._pages += 1

    def _links(self, row: _Row) -> dict[int, str]:
        """Returns the links that the page vouches for, each with its first anchor."""
        query = "SELECT links FROM fetches WHERE seq = ?"
        stored = self._collection.db.execute(query, (row.fetch,)).fetchone()
        links: dict[int, str] = {}
        for url, anchor, rel in json.loads(zstd.decompress(stored[0])) if stored else ():
            if not rel and not links.get(target := url_id(url)):
                links[target] = anchor[:_LONGEST_ANCHOR].encode(errors="replace").decode()
        return links

    def _drop(self, page_id: int) -> None:
        db = self._db
        [(number, kept, alias, targets)] = db.execute(
            "DELETE FROM pages WHERE id = ? RETURNING number, kept, alias, targets", (page_id,)
        )
        ids = list(struct.iter_unpack("<q", targets))
        db.executemany(f"DELETE FROM anchors WHERE target = ? AND source = {number}", ids)
        db.executemany("INSERT OR IGNORE INTO relinked VALUES (?)", ids)
        self._note_change(page_id, kept, alias)
        self._pages -= 1

    def _note_change(self, page_id: int, kept: bool, alias: int | None) -> None:
        self._changes += 1
        if kept:
            self._db.execute("INSERT OR IGNORE INTO pending VALUES (?)", (page_id,))
        if alias is not None:
            self._db.execute("INSERT OR IGNORE INTO relinked VALUES (?)", (alias,))
            self._db.execute(
                "INSERT OR IGNORE INTO pending SELECT id FROM pages WHERE id = ? AND kept", (alias,)
            )

    def _file_anchors(self) -> None:
        if self._changes:
            self._db.execute(
                """INSERT INTO anchors SELECT new_anchors.* FROM new_anchors
                   CROSS JOIN pages ON number = source ORDER BY target, source"""
            )
            self._db.execute("INSERT OR IGNORE INTO relinked SELECT target FROM new_anchors")
        self._db.execute("DROP TABLE new_anchors")

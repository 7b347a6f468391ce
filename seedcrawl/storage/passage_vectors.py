"""Stores the vectors of kept pages' passages, in a file beside the search indexes."""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.database import is_damage, sql_script
from seedcrawl.storage.index_state import index_folder
from seedcrawl.storage.opt_outs import SEARCHABLE

_BUSY_SECONDS = 60
_SCALE_BYTES = 4
_STAMPS = f"""SELECT id, p.seq || ' ' || ifnull(fetched_at, '') || ' ' || ifnull(words, '')
    FROM pages AS p LEFT JOIN fetches AS f ON f.seq = fetch
    WHERE status = 'kept' AND {SEARCHABLE}"""


class Row(NamedTuple):
    """A page's vectors, one for each of its first ``passages``."""

    number: int
    id: int
    passages: int
    complete: bool
    packed: bytes


def store_file(directory: Path) -> Path:
    return index_folder(directory, "passages.sqlite3")


def graph_files(file: Path) -> list[Path]:
    """Returns the nearest-neighbour graphs that were made of a store, finished or not."""
    return list(file.parent.glob("passages-*.usearch"))


def kept_stamps(collection: Collection) -> dict[int, str]:
    """Returns a stamp for each kept page, which differs whenever its text may."""
    return dict(collection.db.execute(_STAMPS))


def stamps_after(collection: Collection, seq: int) -> dict[int, str | None]:
    """Returns the stamps of the pages that were stored after a seq, or None for one not kept."""
    rows = collection.db.execute("SELECT id, NULL FROM pages WHERE seq > ?", (seq,))
    return dict(rows) | dict(collection.db.execute(f"{_STAMPS} AND p.seq > ?", (seq,)))


def position_at(collection: Collection, seq: int) -> list[object]:
    """Returns a value that stays the same while pages are only stored after that seq."""
    query = """SELECT id, fetched_at FROM pages AS p LEFT JOIN fetches AS f ON f.seq = fetch
        WHERE p.seq = ?"""
    row = collection.db.execute(query, (seq,)).fetchone() or ()
    return [seq, *row, collection.recall("pages edited")]


def stamp_of(collection: Collection, page_id: int) -> str | None:
    row = collection.db.execute(f"{_STAMPS} AND id = ?", (page_id,)).fetchone()
    return str(row[1]) if row else None


def commonest_language(collection: Collection) -> str | None:
    """Returns the commonest language of the first thousand kept pages."""
    row = collection.db.execute(
        """SELECT language FROM (SELECT language FROM pages WHERE status = 'kept' LIMIT 1000)
           WHERE language NOTNULL GROUP BY language ORDER BY count(*) DESC, language"""
    ).fetchone()
    return str(row[0]) if row else None


def unpacked(rows: Sequence[Row]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Returns the rows' vectors, in order, as codes and the scale of each. There must be some."""
    packed = np.frombuffer(b"".join(row.packed for row in rows), np.int8)
    table = packed.reshape(sum(row.passages for row in rows), -1)
    return table[:, _SCALE_BYTES:], table[:, :_SCALE_BYTES].copy().view("<f4")[:, 0]


def vectors_in(rows: Sequence[Row]) -> NDArray[np.float32]:
    codes, scales = unpacked(rows)
    return codes * scales[:, None]


class PassageStore:
    """An open store. Any number of processes may read and write it, in short transactions."""

    def __init__(self, file: Path, *, writable: bool = False) -> None:
        self.file = file
        if writable:
            file.parent.mkdir(exist_ok=True)
        # Even a reader must be able to roll back what a killed writer left.
        address = f"{file.absolute().as_uri()}?mode={'rwc' if writable else 'rw'}"
        self._db = sqlite3.connect(address, _BUSY_SECONDS, isolation_level=None, uri=True)
        try:
            if writable:
                self._db.executescript(f"PRAGMA secure_delete = ON; {sql_script('passages')}")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def recall(self, key: str) -> Any:
        row = self._db.execute("SELECT value FROM state WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def remember(self, key: str, value: object) -> None:
        if self.recall(key) != value:
            self._db.execute("REPLACE INTO state VALUES (?, ?)", (key, json.dumps(value)))

    def start_over(self, model: str) -> None:
        """Drops all vectors, to take those of another model."""
        self._db.execute("DELETE FROM pages")
        self.remember("model", model)
        self.remember("position", None)
        self.drop_graph()

    def drop_graph(self) -> None:
        """Deletes the graph. The new epoch voids any copy of the vectors that a process holds."""
        self.remember("epoch", secrets.token_hex(8))
        self.remember("graph", None)
        for file in graph_files(self.file):
            file.unlink(missing_ok=True)

    def stamps(self) -> dict[int, str]:
        return dict(self._db.execute("SELECT id, stamp FROM pages"))

    def restamp(self, page_id: int, stamp: str, digest: int) -> bool:
        """Keeps a page's vectors if they are of the same text, and returns whether they are."""
        statement = "UPDATE pages SET stamp = ? WHERE id = ? AND digest = ?"
        return self._db.execute(statement, (stamp, page_id, digest)).rowcount > 0

    def put(
        self, page_id: int, stamp: str, digest: int, vectors: NDArray[np.float32], *, complete: bool
    ) -> None:
        scales = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-12) / 127
        codes = np.rint(vectors / scales).astype(np.int8)
        packed = np.hstack([scales.astype("<f4").view(np.int8), codes]).tobytes()
        values = (page_id, stamp, digest, len(vectors), complete, packed)
        self._db.execute("REPLACE INTO pages VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)

    def remove(self, page_ids: Sequence[int]) -> None:
        self._db.executemany("DELETE FROM pages WHERE id = ?", zip(page_ids))

    def pending(self, limit: int) -> dict[int, int]:
        """Returns the digests of incomplete pages, first of those without any vector."""
        query = "SELECT id, digest FROM pages WHERE complete = 0 AND passages = ? LIMIT ?"
        return dict(self._db.execute(query, (0, limit))) or dict(
            self._db.execute(query, (1, limit))
        )

    def count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM pages").fetchone()[0])

    def count_pages(self, *, complete: bool) -> int:
        query = "SELECT count(*) FROM pages WHERE complete = ?"
        return int(self._db.execute(query, (complete,)).fetchone()[0])

    def count_bare(self) -> int:
        """Counts the pages that have no vector at all."""
        query = "SELECT count(*) FROM pages WHERE complete = 0 AND passages = 0"
        return int(self._db.execute(query).fetchone()[0])

    def count_passages(self, after: int = 0) -> int:
        """Counts the vectors in the rows after a number."""
        index = "NOT INDEXED" if after else "INDEXED BY pages_in_brief"
        query = f"SELECT total(passages) FROM pages {index} WHERE number > ?"
        return int(self._db.execute(query, (after,)).fetchone()[0])

    def rows_of(self, page_ids: Sequence[int]) -> list[Row]:
        """Returns the rows of those pages that have any vector."""
        return self._rows("id IN (SELECT value FROM json_each(?))", json.dumps(page_ids))

    def rows_after(self, number: int, limit: int) -> list[Row]:
        return self._rows("number > ? ORDER BY number LIMIT ?", number, limit)

    def ids_of(self, numbers: Sequence[int]) -> list[int]:
        """Returns the pages of those rows that are still there, in the same order."""
        query = "SELECT pages.id FROM json_each(?) CROSS JOIN pages ON number = value ORDER BY key"
        return [page_id for (page_id,) in self._db.execute(query, (json.dumps(numbers),))]

    def is_sound(self) -> bool:
        return self._db.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]

    def compact(self) -> None:
        self._db.executescript("PRAGMA temp_store = FILE; VACUUM")

    def _rows(self, condition: str, *values: object) -> list[Row]:
        columns = "number, id, passages, complete, vectors"
        query = f"SELECT {columns} FROM pages WHERE passages AND {condition}"
        return [Row(*row) for row in self._db.execute(query, values)]


def delete_store(file: Path) -> None:
    for each in (*graph_files(file), *file.parent.glob(f"{file.name}*")):
        each.unlink(missing_ok=True)


def drop_forgotten_vectors(collection: Collection) -> None:
    """Leaves only the vectors of pages that are still kept, since those took long to compute."""
    if not (file := store_file(collection.directory)).exists():
        return
    try:
        try:
            with closing(PassageStore(file, writable=True)) as store:
                with store.transaction():
                    store.remove(list(store.stamps().keys() - kept_stamps(collection).keys()))
                    store.drop_graph()
                store.compact()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            delete_store(file)
    except (OSError, sqlite3.Error) as error:
        raise SeedcrawlError(
            f"The search index still holds forgotten pages' vectors: {error}. Delete {file.parent}."
        ) from error

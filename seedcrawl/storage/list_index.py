"""Nominates the pages that may have a word in their title or URL, a language or a genre.

It is an index of trigrams beside the search indexes, so a crawl's commits pay nothing for it. It
only spares a list from reading every page: the filters still decide, and work without it. A page
that changes gets a higher seq, so the index is only ever added to.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from seedcrawl.storage.collection import Collection
from seedcrawl.storage.database import is_damage
from seedcrawl.storage.index_state import delete, digest_of, index_folder, locked

_PAGES_A_BATCH = 1000
# With more, a list fills sooner by reading the pages in its own order.
_MOST_NOMINATED = 5000
_BUSY_SECONDS = 0.2
# A mark is the last page of a batch. While that page is stored, all before it are in the index.
_SCHEMA = """
PRAGMA synchronous = NORMAL;
CREATE VIRTUAL TABLE IF NOT EXISTS trigrams USING fts5 (
    text, content = '', columnsize = 0, detail = none, tokenize = 'trigram case_sensitive 1');
CREATE TABLE IF NOT EXISTS marks (seq INTEGER PRIMARY KEY, stamp INTEGER NOT NULL);
"""
_ROWS = """SELECT seq, title, url, language, lower(genre),
    (SELECT fetched_at FROM fetches WHERE seq = p.fetch) FROM pages AS p"""


def nominees(
    collection: Collection, words: list[str], language: str | None, genre: str | None
) -> list[int] | None:
    """Returns seqs that include those of all matching pages, or None if it can't keep them few."""
    terms = [*map(_spellings, words), language and _all_of(_tag(language))]
    terms.append(genre and _all_of(_tag(genre)))
    if not (wanted := " AND ".join(filter(None, terms))):
        return None
    address = f"{_file(collection.directory).absolute().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS)) as db:
            db.execute("BEGIN")
            through = _indexed_through(db, collection)
            query = "SELECT rowid AS seq FROM trigrams(?) WHERE rowid <= ?"
            seqs = _few(db, query, wanted, through)
    except sqlite3.Error:
        return None
    seqs += _few(collection.db, "SELECT seq FROM pages WHERE seq > ?", through)
    return seqs if len(seqs) <= _MOST_NOMINATED else None


def extend_list_index(directory: Path) -> Iterator[None]:
    """Indexes the new pages in whole batches, and yields after each, so that it can be stopped.

    It does nothing where it can't write, or while another process is at it.
    """
    file = _file(directory)
    with suppress(OSError), Collection(directory) as collection:
        if collection.pages.count() < _PAGES_A_BATCH:
            return
        try:
            while _add_batch(collection, file):
                yield
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                delete(file.parent)


def _add_batch(collection: Collection, file: Path) -> bool:
    """Returns whether it added one. It reads under the lock, which forgetting waits for."""
    with locked(file.parent, seconds=0) as is_taken:
        if not is_taken:
            return False
        file.parent.mkdir(exist_ok=True)
        with closing(sqlite3.connect(file)) as db, db:
            db.executescript(_SCHEMA)
            with collection.snapshot():
                through = _indexed_through(db, collection)
                query = f"{_ROWS} WHERE seq > ? ORDER BY seq LIMIT {_PAGES_A_BATCH}"
                rows = collection.db.execute(query, (through,)).fetchall()
            if len(rows) < _PAGES_A_BATCH:
                return False
            if not through:
                db.execute("INSERT INTO trigrams (trigrams) VALUES ('delete-all')")
            db.executemany("INSERT INTO trigrams (rowid, text) VALUES (?, ?)", map(_entry, rows))
            db.execute("DELETE FROM marks WHERE seq > ?", (through,))
            db.execute("INSERT INTO marks VALUES (?, ?)", (rows[-1][0], digest_of(*rows[-1])))
    return True


def _indexed_through(db: sqlite3.Connection, collection: Collection) -> int:
    """Returns the last mark that holds. None does if another collection has taken the folder."""
    for seq, stamp in db.execute("SELECT seq, stamp FROM marks ORDER BY seq DESC").fetchall():
        row = collection.db.execute(f"{_ROWS} WHERE seq = ?", (seq,)).fetchone()
        if row and digest_of(*row) == stamp:
            return int(seq)
    return 0


def _few(db: sqlite3.Connection, query: str, *values: object) -> list[int]:
    """Returns the query's seqs, up to one too many."""
    query = f"SELECT json_group_array(seq) FROM ({query} LIMIT {_MOST_NOMINATED + 1})"
    return list(json.loads(db.execute(query, values).fetchone()[0]))


def _file(directory: Path) -> Path:
    return index_folder(directory, "lists") / "trigrams.sqlite3"


def _entry(row: tuple[Any, ...]) -> tuple[int, str]:
    seq, title, url, language, genre, _ = row
    return seq, _folded(f"{title} {url} {_tag(language or '')} {_tag(genre or '')}")


def _tag(value: str) -> str:
    return f"\1{value}\1"


def _folded(text: str) -> str:
    return text.upper().casefold().replace("\0", " ")


def _spellings(word: str) -> str | None:
    """Returns the query for a word as a title or a URL has it, unless it is too short for one."""
    if len(_folded(word)) < 3:
        return None
    in_url = word if word.isascii() else quote(word, errors="replace")
    return f"({' OR '.join(map(_all_of, {word, in_url}))})"


def _all_of(text: str) -> str:
    text = _folded(text)
    trigrams = {text[start : start + 3].replace('"', '""') for start in range(len(text) - 2)}
    return "({})".format(" AND ".join(f'"{each}"' for each in trigrams))

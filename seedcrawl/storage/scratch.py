"""A temporary database, in which an export keeps what would otherwise grow in memory."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from seedcrawl.core.errors import SeedcrawlError

_TABLES = """PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE;
    CREATE TABLE seen (id INTEGER PRIMARY KEY);
    CREATE TABLE lines (file TEXT, place TEXT, line TEXT);
    BEGIN;"""


class Scratch:
    """Holds a set of ids, and the lines of some files."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        db.executescript(_TABLES)

    def is_new(self, key: int) -> bool:
        """Whether this is the first time that it is asked about the id."""
        return self._db.execute("INSERT OR IGNORE INTO seen VALUES (?)", (key,)).rowcount > 0

    def add_line(self, file: str, line: str, *, sort: bool = False) -> None:
        """Adds a line at the file's end, or with ``sort`` in the order of its bytes."""
        self._db.execute("INSERT INTO lines VALUES (?, ?, ?)", (file, line if sort else "", line))

    def lines(self, file: str) -> Iterator[str]:
        query = "SELECT line FROM lines WHERE file = ? ORDER BY place, rowid"
        return (line for (line,) in self._db.execute(query, (file,)))


@contextmanager
def scratch() -> Iterator[Scratch]:
    """Opens one, which SQLite deletes however the process ends."""
    with closing(sqlite3.connect("", isolation_level=None)) as db:
        try:
            yield Scratch(db)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
                raise
            raise SeedcrawlError(
                f"Can't write a temporary file: {error}. Free some space, or name a folder on "
                "another disk in TMPDIR."
            ) from error

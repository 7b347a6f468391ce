"""Making removed text leave the database's files."""

import sqlite3

from seedcrawl.collection.collection import Collection
from seedcrawl.errors import SeedcrawlError
from seedcrawl.search.folders import drop_indexes
from seedcrawl.upkeep.opening import command_on

_OWED = "scrub owed"


def owe_scrub(collection: Collection) -> None:
    """Call before deleting, in the same transaction. A scrub that is cut short stays owed."""
    collection.db.execute("PRAGMA secure_delete = ON")
    collection.remember(_OWED, True)


def is_scrub_owed(collection: Collection) -> bool:
    return bool(collection.recall(_OWED))


def scrub(collection: Collection) -> None:
    """Write the file anew and empty its log.

    Deleting securely is not enough: rows that were replaced or moved earlier left copies behind.
    """
    drop_indexes(collection.directory)
    db = collection.db
    try:
        # The copy is as large as the collection, so it must not be made in memory.
        db.execute("PRAGMA temp_store = FILE")
        db.execute("VACUUM")
        [(busy, _, _)] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            raise sqlite3.OperationalError("another process is reading the collection")
        db.execute("DELETE FROM meta WHERE key = ?", (_OWED,))
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.Error as error:
        raise SeedcrawlError(
            f"The pages are forgotten, but their text may still be in the files: {error}. Once "
            "nothing reads the collection and the disk has room for two more copies of it, run: "
            f"{command_on(collection.directory, 'check')} --repair"
        ) from error

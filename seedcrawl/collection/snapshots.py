"""The stored dispersion of the kept pages up to a seq."""

import sqlite3


def dispersion_snapshot(db: sqlite3.Connection) -> tuple[int, bytes | None]:
    row = db.execute("SELECT through, state FROM snapshots WHERE name = 'dispersion'").fetchone()
    return (0, None) if row is None else (row[0], row[1])


def put_dispersion_snapshot(db: sqlite3.Connection, through: int, state: bytes) -> None:
    db.execute("REPLACE INTO snapshots VALUES ('dispersion', ?, ?)", (through, state))

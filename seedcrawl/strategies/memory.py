"""Keeping what a strategy has learnt in the collection."""

import io
import sqlite3

import numpy as np

from seedcrawl.strategies.evidence import Table


def save_arrays(db: sqlite3.Connection, name: str, pages: int, arrays: dict[str, Table]) -> None:
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **arrays)
    db.execute("REPLACE INTO snapshots VALUES (?, ?, ?)", (name, pages, packed.getvalue()))


def load_arrays(db: sqlite3.Connection, name: str) -> tuple[int, dict[str, Table]]:
    """The number of pages learnt from, and the arrays."""
    row = db.execute("SELECT through, state FROM snapshots WHERE name = ?", (name,)).fetchone()
    if row is None:
        return 0, {}
    with np.load(io.BytesIO(row[1]), allow_pickle=False) as arrays:
        return row[0], dict(arrays)

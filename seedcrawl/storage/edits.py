"""Stores what undoes an edit to a collection, and the edit that awaits a running crawl."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from seedcrawl.analysis.topics.verdicts import Verdict
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import Status
from seedcrawl.core.zstd import zstd
from seedcrawl.storage import database
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.labels import Label, labels_in_force

ORDER = "ordered edit"

_MOST_STEPS = 10


class UndoStep(NamedTuple):
    """An edit that can be undone while the topic has the digest ``topic``."""

    number: int
    summary: str
    made_at: float
    topic: str


class EarlierPage(NamedTuple):
    """A page's verdict on one of its fetches. A duplicate has an ``original``."""

    fetch: int
    verdict: Verdict
    labelled: bool
    original: int | None


@dataclass(frozen=True)
class Earlier:
    """A collection before an edit. ``topic`` is None if the edit left it alone."""

    topic: dict[str, Any] | None
    labels: dict[int, Label]
    pages: dict[int, EarlierPage]
    seeds: list[tuple[str, int]]
    label_subtopics: list[tuple[str, int, float]]

    def restore_subtopics(self, db: sqlite3.Connection) -> None:
        """Gives seeds their sub-topics back, and so labels that have not been changed since."""
        db.executemany("UPDATE seeds SET subtopics = ? WHERE seq = ?", self.seeds)
        db.executemany(
            "UPDATE labels SET subtopic = ? WHERE id = ? AND labelled_at = ?", self.label_subtopics
        )


def pack_state(collection: Collection, *, with_topic: bool) -> bytes:
    """Returns all that an edit may change, for ``push_step``."""
    db = collection.db
    state = {
        "topic": collection.recall("topic") if with_topic else None,
        "labels": list(labels_in_force(collection).items()),
        "pages": db.execute(
            """SELECT id, fetch, status, reason, relevance, subtopics, labelled, duplicate_of
               FROM pages WHERE status IN ('kept', 'duplicate', 'off_topic', 'spam')"""
        ).fetchall(),
        "seeds": db.execute("SELECT subtopics, seq FROM seeds WHERE ?", (with_topic,)).fetchall(),
        "label_subtopics": db.execute(
            "SELECT subtopic, id, labelled_at FROM labels WHERE ?", (with_topic,)
        ).fetchall(),
    }
    return zstd.compress(json.dumps(state).encode())


def push_step(db: sqlite3.Connection, summary: str, topic: str, state: bytes) -> None:
    """Stores the state before an edit. Only the last few are kept."""
    row = (summary, time.time(), topic, state)
    db.execute("INSERT INTO undo_steps VALUES (NULL, ?, ?, ?, ?)", row)
    db.execute(
        """DELETE FROM undo_steps WHERE number NOT IN (
           SELECT number FROM undo_steps ORDER BY number DESC LIMIT ?)""",
        (_MOST_STEPS,),
    )


def last_step(db: sqlite3.Connection) -> UndoStep | None:
    query = "SELECT number, summary, made_at, topic FROM undo_steps ORDER BY number DESC LIMIT 1"
    return next(map(UndoStep._make, db.execute(query).fetchall()), None)


def state_before(db: sqlite3.Connection, step: UndoStep) -> Earlier:
    [(packed,)] = db.execute("SELECT state FROM undo_steps WHERE number = ?", (step.number,))
    state = json.loads(zstd.decompress(packed))
    state["labels"] = {page_id: Label(*label) for page_id, label in state["labels"]}
    state["pages"] = {page_id: _earlier_page(*row) for page_id, *row in state["pages"]}
    return Earlier(**state)


def _earlier_page(*row: Any) -> EarlierPage:
    fetch, status, reason, relevance, subtopics, labelled, original = row
    verdict = Verdict(Status(status), reason, relevance, tuple(json.loads(subtopics)))
    return EarlierPage(fetch, verdict, bool(labelled), original)


def remove_step(db: sqlite3.Connection, step: UndoStep) -> None:
    db.execute("DELETE FROM undo_steps WHERE number = ?", (step.number,))


def remove_steps(db: sqlite3.Connection) -> None:
    """Makes every edit final, for a change that their states know nothing of."""
    db.execute("DELETE FROM undo_steps")


class Order:
    """The one edit that a running crawl is asked to make, as a JSON object."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self) -> dict[str, Any] | None:
        rows = self._db.execute("SELECT value FROM meta WHERE key = ?", (ORDER,)).fetchall()
        return json.loads(rows[0][0]) if rows else None

    def put(self, order: dict[str, Any]) -> None:
        self._db.execute("REPLACE INTO meta VALUES (?, ?)", (ORDER, json.dumps(order)))

    def remove(self) -> None:
        self._db.execute("DELETE FROM meta WHERE key = ?", (ORDER,))


@contextmanager
def changing_order(directory: Path) -> Iterator[Order]:
    """Opens the order for one short transaction, without a running crawl's lock."""
    try:
        with closing(database.connect(directory, writable=True)) as db:
            db.execute("BEGIN IMMEDIATE")
            yield Order(db)
            db.execute("COMMIT")
    except sqlite3.Error as error:
        raise SeedcrawlError(
            f"Can't write to the collection in {directory}: {error}. If a command is changing it, "
            "wait for that to end. Otherwise check the disk and the permissions."
        ) from error

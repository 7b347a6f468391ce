"""What the user has said about pages."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from seedcrawl.collection import database
from seedcrawl.errors import SeedcrawlError
from seedcrawl.urls import url_id


class Label(NamedTuple):
    url: str
    on_topic: bool
    subtopic: str | None = None


class LabelStore:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def put(self, labels: Iterable[Label]) -> None:
        now = time.time()
        rows = ((url_id(label.url), *label, now) for label in labels)
        self._db.executemany("REPLACE INTO labels VALUES (?, ?, ?, ?, ?)", rows)

    def clear(self, urls: Iterable[str]) -> int:
        """Returns how many of the URLs had a label."""
        ids = ((url_id(url),) for url in urls)
        return self._db.executemany("DELETE FROM labels WHERE id = ?", ids).rowcount

    def get(self, page_id: int) -> Label | None:
        query = "SELECT url, on_topic, subtopic FROM labels WHERE id = ?"
        row = self._db.execute(query, (page_id,)).fetchone()
        return None if row is None else Label(row[0], bool(row[1]), row[2])

    def by_id(self) -> dict[int, Label]:
        """Oldest first."""
        query = "SELECT id, url, on_topic, subtopic FROM labels ORDER BY labelled_at, id"
        return {row[0]: Label(row[1], bool(row[2]), row[3]) for row in self._db.execute(query)}

    def decided(self, page_id: int) -> bool:
        """Whether the stored page was judged by a label."""
        query = "SELECT 1 FROM pages WHERE id = ? AND labelled"
        return self._db.execute(query, (page_id,)).fetchone() is not None


@contextmanager
def changing_labels(directory: Path) -> Iterator[LabelStore]:
    """One short transaction between a running crawl's own, without the crawl's lock."""
    try:
        with closing(database.connect(directory, writable=True)) as db:
            db.execute("BEGIN IMMEDIATE")
            yield LabelStore(db)
            db.execute("COMMIT")
    except sqlite3.Error as error:
        raise SeedcrawlError(
            f"Can't write labels to the collection in {directory}: {error}. If it is being "
            "reclassified, wait for that to end. Otherwise check the disk and the permissions."
        ) from error

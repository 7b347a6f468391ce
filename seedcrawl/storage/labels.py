"""What the user has said about pages, and which classifier judged each one."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.urls import url_id
from seedcrawl.storage import database
from seedcrawl.storage.collection import Collection

SETTLED = "settled"
"""The note of the state in which the pages' verdicts were last settled."""
APPLIED = "applied labels"
"""The note of what each applied label said then: its id, whether on topic, and its sub-topic."""
_HELD = "held labels"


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
        """Removes the labels of the URLs, and returns how many had one."""
        ids = ((url_id(url),) for url in urls)
        return self._db.executemany("DELETE FROM labels WHERE id = ?", ids).rowcount

    def get(self, page_id: int) -> Label | None:
        query = "SELECT url, on_topic, subtopic FROM labels WHERE id = ?"
        row = self._db.execute(query, (page_id,)).fetchone()
        return None if row is None else Label(row[0], bool(row[1]), row[2])

    def by_id(self) -> dict[int, Label]:
        """Returns every label by its URL's id, oldest first."""
        query = "SELECT id, url, on_topic, subtopic FROM labels ORDER BY labelled_at, id"
        return {row[0]: Label(row[1], bool(row[2]), row[3]) for row in self._db.execute(query)}

    def decided(self, page_id: int) -> bool:
        """Returns whether the stored page was judged by a label."""
        query = "SELECT 1 FROM pages WHERE id = ? AND labelled"
        return self._db.execute(query, (page_id,)).fetchone() is not None


@contextmanager
def changing_labels(directory: Path) -> Iterator[LabelStore]:
    """Opens the labels for one short transaction, without a running crawl's lock."""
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


class Judge(NamedTuple):
    """How pages were classified. ``topic`` has the labelled pages among its examples."""

    model: str
    threshold: float
    topic: Topic | None


def record_judge(collection: Collection, judge: Judge, labelled: Mapping[int, Label]) -> None:
    """Notes that the pages stored from now on are judged this way, or by these pages' labels."""
    db = collection.db
    row = (judge.model, judge.threshold, json.dumps(judge.topic and judge.topic.to_dict()))
    newest = db.execute("SELECT model, threshold, topic FROM judges ORDER BY after DESC LIMIT 1")
    if newest.fetchall() != [row]:
        db.execute("REPLACE INTO judges VALUES (?, ?, ?, ?)", (collection.pages.last_seq(), *row))
    db.execute("DELETE FROM applied_labels")
    db.executemany("INSERT INTO applied_labels VALUES (?)", ((page_id,) for page_id in labelled))
    collection.remember(APPLIED, [(page_id, *label[1:]) for page_id, label in labelled.items()])


def judge_of(collection: Collection, page_id: int) -> Judge | None:
    """Returns how a stored page was classified, if that is known."""
    rows = collection.db.execute(
        """SELECT model, threshold, topic FROM judges
           WHERE after < (SELECT seq FROM pages WHERE id = ?) ORDER BY after DESC LIMIT 1""",
        (page_id,),
    ).fetchall()
    return _judge(*rows[0]) if rows else None


def judges_by_seq(collection: Collection) -> dict[int, Judge]:
    """Returns each judge by the seq that its pages come after, oldest first."""
    rows = collection.db.execute("SELECT * FROM judges ORDER BY after").fetchall()
    return {after: _judge(*row) for after, *row in rows}


def teach_judges(collection: Collection, seqs: Iterable[int], topic: Topic) -> None:
    """Notes that these judges' pages have been judged again, with this topic and its examples."""
    rows = ((json.dumps(topic.to_dict()), after) for after in seqs)
    collection.db.executemany("UPDATE judges SET topic = ?1 WHERE after = ?2 AND topic != ?1", rows)


def extend_last_judge(db: sqlite3.Connection) -> None:
    """Notes that the newest judge has judged every stored page again."""
    db.execute("DELETE FROM judges WHERE after < (SELECT max(after) FROM judges)")
    db.execute("UPDATE judges SET after = 0")


def applied_labels(db: sqlite3.Connection) -> set[int]:
    """Returns the URL ids of the labels that the newest judge goes by."""
    return {page_id for (page_id,) in db.execute("SELECT id FROM applied_labels")}


def labels_in_force(collection: Collection) -> dict[int, Label]:
    """Returns the labels that the newest judge goes by, as they were then, oldest first."""
    given, applied = LabelStore(collection.db).by_id(), applied_labels(collection.db)
    noted = {
        page_id: Label(url, on_topic, subtopic)
        for page_id, on_topic, subtopic in collection.recall(APPLIED, [])
        if (url := given[page_id].url if page_id in given else collection.pages.url(page_id))
    }
    # The first release kept no note, and a merge keeps only one collection's.
    labels = {page_id: it for page_id, it in given.items() if page_id not in noted} | noted
    return {page_id: label for page_id, label in labels.items() if page_id in applied}


def waiting_labels(collection: Collection) -> dict[int, str]:
    """Returns the URLs, by id, whose labels were given, changed or cleared but not yet applied."""
    given, applied = LabelStore(collection.db).by_id(), labels_in_force(collection)
    return {page_id: label.url for page_id, label in given.items() ^ applied.items()}


def hold_waiting_labels(collection: Collection) -> None:
    """Keeps the next run from applying the labels that wait now, which would redo an undo."""
    times = _times_of_labels(collection.db)
    collection.remember(_HELD, [(it, times.get(it)) for it in waiting_labels(collection)])


def labels_for_a_run(collection: Collection) -> dict[int, Label]:
    """Returns every label, oldest first, but a held one as it was last applied."""
    labels, times = LabelStore(collection.db).by_id(), _times_of_labels(collection.db)
    held = {it for it, then in collection.recall(_HELD, []) if times.get(it) == then}
    applied = labels_in_force(collection) if held else {}
    earlier = {it: label for it, label in applied.items() if it in held}
    return {
        it: label for it, label in (labels | earlier).items() if it in earlier or it not in held
    }


def _times_of_labels(db: sqlite3.Connection) -> dict[int, float]:
    return dict(db.execute("SELECT id, labelled_at FROM labels"))


def _judge(model: str, threshold: float, stored: str) -> Judge:
    topic = json.loads(stored)
    return Judge(model, threshold, topic and Topic.from_dict(topic))


def last_threshold(collection: Collection) -> float | None:
    rows = collection.db.execute("SELECT threshold FROM judges ORDER BY after DESC LIMIT 1")
    return next((threshold for (threshold,) in rows.fetchall()), None)


def remove_judges(db: sqlite3.Connection) -> None:
    """Forgets how the stored pages were judged, before they are all judged again."""
    db.execute("DELETE FROM judges")

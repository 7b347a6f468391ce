"""A record of what judged each stored page."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from seedcrawl.collection.collection import Collection
from seedcrawl.topics.topic import Topic


class Judge(NamedTuple):
    """``topic`` has the labelled pages among its examples."""

    model: str
    threshold: float
    topic: Topic | None


def appoint(collection: Collection, judge: Judge, labelled: Iterable[int]) -> None:
    """Note that the pages stored from now on are judged this way, or by these pages' labels."""
    db = collection.db
    row = (judge.model, judge.threshold, json.dumps(judge.topic and judge.topic.to_dict()))
    newest = db.execute("SELECT model, threshold, topic FROM judges ORDER BY after DESC LIMIT 1")
    if newest.fetchall() != [row]:
        db.execute("REPLACE INTO judges VALUES (?, ?, ?, ?)", (collection.pages.last_seq(), *row))
    db.execute("DELETE FROM applied_labels")
    db.executemany("INSERT INTO applied_labels VALUES (?)", ((page_id,) for page_id in labelled))


def judge_of(collection: Collection, page_id: int) -> Judge | None:
    rows = collection.db.execute(
        """SELECT model, threshold, topic FROM judges
           WHERE after < (SELECT seq FROM pages WHERE id = ?) ORDER BY after DESC LIMIT 1""",
        (page_id,),
    ).fetchall()
    for model, threshold, stored in rows:
        topic = json.loads(stored)
        return Judge(model, threshold, topic and Topic.from_dict(topic))
    return None


def last_threshold(collection: Collection) -> float | None:
    rows = collection.db.execute("SELECT threshold FROM judges ORDER BY after DESC LIMIT 1")
    return next((threshold for (threshold,) in rows.fetchall()), None)

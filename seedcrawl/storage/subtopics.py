"""Samples kept pages for finding sub-topics, and renames the sub-topics of seeds and labels."""

import json
import sqlite3
from collections.abc import Mapping

from seedcrawl.storage.labels import APPLIED


def sample_of_kept(db: sqlite3.Connection, count: int) -> list[tuple[int, str]]:
    """Returns ids and titles. Ids are hashes, so the lowest are a random sample."""
    query = "SELECT id, title FROM pages WHERE status = 'kept' ORDER BY id LIMIT ?"
    return db.execute(query, (count,)).fetchall()


def rename_subtopics(db: sqlite3.Connection, names: Mapping[str, str | None]) -> None:
    """Gives seeds and labels the new names. A sub-topic whose new name is None is taken off."""
    if not names:
        return
    for page_id, name in db.execute("SELECT id, subtopic FROM labels").fetchall():
        if name in names:
            db.execute("UPDATE labels SET subtopic = ? WHERE id = ?", (names[name], page_id))
    for (stored,) in db.execute("SELECT value FROM meta WHERE key = ?", (APPLIED,)).fetchall():
        applied = [(*label, names.get(name, name)) for *label, name in json.loads(stored)]
        db.execute("UPDATE meta SET value = ? WHERE key = ?", (json.dumps(applied), APPLIED))
    query = "SELECT seq, subtopics FROM seeds WHERE subtopics != '[]'"
    for seq, stored in db.execute(query).fetchall():
        renamed = dict.fromkeys(filter(None, (names.get(old, old) for old in json.loads(stored))))
        db.execute("UPDATE seeds SET subtopics = ? WHERE seq = ?", (json.dumps([*renamed]), seq))

"""Reads the stored verdicts with their evidence, and changes them without touching the text."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from seedcrawl.analysis.topics.verdicts import Verdict
from seedcrawl.core.page import Examination, Status
from seedcrawl.storage.maintenance.promote_duplicates import replace_row
from seedcrawl.storage.vectors import EXAMINATION, examination_in

EVERY_SEQ = range(2**62)

# As the index pages_by_relevance has them.
_SIDES_OF_A_HALF = (
    "+relevance >= 0.5 ORDER BY +relevance",
    "+relevance < 0.5 ORDER BY +relevance DESC",
)


class JudgedPage(NamedTuple):
    """A page with a verdict, which a label may have given. A duplicate has an ``original``."""

    id: int
    seq: int
    fetch: int
    url: str
    title: str
    is_hub: bool
    labelled: bool
    original: int | None
    verdict: Verdict
    examination: Examination | None


def judged_pages(db: sqlite3.Connection, seqs: range = EVERY_SEQ) -> Iterator[JudgedPage]:
    """Yields the pages that were read and have a relevance, and spam, in stored order."""
    return _judged(db, "seq >= ? AND seq < ?", seqs.start, seqs.stop)


def judged_among(db: sqlite3.Connection, ids: Iterable[int]) -> Iterator[JudgedPage]:
    """Yields those of ``judged_pages`` that have one of these ids."""
    among = "seq IN (SELECT seq FROM pages WHERE id IN (SELECT value FROM json_each(?)))"
    return _judged(db, among, json.dumps(list(ids)))


def random_judged(db: sqlite3.Connection, count: int) -> list[int]:
    """Returns the ids of so many pages with a relevance. Ids are hashes, so any will do."""
    query = "SELECT id FROM pages WHERE relevance IS NOT NULL ORDER BY id LIMIT ?"
    return [page_id for (page_id,) in db.execute(query, (count,))]


def least_certain(db: sqlite3.Connection, count: int) -> list[int]:
    """Returns the ids of the kept or off-topic pages without a label that are nearest to 0.5."""
    rows = []
    for status, side in product((Status.KEPT, Status.OFF_TOPIC), _SIDES_OF_A_HALF):
        query = f"""SELECT abs(relevance - 0.5), id FROM pages
            WHERE +status = ? AND id NOT IN (SELECT id FROM labels) AND {side} LIMIT ?"""
        rows += db.execute(query, (status, count)).fetchall()
    return [page_id for _, page_id in sorted(rows)[:count]]


def _judged(db: sqlite3.Connection, where: str, *values: object) -> Iterator[JudgedPage]:
    rows = db.execute(
        f"""SELECT id, seq, p.fetch, url, title, hub, labelled, duplicate_of, status, reason,
            relevance, subtopics, {EXAMINATION} FROM pages AS p LEFT JOIN vectors AS v USING (fetch)
            WHERE {where} AND p.fetch IS NOT NULL AND (status = 'spam'
                OR status IN ('kept', 'duplicate', 'off_topic') AND relevance IS NOT NULL)
            ORDER BY seq""",
        values,
    )
    for row in rows:
        status, reason, relevance, subtopics = row[8:12]
        verdict = Verdict(Status(status), reason, relevance or 0.0, tuple(json.loads(subtopics)))
        yield JudgedPage._make((*row[:8], verdict, examination_in(row[12:])))


def is_current(db: sqlite3.Connection, page: JudgedPage) -> bool:
    """Whether the page is still stored as it was read."""
    return db.execute("SELECT 1 FROM pages WHERE seq = ?", (page.seq,)).fetchone() is not None


def put_verdict(
    db: sqlite3.Connection, page_id: int, verdict: Verdict, *, labelled: bool, original: int | None
) -> None:
    """Gives a page another status or other sub-topics. The caller sees to its signature.

    A duplicate keeps its original, unless another is given.
    """
    keeps_original = verdict.status is Status.DUPLICATE and original is None
    replace_row(
        db,
        page_id,
        status=verdict.status.value,
        reason=verdict.reason,
        relevance=verdict.relevance,
        labelled=labelled,
        subtopics=json.dumps(verdict.subtopics),
        subtopic=next(iter(verdict.subtopics), ""),
        **({} if keeps_original else {"duplicate_of": original}),
    )


def put_relevances(db: sqlite3.Connection, pages: Iterable[tuple[int, Verdict, bool]]) -> None:
    """Stores the verdicts of pages that stay where they are, by seq, and if a label gave each."""
    db.executemany(
        "UPDATE pages SET relevance = ?, reason = ?, labelled = ? WHERE seq = ?",
        ((verdict.relevance, verdict.reason, labelled, seq) for seq, verdict, labelled in pages),
    )

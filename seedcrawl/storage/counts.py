"""Reads the counts that triggers keep of a collection's pages, and says how to make them again."""

import sqlite3
from enum import StrEnum
from typing import NamedTuple

from seedcrawl.core.jobs import JobState

RECOUNTS = {
    "page_counts": """SELECT status, subtopic, counted, redirects_to IS NOT NULL, count(*)
        FROM pages GROUP BY 1, 2, 3, 4""",
    "facet_counts": """SELECT facet, value, sum(fetched) AS fetched, sum(kept) AS kept,
        count(*) AS urls FROM page_facets GROUP BY 1, 2""",
    "job_counts": "SELECT kind, state, count(*) FROM jobs GROUP BY 1, 2",
    "link_counts": f"""SELECT 'droppable' AS kind, count(*) AS links FROM jobs
        WHERE source IS NOT NULL AND state IN ({JobState.QUEUED}, {JobState.TOO_FAR}) GROUP BY 1
        UNION ALL SELECT 'put aside', sum(links) FROM put_aside GROUP BY 1""",
}
"""For each table of counters, the query that works out its rows again."""


class Facet(StrEnum):
    """What pages are counted by. The view ``page_facets`` defines each."""

    SITE = "site"
    SEED = "seed"
    SEED_AND_SITE = "seed and site"
    REASON = "reason"
    LANGUAGE = "language"
    GENRE = "genre"
    YEAR = "year"


class Counts(NamedTuple):
    """The stored URLs with one value of a facet, and how many were fetched pages and were kept."""

    urls: int = 0
    fetched: int = 0
    kept: int = 0


def count_once(db: sqlite3.Connection) -> None:
    """Spares a short-lived reader of an earlier format a count of every page for each query."""
    query = "SELECT 1 FROM temp.sqlite_schema WHERE name = 'facet_counts' AND type = 'view'"
    if db.execute(query).fetchall():
        db.execute("DROP VIEW temp.facet_counts")
        db.execute(f"CREATE TEMP TABLE facet_counts AS {RECOUNTS['facet_counts']}")
        db.execute("CREATE INDEX temp.facets ON facet_counts (facet, value)")


def counts_of(db: sqlite3.Connection, facet: Facet, value: str | int) -> Counts:
    query = "SELECT urls, fetched, kept FROM facet_counts WHERE facet = ? AND value = ?"
    return Counts(*db.execute(query, (facet, value)).fetchone() or ())


def values_of(db: sqlite3.Connection, facet: Facet) -> list[str]:
    return [it for (it,) in db.execute("SELECT value FROM facet_counts WHERE facet = ?", (facet,))]


def most_kept(db: sqlite3.Connection, facet: Facet, limit: int = -1) -> dict[str, int]:
    """Returns the kept pages of each value that has any, most first."""
    query = """SELECT value, kept FROM facet_counts WHERE facet = ? AND kept
        ORDER BY kept DESC, value LIMIT ?"""
    return dict(db.execute(query, (facet, limit)))


def count_values(db: sqlite3.Connection, facet: Facet) -> Counts:
    """Counts the values that have a stored URL, those with a fetched page, and with a kept one."""
    query = """SELECT count(*), total(fetched > 0), total(kept > 0) FROM facet_counts
        WHERE facet = ?"""
    return Counts(*map(int, db.execute(query, (facet,)).fetchone()))

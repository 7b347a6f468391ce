"""Removes pages and jobs from a collection, and brings its totals in line.

The caller owns the transaction.
"""

import json
import sqlite3
from collections import abc

from seedcrawl.analysis.dispersion import Dispersion
from seedcrawl.core.jobs import MERIT_OF_UNLINKED, JobState, Kind
from seedcrawl.core.urls import host_of, site_of, url_id
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.figures import (
    PLACES_SPENT,
    put_dispersion_snapshot,
    read_figures,
    record_figures,
)
from seedcrawl.storage.pages import reserve_seqs
from seedcrawl.storage.status import State, read_status

GIVEN = "(SELECT value FROM json_each(?1))"
"""Follows IN, in a statement whose first parameter is ``listed(...)``."""


def listed(values: abc.Collection[int] | abc.Collection[str]) -> tuple[str]:
    """Returns the parameter that ``GIVEN`` reads."""
    return (json.dumps(list(values)),)


def remove_pages(db: sqlite3.Connection, ids: abc.Collection[int]) -> None:
    """Removes the records, with every fetch and all that revisits and sitemaps said of them."""
    _remove_records(db, ids)
    for table in ("fetches", "visits", "hints"):
        db.execute(f"DELETE FROM {table} WHERE page IN {GIVEN}", listed(ids))


def remove_all_pages(db: sqlite3.Connection) -> None:
    """Empties a worker's own collection, whose pages have been copied to the shared one."""
    for table in ("pages", "fetches", "signatures", "bands", "visits", "hints"):
        db.execute(f"DELETE FROM {table}")


def _remove_records(db: sqlite3.Connection, ids: abc.Collection[int]) -> None:
    """Removes records, signatures and planned revisits, and gives the sites their budget back."""
    reserve_seqs(db)
    db.execute(
        f"""UPDATE sites SET spent = max(0, spent - fetched), new_pages = max(0, new_pages - kept),
                spam_pages = max(0, spam_pages - spam)
            FROM (SELECT site, sum(counted) AS fetched, sum(status = 'kept') AS kept,
                sum(status = 'spam') AS spam FROM pages WHERE id IN {GIVEN} GROUP BY site) AS gone
            WHERE sites.site = gone.site""",
        listed(ids),
    )
    db.execute(f"DELETE FROM pages WHERE id IN {GIVEN}", listed(ids))
    for table in ("revisits", "replacements", "put_aside"):
        db.execute(f"DELETE FROM {table} WHERE page IN {GIVEN}", listed(ids))
    if db.execute(f"DELETE FROM signatures WHERE page IN {GIVEN}", listed(ids)).rowcount:
        db.execute(f"DELETE FROM bands WHERE page IN {GIVEN}", listed(ids))


def queue_again(db: sqlite3.Connection, ids: abc.Collection[int]) -> None:
    """Queues the jobs afresh, with the priority and the origin that they had."""
    release_jobs(db, ids)
    db.execute(
        f"""UPDATE jobs SET state = {JobState.QUEUED}, on_topic = NULL, due = NULL, attempts = 0,
            deaths = 0, redirects = 0, source = NULL WHERE kind = {Kind.FETCH} AND id IN {GIVEN}""",
        listed(ids),
    )


def give_jobs(db: sqlite3.Connection, ids: abc.Collection[int]) -> None:
    """Queues a job for each of these pages that has none, as in a worker's collection."""
    query = f"SELECT id, url FROM pages WHERE id IN {GIVEN} AND id NOT IN (SELECT id FROM jobs)"
    for page_id, url in db.execute(query, listed(ids)).fetchall():
        db.execute(
            f"""INSERT INTO jobs (id, kind, state, host, url, merit, arrival, depth, seed, parent)
               SELECT id, {Kind.FETCH}, {JobState.QUEUED}, ?, url, ?, 0, depth, seed, parent
               FROM pages WHERE id = ?""",
            (registered_host(db, url), MERIT_OF_UNLINKED, page_id),
        )


def registered_host(db: sqlite3.Connection, url: str) -> str:
    """Returns the URL's host, after adding any rows that it lacks in hosts and sites."""
    host = host_of(url)
    db.execute("INSERT OR IGNORE INTO hosts (host, site) VALUES (?, ?)", (host, site_of(host)))
    db.execute("INSERT OR IGNORE INTO sites (site) VALUES (?)", (site_of(host),))
    return host


def remove_jobs(db: sqlite3.Connection, ids: abc.Collection[int]) -> set[str]:
    """Removes the jobs, and returns their hosts."""
    release_jobs(db, ids)
    removed = db.execute(f"DELETE FROM jobs WHERE id IN {GIVEN} RETURNING host", listed(ids))
    return {host for (host,) in removed}


def side_jobs(db: sqlite3.Connection, ids: abc.Collection[int]) -> set[int]:
    """Returns the probes, subrequests and revisits of these URLs that a stopped run left behind."""
    jobs = db.execute(
        f"""SELECT id, url, iif(kind = {Kind.REVISIT}, subject, url) FROM jobs
            WHERE kind != {Kind.FETCH}"""
    )
    return {job_id for job_id, *urls in jobs if any(url_id(url) in ids for url in urls)}


def release_jobs(db: sqlite3.Connection, ids: abc.Collection[int]) -> None:
    """Frees the places in their sites' budgets that a stopped run left these jobs with."""
    held = db.execute(
        f"""UPDATE jobs SET admitted = 0
            WHERE admitted = 1 AND kind = {Kind.FETCH} AND id IN {GIVEN} RETURNING host""",
        listed(ids),
    ).fetchall()
    db.executemany(
        """UPDATE sites SET spent = max(0, spent - 1)
           WHERE site = (SELECT site FROM hosts WHERE host = ?)""",
        held,
    )


def save_dispersion(collection: Collection, dispersion: Dispersion) -> None:
    """Stores the dispersion of all the pages that are kept now."""
    collection.remember("dispersion", (dispersion.raw, dispersion.unit))
    put_dispersion_snapshot(collection.db, collection.pages.last_seq(), dispersion.to_bytes())


def settle_totals(collection: Collection) -> None:
    """Brings the page limit's count, the history and the judges in line. Call it last."""
    collection.db.execute(f"UPDATE frontier SET spent = ({PLACES_SPENT})")
    _rewind_history(collection)
    _rewind_judges(collection)
    note_change_since_last_run(collection)


def note_change_since_last_run(collection: Collection) -> None:
    """Notes that maintenance queued URLs, so that the last run does not look blocked."""
    status = read_status(collection, running=False)
    if status.state in (State.BLOCKED, State.DRY) and status.queued:
        last_run = collection.recall("last run")
        collection.remember("last run", last_run | {"stop": "upkeep"})


def _rewind_history(collection: Collection) -> None:
    """Drops the history beyond the pages that are left, since the next crawl goes on from there."""
    figures = read_figures(collection)
    collection.db.execute("DELETE FROM history WHERE fetched > ?", (figures.fetched,))
    if figures.fetched:
        record_figures(collection, figures)


def _rewind_judges(collection: Collection) -> None:
    """Moves the newest judge back to the last page, so that the next judge comes after it."""
    db, last = collection.db, (collection.pages.last_seq(),)
    db.execute(
        "DELETE FROM judges WHERE after >= ? AND after < (SELECT max(after) FROM judges)", last
    )
    db.execute("UPDATE judges SET after = ?1 WHERE after > ?1", last)


def revisited(db: sqlite3.Connection, ids: abc.Collection[int]) -> set[int]:
    """Returns those of the pages that a refresh has visited."""
    query = f"SELECT page FROM visits WHERE page IN {GIVEN}"
    return {page_id for (page_id,) in db.execute(query, listed(ids))}


def remove_for_refetch(
    db: sqlite3.Connection, ids: set[int], with_history: set[int], reason: str
) -> None:
    """Removes the records of URLs that are to be fetched again.

    Those ``with_history`` keep their fetches and visits, under a record with the reason.
    """
    origins = db.execute(
        f"""SELECT id, url, seed, parent, CAST(depth AS INTEGER) FROM pages
            WHERE id IN {GIVEN} ORDER BY seq""",
        listed(with_history),
    ).fetchall()
    remove_pages(db, ids - with_history)
    _remove_records(db, with_history)
    db.executemany(
        """INSERT INTO pages (status, counted, title, labelled, subtopics, subtopic,
               reason, site, id, url, seed, parent, depth)
           VALUES ('refused', 0, '', 0, '[]', '', ?, ?, ?, ?, ?, ?, ?)""",
        [(reason, site_of(host_of(origin[1])), *origin) for origin in origins],
    )
    # The validators would let a site answer 304 for a page that no record holds.
    db.execute(
        f"""UPDATE visits SET retired = 0, failures = 0, problem = NULL, misses = 0,
            missing_since = NULL, etag = NULL, last_modified = NULL WHERE page IN {GIVEN}""",
        listed(with_history),
    )

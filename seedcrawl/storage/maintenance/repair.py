"""Mends the rows of a collection that a check found at fault, or that a salvage could not read.

The caller owns the transaction.
"""

import json
import sqlite3

from seedcrawl.analysis.dispersion import Dispersion
from seedcrawl.core.jobs import JobState, Kind
from seedcrawl.core.page import Status
from seedcrawl.core.urls import url_id, web_url
from seedcrawl.core.words import word_hashes
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.counts import RECOUNTS
from seedcrawl.storage.maintenance.check import NOTES_ON_PAGES, missing_parts
from seedcrawl.storage.maintenance.removal import GIVEN, listed, registered_host, release_jobs
from seedcrawl.storage.signatures import put_signature, remove_all_signatures, signature_of_text


def rebuild_indexes(db: sqlite3.Connection) -> None:
    """Creates the indexes and triggers that are missing, and fills every index again."""
    for _, _, statement in missing_parts(db):
        db.execute(statement)
    db.execute("REINDEX")


def remove_leftovers(db: sqlite3.Connection, fetches: set[int], snapshots: list[str]) -> None:
    """Removes these fetches and snapshots, and every note on a page that has no record."""
    db.execute(f"DELETE FROM fetches WHERE seq IN {GIVEN}", listed(fetches))
    db.execute(f"DELETE FROM snapshots WHERE name IN {GIVEN}", listed(snapshots))
    for table in NOTES_ON_PAGES:
        db.execute(f"DELETE FROM {table} WHERE page NOT IN (SELECT id FROM pages)")


def with_sound_urls(db: sqlite3.Connection, ids: set[int]) -> set[int]:
    """Returns those of these pages whose stored URL matches their id."""
    rows = db.execute(f"SELECT id, CAST(url AS BLOB) FROM pages WHERE id IN {GIVEN}", listed(ids))
    urls = ((page_id, web_url(stored.decode(errors="replace"))) for page_id, stored in rows)
    return {page_id for page_id, url in urls if url and url_id(url) == page_id}


def mend_jobs(db: sqlite3.Connection, ids: set[int]) -> None:
    """Makes each job match its page's URL, or else its own. One with no usable URL is removed."""
    for job_id, stored in db.execute(
        f"""SELECT id, CAST(coalesce(pages.url, jobs.url) AS BLOB)
            FROM jobs LEFT JOIN pages USING (id) WHERE id IN {GIVEN}""",
        listed(ids),
    ).fetchall():
        url = web_url(stored.decode(errors="replace"))
        statement = "UPDATE OR IGNORE jobs SET id = ?, url = ?, host = ? WHERE id = ?"
        if (
            url
            and db.execute(statement, (url_id(url), url, registered_host(db, url), job_id)).rowcount
        ):
            continue
        db.execute("DELETE FROM jobs WHERE id = ?", (job_id,))


def finish_jobs(db: sqlite3.Connection, ids: set[int]) -> None:
    """Marks the jobs of these pages as done. The pages are whole, and need no new fetch."""
    release_jobs(db, ids)
    for page_id, url in db.execute(
        f"SELECT id, url FROM pages WHERE id IN {GIVEN}", listed(ids)
    ).fetchall():
        db.execute(
            f"""INSERT INTO jobs
                    (id, kind, state, host, url, arrival, depth, seed, parent, on_topic)
                SELECT id, {Kind.FETCH}, {JobState.DONE}, ?, url, 0, depth, seed, parent,
                    status IN ('kept', 'duplicate')
                FROM pages WHERE id = ?
                ON CONFLICT DO UPDATE SET state = {JobState.DONE}, on_topic = excluded.on_topic""",
            (registered_host(db, url), page_id),
        )


def sign_again(collection: Collection) -> Dispersion:
    """Gives every kept page a new signature. Returns the dispersion of those pages."""
    db, dispersion = collection.db, Dispersion()
    remove_all_signatures(db)
    for (page_id,) in db.execute("SELECT id FROM pages WHERE status = 'kept'"):
        if signature := signature_of_text(db, page_id):
            put_signature(db, page_id, signature)
            dispersion.add(word_hashes(collection.pages.text_of(page_id)))
    return dispersion


def recount(db: sqlite3.Connection) -> None:
    """Counts the pages and jobs again. ``settle_totals`` must follow, for the places spent."""
    for table, query in RECOUNTS.items():
        db.execute(f"DELETE FROM {table}")
        db.execute(f"INSERT INTO {table} {query}")
    db.execute("DELETE FROM frontier")
    db.execute("INSERT INTO frontier SELECT 0, coalesce(max(arrival), 0) + 1 FROM jobs")


def has_pages_or_jobs(db: sqlite3.Connection) -> bool:
    query = " UNION ALL ".join(f"SELECT 1 FROM {table}" for table in ("pages", "fetches", "jobs"))
    return db.execute(query).fetchone() is not None


def restore_topic(collection: Collection) -> None:
    """Takes a lost topic from the newest judge, which has a copy."""
    query = "SELECT topic FROM judges ORDER BY after DESC LIMIT 1"
    for (topic,) in collection.db.execute(query).fetchall():
        if collection.recall("topic") is None and json.loads(topic):
            collection.remember("topic", json.loads(topic))


def urls_without_record(db: sqlite3.Connection) -> list[str]:
    """Returns the URL of each fetch whose page has lost its record."""
    query = "SELECT url FROM fetches WHERE page NOT IN (SELECT id FROM pages)"
    return [url for (url,) in db.execute(query)]


def origin_of_job(db: sqlite3.Connection, job_id: int) -> tuple[int, int | None, int | None] | None:
    """Returns the job's depth, seed and parent, if the job is there."""
    query = "SELECT depth, seed, parent FROM jobs WHERE id = ?"
    return next(iter(db.execute(query, (job_id,)).fetchall()), None)


def former_judgement(db: sqlite3.Connection, page_id: int) -> Status | None:
    """Returns whether a page that lost its record was kept or a duplicate. None is neither."""
    [(is_signed, is_on_topic)] = db.execute(
        """SELECT EXISTS (SELECT 1 FROM signatures WHERE page = ?1),
               (SELECT on_topic FROM jobs WHERE id = ?1)""",
        (page_id,),
    )
    return Status.KEPT if is_signed else Status.DUPLICATE if is_on_topic else None


def attach_last_fetch(db: sqlite3.Connection, page_id: int) -> None:
    db.execute(
        """UPDATE pages SET fetch = (SELECT seq FROM fetches WHERE page = ?1
           ORDER BY fetched_at DESC) WHERE id = ?1""",
        (page_id,),
    )

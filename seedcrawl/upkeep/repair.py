"""Mending a collection: rebuilding what is derived, and queueing again what is damaged."""

import sqlite3
from collections.abc import Callable

from seedcrawl.collection.collection import Collection
from seedcrawl.dedup.index import DuplicateIndex
from seedcrawl.dedup.sketch import shingles_of, signature_of
from seedcrawl.metrics.dispersion import Dispersion
from seedcrawl.upkeep.check import check, missing_parts
from seedcrawl.upkeep.check_pages import STRANDED_DUPLICATES
from seedcrawl.upkeep.check_queue import RECOUNTS, check_endings
from seedcrawl.upkeep.findings import Findings, Flaw
from seedcrawl.upkeep.rows import GIVEN, listed, queue_again, release_jobs, remove_pages
from seedcrawl.upkeep.scrub import is_scrub_owed, scrub
from seedcrawl.upkeep.succession import put_signature, succeed
from seedcrawl.upkeep.totals import save_dispersion, settle_totals
from seedcrawl.urls import host_of, site_of, url_id, web_url
from seedcrawl.words import word_hashes


def repair(
    collection: Collection, duplicate_threshold: float, on_progress: Callable[[int, int], None]
) -> tuple[Findings, int]:
    """Returns what was found, and how many URLs were queued again.

    Nothing is written to a database that SQLite finds damaged, since that could spread the harm.
    """
    db, found = collection.db, check(collection, on_progress)
    if Flaw.INDEXES in found.counts and Flaw.DATABASE not in found.counts:
        with collection.transaction():
            for _, _, statement in missing_parts(db):
                db.execute(statement)
            db.execute("REINDEX")
        of_indexes, found = found, check(collection, on_progress)
        found.counts[Flaw.INDEXES] = of_indexes.counts[Flaw.INDEXES]
        found.examples[Flaw.INDEXES] = of_indexes.examples[Flaw.INDEXES]
    if Flaw.DATABASE in found.counts:
        return found, 0
    queued = 0
    if found.counts.keys() - {Flaw.INDEXES, Flaw.FORGOTTEN_TEXT}:
        with collection.transaction():
            queued = _mend_rows(collection, found, duplicate_threshold)
    if is_scrub_owed(collection):
        scrub(collection)
    return found, queued


def _mend_rows(collection: Collection, found: Findings, duplicate_threshold: float) -> int:
    db = collection.db
    remove_pages(db, found.rows[Flaw.PAGES])
    db.execute(f"DELETE FROM fetches WHERE seq IN {GIVEN}", listed(found.rows[Flaw.FETCHES]))
    _mend_jobs(db, found.rows[Flaw.JOBS])
    endings = Findings()
    check_endings(db, endings)
    queue_again(db, endings.rows[Flaw.LOST_PAGES])
    _finish_jobs(db, endings.rows[Flaw.UNFINISHED_PAGES])
    dispersion = _sign_again(collection)
    stranded = db.execute(f"SELECT id FROM {STRANDED_DUPLICATES} ORDER BY seq").fetchall()
    index = DuplicateIndex(collection.pages, threshold=duplicate_threshold)
    succeed(collection, (page_id for (page_id,) in stranded), index, dispersion)
    save_dispersion(collection, dispersion)
    for table, recount in RECOUNTS.items():
        db.execute(f"DELETE FROM {table}")
        db.execute(f"INSERT INTO {table} {recount}")
    db.execute("DELETE FROM frontier")
    db.execute("INSERT INTO frontier SELECT 0, coalesce(max(arrival), 0) + 1 FROM jobs")
    settle_totals(collection)
    return len(endings.rows[Flaw.LOST_PAGES])


def _mend_jobs(db: sqlite3.Connection, ids: set[int]) -> None:
    """A job goes by its page's URL if it has a page, and otherwise by its own."""
    for job_id, stored in db.execute(
        f"""SELECT id, CAST(coalesce(pages.url, jobs.url) AS BLOB)
            FROM jobs LEFT JOIN pages USING (id) WHERE id IN {GIVEN}""",
        listed(ids),
    ).fetchall():
        url = web_url(stored.decode(errors="replace"))
        statement = "UPDATE OR IGNORE jobs SET id = ?, url = ?, host = ? WHERE id = ?"
        if url and db.execute(statement, (url_id(url), url, _host(db, url), job_id)).rowcount:
            continue
        db.execute("DELETE FROM jobs WHERE id = ?", (job_id,))


def _finish_jobs(db: sqlite3.Connection, ids: set[int]) -> None:
    """The pages are whole, so they need not be fetched again."""
    release_jobs(db, ids)
    for page_id, url in db.execute(
        f"SELECT id, url FROM pages WHERE id IN {GIVEN}", listed(ids)
    ).fetchall():
        db.execute(
            """INSERT INTO jobs (id, kind, state, host, url, arrival, depth, seed, parent, on_topic)
               SELECT id, 0, 4, ?, url, 0, depth, seed, parent, status IN ('kept', 'duplicate')
               FROM pages WHERE id = ?
               ON CONFLICT DO UPDATE SET state = 4, on_topic = excluded.on_topic""",
            (_host(db, url), page_id),
        )


def _host(db: sqlite3.Connection, url: str) -> str:
    """The URL's host, which has its rows from now on."""
    host = host_of(url)
    db.execute("INSERT OR IGNORE INTO hosts (host, site) VALUES (?, ?)", (host, site_of(host)))
    db.execute("INSERT OR IGNORE INTO sites (site) VALUES (?)", (site_of(host),))
    return host


def _sign_again(collection: Collection) -> Dispersion:
    db, dispersion = collection.db, Dispersion()
    db.execute("DELETE FROM signatures")
    db.execute("DELETE FROM bands")
    for (page_id,) in db.execute("SELECT id FROM pages WHERE status = 'kept'"):
        if len(words := word_hashes(collection.pages.text_of(page_id))):
            put_signature(db, page_id, signature_of(shingles_of(words)))
            dispersion.add(words)
    return dispersion

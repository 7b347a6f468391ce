"""Joins one collection's tables into another's, and settles their duplicates and removals."""

import sqlite3
import time
from collections.abc import Callable, Iterator

from seedcrawl.analysis.duplicates import DuplicateIndex, Original
from seedcrawl.core.jobs import JobState, Kind
from seedcrawl.storage.blocks import Blocks, copy_blocks
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.edits import ORDER, remove_steps
from seedcrawl.storage.maintenance.assets import join_assets, remove_responses
from seedcrawl.storage.maintenance.forget import (
    detach_leads,
    forget,
    plan_removal,
    remove_idle_hosts,
    remove_mentions,
    remove_robots,
)
from seedcrawl.storage.maintenance.forgotten import Forgotten
from seedcrawl.storage.maintenance.promote_duplicates import promote_duplicates
from seedcrawl.storage.maintenance.removal import (
    GIVEN,
    listed,
    remove_jobs,
    remove_pages,
    side_jobs,
)
from seedcrawl.storage.maintenance.scrub import owe_scrub
from seedcrawl.storage.precision import SAMPLES
from seedcrawl.storage.recent import DROUGHT, LAST_DROUGHT
from seedcrawl.storage.seeds import SEED_COLUMNS
from seedcrawl.storage.signatures import put_signature, remove_signature

_AGE = "(SELECT fetched_at FROM fetches WHERE seq = fetch), id"
_UNSIGNED = "status = 'kept' AND id NOT IN (SELECT page FROM signatures)"
_IN_DOUBT = """status = 'duplicate' AND (duplicate_of IN (SELECT id FROM contested) OR NOT EXISTS (
    SELECT 1 FROM pages AS kept WHERE id = pages.duplicate_of AND status = 'kept'))"""

# What every collection may have noted for itself, and no other should take over.
_PRIVATE = (
    "shared crawl",
    "collection id",
    "dispersion",
    "scrub owed",
    "untouched since",
    DROUGHT,
    LAST_DROUGHT,
    SAMPLES,
    ORDER,
)
_JOB = """id, host, url, merit, support, sightings, depth, seed, parent, detour, from_barren,
    evidence, redirects, due, deaths, source"""
_BETTER = "excluded.merit + excluded.support / excluded.sightings > merit + support / sightings"
_JOIN_JOB = f"""
INSERT INTO jobs (kind, state, arrival, {_JOB}) VALUES ({Kind.FETCH}, ?, ?{", ?" * 16})
ON CONFLICT DO UPDATE SET
    merit = iif({_BETTER}, excluded.merit, merit),
    support = iif({_BETTER}, excluded.support, support),
    sightings = iif({_BETTER}, excluded.sightings, sightings),
    evidence = iif({_BETTER}, excluded.evidence, evidence),
    seed = iif(excluded.depth < depth, excluded.seed, seed),
    parent = iif(excluded.depth < depth, excluded.parent, parent),
    depth = min(depth, excluded.depth),
    detour = min(detour, excluded.detour),
    from_barren = min(from_barren, excluded.from_barren),
    deaths = max(deaths, excluded.deaths),
    source = iif(excluded.source IS NULL, NULL, source)
WHERE state != {JobState.DONE}
"""
# The next run cuts a failing host's wait short, so a wait that was asked for outranks it.
_LONGER = """(excluded.failures = 0 AND excluded.ready_at > ?1, excluded.ready_at)
    > (failures = 0 AND ready_at > ?1, ready_at)"""
_JOIN_HOST = f"""
INSERT INTO hosts
    (rested, host, site, ready_at, rest, in_flight, detour_credit, delay, strikes, failures)
VALUES (0, ?2, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET
    rested = iif({_LONGER}, 0, rested),
    ready_at = iif({_LONGER}, excluded.ready_at, ready_at),
    rest = iif({_LONGER}, excluded.rest, rest),
    failures = iif({_LONGER}, excluded.failures, failures),
    in_flight = max(in_flight, excluded.in_flight),
    detour_credit = max(detour_credit, excluded.detour_credit),
    delay = coalesce(max(delay, excluded.delay), delay, excluded.delay),
    strikes = max(strikes, excluded.strikes)
"""
# Copies of one collection share their past, so adding the scores up would count it twice.
_JOIN_HINT_SCORE = """
REPLACE INTO hint_scores SELECT ?1, ?2, ?3, ?4, ?5 WHERE ?2 + ?3 + ?4 + ?5 > (
    SELECT total(announced + false_alarms + unannounced + quiet) FROM hint_scores WHERE site = ?1
)
"""


StoredJudge = tuple[object, ...]
"""A model, a threshold and a topic, as the table of judges has them."""


def is_used(collection: Collection) -> bool:
    """Returns whether the collection has a topic, a record or a queued URL."""
    query = f"SELECT 1 FROM pages UNION ALL SELECT 1 FROM jobs WHERE kind = {Kind.FETCH} LIMIT 1"
    return bool(collection.recall("topic") or collection.db.execute(query).fetchall())


def newest_judge(collection: Collection) -> StoredJudge | None:
    query = "SELECT model, threshold, topic FROM judges ORDER BY after DESC LIMIT 1"
    return next(iter(collection.db.execute(query).fetchall()), None)


def pages_with_judges(collection: Collection) -> Iterator[tuple[int, StoredJudge | None]]:
    """Yields each page's id in stored order, with its judge if that is not the previous page's."""
    db, previous = collection.db, None
    for page_id, after in db.execute(
        "SELECT id, (SELECT max(after) FROM judges WHERE after < seq) FROM pages ORDER BY seq"
    ):
        query = "SELECT model, threshold, topic FROM judges WHERE after = ?"
        yield page_id, None if after == previous else db.execute(query, (after,)).fetchone()
        previous = after


def put_judge(collection: Collection, judge: StoredJudge | None) -> None:
    """Notes that the pages stored from now on were judged this way. None changes nothing."""
    if judge:
        after = collection.pages.last_seq()
        collection.db.execute("DELETE FROM judges WHERE after >= ?", (after,))
        if judge != newest_judge(collection):
            collection.db.execute("INSERT INTO judges VALUES (?, ?, ?, ?)", (after, *judge))


def join_tables(source: Collection, target: Collection) -> None:
    """Joins all but the pages into the target. Doing it twice changes nothing.

    The caller owns the transaction, and rebuilds the frontier afterwards.
    """
    theirs, ours = source.db, target.db
    copy_blocks(theirs, ours)
    remove_steps(ours)
    applied = theirs.execute("SELECT * FROM applied_labels")
    ours.executemany("INSERT OR IGNORE INTO applied_labels VALUES (?)", applied)
    seed = f"id, batch, {SEED_COLUMNS}"
    ours.executemany(
        f"INSERT OR IGNORE INTO seeds ({seed}) VALUES (?{', ?' * seed.count(',')})",
        theirs.execute(f"SELECT {seed} FROM seeds ORDER BY seq"),
    )
    _take_newer(theirs, ours, "labels", by="labelled_at")
    _take_newer(theirs, ours, "site_rules", by="read_at")
    join_notes(theirs, ours)
    # A strategy's snapshot is through the number of pages that it has learnt from.
    _take_newer(theirs, ours, "snapshots", by="through", where="name != 'dispersion'")
    ours.executemany(_JOIN_HINT_SCORE, theirs.execute("SELECT * FROM hint_scores"))
    join_assets(theirs, ours)
    _take_newer(theirs, ours, "robots_files", by="fetched_at")
    _join_queues(theirs, ours)
    _join_meta(source, target)


def join_notes(theirs: sqlite3.Connection, ours: sqlite3.Connection) -> None:
    """Joins what a worker keeps in its own folder: traps, probes and robots.txt rules."""
    ours.executemany(
        "INSERT OR IGNORE INTO traps VALUES (?)", theirs.execute("SELECT * FROM traps")
    )
    _take_newer(theirs, ours, "probes", by="checked_at")
    _take_newer(theirs, ours, "robots", by="fetched_at")


def _take_newer(
    theirs: sqlite3.Connection, ours: sqlite3.Connection, table: str, by: str, where: str = "TRUE"
) -> None:
    rows = theirs.execute(f"SELECT * FROM {table} WHERE {where}")
    columns = [column[0] for column in rows.description]
    ours.executemany(
        f"""INSERT INTO {table} ({", ".join(columns)}) VALUES ({", ".join("?" * len(columns))})
            ON CONFLICT DO UPDATE SET {", ".join(f"{c} = excluded.{c}" for c in columns[1:])}
            WHERE excluded.{by} > {by}""",
        rows,
    )


def _join_queues(theirs: sqlite3.Connection, ours: sqlite3.Connection) -> None:
    """Joins the frontiers. A URL that both have keeps its better score and its shorter path."""
    ours.executemany(
        _JOIN_HOST,
        theirs.execute(
            """SELECT ?, host, site, ready_at, rest, in_flight, detour_credit, delay, strikes,
               failures FROM hosts""",
            (time.time(),),
        ),
    )
    [last_arrival] = ours.execute("SELECT coalesce(max(arrival) + 1, 0) FROM jobs")
    query = f"""SELECT iif(state = {JobState.LEASED}, {JobState.QUEUED}, state), arrival + ?, {_JOB}
        FROM jobs WHERE kind = {Kind.FETCH}"""
    ours.executemany(_JOIN_JOB, theirs.execute(query, last_arrival))


def _join_meta(source: Collection, target: Collection) -> None:
    """Gives the target those of the source's notes that it lacks."""
    for key, value in source.db.execute("SELECT key, value FROM meta"):
        if key.startswith("chosen from "):
            target.remember(key, max(source.recall(key), target.recall(key, 0)))
        elif key not in _PRIVATE:
            target.db.execute("INSERT OR IGNORE INTO meta VALUES (?, ?)", (key, value))


class MergedDuplicates:
    """Finds the duplicates among the pages of merged collections.

    The page that was fetched first stays kept, so the order of the sources does not matter.

    A page keeps its seq, which says what judged it. The caller recounts the pages.
    """

    def __init__(self, collection: Collection, threshold: float) -> None:
        self._collection = collection
        self._db = collection.db
        self._index = DuplicateIndex(collection.pages, threshold=threshold)
        self._db.execute("CREATE TEMP TABLE contested (id INTEGER PRIMARY KEY)")

    def note_other_version(self, page_id: int) -> None:
        """Notes that a page came in two versions. Its duplicates may repeat the one that lost."""
        self._db.execute("INSERT OR IGNORE INTO contested VALUES (?)", (page_id,))

    def settle(self, on_progress: Callable[[int, int], None]) -> None:
        """Signs and compares the kept pages that came with the merge, then checks duplicates."""
        for page_id, _ in self._oldest_first(_UNSIGNED, on_progress):
            self._admit(page_id)
        for page_id, seq in self._oldest_first(_IN_DOUBT, on_progress):
            promote_duplicates(self._collection, [page_id], self._index)
            self._db.execute("UPDATE pages SET seq = ? WHERE id = ?", (seq, page_id))
        self._db.execute("DROP TABLE contested")

    def _oldest_first(
        self, condition: str, on_progress: Callable[[int, int], None]
    ) -> Iterator[tuple[int, int]]:
        db = self._db
        pages = f"SELECT id, seq FROM pages WHERE {condition} ORDER BY {_AGE}"
        db.execute(f"CREATE TEMP TABLE turns AS {pages}")
        [(total,)] = db.execute("SELECT count(*) FROM turns")
        for done, row in enumerate(db.execute("SELECT id, seq FROM turns ORDER BY rowid"), 1):
            yield row
            on_progress(done, total)
        db.execute("DROP TABLE turns")

    def _admit(self, page_id: int) -> None:
        words = self._collection.pages.compared_words(page_id)
        while isinstance(claim := self._index.claim(page_id, words), Original):
            query = f"SELECT id FROM pages WHERE id IN (?, ?) ORDER BY {_AGE}"
            [(older,), (newer,)] = self._db.execute(query, (page_id, claim.page_id))
            remove_signature(self._db, newer)
            self._db.execute(
                "UPDATE pages SET status = 'duplicate', duplicate_of = ?, reason = ? WHERE id = ?",
                (older, claim.reason, newer),
            )
            if newer == page_id:
                return
        if claim:
            put_signature(self._db, page_id, claim)
        self._index.settle(page_id)


def remove_blocked(collection: Collection) -> int:
    """Removes all that is blocked, and returns the number of records removed.

    The caller sees to their duplicates and to the totals.
    """
    db, blocks = collection.db, Blocks(collection.db)
    if not (blocks.sites() or blocks.url_count()):
        return 0

    def blocked_in(*sources: str) -> set[int]:
        rows = db.execute(" UNION ALL ".join(f"SELECT id, url FROM {each}" for each in sources))
        return {row_id for row_id, url in rows if blocks.refusal(url)}

    records, hosts = _remove(collection, blocked_in("pages", "labels", "seeds", "probes"))
    # A shelved link waits for its block to be lifted.
    hosts |= remove_jobs(
        db, blocked_in(f"jobs WHERE kind = {Kind.FETCH} AND state != {JobState.SHELVED}")
    )
    known = db.execute(
        "SELECT host FROM hosts UNION SELECT host FROM robots UNION SELECT host FROM site_rules"
    )
    on_blocked_sites = {host for (host,) in known if blocks.site_covering(host)}
    remove_robots(db, on_blocked_sites)
    remove_idle_hosts(db, hosts | on_blocked_sites)
    return records


def remove_forgotten(collection: Collection, forgotten: Forgotten) -> int:
    """Removes what was forgotten, as ``remove_blocked`` does.

    A page that was fetched again since loses only its earlier versions.
    """
    db = collection.db
    records, hosts = _remove(collection, forgotten.unwanted(db))
    if fetches := forgotten.outdated_fetches(db):
        owe_scrub(collection)
        described = db.execute(f"SELECT id FROM pages WHERE fetch IN {GIVEN}", listed(fetches))
        remove_pages(db, ids := [page_id for (page_id,) in described])
        db.execute(f"DELETE FROM fetches WHERE seq IN {GIVEN}", listed(fetches))
        records += len(ids)
    remove_idle_hosts(db, hosts)
    return records


def remove_unwanted_assets(collection: Collection, forgotten: Forgotten) -> None:
    """Removes the assets that are blocked or forgotten, or whose pages were."""
    blocks = Blocks(collection.db)

    def is_unwanted(url: str, fetched_at: float) -> bool:
        return bool(blocks.refusal(url)) or forgotten.outdates(url, fetched_at)

    if remove_responses(collection.db, is_unwanted):
        owe_scrub(collection)


def remove_from_cache(cache: Collection, merged: Collection, duplicate_threshold: float) -> None:
    """Forgets in a scout's or comparison's cache what the merged collection forgot or blocks.

    The caller scrubs the cache afterwards, if that is owed.
    """
    db, blocks = cache.db, Blocks(merged.db)
    (forgotten := Forgotten()).learn_from(merged.db)
    outdated = listed(forgotten.outdated_fetches(db))
    ids = {
        page for (page,) in db.execute(f"SELECT page FROM fetches WHERE seq IN {GIVEN}", outdated)
    }
    ids |= {page for page, url in db.execute("SELECT id, url FROM pages") if blocks.refusal(url)}
    if ids := ids | forgotten.unwanted(db):
        with cache.transaction():
            forget(cache, plan_removal(cache, ids), duplicate_threshold)


def unqueue_forgotten(collection: Collection, forgotten: Forgotten) -> None:
    """Removes forgotten URLs from a rebuilt queue, which has every link of the stored pages."""
    remove_idle_hosts(collection.db, remove_jobs(collection.db, forgotten.unwanted(collection.db)))


def _remove(collection: Collection, ids: set[int]) -> tuple[int, set[str]]:
    """Removes the URLs, and returns the number of records and the hosts that lost URLs."""
    if not ids:
        return 0, set()
    db = collection.db
    owe_scrub(collection)
    removal = plan_removal(collection, ids)
    detach_leads(db, removal.ids, removal.leads)
    remove_mentions(collection, removal.ids)
    remove_pages(db, removal.ids | removal.leads.lost)
    hosts = remove_jobs(db, removal.ids | removal.leads.lost | side_jobs(db, removal.ids))
    return removal.statuses.total() + removal.redirects, hosts

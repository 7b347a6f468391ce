"""The SQL that rebuilds a SQLite frontier from its collection's pages."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count

from seedcrawl.core.config.catalogue import Limits
from seedcrawl.core.config.values import UNLIMITED
from seedcrawl.core.jobs import MERIT_OF_UNLINKED, Job, JobState, Kind, Link, Yield
from seedcrawl.core.page import Page, Status
from seedcrawl.core.urls import host_of, site_of, url_id, www_twin
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.copying import FINISHED
from seedcrawl.storage.counts import RECOUNTS
from seedcrawl.storage.database import schema
from seedcrawl.storage.figures import PLACES_SPENT
from seedcrawl.storage.frontier.hosts import Hosts
from seedcrawl.storage.frontier.overflow import Overflow

# Only minima and maxima, so a second replay changes nothing. ?1 is this replay's first arrival.
_SIGHT = f"""
INSERT INTO jobs (id, kind, state, host, arrival,
    url, merit, support, depth, seed, parent, detour, from_barren, evidence, source)
VALUES (?2, {Kind.FETCH}, {JobState.QUEUED}, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET
    merit = iif(arrival >= ?1 OR excluded.merit >= 1000, max(merit, excluded.merit), merit),
    from_barren = iif(arrival >= ?1, min(from_barren, excluded.from_barren), from_barren),
    sightings = sightings + (arrival >= ?1),
    source = CASE WHEN source IS NULL OR excluded.source IS NULL THEN NULL
        WHEN (excluded.detour, excluded.depth) < (detour, depth)
        THEN excluded.source ELSE source END,
    seed = iif(excluded.depth < depth, excluded.seed, seed),
    parent = iif(excluded.depth < depth, excluded.parent, parent),
    depth = min(depth, excluded.depth),
    detour = min(detour, excluded.detour)
WHERE state != {JobState.DONE}
"""

# A redirect is free if it stays on its site and was the first to lead to its target. That is
# taken to be so when the two have one parent.
_SITES_SPENT = f"""
UPDATE sites SET spent = paid FROM (
    SELECT site, sum(requests) AS paid FROM (
        SELECT site, count(*) AS requests FROM pages
        WHERE counted OR format IN ('sitemap', 'feed') GROUP BY site
        UNION ALL
        SELECT site, count(*) - max(site = site_of_url(redirects_to)
            AND parent IS (SELECT parent FROM jobs WHERE id = url_id(redirects_to)))
        FROM pages WHERE redirects_to IS NOT NULL GROUP BY site, url_id(redirects_to)
        UNION ALL
        SELECT site, 1 FROM jobs JOIN hosts USING (host) WHERE admitted = 1 AND kind = {Kind.FETCH}
    ) GROUP BY site
) AS bill WHERE sites.site = bill.site
"""


@contextmanager
def long_transaction(collection: Collection) -> Iterator[None]:
    """Runs a transaction whose sorts and temporary tables may outgrow memory."""
    db = collection.db
    db.execute("PRAGMA temp_store = FILE")
    try:
        with collection.transaction():
            yield
    finally:
        db.execute("PRAGMA temp_store = MEMORY")
    db.execute("PRAGMA wal_checkpoint(PASSIVE)")


def scratch_database() -> sqlite3.Connection:
    """Opens an empty database in memory, with a collection's tables."""
    db = sqlite3.connect(":memory:")
    db.executescript(schema())
    return db


class FrontierTables:
    """Writes what a replay of stored pages finds into the frontier's tables.

    ``limits`` are those of the collection's last run. The caller owns the transaction.
    """

    def __init__(self, db: sqlite3.Connection, limits: Limits | None) -> None:
        self._db = db
        self._limits = limits
        self._hosts = Hosts(db, limits.site_budget if limits else UNLIMITED)
        [(self._first_arrival,)] = db.execute("SELECT coalesce(max(arrival) + 1, 0) FROM jobs")
        self._arrivals = count(self._first_arrival)

    @contextmanager
    def rebuilding(self) -> Iterator[None]:
        """Clears what the block's replay of every page works out again, then recounts the rest."""
        db = self._db
        db.execute(
            f"""UPDATE jobs SET state = {JobState.QUEUED}, on_topic = NULL, attempts = 0
                WHERE kind = {Kind.FETCH} AND state = {JobState.DONE}
                AND NOT EXISTS (SELECT 1 FROM pages WHERE pages.id = jobs.id AND {FINISHED})"""
        )
        db.execute("DELETE FROM site_links")
        db.execute("DELETE FROM put_aside")
        db.execute(
            """UPDATE sites
               SET spent = 0, linkers = 0, spam_linkers = 0, new_pages = 0, spam_pages = 0"""
        )
        self._hosts.register(host for (host,) in db.execute("SELECT DISTINCT host FROM jobs"))
        db.execute("INSERT OR IGNORE INTO sites (site) SELECT site FROM hosts")
        yield
        self._apply_limits()
        _recount(db)
        _keep_crawl_delays(db)
        if self._limits:
            Overflow(db, self._limits).trim(time.time() + self._limits.max_wait)
        self._hosts.refresh_all()
        db.execute("DELETE FROM meta WHERE key IN ('shared crawl', 'collection id')")
        db.execute("DELETE FROM unshared")

    @contextmanager
    def extending(self) -> Iterator[None]:
        """Ranks the jobs that the block's replay of some pages adds."""
        yield
        self._apply_limits()
        self._db.execute(
            "UPDATE frontier SET arrivals = max(arrivals, (SELECT max(arrival) + 1 FROM jobs))"
        )
        self._hosts.refresh_all()

    def seed_urls(self) -> list[str]:
        return [url for (url,) in self._db.execute("SELECT url FROM seeds ORDER BY seq")]

    def page_count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM pages").fetchone()[0])

    def job_count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM jobs").fetchone()[0])

    def pages_by_depth(self) -> Iterator[tuple[int, bool]]:
        """Yields each page's id, and whether its URL is finished, nearest to a seed first."""
        return self._db.execute(f"SELECT id, {FINISHED} FROM pages ORDER BY depth, seq")

    def judgement(self, page_id: int) -> tuple[Status, float | None]:
        """Returns a stored page's status and relevance."""
        query = "SELECT status, relevance FROM pages WHERE id = ?"
        [(status, relevance)] = self._db.execute(query, (page_id,))
        return Status(status), relevance

    def add(self, links: Iterable[Link]) -> None:
        rows = [
            (self._first_arrival, url_id(link.url), host_of(link.url), next(self._arrivals), *link)
            for link in links
        ]
        self._hosts.register({row[2] for row in rows})
        self._db.executemany(_SIGHT, rows)

    def job_of(self, page: Page) -> Job:
        """Returns the page's job, and adds one if no stored page links to it."""
        query = "SELECT merit, detour, from_barren, redirects FROM jobs WHERE id = ?"
        if (row := self._db.execute(query, (page.job_id,)).fetchone()) is None:
            self.add([Link(page.url, MERIT_OF_UNLINKED, 0.0, page.depth, page.seed, page.parent)])
        merit, detour, from_barren, redirects = row or (MERIT_OF_UNLINKED, 0, False, 0)
        return Job(
            id=page.job_id,
            kind=Kind.FETCH,
            url=page.url,
            priority=merit,
            depth=page.depth,
            seed=page.seed,
            parent=page.parent,
            detour=detour,
            from_barren=bool(from_barren),
            redirects=redirects,
        )

    def finish(self, job: Job, *, on_topic: bool) -> None:
        self._db.execute(
            f"""UPDATE jobs SET state = {JobState.DONE}, admitted = 0, evidence = NULL, due = NULL,
               source = NULL, on_topic = ? WHERE id = ?""",
            (on_topic, job.id),
        )

    def put_off(self, job: Job, status: Status) -> None:
        """Sets a failed URL aside, or shelves a refused one. The next run tries both."""
        state = JobState.DUE_LATER if status is Status.FAILED else JobState.SHELVED
        self._db.execute(
            "UPDATE jobs SET state = ?, due = 0, source = NULL WHERE id = ? AND arrival >= ?",
            (state, job.id, self._first_arrival),
        )

    def count_redirect(self, job: Job, target: str) -> None:
        """Gives a target that this replay has queued the number of redirects that led to it."""
        self._db.execute(
            f"""UPDATE jobs SET redirects = ?
                WHERE id = ? AND state != {JobState.DONE} AND arrival >= ?""",
            (job.redirects + 1, url_id(target), self._first_arrival),
        )

    def mark_seeded(self, host: str) -> None:
        self._db.execute("UPDATE sites SET seeds = max(seeds, 1) WHERE site = ?", (site_of(host),))

    def credit(self, host: str, page: Yield, linked_hosts: Iterable[str]) -> None:
        """Counts what a site's page was worth, and the site's first link to each other site."""
        site, is_spam = site_of(host), page is Yield.SPAM
        if is_spam or page is Yield.NEW:
            self._count(site, "spam_pages" if is_spam else "new_pages")
        for target in set(map(site_of, linked_hosts)) - {site}:
            statement = "INSERT OR IGNORE INTO site_links VALUES (?, ?)"
            if self._db.execute(statement, (site, target)).rowcount:
                self._count(target, "spam_linkers" if is_spam else "linkers")

    def _count(self, site: str, column: str) -> None:
        self._db.execute(f"UPDATE sites SET {column} = {column} + 1 WHERE site = ?", (site,))

    def _apply_limits(self) -> None:
        """Queues the jobs that are within the depth and detour limits, and holds the others."""
        if self._limits:
            self._db.execute(
                f"""UPDATE jobs
                    SET state = iif(depth > ?1 OR detour > ?2,
                        {JobState.TOO_FAR}, {JobState.QUEUED})
                    WHERE kind = {Kind.FETCH} AND state IN ({JobState.QUEUED}, {JobState.TOO_FAR})
                    AND NOT admitted
                    AND (state = {JobState.TOO_FAR}) != (depth > ?1 OR detour > ?2)""",
                (self._limits.max_depth, self._limits.max_detour),
            )


def _recount(db: sqlite3.Connection) -> None:
    db.create_function("url_id", 1, url_id, deterministic=True)
    db.create_function("site_of_url", 1, lambda url: site_of(host_of(url)), deterministic=True)
    db.execute(_SITES_SPENT)
    for table, recount in RECOUNTS.items():
        db.execute(f"DELETE FROM {table}")
        db.execute(f"INSERT INTO {table} {recount}")
    db.execute("DELETE FROM frontier")
    db.execute(
        f"INSERT INTO frontier SELECT ({PLACES_SPENT}), coalesce(max(arrival) + 1, 0) FROM jobs"
    )


def _keep_crawl_delays(db: sqlite3.Connection) -> None:
    """Rests each host for its Crawl-delay from its last stored fetch, whoever made that."""
    delays = dict(
        db.execute("SELECT host, max(crawl_delay) FROM robots WHERE crawl_delay > 0 GROUP BY host")
    )
    if not delays:
        return
    query = "SELECT url, fetched_at FROM fetches WHERE fetched_at > ?"
    for url, fetched_at in db.execute(query, (time.time() - max(delays.values()),)):
        if delay := delays.get(host := host_of(url)):
            db.execute(
                """UPDATE hosts SET ready_at = ?1, rest = ?2, rested = 0
                   WHERE host IN (?3, ?4) AND ready_at < ?1""",
                (fetched_at + delay, delay, host, www_twin(host)),
            )

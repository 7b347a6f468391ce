"""The URLs and sites that a collection must never request again, and those that it forgot."""

import json
import sqlite3
from collections.abc import Iterable, Set
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from seedcrawl.core.jobs import JobState
from seedcrawl.core.urls import host_of, url_id
from seedcrawl.storage import database

_STRUCK = "struck out"


class SharedBlocks(NamedTuple):
    """The sites, and the ids of the URLs, that are blocked for a whole crawl in Redis."""

    sites: frozenset[str] = frozenset()
    ids: frozenset[int] = frozenset()


class Blocks:
    """Reads and changes a collection's blocks.

    A URL is kept as its id alone, so a block leaves no trace of what was forgotten. Sites are host
    names as ``urls.host_of`` gives them, and cover their subdomains.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._version: int | None = None
        self._sites: set[str] = set()
        self._shared_sites: Set[str] = frozenset()
        self._shared_ids: Set[int] = frozenset()
        self._catch_up()
        self._has_urls = bool(db.execute("SELECT 1 FROM blocked_urls LIMIT 1").fetchone())

    def refusal(self, url: str) -> str | None:
        """Returns why the URL may not be requested, or None if it may."""
        if site := self.site_covering(host_of(url)):
            return f"its site, {site}, is blocked"
        query = "SELECT 1 FROM blocked_urls WHERE id = ?"
        if (self._shared_ids and url_id(url) in self._shared_ids) or (
            self._has_urls and self._db.execute(query, (url_id(url),)).fetchone()
        ):
            return "it was blocked by seedcrawl forget, or struck out as a seed"
        return None

    def latest_refusal(self, url: str) -> str | None:
        """Returns ``refusal`` after reading any sites that another process has blocked.

        A running crawl needs it, since ``seedcrawl serve`` blocks sites without the crawl's lock.
        """
        self._catch_up()
        return self.refusal(url)

    def set_shared(self, sites: Set[str], ids: Set[int]) -> None:
        """Also refuses what other collections of a shared crawl have blocked. It is not stored."""
        self._shared_sites, self._shared_ids = sites, ids

    def site_covering(self, host: str) -> str | None:
        """Returns the blocked site that is the host or a domain above it, if there is one."""
        while host and (self._sites or self._shared_sites):
            if host in self._sites or host in self._shared_sites:
                return host
            host = host.partition(".")[2]
        return None

    def block_url(self, url: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO blocked_urls VALUES (?)", (url_id(url),))
        self._has_urls = True

    def block_site(self, site: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO blocked_sites VALUES (?)", (site,))
        self._sites.add(site)

    def unblock_url(self, url: str) -> bool:
        """Lifts the URL's own block. Returns False if it had none."""
        statement = "DELETE FROM blocked_urls WHERE id = ?"
        return bool(self._db.execute(statement, (url_id(url),)).rowcount)

    def unblock_site(self, site: str) -> bool:
        """Lifts the site's own block. Returns False if it had none."""
        self._sites.discard(site)
        return bool(self._db.execute("DELETE FROM blocked_sites WHERE site = ?", (site,)).rowcount)

    def unblock_all(self) -> None:
        self._db.execute("DELETE FROM blocked_urls")
        self._db.execute("DELETE FROM blocked_sites")
        self._sites.clear()

    def queue_unblocked(self) -> None:
        """Queues again the URLs that only a lifted block held back. They have no record."""
        held = self._db.execute(
            f"""SELECT id, url FROM jobs
                WHERE state = {JobState.SHELVED} AND id NOT IN (SELECT id FROM pages)"""
        )
        freed = [(job_id,) for job_id, url in held.fetchall() if not self.refusal(url)]
        statement = f"UPDATE jobs SET state = {JobState.QUEUED} WHERE id = ?"
        if self._db.executemany(statement, freed).rowcount > 0:
            self._db.execute(
                """UPDATE meta SET value = json_set(value, '$.stop', 'upkeep')
                   WHERE key = 'last run' AND json_extract(value, '$.stop') = 'finished'"""
            )

    def sites(self) -> list[str]:
        return sorted(self._sites)

    def url_ids(self) -> list[int]:
        return [each for (each,) in self._db.execute("SELECT id FROM blocked_urls")]

    def url_count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM blocked_urls").fetchone()[0])

    def _catch_up(self) -> None:
        """Reads the blocked sites again if another connection has committed since."""
        [(version,)] = self._db.execute("PRAGMA data_version")
        if version != self._version:
            self._version = version
            self._sites = {site for (site,) in self._db.execute("SELECT site FROM blocked_sites")}


def store_site_block(
    directory: Path, host: str, *, blocked: bool, despite_wider: bool = False
) -> str | None:
    """Sets or lifts a block in one short transaction, without a running crawl's lock.

    If a wider site's block still covers the host, it changes nothing and returns that site.
    """
    with closing(database.connect(directory, writable=True)) as db:
        db.execute("BEGIN IMMEDIATE")
        blocks = Blocks(db)
        if blocked:
            blocks.block_site(host)
        else:
            blocks.unblock_site(host)
            if not despite_wider and (wider := blocks.site_covering(host)):
                return wider
        blocks.queue_unblocked()
        db.execute("COMMIT")
    return None


def note_strikes(db: sqlite3.Connection, urls: Iterable[str]) -> None:
    """Notes that these URLs are blocked only as seeds that were struck out."""
    db.execute("REPLACE INTO meta VALUES (?, ?)", (_STRUCK, json.dumps(sorted(map(url_id, urls)))))


def is_only_struck(db: sqlite3.Connection, url: str) -> bool:
    """Whether the URL was struck out as a seed, and has not been forgotten since."""
    query = """SELECT 1 FROM meta, json_each(meta.value) AS struck WHERE meta.key = ?
        AND struck.value = ? AND struck.value NOT IN (SELECT id FROM forgotten)"""
    return db.execute(query, (_STRUCK, url_id(url))).fetchone() is not None


def lift_url_blocks(directory: Path, urls: Iterable[str]) -> None:
    """Lifts the URLs' own blocks in one short transaction, without a running crawl's lock."""
    with closing(database.connect(directory, writable=True)) as db:
        db.execute("BEGIN IMMEDIATE")
        blocks = Blocks(db)
        for url in urls:
            blocks.unblock_url(url)
        blocks.queue_unblocked()
        db.execute("COMMIT")


def copy_blocks(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    """Blocks in ``target`` every URL and site that is blocked in ``source``."""
    for table in ("blocked_urls", "blocked_sites"):
        rows = source.execute(f"SELECT * FROM {table}")
        target.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?)", rows)


def forgotten_ids(db: sqlite3.Connection) -> list[int]:
    """Returns the hashes of the URLs and sites that were forgotten."""
    return [each for (each,) in db.execute("SELECT id FROM forgotten")]


def forgotten_mark(db: sqlite3.Connection) -> object:
    """Returns a value that changes whenever more is forgotten."""
    return db.execute("SELECT count(*), max(forgotten_at) FROM forgotten").fetchone()

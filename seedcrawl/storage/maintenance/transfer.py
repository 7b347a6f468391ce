"""Reads what Redis must know of a collection, and stores a queue that comes back from Redis."""

import sqlite3
import time
from collections import abc
from itertools import islice
from typing import Any, NamedTuple

from seedcrawl.core.jobs import (
    MERIT_OF_UNLINKED,
    SEED_MERIT,
    HostHistory,
    JobState,
    Kind,
    Link,
    Pace,
)
from seedcrawl.core.page import SITEMAPS_AND_FEEDS
from seedcrawl.core.urls import host_of, url_id
from seedcrawl.storage.copying import FINISHED
from seedcrawl.storage.figures import Tally
from seedcrawl.storage.frontier.hosts import WAIT_LEFT
from seedcrawl.storage.maintenance.removal import GIVEN, listed
from seedcrawl.storage.redis.calls import id_bytes, id_number
from seedcrawl.storage.redis.view import FrontierView, StoredHost

_AT_A_TIME = 1000
_PAGE = "id, pages.url, site, status, subtopic, counted, redirects_to IS NOT NULL, format"
_LINK = "url, merit, support / sightings, depth, seed, parent, detour, from_barren"
_UNFINISHED = f"kind = {Kind.FETCH} AND state != {JobState.DONE}"
_PUT_JOB = f"""
INSERT OR IGNORE INTO jobs (kind, id, state, due, host, evidence, url, merit, support, sightings,
    arrival, depth, seed, parent, detour, from_barren, attempts, redirects, deaths, source)
VALUES ({Kind.FETCH}, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
"""
_PUT_HOST = """
INSERT INTO hosts (rested, host, site, ready_at, rest, delay, strikes, failures)
VALUES (0, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET rested = 0, ready_at = excluded.ready_at, delay = excluded.delay,
    rest = excluded.rest, strikes = excluded.strikes, failures = excluded.failures
"""


class FinishedPage(NamedTuple):
    """The record of a URL that the crawl is done with."""

    id: int
    url: str
    site: str
    tally: Tally


def finished_pages(db: sqlite3.Connection) -> abc.Iterator[FinishedPage]:
    """Yields every page whose job is done, in stored order."""
    query = f"""SELECT {_PAGE} FROM pages JOIN jobs USING (id)
        WHERE state = {JobState.DONE} ORDER BY seq"""
    return map(_finished_page, db.execute(query))


def finished_among(db: sqlite3.Connection, ids: abc.Collection[int]) -> abc.Iterator[FinishedPage]:
    """Yields those of these pages that are finished. It needs no jobs, which a worker lacks."""
    query = f"SELECT {_PAGE} FROM pages WHERE id IN {GIVEN} AND {FINISHED}"
    return map(_finished_page, db.execute(query, listed(ids)))


def _finished_page(row: tuple[Any, ...]) -> FinishedPage:
    page_id, url, site, status, subtopic, counted, is_redirect, format_name = row
    tally = Tally(status, subtopic, counted, is_redirect, format_name in SITEMAPS_AND_FEEDS)
    return FinishedPage(page_id, url, site, tally)


def links_to_pages(db: sqlite3.Connection, ids: abc.Collection[int]) -> abc.Iterator[Link]:
    """Yields the links that would queue these pages again. A damaged URL gives none."""
    for page_id, url, is_seed, *origin in db.execute(
        f"""SELECT id, url, id IN (SELECT id FROM seeds), depth, seed, parent FROM pages
            WHERE id IN {GIVEN} ORDER BY seq""",
        listed(ids),
    ):
        if isinstance(url, str) and url.isascii() and url_id(url) == page_id:
            yield Link(url, SEED_MERIT if is_seed else MERIT_OF_UNLINKED, 0.0, *origin)


def queued_links(db: sqlite3.Connection) -> abc.Iterator[Link]:
    """Yields a link for each URL that is still to be fetched, with the strategy's evidence."""
    query = f"SELECT {_LINK}, evidence, source FROM jobs WHERE {_UNFINISHED} ORDER BY arrival"
    return (Link(*row) for row in db.execute(query))


def notes_put_aside(db: sqlite3.Connection) -> abc.Iterator[tuple[bytes, int, float, int, bool]]:
    """Yields the note of each page with links put aside, as the step ``put_aside`` takes it."""
    for page, links, ranks, detour, from_barren in db.execute("SELECT * FROM put_aside"):
        yield id_bytes(page), links, ranks, detour, bool(from_barren)


def last_arrival(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(arrival), -1) FROM jobs").fetchone()[0])


def links_queued_after(db: sqlite3.Connection, arrival: int) -> abc.Iterator[Link]:
    """Yields a link for each URL that has joined the queue since ``last_arrival`` gave that."""
    query = f"SELECT {_LINK} FROM jobs WHERE {_UNFINISHED} AND arrival > ? ORDER BY arrival"
    return (Link(*row) for row in db.execute(query, (arrival,)))


def resting_hosts(db: sqlite3.Connection) -> abc.Iterator[Pace]:
    """Yields the wait and the history of each host that may not be asked yet."""
    for host, wait, delay, strikes, failures in db.execute(
        f"SELECT host, {WAIT_LEFT}, delay, strikes, failures FROM hosts WHERE ready_at > :now",
        {"now": time.time()},
    ):
        yield Pace(host, wait, 1, HostHistory(delay, strikes), failures)


def site_links(db: sqlite3.Connection) -> abc.Iterator[tuple[str, str]]:
    """Yields each pair of sites of which the first links to the second."""
    return db.execute("SELECT source, target FROM site_links")


def save_waits(db: sqlite3.Connection, hosts: abc.Iterable[tuple[str, StoredHost]]) -> None:
    """Stores the hosts of a private Redis. It is on this machine, so its times hold as they are."""
    db.executemany(
        _PUT_HOST,
        (
            (
                *(name, host.site.decode(), host.ready_at, max(0.0, host.ready_at - time.time())),
                *(host.delay or None, host.strikes, host.failures),
            )
            for name, host in hosts
        ),
    )


def copy_queue(db: sqlite3.Connection, view: FrontierView) -> None:
    """Replaces the collection's unfinished jobs by the URLs that Redis has queued."""
    db.execute(f"DELETE FROM jobs WHERE kind != {Kind.FETCH} OR state != {JobState.DONE}")
    fetches = ((key, job) for key, job in view.jobs() if job.kind == Kind.FETCH)
    while part := list(islice(fetches, _AT_A_TIME)):
        rows = [
            (
                *(id_number(key), JobState.QUEUED if job.state == JobState.LEASED else job.state),
                0 if job.state == JobState.DUE_LATER else None,
                *(host_of(job.url), evidence, job.url),
                *(job.merit, job.support, job.sightings, job.arrival, job.depth, job.seed),
                *(job.parent, job.detour, job.from_barren, job.attempts, job.redirects, job.deaths),
                job.source,
            )
            for (key, job), evidence in zip(
                part, view.evidence([key for key, _ in part]), strict=True
            )
        ]
        db.executemany(_PUT_JOB, rows)


class Revisions:
    """Changes to pages that are committed here, and that Redis has yet to be told of."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, packed: abc.Iterable[bytes]) -> None:
        self._db.executemany("INSERT INTO unshared VALUES (NULL, ?)", ((one,) for one in packed))

    def oldest(self, limit: int) -> list[tuple[int, bytes]]:
        """Returns the first revisions, each after its id."""
        return self._db.execute("SELECT * FROM unshared ORDER BY id LIMIT ?", (limit,)).fetchall()

    def remove_through(self, last: int) -> None:
        self._db.execute("DELETE FROM unshared WHERE id <= ?", (last,))

    def clear(self) -> None:
        self._db.execute("DELETE FROM unshared")

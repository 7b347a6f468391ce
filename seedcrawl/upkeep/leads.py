"""The queued links that pages led to, and which of them no other page leads to."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from seedcrawl._zstd import zstd
from seedcrawl.collection.copying import FINISHED
from seedcrawl.strategies.evidence import Evidence
from seedcrawl.upkeep.redirects import redirects
from seedcrawl.upkeep.rows import GIVEN, listed
from seedcrawl.urls import host_of, url_id


@dataclass(frozen=True)
class Leads:
    """``parents`` gives each link that stays a page that also has it."""

    lost: set[int]
    parents: dict[int, int]


def leads_from(db: sqlite3.Connection, ids: set[int]) -> Leads:
    rows = db.execute(
        # In a worker's collection, a job may have been fetched since its row was written.
        f"""SELECT id, host, sightings > 1 OR attempts OR state IN (1, 2) FROM jobs
            WHERE kind = 0 AND state != 4 AND parent IN {GIVEN} AND id NOT IN {GIVEN}
                AND id NOT IN (SELECT id FROM seeds)
                AND NOT EXISTS (SELECT 1 FROM pages WHERE pages.id = jobs.id AND {FINISHED})""",
        listed(ids),
    ).fetchall()
    return leads_among(db, ids, rows)


def leads_among(db: sqlite3.Connection, ids: set[int], rows: list[tuple[int, str, bool]]) -> Leads:
    """A row is a queued link of these pages, its host, and whether it may have been seen twice."""
    lost = {job_id for job_id, _, _ in rows}
    # A redirect that stays is never fetched again, so its target has no other way in.
    lost -= {target for source, target in redirects(db) if source not in ids}
    # Only a link that was seen twice, or was not counting its sightings, needs the long search.
    doubtful = {job_id: host for job_id, host, seen_again in rows if seen_again and job_id in lost}
    parents = _other_parents(db, ids, doubtful) if doubtful else {}
    return Leads(lost - parents.keys(), parents)


def detach_leads(db: sqlite3.Connection, ids: set[int], leads: Leads) -> None:
    """Links that stay queued get their other parent, and lose the words of the pages' anchors."""
    db.executemany("UPDATE jobs SET parent = ?2 WHERE id = ?1", leads.parents.items())
    for linked in linked_from(db, ids):
        for job_id, stored in db.execute(
            f"SELECT id, evidence FROM jobs WHERE id IN {GIVEN} AND evidence IS NOT NULL",
            listed(linked),
        ).fetchall():
            bare = without_anchors(stored)
            db.execute("UPDATE jobs SET evidence = ? WHERE id = ?", (bare, job_id))


def linked_from(db: sqlite3.Connection, ids: set[int]) -> Iterator[list[int]]:
    """The links of each fetch of these pages."""
    return (list(map(url_id, urls)) for _, urls in _links(db, f"page IN {GIVEN}", ids))


def without_anchors(evidence: bytes) -> bytes:
    [bare] = Evidence.unpack([evidence])._replace(labels=[""]).pack()
    return bare


def _other_parents(db: sqlite3.Connection, ids: set[int], wanted: dict[int, str]) -> dict[int, int]:
    hosts = set(wanted.values())
    parents: dict[int, int] = {}
    for page_id, urls in _links(db, f"page NOT IN {GIVEN}", ids):
        for url in urls:
            if host_of(url) in hosts and url_id(url) in wanted:
                parents.setdefault(url_id(url), page_id)
        if len(parents) == len(wanted):
            break
    return parents


def _links(db: sqlite3.Connection, where: str, ids: set[int]) -> Iterator[tuple[int, list[str]]]:
    for page_id, packed in db.execute(
        f"SELECT page, links FROM fetches WHERE {where}", listed(ids)
    ):
        links = json.loads(zstd.decompress(packed))
        yield page_id, [url for url, _, rel in links if "nofollow" not in rel]

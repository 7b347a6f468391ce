"""Forgets URLs and sites in one collection, with all that was derived from them."""

import json
import re
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from seedcrawl.analysis.duplicates import DuplicateIndex
from seedcrawl.core.jobs import JobState, Kind
from seedcrawl.core.urls import host_of, url_id
from seedcrawl.core.words import word_hashes
from seedcrawl.core.zstd import zstd
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.copying import FINISHED
from seedcrawl.storage.edits import remove_steps
from seedcrawl.storage.evidence import without_anchors
from seedcrawl.storage.figures import current_dispersion
from seedcrawl.storage.maintenance.assets import count_stored, remove_assets, unneeded_assets
from seedcrawl.storage.maintenance.promote_duplicates import duplicates_of, promote_duplicates
from seedcrawl.storage.maintenance.removal import (
    GIVEN,
    listed,
    remove_jobs,
    remove_pages,
    save_dispersion,
    settle_totals,
    side_jobs,
)
from seedcrawl.storage.maintenance.scrub import owe_scrub
from seedcrawl.storage.maintenance.targets import Targets
from seedcrawl.storage.redirects import redirects, with_sources

_QUEUED = f"""jobs WHERE kind = {Kind.FETCH} AND state != {JobState.DONE}
    AND NOT EXISTS (SELECT 1 FROM pages WHERE pages.id = jobs.id AND {FINISHED})"""


@dataclass(frozen=True)
class Leads:
    """The queued links that were found on pages which are being removed.

    ``lost`` go with them. ``parents`` gives each link that stays another page that has it.
    """

    lost: set[int]
    parents: dict[int, int]


def _leads_from(db: sqlite3.Connection, ids: set[int]) -> Leads:
    rows = db.execute(
        # In a worker's collection, a job may have been fetched since its row was written.
        f"""SELECT id, host,
                sightings > 1 OR attempts OR state IN ({JobState.LEASED}, {JobState.DUE_LATER})
            FROM jobs WHERE kind = {Kind.FETCH} AND state != {JobState.DONE}
                AND parent IN {GIVEN} AND id NOT IN {GIVEN} AND id NOT IN (SELECT id FROM seeds)
                AND NOT EXISTS (SELECT 1 FROM pages WHERE pages.id = jobs.id AND {FINISHED})""",
        listed(ids),
    ).fetchall()
    return leads_among(db, ids, rows)


def leads_among(db: sqlite3.Connection, ids: set[int], rows: list[tuple[int, str, bool]]) -> Leads:
    """Sorts the queued links of these pages into those that are lost and those that stay.

    A row is a link's id, its host, and whether it may have been seen twice.
    """
    lost = {job_id for job_id, _, _ in rows}
    # A redirect that stays is never fetched again, so its target has no other way in.
    lost -= {target for source, target in redirects(db) if source not in ids}
    # Only a link that was seen twice, or was not counting its sightings, needs the long search.
    doubtful = {job_id: host for job_id, host, seen_again in rows if seen_again and job_id in lost}
    parents = _other_parents(db, ids, doubtful) if doubtful else {}
    return Leads(lost - parents.keys(), parents)


def detach_leads(db: sqlite3.Connection, ids: set[int], leads: Leads) -> None:
    """Gives the links that stay queued their other parent, and drops these pages' anchor text."""
    db.executemany("UPDATE jobs SET parent = ?2 WHERE id = ?1", leads.parents.items())
    db.execute(f"UPDATE jobs SET source = NULL WHERE source IN {GIVEN}", listed(ids))
    for linked in linked_from(db, ids):
        for job_id, stored in db.execute(
            f"SELECT id, evidence FROM jobs WHERE id IN {GIVEN} AND evidence IS NOT NULL",
            listed(linked),
        ).fetchall():
            bare = without_anchors(stored)
            db.execute("UPDATE jobs SET evidence = ? WHERE id = ?", (bare, job_id))


def linked_from(db: sqlite3.Connection, ids: set[int]) -> Iterator[list[int]]:
    """Yields the ids of the links in each fetch of these pages."""
    return (list(map(url_id, urls)) for _, urls in _links(db, f"page IN {GIVEN}", ids))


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


def remove_mentions(collection: Collection, ids: set[int]) -> None:
    """Removes these URLs from labels, seeds, hints, probes, topics and the scout's state."""
    db = collection.db
    for table in ("labels", "applied_labels", "seeds"):
        db.execute(f"DELETE FROM {table} WHERE id IN {GIVEN}", listed(ids))
    remove_steps(db)
    db.execute(f"DELETE FROM hints WHERE listing IN {GIVEN}", listed(ids))
    db.execute(
        f"""DELETE FROM hint_scores
            WHERE site NOT IN (SELECT site FROM pages WHERE id NOT IN {GIVEN})""",
        listed(ids),
    )

    def is_gone(url: str | None) -> bool:
        return url is not None and url_id(url) in ids

    probes = db.execute("SELECT id, target FROM probes")
    stale = [probe_id for probe_id, target in probes if probe_id in ids or is_gone(target)]
    db.execute(f"DELETE FROM probes WHERE id IN {GIVEN}", listed(stale))
    _remove_from_topics(collection, is_gone)
    _remove_from_hives(collection, is_gone)


def _remove_from_topics(collection: Collection, is_gone: Callable[[str | None], bool]) -> None:
    """Removes examples from stored judges. The user's topic keeps their URLs, without text."""
    for after, stored in collection.db.execute("SELECT after, topic FROM judges").fetchall():
        topic = json.loads(stored)
        for examples in _sides(topic):
            examples[:] = [example for example in examples if not is_gone(example.get("url"))]
        statement = "UPDATE judges SET topic = ? WHERE after = ?"
        collection.db.execute(statement, (json.dumps(topic), after))
    if topic := collection.recall("topic"):
        for examples in _sides(topic):
            for example in examples:
                if is_gone(example.get("url")):
                    example.pop("title", None)
                    example.pop("text", None)
        collection.remember("topic", topic)


def _sides(topic: dict[str, Any] | None) -> list[list[dict[str, str]]]:
    return list((topic or {}).get("examples", {}).values())


def _remove_from_hives(collection: Collection, is_gone: Callable[[str | None], bool]) -> None:
    """Removes URLs from the scout's state, in the form that ``Hive.to_dict`` gives it."""
    for (key,) in collection.db.execute(
        "SELECT key FROM meta WHERE key GLOB 'hive of *'"
    ).fetchall():
        hive = collection.recall(key)
        for bees in hive["bees"].values():
            bees[:] = [bee for bee in bees if not is_gone(bee["url"])]
        for finds in hive["best"].values():
            finds[:] = [
                [url, fitness, None if is_gone(via) else via]
                for url, fitness, via in finds
                if not is_gone(url)
            ]
        collection.remember(key, hive)


def is_known(db: sqlite3.Connection, page_id: int) -> bool:
    """Returns whether the collection has a record, job, label, seed, probe or asset for the URL."""
    tables = ("pages", "jobs", "labels", "seeds", "probes", "assets")
    query = " UNION ALL ".join(f"SELECT 1 FROM {table} WHERE id = ?1" for table in tables)
    return db.execute(query, (page_id,)).fetchone() is not None


def hosts_on(db: sqlite3.Connection, targets: Targets) -> set[str]:
    """Returns the known hosts that the targets' sites cover."""
    tables = ("hosts", "robots", "robots_files", "site_rules", "assets")
    rows = db.execute(" UNION ".join(f"SELECT host FROM {table}" for table in tables))
    return {host for (host,) in rows if targets.covers_host(host)} if targets.sites else set()


def ids_on(db: sqlite3.Connection, targets: Targets) -> set[int]:
    """Returns every URL of the sites that is fetched, queued, labelled, probed or an asset."""
    if not targets.sites:
        return set()
    query = f"SELECT id FROM jobs WHERE kind = {Kind.FETCH} AND host IN {GIVEN}"
    ids = {job_id for (job_id,) in db.execute(query, listed(hosts_on(db, targets)))}
    # A worker's pages have no jobs.
    named = db.execute(
        """SELECT url FROM pages WHERE id NOT IN (SELECT id FROM jobs)
           UNION ALL SELECT url FROM labels UNION ALL SELECT url FROM seeds
           UNION ALL SELECT url FROM probes UNION ALL SELECT target FROM probes
           UNION ALL SELECT url FROM assets
           UNION ALL SELECT redirects_to FROM pages WHERE redirects_to IS NOT NULL"""
    )
    return ids | {url_id(url) for (url,) in named if targets.sites.match(url)}


def remove_robots(db: sqlite3.Connection, hosts: set[str]) -> None:
    """Removes the hosts' robots.txt and TDMRep rules, and all their jobs other than fetches."""
    for table in ("robots", "robots_files", "site_rules"):
        db.execute(f"DELETE FROM {table} WHERE host IN {GIVEN}", listed(hosts))
    db.execute(f"DELETE FROM jobs WHERE kind != {Kind.FETCH} AND host IN {GIVEN}", listed(hosts))


def remove_traps(db: sqlite3.Connection, targets: Targets) -> None:
    """Removes the sites' trap patterns from a worker's folder, which has no rows of sites."""
    patterns = [pattern for (pattern,) in db.execute("SELECT pattern FROM traps")]
    gone = [each for each in patterns if targets.covers_host(re.split("[ /]", each)[0])]
    db.execute(f"DELETE FROM traps WHERE pattern IN {GIVEN}", listed(gone))


def remove_idle_hosts(db: sqlite3.Connection, hosts: set[str]) -> None:
    """Removes those of the hosts that have no jobs, and the sites that this leaves empty.

    A host that is owed a wait stays, so that finding it again can't cut the wait short.
    """
    removed = db.execute(
        f"""DELETE FROM hosts WHERE host IN {GIVEN} AND ready_at <= ?2
            AND host NOT IN (SELECT host FROM jobs WHERE host IN {GIVEN}) RETURNING site""",
        (*listed(hosts), time.time()),
    ).fetchall()
    sites = {
        site
        for (site,) in removed
        if not db.execute("SELECT 1 FROM hosts WHERE site = ?", (site,)).fetchone()
    }
    for site in sites:
        _remove_site(db, site)
    db.execute(f"DELETE FROM site_links WHERE target IN {GIVEN}", listed(sites))


def _remove_site(db: sqlite3.Connection, site: str) -> None:
    # Which kind of linker it was is not stored, so a site stays suspect rather than be cleared.
    db.execute(
        """UPDATE sites SET linkers = max(0, linkers - 1),
               spam_linkers = max(0, spam_linkers - (linkers = 0))
           WHERE site IN (SELECT target FROM site_links WHERE source = ?)""",
        (site,),
    )
    db.execute("DELETE FROM site_links WHERE source = ?", (site,))
    db.execute("DELETE FROM sites WHERE site = ?", (site,))
    # A pattern is the site, then a space or a slash.
    db.execute(
        """DELETE FROM traps WHERE pattern >= ?1 || ' ' AND pattern < ?1 || '!'
           OR pattern >= ?1 || '/' AND pattern < ?1 || '0'""",
        (site,),
    )


@dataclass(frozen=True, kw_only=True)
class Removal:
    """What forgetting some URLs would remove.

    ``ids`` includes the redirects that lead to the URLs. ``duplicates`` lose their original.
    """

    ids: set[int]
    leads: Leads
    duplicates: list[int]
    statuses: Counter[str]
    redirects: int
    queued: int
    labels: int
    seeds: int
    assets: set[int]
    stored_assets: int


def plan_removal(collection: Collection, ids: set[int]) -> Removal:
    """Works out what forgetting these URLs would remove, and changes nothing."""
    db = collection.db
    ids = with_sources(db, ids)
    leads = _leads_from(db, ids)
    assets = unneeded_assets(db, ids)

    def count(rows: str) -> int:
        query = f"SELECT count(DISTINCT id) FROM {rows} AND id IN {GIVEN}"
        return int(db.execute(query, listed(ids)).fetchone()[0])

    statuses = db.execute(
        f"""SELECT status, count(*) FROM pages WHERE id IN {GIVEN} AND redirects_to IS NULL
            GROUP BY status""",
        listed(ids | leads.lost),
    )
    return Removal(
        ids=ids,
        leads=leads,
        duplicates=[page_id for page_id in duplicates_of(db, ids) if page_id not in ids],
        statuses=Counter(dict(statuses)),
        redirects=count("pages WHERE redirects_to IS NOT NULL"),
        queued=count(_QUEUED) + len(leads.lost),
        labels=count("labels WHERE TRUE"),
        seeds=count("seeds WHERE TRUE"),
        assets=assets,
        stored_assets=count_stored(db, assets),
    )


def forget(collection: Collection, removal: Removal, duplicate_threshold: float) -> list[int]:
    """Carries out a removal, and returns the duplicates that are now kept.

    Call it inside a transaction, and ``scrub`` afterwards.
    """
    db, ids = collection.db, removal.ids
    owe_scrub(collection)
    dispersion = current_dispersion(collection)
    kept = db.execute(f"SELECT id FROM pages WHERE status = 'kept' AND id IN {GIVEN}", listed(ids))
    for (page_id,) in kept:
        dispersion.remove(word_hashes(collection.pages.text_of(page_id)))
    # Any that are left are for a Redis that no longer has the crawl, and hold hashes of text.
    db.execute("DELETE FROM unshared")
    detach_leads(db, ids, removal.leads)
    remove_mentions(collection, ids)
    remove_pages(db, ids | removal.leads.lost)
    remove_assets(db, removal.assets)
    remove_idle_hosts(db, remove_jobs(db, ids | removal.leads.lost | side_jobs(db, ids)))
    index = DuplicateIndex(collection.pages, threshold=duplicate_threshold)
    promoted = promote_duplicates(collection, removal.duplicates, index, dispersion)
    save_dispersion(collection, dispersion)
    settle_totals(collection)
    return promoted

"""Finding all that a collection has of a site, and removing the rows of hosts with no URL left."""

import re
import sqlite3
import time

from seedcrawl.upkeep.rows import GIVEN, listed
from seedcrawl.upkeep.targets import Targets
from seedcrawl.urls import url_id


def hosts_on(db: sqlite3.Connection, targets: Targets) -> set[str]:
    rows = db.execute("SELECT host FROM hosts UNION SELECT host FROM robots")
    return {host for (host,) in rows if targets.covers_host(host)} if targets.sites else set()


def ids_on(db: sqlite3.Connection, targets: Targets) -> set[int]:
    """Every URL of the sites that is fetched, queued, labelled, a seed or a probed link."""
    if not targets.sites:
        return set()
    query = f"SELECT id FROM jobs WHERE kind = 0 AND host IN {GIVEN}"
    ids = {job_id for (job_id,) in db.execute(query, listed(hosts_on(db, targets)))}
    # A worker's pages have no jobs.
    named = db.execute(
        """SELECT url FROM pages WHERE id NOT IN (SELECT id FROM jobs)
           UNION ALL SELECT url FROM labels UNION ALL SELECT url FROM seeds
           UNION ALL SELECT url FROM probes UNION ALL SELECT target FROM probes
           UNION ALL SELECT redirects_to FROM pages WHERE redirects_to IS NOT NULL"""
    )
    return ids | {url_id(url) for (url,) in named if targets.sites.match(url)}


def remove_robots(db: sqlite3.Connection, hosts: set[str]) -> None:
    db.execute(f"DELETE FROM robots WHERE host IN {GIVEN}", listed(hosts))
    db.execute(f"DELETE FROM jobs WHERE kind != 0 AND host IN {GIVEN}", listed(hosts))


def remove_traps(db: sqlite3.Connection, targets: Targets) -> None:
    """For a worker's notes, which have no rows of hosts or sites to find them by."""
    patterns = [pattern for (pattern,) in db.execute("SELECT pattern FROM traps")]
    gone = [each for each in patterns if targets.covers_host(re.split("[ /]", each)[0])]
    db.execute(f"DELETE FROM traps WHERE pattern IN {GIVEN}", listed(gone))


def remove_idle_hosts(db: sqlite3.Connection, hosts: set[str]) -> None:
    """A host that is owed a wait stays, so that finding it again can't cut the wait short."""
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

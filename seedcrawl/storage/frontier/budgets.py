"""The SQLite frontier's limits: pages in all, pages for each site, and off-topic hops."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable
from contextlib import closing

from seedcrawl.core.config.catalogue import Limits
from seedcrawl.core.jobs import JobState, Kind, Yield
from seedcrawl.core.urls import site_of
from seedcrawl.storage.frontier.hosts import Hosts

_SEEDS_TRIED_AGAIN = 1000
_UNPLACED_SEEDS = f"""
SELECT id, host, site, min(earned, ?2) - spent AS room FROM (
    SELECT id, host FROM jobs INDEXED BY jobs_seeds
    WHERE state = {JobState.QUEUED} AND admitted = 0 AND merit >= 1000 AND {{among}}
    ORDER BY arrival LIMIT ?4
) CROSS JOIN hosts USING (host) CROSS JOIN sites USING (site) WHERE ready_at <= ?1 AND room > 0
"""


class Budgets:
    """Keeps the page limit and the sites' budgets.

    A fetch is admitted once, and keeps its place through the wait for robots.txt, retries and a
    redirect. So the best link gets the last place, not whichever link is ready first.
    """

    def __init__(self, db: sqlite3.Connection, hosts: Hosts, limits: Limits) -> None:
        self._db = db
        self._hosts = hosts
        self._limits = limits

    def pages_left(self) -> int:
        [(spent,)] = self._db.execute("SELECT spent FROM frontier")
        return self._limits.max_pages - int(spent)

    def set_limits(self, limits: Limits) -> None:
        self._limits = limits

    def has_room_for_links(self) -> bool:
        """Whether a place is left once every probe has become a seed."""
        query = f"""SELECT total(jobs) FROM job_counts
            WHERE kind = {Kind.PROBE} AND state != {JobState.DONE}"""
        return bool(self.pages_left() > self._db.execute(query).fetchone()[0])

    def admit(self, job_id: int, host: str) -> bool:
        """Gives a job its place, unless its site's budget is spent."""
        is_open, _ = self._site_state(site_of(host))
        if is_open:
            self._db.execute("UPDATE jobs SET admitted = 1 WHERE id = ?", (job_id,))
            self._spend(host, pages=1, budget=1)
        return is_open

    def admit_seeds(self, parked_after: float, *, new_from: int = 0) -> set[str]:
        """Reserves places for the queued seeds, oldest first, and returns their hosts.

        Of those that arrived before ``new_from`` it tries only the first, since a list may have
        left a million without a place.
        """
        hosts = self._admit_among(parked_after, "arrival < ?3", new_from, _SEEDS_TRIED_AGAIN)
        return hosts | self._admit_among(parked_after, "arrival >= ?3", new_from, -1)

    def _admit_among(self, parked_after: float, among: str, arrival: int, most: int) -> set[str]:
        if (places := self.pages_left()) <= 0:
            return set()
        admitted: dict[int, str] = {}
        taken: Counter[str] = Counter()
        query = _UNPLACED_SEEDS.format(among=among)
        values = (parked_after, self._limits.site_budget, arrival, most)
        with closing(self._db.execute(query, values)) as seeds:
            for job_id, host, site, room in seeds:
                if taken[site] < room:
                    taken[site] += 1
                    admitted[job_id] = host
                    if len(admitted) == places:
                        break
        self._db.executemany("UPDATE jobs SET admitted = 1 WHERE id = ?", zip(sorted(admitted)))
        self._db.execute("UPDATE frontier SET spent = spent + ?", (len(admitted),))
        for site, count in taken.items():
            self._count(site, "spent", count)
        return set(admitted.values())

    def refund(self, host: str, *, budget: bool = True) -> None:
        self._spend(host, pages=-1, budget=-budget)

    def release_host(self, host: str) -> None:
        """Frees the places of a host's fetches that are waiting."""
        released = self._db.execute(
            f"""UPDATE jobs SET admitted = 0
               WHERE admitted = 1 AND host = ? AND kind = {Kind.FETCH}
               AND state != {JobState.LEASED}""",
            (host,),
        ).rowcount
        if released:
            self._spend(host, pages=-released, budget=-released)

    def mark_seeded(self, hosts: Iterable[str]) -> None:
        for site in {site_of(host) for host in hosts}:
            self._count(site, "seeds", 1)

    def credit(self, host: str, page: Yield, linked_hosts: Iterable[str]) -> None:
        """Counts what a site's page was worth, and the site's first link to each other site."""
        site = site_of(host)
        if page in (Yield.NEW, Yield.SPAM):
            self._count(site, "new_pages" if page is Yield.NEW else "spam_pages", 1)
        if not (targets := {site_of(linked) for linked in linked_hosts} - {site}):
            return
        new = self._db.execute(
            "INSERT OR IGNORE INTO site_links SELECT ?, value FROM json_each(?) RETURNING target",
            (site, json.dumps(list(targets))),
        )
        if page is Yield.SPAM:
            for (target,) in new.fetchall():
                self._count(target, "spam_linkers", 1)
        elif linked := [target for (target,) in new]:
            self._count_linker(linked)

    def _count_linker(self, sites: list[str]) -> None:
        among, values = "site IN (SELECT value FROM json_each(?))", (json.dumps(sites),)
        query = f"SELECT site FROM sites WHERE {among} AND spent >= earned"
        had_run_out = self._db.execute(query, values).fetchall()
        self._db.execute(f"UPDATE sites SET linkers = linkers + 1 WHERE {among}", values)
        for (site,) in had_run_out:
            self._hosts.refresh_site(site)

    def _spend(self, host: str, *, pages: int, budget: int) -> None:
        self._db.execute("UPDATE frontier SET spent = spent + ?", (pages,))
        self._count(site_of(host), "spent", budget)

    def _count(self, site: str, column: str, change: int) -> None:
        before = self._site_state(site)
        self._db.execute(f"UPDATE sites SET {column} = {column} + ? WHERE site = ?", (change, site))
        after = self._site_state(site)
        if after[1] and not before[1]:
            # A suspect's fetches that wait for robots.txt go to the back with the rest.
            for (host,) in self._db.execute(
                "SELECT host FROM hosts WHERE site = ?", (site,)
            ).fetchall():
                self.release_host(host)
        if after != before:
            self._hosts.refresh_site(site)

    def _site_state(self, site: str) -> tuple[bool, bool]:
        """Whether the site has budget left, and whether it is under suspicion."""
        is_open, suspect = self._db.execute(
            "SELECT spent < min(earned, ?), suspect FROM sites WHERE site = ?",
            (self._limits.site_budget, site),
        ).fetchone() or (False, False)
        return bool(is_open), bool(suspect)


def extend_detour(db: sqlite3.Connection, host: str, limits: Limits, *, paid_off: bool) -> None:
    """Follows one more off-topic page's links for each on-topic page found behind such pages.

    An archive's index pages may all be off topic, and each lead to ten pages that are not.
    """
    if paid_off:
        db.execute("UPDATE hosts SET detour_credit = detour_credit + 1 WHERE host = ?", (host,))
    [(credit,)] = db.execute("SELECT detour_credit FROM hosts WHERE host = ?", (host,))
    held = f"state = {JobState.TOO_FAR} AND host = ?1 AND depth <= ?2"
    if (
        credit
        and db.execute(
            f"""UPDATE jobs SET state = {JobState.QUEUED}, detour = ?3
            WHERE {held} AND parent = (SELECT parent FROM jobs WHERE {held} LIMIT 1)""",
            (host, limits.max_depth, limits.max_detour),
        ).rowcount
    ):
        db.execute("UPDATE hosts SET detour_credit = detour_credit - 1 WHERE host = ?", (host,))

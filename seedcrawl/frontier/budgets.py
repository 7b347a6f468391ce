"""The SQLite frontier's page limit and site budgets.

A fetch is admitted once, and keeps its place through the wait for robots.txt, retries and a
redirect. So the best link gets the last place, not whichever link is ready first.
"""

import sqlite3

from seedcrawl.frontier.hosts import Hosts
from seedcrawl.frontier.jobs import Limits
from seedcrawl.urls import site_of


class Budgets:
    def __init__(self, db: sqlite3.Connection, hosts: Hosts, limits: Limits) -> None:
        self._db = db
        self._hosts = hosts
        self._limits = limits

    def pages_left(self) -> int:
        return self._limits.max_pages - int(
            self._db.execute("SELECT spent FROM frontier").fetchone()[0]
        )

    def has_room_for_links(self) -> bool:
        """Whether a place is left once every probe has become a seed."""
        probes = self._db.execute("SELECT total(jobs) FROM job_counts WHERE kind = 1").fetchone()
        return bool(self.pages_left() > probes[0])

    def admit(self, job_id: int, host: str) -> bool:
        """Give a job its place, unless its site's budget is spent."""
        if self._spent(site_of(host)) >= self._limits.site_budget:
            return False
        self._db.execute("UPDATE jobs SET admitted = 1 WHERE id = ?", (job_id,))
        self._spend(host, pages=1, budget=1)
        return True

    def admit_seeds(self, parked_after: float) -> set[str]:
        """Reserve places for the queued seeds, and return their hosts."""
        hosts: set[str] = set()
        seeds = self._db.execute(
            """SELECT id, jobs.host FROM jobs INDEXED BY jobs_seeds JOIN hosts USING (host)
               WHERE state = 0 AND admitted = 0 AND merit >= 1000 AND ready_at <= ?
               ORDER BY arrival""",
            (parked_after,),
        )
        for job_id, host in seeds.fetchall():
            if self.pages_left() <= 0:
                break
            if self.admit(job_id, host):
                hosts.add(host)
        return hosts

    def refund(self, host: str, *, budget: bool = True) -> None:
        self._spend(host, pages=-1, budget=-budget)

    def release_host(self, host: str) -> None:
        """Take back the places of a host's fetches that are waiting."""
        released = self._db.execute(
            """UPDATE jobs SET admitted = 0
               WHERE admitted = 1 AND host = ? AND kind = 0 AND state != 1""",
            (host,),
        ).rowcount
        self._spend(host, pages=-released, budget=-released)

    def _spent(self, site: str) -> int:
        row = self._db.execute("SELECT spent FROM sites WHERE site = ?", (site,)).fetchone()
        return 0 if row is None else int(row[0])

    def _spend(self, host: str, *, pages: int, budget: int) -> None:
        site = site_of(host)
        self._db.execute("UPDATE frontier SET spent = spent + ?", (pages,))
        [(spent,)] = self._db.execute(
            """INSERT INTO sites VALUES (?, ?)
               ON CONFLICT DO UPDATE SET spent = spent + excluded.spent RETURNING spent""",
            (site, budget),
        )
        limit = self._limits.site_budget
        if (spent >= limit) != (spent - budget >= limit):
            self._hosts.refresh_site(site)

"""The SQLite frontier's hosts: which one goes next, and when."""

import sqlite3
from collections.abc import Iterable

from seedcrawl.frontier.jobs import HostHistory, Pace
from seedcrawl.urls import site_of

_REFRESH = """
UPDATE hosts SET (best, best_arrival) = (
    SELECT rank, arrival FROM (
        SELECT rank, arrival, kind, admitted FROM jobs
        WHERE jobs.host = hosts.host AND state = 0 ORDER BY rank DESC, arrival LIMIT 1
    )
    WHERE kind = 2 OR robots_wanted = 0 AND (
        admitted OR coalesce((SELECT spent FROM sites WHERE sites.site = hosts.site), 0) < ?
    )
)
"""


class Hosts:
    """Keeps each host's first job beside its timing, so that a lease is two index look-ups."""

    def __init__(self, db: sqlite3.Connection, site_budget: int) -> None:
        self._db = db
        self._site_budget = site_budget

    def register(self, hosts: Iterable[str]) -> None:
        self._db.executemany(
            "INSERT OR IGNORE INTO hosts (host, site) VALUES (?, ?)",
            [(host, site_of(host)) for host in hosts],
        )

    def refresh(self, hosts: Iterable[str]) -> None:
        """Call after any change to the hosts' jobs."""
        self._db.executemany(
            _REFRESH + "WHERE host = ?", [(self._site_budget, host) for host in hosts]
        )

    def refresh_site(self, site: str) -> None:
        self._db.execute(_REFRESH + "WHERE site = ?", (self._site_budget, site))

    def refresh_all(self) -> None:
        self._db.execute(_REFRESH, (self._site_budget,))

    def wake(self, now: float) -> None:
        self._db.execute("UPDATE hosts SET rested = 1 WHERE rested = 0 AND ready_at <= ?", (now,))

    def first_ready(self, min_rank: float) -> tuple[str, HostHistory] | None:
        row = self._db.execute(
            """SELECT host, delay, strikes FROM hosts
               WHERE rested = 1 AND in_flight < slots AND best IS NOT NULL AND best >= ?
               ORDER BY best DESC, best_arrival LIMIT 1""",
            (min_rank,),
        ).fetchone()
        return None if row is None else (row[0], HostHistory(row[1], row[2]))

    def next_ready_at(self, min_rank: float) -> float | None:
        row = self._db.execute(
            """SELECT ready_at FROM hosts WHERE rested = 0 AND in_flight < slots AND best >= ?
               ORDER BY ready_at LIMIT 1""",
            (min_rank,),
        ).fetchone()
        return None if row is None else float(row[0])

    def ready_at(self, host: str) -> float:
        row = self._db.execute("SELECT ready_at FROM hosts WHERE host = ?", (host,)).fetchone()
        return float(row[0])

    def pace(self, pace: Pace, now: float) -> None:
        self._db.execute(
            """UPDATE hosts SET ready_at = max(ready_at, ?), rested = 0, slots = ?,
               delay = ?, strikes = ? WHERE host = ?""",
            (now + pace.wait, pace.slots, *pace.history, pace.host),
        )

    def count_in_flight(self, host: str, change: int) -> None:
        self._db.execute(
            "UPDATE hosts SET in_flight = in_flight + ? WHERE host = ?", (change, host)
        )

    def count_robots_wanted(self, host: str, change: int) -> None:
        self._db.execute(
            "UPDATE hosts SET robots_wanted = robots_wanted + ? WHERE host = ?", (change, host)
        )

    def restart(self, now: float, delay: float) -> None:
        """Forget the last run's requests. One that it left in flight may only just have ended."""
        self._db.execute(
            """UPDATE hosts SET ready_at = max(ready_at, ? + max(?, coalesce(delay, 0))),
               rested = 0 WHERE in_flight > 0""",
            (now, delay),
        )
        # One slot until the host answers, in case this run has a delay and the last had none.
        self._db.execute(
            """UPDATE hosts SET in_flight = 0, slots = 1, robots_wanted = 0
               WHERE in_flight > 0 OR slots > 1 OR robots_wanted > 0"""
        )

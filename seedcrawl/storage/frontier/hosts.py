"""Which host of the SQLite frontier goes next and when, and the rate that hosts share."""

import json
import random
import sqlite3
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple

from seedcrawl.core.config.catalogue import Limits
from seedcrawl.core.jobs import HostHistory, JobState, Kind, Pace
from seedcrawl.core.urls import site_of, www_twin

BURST = 2
"""Turns that may be taken early, so that a host which wakes a little soon keeps its place."""

_REMEMBERED_RATES = 50_000

WAIT_LEFT = "min(ready_at - :now, coalesce(rest, 1e12))"
"""The seconds that a host must still rest, also if the clock has been set back."""

# Most new links leave their host's rank as it is, and its rows in the indexes need no rewriting.
_CHANGED_RANKS = f"""
SELECT * FROM (
    SELECT iif(admitted, rank, rank - suspect * 3 - abs(rank) * ?2 * spent / min(earned, ?1))
        AS now, arrival, iif(id IS NULL, NULL, spent = 0) AS is_untried, hosts.host,
        best, best_arrival, untried
    FROM hosts LEFT JOIN sites USING (site) LEFT JOIN jobs ON id = (
            SELECT id FROM jobs WHERE host = hosts.host AND state = {JobState.QUEUED}
            ORDER BY rank DESC, arrival LIMIT 1
        ) AND sites.site IS NOT NULL AND (kind = {Kind.ROBOTS} OR robots_wanted = 0
            AND (kind = {Kind.SUBREQUEST} OR pages_held = 0)
            AND (admitted OR spent < min(earned, ?1)))
    WHERE {{among}}
) WHERE (now, arrival, is_untried) IS NOT (best, best_arrival, untried)
"""
# A new host takes up the pace of its twin, the same name with or without "www.".
_REGISTER = """
INSERT OR IGNORE INTO hosts (host, site, ready_at, rest, rested, in_flight, slots, delay, strikes)
SELECT ?1, ?2, iif(failures = 0, ready_at, 0), rest, iif(failures = 0, rested, 1),
    coalesce(in_flight, 0), coalesce(slots, 1), delay, coalesce(strikes, 0)
FROM (SELECT 1) LEFT JOIN hosts ON host = ?3
"""
_REMEMBERED = 20_000
_READY = "rested = 1 AND in_flight < slots AND best IS NOT NULL"


class ReadyHost(NamedTuple):
    name: str
    history: HostHistory
    failures: int


class Hosts:
    """Keeps each host's first job beside its timing, so that a lease is two index look-ups."""

    def __init__(self, db: sqlite3.Connection, site_budget: int) -> None:
        self._db = db
        self._site_budget = site_budget
        self._registered: set[str] = set()
        self._stale: set[str] | None = None
        self.fatigue = 0.0

    def register(self, hosts: Iterable[str]) -> None:
        if not (new := [host for host in hosts if host not in self._registered]):
            return
        rows = [(host, site_of(host), www_twin(host)) for host in new]
        if self._db.executemany(_REGISTER, rows).rowcount:
            sites = [(site,) for _, site, _ in rows]
            self._db.executemany("INSERT OR IGNORE INTO sites (site) VALUES (?)", sites)
        if len(self._registered) > _REMEMBERED:
            self.forget_registered()
        self._registered.update(new)

    def forget_registered(self) -> None:
        self._registered.clear()

    def refresh(self, hosts: Iterable[str]) -> None:
        """Ranks these hosts again. Call it after any change to their jobs."""
        if self._stale is not None:
            self._stale.update(hosts)
        elif names := list(hosts):
            self._rank("hosts.host IN (SELECT value FROM json_each(?3))", json.dumps(names))

    @contextmanager
    def refreshing_once(self) -> Iterator[None]:
        """Puts off every ``refresh`` until the block ends, so ranks in it may be out of date."""
        stale = self._stale = set()
        try:
            yield
        finally:
            self._stale = None
        self.refresh(stale)

    def refresh_site(self, site: str) -> None:
        self._rank("hosts.site = ?3", site)

    def refresh_all(self) -> None:
        self._rank("TRUE")

    def _rank(self, among: str, *values: str) -> None:
        query = _CHANGED_RANKS.format(among=among)
        rows = self._db.execute(query, (self._site_budget, self.fatigue, *values))
        if changed := [row[:4] for row in rows]:
            statement = "UPDATE hosts SET best = ?, best_arrival = ?, untried = ? WHERE host = ?"
            self._db.executemany(statement, changed)

    def wake(self, now: float) -> None:
        self._db.execute("UPDATE hosts SET rested = 1 WHERE rested = 0 AND ready_at <= ?", (now,))

    def first_ready(self, min_rank: float) -> ReadyHost | None:
        return self._first(
            f"WHERE {_READY} AND best >= ? ORDER BY best DESC, best_arrival", min_rank
        )

    def first_untried(self) -> ReadyHost | None:
        """Returns the best host of a site that has had no fetch. Suspects rank below 0."""
        return self._first(
            f"""INDEXED BY hosts_untried WHERE untried = 1 AND {_READY} AND best > ?
                AND (SELECT spent FROM sites WHERE sites.site = hosts.site) = 0
                ORDER BY best DESC""",
            0,
        )

    def _first(self, condition: str, min_rank: float) -> ReadyHost | None:
        query = f"SELECT host, delay, strikes, failures FROM hosts {condition} LIMIT 1"
        row = self._db.execute(query, (min_rank,)).fetchone()
        return None if row is None else ReadyHost(row[0], HostHistory(row[1], row[2]), row[3])

    def next_ready_at(self, min_rank: float) -> float | None:
        row = self._db.execute(
            """SELECT ready_at FROM hosts WHERE rested = 0 AND in_flight < slots AND best >= ?
               ORDER BY ready_at LIMIT 1""",
            (min_rank,),
        ).fetchone()
        return None if row is None else float(row[0])

    def has_work_coming(self, min_rank: float, before: float) -> bool:
        """Whether a request is out, or a host of this rank is ready or will be."""
        [(found,)] = self._db.execute(
            f"""SELECT EXISTS (SELECT 1 FROM job_counts
                WHERE state = {JobState.LEASED} AND jobs > 0)
                OR EXISTS (SELECT 1 FROM hosts WHERE {_READY} AND best >= ?1)
                OR EXISTS (SELECT 1 FROM hosts
                    WHERE rested = 0 AND ready_at <= ?2 AND best >= ?1)""",
            (min_rank, before),
        )
        return bool(found)

    def ready_at(self, host: str) -> float:
        row = self._db.execute("SELECT ready_at FROM hosts WHERE host = ?", (host,)).fetchone()
        return float(row[0])

    def resting_with(self, host: str, until: float) -> list[str]:
        """Returns those of the host and its twin that rest beyond this time."""
        query = "SELECT host FROM hosts WHERE host IN (?, ?) AND ready_at > ?"
        return [name for (name,) in self._db.execute(query, (host, www_twin(host), until))]

    def pace(self, pace: Pace, now: float) -> None:
        """Rests a host, and its twin unless the pace counts failures.

        A failure beside a Retry-After is not counted, or a restart would cut that wait short.
        """
        delay, strikes = pace.history or (None, None)
        twin = None if pace.failures else www_twin(pace.host)
        self._db.execute(
            """UPDATE hosts SET ready_at = max(ready_at, ?1), rest = max(ready_at, ?1) - ?7,
               rested = 0, slots = ?2,
               delay = coalesce(?3, delay), strikes = coalesce(?4, strikes),
               failures = CASE WHEN host != ?6 THEN iif(?4 > 0, 0, failures)
                   WHEN strikes > 0 AND ready_at > ?7
                       OR failures = 0 AND ready_at > ?7 + coalesce(2 * delay, 0) + 9 THEN 0
                   ELSE coalesce(?5, failures) END
               WHERE host IN (?6, ?8)""",
            (now + pace.wait, pace.slots, delay, strikes, pace.failures, pace.host, now, twin),
        )

    def put_off(self, host: str, until: float, now: float) -> None:
        statement = "UPDATE hosts SET ready_at = ?, rest = ?, rested = 0 WHERE host = ?"
        self._db.execute(statement, (until, until - now, host))

    def bound_waits(self, now: float) -> None:
        """Cuts each wait that was set while the clock was fast to what was asked."""
        self._db.execute("UPDATE hosts SET ready_at = ?1 + rest WHERE ready_at > ?1 + rest", (now,))

    def count_in_flight(self, host: str, change: int) -> None:
        """Counts a request against the host and its twin, whose slots it takes too."""
        self._db.execute(
            "UPDATE hosts SET in_flight = max(0, in_flight + ?) WHERE host IN (?, ?)",
            (change, host, www_twin(host)),
        )

    def count(self, host: str, column: Literal["robots_wanted", "pages_held"], change: int) -> None:
        self._db.execute(f"UPDATE hosts SET {column} = {column} + ? WHERE host = ?", (change, host))

    def restart(self, now: float, delay: float) -> None:
        """Forgets the last run's requests, and rests their hosts, as one may just have ended."""
        self.bound_waits(now)
        self._db.execute(
            """UPDATE hosts SET ready_at = max(ready_at, ?1 + max(?2, coalesce(delay, 0))),
               rest = max(ready_at - ?1, ?2, coalesce(delay, 0)), rested = 0 WHERE in_flight > 0""",
            (now, delay),
        )
        # One slot until the host answers, in case this run has a delay and the last had none.
        were_busy = self._db.execute(
            """UPDATE hosts SET in_flight = 0, slots = 1, robots_wanted = 0, pages_held = 0
               WHERE in_flight > 0 OR slots > 1 OR robots_wanted > 0 OR pages_held > 0
               RETURNING host"""
        )
        self.refresh(host for (host,) in were_busy.fetchall())
        # Each run gives a failing host a new chance. A wait that the host asked for stands.
        self._db.execute(
            """UPDATE hosts SET ready_at = min(ready_at, ? + max(?, coalesce(delay, 0))),
               failures = 0 WHERE failures > 0""",
            (now, delay),
        )


@dataclass(slots=True)
class _SharedRate:
    next_turn: float = 0.0
    last_promised: float = 0.0


class SharedRates:
    """Spaces the requests to hosts that have one site or one address.

    It is kept in memory: a restart forgets only a fraction of a delay, and addresses change.
    """

    def __init__(self, limits: Limits) -> None:
        self._interval = limits.shared_interval
        self._furthest = limits.max_wait / 2
        self._addresses: OrderedDict[str, str] = OrderedDict()
        self._rates: OrderedDict[str, _SharedRate] = OrderedDict()

    def address_of(self, host: str) -> str | None:
        return self._addresses.get(host)

    def locate(self, host: str, address: str) -> None:
        self._addresses[host] = address
        self._addresses.move_to_end(host)
        if len(self._addresses) > _REMEMBERED_RATES:
            self._addresses.popitem(last=False)

    def take_turn(self, host: str, now: float) -> float | None:
        """Returns None if the host may go now, or else when to come back, spread out in time."""
        rates = self._rates_of(host)
        for rate in rates:
            if rate.next_turn > now + BURST * self._interval:
                turn = max(rate.next_turn, rate.last_promised + self._interval)
                if turn > now + self._furthest:
                    return now + self._furthest * random.uniform(0.5, 1)
                rate.last_promised = turn
                return turn
        for rate in rates:
            rate.next_turn = max(rate.next_turn, now) + self._interval
        return None

    def return_turn(self, host: str) -> None:
        """Gives back a turn for which no request was made."""
        for rate in self._rates_of(host):
            rate.next_turn -= self._interval

    def forget_turns(self) -> None:
        self._rates.clear()

    def _rates_of(self, host: str) -> list[_SharedRate]:
        if not self._interval:
            return []
        rates = []
        for name in {site_of(host), self._addresses.get(host) or site_of(host)}:
            rates.append(self._rates.setdefault(name, _SharedRate()))
            self._rates.move_to_end(name)
        while len(self._rates) > _REMEMBERED_RATES:
            self._rates.popitem(last=False)
        return rates

"""Reading the SQLite frontier from outside a crawl, or beside one."""

import sqlite3
import time
from dataclasses import dataclass
from typing import NamedTuple

from seedcrawl.core.config.catalogue import Limits
from seedcrawl.core.jobs import JobState, Kind
from seedcrawl.core.urls import host_of, site_of, url_id
from seedcrawl.storage.frontier.hosts import WAIT_LEFT
from seedcrawl.storage.frontier.overflow import count_links


class QueueCounts(NamedTuple):
    """URLs not yet fetched: within the depth and detour limits, and beyond them."""

    queued: int
    too_deep: int


@dataclass(frozen=True, slots=True)
class Waiting:
    """A URL that is known but not done, and what keeps it waiting."""

    reason: str
    depth: int
    seed: int | None
    parent: int | None


class QueueView:
    """Answers questions about the queue, and changes nothing."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def counts(self) -> QueueCounts:
        query = f"SELECT state, jobs FROM job_counts WHERE kind = {Kind.FETCH}"
        jobs = dict(self._db.execute(query))
        states = (JobState.QUEUED, JobState.LEASED, JobState.DUE_LATER)
        queued = sum(jobs.get(state, 0) for state in states)
        return QueueCounts(queued, jobs.get(JobState.TOO_FAR, 0))

    def left(self) -> int:
        """Counts the URLs that are known and not done."""
        query = f"""SELECT total(jobs) FROM job_counts
            WHERE kind = {Kind.FETCH} AND state != {JobState.DONE}"""
        return int(self._db.execute(query).fetchone()[0])

    def put_aside(self) -> int:
        """Counts the links that a full queue has dropped. Several may lead to one URL."""
        return count_links(self._db, "put aside")

    def shelved(self) -> int:
        query = f"SELECT total(jobs) FROM job_counts WHERE state = {JobState.SHELVED}"
        return int(self._db.execute(query).fetchone()[0])

    def is_empty(self) -> bool:
        """Whether no URL was ever added."""
        query = f"SELECT 1 FROM jobs WHERE kind = {Kind.FETCH} LIMIT 1"
        return not self._db.execute(query).fetchone()

    def set_aside(self) -> int:
        query = f"SELECT count(*) FROM jobs WHERE state = {JobState.DUE_LATER}"
        return int(self._db.execute(query).fetchone()[0])

    def sites_out_of_budget(self, site_budget: int) -> int:
        """Counts the sites that have spent their budget and still have URLs queued."""
        [(sites,)] = self._db.execute(
            f"""SELECT count(*) FROM sites WHERE spent >= min(earned, ?) AND EXISTS (
               SELECT 1 FROM hosts JOIN jobs USING (host)
               WHERE site = sites.site AND state = {JobState.QUEUED})""",
            (site_budget,),
        )
        return int(sites)

    def is_out_of_budget(self, url: str, site_budget: int) -> bool:
        """Whether the URL has no place in its site's budget, and none is left."""
        query = """SELECT 1 FROM sites WHERE site = ? AND spent >= ?
            AND NOT EXISTS (SELECT 1 FROM jobs WHERE id = ? AND admitted)"""
        values = (site_of(host_of(url)), site_budget, url_id(url))
        return self._db.execute(query, values).fetchone() is not None

    def hosts_failing(self, times: int) -> dict[str, int]:
        """Returns the hosts with at least so many failures in a row, and how many each has."""
        query = "SELECT host, failures FROM hosts WHERE failures >= ?"
        return dict(self._db.execute(query, (times,)))

    def resting_hosts(
        self, longer_than: float, limit: int, *, failing: bool | None = None
    ) -> list[tuple[str, float]]:
        """Returns the hosts with work that must wait, soonest first, with the seconds left."""
        return self._db.execute(
            f"""SELECT host, {WAIT_LEFT} AS wait FROM hosts
               WHERE rested = 0 AND ready_at > :now + :least AND wait > :least
               AND coalesce((failures > 0) = :failing, TRUE)
               AND EXISTS (SELECT 1 FROM jobs
                   WHERE jobs.host = hosts.host AND state = {JobState.QUEUED})
               ORDER BY ready_at LIMIT :limit""",
            {"now": time.time(), "least": longer_than, "failing": failing, "limit": limit},
        ).fetchall()

    def waiting(self, url: str, limits: Limits) -> Waiting | None:
        """Returns why a URL has not been fetched, or None if it is done or unknown."""
        row = self._db.execute(
            f"""SELECT state, depth, detour, seed, parent FROM jobs
                WHERE id = ? AND state != {JobState.DONE}""",
            (url_id(url),),
        ).fetchone()
        if row is None:
            return None
        state, depth, detour, seed, parent = row
        if depth > limits.max_depth:
            reason = f"its depth of {depth} is beyond SEEDCRAWL_MAX_DEPTH ({limits.max_depth})"
        elif detour > limits.max_detour:
            reason = f"it lies behind {detour} off-topic pages, more than SEEDCRAWL_MAX_OFF_TOPIC"
        else:
            reason = self._obstacle(host_of(url), state, limits)
        return Waiting(reason, depth, seed, parent)

    def is_held(self, url: str, limits: Limits) -> bool:
        """Whether the URL is set aside or its host is parked."""
        return bool(
            self._db.execute(
                f"""SELECT 1 FROM jobs JOIN hosts USING (host)
                   WHERE id = :id AND ({WAIT_LEFT} > :longest
                       OR state = {JobState.DUE_LATER} AND NOT admitted)""",
                {"id": url_id(url), "now": time.time(), "longest": limits.max_wait},
            ).fetchone()
        )

    def _obstacle(self, host: str, state: int, limits: Limits) -> str:
        [(wait, failures, robots_wanted, site_spent, earned, spent)] = self._db.execute(
            f"""SELECT {WAIT_LEFT}, failures, robots_wanted, sites.spent, earned, frontier.spent
               FROM frontier, hosts JOIN sites USING (site) WHERE host = :host""",
            {"host": host, "now": time.time()},
        )
        if state == JobState.LEASED:
            return "it is being fetched, or was when the crawl stopped"
        if wait > limits.max_wait:
            if failures:
                return f"its host is parked after {failures} failures in a row"
            return "its host asked for a long wait, by Retry-After or Crawl-delay"
        if state == JobState.DUE_LATER:
            return (
                "its host or its robots.txt was out of reach or too busy; the next run tries again"
            )
        if robots_wanted:
            return "its robots.txt has not been read yet"
        if site_spent >= limits.site_budget:
            return f"its site has used up SEEDCRAWL_SITE_BUDGET ({limits.site_budget:,})"
        if site_spent >= earned:
            return f"its site has earned only {earned:,} fetches, by links and new on-topic pages"
        if spent >= limits.max_pages:
            return f"the crawl reached SEEDCRAWL_MAX_PAGES ({limits.max_pages:,}) first"
        return "its turn has not come yet"

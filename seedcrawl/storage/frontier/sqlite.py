"""The frontier in SQLite.

It lives in the collection's database, so that one commit ends a page. The caller owns the
transaction.
"""

import json
import math
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from seedcrawl.core.config.catalogue import Limits
from seedcrawl.core.jobs import (
    SEED_MERIT,
    TRAP_REASON,
    UNFINISHED,
    AwaitRobots,
    Done,
    Ending,
    Job,
    JobState,
    Kind,
    Known,
    Link,
    Located,
    Pace,
    Reach,
    Redirected,
    Retry,
    SetAside,
    Shelve,
    Steering,
    Yield,
    ends_without_request,
)
from seedcrawl.core.urls import host_of, origin_of, site_of, url_id
from seedcrawl.storage.frontier.budgets import Budgets, extend_detour
from seedcrawl.storage.frontier.hosts import Hosts, ReadyHost, SharedRates
from seedcrawl.storage.frontier.overflow import Overflow

# Kinds and states are written into the statements, and not bound, because SQLite only uses a
# partial index whose condition it can read in the query. The ranks are those of frontier.sql.
_MERITS = {Kind.SUBREQUEST: 1500, Kind.REVISIT: 1200, Kind.ASSET: 1150}
# Plain integers, which sqlite3 binds faster than members of an enum.
_QUEUED, _TOO_FAR = JobState.QUEUED.value, JobState.TOO_FAR.value
_ADMITTED_RANK = 1900
_LOWEST_TRUSTED_RANK = 0
_SHELVED_WORTH_ASKING_AGAIN = 2000

_JOB_FIELDS = (
    *("id", "url", "subject", "depth", "seed", "parent", "detour", "from_barren", "evidence"),
    *("attempts", "redirects", "deaths", "priority"),
)
_FIRST_JOB = f"""
SELECT admitted, kind, {", ".join(_JOB_FIELDS[:-1])}, merit + support / sightings
FROM jobs WHERE host = ? AND state = {JobState.QUEUED} ORDER BY rank DESC, arrival LIMIT 1
"""
_DUE_BY = f"state = {JobState.DUE_LATER} AND due <= ?"
_IN_A_TRAP = f"reason GLOB '{TRAP_REASON}*'"
# The reason names the family, so each gets its share.
_TRAP_SAMPLES = f"""
SELECT id FROM jobs CROSS JOIN pages USING (id) WHERE state = {JobState.SHELVED} AND {_IN_A_TRAP}
ORDER BY row_number() OVER (PARTITION BY site, reason ORDER BY random()), random()
LIMIT {_SHELVED_WORTH_ASKING_AGAIN}
"""
_SIGHT = f"""
INSERT INTO jobs (id, kind, state, host, arrival,
    url, merit, support, depth, seed, parent, detour, from_barren, evidence, source)
VALUES (?, {Kind.FETCH}, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET
    merit = iif(excluded.evidence IS NULL OR merit >= 1000,
        max(merit, excluded.merit), excluded.merit),
    support = iif(excluded.evidence IS NULL, support + excluded.support, 0),
    evidence = coalesce(excluded.evidence, evidence),
    sightings = sightings + 1,
    source = CASE WHEN source IS NULL OR excluded.source IS NULL THEN NULL
        WHEN (excluded.state, excluded.detour, excluded.depth) < (state, detour, depth)
        THEN excluded.source ELSE source END,
    state = iif(state = {JobState.SHELVED} AND from_barren <= excluded.from_barren,
        {JobState.SHELVED}, min(state, excluded.state)),
    seed = iif(excluded.depth < depth, excluded.seed, seed),
    parent = iif(excluded.depth < depth, excluded.parent, parent),
    depth = min(depth, excluded.depth),
    detour = min(detour, excluded.detour),
    from_barren = min(from_barren, excluded.from_barren)
WHERE state IN ({JobState.QUEUED}, {JobState.TOO_FAR}, {JobState.SHELVED})
"""


class SqliteFrontier:
    """Owns the seen URLs, their priorities, the budgets and each host's next allowed time.

    It is for the one process that holds the collection's lock. It implements ``Queue``, and
    ``crawl.leases.Leases`` has the contract of its other methods.
    """

    def __init__(
        self, db: sqlite3.Connection, limits: Limits, clock: Callable[[], float] = time.time
    ) -> None:
        self._db = db
        self._limits = limits
        self._clock = clock
        self._hosts = Hosts(db, limits.site_budget)
        self._budgets = Budgets(db, self._hosts, limits)
        self._shared_rates = SharedRates(limits)
        self.overflow = Overflow(db, limits)
        self._leased: set[int] = set()
        self._held: set[int] = set()
        self._cookies: dict[int, str] = {}
        self._last_leased_at = clock()
        self._steering = Steering()
        self._since_exploring = 0
        self.floor = 0.0

    def restart(self, delay: float, *, died: bool = False, as_before: bool = False) -> None:
        """Requeues what the last run held, and applies this run's limits and delay.

        ``as_before`` says that neither the settings nor the tables have changed since that run,
        which spares a pass over the whole queue.
        """
        with self._hosts.refreshing_once():
            self._hosts.restart(self._clock(), delay)
            self._requeue_leases(died=died, as_before=as_before)
            self._hosts.refresh(self._requeue(_DUE_BY, math.inf))
            if not as_before or self._shelved() <= _SHELVED_WORTH_ASKING_AGAIN:
                self._hosts.refresh(self._requeue(f"state = {JobState.SHELVED}"))
            else:
                self._hosts.refresh(self._requeue(f"id IN ({_TRAP_SAMPLES})"))
            self._hosts.refresh(self._budgets.admit_seeds(self._parked_after()))
        if not as_before:
            limits = self._limits.max_depth, self._limits.max_detour
            self._requeue(f"state = {JobState.TOO_FAR} AND depth <= ? AND detour <= ?", *limits)
            self._budgets.admit_seeds(self._parked_after())
            self._hosts.refresh_all()

    def raise_page_limit(self, max_pages: int) -> None:
        """Makes room for more pages during a run. A lower limit changes nothing."""
        self._limits = replace(self._limits, max_pages=max(max_pages, self._limits.max_pages))
        self._budgets.set_limits(self._limits)
        self._hosts.refresh(self._budgets.admit_seeds(self._parked_after()))

    def readmit(self, urls: Sequence[str]) -> None:
        """Gives URLs that were just queued again the places in the limits that they gave back."""
        for url in urls:
            self._pass_place_to(url_id(url), host_of(url))
        for site in {site_of(host_of(url)) for url in urls}:
            self._hosts.refresh_site(site)

    def shelve_again(self, ids: Sequence[int]) -> None:
        """Undoes a restart for these jobs, as far as the next one is sure to look at them."""
        if len(ids) + self._shelved() > _SHELVED_WORTH_ASKING_AGAIN:
            query = f"""SELECT id FROM pages
                WHERE id IN (SELECT value FROM json_each(?)) AND {_IN_A_TRAP}"""
            ids = [page_id for (page_id,) in self._db.execute(query, (json.dumps(ids),))]
        if len(ids) <= _SHELVED_WORTH_ASKING_AGAIN:
            hosts = self._db.execute(
                f"""UPDATE jobs SET state = {JobState.SHELVED}
                    WHERE id IN (SELECT value FROM json_each(?))
                    AND state = {JobState.QUEUED} AND NOT admitted RETURNING host""",
                (json.dumps(ids),),
            )
            self._hosts.refresh({host for (host,) in hosts})

    @contextmanager
    def following_rollback(self) -> Iterator[None]:
        """Restores what is kept in memory if the transaction inside the block fails."""
        before = set(self._leased), set(self._held)
        try:
            yield
        except BaseException:
            self._leased, self._held = before
            self._hosts.forget_registered()
            raise

    def ending_several(self) -> AbstractContextManager[None]:
        """Ranks each host only once for all the endings in the block."""
        return self._hosts.refreshing_once()

    def add(self, links: Iterable[Link]) -> None:
        links = list(links)
        if not links:
            return
        first = self._arrivals(len(links))
        rows = [
            (
                url_id(link.url),
                _TOO_FAR if self._too_far(link.depth, link.detour) else _QUEUED,
                host_of(link.url),
                arrival,
                *link,
            )
            for arrival, link in enumerate(links, first)
        ]
        hosts = {row[2] for row in rows}
        self._hosts.register(hosts)
        self._db.executemany(_SIGHT, rows)
        if seeded := {host_of(link.url) for link in links if link.merit >= SEED_MERIT}:
            self._budgets.mark_seeded(seeded)
            hosts |= self._budgets.admit_seeds(self._parked_after(), new_from=first)
        self._hosts.refresh(hosts | self.overflow.trim(self._parked_after()))

    def bring_back(self, page_id: int, links: list[Link]) -> None:
        """Queues the links that a page has put aside, if it has any."""
        self.add(self.overflow.take_back(page_id, links))

    def links_wanted(self) -> float:
        return self.overflow.links_wanted(self._budgets.pages_left(), self._parked_after())

    def add_probes(self, urls: Iterable[str]) -> None:
        for url in urls:
            self._add_uncounted(Kind.PROBE, url, subject=url)

    def add_subrequest(self, url: str) -> None:
        self._add_uncounted(Kind.SUBREQUEST, url, subject=url)

    def add_revisits(self, urls: Iterable[str]) -> None:
        for url in urls:
            self._add_uncounted(Kind.REVISIT, url, subject=url)

    def add_assets(self, urls: Iterable[str]) -> None:
        for url in urls:
            self._add_uncounted(Kind.ASSET, url, subject=url)

    def note_revision(self, url: str, *, on_topic: bool, places: int) -> None:
        """Marks a URL as done after a revisit. The count of pages changes by ``places``."""
        host = host_of(url)
        self._hosts.register([host])
        query = f"SELECT 1 FROM jobs WHERE id = ? AND admitted AND state != {JobState.LEASED}"
        if self._db.execute(query, (url_id(url),)).fetchone():
            self._budgets.refund(host)
        self._db.execute(
            f"""INSERT INTO jobs (id, kind, state, host, url, arrival, on_topic)
               VALUES (?1, {Kind.FETCH}, {JobState.DONE}, ?2, ?3, 0, ?4) ON CONFLICT DO UPDATE
               SET state = {JobState.DONE}, admitted = 0, evidence = NULL, source = NULL,
               on_topic = ?4
               WHERE state != {JobState.LEASED}""",
            (url_id(url), host, url, on_topic),
        )
        self._db.execute("UPDATE frontier SET spent = spent + ?", (places,))
        self._hosts.refresh([host])

    def recall(self, ids: Sequence[int]) -> dict[int, Known]:
        rows = self._db.execute(
            f"""SELECT jobs.id, iif(state = {JobState.DONE}, coalesce(on_topic, 0), NULL),
               merit, evidence FROM json_each(?) JOIN jobs ON jobs.id = value""",
            (json.dumps(ids),),
        )
        return {row[0]: Known(row[1], row[2], row[3]) for row in rows}

    def sweep(self, after: int | None, count: int) -> list[int]:
        query = "SELECT id FROM jobs WHERE id > ? ORDER BY id LIMIT ?"
        rows = self._db.execute(query, (-(2**63) if after is None else after, count))
        return [job_id for (job_id,) in rows]

    def reprioritise(self, merits: Iterable[tuple[int, float]]) -> None:
        hosts = self._db.execute(
            f"""UPDATE jobs SET merit = json_extract(value, '$[1]') FROM json_each(?)
               WHERE jobs.id = json_extract(value, '$[0]') AND state = {JobState.QUEUED}
               AND merit < 1000 RETURNING host""",
            (json.dumps(list(merits)),),
        )
        self._hosts.refresh({host for (host,) in hosts})

    def steer(self, steering: Steering) -> None:
        self._steering, self._hosts.fatigue = steering, steering.fatigue

    def lease(self, count: int, *, reach: Reach = Reach.ALL) -> list[Job]:
        now = self._clock()
        if (set_back := self._last_leased_at - now) > 0:
            self._hosts.bound_waits(now)
            self._shared_rates.forget_turns()
            self._db.execute(
                f"UPDATE jobs SET due = due - ? WHERE state = {JobState.DUE_LATER}", (set_back,)
            )
        self._last_leased_at = now
        self._hosts.refresh(self._requeue(_DUE_BY, now))
        self._hosts.wake(now)
        jobs: list[Job] = []
        while len(jobs) < count and (host := self._next_host(self._min_rank(reach))):
            if turn := self._shared_rates.take_turn(host.name, now):
                self._hosts.put_off(host.name, turn, now)
                continue
            if job := self._lease_from(host):
                jobs.append(job)
            else:
                self._shared_rates.return_turn(host.name)
            self._hosts.refresh([host.name])
        return jobs

    def hold(self, job: Job) -> None:
        if job.id in self._leased and job.id not in self._held:
            self._held.add(job.id)
            host = host_of(job.url)
            self._hosts.count_in_flight(host, -1)
            self._hosts.count(host, "pages_held", +1)
            self._hosts.refresh([host])

    def pace(self, pace: Pace) -> None:
        self._hosts.register([pace.host])
        self._hosts.pace(pace, self._clock())

    def end(self, job: Job, ending: Ending) -> None:
        if job.id not in self._leased:
            return
        self._leased.remove(job.id)
        if not isinstance(ending, Done):
            self._update(job, f"state = {JobState.QUEUED}")
        host = host_of(job.url)
        if job.id in self._held:
            self._hosts.count(host, "pages_held", -1)
        else:
            self._hosts.count_in_flight(host, -1)
        self._held.discard(job.id)
        if ends_without_request(ending):
            self._shared_rates.return_turn(host)
        self._apply(job, host, ending)
        for parked in self._hosts.resting_with(host, self._parked_after()):
            self._budgets.release_host(parked)
            self._hosts.refresh([parked])
        self._hosts.refresh([host])

    def next_due(self, *, reach: Reach = Reach.ALL) -> float | None:
        min_rank = self._min_rank(reach)
        if self._hosts.first_ready(min_rank):
            return 0.0
        [(retry_at,)] = self._db.execute(
            f"""SELECT min(due) FROM jobs
                WHERE state = {JobState.DUE_LATER} AND due <= ? AND admitted""",
            (self._parked_after(),),
        )
        times = [at for at in (retry_at, self._hosts.next_ready_at(min_rank)) if at is not None]
        if not times or min(times) > self._parked_after():
            return None
        return float(max(0.0, min(times) - self._clock()))

    def withdraw(self, kind: Kind, *, parked_only: bool) -> list[str]:
        rows = self._db.execute(
            f"""DELETE FROM jobs WHERE admitted = 1 AND kind = ? AND state != {JobState.LEASED}
               AND (SELECT ready_at FROM hosts WHERE hosts.host = jobs.host) > ?
               RETURNING host, subject""",
            (kind, self._parked_after() if parked_only else -1),
        ).fetchall()
        self._hosts.refresh({host for host, _ in rows})
        return [subject for _, subject in rows]

    def _requeue_leases(self, *, died: bool, as_before: bool) -> None:
        # Seeds that only wait would get the same places again, and there may be a million.
        admitted = self._db.execute(
            f"""SELECT DISTINCT host FROM jobs WHERE admitted = 1 AND NOT (
                ? AND kind = {Kind.FETCH} AND state = {JobState.QUEUED} AND merit >= 1000)""",
            (as_before and self._budgets.pages_left() >= 0,),
        )
        hosts = [host for (host,) in admitted]
        among, values = (
            "admitted = 1 AND host IN (SELECT value FROM json_each(?))",
            [json.dumps(hosts)],
        )
        if died:
            self._db.execute(
                f"UPDATE jobs SET deaths = deaths + 1 WHERE {among} AND state = {JobState.LEASED}",
                values,
            )
        self._db.execute(
            f"""UPDATE jobs SET state = {JobState.DONE}, admitted = 0
               WHERE {among} AND kind IN ({Kind.PROBE}, {Kind.ROBOTS}, {Kind.REVISIT})
               AND deaths > 0""",
            values,
        )
        self._db.execute(f"DELETE FROM jobs WHERE {among} AND kind != {Kind.FETCH}", values)
        self._db.execute(f"UPDATE jobs SET state = {JobState.QUEUED} WHERE {among}", values)
        for host in hosts:
            self._budgets.release_host(host)
        self._hosts.refresh(hosts)

    def _shelved(self) -> int:
        query = f"SELECT total(jobs) FROM job_counts WHERE state = {JobState.SHELVED}"
        return int(self._db.execute(query).fetchone()[0])

    def _next_host(self, min_rank: float) -> ReadyHost | None:
        if 0 < self._steering.explore_every <= self._since_exploring and min_rank <= 0:
            self._since_exploring = 0
            if untried := self._hosts.first_untried():
                return untried
        return self._hosts.first_ready(min_rank)

    def _lease_from(self, ready: ReadyHost) -> Job | None:
        host = ready.name
        [(admitted, kind, *row)] = self._db.execute(_FIRST_JOB, (host,))
        job = Job(
            **dict(zip(_JOB_FIELDS, row, strict=True)),
            kind=Kind(kind),
            address=self._shared_rates.address_of(host),
            host_history=ready.history,
            host_failures=ready.failures,
            cookie=self._cookies.get(row[0], ""),
        )
        if self._too_far(job.depth, job.detour):
            # Queued by a run with a higher limit.
            self._update(job, f"state = {JobState.TOO_FAR}")
            return None
        if not admitted:
            if not self._budgets.admit(job.id, host):
                return None
            self._since_exploring += 1
        self._update(job, f"state = {JobState.LEASED}, source = NULL")
        self._leased.add(job.id)
        self._hosts.count_in_flight(host, +1)
        return job

    def _too_far(self, depth: int, detour: int) -> bool:
        return depth > self._limits.max_depth or detour > self._limits.max_detour

    def _apply(self, job: Job, host: str, ending: Ending) -> None:
        if not isinstance(ending, UNFINISHED):
            self._cookies.pop(job.id, None)
        match ending:
            case Done():
                self._finish(job, ending)
            case Redirected(target, cookie):
                self._redirect(job, target, cookie)
            case Retry(wait, failed):
                changes = f"state = {JobState.DUE_LATER}, attempts = attempts + ?, due = ?"
                self._update(job, changes, failed, self._in(wait))
            case Shelve():
                self._update(job, f"state = {JobState.SHELVED}, admitted = 0, attempts = 0")
                self._budgets.refund(host, budget=not job.redirects)
            case SetAside(wait):
                changes = f"state = {JobState.DUE_LATER}, admitted = 0, attempts = 0, due = ?"
                self._update(job, changes, self._in(wait))
                self._budgets.refund(host)
            case AwaitRobots():
                origin = origin_of(job.url)
                if self._add_uncounted(Kind.ROBOTS, f"{origin}/robots.txt", subject=origin):
                    self._hosts.count(host, "robots_wanted", +1)
            case Located(address):
                self._shared_rates.locate(host, address)

    def _finish(self, job: Job, done: Done) -> None:
        if links := list(done.links):
            self.add(self.overflow.sift(links, self._budgets.pages_left(), self._parked_after()))
        if job.kind is Kind.FETCH:
            changes = f"state = {JobState.DONE}, admitted = 0, evidence = NULL, on_topic = ?"
            self._update(job, changes, done.page in (Yield.NEW, Yield.REPEAT))
            host = host_of(job.url)
            self._budgets.credit(host, done.page, done.linked_hosts)
            if self._steering.extends_detours:
                paid_off = done.page is Yield.NEW and job.detour > 0
                extend_detour(self._db, host, self._limits, paid_off=paid_off)
            if done.unshelve:
                on_site = f"""state = {JobState.SHELVED}
                    AND host IN (SELECT host FROM hosts WHERE site = ?)"""
                self._hosts.refresh(self._requeue(on_site, site_of(host)))
            if not done.requested:
                # If a redirect led here, this place paid for that request.
                self._budgets.refund(host, budget=not job.redirects)
            elif done.listing:
                self._budgets.refund(host, budget=False)
        else:
            self._db.execute("DELETE FROM jobs WHERE id = ?", (job.id,))
        if job.kind is Kind.ROBOTS:
            held = host_of(job.subject)
            self._hosts.count(held, "robots_wanted", -1)
            self._hosts.refresh([held])

    def _redirect(self, job: Job, target: str, cookie: str) -> None:
        target_id, target_host = url_id(target), host_of(target)
        if cookie:
            self._cookies[target_id if job.kind is Kind.FETCH else job.id] = cookie
        if job.kind is not Kind.FETCH or target_id == job.id:
            self._hosts.register([target_host])
            changes = "url = ?, host = ?, attempts = 0, redirects = redirects + 1"
            self._update(job, changes, target, target_host)
        else:
            self._update(job, f"state = {JobState.DONE}, admitted = 0, evidence = NULL")
            known = self._db.execute("SELECT 1 FROM jobs WHERE id = ?", (target_id,)).fetchone()
            # Endless redirects to a login page or to other sites must use up their site's budget.
            host = host_of(job.url)
            self._budgets.refund(host, budget=not known and site_of(host) == site_of(target_host))
            origin = (job.depth, job.seed, job.parent, job.detour, job.from_barren)
            self.add([Link(target, job.priority, 0.0, *origin, None if known else job.evidence)])
            if self._db.execute(
                f"""UPDATE jobs SET redirects = ?
                    WHERE id = ? AND state = {JobState.QUEUED} RETURNING admitted""",
                (job.redirects + 1, target_id),
            ).fetchall() == [(0,)]:
                self._pass_place_to(target_id, target_host)
        self._hosts.refresh([target_host])

    def _pass_place_to(self, job_id: int, host: str) -> None:
        if self._budgets.pages_left() > 0 and self._hosts.ready_at(host) <= self._parked_after():
            self._budgets.admit(job_id, host)

    def _add_uncounted(self, kind: Kind, url: str, *, subject: str) -> bool:
        """Queues a job that counts against no limit. Returns False if it is there already."""
        host = host_of(url)
        merit = _MERITS.get(kind, SEED_MERIT)
        self._hosts.register([host])
        added = self._db.execute(
            f"""INSERT INTO jobs (id, kind, state, admitted, host, url, subject, merit, arrival)
               VALUES (?1, ?2, {JobState.QUEUED}, 1, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE
               SET state = {JobState.QUEUED}, admitted = 1, host = ?3, url = ?4,
               attempts = 0, redirects = 0 WHERE state = {JobState.DONE} AND kind = ?2""",
            (url_id(url) ^ kind, kind, host, url, subject, merit, self._arrivals(1)),
        ).rowcount
        self._hosts.refresh([host])
        return bool(added)

    def _update(self, job: Job, changes: str, *values: object) -> None:
        self._db.execute(f"UPDATE jobs SET {changes} WHERE id = ?", (*values, job.id))

    def _requeue(self, condition: str, *bounds: object) -> set[str]:
        statement = f"UPDATE jobs SET state = {JobState.QUEUED} WHERE {condition} RETURNING host"
        return {host for (host,) in self._db.execute(statement, bounds)}

    def _arrivals(self, count: int) -> int:
        """Reserves arrival numbers, which break ties first come, first served."""
        [(last,)] = self._db.execute(
            "UPDATE frontier SET arrivals = arrivals + ? RETURNING arrivals", (count,)
        )
        return int(last) - count

    def _min_rank(self, reach: Reach) -> float:
        if reach is not Reach.ALL:
            return reach.value
        if not self._budgets.has_room_for_links():
            return _ADMITTED_RANK
        if self.floor:
            return self.floor
        # Else suspects would fill every gap that the others' delays leave, and use up the limit.
        others_have_work = self._hosts.has_work_coming(_LOWEST_TRUSTED_RANK, self._parked_after())
        return _LOWEST_TRUSTED_RANK if others_have_work else -math.inf

    def _in(self, seconds: float) -> float:
        return self._clock() + seconds

    def _parked_after(self) -> float:
        return self._in(self._limits.max_wait)

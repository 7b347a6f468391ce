"""A worker's leases. A page is durable in the collection before its lease ends in Redis."""

import asyncio
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from seedcrawl.core.config.catalogue import RedisOptions
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.jobs import (
    Aside,
    Done,
    Ending,
    Job,
    Kind,
    Known,
    Link,
    Pace,
    Reach,
    Retry,
    Shelve,
    Yield,
)
from seedcrawl.core.page import Page
from seedcrawl.core.urls import host_of, site_of, url_id
from seedcrawl.crawl.leases import Entry, Leases, write_error
from seedcrawl.crawl.strategies.strategy import Strategy
from seedcrawl.crawl.traps.guard import TrapGuard
from seedcrawl.distributed.exchange import Exchange, Renewal, tally_of
from seedcrawl.distributed.seeds import add_seeds, read_seed, take_pushed
from seedcrawl.distributed.traps import SharedTraps
from seedcrawl.storage.blocks import Blocks
from seedcrawl.storage.figures import Tally
from seedcrawl.storage.frontier.contract import Queue
from seedcrawl.storage.frontier.waits import Waits
from seedcrawl.storage.redis import calls
from seedcrawl.storage.redis.calls import LeaseBatch, Outcome, Recalled
from seedcrawl.storage.redis.scripts import Call, Scripts
from seedcrawl.storage.shared_writer import SharedWriter
from seedcrawl.storage.status import hold_for

_T = TypeVar("_T")

_SEEDS_TO_REMIND_OF = 500
_POLL_SECONDS = (0.02, 0.25)
# Redis does nothing else during a step, so a sitemap's links go in parts.
_LINKS_IN_A_STEP = 2000
_KINDS_WITHIN = {
    Reach.ALL: set(Kind),
    Reach.REVISITS: {Kind.ASSET, Kind.REVISIT, Kind.SUBREQUEST, Kind.ROBOTS},
    Reach.SUBREQUESTS: {Kind.SUBREQUEST, Kind.ROBOTS},
}


class BufferedQueue:
    """Implements ``Queue``. Changes go with the next round trip, and answers were asked ahead."""

    def __init__(
        self, post: Callable[[Call[Any]], None], next_due: Callable[[Reach], float | None]
    ) -> None:
        self._post = post
        self._next_due = next_due
        self._known: dict[int, Known] = {}
        self._sample: list[int] = []
        self.floor = 0.0

    def prepare(self, known: dict[int, Known], sample: list[int]) -> None:
        """Takes Redis's answers to what the strategy foresaw for the next pages."""
        self._known, self._sample = known, sample

    def note(self, job: Job, ending: Ending) -> None:
        """Lets the next page of a batch see what this one found."""
        if isinstance(ending, Done):
            self._known[job.id] = Known(ending.page in (Yield.NEW, Yield.REPEAT), 0.0, None)
            for link in ending.links:
                if link.evidence:
                    self._known[url_id(link.url)] = Known(None, link.merit, link.evidence)

    def add(self, links: Iterable[Link]) -> None:
        for call in _adding(list(links)):
            self._post(call)

    def add_probes(self, urls: Iterable[str]) -> None:
        self._post(calls.add_owned(Kind.PROBE, urls))

    def add_subrequest(self, url: str) -> None:
        self._post(calls.add_owned(Kind.SUBREQUEST, [url]))

    def add_revisits(self, urls: Iterable[str]) -> None:
        self._post(calls.add_owned(Kind.REVISIT, urls))

    def add_assets(self, urls: Iterable[str]) -> None:
        self._post(calls.add_owned(Kind.ASSET, urls))

    def recall(self, ids: Sequence[int]) -> dict[int, Known]:
        return {key: self._known[key] for key in ids if key in self._known}

    def sweep(self, after: int | None, count: int) -> list[int]:
        return self._sample[:count]

    def reprioritise(self, merits: Iterable[tuple[int, float]]) -> None:
        self._post(calls.reprioritise(merits))

    def next_due(self, *, reach: Reach = Reach.ALL) -> float | None:
        return self._next_due(reach)


class SharedLeases(Leases):
    """The leases of a worker, which talks to Redis in a background loop.

    Everything that waits for Redis goes in one round trip, and the next starts when it ends. A page
    takes two: one learns whether its lease still holds and what is known of its links, and the
    other ends the lease.

    ``report`` gives what ``status`` shows of the worker. ``on_robots`` gets what another worker has
    learnt of an origin's robots.txt.
    """

    def __init__(
        self,
        scripts: Scripts,
        options: RedisOptions,
        crawl_id: str,
        writer: SharedWriter,
        *,
        report: Callable[[], dict[str, Any]],
        on_robots: Callable[[str, bytes], None],
    ) -> None:
        self._queue = BufferedQueue(self.post, self._next_due)
        super().__init__(self._queue)
        self._name, self._worker = scripts.name, scripts.worker
        self._waits_for_seeds = options.waits_for_seeds
        self._writer = writer
        self._outbox: list[Call[Any]] = []
        self._inbox: deque[Job] = deque()
        # From the reply that leased them to the one that confirms their end.
        self._in_hand: dict[int, Job] = {}
        self._lost: set[int] = set()
        self._wanted, self._reach = 0, Reach.ALL
        self._lease_at, self._poll = 0.0, _POLL_SECONDS[0]
        self._last: LeaseBatch | None = None
        # The reach that the last batch speaks for, until something is sent that may change it.
        self._known_reach: Reach | None = None
        self._asked_reach: Reach | None = None
        self.seeds_known = 0
        self.blocks = Blocks(writer.collection.db)
        self._blocks_known = b""
        self._stirred = asyncio.Event()
        self.exchange = Exchange(
            scripts,
            options,
            crawl_id,
            held=self._keys_in_hand,
            report=report,
            reminders=self.reminders,
            on_renewal=self._renewed,
        )
        self._waits = Waits(writer.notes.db)
        self._strategy = Strategy()
        self._traps = SharedTraps()
        self._on_robots = on_robots
        self.tallies: dict[Tally, int] = {}
        self.queued = 0

    def begin(self, strategy: Strategy, traps: TrapGuard) -> None:
        """Takes the run's strategy, to ask ahead for it, and shares its trap guard's reports."""
        self._strategy = strategy
        self._traps.connect(traps)

    def post(self, call: Call[Any]) -> None:
        """Sends a call with the next round trip, behind the waits of any host that it may free."""
        self._post_paces()
        self._outbox.append(call)
        self._stirred.set()

    def pace(self, pace: Pace) -> None:
        super().pace(pace)
        try:
            self._waits.note(pace)
        except sqlite3.Error as cause:
            self.fail(write_error(self._writer.collection.directory, cause))

    def reminders(self) -> list[Call[None]]:
        """Returns the calls that restore what a Redis with older data can't work out again."""
        self.seeds_known = 0
        in_flight = (
            Pace(host_of(job.url), job.host_history.delay or 0) for job in self.leased.values()
        )
        seeds = self._writer.collection.seeds.latest(_SEEDS_TO_REMIND_OF)
        own = Blocks(self._writer.collection.db)
        return [
            calls.block(own.sites(), own.url_ids()),
            calls.pace([*self._waits.running(), *in_flight]),
            *(add_seeds([seed], batch) for seed, batch in seeds),
        ]

    def ask(self, call: Call[_T]) -> asyncio.Future[_T]:
        """Sends a call with the next round trip, and returns its future reply."""
        answer: asyncio.Future[_T] = asyncio.get_running_loop().create_future()
        self.post(call.then(lambda reply: None if answer.done() else answer.set_result(reply)))
        return answer

    def lease(self, count: int, *, reach: Reach = Reach.ALL) -> list[Job]:
        self._give_back_beyond(reach)
        jobs = [self._inbox.popleft() for _ in range(min(count, len(self._inbox)))]
        self.leased.update((job.id, job) for job in jobs)
        if count - len(jobs) > self._wanted:
            self._stirred.set()
        self._wanted, self._reach = count - len(jobs), reach
        return jobs

    def lease_again_in(self, reach: Reach) -> float | None:
        return 0.0 if self._inbox else None

    def seconds_until_due(self, reach: Reach) -> float | None:
        return self._last.due if self._last else 0.0

    def is_finished(self, reach: Reach) -> bool:
        if reach is Reach.REVISITS:
            # Those are this worker's own, so a crawl that others make is no reason to stay.
            return self.is_idle
        last = self._last
        is_quiet = not self._in_hand and self._next_due(reach) is None
        is_over = is_quiet and last and not last.is_seeding and last.has_begun
        return bool(is_over) and not self._waits_for_seeds

    def hold(self, job: Job) -> None:
        if job.id in self.leased and job.id not in self.held:
            self.held.add(job.id)
            self.post(calls.hold(job, self._worker))

    def end(
        self, job: Job, ending: Ending | Callable[[], Ending], page: Page | None = None
    ) -> None:
        super().end(job, ending, page)
        self._stirred.set()

    async def withdraw(self, kind: Kind, *, parked_only: bool) -> list[str]:
        if self.error:
            raise self.error
        return await self.ask(calls.withdraw(kind, parked_only=parked_only))

    async def add_links(self, page: Page, links_of: Callable[[], list[Link]]) -> None:
        ids, sample = self._strategy.foresee([page])
        recalled = await self.ask(calls.recall(ids, sample=sample))
        self._queue.prepare(recalled.known, recalled.sample)
        with self.transaction():
            links = links_of()
        for call in _adding(links):
            await self.ask(call)

    async def look_aside(self, cursor: int | None) -> Aside:
        return await self.ask(calls.look_aside(cursor))

    async def bring_back(self, page_id: int, links: list[Link]) -> int:
        return await self.ask(calls.bring_back(page_id, links))

    def commit(self) -> None:
        """Does nothing: the background loop sends the changes."""

    @contextmanager
    def transaction(self) -> Iterator[Queue]:
        if self.error:
            raise self.error
        try:
            with self._writer.notes.transaction():
                yield self.queue
        except sqlite3.Error as cause:
            raise self.fail(write_error(self._writer.collection.directory, cause)) from cause

    @property
    def is_settled(self) -> bool:
        return len(self._in_hand) == len(self.leased) + len(self._inbox)

    @property
    def is_idle(self) -> bool:
        """Whether nothing is left to send."""
        return self.is_settled and not (self._outbox or self._paces or self._traps.reopened)

    @property
    def may_send(self) -> bool:
        return self.exchange.is_current

    def holds_its_leases(self) -> bool:
        return self.exchange.is_current and not self._lost

    def has_lost(self, job: Job) -> bool:
        return job.id in self._lost

    def waiting_for(self) -> str:
        """Returns why this worker has no job."""
        last = self._last
        if self.exchange.is_away or last is None:
            return "Redis"
        if last.due is not None:
            return "hosts to rest"
        if last.leased:
            return "other workers"
        return "seeds"

    async def work(self) -> None:
        """Makes round trips until it is cancelled or the run fails."""
        try:
            while not self.error:
                await self._until_there_is_work()
                await self.round_trip()
        except sqlite3.Error as cause:
            self.fail(write_error(self._writer.collection.directory, cause))
        except SeedcrawlError as error:
            self.fail(error)

    def note_outside_change(self) -> None:
        """Forgets what is known of the queue, after a change that went past the background loop."""
        self.post(calls.add(()))

    def stop_leasing(self) -> None:
        self._wanted = 0
        self._post_paces()
        self._stirred.set()

    async def _until_there_is_work(self) -> None:
        while not (self._outbox or self._entries or self._traps.reopened):
            seconds = self.exchange.renewal_due
            if self._wanted and not self._lost:
                seconds = min(seconds, self._lease_at - time.monotonic())
            if seconds <= 0:
                return
            self._stirred.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._stirred.wait()

    async def round_trip(self) -> None:
        """Sends all that is waiting, asks for the wanted jobs, and reads the replies."""
        entries, self._entries = self._entries, []
        self._post_endings([entry for entry in entries if entry.page is None])
        releases = self._traps.releasing()
        if with_pages := [entry for entry in entries if entry.page]:
            ids, sample = self._strategy.foresee([entry.page for entry in with_pages if entry.page])
            keys = [calls.job_key(entry.job, self._worker) for entry in with_pages]
            recall = calls.recall(ids, leases=keys, sample=sample)
            self.post(recall.then(partial(self._store, with_pages, releases)))
        else:
            self._outbox += releases
        self._post_paces()
        outbox, self._outbox = self._outbox, []
        if outbox:
            self._known_reach = None
        lease = self._lease_call(len(with_pages))
        # Reports go ahead of the links that they tell of, and come back ahead of the leases.
        outbox = [*self._traps.sending(), *outbox, self._traps.reading()]
        await self.exchange.send(outbox, lease)
        self.on_change()

    def _lease_call(self, pages: int) -> Call[object] | None:
        """Returns the call that leases the wanted jobs, or that only asks when one is due."""
        # The links of the pages that are about to be stored may be better than what is queued.
        count = 0 if self._lost else max(0, self._wanted - len(self._inbox) - pages)
        reach, self._asked_reach = self._reach if count else self._asked_reach, None
        if reach is None:
            return None
        lease = calls.lease(
            self._name,
            count,
            reach=reach,
            floor=self._queue.floor,
            seeds_known=self.seeds_known,
            blocks_known=self._blocks_known,
        )
        return lease.then(partial(self._leased, reach))

    def _give_back_beyond(self, reach: Reach) -> None:
        """Requeues the jobs that were asked for under a wider reach, to free their hosts."""
        self._give_back([job for job in self._inbox if job.kind not in _KINDS_WITHIN[reach]])

    def _give_back(self, jobs: list[Job]) -> None:
        if jobs:
            self._inbox = deque(job for job in self._inbox if job not in jobs)
            self._post_outcomes([Outcome(job, Retry(0, failed=False)) for job in jobs])

    def _store(self, entries: list[Entry], releases: list[Call[None]], recalled: Recalled) -> None:
        """Stores the pages and posts their endings. One whose lease has passed on is dropped.

        ``releases`` go after the endings, among which may be URLs that they are to release.
        """
        self._lost.update({entry.job.id for entry in entries} - recalled.still_leased)
        self._queue.prepare(recalled.known, recalled.sample)
        decided = []
        with self.transaction():
            for job, given, page in entries:
                if job.id in self._lost:
                    decided.append(Entry(job, Done(), None))
                else:
                    ending = given() if callable(given) else given
                    self._queue.note(job, ending)
                    decided.append(Entry(job, ending, page))
        self._writer.store([entry.page for entry in decided if entry.page])
        self._post_endings(decided)
        for release in releases:
            self.post(release)

    def _post_endings(self, entries: list[Entry]) -> None:
        outcomes = []
        for job, ending, page in entries:
            assert not callable(ending)
            for listener in self.on_committed:
                listener(job, ending, page)
            if job.id in self._lost:
                self._release(job)
                continue
            if isinstance(ending, Done) and len(links := ending.links) > _LINKS_IN_A_STEP:
                self._queue.add(links)
                ending = replace(ending, links=())
            if isinstance(ending, Done) and ending.unshelve:
                # Jobs that were shelved during the last round trip have yet to reach Redis.
                self._traps.reopened.add(site_of(host_of(job.url)))
            tally = tally_of(page) if page else None
            cause = hold_for(page.reason if page else None) if ending == Shelve() else None
            outcomes.append(Outcome(job, ending, tally, bool(page and page.kept), cause))
        if outcomes:
            self._post_outcomes(outcomes)

    def _post_outcomes(self, outcomes: list[Outcome]) -> None:
        self.post(calls.end(outcomes, self._worker).then(partial(self._ended, outcomes)))

    def _ended(self, outcomes: list[Outcome], learnt: list[tuple[str, bytes]]) -> None:
        for outcome in outcomes:
            self._release(outcome.job)
        for origin, record in learnt:
            self._on_robots(origin, record)

    def _release(self, job: Job) -> None:
        self._in_hand.pop(job.id, None)
        self._lost.discard(job.id)

    def _leased(self, reach: Reach, leases: LeaseBatch) -> None:
        self._last, self._known_reach = leases, reach
        if leases.blocks:
            self._blocks_known, sites, ids = leases.blocks
            self.blocks.set_shared(sites, ids)
        self.seeds_known += len(leases.new_seeds)
        self._writer.add_seeds(map(read_seed, leases.new_seeds))
        if leases.pushed:
            self.post(take_pushed(self._name, leases.pushed))
        for job in leases.jobs:
            # A Redis that came back with older data may hand out a job that we still have.
            if self._in_hand.setdefault(job.id, job) is job:
                self._inbox.append(job)
        shortest, longest = _POLL_SECONDS
        busy = leases.jobs or leases.new_seeds
        self._poll = shortest if busy else min(longest, 1.5 * self._poll)
        wait = self._poll if leases.due is None else min(self._poll, leases.due)
        self._lease_at = time.monotonic() + wait

    def _renewed(self, renewal: Renewal) -> None:
        self.tallies, self.queued = renewal.tallies, renewal.queued
        self.wish, self.page_limit = renewal.wish, renewal.max_pages
        if self.wish:
            # A paused worker is to hold no job, and so no host.
            self._wanted = 0
            self._give_back(list(self._inbox))
        self._lost |= renewal.lost & self._in_hand.keys()
        if renewal.may_have_dropped:
            for listener in self.on_dropped:
                listener()

    def _next_due(self, reach: Reach) -> float | None:
        """Answers ``Queue.next_due`` from the last round trip, and has the next one ask again."""
        self._asked_reach = reach
        last, known = self._last, self._known_reach
        if last is None or known is None or known > reach:
            return 0.0
        is_under_way = self._outbox or self._inbox or self._traps.reopened or not self.is_settled
        others_have_jobs = last.leased > len(self._in_hand)
        if is_under_way or others_have_jobs or last.new_seeds or last.pushed:
            return 0.0
        return last.due

    def _keys_in_hand(self) -> list[bytes]:
        return [calls.job_key(job, self._worker) for job in self._in_hand.values()]

    def _post_paces(self) -> None:
        if self._paces:
            self._outbox.append(calls.pace(self._paces))
            self._paces = []


def _adding(links: Sequence[Link]) -> Iterator[Call[None]]:
    for start in range(0, len(links), _LINKS_IN_A_STEP):
        yield calls.add(links[start : start + _LINKS_IN_A_STEP])

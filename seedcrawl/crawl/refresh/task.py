"""A refresh from start to end: it plans revisits, and feeds them to the frontier."""

import asyncio
import shlex
import time
from dataclasses import replace
from functools import partial

from seedcrawl.analysis.topics.topic import load_topic
from seedcrawl.core.config.catalogue import SETTINGS, RedisOptions
from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.jobs import Kind, Reach
from seedcrawl.core.progress import Amounts
from seedcrawl.core.terminal import counted
from seedcrawl.crawl.inputs import default_directory, resolve_inputs
from seedcrawl.crawl.labels.labelling import Judging, prepare_judging
from seedcrawl.crawl.refill import Refill
from seedcrawl.crawl.refresh.budget import Rounds
from seedcrawl.crawl.refresh.outcomes import RevisitReport, outcomes_of
from seedcrawl.crawl.refresh.revisit_jobs import RevisitJobs
from seedcrawl.crawl.run import Run, Task
from seedcrawl.crawl.tasks import note_judging
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.figures import read_figures
from seedcrawl.storage.maintenance.opening import command_on
from seedcrawl.storage.revisits import Backlog, close_refresh
from seedcrawl.storage.status import PRIVATE_SOCKET, SHARED_CRAWL

_DEFAULT_NAME = SETTINGS["SEEDCRAWL_NAME"].default
_TICK_SECONDS = 0.05
_IDLE_TICK_SECONDS = 0.5
_LOOK_ROUND_SECONDS = 1.0
_MOST_IN_HAND = 20_000
_CLAIMED_AT_A_TIME = (16, 1000)
_NEW_PAGES_AT_A_TIME = 64
_SHARE_OF_TIME_FOR_PLANNING = 0.02
_PARKED = "its host is failing, or asked for a long wait"


class Refreshing(Task):
    """Plans revisits, claims them from the backlog that all workers share, and queues them."""

    serves_metrics = collects_assets = True

    def __init__(self, run: Run, judging: Judging) -> None:
        self._run = run
        self._store = store = run.store
        self._options = run.config.refresh
        self._since = run.config.started_at
        # If another worker has the collection locked, that one has noted the same.
        store.write(lambda: note_judging(run, judging))
        self._backlog = Backlog(run.collection.db)
        self._rounds = Rounds(run.collection, self._options, store)
        self.revisits = self._jobs = RevisitJobs(run)
        self._account = RevisitReport(run.collection, self._since)
        self._fetched_before = read_figures(run.collection).fetched
        self._look_round_at = self._got_on_at = 0.0
        self._made = -1
        self._may_have_lost_jobs = False
        run.leases.on_dropped.append(self._note_dropped)
        run.site_rules.begin()

    async def perform(self) -> None:
        self._jobs.adopt_orphans()
        if self._options.everything:
            await self._rounds.plan_everything(self._since)
        elif not self._options.follow and await self._rounds.plan(self._since, sitemaps_first=True):
            await self._work_off()
            await self._rounds.plan(self._since)
        await (self._follow() if self._options.follow else self._work_off())
        await self._store.catch_up()

    def progress(self) -> list[str]:
        parts = self._account.progress(self._run.collection)
        return [*parts, self._new_pages()] if self._options.follow else parts

    def amounts(self) -> Amounts:
        counts = self._account.record(self._run.collection)
        done, left = counts["revisits"], counts["left"]
        return Amounts(done, 0) if self._options.follow else Amounts(done, 0, done + left)

    def waiting_for(self) -> str | None:
        if self._is_between_rounds and not self._store.is_away:
            return "the next page to be due"
        return self._store.waiting_for()

    def summary(self) -> str:
        text = self._account.summary(self._run.collection)
        return f"{text}\nFetched {self._new_pages()}." if self._options.follow else text

    @property
    def _is_between_rounds(self) -> bool:
        return self._options.follow and not (self._jobs.unfinished or self._run.leases.leased)

    def _new_pages(self) -> str:
        fetched = read_figures(self._run.collection).fetched - self._fetched_before
        return counted(max(0, fetched), "new page")

    def _note_dropped(self) -> None:
        self._may_have_lost_jobs = True

    async def _work_off(self) -> None:
        """Returns once all workers are done, since another may die and leave its share."""
        while self._jobs.unfinished or self._backlog.workers():
            await self._tend()
            await asyncio.sleep(_TICK_SECONDS)

    async def _follow(self) -> None:
        plan_at, took, gate = 0.0, 0.0, self._run.gate
        refill = Refill(self._run) if self._options.new_share else None
        while True:
            if (started := time.monotonic()) >= plan_at:
                await self._rounds.plan(time.time())
                self._jobs.adopt_orphans()
                # One slow round, as the first is or one on a busy machine, must not stall revisits.
                took_before, took = took, time.monotonic() - started
                rest = min(took, took_before) / _SHARE_OF_TIME_FOR_PLANNING
                plan_at = time.monotonic() + max(_LOOK_ROUND_SECONDS, rest)
            if self._options.new_share and not gate.takes_new_pages:
                gate.allow_new_pages(self._rounds.take_new_pages(_NEW_PAGES_AT_A_TIME))
            if refill and gate.takes_new_pages and self._is_between_rounds:
                refill.keeps_going()
            await self._tend()
            await asyncio.sleep(_IDLE_TICK_SECONDS if self._is_between_rounds else _TICK_SECONDS)

    async def _tend(self) -> None:
        if time.monotonic() >= self._look_round_at:
            await self._release_the_abandoned()
            await self._give_up_on_the_stalled()
            await self._store.catch_up()
            self._look_round_at = time.monotonic() + _LOOK_ROUND_SECONDS
        self._claim_more()

    def _claim_more(self) -> None:
        """Claims revisits only while there is room for requests, to leave others their share."""
        in_hand = len(self._jobs.unfinished)
        is_busy = len(self._run.leases.leased) >= self._run.config.concurrency
        if is_busy or in_hand >= _MOST_IN_HAND or not self._backlog.has_unclaimed():
            return
        fewest, most = _CLAIMED_AT_A_TIME
        count, urls = min(most, max(fewest, in_hand // 4)), list[str]()
        if self._store.write(lambda: urls.extend(self._backlog.claim(self._store.name, count))):
            self._jobs.queue(urls)

    async def _release_the_abandoned(self) -> None:
        # In this order, so that a worker which joins in between is not taken for dead.
        claimants = {worker for worker in self._backlog.workers() if worker}
        gone = claimants - {self._store.name} - await self._store.live_workers()
        if gone:
            self._store.write(lambda: self._backlog.release(gone))
        if self._may_have_lost_jobs and self._store.write(
            lambda: self._backlog.release([self._store.name])
        ):
            self._may_have_lost_jobs = False
            self._jobs.unfinished.clear()

    async def _give_up_on_the_stalled(self) -> None:
        is_stuck = self._is_stuck()
        if self._jobs.unfinished:
            for url in await self._run.leases.withdraw(Kind.REVISIT, parked_only=not is_stuck):
                self._jobs.give_up(url, _PARKED)

    def _is_stuck(self) -> bool:
        """Whether no revisit can start, as behind a robots.txt that redirects to a parked host.

        It has to last, since a revisit that waits behind another worker's is not due either.
        """
        run, now = self._run, time.monotonic()
        made = outcomes_of(run.collection).total()
        is_idle = not run.leases.leased and run.frontier.next_due(reach=Reach.REVISITS) is None
        if made != self._made or not (is_idle and self._jobs.unfinished):
            self._made, self._got_on_at = made, now
        return now - self._got_on_at > run.config.limits.max_wait


class _RefreshingAlone(Refreshing):
    """A refresh in one process, which leaves the collection's own queue as it found it."""

    serves_metrics = False

    def finish(self, stop: str) -> None:
        close_refresh(self._run.collection)


def start_alone(config: Config) -> Run:
    """Builds a refresh in one process, from the settings that ``for_refresh`` gave."""
    inputs = replace(resolve_inputs(config), refreshes=True)
    judging = prepare_judging(inputs.directory, inputs.topic, config.model)
    make_task = partial(_RefreshingAlone, judging=judging)
    return Run(
        inputs, judging.classifier, labels=judging.labels, make_task=make_task, steerable=True
    )


def for_refresh(config: Config) -> Config:
    """Returns the settings of a refresh, which names its collection and chooses no seeds."""
    if not (config.directory or config.topic):
        raise SeedcrawlError("Name the collection to refresh, as in -s SEEDCRAWL_DIR=crawls/solar.")
    directory = config.directory or default_directory(load_topic(config.topic or ""))
    with Collection(directory) as collection:
        redis_options = _own_crawl(collection, config.redis_options)
    return replace(
        config, directory=directory, posts=(), urls=None, sources=(), redis_options=redis_options
    )


def _own_crawl(collection: Collection, given: RedisOptions | None) -> RedisOptions | None:
    """Returns the Redis to refresh through, and refuses to leave out that of a shared crawl.

    Its figures and duplicate index would never hear of revisits that were made elsewhere.
    """
    note = collection.recall(SHARED_CRAWL)
    if not note or note["redis"].endswith(PRIVATE_SOCKET):
        return given
    if given is None:
        folder = shlex.quote(str(collection.directory))
        raise SeedcrawlError(
            f"{collection.directory} is part of the crawl {note['name']!r} in Redis, so refresh it "
            f"there: add --redis {shlex.quote(note['redis'])} (REDIS_URL). To take it out of that "
            f"crawl instead, first run: {command_on(collection.directory, 'merge')} {folder}"
        )
    return replace(given, name=note["name"]) if given.name == _DEFAULT_NAME else given

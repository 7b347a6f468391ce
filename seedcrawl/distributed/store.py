"""A worker's store: pages in a collection, and the frontier and robots.txt rules in Redis."""

import asyncio
import json
import os
import secrets
import socket
import sqlite3
import time
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from redis.exceptions import RedisError

from seedcrawl.analysis.duplicates import Original, Signature, UndecidedError
from seedcrawl.analysis.topics.clusters import Discovered
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.core.config.catalogue import RedisOptions
from seedcrawl.core.config.config import Config
from seedcrawl.core.faults import Cause, Fault
from seedcrawl.core.jobs import Job, Link, Retry
from seedcrawl.core.pacing import LONGEST_REST
from seedcrawl.core.page import Page
from seedcrawl.core.robots import RobotsRules
from seedcrawl.core.terminal import say
from seedcrawl.core.threads import in_daemon_thread
from seedcrawl.core.urls import host_of, origin_of, site_of
from seedcrawl.crawl.earlier_runs import links_nearer_than_stored
from seedcrawl.crawl.fetch_jobs import HOLD_SECONDS
from seedcrawl.crawl.inputs import Inputs
from seedcrawl.crawl.labels.labelling import Judging
from seedcrawl.crawl.last_round import SECONDS_ASIDE
from seedcrawl.crawl.leases import write_error
from seedcrawl.crawl.maintenance.add_seeds import new_seeds
from seedcrawl.crawl.maintenance.retry import Retries, queue_retries
from seedcrawl.crawl.refresh.revising import Revision
from seedcrawl.crawl.robots_jobs import RobotsJobs
from seedcrawl.crawl.store import Activity, RoundState, Store
from seedcrawl.crawl.strategies.strategy import Strategy
from seedcrawl.crawl.traps.guard import TrapGuard
from seedcrawl.distributed.control import forget_wish_if_alone, share_page_limit
from seedcrawl.distributed.duplicates import Claims
from seedcrawl.distributed.leases import SharedLeases
from seedcrawl.distributed.maintenance import RedisQueueEditor
from seedcrawl.distributed.revisions import packed
from seedcrawl.distributed.seeds import PUSHED, add_seeds
from seedcrawl.distributed.shared_settings import judged_by
from seedcrawl.distributed.status import read_shared_figures
from seedcrawl.distributed.transfer import COLLECTION_ID, publish, share_revisions
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.earlier_runs import OLD_DEPTHS, forget_old_depths
from seedcrawl.storage.figures import Figures, dispersion_snapshot, figures_of
from seedcrawl.storage.maintenance.transfer import Revisions
from seedcrawl.storage.redis import calls, subtopics
from seedcrawl.storage.redis.calls import unread
from seedcrawl.storage.redis.crawl_record import leave, read_record
from seedcrawl.storage.redis.scripts import Call, Scripts
from seedcrawl.storage.redis.view import FrontierView
from seedcrawl.storage.robots import LIFETIME, RobotsStore
from seedcrawl.storage.shared_writer import SharedWriter, copy_link_models, open_notes

# It must be gone from Redis before a worker finds it too old, or that worker would ask for ever.
_MARGIN = 600
_REVISIONS_IN_A_STEP = 200
_SEEDS_IN_A_STEP = 1000
_SECONDS_TO_FINISH = 5.0
_HUB_NUMBERS = 1 << 24


class SharedStore(Store):
    """The store of a worker that has joined its crawl.

    Pages and revisions are durable in the collection first, and Redis hears of them after.
    """

    def __init__(
        self,
        inputs: Inputs,
        *,
        collection: Collection,
        scripts: Scripts,
        options: RedisOptions,
        crawl_id: str,
    ) -> None:
        self._inputs = inputs
        self.name, self.redis, self.scripts = scripts.worker, scripts.server, scripts
        self.collection = collection
        self.notes = open_notes(collection.directory)
        if self.notes.recall("first hub") is None:
            self.notes.remember("first hub", secrets.randbelow(_HUB_NUMBERS))
        copy_link_models(collection, self.notes)
        self.writer = SharedWriter(collection, self.notes)
        self.leases: SharedLeases = SharedLeases(
            scripts,
            options,
            crawl_id,
            self.writer,
            report=self._report,
            on_robots=self._learn_robots,
        )
        self.blocks = self.leases.blocks
        self.robots = RobotsJobs(
            self.leases,
            RobotsStore(self.notes.db),
            not_before=inputs.robots_not_before,
            # Another worker's last round may ask for a robots.txt again.
            fault_seconds=HOLD_SECONDS if inputs.refreshes else SECONDS_ASIDE,
            on_learnt=lambda origin, learnt: self.leases.post(_share_robots(origin, learnt)),
        )
        self._claims = Claims(self.leases, collection, inputs.config.duplicate_threshold)
        self._unshared = Revisions(collection.db)
        self._tasks: list[asyncio.Task[None]] = []
        self._has_left = False
        self._started = self._last_progress = time.monotonic()
        self.leases.on_committed.append(self._note_progress)

    def begin(self, strategy: Strategy, traps: TrapGuard) -> None:
        self.leases.begin(strategy, traps)
        self.writer.collect_leftovers()
        self.writer.try_to_write(lambda: share_revisions(self.collection, self.scripts))
        for links in links_nearer_than_stored(self.collection):
            self.scripts.run(calls.add(links))
        if self.collection.recall(OLD_DEPTHS):
            self.writer.try_to_write(lambda: forget_old_depths(self.collection.db))
        self.scripts.send(self.leases.reminders())

    def open(self, activity: Callable[[], Activity]) -> None:
        self._activity = activity
        self._tasks = [asyncio.ensure_future(w) for w in (self.leases.work(), self._measure())]

    async def find_original(
        self, page: Page, shingles: NDArray[np.uint64], signature: Signature
    ) -> Original | None:
        try:
            return await self._claims.find_original(page.job_id, shingles, signature)
        except (UndecidedError, asyncio.CancelledError):
            if job := self.leases.leased.get(page.job_id):
                self.leases.end(job, Retry(0, failed=False))
            raise UndecidedError from None

    def write(self, changes: Callable[[], Sequence[Revision] | None]) -> bool:
        def write() -> None:
            self._unshared.add(list(packed(changes() or ())))

        if self.leases.error:
            raise self.leases.error
        try:
            return self.writer.try_to_write(write)
        except sqlite3.Error as cause:
            raise self.leases.fail(write_error(self.collection.directory, cause)) from cause

    async def catch_up(self) -> None:
        while revisions := self._unshared.oldest(_REVISIONS_IN_A_STEP):
            args = {"collection": self.collection.recall(COLLECTION_ID), "revisions": revisions}
            last = await self.leases.ask(Call("revise", args, int))
            if not self.write(partial(self._unshared.remove_through, last)):
                break

    async def live_workers(self) -> set[str]:
        return {name.decode() for name in await self.leases.ask(Call("workers", {}, list))}

    def retry_failed(self, choose: Callable[[RoundState], Retries]) -> list[str]:
        """Has a round chosen. The collection's lock lets one worker at a time do so."""
        scripts, collection, urls = self.scripts, self.collection, list[str]()

        def amend() -> None:
            if (record := read_record(scripts)) is None:
                return
            editor = RedisQueueEditor(scripts, record, collection, live=True)
            patience = max(1, self._inputs.config.pacing.patience)
            hosts = editor.view.hosts()
            state = RoundState(
                run=f"{record.id} {record.counts['run']}",
                parked={name: host.failures for name, host in hosts if host.failures >= patience},
                fetched=read_shared_figures(scripts, record, is_running=True).fetched,
                is_partial=editor.is_partial,
            )
            chosen = choose(state)
            if (found := collection.pages.urls(chosen.ids)) or chosen.hosts:
                queue_retries(editor, chosen)
                urls.extend(found)

        # The records then stay, for another worker or the next run.
        with suppress(RedisError):
            self.writer.try_to_write(amend)
        if urls:
            self.leases.note_outside_change()
        return urls

    def retry_set_aside(self, jobs: Sequence[Job]) -> None:
        scripts = self.scripts
        with suppress(RedisError):
            if record := read_record(scripts):
                editor = RedisQueueEditor(scripts, record, self.collection, live=True)
                for origin in {origin_of(job.url) for job in jobs}:
                    name = f"out of reach:{record.counts['run']}:{origin}"
                    scripts.server.delete(scripts.key(name))
                # Another worker may have fetched one since.
                waiting = (job for job in jobs if editor.view.job(job.id))
                editor.send("again", (calls.link_row(Link(job.url)) for job in waiting))
        self.leases.note_outside_change()

    def add_seeds(self, urls: Sequence[str]) -> bool:
        seeds = new_seeds(self.collection, urls)
        try:
            for start in range(0, len(seeds), _SEEDS_IN_A_STEP):
                self.scripts.run(add_seeds(seeds[start : start + _SEEDS_IN_A_STEP], PUSHED))
        except RedisError:
            return False
        self.leases.note_outside_change()
        store = self.collection.seeds
        return self.writer.try_to_write(lambda: [store.add(seed, PUSHED) for seed in seeds])

    def set_page_limit(self, max_pages: int) -> bool:
        try:
            share_page_limit(self.scripts, max_pages)
        except RedisError:
            return False
        self.leases.note_outside_change()
        return True

    def forget_wish(self, *, dead: Set[str]) -> None:
        forget_wish_if_alone(self.scripts, dead)

    async def agree_on_subtopics(self, offer: Discovered | None) -> Discovered | None:
        if not self.is_away:
            with suppress(RedisError):
                return await in_daemon_thread(partial(subtopics.agree, self.scripts, offer))
        return None

    async def share_edited_topic(self, config: Config, judging: Judging) -> None:
        def share() -> None:
            if judging.topic and (record := read_record(self.scripts)):
                settings = judged_by(record.run, config, judging)
                self.scripts.run(Call("set_judging", settings.stored(), unread))
                subtopics.put_edited(self.scripts, judging.topic)

        while True:
            with suppress(RedisError):
                return await in_daemon_thread(share)
            await asyncio.sleep(1)

    async def edited_topic(self) -> Topic | None:
        if not self.is_away:
            with suppress(RedisError):
                return await in_daemon_thread(partial(subtopics.edited, self.scripts))
        return None

    def figures(self) -> Figures | None:
        return self.last_figures() if self.leases.exchange.is_current else None

    def last_figures(self) -> Figures:
        """Returns the whole crawl's figures as last heard, however long ago."""
        return figures_of(self.leases.tallies, self.collection.topic, (None, None))

    def queued(self) -> int:
        return self.leases.queued

    def unfinished_among(self, ids: Sequence[int]) -> set[int]:
        view = FrontierView(self.scripts)
        try:
            return set(ids) if self.is_away else {each for each in ids if view.job(each)}
        except RedisError:
            return set(ids)

    @property
    def is_away(self) -> bool:
        return self.leases.exchange.is_away

    def waiting_for(self) -> str | None:
        if self.is_away:
            return "Redis"
        if self.leases.leased:
            return None
        return "hosts or other workers" if self._inputs.refreshes else self.leases.waiting_for()

    def metrics(self) -> dict[str, float]:
        return {
            "redis_outage": self.is_away,
            "redis_round_trips": self.scripts.round_trips,
            "worker_pages": self.writer.stored,
        }

    async def finish(self) -> None:
        """Sends what is left. If Redis is away, the pages in hand are fetched again later."""
        leases, deadline = self.leases, time.monotonic() + _SECONDS_TO_FINISH
        leases.stop_leasing()
        while not (leases.is_idle or leases.error or time.monotonic() > deadline):
            await asyncio.sleep(0.01)
        for task in self._tasks:
            task.cancel()
        try:
            self._complete_collection()
        except sqlite3.Error as cause:
            leases.fail(write_error(self.collection.directory, cause))
        if not self.is_away:
            with suppress(RedisError):
                self.scripts.run(self._publication())
        self.note_orderly_end()

    def note_orderly_end(self) -> None:
        if not self._has_left and not self.is_away:
            self._has_left = True
            # Its leases then run out by themselves.
            with suppress(RedisError):
                leave(self.scripts)

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self.writer.try_to_write(lambda: copy_link_models(self.notes, self.collection))
        self.notes.close()
        self.collection.close()

    async def _measure(self) -> None:
        while True:
            await asyncio.sleep(1)
            try:
                self.writer.catch_up()
                if self.writer.measure_if_due():
                    self.leases.post(self._publication())
            except sqlite3.Error as cause:
                self.leases.fail(write_error(self.collection.directory, cause))

    def _complete_collection(self) -> None:
        collection, writer = self.collection, self.writer
        writer.catch_up()
        writer.collect_leftovers()
        writer.measure_all()
        if writer.is_behind:
            say(
                f"A worker that does not answer has {collection.directory} locked, so some pages "
                f"wait in {self.notes.directory}. That worker moves them when it goes on. If it "
                "is killed, the next run does."
            )

    def _publication(self) -> Call[None]:
        return publish(
            self.collection.recall(COLLECTION_ID), dispersion_snapshot(self.collection.db)[1]
        )

    def _learn_robots(self, origin: str, record: bytes) -> None:
        learnt, age = _read_robots(record)
        if isinstance(learnt, RobotsRules) and time.time() - age < self._inputs.robots_not_before:
            self.leases.post(_drop_robots(origin, record))
        else:
            self.robots.note(origin, learnt, age=age)

    def _note_progress(self, *_: object) -> None:
        self._last_progress = time.monotonic()

    def _report(self) -> dict[str, Any]:
        """Returns what ``status`` shows of this worker."""
        now, activity = time.monotonic(), self._activity()
        if self.leases.wish or (activity.waiting_for and not self.leases.leased):
            # Time with nothing to do is no sign of being stuck.
            self._last_progress = now
        return {
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "directory": str(self.collection.directory.absolute()),
            "pages": self.writer.stored,
            "jobs_in_hand": len(self.leases.leased),
            "seconds_running": round(now - self._started, 1),
            "seconds_without_progress": round(now - self._last_progress, 1),
            "waiting_for": activity.waiting_for,
            "outage": activity.outage,
            "pulse": activity.pulse and asdict(activity.pulse),
            "cpu_seconds": round(time.process_time(), 2),
            "round_trips": self.scripts.round_trips,
        }


def _share_robots(origin: str, learnt: RobotsRules | Fault) -> Call[None]:
    if isinstance(learnt, Fault):
        record: dict[str, object] = {"cause": learnt.cause.name, "reason": learnt.reason}
        seconds, crawl_delay = HOLD_SECONDS, 0.0
    else:
        record = {"rules": learnt.lines, "sitemaps": learnt.sitemaps}
        seconds, crawl_delay = LIFETIME, min(LONGEST_REST, learnt.crawl_delay)
    host = host_of(origin)
    args = {
        "origin": origin,
        "host": host,
        "site": site_of(host),
        "crawl_delay": crawl_delay,
        "reached": "rules" in record,
        "seconds": int(seconds - _MARGIN),
        "record": json.dumps(record | {"at": time.time()}),
    }
    return Call("share_robots", args, unread)


def _drop_robots(origin: str, record: bytes) -> Call[None]:
    return Call("drop_robots", {"origin": origin, "record": record}, unread)


def _read_robots(stored: bytes) -> tuple[RobotsRules | Fault, float]:
    """Returns what was learnt and its age, which is capped since clocks may differ."""
    record = json.loads(stored)
    age = max(0.0, time.time() - record["at"])
    if "rules" in record:
        return RobotsRules(record["rules"], record["sitemaps"]), min(age, LIFETIME - _MARGIN)
    return Fault(Cause[record["cause"]], record["reason"]), min(age, HOLD_SECONDS - _MARGIN)

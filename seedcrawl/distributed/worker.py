"""A worker: it finds or makes the crawl in Redis, joins it, and may choose its seeds."""

import asyncio
import hashlib
import sqlite3
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from redis.exceptions import RedisError

from seedcrawl.core.config.catalogue import RedisOptions
from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.progress import Amounts
from seedcrawl.core.terminal import counted, say
from seedcrawl.core.threads import in_daemon_thread
from seedcrawl.crawl.drought import DroughtWatch
from seedcrawl.crawl.inputs import Inputs, default_directory, resolve_inputs
from seedcrawl.crawl.labels.labelling import Judging, prepare_judging
from seedcrawl.crawl.last_round import LastRound
from seedcrawl.crawl.leases import write_error
from seedcrawl.crawl.listed_seeds import BATCH, ListedSeeds
from seedcrawl.crawl.refill import Refill
from seedcrawl.crawl.refresh.task import Refreshing
from seedcrawl.crawl.run import Run, Task
from seedcrawl.crawl.seed_plan import SeedPlan, plan_seeds
from seedcrawl.crawl.seeding import NO_LIVE_LINK, SeedChoice
from seedcrawl.crawl.summary import summarise
from seedcrawl.crawl.tasks import crawl_amounts, note_run, note_start, progress_parts
from seedcrawl.distributed import shared_settings
from seedcrawl.distributed.connection import check_server, connect, explaining
from seedcrawl.distributed.drought import SharedSpares
from seedcrawl.distributed.seeds import add_seeds
from seedcrawl.distributed.status import read_shared_status
from seedcrawl.distributed.store import SharedStore
from seedcrawl.distributed.transfer import in_parts, is_loaded, load
from seedcrawl.seeds.posts.files import find_files
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.frontier.contract import Queue
from seedcrawl.storage.locks import lock
from seedcrawl.storage.redis import subtopics
from seedcrawl.storage.redis.calls import start_urls_key
from seedcrawl.storage.redis.crawl_record import (
    CrawlRecord,
    create_record,
    join,
    leave,
    read_record,
)
from seedcrawl.storage.redis.scripts import Call, Scripts
from seedcrawl.storage.redis.view import FrontierView

if TYPE_CHECKING:
    from seedcrawl.seeds.selection import Selection

_ASK_AGAIN_SECONDS = 0.5
_SEEDS_IN_A_STEP = 1000
_LOOK_AGAIN_SECONDS = 0.5
# A worker's first renewal comes only once Scrapy has started.
_SECONDS_TO_START = 30.0


class Choosing(SeedChoice):
    """Has one worker choose the seeds. The others wait their turn, in case it dies."""

    _plan: SeedPlan

    def __init__(self, run: Run, store: SharedStore, judging: Judging) -> None:
        self._run = run
        self._store = store
        self._leases = store.leases
        self._judging = judging
        self._may_have_lost_probes = False
        self._leases.on_dropped.append(self._note_dropped)
        config, scripts = run.config, store.scripts
        # Paths differ between machines, and a worker need not have files that are done with.
        names = sorted(Path(posts).name for posts in config.posts), sorted(config.sources)
        self._inputs = hashlib.sha256(ascii(names).encode()).hexdigest()[:16]
        self._by_default = not (config.posts or config.sources)
        self._is_wanted = bool(config.topic and not config.urls) or not self._by_default
        if self._is_wanted:
            # At once, so that a worker which starts beside this one knows that seeds will come.
            scripts.run(self._step())

    async def next_selection(self) -> "Selection | None":
        while self._is_wanted and (turn := await self._leases.ask(self._step())) != "over":
            if turn != "mine":
                await asyncio.sleep(_ASK_AGAIN_SECONDS)
            elif selection := await self._read_posts():
                return selection
            else:
                await self._end_turn(succeeded=True)
        return None

    def add(self, seed: Seed, frontier: Queue) -> None:
        self._leases.post(add_seeds([seed], self._plan.batch))

    async def may_go_on(self) -> bool:
        if not self._may_have_lost_probes:
            return True
        self._may_have_lost_probes = False
        if is_mine := await self._leases.ask(self._step()) == "mine":
            with self._leases.transaction() as frontier:
                frontier.add_probes(list(self._run.seeding.picks))
        return is_mine

    async def finish(self, selection: "Selection") -> None:
        await self._end_turn(succeeded=selection.accepted > 0)

    def _note_dropped(self) -> None:
        self._may_have_lost_probes = True

    async def _read_posts(self) -> "Selection | None":
        try:
            self._plan, selection = await in_daemon_thread(self._select)
        except Exception as error:
            await self._leases.ask(self._step(done=True))
            if isinstance(error, SeedcrawlError):
                raise self._leases.fail(error) from None
            raise
        return selection

    async def _end_turn(self, *, succeeded: bool) -> None:
        await self._leases.ask(self._step(done=True, succeeded=succeeded))
        self._is_wanted = False
        if succeeded:
            self._store.writer.try_to_write(lambda: self._plan.end(self._run.collection))
        elif not self._leases.seeds_known:
            # With no seeds, this worker would wait for ever.
            raise self._leases.fail(SeedcrawlError(NO_LIVE_LINK))

    def _select(self) -> "tuple[SeedPlan, Selection | None]":
        config = replace(self._run.config, urls=None)
        inputs = replace(self._run.inputs, config=config, has_seeds=False)
        plan = plan_seeds(inputs)
        return plan, plan.select(inputs, self._judging.classifier, self._judging.vectors)

    def _step(self, *, done: bool = False, succeeded: bool = False) -> Call[str]:
        args: dict[str, object] = {"inputs": self._inputs, "done": done, "succeeded": succeeded}
        args |= {"by_default": self._by_default, "list": start_urls_key(self._store.scripts.name)}
        return Call("seeding", args, bytes.decode)


class Working(Task):
    """One worker's part in a crawl."""

    serves_metrics = collects_assets = True

    def __init__(self, run: Run, store: SharedStore, judging: Judging, listed: ListedSeeds) -> None:
        self._run = run
        self._store = store
        self._stop: str | None = None
        # If another worker has the collection locked, that one has noted the same.
        store.writer.try_to_write(lambda: note_start(run, judging))
        run.discovery.begin(judging)
        run.site_rules.begin()
        self._listed = listed
        for seeds in in_parts(listed.begin(run), _SEEDS_IN_A_STEP):
            store.scripts.run(add_seeds(seeds, BATCH))
        self._choosing = Choosing(run, store, judging)
        self._refill = Refill(run)
        self._last_round = LastRound(run)
        self._drought = DroughtWatch(run, SharedSpares(run, store))

    def seed_choice(self) -> Choosing:
        return self._choosing

    async def perform(self) -> None:
        await self._listed.queue_rest(self._run, self._add_listed)

    async def _add_listed(self, listed: list[Seed]) -> None:
        for seeds in in_parts(listed, _SEEDS_IN_A_STEP):
            await self._store.leases.ask(add_seeds(seeds, BATCH))

    def progress(self) -> list[str]:
        figures = self._store.last_figures()
        here = f"{self._store.writer.stored:,} by this worker"
        return [*progress_parts(figures, self._store.queued(), self._run.meter.rate), here]

    def amounts(self) -> Amounts | None:
        return crawl_amounts(self._run)

    def waiting_for(self) -> str | None:
        return self._store.waiting_for()

    def begin_last_round(self) -> bool:
        return self._refill.keeps_going() or self._last_round.begin() or self._drought.keeps_going()

    def finish(self, stop: str) -> None:
        self._stop = stop
        self._store.writer.try_to_write(lambda: note_run(self._run, stop))

    def summary(self) -> str:
        stored = f"This worker stored {counted(self._store.writer.stored, 'page')}."
        if not self._store.is_away:
            with suppress(RedisError):
                status = read_shared_status(self._store.scripts, self._run.collection, self._stop)
                return f"{stored}\n\n{summarise(status)}" if status else stored
        return stored


def start_worker(config: Config, options: RedisOptions, *, refreshes: bool = False) -> Run:
    """Builds a worker's run. Its inputs are checked before Redis or the collection is changed."""
    scripts = connect(options)
    with explaining(options):
        check_server(scripts, options)
        scripts.load()
        return _start(config, options, scripts, refreshes)


def _start(config: Config, options: RedisOptions, scripts: Scripts, refreshes: bool) -> Run:
    is_bare = not (refreshes or config.names_input or _has_pages(config.directory))
    record = _await_crawl(scripts) if is_bare else read_record(scripts)
    inputs = _inputs(config, record, options.name, crawls=not refreshes)
    # The crawl's topic file is out of date once its sub-topics have been edited under way.
    if record and subtopics.edited(scripts) and FrontierView(scripts).live_workers():
        inputs = replace(inputs, topic=shared_settings.topic_of(record.run))
    listed = ListedSeeds(config.urls)
    if record is None:
        find_files(config.posts)
    judging = prepare_judging(inputs.directory, inputs.topic, inputs.config.model)
    ours = shared_settings.run_settings_of(inputs.config, judging)
    lock(inputs.directory, shared=True).close()
    create_record(scripts, ours)
    with ExitStack() as undo:
        collection = undo.enter_context(_open_collection(inputs.directory, scripts, options))
        seconds = max(options.lease_seconds, _SECONDS_TO_START)
        record = join(scripts, ours, seconds=seconds)
        undo.callback(leave, scripts)
        shared_settings.check_agreement(options.name, ours, record.run)
        config = shared_settings.under_limits_of(options.name, inputs.config, record.run)
        inputs = replace(inputs, config=config, refreshes=refreshes)
        try:
            store = SharedStore(
                inputs, collection=collection, scripts=scripts, options=options, crawl_id=record.id
            )
            run = Run(
                inputs,
                judging.classifier,
                store=store,
                labels=judging.labels,
                steerable=True,
                make_task=lambda run: (
                    Refreshing(run, judging) if refreshes else Working(run, store, judging, listed)
                ),
            )
        except sqlite3.Error as cause:
            raise write_error(inputs.directory, cause) from cause
        undo.pop_all()
    return run


def _has_pages(directory: Path | None) -> bool:
    if directory is None or not Collection.exists(directory):
        return False
    with Collection(directory) as collection:
        return collection.has_seeds() and not collection.is_being_crawled()


def _await_crawl(scripts: Scripts) -> CrawlRecord | None:
    """Waits for the crawl to appear. Returns None if only seeds were pushed for it."""
    key, has_said = start_urls_key(scripts.name), False
    while (record := read_record(scripts)) is None and not scripts.server.exists(key):
        if not has_said:
            say(
                f"Redis has no crawl named {scripts.name!r} yet. Waiting for a worker with a topic "
                f"or seeds to start it, or for URLs in the list {key}."
            )
            has_said = True
        time.sleep(_LOOK_AGAIN_SECONDS)
    return record


def _inputs(config: Config, record: CrawlRecord | None, name: str, *, crawls: bool) -> Inputs:
    if record is None:
        return resolve_inputs(config, or_example=False, crawls=crawls)
    theirs = shared_settings.topic_of(record.run)
    config = shared_settings.with_defaults(
        config, record.run, record.counts["spent"] if crawls else None
    )
    if not config.topic:
        config = replace(config, directory=config.directory or default_directory(theirs))
    inputs = resolve_inputs(config, or_example=False, crawls=crawls)
    names_theirs = (
        theirs and (config.topic or theirs.name).strip().casefold() == theirs.name.casefold()
    )
    is_topicless = inputs.topic is None and _has_pages(inputs.directory)
    shared_settings.check_topic(name, None if is_topicless else inputs.topic or theirs, theirs)
    if theirs and names_theirs:
        return replace(inputs, topic=theirs.in_language(config.topic_language))
    return inputs


def _open_collection(directory: Path, scripts: Scripts, options: RedisOptions) -> Collection:
    """Opens the collection, and loads it into Redis if need be. Workers take turns at this."""
    with FileLock(directory / "joining.lock"):
        if Collection.exists(directory):
            with Collection(directory) as collection:
                if is_loaded(collection, scripts):
                    return Collection(directory, writable=True, shared=True)
        with Collection(directory, writable=True) as collection:
            if pages := collection.pages.last_seq():
                say(f"Loading {directory} into Redis, for the workers to go on from.")
            loaded = load(collection, scripts, options)
            if pages:
                say(f"Loaded {loaded.finished:,} finished URLs and {loaded.queued:,} queued.")
        return Collection(directory, writable=True, shared=True)

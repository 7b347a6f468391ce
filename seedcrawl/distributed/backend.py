"""A crawl whose queue is in Redis, as commands see it from outside."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

from seedcrawl.core.config.catalogue import RedisOptions
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.jobs import JobState, Pace
from seedcrawl.core.terminal import counted, say
from seedcrawl.core.urls import host_of, url_id
from seedcrawl.crawl.backend import Activity, AddedSeeds, Backend, PushedSeeds, SqliteBackend
from seedcrawl.crawl.maintenance.queue_editor import QueueEditor
from seedcrawl.distributed.connection import connect, explaining
from seedcrawl.distributed.control import share_page_limit, share_wish
from seedcrawl.distributed.maintenance import RedisQueueEditor
from seedcrawl.distributed.seeds import push, pushed_urls
from seedcrawl.distributed.status import read_shared_liveness, read_shared_status
from seedcrawl.distributed.transfer import has_ended, is_loaded
from seedcrawl.storage.activity import Liveness
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.control import Order, Wish, leave_order
from seedcrawl.storage.explain import MAYBE_PUT_ASIDE, Explanation, as_queued, explain
from seedcrawl.storage.frontier.queue_view import Waiting
from seedcrawl.storage.maintenance.targets import Targets
from seedcrawl.storage.pulses import Cause
from seedcrawl.storage.redis.calls import block
from seedcrawl.storage.redis.crawl_record import CrawlRecord, read_record
from seedcrawl.storage.redis.scripts import Scripts
from seedcrawl.storage.redis.view import FrontierView, StoredJob
from seedcrawl.storage.status import PRIVATE_SOCKET, CrawlStatus, read_liveness


class RedisBackend(Backend):
    """A crawl in Redis. ``timeout``, that of one request, tells a stuck crawl from a slow one."""

    on_redis = True

    def __init__(self, collection: Collection, options: RedisOptions, timeout: float) -> None:
        super().__init__(collection)
        self._options = options
        self._timeout = timeout

    def status(self) -> CrawlStatus:
        try:
            with self._crawl() as crawl:
                found = crawl and read_shared_status(
                    crawl[0], self.collection, None, timeout=self._timeout
                )
        except SeedcrawlError as error:
            return self._own_status("redis_unreachable", str(error))
        if found:
            return _with_address(found, self._options)
        resume = "Nothing is lost: the next crawl rebuilds the queue from the pages."
        return self._own_status("not_in_redis", f"{self._absence()} {resume}")

    def liveness(self) -> Liveness:
        own = read_liveness(self.collection)
        # Asking a Redis that the workers here can't reach would only wait for a time-out.
        if own.waiting_cause is not Cause.REDIS:
            with suppress(SeedcrawlError), self._crawl() as crawl:
                if crawl:
                    return read_shared_liveness(crawl[0], self.collection)
        return own

    def share_wish(self, wish: Wish | None) -> bool:
        with self._crawl_to_change() as crawl:
            if crawl:
                share_wish(crawl[0], wish)
        return crawl is not None

    def share_page_limit(self, max_pages: int) -> bool:
        with self._crawl_to_change() as crawl:
            if crawl:
                share_page_limit(crawl[0], max_pages)
        return crawl is not None

    def explain(self, url: str) -> Explanation:
        return explain(self.collection, url, self._explain_queued)

    def activity(self) -> Activity:
        """Warns, and returns none, if Redis can't be asked."""
        if has_ended(self._options):
            return Activity()
        try:
            with _connected(self._options) as scripts:
                view = FrontierView(scripts)
                waits = tuple(
                    Pace(name, host.ready_at - view.now)
                    for name, host in view.hosts()
                    if host.ready_at > view.now and not host.failures
                )
                return Activity(self._options.name, view.live_workers(), waits, view.blocks())
        except SeedcrawlError as error:
            say(
                "Warning: can't tell whether workers are crawling the same sites, or what waits "
                f"and blocks are known to those that did not write to {self.collection.directory}. "
                f"{error}"
            )
            return Activity()

    def share_blocks(self, targets: Targets, *, blocked: bool) -> None:
        sites, ids = targets.sites.hosts, map(url_id, targets.all_urls)
        with self._crawl_to_change() as crawl:
            if crawl:
                crawl[0].run(block(sites, ids, lifts=not blocked, lifts_all=not targets))

    def add_seeds(self, urls: Sequence[str]) -> AddedSeeds | PushedSeeds:
        """Pushes the seeds, or adds them to the collection if its private Redis has ended."""
        if has_ended(self._options):
            return SqliteBackend(self.collection).add_seeds(urls)
        pushed = push_seeds(self._options, urls)
        if self._options.address.endswith(PRIVATE_SOCKET):
            # It keeps nothing on disk, so a kill would lose what only it knows.
            leave_order(self.collection.directory, Order(seeds=list(urls)))
        return pushed

    @contextmanager
    def editing(self, *, dry_run: bool = False) -> Iterator[QueueEditor]:
        """Opens the queue in Redis, or the collection alone if Redis no longer has the crawl."""
        with self._crawl_to_change() as crawl:
            if crawl is None:
                say(f"{self._absence()} So only the collection counts.")
                yield QueueEditor(self.collection)
                return
            editor = RedisQueueEditor(*crawl, self.collection)
            if not dry_run:
                editor.refuse_if_busy()
            yield editor
        if editor.is_partial:
            say(
                "The collection has only part of the crawl. Run the same on the other workers' too."
            )

    def _own_status(self, cause: str, detail: str) -> CrawlStatus:
        """Returns what the collection alone knows, with why Redis could add nothing."""
        own = SqliteBackend(self.collection).status()
        sharing = own.sharing and replace(own.sharing, state_cause=cause, state_detail=detail)
        return replace(own, sharing=sharing)

    def _explain_queued(self, collection: Collection, url: str) -> Explanation | None:
        try:
            with self._crawl() as crawl:
                if crawl:
                    scripts, record = crawl
                    return _explain_from_redis(FrontierView(scripts), record, collection, url)
            trouble = self._absence()
        except SeedcrawlError as error:
            trouble = str(error)
        reason = f"the collection has no page for it, and its queue is not known. {trouble}"
        return Explanation(url=url, status="unknown", reason=reason.rstrip("."))

    @contextmanager
    def _crawl(self) -> Iterator[tuple[Scripts, CrawlRecord] | None]:
        """Connects to the crawl. Gives None if it is gone, or its name has gone to another."""
        if has_ended(self._options):
            yield None
            return
        with _connected(self._options) as scripts:
            record = read_record(scripts)
            yield (scripts, record) if record and is_loaded(self.collection, scripts) else None

    @contextmanager
    def _crawl_to_change(self) -> Iterator[tuple[Scripts, CrawlRecord] | None]:
        """Connects as ``_crawl`` does, and says how to go on if Redis is out of reach."""
        with ExitStack() as stack:
            try:
                crawl = stack.enter_context(self._crawl())
            except SeedcrawlError as error:
                folder = shlex.quote(str(self.collection.directory))
                raise SeedcrawlError(
                    f"Nothing was changed, since the collection's queue is in Redis. {error} If it "
                    "has moved, give --redis. If it is gone for good, first run: seedcrawl merge "
                    f"{folder} {folder}"
                ) from None
            yield crawl

    def _absence(self) -> str:
        options = self._options
        if has_ended(options):
            return "The private Redis of its last run ended when that run was killed."
        return f"The Redis at {options.address} no longer has it in the crawl {options.name!r}."


def named_crawl_status(options: RedisOptions, timeout: float) -> CrawlStatus:
    """Returns the status of a crawl from Redis alone."""
    with _connected(options) as scripts:
        if found := read_shared_status(scripts, None, None, timeout=timeout):
            return _with_address(found, options)
        pushed = FrontierView(scripts).pushed()
    waiting = f" {counted(pushed, 'added seed')} will go to its first worker." if pushed else ""
    raise SeedcrawlError(
        f"The Redis at {options.address} has no crawl named {options.name!r}.{waiting} Check "
        "--name, or start a worker."
    )


def push_seeds(options: RedisOptions, urls: Sequence[str]) -> PushedSeeds:
    """Leaves seeds for the workers of a crawl, which need not have started yet."""
    with _connected(options) as scripts:
        record = read_record(scripts)
        push(scripts, urls)
        workers = FrontierView(scripts).live_workers()
    if record is None:
        say(f"Redis has no crawl named {options.name!r} yet. If that is a surprise, check --name.")
    if not workers:
        say("No worker is running. The seeds wait in Redis for the next one.")
    return PushedSeeds(len(urls), options.name, workers)


def _with_address(status: CrawlStatus, options: RedisOptions) -> CrawlStatus:
    sharing = status.sharing and replace(status.sharing, redis=options.address)
    return replace(status, sharing=sharing)


@contextmanager
def _connected(options: RedisOptions) -> Iterator[Scripts]:
    """Connects to Redis, and turns whatever it refuses into a SeedcrawlError."""
    scripts = connect(options)
    with closing(scripts.server), explaining(options):
        yield scripts


def _explain_from_redis(
    view: FrontierView, record: CrawlRecord, collection: Collection, url: str
) -> Explanation | None:
    """Returns what Redis knows of a URL that the collection does not have.

    It looks in the order in which a URL moves on, so a running crawl can't hide one.
    """
    if url_id(url) in map(url_id, pushed_urls(view).values()):
        waiting = Waiting("it was added as a seed, and no worker has taken it in", 0, None, None)
        return as_queued(collection, url, waiting)
    if job := view.job(url_id(url)):
        waiting = Waiting(_obstacle(view, record, job), job.depth, job.seed, job.parent)
        return as_queued(collection, url, waiting)
    if view.is_finished(url_id(url)):
        reason = (
            "the crawl is done with it, and another worker's folder has it. See seedcrawl merge"
        )
        return Explanation(url=url, status="elsewhere", reason=reason)
    if record.counts["put_aside"] and not collection.seeds.probe(url):
        return Explanation(url=url, status="unknown", reason=MAYBE_PUT_ASIDE)
    return None


def _obstacle(view: FrontierView, record: CrawlRecord, job: StoredJob) -> str:
    """Returns the first thing that keeps a queued URL from being fetched."""
    limits, host = record.run.limits, view.host(host_of(job.url))
    assert host is not None
    site = view.site(host.site)
    is_parked, has_no_place = host.ready_at > view.now + limits.max_wait, not job.admitted
    obstacles = (
        (job.state == JobState.LEASED, "it is being fetched, or was when its worker stopped"),
        (
            job.depth > limits.max_depth,
            f"its depth of {job.depth} is beyond SEEDCRAWL_MAX_DEPTH ({limits.max_depth})",
        ),
        (
            job.detour > limits.max_detour,
            f"it lies behind {job.detour} off-topic pages, more than SEEDCRAWL_MAX_OFF_TOPIC",
        ),
        (
            job.state == JobState.SHELVED,
            "a worker refused it for now; the next run looks at it again",
        ),
        (
            is_parked and host.failures,
            f"its host is parked after {host.failures} failures in a row",
        ),
        (is_parked, "its host asked for a long wait, by Retry-After or Crawl-delay"),
        (
            job.state == JobState.DUE_LATER,
            "its host or its robots.txt was out of reach or too busy",
        ),
        (host.robots_wanted, "its robots.txt has not been read yet"),
        (
            has_no_place and site.spent >= limits.site_budget,
            f"its site has used up SEEDCRAWL_SITE_BUDGET ({limits.site_budget:,})",
        ),
        (
            has_no_place and site.spent >= site.budget(limits),
            f"its site has earned only {site.budget(limits):,} fetches, by links and new on-topic "
            "pages",
        ),
        (
            has_no_place and record.counts["spent"] >= limits.max_pages,
            f"the crawl reached SEEDCRAWL_MAX_PAGES ({limits.max_pages:,}) first",
        ),
    )
    return next((reason for holds, reason in obstacles if holds), "its turn has not come yet")

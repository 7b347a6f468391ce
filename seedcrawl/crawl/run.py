"""The parts of one run, put together."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial

from seedcrawl.analysis.topics.classifier import Classifier
from seedcrawl.core.dns import shared_names
from seedcrawl.core.network import AddressPolicy, Proxies
from seedcrawl.core.progress import Amounts, RateMeter
from seedcrawl.crawl.annotator import Annotator, build_screens
from seedcrawl.crawl.assets import Assets
from seedcrawl.crawl.control import RunControl
from seedcrawl.crawl.curator import Curator
from seedcrawl.crawl.discovery import Discovery
from seedcrawl.crawl.dispatcher import Dispatcher
from seedcrawl.crawl.earlier_runs import latest_pages
from seedcrawl.crawl.example.server import ExampleServer
from seedcrawl.crawl.fetch_jobs import FetchJobs, RevisitHandler
from seedcrawl.crawl.gate import Gate
from seedcrawl.crawl.inputs import Inputs
from seedcrawl.crawl.labels.labelling import Judging
from seedcrawl.crawl.links import OnwardLinks, Reachable
from seedcrawl.crawl.measuring import Measurer
from seedcrawl.crawl.network_outage import Network, ReachableSites
from seedcrawl.crawl.pool import Pool, pool_size
from seedcrawl.crawl.reading import Reading, find_browser, page_reader
from seedcrawl.crawl.redirects import RedirectLimits
from seedcrawl.crawl.seeding import ProbeJobs, SeedChoice, Seeding
from seedcrawl.crawl.settler import Settler
from seedcrawl.crawl.site_rules import SiteRules
from seedcrawl.crawl.store import Activity, LocalStore, Store
from seedcrawl.crawl.strategies.learning import Learning
from seedcrawl.crawl.strategies.registry import choose_strategy
from seedcrawl.crawl.strategies.strategy import Strategy
from seedcrawl.crawl.subrequests import Subrequests
from seedcrawl.crawl.traps.guard import TrapGuard
from seedcrawl.storage.labels import Label


class Task:
    """What a run is for. This one only works through the frontier."""

    revisits: RevisitHandler | None = None
    """Handles the jobs of that kind, if the task queues any."""
    serves_metrics = False
    """False for a task that would take the port of the project's crawl."""
    collects_assets = False
    """Whether SEEDCRAWL_ASSETS applies to it."""

    def seed_choice(self) -> SeedChoice:
        """Returns what the seed-selection extension is to choose from."""
        return SeedChoice()

    async def perform(self) -> None:
        """Runs once the picks are probed, while the frontier's jobs go on."""

    def progress(self) -> list[str]:
        """Returns the parts of the progress line."""
        return []

    def amounts(self) -> Amounts | None:
        """Returns how much of the work is done and left, if that is known."""
        return None

    def waiting_for(self) -> str | None:
        """Returns what holds the run up, if the task knows better than the frontier."""
        return None

    def begin_last_round(self) -> bool:
        """Is called when no job is leased. True keeps the run going, for jobs that it queued."""
        return False

    def finish(self, stop: str) -> None:
        """Runs inside the run's last transaction."""

    def summary(self) -> str | None:
        """Returns what the user is told at the end."""
        return None


class Run:
    """The parts that work on one collection. It holds its store from its creation until ``close``.

    Without ``store`` it works by itself, as a trial or a cache does. ``make_task`` may use every
    part but the dispatcher and the gate, which are built for its task. Only a ``steerable`` run
    shows in the status, and can be paused and given orders.
    """

    def __init__(
        self,
        inputs: Inputs,
        classifier: Classifier | None = None,
        strategy: Strategy | None = None,
        store: Store | None = None,
        *,
        labels: Mapping[int, Label] | None = None,
        make_task: Callable[[Run], Task] = lambda _: Task(),
        steerable: bool = False,
    ) -> None:
        self.inputs = inputs
        self.config = config = inputs.config
        self.browser_path = find_browser(config.rendering)
        self.store = store = store or LocalStore(inputs)
        self.collection, self.leases = store.collection, store.leases
        self.frontier = store.leases.queue
        self.meter = RateMeter()
        self.control = RunControl(self) if steerable else None
        self._example = ExampleServer()
        if inputs.is_example:
            self._example.start()
        self.example_proxy = self._example.proxy_url if inputs.is_example else None
        self.proxies = Proxies(only=self.example_proxy)
        self.classifier = classifier
        self.labels = labels or {}
        self.screens = build_screens(config, store.collection)
        self.annotator = Annotator(
            classifier=classifier,
            relevance_threshold=config.relevance_threshold,
            labels=self.labels,
            screens=self.screens,
            duplicates=store.duplicates,
            dispersion=store.dispersion,
        )
        self.strategy = strategy or choose_strategy(config, classifier, store.notes, self.frontier)
        self.names = shared_names(config.dns_timeout)
        self.addresses = AddressPolicy(config.allowed_networks, self.proxies.hosts)
        self.subrequests = Subrequests(self.leases, self.is_paused)
        self.network = Network(
            names=self.names,
            proxies=self.proxies,
            addresses=self.addresses,
            reachable=ReachableSites(store.collection),
            subrequests=self.subrequests,
        )
        self.assets = Assets(self)
        self.reading = self._reading()
        self.onward = self._onward_links()
        self.leases.on_dropped.append(self.onward.menus.forget)
        self.fetches = FetchJobs(self.leases, self.collection, self.onward, config.retries)
        self.seeding = Seeding()
        self.settler = Settler(self)
        self.discovery = Discovery(self)
        self.site_rules = SiteRules(self)
        self.curator = Curator(self)
        self.task_done = self.closed = False
        self.is_stopping: Callable[[], bool] = lambda: False
        """Whether the run has been told to stop, as by Ctrl-C. The scheduler sets it."""
        self.stop: Callable[[], None] = lambda: None
        """Stops the run as Ctrl-C does. The scheduler sets it."""
        self._error: Exception | None = None
        store.begin(self.strategy, self.onward.traps)
        self.task = make_task(self)
        self.dispatcher = self._dispatcher()
        self.gate = Gate(
            leases=self.leases,
            clears=self.dispatcher.clears,
            names=self.names,
            proxies=self.proxies,
            network=self.network,
            concurrency=config.concurrency,
            shares_rates=config.limits.shared_interval > 0,
            new_pages=0 if inputs.refreshes else math.inf,
            is_paused=self.is_paused,
        )

    @property
    def failure(self) -> Exception | None:
        """Why the run did not end well."""
        return self.network.error or self._error or self.leases.error

    def open(self, on_change: Callable[[], None]) -> None:
        """Starts the store's work. ``on_change`` is called whenever there may be jobs to lease."""
        self.leases.watch(on_change)
        self.store.open(self._activity)
        self.discovery.open()
        self.curator.open()
        if self.control:
            self.control.open()
        self.assets.open()

    def judge_by(self, judging: Judging) -> None:
        """Goes by other labels or sub-topics from now on."""
        assert judging.classifier is not None
        self.classifier, self.labels = judging.classifier, judging.labels
        self.annotator = replace(self.annotator, classifier=self.classifier, labels=self.labels)
        self.strategy.judge_by(self.classifier)
        self.discovery.judge_by(judging)

    def is_paused(self) -> bool:
        return self.control is not None and self.control.is_paused()

    def is_kept_going(self) -> bool:
        """Takes in the last orders before the run may end. Returns whether a pause holds it."""
        if self.control:
            self.control.take_orders()
        return self.is_paused()

    def fail(self, error: Exception) -> None:
        """Keeps an error for the end of the run."""
        self._error = error

    async def perform(self, choose_seeds: Callable[[], Awaitable[None]]) -> None:
        """Has the seeds chosen, then performs the task. An error is kept for the end of the run."""
        try:
            await choose_seeds()
            await self.task.perform()
        except Exception as error:
            # A task that never ends by itself may outlive its run by a moment.
            if not self.closed:
                self.fail(error)
        self.task_done = True

    async def finish(self, stop: str) -> None:
        """Commits what is left."""
        self.discovery.close()
        self.site_rules.close()
        self.curator.close()
        self.assets.close()
        await self.store.finish()
        with self.leases.transaction():
            self.strategy.save()
            self.task.finish(stop)

    def note_orderly_end(self) -> None:
        """Marks a clean shutdown, so open leases don't count as crashes."""
        if not self.closed:
            self.store.note_orderly_end()

    def close(self) -> None:
        self.note_orderly_end()
        self.reading.pool.close()
        self.store.close()
        self._example.stop()
        self.closed = True
        if self.control:
            self.control.close()

    def _activity(self) -> Activity:
        waiting_for = "a resume" if self.is_paused() else self.task.waiting_for()
        pulse = self.control.pulse if self.control else None
        return Activity(waiting_for, self.network.outage, pulse)

    def _reading(self) -> Reading:
        return Reading(
            pool=Pool(
                page_reader(self.config),
                Measurer(
                    self.classifier,
                    self.config.relevance_threshold,
                    scored=Reachable.of(self.config)
                    if isinstance(self.strategy, Learning)
                    else None,
                ),
                pool_size(self.config),
            ),
            spam=self.screens.spam,
            furniture_of=self.collection.pages.furniture.of,
            subrequests=self.subrequests,
            load=self.assets.jobs.load,
            user_agent=self.config.user_agent,
            cloaking_sample=self.config.cloaking_sample,
            renders=self.browser_path is not None,
        )

    def _onward_links(self) -> OnwardLinks:
        return OnwardLinks(
            strategy=self.strategy,
            traps=TrapGuard(
                self.store.notes.db,
                self.config.trap_patience,
                partial(latest_pages, self.collection),
            ),
            sitemaps_of=self.store.robots.sitemaps,
            follow_sitemaps=self.config.follow_sitemaps,
            follow_feeds=self.config.follow_feeds,
            reachable=Reachable.of(self.config),
        )

    def _dispatcher(self) -> Dispatcher:
        config = self.config
        return Dispatcher(
            leases=self.leases,
            collection=self.collection,
            fetches=self.fetches,
            probes=ProbeJobs(
                self.leases,
                self.seeding.probed,
                renders=self.reading.renders,
                classifier=self.seeding.classifier,
            ),
            revisits=self.task.revisits,
            assets=self.assets.jobs,
            robots=self.store.robots,
            subrequests=self.subrequests,
            network=self.network,
            is_challenge=self.reading.is_challenge,
            addresses=self.addresses,
            blocked=self.store.blocks.latest_refusal,
            scope=config.scope,
            is_site_file=self.site_rules.is_site_file,
            pacing=config.pacing,
            redirect_limits=RedirectLimits(
                max_redirects=config.max_redirects, max_url_length=config.read_limits.max_url_length
            ),
            max_wait=config.limits.max_wait,
        )

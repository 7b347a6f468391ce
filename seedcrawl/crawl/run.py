"""The parts of one run, put together."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from seedcrawl.collection.blocks import Blocks
from seedcrawl.collection.collection import Collection
from seedcrawl.collection.robots import RobotsStore
from seedcrawl.collection.seeds import Probe
from seedcrawl.crawl.annotator import Annotator
from seedcrawl.crawl.dispatcher import Dispatcher
from seedcrawl.crawl.errands import Errands
from seedcrawl.crawl.fetch_jobs import FetchJobs
from seedcrawl.crawl.gate import Gate
from seedcrawl.crawl.inputs import Inputs
from seedcrawl.crawl.ledger import Ledger
from seedcrawl.crawl.network import Network
from seedcrawl.crawl.onward_links import OnwardLinks
from seedcrawl.crawl.probe_jobs import ProbeJobs
from seedcrawl.crawl.reading import Reading
from seedcrawl.crawl.recorder import Recorder
from seedcrawl.crawl.redirects import RedirectLimits
from seedcrawl.crawl.robots_jobs import RobotsJobs
from seedcrawl.crawl.screens import build_screens
from seedcrawl.crawl.seeding import Seeding
from seedcrawl.dedup.index import DuplicateIndex
from seedcrawl.frontier.contract import Frontier
from seedcrawl.frontier.sqlite import SqliteFrontier
from seedcrawl.pages.fetch import Fetch
from seedcrawl.politeness.addresses import AddressPolicy
from seedcrawl.politeness.names import shared_names
from seedcrawl.politeness.proxies import Proxies
from seedcrawl.seeds.seed import Seed
from seedcrawl.strategies.base import Strategy
from seedcrawl.strategies.choosing import choose_strategy
from seedcrawl.topics.classifier import Classifier
from seedcrawl.traps.guard import TrapGuard

if TYPE_CHECKING:
    from seedcrawl.seeds.selection import Selection

_SIGN_OF_LIFE = "crawl.running"


class Task:
    """What a run is for. This one only works through the frontier."""

    proxy: str | None = None
    """Where requests go instead of to the web."""

    async def perform(self) -> None:
        """Runs once the picks are probed, while the frontier's jobs go on."""

    def progress(self) -> list[str]:
        """The parts of the progress line."""
        return []

    def finish(self, stop: str) -> None:
        """Runs inside the run's last transaction."""

    def summary(self) -> str | None:
        return None


class Run:
    """Holds the collection's lock from its creation until ``close``."""

    def __init__(
        self,
        inputs: Inputs,
        classifier: Classifier | None = None,
        strategy: Strategy | None = None,
    ) -> None:
        self.inputs = inputs
        self.config = config = inputs.config
        proxies = Proxies()
        self.collection = collection = Collection(inputs.directory, writable=True)
        frontier = SqliteFrontier(collection.db, config.limits)
        self.frontier: Frontier = frontier
        self.recorder = Recorder(collection)
        self.annotator = Annotator(
            classifier=classifier,
            relevance_threshold=config.relevance_threshold,
            screens=build_screens(config, collection),
            duplicates=DuplicateIndex(collection.pages, threshold=config.duplicate_threshold),
            dispersion=self.recorder.dispersion,
        )
        self.ledger = Ledger(collection, frontier, self.annotator.duplicates, self.recorder)
        self.strategy = strategy or choose_strategy(
            config.strategy, classifier, collection, frontier, config.balance
        )
        frontier.steer(self.strategy.steering)
        self.proxies = proxies
        self.names = shared_names(config.dns_timeout)
        self.network = Network(self.names, proxies)
        self.errands = Errands(self.ledger)
        self.reading = Reading(
            ledger=self.ledger,
            reader=config.page_reader(),
            errands=self.errands,
            user_agent=config.user_agent,
            cloaking_sample=config.cloaking_sample,
            max_wait=config.limits.max_wait,
        )
        robots = RobotsJobs(self.ledger, RobotsStore(collection.db))
        onward = OnwardLinks(
            strategy=self.strategy,
            traps=TrapGuard(collection.db, config.trap_patience),
            sitemaps_of=robots.sitemaps,
            follow_sitemaps=config.follow_sitemaps,
            follow_feeds=config.follow_feeds,
        )
        self.fetches = FetchJobs(self.ledger, collection.pages, onward, config.retries)
        self.dispatcher = Dispatcher(
            ledger=self.ledger,
            fetches=self.fetches,
            probes=ProbeJobs(self.ledger, self._probed, lambda: bool(self.reading.renderer)),
            robots=robots,
            errands=self.errands,
            reading=self.reading,
            network=self.network,
            addresses=AddressPolicy(config.allowed_networks, proxies.hosts),
            blocked=Blocks(collection.db).refusal,
            scope_refusal=config.scope.refusal,
            pacing=config.pacing,
            redirect_limits=RedirectLimits(
                max_redirects=config.max_redirects, max_url_length=config.read_limits.max_url_length
            ),
            max_wait=config.limits.max_wait,
        )
        self.gate = Gate(
            ledger=self.ledger,
            clears=self.dispatcher.clears,
            names=self.names,
            proxies=proxies,
            network=self.network,
            concurrency=config.concurrency,
            shares_rates=config.limits.shared_interval > 0,
        )
        self.task = Task()
        self.task_done = False
        self.seeding: Seeding | None = None
        self.error: Exception | None = None
        self.closed = False
        self._sign_of_life = inputs.directory / _SIGN_OF_LIFE
        with self.ledger.transaction():
            frontier.restart(config.pacing.delay, died=self._sign_of_life.exists())
            if inputs.topic and not collection.topic:
                collection.remember("topic", inputs.topic.to_dict())
        with suppress(OSError):
            self._sign_of_life.touch()

    @property
    def failure(self) -> Exception | None:
        """Why the run did not end well."""
        return self.network.error or self.error or self.ledger.error

    def seed_from(self, selection: Selection, on_seed: Callable[[Seed, Frontier], None]) -> None:
        budget = self.config.limits.site_budget
        self.seeding = Seeding(selection, self.ledger, self.collection.seeds, on_seed, budget)

    def finish(self, stop: str) -> None:
        """Commit what is left."""
        with self.ledger.transaction():
            self.strategy.save()
            self.task.finish(stop)

    def note_orderly_end(self) -> None:
        """No page is to blame for leases that are still out. This works on a full disk too."""
        if not self.closed:
            self._sign_of_life.unlink(missing_ok=True)

    def close(self) -> None:
        self.note_orderly_end()
        self.collection.close()
        self.closed = True

    def _probed(self, probe: Probe, fetch: Fetch | None) -> None:
        if self.seeding:
            self.seeding.probed(probe, fetch)

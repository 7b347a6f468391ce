"""The parts of one run, put together."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from seedcrawl.collection.collection import Collection
from seedcrawl.collection.robots import RobotsStore
from seedcrawl.collection.seeds import Probe
from seedcrawl.crawl.annotator import Annotator
from seedcrawl.crawl.dispatcher import Dispatcher
from seedcrawl.crawl.fetch_jobs import FetchJobs
from seedcrawl.crawl.inputs import Inputs
from seedcrawl.crawl.ledger import Ledger
from seedcrawl.crawl.probe_jobs import ProbeJobs
from seedcrawl.crawl.recorder import Recorder
from seedcrawl.crawl.robots_jobs import RobotsJobs
from seedcrawl.crawl.screens import build_screens
from seedcrawl.crawl.second_visits import SecondVisits
from seedcrawl.crawl.seeding import Seeding
from seedcrawl.dedup.index import DuplicateIndex
from seedcrawl.frontier.contract import Frontier
from seedcrawl.frontier.sqlite import SqliteFrontier
from seedcrawl.pages.fetch import Fetch
from seedcrawl.politeness.addresses import AddressPolicy, proxy_hosts
from seedcrawl.seeds.seed import Seed
from seedcrawl.strategies.base import Strategy
from seedcrawl.strategies.choosing import choose_strategy
from seedcrawl.topics.classifier import Classifier
from seedcrawl.traps.guard import TrapGuard

if TYPE_CHECKING:
    from seedcrawl.seeds.selection import Selection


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
        traps = TrapGuard(collection.db, config.trap_patience)
        self.fetches = FetchJobs(
            self.ledger, collection.pages, self.strategy, traps, config.retries
        )
        self.dispatcher = Dispatcher(
            ledger=self.ledger,
            fetches=self.fetches,
            probes=ProbeJobs(self.ledger, self._probed),
            robots=RobotsJobs(self.ledger, RobotsStore(collection.db)),
            reader=config.page_reader(),
            second_visits=SecondVisits(self.ledger, config.cloaking_sample),
            addresses=AddressPolicy(config.allowed_networks, proxy_hosts()),
            scope_refusal=config.scope.refusal,
            pacing=config.pacing,
            max_redirects=config.max_redirects,
            max_url_length=config.read_limits.max_url_length,
        )
        self.task = Task()
        self.task_done = False
        self.seeding: Seeding | None = None
        self.error: Exception | None = None
        self.closed = False
        with self.ledger.transaction():
            frontier.restart(config.pacing.delay)
            if inputs.topic and not collection.topic:
                collection.remember("topic", inputs.topic.to_dict())

    def seed_from(self, selection: Selection, on_seed: Callable[[Seed, Frontier], None]) -> None:
        budget = self.config.limits.site_budget
        self.seeding = Seeding(selection, self.ledger, self.collection.seeds, on_seed, budget)

    def finish(self, stop: str) -> None:
        """Commit what is left."""
        with self.ledger.transaction():
            self.strategy.save()
            self.task.finish(stop)

    def close(self) -> None:
        self.collection.close()
        self.closed = True

    def _probed(self, probe: Probe, fetch: Fetch | None) -> None:
        if self.seeding:
            self.seeding.probed(probe, fetch)

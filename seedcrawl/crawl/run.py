"""The parts of one run, put together."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

from seedcrawl.collection.collection import Collection
from seedcrawl.collection.robots import RobotsStore
from seedcrawl.collection.seeds import Probe
from seedcrawl.config.config import Config
from seedcrawl.crawl.dispatcher import Dispatcher
from seedcrawl.crawl.fetch_jobs import FetchJobs
from seedcrawl.crawl.inputs import Inputs, resolve_inputs
from seedcrawl.crawl.ledger import Ledger
from seedcrawl.crawl.probe_jobs import ProbeJobs
from seedcrawl.crawl.recorder import Recorder
from seedcrawl.crawl.robots_jobs import RobotsJobs
from seedcrawl.crawl.seed_plan import SeedPlan, plan_seeds
from seedcrawl.crawl.seeding import Seeding
from seedcrawl.dedup.index import DuplicateIndex
from seedcrawl.errors import SeedcrawlError
from seedcrawl.example.server import ExampleServer
from seedcrawl.frontier.contract import Frontier
from seedcrawl.frontier.sqlite import SqliteFrontier
from seedcrawl.frontier.strategies import choose_strategy
from seedcrawl.pages.fetch import Fetch
from seedcrawl.pages.reader import PageReader
from seedcrawl.politeness.addresses import AddressPolicy, proxy_hosts
from seedcrawl.seeds.seed import Seed
from seedcrawl.seeds.selection import Selection
from seedcrawl.terminal import say
from seedcrawl.topics.classifier import Classifier
from seedcrawl.topics.loading import load_judges


class Run:
    """Holds the collection's lock from its creation until ``close``."""

    def __init__(self, inputs: Inputs, classifier: Classifier | None = None) -> None:
        config = inputs.config
        self.inputs = inputs
        self.config = config
        self.classifier = classifier
        self.collection = Collection(inputs.directory, writable=True)
        frontier = SqliteFrontier(self.collection.db, config.limits)
        self.frontier: Frontier = frontier
        self.duplicates = DuplicateIndex(
            self.collection.pages, threshold=config.duplicate_threshold
        )
        self.recorder = Recorder(self.collection)
        self.ledger = Ledger(self.collection, frontier, self.duplicates, self.recorder)
        reader = PageReader(
            max_size=config.max_size,
            max_links=config.max_links,
            max_url_length=config.max_url_length,
        )
        strategy = choose_strategy(config.strategy, classifier)
        self.fetches = FetchJobs(self.ledger, reader, strategy, config.retries)
        self.dispatcher = Dispatcher(
            ledger=self.ledger,
            fetches=self.fetches,
            probes=ProbeJobs(self.ledger, self._probed),
            robots=RobotsJobs(self.ledger, RobotsStore(self.collection.db)),
            addresses=AddressPolicy(config.allowed_networks, proxy_hosts()),
            pacing=config.pacing,
            max_redirects=config.max_redirects,
            max_url_length=config.max_url_length,
        )
        self.seeding: Seeding | None = None
        self.plan: SeedPlan | None = None
        self.proxy: str | None = None
        self.error: SeedcrawlError | None = None
        self.closed = False
        self._example: ExampleServer | None = None
        with self.ledger.transaction():
            frontier.restart(config.pacing.delay)
            if inputs.topic and not self.collection.topic:
                self.collection.remember("topic", inputs.topic.to_dict())

    @classmethod
    def to_crawl(cls, config: Config) -> "Run":
        """All that the user gave is read and checked before the collection is touched."""
        inputs = resolve_inputs(config)
        if inputs.is_example:
            say("Crawling the example: an invented tourism web, served on this machine.")
        plan = plan_seeds(inputs)
        vectors, classifier = load_judges(inputs.topic, config.model)
        plan.select(inputs, classifier, vectors)
        run = cls(inputs, classifier)
        run._begin(plan)
        return run

    @classmethod
    def to_probe(
        cls, inputs: Inputs, selection: Selection, on_seed: Callable[[Seed], None]
    ) -> "Run":
        """A run that checks picks and fetches no page. The collection only caches for it."""
        config = replace(inputs.config, limits=replace(inputs.config.limits, max_pages=0))
        run = cls(replace(inputs, config=config))
        store = run.collection.seeds
        run.seeding = Seeding(selection, run.ledger, store, lambda seed, _: on_seed(seed))
        return run

    @property
    def is_crawl(self) -> bool:
        return self.plan is not None

    def end_seeding(self) -> None:
        """Call when no pick is pending. Seeding that found nothing is tried again next time."""
        if self.plan and self.plan.batch and self.collection.seeds.of_batch(self.plan.batch):
            with self.ledger.transaction():
                self.plan.save_progress(self.collection, finished=True)
        elif self.collection.queue.is_empty() if self.plan else not self._found_seeds():
            self.error = SeedcrawlError(
                "None of the posts' links led to a page, for the reasons above. Check the "
                "network, or give newer posts."
            )

    def finish(self, stop: str) -> None:
        """Commit what is left, and note why the run stopped."""
        with self.ledger.transaction():
            if self.is_crawl:
                self.recorder.record(0, final=True)
                self._note_run(stop)

    def close(self) -> None:
        if self._example:
            self._example.stop()
        self.collection.close()
        self.closed = True

    def _begin(self, plan: SeedPlan) -> None:
        collection, classifier = self.collection, self.classifier
        self.plan = plan
        with self.ledger.transaction() as frontier:
            if classifier:
                self._note_classifier(classifier)
            collection.remember("example", self.inputs.is_example)
            self._note_run(stop=None)
            plan.add_listed(collection, frontier)
            if plan.selection:
                plan.save_progress(collection, finished=False)
        if plan.selection:
            on_seed = partial(plan.add_chosen, collection)
            self.seeding = Seeding(plan.selection, self.ledger, collection.seeds, on_seed)
            plan.selection = None
        if self.inputs.is_example:
            self._example = ExampleServer()
            self._example.start()
            self.proxy = self._example.proxy_url

    def _note_classifier(self, classifier: Classifier) -> None:
        earlier = self.collection.recall("classifier", classifier.name)
        if earlier != classifier.name:
            say(f"Stored pages were judged by {earlier}. New ones are judged by {classifier.name}.")
        self.collection.remember("classifier", classifier.name)
        self.collection.remember("topic", classifier.topic.to_dict())

    def _note_run(self, stop: str | None) -> None:
        self.collection.remember(
            "last run",
            {"noted_at": time.time(), "stop": stop, "limits": asdict(self.config.limits)},
        )

    def _found_seeds(self) -> bool:
        return bool(self.seeding and self.seeding.accepted)

    def _probed(self, probe: Probe, fetch: Fetch | None) -> None:
        if self.seeding:
            self.seeding.probed(probe, fetch)

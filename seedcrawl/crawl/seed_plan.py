"""The seeds that a run has to add: listed ones, and those still to be chosen from posts."""

import hashlib
import secrets
from dataclasses import dataclass, field, replace

from seedcrawl.collection.collection import Collection
from seedcrawl.crawl.inputs import Inputs
from seedcrawl.errors import SeedcrawlError
from seedcrawl.frontier.contract import Frontier
from seedcrawl.frontier.jobs import SEED_MERIT, Link
from seedcrawl.seeds.from_posts import candidates_in_files
from seedcrawl.seeds.options import SeedOptions
from seedcrawl.seeds.seed import Seed
from seedcrawl.seeds.selection import Selection
from seedcrawl.sources.files import find_files
from seedcrawl.sources.report import ReadReport
from seedcrawl.sources.url_list import read_url_list
from seedcrawl.terminal import say
from seedcrawl.topics.classifier import Classifier
from seedcrawl.topics.vectors import WordVectors
from seedcrawl.urls import url_id

_LISTED = "listed"


@dataclass(kw_only=True)
class SeedPlan:
    """``batch`` names the posts. Their progress is stored, so they are chosen from only once."""

    options: SeedOptions
    listed: list[Seed] = field(default_factory=list)
    batch: str | None = None
    selection: Selection | None = None

    def add_listed(self, collection: Collection, frontier: Frontier) -> None:
        frontier.add(_link(seed) for seed in self.listed if collection.seeds.add(seed, _LISTED))
        self.listed = []

    def add_chosen(self, collection: Collection, seed: Seed, frontier: Frontier) -> None:
        if self.batch and collection.seeds.add(seed, self.batch):
            frontier.add([_link(seed)])

    def save_progress(self, collection: Collection, *, finished: bool) -> None:
        progress = {
            "random_seed": self.options.random_seed,
            "chosen": finished * self.options.count,
        }
        collection.remember(f"seeding {self.batch}", progress)

    def select(
        self, inputs: Inputs, classifier: Classifier | None, vectors: WordVectors | None
    ) -> None:
        """Read the posts, unless an earlier run finished choosing from them."""
        if self.batch is None:
            return
        earlier: list[Seed] = []
        if Collection.exists(inputs.directory):
            with Collection(inputs.directory) as collection:
                progress = collection.recall(f"seeding {self.batch}")
                earlier = collection.seeds.of_batch(self.batch)
            if progress and progress["chosen"] >= self.options.count:
                return
            if progress:
                self.options = replace(self.options, random_seed=progress["random_seed"])
        candidates = candidates_in_files(inputs.config.posts, classifier, self.options)
        self.selection = Selection(candidates, self.options, vectors)
        for seed in earlier:
            self.selection.restore(seed)


def plan_seeds(inputs: Inputs) -> SeedPlan:
    """Check that there is somewhere to start. This is quick, so it comes before the model."""
    config = inputs.config
    if not (config.posts or config.urls or inputs.has_seeds):
        raise SeedcrawlError(
            "There are no seeds to start from. Set SEEDCRAWL_POSTS (--posts) to a file of posts, "
            "or SEEDCRAWL_URLS (--urls) to a file of URLs."
        )
    plan = SeedPlan(options=with_random_seed(config.seed_options, config.random_seed))
    if config.urls:
        report = ReadReport()
        why = f"Listed in {config.urls.name}."
        plan.listed = [Seed(url, (), 1.0, why) for url in read_url_list(config.urls, report)]
        for note in report.notes():
            say(note)
    if config.posts:
        files = sorted((file.name, file.stat().st_size) for file in find_files(config.posts))
        plan.batch = hashlib.sha256(ascii(files).encode()).hexdigest()[:16]
    return plan


def with_random_seed(options: SeedOptions, chosen: int | None) -> SeedOptions:
    return replace(options, random_seed=secrets.randbelow(10**6) if chosen is None else chosen)


def _link(seed: Seed) -> Link:
    return Link(seed.url, SEED_MERIT, seed=url_id(seed.url))

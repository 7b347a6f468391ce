"""Adds seeds, and works out which posts a run has to choose them from."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.analysis.topics.classifier import Classifier
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.analysis.topics.vectors import WordVectors
from seedcrawl.core.config.catalogue import SeedOptions
from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.jobs import SEED_MERIT, Link
from seedcrawl.core.terminal import say
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.inputs import Inputs
from seedcrawl.seeds.from_posts import candidates_in_files
from seedcrawl.seeds.posts.files import find_files
from seedcrawl.seeds.posts.post import SourceQuery
from seedcrawl.seeds.seed import Seed
from seedcrawl.seeds.services.collecting import SourceError, saved_posts
from seedcrawl.seeds.services.registry import TRY_SEARXNG, may_be_stored, shown_spec, split_spec
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.frontier.contract import Queue

if TYPE_CHECKING:
    from seedcrawl.seeds.selection import Selection

_DEFAULT_SOURCES = ("wikipedia",)
_UNFINISHED = "unfinished seeding"
_ORIGINS = "seed origins"


def sources_or_default(config: Config, topic: Topic | None) -> Sequence[str]:
    """Returns the sources to ask for posts. With only a topic, that is Wikipedia."""
    if config.posts or config.urls or config.sources:
        return config.sources
    if topic is None:
        raise SeedcrawlError(
            "There is nothing to choose seeds from. Give a topic (--topic), posts (--posts) or "
            "both."
        )
    return _DEFAULT_SOURCES


def source_query(config: Config, topic: Topic | None) -> SourceQuery:
    return SourceQuery(
        topic=topic,
        user_agent=config.user_agent,
        contact=config.contact,
        max_posts=config.source_max_posts,
        max_seconds=config.source_max_seconds,
    )


def post_files(
    config: Config, topic: Topic | None, directory: Path, *, again: bool = False
) -> list[str]:
    """Returns the given files of posts, and one for each source, asked once unless ``again``.

    A source that fails is reported and left out, unless nothing else can give seeds.
    """
    find_files(config.posts)
    query, folder = source_query(config, topic), directory / "posts"
    if topic and topic.lacks_subtopics and config.discovers_subtopics:
        from seedcrawl.seeds.drafting.before_seeds import outlined

        query = replace(query, outline=partial(outlined, topic, config.model, folder))
    files, sources = list(config.posts), sources_or_default(config, topic)
    for number, spec in enumerate(sources, 1):
        try:
            files.append(str(saved_posts(spec, query, folder, again=again)))
        except SourceError as error:
            if files or config.urls or number < len(sources):
                say(f"Warning: going on without {shown_spec(spec)}. {error}")
            elif all(split_spec(other)[0] == "wikipedia" for other in sources):
                raise SeedcrawlError(f"{error} {TRY_SEARXNG}") from None
            else:
                raise
    return files


def add_seeds(collection: Collection, frontier: Queue, seeds: Iterable[Seed], batch: str) -> int:
    """Records seeds and queues them. Returns how many were new to the batch."""
    new = [seed for seed in seeds if collection.seeds.add(seed, batch)]
    frontier.add(Link(seed.url, SEED_MERIT, seed=url_id(seed.url)) for seed in new)
    return len(new)


@dataclass(frozen=True)
class SeedOrigins:
    """The files of posts and the online sources that a collection's seeds were chosen from."""

    files: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, collection: Collection) -> SeedOrigins:
        return cls(**collection.recall(_ORIGINS, {}))

    def add_to(self, collection: Collection) -> None:
        known = self.of(collection)
        files = dict.fromkeys([*known.files, *self.files])
        sources = dict.fromkeys([*known.sources, *filter(may_be_stored, self.sources)])
        collection.remember(_ORIGINS, asdict(SeedOrigins(list(files), list(sources))))


@dataclass(kw_only=True)
class SeedPlan:
    """The seeds that a run is to add.

    ``batch`` names the posts. Their progress is stored, so they are chosen from only once.
    """

    options: SeedOptions
    posts: list[str] = field(default_factory=list)
    origins: SeedOrigins = field(default_factory=SeedOrigins)
    batch: str = ""

    def select(
        self, inputs: Inputs, classifier: Classifier | None, vectors: WordVectors | None
    ) -> Selection | None:
        """Reads the posts, unless an earlier run finished choosing from them."""
        earlier: list[Seed] = []
        if self.posts and Collection.exists(inputs.directory):
            with Collection(inputs.directory) as collection:
                earlier = collection.seeds.of_batch(self.batch)
                if collection.recall(f"chosen from {self.batch}", 0) >= self.options.count:
                    self.posts = []
        if not self.posts:
            return None
        # Most runs resume, and need not wait for the graph libraries to load.
        from seedcrawl.seeds.drafting.before_seeds import with_subtopics
        from seedcrawl.seeds.selection import Selection

        candidates = candidates_in_files(self.posts, classifier, self.options)
        if inputs.config.discovers_subtopics:
            candidates = with_subtopics(candidates, inputs.directory / "posts")
        selection = Selection(candidates, self.options, vectors)
        for seed in earlier:
            selection.restore(seed)
        return selection

    def begin(self, collection: Collection) -> None:
        """Notes the posts, in case the run stops while choosing."""
        self.origins.add_to(collection)
        if self.posts:
            posts = [str(file.absolute()) for file in find_files(self.posts)]
            collection.remember(_UNFINISHED, {"posts": posts, "options": self.options.to_dict()})

    def add_chosen(self, collection: Collection, seed: Seed, frontier: Queue) -> None:
        add_seeds(collection, frontier, [seed], self.batch)

    def end(self, collection: Collection) -> None:
        """Marks the posts as done with, unless they gave no seed, so that a run may try again."""
        collection.remember(_UNFINISHED, None)
        self.origins.add_to(collection)  # A worker never calls ``begin``.
        if collection.seeds.of_batch(self.batch):
            collection.remember(f"chosen from {self.batch}", self.options.count)


def plan_seeds(inputs: Inputs) -> SeedPlan:
    """Returns the plan for a run's inputs, or for a choice that an earlier run left unfinished."""
    config = inputs.config
    # Each pick is a request, so a small trial run makes few of them.
    count = min(config.seed_options.count, config.limits.max_pages)
    plan = SeedPlan(options=replace(config.seed_options, count=count))
    named = config.posts or config.sources
    unfinished = _unfinished(inputs.directory)
    if unfinished and not named:
        plan.posts, plan.options = unfinished
    elif named or not inputs.has_seeds:
        plan.posts = post_files(config, inputs.topic, inputs.directory)
        given = [str(file.absolute()) for file in find_files(config.posts)]
        plan.origins = SeedOrigins(given, list(sources_or_default(config, inputs.topic)))
        if unfinished:
            plan.options = replace(plan.options, random_seed=unfinished[1].random_seed)
    files = sorted((file.name, file.stat().st_size) for file in find_files(plan.posts))
    plan.batch = hashlib.sha256(ascii(files).encode()).hexdigest()[:16]
    return plan


def _unfinished(directory: Path) -> tuple[list[str], SeedOptions] | None:
    """Returns what a run that stopped while seeding was choosing from, if that is still there."""
    if not Collection.exists(directory):
        return None
    with Collection(directory) as collection:
        noted = collection.recall(_UNFINISHED)
    if noted is None or not all(Path(file).is_file() for file in noted["posts"]):
        return None
    return noted["posts"], SeedOptions.from_dict(noted["options"])

"""Finds seeds without crawling them: reads posts, picks seeds, scouts and compares methods.

Each function takes ``given``, the values that override the project's settings. Those that fetch
run Scrapy, which a process can do only once.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from seedcrawl.analysis.topics.classifier import load_judges
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.api.backends import open_backend
from seedcrawl.api.runs import run_scrapy
from seedcrawl.api.settings import load_config, load_settings
from seedcrawl.core.config.catalogue import METHODS
from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import counted, say
from seedcrawl.crawl.compare import CompareOptions, Comparing
from seedcrawl.crawl.inputs import Inputs, default_directory, given_topic, resolve_inputs
from seedcrawl.crawl.run import Run
from seedcrawl.crawl.scout.task import ScoutedSeed, Scouting, ScoutOptions
from seedcrawl.crawl.seed_plan import add_seeds, post_files, source_query
from seedcrawl.crawl.stored_settings import store_settings, with_stored_settings
from seedcrawl.crawl.tasks import Probing
from seedcrawl.seeds.drafting.before_seeds import with_subtopics
from seedcrawl.seeds.from_posts import candidates_in_files
from seedcrawl.seeds.graph import write_graphml
from seedcrawl.seeds.posts.post import Post
from seedcrawl.seeds.seed import Seed
from seedcrawl.seeds.selection import Selection
from seedcrawl.seeds.services.collecting import collect
from seedcrawl.storage.blocks import SharedBlocks
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.control import leave_responses, take_responses
from seedcrawl.storage.frontier.waits import keep_waits
from seedcrawl.storage.maintenance.removal import note_change_since_last_run
from seedcrawl.storage.shared_writer import open_notes


def posts_from_sources(given: Mapping[str, Any]) -> Iterator[Post]:
    """Yields the posts that each of ``SEEDCRAWL_SOURCES`` has on the topic."""
    config = load_config(given)
    query = source_query(config, given_topic(config))
    for spec in config.sources:
        yield from collect(spec, query)


def pick_seeds(given: Mapping[str, Any], *, offline: bool, graph: Path | None = None) -> list[Seed]:
    """Returns the seeds that a crawl would choose among the links in posts.

    With ``offline``, no candidate is fetched. ``graph`` is a file for the graph of URLs.
    """
    return pick_with_topic(given, offline=offline, graph=graph)[0]


def pick_with_topic(
    given: Mapping[str, Any],
    *,
    offline: bool = False,
    graph: Path | None = None,
    to_crawl: bool = False,
) -> tuple[list[Seed], Topic | None]:
    """Returns ``pick_seeds``, and the topic with the sub-topics that they were chosen for.

    ``to_crawl`` leaves the responses to the seeds' probes for a crawl that is about to start.
    """
    settings, config = load_settings({**given, "SEEDCRAWL_URLS": None})
    topic = given_topic(config)
    directory = config.directory or default_directory(topic)
    inputs = None if offline else resolve_inputs(config, or_example=False)
    if inputs:
        config = inputs.config
        topic = topic and inputs.topic and topic.in_language(inputs.topic.language)
    elif Collection.exists(directory):
        with Collection(directory) as collection:
            config = with_stored_settings(config, collection)
    files = post_files(config, topic, directory)
    vectors, classifier = load_judges(topic, config.model)
    candidates = candidates_in_files(files, classifier, config.seed_options)
    if config.discovers_subtopics:
        candidates = with_subtopics(candidates, directory / "posts")
    selection = Selection(candidates, config.seed_options, vectors)
    if inputs is None:
        seeds = selection.fill()
        for note in selection.notes():
            say(note)
    else:
        inputs = _inputs_for_probing(inputs)
        say(f"Checking the picks. The answers are cached in {inputs.directory}.")
        probing = Probing(inputs, selection)
        with probing.run.leases.transaction():
            store_settings(probing.run.collection, config.choices)
        run_scrapy(settings, probing.run, must_finish=True)
        seeds = probing.seeds
        if to_crawl:
            # A pick whose probe was cached has its response from an earlier choice.
            earlier = take_responses(inputs.directory)
            leave_responses(inputs.directory, [*earlier, *probing.run.seeding.saved()])
    if graph:
        write_graphml(graph, candidates, config.seed_options, seeds)
    return seeds, candidates.classifier.topic if candidates.classifier else None


def scout(
    given: Mapping[str, Any],
    options: ScoutOptions,
    on_round: Callable[[list[ScoutedSeed]], None],
    *,
    add: bool = False,
) -> None:
    """Searches for seeds rich in on-topic links, and gives each round's best to ``on_round``.

    With ``add``, they also become seeds of the collection.
    """
    settings, config = load_settings(given)
    inputs = _inputs_for_own_fetching(config, "scout")
    _, classifier = load_judges(inputs.topic, inputs.config.model)
    if classifier is None:
        raise SeedcrawlError("Scouts need a topic to score links by. Give one with --topic.")
    is_only_round = options.interval is None

    def end_round(seeds: list[ScoutedSeed]) -> None:
        on_round(seeds)
        try:
            if not seeds:
                raise SeedcrawlError(
                    "No page with on-topic links was found. Give more --fetches or other sources. "
                    "To see what was tried, run: seedcrawl export --all "
                    f"{inputs.directory / 'scout'}"
                )
            if add:
                _add_scouted(inputs, seeds)
        except SeedcrawlError as error:
            if is_only_round:
                raise
            say(f"Warning: {error}")

    scouting = Scouting(inputs, classifier, options, end_round)
    run_scrapy(settings, scouting.run, must_finish=is_only_round)


def compare(
    given: Mapping[str, Any],
    *,
    max_pages: int,
    repeats: int,
    points: int,
    methods: Sequence[str] | None = None,
    signals: Sequence[frozenset[str]] | None = None,
    thresholds: Sequence[float] | None = None,
) -> list[dict[str, Any]]:
    """Crawls the seeds of every mix of method, signals and threshold on equal budgets.

    Returns a row of figures for each mix at each of ``points`` even steps up to ``max_pages``. The
    defaults are all methods, and the signals and threshold of the settings.
    """
    settings, config = load_settings(given)
    steps = min(points, max_pages)
    options = CompareOptions(
        methods=methods or METHODS,
        signals=signals or [config.seed_options.signals],
        thresholds=thresholds or [config.seed_options.threshold],
        repeats=repeats,
        points=[max_pages * step // steps for step in range(1, steps + 1)],
    )
    comparing = Comparing(_inputs_for_own_fetching(config, "compare"), options)
    run_scrapy(settings, comparing.run, must_finish=True)
    return comparing.rows


def _inputs_for_own_fetching(config: Config, cache: str) -> Inputs:
    """Returns the inputs of a task that fetches into its own cache, and never beside a crawl."""
    inputs = resolve_inputs(config, or_example=False, cache=cache)
    if Collection.exists(inputs.directory):
        with Collection(inputs.directory) as collection:
            return replace(inputs, shared_blocks=_take_over_pace(collection, config))
    return inputs


def _inputs_for_probing(inputs: Inputs) -> Inputs:
    """Returns inputs that use the scout's cache if the collection's queue is in Redis.

    A run on the collection itself would take it out of that crawl.
    """
    if Collection.exists(directory := inputs.directory):
        with Collection(directory) as collection:
            if open_backend(collection, inputs.config).on_redis:
                blocks = _take_over_pace(collection, inputs.config)
                cache = directory / "scout"
                return replace(inputs, directory=cache, cache_of=directory, shared_blocks=blocks)
    return inputs


def _take_over_pace(collection: Collection, config: Config) -> SharedBlocks:
    """Lets a scout or a comparison keep the pace of workers, which may hold no lock here.

    Returns the blocks that hold for all of them.
    """
    name, live_workers, waits, blocks = open_backend(collection, config).activity()
    if live_workers:
        raise SeedcrawlError(
            f"Workers are crawling {name!r} in Redis, and together you would request pages "
            "faster than the delays allow. Wait for them, or stop them."
        )
    if waits:
        with open_notes(collection.directory) as notes, notes.transaction():
            keep_waits(notes.db, waits)
    return blocks


def _add_scouted(inputs: Inputs, seeds: list[ScoutedSeed]) -> None:
    if Collection.exists(inputs.directory):
        with Collection(inputs.directory) as collection:
            backend = open_backend(collection, inputs.config)
        if backend.on_redis:
            added = backend.add_seeds([seed.url for seed in seeds]).added
            say(f"Added {counted(added, 'seed')} to the crawl of {inputs.directory}.")
            return
    with closing(Run(inputs)) as run, run.leases.transaction() as frontier:
        added = add_seeds(run.collection, frontier, seeds, "scouted")
        store_settings(run.collection, inputs.config.choices)
        note_change_since_last_run(run.collection)
    say(
        f"Added {counted(added, 'seed')}. Crawl them with: seedcrawl crawl --dir {inputs.directory}"
    )

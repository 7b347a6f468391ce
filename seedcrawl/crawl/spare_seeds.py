"""Finds further seeds for a crawl under way, among the posts that its first ones came from."""

from dataclasses import replace
from pathlib import Path

from seedcrawl.analysis.topics.classifier import RELEVANCE_THRESHOLD, Classifier
from seedcrawl.analysis.topics.vectors import WordVectors
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import say
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.inputs import Inputs
from seedcrawl.crawl.seed_plan import SeedOrigins, source_query
from seedcrawl.seeds.candidates import find_candidates
from seedcrawl.seeds.posts.files import read_posts
from seedcrawl.seeds.seed import Seed
from seedcrawl.seeds.selection import Selection
from seedcrawl.seeds.services.collecting import saved_files, saved_posts
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.maintenance.forgotten import Forgotten
from seedcrawl.storage.seeds import Verdict

_MOST = 200


def spare_seeds(
    inputs: Inputs,
    classifier: Classifier | None,
    vectors: WordVectors | None,
    *,
    ask_again: bool = False,
) -> list[Seed]:
    """Returns the next picks that are not seeds, fetched, forgotten or found unfit, best first.

    It reads the posts again, so call it in a thread. With ``ask_again``, the online sources are
    asked for new posts first. A source or a file that fails is reported and left out.
    """
    with Collection(inputs.directory) as collection:
        origins = SeedOrigins.of(collection)
    if ask_again:
        _ask(inputs, [*origins.sources, *inputs.config.sources])
    if not (files := _files(inputs, origins)):
        return []
    with Collection(inputs.directory) as collection:
        seeds = collection.seeds.all()
    options = replace(inputs.config.seed_options, count=len(seeds) + _MOST)
    try:
        candidates = find_candidates(read_posts(files), classifier, options)
    except SeedcrawlError as error:
        say(f"No further seeds were found. {error}")
        return []
    selection = Selection(candidates, options, vectors)
    for seed in seeds:
        selection.restore(seed)
    picks = selection.fill(with_fair=True)
    with Collection(inputs.directory) as collection:
        forgotten = Forgotten()
        forgotten.learn_from(collection.db)
        return [
            pick for pick in picks if pick.url not in forgotten and _is_new(collection, pick.url)
        ]


def _ask(inputs: Inputs, sources: list[str]) -> None:
    query = source_query(inputs.config, inputs.topic)
    for spec in dict.fromkeys(sources):
        try:
            saved_posts(spec, query, inputs.directory / "posts", again=True)
        except SeedcrawlError as error:
            say(str(error))


def _files(inputs: Inputs, origins: SeedOrigins) -> list[str]:
    """Returns the files of posts that are still there. A worker may know only its own settings."""
    if gone := [file for file in origins.files if not Path(file).is_file()]:
        say(f"No further seeds come from posts that are gone: {', '.join(gone)}")
    given = [file for file in origins.files or inputs.config.posts if file not in gone]
    return [*given, *map(str, saved_files(inputs.directory / "posts"))]


def _is_new(collection: Collection, url: str) -> bool:
    probe = collection.seeds.cached_probe(url)
    if probe and probe.verdict is not Verdict.ALIVE:
        return False
    if probe and probe.relevance is not None and probe.relevance < RELEVANCE_THRESHOLD:
        return False
    return collection.pages.status(url_id(probe.target if probe else url)) is None

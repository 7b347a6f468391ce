"""What the child process does."""

from pathlib import Path
from typing import Any

from seedcrawl.cli.project import load_settings, run_scrapy
from seedcrawl.collection.collection import Collection
from seedcrawl.components.runs import start_run
from seedcrawl.crawl.inputs import default_directory, resolve_inputs
from seedcrawl.crawl.post_files import post_files
from seedcrawl.seeds.from_posts import candidates_in_files
from seedcrawl.seeds.seed import Seed
from seedcrawl.terminal import say
from seedcrawl.topics.loading import load_judges
from seedcrawl.topics.topic import load_topic


def crawl(given: dict[str, Any]) -> Path:
    settings, config = load_settings(given)
    if config.directory and not (config.names_input or config.fleet):
        # Only a resume was asked for, so a mistyped folder must not get the example.
        Collection(config.directory).close()
    run = start_run(config)
    run_scrapy(settings, run)
    return run.inputs.directory.absolute()


def seeds(given: dict[str, Any], offline: bool) -> list[Seed]:
    from seedcrawl.crawl.probing import Probing
    from seedcrawl.seeds.selection import Selection

    settings, config = load_settings(given | {"SEEDCRAWL_URLS": None})
    topic = load_topic(config.topic) if config.topic else None
    files = post_files(config, topic, config.directory or default_directory(topic))
    vectors, classifier = load_judges(topic, config.model)
    candidates = candidates_in_files(files, classifier, config.seed_options)
    selection = Selection(candidates, config.seed_options, vectors)
    if offline:
        chosen = selection.fill()
        for note in selection.notes():
            say(note)
        return chosen
    probing = Probing(resolve_inputs(config, or_example=False), selection)
    run_scrapy(settings, probing.run, must_finish=True)
    return probing.seeds

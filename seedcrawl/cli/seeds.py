"""``seedcrawl seeds``."""

from __future__ import annotations

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import (
    FETCH_FLAGS,
    SEED_FLAGS,
    add_command,
    add_json,
    add_settings,
    given_settings,
)
from seedcrawl.cli.output import for_people, print_records, print_text
from seedcrawl.terminal import say

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands
    from seedcrawl.seeds.seed import Seed


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "seeds",
        _run,
        summary="choose seeds from posts or Wikipedia, and print them with the reason for each",
        example="seedcrawl seeds --posts tweets.jsonl --topic tourism -k 20 --offline",
    )
    add_settings(parser, *SEED_FLAGS, *FETCH_FLAGS)
    parser.add_argument(
        "--offline",
        action="store_true",
        help="fetch no candidate: short links stay short, and dead links stay in",
    )
    parser.add_argument("--graph", type=Path, metavar="FILE", help="save the URL graph as GraphML")
    parser.add_argument("--plain", action="store_true", help="print only the URLs, one a line")
    add_json(parser)


def _run(args: argparse.Namespace) -> None:
    seeds = _choose(args)
    if args.plain:
        print_text("\n".join(seed.url for seed in seeds))
    elif for_people(args):
        for seed in seeds:
            subtopics = f"{', '.join(seed.subtopics)}; " if seed.subtopics else ""
            print_text(f"{seed.url}\n    {subtopics}score {seed.score:.2f}. {seed.why}")
    else:
        print_records(map(asdict, seeds))


def _choose(args: argparse.Namespace) -> list[Seed]:
    from seedcrawl.cli.project import load_settings, run_scrapy
    from seedcrawl.crawl.inputs import default_directory, resolve_inputs
    from seedcrawl.crawl.post_files import post_files
    from seedcrawl.crawl.probing import Probing
    from seedcrawl.seeds.from_posts import candidates_in_files
    from seedcrawl.seeds.graph import write_graphml
    from seedcrawl.seeds.selection import Selection
    from seedcrawl.topics.loading import load_judges
    from seedcrawl.topics.topic import load_topic

    settings, config = load_settings(given_settings(args) | {"SEEDCRAWL_URLS": None})
    topic = load_topic(config.topic) if config.topic else None
    files = post_files(config, topic, config.directory or default_directory(topic))
    vectors, classifier = load_judges(topic, config.model)
    candidates = candidates_in_files(files, classifier, config.seed_options)
    selection = Selection(candidates, config.seed_options, vectors)
    if args.offline:
        seeds = selection.fill()
        for note in selection.notes():
            say(note)
    else:
        inputs = resolve_inputs(config, or_example=False)
        say(f"Checking the picks. The answers are cached in {inputs.directory}.")
        probing = Probing(inputs, selection)
        run_scrapy(settings, probing.run, must_finish=True)
        seeds = probing.seeds
    if args.graph:
        write_graphml(args.graph, candidates, config.seed_options, seeds)
    return seeds

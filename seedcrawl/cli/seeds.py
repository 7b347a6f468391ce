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
from seedcrawl.cli.output import for_people, print_records, print_table
from seedcrawl.errors import SeedcrawlError
from seedcrawl.terminal import say

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands
    from seedcrawl.seeds.seed import Seed


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "seeds",
        _run,
        summary="choose seeds from posts, and print them with the reason for each",
        example="seedcrawl seeds --posts tweets.jsonl --topic tourism -k 20 --offline",
    )
    add_settings(parser, *SEED_FLAGS, *FETCH_FLAGS)
    parser.add_argument(
        "--offline",
        action="store_true",
        help="fetch no candidate: short links stay short, and dead links stay in",
    )
    parser.add_argument("--graph", type=Path, metavar="FILE", help="save the URL graph as GraphML")
    add_json(parser)


def _run(args: argparse.Namespace) -> None:
    seeds = _choose(args)
    if for_people(args):
        print_table(
            ("URL", "Sub-topics", "Score", "Why"),
            ((s.url, ", ".join(s.subtopics), f"{s.score:.2f}", s.why) for s in seeds),
        )
    else:
        print_records(map(asdict, seeds))


def _choose(args: argparse.Namespace) -> list[Seed]:
    from seedcrawl.cli.project import load_settings, run_scrapy
    from seedcrawl.crawl.inputs import resolve_inputs
    from seedcrawl.crawl.run import Run
    from seedcrawl.crawl.seed_plan import with_random_seed
    from seedcrawl.seeds.from_posts import candidates_in_files
    from seedcrawl.seeds.graph import write_graphml
    from seedcrawl.seeds.selection import Selection
    from seedcrawl.sources.files import find_files
    from seedcrawl.topics.loading import load_judges
    from seedcrawl.topics.topic import load_topic

    settings, config = load_settings(given_settings(args))
    if not find_files(config.posts):
        raise SeedcrawlError("There are no posts to choose from. Name a file with --posts.")
    options = with_random_seed(config.seed_options, config.random_seed)
    topic = load_topic(config.topic) if config.topic else None
    vectors, classifier = load_judges(topic, config.model)
    candidates = candidates_in_files(config.posts, classifier, options)
    selection = Selection(candidates, options, vectors)
    seeds: list[Seed] = []
    if args.offline:
        seeds = selection.fill()
        for note in selection.notes():
            say(note)
    else:
        inputs = resolve_inputs(config)
        say(f"Checking the picks. The answers are cached in {inputs.directory}.")
        run = Run.to_probe(inputs, selection, seeds.append)
        run_scrapy(settings, run)
        if run.seeding and run.seeding.pending:
            raise KeyboardInterrupt
    if args.graph:
        write_graphml(args.graph, candidates, options, seeds)
    return seeds

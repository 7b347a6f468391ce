"""``seedcrawl status``."""

from __future__ import annotations

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import add_command, add_directory, add_json
from seedcrawl.cli.output import for_people, print_records, print_text

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "status",
        _run,
        summary="show where a collection stands, during a crawl or after it",
        example="seedcrawl status crawls/tourism",
    )
    add_directory(parser)
    add_json(parser)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--history", action="store_true", help="print the figures as the crawl went on"
    )
    instead.add_argument(
        "--seeds", action="store_true", help="print the seeds, and why each is one"
    )


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.collection.collection import Collection
    from seedcrawl.collection.figures import read_history
    from seedcrawl.collection.status import read_standing
    from seedcrawl.summary import summarise

    with Collection(args.directory) as collection:
        if args.history:
            print_records(read_history(collection))
        elif args.seeds:
            print_records(map(asdict, collection.seeds.all()))
        else:
            standing = read_standing(collection, running=collection.is_being_crawled())
            if for_people(args):
                print_text(summarise(standing))
            else:
                record = asdict(standing)
                figures = record.pop("figures")
                print_records([record | figures])

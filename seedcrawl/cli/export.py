"""``seedcrawl export``."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import add_command, add_directory
from seedcrawl.cli.output import print_records

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "export",
        _run,
        summary="print a collection's kept pages as JSON Lines",
        example="seedcrawl export crawls/tourism > pages.jsonl",
    )
    add_directory(parser)
    parser.add_argument("--all", action="store_true", help="add every URL tried or refused")


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.collection.collection import Collection

    with Collection(args.directory) as collection:
        print_records(collection.pages.records(kept_only=not args.all))

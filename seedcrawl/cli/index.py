"""``seedcrawl index``."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import add_command, add_directory, add_json, checked
from seedcrawl.cli.output import for_people, print_records, print_text, working
from seedcrawl.core.config.values import whole_number
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import counted

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "index",
        _run,
        summary="bring a collection's search index and its vectors up to date",
        example="seedcrawl index crawls/tourism --rebuild",
    )
    add_directory(parser)
    parser.add_argument(
        "--rebuild", action="store_true", help="Build the index again from the collection."
    )
    parser.add_argument(
        "--model",
        metavar="NAME",
        help="Search with this sentence model from now on, or with none if NAME is keywords. The "
        "default is the model that judged the pages, or else one for their language.",
    )
    add = parser.add_argument_group("on OpenSearch").add_argument
    add(
        "--opensearch",
        metavar="URL",
        help="Keep the index on the OpenSearch server at this URL. Write URL/INDEX to name the "
        "index, and HOST:PORT,HOST:PORT for several nodes.",
    )
    add(
        "--partition",
        choices=("document", "term"),
        help="Whether each shard of a new index holds some of the pages, or some of the words. "
        "The default is document. With term, hits are ranked by keywords alone.",
    )
    add(
        "--shards",
        metavar="N",
        type=checked(whole_number(1)),
        help="How many shards a new index gets. The default is 1, or 3 with --partition term.",
    )
    add(
        "--take-over",
        action="store_true",
        help="Use an index that belongs to another collection, and replace its pages.",
    )
    add_json(parser)


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.search import update_index, update_opensearch

    if args.opensearch is None and (args.shards or args.partition or args.take_over):
        raise SeedcrawlError(
            "--shards, --partition and --take-over apply to OpenSearch. Add --opensearch URL."
        )
    with working("Indexing") as progress:
        if args.opensearch is None:
            updated = update_index(
                args.directory, rebuild=args.rebuild, model=args.model, on_progress=progress
            )
        else:
            names = ("shards", "partition", "rebuild", "take_over", "model")
            options = {name: getattr(args, name) for name in names}
            updated = update_opensearch(
                args.directory, args.opensearch, on_progress=progress, **options
            )
    if for_people(args):
        print_text(f"The index has {counted(updated.pages, 'page')}; {updated.changed:,} changed.")
    else:
        print_records([updated._asdict()])

"""``seedcrawl status``."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import add_command, add_json, add_settings, given_settings
from seedcrawl.cli.output import for_people, print_records, print_text
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import say

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands
    from seedcrawl.storage.status import CrawlStatus


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "status",
        _run,
        summary="show where a crawl and its workers stand, while it runs or after",
        example="seedcrawl status crawls/tourism",
    )
    parser.add_argument(
        "directory",
        metavar="DIR",
        type=Path,
        nargs="?",
        help="The collection's folder, which may be left out with --redis.",
    )
    add_settings(parser)
    add_json(parser)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--history", action="store_true", help="Print how the figures changed as the crawl went on."
    )
    instead.add_argument(
        "--seeds", action="store_true", help="Print the seeds, and why each was chosen."
    )


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.reading import chosen_seeds, crawl_status, figure_history
    from seedcrawl.api.results import as_record
    from seedcrawl.api.steering import is_starting

    if args.directory is None and (args.history or args.seeds):
        raise SeedcrawlError("--history and --seeds read a collection. Give its folder.")
    if args.history:
        print_records(figure_history(args.directory))
    elif args.seeds:
        print_records(map(as_record, chosen_seeds(args.directory)))
    elif args.directory and is_starting(args.directory):
        _show_start(args)
    else:
        settings = given_settings(args)
        status = crawl_status(args.directory, settings)
        if status.sharing is None and settings.get("REDIS_URL"):
            say("The collection is not part of a crawl on Redis. Leave it out to see that one.")
        _show(args, status)


def _show_start(args: argparse.Namespace) -> None:
    from seedcrawl.api.results import as_record, describe
    from seedcrawl.api.steering import activity_of

    now = activity_of(args.directory, {})
    if for_people(args):
        print_text("\n".join(filter(None, (describe(now).headline, describe(now).advice))))
    else:
        print_records([{"state": "new", **as_record(now)}])


def _show(args: argparse.Namespace, status: CrawlStatus) -> None:
    from seedcrawl.api.results import as_record, explain_hold, summarise

    if for_people(args):
        print_text(summarise(status))
        return
    record = as_record(status)
    record["how_to_release"] = {
        cause: explain_hold(cause, status.directory)[1] for cause in status.held_back or ()
    }
    sharing = record.pop("sharing")
    print_records([record | (sharing or {})])

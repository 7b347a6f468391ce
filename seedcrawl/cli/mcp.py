"""``seedcrawl mcp``."""

from __future__ import annotations

import argparse
import sys
from contextlib import closing
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import add_command, add_directory
from seedcrawl.core.terminal import say

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "mcp",
        _run,
        summary="serve search and pages to an assistant, over standard input and output",
        example="seedcrawl mcp crawls/tourism",
    )
    add_directory(parser)
    wishes = parser.add_mutually_exclusive_group()
    wishes.add_argument(
        "--purpose",
        choices=["ai-input"],
        help="State that nothing is trained on what the assistant reads, so that pages which "
        "opted out of training alone are served too.",
    )
    wishes.add_argument(
        "--ignore-opt-outs",
        action="store_true",
        help="Also serve pages that opted out. This is for users with a legal mandate.",
    )


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.assistant import Assistant
    from seedcrawl.api.reading import overview
    from seedcrawl.api.search import BackgroundSearch
    from seedcrawl.core.filters import AI_USES
    from seedcrawl.web.mcp_server import build_server

    purposes = () if args.ignore_opt_outs else (args.purpose,) if args.purpose else AI_USES
    topic = overview(args.directory, {}).topic
    search = BackgroundSearch(args.directory, ignore_opt_outs=args.ignore_opt_outs)
    with closing(search):
        server = build_server(Assistant(args.directory, search, purposes), topic)
        if sys.stdin.isatty():
            say("Waiting for an assistant's messages. Give this command to its MCP settings.")
        search.start()
        server.run("stdio")

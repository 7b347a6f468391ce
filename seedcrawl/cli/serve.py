"""``seedcrawl serve``."""

from __future__ import annotations

import argparse
import os
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import REDIS_FLAGS, add_command, add_directory, add_settings, checked
from seedcrawl.cli.status import standing_from_redis
from seedcrawl.cli.why import explanation_from_redis
from seedcrawl.terminal import say

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands

_HIGHEST_PORT = 65535


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "serve",
        _run,
        summary="search, watch and curate a collection in a browser, or through a JSON API",
        example="seedcrawl serve crawls/tourism",
    )
    add_directory(parser)
    add = parser.add_argument
    add("--port", metavar="N", type=checked(_port), default=8000, help="0 takes a free one (8000)")
    add("--host", metavar="ADDRESS", default="127.0.0.1", help="needs a token beyond loopback")
    add(
        "--allow-host",
        metavar="NAME",
        action="append",
        default=[],
        help="another host name to answer to; needs a token, and may be repeated",
    )
    add("--token", help="visitors must give it; SEEDCRAWL_TOKEN keeps it out of the process list")
    add("--read-only", action="store_true", help="allow no labels and no blocks")
    add("--opensearch", metavar="URL", help="search this OpenSearch, not the built-in index")
    add_settings(parser, *REDIS_FLAGS)


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.web.access import TOKEN_VARIABLE, Access
    from seedcrawl.web.app import build_app
    from seedcrawl.web.desk import Desk
    from seedcrawl.web.server import address_of, listen, serve

    token = args.token if args.token is not None else os.environ.get(TOKEN_VARIABLE) or None
    access = Access(args.host, args.allow_host, token)
    desk = Desk(
        args.directory,
        shared_standing=partial(standing_from_redis, args),
        in_redis=partial(explanation_from_redis, args),
        opensearch=args.opensearch,
        read_only=args.read_only,
    )
    desk.open().close()
    with listen(args.host, args.port) as listener, closing(desk.searcher):
        if args.opensearch is None:
            desk.searcher.start()
        else:
            desk.searcher.check()

        def announce() -> None:
            manner = ", read-only" * desk.read_only + ", with a token" * access.needs_token
            say(f"Serving {args.directory}{manner}. Ctrl-C stops it.")
            print(address_of(listener), flush=True)

        serve(build_app(desk, access), listener, on_ready=announce, on_stop=desk.searcher.give_up)


def _port(value: object) -> int:
    text = str(value)
    if not (text.isascii() and text.isdigit() and len(text) < 6 and int(text) <= _HIGHEST_PORT):
        raise ValueError(f"a whole number from 0 to {_HIGHEST_PORT}")
    return int(text)

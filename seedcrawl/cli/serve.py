"""``seedcrawl serve``."""

from __future__ import annotations

import argparse
import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import (
    add_command,
    add_settings,
    checked,
    given_settings,
)
from seedcrawl.core.terminal import say

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands

_HIGHEST_PORT = 65535


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "serve",
        _run,
        summary="make, steer, curate and search collections in a browser, or through a JSON API",
        example="seedcrawl serve crawls/tourism",
    )
    add = parser.add_argument
    add(
        "directory",
        metavar="DIR",
        type=Path,
        nargs="?",
        help="A collection, or a folder of collections in which new ones are made. The default is "
        "the current folder if it is either, and else crawls.",
    )
    add(
        "--port",
        metavar="N",
        type=checked(_port),
        default=8000,
        help="The port to listen on, or 0 for any free one. The default is 8000.",
    )
    add(
        "--host",
        metavar="ADDRESS",
        default="127.0.0.1",
        help="The address to listen on. The default is 127.0.0.1, and any beyond loopback "
        "needs a token.",
    )
    add(
        "--allow-host",
        metavar="NAME",
        action="append",
        default=[],
        help="Also answer to this host name, which needs a token. This flag may be repeated.",
    )
    add(
        "--token",
        help="The token that visitors must give. To keep it out of the process list, put it in "
        "the environment variable SEEDCRAWL_TOKEN instead.",
    )
    add("--read-only", action="store_true", help="Don't let visitors start or change anything.")
    add(
        "--opensearch",
        metavar="URL",
        help="Search the OpenSearch server at this URL in place of the built-in index.",
    )
    add_settings(parser)


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.library import default_folder
    from seedcrawl.web.app import build_app
    from seedcrawl.web.context import Collections
    from seedcrawl.web.guard import TOKEN_VARIABLE, Access
    from seedcrawl.web.server import address_of, listen, serve

    token = args.token if args.token is not None else os.environ.get(TOKEN_VARIABLE) or None
    access = Access(args.host, args.allow_host, token, read_only=args.read_only)
    folder = args.directory or default_folder()
    collections = Collections(
        folder, given_settings(args), opensearch=args.opensearch, read_only=args.read_only
    )
    with listen(args.host, args.port) as listener, closing(collections):
        collections.start()

        def announce() -> None:
            manner = ", read-only" * collections.read_only + ", with a token" * access.needs_token
            what = "the collections in " * collections.is_library
            say(f"Serving {what}{folder}{manner}. Ctrl-C stops it.")
            print(address_of(listener), flush=True)

        serve(
            build_app(collections, access),
            listener,
            on_ready=announce,
            on_stop=collections.give_up,
        )


def _port(value: object) -> int:
    text = str(value)
    if not (text.isascii() and text.isdigit() and len(text) < 6 and int(text) <= _HIGHEST_PORT):
        raise ValueError(f"a whole number from 0 to {_HIGHEST_PORT}")
    return int(text)

"""The entry point. Commands import their heavy parts when they run, so help comes at once."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from seedcrawl import __version__
from seedcrawl.cli import (
    compare,
    crawl,
    evaluate,
    export,
    label,
    posts,
    reclassify,
    scout,
    seeds,
    status,
    topic,
    why,
)
from seedcrawl.errors import exit_code_of

_COMMANDS = (
    crawl,
    topic,
    posts,
    seeds,
    scout,
    compare,
    export,
    status,
    why,
    label,
    reclassify,
    evaluate,
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="seedcrawl",
        description="Name a topic, get a diverse, deduplicated collection of web pages about it.",
        epilog="Start with: seedcrawl demo",
    )
    parser.add_argument("--version", action="version", version=f"seedcrawl {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    args = build_parser().parse_args(argv)
    try:
        code = exit_code_of(lambda: args.run(args))
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough, as with `| head`. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code

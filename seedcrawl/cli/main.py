"""Parses the command line and runs a command.

Commands import their heavy parts when they run, so that help comes at once.
"""

import argparse
import difflib
import io
import os
import sqlite3
import sys
from collections.abc import Sequence
from typing import NoReturn

from seedcrawl import __version__
from seedcrawl.cli import (
    add,
    check,
    compare,
    crawl,
    evaluate,
    export,
    forget,
    history,
    index,
    init,
    label,
    load,
    mcp,
    merge,
    posts,
    reclassify,
    refresh,
    report,
    retry,
    review,
    scout,
    search,
    seeds,
    serve,
    status,
    steer,
    topic,
    why,
)
from seedcrawl.core.errors import SeedcrawlError, exit_code_of
from seedcrawl.core.terminal import without_logins
from seedcrawl.core.zstd import zstd

_COMMANDS = (
    crawl,
    steer,
    init,
    refresh,
    topic,
    posts,
    seeds,
    scout,
    compare,
    search,
    index,
    serve,
    mcp,
    report,
    export,
    status,
    why,
    history,
    review,
    label,
    reclassify,
    evaluate,
    check,
    retry,
    forget,
    merge,
    add,
    load,
)


class _Parser(argparse.ArgumentParser):
    """Follows an error with an example, and hides any password that it quotes."""

    def error(self, message: str) -> NoReturn:
        hint = f"\n\n{self.epilog}" if self.epilog else ""
        super().error(without_logins(message) + hint)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="seedcrawl",
        description="Name a topic, get a diverse, deduplicated collection of web pages about it.",
        epilog="Start with: seedcrawl demo\nFor a command's flags: seedcrawl COMMAND --help",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"seedcrawl {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        module.register(commands)
    return parser


def commands_of(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    """Returns the parser of each command, by its name."""
    [commands] = (each for each in parser._actions if isinstance(each, argparse._SubParsersAction))
    return commands.choices


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Parses the arguments, and answers a mistake with the help of the command that was meant."""
    parser = build_parser()
    commands = commands_of(parser)
    if not argv:
        parser.exit(2, parser.format_help())
    name, *rest = argv
    if name == "help":
        return parse([*rest[:1], "--help"])
    if name not in commands:
        if not name.startswith("-") and (close := difflib.get_close_matches(name, commands, n=1)):
            parser.error(f"there is no command {name!r}. Did you mean {close[0]}?")
        return parser.parse_args(argv)
    return commands[name].parse_args(rest)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        code = exit_code_of(lambda: _run(parse(sys.argv[1:] if argv is None else argv)))
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough, as with `| head`. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code


def _run(args: argparse.Namespace) -> None:
    try:
        args.run(args)
    except SeedcrawlError as error:
        # A URL can be given in place of anything, and is then quoted.
        raise SeedcrawlError(without_logins(str(error))) from None
    except (sqlite3.DatabaseError, zstd.ZstdError) as error:
        raise SeedcrawlError(
            f"The collection can't be read: {error}. seedcrawl check says what is wrong with it."
        ) from error

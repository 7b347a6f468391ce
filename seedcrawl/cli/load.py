"""``seedcrawl load``."""

from __future__ import annotations

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import (
    add_command,
    add_directory,
    add_json,
    add_settings,
    given_settings,
)
from seedcrawl.cli.output import for_people, print_records, print_text, working
from seedcrawl.core.terminal import counted

if TYPE_CHECKING:
    from seedcrawl.api.transfer import LoadedIntoRedis
    from seedcrawl.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "load",
        _run,
        summary="load a collection into Redis, to move its crawl there or rebuild a lost one",
        example="seedcrawl load crawls/tourism --redis redis://localhost",
    )
    add_directory(parser)
    add_settings(parser)
    add_json(parser)


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.transfer import load

    with working("Loading") as progress:
        report = load(args.directory, given_settings(args), progress)
    if for_people(args):
        print_text(_in_words(report))
    else:
        print_records([asdict(report)])


def _in_words(report: LoadedIntoRedis) -> str:
    crawl = f"the {'new ' if report.created else ''}crawl {report.name!r}"
    return (
        f"Loaded {counted(report.loaded, 'finished URL')} into {crawl}. It now has "
        f"{counted(report.fetched, 'fetched page')}, and {report.queued:,} queued.\n"
        f"Load any other machine's collection first, then run: {report.next}"
    )

"""``seedcrawl report``."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import add_command, add_directory, add_settings, given_settings
from seedcrawl.cli.output import working
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import say

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "report",
        _run,
        summary="describe a collection in one HTML file, to print, cite or send",
        example="seedcrawl report crawls/tourism -o tourism.html",
    )
    add_directory(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="Write to this file, or with - to standard output. The default is report.html in "
        "the collection's folder.",
    )
    add_settings(parser)


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.dashboard import read_dashboard
    from seedcrawl.api.report import save_report
    from seedcrawl.web.screens.report import report_of

    with working("Reading the collection"):
        dashboard = read_dashboard(args.directory, given_settings(args))
        report = report_of(args.directory, dashboard)
    if args.output == "-":
        sys.stdout.buffer.write(report)
        return
    file = args.directory / "report.html" if args.output is None else Path(args.output)
    try:
        save_report(file, report)
    except OSError as error:
        raise SeedcrawlError(
            f"Can't write {file}: {error.strerror}. Name another file with -o."
        ) from error
    say(f"Wrote {file}.")

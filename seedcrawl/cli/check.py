"""``seedcrawl check``."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seedcrawl.cli.arguments import (
    add_command,
    add_directory,
    add_json,
    add_settings,
    given_settings,
)
from seedcrawl.cli.output import for_people, print_records, print_text, working
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import counted

if TYPE_CHECKING:
    from seedcrawl.api.checking import Checked, Repaired
    from seedcrawl.cli.arguments import Commands
    from seedcrawl.crawl.maintenance.salvage import Salvage


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "check",
        _run,
        summary="verify a collection, also during a crawl, and mend it",
        example="seedcrawl check crawls/tourism",
    )
    add_directory(parser)
    parser.add_argument(
        "--repair",
        action="store_true",
        help="Rebuild what can be derived, and queue damaged pages again.",
    )
    add_settings(parser)
    add_json(parser)


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.checking import check, repair

    directory, repaired = args.directory, None
    with working("Checking") as progress:
        if args.repair:
            repaired = repair(directory, given_settings(args), progress)
        checked = repaired or check(directory, progress)
    problems = checked.problems
    if for_people(args):
        repairs = _repairs_in_words(repaired, directory) if repaired else ()
        print_text("\n".join([*repairs, *_in_words(checked)]))
    else:
        report = {"sound": not problems, "pages": checked.pages}
        repair_fields = _repair_fields(repaired) if repaired else {}
        print_records([report | {"problems": list(map(asdict, problems))} | repair_fields])
    if problems:
        raise SeedcrawlError(
            f"The collection in {directory} has {counted(len(problems), 'problem')}. "
            f"To mend it: {problems[0].mend}"
        )


def _repair_fields(repaired: Repaired) -> dict[str, Any]:
    details = None
    if salvage := repaired.salvage:
        details = asdict(salvage) | {"damaged_file": str(salvage.damaged_file)}
        del details["queued"]
    return {"repaired": repaired.repaired, "queued": repaired.queued, "salvage": details}


def _in_words(checked: Checked) -> Iterator[str]:
    for each in checked.problems:
        yield f"{each.problem[0].upper()}{each.problem[1:]} ({each.count:,}):"
        yield from (f"  {example}" for example in each.examples)
    if not checked.problems:
        yield f"The collection is sound. It has {counted(checked.pages, 'record')}."


def _repairs_in_words(repaired: Repaired, directory: Path) -> Iterator[str]:
    if repaired.repaired:
        yield f"Repaired: {', '.join(repaired.repaired).replace('_', ' ')}."
    if repaired.salvage:
        yield from _salvage_in_words(repaired.salvage, directory)
    if repaired.queued:
        yield f"Queued {counted(repaired.queued, 'URL')} again for: {repaired.next}"


def _salvage_in_words(salvage: Salvage, directory: Path) -> Iterator[str]:
    from seedcrawl.storage.maintenance.opening import command_on

    yield (
        f"Saved all that could be read. The damaged file is kept as {salvage.damaged_file}, "
        "until a page is forgotten."
    )
    if salvage.unjudged:
        yield (
            f"Made {counted(salvage.unjudged, 'page')} again from stored bodies. For their "
            f"relevance and sub-topics, run: {command_on(directory, 'reclassify')}"
        )
    if lost := ", ".join(salvage.incomplete):
        yield f"Some of these may be lost, so give them again before the next crawl: {lost}."
    if salvage.left_redis:
        yield "The collection now has its own queue. To go on in Redis, choose a new --name."

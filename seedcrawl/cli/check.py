"""``seedcrawl check``."""

from __future__ import annotations

import argparse
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seedcrawl.cli.amending import amending
from seedcrawl.cli.arguments import (
    REDIS_FLAGS,
    add_command,
    add_directory,
    add_json,
    add_settings,
    given_settings,
)
from seedcrawl.cli.output import for_people, print_records, print_text
from seedcrawl.cli.progress import Progress
from seedcrawl.errors import SeedcrawlError
from seedcrawl.terminal import counted, say

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands
    from seedcrawl.upkeep.findings import Findings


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
        help="rebuild what can be derived, and queue damaged pages again",
    )
    add_settings(parser, *REDIS_FLAGS)
    add_json(parser)


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.upkeep.check import check
    from seedcrawl.upkeep.opening import opened, resume_command

    repairs: dict[str, Any] = {}
    with opened(args.directory, writable=args.repair) as collection, Progress() as line:
        progress, go_on = partial(line, "Checking"), resume_command(collection)
        say(f"Checking {args.directory}.")
        if args.repair:
            from seedcrawl.cli.project import load_settings
            from seedcrawl.upkeep.repair import repair

            _, config = load_settings(given_settings(args))
            with ExitStack() as stack:
                found, queued = repair(
                    collection,
                    config.duplicate_threshold,
                    progress,
                    lambda: stack.enter_context(amending(args, collection)),
                )
            left = check(collection, progress) if found else found
            mended = [flaw.name.lower() for flaw in found.counts if flaw not in left.counts]
            repairs = {"repaired": mended, "queued": queued}
        else:
            left = check(collection, progress)
    problems = _problems(left, args.directory, tried_repair=args.repair)
    report = {"sound": not left, "pages": left.pages, "problems": problems} | repairs
    if for_people(args):
        print_text(_in_words(report, go_on))
    else:
        print_records([report])
    if problems:
        raise SeedcrawlError(
            f"The collection in {args.directory} has {counted(len(problems), 'problem')}. "
            f"To mend it: {problems[0]['mend']}"
        )


def _problems(findings: Findings, directory: Path, *, tried_repair: bool) -> list[dict[str, Any]]:
    from seedcrawl.upkeep.findings import Flaw
    from seedcrawl.upkeep.opening import command_on

    mend = f"{command_on(directory, 'check')} --repair"
    if tried_repair or Flaw.DATABASE in findings.counts:
        mend = (
            "restore the folder from a backup, or save what can still be read with: "
            f"{command_on(directory, 'export')} --all"
        )
    return [
        {
            "check": flaw.name.lower(),
            "problem": flaw.value,
            "count": count,
            "examples": findings.examples[flaw],
            "mend": mend,
        }
        for flaw, count in findings.counts.items()
    ]


def _in_words(report: dict[str, Any], go_on: str) -> str:
    lines = []
    if repaired := report.get("repaired"):
        lines.append(f"Repaired: {', '.join(repaired).replace('_', ' ')}.")
    if queued := report.get("queued"):
        lines.append(f"Queued {counted(queued, 'URL')} again for: {go_on}")
    for problem in report["problems"]:
        text = problem["problem"]
        lines.append(f"{text[0].upper()}{text[1:]} ({problem['count']:,}):")
        lines.extend(f"  {example}" for example in problem["examples"])
    if report["sound"]:
        lines.append(f"The collection is sound. It has {counted(report['pages'], 'record')}.")
    return "\n".join(lines)

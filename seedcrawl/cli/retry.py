"""``seedcrawl retry``."""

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
    from seedcrawl.api.queueing import Retried
    from seedcrawl.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "retry",
        _run,
        summary="queue failed URLs again, for the running crawl or the next",
        example='seedcrawl retry crawls/tourism --reason "HTTP 5"',
    )
    add_directory(parser)
    for flag, metavar, text in (
        ("--reason", "TEXT", "Queue only URLs whose reason contains this text."),
        ("--site", "SITE", "Queue only URLs of this site and its subdomains."),
        ("--url", "URL", "Queue only this URL."),
    ):
        parser.add_argument(
            flag,
            metavar=metavar,
            action="append",
            default=[],
            help=f"{text} This flag may be repeated.",
        )
    parser.add_argument("--refused", action="store_true", help="Queue refused URLs too.")
    parser.add_argument("--gone", action="store_true", help="Queue pages that are gone too.")
    parser.add_argument(
        "--dry-run", action="store_true", help="Say what would be queued, and change nothing."
    )
    add_settings(parser)
    add_json(parser)


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.queueing import retry

    with working("Looking" if args.dry_run else "Queueing"):
        retried = retry(
            args.directory,
            given_settings(args),
            urls=args.url,
            sites=args.site,
            reasons=args.reason,
            statuses=["failed", *(each for each in ("refused", "gone") if getattr(args, each))],
            dry_run=args.dry_run,
        )
    if for_people(args):
        print_text(_in_words(retried))
    else:
        print_records([asdict(retried)])


def _in_words(retried: Retried) -> str:
    from seedcrawl.api.queueing import reason_lines

    if not (retried.queued or retried.hosts):
        return "There is nothing to try again."
    queue, give = ("Would queue", "Would give") if retried.dry_run else ("Queued", "Gave")
    lines = [f"{queue} {counted(retried.queued, 'URL')} again.", *reason_lines(retried.reasons)]
    if retried.hosts:
        lines.append(f"{give} {counted(retried.hosts, 'failing host')} a fresh start.")
    going_on = f"To go on, run: {retried.next}" if retried.next else "The running crawl has them."
    lines.append("Nothing was changed." if retried.dry_run else going_on)
    return "\n".join(lines)

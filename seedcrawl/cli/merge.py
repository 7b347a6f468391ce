"""``seedcrawl merge``."""

from __future__ import annotations

import argparse
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seedcrawl.cli.arguments import add_command, add_json, add_settings, given_settings
from seedcrawl.cli.output import for_people, print_records, print_text, working
from seedcrawl.core.terminal import counted

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "merge",
        lambda args: _run(args, parser),
        summary="join collections of one topic, with nothing lost or doubled",
        example="seedcrawl merge crawls/tourism from-a/tourism from-b/tourism",
    )
    parser.usage = "%(prog)s TARGET SOURCE...\n       %(prog)s SOURCE... --into TARGET"
    parser.add_argument(
        "folders",
        metavar="DIR",
        type=Path,
        nargs="+",
        help="The target collection, unless --into names it, and then the sources. The sources "
        "are never changed.",
    )
    parser.add_argument(
        "-o",
        "--into",
        "--output",
        metavar="TARGET",
        type=Path,
        help="Merge into this collection, or into a new one in this folder.",
    )
    add_settings(parser)
    add_json(parser)


def _run(args: argparse.Namespace, parser: argparse.ArgumentParser) -> None:
    target, *sources = [args.into, *args.folders] if args.into else args.folders
    if not sources:
        parser.error("give the target, and then at least one source")

    from seedcrawl.api.transfer import merge

    with working("Merging") as progress:
        counts, status = merge(target, sources, given_settings(args), progress)
    report = {"directory": str(target), **asdict(counts)} | {
        "fetched": status.fetched,
        "kept": status.kept,
        "duplicates": status.statuses.get("duplicate", 0),
        "queued": status.queued,
    }
    if for_people(args):
        print_text(_in_words(report))
    else:
        print_records([report])


def _in_words(report: dict[str, Any]) -> str:
    known = report["read"] - report["new"] - report["replaced"]
    lines = [
        f"Read {counted(report['read'], 'record')}: {report['new']:,} new, "
        f"{report['replaced']:,} in place of another for the same URL, {known:,} there already."
    ]
    if report["blocked"]:
        lines.append(f"Removed {counted(report['blocked'], 'record')} for being blocked.")
    if report["forgotten"]:
        lines.append(f"Left out {counted(report['forgotten'], 'record')} for being forgotten.")
    lines.append(
        f"{report['directory']} has {counted(report['fetched'], 'fetched page')}, with "
        f"{report['kept']:,} kept and {counted(report['duplicates'], 'duplicate')}."
    )
    if report["queued"]:
        resume = f"seedcrawl crawl --dir {shlex.quote(report['directory'])}"
        lines.append(f"Queued: {counted(report['queued'], 'URL')}. To go on: {resume}")
    return "\n".join(lines)

"""``seedcrawl forget``."""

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
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import counted

if TYPE_CHECKING:
    from seedcrawl.api.forgetting import Blocked, Forgotten
    from seedcrawl.cli.arguments import Commands

_COUNTS = {
    "redirects": "redirects",
    "queued": "queued URLs",
    "labels": "labels",
    "seeds": "seeds",
    "assets": "assets",
    "cached": "records in the caches of scout and compare",
}


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "forget",
        _run,
        summary="remove pages or a site with all that was derived from them, and keep them out",
        example="seedcrawl forget crawls/tourism --site example.org --block",
    )
    add_directory(parser)
    parser.add_argument(
        "urls",
        metavar="URL",
        nargs="*",
        help="The pages to remove. A URL that redirects to a page stands for that page.",
    )
    parser.add_argument(
        "--site",
        action="append",
        default=[],
        help="Remove this site, with its subdomains. This flag may be repeated.",
    )
    mode = parser.add_mutually_exclusive_group()
    # These take URLs too, so that they may come before or after them.
    for group, flag, text in (
        (mode, "--block", "Also block the pages or sites, so that they are never requested again."),
        (mode, "--unblock", "Lift the blocks on the pages or sites, and remove nothing."),
        (parser, "--dry-run", "Say what would be removed, and change nothing."),
    ):
        group.add_argument(flag, nargs="*", metavar="URL", help=text)
    mode.add_argument("--unblock-all", action="store_true", help="Lift every block.")
    mode.add_argument("--blocks", action="store_true", help="List what is blocked.")
    add_settings(parser)
    add_json(parser)


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.forgetting import forget, list_blocks, unblock

    after_flags = (url for urls in (args.block, args.unblock, args.dry_run) for url in urls or ())
    urls, sites, dry_run = [*args.urls, *after_flags], args.site, args.dry_run is not None
    about_all = args.blocks or args.unblock_all
    if about_all and (urls or sites):
        raise SeedcrawlError("--blocks and --unblock-all take no URL or site. Leave them out.")
    if not (about_all or urls or sites):
        raise SeedcrawlError(
            "Nothing is named. Give URLs after the collection's folder, or --site."
        )
    if args.blocks:
        _show_blocks(args, list_blocks(args.directory))
    elif args.unblock_all or args.unblock is not None:
        if dry_run:
            raise SeedcrawlError("Lifting a block has no dry run. --blocks lists what is blocked.")
        _show_blocks(args, unblock(args.directory, given_settings(args), urls=urls, sites=sites))
    else:
        settings, block = given_settings(args), args.block is not None
        with working("Looking" if dry_run else "Forgetting"):
            report = forget(
                args.directory, settings, urls=urls, sites=sites, block=block, dry_run=dry_run
            )
        if for_people(args):
            print_text(_in_words(report))
        else:
            print_records([asdict(report)])


def _in_words(report: Forgotten) -> str:
    forget, block = ("Would forget", "block") if report.dry_run else ("Forgot", "blocked")
    lines = [f"{forget} and {block}:" if report.blocked else f"{forget}:"]
    lines += [f"  {name}" for name in (*report.urls, *report.sites)]
    counts = {f"{status.replace('_', ' ')} pages": n for status, n in report.statuses.items()}
    counts |= {text: getattr(report, key) for key, text in _COUNTS.items()}
    lines += [f"{text.capitalize()}: {count:,}" for text, count in counts.items() if count]
    if duplicates := report.duplicates:
        copies = counted(duplicates, "duplicate")
        kept = report.now_kept
        lines.append(
            f"Would judge {copies} again."
            if kept is None
            else f"Judged {copies} again, and kept {kept:,}."
        )
    if report.dry_run:
        lines.append("Nothing was changed.")
    elif not report.blocked:
        lines.append("A crawl may find them again. --block keeps them out.")
    return "\n".join(lines)


def _show_blocks(args: argparse.Namespace, blocked: Blocked) -> None:
    if for_people(args):
        sites, urls = blocked.blocked_sites, blocked.blocked_urls
        total = f"Blocked now: {counted(urls, 'URL')} and {counted(len(sites), 'site')}."
        print_text("\n".join([total, *(f"  {site}" for site in sites)]))
    else:
        print_records([asdict(blocked)])

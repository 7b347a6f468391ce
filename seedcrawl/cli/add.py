"""``seedcrawl add``."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import add_command, add_json, add_settings, given_settings
from seedcrawl.cli.output import for_people, print_records, print_text
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import counted, say, without_credentials

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands

_FILE_ENDINGS = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".html", ".list", ".gz", ".zst")


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "add",
        _run,
        summary="add seeds to a crawl, running or not",
        example="seedcrawl add https://example.org/ --dir crawls/tourism",
    )
    parser.add_argument(
        "urls",
        metavar="URL",
        nargs="*",
        help="The seeds to add, as URLs, files of URLs, or - for standard input.",
    )
    parser.add_argument(
        "--file",
        action="append",
        default=[],
        help="Add the URLs in this file, or with - those on standard input. This flag may be "
        "repeated.",
    )
    add_settings(parser)
    add_json(parser)


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.queueing import add_seeds
    from seedcrawl.crawl.backend import PushedSeeds

    settings = given_settings(args)
    urls, bad = _read(args.urls, args.file)
    seeds = add_seeds(urls, settings)
    added = f"Added {counted(seeds.added, 'seed')}"
    if isinstance(seeds, PushedSeeds):
        report, text = dict[str, object](seeds._asdict()), f"{added} to the crawl {seeds.name!r}."
    else:
        resume = f"seedcrawl crawl --dir {shlex.quote(str(seeds.directory))}"
        report = {"added": seeds.added, "known": seeds.known, "next": resume}
        known = f" Left out {seeds.known:,} that it had already." if seeds.known else ""
        text = f"{added}.{known}\nTo go on, run: {resume}"
        if seeds.is_running:
            report["next"], text = None, f"{added} to the running crawl.{known}"
        elif seeds.are_waiting:
            text = f"{added}.{known}\nThe crawl takes them in when it next works."
    if for_people(args):
        print_text(text)
    else:
        print_records([report | {"skipped": bad}])
    if bad:
        raise SeedcrawlError(f"Skipped {counted(bad, 'argument')}, and added the rest.")


def _read(arguments: list[str], files: list[str]) -> tuple[list[str], int]:
    """Returns the URLs, each once, and how many arguments are neither a URL nor a file."""
    from os.path import exists

    from seedcrawl.seeds.from_posts import urls_in_file
    from seedcrawl.seeds.posts.links import typed_url

    urls, bad = [], 0
    for text, is_file in [*((text, False) for text in arguments), *((f, True) for f in files)]:
        if is_file or text == "-" or exists(text):  # noqa: PTH110  (this one never raises)
            urls += urls_in_file(Path("/dev/stdin" if text == "-" else text))
        # A mistyped file name would pass for a host.
        elif (url := typed_url(text)) and ("/" in text or not text.endswith(_FILE_ENDINGS)):
            urls.append(url)
        else:
            say(f"{without_credentials(text)!r} is neither an HTTP or HTTPS URL nor a file.")
            bad += 1
    if not urls:
        raise SeedcrawlError("There is no URL to add. Write one like https://example.org/page.")
    return list(dict.fromkeys(urls)), bad

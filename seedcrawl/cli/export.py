"""``seedcrawl export``."""

from __future__ import annotations

import argparse
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import add_command, add_directory, checked, checked_list
from seedcrawl.cli.filters import add_filters, given_filters
from seedcrawl.cli.output import working
from seedcrawl.core.config import values
from seedcrawl.core.filters import PURPOSES
from seedcrawl.core.terminal import counted, say
from seedcrawl.output.exports.formats import (
    CHUNK_SIZE,
    FORMATS,
    TEXT_FORMS,
    ExportOptions,
    describe_formats,
)

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "export",
        _run,
        summary=f"write a collection's pages as {describe_formats()}",
        example="seedcrawl export crawls/tourism --language de -o pages.csv",
    )
    add_directory(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="Write to this file. The default is -, which is standard output.",
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument(
        "--format",
        type=str.lower,
        choices=FORMATS,
        help="The format to write. The default follows the file's ending, or else is jsonl.",
    )
    formats.add_argument(
        "--json",
        dest="format",
        action="store_const",
        const="jsonl",
        help="Write JSON Lines, as --format jsonl does.",
    )
    parser.add_argument(
        "--text",
        type=str.lower,
        choices=TEXT_FORMS,
        default="plain",
        help="The form of the text. The default is plain, and markdown keeps headings, lists, "
        "tables, code and links.",
    )
    statuses = parser.add_mutually_exclusive_group()
    statuses.add_argument(
        "--all",
        action="store_true",
        help="Export every URL that was tried or refused, and not only the kept pages.",
    )
    statuses.add_argument(
        "--status",
        type=checked_list(values.text),
        action="extend",
        metavar="LIST",
        help="Export pages with any of these statuses: kept, duplicate, off_topic, spam, gone, "
        "refused and failed. The default is kept.",
    )
    parser.add_argument(
        "--versions", action="store_true", help="Add each page's earlier versions to a WARC file."
    )
    _add_corpus_flags(parser)
    add_filters(parser, "Export")
    parser.add_argument(
        "--min-relevance",
        type=checked(values.number(0, 1)),
        metavar="X",
        help="Export only pages with at least this relevance, from 0 to 1.",
    )


def _add_corpus_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--chunk-size",
        type=checked(values.whole_number(1)),
        metavar="N",
        help=f"The most characters in a chunk. The default is {CHUNK_SIZE}.",
    )
    add(
        "--purpose",
        type=str.lower,
        choices=PURPOSES,
        action="append",
        help="Leave out pages that opted out of this use. It may be repeated. The default is "
        "archive for an archive, and both ai-train and ai-input for chunks.",
    )
    add(
        "--ignore-opt-outs",
        action="store_true",
        help="Also export pages that opted out. This is for users with a legal mandate.",
    )
    add("--vectors", action="store_true", help="Give each chunk a vector, by the search's model.")
    add("--mask", action="store_true", help="Replace email addresses and phone numbers.")
    add("--card", action="store_true", help="Write a Hugging Face dataset card beside the file.")


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.exports import export_pages
    from seedcrawl.core.page import Status

    statuses = tuple(map(str.strip, Status if args.all else args.status or ()))
    filters = given_filters(
        args,
        statuses=statuses,
        min_relevance=args.min_relevance,
        purposes=tuple(args.purpose or ()),
    )
    options = ExportOptions(
        format=args.format,
        markdown=args.text == "markdown",
        versions=args.versions,
        chunk_size=args.chunk_size,
        vectors=args.vectors,
        mask=args.mask,
        ignore_opt_outs=args.ignore_opt_outs,
        card=args.card,
    )
    path: Path | None = None if args.output in (None, "-") else values.path(args.output)
    with working("Exporting") if path or not sys.stdout.isatty() else nullcontext() as progress:
        on_progress = partial(progress, "Exporting") if progress else None
        exported = export_pages(args.directory, filters, path, options, on_progress=on_progress)
    if path:
        chunks = f", as {counted(exported.chunks, 'chunk')}" if exported.chunks else ""
        say(f"Wrote {counted(exported.pages, 'page')} to {path}{chunks}.")
    if exported.card:
        say(f"Wrote its dataset card to {exported.card}.")

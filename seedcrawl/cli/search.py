"""``seedcrawl search``."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import add_command, add_directory, add_json, checked
from seedcrawl.cli.filters import add_filters, given_filters
from seedcrawl.cli.output import Progress, for_people, print_records
from seedcrawl.core.config.values import whole_number
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import counted, printable, say
from seedcrawl.output.search.contract import RANKINGS, Hit, Query, Results

if TYPE_CHECKING:
    from seedcrawl.api.search import Search
    from seedcrawl.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "search",
        _run,
        summary="search a collection's kept pages",
        example="seedcrawl search crawls/tourism '\"night train\" sleeper -bus' --since 2024",
    )
    add_directory(parser)
    add = parser.add_argument
    add(
        "query",
        metavar="QUERY",
        nargs="+",
        help='What to search for, as a question, words, "phrases", -exclusions and site:HOST.',
    )
    count = checked(whole_number(0))
    add(
        "-n",
        "--limit",
        metavar="N",
        type=count,
        default=10,
        help="How many hits to print. The default is 10.",
    )
    add(
        "--offset",
        metavar="N",
        type=count,
        default=0,
        help="How many hits to skip. The default is 0.",
    )
    add_filters(parser, "Find")
    add(
        "--ranking",
        choices=RANKINGS,
        default="hybrid",
        help="Rank hits by keywords and meaning together, by BM25, or by the cosine of their "
        "tf-idf vectors. The default is hybrid.",
    )
    add("--no-correct", action="store_true", help="Search for the words as they are spelt.")
    add(
        "--similar",
        action="store_true",
        help="Take QUERY as the URL of a kept page, and print the pages most like it.",
    )
    add(
        "--opensearch",
        metavar="URL",
        help="Search the OpenSearch server at this URL in place of the built-in index.",
    )
    add(
        "--ignore-opt-outs",
        action="store_true",
        help="Also find the pages whose sites opted out of search, and show every snippet. It is "
        "for users with a legal mandate.",
    )
    add_json(parser)


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.api.results import as_record
    from seedcrawl.api.search import Search

    query = Query(
        " ".join(args.query),
        limit=args.limit,
        offset=args.offset,
        ranking=args.ranking,
        correct=not args.no_correct,
        **vars(given_filters(args)),
    )
    progress = Progress()
    search = Search(args.directory, args.opensearch, progress, ignore_opt_outs=args.ignore_opt_outs)
    with closing(search):
        with progress:
            results = _similar(search, query) if args.similar else search.search(query)
        if search.is_behind:
            say("Another process is updating the index, so some pages may be missing.")
    if args.ignore_opt_outs and (pages := results.pages_without_vectors):
        # Pages that opted out never get vectors, so indexing would not complete them.
        say(f"Found by keywords alone, or in part by meaning: {counted(pages, 'page')}.")
        results = replace(results, pages_without_vectors=0)
    for note in _notes(results, args.directory, args.opensearch):
        say(note)
    if for_people(args):
        _show(results, query.offset)
    else:
        print_records(map(as_record, results.hits))
        if not results.total:
            say("No page matches.")


def _similar(search: Search, query: Query) -> Results:
    from seedcrawl.core.urls import web_url

    if query.has_filters or not (url := web_url(query.text.strip())):
        raise SeedcrawlError("--similar takes one URL, starting with http, and no filters.")
    hits = search.similar(url, query.offset + query.limit)
    return Results(total=len(hits), hits=tuple(hits[query.offset :]))


def _notes(results: Results, directory: Path, opensearch: str | None) -> Iterator[str]:
    if shards := results.missing_shards:
        yield (
            f"These results are partial: {counted(shards, 'shard')} of the index did not answer. "
            "Start the OpenSearch nodes that are down."
        )
    if results.corrected:
        yield f"Searched for: {_one_line(results.corrected)}. --no-correct keeps your spelling."
    if results.suggested:
        yield f"Did you mean: {_one_line(results.suggested)}"
    if results.weak:
        yield "These hits are weak: the collection may have nothing on this."
    elif results.partial:
        yield "No page has all of these words. These have some of them, or their meaning."
    if pages := results.pages_without_vectors:
        yield (
            f"Search by meaning is incomplete for {counted(pages, 'page')}. To complete it, run: "
            f"seedcrawl index {shlex.quote(str(directory))}{' --opensearch URL' * bool(opensearch)}"
        )


def _show(results: Results, offset: int) -> None:
    from rich.console import Console
    from rich.padding import Padding
    from rich.text import Text

    console = Console()
    for place, hit in enumerate(results.hits, offset + 1):
        snippet, shown = Text(), 0
        for start, end in hit.highlights:
            snippet.append(printable(hit.snippet[shown:start]))
            snippet.append(printable(hit.snippet[start:end]), "bold yellow")
            shown = end
        snippet.append(printable(hit.snippet[shown:]))
        console.print(Text(f"{place}. {_one_line(hit.title or hit.url)}", "bold"))
        # Unbroken, so that it can be clicked or copied.
        console.print(Text(f"   {printable(hit.url)}", "green"), soft_wrap=True)
        for line in (snippet, Text(_one_line(_about(hit)), "dim")):
            if line:
                console.print(Padding.indent(line, 3))
        console.print()
    console.print(Text(f"{counted(results.total, 'page')} found."))


def _about(hit: Hit) -> str:
    copies = counted(hit.duplicates, "duplicate") if hit.duplicates else None
    return " · ".join(filter(None, (str(hit.date), hit.language, *hit.subtopics, copies)))


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))

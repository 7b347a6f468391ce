"""``seedcrawl posts``."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from seedcrawl.cli.arguments import add_command
from seedcrawl.cli.output import print_records
from seedcrawl.terminal import counted, say

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands
    from seedcrawl.sources.post import Post


def register(commands: Commands) -> None:
    parser = add_command(
        commands,
        "posts",
        _run,
        summary="print posts as they are read, as JSON Lines",
        example="seedcrawl posts tweets.jsonl",
    )
    parser.add_argument("files", metavar="FILE", nargs="+", help="files, folders or globs")


def _run(args: argparse.Namespace) -> None:
    from seedcrawl.sources.files import read_posts
    from seedcrawl.sources.report import ReadReport

    report = ReadReport()
    print_records(map(_record, read_posts(args.files, report)))
    say("\n".join([f"Read {counted(report.posts, 'post')}.", *report.notes()]))


def _record(post: Post) -> dict[str, Any]:
    return {
        "id": post.id,
        "author": post.author,
        "text": post.text,
        "urls": post.urls,
        "reposted_id": post.reposted_id,
        "reposted_author": post.reposted_author,
        "created_at": post.created_at and post.created_at.isoformat().replace("+00:00", "Z"),
        "location": post.location,
    }

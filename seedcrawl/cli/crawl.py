"""``seedcrawl crawl`` and ``seedcrawl demo``."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from seedcrawl.cli.arguments import (
    FETCH_FLAGS,
    SEED_FLAGS,
    add_command,
    add_settings,
    given_settings,
)

if TYPE_CHECKING:
    from seedcrawl.cli.arguments import Commands

_LIMIT_FLAGS = (
    "SEEDCRAWL_MAX_PAGES",
    "SEEDCRAWL_MAX_DEPTH",
    "SEEDCRAWL_SITE_BUDGET",
    "SEEDCRAWL_STRATEGY",
)
# Whatever a surrounding project has set, the demo crawls the example into its own folder.
_DEMO: dict[str, object] = {
    "SEEDCRAWL_TOPIC": None,
    "SEEDCRAWL_POSTS": None,
    "SEEDCRAWL_URLS": None,
    "SEEDCRAWL_SOURCES": None,
    "SEEDCRAWL_DIR": None,
    "REDIS_URL": None,
    "DOWNLOAD_DELAY": 0.3,
}


def register(commands: Commands) -> None:
    demo = add_command(
        commands,
        "demo",
        _demo,
        summary="crawl the bundled example, which is served on this machine",
        example="seedcrawl demo",
    )
    add_settings(demo, "SEEDCRAWL_DIR", "SEEDCRAWL_MODEL")
    crawl = add_command(
        commands,
        "crawl",
        _crawl,
        summary="start a crawl, or resume one",
        example='seedcrawl crawl --topic "solar power" --posts tweets.jsonl',
    )
    add_settings(crawl, *SEED_FLAGS, "SEEDCRAWL_URLS", *FETCH_FLAGS, *_LIMIT_FLAGS)


def _demo(args: argparse.Namespace) -> None:
    from seedcrawl.cli.project import load_settings, run_scrapy
    from seedcrawl.crawl.crawling import start_crawl
    from seedcrawl.crawl.inputs import clear_example

    settings, config = load_settings(_DEMO | given_settings(args))
    clear_example(config)
    run_scrapy(settings, start_crawl(config))


def _crawl(args: argparse.Namespace) -> None:
    from seedcrawl.cli.project import load_settings, run_scrapy
    from seedcrawl.collection.collection import Collection
    from seedcrawl.components.runs import start_run

    settings, config = load_settings(given_settings(args))
    if args.SEEDCRAWL_DIR and config.directory and not (config.names_input or config.fleet):
        # Only a resume was asked for, so a mistyped folder must not get the example.
        Collection(config.directory).close()
    run_scrapy(settings, start_run(config))

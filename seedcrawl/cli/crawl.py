"""``seedcrawl crawl`` and ``seedcrawl demo``."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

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
_DEMO = {
    "SEEDCRAWL_TOPIC": None,
    "SEEDCRAWL_POSTS": None,
    "SEEDCRAWL_URLS": None,
    "SEEDCRAWL_DIR": None,
    "REDIS_URL": None,
    "DOWNLOAD_DELAY": 0.3,
}


def register(commands: Commands) -> None:
    demo = add_command(
        commands,
        "demo",
        lambda args: _crawl(_DEMO | given_settings(args)),
        summary="crawl the bundled example, which is served on this machine",
        example="seedcrawl demo",
    )
    add_settings(demo, "SEEDCRAWL_DIR", "SEEDCRAWL_MODEL")
    crawl = add_command(
        commands,
        "crawl",
        lambda args: _crawl(given_settings(args)),
        summary="start a crawl, or resume one",
        example='seedcrawl crawl --topic "solar power" --posts tweets.jsonl',
    )
    add_settings(crawl, *SEED_FLAGS, "SEEDCRAWL_URLS", *FETCH_FLAGS, *_LIMIT_FLAGS)


def _crawl(given: Mapping[str, Any]) -> None:
    from seedcrawl.cli.project import load_settings, run_scrapy
    from seedcrawl.crawl.run import Run

    settings, config = load_settings(given)
    run_scrapy(settings, Run.to_crawl(config))

"""From a command's flags to the Redis crawl that it is about."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from seedcrawl.cli.arguments import given_settings
from seedcrawl.cli.project import load_settings
from seedcrawl.collection.collection import Collection
from seedcrawl.config.config import Config
from seedcrawl.errors import SeedcrawlError
from seedcrawl.fleet.connection import explaining
from seedcrawl.fleet.locating import Wishes, find_record, has_ended, locate, reach
from seedcrawl.fleet.options import FleetOptions
from seedcrawl.frontier.redis.crawl_record import CrawlRecord
from seedcrawl.frontier.redis.scripts import Scripts


class Found(NamedTuple):
    """``record`` is None if Redis does not have the crawl."""

    scripts: Scripts
    record: CrawlRecord | None


def crawl_of(
    args: argparse.Namespace, collection: Collection | None
) -> tuple[FleetOptions, Config]:
    given = given_settings(args)
    settings, config = load_settings(given)
    wishes = Wishes(
        options=config.fleet,
        names_redis=bool(given.get("REDIS_URL")),
        name=given.get("SEEDCRAWL_NAME"),
    )
    if (options := locate(wishes, collection)) is None:
        raise SeedcrawlError(
            f"No Redis is named. Give --redis URL{'' if collection else ', or a collection'}."
        )
    if config.fleet is None and not has_ended(options):
        options = replace(options, params=settings.getdict("REDIS_PARAMS"))
    return options, config


@contextmanager
def reached(options: FleetOptions, collection: Collection | None) -> Iterator[Found]:
    """Whatever Redis refuses inside it becomes a SeedcrawlError."""
    scripts = reach(options)
    try:
        with explaining(options):
            yield Found(scripts, find_record(scripts, options, collection))
    finally:
        scripts.server.close()


def absence(options: FleetOptions) -> str:
    if has_ended(options):
        return "The private Redis of its last run ended when that run was killed."
    return f"The Redis at {options.address} no longer has it in the crawl {options.name!r}."

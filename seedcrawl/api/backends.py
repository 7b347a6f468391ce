"""Chooses between SQLite and Redis for a collection. Redis is imported only if it is needed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from seedcrawl.api.settings import load_settings
from seedcrawl.core.config.catalogue import RedisOptions
from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.crawl.backend import Backend, SqliteBackend
from seedcrawl.storage.status import SHARED_CRAWL, is_shared

if TYPE_CHECKING:
    from seedcrawl.storage.collection import Collection
    from seedcrawl.storage.status import CrawlStatus


def open_backend(collection: Collection, settings: Mapping[str, Any] | Config) -> Backend:
    """Returns the backend that has the collection's queue. Nothing is sent to Redis yet.

    ``settings`` are those that the user gave, and may say that Redis has moved. A ``Config``
    gives only the login, and never leads to another server.
    """
    # Workers with a private Redis may take their queue back into the collection at any moment.
    with collection.snapshot():
        if not is_shared(collection):
            return SqliteBackend(collection)
        if isinstance(settings, Config):
            options, config = _recorded_redis(collection, settings.redis_options), settings
        else:
            options, config = locate_redis(collection, settings)

    from seedcrawl.distributed.backend import RedisBackend

    return RedisBackend(collection, options, config.timeout)


def status_in_redis(settings: Mapping[str, Any]) -> CrawlStatus:
    """Returns the status of the crawl that the settings name, without any collection."""
    from seedcrawl.distributed.backend import named_crawl_status

    options, config = locate_redis(None, settings)
    return named_crawl_status(options, config.timeout)


def locate_redis(
    collection: Collection | None, settings: Mapping[str, Any]
) -> tuple[RedisOptions, Config]:
    """Returns the Redis and the crawl in it that a command is about, and the loaded settings.

    The given settings outrank what the collection recorded, which outranks a project's settings.
    """
    loaded, config = load_settings(settings)
    options = config.redis_options
    if collection and is_shared(collection):
        recorded = _recorded_redis(collection, options)
        options = options if options and settings.get("REDIS_URL") else recorded
        options = replace(options, name=settings.get("SEEDCRAWL_NAME") or recorded.name)
    if options is None:
        raise SeedcrawlError(
            f"No Redis is named. Give --redis URL{'' if collection else ', or a collection'}."
        )
    if config.redis_options is None:
        options = replace(options, params=loaded.getdict("REDIS_PARAMS"))
    return options, config


def _recorded_redis(collection: Collection, configured: RedisOptions | None) -> RedisOptions:
    """Returns where the collection last crawled, with the configured login if it is for there."""
    note = collection.recall(SHARED_CRAWL)
    if configured is None or configured.address != note["redis"]:
        url = f"{note['redis']}?{note.get('options', '')}".removesuffix("?")
        configured = RedisOptions(url=url)
    return replace(configured, name=note["name"])

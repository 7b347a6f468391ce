"""Merges collections, and loads one into Redis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.api.backends import locate_redis, open_backend
from seedcrawl.api.settings import Given, load_config
from seedcrawl.core.progress import OnStep
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.maintenance.opening import opened, resume_command

if TYPE_CHECKING:
    from seedcrawl.crawl.maintenance.merge import MergeCounts
    from seedcrawl.storage.status import CrawlStatus


def merge(
    target: Path, sources: Sequence[Path], settings: Given, on_progress: OnStep
) -> tuple[MergeCounts, CrawlStatus]:
    """Merges collections into the target, which may be new. Returns the counts and its status."""
    from seedcrawl.crawl.maintenance import merge as merging
    from seedcrawl.crawl.stored_settings import duplicate_threshold
    from seedcrawl.output.search.opensearch.forgetting import update_claimed_indexes

    config = load_config(settings)
    threshold = config.duplicate_threshold
    if first := next(filter(Collection.exists, [target, *sources]), None):
        with Collection(first) as collection:
            threshold = duplicate_threshold(config, collection)
    backend_of = partial(open_backend, settings=config)
    return merging.merge(
        target, sources, threshold, on_progress, backend_of, update_claimed_indexes
    )


@dataclass(frozen=True, kw_only=True)
class LoadedIntoRedis:
    """The crawl that a collection has joined. ``next`` starts a worker on it.

    ``loaded`` counts the finished URLs that Redis lacked. The other counts are the whole crawl's.
    """

    name: str
    redis: str
    created: bool
    loaded: int
    fetched: int
    queued: int
    next: str


def load(directory: Path, settings: Given, on_progress: OnStep) -> LoadedIntoRedis:
    """Loads a collection into Redis, to move its crawl there or to rebuild a lost one."""
    from seedcrawl.distributed.transfer import move_to_redis

    with opened(directory, writable=True) as collection:
        options, config = locate_redis(collection, settings)
        moved = move_to_redis(collection, config, options, on_progress)
        resume = resume_command(collection)
    return LoadedIntoRedis(name=options.name, redis=options.address, **moved._asdict(), next=resume)

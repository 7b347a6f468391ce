"""Adds seeds to a collection that has its own queue."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from seedcrawl.core.config.catalogue import Limits
from seedcrawl.core.config.values import UNLIMITED
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.backend import AddedSeeds
from seedcrawl.crawl.rebuild_frontier import rebuild_frontier
from seedcrawl.crawl.seed_plan import add_seeds
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.control import Order, leave_order
from seedcrawl.storage.frontier.contract import Queue
from seedcrawl.storage.frontier.sqlite import SqliteFrontier
from seedcrawl.storage.maintenance.opening import opened
from seedcrawl.storage.maintenance.removal import settle_totals
from seedcrawl.storage.pulses import is_carried_out, read_pulses
from seedcrawl.storage.status import is_shared, last_limits


def add_to_collection(directory: Path, urls: Sequence[str]) -> AddedSeeds:
    """Adds the seeds itself, or has the running crawl do so."""
    with Collection(directory) as reader:
        if reader.recall("example"):
            raise SeedcrawlError(f"{directory} holds the invented example, which takes no seeds.")
        new = [seed.url for seed in new_seeds(reader, urls)]
    counts = AddedSeeds(len(new), len(urls) - len(new), directory)
    if not read_pulses(directory).live:
        _add_alone(directory, new)
        return counts
    if not new:
        return counts._replace(is_running=True)
    file = leave_order(directory, Order(seeds=new))
    if is_carried_out(file):
        return counts._replace(is_running=True)
    if not read_pulses(directory).live:
        # The crawl has just ended. If another has just begun, that one takes them in.
        with suppress(SeedcrawlError):
            _add_alone(directory, new)
            file.unlink(missing_ok=True)
            return counts
    return counts._replace(are_waiting=True)


def _add_alone(directory: Path, urls: Sequence[str]) -> None:
    with opened(directory, writable=True) as collection:
        if is_shared(collection):
            rebuild_frontier(collection)
        with collection.transaction():
            queue_seeds(collection, urls)
            settle_totals(collection)


def new_seeds(collection: Collection, urls: Sequence[str]) -> list[Seed]:
    """Returns a seed for each page that is not one yet."""
    by_id: dict[int, str] = {}
    for url in urls:
        by_id.setdefault(url_id(url), url)
    why = "Added with seedcrawl add."
    return [Seed(url, (), 1.0, why) for key, url in by_id.items() if not collection.seeds.get(key)]


def queue_seeds(collection: Collection, urls: Sequence[str], frontier: Queue | None = None) -> int:
    """Stores and queues the URLs that are not seeds yet. Call it inside a transaction."""
    limits = last_limits(collection) or Limits(
        max_pages=UNLIMITED, max_depth=UNLIMITED, site_budget=UNLIMITED, max_wait=0
    )
    frontier = frontier or SqliteFrontier(collection.db, limits)
    return add_seeds(collection, frontier, new_seeds(collection, urls), "added")

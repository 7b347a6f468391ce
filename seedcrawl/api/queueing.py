"""Adds seeds to a crawl's queue from outside it, and queues failed URLs again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.api.backends import locate_redis, open_backend
from seedcrawl.api.settings import Given, load_config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import say
from seedcrawl.storage.blocks import Blocks
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.control import Order, leave_order
from seedcrawl.storage.maintenance.opening import opened, resume_command
from seedcrawl.storage.maintenance.targets import Targets
from seedcrawl.storage.pulses import is_carried_out, read_pulses

if TYPE_CHECKING:
    from seedcrawl.crawl.backend import AddedSeeds, PushedSeeds

_LISTED_REASONS = 20


def add_seeds(urls: Sequence[str], settings: Given) -> AddedSeeds | PushedSeeds:
    """Adds seeds to the collection or the crawl in Redis that the settings name.

    URLs that the collection has blocked are left out.
    """
    config = load_config(settings)
    names_directory = "SEEDCRAWL_DIR" in settings
    names_redis = settings.get("REDIS_URL") or (config.redis_options and not names_directory)
    if names_redis and not names_directory:
        options, _ = locate_redis(None, settings)
    elif config.directory is None:
        raise SeedcrawlError("No crawl is named. Give --dir DIR, or --redis URL.")
    else:
        with Collection(config.directory) as collection:
            urls = _without_blocked(collection, urls)
            backend = open_backend(collection, settings)
            if names_redis:
                options, _ = locate_redis(collection, settings)
        if not names_redis:
            return backend.add_seeds(urls)

    from seedcrawl.distributed.backend import push_seeds

    return push_seeds(options, urls)


def _without_blocked(collection: Collection, urls: Sequence[str]) -> list[str]:
    blocks = Blocks(collection.db)
    refusals = {url: blocks.refusal(url) for url in urls}
    for url in filter(refusals.get, urls):
        say(f"Left out {url}, since {refusals[url]}.")
    return [url for url in urls if not refusals[url]]


@dataclass(frozen=True, kw_only=True)
class Retried:
    """The URLs that were queued again, by why they had failed. ``next`` resumes the crawl.

    ``hosts`` counts the failing hosts that got a fresh start. ``next`` is None if it is running.
    """

    queued: int
    reasons: dict[str, int]
    hosts: int
    dry_run: bool
    next: str | None


def retry(
    directory: Path,
    settings: Given,
    *,
    urls: Sequence[str] = (),
    sites: Sequence[str] = (),
    reasons: Sequence[str] = (),
    statuses: Sequence[str] = ("failed",),
    dry_run: bool = False,
) -> Retried:
    """Queues the URLs that gave no page again. It raises if a filter is given and none matches."""
    from seedcrawl.crawl.maintenance.retry import choose_retries, queue_retries

    targets = Targets.typed(urls, sites)
    # A running crawl has the lock, so it is told what to queue.
    is_running = bool(read_pulses(directory).live)
    only_reads = dry_run or is_running
    with (
        opened(directory, writable=not only_reads) as collection,
        open_backend(collection, settings).editing(dry_run=only_reads) as editor,
        collection.snapshot() if only_reads else collection.transaction(),
    ):
        chosen = choose_retries(editor, targets, reasons, statuses=statuses)
        if not (chosen.ids or chosen.hosts):
            if targets or reasons:
                raise _no_match(collection, statuses)
        elif not only_reads:
            queue_retries(editor, chosen)
        elif not dry_run:
            order = Order(retry_ids=list(chosen.ids), retry_hosts=list(chosen.hosts))
            is_running = is_carried_out(leave_order(directory, order))
        return Retried(
            queued=len(chosen.ids),
            reasons=dict(chosen.reasons.most_common()),
            hosts=len(chosen.hosts),
            dry_run=dry_run,
            next=None if is_running else resume_command(collection),
        )


def reason_lines(reasons: Mapping[str, int]) -> list[str]:
    """Returns a line for each of the commonest reasons, and one for all the others."""
    listed = Counter(reasons).most_common(_LISTED_REASONS)
    if others := sum(reasons.values()) - sum(count for _, count in listed):
        listed.append(("for other reasons", others))
    return [f"{count:>8,}  {reason}" for reason, count in listed]


def _no_match(collection: Collection, statuses: Sequence[str]) -> SeedcrawlError:
    from seedcrawl.storage.maintenance.retry import unread_pages

    reasons = Counter(
        page.reason + ("" if page.status in statuses else f" (needs --{page.status})")
        for page in unread_pages(collection.db)
    )
    if not reasons:
        return SeedcrawlError(
            "No URL matches. The collection has none that failed, is gone or was refused."
        )
    lines = ["No URL matches. The collection has these reasons:", *reason_lines(reasons)]
    return SeedcrawlError("\n".join(lines))

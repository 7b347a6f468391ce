"""Forgets pages and sites, and blocks or unblocks them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.api.backends import open_backend
from seedcrawl.api.settings import Given, load_config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import say
from seedcrawl.storage.blocks import Blocks, store_site_block
from seedcrawl.storage.maintenance.opening import opened
from seedcrawl.storage.maintenance.targets import Targets

if TYPE_CHECKING:
    from seedcrawl.crawl.maintenance.queue_editor import QueueEditor


@dataclass(frozen=True, kw_only=True)
class Forgotten:
    """What was removed, or would be in a dry run.

    ``cached`` counts the records in the caches of scout and compare. Of the ``duplicates`` that
    lost their original, ``now_kept`` took its place. ``indexes_left`` may still have the text.
    """

    urls: list[str]
    sites: list[str]
    pages: int
    statuses: dict[str, int]
    redirects: int
    queued: int
    labels: int
    seeds: int
    assets: int
    cached: int
    duplicates: int
    now_kept: int | None
    indexes_left: list[str]
    blocked: bool
    dry_run: bool


def forget(
    directory: Path,
    settings: Given,
    *,
    urls: Sequence[str] = (),
    sites: Sequence[str] = (),
    block: bool = False,
    dry_run: bool = False,
) -> Forgotten:
    """Removes pages and sites with all that was derived from them. ``block`` keeps them out."""
    from seedcrawl.crawl.maintenance.forget import opened_folder, plan_forgetting, unknown_targets
    from seedcrawl.crawl.maintenance.worker_pages import collect_worker_pages, is_worker_folder
    from seedcrawl.crawl.stored_settings import duplicate_threshold
    from seedcrawl.output.search.opensearch.forgetting import update_claimed_indexes
    from seedcrawl.storage.maintenance.scrub import salvage_leftovers

    targets, config = Targets.typed(urls, sites), load_config(settings)
    with (
        opened_folder(directory, writable=not dry_run) as collections,
        open_backend(collections[0], settings).editing(dry_run=dry_run) as editor,
    ):
        if unknown := unknown_targets(collections, targets, editor):
            if not block:
                raise _nothing_of(unknown[0], editor)
            say(f"Nothing is stored of {', '.join(unknown)}.")
        if not dry_run:
            workers = (each for each in collections if is_worker_folder(each.directory, directory))
            collect_worker_pages(collections[0], workers)
        plan = plan_forgetting(collections, targets, editor)
        now_kept = None
        indexes_left: list[str] = []
        if dry_run:
            for collection in collections:
                for path in salvage_leftovers(collection.directory):
                    say(f"Would delete {path}, which a repair left, since it may hold their text.")
        else:
            threshold = duplicate_threshold(config, collections[0])
            promoted, indexes_left = plan.carry_out(
                block=block, duplicate_threshold=threshold, update_indexes=update_claimed_indexes
            )
            now_kept = len(promoted)
    removal, *in_caches = plan.removals.values()
    return Forgotten(
        urls=plan.urls,
        sites=sorted(targets.sites.hosts),
        pages=removal.statuses.total(),
        statuses=dict(removal.statuses),
        redirects=removal.redirects,
        queued=removal.queued,
        labels=removal.labels,
        seeds=removal.seeds,
        assets=removal.stored_assets,
        cached=sum(each.statuses.total() + each.redirects for each in in_caches),
        duplicates=len(removal.duplicates),
        now_kept=now_kept,
        indexes_left=indexes_left,
        blocked=block,
        dry_run=dry_run,
    )


def _nothing_of(name: str, editor: QueueEditor) -> SeedcrawlError:
    advice = "Spell it as seedcrawl export --all does, or add --block to keep it out."
    if "/" in name and editor.is_elsewhere(name):
        advice = "Another worker's collection has it. Forget it there, or merge them first."
    return SeedcrawlError(
        f"{editor.collection.directory} holds nothing of {name}, so nothing was changed. {advice}"
    )


@dataclass(frozen=True)
class Blocked:
    """What a collection blocks. URLs are stored only as hashes, and so can only be counted."""

    blocked_sites: list[str]
    blocked_urls: int


def list_blocks(directory: Path) -> Blocked:
    with opened(directory, writable=False) as collection:
        blocks = Blocks(collection.db)
        return Blocked(blocks.sites(), blocks.url_count())


def unblock(
    directory: Path, settings: Given, *, urls: Sequence[str] = (), sites: Sequence[str] = ()
) -> Blocked:
    """Lifts the blocks on these URLs and sites, or all if none is given. Returns what is left."""
    from seedcrawl.crawl.maintenance.forget import lift_blocks, opened_folder

    targets = Targets.typed(urls, sites)
    with opened_folder(directory, writable=True) as collections:
        lift_blocks(collections, targets, open_backend(collections[0], settings))
        return list_blocks(directory)


def set_site_blocked(directory: Path, host: str, settings: Given, *, blocked: bool) -> str | None:
    """Blocks a site or lifts its block, also while a crawl runs. No page is removed.

    Returns the wider site whose block stands in the way of lifting this one, if there is one.
    """
    from seedcrawl.crawl.maintenance.forget import opened_folder

    with opened_folder(directory, writable=False) as (collection, *others):
        caches = [each.directory for each in others]
        targets = Targets.typed((), [host])
        open_backend(collection, settings).share_blocks(targets, blocked=blocked)
    if wider := store_site_block(directory, host, blocked=blocked):
        return wider
    # The caches of scout and compare copy new blocks by themselves, but never lift one.
    for cache in () if blocked else caches:
        store_site_block(cache, host, blocked=False, despite_wider=True)
    return None

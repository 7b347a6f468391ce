"""Forgets, blocks and unblocks URLs throughout a collection's folder, caches included."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.urls import host_of, url_id
from seedcrawl.crawl.backend import Backend
from seedcrawl.crawl.listed_seeds import unpack_waiting_lists
from seedcrawl.crawl.maintenance.queue_editor import QueueEditor
from seedcrawl.crawl.maintenance.worker_pages import is_worker_folder, worker_folders
from seedcrawl.crawl.shared_pace import CACHES
from seedcrawl.storage.blocks import Blocks
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.control import forget_traces
from seedcrawl.storage.maintenance.forget import (
    Removal,
    forget,
    hosts_on,
    ids_on,
    is_known,
    plan_removal,
    remove_idle_hosts,
    remove_robots,
    remove_traps,
)
from seedcrawl.storage.maintenance.forgotten import note_forgotten
from seedcrawl.storage.maintenance.opening import opened
from seedcrawl.storage.maintenance.scrub import (
    UpdateIndexes,
    is_scrub_owed,
    owe_scrub,
    salvage_leftovers,
    scrub,
)
from seedcrawl.storage.maintenance.targets import Targets
from seedcrawl.storage.redirects import with_destinations


@contextmanager
def opened_folder(directory: Path, *, writable: bool) -> Iterator[list[Collection]]:
    """Opens the collection, then its caches and its workers' own. A writer takes every lock."""
    caches = [directory / name for name in CACHES if Collection.exists(directory / name)]
    with ExitStack() as stack:
        folders = (directory, *caches, *worker_folders(directory))
        yield [stack.enter_context(opened(folder, writable=writable)) for folder in folders]


@dataclass(frozen=True, kw_only=True)
class Forgetting:
    """A plan to forget the targets, with a removal for each collection of the folder.

    ``urls`` are those of the targets, and all that they redirect to.
    """

    targets: Targets
    urls: list[str]
    removals: dict[Collection, Removal]
    editor: QueueEditor

    def carry_out(
        self, *, block: bool, duplicate_threshold: float, update_indexes: UpdateIndexes
    ) -> tuple[list[int], list[str]]:
        """Returns the duplicates that are now kept, and the indexes that could not be updated."""
        promoted: list[int] = []
        main = self.editor.collection
        # The caches go first, so that the same command finishes what a crash has cut short.
        for collection, removal in reversed(self.removals.items()):
            with collection.transaction():
                if collection is main:
                    self.editor.share_removal()
                if is_worker_folder(collection.directory, main.directory):
                    # A page that waited here for a while is still in the file's free space.
                    owe_scrub(collection)
                    remove_traps(collection.db, self.targets)
                if salvage_leftovers(collection.directory):
                    # They may have a page of which the salvage could save no trace.
                    owe_scrub(collection)
                hosts = hosts_on(collection.db, self.targets)
                known = hosts or any(is_known(collection.db, each) for each in removal.ids)
                promoted = forget(collection, removal, duplicate_threshold) if known else []
                remove_robots(collection.db, hosts)
                remove_idle_hosts(collection.db, hosts)
                if collection is main:
                    self.editor.share_promoted(promoted)
                    note_forgotten(collection.db, removal.ids, self.targets.sites.hosts)
                    if block:
                        self.editor.share_blocks(self.targets.sites.hosts, self.urls)
                if block:
                    self._block(Blocks(collection.db))
        unpack_waiting_lists(main.directory)
        forget_traces(main.directory, self._covers)
        owing = filter(is_scrub_owed, self.removals)
        return promoted, [
            index for collection in owing for index in scrub(collection, update_indexes)
        ]

    def _covers(self, url: str) -> bool:
        return url in self.urls or self.targets.covers_host(host_of(url))

    def _block(self, blocks: Blocks) -> None:
        for url in self.urls:
            blocks.block_url(url)
        for site in self.targets.sites.hosts:
            blocks.block_site(site)


def plan_forgetting(
    collections: list[Collection], targets: Targets, editor: QueueEditor
) -> Forgetting:
    """Works out what would go. A named URL's redirects are followed, but not a site's."""
    urls = targets.all_urls
    for collection in collections:
        urls = with_destinations(collection.db, urls, to_home_pages=False)
    ids = set(map(url_id, urls))
    removals = {each: plan_removal(each, ids | ids_on(each.db, targets)) for each in collections}
    removals[editor.collection] = editor.plan_removal(targets, removals[editor.collection])
    return Forgetting(targets=targets, urls=urls, removals=removals, editor=editor)


def unknown_targets(
    collections: list[Collection], targets: Targets, editor: QueueEditor
) -> list[str]:
    """Returns the URLs and sites of which neither the collections nor the queue have anything."""
    dbs = [collection.db for collection in collections]
    unknown = [
        meanings[0]
        for meanings in targets.urls
        if not any(is_known(db, url_id(url)) for db in dbs for url in meanings)
        and not any(map(editor.knows_url, meanings))
    ]
    for site in sorted(targets.sites.hosts):
        alone = Targets.typed((), [site])
        is_here = any(hosts_on(db, alone) or ids_on(db, alone) for db in dbs)
        if not (is_here or editor.knows_site(alone)):
            unknown.append(site)
    return unknown


def lift_blocks(collections: list[Collection], targets: Targets, backend: Backend) -> None:
    """Lifts the targets' blocks, or all without a target.

    If the crawl's other workers can't be told, nothing is changed.
    """
    for collection in collections:
        with collection.transaction():
            blocks, is_main = Blocks(collection.db), collection is backend.collection
            if not targets:
                blocks.unblock_all()
            elif (missed := _unblock(blocks, targets)) and is_main:
                raise SeedcrawlError(f"Nothing was changed, since {missed[0]}.")
            blocks.queue_unblocked()
            if is_main:
                backend.share_blocks(targets, blocked=False)


def _unblock(blocks: Blocks, targets: Targets) -> list[str]:
    """Lifts the targets' blocks. Returns why any could not be lifted."""
    lifted = {site: blocks.unblock_site(site) for site in targets.sites.hosts}
    lifted |= {urls[0]: sum(map(blocks.unblock_url, urls)) > 0 for urls in targets.urls}
    missed = []
    for name, was_blocked in lifted.items():
        if site := blocks.site_covering(host_of(name) if "/" in name else name):
            missed.append(f"{name} is blocked with all of {site}. Give --site {site}")
        elif not was_blocked:
            missed.append(f"{name} is not blocked. --blocks lists what is")
    return missed

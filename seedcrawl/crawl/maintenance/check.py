"""Verifies a collection and repairs it, by rebuilding what is derived and fetching again."""

import sqlite3
import zipfile
from collections.abc import Callable
from contextlib import nullcontext

from seedcrawl.analysis.duplicates import DuplicateIndex
from seedcrawl.crawl.backend import Backend
from seedcrawl.crawl.maintenance.queue_editor import QueueEditor
from seedcrawl.crawl.maintenance.worker_pages import (
    collect_worker_pages,
    opened_workers,
    worker_folders,
)
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.database import is_damage
from seedcrawl.storage.learned import load_arrays
from seedcrawl.storage.maintenance import repair as mending
from seedcrawl.storage.maintenance.assets import check_assets, mend_assets
from seedcrawl.storage.maintenance.check import (
    UNREADABLE,
    Findings,
    Flaw,
    PageCheck,
    check_counters,
    check_endings,
    check_jobs,
    check_other_fetches,
    check_places,
    check_structure,
    stranded_duplicates,
    strategy_snapshots,
)
from seedcrawl.storage.maintenance.promote_duplicates import duplicates_of, promote_duplicates
from seedcrawl.storage.maintenance.removal import (
    give_jobs,
    queue_again,
    remove_for_refetch,
    revisited,
    save_dispersion,
    settle_totals,
)
from seedcrawl.storage.maintenance.scrub import UpdateIndexes, is_scrub_owed, scrub
from seedcrawl.storage.status import is_shared


def check(collection: Collection, on_progress: Callable[[int, int], None]) -> Findings:
    """Returns what is wrong with a collection. It only reads, so a crawl may go on meanwhile."""
    db, findings = collection.db, Findings()
    # Bytes that are not text then fail their own row, and not the whole query.
    db.text_factory = lambda stored: stored.decode(errors="surrogateescape")
    try:
        with collection.snapshot():
            check_structure(db, findings)
            # Queries over damaged tables or indexes would give false findings.
            if not findings:
                PageCheck(collection, findings).run(on_progress)
                check_assets(db, findings)
                check_jobs(db, findings)
                # A worker's frontier is in Redis, and its tables here are rebuilt before any use.
                if not is_shared(collection):
                    check_endings(db, findings)
                    check_places(db, findings)
                check_counters(db, findings)
                for name in _unreadable_strategies(collection):
                    findings.add(Flaw.STRATEGY, name)
                _check_worker_folders(collection, findings)
                if is_scrub_owed(collection):
                    findings.add(Flaw.FORGOTTEN_TEXT, "the database's free space and log")
    except (sqlite3.Error, *UNREADABLE) as error:
        if not is_damage(error):
            raise
        findings.add(Flaw.DATABASE, str(error))
    return findings


def repair(
    backend: Backend,
    duplicate_threshold: float,
    update_indexes: UpdateIndexes | None,
    on_progress: Callable[[int, int], None],
) -> tuple[Findings, int]:
    """Mends what a check finds. Returns the findings, and how many URLs were queued again.

    A database that SQLite finds damaged is left to ``salvage``: writing could spread the harm.
    Redis is asked only if pages have to change.
    """
    collection = backend.collection
    found = check(collection, on_progress)
    if Flaw.INDEXES in found.counts and Flaw.DATABASE not in found.counts:
        with collection.transaction():
            mending.rebuild_indexes(collection.db)
        of_indexes, found = found, check(collection, on_progress)
        found.counts[Flaw.INDEXES] = of_indexes.counts[Flaw.INDEXES]
        found.examples[Flaw.INDEXES] = of_indexes.examples[Flaw.INDEXES]
    if Flaw.DATABASE in found.counts:
        return found, 0
    queued = 0
    if found.counts.keys() - {Flaw.INDEXES, Flaw.FORGOTTEN_TEXT, Flaw.WORKER_PAGES}:
        changes_pages = found.counts.keys() & {Flaw.PAGES, Flaw.DUPLICATES}
        editing = backend.editing() if changes_pages else nullcontext(QueueEditor(collection))
        with editing as editor, collection.transaction():
            queued = _mend_rows(editor, found, duplicate_threshold)
    for worker in opened_workers(collection.directory):
        collect_worker_pages(collection, [worker])
        if is_scrub_owed(worker):
            scrub(worker, None)
    if is_scrub_owed(collection):
        scrub(collection, update_indexes)
    return found, queued


def _unreadable_strategies(collection: Collection) -> list[str]:
    """Returns the names of the strategies' snapshots that can't be loaded."""
    names = []
    for name in strategy_snapshots(collection.db):
        try:
            load_arrays(collection.db, name)
        except (zipfile.BadZipFile, EOFError, OSError, RuntimeError, *UNREADABLE):
            names.append(name)
    return names


def _check_worker_folders(collection: Collection, findings: Findings) -> None:
    """Finds what stopped workers left behind. One that is running moves its own pages."""
    for folder in worker_folders(collection.directory):
        with Collection(folder) as worker:
            if not worker.is_being_crawled():
                for url in worker.pages.urls_by_id().values():
                    findings.add(Flaw.WORKER_PAGES, f"{url} in {folder}")
                if is_scrub_owed(worker):
                    findings.add(Flaw.FORGOTTEN_TEXT, str(folder))


def _mend_rows(editor: QueueEditor, found: Findings, duplicate_threshold: float) -> int:
    """Removes the damaged rows, and derives the rest again. Returns how many URLs are queued."""
    collection = editor.collection
    db, damaged = collection.db, found.rows[Flaw.PAGES]
    # A worker's collection has no jobs for its pages, even if Redis is gone.
    lacks_jobs = is_shared(collection)
    orphans = [page_id for page_id in duplicates_of(db, damaged) if page_id not in damaged]
    editor.share_requeued(damaged)
    if lacks_jobs:
        give_jobs(db, mending.with_sound_urls(db, damaged))
        queue_again(db, damaged)
    with_history = mending.with_sound_urls(db, revisited(db, damaged))
    remove_for_refetch(db, damaged, with_history, "its record was damaged")
    of_fetches = found
    if with_history:
        # These pages kept their fetches, of which only the sound ones may stay.
        check_other_fetches(db, of_fetches := Findings())
    mending.remove_leftovers(db, of_fetches.rows[Flaw.FETCHES], _unreadable_strategies(collection))
    mend_assets(db)
    mending.mend_jobs(db, found.rows[Flaw.JOBS])
    give_jobs(db, with_history)
    queue_again(db, with_history)
    endings = Findings()
    if not lacks_jobs:
        check_endings(db, endings)
    queue_again(db, endings.rows[Flaw.LOST_PAGES])
    mending.finish_jobs(db, endings.rows[Flaw.UNFINISHED_PAGES])
    dispersion = mending.sign_again(collection)
    stranded = [page_id for page_id, _ in stranded_duplicates(collection)]
    index = DuplicateIndex(collection.pages, threshold=duplicate_threshold)
    promoted = promote_duplicates(
        collection, dict.fromkeys([*stranded, *orphans]), index, dispersion
    )
    save_dispersion(collection, dispersion)
    editor.share_promoted(promoted)
    mending.recount(db)
    settle_totals(collection)
    return len(damaged if lacks_jobs else with_history | endings.rows[Flaw.LOST_PAGES])

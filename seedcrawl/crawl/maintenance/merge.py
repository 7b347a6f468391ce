"""Joins collections into one, after checking that they belong together."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from seedcrawl.analysis.dispersion import Dispersion
from seedcrawl.core.config.config import read_config
from seedcrawl.core.config.remembered import Choices
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.jobs import Pace
from seedcrawl.core.page import Status
from seedcrawl.core.progress import OnStep
from seedcrawl.core.terminal import say
from seedcrawl.core.words import word_hashes
from seedcrawl.core.zstd import zstd
from seedcrawl.crawl.backend import Backend
from seedcrawl.crawl.listed_seeds import urls_of_waiting_lists
from seedcrawl.crawl.maintenance.worker_pages import empty_worker, opened_workers, worker_folders
from seedcrawl.crawl.rebuild_frontier import rebuild
from seedcrawl.crawl.shared_pace import CACHES
from seedcrawl.crawl.stored_settings import merged_settings, store_settings, stored_settings
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.control import Order, leave_order, waiting_seeds
from seedcrawl.storage.copying import copy_unsigned
from seedcrawl.storage.frontier.rebuild import long_transaction
from seedcrawl.storage.frontier.waits import keep_waits, waits_in
from seedcrawl.storage.labels import last_threshold
from seedcrawl.storage.maintenance.forgotten import Forgotten
from seedcrawl.storage.maintenance.merge import (
    MergedDuplicates,
    StoredJudge,
    is_used,
    join_notes,
    join_tables,
    newest_judge,
    pages_with_judges,
    put_judge,
    remove_blocked,
    remove_forgotten,
    remove_from_cache,
    remove_unwanted_assets,
    unqueue_forgotten,
)
from seedcrawl.storage.maintenance.opening import command_on, opened
from seedcrawl.storage.maintenance.removal import save_dispersion, settle_totals
from seedcrawl.storage.maintenance.scrub import UpdateIndexes, is_scrub_owed, scrub
from seedcrawl.storage.status import CrawlStatus, read_status


@dataclass
class MergeCounts:
    """Each record that is ``read`` is ``new``, has ``replaced`` one, or was there already."""

    read: int = 0
    new: int = 0
    replaced: int = 0
    blocked: int = 0
    forgotten: int = 0


def merge(
    target: Path,
    directories: Sequence[Path],
    duplicate_threshold: float,
    on_progress: OnStep,
    backend_of: Callable[[Collection], Backend],
    update_indexes: UpdateIndexes,
) -> tuple[MergeCounts, CrawlStatus]:
    """Merges the collections into the target. Returns the counts, and the target's status.

    It is one transaction, so a crash or an error leaves the target as it was.
    """
    if target.exists() and not target.is_dir():
        raise SeedcrawlError(f"{target} is a file. Give a folder to merge into.")
    existing = [target] if Collection.exists(target) else []
    with _opened_sources([*existing, *directories]) as sources:
        _check_sources(target, sources, has_target=bool(existing))
        waits = [wait for each in sources for wait in backend_of(each.collection).activity().waits]
        if not existing:
            Collection(target, writable=True).close()
        with opened(target, writable=True) as collection, ExitStack() as stack:
            folders = filter(Collection.exists, (target / name for name in CACHES))
            caches = [stack.enter_context(opened(each, writable=True)) for each in folders]
            try:
                with long_transaction(collection):
                    counts = _Merge(collection, duplicate_threshold, on_progress).run(
                        sources, waits
                    )
            except (sqlite3.Error, zstd.ZstdError, ValueError) as error:
                raise SeedcrawlError(
                    f"Can't merge into {target}: {error}. It is as it was. Check that the disk has "
                    "room, and run seedcrawl check on the target and on each source."
                ) from error
            seeds = [url for each in directories for url in waiting_seeds(each)]
            seeds += (url for each in directories for url in urls_of_waiting_lists(each))
            if seeds:
                leave_order(target, Order(seeds=seeds))
            for worker in opened_workers(target):
                empty_worker(worker)
            if is_scrub_owed(collection):
                scrub(collection, update_indexes)
            for cache in caches:
                remove_from_cache(cache, collection, duplicate_threshold)
                if is_scrub_owed(cache):
                    scrub(cache, update_indexes)
            return counts, read_status(collection, running=False)


class _Source(NamedTuple):
    """A collection to merge, and its workers' own, with any pages that they could not move."""

    collection: Collection
    workers: list[Collection]

    def is_being_crawled(self) -> bool:
        return any(each.is_being_crawled() for each in (self.collection, *self.workers))


@contextmanager
def _opened_sources(directories: Iterable[Path]) -> Iterator[list[_Source]]:
    """Opens the collections for reading. A folder that is named twice is opened once."""
    distinct = {directory.resolve(): directory for directory in directories}
    with ExitStack() as stack:
        yield [
            _Source(
                stack.enter_context(Collection(directory)),
                [stack.enter_context(Collection(folder)) for folder in worker_folders(directory)],
            )
            for directory in distinct.values()
        ]


def _refuse_mismatch(collections: Sequence[Collection]) -> None:
    """Raises unless all have one topic. Topics match by name, as for a crawl that resumes."""
    used = list(filter(is_used, collections))
    for other in used[1:]:
        if _subject(other).casefold() != _subject(used[0]).casefold():
            raise SeedcrawlError(
                f"Nothing was merged, since {used[0].directory} was made {_subject(used[0])}, and "
                f"{other.directory} {_subject(other)}. Merge only collections of one topic."
            )


def _notes_on(collections: Sequence[Collection], target: Path) -> Iterator[str]:
    """Yields what differs between them. The merged collection goes on as the first does."""
    used = list(filter(is_used, collections))
    judged = [each for each in used if each.recall("classifier")]
    ways = {
        "models": [each.recall("classifier") for each in judged],
        "phrases or examples": [each.topic for each in judged],
        "thresholds": [last_threshold(each) for each in judged],
    }
    if differing := [name for name, values in ways.items() if _differ(values)]:
        yield (
            f"The collections were judged with different {' and '.join(differing)}. Pages keep "
            f"their judgement. To judge them all alike, run: {command_on(target, 'reclassify')}"
        )
    if _differ([read_config(stored_settings(each).without([]).values).scope for each in used]):
        yield f"The collections' scopes differ. The crawl goes on with that of {used[0].directory}."


def _settings_after_merging(collections: Sequence[Collection]) -> Choices:
    used = list(filter(is_used, collections)) or collections
    return merged_settings(*map(stored_settings, used))


def _subject(collection: Collection) -> str:
    if collection.recall("example"):
        return "by seedcrawl demo"
    return f"for the topic {collection.topic.name!r}" if collection.topic else "without a topic"


def _differ(values: Sequence[object]) -> bool:
    return any(value != values[0] for value in values)


def _check_sources(target: Path, sources: list[_Source], *, has_target: bool) -> None:
    collections = [source.collection for source in sources]
    _refuse_mismatch(collections)
    if has_target and sources[0].is_being_crawled():
        raise SeedcrawlError(
            f"A crawl or another command is using {target}, so nothing was merged. Stop it or "
            "wait for it, or merge into another folder."
        )
    for source in filter(_Source.is_being_crawled, sources):
        say(
            f"{source.collection.directory} is being crawled, and is read as it is now. Merge "
            "again later for the rest."
        )
    for note in _notes_on(collections, target):
        say(note)


class _Merge:
    def __init__(self, target: Collection, threshold: float, on_progress: OnStep) -> None:
        self._target = target
        self._on_progress = on_progress
        self._rivals = MergedDuplicates(target, threshold)
        self._counts = MergeCounts()

    def run(self, sources: Sequence[_Source], waits: list[Pace]) -> MergeCounts:
        target = self._target
        judge, forgotten = newest_judge(target), Forgotten()
        settings = _settings_after_merging([source.collection for source in sources])
        for source in sources:
            forgotten.learn_from(source.collection.db)
        for collection, workers in sources:
            # Workers go first, so that a page which is moved meanwhile is in one of the two.
            for worker in workers:
                with worker.snapshot():
                    self._copy_pages(worker, newest_judge(collection))
                    join_notes(worker.db, target.db)
                    keep_waits(target.db, waits_in(worker.db))
            if not collection.directory.samefile(target.directory):
                with collection.snapshot():
                    self._copy_pages(collection, None)
                    join_tables(collection, target)
                    judge = judge or newest_judge(collection)
        keep_waits(target.db, waits)
        store_settings(target, settings)
        put_judge(target, judge)
        forgotten.save(target.db)
        self._counts.blocked = remove_blocked(target)
        self._counts.forgotten = remove_forgotten(target, forgotten)
        remove_unwanted_assets(target, forgotten)
        self._rivals.settle(partial(self._on_progress, "Finding duplicates"))
        rebuild(target, partial(self._on_progress, "Queueing links"))
        unqueue_forgotten(target, forgotten)
        self._measure_dispersion()
        if last_run := target.recall("last run"):
            # The queue and the limits now say how it stands, and not how any one run ended.
            target.remember("last run", last_run | {"stop": "finished"})
        settle_totals(target)
        return self._counts

    def _copy_pages(self, source: Collection, first_judge: StoredJudge | None) -> None:
        """Copies the pages, each after its judge, so that its judgement can be explained."""
        db, counts, total = source.db, self._counts, source.pages.count()
        put_judge(self._target, first_judge)
        for done, (page_id, judge) in enumerate(pages_with_judges(source), 1):
            put_judge(self._target, judge)
            copied = copy_unsigned(db, self._target.db, page_id)
            if copied.was_known and (copied.fetches or copied.won):
                self._rivals.note_other_version(page_id)
            counts.read += 1
            counts.new += not copied.was_known
            counts.replaced += copied.won and copied.was_known
            self._on_progress(f"Copying {source.directory}", done, total)

    def _measure_dispersion(self) -> None:
        dispersion = Dispersion()
        total = self._target.pages.count(Status.KEPT)
        for done, text in enumerate(self._target.pages.kept_texts(after_seq=0), 1):
            dispersion.add(word_hashes(text))
            self._on_progress("Measuring", done, total)
        save_dispersion(self._target, dispersion)

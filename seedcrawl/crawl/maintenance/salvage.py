"""Replaces a damaged database by a new one that holds all that could still be read."""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

from seedcrawl.analysis.spam.cloaking import doorway_reason
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import Page, Status
from seedcrawl.core.progress import OnStep
from seedcrawl.core.urls import url_id, web_url
from seedcrawl.crawl.backend import SqliteBackend
from seedcrawl.crawl.maintenance.check import repair
from seedcrawl.crawl.reading import better_reading
from seedcrawl.crawl.rebuild_frontier import rebuild
from seedcrawl.extract.reader import PageReader
from seedcrawl.extract.safe_reader import SafeReader
from seedcrawl.storage import database
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.database import FORMAT_VERSION, OLDEST_FORMAT
from seedcrawl.storage.frontier.rebuild import long_transaction
from seedcrawl.storage.index_state import drop_indexes
from seedcrawl.storage.locks import InUseError, lock
from seedcrawl.storage.maintenance.assets import list_assets_again
from seedcrawl.storage.maintenance.check import UNREADABLE, Findings, Flaw, check_structure
from seedcrawl.storage.maintenance.forgotten import Forgotten
from seedcrawl.storage.maintenance.merge import unqueue_forgotten
from seedcrawl.storage.maintenance.opening import in_use
from seedcrawl.storage.maintenance.recovery import DatabaseFile, Recovered, recover_rows
from seedcrawl.storage.maintenance.removal import give_jobs, settle_totals
from seedcrawl.storage.maintenance.repair import (
    attach_last_fetch,
    former_judgement,
    has_pages_or_jobs,
    origin_of_job,
    restore_topic,
    urls_without_record,
)
from seedcrawl.storage.maintenance.scrub import SALVAGE_DRAFT
from seedcrawl.storage.status import is_shared

# Without its settings, a collection may not know that its queue was in Redis.
_QUEUE = {"meta", "pages", "fetches", "jobs", "hosts", "sites"}
# Tables that neither the pages nor another crawl can give back.
_IRREPLACEABLE = {
    "meta": "settings",
    "labels": "labels",
    "seeds": "seeds",
    "blocked_urls": "blocks",
    "blocked_sites": "blocks",
    "forgotten": "forgotten URLs",
}


@dataclass(frozen=True, kw_only=True)
class Salvage:
    """What a salvage has done.

    ``unjudged`` pages were made again from their stored bodies, and have no relevance yet.
    ``incomplete`` names what the user gave and may have to give again.
    """

    damaged_file: Path
    queued: int
    unjudged: int
    incomplete: list[str]
    left_redis: bool


def salvage(
    directory: Path,
    threshold_of: Callable[[Collection], float],
    on_progress: OnStep,
) -> Salvage | None:
    """Rebuilds the database if it is damaged, and otherwise returns None.

    The new one is built beside it, so a crash or a full disk leaves the folder as it was.
    ``threshold_of`` gives a collection's threshold for duplicates.
    """
    if not Collection.exists(directory):
        return None
    with ExitStack() as stack:
        try:
            stack.enter_context(lock(directory, shared=False))
        except InUseError:
            raise in_use(directory) from None
        if not _is_damaged(directory):
            return None
        draft = directory / SALVAGE_DRAFT
        shutil.rmtree(draft, ignore_errors=True)
        stack.callback(shutil.rmtree, draft, ignore_errors=True)
        try:
            with Collection(draft, writable=True) as new:
                with long_transaction(new):
                    recovered = _recover(directory, new, partial(on_progress, "Salvaging"))
                    restore_topic(new)
                    if "assets" in recovered.incomplete:
                        list_assets_again(new.db)
                    unjudged = _restore_records(new, recovered.cut_urls)
                checking = partial(on_progress, "Checking")
                _, queued = repair(SqliteBackend(new), threshold_of(new), None, checking)
                # Redis counts pages that are lost now, and nothing says which they were.
                if (left_redis := is_shared(new)) or recovered.incomplete & _QUEUE:
                    with long_transaction(new):
                        (forgotten := Forgotten()).learn_from(new.db)
                        rebuild(new, partial(on_progress, "Queueing links"))
                        unqueue_forgotten(new, forgotten)
                        settle_totals(new)
            drop_indexes(directory)
            damaged_file = _swap(directory, draft)
        except (sqlite3.Error, OSError) as error:
            raise SeedcrawlError(
                f"Can't salvage {directory}: {error}. It is as it was. Check that the disk has "
                "room for two more copies of the database, then run this again."
            ) from error
    lost = {_IRREPLACEABLE[name] for name in recovered.incomplete & _IRREPLACEABLE.keys()}
    return Salvage(
        damaged_file=damaged_file,
        queued=queued,
        unjudged=unjudged,
        incomplete=sorted(lost),
        left_redis=left_redis,
    )


def _is_damaged(directory: Path) -> bool:
    """Checks the file as a reader, since a writer would upgrade it and copy the log into it."""
    try:
        with Collection(directory) as collection:
            check_structure(collection.db, findings := Findings())
    except database.DamagedError:
        return True
    return Flaw.DATABASE in findings.counts


def _recover(
    directory: Path, new: Collection, on_progress: Callable[[int, int], None]
) -> Recovered:
    path = directory / database.FILE_NAME
    with ExitStack() as stack:
        log = stack.enter_context(_log(path).open("rb")) if _log(path).exists() else None
        file = DatabaseFile(stack.enter_context(path.open("rb")), log)
        header = file.header()
        if header and header.application_id == database.APPLICATION_ID:
            database.refuse_unknown_format(directory, header.user_version)
        recovered = recover_rows(file, new.db, on_progress)
    if not has_pages_or_jobs(new.db):
        raise SeedcrawlError(
            f"Nothing in {path} can be read as a collection of format {OLDEST_FORMAT} to "
            f"{FORMAT_VERSION}, so it is left as it is. Restore it from a backup, or use another "
            "folder."
        )
    return recovered


def _restore_records(collection: Collection, cut_urls: set[str]) -> int:
    """Gives a record to each fetch that has lost its own. Returns how many are whole again.

    The others get one that has no fetch, which a repair takes as damaged and queues again.
    """
    db, restored = collection.db, 0
    for url in filter(None, map(web_url, [*urls_without_record(db), *cut_urls])):
        if collection.pages.status(page_id := url_id(url)) is None:
            page = Page(url=url, job_id=page_id)
            page.depth, page.seed, page.parent = origin_of_job(db, page_id) or (1, None, None)
            collection.pages.put(page)
            give_jobs(db, [page_id])
            restored += url not in cut_urls and _read_again(collection, page)
    return restored


def _read_again(collection: Collection, page: Page) -> bool:
    """Makes a kept page or a duplicate again from its last fetch. Returns whether it could."""
    pages = collection.pages
    if (status := former_judgement(collection.db, page.job_id)) is None:
        return False
    attach_last_fetch(collection.db, page.job_id)
    try:
        stored = pages.load(page.job_id) or page
        stored.fetch = pages.fetch(page.job_id)
    except UNREADABLE:
        stored = page
    if not stored.text:
        pages.put(page)
        return False
    reader = SafeReader(PageReader(doorway_reason=doorway_reason))
    page = reader.reread(better_reading, stored) or stored
    # A repair finds each duplicate's original.
    pages.put_again(page if status is Status.KEPT else page.reject(status, ""))
    return True


def _swap(directory: Path, draft: Path) -> Path:
    """Puts the draft in place, and returns the damaged file's new name.

    The folder has a database at every moment.
    """
    path = directory / database.FILE_NAME
    names = (directory / database.DAMAGED_FILES.replace("*", str(n)) for n in count(1))
    kept = next(name for name in names if not name.exists())
    try:
        os.link(path, kept)
    except OSError:
        shutil.copyfile(path, kept)
    if _log(path).exists() and _log(path).stat().st_size:
        _log(path).rename(_log(kept))
    for suffix in ("-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    (draft / database.FILE_NAME).replace(path)
    return kept


def _log(path: Path) -> Path:
    return Path(f"{path}-wal")

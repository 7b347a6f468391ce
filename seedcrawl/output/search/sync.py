"""Keeps an index in step with its collection, whatever the back end."""

import datetime
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from seedcrawl.core.page import Status
from seedcrawl.core.progress import OnStep
from seedcrawl.core.urls import host_of, site_of
from seedcrawl.output.search.documents import HUB_FACTOR, Document, Sink, boost_of
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.database import FILE_NAME
from seedcrawl.storage.index_intake import Intake
from seedcrawl.storage.index_state import IndexState, digest_of
from seedcrawl.storage.locks import is_locked

_WAIT_SECONDS = 2.0
# During a crawl, indexing takes at most a fifth of the time, unless it has much to catch up.
_REST_PER_WORK = 4
_LONGEST_REST = 30.0
# During a crawl, an index this young answers at once, and is updated after the answer.
_FRESH_SECONDS = 10.0
_SECONDS_FOR_AN_ANSWER = 0.5

_PAGES_PER_COMMIT = 10_000
_CHARACTERS_PER_COMMIT = 100_000_000
# During a crawl, links are weighed again once this share of the pages is new.
_GROWTH_PER_RANKING = 0.1


class IndexSync:
    """Sends a collection's changes to an index.

    The position is kept in an index state, in the index's own folder. A new state sends every page
    and knows of no removals, so its index must be new too.
    """

    def __init__(
        self,
        collection: Collection,
        index_state: IndexState,
        on_progress: OnStep | None = None,
        *,
        ignore_opt_outs: bool = False,
    ) -> None:
        self._ignore_opt_outs = ignore_opt_outs
        self._collection = collection
        self._index_state = index_state
        self._on_progress = on_progress or (lambda step, done, total: None)

    @property
    def documents(self) -> int | None:
        """The number that the index must hold, or None after a delivery that was cut short."""
        return (
            None
            if self._index_state.recall("delivering")
            else self._index_state.recall("documents", 0)
        )

    def deliver(self, sink: Sink) -> int:
        """Sends what changed since the last delivery. Returns how many documents that was."""
        index_state = self._index_state
        Intake(self._collection, index_state, self._on_progress).run()
        if (unranked := index_state.recall("unranked")) and (
            unranked >= _GROWTH_PER_RANKING * index_state.recall("pages")
            or not self._collection.is_being_crawled()
        ):
            self._weigh_links()
        if not (total := index_state.count_pending()):
            return 0
        # The index may hold a batch that the index state never heard of.
        in_doubt = bool(index_state.recall("delivering"))
        index_state.remember("delivering", True)
        done = changes = 0
        while done < total:
            with index_state.transaction():
                settled, sent = self._send_batch(sink, in_doubt, done, total)
                done, changes = done + settled, changes + sent
                index_state.remember("documents", index_state.count_sent())
                index_state.remember("delivering", done < total)
        return changes

    def _weigh_links(self) -> None:
        from seedcrawl.output.search.pagerank import levels_of, page_ranks

        ids, ranks = page_ranks(self._index_state)
        with self._index_state.transaction():
            levels = zip(map(int, ids), map(int, levels_of(ranks)), strict=True)
            self._index_state.put_levels(levels)
            self._index_state.remember("unranked", 0)

    def _send_batch(self, sink: Sink, in_doubt: bool, done: int, total: int) -> tuple[int, int]:
        """Sends one commit's worth. Returns how many pages were settled, and how many changed."""
        settled = sent = characters = 0
        for page_id, before in self._index_state.pending(_PAGES_PER_COMMIT):
            document = self._document(page_id)
            digest = digest_of(*vars(document).values()) if document else None
            if digest != before or in_doubt:
                sent += 1
                if document:
                    sink.put(document)
                    characters += len(document.text)
                else:
                    sink.remove(page_id)
                self._index_state.note_sent(page_id, digest)
            self._index_state.settle(page_id)
            settled += 1
            self._on_progress("Indexing pages", done + settled, total)
            if characters > _CHARACTERS_PER_COMMIT:
                break
        if sent:
            sink.commit()
        return settled, sent

    def _document(self, page_id: int) -> Document | None:
        record = self._collection.pages.record(page_id)
        if record is None or record["status"] != Status.KEPT:
            return None
        opt_outs = () if self._ignore_opt_outs else record["opt_outs"]
        if "search" in opt_outs:
            return None
        site = site_of(host_of(record["url"]))
        anchors = self._index_state.anchors(page_id)
        own_anchor = anchors.pop(digest_of(site), "")
        is_hub = self._collection.pages.is_hub(page_id)
        boost = boost_of(self._index_state.level(page_id), len(anchors))
        return Document(
            id=page_id,
            url=record["url"],
            title=record["title"],
            text=record["text"],
            site=site,
            language=record["language"],
            date=_first_date(record["published"], record["fetched_at"]),
            subtopics=tuple(record["subtopics"]),
            duplicates=self._index_state.duplicates(page_id),
            anchors=tuple(filter(None, anchors.values())),
            own_anchor=own_anchor,
            boost=boost * (HUB_FACTOR if is_hub else 1),
            is_hub=is_hub,
            hides_snippet="snippet" in opt_outs,
            genre=record["genre"] and record["genre"].lower(),
            length=record["words"] or 0,
        )


def _first_date(*times: str | None) -> datetime.date:
    for written in filter(None, times):
        with suppress(ValueError):
            return datetime.date.fromisoformat(written[:10])
    return datetime.date.min


class _ClosedError(Exception):
    pass


class Follower:
    """Updates an index when it is searched, if the collection's files have changed.

    ``update`` returns False if it left the work to another process.
    """

    def __init__(self, directory: Path, update: Callable[[OnStep | None], bool]) -> None:
        self._directory = directory
        self._update = update
        self._seen: object = None
        self._rested_at = self._fresh_until = 0.0
        self._hurry = threading.Event()
        self._postponed: Future[bool] | None = None
        self._closed = False
        self._starting = threading.Lock()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="indexing")
        self._running: Future[bool] | None = None

    def catch_up(self, on_progress: OnStep | None) -> bool:
        """Updates the index on the caller's thread. Returns False if another process is at it."""
        started, marks = time.monotonic(), self._marks()
        if done := self._update(on_progress):
            self._seen, self._fresh_until = marks, started + _FRESH_SECONDS
        now = time.monotonic()
        self._rested_at = now + min(_LONGEST_REST, _REST_PER_WORK * (now - started))
        return done

    def keep_up(self) -> None:
        """Starts an update in the background if one is due, and waits a little for it.

        Beside a crawl there is always something new, so a fresh index is not waited for.
        """
        may_lag = time.monotonic() < self._fresh_until and is_locked(self._directory)
        if not may_lag and (postponed := self._postponed):
            self._postponed = None
            self._hurry.set()
            wait([postponed], _WAIT_SECONDS)
        with self._starting:
            if self._running and not self._running.done():
                return
            if self._closed:
                return
            self._raise_any_failure()
            if not self._is_due():
                return
            if may_lag:
                self._hurry.clear()
                self._running = self._postponed = self._thread.submit(self._catch_up_soon)
                return
            running = self._running = self._thread.submit(self.catch_up, self._stop_if_closed)
        if wait([running], _WAIT_SECONDS).done and not self._closed:
            with self._starting:
                self._raise_any_failure()

    def close(self) -> None:
        with self._starting:
            self._closed = True
        self._hurry.set()
        self._thread.shutdown()

    def _catch_up_soon(self) -> bool:
        self._hurry.wait(_SECONDS_FOR_AN_ANSWER)
        return not self._closed and self.catch_up(self._stop_if_closed)

    def _raise_any_failure(self) -> None:
        """Raises the last update's error once, so that an index never falls behind unnoticed."""
        if self._running and self._running.done():
            ended, self._running = self._running, None
            ended.result()

    def _is_due(self) -> bool:
        marks = self._marks()
        resting = (marks[0] or self._seen is None) and time.monotonic() < self._rested_at
        return marks != self._seen and not resting

    def _marks(self) -> tuple[bool, object, object]:
        """Returns a value that changes with the collection.

        The end of a crawl is a change too, since links are then weighed a last time.
        """
        files = (self._directory / FILE_NAME, self._directory / f"{FILE_NAME}-wal")
        return is_locked(self._directory), file_mark(files[0]), file_mark(files[1])

    def _stop_if_closed(self, step: str, done: int, total: int) -> None:
        if self._closed:
            raise _ClosedError


def file_mark(path: Path) -> object:
    """Returns a value that changes with the file. An empty file is as good as none."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_ino, status.st_size, status.st_mtime_ns) if status.st_size else None

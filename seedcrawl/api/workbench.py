"""Keeps a collection's review and edits between a server's requests.

Judging every page takes as long as the collection is large, so it happens on threads, and each
method gives a future. Asking again for the same thing gives the same future.
"""

import math
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from seedcrawl.api.arguments import ConflictError
from seedcrawl.api.changes import Edit, Editor, ReviewChanges, discard_labels
from seedcrawl.api.review import Question, Review
from seedcrawl.storage.blocks import forgotten_mark
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.edits import last_step
from seedcrawl.storage.labels import LabelStore
from seedcrawl.storage.precision import Precision

_T = TypeVar("_T")

_QUESTIONS = 20
_MOST_RESULTS = 8
_SECONDS_OF_A_RESULT = 120
_SECONDS_OF_A_PASSING_RESULT = 10


@dataclass(frozen=True, kw_only=True)
class ReviewState:
    """Where a review stands. `question` is null at its end, and `precision` until then."""

    answered: int
    count: int
    can_go_back: bool
    question: Question | None
    precision: Precision | None


class _Result:
    def __init__(self, future: Future[Any]) -> None:
        self.future = future
        self._ended_at = math.inf
        future.add_done_callback(lambda _: setattr(self, "_ended_at", time.monotonic()))

    def holds(self, *, is_crawling: bool) -> bool:
        """Whether it is under way or still good. A failure stays long enough to be seen."""
        may_differ = is_crawling or (self.future.done() and self.future.exception() is not None)
        seconds = _SECONDS_OF_A_PASSING_RESULT if may_differ else _SECONDS_OF_A_RESULT
        return time.monotonic() - self._ended_at < seconds


class Workbench:
    """One review and one edit at a time. It is usable from any thread."""

    def __init__(
        self, directory: Path, settings: Mapping[str, Any], on_edited: Callable[[], None]
    ) -> None:
        self.progress: tuple[int, int] | None = None
        """How many pages have been read, and of how many, while some are being read."""
        self.editing: Future[ReviewChanges] | None = None
        """The last edit, which may still be under way."""
        self._directory = directory
        self._settings = settings
        self._on_edited = on_edited
        self._editor = Editor(directory, settings, self._note_progress)
        self._lock = threading.RLock()
        self._one_at_a_time = threading.Lock()
        self._review: tuple[object, Future[Review]] | None = None
        self._reviewed_through = 0
        self._results: dict[Hashable, _Result] = {}

    def review(self) -> Future[Review]:
        """Returns the review that is on. A new one begins if its pages are out of date."""
        with self._lock, Collection(self._directory) as collection:
            if self._review is None or self._review[0] != _judging_mark(collection):
                return self.start_review()
            review = self._review[1]
            if review.done() and (review.exception() or self._has_run_dry(collection)):
                return self.start_review()
            return review

    def start_review(self, count: int = _QUESTIONS, *, only_random: bool = False) -> Future[Review]:
        self._editor.check(Edit())
        begin = partial(
            Review,
            self._directory,
            count=count,
            only_random=only_random,
            settings=self._settings,
            on_progress=self._note_progress,
        )
        with self._lock, Collection(self._directory) as collection:
            self._review = _judging_mark(collection), self._in_thread(begin)
            self._reviewed_through = collection.pages.last_seq()
            return self._review[1]

    def state_of(self, review: Review) -> ReviewState:
        with self._lock:
            question = review.next_question()
            return ReviewState(
                answered=review.answered,
                count=review.count,
                can_go_back=review.can_go_back,
                question=question,
                precision=None if question else review.precision(),
            )

    def answer(self, url: str, on_topic: bool | None) -> ReviewState:
        """Answers the question about a page, or skips it. The page must be the one asked about."""
        review = self.review().result()
        with self._lock:
            question = review.next_question()
            if question is None or question.url != url:
                raise ConflictError(
                    "The review has moved on from that page, so the answer was not saved. Answer "
                    "the present question."
                )
            review.answer(on_topic)
            return self.state_of(review)

    def back(self) -> ReviewState:
        review = self.review().result()
        with self._lock:
            review.back()
            return self.state_of(review)

    def preview(self, edit: Edit) -> Future[ReviewChanges]:
        self._editor.check(edit)
        return self.once(edit, partial(self._editor.preview, edit))

    def once(self, key: Hashable, work: Callable[[], _T]) -> Future[_T]:
        """Does work that reads every page, unless it has been done for the pages as they are.

        Those of a running crawl never stop changing, so there a result holds for a while.
        """
        with self._lock, Collection(self._directory) as collection:
            is_crawling = collection.is_being_crawled()
            pages = None if is_crawling else _pages_mark(collection)
            labels = tuple(LabelStore(collection.db).by_id().values())
            key = (key, _judging_mark(collection), pages, labels)
            if (known := self._results.get(key)) and known.holds(is_crawling=is_crawling):
                return known.future
            self._results[key] = result = _Result(self._in_thread(work))
            for oldest in list(self._results)[:-_MOST_RESULTS]:
                del self._results[oldest]
            return result.future

    def apply(self, edit: Edit) -> Future[ReviewChanges]:
        with self._lock:
            if self.editing and not self.editing.done():
                raise ConflictError("Another change is being made. Try again after that.")
            self._editor.check(edit)
            self.editing = self._in_thread(partial(self._make, edit))
            return self.editing

    def discard_labels(self) -> int:
        """Drops the labels that wait, and the review that gave any. Returns how many."""
        with self._lock:
            self._review = None
            return discard_labels(self._directory)

    def _has_run_dry(self, collection: Collection) -> bool:
        """Whether the review had nothing to ask, and pages have been stored since."""
        assert self._review is not None
        review = self._review[1].result()
        has_grown = collection.pages.last_seq() != self._reviewed_through
        return has_grown and not review.can_go_back and review.next_question() is None

    def _make(self, edit: Edit) -> ReviewChanges:
        changes = self._editor.apply(edit)
        self._on_edited()
        return changes

    def _in_thread(self, work: Callable[[], _T]) -> Future[_T]:
        """The thread never keeps the server from stopping: an unfinished edit is rolled back."""
        future: Future[_T] = Future()

        def run() -> None:
            with self._one_at_a_time:
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)
                self.progress = None

        threading.Thread(target=run, name="judging", daemon=True).start()
        return future

    def _note_progress(self, step: str, done: int, total: int) -> None:
        self.progress = (done, total) if done < total else None


def _pages_mark(collection: Collection) -> Hashable:
    return collection.pages.last_seq(), collection.pages.count(), collection.recall("pages edited")


def _judging_mark(collection: Collection) -> Hashable:
    """Returns a value that changes with every edit, and when pages are forgotten."""
    return last_step(collection.db), forgotten_mark(collection.db)

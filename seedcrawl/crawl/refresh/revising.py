"""Replaces stored pages, with all that follows for signatures, duplicates and versions.

The caller owns the transaction.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seedcrawl.analysis.dispersion import Dispersion
from seedcrawl.analysis.duplicates import DuplicateIndex, Original, normalised_words
from seedcrawl.analysis.topics.verdicts import Verdict
from seedcrawl.core.jobs import Link
from seedcrawl.core.page import ON_TOPIC, SITEMAPS_AND_FEEDS, Page, Status
from seedcrawl.core.urls import url_id
from seedcrawl.core.words import word_hashes
from seedcrawl.crawl.annotator import deduplicate
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.figures import Tally, note_superseded
from seedcrawl.storage.frontier.sqlite import SqliteFrontier
from seedcrawl.storage.maintenance.promote_duplicates import duplicates_of, promote_duplicates
from seedcrawl.storage.pages import reserve_seqs
from seedcrawl.storage.revisits import SavedPage, counted_as, orphaned_duplicates, prune_versions
from seedcrawl.storage.signatures import put_signature, remove_signature
from seedcrawl.storage.verdicts import put_verdict


class State(NamedTuple):
    """A stored page, as far as totals depend on it. Only a kept page has words.

    ``words`` are those that dispersion counts, and ``compared`` those of its signature.
    """

    url: str
    seq: int
    tally: Tally
    words: NDArray[np.uint64] | None
    compared: NDArray[np.uint64] | None


class Revision(NamedTuple):
    """One page's state before and after it was replaced or judged again.

    ``links`` are those that no longer lie behind an off-topic page.
    """

    before: State | None
    after: State
    links: Sequence[Link] = ()


def count_revisions(
    revisions: Iterable[Revision], dispersion: Dispersion, frontier: SqliteFrontier | None
) -> None:
    """Brings the dispersion in line, and the frontier if it is the collection's own."""
    for before, after, links in revisions:
        if before and before.words is not None:
            dispersion.remove(before.words)
        if after.words is not None:
            dispersion.add(after.words)
        if frontier:
            frontier.note_revision(
                after.url,
                on_topic=after.tally.status in ON_TOPIC,
                places=after.tally.counted - (before.tally.counted if before else 0),
            )
            frontier.add(links)


class Reviser:
    """Replaces pages. ``revisions`` gathers the changes for the frontier and running totals."""

    def __init__(
        self,
        collection: Collection,
        *,
        versions: int,
        duplicate_threshold: float,
        index: DuplicateIndex | None = None,
    ) -> None:
        """``index`` is a run's own, which also knows the pages that are on their way."""
        self._collection = collection
        self._db = collection.db
        self._versions = versions
        self._index = index or DuplicateIndex(collection.pages, threshold=duplicate_threshold)
        self.revisions: list[Revision] = []

    def replace(self, page: Page, *, is_same_version: bool = False) -> None:
        """Stores the page in place of its URL's. A kept page may turn out to be a duplicate."""
        page_id = url_id(page.url)
        with self._revising([page_id]):
            remove_signature(self._db, page_id)
            if page.kept:
                deduplicate(page, self._index)
                self._index.settle(page_id)
            pages = self._collection.pages
            pages.put_again(page) if is_same_version else pages.put(page)
        prune_versions(
            self._db, page_id, 0 if page.format in SITEMAPS_AND_FEEDS else self._versions
        )
        self._judge_again(duplicates_of(self._db, {page_id}))

    def change_verdict(
        self, page_id: int, verdict: Verdict, *, labelled: bool, original: int | None = None
    ) -> None:
        """Changes a page's status or sub-topics. One that comes on topic may be a duplicate.

        The duplicates of one that goes off topic are left to ``adopt_orphans``, and so is a
        duplicate whose ``original`` is given.
        """
        pages = self._collection.pages
        status = pages.status(page_id)
        with self._revising([page_id]):
            if verdict.status not in ON_TOPIC or original is not None:
                remove_signature(self._db, page_id)
            elif status not in ON_TOPIC or (
                status is Status.DUPLICATE and verdict.status != status
            ):
                claim = self._index.claim(page_id, pages.compared_words(page_id))
                self._index.settle(page_id)
                if isinstance(claim, Original):
                    verdict = verdict._replace(status=Status.DUPLICATE, reason=claim.reason)
                    original = claim.page_id
                elif claim:
                    put_signature(self._db, page_id, claim)
                if original is None and verdict.status is Status.DUPLICATE:
                    # The page that it was to repeat is not kept after all.
                    verdict = verdict._replace(status=Status.KEPT, reason=None)
            put_verdict(self._db, page_id, verdict, labelled=labelled, original=original)

    def saved(self, page_id: int) -> bytes:
        """Returns what ``restore`` needs to undo the page's next replacement."""
        return SavedPage.pack(self._collection, page_id, with_fetch=not self._versions)

    def restore(self, page_id: int, saved: bytes) -> None:
        """Puts a page back as it was, with its duplicates. What replaced it is deleted."""
        page, pages = SavedPage(saved), self._collection.pages
        promoted = [each for each in page.duplicates if pages.status(each) is Status.KEPT]
        with self._revising([page_id]):
            page.restore(self._collection)
        for each in promoted:
            remove_signature(self._db, each)
        stale = duplicates_of(self._db, {page_id, *promoted})
        itself = [page_id] if page.status is Status.DUPLICATE else []
        self._judge_again([*promoted, *stale, *itself])

    def adopt_orphans(self) -> None:
        """Judges the duplicates again whose original is no longer kept.

        A crawl beside a refresh may call a page the duplicate of one that is just going.
        """
        self._judge_again(orphaned_duplicates(self._db))

    def _judge_again(self, duplicates: list[int]) -> None:
        if duplicates:
            with self._revising(duplicates):
                promote_duplicates(self._collection, duplicates, self._index)

    @contextmanager
    def _revising(self, ids: Iterable[int]) -> Iterator[None]:
        earlier = {page_id: self._state(page_id) for page_id in ids}
        reserve_seqs(self._collection.db)
        yield
        for page_id, before in earlier.items():
            if before and before.words is not None:
                note_superseded(self._db, before.seq, before.words)
            if after := self._state(page_id):
                self.revisions.append(Revision(before, after))

    def _state(self, page_id: int) -> State | None:
        if (counted := counted_as(self._db, page_id)) is None:
            return None
        url, seq, unread_prose, tally = counted
        if tally.status != Status.KEPT:
            return State(url, seq, tally, None, None)
        text = self._collection.pages.text_of(page_id)
        return State(url, seq, tally, word_hashes(text), normalised_words(text, unread_prose))

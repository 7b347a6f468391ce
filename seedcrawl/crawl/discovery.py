"""Gives a crawl's topic sub-topics from its kept pages, and keeps them the same on all workers.

The run that first finds them treats them as a draft: it finds them anew as its pages multiply, and
a last time at its end. Later runs keep every name, and add more once the pages have multiplied.
"""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from seedcrawl.analysis.topics.classifier import Classifier
from seedcrawl.analysis.topics.clusters import Discovered
from seedcrawl.analysis.topics.sorting import position_of
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import Status
from seedcrawl.core.terminal import counted, say
from seedcrawl.core.threads import in_daemon_thread
from seedcrawl.crawl.labels.labelling import Judging, record_topic
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.maintenance.check import UNREADABLE
from seedcrawl.storage.maintenance.opening import command_on
from seedcrawl.storage.subtopics import sample_of_kept

if TYPE_CHECKING:
    from seedcrawl.crawl.run import Run

_SAMPLE = 1500
_FIRST_PAGES = 40
_GROWTH_OF_A_DRAFT = 3
_GROWTH_AT_THE_END = 1.1
_GROWTH_LATER = 4
_ENOUGH_PAGES = 10_000  # More change little, and each would have to be sorted again.
_SECONDS_BETWEEN_LOOKS = 1
_SECONDS_FOR_THE_FINDER = 30


def discover(
    collection: Collection, classifier: Classifier, *, keep: Discovered | None = None
) -> Discovered | None:
    """Clusters a sample of the kept pages. Returns None if they are too few or too alike."""
    # Most runs never get here, and need not wait for SciPy's clustering to load.
    from seedcrawl.seeds.drafting.discovery import FEWEST_TEXTS, clusters_of
    from seedcrawl.seeds.drafting.naming import READ_CHARACTERS, Text

    pages, texts, rows = collection.pages, [], []
    if (kept := pages.count(Status.KEPT)) < FEWEST_TEXTS:
        return None
    for page_id, title in sample_of_kept(collection.db, _SAMPLE):
        try:
            text = pages.text_of(page_id)
        except UNREADABLE:
            continue
        rows.append(
            position_of(classifier, title, text, pages.vectors.of(page_id, classifier.name))
        )
        texts.append(Text(title, text[:READ_CHARACTERS]))
    clusters = clusters_of(classifier, texts, np.array(rows), keep.clusters if keep else ())
    if not clusters:
        return None
    return Discovered(model=classifier.name, clusters=clusters, version=1, pages=kept)


def with_discovered(collection: Collection, judging: Judging, *, anew: bool = False) -> Judging:
    """Returns the judging with sub-topics from the kept pages, if it has none for its model.

    With ``anew``, clusters that the user has not edited are replaced. An outline's sections stay.
    """
    topic, classifier = judging.topic, judging.classifier
    if not (topic and classifier and topic.is_left_to_the_crawl):
        return judging
    known = topic.discovered
    if known and known.model == classifier.name and (known.pages is None or not anew):
        return judging
    found = discover(collection, classifier)
    return judging.with_discovered(_following(known, found)) if found else judging


def _following(earlier: Discovered | None, found: Discovered) -> Discovered:
    return replace(found, version=1 + (earlier.version if earlier else 0))


class Discovery:
    """Changes a run's sub-topics. The run's settler then sorts the stored pages into them."""

    _judging: Judging

    def __init__(self, run: Run) -> None:
        self._run = run
        self._is_on = False
        self._at_start: Discovered | None = None
        self._is_recorded = True
        self._pages_tried = 0
        self._lock = asyncio.Lock()
        self._follower: asyncio.Task[None] | None = None

    def begin(self, judging: Judging) -> None:
        """Turns it on, if the topic's sub-topics are left to the crawl."""
        self._judging = judging
        self._is_on = judging.topic is not None and judging.topic.is_left_to_the_crawl
        # Clusters of posts, as the web app proposes them, are this run's draft too.
        is_of_posts = self._current and self._current.draft and self._current.pages == 0
        self._at_start = None if is_of_posts else self._current

    def judge_by(self, judging: Judging) -> None:
        """Takes up the user's edit. Sub-topics that the user has edited stay as they are."""
        self._judging = judging
        self._is_on = bool(self._follower and judging.topic and judging.topic.is_left_to_the_crawl)

    def open(self) -> None:
        """Has the sub-topics that seed selection or another worker finds taken up as they come."""
        if self._is_on:
            self._follower = asyncio.ensure_future(self._follow())

    def close(self) -> None:
        self._is_on = False
        if self._follower:
            self._follower.cancel()
            self._follower = None

    async def update(self, *, final: bool = False) -> bool:
        """Finds sub-topics if it is time to. Returns whether the run has others than before."""
        if not self._is_on:
            return False
        async with self._lock:
            before = self._current
            await self._agree(before)
            if self._run.config.discovers_subtopics and (found := await self._next(final=final)):
                await self._agree(found)
        return self._current != before

    async def finish(self) -> None:
        """Finds the sub-topics that later runs will have, and tells the user of new ones."""
        await self._leave_it_to_the_finder()
        await self.update(final=True)
        if self._is_on and self._current:
            before = len(self._at_start.clusters) if self._at_start else 0
            if (new := len(self._current.clusters) - before) > 0:
                found = counted(new, "more sub-topic" if before else "sub-topic")
                command = command_on(self._run.inputs.directory, "topic")
                say(f"Discovered {found}. To rename, merge or reject any, run: {command}")
        self.close()

    @property
    def _current(self) -> Discovered | None:
        return self._judging.topic.discovered if self._judging.topic else None

    async def _leave_it_to_the_finder(self) -> None:
        """Waits a while for a worker with more pages to end its draft, as it may improve on it."""
        run = self._run
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_FOR_THE_FINDER):
                while self._is_anothers_draft and await run.store.live_workers() - {run.store.name}:
                    await asyncio.sleep(_SECONDS_BETWEEN_LOOKS / 4)

    @property
    def _is_anothers_draft(self) -> bool:
        if not (self._is_on and self._at_start is None and (current := self._current)):
            return False
        return current.draft and self._run.collection.pages.count(Status.KEPT) < (
            current.pages or 0
        )

    async def _follow(self) -> None:
        with suppress(SeedcrawlError):  # The run has failed, and says why.
            while True:
                async with self._lock:
                    await self._agree(self._current)
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)

    async def _next(self, *, final: bool) -> Discovered | None:
        """Returns the version that is to follow the current one, if one is due."""
        current = self._current
        is_draft = current is None or (current.draft and self._at_start is None)
        found = None
        if self._is_due(is_draft=is_draft, final=final):
            found = await in_daemon_thread(partial(self._find, None if is_draft else current))
        if final and is_draft:
            found = found or current  # Ending the draft keeps other workers from replacing it.
        return found and replace(_following(current, found), draft=is_draft and not final)

    def _is_due(self, *, is_draft: bool, final: bool) -> bool:
        before = self._current.pages if self._current else 0
        if before is None or before >= _ENOUGH_PAGES:
            return False
        kept = self._run.collection.pages.count(Status.KEPT)
        if final and is_draft:
            return kept > _GROWTH_AT_THE_END * before
        growth = _GROWTH_OF_A_DRAFT if is_draft else _GROWTH_LATER
        if kept < max(_FIRST_PAGES, growth * max(before, self._pages_tried)):
            return False
        self._pages_tried = kept
        return True

    def _find(self, keep: Discovered | None) -> Discovered | None:
        classifier = self._judging.classifier
        assert classifier is not None
        if keep and keep.model != classifier.name:
            return None
        with Collection(self._run.collection.directory) as collection:
            return discover(collection, classifier, keep=keep)

    async def _agree(self, offer: Discovered | None) -> None:
        """Offers a version to the other workers, and takes up whichever they all go by.

        Without one, it offers those that the seeds are being chosen by.
        """
        if offer is None and (chooser := self._run.seeding.classifier()):
            offer = chooser.topic.discovered
        agreed = await self._run.store.agree_on_subtopics(offer) if self._is_on else None
        if not self._is_on:  # The user has edited them, maybe just now.
            return
        if agreed and agreed != self._current:
            self._judging, self._is_recorded = self._judging.with_discovered(agreed), False
        if not self._is_recorded and (topic := self._judging.topic):
            record = partial(record_topic, self._run.collection, topic)
            self._is_recorded = self._run.store.write(record)

"""Judges a run's pages again as they grow in number, and once more before the run ends."""

from __future__ import annotations

import asyncio
import json
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from hashlib import sha256
from typing import TYPE_CHECKING, Any, TypeVar

from seedcrawl.analysis.topics.classifier import Classifier
from seedcrawl.core.page import ON_TOPIC
from seedcrawl.core.terminal import counted, say
from seedcrawl.core.threads import in_daemon_thread
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.labels.labelling import Judging
from seedcrawl.crawl.refresh.revising import Revision
from seedcrawl.crawl.settling import (
    Change,
    Plan,
    move,
    place_in_turn,
    plan_for,
    put_examinations,
    rescore,
)
from seedcrawl.crawl.stored_evidence import Examiner, is_examined, learn_from, pages_to_judge
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.labels import SETTLED, applied_labels, teach_judges
from seedcrawl.storage.verdicts import EVERY_SEQ, JudgedPage, is_current

if TYPE_CHECKING:
    from seedcrawl.crawl.run import Run

_T = TypeVar("_T")

_JUDGING = "judging the pages together"
_FIRST_GAP = 20
_GROWTH = 0.25
_LONGEST_GAP_SECONDS = 600  # For a refresh that follows, and changes few of many pages.
_PAGES_IN_A_MOMENT = 1000
_PAGES_BEFORE_A_STOP = 10_000
_EXAMINED_IN_A_COMMIT = 50
_MOVED_IN_A_COMMIT = 50
_RESCORED_IN_A_COMMIT = 2000
_SECONDS_TO_WAIT = 10
_SECONDS_FOR_ANOTHER_WORKER = 60
_SECONDS_BETWEEN_LOOKS = 0.1


class _LaterError(Exception):
    """Leaves the rest to a later turn or run: the collection is locked, or Redis is away."""


class _OvertakenError(Exception):
    """Another worker has begun a turn since, which takes in all that this one would do."""


class Settler:
    """Settles the verdicts of the pages that were judged with the run's model and phrases.

    It works in short transactions, so that the crawl goes on meanwhile. If it is cut short, the
    next turn or run finishes the work.
    """

    def __init__(self, run: Run) -> None:
        self.is_on = False
        """Whether the run's pipelines classify pages. The one that does so sets it."""
        self.on_settled: list[Callable[[], None]] = []
        """Each is called after every turn."""
        self.progress: str | None = None
        self.moved: dict[int, bool] = {}
        """The pages whose verdicts this run has reversed, and whether each is on topic now."""
        self._run = run
        self._collection = run.collection
        self._turn: asyncio.Task[None] | None = None
        self._last_turn_at = time.monotonic()
        self._due_at = 0.0
        self._tried: object = None
        self._is_unfinished = False

    def start_if_due(self) -> None:
        """Starts a turn at a run's first page, and whenever the pages have grown by a share."""
        if not self.is_on or self._is_busy:
            return
        is_late = time.monotonic() - self._last_turn_at > _LONGEST_GAP_SECONDS
        if is_late or self._collection.pages.last_seq() >= self._due_at:
            self._turn = asyncio.ensure_future(self._take_turn())

    def start_if_needed(self) -> bool:
        """Starts a turn if anything has changed since the last. Returns whether one is on."""
        is_free = self.is_on and not (self._is_busy or self._run.failure)
        if is_free and (state := self._state()) not in (self._settled, self._tried):
            self._tried = state
            self._turn = asyncio.ensure_future(self._take_turn())
        return self._is_busy

    async def settle(self, *, in_a_hurry: bool = False) -> None:
        """Returns once the stored pages are settled. In a hurry, it only does what is quick."""
        if in_a_hurry and self.is_on and not self._is_quick():
            self._is_unfinished = self._state() != self._settled
            self.cancel()
            return
        if self._turn and self._is_busy:
            await asyncio.wait([self._turn])
        deadline = time.monotonic() + _SECONDS_TO_WAIT
        self._run.leases.commit()
        while not (self._run.leases.is_settled or self._must_wait or time.monotonic() > deadline):
            await asyncio.sleep(0.01)
        self._tried = None
        if self.start_if_needed() and self._turn:
            await asyncio.wait([self._turn])

    def cancel(self) -> None:
        """Stops the turn that is on, if there is one."""
        if self._turn:
            self._turn.cancel()

    def summary(self) -> list[str]:
        """Returns what the user is told at the end of the run."""
        lines, sides = [], Counter(self.moved.values())
        if self.moved:
            who = f"In worker {os.getpid()}, judging" if self._run.store.redis else "Judging"
            lines.append(
                f"{who} the pages together changed {counted(len(self.moved), 'verdict')}: "
                f"{sides[True]:,} to on topic, and {sides[False]:,} to off topic."
            )
        if self._is_unfinished:
            lines.append("Some verdicts are not settled yet. The next run settles them.")
        return lines

    @property
    def _is_busy(self) -> bool:
        return self._turn is not None and not self._turn.done()

    @property
    def _settled(self) -> object:
        """The state that was last settled, or the name of the process that is settling now."""
        return self._collection.recall(SETTLED)

    @property
    def _must_wait(self) -> bool:
        return self._run.store.is_away or self._run.failure is not None

    @property
    def _classifier(self) -> Classifier:
        assert self._run.classifier is not None
        return self._run.classifier

    def _state(self) -> list[Any]:
        """Returns what differs whenever settling may give another result."""
        classifier, pages = self._classifier, self._collection.pages
        judge = (classifier.fingerprint, classifier.topic.to_dict(), self._run.labels)
        return [pages.last_seq(), pages.count(), sha256(json.dumps(judge).encode()).hexdigest()]

    def _is_quick(self) -> bool:
        if self._collection.pages.count() > _PAGES_BEFORE_A_STOP:
            return False
        return len(self._lacking(self._collection)) <= _EXAMINED_IN_A_COMMIT

    async def _take_turn(self) -> None:
        self._is_unfinished = True
        try:
            try:
                await self._settle()
                if await self._run.discovery.update():
                    await self._settle()
            except _OvertakenError:
                await self._let_the_other_finish()
            self._is_unfinished = False
            for listener in self.on_settled:
                listener()
        except (_LaterError, TimeoutError):
            pass
        except Exception as error:
            self._run.fail(error)
        finally:
            pages = self._collection.pages
            self._due_at = pages.last_seq() + max(_FIRST_GAP, _GROWTH * pages.count())
            self.progress, self._last_turn_at = None, time.monotonic()
            self._run.leases.on_change()

    async def _let_the_other_finish(self) -> None:
        """Waits for the turn that overtook this one.

        An idle worker would else close, and its last turn overtake the other in return. That one
        would close too, and nobody would follow the links of the pages that come on topic.
        """
        run, deadline = self._run, time.monotonic() + _SECONDS_FOR_ANOTHER_WORKER
        while not (run.is_stopping() or self._must_wait or time.monotonic() > deadline):
            other = self._settled
            workers = await asyncio.wait_for(run.store.live_workers(), _SECONDS_TO_WAIT)
            if not (isinstance(other, str) and other in workers):
                return
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)

    async def _settle(self) -> None:
        collection, store = self._collection, self._run.store
        await self._run.curator.catch_up()
        # A worker that joined since may go by newer labels, which this one must not undo.
        is_outdated = applied_labels(collection.db) != self._run.labels.keys()
        if is_outdated or not store.write(lambda: collection.remember(SETTLED, store.name)):
            raise _LaterError
        self.progress = _JUDGING
        state = self._state()
        if lacking := await self._read(self._learn):
            await self._examine(lacking)
            await self._read(self._learn)
        moving = await self._rescore(through=state[0])
        is_whole = True
        # With no changes there may still be duplicates whose original has just gone off topic.
        for changes in _in_batches(moving, _MOVED_IN_A_COMMIT) or [[]]:
            # Redis would count the verdict that such a page was first stored with.
            waiting = store.unfinished_among([change.page.id for change in changes])
            ready = [
                change
                for change in changes
                if change.page.id not in waiting and is_current(collection.db, change.page)
            ]
            is_whole &= len(ready) == len(changes)
            # Each moved page takes a new seq, which is no reason for another turn.
            state[0] += await self._move(ready)

        def conclude() -> None:
            alike = Examiner(collection, self._classifier, self._run.config).alike
            teach_judges(collection, alike, self._classifier.topic)
            collection.remember(SETTLED, state if is_whole else None)

        await self._write(conclude)

    def _learn(self, collection: Collection) -> list[JudgedPage]:
        """Teaches the classifier from the stored evidence. Returns the pages that lack it."""
        learn_from(self._with_evidence(collection), self._classifier)
        return self._lacking(collection)

    async def _rescore(self, through: int) -> list[Change]:
        """Stores the new relevances, a part at a time. Returns the changes that move pages."""
        collection, moving = self._collection, []
        for start in range(0, through + 1, _RESCORED_IN_A_COMMIT):
            seqs = range(start, min(start + _RESCORED_IN_A_COMMIT, through + 1))
            planned = await self._read(partial(self._plan, seqs))
            await self._write(partial(put_examinations, collection, planned.examined))
            await self._write(partial(rescore, collection, planned.rescored))
            moving += planned.changes
        return sorted(moving, key=place_in_turn)

    def _plan(self, seqs: range, collection: Collection) -> Plan:
        run, classifier = self._run, self._classifier
        judging = Judging(
            topic=run.inputs.topic,
            model=run.config.model,
            vectors=classifier.vectors,
            classifier=classifier,
            labels=dict(run.labels),
        )
        pages = list(self._with_evidence(collection, seqs))
        return plan_for(pages, collection, judging, run.config)

    def _with_evidence(
        self, collection: Collection, seqs: range = EVERY_SEQ
    ) -> Iterator[JudgedPage]:
        pages = pages_to_judge(collection, self._run.labels, seqs)
        return (page for page in pages if is_examined(page, self._classifier))

    def _lacking(self, collection: Collection) -> list[JudgedPage]:
        """Returns the pages without evidence that are this run's to settle."""
        examiner = Examiner(collection, self._classifier, self._run.config)
        return [
            page
            for page in pages_to_judge(collection, self._run.labels)
            if not is_examined(page, self._classifier) and examiner.was_judged_alike(page)
        ]

    async def _move(self, changes: Sequence[Change]) -> int:
        """Moves the pages. Returns how many rows that has stored anew."""
        run, revisions = self._run, list[Revision]()

        def write() -> list[Revision]:
            revisions.extend(move(self._collection, changes, run.config, run.store.duplicates))
            return revisions

        await self._write(write)
        await asyncio.wait_for(run.store.catch_up(), _SECONDS_TO_WAIT)
        for before, after, _ in revisions:
            page_id, is_on_topic = url_id(after.url), after.tally.status in ON_TOPIC
            is_reversed = before and is_on_topic != (before.tally.status in ON_TOPIC)
            if is_reversed and self.moved.pop(page_id, None) is None:
                self.moved[page_id] = is_on_topic
        return len(revisions)

    async def _examine(self, pages: list[JudgedPage]) -> None:
        """Gives evidence to pages that were stored without, as all of an earlier release's were."""
        if len(pages) > _EXAMINED_IN_A_COMMIT:
            say(f"Examining {counted(len(pages), 'stored page')}, which is needed only once.")
        for number, batch in enumerate(_in_batches(pages, _EXAMINED_IN_A_COMMIT)):
            done = number * _EXAMINED_IN_A_COMMIT
            self.progress = f"examined {done:,} of {counted(len(pages), 'stored page')}"
            examined = await self._in_thread(partial(self._examined, batch))
            await self._write(partial(put_examinations, self._collection, examined))
        self.progress = _JUDGING

    def _examined(self, pages: list[JudgedPage], collection: Collection) -> list[JudgedPage]:
        return Examiner(collection, self._classifier, self._run.config).complete(pages)

    async def _read(self, work: Callable[[Collection], _T]) -> _T:
        """Does work on all pages: at once while they are few, so that a small crawl repeats."""
        if self._collection.pages.count() <= _PAGES_IN_A_MOMENT:
            return work(self._collection)
        return await self._in_thread(work)

    async def _in_thread(self, work: Callable[[Collection], _T]) -> _T:
        def with_own_connection() -> _T:
            with Collection(self._collection.directory) as collection:
                return work(collection)

        return await in_daemon_thread(with_own_connection)

    async def _write(self, changes: Callable[[], list[Revision] | None]) -> None:
        """Commits the changes, and lets the crawl go on for a moment."""
        is_ours = True

        def unless_overtaken() -> list[Revision] | None:
            nonlocal is_ours
            is_ours = self._settled == self._run.store.name
            return changes() if is_ours else None

        if self._must_wait or not self._run.store.write(unless_overtaken):
            raise _LaterError
        if not is_ours:
            raise _OvertakenError
        await asyncio.sleep(0)


def _in_batches(items: list[_T], size: int) -> list[list[_T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]

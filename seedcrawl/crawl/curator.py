"""Makes the user's edits in a running crawl, and has every worker judge by them."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.threads import in_daemon_thread
from seedcrawl.crawl.edits import Edit, PlannedEdit, Planner, Write
from seedcrawl.crawl.labels.labelling import Judging
from seedcrawl.crawl.stored_evidence import is_examined, learn_from, pages_to_judge
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.edits import Order
from seedcrawl.storage.labels import labels_in_force

if TYPE_CHECKING:
    from seedcrawl.crawl.run import Run

_T = TypeVar("_T")

_LAST_EDIT = "last edit"
"""The note of an edit's name, and of how many pages there were when it was planned."""
_SECONDS_BETWEEN_LOOKS = 0.5
_SECONDS_FOR_A_LOCK = 0.05


class Curator:
    """Looks for an order in the collection, which one worker takes and carries out.

    The others of that collection then take up its judging. Workers with other collections hear
    only of edited sub-topics, through Redis, since labels belong to one collection.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._collection = run.collection
        self._order = Order(run.collection.db)
        self._lock = asyncio.Lock()
        self._watcher: asyncio.Task[None] | None = None
        self._last_edit = run.collection.recall(_LAST_EDIT)
        self._shared_topic: Topic | None = None

    def open(self) -> None:
        if self._run.classifier and not self._run.inputs.cache_of:
            self._watcher = asyncio.ensure_future(self._watch())

    def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()

    async def catch_up(self) -> None:
        """Returns once no edit is being written, and the run judges by the last."""
        while self._watcher and await self._is_anothers_turn():
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        async with self._lock:
            await self._follow()

    async def _watch(self) -> None:
        try:
            while True:
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
                before = self._last_edit
                async with self._lock:
                    await self._follow()
                    await self._obey()
                    await self._follow_other_collections()
                # Pages that were stored meanwhile have the earlier judging's verdicts.
                last = self._last_edit
                if last != before and last["pages"] != self._collection.pages.count():
                    self._run.settler.start_if_needed()
        except Exception as error:
            self._run.fail(error)

    async def _follow(self) -> None:
        """Takes up an edit that another worker of this collection has made."""

        def learnt(collection: Collection) -> Judging:
            base = self._judging_of(collection)
            assert base.topic is not None
            judging = base.taught(collection, base.topic, labels_in_force(collection))
            classifier = judging.classifier
            assert classifier is not None
            pages = pages_to_judge(collection, judging.labels)
            learn_from((page for page in pages if is_examined(page, classifier)), classifier)
            return judging

        while (last := self._collection.recall(_LAST_EDIT)) != self._last_edit:
            self._run.judge_by(await self._in_thread(learnt))
            self._last_edit = last

    async def _obey(self) -> None:
        order = self._order.get()
        if order is None or order["is_done"] or await self._is_anothers_turn():
            return
        taken = order | {"worker": self._run.store.name}
        await self._write(lambda: self._order.put(taken) if self._order.get() == order else None)
        if self._order.get() != taken:
            return
        edit, error, pages = Edit(**order["edit"]), None, self._collection.pages.count()
        try:
            planned = await self._in_thread(
                lambda it: self._planner(it).plan_to_write(edit, is_begun=order["is_begun"])
            )
        except SeedcrawlError as refusal:
            error = str(refusal)
        else:
            on_begun = partial(self._order.put, taken | {"is_begun": True})
            await self._carry_out(planned, pages, on_begun)
        await self._write(partial(self._order.put, taken | {"is_done": True, "error": error}))

    async def _follow_other_collections(self) -> None:
        """Takes up the sub-topics that were edited in another collection of the crawl."""
        shared = await self._run.store.edited_topic()
        if shared is None or shared == self._shared_topic or await self._is_anothers_turn():
            return
        own = self._collection.topic
        if own and not (own.is_left_to_the_crawl and shared.is_left_to_the_crawl) and own != shared:
            pages = self._collection.pages.count()
            planned = await self._in_thread(lambda it: self._planner(it).following(shared))
            await self._carry_out(planned, pages)
        self._shared_topic = shared

    async def _carry_out(
        self, planned: PlannedEdit, pages: int, on_begun: Callable[[], None] = lambda: None
    ) -> None:
        run, judging = self._run, planned.plan.judging
        note = {"name": secrets.token_hex(8), "pages": pages}

        def begin() -> None:
            planned.record(self._collection)
            self._collection.remember(_LAST_EDIT, note)
            on_begun()

        await self._write(begin)
        self._last_edit = note
        run.judge_by(judging)
        if planned.changes_topic:
            await run.store.share_edited_topic(run.config, judging)
        for write in planned.writes(run.store):
            await self._write(write)
            await run.store.catch_up()
        run.strategy.subtopics_changed()
        run.leases.on_change()

    async def _is_anothers_turn(self) -> bool:
        order, store = self._order.get(), self._run.store
        if order is None or order["is_done"] or order["worker"] in (None, store.name):
            return False
        return order["worker"] in await store.live_workers()

    def _planner(self, collection: Collection) -> Planner:
        return Planner(collection, self._judging_of(collection), self._run.config)

    def _judging_of(self, collection: Collection) -> Judging:
        classifier = self._run.classifier
        assert classifier is not None
        return Judging(
            topic=collection.topic,
            model=collection.recall("model"),
            vectors=classifier.vectors,
            classifier=classifier,
        )

    async def _in_thread(self, work: Callable[[Collection], _T]) -> _T:
        def with_own_connection() -> _T:
            with Collection(self._collection.directory) as collection:
                return work(collection)

        return await in_daemon_thread(with_own_connection)

    async def _write(self, write: Write) -> None:
        """Commits a write, and lets the crawl go on for a moment."""
        store = self._run.store
        while store.is_away or not store.write(write):
            await asyncio.sleep(_SECONDS_FOR_A_LOCK)
        await asyncio.sleep(0)

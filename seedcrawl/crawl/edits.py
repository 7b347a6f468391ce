"""Plans and writes a user's edit: applying labels, changing sub-topics, or undoing the last edit.

An edit is a series of writes. A command makes them in one transaction. A running crawl commits
each by itself, so that it can go on meanwhile.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from typing import Literal, NamedTuple, Protocol, TypeVar

from seedcrawl.analysis.duplicates import DuplicateIndex
from seedcrawl.analysis.topics.examples import subtopic_named
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import Status
from seedcrawl.core.terminal import counted
from seedcrawl.crawl import settling
from seedcrawl.crawl.labels.labelling import Judging, renamed
from seedcrawl.crawl.leases import Recorder
from seedcrawl.crawl.maintenance.queue_editor import QueueEditor
from seedcrawl.crawl.refresh.revising import Reviser, Revision
from seedcrawl.crawl.stored_evidence import OnProgress, ignore_progress
from seedcrawl.seeds.drafting import editing
from seedcrawl.storage import edits
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.edits import Earlier, EarlierPage, UndoStep
from seedcrawl.storage.labels import (
    SETTLED,
    LabelStore,
    extend_last_judge,
    hold_waiting_labels,
    labels_in_force,
    waiting_labels,
)
from seedcrawl.storage.subtopics import rename_subtopics
from seedcrawl.storage.verdicts import JudgedPage, is_current, put_relevances

_T = TypeVar("_T")
Write = Callable[[], list[Revision] | None]

_MOVED_IN_A_WRITE = 50
_RESCORED_IN_A_WRITE = 2000


class EditError(SeedcrawlError):
    """The edit does not fit the collection as it is now."""


@dataclass(frozen=True)
class Edit:
    """What the user wants. A merge of one sub-topic renames it.

    An undo may name its ``step``, so that asking twice does not undo two edits.
    """

    action: Literal["labels", "merge", "reject", "undo"] = "labels"
    names: Sequence[str] = ()
    into: str = ""
    step: int | None = None


class Target(Protocol):
    """Where an edit is written. A run's ``Store`` is one."""

    collection: Collection
    duplicates: DuplicateIndex | None

    def unfinished_among(self, ids: Sequence[int]) -> set[int]: ...


class _Stopped:
    """A collection that no crawl is writing, as the target of an edit."""

    duplicates: DuplicateIndex | None = None

    def __init__(self, collection: Collection) -> None:
        self.collection = collection

    def unfinished_among(self, ids: Sequence[int]) -> set[int]:
        return set()


class Restored(NamedTuple):
    """A page that an undo puts back as it was."""

    page: JudgedPage
    earlier: EarlierPage

    @property
    def moves(self) -> bool:
        now, then = self.page.verdict, self.earlier.verdict
        place = (then.status, then.subtopics, self.earlier.original)
        return (now.status, now.subtopics, self.page.original) != place


@dataclass(frozen=True, kw_only=True)
class PlannedEdit:
    """An edit with all that it changes. ``names`` says what becomes of sub-topics.

    ``state`` is the collection before it, to be stored for an undo. An undo has the ``step`` and
    its ``earlier`` state, and leaves only newer pages to its ``plan``.
    """

    plan: settling.Plan
    summary: str = ""
    changes_topic: bool = False
    names: Mapping[str, str | None] = field(default_factory=dict)
    state: bytes | None = None
    step: UndoStep | None = None
    earlier: Earlier | None = None
    restored: Sequence[Restored] = ()

    def write_whole(self, editor: QueueEditor) -> None:
        """Writes the edit in one transaction. A page that was stored again since stays as it is."""
        collection = editor.collection
        try:
            with collection.transaction():
                recorder, has_moved = Recorder(collection), False
                self.record(collection)
                for write in self.writes(_Stopped(collection)):
                    if revisions := write():
                        editor.note_revisions(revisions, recorder.dispersion)
                        has_moved = True
                if has_moved:
                    recorder.record(0, final=True)
                edits.Order(collection.db).remove()
        except sqlite3.Error as error:
            raise SeedcrawlError(
                f"Can't write to the collection in {collection.directory}: {error}. It is as it "
                "was. Check the disk, then try again."
            ) from error
        editor.share_judgements(self.plan.config, self.plan.judging)

    def record(self, collection: Collection) -> None:
        """Makes its judging hold from now on. This is the first write."""
        judging = self.plan.judging
        if self.state:
            edits.push_step(collection.db, self.summary, _digest(judging.topic), self.state)
        rename_subtopics(collection.db, self.names)
        judging.record(collection, self.plan.config.relevance_threshold)
        extend_last_judge(collection.db)
        if self.earlier:
            self.earlier.restore_subtopics(collection.db)
            hold_waiting_labels(collection)
        collection.remember(SETTLED, None)

    def writes(self, target: Target) -> Iterator[Write]:
        """Yields the writes that bring the pages in line."""
        collection, plan = target.collection, self.plan
        for pages in _parts(plan.examined, _RESCORED_IN_A_WRITE):
            yield partial(settling.put_examinations, collection, pages)
        for changes in _parts(plan.rescored, _RESCORED_IN_A_WRITE):
            yield partial(settling.rescore, collection, changes)
        staying = [it for it in self.restored if not it.moves]
        for part in _parts(staying, _RESCORED_IN_A_WRITE):
            verdicts = [(page.seq, was.verdict, was.labelled) for page, was in part]
            yield partial(put_relevances, collection.db, verdicts)
        # A promoted duplicate must step down before its original can be kept again.
        moving = (it for it in self.restored if it.moves)
        in_turn = sorted(moving, key=lambda it: it.earlier.verdict.status is Status.KEPT)
        for part in _parts(in_turn, _MOVED_IN_A_WRITE):
            yield partial(self._restore, target, part)
        # With no changes there may still be duplicates whose original has gone.
        for changes in _parts(plan.changes, _MOVED_IN_A_WRITE) or [[]]:
            yield partial(self._move, target, changes)
        if self.step:
            yield partial(edits.remove_step, collection.db, self.step)

    def _move(self, target: Target, changes: Sequence[settling.Change]) -> list[Revision]:
        # Redis would count the verdict that such a page was first stored with.
        waiting = target.unfinished_among([it.page.id for it in changes])
        ready = [it for it in changes if it.page.id not in waiting]
        return settling.move(target.collection, ready, self.plan.config, target.duplicates)

    def _restore(self, target: Target, pages: Sequence[Restored]) -> list[Revision]:
        config = self.plan.config
        reviser = Reviser(
            target.collection,
            versions=config.refresh.versions,
            duplicate_threshold=config.duplicate_threshold,
            index=target.duplicates,
        )
        waiting = target.unfinished_among([it.page.id for it in pages])
        for page, (_, verdict, labelled, original) in pages:
            if page.id not in waiting and is_current(target.collection.db, page):
                reviser.change_verdict(page.id, verdict, labelled=labelled, original=original)
        return reviser.revisions


@dataclass(frozen=True)
class Planner:
    """Plans edits to a collection, with the topic and the model of ``judging``. It writes nothing.

    ``known`` takes an earlier plan's ``examined``, whose pages are then not read again.
    """

    collection: Collection
    judging: Judging
    config: Config
    on_progress: OnProgress = ignore_progress
    known: Iterable[JudgedPage] = ()

    def plan(self, edit: Edit) -> PlannedEdit:
        with self.collection.snapshot():
            if edit.action == "undo":
                return self._undo(edit.step)
            return self._labels() if edit.action == "labels" else self._subtopics(edit)

    def plan_to_write(self, edit: Edit, *, is_begun: bool) -> PlannedEdit:
        """Plans an edit along with what undoes it, or the rest of one that ``is_begun``."""
        if edit.action == "undo":
            return self.plan(edit)
        if is_begun:
            return self.following(self._topic)
        with self.collection.snapshot():
            planned = self.plan(edit)
            state = edits.pack_state(self.collection, with_topic=planned.changes_topic)
        return replace(planned, state=state)

    def following(self, topic: Topic) -> PlannedEdit:
        """Plans for a topic that was edited elsewhere. There is nothing to undo here."""
        judging = self.judging.taught(self.collection, topic, labels_in_force(self.collection))
        return PlannedEdit(plan=self._plan(judging))

    @property
    def _topic(self) -> Topic:
        assert self.judging.topic is not None
        return self.judging.topic

    def _labels(self) -> PlannedEdit:
        labels = LabelStore(self.collection.db).by_id()
        count = len(waiting_labels(self.collection))
        return PlannedEdit(
            plan=self._plan(self.judging.taught(self.collection, self._topic, labels)),
            summary=f"Applied {counted(count, 'label')}" if count else "Judged the pages again",
        )

    def _subtopics(self, edit: Edit) -> PlannedEdit:
        topic, names = edited(self._topic, edit)
        labels = renamed(labels_in_force(self.collection), names)
        return PlannedEdit(
            plan=self._plan(self.judging.taught(self.collection, topic, labels)),
            summary=_summary_of(names),
            changes_topic=True,
            names=names,
        )

    def _undo(self, number: int | None) -> PlannedEdit:
        step = step_to_undo(self.collection, number)
        earlier = edits.state_before(self.collection.db, step)
        topic = Topic.from_dict(earlier.topic) if earlier.topic else self._topic
        plan = self._plan(self.judging.taught(self.collection, topic, earlier.labels))
        restored = {
            page.id: Restored(page, was)
            for page in plan.pages
            if (was := earlier.pages.get(page.id)) and was.fetch == page.fetch
        }
        newer = replace(
            plan,
            changes=[it for it in plan.changes if it.page.id not in restored],
            rescored=[it for it in plan.rescored if it.page.id not in restored],
        )
        return PlannedEdit(
            plan=newer,
            summary=step.summary,
            changes_topic=earlier.topic is not None,
            step=step,
            earlier=earlier,
            restored=[
                it
                for it in restored.values()
                if it.earlier[1:] != (it.page.verdict, it.page.labelled, it.page.original)
            ],
        )

    def _plan(self, judging: Judging) -> settling.Plan:
        return settling.plan(self.collection, judging, self.config, self.on_progress, self.known)


def edited(topic: Topic, edit: Edit) -> tuple[Topic, dict[str, str | None]]:
    """Returns the topic after a merge or a rejection, and what becomes of each name."""
    into = " ".join(edit.into.split()) if edit.action == "merge" else None
    try:
        after = (
            editing.rejected(topic, edit.names)
            if into is None
            else editing.merged(topic, edit.names, into)
        )
    except SeedcrawlError as error:
        raise EditError(str(error)) from None
    return after, {subtopic_named(name, topic.subtopics): into for name in edit.names}


def undoable(collection: Collection) -> UndoStep | None:
    """Returns the last edit, unless the topic has been changed in another way since."""
    step = edits.last_step(collection.db)
    order = edits.Order(collection.db).get() or {}
    # An undo that was cut short has put the topic back already.
    is_begun = step and order.get("is_begun") and order["edit"]["step"] == step.number
    return step if step and (is_begun or step.topic == _digest(collection.topic)) else None


def step_to_undo(collection: Collection, number: int | None) -> UndoStep:
    step = undoable(collection)
    if step is None:
        raise EditError("There is nothing to undo.")
    if number not in (None, step.number):
        raise EditError(f"That change is not the last one. The last is: {step.summary}.")
    return step


def _summary_of(names: Mapping[str, str | None]) -> str:
    listed, [into] = ", ".join(f"“{name}”" for name in names), set(names.values())
    if into is None:
        return f"Rejected {listed}"
    return f"Renamed {listed} to “{into}”" if len(names) == 1 else f"Merged {listed} as “{into}”"


def _digest(topic: Topic | None) -> str:
    """Hashes what the user has said of a topic, which leaves out what a crawl discovers."""
    own = topic and (topic.plain if topic.is_left_to_the_crawl else topic)
    said = own and [own.keywords, dict(own.subtopics), own.exclude]
    return sha256(json.dumps(said).encode()).hexdigest()


def _parts(items: Sequence[_T], size: int) -> list[Sequence[_T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]

"""Previews, applies and undoes edits to a collection's labels and sub-topics, even in a crawl."""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from seedcrawl.api.arguments import ConflictError, RequestError
from seedcrawl.api.backends import open_backend
from seedcrawl.api.reclassifying import judging_for
from seedcrawl.api.settings import load_config
from seedcrawl.core.page import Status
from seedcrawl.core.progress import OnStep
from seedcrawl.crawl import edits, settling
from seedcrawl.crawl.edits import Edit, EditError, PlannedEdit, Planner
from seedcrawl.crawl.stored_evidence import Examiner, is_examined
from seedcrawl.crawl.stored_settings import with_stored_settings
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.edits import Order, changing_order
from seedcrawl.storage.labels import LabelStore, changing_labels, labels_in_force, waiting_labels
from seedcrawl.storage.maintenance.opening import command_on, opened
from seedcrawl.storage.pages import iso_time
from seedcrawl.storage.pulses import read_pulses
from seedcrawl.storage.verdicts import JudgedPage

__all__ = ["Edit", "Editor", "MovedPage", "Pending", "ReviewChanges", "discard_labels", "pending"]

_SECONDS_TO_BE_TAKEN = 20
_SECONDS_BETWEEN_LOOKS = 0.1


@dataclass(frozen=True, kw_only=True)
class MovedPage:
    """A page's status before and after. If they are the same, its first sub-topic changes."""

    url: str
    title: str
    before: str
    after: str
    labelled: bool
    subtopic_before: str | None = None
    subtopic_after: str | None = None

    @property
    def kind(self) -> str:
        """How it moves: dropped, added, resorted or other."""
        if self.before == Status.KEPT:
            return "resorted" if self.after == Status.KEPT else "dropped"
        return "added" if self.after == Status.KEPT else "other"


@dataclass(frozen=True, kw_only=True)
class ReviewChanges:
    """What an edit does to a collection: how many pages are kept, and which ones move."""

    kept_before: int
    kept: int
    pages: tuple[MovedPage, ...]

    @cached_property
    def moves(self) -> dict[str, list[MovedPage]]:
        """The pages by their kind. Those without a label are first: the user has not seen them."""
        moves: dict[str, list[MovedPage]] = {}
        for page in sorted(self.pages, key=lambda page: page.labelled):
            moves.setdefault(page.kind, []).append(page)
        return moves


@dataclass(frozen=True, kw_only=True)
class LastEdit:
    """The edit that an undo would take back."""

    step: int
    summary: str
    made_at: str


@dataclass(frozen=True, kw_only=True)
class Pending:
    """How many labels were given, changed or cleared since they were last applied."""

    labels: int
    last_edit: LastEdit | None


def pending(directory: Path) -> Pending:
    with Collection(directory) as collection, collection.snapshot():
        step = edits.undoable(collection)
        last = step and LastEdit(
            step=step.number, summary=step.summary, made_at=iso_time(step.made_at)
        )
        return Pending(labels=len(waiting_labels(collection)), last_edit=last)


def discard_labels(directory: Path) -> int:
    """Puts the labels back as they were last applied. Returns how many that changes."""
    with Collection(directory) as collection, collection.snapshot():
        waiting, applied = waiting_labels(collection), labels_in_force(collection)
    with changing_labels(directory) as labels:
        labels.clear(waiting.values())
        labels.put(applied[page_id] for page_id in waiting if page_id in applied)
    return len(waiting)


class Editor:
    """Edits one collection. Between calls it keeps what it has had to read of the pages."""

    def __init__(
        self,
        directory: Path,
        settings: Mapping[str, Any],
        on_progress: OnStep = lambda step, done, total: None,
    ) -> None:
        self._directory = directory
        self._settings = settings
        self._on_progress = partial(on_progress, "Reading pages")
        self._known: Sequence[JudgedPage] = ()

    def check(self, edit: Edit) -> None:
        """Raises at once if the edit does not fit the collection."""
        with Collection(self._directory) as collection, collection.snapshot():
            if (topic := collection.topic) is None:
                raise RequestError(
                    f"The collection in {self._directory} has no topic to review its pages for. "
                    f"Give it one with: {command_on(self._directory, 'reclassify')} --topic NAME"
                )
            try:
                if edit.action == "undo":
                    edits.step_to_undo(collection, edit.step)
                elif edit.action != "labels":
                    edits.edited(topic, edit)
            except EditError as error:
                raise (ConflictError if edit.action == "undo" else RequestError)(error) from None

    def plan(self, collection: Collection, edit: Edit) -> PlannedEdit:
        planned = self._planner(collection).plan(edit)
        # Evidence holds for one set of phrases, which only an edit of sub-topics may change.
        self._known = () if planned.changes_topic else planned.plan.examined
        return planned

    def by_labels(self, collection: Collection) -> Planner:
        """Returns a planner whose classifier every label has taught, as they are now."""
        planner, labels = self._planner(collection), LabelStore(collection.db).by_id()
        judging = planner.judging
        assert judging.topic is not None
        return replace(planner, judging=judging.taught(collection, judging.topic, labels))

    def examined(self, planner: Planner, pages: list[JudgedPage]) -> list[JudgedPage]:
        """Returns the pages with evidence, and keeps what it had to read for a later plan."""
        classifier = planner.judging.classifier
        assert classifier is not None
        lacking = {page.id for page in pages if not is_examined(page, classifier)}
        examiner = Examiner(planner.collection, classifier, planner.config)
        pages = examiner.complete(pages, self._on_progress)
        self._known = [page for page in pages if page.id in lacking]
        return pages

    def moves_by(self, planner: Planner) -> ReviewChanges:
        """Returns what judging as an earlier planner would change now."""
        with opened(self._directory, writable=False) as collection, collection.snapshot():
            judging, config = planner.judging, planner.config
            plan = settling.plan(collection, judging, config, self._on_progress, self._known)
            self._known = plan.examined
            return changes_by(PlannedEdit(plan=plan), collection)

    def preview(self, edit: Edit) -> ReviewChanges:
        """Returns what ``apply`` would change now. It writes nothing."""
        self.check(edit)
        with opened(self._directory, writable=False) as collection, collection.snapshot():
            return changes_by(self.plan(collection, edit), collection)

    def apply(self, edit: Edit) -> ReviewChanges:
        """Makes the edit, or has the running crawl make it. Nothing is fetched."""
        self.check(edit)
        if not read_pulses(self._directory).live:
            return self._apply_here(edit)
        if edit.action == "undo" and (last := pending(self._directory).last_edit):
            edit = replace(edit, step=last.step)
        expected = self.preview(edit)
        order = self._wait_for(self._order(edit))
        if order["error"]:
            raise ConflictError(order["error"])
        if not order["is_done"]:
            self._apply_here(edit, is_begun=order["is_begun"])
        with Collection(self._directory) as collection:
            return replace(expected, kept=collection.pages.count(Status.KEPT))

    def _planner(self, collection: Collection) -> Planner:
        # A server that only reads need not wait for Scrapy to load.
        config = load_config({"SEEDCRAWL_TOPIC": None, **self._settings})
        config = with_stored_settings(config, collection)
        judging = judging_for(collection, config)
        return Planner(collection, judging, config, self._on_progress, self._known)

    def _apply_here(self, edit: Edit, *, is_begun: bool = False) -> ReviewChanges:
        with opened(self._directory, writable=True) as collection:
            planned = self._planner(collection).plan_to_write(edit, is_begun=is_begun)
            expected = changes_by(planned, collection)
            with open_backend(collection, self._settings).editing() as editor:
                planned.write_whole(editor)
            return replace(expected, kept=collection.pages.count(Status.KEPT))

    def _order(self, edit: Edit) -> str:
        """Leaves the edit for the crawl, and returns the order's name."""
        name = secrets.token_hex(8)
        with changing_order(self._directory) as order:
            if (other := order.get()) and not other["is_done"]:
                raise ConflictError("The crawl is making another change. Try again after that.")
            progress = {"worker": None, "is_begun": False, "is_done": False, "error": None}
            order.put({"name": name, "edit": asdict(edit), **progress})
        return name

    def _wait_for(self, name: str) -> dict[str, Any]:
        """Returns the order once it is done, or once the crawl has ended without finishing it."""
        deadline = time.monotonic() + _SECONDS_TO_BE_TAKEN
        while True:
            with Collection(self._directory) as collection:
                has_ended = not collection.is_being_crawled()
                order = Order(collection.db).get()
            if order is None or order["name"] != name:
                return {"is_done": True, "error": None}  # Only a finished one is replaced.
            if order["is_done"] or has_ended:
                return order
            if time.monotonic() > deadline and not order["worker"]:
                self._withdraw(order)
            time.sleep(_SECONDS_BETWEEN_LOOKS)

    def _withdraw(self, untaken: dict[str, Any]) -> None:
        with changing_order(self._directory) as order:
            if is_withdrawn := order.get() == untaken:
                order.remove()
        if is_withdrawn:
            raise ConflictError(
                "Nothing was changed, since the crawl does not answer. Stop it, then try again."
            )


def changes_by(planned: PlannedEdit, collection: Collection) -> ReviewChanges:
    """Returns the pages that come, go or change their first sub-topic other than in name."""
    verdicts = [
        *((it.page, it.after, it.labelled) for it in planned.plan.changes),
        *((page, was.verdict, was.labelled) for page, was in planned.restored),
    ]
    pages = []
    for page, after, labelled in verdicts:
        first, next_first = (next(iter(it.subtopics), None) for it in (page.verdict, after))
        is_renamed = first is not None and planned.names.get(first) == next_first is not None
        if page.verdict.status != after.status or not (first == next_first or is_renamed):
            moved = MovedPage(
                url=page.url,
                title=page.title,
                before=page.verdict.status.value,
                after=after.status.value,
                labelled=labelled,
                subtopic_before=first,
                subtopic_after=next_first,
            )
            pages.append(moved)
    kept = collection.pages.count(Status.KEPT)
    gained = sum((it.after == Status.KEPT) - (it.before == Status.KEPT) for it in pages)
    return ReviewChanges(kept_before=kept, kept=kept + gained, pages=tuple(pages))

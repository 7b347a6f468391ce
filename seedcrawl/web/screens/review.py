"""Reviewing pages, and previewing, applying and undoing what labels and other edits change."""

from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from seedcrawl.api import changes, curation, reading
from seedcrawl.api.changes import Edit, MovedPage, Pending, ReviewChanges
from seedcrawl.api.workbench import ReviewState
from seedcrawl.core.terminal import counted
from seedcrawl.storage.precision import MOST_SAMPLED
from seedcrawl.web.context import Context
from seedcrawl.web.operations import PAGING, Operation
from seedcrawl.web.parameters import FieldError, choice, number, text, truth, url
from seedcrawl.web.screen import Form, Screen, View, Visit

# After so long, a page says that the work goes on, and looks again by itself.
_SECONDS_FOR_A_VIEW = 0.5
_SECONDS_FOR_AN_EDIT = 10
_LONGEST_NAME = 100
_ANSWERS = {"yes": True, "no": False, "skip": None}
_KINDS = ("dropped", "added", "resorted", "other")

EDIT = (
    choice("action", "What to change", ("labels", "rename", "merge", "reject"), default="labels"),
    text("subtopic", "The sub-topic to rename, merge or reject"),
    text("into", "Its new name, or the sub-topic that it is to join", _LONGEST_NAME),
)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The kept pages before and after an edit, and how many pages move in each way.

    `resorted` pages stay kept, under another sub-topic. `other` pages are kept neither before nor
    after, as when a duplicate goes off topic.
    """

    kept_before: int
    kept: int
    dropped: int
    added: int
    resorted: int
    other: int


@dataclass(frozen=True, kw_only=True)
class Preview(Outcome):
    """`items` are some of the `total` pages that would move, those without a label first."""

    total: int
    items: list[MovedPage]


def edit_of(*, action: str, subtopic: str | None, into: str | None) -> Edit:
    """Returns the edit that the values of ``EDIT`` ask for."""
    if action == "labels":
        return Edit()
    if subtopic is None:
        raise FieldError("subtopic", f"Name the subtopic to {action}.")
    if action == "reject":
        return Edit("reject", (subtopic,))
    if into is None:
        raise FieldError("into", "Give a name.", "into is missing. It must be a name.")
    return Edit("merge", (subtopic, into) if action == "merge" else (subtopic,), into)


def _review(context: Context) -> ReviewState:
    return context.workbench.state_of(context.workbench.review().result())


def _start(context: Context, *, count: int, random: bool | None) -> ReviewState:
    review = context.workbench.start_review(count, only_random=bool(random))
    return context.workbench.state_of(review.result())


def _answer(context: Context, *, answer: str, url: str | None) -> ReviewState:
    if answer == "back":
        return context.workbench.back()
    if url is None:
        raise FieldError("url", "url is missing. It must be that of the question.")
    return context.workbench.answer(url, _ANSWERS[answer])


def _pending(context: Context) -> Pending:
    return changes.pending(context.directory)


def _preview(
    context: Context, *, only: str | None, limit: int, offset: int, **edit: Any
) -> Preview:
    return _part_of(context.workbench.preview(edit_of(**edit)).result(), only, limit, offset)


def _apply(context: Context, **edit: Any) -> Outcome:
    return _outcome(context.workbench.apply(edit_of(**edit)).result())


def _undo(context: Context, *, step: int | None) -> Outcome:
    return _outcome(context.workbench.apply(Edit("undo", step=step)).result())


def _discard(context: Context) -> Pending:
    context.workbench.discard_labels()
    return _pending(context)


def _outcome(found: ReviewChanges) -> Outcome:
    counts = {kind: len(found.moves.get(kind, ())) for kind in _KINDS}
    return Outcome(kept_before=found.kept_before, kept=found.kept, **counts)


def _part_of(found: ReviewChanges, only: str | None, limit: int, offset: int) -> Preview:
    pages = [page for kind in ([only] if only else _KINDS) for page in found.moves.get(kind, ())]
    return Preview(**vars(_outcome(found)), total=len(pages), items=pages[offset : offset + limit])


def _show_review(visit: Visit) -> Response:
    context = visit.context
    if context.read_only or not curation.has_topic(context.directory):
        return visit.page("review.html", found=None)
    review = context.workbench.review()
    if waiting := _while_waiting(visit, review, "Choosing pages to ask about"):
        return waiting
    found = context.workbench.state_of(review.result())
    page = found.question and reading.page_at(context.directory, found.question.url)
    return visit.page(
        "review.html", found=found, text=page.text if page else "", pending=_pending(context)
    )


def _show_preview(
    visit: Visit, *, only: str | None, limit: int, offset: int, **edit: Any
) -> Response:
    context = visit.context
    preview = context.workbench.preview(edit_of(**edit))
    if waiting := _while_waiting(visit, preview, "Working out what would change"):
        return waiting
    found = _part_of(preview.result(), only, limit, offset)
    return visit.page(
        "preview.html",
        found=found,
        labels=curation.labels_of(context.directory, [it.url for it in found.items]),
        pending=_pending(context),
    )


def _show_edit(visit: Visit) -> Response:
    """Shows how the last edit goes, or what it did."""
    editing = visit.context.workbench.editing
    return (editing and _while_waiting(visit, editing, "Making the change")) or visit.page(
        "edited.html",
        found=editing and _outcome(editing.result()),
        pending=_pending(visit.context),
    )


def _while_waiting(visit: Visit, work: Future[Any], heading: str) -> Response | None:
    """Returns a page that loads itself again, unless the work ends in a moment."""
    if wait([work], _SECONDS_FOR_A_VIEW).done:
        return None
    reply = visit.page("waiting.html", heading=heading, progress=visit.context.workbench.progress)
    reply.headers["Refresh"] = f"1; url={visit.here()}"
    return reply


def _submit_start(visit: Visit, *, count: int, random: bool | None) -> None:
    visit.context.workbench.start_review(count, only_random=bool(random))


def _submit_answer(visit: Visit, **values: Any) -> None:
    _answer(visit.context, **values)


def _submit_apply(visit: Visit, **edit: Any) -> Response:
    return _made(visit, edit_of(**edit))


def _submit_undo(visit: Visit, *, step: int | None) -> Response:
    return _made(visit, Edit("undo", step=step), "The change is undone.")


def _made(visit: Visit, edit: Edit, notice: str | None = None) -> Response:
    editing = visit.context.workbench.apply(edit)
    if is_done := bool(wait([editing], _SECONDS_FOR_AN_EDIT).done):
        editing.result()
    return visit.go_to(visit.link("/edited"), notice if is_done else None)


def _submit_discard(visit: Visit) -> Response:
    count = visit.context.workbench.discard_labels()
    return visit.go_to(visit.link("/pages"), f"Discarded {counted(count, 'waiting label')}.")


START = Operation(
    "start-review",
    "Start another review",
    _start,
    (
        number("count", "How many answers to ask for", default=20, least=1, most=MOST_SAMPLED),
        truth("random", "True asks only about random kept pages, to estimate precision"),
    ),
    "POST",
)
ANSWER = Operation(
    "answer",
    "Answer the review's question, which labels its page, and get the next",
    _answer,
    (
        choice("answer", "Whether the page is on topic", (*_ANSWERS, "back")).required(),
        url("url", "The page of the question. Going back needs none"),
    ),
    "POST",
)
PREVIEW = Operation(
    "preview",
    "List the pages that would move if the labels were applied, or a sub-topic changed",
    _preview,
    (*EDIT, choice("only", "Only the pages that move in this way", _KINDS), *PAGING),
)
APPLY = Operation("apply", "Apply the labels, or change a sub-topic", _apply, EDIT, "POST")
UNDO = Operation(
    "undo",
    "Undo the last edit",
    _undo,
    (number("step", "Its step, from /api/pending. Any other is refused", least=1, most=2**53),),
    "POST",
)

SCREEN = Screen(
    title="Review",
    views=(
        View("/review", _show_review),
        View("/preview", _show_preview, PREVIEW.parameters),
        View("/edited", _show_edit),
    ),
    forms=(
        Form("/start-review", _submit_start, START.parameters),
        Form("/answer", _submit_answer, ANSWER.parameters),
        Form("/apply", _submit_apply, APPLY.parameters),
        Form("/undo", _submit_undo, UNDO.parameters),
        Form("/discard", _submit_discard),
    ),
    operations=(
        Operation("review", "Get the page that the review asks about", _review),
        START,
        ANSWER,
        Operation("pending", "Count the labels that wait, and get the edit to undo", _pending),
        PREVIEW,
        APPLY,
        UNDO,
        Operation("discard", "Put the labels back as they were last applied", _discard, (), "POST"),
    ),
)

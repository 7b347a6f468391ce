"""The sub-topics, and the forms that rename, merge or reject one."""

from typing import Any

from starlette.responses import Response

from seedcrawl.api import changes, reading, subtopics
from seedcrawl.api.subtopics import SubtopicList
from seedcrawl.core.filters import Filters
from seedcrawl.web.context import Context
from seedcrawl.web.operations import Operation
from seedcrawl.web.parameters import FieldError, text
from seedcrawl.web.screen import Form, Screen, View, Visit, blaming
from seedcrawl.web.screens.review import EDIT, edit_of

_EXAMPLES = 8


def _subtopics(context: Context) -> SubtopicList:
    return subtopics.list_subtopics(context.directory)


def _show(visit: Visit, *, name: str | None) -> Response:
    directory, found = visit.context.directory, _subtopics(visit.context)
    chosen = next((it for it in found.items if it.name == name), None)
    if name and not chosen:
        raise FieldError("name", f"There is no sub-topic {name!r}. Choose one from the list.")
    filters = Filters(statuses=("kept",), first_subtopic=name)
    return visit.page(
        "subtopics.html",
        found=found,
        chosen=chosen,
        examples=chosen and reading.list_pages(directory, filters, limit=_EXAMPLES).items,
        pending=changes.pending(directory),
    )


def _submit(visit: Visit, **values: Any) -> Response:
    """Checks an edit, and leads to its preview."""
    edit = edit_of(**values)
    with blaming("into" if values["action"] == "rename" else "subtopic"):
        changes.Editor(visit.context.directory, visit.context.settings).check(edit)
    return visit.go_to(visit.link("/preview", **values))


SCREEN = Screen(
    title="Sub-topics",
    views=(View("/subtopics", _show, (text("name", "The sub-topic to show"),)),),
    forms=(Form("/subtopics", _submit, EDIT),),
    operations=(Operation("subtopics", "List the sub-topics and their kept pages", _subtopics),),
)

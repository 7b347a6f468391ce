"""Makes routes of screens. Every request is checked and answered here, whatever its screen."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from http import HTTPStatus
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from seedcrawl.api.results import as_record
from seedcrawl.web.exchange import (
    as_json,
    heading_of,
    in_thread,
    referring_page,
    submitted,
    values_of,
)
from seedcrawl.web.operations import Operation
from seedcrawl.web.parameters import FieldError, Parameter, RefusalError, read_values
from seedcrawl.web.screen import Form, Screen, View, Visit

_Answer = Callable[[Visit], Awaitable[Response]]


def routes_of(screens: tuple[Screen, ...], *, of_a_collection: bool) -> list[Route]:
    answers: dict[str, dict[str, _Answer]] = {}
    for screen in screens:
        for view in screen.views:
            answers.setdefault(view.path, {})["GET"] = partial(_get, view)
        for form in screen.forms:
            answers.setdefault(form.path, {})["POST"] = partial(_submit, form)
        for operation in screen.operations:
            answers.setdefault(operation.path, {})[operation.method] = partial(_call, operation)

    async def answer(by_method: dict[str, _Answer], request: Request) -> Response:
        visit = Visit(request, screens)
        if of_a_collection:
            await _open_collection(visit)
        return await by_method["POST" if request.method == "POST" else "GET"](visit)

    return [Route(path, partial(answer, it), methods=list(it)) for path, it in answers.items()]


async def _open_collection(visit: Visit) -> None:
    request = visit.request
    name = request.path_params.get("collection")
    request.state.context = await in_thread(partial(visit.collections.context, name))
    if request.method == "POST" and visit.context.read_only:
        message = "Nothing can be changed here: the server can't write to the collection."
        raise RefusalError(message, HTTPStatus.FORBIDDEN)


async def _call(operation: Operation, visit: Visit) -> Response:
    values = await values_of(visit.request, operation.parameters)
    return await in_thread(lambda: as_json(as_record(operation.run(visit.context, **values))))


async def _get(view: View, visit: Visit) -> Response:
    return await _show(view, visit, visit.request.query_params.multi_items())


async def _show(view: View, visit: Visit, query: Iterable[tuple[str, str]]) -> Response:
    """Shows a view. A value that it refuses and can do without is left out, with a message."""
    visit.view, given = view, dict(query)
    optional = {it.name for it in view.parameters if not it.is_required}
    while True:
        try:
            visit.asked = read_values(view.parameters, given.items(), strict=False)
            return await in_thread(partial(view.show, visit, **visit.asked))
        except RefusalError as error:
            if not (isinstance(error, FieldError) and error.field in optional & given.keys()):
                return await _show_refusal(visit, error)
            visit.typed[error.field] = given.pop(error.field)
            visit.problems[error.field], visit.status = error.advice, error.status


async def _submit(form: Form, visit: Visit) -> Response:
    given: dict[str, str] = {}
    try:
        async with submitted(visit.request, form.uploads) as (fields, files):
            given = _by_name(fields, form.parameters)
            values = read_values(form.parameters, given.items(), strict=False) | files
            outcome = await in_thread(partial(form.submit, visit, **values))
    except RefusalError as error:
        # A form that was refused unread has only its browser's word for where it was.
        return await _show_again(
            visit, given.get("back") or referring_page(visit.request), given, error
        )
    return outcome if isinstance(outcome, Response) else visit.go_to(given.get("back"), outcome)


def _by_name(fields: list[tuple[str, str]], parameters: Iterable[Parameter]) -> dict[str, str]:
    """Returns each field's last value, but for a list all of them, one a line."""
    lists = {it.name for it in parameters if it.schema["type"] == "array"}
    return dict(fields) | {name: "\n".join(v for n, v in fields if n == name) for name in lists}


async def _show_again(
    visit: Visit, back: str, typed: dict[str, str], error: RefusalError
) -> Response:
    """Shows the page that a form was on, with what was typed and what is wrong with it."""
    path, _, query = back.partition("#")[0].partition("?")
    views = {visit.link(view.path): view for screen in visit.screens for view in screen.views}
    if path not in views:
        return await _show_refusal(visit, error)
    visit.typed, visit.status = typed, error.status
    if isinstance(error, FieldError):
        visit.problems[error.field] = error.advice
    else:
        visit.problems[None] = str(error)
    return await _show(views[path], visit, parse_qsl(query))


async def _show_refusal(visit: Visit, error: RefusalError) -> Response:
    visit.status = error.status
    heading = heading_of(error.status)
    return await in_thread(partial(visit.page, "error.html", heading=heading, message=str(error)))

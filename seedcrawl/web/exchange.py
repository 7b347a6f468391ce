"""Reads an operation's values from a request, and makes a reply of its result or its error."""

import json
import re
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response

from seedcrawl.api.arguments import ConflictError, NotFoundError, RequestError
from seedcrawl.api.drafts import Upload
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.zstd import zstd
from seedcrawl.storage.filters import FilterError
from seedcrawl.web.parameters import Error, FieldError, Parameter, RefusalError, read_values
from seedcrawl.web.templating import render

_T = TypeVar("_T")

LARGEST_UPLOAD = 200 * 10**6

_LARGEST_BODY = 65536
_MOST_FILES = 100
_FOR_A_PROGRAM = re.compile(r"(/c/[^/]+)?/(openapi\.json|api(/.*)?)", re.DOTALL)
_HEADINGS: dict[int, str] = {
    HTTPStatus.FORBIDDEN: "Not allowed",
    HTTPStatus.NOT_FOUND: "Not found",
    HTTPStatus.SERVICE_UNAVAILABLE: "Not available now",
}
_STATUS_OF_ERROR: dict[type[SeedcrawlError], HTTPStatus] = {
    RequestError: HTTPStatus.BAD_REQUEST,
    FilterError: HTTPStatus.BAD_REQUEST,
    NotFoundError: HTTPStatus.NOT_FOUND,
    ConflictError: HTTPStatus.CONFLICT,
}


def is_for_a_program(request: Request) -> bool:
    return _FOR_A_PROGRAM.fullmatch(request.scope["path"]) is not None


async def form_of(request: Request) -> list[tuple[str, str]]:
    """Returns the fields of a form that has no file."""
    return parse_qsl((await _body(request)).decode(errors="replace"))


@asynccontextmanager
async def submitted(
    request: Request, uploads: str | None
) -> AsyncIterator[tuple[list[tuple[str, str]], dict[str, list[Upload]]]]:
    """Gives a form's fields, and the files in its field ``uploads``, which last for the block."""
    if uploads is None:
        yield await form_of(request), {}
        return
    # The server reads no more than a request declares, so this refuses before any is read.
    length = request.headers.get("content-length")
    if length is None or "transfer-encoding" in request.headers:
        raise RefusalError("Send the form with a Content-Length.", HTTPStatus.LENGTH_REQUIRED)
    if int(length) > LARGEST_UPLOAD + _LARGEST_BODY:
        advice = f"Files may have {LARGEST_UPLOAD // 10**6} MB in all. Zip them, or give fewer."
        raise FieldError(uploads, advice, status=HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    try:
        form = await request.form(max_files=_MOST_FILES, max_fields=_MOST_FILES)
    except HTTPException as error:
        raise FieldError(uploads, f"The form can't be read. {error.detail}") from None
    except (ClientDisconnect, ValueError):
        raise FieldError(uploads, "The upload was cut short or damaged. Send it again.") from None
    except OSError as error:
        advice = f"The server can't take the upload: {error.strerror}. Check its disk."
        raise FieldError(uploads, advice, status=HTTPStatus.INSUFFICIENT_STORAGE) from None
    try:
        fields = [(name, it) for name, it in form.multi_items() if isinstance(it, str)]
        files = [it for it in form.getlist(uploads) if not isinstance(it, str)]
        yield fields, {uploads: [Upload(it.filename, it.file) for it in files if it.filename]}
    finally:
        await form.close()


def referring_page(request: Request) -> str:
    """Returns the path and query of the page that the request came from, if it says."""
    return re.sub("^https?://[^/]*", "", request.headers.get("referer", ""))


async def values_of(request: Request, parameters: Sequence[Parameter]) -> dict[str, Any]:
    """Returns the checked values of an API call, from its query or its JSON body."""
    is_post = request.method == "POST"
    given = (await _json_object(request)).items() if is_post else request.query_params.multi_items()
    return read_values(parameters, given, strict=True)


async def in_thread(work: Callable[[], _T]) -> _T:
    """Runs work on a thread, so that it holds up no other request, and gives its errors a status.

    What is wrong with the collection or the index is not the request's fault.
    """
    try:
        return await run_in_threadpool(work)
    except SeedcrawlError as error:
        raise RefusalError(str(error), status_of(error)) from error
    except (sqlite3.DatabaseError, zstd.ZstdError) as error:
        raise RefusalError(
            f"The collection can't be used: {error}. If a command is changing it, try again. "
            "Otherwise seedcrawl check says what is wrong with it.",
            HTTPStatus.SERVICE_UNAVAILABLE,
        ) from error


def status_of(error: SeedcrawlError) -> HTTPStatus:
    known = (_STATUS_OF_ERROR[kind] for kind in type(error).__mro__ if kind in _STATUS_OF_ERROR)
    return next(known, HTTPStatus.SERVICE_UNAVAILABLE)


def as_json(value: object, status: int = HTTPStatus.OK) -> Response:
    # A client that mistakes it for HTML finds no tag in it.
    body = json.dumps(value).replace("<", "\\u003c")
    return Response(body, status, media_type="application/json")


def as_html(template: str, status: int = HTTPStatus.OK, /, **context: Any) -> Response:
    return HTMLResponse(render(template, **context), status)


def as_error(request: Request, status: int, message: str) -> Response:
    if is_for_a_program(request):
        return as_json(asdict(Error(message)), status)
    return as_html("error.html", status, heading=heading_of(status), message=message)


def heading_of(status: int) -> str:
    return _HEADINGS.get(status, "That did not work")


async def _json_object(request: Request) -> dict[str, object]:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise RefusalError(
            "Send JSON, with Content-Type: application/json.", HTTPStatus.UNSUPPORTED_MEDIA_TYPE
        )
    try:
        found = json.loads(await _body(request))
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise RefusalError("The body must be a JSON object.")
    return found


async def _body(request: Request) -> bytes:
    body = b""
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > _LARGEST_BODY:
                raise RefusalError(
                    f"The body must be at most {_LARGEST_BODY:,} bytes.",
                    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                )
    except ClientDisconnect:
        raise RefusalError("The body was cut short. Send it again.") from None
    return body

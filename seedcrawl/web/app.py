"""The web application: its routes, behind the guard."""

from dataclasses import asdict
from functools import partial
from http import HTTPStatus

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from seedcrawl.web.access import Access
from seedcrawl.web.desk import Desk
from seedcrawl.web.exchange import as_error, as_json, values_of, worked_out
from seedcrawl.web.guard import Guard
from seedcrawl.web.openapi import describe
from seedcrawl.web.operations import OPERATIONS, Operation
from seedcrawl.web.refusal import RefusalError
from seedcrawl.web.templating import asset
from seedcrawl.web.views import page_routes

_ASSETS = {"style.css": "text/css", "live.js": "text/javascript", "icon.svg": "image/svg+xml"}


def build_app(desk: Desk, access: Access) -> ASGIApp:
    handlers = dict.fromkeys((RefusalError, HTTPException, Exception), _error)
    app = Starlette(routes=routes(desk, access), exception_handlers=handlers)
    app.router.redirect_slashes = False
    return Guard(app, access)


def routes(desk: Desk, access: Access) -> list[Route]:
    description = describe(OPERATIONS, needs_token=access.needs_token)
    return [
        *(Route(it.path, partial(_answer, desk, it), methods=[it.method]) for it in OPERATIONS),
        Route("/openapi.json", lambda _: as_json(description)),
        *(Route(f"/static/{name}", partial(_asset, name)) for name in _ASSETS),
        *page_routes(desk, access),
    ]


async def _answer(desk: Desk, operation: Operation, request: Request) -> Response:
    values = await values_of(request, operation.parameters)
    return await worked_out(lambda: as_json(asdict(operation.run(desk, **values))))


async def _asset(name: str, _: Request) -> Response:
    return Response(asset(name), media_type=_ASSETS[name])


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, RefusalError):
        return as_error(request, error.status, str(error))
    if not isinstance(error, HTTPException):
        message = "This is a fault in seedcrawl. The server's output has the details."
        return as_error(request, HTTPStatus.INTERNAL_SERVER_ERROR, message)
    allowed = (error.headers or {}).get("Allow")
    message = f"This route takes only {allowed}." if allowed else "There is no such route."
    reply = as_error(request, error.status_code, f"{message} /openapi.json describes the API.")
    reply.headers.update(error.headers or {})
    return reply

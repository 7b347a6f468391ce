"""Puts the web application together from its screens."""

from functools import partial
from http import HTTPStatus
from pathlib import PurePath

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from seedcrawl.web.context import Collections
from seedcrawl.web.exchange import as_error, as_json, is_for_a_program
from seedcrawl.web.guard import Access, Guard
from seedcrawl.web.openapi import describe
from seedcrawl.web.parameters import RefusalError
from seedcrawl.web.routing import routes_of
from seedcrawl.web.screen import Screen, View, Visit
from seedcrawl.web.screens import OPERATIONS, SCREENS, library, signing_in
from seedcrawl.web.templating import asset, asset_names

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def build_app(collections: Collections, access: Access) -> ASGIApp:
    handlers = dict.fromkeys((RefusalError, HTTPException, Exception), _error)
    app = Starlette(routes=routes(is_library=collections.is_library), exception_handlers=handlers)
    app.router.redirect_slashes = False
    app.state.collections, app.state.access = collections, access
    return Guard(app, access)


def routes(*, is_library: bool = False) -> list[Route]:
    """Returns the routes for one collection, or for a folder of them, each under /c/NAME."""
    description = Screen(views=(View("/openapi.json", _describe),))
    own = routes_of((*SCREENS, description), of_a_collection=True)
    if is_library:
        own = [Route(f"/c/{{collection}}{it.path}", it.endpoint, methods=it.methods) for it in own]
        own += routes_of((library.SCREEN,), of_a_collection=False)
    return [
        *own,
        *routes_of((signing_in.SCREEN,), of_a_collection=False),
        *(Route(f"/static/{name}", partial(_asset, name)) for name in asset_names()),
    ]


def _describe(visit: Visit) -> Response:
    return as_json(describe(OPERATIONS, needs_token=visit.access.needs_token, prefix=visit.prefix))


async def _asset(name: str, _: Request) -> Response:
    return Response(asset(name), media_type=_MEDIA_TYPES.get(PurePath(name).suffix))


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, RefusalError):
        return as_error(request, error.status, str(error))
    if not isinstance(error, HTTPException):
        message = "This is a fault in seedcrawl. The server's output has the details."
        return as_error(request, HTTPStatus.INTERNAL_SERVER_ERROR, message)
    allowed = (error.headers or {}).get("Allow")
    if is_for_a_program(request):
        message = f"This route takes only {allowed}." if allowed else "There is no such route."
        message += " /openapi.json describes the API."
    else:
        message = "There is no page at this address."
    reply = as_error(request, error.status_code, message)
    reply.headers.update(error.headers or {})
    return reply

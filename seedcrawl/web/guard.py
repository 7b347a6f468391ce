"""What every request passes first, and the headers of every reply."""

from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seedcrawl.web.access import Access
from seedcrawl.web.exchange import as_error, is_for_a_program
from seedcrawl.web.templating import link

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-DNS-Prefetch-Control": "off",
    # With no-referrer, browsers would also hide the Origin of our own forms.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._refusal(Request(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        access, headers, path = self._access, request.headers, request.scope["path"]
        if not access.answers_to(headers.get("host", "")):
            message = (
                "This server does not answer to that host name. Use the address that it printed, "
                "or start it with --allow-host NAME."
            )
            return as_error(request, HTTPStatus.FORBIDDEN, message)
        if _is_from_another_origin(request):
            message = "Pages of other origins may not use this server. Open its own address."
            return as_error(request, HTTPStatus.FORBIDDEN, message)
        cookie = request.cookies.get(access.cookie_name, "")
        is_public = path == "/login" or path.startswith("/static/")
        if is_public or access.admits(headers.get("authorization", ""), cookie):
            return None
        if is_for_a_program(request):
            message = "The token is missing or wrong. Send it as Authorization: Bearer TOKEN."
            reply = as_error(request, HTTPStatus.UNAUTHORIZED, message)
            reply.headers["WWW-Authenticate"] = "Bearer"
            return reply
        query = request.scope["query_string"].decode(errors="replace")
        wanted = f"{path}?{query}".removesuffix("?") if request.method == "GET" else None
        return RedirectResponse(link("/login", back=wanted), HTTPStatus.SEE_OTHER)


def _is_from_another_origin(request: Request) -> bool:
    """Another site may link to our pages, since it can't see them, and a GET changes nothing."""
    headers = request.headers
    host = headers["host"].lower()
    own = (f"http://{host}", f"https://{host}")
    if headers.get("origin", own[0]).lower() not in own:
        return True
    if headers.get("sec-fetch-site", "none") in ("same-origin", "none"):
        return False
    return request.method != "GET" or headers.get("sec-fetch-dest") != "document"

"""Who may use the server, and the headers of every reply."""

import hmac
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_address
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.web.exchange import as_error, form_of, is_for_a_program, referring_page
from seedcrawl.web.parameters import RefusalError
from seedcrawl.web.templating import link

TOKEN_VARIABLE = "SEEDCRAWL_TOKEN"

_READING = ("GET", "HEAD")
_USABLE_TOKEN = re.compile(r"[!-~]{16,1000}")
_HOST_HEADER = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)
_NEW_TOKEN = f'export {TOKEN_VARIABLE}="$(openssl rand -hex 24)"'


class Access:
    """Decides who is let in. The server listens on ``host``, and ``names`` also lead to it."""

    def __init__(
        self,
        host: str,
        names: Iterable[str] = (),
        token: str | None = None,
        *,
        read_only: bool = False,
    ) -> None:
        others = set(map(_checked_name, names))
        self._is_local = _is_loopback(host)
        if token is None and (others or not self._is_local):
            cause = "--allow-host" if self._is_local else f"--host {host!r}"
            raise SeedcrawlError(
                f"{cause} lets other machines in, so it needs a token. Set one: {_NEW_TOKEN}"
            )
        if token is not None and not _USABLE_TOKEN.fullmatch(token):
            raise SeedcrawlError(
                "The token must be 16 to 1,000 ASCII characters, without spaces. Set another: "
                f"{_NEW_TOKEN}"
            )
        self._names = {"localhost", host.lower(), *others}
        self._token = token
        self.read_only = read_only
        # Browsers send a cookie to every port of a host, so it must not be the token itself.
        self._sessions: set[str] = set()
        self.cookie_name = f"seedcrawl-{secrets.token_hex(4)}"

    @property
    def needs_token(self) -> bool:
        return self._token is not None

    def answers_to(self, host_header: str) -> bool:
        """Returns whether the header has a name that was allowed, or an address.

        A stranger can point a name of theirs at us, but can't own one of our addresses.
        """
        if (name := _name_in(host_header)) is None:
            return False
        if name in self._names:
            return True
        return _is_loopback(name) if self._is_local else _is_address(name)

    def is_token(self, given: str) -> bool:
        return self._token is not None and _same(given, self._token)

    def admits(self, authorization: str, cookie: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        has_token = scheme.lower() == "bearer" and self.is_token(given.strip())
        return not self.needs_token or has_token or any(_same(cookie, it) for it in self._sessions)

    def sign_in(self) -> str:
        """Returns a cookie's value that admits until it is signed out, or the server stops."""
        self._sessions.add(session := secrets.token_urlsafe(32))
        return session

    def sign_out(self, cookie: str) -> None:
        self._sessions.discard(cookie)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _name_in(host_header: str) -> str | None:
    match = _HOST_HEADER.fullmatch(host_header.lower())
    return (match[1] or match[2].rstrip(".")) if match else None


def _checked_name(text: str) -> str:
    if (name := _name_in(text)) is None:
        raise SeedcrawlError(
            f"--allow-host {text!r} is not a host name. Write it like example.org."
        )
    return name


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(name: str) -> bool:
    return name.lower() == "localhost" or (_is_address(name) and ip_address(name).is_loopback)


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
    """Middleware that refuses what ``Access`` does not let in, and adds the security headers."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = await self._refusal(Request(scope, receive)) or self._app
        await answer(scope, receive, send_with_headers)

    async def _refusal(self, request: Request) -> Response | None:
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
        if path in ("/login", "/logout") or path.startswith("/static/"):
            return None
        if not access.admits(headers.get("authorization", ""), cookie):
            return await _ask_for_the_token(request)
        if access.read_only and request.method not in _READING:
            message = "Nothing can be changed here: the server has --read-only."
            return as_error(request, HTTPStatus.FORBIDDEN, message)
        return None


async def _ask_for_the_token(request: Request) -> Response:
    if is_for_a_program(request):
        message = "The token is missing or wrong. Send it as Authorization: Bearer TOKEN."
        reply = as_error(request, HTTPStatus.UNAUTHORIZED, message)
        reply.headers["WWW-Authenticate"] = "Bearer"
        return reply
    if request.method in _READING:
        query = request.scope["query_string"].decode(errors="replace")
        wanted = f"{quote(request.scope['path'])}?{query}".removesuffix("?")
        return RedirectResponse(link("/login", back=wanted), HTTPStatus.SEE_OTHER)
    back = referring_page(request)
    with suppress(RefusalError):
        back = dict(await form_of(request)).get("back", back)
    return RedirectResponse(link("/login", back=back or None, lapsed=True), HTTPStatus.SEE_OTHER)


def _is_from_another_origin(request: Request) -> bool:
    """Returns whether another site's page made the request, other than by a plain link.

    A link is harmless, since that site can't see our page, and a GET changes nothing.
    """
    headers = request.headers
    host = headers["host"].lower()
    own = (f"http://{host}", f"https://{host}")
    if headers.get("origin", own[0]).lower() not in own:
        return True
    if headers.get("sec-fetch-site", "none") in ("same-origin", "none"):
        return False
    return request.method != "GET" or headers.get("sec-fetch-dest") != "document"

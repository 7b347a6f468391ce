"""Who may use the server: the host names that it answers to, and its token."""

import hmac
import re
import secrets
from collections.abc import Iterable
from ipaddress import ip_address

from seedcrawl.errors import SeedcrawlError

TOKEN_VARIABLE = "SEEDCRAWL_TOKEN"

_USABLE_TOKEN = re.compile(r"[!-~]{16,1000}")
_HOST_HEADER = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)
_NEW_TOKEN = f'export {TOKEN_VARIABLE}="$(openssl rand -hex 24)"'


class Access:
    """``host`` is what the server listens on, and ``names`` are other names that lead to it."""

    def __init__(self, host: str, names: Iterable[str] = (), token: str | None = None) -> None:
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
        # Browsers send a cookie to every port of a host, so it must not be the token itself.
        self.session = secrets.token_urlsafe(32)
        self.cookie_name = f"seedcrawl-{secrets.token_hex(4)}"

    @property
    def needs_token(self) -> bool:
        return self._token is not None

    def answers_to(self, host_header: str) -> bool:
        """A stranger can point a name of theirs at us, but can't own one of our addresses."""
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
        return not self.needs_token or has_token or _same(cookie, self.session)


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

"""A stored fetch as HTTP messages again, true to the stored body and without credentials."""

import re
from dataclasses import replace
from http.client import responses

from seedcrawl.pages.fetch import Fetch, Headers
from seedcrawl.urls import origin_of

_SECRET_SENT = re.compile("auth|cookie|credential|key|passw|secret|session|token", re.IGNORECASE)
_SECRET_RECEIVED = re.compile("set-cookie2?|(proxy-)?auth(entication-info|orization)")
# As browsers read a URL that is the whole value: either slash will do, and spaces are allowed.
_LOGIN_OF_URL = re.compile(r"^(\s*(?:https?:[/\\]*|(?:[\w+.-]+:)?[/\\]{2,}))[^/\\?#]*@", re.I)
_LOGIN_IN_TEXT = re.compile(r"""((?:^|[\s:<='"])[/\\]{2,})[^\s/\\?#>]+@""")
_LINE_BREAKS = re.compile(r"[\r\n\0]+")


def without_secrets(fetch: Fetch) -> Fetch:
    sent = [pair for pair in fetch.request_headers if not _SECRET_SENT.search(pair[0])]
    received = [pair for pair in fetch.headers if not _SECRET_RECEIVED.fullmatch(pair[0].lower())]
    clean = replace(fetch, request_headers=_without_logins(sent), headers=_without_logins(received))
    if 300 <= fetch.status < 400 and fetch.body and clean.headers != received:
        # A redirect's body usually repeats its target.
        return replace(clean, body=b"", truncated=True)
    return clean


def request_head(fetch: Fetch) -> bytes:
    origin, headers = origin_of(fetch.url), fetch.request_headers
    # Twisted adds it after Scrapy has seen the request.
    if not any(name.lower() == "host" for name, _ in headers):
        headers = [("Host", origin.partition("://")[2]), *headers]
    return _head(f"GET {fetch.url.removeprefix(origin)} HTTP/1.1", headers)


def response_head(fetch: Fetch) -> bytes:
    """The body is stored without its chunks, and may be cut, so its framing is stated anew."""
    length = str(len(fetch.body))
    headers = []
    for name, value in fetch.headers:
        is_length = name.lower() == "content-length"
        if name.lower() == "transfer-encoding" or (is_length and value != length):
            headers.append((f"X-Crawler-{name}", value))
        elif not is_length:
            headers.append((name, value))
    status = f"{fetch.protocol or 'HTTP/1.1'} {fetch.status} {responses.get(fetch.status, '')}"
    return _head(status, [*headers, ("Content-Length", length)])


def _without_logins(headers: Headers) -> Headers:
    return [
        (
            name,
            _LOGIN_IN_TEXT.sub(r"\1", _LOGIN_OF_URL.sub(r"\1", value)) if "@" in value else value,
        )
        for name, value in headers
    ]


def _head(first_line: str, headers: Headers) -> bytes:
    lines = [first_line, *(f"{name}: {value}" for name, value in headers), ""]
    return "".join(f"{_LINE_BREAKS.sub(' ', line)}\r\n" for line in lines).encode(
        "latin-1", "replace"
    )

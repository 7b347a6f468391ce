"""Fetches and caches the scripts and data that a page asks for, within the page's limits."""

import asyncio
import re
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from functools import partial
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from seedcrawl.core.page import Fetch
from seedcrawl.core.urls import web_url
from seedcrawl.extract.decoding import UnreadableBodyError, decompress
from seedcrawl.extract.rendering.result import Loader

_MOST_BYTES = 48 << 20
_ENTRY_BYTES = 4096
_FRESH_SECONDS = 3600
_TRANSIENT_STATUSES = (408, 429)

SIZE_SETTING = "SEEDCRAWL_MAX_DECOMPRESSED_SIZE, which defaults to DOWNLOAD_MAXSIZE"

_MOST_REDIRECTS = 5
_LONGEST_URL = 8192
# A page's resources may together be this many times the largest body.
_SIZES_A_PAGE = 4
_SHOWN_URL = 200
# Others would set cookies, or have the browser connect somewhere.
_PASSED_ON = re.compile(r"content-type|x-(?!content-type-options)[a-z0-9-]+")
_PLAIN_VALUE = re.compile(r"[ -~]{0,1000}")
# These build no text, and a crawler is no visitor to count.
ANALYTICS = re.compile(
    r"(?:^|\.)(?:google-analytics\.com|googletagmanager\.com|googlesyndication\.com"
    r"|doubleclick\.net|connect\.facebook\.net|hotjar\.com|clarity\.ms|cloudflareinsights\.com"
    r"|scorecardresearch\.com|mc\.yandex\.ru|hm\.baidu\.com)$"
)
_FONTS = re.compile(r"(?:https?:)?//(?:fonts\.(?:googleapis\.com|bunny\.net)|use\.typekit\.net)/")
_IMPORT = re.compile(r"@import\b[^;]{0,200}")
_GONE = (404, 410)


class Resource(NamedTuple):
    """What the browser is told. The body is no longer compressed."""

    status: int
    headers: dict[str, str]
    body: bytes


class ScriptCache:
    """Caches the scripts that pages share, so that a site's bundle is fetched once."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._room = most_bytes
        self._entries: OrderedDict[str, tuple[float, Resource]] = OrderedDict()
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def get(
        self, url: str, fetch: Callable[[], Awaitable[Resource | None]]
    ) -> Resource | None:
        """Returns the cached script, or fetches it.

        Pages that ask together take turns, so if one is closed, the next one fetches.
        """
        async with self._locks.setdefault(url, asyncio.Lock()):
            if entry := self._entries.get(url):
                stored_at, script = entry
                if time.monotonic() - stored_at < _FRESH_SECONDS:
                    self._entries.move_to_end(url)
                    return script
                self._drop(url)
            fetched = await fetch()
            if fetched and fetched.status < 500 and fetched.status not in _TRANSIENT_STATUSES:
                self._store(url, fetched)
            return fetched

    def _store(self, url: str, script: Resource) -> None:
        self._entries[url] = (time.monotonic(), script)
        self._room -= len(script.body) + _ENTRY_BYTES
        while self._room < 0:
            self._drop(next(iter(self._entries)))

    def _drop(self, url: str) -> None:
        self._room += len(self._entries.pop(url)[1].body) + _ENTRY_BYTES


class Resources:
    """Fetches what one page asks for.

    ``limit_hit`` and ``missing`` are reasons to give if the page stays empty.
    """

    def __init__(
        self, page_url: str, load: Loader, scripts: ScriptCache, *, max_requests: int, max_size: int
    ) -> None:
        self.limit_hit: str | None = None
        self.missing: str | None = None
        self._origin = urlsplit(page_url)[:2]
        self._load = load
        self._scripts = scripts
        self._max_requests = max_requests
        self._max_size = max_size
        self._requests = 0
        self._bytes_left = _SIZES_A_PAGE * max_size
        self._asked: dict[tuple[str, bool], asyncio.Task[Resource | None]] = {}

    async def get(self, reference: str, *, script: bool) -> Resource | None:
        """Returns a script or data, or None if it is refused, fails or is beyond a limit.

        A page that asks again gets the first answer, so polling costs the site nothing.
        """
        url = web_url(reference)
        if url is None or len(url) > _LONGEST_URL or ANALYTICS.search(urlsplit(url).netloc):
            return None
        if (url, script) not in self._asked:
            self._asked[url, script] = asyncio.create_task(self._first_answer(url, script))
        resource = await asyncio.shield(self._asked[url, script])
        if resource is None:
            return None
        self._bytes_left -= len(resource.body)
        return resource if self._has_room() else None

    @property
    def asked_for(self) -> tuple[str, ...]:
        return tuple(url for url, _ in self._asked)

    async def style_sheets(self, urls: list[str]) -> dict[str, str] | None:
        """Returns each sheet's text, or None if one can't be had. They are cached like scripts."""
        sheets = dict.fromkeys(urls, "")
        for url in (url for url in sheets if not _FONTS.match(url)):
            if (sheet := await self.get(url, script=True)) is None:
                return None
            # A visitor goes without a sheet that is gone, too.
            if sheet.status not in _GONE:
                sheets[url] = text = sheet.body.decode("utf-8-sig", "replace")
                imports = (found for found in _IMPORT.findall(text) if not _FONTS.search(found))
                if sheet.status >= 400 or any(imports):
                    return None
        return sheets

    def cancel(self) -> None:
        for task in self._asked.values():
            task.cancel()

    async def _first_answer(self, url: str, script: bool) -> Resource | None:
        fetch = partial(self._fetch, url, script)
        resource = await (self._scripts.get(url, fetch) if script else fetch())
        if not self.missing and (resource is None or resource.status >= 400):
            outcome = f"gave HTTP {resource.status}" if resource else "was refused or failed"
            self.missing = f"it is empty without {url[:_SHOWN_URL]}, which {outcome}"
        return resource

    async def _fetch(self, url: str, script: bool) -> Resource | None:
        """Fetches a URL and follows its redirects, which the browser would do without asking."""
        for _ in range(_MOST_REDIRECTS + 1):
            fetch = await self._request(url)
            if fetch is None:
                return None
            if not fetch.is_redirect:
                return self._resource(fetch) if script or self._may_read(fetch) else None
            target = fetch.redirect_target(url)
            if target is None or target == url:
                return None
            url = target
        return None

    async def _request(self, url: str) -> Fetch | None:
        if self._requests >= self._max_requests:
            self.limit_hit = (
                f"its scripts need more than {self._max_requests} requests "
                "(SEEDCRAWL_RENDER_MAX_REQUESTS)"
            )
            return None
        if not self._has_room():
            return None
        self._requests += 1
        return await self._load(url)

    def _has_room(self) -> bool:
        if self._bytes_left < 0:
            self.limit_hit = (
                f"its scripts and data are over {_SIZES_A_PAGE} times {self._max_size:,} bytes "
                f"({SIZE_SETTING})"
            )
        return self._bytes_left >= 0

    def _may_read(self, fetch: Fetch) -> bool:
        """Whether the page may read this response.

        Anyone may read a public server. A page must not read an allowed private one for it.
        """
        return (
            fetch.address is None
            or ip_address(fetch.address).is_global
            or urlsplit(fetch.url)[:2] == self._origin
            or fetch.header("access-control-allow-origin") in ("*", "://".join(self._origin))
        )

    def _resource(self, fetch: Fetch) -> Resource | None:
        try:
            body = decompress(fetch, self._max_size)
        except UnreadableBodyError:
            return None
        if fetch.truncated or len(body) > self._max_size:
            self.limit_hit = (
                f"{fetch.url[:_SHOWN_URL]}, which it needs, is over {self._max_size:,} bytes "
                f"({SIZE_SETTING})"
            )
            return None
        if not (200 <= fetch.status < 300 or 400 <= fetch.status < 600):
            return None
        headers = {
            name.lower(): value
            for name, value in fetch.headers
            if _PASSED_ON.fullmatch(name.lower()) and _PLAIN_VALUE.fullmatch(value)
        }
        return Resource(fetch.status, headers, body)

"""The downloader middleware that sends cookies and other credentials to their own sites only."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import chain
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http.headers import Headers

from seedcrawl.components.conversions import COOKIE, SECRET_HEADERS
from seedcrawl.components.runs import run_of
from seedcrawl.core.config.config import Config
from seedcrawl.core.config.scope import Sites
from seedcrawl.core.terminal import say
from seedcrawl.core.urls import host_of, site_of
from seedcrawl.crawl.listed_seeds import BATCH, urls_of_waiting_lists

_CREDENTIAL = re.compile(
    "auth|bearer|cookie|credential|jwt|key|login|passw|secret|session|signature|token",
    re.IGNORECASE,
)


class CredentialsMiddleware:
    """Gives a request its site's headers, and removes credentials that are not meant for it.

    Every hop of a redirect is a new request, so none inherits another site's headers.
    """

    def __init__(
        self,
        config: Config,
        default_headers: Mapping[str, Any],
        listed_seeds: Callable[[], Iterable[str]] = tuple,
    ) -> None:
        self._config = config
        self._listed_seeds = listed_seeds
        self._site_headers = config.site_headers
        self._defaults = Headers(
            {
                name: value
                for name, value in default_headers.items()
                if value is not None and _CREDENTIAL.search(str(name))
            }
        )

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        return cls(
            run.config,
            crawler.settings.getdict("DEFAULT_REQUEST_HEADERS"),
            lambda: chain(
                (seed.url for seed in run.collection.seeds.of_batch(BATCH)),
                urls_of_waiting_lists(run.inputs.directory),
            ),
        )

    def process_request(self, request: Request) -> None:
        headers = request.headers
        for name in self._defaults:
            is_default = headers.getlist(name) == self._defaults.getlist(name)
            if is_default and not self._is_meant_for(name, request):
                del headers[name]
        own = self._headers_of(host_of(request.url))
        headers.update(own)
        if cookie := request.meta.get(COOKIE):
            headers["Cookie"] = _merged(headers.get("Cookie") or b"", cookie.encode("latin-1"))
        request.meta[SECRET_HEADERS] = (*self._defaults, *own)

    def _is_meant_for(self, name: bytes, request: Request) -> bool:
        if name == b"Proxy-Authorization":
            return bool(request.meta.get("proxy"))
        return bool(self._named_sites.match(request.url))

    @cached_property
    def _named_sites(self) -> Sites:
        """The only sites that credentials in DEFAULT_REQUEST_HEADERS can be meant for."""
        if allowed := self._config.scope.allowed_sites:
            return allowed
        hosts = set(map(host_of, self._listed_seeds()))
        if len(set(map(site_of, hosts))) == 1:
            return Sites(frozenset(hosts))
        names = ", ".join(name.decode() for name in self._defaults)
        say(
            f"Warning: DEFAULT_REQUEST_HEADERS names no site for {names}, so none gets that. "
            "Move it to SEEDCRAWL_SITE_HEADERS."
        )
        return Sites()

    def _headers_of(self, host: str) -> Headers:
        """Returns the headers of the host and its domains. Where both have one, the host's wins."""
        headers, labels = Headers(), host.split(".")
        for start in reversed(range(len(labels))) if self._site_headers else ():
            headers.update(self._site_headers.get(".".join(labels[start:]), {}))
        return headers


def _merged(given: bytes, chain: bytes) -> bytes:
    """Joins two Cookie headers. One that the site has just set replaces the user's of that name."""
    renewed = {pair.partition(b"=")[0] for pair in chain.split(b"; ")}
    pairs = (pair.strip() for pair in given.split(b";"))
    return b"; ".join([*(p for p in pairs if p and p.partition(b"=")[0] not in renewed), chain])

"""The extension that renders, in Chromium, the pages that are empty without their scripts."""

from __future__ import annotations

import asyncio
import logging
from typing import TYPE_CHECKING, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from seedcrawl.components.runs import run_of
from seedcrawl.core.config.catalogue import RenderOptions
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.extract.rendering.resources import Resources, ScriptCache
from seedcrawl.extract.rendering.result import Loader, NoSandboxError, Rendered
from seedcrawl.extract.rendering.shells import NEEDS_SCRIPTS

if TYPE_CHECKING:
    from seedcrawl.extract.rendering.chromium import Chromium

logger = logging.getLogger(__name__)

_TRIES = 2


class Browser:
    """Renders pages. It imports Playwright and starts Chromium only at the first one."""

    def __init__(
        self,
        crawler: Crawler,
        executable: str,
        options: RenderOptions,
        *,
        user_agent: str,
        max_size: int,
    ) -> None:
        self._crawler = crawler
        self._executable = executable
        self._options = options
        self._user_agent = user_agent
        self._max_size = max_size
        self._scripts = ScriptCache()
        self._places = asyncio.Semaphore(options.open_pages)
        self._changing = asyncio.Lock()
        self._chromium: Chromium | None = None
        self._unavailable: str | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        if run.browser_path is None:
            raise NotConfigured
        browser = cls(
            crawler,
            run.browser_path,
            run.config.rendering,
            user_agent=run.config.user_agent,
            max_size=run.config.read_limits.max_size,
        )
        crawler.signals.connect(browser.close, signals.spider_closed)
        return browser

    async def render(self, url: str, html: str, load: Loader) -> Rendered:
        """Runs the scripts of ``html``. All that they ask for goes through ``load``."""
        resources = Resources(
            url,
            load,
            self._scripts,
            max_requests=self._options.max_requests,
            max_size=self._max_size,
        )
        try:
            async with self._places:
                rendered = await self._render(url, html, resources)
            return rendered._replace(asked_for=resources.asked_for) if rendered.html else rendered
        finally:
            resources.cancel()

    async def close(self) -> None:
        self._unavailable = "the crawl ended before it was rendered"
        async with self._changing:
            await self._stop()

    async def _render(self, url: str, html: str, resources: Resources) -> Rendered:
        # When the whole browser fails, another page may be to blame.
        for _ in range(_TRIES):
            chromium = await self._running()
            if chromium is None:
                return Rendered(problem=self._unavailable)
            rendered = await chromium.render(
                url, html, resources, seconds=self._options.seconds, max_size=self._max_size
            )
            if rendered is not None:
                return rendered
        return Rendered(problem="the browser failed each time it opened the page")

    async def _running(self) -> Chromium | None:
        async with self._changing:
            if self._chromium and not self._chromium.works:
                await self._stop()
            if self._chromium is None and not self._unavailable:
                await self._start()
            return None if self._unavailable else self._chromium

    async def _start(self) -> None:
        try:
            from seedcrawl.extract.rendering.chromium import Chromium

            self._chromium = Chromium(self._crawler, self._executable, self._user_agent)
            await self._chromium.start(sandbox=self._options.sandbox)
        except NoSandboxError as error:
            self._unavailable = NEEDS_SCRIPTS
            logger.warning(
                "Chromium has no sandbox here (%s), so pages that are empty without JavaScript "
                "are not rendered. Allow user namespaces or install Chromium's own helper (on "
                "Debian, apt install chromium-sandbox). To run sites' scripts without a sandbox, "
                "set SEEDCRAWL_BROWSER_SANDBOX=False.",
                error,
            )
        except (ImportError, SeedcrawlError) as error:
            self._unavailable = "the browser could not start (SEEDCRAWL_BROWSER)"
            logger.error(
                "%s could not start, so no page is rendered: %s. Give a working Chromium in "
                "SEEDCRAWL_BROWSER, or set SEEDCRAWL_RENDER=False.",
                self._executable,
                error,
            )

    async def _stop(self) -> None:
        if self._chromium:
            await self._chromium.stop()
            self._chromium = None

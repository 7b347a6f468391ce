"""The extension that gives the run a browser, if there is one."""

from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from seedcrawl.components.browser import Browser, find_browser
from seedcrawl.components.runs import run_of


class Rendering:
    def __init__(self, browser: Browser) -> None:
        self._browser = browser

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        config = run.config
        if (executable := find_browser(config.rendering)) is None:
            raise NotConfigured
        run.reading.renderer = browser = Browser(
            crawler,
            executable,
            config.rendering,
            user_agent=config.user_agent,
            max_size=config.read_limits.max_size,
        )
        rendering = cls(browser)
        crawler.signals.connect(rendering._closed, signals.spider_closed)
        return rendering

    async def _closed(self) -> None:
        await self._browser.close()

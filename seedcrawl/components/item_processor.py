"""Scrapy's manager of the item pipelines, which also settles the verdicts before they close."""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any

from scrapy import Request, signals
from scrapy.pipelines import ItemPipelineManager

from seedcrawl.components.conversions import response_of
from seedcrawl.components.runs import run_of
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import Page, Status
from seedcrawl.core.terminal import counted, say
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.kept_late import load_kept_late
from seedcrawl.crawl.refresh.furniture import settle_furniture
from seedcrawl.storage.maintenance.check import UNREADABLE

_SECONDS_FOR_REDIS = 10
_SECONDS_BEFORE_A_STOP = 5


class SettlingPipelines(ItemPipelineManager):
    """Has the run settle its verdicts, and hands the pages that are kept late to the pipelines.

    No signal comes between a run's last page and the closing of its pipelines, so this does it.
    """

    async def open_spider_async(self) -> None:
        await super().open_spider_async()
        assert self.crawler is not None
        self._crawler = crawler = self.crawler
        self._run = run = run_of(crawler)
        self._handing_on: asyncio.Task[None] | None = None
        self._hand_on_until = math.inf
        self._fed: set[int] = set()
        run.settler.on_settled.append(self._start_handing_on)
        run.assets.settle_pages = self._settle_early
        if crawler.settings["FEEDS"]:
            crawler.signals.connect(self._scraped, signals.item_scraped)

    async def close_spider_async(self) -> None:
        try:
            with suppress(SeedcrawlError):
                await self._settle()
        finally:
            self._run.settler.is_on = False
            await super().close_spider_async()

    async def _settle_early(self) -> None:
        """Changes the verdicts that closing would, while assets can still be fetched."""
        await settle_furniture(self._run)
        await self._run.settler.settle()

    async def _settle(self) -> None:
        run, is_stopping = self._run, not self._crawler.engine.running
        if run.failure:
            run.settler.cancel()
            return
        # A run that was told to stop does so soon, and leaves what takes long to the next.
        if is_stopping:
            self._hand_on_until = time.monotonic() + _SECONDS_BEFORE_A_STOP
        else:
            await settle_furniture(run)
        if not run.settler.is_on:
            return
        # Twice, since the user's pipelines may drop or edit pages that the others are judged by.
        for is_last in (False, True):
            if is_last and not is_stopping:
                await run.discovery.finish()
            await run.settler.settle(in_a_hurry=is_stopping)
            if self._handing_on:
                await self._handing_on
            await self._hand_on()
        for line in (*run.settler.summary(), *self._notes_on_feeds()):
            say(line)

    def _start_handing_on(self) -> None:
        if self._handing_on is None or self._handing_on.done():
            self._handing_on = asyncio.ensure_future(self._hand_on())

    async def _hand_on(self) -> None:
        run = self._run
        with suppress(SeedcrawlError, TimeoutError):
            for page_id in run.collection.pages.vectors.kept_late():
                if time.monotonic() > self._hand_on_until:
                    break
                if page := self._claim(page_id):
                    await self._crawler.engine.scraper.start_itemproc_async(page, response=None)
                await asyncio.sleep(0)
            await asyncio.wait_for(run.store.catch_up(), _SECONDS_FOR_REDIS)

    def _claim(self, page_id: int) -> Page | None:
        """Returns the page, unless another worker hands it on or it is no longer kept."""
        run, claimed = self._run, list[bool]()
        vectors = run.collection.pages.vectors
        written = run.store.write(lambda: claimed.append(vectors.claim_kept_late(page_id)))
        with suppress(*UNREADABLE):
            page = load_kept_late(run.collection, page_id) if written and all(claimed) else None
            if page and page.fetch:
                size = run.config.read_limits.max_size
                make = partial(response_of, page.fetch, Request(page.url), page.format, None, size)
                page.make_response = cache(make)
            return page
        return None

    def _scraped(self, item: Any) -> None:
        with suppress(KeyError, TypeError, ValueError):
            self._fed.add(url_id(item["url"]))

    def _notes_on_feeds(self) -> Iterator[str]:
        """Yields a sentence for each way in which feeds and pipelines differ from an export."""
        pages = self._run.collection.pages
        if dropped := sum(pages.status(each) is Status.OFF_TOPIC for each in self._fed):
            yield (
                f"This run gave its feeds {counted(dropped, 'page')} that it dropped later. "
                "seedcrawl export writes only those that are kept now."
            )
        if late := len(pages.vectors.kept_late()):
            yield f"Left for the next run's pipelines and feeds: {counted(late, 'kept page')}."

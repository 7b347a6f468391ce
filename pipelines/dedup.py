"""The pipeline that finds near-duplicates, by MinHash and locality-sensitive hashing."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.statscollectors import StatsCollector

from seedcrawl.analysis.duplicates import (
    UndecidedError,
    normalised_words,
    shingles_of,
    signature_of,
)
from seedcrawl.components.runs import run_of
from seedcrawl.components.stopping import Stopping, stopping_of
from seedcrawl.core.page import Page, Status
from seedcrawl.crawl.store import Store


class DedupPipeline:
    """Rejects a page whose text nearly repeats a kept page, and names that page as its original.

    It runs after every pipeline that may reject a page, since only a kept page is an original.
    """

    def __init__(self, store: Store, stopping: Stopping, stats: StatsCollector) -> None:
        self._store = store
        self._stopping = stopping
        self._stats = stats

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler).store, stopping_of(crawler), crawler.stats)

    async def process_item(self, page: Page) -> Page:
        # A revisited page is compared as it is stored, once its earlier text has gone.
        if page.kept and not page.is_revisit:
            # A worker waits for Redis here, which must not keep it from stopping.
            with self._stopping.may_cut_short():
                await self._deduplicate(page)
        return page

    async def _deduplicate(self, page: Page) -> None:
        # A text is the set of its runs of five words. One without words is like no other.
        if (shingles := page.measured.shingles) is None:
            shingles = shingles_of(normalised_words(page.text, page.unread_prose))
        if not len(shingles):
            return
        # datasketch reduces the set to 128 MinHash values, which are grouped into bands.
        signature = page.measured.signature or signature_of(shingles)
        try:
            # Kept pages that share a band are candidates, and the shingles' Jaccard index decides.
            original = await self._store.find_original(page, shingles, signature)
        except UndecidedError:
            page.reject(Status.REFUSED, "it is left to be fetched again")
            return
        if original:
            page.duplicate_of = original.page_id
            page.reject(Status.DUPLICATE, original.reason)
            self._stats.inc_value("seedcrawl/dedup/duplicate")
        else:
            # It is stored with the page, for later pages to be compared with.
            page.signature = signature

"""Near-duplicates."""

from typing import Self

from scrapy.crawler import Crawler

from seedcrawl.components.stopping import Stopping, stopping_of
from seedcrawl.pages.page import Page

from .base import RunPipeline


class DedupPipeline(RunPipeline):
    """A worker waits here for Redis, which must not keep it from stopping."""

    _stopping: Stopping

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        pipeline = super().from_crawler(crawler)
        pipeline._stopping = stopping_of(crawler)
        return pipeline

    async def process_item(self, page: Page) -> Page:
        with self._stopping.may_cut_short():
            return await self._run.store.deduplicate(page, self._run.annotator)
        return page

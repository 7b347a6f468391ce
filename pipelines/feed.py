"""What feeds and later pipelines get: kept pages, with the fields of an export."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from seedcrawl.collection.pages import PageRecord, record_of_kept
from seedcrawl.collection.seeds import SeedStore
from seedcrawl.components.runs import run_of
from seedcrawl.pages.page import Page


class FeedPipeline:
    def __init__(self, seeds: SeedStore) -> None:
        self._seeds = seeds

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler).collection.seeds)

    def process_item(self, page: Page) -> PageRecord:
        if not page.kept:
            raise DropItem(page.reason or page.status)
        seed = self._seeds.get(page.seed)
        return record_of_kept(page, seed.url if seed else None)

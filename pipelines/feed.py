"""What feeds and later pipelines get: kept pages, with the fields of an export."""

from scrapy.exceptions import DropItem

from seedcrawl.collection.pages import PageRecord, record_of_kept
from seedcrawl.pages.page import Page

from .base import RunPipeline


class FeedPipeline(RunPipeline):
    def process_item(self, page: Page) -> PageRecord:
        if not page.kept:
            raise DropItem(page.reason or page.status)
        seed = self._run.collection.seeds.get(page.seed)
        return record_of_kept(page, seed.url if seed else None)

"""Near-duplicates."""

from seedcrawl.pages.page import Page

from .base import RunPipeline


class DedupPipeline(RunPipeline):
    def process_item(self, page: Page) -> Page:
        return self._run.annotator.deduplicate(page)

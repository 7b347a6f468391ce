"""The dispersion of kept pages, which the store records with their other figures."""

from seedcrawl.pages.page import Page

from .base import RunPipeline


class DispersionPipeline(RunPipeline):
    def process_item(self, page: Page) -> Page:
        return self._run.annotator.measure(page)

"""Relevance and sub-topics."""

from seedcrawl.pages.page import Page

from .base import RunPipeline


class ClassifyPipeline(RunPipeline):
    def process_item(self, page: Page) -> Page:
        return self._run.annotator.classify(page)

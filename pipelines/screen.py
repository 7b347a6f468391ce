"""Spam and scope."""

from seedcrawl.pages.page import Page

from .base import RunPipeline


class ScreenPipeline(RunPipeline):
    def process_item(self, page: Page) -> Page:
        return self._run.annotator.screen(page)

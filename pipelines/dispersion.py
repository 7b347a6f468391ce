"""The dispersion of kept pages. The store records it, with the sub-topics' diversity."""

from typing import Self

from scrapy.crawler import Crawler

from seedcrawl.components.runs import run_of
from seedcrawl.metrics.dispersion import Dispersion
from seedcrawl.pages.page import Page
from seedcrawl.words import word_hashes


class DispersionPipeline:
    def __init__(self, dispersion: Dispersion) -> None:
        self._dispersion = dispersion

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler).recorder.dispersion)

    def process_item(self, page: Page) -> Page:
        if page.kept:
            self._dispersion.add(word_hashes(page.text) if page.words is None else page.words)
        return page

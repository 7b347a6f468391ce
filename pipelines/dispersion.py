"""The pipeline that measures how varied the kept pages are."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.statscollectors import StatsCollector

from seedcrawl.analysis.dispersion import Dispersion
from seedcrawl.components.runs import run_of
from seedcrawl.core.page import Page
from seedcrawl.core.words import word_hashes


class DispersionPipeline:
    """Adds each kept page to the collection's dispersion (D2).

    A page is the vector of its word counts, and dispersion is the mean squared distance of those
    vectors from their centroid. It is held as running sums, which are saved with the pages.
    """

    def __init__(self, dispersion: Dispersion, stats: StatsCollector) -> None:
        self._dispersion = dispersion
        self._stats = stats

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if (dispersion := run_of(crawler).store.dispersion) is None:
            # Workers share a collection, so they measure its pages once those are stored.
            raise NotConfigured
        return cls(dispersion, crawler.stats)

    def process_item(self, page: Page) -> Page:
        # A revisited page is measured as it is stored, when its earlier text is subtracted.
        if page.kept and not page.is_revisit:
            words = page.measured.words
            page.hashed_words = word_hashes(page.text) if words is None else words
            self._dispersion.add(page.hashed_words)
        return page

    def close_spider(self) -> None:
        if self._dispersion.count:
            self._stats.set_value("seedcrawl/dispersion", self._dispersion.raw)
            self._stats.set_value("seedcrawl/dispersion_unit", self._dispersion.unit)

"""What every pipeline is built from."""

from typing import Self

from scrapy.crawler import Crawler

from seedcrawl.components.runs import run_of
from seedcrawl.crawl.run import Run


class RunPipeline:
    def __init__(self, run: Run) -> None:
        self._run = run

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler))

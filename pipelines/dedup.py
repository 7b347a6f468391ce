"""Near-duplicates."""

from typing import Self

from scrapy.crawler import Crawler

from seedcrawl.components.runs import run_of
from seedcrawl.dedup.index import DuplicateIndex, Original
from seedcrawl.pages.page import Page, Status
from seedcrawl.urls import url_id
from seedcrawl.words import word_hashes


class DedupPipeline:
    """Runs after classification, so that only a kept page becomes an original."""

    def __init__(self, index: DuplicateIndex) -> None:
        self._index = index

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler).duplicates)

    def process_item(self, page: Page) -> Page:
        if not page.kept:
            return page
        page.words = word_hashes(page.text)
        claim = self._index.claim(url_id(page.url), page.words)
        if isinstance(claim, Original):
            page.duplicate_of = claim.page_id
            reason = f"it repeats a kept page, with a similarity of {claim.similarity:.2f}"
            return page.reject(Status.DUPLICATE, reason)
        page.signature = claim
        return page

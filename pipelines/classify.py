"""Relevance and sub-topics."""

from typing import Self

from scrapy.crawler import Crawler

from seedcrawl.components.runs import run_of
from seedcrawl.pages.page import Page, Status
from seedcrawl.topics.classifier import Classifier


class ClassifyPipeline:
    def __init__(self, classifier: Classifier | None, threshold: float) -> None:
        self._classifier = classifier
        self._threshold = threshold

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        return cls(run.classifier, run.config.relevance_threshold)

    def process_item(self, page: Page) -> Page:
        if not page.kept:
            return page
        if self._classifier is None:
            page.relevance = 1.0
            return page
        judgement = self._classifier.judge_page(page.title, page.text)
        page.relevance = round(judgement.relevance, 3)
        if page.relevance < self._threshold:
            reason = f"its relevance of {page.relevance:g} is below {self._threshold:g}"
            return page.reject(Status.OFF_TOPIC, reason)
        page.subtopics = judgement.subtopics
        return page

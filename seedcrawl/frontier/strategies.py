"""How a page's links are scored."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Protocol
from urllib.parse import unquote

from seedcrawl.frontier.jobs import UNLIMITED, Link
from seedcrawl.urls import url_id

if TYPE_CHECKING:
    from seedcrawl.pages.page import Outlink, Page
    from seedcrawl.topics.classifier import Classifier

STRATEGIES = ("breadth", "best-first")

_DETOURS = {"learning": 5, "fixed-depth": 2}
_REMEMBERED_ANCHORS = 50_000
_NOT_LETTERS = re.compile(r"[\W\d_]+")


class Strategy(Protocol):
    def links(self, page: Page) -> list[Link]:
        """The links of a judged page that are worth a place in the queue, with their scores."""


class BreadthFirst:
    """Nearest to a seed first."""

    def links(self, page: Page) -> list[Link]:
        depth, parent = page.depth + 1, url_id(page.url)
        merit = 1 / (1 + depth)
        return [Link(link.url, merit, 0.0, depth, page.seed, parent) for link in page.followable()]


class BestFirst:
    """The meaning of the link's best anchor, plus the mean relevance of the pages with it."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._merits: dict[str, float] = {}

    def links(self, page: Page) -> list[Link]:
        outlinks = page.followable()
        labels = [label_of(link) for link in outlinks]
        self._score(labels)
        depth, parent, support = page.depth + 1, url_id(page.url), page.relevance or 0.0
        return [
            Link(link.url, self._merits[label], support, depth, page.seed, parent)
            for link, label in zip(outlinks, labels, strict=True)
        ]

    def _score(self, labels: list[str]) -> None:
        if len(self._merits) > _REMEMBERED_ANCHORS:
            self._merits.clear()
        if new := list({label: None for label in labels if label not in self._merits}):
            scores = self._classifier.score_texts(new).relevance
            self._merits.update(zip(new, scores.tolist(), strict=True))


def choose_strategy(name: str, classifier: Classifier | None) -> Strategy:
    """Without a topic no link is better than another, so every crawl is breadth-first."""
    return BreadthFirst() if name == "breadth" or classifier is None else BestFirst(classifier)


def max_detour(strategy: str, chosen: int | None) -> int:
    """How many off-topic pages in a row a crawl follows the links of."""
    return _DETOURS.get(strategy, UNLIMITED) if chosen is None else chosen


def label_of(link: Outlink) -> str:
    """The words that say what a link leads to."""
    return link.anchor or _NOT_LETTERS.sub(" ", unquote(link.url.split("/", 3)[3]))

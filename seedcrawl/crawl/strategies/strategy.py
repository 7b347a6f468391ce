"""What a strategy is, and the strategies that learn nothing."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from seedcrawl.analysis.topics.classifier import Classifier
from seedcrawl.core.jobs import Job, Steering
from seedcrawl.core.page import Outlink, Page, Status

_NOT_LETTERS = re.compile(r"[\W\d_]+")
_ONLY_LETTERS = bytes(code if bytes([code]).isalpha() else ord(" ") for code in range(256))

_REMEMBERED_ANCHORS = 50_000


class Score(NamedTuple):
    """A link's score. ``Link`` says how the frontier makes a priority of it."""

    merit: float
    support: float = 0.0
    evidence: bytes | None = None


class Strategy:
    """Scores the links of each page. This base class follows none.

    Its methods run inside the transaction that stores the page.
    """

    steering = Steering()

    def scores(self, job: Job, page: Page, links: Sequence[Outlink]) -> Sequence[Score | None]:
        """Returns a score for each link, or None for one that needs no place in the queue."""
        return [None] * len(links)

    def rough_score(self, page: Page) -> Score | None:
        """Returns one score for the page's links that are ruled out, or None to score them too."""
        return None

    def foresee(self, pages: Sequence[Page]) -> tuple[set[int], int]:
        """Returns the ids that scoring these pages will look up, and the size of its sweep."""
        return set(), 0

    def merit_of_listings(self, job: Job) -> float | None:
        """Returns the priority of the sitemaps and feeds that the job's page leads to."""
        return None

    def judge_by(self, classifier: Classifier) -> None:
        """Takes up a classifier with other labels or sub-topics, and the same model."""

    def subtopics_changed(self) -> None:
        """Takes up the topic's new sub-topics. Call it once the stored pages have theirs."""

    def save(self) -> None:
        """Stores what has been learned."""


def worth_of(page: Page) -> float:
    """Returns how far the page is in scope, from 0 to 1."""
    if page.status is Status.SPAM:
        return 0.0
    return (page.relevance if page.weight is None else page.weight) or 0.0


def path_words(url: str) -> str:
    path = unquote(url.split("/", 3)[3])
    if path.isascii():  # Nearly all are, and this takes a third of the time.
        return b" ".join(path.encode().translate(_ONLY_LETTERS).split()).decode()
    return _NOT_LETTERS.sub(" ", path).strip()


def label_of(link: Outlink) -> str:
    """Returns the words that say what a link leads to."""
    return link.anchor or path_words(link.url)


class BreadthFirst(Strategy):
    """Puts the links nearest to a seed first. With a limit on hops, it is ``fixed-depth``."""

    def scores(self, job: Job, page: Page, links: Sequence[Outlink]) -> Sequence[Score]:
        return [Score(1 / (2 + job.depth))] * len(links)

    def merit_of_listings(self, job: Job) -> float:
        return 1 / (2 + job.depth)


class BestFirst(Strategy):
    """Scores a link by its best anchor, plus the mean relevance of the pages that have it."""

    steering = Steering(fatigue=0.2)

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._merits: dict[str, float] = {}

    def judge_by(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._merits.clear()

    def scores(self, job: Job, page: Page, links: Sequence[Outlink]) -> Sequence[Score]:
        labels = [label_of(link) for link in links]
        if len(self._merits) > _REMEMBERED_ANCHORS:
            self._merits.clear()
        if new := list({label: None for label in labels if label not in self._merits}):
            merits = self._classifier.score_texts(new).relevance
            self._merits.update(zip(new, merits.tolist(), strict=True))
        return [Score(self._merits[label], worth_of(page)) for label in labels]

    def merit_of_listings(self, job: Job) -> float:
        """Ranks them like a link that says nothing, on a page that is surely on topic."""
        return 1.0

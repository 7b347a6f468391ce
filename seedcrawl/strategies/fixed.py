"""The strategies that learn nothing."""

from collections.abc import Sequence

from seedcrawl.frontier.jobs import Job, Steering
from seedcrawl.pages.page import Outlink, Page
from seedcrawl.strategies.base import Score, Strategy, label_of, worth_of
from seedcrawl.topics.classifier import Classifier

_REMEMBERED_ANCHORS = 50_000


class BreadthFirst(Strategy):
    """Nearest to a seed first. With a limit on detours, this is ``fixed-depth``."""

    def scores(self, job: Job, page: Page, links: Sequence[Outlink]) -> Sequence[Score]:
        return [Score(1 / (2 + job.depth))] * len(links)

    def merit_of_listings(self, job: Job) -> float:
        return 1 / (2 + job.depth)


class BestFirst(Strategy):
    """The meaning of the link's best anchor, plus the mean relevance of the pages with it."""

    steering = Steering(fatigue=0.2)

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._merits: dict[str, float] = {}

    def scores(self, job: Job, page: Page, links: Sequence[Outlink]) -> Sequence[Score]:
        labels = [label_of(link) for link in links]
        if len(self._merits) > _REMEMBERED_ANCHORS:
            self._merits.clear()
        if new := list({label: None for label in labels if label not in self._merits}):
            merits = self._classifier.score_texts(new).relevance
            self._merits.update(zip(new, merits.tolist(), strict=True))
        return [Score(self._merits[label], worth_of(page)) for label in labels]

    def merit_of_listings(self, job: Job) -> float:
        """As much as a link that says nothing, on a page that is surely on topic."""
        return 1.0

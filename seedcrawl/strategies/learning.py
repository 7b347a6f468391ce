"""The ``learning`` strategy: it scores links by a model that it refits as pages come in."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from seedcrawl.collection.collection import Collection
from seedcrawl.collection.figures import read_figures
from seedcrawl.frontier.contract import Frontier
from seedcrawl.frontier.jobs import Job
from seedcrawl.pages.page import Outlink, Page, Status
from seedcrawl.strategies import evidence
from seedcrawl.strategies.base import Score, Strategy, worth_of
from seedcrawl.strategies.evidence import Cell, Table
from seedcrawl.strategies.model import LinkModel
from seedcrawl.strategies.nearness import Nearness
from seedcrawl.strategies.sighting import Sighter
from seedcrawl.topics.classifier import Classifier
from seedcrawl.urls import url_id

SHORTLIST = 600
"""How many of the most promising links, shared among the sub-topics, each refit rescores."""
SWEEP = 400
"""How many others it looks at, in turn."""

_MOST_PAGES_BETWEEN_REFITS = 100
_WORTH_REWRITING = 0.01


class Learning(Strategy):
    fatigue = 0.2
    explore_every = 25

    def __init__(
        self, classifier: Classifier, collection: Collection, frontier: Frontier, balance: float
    ) -> None:
        stored = collection.recall("learning", {})
        self._collection = collection
        self._frontier = frontier
        self._balance = balance
        self._subtopics = list(classifier.topic.subtopics)
        self.model = LinkModel(stored.get("model"))
        self._nearness = Nearness(classifier.vectors, stored.get("nearness"))
        self._sighter = Sighter(classifier, self._nearness)
        self._pages: int = stored.get("pages", 0)
        self._next_refit = self._pages
        self._sweep_from: int | None = stored.get("sweep_from")
        self._kept = Counter(read_figures(collection).subtopics)
        self._shortlists: list[dict[int, float]] = [{} for _ in self._subtopics or [""]]
        self._boosts = self._boosts_for_balance()

    def scores(self, job: Job, page: Page, links: Sequence[Outlink]) -> Sequence[Score | None]:
        self._learn(job, page)
        ids = [url_id(link.url) for link in links]
        known = self._frontier.recall(ids)
        outcomes = np.array([known[i].on_topic if i in known else None for i in ids], np.float32)
        waiting = np.flatnonzero(np.isnan(outcomes)).tolist()
        scores: list[Score | None] = [None] * len(links)
        if waiting:
            sighting = self._sighter.sight(page, links, outcomes, [i not in known for i in ids])
            ids = [ids[index] for index in waiting]
            earlier = evidence.unpack([known[i].evidence if i in known else None for i in ids])
            merged = evidence.merge(earlier, sighting)
            merits = self._merits(ids, merged)
            for index, merit, packed in zip(waiting, merits, evidence.pack(merged), strict=True):
                scores[index] = Score(merit, 0.0, packed)
        return scores

    def save(self) -> None:
        learnt = {"model": self.model.to_dict(), "nearness": self._nearness.to_dict()}
        progress = {"pages": self._pages, "sweep_from": self._sweep_from}
        self._collection.remember("learning", learnt | progress)

    def _learn(self, job: Job, page: Page) -> None:
        if job.evidence:
            # A page that we have already is no gain, however relevant.
            outcome = (page.kept + worth_of(page)) / 2 * (page.status is not Status.DUPLICATE)
            self.model.learn(evidence.unpack([job.evidence]), outcome)
        if page.status in (Status.KEPT, Status.OFF_TOPIC):
            self._nearness.learn(page, page.kept)
        if page.kept and page.subtopics:
            self._kept[page.subtopics[0]] += 1
        self._pages += 1
        if self._pages >= self._next_refit:
            self._refit()

    def _refit(self) -> None:
        self._next_refit = self._pages + min(_MOST_PAGES_BETWEEN_REFITS, 1 + self._pages // 10)
        self.model.refit()
        self._nearness.refit()
        self._sighter.forget()
        self._boosts = self._boosts_for_balance()
        self._rescore()
        self.save()

    def _rescore(self) -> None:
        swept = self._frontier.sweep(self._sweep_from, SWEEP)
        self._sweep_from = swept[-1] if len(swept) == SWEEP else None
        listed = [job_id for shortlist in self._shortlists for job_id in self._best_of(shortlist)]
        self._shortlists = [{} for _ in self._shortlists]
        queued = {
            job_id: entry
            for job_id, entry in self._frontier.recall([*listed, *swept]).items()
            if entry.evidence
        }
        merits = self._merits(list(queued), evidence.unpack([e.evidence for e in queued.values()]))
        self._frontier.reprioritise(
            (job_id, merit)
            for (job_id, entry), merit in zip(queued.items(), merits, strict=True)
            if abs(merit - entry.merit) > _WORTH_REWRITING
        )

    def _merits(self, ids: Sequence[int], table: Table) -> list[float]:
        """The links' priorities. The links also join their sub-topics' shortlists."""
        chances = self.model.predict(table)
        # The topic may have had more sub-topics when the evidence was gathered.
        subtopics = table[:, Cell.SUBTOPIC].astype(np.intp) % len(self._shortlists)
        for job_id, subtopic, chance in zip(ids, subtopics.tolist(), chances.tolist(), strict=True):
            self._shortlists[subtopic][job_id] = chance
        merits: list[float] = (chances + chances.clip(0, 1) * self._boosts[subtopics]).tolist()
        return merits

    def _best_of(self, shortlist: Mapping[int, float]) -> list[int]:
        share = max(1, SHORTLIST // len(self._shortlists))
        return heapq.nlargest(share, shortlist, key=shortlist.__getitem__)

    def _boosts_for_balance(self) -> Table:
        """Positive for a sub-topic with less than an equal share, else negative."""
        kept = np.array([self._kept[name] + 1 for name in self._subtopics] or [1], np.float32)
        behind = (kept.mean() - kept) / np.maximum(kept.mean(), kept)
        boosts: Table = self._balance * behind
        return boosts

"""The ``learning`` strategy: it scores links by a model that it refits as pages come in."""

import heapq
import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from seedcrawl.analysis.topics.calibration import calibration_for
from seedcrawl.analysis.topics.classifier import Classifier
from seedcrawl.core.jobs import Job, Known, Steering
from seedcrawl.core.page import Outlink, Page, Status
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.strategies import link_model
from seedcrawl.crawl.strategies.anchor_meaning import AnchorMeaning
from seedcrawl.crawl.strategies.link_evidence import LinkReader, Nearness, Tallies
from seedcrawl.crawl.strategies.link_model import Features, LinkModel, features_of
from seedcrawl.crawl.strategies.strategy import Score, Strategy, worth_of
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.evidence import HUBS, Evidence, Table
from seedcrawl.storage.figures import read_figures
from seedcrawl.storage.frontier.contract import Queue
from seedcrawl.storage.learned import Arrays, load_arrays, save_arrays

SHORTLIST = 600
"""How many of the most promising links, shared among the sub-topics, each refit rescores."""
SWEEP = 400
"""How many others it looks at, in turn."""

_MOST_PAGES_BETWEEN_REFITS = 100
_MOST_PAGES_BETWEEN_SAVES = 200
_WORTH_REWRITING = 0.03
_TRUST_IN_UNREAD = 0.5
# What a link is taken to have of its page's worth, if nothing else is known of it.
_SHARE_OF_A_LINK = 0.1
# Seeds go before any link. Until the last of them, no anchor is read and refits are few.
_LAST_SEEDS = 50


def _anchor_meaning(classifier: Classifier, stored: Arrays) -> AnchorMeaning | None:
    """Returns None for keywords, and for a model that only its token table is calibrated for."""
    vectors = classifier.vectors
    if vectors is None or (subjects := calibration_for(vectors).subjects) is None:
        return None
    return AnchorMeaning(vectors, subjects, classifier.topic, stored)


class Learning(Strategy):
    """Ranks links by their chance of being on topic, and rescores the queue as it learns."""

    steering = Steering(fatigue=0.5, explore_every=25, extends_detours=True)

    def __init__(
        self,
        classifier: Classifier,
        collection: Collection,
        frontier: Queue,
        balance: float,
        max_pages: float = math.inf,
    ) -> None:
        # Vectors of one model mean nothing to another.
        self._name = f"learning by {classifier.name}"
        self._pages, stored = load_arrays(collection.db, self._name)
        self._collection = collection
        self._frontier = frontier
        self._balance = balance
        self._max_pages = max_pages
        self._classifier = classifier
        vectors = classifier.vectors
        self.model = LinkModel(
            link_model.START_WEIGHTS if vectors else link_model.WITH_KEYWORDS, stored
        )
        self._closer_model = LinkModel(link_model.WITH_MEANING, stored, "closer ")
        self._meaning = _anchor_meaning(classifier, stored)
        self._nearness = Nearness(classifier.vectors, stored)
        self._tallies = Tallies(stored)
        self._next_refit = self._next_save = self._last_refit = self._pages
        # Workers read each other's evidence, and must not take another's hubs for their own.
        self._first_hub: int = collection.recall("first hub", 0)
        self._sweep_from: int | None = collection.recall("sweep from")
        self._seeds: int | None = None
        self._shortlists: list[dict[int, float]] = []
        self.subtopics_changed()

    def judge_by(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self.subtopics_changed()

    def subtopics_changed(self) -> None:
        self._subtopics = list(self._classifier.topic.subtopics)
        self._link_reader = LinkReader(self._classifier)
        self._kept = Counter(read_figures(self._collection).subtopics)
        self._boosts = self._boosts_for_balance()
        # The next refit shares these out among the new sub-topics.
        listed = {key: chance for each in self._shortlists for key, chance in each.items()}
        self._shortlists = [dict(listed) for _ in self._subtopics or [""]]

    def scores(self, job: Job, page: Page, links: Sequence[Outlink]) -> Sequence[Score | None]:
        if list(self._classifier.topic.subtopics) != self._subtopics:
            self.subtopics_changed()
        self._learn(job, page)
        ids = [url_id(link.url) for link in links]
        known = self._frontier.recall(ids)
        outcomes = np.array([known[i].on_topic if i in known else None for i in ids], np.float32)
        waiting = np.flatnonzero(np.isnan(outcomes)).tolist()
        scores: list[Score | None] = [None] * len(links)
        if waiting:
            sighting = self._link_reader.evidence_of(page, links, outcomes)
            hub, proven = self._first_hub + self._pages, float(np.nansum(outcomes))
            sighting.cells[:, HUBS.start] = self._tallies.add_hub(hub, len(links), proven)
            ids = [ids[index] for index in waiting]
            earlier = Evidence.unpack([known[i].evidence if i in known else None for i in ids])
            merged = sighting.added_to(earlier)
            merits = self._merits(ids, merged)
            for index, merit, packed in zip(waiting, merits, merged.pack(), strict=True):
                scores[index] = Score(merit, 0.0, packed)
        return scores

    def rough_score(self, page: Page) -> Score:
        return Score(_SHARE_OF_A_LINK * worth_of(page))

    def foresee(self, pages: Sequence[Page]) -> tuple[set[int], int]:
        ids = {url_id(link.url) for page in pages for link in page.links}
        deepest = max((page.depth for page in pages), default=0)
        if not self._refit_is_due(self._pages + len(pages), deepest):
            return ids, 0
        return ids.union(*map(self._best_of, self._shortlists)), SWEEP

    def merit_of_listings(self, job: Job) -> float:
        """Ranks them behind the links that are likely on topic, and ahead of the long shots."""
        return 0.3

    def save(self) -> None:
        self._next_save = self._pages + min(_MOST_PAGES_BETWEEN_SAVES, self._pages)
        arrays = self.model.state() | self._nearness.state() | self._tallies.state()
        if self._meaning:
            arrays |= self._meaning.state() | self._closer_model.state()
        save_arrays(self._collection.db, self._name, self._pages, arrays)
        self._collection.remember("sweep from", self._sweep_from)

    def _learn(self, job: Job, page: Page) -> None:
        # A page that we have already is no gain, however relevant.
        outcome = (page.kept + worth_of(page)) / 2 * (page.status is not Status.DUPLICATE)
        evidence = Evidence.unpack([job.evidence])
        if job.evidence:
            features = self._features(evidence)
            if self._meaning:
                self._meaning.note_fetched(self.model.predict(features).item())
            self.model.learn(features[0], outcome)
            for row in self._closer_features(evidence, features)[1]:
                self._closer_model.learn(row, outcome)
            self._tallies.learn(evidence.cells, outcome)
        if page.status in (Status.KEPT, Status.OFF_TOPIC):
            self._nearness.learn(page, outcome)
            if self._meaning:
                vector = page.examination.vector if page.examination else None
                self._meaning.learn(vector, evidence.labels[0], outcome)
                if self._links_are_due(self._pages, job.depth):
                    self._meaning.add_allowance()
        if page.kept and page.subtopics:
            self._kept[page.subtopics[0]] += 1
        self._pages += 1
        if self._refit_is_due(self._pages, job.depth):
            self._refit()

    def _refit_is_due(self, pages: int, depth: int) -> bool:
        if self._links_are_due(pages, depth):
            return pages >= self._next_refit
        return pages >= self._last_refit + min(_MOST_PAGES_BETWEEN_REFITS, 1 + self._last_refit)

    def _links_are_due(self, pages: int, depth: int) -> bool:
        """Whether links are being fetched, or soon will be, after so many pages."""
        if self._seeds is None:
            self._seeds = self._collection.seeds.count()
        return depth > 0 or (self._seeds - pages <= _LAST_SEEDS and self._seeds < self._max_pages)

    def _refit(self) -> None:
        self._last_refit = self._pages
        self._next_refit = self._pages + min(_MOST_PAGES_BETWEEN_REFITS, 1 + self._pages // 8)
        swept = self._frontier.sweep(self._sweep_from, SWEEP)
        self._sweep_from = swept[-1] if len(swept) == SWEEP else None
        # Ids are hashes, so a run of them is a random sample.
        sample = self._queued(swept)
        self._nearness.refit(Evidence.unpack([link.evidence for link in sample.values()]).labels)
        self.model.refit()
        if self._meaning:
            self._meaning.refit()
            self._closer_model.refit()
        self._boosts = self._boosts_for_balance()
        listed = [job_id for shortlist in self._shortlists for job_id in self._best_of(shortlist)]
        self._shortlists = [{} for _ in self._shortlists]
        self._rescore(sample | self._queued(listed))
        if self._pages >= self._next_save:
            self.save()

    def _queued(self, ids: Sequence[int]) -> dict[int, Known]:
        return {key: link for key, link in self._frontier.recall(ids).items() if link.evidence}

    def _rescore(self, queued: Mapping[int, Known]) -> None:
        merits = self._merits(list(queued), Evidence.unpack([e.evidence for e in queued.values()]))
        self._frontier.reprioritise(
            (job_id, merit)
            for (job_id, entry), merit in zip(queued.items(), merits, strict=True)
            if abs(merit - entry.merit) > _WORTH_REWRITING * merit
        )

    def _merits(self, ids: Sequence[int], evidence: Evidence) -> list[float]:
        """Returns the links' priorities, and adds the links to their sub-topics' shortlists."""
        chances = self._chances(evidence)
        subtopics = self._link_reader.subtopics_of(evidence)
        for job_id, subtopic, chance in zip(ids, subtopics.tolist(), chances.tolist(), strict=True):
            self._shortlists[subtopic][job_id] = chance
        merits: list[float] = (chances * (1 + self._boosts[subtopics])).tolist()
        return merits

    def _chances(self, evidence: Evidence) -> Features:
        features = self._features(evidence)
        chances = self.model.predict(features)
        if self._meaning:
            self._meaning.offer(evidence.labels, chances.tolist())
            read, closer = self._closer_features(evidence, features)
            chances *= _TRUST_IN_UNREAD
            chances[read] = self._closer_model.predict(closer)
        return chances

    def _features(self, evidence: Evidence) -> Features:
        cells, labels = evidence
        return features_of(cells, self._tallies.score(cells), self._nearness.score(labels))

    def _closer_features(
        self, evidence: Evidence, features: Features
    ) -> tuple[list[int], Features]:
        """Returns the indexes of the links whose anchors have been read, and their features."""
        if self._meaning is None:
            return [], features[:0]
        read, scores = self._meaning.score(evidence.labels)
        return read, np.column_stack([features[read], scores])

    def _best_of(self, shortlist: Mapping[int, float]) -> list[int]:
        share = max(1, SHORTLIST // len(self._shortlists))
        return heapq.nlargest(share, shortlist, key=shortlist.__getitem__)

    def _boosts_for_balance(self) -> Table:
        """Returns a boost for each sub-topic, positive if it has less than an equal share."""
        kept = np.array([self._kept[name] + 1 for name in self._subtopics] or [1], np.float32)
        behind = (kept.mean() - kept) / np.maximum(kept.mean(), kept)
        boosts: Table = self._balance * behind
        return boosts

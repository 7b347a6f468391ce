"""Judging pages and short texts against a topic, by meaning or by keywords."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seedcrawl.topics.keywords import KeywordMatcher
from seedcrawl.topics.topic import Topic
from seedcrawl.topics.vectors import NO_MODEL, Floats, WordVectors, unit_rows

RELEVANCE_THRESHOLD = 0.5


class Judgement(NamedTuple):
    relevance: float
    subtopics: tuple[str, ...]


class TextScores(NamedTuple):
    relevance: Floats
    by_subtopic: Floats


class Classifier(ABC):
    topic: Topic
    name: str

    def judge_page(self, title: str, text: str) -> Judgement:
        """How relevant a page is, and its sub-topics, best first."""
        scores = self.score_texts([f"{title} {text[:3000]}"])
        relevance, row = float(scores.relevance[0]), scores.by_subtopic[0]
        names = list(self.topic.subtopics)
        if relevance < RELEVANCE_THRESHOLD:
            return Judgement(relevance, ())
        order = np.argsort(-row)
        return Judgement(
            relevance, tuple(names[i] for i in order if i == order[0] or row[i] >= 0.5)
        )

    @abstractmethod
    def score_texts(self, texts: Sequence[str]) -> TextScores:
        """Scores for posts, titles and anchors."""


class MeaningClassifier(Classifier):
    def __init__(self, topic: Topic, vectors: WordVectors) -> None:
        self.topic, self.name, self._vectors = topic, vectors.name, vectors
        groups = vectors.embed([" ".join(g) for g in (topic.keywords, *topic.subtopics.values())])
        self._targets = unit_rows(groups + groups[0] / 2)

    def score_texts(self, texts: Sequence[str]) -> TextScores:
        cosines = np.einsum("nd,sd->ns", self._vectors.embed(texts), self._targets)
        scores = 1 / (1 + np.exp((0.25 - cosines) * 8))
        return TextScores(scores.max(axis=1), scores[:, 1:])


class KeywordClassifier(Classifier):
    def __init__(self, topic: Topic) -> None:
        self.topic, self.name = topic, NO_MODEL
        self._matchers = [KeywordMatcher(g) for g in (topic.keywords, *topic.subtopics.values())]

    def score_texts(self, texts: Sequence[str]) -> TextScores:
        hits = np.array([[sum(m.counts(t)) for m in self._matchers] for t in texts], np.float32)
        hits = hits.reshape(len(texts), len(self._matchers))
        scores = hits / (hits + np.float32(0.8))
        return TextScores(scores.max(axis=1), scores[:, 1:])


def load_classifier(topic: Topic, vectors: WordVectors | None) -> Classifier:
    """A classifier by meaning, or by keywords when there are no vectors."""
    return KeywordClassifier(topic) if vectors is None else MeaningClassifier(topic, vectors)

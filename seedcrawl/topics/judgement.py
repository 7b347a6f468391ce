"""What a classifier does, and what it returns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from seedcrawl.topics.topic import Topic

if TYPE_CHECKING:
    from seedcrawl.topics.vectors import WordVectors

RELEVANCE_THRESHOLD = 0.5
# Reading further costs CPU on every page and changes few verdicts.
PAGE_CHARACTERS = 4000
TITLE_CHARACTERS = 300
SHORT_TEXT_CHARACTERS = 1000

Floats = NDArray[np.float32]


class Judgement(NamedTuple):
    """A page's relevance, from 0 to 1, and its sub-topics, best first (none when off topic)."""

    relevance: float
    subtopics: tuple[str, ...]


class TextScores(NamedTuple):
    """Scores from 0 to 1: one for each text, and a row in the order of `topic.subtopics`."""

    relevance: Floats
    by_subtopic: Floats


class Classifier(Protocol):
    """Judges text against one topic. Every score is a match from `RELEVANCE_THRESHOLD` up."""

    topic: Topic
    name: str  # The model's name, or "keywords".
    vectors: WordVectors | None

    def judge_page(self, title: str, text: str) -> Judgement:
        """Judge a page. One that is on topic has a sub-topic, if the topic has any."""

    def score_texts(self, texts: Sequence[str]) -> TextScores:
        """Score posts, titles or link anchors. The scores are graded, for ranking."""


def judge(topic: Topic, relevance: float, strengths: Floats, matched: Floats) -> Judgement:
    """Name the strongest sub-topic, then the others whose `matched` score passes."""
    if relevance < RELEVANCE_THRESHOLD:
        return Judgement(relevance, ())
    names = list(topic.subtopics)
    order = np.argsort(-strengths, kind="stable").tolist()
    chosen = order[:1] + [i for i in order[1:] if matched[i] >= RELEVANCE_THRESHOLD]
    return Judgement(relevance, tuple(names[i] for i in chosen))

"""The classifier that needs no model: it counts the topic's phrases."""

from collections.abc import Sequence

import numpy as np

from seedcrawl.topics.judgement import (
    PAGE_CHARACTERS,
    PHRASES_SHOWN,
    RELEVANCE_THRESHOLD,
    SHORT_TEXT_CHARACTERS,
    TITLE_CHARACTERS,
    WORDS_SHOWN,
    Assessment,
    Floats,
    Grounds,
    Judgement,
    TextScores,
    judge,
    strongest,
)
from seedcrawl.topics.keywords import KeywordMatcher
from seedcrawl.topics.topic import Topic
from seedcrawl.topics.vectors import WordVectors

_PART_WEIGHT = 0.3  # "rocket" says something of "rocket launch".
_SHORTEST_PART = 4  # Leaves out "and", "of" and the like, in most languages.
_TITLE_WEIGHT = 4
_LEAD_CHARACTERS = 400  # Counted twice: a page opens by saying what it is about.
_ONE_MENTION = 0.9  # Evidence that a short text needs; a whole phrase gives 1.
_PAGE_GROWTH = 0.35


class KeywordClassifier:
    """Evidence is the sum, over phrases, of the square root of their mentions."""

    name = "keywords"

    def __init__(self, topic: Topic) -> None:
        self.topic = topic
        self.vectors: WordVectors | None = None
        groups = [_weigh_terms(group) for group in (topic.keywords, *topic.subtopics.values())]
        terms = list(dict.fromkeys(term for group in groups for term in group))
        self._matcher = KeywordMatcher(terms)
        weights = np.array([[group.get(term, 0) for term in terms] for group in groups], np.float32)
        weights[0] = weights.max(axis=0)  # Row 0 is the whole topic; the others, its sub-topics.
        self._weights = weights
        # A long page mentions a few of many phrases by chance.
        self._full_page_extra = _PAGE_GROWTH * len(topic.phrases) ** 0.5

    def judge_page(
        self, title: str, text: str, threshold: float = RELEVANCE_THRESHOLD
    ) -> Judgement:
        return judge(self.topic, self.assess(title, text), threshold)

    def assess(self, title: str, text: str) -> Assessment:
        evidence = self._evidence(self._mentions(title, text)[None])[0]
        fullness = min(len(text) / PAGE_CHARACTERS, 1)
        scores = evidence / (evidence + _ONE_MENTION + self._full_page_extra * fullness**0.5)
        shares = evidence[1:] / max(evidence[1:].sum(), _ONE_MENTION)
        return Assessment(float(scores[0]), shares, scores[1:])

    def explain_page(self, title: str, text: str) -> Grounds:
        terms = self._matcher.phrases
        evidence = np.sqrt(self._mentions(title, text)) * self._weights[0]
        of_whole_phrases = np.where(self._weights[0] == 1, evidence, np.float32(0))
        return Grounds(
            phrases=strongest(terms, of_whole_phrases, PHRASES_SHOWN),
            words=strongest(terms, evidence, WORDS_SHOWN),
        )

    def score_texts(self, texts: Sequence[str]) -> TextScores:
        evidence = self._evidence(self._count([text[:SHORT_TEXT_CHARACTERS] for text in texts]))
        scores = evidence / (evidence + _ONE_MENTION)
        return TextScores(scores[:, 0], scores[:, 1:])

    def _mentions(self, title: str, text: str) -> Floats:
        parts = (title[:TITLE_CHARACTERS], text[:_LEAD_CHARACTERS], text[:PAGE_CHARACTERS])
        in_title, in_lead, in_text = self._count(parts)
        mentions: Floats = _TITLE_WEIGHT * in_title + in_lead + in_text
        return mentions

    def _count(self, texts: Sequence[str]) -> Floats:
        counts = np.zeros((len(texts), len(self._matcher.phrases)), np.float32)
        for row, term in self._matcher.find_all(texts):
            counts[row, term] += 1
        return counts

    def _evidence(self, counts: Floats) -> Floats:
        evidence: Floats = np.einsum("nt,gt->ng", np.sqrt(counts), self._weights)
        return evidence


def _weigh_terms(phrases: Sequence[str]) -> dict[str, float]:
    lowered = [phrase.lower() for phrase in phrases]
    parts = (word for phrase in lowered for word in phrase.split() if len(word) >= _SHORTEST_PART)
    return dict.fromkeys(parts, _PART_WEIGHT) | dict.fromkeys(lowered, 1.0)

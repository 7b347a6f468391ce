"""The classifier that compares a text's vector with those of the topic's phrases."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from seedcrawl.topics.by_keywords import KeywordClassifier
from seedcrawl.topics.judgement import (
    PAGE_CHARACTERS,
    SHORT_TEXT_CHARACTERS,
    TITLE_CHARACTERS,
    Floats,
    Judgement,
    TextScores,
    judge,
)
from seedcrawl.topics.topic import Topic
from seedcrawl.topics.vectors import TokenIds, WordVectors, unit_rows

# One set of constants serves every topic; benchmarks/classification.py measures them.
_KEYWORD_SHARE = 0.5  # Of the topic's keywords, in each sub-topic's vector.
_CUT_OFF = 0.135  # The cosine that is just on topic, before the next two adjustments.
_CUT_OFF_PER_LOG_LENGTH = 0.028  # Noise averages out of long texts, so their cosines are higher.
_CUT_OFF_FOR_ONE_PHRASE = -0.03  # So are those of a topic with many phrases.
_SLOPE = 8  # Gentle enough that scores don't bunch at 0 and 1.
_RUNNER_UP_PENALTY = 1.5  # A hotel resembles every part of tourism; it is still only lodging.
_LEAD_TOKENS = 30  # A token this far into the page has half a vote on its sub-topic.
_TITLE_REPEATS = 2


class MeaningClassifier:
    """Relevance is the best cosine to a sub-topic. A page's tokens vote on which comes first."""

    def __init__(self, topic: Topic, vectors: WordVectors) -> None:
        self.topic = topic
        self.name = vectors.name
        self.vectors: WordVectors | None = vectors
        self._vectors = vectors
        readable = [phrase for phrase in topic.phrases if vectors.can_read(phrase)]
        groups = (topic.keywords, *topic.subtopics.values())
        members = np.array([[phrase in group for phrase in readable] for group in groups])
        phrases = vectors.embed(readable)
        similarities = vectors.token_similarities(phrases)

        # Row 0 stands for the keywords, and the others for the sub-topics.
        centres = unit_rows(members @ vectors.widen(phrases, similarities))
        self._targets = unit_rows(centres + _KEYWORD_SHARE * centres[0])
        self._targets[~members.any(axis=1)] = 0
        self._cut_off = _CUT_OFF + _CUT_OFF_FOR_ONE_PHRASE / max(len(readable), 1) ** 0.5
        nearest = np.array([similarities[group].max(axis=0, initial=0) for group in members])
        self._votes = np.ascontiguousarray((nearest[1:] ** 2 * vectors.weights).T)
        self._literal = _keywords_for_the_rest(topic, set(readable))

    def judge_page(self, title: str, text: str) -> Judgement:
        in_title, in_text = self._vectors.tokenize(
            [title[:TITLE_CHARACTERS], text[:PAGE_CHARACTERS]]
        )
        tokens = in_title * _TITLE_REPEATS + in_text
        scores = self._score([tokens])
        earliness = 1 / (1 + np.arange(len(tokens), dtype=np.float32) / _LEAD_TOKENS)
        votes: Floats = np.einsum("t,ts->s", earliness, self._votes[tokens])
        judgement = judge(self.topic, float(scores.relevance[0]), votes, scores.by_subtopic[0])
        if self._literal is None:
            return judgement
        return max(judgement, self._literal.judge_page(title, text))

    def score_texts(self, texts: Sequence[str]) -> TextScores:
        texts = [text[:SHORT_TEXT_CHARACTERS] for text in texts]
        scores = self._score(self._vectors.tokenize(texts))
        if self._literal is None:
            return scores
        return TextScores(*map(np.maximum, scores, self._literal.score_texts(texts)))

    def _score(self, texts: Sequence[TokenIds]) -> TextScores:
        embedded, lengths = self._vectors.embed_tokens(texts)
        # einsum, unlike `@`, never wakes BLAS's threads, which spin between calls.
        cosines = np.einsum("nd,gd->ng", embedded, self._targets)
        margins = cosines - (self._cut_off + _CUT_OFF_PER_LOG_LENGTH * np.log1p(lengths))[:, None]
        subtopics = margins[:, 1:]
        behind = subtopics.max(axis=1, keepdims=True, initial=-2) - subtopics
        has_words = lengths > 0
        return TextScores(
            expit(_SLOPE * margins.max(axis=1)) * has_words,
            expit(_SLOPE * (subtopics - _RUNNER_UP_PENALTY * behind)) * has_words[:, None],
        )


def _keywords_for_the_rest(topic: Topic, readable: set[str]) -> KeywordClassifier | None:
    """Phrases that mean nothing to the model, such as "c++", are matched as written."""
    if readable.issuperset(topic.phrases):
        return None
    keywords, *groups = (
        tuple(phrase for phrase in group if phrase not in readable)
        for group in (topic.keywords, *topic.subtopics.values())
    )
    subtopics = dict(zip(topic.subtopics, groups, strict=True))
    return KeywordClassifier(Topic(topic.name, keywords, subtopics))

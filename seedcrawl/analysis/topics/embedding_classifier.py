"""Judges a text's relevance and sub-topics by its meaning."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from seedcrawl.analysis.topics.calibration import calibration_for
from seedcrawl.analysis.topics.combiner import as_matrix, combine
from seedcrawl.analysis.topics.judgement import (
    PAGE_CHARACTERS,
    PHRASES_SHOWN,
    SHORT_TEXT_CHARACTERS,
    TITLE_CHARACTERS,
    WORDS_SHOWN,
    Evidence,
    Floats,
    Grounds,
    TextScores,
    as_stored,
    strongest,
)
from seedcrawl.analysis.topics.keywords import KeywordClassifier
from seedcrawl.analysis.topics.signals import (
    TITLE_REPEATS,
    WORDING,
    Reading,
    SentenceSignals,
    TableSignals,
)
from seedcrawl.analysis.topics.subjects import Subjects
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.analysis.topics.vectors import PageVectors, WordVectors, unit_rows
from seedcrawl.core.logistic import expit

_NAME_SHARE = 0.8  # A name says what kind of thing is meant, where phrases give instances of it.
_FITTING_NAME = 0.3  # A name less like its phrases than this, such as "part one", counts less.
_COSINE_WEIGHT = 20
_SENTENCE_WEIGHT = 15
_VOTE_POWER = 4
_VOTE_FLOOR = 0.1

# One set of constants serves every topic; benchmarks/classification.py measures them.
_CUT_OFF = 0.135  # The cosine that is just a match, before the next two adjustments.
_CUT_OFF_PER_LOG_LENGTH = 0.028  # Noise averages out of long texts, so their cosines are higher.
_CUT_OFF_FOR_ONE_PHRASE = -0.03  # So are those of a topic with many phrases.
_SLOPE = 8  # Gentle enough that scores don't bunch at 0 and 1.
_RUNNER_UP_PENALTY = 1.5  # A hotel resembles every part of tourism; it is still only lodging.
_WORD = re.compile(r"[^\W\d_]{2,}")


class _SubtopicRanker:
    """Ranks a page's sub-topics by the cosine of its opening and a vote of its tokens."""

    def __init__(self, names: Sequence[str], table: TableSignals, vectors: WordVectors) -> None:
        members, phrases = table.members, table.embedded
        centres = unit_rows(members @ table.aim.phrases)
        named = vectors.embed([name if vectors.can_read(name) else "" for name in names])
        fit = np.clip(np.einsum("sd,sd->s", named, centres[1:]) / _FITTING_NAME, 0, 1)
        self._targets = unit_rows(centres[1:] + _NAME_SHARE * fit[:, None] * named)

        # "Musical style" and "musical instrument" differ only once the music is taken out.
        shared = unit_rows(members[:1] @ phrases)
        similarities = vectors.token_similarities(unit_rows(phrases - phrases @ shared.T * shared))
        self._votes = np.zeros((len(vectors.weights), len(names)), np.float32)
        for column, group in enumerate(members[1:]):
            self._votes[:, column] = similarities[group].max(axis=0, initial=0) ** _VOTE_POWER

    def shares(self, page: PageVectors, by_sentence: Floats | float) -> Floats:
        """Returns how likely each sub-topic is to be the first, given its sentence cosine too."""
        votes = np.einsum("t,ts->s", page.lead_weights, self._votes[page.tokens])
        cosines = np.einsum("sd,d->s", self._targets, page.lead)
        odds = np.exp(_COSINE_WEIGHT * cosines + _SENTENCE_WEIGHT * by_sentence)
        odds *= votes / (votes.sum() + 1e-9) + _VOTE_FLOOR
        shares: Floats = odds / odds.sum()
        return shares


class EmbeddingClassifier:
    """Judges a page by the token table and, unless it is a clear miss, by the sentence model.

    Short texts are too many for the sentence model, so the table alone scores them.
    """

    def __init__(self, topic: Topic, vectors: WordVectors) -> None:
        self.topic = topic
        self.name = vectors.name
        self.vectors: WordVectors | None = vectors
        self.calibration = calibration_for(vectors)
        self._vectors = vectors
        self._table = table = TableSignals(topic, vectors)
        self._targets = table.aim.targets
        self._cut_off = _CUT_OFF + _CUT_OFF_FOR_ONE_PHRASE * table.narrowness
        self._ranker = _SubtopicRanker(list(topic.subtopics), table, vectors)
        understood = {p for p in table.phrases if not _loses_a_word(p, vectors)}
        self._literal = _keywords_for_the_rest(topic, understood)

    def examine(self, title: str, text: str, vector: Floats | None = None) -> Evidence:
        evidence = self._by_meaning(title, text, vector)
        if self._literal is None:
            return evidence
        as_written = self._literal.examine(title, text)
        if as_written.log_odds <= evidence.log_odds:
            return evidence
        return evidence._replace(
            log_odds=as_written.log_odds,
            shares=(evidence.shares + as_written.shares) / 2,
            matches=np.maximum(evidence.matches, as_written.matches),
        )

    def score_texts(self, texts: Sequence[str]) -> TextScores:
        texts = [text[:SHORT_TEXT_CHARACTERS] for text in texts]
        embedded, lengths, _ = self._vectors.embed_short(texts)
        # einsum, unlike `@`, never wakes BLAS's threads, which spin between calls.
        scores = self._score(np.einsum("nd,gd->ng", embedded, self._targets), lengths)
        if self._literal is None:
            return scores
        return TextScores(*map(np.maximum, scores, self._literal.score_texts(texts)))

    def explain_page(self, title: str, text: str) -> Grounds:
        literal = self._literal
        by_meaning = self._by_meaning(title, text, None).log_odds
        if literal and literal.examine(title, text).log_odds > by_meaning:
            return literal.explain_page(title, text)
        page = Reading([(title, text)], self._vectors).pages[0]
        read = f"{title[:TITLE_CHARACTERS]} " * TITLE_REPEATS + text[:PAGE_CHARACTERS]
        counts = Counter(_WORD.findall(read.lower()))
        embedded, weights, _ = self._vectors.embed_tokens(self._vectors.tokenize(list(counts)))
        cosines = embedded @ self._targets[np.argmax(self._targets @ page.whole)]
        repeats = np.sqrt(np.array(list(counts.values()), np.float32))
        return Grounds(
            phrases=strongest(
                self._table.phrases, self._table.aim.phrases @ page.whole, PHRASES_SHOWN
            ),
            words=strongest(list(counts), cosines**3 * weights * repeats, WORDS_SHOWN),
        )

    @cached_property
    def _sentences(self) -> SentenceSignals:
        """Made at the first page that needs it, since it runs the model on every phrase."""
        assert self.calibration.subjects is not None
        subjects = Subjects(self._vectors, self.calibration.subjects)
        return SentenceSignals(self._table, self._vectors, subjects)

    def _by_meaning(self, title: str, text: str, vector: Floats | None) -> Evidence:
        reading = Reading([(title, text)], self._vectors)
        page, signals = reading.pages[0], self._table.of(reading)
        by_table, clear_miss, by_sentences, *_ = self.calibration
        log_odds = combine(as_matrix(signals), by_table)[0] if page.length else -np.inf
        by_sentence: Floats | float = 0
        if log_odds < clear_miss:
            vector = None  # Or a page would count in feedback only when it is examined again.
        else:
            if vector is None:
                vector = self._vectors.sentences.embed_page(title, text)
            vector = vector.astype(np.float16).astype(np.float32)  # As a collection stores it.
            if by_sentences is not None:
                sentences = self._sentences
                nearness = sentences.subjects.nearness(reading.lead, vector[None])
                signals |= sentences.of(reading, vector[None], nearness)
                log_odds = combine(as_matrix(signals), by_sentences)[0]
                by_sentence = sentences.aim.targets[1:] @ vector
        cosines = np.einsum("gd,d->g", self._targets, page.whole)
        matches = self._score(cosines[None], reading.lengths).by_subtopic[0]
        shares = self._ranker.shares(page, by_sentence)
        wording = as_matrix({name: signals.get(name, 0) for name in WORDING})[0].tolist()
        words = as_stored(page.lead)
        return Evidence(float(log_odds), shares, matches, words, vector, wording=wording)

    def _score(self, cosines: Floats, lengths: Floats) -> TextScores:
        margins = cosines - (self._cut_off + _CUT_OFF_PER_LOG_LENGTH * np.log1p(lengths))[:, None]
        subtopics = margins[:, 1:]
        behind = subtopics.max(axis=1, keepdims=True, initial=-2) - subtopics
        has_words = lengths > 0
        return TextScores(
            expit(_SLOPE * margins.max(axis=1)) * has_words,
            expit(_SLOPE * (subtopics - _RUNNER_UP_PENALTY * behind)) * has_words[:, None],
        )


def _loses_a_word(phrase: str, vectors: WordVectors) -> bool:
    """Returns whether a multilingual table breaks a word into pieces that mean nothing."""
    return vectors.multilingual and any(map(vectors.splits, (phrase, *phrase.split())))


def _keywords_for_the_rest(topic: Topic, understood: set[str]) -> KeywordClassifier | None:
    """Returns a classifier for the phrases that mean little to the model, such as "c++"."""
    if understood.issuperset(topic.phrases):
        return None
    keywords, *groups = (
        tuple(phrase for phrase in group if phrase not in understood)
        for group in (topic.keywords, *topic.subtopics.values())
    )
    subtopics = dict(zip(topic.subtopics, groups, strict=True))
    return KeywordClassifier(Topic(topic.name, keywords, subtopics))

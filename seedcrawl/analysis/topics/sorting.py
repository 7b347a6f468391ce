"""Sorts pages and short texts into discovered sub-topics, and leaves their relevance alone."""

import struct
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from seedcrawl.analysis.topics.judgement import (
    RELEVANCE_THRESHOLD,
    SHORT_TEXT_CHARACTERS,
    Classifier,
    Evidence,
    Floats,
    Grounds,
    Judgement,
    TextScores,
)
from seedcrawl.analysis.topics.keywords import KeywordClassifier
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.analysis.topics.vectors import unit_rows

_RUNNER_UP_SHARE = 0.45  # Below a half, so that a text matches only its best sub-topic.
_SHARPNESS = 10
_CLEARLY_REJECTED = 0.1  # How much nearer a short text must be to a rejected sub-topic.


def position_of(
    classifier: Classifier, title: str, text: str, vector: Floats | None = None
) -> Floats:
    """Returns the row by which a text is clustered and sorted, even if it is off topic."""
    if vector is None and classifier.vectors:
        vector = classifier.vectors.sentences.embed_page(title, text)
    return position(classifier.examine(title, text, vector))


def position(page: Evidence) -> Floats:
    """Returns the row by which a page is clustered and sorted."""
    return page.words if page.vector is None else np.concatenate([page.words, page.vector])


def sentence_vectors(rows: Floats) -> Floats:
    """Returns the part of each position that is from the sentence model, if there is a model."""
    return rows[:, rows.shape[1] // 2 :]


def packed_centre(rows: Floats) -> bytes:
    """Returns the mean of some positions, as a cluster stores it."""
    mean = rows.mean(axis=0)
    largest = np.abs(mean).max() or np.float32(1)
    rounded = np.rint(mean * 127 / largest).astype(np.int8)
    return struct.pack("<f", largest / 127) + bytes(rounded)


def unpacked_centre(centre: bytes) -> Floats:
    scale = np.nan_to_num(np.frombuffer(centre[:4].ljust(4), "<f4"))
    row: Floats = np.frombuffer(centre[4:], np.int8) * scale
    return row


class Centres:
    """Finds the centre in whose direction a row lies, seen from the middle of them all."""

    def __init__(self, centres: Floats, middle: Floats | None = None) -> None:
        self._middle = centres.mean(axis=0) if middle is None else middle
        self._directions = unit_rows(centres - self._middle)

    def nearness(self, rows: Floats) -> Floats:
        """Returns a column for each centre. Rows that lack the sentence vector go by the rest."""
        width = rows.shape[1]
        centred = rows - self._middle[:width]
        # einsum, unlike `@`, never wakes BLAS's threads, which spin between calls.
        nearness: Floats = np.einsum("nd,cd->nc", centred, self._directions[:, :width])
        return nearness

    def nearest(self, rows: Floats) -> NDArray[np.intp]:
        return np.asarray(self.nearness(rows).argmax(axis=1))


def successors(earlier: Topic | None, topic: Topic) -> dict[str, str | None]:
    """Returns what became of the discovered sub-topics that changed. None means rejected."""
    before, after = earlier and earlier.discovered, topic.discovered
    if not (earlier and before and after):
        return {}
    centres = [cluster.centre for cluster in after.clusters]
    owners, names = after.owners(topic.subtopics), {}
    for name, cluster in zip(before.owners(earlier.subtopics), before.clusters, strict=True):
        if name is None or name in names:
            continue
        if cluster.centre in centres:
            names[name] = owners[centres.index(cluster.centre)]
        elif {len(centre) for centre in centres} == {len(cluster.centre)}:
            rows = np.array([unpacked_centre(centre) for centre in (cluster.centre, *centres)])
            names[name] = owners[Centres(rows[1:]).nearest(rows[:1])[0]]
    return {old: new for old, new in names.items() if new != old}


def unused_name(name: str, topic: Topic) -> str:
    """Returns a rejected cluster's name, made to differ from those of the sub-topics."""
    while name in topic.subtopics:
        name += " (old)"
    return name


def without_sorting(classifier: Classifier) -> Classifier:
    return classifier.plain if isinstance(classifier, SortingClassifier) else classifier


class Rejected(Judgement):
    """The judgement of a page whose only sub-topic is one that the user has rejected."""


class Sorter:
    """Finds the nearest of a topic's discovered sub-topics, or of those that it has rejected."""

    def __init__(self, topic: Topic, plain: Classifier) -> None:
        assert topic.discovered
        self.wanted = frozenset(topic.subtopics)
        self._vectors = plain.vectors
        clusters = topic.discovered.clusters
        owners = topic.discovered.owners(topic.subtopics)
        # A sub-topic that the user has added has only its phrases to go by.
        added = {name: phrases for name, phrases in topic.subtopics.items() if name not in owners}
        self._names = [
            owner or unused_name(cluster.name, topic)
            for owner, cluster in zip(owners, clusters, strict=True)
        ] + list(added)
        self._members = np.array(
            [[own == name for own in self._names] for name in topic.subtopics], np.bool_
        ).reshape(len(topic.subtopics), len(self._names))
        phrases = [*(cluster.phrases for cluster in clusters), *added.values()]
        centres = np.array([position_of(plain, "", ", ".join(each)) for each in phrases])
        for row, cluster in enumerate(clusters):
            centre = unpacked_centre(cluster.centre)
            if centre.shape == centres[row].shape and topic.discovered.model == plain.name:
                centres[row] = centre
        self._centres = Centres(centres, centres[: len(clusters)].mean(axis=0))
        numbered = {str(number): each for number, each in enumerate(phrases)}
        self._by_phrases = KeywordClassifier(Topic(topic.name, topic.keywords, numbered))

    def subtopic_of(self, page: Evidence) -> str:
        return self._names[int(self._centres.nearest(position(page)[None])[0])]

    def sort_texts(self, texts: Sequence[str]) -> tuple[Floats, NDArray[np.bool_]]:
        """Returns each text's fit to the sub-topics, 1 for its best, and whether it is rejected."""
        if self._vectors is None:
            nearness = self._by_phrases.score_texts(texts).by_subtopic
        else:
            rows, *_ = self._vectors.embed_short([text[:SHORT_TEXT_CHARACTERS] for text in texts])
            nearness = self._centres.nearness(rows) * rows.any(axis=1, keepdims=True)
        wanted = np.where(self._members, nearness[:, None, :], np.float32(-2)).max(axis=2)
        best = wanted.max(axis=1, initial=-2, keepdims=True)
        shares = _RUNNER_UP_SHARE * np.exp(_SHARPNESS * (wanted - best))
        # A text with no telling word is equally near to all, and so belongs to none.
        shares[(wanted == best) & (best != 0)] = 1
        return shares, nearness.max(axis=1) > best[:, 0] + _CLEARLY_REJECTED


class SortingClassifier:
    """Gives each page that a classifier of the plain topic passes one discovered sub-topic."""

    def __init__(self, plain: Classifier, topic: Topic) -> None:
        self.plain = plain
        self.name, self.vectors, self.fingerprint = plain.name, plain.vectors, plain.fingerprint
        self.sort_as(topic)

    def sort_as(self, topic: Topic) -> None:
        """Uses this topic's discovered sub-topics from now on, if it has any."""
        self.sorter = Sorter(topic, self.plain) if topic.discovered else None
        self.topic = self.plain.topic.continuing(topic)

    def examine(self, title: str, text: str, vector: Floats | None = None) -> Evidence:
        return self.plain.examine(title, text, vector)

    def judge(self, evidence: Evidence, threshold: float = RELEVANCE_THRESHOLD) -> Judgement:
        return self._sorted(self.plain.judge(evidence, threshold), evidence, threshold)

    def learn(self, pages: Iterable[Evidence]) -> None:
        self.plain.learn(pages)

    def judge_each(
        self, pages: Sequence[Evidence], threshold: float = RELEVANCE_THRESHOLD
    ) -> list[Judgement]:
        judged = zip(self.plain.judge_each(pages, threshold), pages, strict=True)
        return [self._sorted(judgement, page, threshold) for judgement, page in judged]

    def judge_page(
        self, title: str, text: str, threshold: float = RELEVANCE_THRESHOLD
    ) -> Judgement:
        return self.judge(self.examine(title, text), threshold)

    def judge_all(
        self, pages: Sequence[Evidence], threshold: float = RELEVANCE_THRESHOLD
    ) -> list[Judgement]:
        judged = zip(self.plain.judge_all(pages, threshold), pages, strict=True)
        return [self._sorted(judgement, page, threshold) for judgement, page in judged]

    def relevances(
        self, pages: Sequence[Evidence], answers: Mapping[int, bool] | None = None
    ) -> Floats:
        return self.plain.relevances(pages, answers)

    def questions(
        self,
        pages: Sequence[Evidence],
        answers: Mapping[int, bool],
        count: int,
        among: Iterable[int] | None = None,
    ) -> list[int]:
        if sorter := self.sorter:
            rows = range(len(pages)) if among is None else among
            among = [row for row in rows if sorter.subtopic_of(pages[row]) in sorter.wanted]
        return self.plain.questions(pages, answers, count, among)

    def score_texts(self, texts: Sequence[str]) -> TextScores:
        """Scores short texts. One that is clearly of a rejected sub-topic is no match."""
        scores = self.plain.score_texts(texts)
        if self.sorter is None:
            return scores
        shares, is_rejected = self.sorter.sort_texts(texts)
        relevance = np.where(is_rejected, scores.relevance * _RUNNER_UP_SHARE, scores.relevance)
        return TextScores(relevance, relevance[:, None] * shares)

    def explain_page(self, title: str, text: str, relevance: float | None = None) -> Grounds:
        return self.plain.explain_page(title, text, relevance)

    def _sorted(self, judgement: Judgement, page: Evidence, threshold: float) -> Judgement:
        if self.sorter is None or judgement.relevance < threshold:
            return judgement
        name = self.sorter.subtopic_of(page)
        kind = Judgement if name in self.sorter.wanted else Rejected
        return kind(judgement.relevance, (name,))

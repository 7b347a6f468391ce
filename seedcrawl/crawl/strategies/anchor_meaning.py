"""Reads the most promising anchors with the sentence model, which knows names that its table lacks.

A page may have hundreds of links, and the model has time for a few. So each page earns an
allowance, which goes to the best anchors that are still unread, on whichever page they were. One
far behind the links being fetched is left unread, since reading would seldom lift it that far.
"""

import heapq
from collections import deque
from collections.abc import Sequence
from statistics import median

import numpy as np

from seedcrawl.analysis.topics.subjects import embed_as_subjects, scheme
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.analysis.topics.vectors import WordVectors, unit_rows
from seedcrawl.storage.evidence import Table

# A run starts with no anchor read, so the allowance is high then and falls toward the least.
_FIRST_ALLOWANCE = 20
_LEAST_ALLOWANCE = 3
_PAGES_TO_HALVE = 100
_SHARE_FOR_A_SLOW_MODEL = 0.2
_REMEMBERED = 6000
_MOST_WAITING = 2000
# An anchor is read if its chance is this share of what the latest fetched links had.
_WORTH_READING = 0.4
_LATEST_LINKS, _FEWEST_LINKS = 20, 5

_SAME_SUBJECT = 0.5
_NEAREST_SUBJECTS = 20
_SCORES = 6
_RECENT_PAGES = 400
_NEAREST_PAGES = 3
_RIDGE = 1.0
_USUAL_OUTCOME = 0.35


def mean_of_highest(rows: Table, count: int) -> Table:
    """Returns the mean of each row's highest values, or 0 for a row without any."""
    if not (count := min(count, rows.shape[1])):
        return np.zeros(len(rows), np.float32)
    means: Table = np.partition(rows, -count, axis=1)[:, -count:].mean(axis=1)
    return means


class AnchorMeaning:
    """Gives an anchor that it has read six scores.

    They are its nearness to the whole topic, to its best phrase, to subjects in general, to those
    that are not the topic and to recent on-topic pages, and a regression from fetched pages to
    their outcomes. ``subjects`` has the sentence vectors of the scheme's subjects.
    """

    def __init__(
        self, vectors: WordVectors, subjects: Table, topic: Topic, stored: dict[str, Table]
    ) -> None:
        self._model = vectors.sentences
        self._share = _SHARE_FOR_A_SLOW_MODEL if vectors.multilingual else 1.0
        # What all subjects share says nothing of this one.
        self._middle = subjects.mean(axis=0)
        phrases = [phrase for phrase in topic.phrases if vectors.can_read(phrase)]
        self._phrases = unit_rows(embed_as_subjects(phrases, vectors) - self._middle)
        self._whole = unit_rows(self._phrases.sum(axis=0, keepdims=True))[0]
        nearness = (unit_rows(subjects - self._middle) @ self._phrases.T).max(axis=1)
        self._others = subjects[(scheme().within * nearness).max(axis=1) < _SAME_SUBJECT]
        size = subjects.shape[1]
        self._gram = stored.get("meaning gram", np.zeros((size, size), np.float32))
        self._moments = stored.get("meaning moments", np.zeros(size, np.float32))
        # The vectors of the latest on-topic pages, each times its outcome. They are not stored,
        # so that nothing is left of a page that is forgotten.
        self._pages = np.zeros((0, size), np.float32)
        self._pages_in_run = 0
        self._unlearnt: list[tuple[Table, float]] = []
        self._read: dict[str, Table] = {}
        self._scores: dict[str, Table] = {}
        self._waiting: dict[str, float] = {}
        self._allowance = 0.0
        self._fetched: deque[float] = deque(maxlen=_LATEST_LINKS)
        self.refit()

    def state(self) -> dict[str, Table]:
        self.refit()
        return {"meaning gram": self._gram, "meaning moments": self._moments}

    def learn(self, vector: Table | None, label: str, outcome: float) -> None:
        """Takes in a page, which ``label`` led to."""
        self._unlearnt += [(v, outcome) for v in (vector, self._read.get(label)) if v is not None]
        if vector is not None and outcome >= _USUAL_OUTCOME:
            self._pages = np.vstack([self._pages[1 - _RECENT_PAGES :], outcome * vector])

    def note_fetched(self, chance: float) -> None:
        """Takes in the chance that a fetched link had, without its anchor's meaning."""
        self._fetched.append(chance)

    def add_allowance(self) -> None:
        """Adds what one page earns."""
        falling = _FIRST_ALLOWANCE / (1 + self._pages_in_run / _PAGES_TO_HALVE)
        self._pages_in_run += 1
        self._allowance = self._allowance % 1 + self._share * max(_LEAST_ALLOWANCE, falling)

    def refit(self) -> None:
        if self._unlearnt:
            rows, outcomes = (np.array(p, np.float32) for p in zip(*self._unlearnt, strict=True))
            self._gram += rows.T @ rows
            self._moments += (outcomes - _USUAL_OUTCOME) @ rows
            self._unlearnt = []
        ridge = self._gram + _RIDGE * np.eye(len(self._gram), dtype=np.float32)
        self._direction = np.linalg.solve(ridge, self._moments)
        self._scores.clear()

    def offer(self, labels: Sequence[str], chances: Sequence[float]) -> None:
        """Adds anchors to those that wait, and reads as many of the best as the allowance pays."""
        waiting = self._waiting
        waiting.update(p for p in zip(labels, chances, strict=True) if p[0] not in self._read)
        if len(waiting) > 2 * _MOST_WAITING:
            kept = heapq.nlargest(_MOST_WAITING, waiting, key=waiting.__getitem__)
            waiting = self._waiting = {label: waiting[label] for label in kept}
        is_known = len(self._fetched) >= _FEWEST_LINKS
        bar = _WORTH_READING * median(self._fetched) if is_known else 0.0
        first = heapq.nlargest(int(self._allowance), waiting, key=waiting.__getitem__)
        if not (best := [label for label in first if waiting[label] >= bar]):
            return
        self._allowance -= len(best)
        for label, vector in zip(best, self._model.embed_roughly(best), strict=True):
            del waiting[label]
            self._read[label] = vector
            if len(self._read) > _REMEMBERED:
                del self._read[next(iter(self._read))]

    def score(self, labels: Sequence[str]) -> tuple[list[int], Table]:
        """Returns the indexes of the anchors that have been read, and a row of scores for each."""
        indexes = [index for index, label in enumerate(labels) if label in self._read]
        if new := list({labels[i]: None for i in indexes if labels[i] not in self._scores}):
            anchors = np.array([self._read[label] for label in new])
            centred = unit_rows(anchors - self._middle)
            columns = [
                centred @ self._whole,
                (centred @ self._phrases.T).max(axis=1),
                anchors @ self._middle,
                mean_of_highest(anchors @ self._others.T, _NEAREST_SUBJECTS),
                mean_of_highest(anchors @ self._pages.T, _NEAREST_PAGES),
                anchors @ self._direction,
            ]
            self._scores.update(zip(new, np.column_stack(columns), strict=True))
        return indexes, np.array([self._scores[labels[i]] for i in indexes]).reshape(-1, _SCORES)

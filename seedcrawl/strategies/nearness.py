"""How far an anchor resembles the on-topic pages found so far."""

from collections.abc import Sequence

import numpy as np

from seedcrawl.pages.page import Page
from seedcrawl.strategies.evidence import Table
from seedcrawl.topics.vectors import WordVectors, unit_rows

_LEAD_CHARACTERS = 250
_FEW_PAGES = 3
_SHRINKAGE = 0.003
_RIDGE = 2.0
_USUAL_OUTCOME = 0.35
_BACKGROUND_MEMORY = 0.8
_REMEMBERED_LABELS = 20_000
_SCORES = 4


class Nearness:
    """It comes to know names that the topic's phrases don't. Without a model it is always 0.

    An anchor gets four scores: toward on-topic pages and away from off-topic ones; the same with
    what is common in the queue's anchors discounted; a regression from the pages' titles and
    leads to their outcomes; and the rarity of its rarest word.
    """

    def __init__(self, vectors: WordVectors | None, stored: dict[str, Table]) -> None:
        self._vectors = vectors
        self._rarities: list[float] = vectors.weights.tolist() if vectors else []
        size = vectors.embed([""]).shape[1] if vectors else 1
        shapes = {
            "sums": (2, 2, size),  # By verdict, off or on topic, and by part, title or lead.
            "pages": (2,),
            "page gram": (size, size),
            "moments": (size,),
        }
        self._learnt = {
            k: stored.get(k, np.zeros(shape, np.float32)) for k, shape in shapes.items()
        }
        self._unread: list[tuple[str, str, bool, float]] = []
        self._spread = np.zeros((size, size), np.float32)
        self._centre = np.zeros(size, np.float32)
        self._background = 0.0
        self._scores: dict[str, Table] = {}
        self.refit([])

    def state(self) -> dict[str, Table]:
        self._read_pages()
        return self._learnt

    def learn(self, page: Page, outcome: float) -> None:
        if self._vectors:
            lead = f"{page.title} {page.text[:_LEAD_CHARACTERS]}"
            self._unread.append((page.title, lead, page.kept, outcome))

    def refit(self, sampled_labels: Sequence[str]) -> None:
        """``sampled_labels`` are anchors drawn at random from the queue."""
        self._read_pages()
        mean, covariance = self._read_background(sampled_labels)
        sums, pages, gram, moments = self._learnt.values()
        identity = np.eye(len(mean), dtype=np.float32)
        off_topic, on_topic = sums[:, 1] / (pages + _FEW_PAGES)[:, None]
        contrast = (sums[1] - sums[0] / 2).sum(axis=0) / (2 * pages[1] + 1)
        distinct = np.linalg.solve(covariance + _SHRINKAGE * identity, contrast - mean)
        regression = np.linalg.solve(gram + _RIDGE * identity, moments)
        directions = unit_rows(np.array([on_topic - off_topic, distinct]))
        self._directions = np.vstack([directions, regression]).T
        self._offset = mean @ directions[1]
        self._scores.clear()

    def score(self, labels: Sequence[str]) -> Table:
        vectors = self._vectors
        if vectors is None or not labels:
            return np.zeros((len(labels), _SCORES), np.float32)
        if len(self._scores) > _REMEMBERED_LABELS:
            self._scores.clear()
        if new := list({label: None for label in labels if label not in self._scores}):
            tokens = vectors.tokenize(new)
            rows = np.empty((len(new), _SCORES), np.float32)
            rows[:, :-1] = vectors.embed_tokens(tokens)[0] @ self._directions
            rows[:, 1] -= self._offset
            rows[:, -1] = [max(map(self._rarities.__getitem__, ids), default=0) for ids in tokens]
            self._scores.update(zip(new, rows, strict=True))
        return np.array([self._scores[label] for label in labels])

    def _read_pages(self) -> None:
        if not (self._vectors and self._unread):
            return
        titles, leads, verdicts, outcomes = zip(*self._unread, strict=True)
        self._unread = []
        parts = np.stack([self._vectors.embed(titles), self._vectors.embed(leads)], axis=1)
        sides, rows = np.array(verdicts, np.intp), parts.reshape(-1, parts.shape[2])
        np.add.at(self._learnt["sums"], sides, parts)
        np.add.at(self._learnt["pages"], sides, 1)
        self._learnt["page gram"] += rows.T @ rows
        self._learnt["moments"] += (np.repeat(outcomes, 2) - _USUAL_OUTCOME) @ rows

    def _read_background(self, labels: Sequence[str]) -> tuple[Table, Table]:
        """The mean and covariance of the queue's anchors."""
        if self._vectors:
            anchors = self._vectors.embed(labels)
            self._spread = _BACKGROUND_MEMORY * self._spread + anchors.T @ anchors
            self._centre = _BACKGROUND_MEMORY * self._centre + anchors.sum(axis=0)
            self._background = _BACKGROUND_MEMORY * self._background + len(anchors)
        weight = max(self._background, 1.0)
        mean = self._centre / weight
        return mean, self._spread / weight - np.outer(mean, mean)

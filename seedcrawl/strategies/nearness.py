"""How much more a link's words resemble the on-topic pages found than the off-topic ones."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seedcrawl.pages.page import Page
from seedcrawl.strategies.evidence import Table
from seedcrawl.topics.vectors import WordVectors, unit_rows

_LEAD_CHARACTERS = 500
_FEW_PAGES = 3


class Nearness:
    """It knows names that the topic's phrases don't. Without a model it is always 0."""

    def __init__(self, vectors: WordVectors | None, stored: Mapping[str, Any] | None) -> None:
        self._vectors = vectors
        self._unread: list[tuple[str, bool]] = []
        size = vectors.embed([""]).shape[1] if vectors else 0
        usable = stored and vectors and stored["model"] == vectors.name
        self._sums = (
            np.array(stored["sums"], np.float32)
            if stored and usable
            else np.zeros((2, size), np.float32)
        )
        self._pages = np.array(stored["pages"]) if stored and usable else np.zeros(2, int)
        self.refit()

    def to_dict(self) -> dict[str, Any]:
        model = self._vectors.name if self._vectors else None
        return {"model": model, "sums": self._sums.tolist(), "pages": self._pages.tolist()}

    def learn(self, page: Page, on_topic: bool) -> None:
        if self._vectors:
            self._unread.append((f"{page.title} {page.text[:_LEAD_CHARACTERS]}", on_topic))

    def refit(self) -> None:
        if self._vectors and self._unread:
            texts, verdicts = zip(*self._unread, strict=True)
            sides = np.array(verdicts, np.intp)
            np.add.at(self._sums, sides, self._vectors.embed(texts))
            np.add.at(self._pages, sides, 1)
            self._unread = []
        off_topic, on_topic = self._sums / (self._pages + _FEW_PAGES).astype(np.float32)[:, None]
        [self._direction] = unit_rows((on_topic - off_topic)[None])

    def score(self, labels: Sequence[str]) -> Table:
        if self._vectors is None:
            return np.zeros(len(labels), np.float32)
        scores: Table = np.einsum("nd,d->n", self._vectors.embed(labels), self._direction)
        return scores

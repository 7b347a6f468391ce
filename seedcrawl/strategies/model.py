"""Predicting from a link's evidence whether its page is on topic."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seedcrawl.strategies.evidence import Cell, Table

FOLDER_SLOTS = 1 << 16

# The weights that a crawl starts with, in the order of ``_features``.
_PRIOR = {
    "bias": -0.3,
    "on-topic parents": 0.1,
    "off-topic parents": -0.1,
    "best anchor": 0.2,
    "url": 0.1,
    "share of parents": 0.1,
    "folder": 0.1,
    "parent worth": 0.2,
    "anchor": 0.3,
    "context": 0.2,
    "hub": 0.2,
    "neighbours": 0.2,
    "nearness": 0.5,
    "in text": 0.0,
    "early": 0.0,
}
# As strong as this many pages, spread over all features.
_PRIOR_STRENGTH = 2.0
# Old pages count for less, since a crawl moves on to other parts of the web.
_MEMORY = 0.999


class LinkModel:
    """Ridge regression toward the prior. It keeps sums, so a refit costs the same at any size."""

    def __init__(self, stored: Mapping[str, Any] | None = None) -> None:
        size = len(_PRIOR)
        self._prior = np.array(list(_PRIOR.values()))
        self._gram = np.array(stored["gram"]) if stored else np.zeros((size, size))
        self._moments = np.array(stored["moments"]) if stored else np.zeros(size)
        # Pages and their summed outcomes, for each hashed host and first folder.
        self._folders = np.zeros((2, FOLDER_SLOTS), np.float32)
        if stored:
            slots, *counts = stored["folders"]
            self._folders[:, slots] = counts
        self.refit()

    def to_dict(self) -> dict[str, Any]:
        slots = np.flatnonzero(self._folders[0])
        return {
            "gram": self._gram.tolist(),
            "moments": self._moments.tolist(),
            "folders": [slots.tolist(), *self._folders[:, slots].round().astype(int).tolist()],
        }

    def learn(self, evidence: Table, outcome: float) -> None:
        [features] = self._features(evidence)
        self._gram = _MEMORY * self._gram + np.outer(features, features)
        self._moments = _MEMORY * self._moments + outcome * features
        self._folders[:, int(evidence[0, Cell.FOLDER])] += (1, outcome)

    def refit(self) -> None:
        ridge = _PRIOR_STRENGTH * np.eye(len(self._prior))
        moments = self._moments + _PRIOR_STRENGTH * self._prior
        self.weights = np.linalg.solve(self._gram + ridge, moments)

    def predict(self, evidence: Table) -> NDArray[np.float64]:
        # einsum, unlike `@`, never wakes BLAS's threads, which spin between calls.
        predicted: NDArray[np.float64] = np.einsum(
            "nf,f->n", self._features(evidence), self.weights
        )
        return predicted

    def _features(self, evidence: Table) -> NDArray[np.float64]:
        features = np.empty((len(evidence), len(_PRIOR)))
        parents = evidence[:, : Cell.PARENT_WORTH]
        pages, outcomes = self._folders[:, evidence[:, Cell.FOLDER].astype(np.intp)]
        features[:, 0] = 1
        features[:, 1:3] = np.log1p(parents) / 2
        features[:, 3:5] = evidence[:, Cell.BEST_ANCHOR : Cell.SUBTOPIC_STRENGTH]
        features[:, 5] = np.sqrt(evidence[:, Cell.SHARE_OF_PARENT])
        features[:, 6] = (outcomes - pages / 2) / (pages + 4)
        sightings = np.maximum(parents.sum(axis=1, keepdims=True), 1)
        features[:, 7:] = evidence[:, Cell.PARENT_WORTH : Cell.SHARE_OF_PARENT] / sightings
        return features

"""Facility location: how much a new pick would add to how well candidates are represented."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from seedcrawl.seeds.candidates import Candidates
from seedcrawl.seeds.signals import Nodes, incidence
from seedcrawl.seeds.text import url_words, word_set
from seedcrawl.topics.vectors import WordVectors

_PAIRS_PER_BLOCK = 1_000_000
_MEANING_SHARE = 0.5


class Similarity:
    """The cosine of two candidates' tf-idf vectors, averaged with their meanings' if known."""

    def __init__(self, candidates: Candidates, vectors: WordVectors | None) -> None:
        texts = [item.text or " ".join(url_words(item.url)) for item in candidates]
        self._words = _tf_idf(texts)
        self._meanings = vectors.embed(texts) if vectors is not None else None

    def table(self, rows: Nodes, columns: Nodes) -> NDArray[np.uint8]:
        """Similarities from 0 to 255. Whole numbers keep sums exact as picks come and go."""
        table = np.empty((len(rows), len(columns)), np.uint8)
        words = self._words[columns].T.tocsr()
        meanings = None if self._meanings is None else self._meanings[columns].T
        step = max(1, _PAIRS_PER_BLOCK // len(columns))
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            cosines = (self._words[block] @ words).toarray()
            if self._meanings is not None and meanings is not None:
                cosines += _MEANING_SHARE * (self._meanings[block] @ meanings - cosines)
            table[start : start + step] = np.clip(cosines, 0, 1) * 255 + 0.5
        return table


class Coverage:
    """How well picks represent some candidates, given a table of those by possible picks.

    ``gains`` holds, for each column, how much picking it would raise the sum over rows of the
    similarity to the nearest pick.
    """

    def __init__(self, table: NDArray[np.uint8]) -> None:
        self._table = table
        self._picks: list[int] = []
        self._nearest = np.zeros(len(table), np.uint8)
        self.gains: NDArray[np.int64] = table.sum(axis=0, dtype=np.int64)

    def __len__(self) -> int:
        return len(self._table)

    def improved_by(self, column: int) -> int:
        """How many rows are nearer to this column than to any pick."""
        return int((self._table[:, column] > self._nearest).sum())

    def add(self, column: int) -> None:
        self._picks.append(column)
        self._update(np.maximum(self._nearest, self._table[:, column]))

    def remove(self, column: int) -> None:
        self._picks.remove(column)
        self._update(self._table[:, self._picks].max(axis=1, initial=0))

    def _update(self, nearest: NDArray[np.uint8]) -> None:
        changed = np.flatnonzero(nearest != self._nearest)
        rows = self._table[changed]
        self.gains += _excess(rows, nearest[changed]) - _excess(rows, self._nearest[changed])
        self._nearest = nearest


def _excess(rows: NDArray[np.uint8], floors: NDArray[np.uint8]) -> NDArray[np.int64]:
    """For each column, the sum of how far it rises above each row's floor."""
    raised: NDArray[np.int64] = np.maximum(rows, floors[:, None]).sum(axis=0, dtype=np.int64)
    return raised - int(floors.sum())


def _tf_idf(texts: list[str]) -> csr_array:
    """Unit rows. A word counts once a text, since posts about one link repeat each other."""
    # Sorting fixes the order of the sums, and so their rounding, in every process.
    present, _ = incidence([sorted(word_set(text)) for text in texts])
    rarity = 1 + np.log((1 + len(texts)) / (1 + present.sum(axis=0)))
    weighted = present @ diags_array(rarity)
    lengths = np.sqrt(weighted.power(2).sum(axis=1))
    return csr_array(diags_array(1 / np.maximum(lengths, 1)) @ weighted, dtype=np.float32)

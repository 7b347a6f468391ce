"""Boosted decision trees, evaluated in NumPy for all of a page's blocks at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from seedcrawl.extract.main_text.groups import Floats, Indexes

Rows = NDArray[np.int16]
"""A row for each feature, and a column for each block."""
Bits = NDArray[np.uint64]
"""Sets of blocks, each as a string of bits along the last axis."""

LEAVES = 32
# Small arrays stay in the processor's cache.
_COLUMNS_AT_ONCE = 256
_TESTS_AT_ONCE = 512


@dataclass(frozen=True, kw_only=True)
class Forest:
    """A set of decision trees whose values add up to log odds.

    Test ``t`` passes where row ``rows[t]`` is above ``thresholds[t]``.

    ``values`` has a row for each tree, and ``tests`` and ``sources`` a column. Split ``s`` moves
    what is in leaf ``sources[s]`` and passes test ``tests[s]`` into a new leaf, ``s + 1``. That is
    how LightGBM grows a tree.
    """

    rows: NDArray[np.int16]
    thresholds: NDArray[np.int16]
    tests: NDArray[np.int32]
    sources: NDArray[np.int8]
    values: NDArray[np.float32]

    def chances(self, features: Rows) -> Floats:
        """Returns the probability for each column of the features."""
        starts = range(0, features.shape[1], _COLUMNS_AT_ONCE)
        odds = [self._log_odds(features[:, start : start + _COLUMNS_AT_ONCE]) for start in starts]
        chances: Floats = 1 / (1 + np.exp(-np.concatenate(odds, dtype=float)))
        return chances

    def _log_odds(self, features: Rows) -> Floats:
        """Returns the sum of the trees' values for each block.

        With sets of blocks as bits, one operation moves 64 blocks in every tree.
        """
        count, trees = features.shape[1], len(self.values)
        passing = self._passing(features).take(self.tests, axis=0)
        parents, leaves = self._nodes
        nodes = np.empty((2 * LEAVES - 1, trees, passing.shape[-1]), dtype=np.uint64)
        in_a_row = nodes.reshape(-1, passing.shape[-1])
        nodes[0] = ~np.uint64(0)
        for parent, passes, left, right in zip(
            parents, passing, nodes[1::2], nodes[2::2], strict=True
        ):
            there = in_a_row.take(parent, axis=0)
            np.bitwise_and(there, passes, out=right)
            np.bitwise_xor(there, right, out=left)
        places = _leaf_numbers(in_a_row.take(leaves, axis=0), count).astype(np.intp)
        places += np.arange(0, trees * LEAVES, LEAVES)[:, None]
        odds: Floats = self.values.take(places).sum(axis=0)
        return odds

    def _passing(self, features: Rows) -> Bits:
        """Returns the blocks that pass each test."""
        count = features.shape[1]
        padded = np.zeros((len(features), -(-count // 64) * 64), dtype=np.int16)
        padded[:, :count] = features
        parts = (slice(n, n + _TESTS_AT_ONCE) for n in range(0, len(self.rows), _TESTS_AT_ONCE))
        passed = [
            np.packbits(padded.take(self.rows[part], axis=0) > self.thresholds[part, None])
            for part in parts
        ]
        return np.concatenate(passed).view(np.uint64).reshape(len(self.rows), -1)

    @cached_property
    def _nodes(self) -> tuple[Indexes, Indexes]:
        """The node that each split divides, and the node that each leaf ends up as.

        Split ``s`` makes nodes ``2s + 1`` and ``2s + 2``. Node ``n`` of all trees comes before
        node ``n + 1`` of any.
        """
        trees = np.arange(len(self.values))
        parents, leaves = [], np.zeros((LEAVES, len(trees)), dtype=np.int64)
        for split, sources in enumerate(self.sources):
            parents.append(leaves[sources, trees])
            leaves[sources, trees], leaves[split + 1] = 2 * split + 1, 2 * split + 2
        return np.array(parents) * len(trees) + trees, leaves * len(trees) + trees


def _leaf_numbers(leaves: Bits, count: int) -> NDArray[np.uint8]:
    """Turns the blocks of each leaf into the leaf of each block, from its highest bit down."""
    numbers = np.zeros((leaves.shape[1], count), dtype=np.uint8)
    while half := len(leaves) // 2:
        with_bit = np.bitwise_or.reduce(leaves[half:]).view(np.uint8)
        numbers += numbers
        numbers += np.unpackbits(with_bit, axis=1, count=count)
        leaves = leaves[:half] | leaves[half:]
    return numbers

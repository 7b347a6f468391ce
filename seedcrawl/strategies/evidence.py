"""What the sightings of a link add up to. The frontier stores it with the queued URL."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float32]


class Cell(IntEnum):
    """A row of evidence. The first group is summed over sightings, and the second is the best."""

    ON_TOPIC_PARENTS = 0
    OFF_TOPIC_PARENTS = 1
    PARENT_WORTH = 2
    ANCHOR = 3
    CONTEXT = 4
    HUB = 5
    NEIGHBOURS = 6
    NEARNESS = 7
    IN_TEXT = 8
    EARLY = 9
    SHARE_OF_PARENT = 10

    BEST_ANCHOR = 11
    URL = 12
    SUBTOPIC_STRENGTH = 13

    SUBTOPIC = 14
    FOLDER = 15


_SUMMED = slice(Cell.BEST_ANCHOR)
_BEST = slice(Cell.BEST_ANCHOR, Cell.SUBTOPIC)
_STORED = np.dtype("<f4")
_NONE = bytes(len(Cell) * _STORED.itemsize)


def blank(rows: int) -> Table:
    return np.zeros((rows, len(Cell)), np.float32)


def unpack(stored: Sequence[bytes | None]) -> Table:
    joined = b"".join(row or _NONE for row in stored)
    return np.frombuffer(joined, _STORED).reshape(-1, len(Cell))


def pack(table: Table) -> list[bytes]:
    joined, size = table.astype(_STORED).tobytes(), len(_NONE)
    return [joined[start : start + size] for start in range(0, len(joined), size)]


def merge(earlier: Table, sighting: Table) -> Table:
    merged = sighting.copy()
    merged[:, _SUMMED] += earlier[:, _SUMMED]
    np.maximum(merged[:, _BEST], earlier[:, _BEST], out=merged[:, _BEST])
    surer = earlier[:, Cell.SUBTOPIC_STRENGTH] > sighting[:, Cell.SUBTOPIC_STRENGTH]
    merged[surer, Cell.SUBTOPIC] = earlier[surer, Cell.SUBTOPIC]
    return merged

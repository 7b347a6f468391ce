"""Tells whether a page says anything that its site has not said already."""

import re
import zlib
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from seedcrawl.analysis.duplicates import runs_of
from seedcrawl.core.words import word_hashes

_WIDTH = 3
_NEW_WORDS = 8
# One changed word would spoil every run of three in so short a text.
_SHORT, _SHORT_WIDTH = 12, 2
_RUNS_PASSED_ON = 1000
_MOST_WORDS = 20_000
_SLOT_BITS = 24
# A slot that another run filled makes three words look old, so few slots may be filled.
_MOST_FILLED = (1 << _SLOT_BITS) // 8
_WORD_BITS = 20
_WORD_SHIFT = np.uint64(64 - _WORD_BITS)
_MIX = np.uint64(0x9E3779B97F4A7C15)
# What a server makes up for each request: a UUID, a long hex or decimal number, or a stopwatch's.
_STAMP = re.compile(
    r"""\b(?: [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12} | [0-9a-f]{12,} | \d{10,}(?:\.\d+)?
        | \d+\.\d{3,}\ ?(?:m?s|sec|seconds) | \d{4}-\d\d-\d\d[T\ ][\d:.]{8,}Z? )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_STAMPS_AT_AN_END = 6
_END = 400


def without_stamps(text: str) -> str:
    """Masks made-up numbers at the start and end of a text, unless so many that they are data."""
    ends = [text[:_END], text[_END:][-_END:]]
    for place, end in enumerate(ends):
        plain, stamps = _STAMP.subn("0", end)
        if stamps <= _STAMPS_AT_AN_END:
            ends[place] = plain
    return ends[0] + text[_END:-_END] + ends[1]


class Novelty:
    """Remembers recent runs of three words, by site, in fixed memory.

    A word is old if it lies in a run that was seen before. Parts of dates count as one word. So
    a calendar and the same products in another order bring nothing new.
    """

    def __init__(self) -> None:
        self._seen = np.zeros(1 << _SLOT_BITS, np.bool_)
        self._filled = 0
        numbers = " ".join(
            [*map(str, chain(range(61), range(1900, 2200))), *map("0{}".format, range(10))]
        )
        self._is_date_part = np.zeros(1 << _WORD_BITS, np.bool_)
        self._is_date_part[word_hashes(numbers) >> _WORD_SHIFT] = True

    def read(self, site: str, words: NDArray[np.uint64]) -> tuple[float, bytes]:
        """Returns the share of the words that are new, or 0 if they are too few to count.

        With it comes the start of the wording, for another process to ``remember``.
        """
        words = words[:_MOST_WORDS]
        if not len(words):
            return 0.0, b""
        words = words * ~self._is_date_part[(words >> _WORD_SHIFT).astype(np.intp)]
        width = _WIDTH if len(words) > _SHORT else _SHORT_WIDTH
        runs = runs_of(words, width) ^ np.uint64(zlib.crc32(site.encode()))
        slots = ((runs * _MIX) >> np.uint64(64 - _SLOT_BITS)).astype(np.intp)
        seen = self._seen[slots]
        self._remember(slots, len(slots) - int(np.count_nonzero(seen)))
        new_words = int((np.convolve(seen, np.ones(min(width, len(words)))) == 0).sum())
        enough = min(_NEW_WORDS, max(_WIDTH + 1, len(words) / 2), len(words))
        wording = slots[:_RUNS_PASSED_ON].astype("<u4").tobytes()
        return new_words / len(words) if new_words >= enough else 0.0, wording

    def remember(self, wording: bytes) -> None:
        if wording:
            slots = np.frombuffer(wording, "<u4").astype(np.intp)
            self._remember(slots, len(slots) - int(self._seen[slots].sum()))

    def _remember(self, slots: NDArray[np.intp], new: int) -> None:
        self._filled += new
        if self._filled > _MOST_FILLED:
            self._seen[:] = False
            self._filled = new
        self._seen[slots] = True

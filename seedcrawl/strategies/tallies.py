"""What became of the links of each recent page, and of those into each folder. Both are bounded."""

import zlib

import numpy as np
from numpy.typing import NDArray

from seedcrawl.strategies.evidence import HUBS, Cell, Table

_FOLDER_SLOTS = 1 << 14
_RECENT_PAGES = 1 << 12
# A page's number must be exact as a 32-bit float.
_PAGE_NUMBERS = 1 << 24


def folder_of(url: str) -> int:
    """The slot of the URL's host and first folder."""
    _, _, host, first, *deeper = url.partition("?")[0].split("/", 4)
    return zlib.crc32(f"{host}/{first if deeper else ''}".encode()) % _FOLDER_SLOTS


class Tallies:
    """A hub's credit grows as its links prove on topic, which lifts those still queued."""

    def __init__(self, stored: dict[str, NDArray[np.float32]]) -> None:
        # Pages fetched and pages on topic.
        self._folders = stored.get("folders", np.zeros((2, _FOLDER_SLOTS), np.float32))
        # The page's number, its links, and those that proved on topic.
        self._hubs = stored.get("hubs", np.zeros((3, _RECENT_PAGES), np.float32))

    def state(self) -> dict[str, NDArray[np.float32]]:
        return {"folders": self._folders, "hubs": self._hubs}

    def add_hub(self, page_count: int, links: int, on_topic: float) -> int:
        """Returns the number that the page's links know it by, which is never 0."""
        number = page_count % (_PAGE_NUMBERS - 1) + 1
        self._hubs[:, number % _RECENT_PAGES] = (number, links, on_topic)
        return number

    def learn(self, cells: Table, outcome: float) -> None:
        self._folders[:, int(cells[0, Cell.FOLDER])] += (1, outcome >= 0.5)
        slots, recent = self._hub_slots(cells)
        self._hubs[2, slots[recent]] += outcome

    def score(self, cells: Table) -> Table:
        """For each link, its folder's record and its hubs'."""
        pages, on_topic = self._folders[:, cells[:, Cell.FOLDER].astype(np.intp)]
        slots, recent = self._hub_slots(cells)
        proven = recent * self._hubs[2, slots] / (self._hubs[1, slots] + 5)
        return np.column_stack(
            [(2 * on_topic - pages) / (pages + 8), np.linalg.norm(proven, axis=1)]
        )

    def _hub_slots(self, cells: Table) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        numbers = cells[:, HUBS]
        slots = numbers.astype(np.intp) % _RECENT_PAGES
        return slots, (numbers > 0) & (self._hubs[0, slots] == numbers)

"""Tells the links that a site repeats on page after page, so that they are not scored each time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seedcrawl.core.page import Outlink

_MOST_LINKS = 400_000
_MOST_JOBS = 20_000


class _Menu(NamedTuple):
    """The sorted hashes of a page's links, and for each the pages in a row that had it.

    ``drawbacks`` are those of the first sighting in that row.
    """

    keys: NDArray[np.int64]
    streaks: NDArray[np.int32]
    drawbacks: NDArray[np.int32]


class Menus:
    """Remembers the links of each host's latest page.

    A link that stays from page to page is news on the first, second, fourth, eighth and so on. It
    is also news whenever it is reached in a better way than the frontier has heard of.
    """

    def __init__(self) -> None:
        self._by_host: dict[str, _Menu] = {}
        self._links = 0
        self._jobs: set[int] = set()

    def news(
        self, job_id: int, host: str, links: Sequence[Outlink], drawbacks: NDArray[np.int32]
    ) -> list[int]:
        """Returns the indexes of the links that the frontier has to hear of.

        ``drawbacks`` has a row for each link, of numbers such as its depth, where less is better.
        """
        if not links:
            return []
        # A job that ends a second time was undone, and its links may never have been queued.
        if job_id in self._jobs or len(self._jobs) > _MOST_JOBS:
            self.forget()
        self._jobs.add(job_id)
        keys = np.fromiter(map(hash, links), np.int64, len(links))
        streaks = np.ones(len(links), np.int32)
        if last := self._take(host):
            rows = np.searchsorted(last.keys, keys).clip(max=len(last.keys) - 1)
            stays = (last.keys[rows] == keys) & (last.drawbacks[rows] <= drawbacks).all(axis=1)
            streaks += stays * last.streaks[rows]
            drawbacks = np.where(stays[:, None], last.drawbacks[rows], drawbacks)
        order = keys.argsort()
        self._by_host[host] = _Menu(keys[order], streaks[order], drawbacks[order])
        self._links += len(links)
        while self._links > _MOST_LINKS:
            self._take(next(iter(self._by_host)))
        is_power_of_two = streaks & (streaks - 1) == 0
        return np.flatnonzero(is_power_of_two).tolist()

    def forget(self) -> None:
        """Makes every link news again. Call it if endings may not have reached the frontier."""
        self._by_host, self._links, self._jobs = {}, 0, set()

    def _take(self, host: str) -> _Menu | None:
        if menu := self._by_host.pop(host, None):
            self._links -= len(menu.keys)
        return menu

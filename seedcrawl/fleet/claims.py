"""Asking the shared index whether a page repeats one that any worker has kept."""

import asyncio
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seedcrawl.dedup.index import Original
from seedcrawl.dedup.sketch import SAMPLE_SIZE, Signature, sample_of, shingles_of, signature_of
from seedcrawl.fleet.ledger import SharedLedger
from seedcrawl.frontier.redis.calls import id_bytes, id_number, unread
from seedcrawl.frontier.redis.scripts import Call

_ASK_AGAIN_SECONDS = (0.02, 0.5)


class UndecidedError(Exception):
    """The page's lease is lost, or the worker is stopping. Its URL will be fetched again."""


def described(words: NDArray[np.uint64]) -> tuple[Signature, dict[str, Any]]:
    """A text's signature, and what the shared index needs to know of it."""
    shingles = shingles_of(words)
    signature = signature_of(shingles)
    return signature, {"bands": list(map(id_bytes, signature.bands)), "sample": sample_of(shingles)}


class Claims:
    def __init__(self, ledger: SharedLedger, threshold: float) -> None:
        self._ledger = ledger
        self._threshold = threshold

    async def claim(self, page_id: int, words: NDArray[np.uint64]) -> Original | Signature | None:
        """As ``DuplicateIndex.claim``. It waits for an original that is not stored yet."""
        if not len(words):
            return None
        signature, page = described(words)
        pause, longest = _ASK_AGAIN_SECONDS
        while (verdict := await self._ask(page | {"id": id_bytes(page_id)}))[0] == b"undecided":
            await asyncio.sleep(pause := min(longest, 2 * pause))
        if verdict[0] == b"lost":
            raise UndecidedError
        return (
            signature if verdict[0] == b"original" else Original(id_number(verdict[1]), verdict[2])
        )

    def _ask(self, page: dict[str, Any]) -> asyncio.Future[list[Any]]:
        args = {"page": page, "threshold": self._threshold, "sample_size": SAMPLE_SIZE}
        return self._ledger.ask(Call("claim", args, unread))

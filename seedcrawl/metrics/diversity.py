"""How evenly pages spread over sub-topics.

Each function takes the number of pages in every sub-topic, empty ones included, and returns
None where its figure is undefined.
"""

import math
from collections.abc import Iterable


def shannon(counts: Iterable[int]) -> float | None:
    """The entropy of the shares in nats: 0 when one sub-topic has every page."""
    shares = _shares(counts)
    return math.fsum(share * math.log(1 / share) for share in shares) if shares else None


def evenness(counts: Iterable[int]) -> float | None:
    """Shannon's index over its greatest possible value: 1 when all shares are equal."""
    counts = list(counts)
    entropy = shannon(counts)
    if entropy is None or len(counts) < 2:
        return None
    return min(1.0, entropy / math.log(len(counts)))


def simpson(counts: Iterable[int]) -> float | None:
    """The chance that two pages drawn with replacement share a sub-topic: lower is more diverse."""
    shares = _shares(counts)
    return math.fsum(share * share for share in shares) if shares else None


def _shares(counts: Iterable[int]) -> list[float]:
    occupied = [count for count in counts if count > 0]
    total = sum(occupied)
    return [count / total for count in occupied]

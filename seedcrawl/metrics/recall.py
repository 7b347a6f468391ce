"""Estimating how much of a topic was found."""

from typing import NamedTuple


class Population(NamedTuple):
    """An estimate of how many pages there are, with its 95% interval."""

    size: float
    low: float
    high: float


def population_from_overlap(first: int, second: int, both: int) -> Population | None:
    """Chapman's capture-recapture estimate. None without an overlap, which gives no bound."""
    if not both:
        return None
    size = (first + 1) * (second + 1) / (both + 1) - 1
    variance = (first + 1) * (second + 1) * (first - both) * (second - both)
    margin = 1.96 * (variance / ((both + 1) ** 2 * (both + 2))) ** 0.5
    return Population(size, max(first + second - both, size - margin), size + margin)

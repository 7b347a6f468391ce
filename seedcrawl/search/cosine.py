"""tf-idf cosine. A term weighs (1 + ln tf) * (1 + ln((1 + N) / (1 + df))), in page and query."""

import math
from collections import Counter
from collections.abc import Callable, Iterable

Vector = dict[str, float]


def unit_vector(terms: Iterable[str], pages: int, pages_with: Callable[[str], int]) -> Vector:
    """A term that no page has is left out."""
    weights = {
        term: (1 + math.log(count)) * (1 + math.log((1 + pages) / (1 + frequency)))
        for term, count in Counter(terms).items()
        if (frequency := pages_with(term))
    }
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}


def cosine(query: Vector, page: Vector) -> float:
    return sum(weight * page.get(term, 0.0) for term, weight in query.items())

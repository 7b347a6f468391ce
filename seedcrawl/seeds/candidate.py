"""A URL that might become a seed, with what its posts say about it."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

# Bounds on what one viral link may cost. Later posts are only counted.
MAX_POSTS = 500
MAX_TEXTS = 50


@dataclass(slots=True, eq=False)
class Candidate:
    """One URL. ``scores`` is the mean over ``texts`` of relevance, then of each sub-topic."""

    url: str
    site: str | None
    scores: NDArray[np.float32]
    post_count: int = 0
    texts: list[str] = field(default_factory=list)
    authors: set[str] = field(default_factory=set)
    times: list[datetime] = field(default_factory=list)
    locations: set[str] = field(default_factory=set)

    @property
    def text(self) -> str:
        """The distinct texts of its posts, without links and @handles."""
        return "\n".join(self.texts)

    @property
    def relevance(self) -> float:
        return float(self.scores[0])

    @property
    def by_subtopic(self) -> NDArray[np.float32]:
        return self.scores[1:]

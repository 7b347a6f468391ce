"""Which of a topic's sub-topics a page is most about."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seedcrawl.topics.judgement import Floats
from seedcrawl.topics.vectors import PageVectors, WordVectors, unit_rows

_NAME_SHARE = 0.8  # A name says what kind of thing is meant, where phrases give instances of it.
_FITTING_NAME = 0.3  # A name less like its phrases than this, such as "part one", counts less.
_COSINE_WEIGHT = 20
_VOTE_POWER = 4
_VOTE_FLOOR = 0.1


class SubtopicRanker:
    """Joins the cosine of a page's opening with a vote of its tokens."""

    def __init__(
        self,
        names: Sequence[str],
        members: NDArray[np.bool_],
        phrases: Floats,
        centres: Floats,
        vectors: WordVectors,
    ) -> None:
        """Row 0 of `members` and of `centres` is for the topic's keywords."""
        named = vectors.embed([name if vectors.can_read(name) else "" for name in names])
        fit = np.clip(np.einsum("sd,sd->s", named, centres[1:]) / _FITTING_NAME, 0, 1)
        self._targets = unit_rows(centres[1:] + _NAME_SHARE * fit[:, None] * named)

        # "Musical style" and "musical instrument" differ only once the music is taken out.
        shared = unit_rows(members[:1] @ phrases)
        similarities = vectors.token_similarities(unit_rows(phrases - phrases @ shared.T * shared))
        self._votes = np.zeros((len(vectors.weights), len(names)), np.float32)
        for column, group in enumerate(members[1:]):
            self._votes[:, column] = similarities[group].max(axis=0, initial=0) ** _VOTE_POWER

    def shares(self, page: PageVectors) -> Floats:
        """How likely each sub-topic is to be the page's first."""
        votes = np.einsum("t,ts->s", page.lead_weights, self._votes[page.tokens])
        cosines = np.einsum("sd,d->s", self._targets, page.lead)
        odds = np.exp(_COSINE_WEIGHT * cosines) * (votes / (votes.sum() + 1e-9) + _VOTE_FLOOR)
        shares: Floats = odds / odds.sum()
        return shares

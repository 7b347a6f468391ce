"""Adjusts a page's log odds by the rest of its collection: the surest pages, and its neighbours."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from seedcrawl.analysis.topics.combiner import Signals, as_matrix, combine
from seedcrawl.analysis.topics.judgement import Evidence, Floats
from seedcrawl.analysis.topics.vectors import unit_rows
from seedcrawl.core.logistic import expit

_MOST_WITNESSES = 3000  # Every page is compared with each.
_BATCH = 1000
_SAME_PAGE = 0.97  # Neither a page nor its copies may vouch for it.
_NEIGHBOURS = 8
_NOT_A_NEIGHBOUR = 0.2
_UNRELATED = 0.1
_FEW_PAGES = 3
_SURE_LOG_ODDS = 6
_MOST_SHIFT = 4
_MOST_DROP = 0.5  # As a share of the log odds that the best few pages reach.


class Feedback:
    """What a collection says of a page. The fewer pages it has, the less it says.

    It is drawn once, from the pages' own log odds and never from adjusted ones, so it can't drift.
    """

    def __init__(self, pages: Iterable[Evidence]) -> None:
        self.witnesses = witnesses = _sample(filter(has_say, pages))
        self._positions = positions(witnesses) if witnesses else None
        self._log_odds = _bounded(witnesses)
        self._wording = _wording(witnesses)
        # Under a name that no page fits surely, every page looks like a near miss. Dropping them
        # all would lose the topic, so only pages that are sure themselves can push others down.
        best = sorted(page.log_odds for page in witnesses)[-_FEW_PAGES:]
        self._most_drop = _MOST_DROP * max(min(best, default=0), 0)

    def log_odds(self, pages: Sequence[Evidence], weights: Floats | None) -> Floats:
        """Returns the pages' adjusted log odds."""
        log_odds = np.array([page.log_odds for page in pages], np.float32)
        if weights is not None:
            for rows, signals in self.signals(pages):
                company = signals[:, 0]
                most = _MOST_SHIFT * company**4  # A handful of pages can tip only a close call.
                shifts = (company * combine(signals, weights)).clip(-most, most)
                log_odds[rows] += np.maximum(shifts, -self._most_drop)
        return log_odds

    def signals(self, pages: Sequence[Evidence]) -> Iterator[tuple[list[int], Floats]]:
        """Yields the indexes and the signals of the pages that feedback applies to, in batches."""
        rows = [row for row, page in enumerate(pages) if has_say(page)]
        for start in range(0, 0 if self._positions is None else len(rows), _BATCH):
            batch = rows[start : start + _BATCH]
            yield batch, as_matrix(self._signals([pages[row] for row in batch]))

    @cached_property
    def _cohesion(self) -> np.float32:
        """The mean cosine between the sure pages."""
        sure = expit(self._log_odds) ** 2
        centre = sure @ self._positions / sure.sum()
        return np.float32(centre @ centre)

    def _signals(self, pages: Sequence[Evidence]) -> Signals:
        """The first signal scales the whole shift. None grows with the size of a collection."""
        assert self._positions is not None
        own, chances = _bounded(pages), expit(self._log_odds)
        leads = self._log_odds - own[:, None]
        similarities = positions(pages) @ self._positions.T
        others = (similarities < _SAME_PAGE).astype(np.float32)
        similarities *= others

        count = min(_NEIGHBOURS, len(chances))
        nearest = np.argpartition(-similarities, count - 1, axis=1)[:, :count]
        neighbours = _votes(np.take_along_axis(similarities, nearest, 1) - _NOT_A_NEIGHBOUR)
        region = _votes(similarities - _UNRELATED)

        sure, doubted = chances**2, chances * (1 - chances)
        support = others @ sure
        trust = support / (support + 2)
        to_sure = similarities @ sure / (support + 1e-6) / (self._cohesion + 0.05)
        ahead = (others * (leads > 0)) @ chances / (others @ chances + 1e-6)
        # Where the surest pages name the topic, a neighbour that doesn't is likely a sibling.
        odds = np.exp(self._log_odds)
        usual = odds @ self._wording / odds.sum()
        return {
            "has company": 1 - _FEW_PAGES / (others.sum(axis=1) + _FEW_PAGES),
            "own log odds": own,
            "neighbours' lead": (neighbours * np.take_along_axis(leads, nearest, 1)).sum(axis=1),
            "has a region": region.sum(axis=1),
            "region's lead": (region * leads).sum(axis=1),
            "region on topic": region @ chances,
            "nearest sure page": (similarities * chances).max(axis=1),
            "near the sure": trust * to_sure,
            "near the doubted": trust * (similarities @ doubted) / (others @ doubted + 1e-6),
            "pages ahead": trust * np.log1p(ahead),
            "trust": trust,
            "sure pages": np.log1p(support).clip(0, 4),
            "best odds": np.log1p(others @ odds).clip(0, 10),
            **{f"usual wording {n}": value for n, value in enumerate(usual)},
            **{f"wording {n}": own - usual[n] for n, own in enumerate(_wording(pages).T)},
        }


def _votes(closeness: Floats) -> Floats:
    """Returns weights that sum to nearly 1 where pages are close, and to nearly 0 where none is."""
    votes = np.maximum(closeness, 0) ** 2
    return np.asarray(votes / (votes.sum(axis=1, keepdims=True) + 0.1))


def has_say(page: Evidence) -> bool:
    """Returns whether the page takes part in feedback. A clear miss doesn't."""
    return page.vector is not None and page.log_odds > -_SURE_LOG_ODDS and not page.excluded


def positions(pages: Sequence[Evidence]) -> Floats:
    """Returns unit rows whose cosine is the mean of those by words and by sentences."""
    return unit_rows(
        np.hstack([[page.words for page in pages], np.array([p.vector for p in pages])])
    )


def _sample(pages: Iterable[Evidence]) -> list[Evidence]:
    """Returns the pages with the lowest hashes, so that their order doesn't matter."""
    sample: dict[tuple[int, float], Evidence] = {}
    for page in pages:
        sample[zlib.crc32(page.words.tobytes()), page.log_odds] = page
        if len(sample) > 2 * _MOST_WITNESSES:
            sample = {key: sample[key] for key in sorted(sample)[:_MOST_WITNESSES]}
    return [sample[key] for key in sorted(sample)[:_MOST_WITNESSES]]


def _wording(pages: Sequence[Evidence]) -> Floats:
    return np.array([page.wording for page in pages], np.float32)


def _bounded(pages: Sequence[Evidence]) -> Floats:
    log_odds = np.array([page.log_odds for page in pages], np.float32)
    return log_odds.clip(-_SURE_LOG_ODDS, _SURE_LOG_ODDS)

"""Estimates how fresh a collection's kept pages are."""

from dataclasses import dataclass

import numpy as np

from seedcrawl.core.page import Status
from seedcrawl.crawl.freshness.change_rates import Floats, chance_stale, days_fresh
from seedcrawl.crawl.freshness.watched import last_id_of, watched_pages
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.visits import Visits

# The sample aims at so many kept pages, and makes do with fewer where they are rare among the rest.
_SAMPLE, _SMALLEST_SAMPLE, _MOST_ROWS = 1_500, 300, 7_500
_PRIOR_TEXT_LOST = 0.2


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimates:
    """How fresh the kept pages are likely to be.

    ``visits`` are the revisits that showed a page. With none, the rest is an assumption.

    If ``sampled``, then ``revisited_pages``, ``visits`` and ``changes`` are estimates too.
    """

    freshness: float
    age_days: float
    in_common: float
    embarrassment: float
    pages: int
    revisited_pages: int
    visits: int
    changes: int
    last_visit_at: float | None
    sampled: bool = False


def estimate(collection: Collection, now: float) -> Estimates | None:
    """Estimates freshness from a sample of the pages. Returns None without kept pages."""
    stored = Visits(collection.db)
    with collection.snapshot():
        kept, rows = collection.pages.count(Status.KEPT), collection.pages.count()
        if not kept:
            return None
        share = min(_SAMPLE / kept, max(_MOST_ROWS / rows, _SMALLEST_SAMPLE / kept))
        pages = watched_pages(collection, now, last_id_of(share))
        (revisited, visits, changes), sampled = _counts(stored)
        last_visit_at = stored.last_try_of_kept()
    if not pages.kept.any():
        return None

    stale = chance_stale(pages.rates, pages.hinted_days)
    unhinted = np.maximum(chance_stale(pages.rates, pages.days), 1e-12)
    # A hint moves the chance of a change, and not how long ago one would have been.
    age = np.maximum(pages.days - days_fresh(pages.rates, pages.days), 0) * stale / unhinted
    lost = _text_lost_per_change(pages.text_lost * pages.kept, pages.changed * pages.kept)
    weights = pages.weights * pages.kept
    return Estimates(
        freshness=1 - float(np.average(stale, weights=weights)),
        age_days=float(np.average(age, weights=weights)),
        in_common=1 - float(np.average(stale * lost, weights=weights)),
        embarrassment=float(np.average(stale, weights=pages.openings * pages.kept)),
        pages=kept,
        revisited_pages=min(revisited, kept),
        visits=visits,
        changes=changes,
        last_visit_at=last_visit_at,
        sampled=sampled,
    )


def _counts(visits: Visits) -> tuple[list[int], bool]:
    """Counts pages revisited, visits and changes, and says if they were scaled up from a sample."""
    beyond = visits.nth_page(_MOST_ROWS)
    share = 1.0 if beyond is None else (beyond + 2**63) / 2**64 * _SAMPLE / _MOST_ROWS
    counts = visits.totals_of_kept(last_id_of(share))
    return [round(count / share) for count in counts], beyond is not None


def _text_lost_per_change(lost: Floats, changes: Floats) -> Floats:
    overall = float((lost.sum() + _PRIOR_TEXT_LOST) / (changes.sum() + 1))
    return (lost + overall) / (changes + 1)

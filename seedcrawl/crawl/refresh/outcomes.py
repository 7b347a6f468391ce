"""Counts and reports what came of revisits. The counts are stored, so they cover all workers."""

import shlex
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum

from seedcrawl.core.terminal import counted
from seedcrawl.crawl.summary import explain_assets
from seedcrawl.storage.assets import AssetStore
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.revisits import Backlog
from seedcrawl.storage.visits import Visits

_KEY = "revisit outcomes"
_RETRACTED = "revisit outcomes taken back"
_MOST_RETRACTED = 2000
_PROBLEMS_LISTED = 5


class Outcome(StrEnum):
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    MOVED = "moved"
    GONE = "gone"
    FORBIDDEN = "now forbidden"
    NOT_REACHED = "not reached"


def count_outcome(collection: Collection, outcome: Outcome) -> None:
    collection.remember(_KEY, outcomes_of(collection) + Counter([outcome.value]))


def retract_outcome(collection: Collection, outcome: str, visited_at: float) -> None:
    """Notes that a visit, perhaps an earlier run's, did not reach its page after all."""
    retracted = [*collection.recall(_RETRACTED, []), (outcome, visited_at)]
    collection.remember(_RETRACTED, retracted[-_MOST_RETRACTED:])


def outcomes_of(collection: Collection) -> Counter[str]:
    """Returns the counts over all the refreshes that there have been."""
    return Counter(collection.recall(_KEY, {}))


class RevisitReport:
    """Reports on the revisits from one moment on."""

    def __init__(self, collection: Collection, since: float) -> None:
        self._since = since
        self._earlier = outcomes_of(collection)

    def progress(self, collection: Collection) -> list[str]:
        outcomes = self._outcomes(collection)
        return [
            counted(outcomes.total(), "revisit"),
            f"{outcomes[Outcome.CHANGED]:,} changed",
            f"{len(Backlog(collection.db)):,} to go",
        ]

    def record(self, collection: Collection) -> dict[str, int]:
        outcomes = self._outcomes(collection)
        return {
            "revisits": outcomes.total(),
            **{kind.name.lower(): outcomes[kind] for kind in Outcome},
            "left": len(Backlog(collection.db)),
        }

    def summary(self, collection: Collection) -> str:
        assets = explain_assets(AssetStore(collection.db).counts())
        return "\n".join([*self._lines(collection), *assets])

    def _outcomes(self, collection: Collection) -> Counter[str]:
        outcomes = outcomes_of(collection) - self._earlier
        for outcome, visited_at in collection.recall(_RETRACTED, []):
            if visited_at >= self._since and outcomes[outcome]:
                outcomes[outcome] -= 1
                outcomes[Outcome.NOT_REACHED] += 1
        return +outcomes

    def _lines(self, collection: Collection) -> Iterator[str]:
        outcomes = self._outcomes(collection)
        folder = shlex.quote(str(collection.directory))
        left = len(Backlog(collection.db))
        if outcomes:
            parts = ", ".join(f"{outcomes[kind]:,} {kind}" for kind in Outcome if outcomes[kind])
            yield f"Made {counted(outcomes.total(), 'revisit')}: {parts}."
        elif not left:
            yield f"No page is due. To visit them all anyway: seedcrawl refresh {folder} --all"
        if outcomes[Outcome.NOT_REACHED]:
            yield "Pages that were not reached stay as they are:"
            problems = Visits(collection.db).commonest_problems(self._since, _PROBLEMS_LISTED)
            yield from (f"  {pages:,}: {problem}" for problem, pages in problems)
        if left:
            yield f"Stopped with {counted(left, 'revisit')} to go, which the next refresh makes."
        if outcomes[Outcome.CHANGED]:
            yield f"To see what changed on a page: seedcrawl history {folder} URL"

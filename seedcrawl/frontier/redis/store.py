"""The frontier's contract on Redis, one round trip a call."""

from collections.abc import Iterable, Sequence

from seedcrawl.frontier.jobs import Ending, Job, Kind, Known, Link, Pace
from seedcrawl.frontier.redis import calls
from seedcrawl.frontier.redis.scripts import Scripts


class RedisFrontier:
    """Implements ``Frontier``. A worker's event loop sends the same calls in batches instead."""

    def __init__(self, scripts: Scripts) -> None:
        self._run = scripts.run
        self._name, self._worker = scripts.name, scripts.worker

    def add(self, links: Iterable[Link]) -> None:
        self._run(calls.add(links))

    def add_probes(self, urls: Iterable[str]) -> None:
        self._run(calls.add_owned(Kind.PROBE, urls))

    def add_errand(self, url: str) -> None:
        self._run(calls.add_owned(Kind.ERRAND, [url]))

    def recall(self, ids: Sequence[int]) -> dict[int, Known]:
        return self._run(calls.recall(ids)).known

    def sweep(self, after: int | None, count: int) -> list[int]:
        return self._run(calls.recall((), sample=count)).sample

    def reprioritise(self, merits: Iterable[tuple[int, float]]) -> None:
        self._run(calls.reprioritise(merits))

    def lease(self, count: int, *, errands_only: bool = False) -> list[Job]:
        return self._run(calls.lease(self._name, count, errands_only=errands_only)).jobs

    def hold(self, job: Job) -> None:
        self._run(calls.hold(job, self._worker))

    def pace(self, pace: Pace) -> None:
        self._run(calls.pace([pace]))

    def end(self, job: Job, ending: Ending) -> None:
        self._run(calls.end([calls.Outcome(job, ending)], self._worker))

    def next_due(self, *, errands_only: bool = False) -> float | None:
        return self._run(calls.lease(self._name, 0, errands_only=errands_only)).due

    def withdraw(self, kind: Kind, *, parked_only: bool) -> list[str]:
        return self._run(calls.withdraw(kind, parked_only=parked_only))

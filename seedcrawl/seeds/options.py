"""What a user can say about how seeds are chosen."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any, Self

from seedcrawl.errors import SeedcrawlError

METHODS = ("cover", "paper", "random")
SIGNALS = ("content", "url", "user", "time", "location")


@dataclass(frozen=True, kw_only=True)
class SeedOptions:
    """How many seeds to choose, and how. An empty set of signals joins no URLs."""

    count: int = 100
    method: str = "cover"
    signals: frozenset[str] = frozenset({"content", "url", "user"})
    threshold: float = 0.2
    time_window: timedelta = timedelta(minutes=10)
    max_candidates: int = 10_000
    random_seed: int = 0

    def __post_init__(self) -> None:
        if self.count < 1:
            raise SeedcrawlError(f"Can't choose {self.count} seeds. Ask for 1 or more.")
        if self.method not in METHODS:
            raise SeedcrawlError(
                f"There is no seed method {self.method!r}. Use one of {', '.join(METHODS)}."
            )
        if unknown := sorted(set(self.signals) - set(SIGNALS)):
            raise SeedcrawlError(
                f"There is no signal {unknown[0]!r}. Use any of {', '.join(SIGNALS)}, or none."
            )
        if not 0 <= self.threshold <= 1:
            raise SeedcrawlError(
                f"The threshold {self.threshold} is not a Jaccard index. Give one from 0 to 1."
            )
        if self.time_window < timedelta(0):
            raise SeedcrawlError("The time window is negative. Give 0 seconds or more.")
        if self.max_candidates < 1:
            raise SeedcrawlError(
                f"Can't choose among {self.max_candidates} candidates. Allow 1 or more."
            )

    def to_dict(self) -> dict[str, Any]:
        seconds = self.time_window.total_seconds()
        return asdict(self) | {"signals": sorted(self.signals), "time_window": seconds}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        signals, window = frozenset(data["signals"]), timedelta(seconds=data["time_window"])
        return cls(**{**data, "signals": signals, "time_window": window})

"""The settings of a distributed crawl."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class FleetOptions:
    """``url`` and ``params`` may hold a password. ``params`` is scrapy-redis's REDIS_PARAMS."""

    url: str = field(repr=False)
    name: str = "seeds"
    params: Mapping[str, Any] = field(default_factory=dict, repr=False)
    lease_seconds: float = 30.0
    waits_for_seeds: bool = False

    @property
    def address(self) -> str:
        """The URL without its user, password and options, for showing."""
        scheme, _, rest = self.url.partition("://")
        return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"

"""The checked settings of a run, grouped as the parts of a crawl take them."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from seedcrawl import __version__
from seedcrawl.core.config.catalogue import (
    AssetOptions,
    CrawlOptions,
    Limits,
    ReadLimits,
    RedisOptions,
    RefreshOptions,
    RenderOptions,
    Scope,
    SeedOptions,
    check_settings,
)
from seedcrawl.core.config.declaration import build
from seedcrawl.core.config.remembered import AGREED, SCOPE, Choices, Origin
from seedcrawl.core.config.values import UNLIMITED
from seedcrawl.core.file_descriptors import most_requests
from seedcrawl.core.pacing import Pacing, Throttle

_OFF_TOPIC_HOPS = {"learning": 5, "fixed-depth": 2}
# Fields that commands replace, and that no remembered setting bears on.
_OF_ONE_RUN = (
    *("directory", "topic", "posts", "urls", "sources", "seed_options", "model"),
    *("redis_options", "started_at", "processes", "workers"),
)


@dataclass(frozen=True, kw_only=True)
class Config(CrawlOptions):
    """All settings of a run, as ``catalogue`` declares them, and what follows from them.

    ``random_seed`` is the user's own. Without one, ``seed_options`` has a drawn one. ``choices``
    has the values that a collection is to remember. ``workers`` is that of ``--workers``.
    """

    seed_options: SeedOptions
    limits: Limits
    scope: Scope
    pacing: Pacing
    read_limits: ReadLimits
    rendering: RenderOptions
    assets: AssetOptions
    redis_options: RedisOptions | None
    refresh: RefreshOptions
    concurrency: int
    choices: Choices
    origin: Origin
    given: Mapping[str, object] = field(repr=False, compare=False)
    started_at: float = field(default_factory=time.time, compare=False)
    workers: int | None = None

    def with_choices(self, choices: Choices) -> "Config":
        """Returns a copy with other values for settings that a collection remembers."""
        read = read_config({**self.given, **choices.values}, self.origin)
        kept = {name: getattr(self, name) for name in _OF_ONE_RUN}
        return replace(read, choices=self.choices | choices, **kept)

    @property
    def user_agent(self) -> str:
        agent, contact = self.agent_name or f"seedcrawl/{__version__}", self.contact
        return f"{agent} (+{contact})" if contact and contact not in agent else agent

    @property
    def retries(self) -> int:
        return self.retry_times if self.retry_enabled else 0

    @property
    def thorough(self) -> bool:
        return self.extractor == "thorough"

    @property
    def scope_settings(self) -> dict[str, Any]:
        """The scope's settings that someone chose, by name."""
        return {name: self.choices.values[name] for name in SCOPE if name in self.choices.values}

    @property
    def agreed(self) -> dict[str, Any]:
        """The values that all workers of a crawl must share, by their names in Redis."""
        checked = check_settings(self.given)
        return {key: checked[name] for key, name in AGREED.items()}

    @property
    def names_input(self) -> bool:
        """Whether the run was given a topic, posts, URLs or online sources."""
        return bool(self.topic or self.posts or self.urls or self.sources)


def read_config(given: Mapping[str, object], origin: Origin | None = None) -> Config:
    """Checks and groups the given settings. Without an origin, all count as chosen for this run."""
    origin = origin or Origin()
    checked = check_settings(given)
    crawl = build(CrawlOptions, checked)
    pacing = build(Pacing, checked, throttle=build(Throttle, checked) if crawl.throttles else None)
    random_seed = secrets.randbelow(10**6) if crawl.random_seed is None else crawl.random_seed
    max_size = crawl.max_decompressed_size or crawl.max_download_size
    return build(
        Config,
        checked,
        seed_options=build(SeedOptions, checked, random_seed=random_seed),
        limits=_limits(build(Limits, checked), crawl, pacing),
        scope=build(Scope, checked),
        pacing=pacing,
        read_limits=build(ReadLimits, checked, max_size=max_size),
        rendering=build(RenderOptions, checked),
        assets=build(AssetOptions, checked),
        redis_options=build(RedisOptions, checked, url=crawl.redis_url)
        if crawl.redis_url
        else None,
        refresh=build(RefreshOptions, checked),
        concurrency=min(crawl.max_concurrency, most_requests()),
        choices=Choices.of_run(given, origin),
        origin=origin,
        given=given,
    )


def _limits(declared: Limits, crawl: CrawlOptions, pacing: Pacing) -> Limits:
    off_topic_hops = _OFF_TOPIC_HOPS.get(crawl.strategy, UNLIMITED)
    return replace(
        declared,
        max_detour=off_topic_hops if crawl.max_off_topic is None else crawl.max_off_topic,
        # The operator's own delay never parks a host.
        max_wait=max(declared.max_wait, pacing.longest_own_wait + 1),
        shared_interval=crawl.shared_rate and pacing.delay / crawl.shared_rate,
    )

"""The record in Redis that says what a crawl is, and the runs that workers make of it."""

import json
import uuid
from dataclasses import asdict, dataclass
from typing import Any

from seedcrawl.core.config.catalogue import Limits
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.jobs import Steering
from seedcrawl.storage.redis.calls import unread
from seedcrawl.storage.redis.scripts import Call, Scripts, pack, unpack

REDIS_FORMAT = 1

_COUNTERS = (
    *("spent", "arrivals", "queued", "too_deep", "shelved", "finished", "leased", "owned"),
    *("probes", "since_exploring", "run", "not_before", "workers_lost", "droppable", "put_aside"),
)


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """What the worker that starts a run sets for all.

    Only a worker with the same ``agreed`` may join it. ``defaults`` are for one that gives none.
    """

    agreed: dict[str, Any]
    defaults: dict[str, Any]
    limits: Limits
    steering: Steering
    delay: float

    def stored(self) -> dict[str, Any]:
        return {
            "terms": json.dumps(self.agreed, sort_keys=True),
            "defaults": json.dumps(self.defaults),
            "limits": asdict(self.limits),
            "steering": self.steering._asdict(),
            "delay": self.delay,
        }


@dataclass(frozen=True, kw_only=True)
class CrawlRecord:
    id: str
    run: RunSettings
    seeder: str | None
    counts: dict[str, int]


def read_record(scripts: Scripts) -> CrawlRecord | None:
    found, packed = scripts.server.mget(scripts.key("format"), scripts.key("crawl"))
    if found and found != b"%d" % REDIS_FORMAT:
        raise SeedcrawlError(
            f"The crawl {scripts.name!r} in Redis has format {found.decode(errors='replace')}, and "
            f"this seedcrawl has format {REDIS_FORMAT}. Run the same version of seedcrawl on every "
            "worker, or give this crawl another SEEDCRAWL_NAME."
        )
    return _record(unpack(packed)) if packed else None


def create_record(scripts: Scripts, run: RunSettings) -> None:
    """Creates the crawl in Redis, unless it is there."""
    record = {"id": uuid.uuid4().hex, "seeder": False, **dict.fromkeys(_COUNTERS, 0)}
    scripts.server.msetnx(
        {scripts.key("format"): REDIS_FORMAT, scripts.key("crawl"): pack(record | run.stored())}
    )


def join(scripts: Scripts, run: RunSettings, *, seconds: float) -> CrawlRecord:
    """Adds this worker, unless the record that it returns has other agreed settings."""
    stored = run.stored()
    args = {"run": stored, "seconds": seconds}
    reply = scripts.run(Call("join", args, unread))
    record = _record(reply[b"crawl"])
    if reply[b"is_first"]:
        _reopen(scripts, _limits(reply[b"earlier_limits"]), record.run.limits)
    return record


def leave(scripts: Scripts, *, died: bool = False) -> None:
    """Removes this worker, and requeues its leases."""
    scripts.run(Call("leave", {"died": died}, unread))


def _reopen(scripts: Scripts, earlier: Limits, limits: Limits) -> None:
    goes_further = limits.max_depth > earlier.max_depth or limits.max_detour > earlier.max_detour
    for part in ("admitted", "retries", "aside", "shelved", *["jobs"] * goes_further, "hosts"):
        cursor = None
        while cursor != b"0":
            cursor = scripts.run(Call("reopen", {"part": part, "cursor": cursor or "0"}, unread))


def _record(stored: dict[bytes, Any]) -> CrawlRecord:
    run = RunSettings(
        agreed=json.loads(stored[b"terms"]),
        defaults=json.loads(stored[b"defaults"]),
        limits=_limits(stored[b"limits"]),
        steering=Steering(**_named(stored[b"steering"])),
        delay=stored[b"delay"],
    )
    return CrawlRecord(
        id=stored[b"id"].decode(),
        run=run,
        seeder=stored[b"seeder"].decode() if stored[b"seeder"] else None,
        counts={name: int(stored.get(name.encode(), 0)) for name in _COUNTERS},
    )


def _limits(stored: dict[bytes, Any]) -> Limits:
    return Limits(**_named(stored))


def _named(stored: dict[bytes, Any]) -> dict[str, Any]:
    return {name.decode(): value for name, value in stored.items()}

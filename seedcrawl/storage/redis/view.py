"""Reading the Redis frontier from outside, by plain commands that a full Redis still answers."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from seedcrawl.core.config.catalogue import Limits
from seedcrawl.core.jobs import Reach
from seedcrawl.core.urls import host_of
from seedcrawl.storage.blocks import SharedBlocks
from seedcrawl.storage.redis.calls import id_bytes, id_number, start_urls_key
from seedcrawl.storage.redis.scripts import Scripts, unpack

_AT_A_TIME = 1000
_SOURCE = 21
_RESTING = ("resting:admitted", "resting:trusted", "resting:suspect")


# These three are the first fields of the records in lua/parts, in their order there.
# Only a job's source lies further on, and the jobs of 0.1.0 end before it.
class StoredJob(NamedTuple):
    merit: float
    kind: int
    state: int
    admitted: bool
    url: str
    subject: str
    support: float
    sightings: int
    arrival: int
    depth: int
    seed: int | None
    parent: int | None
    detour: int
    from_barren: bool
    attempts: int
    redirects: int
    deaths: int
    source: int | None = None


class StoredHost(NamedTuple):
    site: bytes
    ready_at: float
    in_flight: int
    slots: int
    robots_wanted: int
    pages_held: int
    delay: float
    strikes: int
    failures: int


class StoredSite(NamedTuple):
    spent: int
    seeds: int
    linkers: int
    spam_linkers: int
    new_pages: int
    spam_pages: int

    def budget(self, limits: Limits) -> int:
        earned = 30 + 10 * self.linkers + 10 * self.new_pages - 20 * self.spam_pages
        return limits.site_budget if self.seeds else min(limits.site_budget, max(1, earned))


class FrontierView:
    """Reads a crawl's queue, hosts and sites. ``now`` is Redis's time when the view was made."""

    def __init__(self, scripts: Scripts) -> None:
        self._server, self._key, self._name = scripts.server, scripts.key, scripts.name
        seconds, microseconds = self._server.time()
        self.now: float = seconds + microseconds / 1e6

    def pushed(self) -> int:
        return int(self._server.llen(start_urls_key(self._name)))

    def pushed_entries(self) -> list[bytes]:
        return list(self._server.lrange(start_urls_key(self._name), 0, -1))

    def live_workers(self) -> int:
        return int(self._server.zcount(self._key("workers"), f"({self.now}", "+inf"))

    def blocks(self) -> SharedBlocks:
        sites = self._server.smembers(self._key("blocked sites"))
        ids = self._server.smembers(self._key("blocked urls"))
        return SharedBlocks(frozenset(map(bytes.decode, sites)), frozenset(map(id_number, ids)))

    def job(self, job_id: int) -> StoredJob | None:
        packed = self._server.hget(self._key("jobs"), id_bytes(job_id))
        return _job(packed) if packed else None

    def jobs(self) -> Iterator[tuple[bytes, StoredJob]]:
        """Yields every job with its key. One may come twice."""
        return ((key, _job(packed)) for key, packed in self._scan("jobs"))

    def evidence(self, keys: Sequence[bytes]) -> list[bytes | None]:
        return list(self._server.hmget(self._key("evidence"), keys)) if keys else []

    def is_finished(self, job_id: int) -> bool:
        key = id_bytes(job_id)
        number = 2 * int.from_bytes(key[2:])
        seen = self._key("seen:").encode() + key[:2]
        return any(self._server.smismember(seen, number, number + 1))

    def host(self, name: str) -> StoredHost | None:
        packed = self._server.hget(self._key("hosts"), name)
        return _host(packed) if packed else None

    def hosts(self) -> Iterator[tuple[str, StoredHost]]:
        return ((name.decode(), _host(packed)) for name, packed in self._scan("hosts"))

    def site(self, name: bytes) -> StoredSite:
        packed = self._server.hget(self._key("sites"), name)
        return _site(packed) if packed else StoredSite(0, 0, 0, 0, 0, 0)

    def resting_hosts(self, longer_than: float) -> list[tuple[str, StoredHost]]:
        """Returns the hosts with work that must wait, soonest first, up to a few thousand."""
        soonest = f"({self.now + longer_than}"
        names = [
            place[6:]
            for shelf in _RESTING
            for place in self._server.zrangebyscore(
                self._key(shelf), soonest, "+inf", 0, _AT_A_TIME
            )
        ]
        records = self._server.hmget(self._key("hosts"), names) if names else []
        hosts = [(name.decode(), _host(r)) for name, r in zip(names, records, strict=True) if r]
        return sorted(hosts, key=lambda pair: pair[1].ready_at)

    def next_due(self, limits: Limits) -> float | None:
        """Returns the seconds until a job may start, or None if that is beyond the longest wait."""
        if self._server.exists(self._key("ready:")):
            return 0.0
        firsts = [
            at
            for zset in (*_RESTING, "retries")
            for _, at in self._server.zrange(self._key(zset), 0, 0, withscores=True)
        ]
        wait: float = min(firsts, default=float("inf")) - self.now
        return max(0.0, wait) if wait <= limits.max_wait else None

    def sites_out_of_budget(self, limits: Limits, seconds: float) -> tuple[list[int], bool]:
        """Returns the queued URLs of each such site, and whether there was time to look at all."""
        deadline = time.monotonic() + seconds
        found: dict[bytes, int] = {}
        for name, packed in self._scan("sites"):
            if time.monotonic() > deadline:
                return list(found.values()), False
            if (site := _site(packed)).spent >= site.budget(limits) and (
                queued := self.queued_on(self._hosts_of(name))
            ):
                found[name] = queued
        return list(found.values()), True

    def hosts_of_set_aside(self) -> list[StoredHost]:
        """Returns the host of each of the first thousand jobs that are set aside."""
        keys = self._server.zrange(self._key("aside"), 0, _AT_A_TIME - 1)
        jobs = self._server.hmget(self._key("jobs"), keys) if keys else []
        names = [host_of(_job(packed).url) for packed in jobs if packed]
        hosts = self._server.hmget(self._key("hosts"), names) if names else []
        return [_host(packed) for packed in hosts if packed]

    def queued_on(self, hosts: Iterable[str]) -> int:
        """Counts the fetches that wait for these hosts."""
        with self._server.pipeline(transaction=False) as pipeline:
            for host in hosts:
                pipeline.zcount(self._key("queue:") + host, f"({-Reach.REVISITS}", "+inf")
            return sum(pipeline.execute())

    def _hosts_of(self, site: bytes) -> list[str]:
        span = (b"[%s " % site, b"(%s!" % site)
        members = self._server.zrangebylex(self._key("site hosts"), *span, 0, _AT_A_TIME)
        return [member[len(site) + 1 :].decode() for member in members]

    def _scan(self, name: str) -> Iterator[tuple[bytes, bytes]]:
        yield from self._server.hscan_iter(self._key(name), count=_AT_A_TIME)


def _job(packed: bytes) -> StoredJob:
    stored: list[Any] = unpack(packed)
    fields = stored[: len(StoredJob._fields) - 1]
    fields.append(next((id_number(key) for key in stored[_SOURCE:] if key), None))
    fields[4:6] = ((text or b"").decode() for text in fields[4:6])
    fields[10:12] = (id_number(key) if key else None for key in fields[10:12])
    return StoredJob._make(fields)


def _host(packed: bytes) -> StoredHost:
    return StoredHost._make(unpack(packed)[: len(StoredHost._fields)])


def _site(packed: bytes) -> StoredSite:
    return StoredSite._make(unpack(packed)[: len(StoredSite._fields)])

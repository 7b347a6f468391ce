"""Redis's memory for each URL, and the cost of a lease as the frontier grows.

python benchmarks/redis_size.py [--bound 100000]

URLs are invented: 70 characters long, a hundred on each host. Memory is Redis's used_memory.
A frontier of 100,000 and one of a million are both kept, and take turns at being leased from.
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from statistics import median

import numpy as np
from local_redis import LocalRedis, local_redis

from seedcrawl.core.config.catalogue import Limits
from seedcrawl.core.config.values import UNLIMITED
from seedcrawl.core.jobs import Done, Link, Reach, Steering, Yield
from seedcrawl.core.urls import host_of
from seedcrawl.distributed.duplicates import described
from seedcrawl.storage.evidence import WIDTH
from seedcrawl.storage.redis import calls
from seedcrawl.storage.redis.crawl_record import RunSettings, create_record, join
from seedcrawl.storage.redis.scripts import Call, Scripts

_URL_LENGTH = 70
_BATCH = 1000
_LINKS_A_PAGE = 50
_EVIDENCE = bytes(4 * WIDTH) + b"an anchor of usual length"
_SETTINGS = RunSettings(
    agreed={},
    defaults={},
    limits=Limits(max_pages=UNLIMITED, max_depth=20, site_budget=UNLIMITED, max_wait=120),
    steering=Steering(fatigue=0.5, explore_every=25, extends_detours=True),
    delay=0,
)


def links(count: int, per_host: int, evidence: bytes | None = None) -> Iterator[list[Link]]:
    chance = random.Random(0)
    for start in range(0, count, _BATCH):
        urls = (
            f"https://www.site{n // per_host}.test/{n}/".ljust(_URL_LENGTH, "x")
            for n in range(start, min(count, start + _BATCH))
        )
        origin = (3, chance.getrandbits(63), chance.getrandbits(63))
        yield [Link(url, chance.random(), 0.0, *origin, evidence=evidence) for url in urls]


def filled(redis: LocalRedis, count: int, per_host: int) -> Scripts:
    scripts = Scripts(redis.client, "seeds", "benchmark")
    scripts.load()
    create_record(scripts, _SETTINGS)
    join(scripts, _SETTINGS, seconds=10**6)
    for batch in links(count, per_host):
        scripts.run(calls.add(batch))
    return scripts


def work_off(redis: LocalRedis, scripts: Scripts, jobs: int, at_once: int) -> float:
    """Lease and finish jobs. Returns Redis's CPU for each, in microseconds."""
    before, done = redis.cpu_seconds(), 0
    while done < jobs and (
        leased := scripts.run(calls.lease("seeds", at_once, reach=Reach.ALL)).jobs
    ):
        outcomes = [calls.Outcome(job, Done(page=Yield.NEW)) for job in leased]
        scripts.run(calls.end(outcomes, scripts.worker))
        done += len(leased)
    return 1e6 * (redis.cpu_seconds() - before) / max(1, done)


def index_size(redis: LocalRedis, scripts: Scripts, pages: int) -> float:
    chance, empty = np.random.default_rng(0), redis.bytes_used()
    template = {"host": "kept.test", "site": "kept.test", "tally": "kept", "worth": "NEW"}
    for _ in range(0, pages, _BATCH):
        batch = [
            template
            | {"id": chance.bytes(8)}
            | described(chance.integers(2**63, size=500, dtype=np.uint64))[1]
            for _ in range(_BATCH)
        ]
        scripts.run(Call("adopt", {"pages": batch, "site_links": {}}, int))
    return (redis.bytes_used() - empty) / pages


def bounded_size(bound: int, per_host: int) -> None:
    """Crawls pages of new links, and prints the memory at the bound and at ten times the links."""
    settings = replace(_SETTINGS, limits=replace(_SETTINGS.limits, max_queue=bound))
    with local_redis(durable=False) as redis:
        scripts = Scripts(redis.client, "seeds", "benchmark")
        scripts.load()
        create_record(scripts, settings)
        join(scripts, settings, seconds=10**6)
        scripts.run(calls.add([Link("https://seed.test/")]))
        empty, sizes, cpu = redis.bytes_used(), [], [redis.cpu_seconds()]
        found = (link for batch in links(10 * bound, per_host, _EVIDENCE) for link in batch)
        for page in range(1, 10 * bound // _LINKS_A_PAGE + 1):
            [job] = scripts.run(calls.lease("seeds", 1, reach=Reach.ALL)).jobs
            new = [link._replace(source=job.id) for link in islice(found, _LINKS_A_PAGE)]
            done = Done(new, page=Yield.NEW, linked_hosts={host_of(link.url) for link in new})
            scripts.run(calls.end([calls.Outcome(job, done)], scripts.worker))
            if page * _LINKS_A_PAGE in (bound, 10 * bound):
                sizes.append(redis.bytes_used() - empty)
                cpu.append(redis.cpu_seconds())
        notes = scripts.key("put aside")
        note = redis.client.memory_usage(notes, samples=0) / redis.client.hlen(notes)
    print(f"{bound:,} links found: {sizes[0] / 1e6:.1f} MB; ten times: {sizes[1] / 1e6:.1f} MB")
    print(f"  ratio: {sizes[1] / sizes[0]:.2f}; a page with links put aside: {note:.0f} bytes")
    print(f"  Redis's CPU a page, full / filling: {(cpu[2] - cpu[1]) / 9 / (cpu[1] - cpu[0]):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--per-host", type=int, default=100)
    parser.add_argument("--bound", type=int, help="measure a queue with this SEEDCRAWL_MAX_QUEUE")
    args = parser.parse_args()
    if args.bound:
        bounded_size(args.bound, args.per_host)
        return
    tenth = args.urls // 10
    with local_redis(durable=False) as small, local_redis(durable=False) as large:
        empty = large.bytes_used()
        few, many = filled(small, tenth, args.per_host), filled(large, args.urls, args.per_host)
        print(f"a queued URL: {(large.bytes_used() - empty) / args.urls:.0f} bytes", flush=True)

        costs = [
            (work_off(small, few, tenth // 100, 16), work_off(large, many, tenth // 100, 16))
            for _ in range(9)
        ]
        for name, spent in zip((tenth, args.urls), zip(*costs, strict=True), strict=True):
            print(f"a lease and its end among {name:,}: {median(spent):.0f} µs of Redis's CPU")
        print(f"  ratio: {median(more / fewer for fewer, more in costs):.2f}", flush=True)

        work_off(large, many, args.urls, _BATCH)
        if large.client.exists(many.key("jobs")):
            raise SystemExit("Some URLs are still queued.")
        print(f"a finished URL: {(large.bytes_used() - empty) / args.urls:.0f} bytes", flush=True)

        before = small.bytes_used()
        for batch in links(tenth, args.per_host, _EVIDENCE):
            few.run(calls.add(batch))
        evidence = (small.bytes_used() - before) / small.client.hlen(few.key("evidence"))
        print(f"a queued URL's link evidence: {evidence:.0f} bytes")
        print(f"a kept page in the duplicate index: {index_size(small, few, tenth):.0f} bytes")


if __name__ == "__main__":
    main()

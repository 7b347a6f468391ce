"""The frontier's operations as calls of its Lua steps.

Lua has no 64-bit numbers and its lists can't hold nil, so ids go as bytes and None as False.
"""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from seedcrawl.core.jobs import (
    PAGES_IN_A_LOOK,
    Aside,
    AwaitRobots,
    Done,
    Ending,
    HostHistory,
    Job,
    Kind,
    Known,
    Link,
    Pace,
    Reach,
    Redirected,
    ends_without_request,
)
from seedcrawl.core.urls import host_of, origin_of, site_of, url_id
from seedcrawl.storage.redis.scripts import Call


class BlockList(NamedTuple):
    """What is blocked for every worker. ``version`` differs after each change."""

    version: bytes = b""
    sites: frozenset[str] = frozenset()
    ids: frozenset[int] = frozenset()


@dataclass(frozen=True, slots=True, kw_only=True)
class LeaseBatch:
    """The leased jobs, and the state of the crawl. ``leased`` and ``owned`` count all workers'.

    ``has_begun`` says that there are seeds, or that a worker has tried to choose some. ``blocks``
    is None unless they differ from those that the worker knows.
    """

    jobs: list[Job]
    due: float | None
    leased: int
    owned: int
    is_seeding: bool
    has_begun: bool
    new_seeds: list[bytes]
    pushed: list[bytes]
    blocks: BlockList | None


class Recalled(NamedTuple):
    still_leased: set[int]
    known: dict[int, Known]
    sample: list[int]


class Outcome(NamedTuple):
    """How a lease ends.

    ``tally`` is the figure that a stored page adds to, and ``kept`` makes its claim final.
    ``cause`` is what a job that is shelved is counted under.
    """

    job: Job
    ending: Ending
    tally: str | None = None
    kept: bool = False
    cause: str | None = None


def id_bytes(number: int) -> bytes:
    return number.to_bytes(8, signed=True)


def id_number(packed: bytes) -> int:
    return int.from_bytes(packed[:8], signed=True)


def job_key(job: Job, worker: str) -> bytes:
    owner = "" if job.kind in (Kind.FETCH, Kind.ROBOTS) else worker
    return id_bytes(job.id) + owner.encode()


def start_urls_key(name: str) -> str:
    """Returns the key of the list that scrapy-redis's users push seeds to."""
    return f"{name}:start_urls"


def unread(reply: Any) -> Any:
    return reply


def link_row(link: Link) -> tuple[Any, ...]:
    url, merit, support, depth, seed, parent, detour, from_barren, evidence, source = link
    return (
        *(id_bytes(url_id(url)), site_of(host_of(url)), url, merit, support, depth),
        *(seed is not None and id_bytes(seed), parent is not None and id_bytes(parent)),
        *(detour, bool(from_barren), evidence or False, source is not None and id_bytes(source)),
    )


def add(links: Iterable[Link]) -> Call[None]:
    return Call("add", {"links": list(map(link_row, links))}, unread)


def look_aside(cursor: int | None) -> Call[Aside]:
    def read(reply: Any) -> Aside:
        pages, after, queued = reply
        return Aside(list(map(id_number, pages)), int(after) or None, queued)

    return Call("look_aside", {"cursor": str(cursor or 0), "count": PAGES_IN_A_LOOK}, read)


def bring_back(page_id: int, links: Iterable[Link]) -> Call[int]:
    return Call("bring_back", {"page": id_bytes(page_id), "links": list(map(link_row, links))}, int)


def add_owned(kind: Kind, urls: Iterable[str]) -> Call[None]:
    jobs = [
        {"id": id_bytes(url_id(url) ^ kind), "url": url, "site": site_of(host_of(url))}
        for url in urls
    ]
    return Call("add_owned", {"kind": int(kind), "jobs": jobs}, unread)


def recall(ids: Iterable[int], *, leases: Sequence[bytes] = (), sample: int = 0) -> Call[Recalled]:
    def read(reply: Any) -> Recalled:
        mine, queued, finished, drawn = reply
        known = {id_number(key): Known(None, merit, row or None) for key, merit, row in queued}
        known |= {id_number(key): Known(on_topic, 0.0, None) for key, on_topic in finished}
        return Recalled(set(map(id_number, mine)), known, list(map(id_number, drawn)))

    args = {"ids": list(map(id_bytes, ids)), "leases": leases, "sample": sample}
    return Call("recall", args, read)


def reprioritise(merits: Iterable[tuple[int, float]]) -> Call[None]:
    changes = [(id_bytes(job_id), merit) for job_id, merit in merits]
    return Call("reprioritise", {"merits": changes}, unread)


def block(
    sites: Iterable[str], ids: Iterable[int], *, lifts: bool = False, lifts_all: bool = False
) -> Call[None]:
    args = {"sites": list(sites), "urls": list(map(id_bytes, ids)), "version": secrets.token_hex(8)}
    return Call("block", args | {"lifts": lifts, "lifts_all": lifts_all}, unread)


def lease(
    name: str,
    count: int,
    *,
    reach: Reach,
    floor: float = 0.0,
    seeds_known: int = 0,
    blocks_known: bytes = b"",
) -> Call[LeaseBatch]:
    def read(reply: Any) -> LeaseBatch:
        return LeaseBatch(
            jobs=list(map(_job, reply[b"jobs"])),
            due=None if reply[b"due"] is False else float(reply[b"due"]),
            leased=reply[b"leased"],
            owned=reply[b"owned"],
            is_seeding=bool(reply[b"seeder"]),
            has_begun=reply[b"has_begun"],
            new_seeds=reply[b"seeds"],
            pushed=reply[b"pushed"],
            blocks=_block_list(*reply[b"blocks"]) if reply[b"blocks"] else None,
        )

    args = {
        "count": count,
        "reach": int(reach),
        "floor": floor or False,
        "seeds_known": seeds_known,
    }
    return Call("lease", args | {"blocks_known": blocks_known, "list": start_urls_key(name)}, read)


def hold(job: Job, worker: str) -> Call[None]:
    return Call("hold", {"id": job_key(job, worker)}, unread)


def pace(paces: Iterable[Pace]) -> Call[None]:
    rows = [
        {"host": host, "site": site_of(host), "wait": wait, "slots": slots, "failures": failures}
        | (history._asdict() if history else {})
        for host, wait, slots, history, failures in paces
    ]
    return Call("pace", {"paces": rows}, unread)


def end(outcomes: Iterable[Outcome], worker: str) -> Call[list[tuple[str, bytes]]]:
    """Ends leases. The reply has what other workers know of each robots.txt that was awaited."""
    endings = [
        {"id": job_key(job, worker), "type": type(ending).__name__, "tally": tally, "kept": kept}
        | {"ends_without_request": ends_without_request(ending), "cause": cause or False}
        | _details(job, ending)
        for job, ending, tally, kept, cause in outcomes
    ]
    return Call("end", {"endings": endings}, lambda rows: [(o.decode(), got) for o, got in rows])


def withdraw(kind: Kind, *, parked_only: bool) -> Call[list[str]]:
    args = {"kind": int(kind), "parked_only": parked_only}
    return Call("withdraw", args, lambda urls: [url.decode() for url in urls])


def _details(job: Job, ending: Ending) -> dict[str, Any]:
    match ending:
        case Done():
            return {
                "links": list(map(link_row, ending.links)),
                "page": ending.page.name,
                "linked_sites": list(set(map(site_of, ending.linked_hosts))),
                "requested": ending.requested,
                "unshelve": ending.unshelve,
                "listing": ending.listing,
            }
        case Redirected(url, cookie):
            site = site_of(host_of(url))
            return {"target": id_bytes(url_id(url)), "url": url, "site": site, "cookie": cookie}
        case AwaitRobots():
            origin = origin_of(job.url)
            return {"origin": origin, "job": id_bytes(url_id(f"{origin}/robots.txt") ^ Kind.ROBOTS)}
    return asdict(ending)


def _block_list(version: bytes, sites: list[bytes], ids: list[bytes]) -> BlockList:
    return BlockList(version, frozenset(map(bytes.decode, sites)), frozenset(map(id_number, ids)))


def _job(row: list[Any]) -> Job:
    key, kind, url, subject, priority, depth, seed, parent, detour, from_barren = row[:10]
    evidence, attempts, redirects, deaths, address, delay, strikes, failures, cookie = row[10:]
    return Job(
        id=id_number(key),
        kind=Kind(kind),
        url=url.decode(),
        subject=subject.decode(),
        priority=priority,
        depth=depth,
        seed=id_number(seed) if seed else None,
        parent=id_number(parent) if parent else None,
        detour=detour,
        from_barren=from_barren,
        evidence=evidence or None,
        attempts=attempts,
        redirects=redirects,
        deaths=deaths,
        address=address.decode() if address else None,
        host_history=HostHistory(None if delay is False else delay, strikes),
        host_failures=failures,
        cookie=cookie.decode() if cookie else "",
    )

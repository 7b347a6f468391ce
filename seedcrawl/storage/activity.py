"""Tells from its processes' pulses whether a crawl is working, waiting, paused or stuck."""

import datetime
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from seedcrawl.core.terminal import counted, duration
from seedcrawl.storage.pulses import Cause, Pulse, Role

_AWAITED = {
    Cause.PROXY: "the proxy, which does not answer or reaches no site",
    Cause.NETWORK: "the network, which is down",
    Cause.REDIS: "Redis, which does not answer",
    Cause.BUSY: "a long computation to end",
    Cause.SEED_CHOICE: "seeds to be chosen and checked",
    Cause.SETTLING: "the stored pages to be judged together",
    Cause.NO_PROGRESS: "any request to end, although work is due",
    Cause.HOSTS: "the time to try a failed request again",
    Cause.NEXT_DUE: "the next page to be due",
    Cause.START: "its process to start and read its inputs",
    Cause.END: "its last work to be saved, before it stops",
    Cause.WORKERS: "other workers",
    Cause.SEEDS: "more seeds",
    Cause.FROZEN: "its process, which shows no sign of life",
}
_WITHOUT_AN_END = (Cause.PROXY, Cause.NETWORK, Cause.REDIS, Cause.NO_PROGRESS, Cause.PAUSE)


class Doing(StrEnum):
    """What a running crawl is doing."""

    WORKING = "working"
    WAITING = "waiting"
    PAUSED = "paused"
    STUCK = "stuck"


class RestingHost(NamedTuple):
    """The host whose wait ends first. ``delay`` is what it gets after every request."""

    name: str
    seconds: float
    delay: float
    strikes: int
    failures: int


@dataclass(frozen=True, kw_only=True)
class Liveness:
    """What a crawl is doing now. All but ``failure`` is None when no crawl runs.

    ``waiting_for`` is in words, and ``waiting_cause`` is the same as a name. The rate is over the
    last minute, and ``seconds_left`` goes by it. ``pids`` are the frozen processes on this machine.
    ``failure`` is why a run that the web app started has failed.
    """

    activity: Doing | None = field(default=None, compare=False)
    activity_since: datetime.datetime | None = field(default=None, compare=False)
    waiting_for: str | None = field(default=None, compare=False)
    waiting_cause: Cause | None = field(default=None, compare=False)
    refreshing: bool | None = field(default=None, compare=False)
    pages_per_second: float | None = field(default=None, compare=False)
    seconds_left: float | None = field(default=None, compare=False)
    last_page_at: datetime.datetime | None = field(default=None, compare=False)
    pids: list[int] | None = field(default=None, compare=False)
    failure: str | None = field(default=None, compare=False)


def diagnose(
    pulses: Collection[Pulse],
    *,
    last_page_at: float | None,
    resting: Callable[[], RestingHost | None],
    failure: str | None,
) -> Liveness:
    """Returns what a crawl is doing, by the pulses of all its processes that have not ended."""
    latest = max(filter(None, [last_page_at, *(p.last_page_at for p in pulses)]), default=None)
    if not pulses:
        return Liveness(last_page_at=_moment(latest), failure=failure)
    runs = [pulse for pulse in pulses if pulse.role is not Role.KEEPER] or list(pulses)
    beating = [pulse for pulse in runs if pulse.is_beating]
    refreshing = all(pulse.role is Role.REFRESH for pulse in runs)
    if not beating:
        return Liveness(
            activity=Doing.STUCK,
            activity_since=_moment(max(pulse.at for pulse in runs)),
            waiting_for=_AWAITED[Cause.FROZEN],
            waiting_cause=Cause.FROZEN,
            refreshing=refreshing,
            pages_per_second=0.0,
            last_page_at=_moment(latest),
            pids=sorted({pulse.pid for pulse in runs if pulse.pid}),
        )
    # One that works speaks for all. Else the most telling cause does, from when it held for all.
    shown = min(beating, key=lambda p: ([None, *Cause].index(p.cause), -p.since))
    is_halted = shown.cause in _WITHOUT_AN_END
    seconds_left = None if is_halted else shown.seconds_left
    return Liveness(
        activity=_doing(shown.cause),
        activity_since=_moment(shown.since),
        waiting_for=_awaited(shown, sum(pulse.in_hand for pulse in beating), resting),
        waiting_cause=None if shown.cause is Cause.PAUSE else shown.cause,
        refreshing=refreshing,
        pages_per_second=0.0 if is_halted else round(shown.rate, 3),
        seconds_left=seconds_left and round(seconds_left),
        last_page_at=_moment(latest),
    )


def _doing(cause: Cause | None) -> Doing:
    named = {None: Doing.WORKING, Cause.PAUSE: Doing.PAUSED, Cause.NO_PROGRESS: Doing.STUCK}
    return named.get(cause, Doing.WAITING)


def _awaited(pulse: Pulse, in_hand: int, resting: Callable[[], RestingHost | None]) -> str | None:
    if pulse.cause is None or pulse.cause is Cause.PAUSE:
        return None
    if pulse.cause is Cause.RESPONSES:
        return f"{counted(max(1, in_hand), 'slow response')}"
    if pulse.cause is Cause.HOSTS and (host := resting()):
        return f"{host.name}, {_why_resting(host, pulse.delay)} ({duration(host.seconds)} to go)"
    return _AWAITED[pulse.cause]


def _why_resting(host: RestingHost, own_delay: float) -> str:
    if host.failures:
        return "which has been failing"
    if host.strikes or host.seconds > max(host.delay, own_delay) + 1:
        return "which asked for a rest, by Retry-After or by being too busy"
    if host.delay > own_delay:
        return f"whose robots.txt asks for a Crawl-delay of {duration(host.delay)}"
    return "which gets the crawl's delay between two requests"


def _moment(timestamp: float | None) -> datetime.datetime | None:
    if timestamp is None:
        return None
    return datetime.datetime.fromtimestamp(int(timestamp), datetime.UTC)

"""Where leased jobs wait until their requests can start."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from seedcrawl.core.dns import Answer, Names
from seedcrawl.core.jobs import (
    UNFINISHED,
    Ending,
    Job,
    Kind,
    Located,
    Reach,
    Retry,
    ends_without_request,
)
from seedcrawl.core.network import Proxies, is_literal
from seedcrawl.core.urls import host_of
from seedcrawl.crawl.leases import Leases
from seedcrawl.crawl.network_outage import Network

DEATHS_UNTIL_ALONE = 2

_MOST_WAITING = 2000
_LARGE_AT_ONCE = 3
# A job that waits longer than this no longer keeps another from being leased.
_PATIENCE_SECONDS = 0.5
# Each lease is a commit, so a busy crawl leaves a gap between them. This is with every slot in use.
_GAP_SECONDS = 0.05


class _Lane:
    """Jobs of which only so many may be out at once."""

    def __init__(self, leases: Leases, capacity: int) -> None:
        self._leases = leases
        self._capacity = capacity
        self._out: list[Job] = []
        self._first_tries: deque[Job] = deque()
        self._retries: deque[Job] = deque()

    def add(self, job: Job) -> None:
        (self._retries if job.attempts else self._first_tries).append(job)

    def take(self) -> Job | None:
        if not (waiting := self._first_tries or self._retries):
            return None
        leased, held = self._leases.leased, self._leases.held
        self._out = [job for job in self._out if leased.get(job.id) is job and job.id not in held]
        if len(self._out) >= self._capacity:
            return None
        self._out.append(waiting.popleft())
        return self._out[-1]


class Gate:
    """Keeps what may be dead from filling the downloader.

    Names are looked up here, and hosts that have yet to answer leave a quarter of the requests
    to those that have. Responses that proved large go a few at a time.

    A job that was in hand at each of the last crashes goes alone, so that the next crash shows
    whether it is the cause. ``new_pages`` is how many first fetches may pass.
    """

    def __init__(
        self,
        *,
        leases: Leases,
        clears: Callable[[Job], bool],
        names: Names,
        proxies: Proxies,
        network: Network,
        concurrency: int,
        shares_rates: bool,
        new_pages: float,
        is_paused: Callable[[], bool],
    ) -> None:
        self._is_paused = is_paused
        self._leases = leases
        self._clears = clears
        self._names = names
        self._proxies = proxies
        self._network = network
        self._concurrency = concurrency
        self._shares_rates = shares_rates
        self._waiting_since: dict[int, float] = {}
        self._ready: deque[Job] = deque()
        self._doubtful = _Lane(leases, concurrency - concurrency // 4)
        self._large = _Lane(leases, _LARGE_AT_ONCE)
        self.known_to_be_large: set[int] = set()
        self._new_pages = new_pages
        leases.on_committed.append(self._committed)
        self._clearing_the_way = False
        self._leased_at = 0.0
        self._has_put_off = False

    @property
    def is_empty(self) -> bool:
        return not self._waiting_since

    @property
    def reach(self) -> Reach:
        self._clearing_the_way &= bool(self._leases.leased)
        if self._clearing_the_way or len(self._leases.held) >= self._concurrency:
            return Reach.SUBREQUESTS
        return Reach.ALL if self.takes_new_pages else Reach.REVISITS

    @property
    def takes_new_pages(self) -> bool:
        return self._new_pages >= 1

    def allow_new_pages(self, count: int) -> None:
        """Lets so many more first fetches through."""
        self._new_pages += count
        self._leases.on_change()

    def next_job(self, in_flight: int) -> Job | None:
        """Returns a job to send now, and leases more if none is waiting."""
        if self._is_paused():
            # What was cleared now may be blocked or forbidden by the time that the pause ends.
            while job := self._next_in_line():
                self._leases.end(job, Retry(0, failed=False))
            return None
        if in_flight >= self._concurrency:
            return None
        if job := self._take():
            return job
        self._has_put_off = self._gap_left() > 0
        if not self._has_put_off and (room := self._room(in_flight)) > 0:
            reach = self.reach
            count = int(min(room, self._new_pages)) if reach is Reach.ALL else room
            jobs = self._leases.lease(count, reach=reach)
            self._leased_at = time.monotonic()
            self._new_pages -= sum(job.kind is Kind.FETCH for job in jobs)
            for job in filter(self._clears, self._with_suspect_alone(jobs)):
                self._admit(job)
        return self._take()

    def next_change(self, in_flight: int) -> float | None:
        """Returns the seconds until ``next_job`` may give more, unless something ends first."""
        if self._is_paused():
            return None
        if pause := self._network.pause:
            return pause
        if self._room(in_flight) <= 0:
            return _PATIENCE_SECONDS if self._waiting_since else None
        if self._has_put_off:
            return max(0.0, self._gap_left())
        return self._leases.lease_again_in(self.reach)

    @property
    def _in_hand(self) -> int:
        """The jobs that are being downloaded, read or judged."""
        return len(self._leases.leased) - len(self._leases.held) - len(self._waiting_since)

    def _gap_left(self) -> float:
        gap = _GAP_SECONDS * self._in_hand / self._concurrency
        return self._leased_at + gap - time.monotonic()

    def _room(self, in_flight: int) -> int:
        if self._network.pause or len(self._waiting_since) >= _MOST_WAITING:
            return 0
        if self.reach is Reach.SUBREQUESTS and not self._leases.held:
            return 0
        # Pages that wait to be read take memory, and their links may be better than the queue's.
        room = self._concurrency - max(in_flight, self._in_hand - self._concurrency)
        # While they do, there is time to gather a batch.
        if room < min(self._concurrency // 2, self._in_hand - in_flight):
            return 0
        long_ago = time.monotonic() - _PATIENCE_SECONDS
        for since in reversed(self._waiting_since.values()):
            if since < long_ago or room <= 0:
                break
            room -= 1
        return room

    def _with_suspect_alone(self, jobs: list[Job]) -> list[Job]:
        suspect = next((job for job in jobs if job.deaths == DEATHS_UNTIL_ALONE), None)
        if suspect is None:
            return jobs
        others_are_out = len(self._leases.leased) > len(jobs)
        going = [
            job
            for job in jobs
            if job.kind is Kind.SUBREQUEST or (job is suspect and not others_are_out)
        ]
        for job in jobs:
            if job not in going:
                self._leases.end(job, Retry(0.2 * others_are_out, failed=False))
        # Until their leases have ended for good, a crash would count against them.
        self._leases.commit()
        self._clearing_the_way = True
        return going

    def _admit(self, job: Job) -> None:
        self._waiting_since[job.id] = time.monotonic()
        host = host_of(job.url)
        if self._proxies.of(job.url):
            self._line_up(job)
        elif is_literal(host):
            self._located(job, Answer((host.strip("[]"),)))
        elif (answer := self._names.recent(host)) and answer.addresses:
            self._located(job, answer)
        else:
            self._names.ask(host).add_done_callback(partial(self._looked_up, job))

    def _looked_up(self, job: Job, answer: asyncio.Future[Answer]) -> None:
        if not answer.cancelled():
            self._located(job, answer.result())
            self._leases.on_change()

    def _located(self, job: Job, answer: Answer) -> None:
        if not answer.addresses:
            # The resolver has this answer too, so the request fails at once.
            self._ready.append(job)
        elif self._shares_rates and job.address not in answer.addresses:
            del self._waiting_since[job.id]
            self._leases.end(job, Located(min(answer.addresses)))
        else:
            self._line_up(job)

    def _line_up(self, job: Job) -> None:
        if job.id in self.known_to_be_large:
            self._large.add(job)
        elif job.kind is Kind.ROBOTS or job.host_failures > 0:
            self._doubtful.add(job)
        else:
            self._ready.append(job)

    def _committed(self, job: Job, ending: Ending, _: object) -> None:
        comes_again = isinstance(ending, UNFINISHED)
        if not comes_again:
            self.known_to_be_large.discard(job.id)
        if job.kind is Kind.FETCH and (comes_again or ends_without_request(ending)):
            self._new_pages += 1

    def _take(self) -> Job | None:
        leases = self._leases
        if not leases.may_send or (self._clearing_the_way and not leases.is_settled):
            return None
        while (job := self._next_in_line()) and leases.has_lost(job):
            leases.end(job, Retry(0, failed=False))
        return job

    def _next_in_line(self) -> Job | None:
        job = self._ready.popleft() if self._ready else self._large.take() or self._doubtful.take()
        if job:
            del self._waiting_since[job.id]
        return job

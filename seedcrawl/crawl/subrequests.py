"""Subrequests: requests that a page needs while it is read. They wait their turn like any job."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from seedcrawl.core.faults import Fault
from seedcrawl.core.jobs import Done, Job, Kind
from seedcrawl.core.page import Fetch
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.leases import Leases

_T = TypeVar("_T")

_CHECK_SECONDS = 1.0


@dataclass(slots=True)
class _Subrequest:
    reply: asyncio.Future[Fetch | None]
    user_agent: str | None
    cookie: str
    tries: int
    askers: int = 0
    on_failure: list[Callable[[], None]] = field(default_factory=list)


class Subrequests:
    """Queues subrequests, handles their jobs, and gives each answer to those who wait for it.

    A redirect is a subrequest's answer, and so is its last error.
    """

    def __init__(self, leases: Leases, is_paused: Callable[[], bool] = lambda: False) -> None:
        self._leases = leases
        self._is_paused = is_paused
        self._paused_waits = 0
        self._next_look_at = 0.0
        self._wanted: dict[int, _Subrequest] = {}
        leases.on_dropped.append(self._abandon)

    def make_way(self, job: Job) -> None:
        """Frees a job's host for subrequests. Call it before the job waits for one."""
        self._leases.hold(job)
        self._leases.on_change()

    async def fetch(
        self,
        url: str,
        *,
        user_agent: str | None = None,
        cookie: str = "",
        tries: int = 2,
        on_failure: Callable[[], None] = lambda: None,
    ) -> Fetch | None:
        """Returns the response, or None if the URL was refused, gave none, or has a parked host.

        ``on_failure`` is called if the request was sent, and ended with an error or no response.
        """
        key = url_id(url)
        # A URL has one subrequest at a time, and its answer may depend on the cookie.
        while (subrequest := self._wanted.get(key)) and (cookie or subrequest.cookie):
            await asyncio.wait([subrequest.reply], timeout=_CHECK_SECONDS)
        if subrequest is None:
            reply = asyncio.get_running_loop().create_future()
            subrequest = self._wanted[key] = _Subrequest(reply, user_agent, cookie, tries)
            self._leases.add_subrequest(url)
        subrequest.askers += 1
        subrequest.on_failure.append(on_failure)
        try:
            while not (await asyncio.wait([subrequest.reply], timeout=_CHECK_SECONDS))[0]:
                self._paused_waits += self._is_paused()
                await self._give_up_parked()
                if not subrequest.reply.done():
                    # Redis drops a request for a URL whose last subrequest has yet to end there.
                    self._leases.add_subrequest(url)
            return subrequest.reply.result()
        finally:
            subrequest.askers -= 1
            if not subrequest.askers and self._wanted.get(key) is subrequest:
                del self._wanted[key]

    async def undisturbed(self, work: Callable[[], Awaitable[_T]]) -> _T:
        """Does work that has a time limit, and again after any pause that held subrequests up."""
        while True:
            before, result = self._paused_waits, await work()
            if self._paused_waits == before:
                return result
            while self._is_paused():
                await asyncio.sleep(_CHECK_SECONDS)

    def user_agent(self, job: Job) -> str | None:
        subrequest = self._wanted.get(url_id(job.subject))
        return subrequest.user_agent if subrequest else None

    def cookie(self, job: Job) -> str:
        subrequest = self._wanted.get(url_id(job.subject))
        return subrequest.cookie if subrequest else ""

    def conclude(self, job: Job, fetch: Fetch | None = None) -> None:
        self._leases.end(job, Done())
        self._reply(job.subject, fetch)

    def is_held(self, job: Job) -> bool:
        if abandoned := url_id(job.subject) not in self._wanted:
            self.conclude(job)
        return abandoned

    def retry_wait(self, job: Job, fault: Fault) -> float | None:
        subrequest = self._wanted.get(url_id(job.subject))
        return 1.0 if subrequest and job.attempts + 1 < subrequest.tries else None

    def redirected(self, job: Job, fetch: Fetch, target: str) -> None:
        self.conclude(job, fetch)

    def failed(self, job: Job, fault: Fault, fetch: Fetch | None) -> None:
        subrequest = self._wanted.get(url_id(job.subject))
        for listener in subrequest.on_failure if subrequest else ():
            listener()
        self.conclude(job, fetch)

    def shelve(self, job: Job, reason: str, *, recorded: bool = True) -> None:
        self.conclude(job)

    def forbidden(self, job: Job) -> None:
        self.conclude(job)

    def unreachable(self, job: Job, fault: Fault) -> None:
        self.conclude(job)

    def _abandon(self) -> None:
        wanted, self._wanted = self._wanted, {}
        for subrequest in wanted.values():
            subrequest.reply.set_result(None)

    async def _give_up_parked(self) -> None:
        # One look serves all who wait.
        if time.monotonic() < self._next_look_at:
            return
        self._next_look_at = time.monotonic() + _CHECK_SECONDS / 2
        for url in await self._leases.withdraw(Kind.SUBREQUEST, parked_only=True):
            self._reply(url, None)

    def _reply(self, url: str, fetch: Fetch | None) -> None:
        if subrequest := self._wanted.pop(url_id(url), None):
            subrequest.reply.set_result(fetch)

"""Errands: requests that a page needs while it is read. They wait their turn like any job."""

import asyncio
from dataclasses import dataclass

from seedcrawl.crawl.faults import Fault
from seedcrawl.crawl.ledger import Ledger
from seedcrawl.frontier.jobs import Done, Job
from seedcrawl.pages.fetch import Fetch
from seedcrawl.urls import url_id


@dataclass(slots=True)
class _Errand:
    reply: asyncio.Future[Fetch | None]
    user_agent: str | None
    askers: int = 0


class Errands:
    """Each is tried once, and its redirect is its answer."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._wanted: dict[int, _Errand] = {}

    async def fetch(self, page_job: Job, url: str, user_agent: str | None = None) -> Fetch | None:
        """None if it was refused or got no response. On a parked host it waits until cancelled."""
        key = url_id(url)
        self._ledger.hold(page_job)
        if (errand := self._wanted.get(key)) is None:
            reply = asyncio.get_running_loop().create_future()
            errand = self._wanted[key] = _Errand(reply, user_agent)
            with self._ledger.transaction() as frontier:
                frontier.add_errand(url)
        self._ledger.on_change()
        errand.askers += 1
        try:
            return await asyncio.shield(errand.reply)
        finally:
            errand.askers -= 1
            if not errand.askers and self._wanted.get(key) is errand:
                del self._wanted[key]

    def abandon(self) -> None:
        wanted, self._wanted = self._wanted, {}
        for errand in wanted.values():
            errand.reply.set_result(None)

    def user_agent(self, job: Job) -> str | None:
        errand = self._wanted.get(url_id(job.subject))
        return errand.user_agent if errand else None

    def conclude(self, job: Job, fetch: Fetch | None = None) -> None:
        self._ledger.end(job, Done())
        if errand := self._wanted.pop(url_id(job.subject), None):
            errand.reply.set_result(fetch)

    def is_held(self, job: Job) -> bool:
        if abandoned := url_id(job.subject) not in self._wanted:
            self.conclude(job)
        return abandoned

    def retry_wait(self, job: Job, fault: Fault) -> None:
        return None

    def redirected(self, job: Job, fetch: Fetch, target: str) -> None:
        self.conclude(job, fetch)

    def failed(self, job: Job, fault: Fault, fetch: Fetch | None) -> None:
        self.conclude(job, fetch)

    def shelve(self, job: Job, reason: str, *, recorded: bool = True) -> None:
        self.conclude(job)

    def forbidden(self, job: Job) -> None:
        self.conclude(job)

    def unreachable(self, job: Job, fault: Fault) -> None:
        self.conclude(job)

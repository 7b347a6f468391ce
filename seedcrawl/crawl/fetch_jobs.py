"""First fetches: every way that one ends leaves a page, or leaves its URL queued."""

from collections.abc import Sequence

from seedcrawl.collection.pages import PageStore
from seedcrawl.crawl.faults import Cause, Fault
from seedcrawl.crawl.handler import HOLD_SECONDS
from seedcrawl.crawl.ledger import Ledger
from seedcrawl.frontier.jobs import (
    AwaitRobots,
    Done,
    Ending,
    Job,
    Link,
    Redirected,
    Retry,
    SetAside,
    Shelve,
    Yield,
)
from seedcrawl.pages.fetch import Fetch
from seedcrawl.pages.page import ON_TOPIC, Page, Status
from seedcrawl.politeness.pacing import retry_after
from seedcrawl.strategies.base import Score, Strategy
from seedcrawl.traps.guard import TrapGuard
from seedcrawl.urls import host_of, url_id

_YIELDS = {Status.KEPT: Yield.NEW, Status.DUPLICATE: Yield.REPEAT, Status.SPAM: Yield.SPAM}
_RANK_OF_SPAMMED_LINKS = Score(-1.0)


class FetchJobs:
    def __init__(
        self, ledger: Ledger, pages: PageStore, strategy: Strategy, traps: TrapGuard, retries: int
    ) -> None:
        self._ledger = ledger
        self._pages = pages
        self._strategy = strategy
        self._traps = traps
        self._retries = retries
        ledger.on_committed.append(self._committed)

    def is_held(self, job: Job) -> bool:
        """Whether the job leads into a trap, or may. If so, its lease is ended."""
        if reason := self._traps.refusal(job):
            self.shelve(job, reason)
        elif self._traps.must_wait(job):
            self._ledger.end(job, Retry(0.5, failed=False))
        return job.id not in self._ledger.leased

    def shelve(self, job: Job, reason: str) -> None:
        self._ledger.end(job, Shelve(), _unfetched(job, Status.REFUSED, reason))

    def retry_wait(self, job: Job, fault: Fault) -> float | None:
        return float(2 ** min(job.attempts, 6)) if job.attempts < self._retries else None

    def answered(self, job: Job, page: Page) -> Page:
        return page

    def store(self, page: Page) -> None:
        """End the lease of a page that has been through the pipelines. Its links always count."""
        if job := self._ledger.leased.get(page.job_id):
            self._ledger.end(job, lambda: self._done(job, page), page)

    def redirected(self, job: Job, fetch: Fetch, target: str) -> None:
        if job.redirects and self._leads_back(job, target):
            self.failed(job, Fault(Cause.FINAL, "its redirects go round in a loop"), fetch)
            return
        page = Page.of(job, fetch).reject(Status.REFUSED, f"it redirects to {target}")
        page.redirects_to, page.counted = target, False
        # Another spelling of the same URL is the same page, which is yet to come.
        self._ledger.end(job, Redirected(target), None if url_id(target) == job.id else page)

    def failed(self, job: Job, fault: Fault, fetch: Fetch | None) -> None:
        if fault.cause is Cause.NON_PUBLIC:
            self.unreachable(job, fault)
        elif fetch and fault.cause is Cause.PASSING and _asks_for_later(fetch):
            self._ledger.end(job, SetAside(HOLD_SECONDS))
        else:
            self._ledger.end(job, Done(), Page.of(job, fetch).reject(Status.FAILED, fault.reason))

    def forbidden(self, job: Job) -> None:
        page = _unfetched(job, Status.REFUSED, "forbidden by robots.txt")
        self._ledger.end(job, Done(requested=False), page)

    def unreachable(self, job: Job, fault: Fault) -> None:
        """The URL stays queued, since the fault may lie with this run's network or settings."""
        if fault.cause is Cause.NON_PUBLIC:
            self.shelve(job, fault.reason)
        elif fault.cause is Cause.NO_SERVER:
            page = _unfetched(job, Status.FAILED, fault.reason)
            self._ledger.end(job, SetAside(HOLD_SECONDS), page)
        else:
            self._ledger.end(job, SetAside(HOLD_SECONDS))

    def _done(self, job: Job, page: Page) -> Done:
        outlinks = page.followable()
        urls = [link.url for link in outlinks]
        verdict = self._traps.judge(job, page, urls)
        if page.status is Status.SPAM:
            # Spam teaches the strategy, but has no say in which links go first.
            self._strategy.scores(job, page, [])
            scores: Sequence[Score | None] = [_RANK_OF_SPAMMED_LINKS] * len(outlinks)
        else:
            scores = self._strategy.scores(job, page, outlinks)
        detour = job.detour + (page.status is not Status.REFUSED)
        origin = (job.depth + 1, job.seed, job.id, 0 if page.status in ON_TOPIC else detour)
        links = [
            Link(url, score.merit, score.support, *origin, doubted, score.evidence)
            for url, doubted, score in zip(urls, verdict.doubted, scores, strict=True)
            if score
        ]
        worth = _YIELDS.get(page.status, Yield.NOTHING)
        if worth is Yield.NEW and not verdict.fruitful:
            worth = Yield.REPEAT
        hosts = set(map(host_of, urls))
        return Done(links, page=worth, linked_hosts=hosts, unshelve=verdict.reopened)

    def _committed(self, job: Job, ending: Ending, _: Page | None) -> None:
        if not isinstance(ending, Retry | AwaitRobots):
            self._traps.ended(job)

    def _leads_back(self, job: Job, target: str) -> bool:
        for _ in range(job.redirects):
            record = self._pages.record(url_id(target))
            if record is None or record["redirects_to"] is None:
                return False
            target = record["redirects_to"]
            if url_id(target) == job.id:
                return True
        return False


def _unfetched(job: Job, status: Status, reason: str) -> Page:
    page = Page.of(job).reject(status, reason)
    page.counted = False
    return page


def _asks_for_later(fetch: Fetch) -> bool:
    return fetch.status == 429 or retry_after(fetch) is not None

"""The scheduler: it turns the frontier's leases into requests."""

import asyncio
import re
from contextlib import suppress
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from seedcrawl.components.conversions import COOKIE, DOWNLOAD_SLOT, JOB, SAVED_FETCH, job_of
from seedcrawl.components.internals import is_closing, wake
from seedcrawl.components.runs import run_of
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.faults import Cause, Fault
from seedcrawl.core.jobs import Job, Kind, Link
from seedcrawl.core.page import Fetch
from seedcrawl.core.urls import web_url
from seedcrawl.crawl.refresh.furniture import settle_furniture
from seedcrawl.crawl.run import Run

# While the downloader is full, no lease comes along to commit finished pages with.
_COMMIT_SECONDS = 0.2
# Many hosts in old posts are dead. One that is only slow gets the whole time on its next try.
_FIRST_CONTACT_SECONDS = 8.0
_LIKE_A_SITEMAP = re.compile(r"sitemap|\.xml(\.gz)?$", re.IGNORECASE)


class FrontierScheduler(BaseScheduler):
    """Gives the engine a request for each job that the gate lets through. It holds no queue."""

    def __init__(self, crawler: Crawler, run: Run) -> None:
        self._crawler = crawler
        self._run = run
        self._leases = run.leases
        self._uses_proxies = crawler.settings.getbool("HTTPPROXY_ENABLED")
        self._alarm: asyncio.TimerHandle | None = None
        self._commit: asyncio.TimerHandle | None = None
        self._closing: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, run_of(crawler))

    def open(self, spider: Spider) -> None:
        self._run.is_stopping = lambda: is_closing(self._crawler.engine)
        self._run.stop = lambda: self._begin_closing("shutdown")
        self._run.open(self._changed)

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    def has_pending_requests(self) -> bool:
        """Whether the run goes on. The engine asks only when nothing is downloaded or parsed."""
        if not self._run.gate.is_empty or self._run.network.pause or self._must_stop():
            return True
        for job in list(self._leases.leased.values()):
            self._run.dispatcher.failed(job, Fault(Cause.FINAL, "lost by a Scrapy component"))
        with suppress(SeedcrawlError):
            if self._run.is_kept_going():
                return True
            is_finished = self._leases.is_finished(self._run.gate.reach)
            if self._run.task.begin_last_round() or not is_finished:
                return True
            if self._run.site_rules.keeps_going():
                return True
            # A page that turns out to be on topic may have links that were held back.
            return self._run.settler.start_if_needed() or self._run.assets.keeps_going()
        return True

    def enqueue_request(self, request: Request) -> bool:
        """Takes another component's request as a retry or a link, so that it obeys every rule."""
        if (job := job_of(request)) and job.id in self._leases.leased:
            self._run.dispatcher.failed(job, Fault(Cause.TRANSIENT, "sent back by a middleware"))
            return True
        if url := web_url(request.url):
            with self._leases.transaction() as frontier:
                frontier.add([Link(url)])
        return url is not None

    def next_request(self) -> Request | None:
        with suppress(SeedcrawlError):
            while not self._must_stop() and (job := self._next_job()):
                try:
                    return self._request(job)
                except ValueError:
                    fault = Fault(Cause.FINAL, "its URL can't be requested")
                    self._run.dispatcher.failed(job, fault)
        if self._must_stop():
            self._begin_closing("an error")
        return None

    def _begin_closing(self, reason: str) -> None:
        if not self._closing:
            closing = self._crawler.engine.close_spider_async(reason=reason)
            self._closing = asyncio.ensure_future(closing)

    async def _close(self, reason: str) -> None:
        self._leases.watch(None)
        for timer in (self._alarm, self._commit):
            if timer:
                timer.cancel()
        with suppress(SeedcrawlError):
            try:
                # ``SettlingPipelines`` has done this, unless the user put another in its place.
                if reason != "shutdown" and not self._run.failure:
                    await settle_furniture(self._run)
                    await self._run.settler.settle()
            finally:
                await self._run.finish(reason)

    def _must_stop(self) -> bool:
        return bool(self._leases.error or self._run.network.error)

    def _next_job(self) -> Job | None:
        gate, in_flight = self._run.gate, len(self._crawler.engine.downloader.active)
        if job := gate.next_job(in_flight):
            return job
        if self._alarm:
            self._alarm.cancel()
        if (due := gate.next_change(in_flight)) is not None:
            self._alarm = asyncio.get_running_loop().call_later(due, self._wake)
        return None

    def _request(self, job: Job) -> Request:
        run = self._run
        meta: dict[str, Any] = {JOB: job, "download_slot": DOWNLOAD_SLOT}
        if job.kind is Kind.ROBOTS:
            # It is cut off at its own limit, and what came before still holds.
            meta["download_maxsize"] = 0
            if not job.attempts:
                meta["download_timeout"] = min(run.config.timeout, _FIRST_CONTACT_SECONDS)
        elif saved := self._saved_response(job):
            meta[SAVED_FETCH] = saved
        elif job.kind is Kind.ASSET:
            meta["download_maxsize"] = run.config.assets.max_size
        elif _LIKE_A_SITEMAP.search(job.url):
            sizes = (run.config.max_download_size, run.config.read_limits.max_sitemap_size)
            meta["download_maxsize"] = max(sizes)
        if run.example_proxy:
            meta["proxy"] = run.example_proxy
        elif self._uses_proxies and "://" in (proxy := run.proxies.setting_for(job.url) or ""):
            # Scrapy would go through the whole environment again to find the same.
            meta["proxy"] = proxy
        meta[COOKIE] = run.subrequests.cookie(job) if job.kind is Kind.SUBREQUEST else job.cookie
        agent = job.kind is Kind.SUBREQUEST and run.subrequests.user_agent(job)
        headers: dict[str, Any] = {"User-Agent": agent or run.config.user_agent}
        if job.kind is Kind.REVISIT and run.dispatcher.revisits:
            headers |= run.dispatcher.revisits.conditions(job)
        elif job.kind is Kind.ASSET:
            headers["Accept"] = "*/*"
        spider: Any = self._crawler.spider
        return Request(
            job.url,
            callback=spider.parse,
            errback=spider.failed,
            headers=headers,
            meta=meta,
            dont_filter=True,
        )

    def _saved_response(self, job: Job) -> Fetch | None:
        """Returns what a job of another kind or a redirect chain has fetched from the job's URL."""
        run = self._run
        if job.kind is Kind.ASSET:
            return run.assets.jobs.saved(job)
        if job.kind is Kind.FETCH and (
            saved := run.seeding.take_saved(job.url) or run.assets.jobs.fresh(job.url)
        ):
            return saved
        return run.dispatcher.chains.take_saved(job.url) if job.redirects else None

    def _changed(self) -> None:
        self._wake()
        if self._commit is None:
            self._commit = asyncio.get_running_loop().call_later(_COMMIT_SECONDS, self._commit_now)

    def _commit_now(self) -> None:
        self._commit = None
        with suppress(SeedcrawlError):
            self._leases.commit()

    def _wake(self) -> None:
        wake(self._crawler.engine)

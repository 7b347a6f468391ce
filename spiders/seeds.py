"""The spider behind ``scrapy crawl seeds``."""

from collections.abc import AsyncIterator
from functools import cache, cached_property, partial
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from seedcrawl.components.browser import Browser
from seedcrawl.components.conversions import JOB, fault_of, fetch_of, response_of
from seedcrawl.components.runs import config_of, run_of
from seedcrawl.components.seed_selection import SeedSelection
from seedcrawl.components.spider_arguments import take_arguments
from seedcrawl.components.stopping import stopping_of
from seedcrawl.core.cookies import without_cookies
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.faults import TRANSIENT_CLIENT_ERRORS, Cause, Fault
from seedcrawl.core.jobs import Job, Kind
from seedcrawl.core.page import PARSER_FAILED, Fetch, Page, Status
from seedcrawl.core.urls import host_of, url_id
from seedcrawl.crawl.network_outage import sign_in
from seedcrawl.crawl.reading import is_challenge, page_reader
from seedcrawl.crawl.redirects import Onward, refresh_with_cookie
from seedcrawl.crawl.run import Run
from seedcrawl.extract.block_pages.recognition import BOT_CHALLENGE
from seedcrawl.extract.safe_reader import SafeReader, read_response


class SeedsSpider(Spider):
    """Turns each response into a page for the pipelines, a redirect or a failure.

    Every request is a job that the scheduler leased from the frontier. The spider yields no
    requests: a page's links go to the frontier when the page is stored. A page that it returns
    keeps its lease until then, and every other outcome ends the lease here.
    """

    name = "seeds"

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        """Takes arguments such as ``max_pages=50`` as settings."""
        networks = crawler.settings["SEEDCRAWL_ALLOW_NETWORKS"]
        own = take_arguments(kwargs, crawler.settings, attributes=dir(cls))
        if crawler.settings["SEEDCRAWL_ALLOW_NETWORKS"] != networks:
            raise SeedcrawlError(
                "The process's resolver can't take SEEDCRAWL_ALLOW_NETWORKS from a spider "
                "argument. Put it in the settings that the process starts with."
            )
        return super().from_crawler(crawler, *args, **own)

    @property
    def _run(self) -> Run:
        return run_of(self.crawler)

    @cached_property
    def _hands_pages_on(self) -> bool:
        """Whether feeds or the user's pipelines get pages, whose opt-outs must be final by then."""
        names = self.settings.getdict("ITEM_PIPELINES")
        has_own = any(not str(name).startswith("seedcrawl.") for name in names)
        return has_own or bool(self.settings.getdict("FEEDS"))

    async def start(self) -> AsyncIterator[Any]:
        """Chooses the seeds, which go to the frontier and not to Scrapy."""
        if selection := self.crawler.get_extension(SeedSelection):
            await run_of(self.crawler).perform(selection.choose)
        return
        yield

    async def parse(self, response: Response) -> Page | None:
        """Handles any response, whatever its status."""
        request = response.request
        assert request is not None
        if (job := request.meta.get(JOB)) is None:
            return self._read_alone(request, response)
        with stopping_of(self.crawler).may_cut_short():
            page = await self._received(job, fetch_of(job.url, request, response))
            if page and page.fetch:
                # Few pipelines ask for ``page.response``, so it is built on demand.
                size = self._run.config.read_limits.max_size
                make = partial(response_of, page.fetch, request, page.format, page.dom, size)
                page.make_response = cache(make)
            return page
        return None

    async def failed(self, failure: Failure) -> None:
        """Handles a request that got no response. Its job is tried again, or recorded as failed."""
        request: Request = failure.request  # type: ignore[attr-defined]
        job, run = request.meta[JOB], self._run
        assert failure.value is not None
        fault = fault_of(failure.value, run.names.recent(host_of(job.url)), run.addresses)
        with stopping_of(self.crawler).may_cut_short():
            await run.dispatcher.went_wrong(job, fault)

    async def _received(self, job: Job, raw: Fetch) -> Page | None:
        """Sorts a response by its job and its status. Only ``raw`` has its cookies."""
        dispatcher, fetch = self._run.dispatcher, without_cookies(raw)
        is_success = 200 <= fetch.status < 300
        if job.kind is Kind.ROBOTS:
            dispatcher.assets.keep_robots_file(fetch)
        if job.kind is Kind.SUBREQUEST and fetch.status < 400:
            dispatcher.subrequests.conclude(job, raw)
        elif is_success and job.kind is Kind.ROBOTS:
            dispatcher.robots.answered(job, fetch)
            dispatcher.apply_crawl_delay(host_of(job.subject), job)
        elif is_success and job.kind is Kind.ASSET:
            dispatcher.hosts.worked(job)
            await dispatcher.assets.answered(job, fetch)
        elif is_success:
            return await self._read(job, fetch, raw)
        elif fetch.is_redirect and fetch.header("location"):
            return await self._follow(job, fetch, raw)
        else:
            fault = _fault_in(fetch, await self._run.reading.is_challenge(fetch))
            await dispatcher.went_wrong(job, fault, fetch)
        return None

    async def _follow(self, job: Job, fetch: Fetch, raw: Fetch) -> Page | None:
        """Queues a redirect's target. A chain that sets cookies may lead back to the page."""
        dispatcher = self._run.dispatcher
        match await dispatcher.chains.follow(job, raw):
            case Fetch() as answer:
                return await self._received(job, answer)
            case Fault() as fault:
                dispatcher.failed(job, fault, fetch)
            case Onward(target, cookie):
                dispatcher.redirected(job, fetch, target, cookie)
        return None

    async def _read(self, job: Job, fetch: Fetch, raw: Fetch) -> Page | None:
        """Reads a successful response into a page, with its text and its links."""
        dispatcher, reading = self._run.dispatcher, self._run.reading
        if (page := await reading.read(job, fetch)) is None:
            dispatcher.failed(job, Fault(Cause.TRANSIENT, PARSER_FAILED), fetch)
            return None
        if page.reason != BOT_CHALLENGE:
            dispatcher.hosts.worked(job)
        elif job.kind in (Kind.FETCH, Kind.REVISIT):
            await dispatcher.hosts.failed(job, refused=True)
        if redirect := refresh_with_cookie(page, raw):
            match await dispatcher.chains.follow(job, redirect):
                case Fetch() as answer:
                    return await self._received(job, answer)
                case Onward(target, cookie) if page.redirects_to:
                    dispatcher.redirected(job, fetch, target, cookie)
                    return None
        # This renders a page that needs its scripts, and checks a sample for cloaking.
        page = await reading.complete(job, page, self.crawler.get_extension(Browser))
        if page.redirects_to:
            dispatcher.redirected(job, fetch, page.redirects_to)
            return None
        await self._run.site_rules.mark(job, page, waits=self._hands_pages_on)
        page.note_as_read()
        # A seed's probe and a revisit that found no change end here, without the pipelines.
        return await dispatcher.page_handler(job).answered(job, page)

    def _read_alone(self, request: Request, response: Response) -> Page:
        """Reads a response that is no part of a crawl, as ``scrapy parse`` gives it."""
        fetch = fetch_of(response.url, request, response)
        page = Page(url=fetch.url, job_id=url_id(fetch.url), fetch=fetch)
        reader = SafeReader(page_reader(config_of(self.settings)))
        if 200 <= fetch.status < 300:
            page = reader.reread(read_response, page) or page.reject(Status.FAILED, PARSER_FAILED)
        else:
            page.reject(Status.FAILED, _fault_in(fetch, reader.call(is_challenge, fetch)).reason)
        page.make_response = lambda: response
        return page


def _fault_in(fetch: Fetch, is_challenged: bool) -> Fault:
    """Returns what an error response means, and whether it is worth another try."""
    status = fetch.status
    # Asking again would be an attempt to get past it.
    if is_challenged:
        return Fault(Cause.FINAL, f"{BOT_CHALLENGE} (HTTP {status})")
    cause = Cause.TRANSIENT if status >= 500 or status in TRANSIENT_CLIENT_ERRORS else Cause.FINAL
    return Fault(cause, f"HTTP {status}", sign_in(fetch))

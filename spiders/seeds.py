"""The spider behind ``scrapy crawl seeds``."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response
from twisted.python.failure import Failure

from seedcrawl.components.messages import JOB, fault_of, fetch_of
from seedcrawl.components.resolver import was_refused
from seedcrawl.components.runs import run_of
from seedcrawl.components.seed_selection import SeedSelection
from seedcrawl.errors import SeedcrawlError
from seedcrawl.pages.page import Page
from seedcrawl.urls import host_of


class SeedsSpider(Spider):
    """Yields pages and never requests: links go to the frontier with the page they are on.

    A failed write is suppressed here because the scheduler then stops the crawl and reports it.
    """

    name = "seeds"

    async def start(self) -> AsyncIterator[Any]:
        if selection := self.crawler.get_extension(SeedSelection):
            await selection.choose()
        return
        yield

    def parse(self, response: Response) -> Page | None:
        assert response.request is not None
        job = response.meta[JOB]
        fetch = fetch_of(job, response.request, response)
        with suppress(SeedcrawlError):
            return run_of(self.crawler).dispatcher.received(job, fetch)
        return None

    def failed(self, failure: Failure) -> Page | None:
        request: Request = failure.request  # type: ignore[attr-defined]
        job = request.meta[JOB]
        assert failure.value is not None
        fault = fault_of(failure.value, address_refused=was_refused(host_of(job.url)))
        with suppress(SeedcrawlError):
            return run_of(self.crawler).dispatcher.unanswered(job, fault)
        return None

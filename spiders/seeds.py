"""The spider behind ``scrapy crawl seeds``."""

from collections.abc import AsyncIterator
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response
from twisted.python.failure import Failure

from seedcrawl.components.messages import JOB, fault_of, fetch_of
from seedcrawl.components.runs import run_of
from seedcrawl.components.seed_selection import SeedSelection
from seedcrawl.components.stopping import stopping_of
from seedcrawl.pages.page import Page
from seedcrawl.urls import host_of


class SeedsSpider(Spider):
    """Yields pages and never requests: links go to the frontier with the page they are on."""

    name = "seeds"

    async def start(self) -> AsyncIterator[Any]:
        if selection := self.crawler.get_extension(SeedSelection):
            await selection.choose()
        return
        yield

    async def parse(self, response: Response) -> Page | None:
        assert response.request is not None
        job = response.meta[JOB]
        fetch = fetch_of(job, response.request, response)
        with stopping_of(self.crawler).may_cut_short():
            return await run_of(self.crawler).dispatcher.received(job, fetch)
        return None

    async def failed(self, failure: Failure) -> None:
        request: Request = failure.request  # type: ignore[attr-defined]
        job, run = request.meta[JOB], run_of(self.crawler)
        assert failure.value is not None
        answer = run.names.recent(host_of(job.url))
        fault = fault_of(failure.value, answer, run.addresses)
        with stopping_of(self.crawler).may_cut_short():
            await run.dispatcher.went_wrong(job, fault)

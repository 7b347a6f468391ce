"""The downloader middleware nearest to the network."""

import time
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Response
from scrapy.http.headers import Headers

from seedcrawl.components.conversions import SAVED_FETCH, fetch_of, job_of
from seedcrawl.components.runs import run_of
from seedcrawl.core.jobs import Job, Kind
from seedcrawl.core.page import Fetch
from seedcrawl.core.robots import MAX_ROBOTS_SIZE
from seedcrawl.crawl.dispatcher import Dispatcher
from seedcrawl.extract.decoding import refusal_by_type

_SENT_AT = "seedcrawl_sent_at"
_WORTH_CUTTING = 64 * 1024
_MEDIA = ("audio/", "image/", "video/")
_LARGE = 1024 * 1024
_MOST_BUFFERED = 64 * 1024 * 1024


class JobMiddleware:
    """Starts a host's wait when its response ends, and cuts off bodies that we won't read."""

    def __init__(self, dispatcher: Dispatcher, known_to_be_large: set[int]) -> None:
        self._known_to_be_large = known_to_be_large
        self._dispatcher = dispatcher
        self._bytes: dict[Request, int] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        middleware = cls(run.dispatcher, run.gate.known_to_be_large)
        crawler.signals.connect(middleware._headers_received, signals.headers_received)
        crawler.signals.connect(middleware._bytes_received, signals.bytes_received)
        return middleware

    def process_request(self, request: Request) -> Response | None:
        if SAVED_FETCH in request.meta:
            return Response(request.url)
        request.meta[_SENT_AT] = time.monotonic()
        return None

    def process_response(self, request: Request, response: Response) -> Response:
        if job := job_of(request):
            self._rest_host(job, request, fetch_of(job.url, request, response))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if job := job_of(request):
            self._rest_host(job, request, None)

    def _rest_host(self, job: Job, request: Request, fetch: Fetch | None) -> None:
        self._bytes.pop(request, None)
        if sent_at := request.meta.pop(_SENT_AT, None):
            self._dispatcher.rest_host(job, fetch, time.monotonic() - sent_at)

    def _headers_received(self, headers: Headers, body_length: object, request: Request) -> None:
        job = job_of(request)
        small = isinstance(body_length, int) and body_length < _WORTH_CUTTING
        if job is None or job.kind in (Kind.ROBOTS, Kind.ASSET) or small:
            return
        content_type = (headers.get("Content-Type") or b"").decode("latin-1")
        # What a page's scripts ask for is no page, and is read all the same.
        if job.kind is Kind.SUBREQUEST and not content_type.lower().startswith(_MEDIA):
            return
        if refusal_by_type(content_type):
            raise StopDownload(fail=False)

    def _bytes_received(self, data: bytes, request: Request) -> None:
        if (job := job_of(request)) is None or _SENT_AT not in request.meta:
            return
        size = self._bytes[request] = self._bytes.get(request, 0) + len(data)
        if job.kind is Kind.ROBOTS and size > MAX_ROBOTS_SIZE:
            raise StopDownload(fail=False)
        # Many large bodies at once would fill the memory. One that is cut off comes again later.
        is_new = size > _LARGE and job.id not in self._known_to_be_large
        if is_new and sum(self._bytes.values()) > max(_MOST_BUFFERED, size):
            self._known_to_be_large.add(job.id)
            raise StopDownload(fail=True)

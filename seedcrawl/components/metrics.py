"""The extension that serves Prometheus metrics."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self, cast

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, NotConfigured

from seedcrawl.collection.figures import Figures, figures_of, read_figures
from seedcrawl.components.runs import run_of
from seedcrawl.config.catalogue import SETTINGS
from seedcrawl.crawl.crawling import Crawling
from seedcrawl.crawl.run import Run
from seedcrawl.errors import SeedcrawlError
from seedcrawl.pages.page import Status

if TYPE_CHECKING:
    from wsgiref.simple_server import WSGIServer

    from prometheus_client import Metric

    from seedcrawl.fleet.store import SharedStore

_ANSWER_SECONDS = 5.0
_RESPONSES = "downloader/response_status_count/"


class Metrics:
    """A scrape comes on another thread, and has the event loop read the figures for it."""

    def __init__(self, crawler: Crawler, run: Run, host: str, port: int) -> None:
        self._crawler = crawler
        self._run = run
        self._shared = cast("SharedStore", run.store) if hasattr(run.store, "scripts") else None
        self._host, self._port = host, port
        self._server: WSGIServer | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        host, port = (
            SETTINGS[name].read(crawler.settings[name])
            for name in ("SEEDCRAWL_METRICS_HOST", "SEEDCRAWL_METRICS_PORT")
        )
        if not port:
            raise NotConfigured
        metrics = cls(crawler, run := run_of(crawler), host or "127.0.0.1", port)
        # Commands that only try things out would take the port of the project's crawl.
        if not (metrics._shared or isinstance(run.task, Crawling)):
            raise NotConfigured
        crawler.signals.connect(metrics._opened, signals.spider_opened)
        crawler.signals.connect(metrics._closed, signals.spider_closed)
        return metrics

    def collect(self) -> list[Metric]:
        reading = asyncio.run_coroutine_threadsafe(self._read(), self._loop)
        try:
            found = reading.result(_ANSWER_SECONDS)
        except TimeoutError:
            reading.cancel()
            found = []
        return [*found, _gauge("responsive", "Whether the event loop answers", bool(found))]

    def _opened(self) -> None:
        from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server

        self._loop = asyncio.get_running_loop()
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(cast("Any", self))
        try:
            self._server, _ = start_http_server(self._port, self._host, registry)
        except (OSError, OverflowError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            self._run.error = SeedcrawlError(
                f"Can't serve metrics on {self._host}, port {self._port}: {cause}. Set "
                "SEEDCRAWL_METRICS_PORT to a free port, and SEEDCRAWL_METRICS_HOST to an address "
                "of this machine."
            )
            raise CloseSpider("an error") from None

    def _closed(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    async def _read(self) -> list[Metric]:
        if self._run.closed:
            return []
        return [*self._of_the_crawl(), *self._of_this_process()]

    def _of_the_crawl(self) -> Iterator[Metric]:
        if (standing := self._standing()) is None:
            return
        figures, queued = standing
        statuses = {status.value: figures.statuses.get(status, 0) for status in Status}
        yield _gauge("pages", "Fetched pages of the whole crawl", statuses, "status")
        yield _gauge("subtopic_pages", "Kept pages", figures.subtopics, "subtopic")
        yield _gauge("queued_urls", "URLs that the whole crawl has queued", queued)
        yield _gauge("page_limit", "SEEDCRAWL_MAX_PAGES", self._run.config.limits.max_pages)
        if figures.harvest is not None:
            yield _gauge("harvest_ratio", "The share of pages judged on topic", figures.harvest)

    def _standing(self) -> tuple[Figures, int] | None:
        """None while a worker has no recent word from Redis."""
        run = self._run
        if self._shared is None:
            return read_figures(run.collection), run.collection.queue.counts().queued
        ledger = self._shared.shared_ledger
        if not ledger.exchange.is_current:
            return None
        return figures_of(ledger.tallies, run.inputs.topic, (None, None)), ledger.queued

    def _of_this_process(self) -> Iterator[Metric]:
        run, stats = self._run, self._crawler.stats.get_stats()
        codes = {k.removeprefix(_RESPONSES): n for k, n in stats.items() if _RESPONSES in k}
        for name, text, stat in (
            ("requests", "Requests sent", "request_count"),
            ("request_errors", "Requests that got no response", "exception_count"),
            ("response_bytes", "Bytes received", "response_bytes"),
        ):
            yield _counter(name, text, stats.get(f"downloader/{stat}", 0))
        yield _counter("responses", "Responses by HTTP status", codes, "code")
        yield _gauge("leases_in_hand", "Jobs that this process has", len(run.ledger.leased))
        yield _gauge("network_outage", "Whether it waits for the network", bool(run.network.outage))
        if shared := self._shared:
            is_away = shared.shared_ledger.exchange.is_away
            yield _gauge("redis_outage", "Whether it waits for Redis", is_away)
            yield _counter("redis_round_trips", "Round trips to Redis", shared.scripts.round_trips)
            yield _counter("worker_pages", "Pages that this worker stored", shared.keeper.stored)


def _gauge(name: str, text: str, values: float | dict[str, int], label: str = "") -> Metric:
    from prometheus_client.core import GaugeMetricFamily

    return _filled(GaugeMetricFamily(f"seedcrawl_{name}", text, labels=[label]), values)


def _counter(name: str, text: str, values: float | dict[str, int], label: str = "") -> Metric:
    from prometheus_client.core import CounterMetricFamily

    return _filled(CounterMetricFamily(f"seedcrawl_{name}", text, labels=[label]), values)


def _filled(family: Any, values: float | dict[str, int]) -> Metric:
    if isinstance(values, dict):
        for key, value in values.items():
            family.add_metric([key], value)
    else:
        family.add_metric([], values)
    return cast("Metric", family)

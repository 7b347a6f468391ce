"""Running a crawler to its end, for the commands that do."""

import gc
import logging
import signal
from typing import Any

from scrapy.crawler import Crawler
from threadpoolctl import threadpool_limits

from seedcrawl.components.runs import run_of
from seedcrawl.core.errors import SeedcrawlError


def launch(process: Any, crawler: Crawler, **arguments: Any) -> None:
    """Runs the crawler to its end. Bad input raises SeedcrawlError, early where possible."""
    run = run_of(crawler)
    # It warns of every oversized body. The collection records those.
    logging.getLogger("scrapy.core.downloader.handlers.http11").setLevel(logging.ERROR)
    # Scrapy would build a debug record for every response, only for its handler to drop it.
    logging.getLogger("scrapy").setLevel(crawler.settings["LOG_LEVEL"])
    # A closed terminal is a request to stop, and no page is to blame for it.
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    # What is loaded by now lives to the end, so the collector need not walk it again. A page's
    # links are mostly freed before so many objects have piled up.
    gc.freeze()
    gc.set_threshold(5000, 5, 5)
    # Our matrices are small, and BLAS's other threads would only spin between calls.
    with threadpool_limits(1):
        process.crawl(crawler, **arguments)
        process.start()
    run.note_orderly_end()
    run.reading.pool.close()
    if error := run.failure:
        raise error
    if process.bootstrap_failed:
        raise SeedcrawlError("Scrapy could not start. Check the setting that the log above names.")
    if not run.closed:
        # A second Ctrl-C stops the reactor under the crawl.
        raise KeyboardInterrupt

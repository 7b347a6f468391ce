"""The extension that shows how the crawl is going, and how it ended."""

import asyncio
import shutil
import sys
import time
from collections import deque
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler

from seedcrawl.collection.figures import read_figures
from seedcrawl.collection.status import read_standing
from seedcrawl.components.runs import run_of
from seedcrawl.crawl.run import Run
from seedcrawl.frontier.jobs import Kind
from seedcrawl.summary import summarise
from seedcrawl.terminal import CLEAR_LINE, counted, duration, printable, say

_TICK_SECONDS = 0.5
_TICKS_PER_LOG_LINE = 20
_FIRST_LOG_TICK = 2
_TICKS_IN_RATE = 20

_OWN_CRAWL = """
That was the example. To crawl a topic of your own:
  scrapy crawl seeds -s SEEDCRAWL_TOPIC="solar power" -s SEEDCRAWL_POSTS=tweets.jsonl
or, from any folder:
  seedcrawl crawl --topic "solar power" --posts tweets.jsonl --contact you@example.org"""


class Progress:
    """One line that updates on a terminal, and a line every ten seconds elsewhere."""

    def __init__(self, crawler: Crawler, run: Run) -> None:
        self._crawler = crawler
        self._run = run
        self._samples: deque[tuple[float, int]] = deque(maxlen=_TICKS_IN_RATE)
        self._task: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        progress = cls(crawler, run_of(crawler))
        crawler.signals.connect(progress._opened, signals.spider_opened)
        crawler.signals.connect(progress._closed, signals.spider_closed)
        return progress

    def _opened(self) -> None:
        self._samples.append((time.monotonic(), read_figures(self._run.collection).fetched))
        self._task = asyncio.ensure_future(self._show())

    def _closed(self) -> None:
        if self._task:
            self._task.cancel()
        run = self._run
        try:
            if run.is_crawl and not (run.error or run.ledger.error):
                say("\n" + summarise(read_standing(run.collection, running=False)))
                if run.inputs.is_example:
                    say(_OWN_CRAWL)
        finally:
            run.close()

    async def _show(self) -> None:
        tick, said_stopping = 0, False
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            tick += 1
            if not self._crawler.engine.running and not said_stopping:
                say(
                    "Stopping when the requests in flight end. Ctrl-C again stops now, also safely."
                )
                said_stopping = True
            line = self._line()
            if sys.stderr.isatty():
                width = shutil.get_terminal_size().columns - 1
                print(CLEAR_LINE + printable(line)[:width], end="", file=sys.stderr, flush=True)
            elif tick % _TICKS_PER_LOG_LINE == _FIRST_LOG_TICK:
                say(line)

    def _line(self) -> str:
        run, parts = self._run, []
        if run.is_crawl:
            figures = read_figures(run.collection)
            now, (since, earlier) = time.monotonic(), self._samples[0]
            self._samples.append((now, figures.fetched))
            rate = (figures.fetched - earlier) / (now - since)
            parts += [f"{counted(figures.fetched, 'page')}, {rate:.1f}/s", f"{figures.kept:,} kept"]
            if figures.harvest is not None:
                parts.append(f"harvest {figures.harvest:.0%}")
            parts.append(f"queue {run.collection.queue.counts().queued:,}")
        if run.seeding and run.seeding.pending:
            parts.append(f"checking {counted(run.seeding.pending, 'pick')}")
        return " | ".join([*parts, self._waiting_for()])

    def _waiting_for(self) -> str:
        if jobs := list(self._run.ledger.leased.values()):
            robots_only = all(job.kind is Kind.ROBOTS for job in jobs)
            return "waiting for " + (
                "robots.txt" if robots_only else counted(len(jobs), "response")
            )
        due = self._run.frontier.next_due()
        if due is None:
            return "finishing"
        for host, seconds in self._run.collection.queue.resting_hosts(0, limit=1):
            if seconds <= due + _TICK_SECONDS:
                return f"waiting {duration(seconds)} for {host}"
        return f"waiting {duration(due)} to retry"

"""The extension that shows how the crawl is going, and how it ended."""

import asyncio
import shutil
import sys
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler

from seedcrawl.components.conversions import job_of
from seedcrawl.components.runs import run_of
from seedcrawl.core.jobs import Kind
from seedcrawl.core.terminal import CLEAR_LINE, counted, duration, printable, say
from seedcrawl.crawl.run import Run

_TICK_SECONDS = 0.5
_TICKS_PER_LOG_LINE = 20
_FIRST_LOG_TICK = 2


class Progress:
    """One line that updates on a terminal, and a line every ten seconds elsewhere."""

    def __init__(self, crawler: Crawler, run: Run) -> None:
        self._crawler = crawler
        self._run = run
        self._task: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        progress = cls(crawler, run_of(crawler))
        crawler.signals.connect(progress._opened, signals.spider_opened)
        crawler.signals.connect(progress._closed, signals.spider_closed)
        return progress

    def _opened(self) -> None:
        self._task = asyncio.ensure_future(self._show())

    def _closed(self) -> None:
        if self._task:
            self._task.cancel()
        run = self._run
        try:
            if not run.failure and (summary := run.task.summary()):
                say(f"\n{summary}")
            elif sys.stderr.isatty():
                print(CLEAR_LINE, end="", file=sys.stderr, flush=True)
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
        run = self._run
        parts = [*run.task.progress(), *run.assets.progress()]
        if run.settler.progress:
            parts.append(run.settler.progress)
        if run.seeding.pending:
            parts.append(f"checking {counted(run.seeding.pending, 'pick')}")
        # A run that can be steered has its pace noted with its pulse.
        if run.control is None and (amounts := run.task.amounts()):
            run.meter.note(amounts)
        if not (run.is_paused() or run.network.outage) and (left := run.meter.in_words()):
            parts.append(left)
        return " | ".join([*parts, self._waiting_for()])

    def _waiting_for(self) -> str:
        if self._run.is_paused():
            return "paused"
        if outage := self._run.network.outage:
            return f"waiting: {outage}"
        if cause := self._run.task.waiting_for():
            return f"waiting for {cause}"
        if sent := [job_of(request) for request in self._crawler.engine.downloader.active]:
            robots_only = all(job and job.kind is Kind.ROBOTS for job in sent)
            return f"waiting for {'robots.txt' if robots_only else counted(len(sent), 'response')}"
        if jobs := len(self._run.leases.leased):
            return f"{counted(jobs, 'URL')} in hand"
        due = self._run.frontier.next_due()
        if due is None:
            return "idle"
        for host, seconds in self._run.collection.queue.resting_hosts(0, limit=1):
            if seconds <= due + _TICK_SECONDS:
                return f"waiting {duration(seconds)} for {host}"
        return f"waiting {duration(due)} to retry"

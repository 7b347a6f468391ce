"""The extension that chooses seeds."""

import asyncio
from typing import Self

from scrapy.crawler import Crawler

from seedcrawl.components.runs import run_of
from seedcrawl.crawl.run import Run
from seedcrawl.terminal import counted, say

_CHECK_SECONDS = 0.2


class SeedSelection:
    """Probes the picks through the frontier. The crawl starts with the first good seed."""

    def __init__(self, run: Run) -> None:
        self._run = run

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler))

    async def choose(self) -> None:
        """Returns when every pick is a seed or has been replaced."""
        if (seeding := self._run.seeding) is None:
            return
        seeding.start()
        while seeding.pending:
            await asyncio.sleep(_CHECK_SECONDS)
            seeding.give_up_stalled()
        say("\n".join([f"Chose {counted(seeding.accepted, 'seed')}.", *seeding.notes()]))
        self._run.end_seeding()

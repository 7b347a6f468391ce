"""Brings back the links that a full queue put aside, from the stored pages that have them."""

import asyncio
import math

from seedcrawl.core.jobs import Aside
from seedcrawl.crawl.links import links_without_detour
from seedcrawl.crawl.run import Run
from seedcrawl.storage.maintenance.forgotten import Forgotten

_LOW = 0.7
_ENDINGS_BETWEEN_LOOKS = 50
# Most of the pages may be in other workers' collections.
_MOST_LOOKS_IN_A_ROW = 20
# The rest of the round that is under way, and a whole one.
_ROUNDS_TO_BE_SURE = 2


class Refill:
    """Goes round the pages with links put aside, while the queue is low or has nothing to fetch.

    A queue may be full of links that a limit holds back. So a run ends only after a whole round
    that gave it nothing to fetch.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._forgotten = Forgotten.of(run.collection.db)
        self._cursor: int | None = None
        self._rounds_left = 1
        self._until_look = 0
        self._work: asyncio.Task[None] | None = None
        run.leases.on_committed.append(self._committed)

    def keeps_going(self) -> bool:
        """Is called when no job is leased. True keeps the run going, for links that may come."""
        if self._rounds_left and not self._work and self._has_nothing_to_fetch():
            self._work = asyncio.ensure_future(self._refill(is_starved=True))
        return self._work is not None

    def _has_nothing_to_fetch(self) -> bool:
        run = self._run
        if run.frontier.floor or run.frontier.next_due() is not None:
            return False
        figures = run.store.figures()
        return figures is None or figures.fetched < run.config.limits.max_pages

    def _committed(self, *_: object) -> None:
        self._rounds_left = _ROUNDS_TO_BE_SURE
        self._until_look -= 1
        if self._until_look <= 0 and not self._work and not self._run.is_stopping():
            self._until_look = _ENDINGS_BETWEEN_LOOKS
            self._work = asyncio.ensure_future(self._refill(is_starved=False))

    async def _refill(self, *, is_starved: bool) -> None:
        run = self._run
        try:
            for _ in range(1 if is_starved else _MOST_LOOKS_IN_A_ROW):
                aside = await run.leases.look_aside(self._cursor)
                if not await self._bring_back(aside, is_starved=is_starved):
                    break
                self._cursor = aside.cursor
                if aside.cursor is None:
                    self._rounds_left -= is_starved
                    break
        except Exception as error:
            self._rounds_left = 0
            # It may outlive its run by a moment.
            if not run.closed:
                run.fail(error)
        self._work = None
        run.leases.on_change()

    async def _bring_back(self, aside: Aside, *, is_starved: bool) -> bool:
        """Returns whether it got through all of these pages."""
        run, queued = self._run, aside.queued
        if not aside.pages:
            return True
        bound = run.config.limits.max_queue
        low = math.inf if is_starved else _LOW * min(bound, run.leases.links_wanted())
        for page_id in aside.pages:
            if run.is_stopping() or queued >= low:
                return False
            if page := run.collection.pages.load(page_id):
                links = links_without_detour(page)
                if self._forgotten:
                    links = [link for link in links if link.url not in self._forgotten]
                queued = await run.leases.bring_back(page_id, links)
                await asyncio.sleep(0)
        return True

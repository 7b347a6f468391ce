"""Collects the assets of a run's kept pages, beside its other work and before it ends.

It goes by what is stored. So a page is treated alike whether it was kept just now, by a later
verdict or label, or by an earlier release.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from seedcrawl.core.jobs import Ending, Job, Kind, Reach
from seedcrawl.core.page import Need, Page
from seedcrawl.core.terminal import counted
from seedcrawl.crawl.asset_jobs import AssetJobs
from seedcrawl.storage.assets import AssetStore, UnlistedPage
from seedcrawl.storage.maintenance.check import UNREADABLE

if TYPE_CHECKING:
    from seedcrawl.crawl.run import Run

_TICK_SECONDS = 0.1
_LOOK_ROUND_SECONDS = 1.0
_PAGES_IN_A_COMMIT = 16
_CLAIMED_AT_A_TIME = 200
_MOST_IN_HAND = 20_000
_PARKED = "its host is failing, or asked for a long wait"


class Assets:
    """Lists what kept pages need, claims it from the backlog that workers share, and queues it."""

    def __init__(self, run: Run) -> None:
        self.jobs = AssetJobs(run)
        self.settle_pages: Callable[[], Awaitable[None]] | None = None
        """Gives the pages their last verdicts, which may keep more of them."""
        self._run = run
        self._store = run.store
        self._options = run.config.assets
        self._assets = AssetStore(run.collection.db)
        self._work: asyncio.Task[None] | None = None
        self._settling: asyncio.Future[None] | None = None
        self._listed_through = 0
        self._has_begun = self._is_settled = self._may_have_lost_jobs = False
        self._look_round_at = self._got_on_at = 0.0
        run.leases.on_dropped.append(self._note_dropped)

    def open(self) -> None:
        if self._options.enabled and self._run.task.collects_assets:
            self.jobs.is_on = True
            self._run.leases.on_committed.append(self._committed)
            self._work = asyncio.ensure_future(self._collect())

    def close(self) -> None:
        for task in filter(None, (self._work, self._settling)):
            task.cancel()
        self.jobs.write_outcomes()

    def keeps_going(self) -> bool:
        """Is called when the run has nothing else to do. True keeps it going, for its assets.

        It also waits for those of other workers, since one may die and leave its share.
        """
        if self._work is None or self._work.done():
            return False
        if not self._is_done or (self._settling and not self._settling.done()):
            return True
        if self.settle_pages is None or self._is_settled:
            return False
        self._is_settled = True
        self._settling = asyncio.ensure_future(self._settle(self.settle_pages))
        return True

    def progress(self) -> list[str]:
        """Returns the parts of the progress line."""
        if self._work is None:
            return []
        stored = counted(self.jobs.stored, "asset") + (
            " by this worker" if self._store.redis else ""
        )
        return [f"{stored}, {len(self.jobs.unfinished):,} queued"]

    @property
    def _is_done(self) -> bool:
        is_listed = self._listed_through >= self._run.collection.pages.last_seq()
        return self._has_begun and is_listed and not self._assets.has_wanted()

    async def _settle(self, settle_pages: Callable[[], Awaitable[None]]) -> None:
        try:
            await settle_pages()
        except Exception as error:
            self._run.fail(error)
        self._run.leases.on_change()

    async def _collect(self) -> None:
        try:
            while not self._store.write(lambda: self._assets.want_again(self._options.max_size)):
                await asyncio.sleep(_TICK_SECONDS)
            self._has_begun = True
            while True:
                await self._tend()
        except Exception as error:
            self._run.fail(error)
            self._run.leases.on_change()

    async def _tend(self) -> None:
        if time.monotonic() >= self._look_round_at:
            await self._release_the_abandoned()
            await self._give_up_on_the_stalled()
            self._look_round_at = time.monotonic() + _LOOK_ROUND_SECONDS
        has_more = False
        if self.jobs.write_outcomes():
            has_more = await self._list_pages() | self._claim()
        if not self._run.leases.leased and self._is_done:
            self._run.leases.on_change()
        await asyncio.sleep(0 if has_more else _TICK_SECONDS)

    async def _list_pages(self) -> bool:
        """Lists the assets of the next few pages. Returns whether more pages are waiting."""
        allowance, last = self._options.per_page, self._run.collection.pages.last_seq()
        pages = self._assets.unlisted_pages(self._listed_through, allowance, _PAGES_IN_A_COMMIT)
        found = await asyncio.gather(*map(self._needs_of, pages))

        def write() -> None:
            for page, needs in zip(pages, found, strict=True):
                self._assets.list_page(page, needs, allowance)

        if pages and not self._store.write(write):
            return False
        has_more = len(pages) == _PAGES_IN_A_COMMIT
        self._listed_through = pages[-1].seq if has_more else last
        return has_more

    async def _needs_of(self, page: UnlistedPage) -> list[Need]:
        try:
            fetch = self._run.collection.pages.fetch(page.id)
        except UNREADABLE:
            return []
        return await self.jobs.find_needs(fetch, is_document=True) if fetch else []

    def _claim(self) -> bool:
        """Claims assets while there is room for requests, to leave other workers their share."""
        in_hand, urls = len(self.jobs.unfinished), list[str]()
        is_busy = len(self._run.leases.leased) >= self._run.config.concurrency
        has_enough = in_hand >= (_CLAIMED_AT_A_TIME if is_busy else _MOST_IN_HAND)
        if has_enough or not self._assets.has_unclaimed():
            return False
        name = self._store.name
        if self._store.write(lambda: urls.extend(self._assets.claim(name, _CLAIMED_AT_A_TIME))):
            self.jobs.queue(urls)
        return len(urls) == _CLAIMED_AT_A_TIME

    def _committed(self, job: Job, ending: Ending, page: Page | None) -> None:
        self._is_settled &= page is None

    def _note_dropped(self) -> None:
        self._may_have_lost_jobs = True

    async def _release_the_abandoned(self) -> None:
        store, assets = self._store, self._assets
        # In this order, so that a worker which joins in between is not taken for dead.
        others = assets.claimants() - {store.name}
        if others and (gone := others - await store.live_workers()):
            store.write(lambda: assets.release(gone))
        if self._may_have_lost_jobs and store.write(lambda: assets.release([store.name])):
            self._may_have_lost_jobs = False
            self.jobs.unfinished.clear()

    async def _give_up_on_the_stalled(self) -> None:
        """Postpones the assets of parked hosts, and all of them once none has long been due."""
        run, now = self._run, time.monotonic()
        if not self.jobs.unfinished:
            self._got_on_at = now
            return
        is_busy = run.leases.leased or run.is_paused()
        if is_busy or run.frontier.next_due(reach=Reach.REVISITS) is not None:
            self._got_on_at = now
        is_stuck = now - self._got_on_at > run.config.limits.max_wait
        withdrawn = await run.leases.withdraw(Kind.ASSET, parked_only=not is_stuck)
        for url in list(self.jobs.unfinished) if is_stuck else withdrawn:
            self.jobs.give_up(url, _PARKED)

"""Handles the jobs that fetch assets, and spares a site a second request for any of them."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from seedcrawl.core.cookies import without_cookies
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.faults import TOO_LARGE, Cause, Fault
from seedcrawl.core.jobs import Done, Job, Kind, Redirected, Retry
from seedcrawl.core.pacing import FORBIDDING_STATUSES
from seedcrawl.core.page import Fetch, Need
from seedcrawl.core.robots import FORBIDDEN
from seedcrawl.core.urls import url_id
from seedcrawl.extract.assets import may_have_needs, needs_of
from seedcrawl.extract.decoding import UnreadableBodyError, decompress
from seedcrawl.storage.assets import AssetState, AssetStore, too_large
from seedcrawl.storage.responses import RobotsFiles

if TYPE_CHECKING:
    from seedcrawl.crawl.run import Run

logger = logging.getLogger(__name__)

_FRESH_SECONDS = 3600
_SECONDS_BETWEEN_LOOKS = 0.1


class AssetJobs:
    """Queues the assets that this process has claimed, and stores what becomes of each.

    An asset stays in the collection's backlog until its outcome is durable, so a crash loses none.
    """

    def __init__(self, run: Run) -> None:
        self.is_on = False
        self.unfinished: set[str] = set()
        """The URLs that are queued or leased."""
        self.stored = 0
        self._run = run
        self._leases = run.leases
        self._options = run.config.assets
        self._assets = AssetStore(run.collection.db)
        self._unwritten: list[Callable[[], None]] = []
        self._loading: Counter[int] = Counter()

    def queue(self, urls: list[str]) -> None:
        self.unfinished.update(urls)
        with self._leases.transaction() as frontier:
            frontier.add_assets(urls)
        self._leases.on_change()

    def give_up(self, url: str, reason: str, state: AssetState = AssetState.POSTPONED) -> None:
        self.unfinished.discard(url)
        self._unwritten.append(partial(self._assets.give_up, url, state, reason))

    def write_outcomes(self) -> bool:
        """Writes the outcomes so far. False means that another worker has the lock."""

        def write() -> None:
            for outcome in self._unwritten:
                outcome()

        if self._unwritten and self._run.store.write_soon(write):
            self._unwritten = []
        return not self._unwritten

    def keep_robots_file(self, fetch: Fetch) -> None:
        """Stores an answer for a robots.txt, which every archive holds, with assets or without."""
        self._unwritten.append(partial(RobotsFiles(self._run.collection.db).put, fetch))
        self.write_outcomes()

    def is_leased(self, url: str) -> bool:
        return url_id(url) ^ Kind.ASSET in self._leases.leased

    def fresh(self, url: str) -> Fetch | None:
        """Returns the response that this run has lately stored for the URL as an asset."""
        fetch = self._assets.response(url) if self.is_on else None
        since = max(self._run.config.started_at, time.time() - _FRESH_SECONDS)
        return fetch if fetch and fetch.url == url and fetch.fetched_at >= since else None

    async def load(self, job: Job, url: str) -> Fetch | None:
        """Fetches what a page's scripts ask for, and keeps it as an asset."""
        if not self.is_on:
            return await self._run.subrequests.fetch(url)
        asset_id = url_id(url)
        self._loading[asset_id] += 1
        try:
            while self.is_leased(url):
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            # A revisit is to find out what has changed.
            if job.kind is Kind.FETCH and (fetch := self.fresh(url)):
                return fetch
            fetch = await self._run.subrequests.fetch(url)
            if fetch and fetch.status < 400 and not self._flaw(fetch):
                await self._store(Need(url), without_cookies(fetch))
            return fetch
        finally:
            self._loading -= Counter([asset_id])

    def saved(self, job: Job) -> Fetch | None:
        """Returns the whole response that the asset's URL has given as a page, as a frame's may."""
        fetch = self._run.collection.pages.fetch(url_id(job.url))
        is_whole = fetch and fetch.status == 200 and fetch.body and not fetch.truncated
        return fetch if is_whole else None

    async def answered(self, job: Job, fetch: Fetch) -> None:
        if flaw := self._flaw(fetch):
            self._end(job, flaw, AssetState.FAILED)
        else:
            await self._store(self._assets.wanted(job.subject) or Need(job.subject), fetch)
            self._end(job)

    def is_held(self, job: Job) -> bool:
        asset_id = url_id(job.subject)
        if self._assets.wanted(job.subject) is None:
            self._end(job, requested=False)
        elif asset_id in self._loading or asset_id in self._leases.leased:
            # A script or a link has asked for the same URL, and that answer will do.
            self._leases.end(job, Retry(_SECONDS_BETWEEN_LOOKS, failed=False))
        return job.id not in self._leases.leased

    def retry_wait(self, job: Job, fault: Fault) -> float | None:
        return self._run.fetches.retry_wait(job, fault)

    def redirected(self, job: Job, fetch: Fetch, target: str, cookie: str = "") -> None:
        """Stores the redirect. Its target is an asset of its own, which others may lead to too."""
        if url_id(target) == url_id(job.subject):
            self._leases.end(job, Redirected(target, cookie))
            return
        need = self._assets.wanted(job.subject) or Need(job.subject)
        self._put(need.url, fetch, [Need(target, need.is_frame)])
        self._end(job)

    def failed(self, job: Job, fault: Fault, fetch: Fetch | None) -> None:
        if fault.reason == TOO_LARGE:
            self._end(job, too_large(self._options.max_size), AssetState.FAILED)
        elif fetch and fault.cause is Cause.FINAL and fetch.status not in FORBIDDING_STATUSES:
            self._end(job, fault.reason, AssetState.FAILED)
        else:
            self._end(job, fault.reason)

    def shelve(self, job: Job, reason: str, *, recorded: bool = True) -> None:
        self._end(job, reason, requested=False)

    def forbidden(self, job: Job) -> None:
        self._end(job, FORBIDDEN, requested=False)

    def unreachable(self, job: Job, fault: Fault) -> None:
        self._end(job, fault.reason, requested=False)

    async def find_needs(self, fetch: Fetch, *, is_document: bool) -> list[Need]:
        """Reads a response for what it needs. One that breaks the parser needs nothing."""
        if not may_have_needs(fetch, is_document):
            return []
        pool = self._run.reading.pool
        try:
            return await pool.run(partial(pool.reader.call, needs_of, fetch, is_document))
        except OSError as error:
            raise SeedcrawlError(
                f"Can't read {fetch.url} for its assets: {error}. Run this again to go on."
            ) from error
        except Exception:
            logger.debug("Could not read %s for its assets", fetch.url, exc_info=True)
            return []

    def _flaw(self, fetch: Fetch) -> str | None:
        """Returns why a response is not to be stored, if there is a reason."""
        most = self._options.max_size
        try:
            size = max(len(fetch.body), len(decompress(fetch, most)))
        except UnreadableBodyError as error:
            return str(error)
        return too_large(most) if size > most or fetch.truncated else None

    async def _store(self, need: Need, fetch: Fetch) -> None:
        if fetch.is_redirect:
            needs = [Need(target)] if (target := fetch.redirect_target(fetch.url)) else []
        else:
            needs = await self.find_needs(fetch, is_document=need.is_frame)
        self._put(need.url, fetch, needs)
        while not self.write_outcomes():
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)

    def _put(self, url: str, fetch: Fetch, needs: list[Need]) -> None:
        self._unwritten.append(partial(self._assets.put, url, fetch, needs, self._options.per_page))
        self.stored += 1

    def _end(
        self,
        job: Job,
        reason: str | None = None,
        state: AssetState = AssetState.POSTPONED,
        *,
        requested: bool = True,
    ) -> None:
        """Ends the job. With a reason, its asset is given up."""
        if reason:
            self.give_up(job.subject, reason, state)
        self.unfinished.discard(job.subject)
        self._leases.end(job, Done(requested=requested))

"""Learns what the sites of stored pages ask in robots.txt and tdmrep.json, and stores it.

A page does not wait for its site's tdmrep.json. It is marked so that it counts as reserved until
that file is known, and a run does not end by itself before it has asked.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.faults import TRANSIENT_CLIENT_ERRORS
from seedcrawl.core.jobs import Done, Ending, Job, Kind
from seedcrawl.core.opt_outs import (
    AWAITS_TDMREP,
    TDMREP_PATH,
    Rule,
    robots_rules,
    site_signals,
    tdmrep_rules,
)
from seedcrawl.core.page import JUDGED, Fetch, Page
from seedcrawl.core.robots import MAX_ROBOTS_SIZE, RobotsRules
from seedcrawl.core.urls import host_of, origin_of, site_of, url_id
from seedcrawl.extract.decoding import UnreadableBodyError, decompress
from seedcrawl.storage.opt_outs import ROBOTS, TDMREP, SiteFile
from seedcrawl.storage.robots import LIFETIME

if TYPE_CHECKING:
    from seedcrawl.crawl.run import Run

_MOST_REDIRECTS = 5
_POLL_SECONDS = 0.25
_TRIES_FOR_THE_LOCK = 8
_FORBIDDING = (401, 403)


class SiteRules:
    """Asks each site once for its tdmrep.json, as a subrequest, and again a day or a refresh later.

    It does nothing until ``begin``, so that a trial or a probe makes no such request.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._store = run.collection.pages.opt_outs
        self._is_on = self._has_swept = False
        # For each origin: the rules that its robots.txt had, and when, at the last look.
        self._looked: dict[str, tuple[list[Rule] | None, float]] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._asking: set[str] = set()

    def begin(self) -> None:
        self._is_on = True
        self._run.leases.on_committed.append(self._committed)

    def close(self) -> None:
        """Stops asking. The next run takes up the sites that are left."""
        self._is_on = False
        for task in self._tasks.values():
            task.cancel()

    async def mark(self, job: Job, page: Page, *, waits: bool) -> None:
        """Adds the site's signals to a page that was read. With ``waits``, they are final after."""
        if self._is_on and page.kept and job.kind in (Kind.FETCH, Kind.REVISIT):
            robots = self._robots_rules(origin_of(page.url))
            page.signals = (*(page.signals or ()), *site_signals(page.url, robots or ()))
            if waits and (task := self._look_at(page.url)):
                self._run.subrequests.make_way(job)
                await asyncio.wait([task])

    def is_site_file(self, url: str) -> bool:
        """Whether this is a tdmrep.json that is wanted. Like robots.txt, it is in every scope."""
        return url in self._asking

    def keeps_going(self) -> bool:
        """Whether sites are still to answer. Call it when the run has nothing else left."""
        if self._is_on and not self._has_swept:
            self._has_swept = True
            for url in self._store.awaiting():
                if not self._run.config.scope.refusal(url):
                    self._look_at(url)
        return bool(self._tasks)

    def _committed(self, job: Job, ending: Ending, page: Page | None) -> None:
        if job.kind is Kind.REVISIT and isinstance(ending, Done):
            # A page that has not changed is not stored again, but its site's files may have.
            is_stored = self._run.collection.pages.status(url_id(job.url)) in JUDGED
            needs_look = is_stored and not self._run.config.scope.refusal(job.url)
        else:
            needs_look = page is not None and AWAITS_TDMREP in (page.signals or ())
        if self._is_on and needs_look:
            self._look_at(job.url)

    def _look_at(self, url: str) -> asyncio.Task[None] | None:
        """Returns the task that brings the site's rules up to date, if one is needed."""
        origin, now = origin_of(url), time.time()
        robots = self._robots_rules(origin)
        known, at = self._looked.get(origin, (None, 0.0))
        if origin not in self._tasks and (at < now - LIFETIME or robots not in (known, None)):
            self._looked[origin] = robots, now
            self._tasks[origin] = asyncio.ensure_future(self._learn(origin))
        return self._tasks.get(origin)

    async def _learn(self, origin: str) -> None:
        config = self._run.config
        try:
            with suppress(SeedcrawlError):
                # A job that can never start must not keep the run going.
                async with asyncio.timeout(2 * (config.limits.max_wait + config.timeout)):
                    if file := await self._claim(origin):
                        file = await self._read_tdmrep(origin, file)
                        await self._write(lambda: self._put(origin, file))
        except TimeoutError:
            # The run may have been paused, so the site's next page or the run's end tries again.
            del self._looked[origin]
        finally:
            del self._tasks[origin]
            self._run.leases.on_change()

    async def _claim(self, origin: str) -> SiteFile | None:
        """Stores the robots.txt rules, and returns the tdmrep.json if we are to ask for it."""
        store, claimed = self._run.store, list[SiteFile]()
        asker = self._store.file(origin, TDMREP).asker

        def claim() -> None:
            file = self._store.file(origin, TDMREP)
            if file.asker in (None, asker) and self._is_due(file):
                claimed.append(file._replace(asker=None))
                file = file._replace(asker=store.name)
            self._put(origin, file)

        while True:
            while asker not in (None, store.name) and asker in await store.live_workers():
                await asyncio.sleep(_POLL_SECONDS)
                asker = self._store.file(origin, TDMREP).asker
            if not store.write_soon(claim):
                # Another worker has the collection locked. The site's next page tries again.
                del self._looked[origin]
                return None
            if claimed or (asker := self._store.file(origin, TDMREP).asker) is None:
                return next(iter(claimed), None)

    def _is_due(self, file: SiteFile) -> bool:
        day_ago = time.time() - LIFETIME
        is_old = file.read_at <= max(day_ago, self._run.inputs.robots_not_before)
        return is_old and file.no_reply < max(day_ago, self._run.config.started_at)

    async def _read_tdmrep(self, origin: str, file: SiteFile) -> SiteFile:
        """Returns the file as it is after a request for it."""
        url, failed = f"{origin}{TDMREP_PATH}", asyncio.Event()
        fetch = None if self._forbids(url) else await self._fetch(url, failed.set)
        now, earlier = time.time(), file.rules or []
        # Its robots.txt may have been read only now.
        if (fetch.status in _FORBIDDING) if fetch else self._forbids(url):
            return SiteFile(earlier, now)
        if fetch is None and not failed.is_set():
            return file  # It could not be asked, as when its host is parked.
        if fetch and fetch.status < 500 and fetch.status not in TRANSIENT_CLIENT_ERRORS:
            with suppress(UnreadableBodyError):
                body = decompress(fetch, MAX_ROBOTS_SIZE) if fetch.status < 300 else b""
                return SiteFile(tdmrep_rules(body), now)
        # TDMRep takes any failure for a site without the file. A later run asks again.
        return file._replace(rules=earlier, no_reply=now)

    async def _fetch(self, url: str, on_failure: Callable[[], None]) -> Fetch | None:
        """Returns the last answer of a chain of redirects, or None if a request had none."""
        site, seen = site_of(host_of(url)), {url}
        while True:
            if site_of(host_of(url)) == site:
                self._asking.add(url)
            try:
                fetch = await self._run.subrequests.fetch(url, on_failure=on_failure)
            finally:
                self._asking.discard(url)
            if fetch is None and len(seen) > 1:
                on_failure()
            target = fetch.redirect_target(url) if fetch and fetch.is_redirect else None
            # Many sites send every unknown path to their home page.
            if not target or target.endswith("/") or target in seen or len(seen) > _MOST_REDIRECTS:
                return fetch
            seen.add(url := target)

    def _put(self, origin: str, tdmrep: SiteFile) -> None:
        if (robots := self._robots_rules(origin)) is not None:
            self._store.put_file(origin, ROBOTS, SiteFile(robots, time.time()))
        self._store.put_file(origin, TDMREP, tdmrep)

    async def _write(self, changes: Callable[[], None]) -> None:
        for _ in range(_TRIES_FOR_THE_LOCK):
            if self._run.store.write_soon(changes):
                return
            await asyncio.sleep(_POLL_SECONDS)

    def _forbids(self, url: str) -> bool:
        known = self._run.store.robots.known(origin_of(url))
        return isinstance(known, RobotsRules) and not known.allows(url)

    def _robots_rules(self, origin: str) -> list[Rule] | None:
        known = self._run.store.robots.known(origin)
        return robots_rules(known.lines) if isinstance(known, RobotsRules) else None

"""A run's side of steering: it obeys pauses, carries out orders, and says what it is doing."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from seedcrawl.core.config.remembered import PAGE_LIMIT, Choices
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.jobs import Ending, Job, Kind
from seedcrawl.core.page import JUDGED, Page
from seedcrawl.core.pause import PAUSE
from seedcrawl.core.terminal import counted, say
from seedcrawl.core.urls import origin_of
from seedcrawl.crawl.maintenance.retry import Retries
from seedcrawl.crawl.stored_settings import store_settings
from seedcrawl.storage import control
from seedcrawl.storage.control import Order, Wish
from seedcrawl.storage.maintenance.opening import command_on
from seedcrawl.storage.pulses import Cause, Heartbeat, Pulse, Role, read_pulses

if TYPE_CHECKING:
    from seedcrawl.crawl.run import Run

_TICK_SECONDS = 0.25
_TICKS_PER_SAMPLE = 2
# A shorter gap between two requests is a crawl's ordinary pace, and no wait worth telling of.
_SECONDS_UNTIL_WAITING = 4.0
_SECONDS_UNTIL_SLOW = 10.0
TIMEOUTS_UNTIL_STUCK = 10
_OF_TASKS = {
    "Redis": Cause.REDIS,
    "other workers": Cause.WORKERS,
    "seeds": Cause.SEEDS,
    "the next page to be due": Cause.NEXT_DUE,
}


class RunControl:
    """Looks at the collection's ``control`` folder a few times a second, and keeps the pulse."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._directory = directory = run.inputs.directory
        others = read_pulses(directory)
        if not others.live:
            # Whoever starts a crawl wants it to run, whatever was asked of the last.
            control.write_wish(directory, None)
            control.write_failure(directory, None)
            run.store.forget_wish(dead=others.dead)
        pulse = Pulse(
            role=Role.REFRESH if run.inputs.refreshes else Role.CRAWL,
            delay=run.config.pacing.longest_own_wait,
            networks=tuple(map(str, run.config.allowed_networks[:50])),
        )
        self._heartbeat = Heartbeat.begin(directory, run.store.name, pulse)
        self._local_wish = control.read_wish(directory)
        self._obeyed: Wish | None = None
        self._task: asyncio.Task[None] | None = None
        self._looked_at = self._got_on_at = time.monotonic()
        self._last_page_at: float | None = None
        run.leases.on_committed.append(self._committed)

    @property
    def pulse(self) -> Pulse:
        return replace(self._heartbeat.pulse, at=time.time())

    def is_paused(self) -> bool:
        """Whether no request may start."""
        return self._wish is not None

    def open(self) -> None:
        self._task = asyncio.ensure_future(self._watch())

    def close(self) -> None:
        if self._task:
            self._task.cancel()
        self._heartbeat.end()

    def take_orders(self) -> None:
        """Carries out the orders that wait. A refresh leaves them to the next crawl."""
        run = self._run
        if run.inputs.refreshes or run.is_stopping() or run.store.is_away or run.failure:
            return
        for file in control.order_files(self._directory):
            with control.claimed(file) as order:
                if order and self._carry_out(order):
                    file.unlink(missing_ok=True)
                    run.leases.on_change()

    @property
    def _wish(self) -> Wish | None:
        return self._local_wish or self._run.leases.wish

    async def _watch(self) -> None:
        run, ticks = self._run, 0
        while not run.closed:
            self._local_wish = control.read_wish(self._directory)
            # A write that fails ends the run, which reports it.
            with suppress(SeedcrawlError):
                self._obey()
                self.take_orders()
                if run.leases.page_limit:
                    self._raise_limit(run.leases.page_limit)
                if ticks % _TICKS_PER_SAMPLE == 0 and (amounts := run.task.amounts()):
                    run.meter.note(amounts)
                self._beat()
            ticks += 1
            await asyncio.sleep(_TICK_SECONDS)

    def _obey(self) -> None:
        run, wish = self._run, self._wish
        PAUSE.set(wish is Wish.PAUSE)
        if wish is self._obeyed or run.is_stopping():
            return
        self._obeyed = wish
        if wish is Wish.STOP:
            say("Stopping, as asked, when the requests in flight end.")
            run.stop()
        elif wish is Wish.PAUSE:
            say(f"Paused. To go on, run: {command_on(self._directory, 'resume')}")
        else:
            say("Resumed.")
            run.meter.restart()
        run.leases.on_change()

    def _carry_out(self, order: Order) -> bool:
        """Returns False if it has to be tried again."""
        if order.max_pages and not self._run.store.set_page_limit(order.max_pages):
            return False
        if order.max_pages:
            self._raise_limit(order.max_pages)
        if order.seeds and not self._run.store.add_seeds(order.seeds):
            return False
        if order.seeds:
            say(f"Took in {counted(len(order.seeds), 'added seed')}.")
        return self._retry(order) if order.retry_ids or order.retry_hosts else True

    def _retry(self, order: Order) -> bool:
        store, pages, chosen = self._run.store, self._run.collection.pages, list[Retries]()

        def choose(_: object) -> Retries:
            # Some may have been queued again, or even read, since the order was given.
            ids = {each for each in order.retry_ids if pages.status(each) not in (None, *JUDGED)}
            chosen.append(Retries(ids=ids, hosts=set(order.retry_hosts)))
            return chosen[0]

        urls = store.retry_failed(choose)
        for origin in set(map(origin_of, urls)):
            store.robots.forget_fault(origin)
        if urls:
            say(f"Queued {counted(len(urls), 'URL')} again, as asked.")
        return bool(chosen) and bool(urls or not chosen[0].ids)

    def _raise_limit(self, max_pages: int) -> None:
        """Has the run and the collection go by the limit that the frontier now has."""
        run, config = self._run, self._run.config
        if max_pages <= config.limits.max_pages:
            return
        limits = replace(config.limits, max_pages=max_pages)
        choices = config.choices | Choices({PAGE_LIMIT: max_pages})

        def remember() -> None:
            store_settings(run.collection, choices)
            last_run = run.collection.recall("last run", {"stop": None})
            run.collection.remember("last run", last_run | {"limits": asdict(limits)})

        if run.store.write(remember):
            run.config = replace(config, limits=limits, choices=choices)
            say(f"The page limit is now {max_pages:,}.")

    def _committed(self, job: Job, _: Ending, page: Page | None) -> None:
        self._got_on_at = time.monotonic()
        if job.kind is Kind.FETCH and page and page.fetch:
            self._last_page_at = page.fetch.fetched_at

    def _beat(self) -> None:
        run, now, last = self._run, time.monotonic(), self._heartbeat.pulse
        # The time that it was frozen or could not work is no sign of being stuck.
        is_excused = last.cause not in (None, Cause.RESPONSES, Cause.HOSTS, Cause.NO_PROGRESS)
        if is_excused or now - self._looked_at > _SECONDS_UNTIL_SLOW:
            self._got_on_at = now
        self._looked_at, quiet = now, now - self._got_on_at
        cause = self._cause(quiet)
        is_after_quiet = cause in (Cause.RESPONSES, Cause.HOSTS, Cause.NO_PROGRESS)
        began = time.time() - (quiet if is_after_quiet else 0)
        self._heartbeat.update(
            replace(
                last,
                cause=cause,
                since=last.since if cause == last.cause else began,
                in_hand=len(run.leases.leased),
                rate=run.meter.rate,
                seconds_left=run.meter.seconds_left,
                last_page_at=self._last_page_at,
            )
        )

    def _cause(self, quiet: float) -> Cause | None:
        """Returns what holds the run up. ``quiet`` is the time since a job ended."""
        run = self._run
        if run.is_stopping():
            return Cause.END
        if self.is_paused():
            return Cause.PAUSE
        if run.store.is_away:
            return Cause.REDIS
        if outage := run.network.outage:
            return Cause.PROXY if "proxy" in outage else Cause.NETWORK
        if run.seeding.pending and not run.meter.rate:
            return Cause.SEED_CHOICE
        # A page that is held waits for a subrequest, and so for its host like any other job.
        is_sending = len(run.leases.leased) > len(run.leases.held)
        due = 0.0 if is_sending else run.leases.seconds_until_due(run.gate.reach)
        if due == 0 or (due is None and run.leases.leased):
            if quiet > TIMEOUTS_UNTIL_STUCK * run.config.timeout + run.config.limits.max_wait:
                return Cause.NO_PROGRESS
            return Cause.RESPONSES if run.leases.leased and quiet > _SECONDS_UNTIL_SLOW else None
        if due is not None:
            is_long = quiet + due > _SECONDS_UNTIL_WAITING or self.pulse.cause is Cause.HOSTS
            return Cause.HOSTS if is_long else None
        if run.settler.progress:
            return Cause.SETTLING
        # With nothing due, only a search for seeds keeps a lone crawl from its end.
        has_lasted = quiet > 1 or self.pulse.cause is Cause.SEED_CHOICE
        fallback = Cause.SEED_CHOICE if has_lasted and not run.inputs.refreshes else None
        return _OF_TASKS.get(run.task.waiting_for() or "", fallback)

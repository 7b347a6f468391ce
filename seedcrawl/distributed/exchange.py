"""A worker's round trips to Redis, made in a thread and repeated until they arrive."""

import asyncio
import json
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from redis.exceptions import NoScriptError, RedisError

from seedcrawl.core.config.catalogue import RedisOptions
from seedcrawl.core.page import SITEMAPS_AND_FEEDS, Page
from seedcrawl.core.terminal import duration, say
from seedcrawl.distributed.connection import explained, is_passing
from seedcrawl.storage.control import Wish
from seedcrawl.storage.figures import Tally
from seedcrawl.storage.redis.calls import id_number
from seedcrawl.storage.redis.scripts import Call, Scripts

_PAUSE = 0.5
_SLOW_SECONDS = 2.0
_LONGEST_BETWEEN_RENEWALS = 1.0
# Leaves time for a request that starts now to be under way before the lease could pass.
_TRUSTED_SHARE = 0.7


def tally_of(page: Page) -> str:
    """Returns the key in Redis of the figure that a stored page adds to."""
    subtopic = next(iter(page.subtopics), "")
    redirect, listing = page.redirects_to is not None, page.format in SITEMAPS_AND_FEEDS
    return tally_key(Tally(page.status.value, subtopic, page.counted, redirect, listing))


def tally_key(tally: Tally) -> str:
    return json.dumps([tally.status, tally.subtopic, *map(bool, tally[2:])])


def read_tallies(pairs: Iterable[tuple[bytes, bytes]]) -> dict[Tally, int]:
    return {Tally(*json.loads(key)): int(pages) for key, pages in pairs if int(pages) > 0}


class Renewal(NamedTuple):
    """What Redis answers when a worker renews its leases.

    ``may_have_dropped`` says that this worker's probes, subrequests and revisits may be gone.
    """

    lost: set[int]
    may_have_dropped: bool
    tallies: dict[Tally, int]
    queued: int
    wish: Wish | None
    max_pages: int


class Exchange:
    """Sends a worker's calls to Redis, and renews its leases with them.

    ``held`` gives the keys of the jobs in hand, ``report`` what ``status`` shows of the worker, and
    ``reminders`` the calls for a Redis that may have come back with older data.
    """

    def __init__(
        self,
        scripts: Scripts,
        options: RedisOptions,
        crawl_id: str,
        *,
        held: Callable[[], Collection[bytes]],
        report: Callable[[], dict[str, Any]],
        reminders: Callable[[], Sequence[Call[Any]]],
        on_renewal: Callable[[Renewal], None],
    ) -> None:
        self._scripts = scripts
        self._options = options
        self._crawl_id = crawl_id
        self._held = held
        self._report = report
        self._reminders = reminders
        self._on_renewal = on_renewal
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="redis")
        self._renewed = (-float("inf"), -float("inf"))
        self._sent_at: float | None = None
        self._away_since: float | None = None

    @property
    def renewal_due(self) -> float:
        """The seconds until the leases are to be renewed."""
        period = min(_LONGEST_BETWEEN_RENEWALS, self._options.lease_seconds / 6)
        return period - self._since_renewal()

    @property
    def is_current(self) -> bool:
        """Whether the leases were renewed so lately that none can have run out."""
        return self._since_renewal() < _TRUSTED_SHARE * self._options.lease_seconds

    @property
    def is_away(self) -> bool:
        """Whether Redis has failed, or is taking far too long."""
        is_slow = self._sent_at is not None and time.monotonic() - self._sent_at > _SLOW_SECONDS
        return is_slow or self._away_since is not None

    async def send(self, calls: Sequence[Call[Any]], lease: Call[Any] | None) -> None:
        """Sends the calls and reads each reply. After a failure it leaves ``lease`` out."""
        was_cut_off, self._sent_at = False, time.monotonic()
        while True:
            began = (time.monotonic(), time.time())
            renews = was_cut_off or self.renewal_due <= 0
            batch = [*([self._renew(was_cut_off)] if renews else []), *calls]
            batch += self._reminders() if was_cut_off else [lease] if lease else []
            try:
                loop = asyncio.get_running_loop()
                replies = await loop.run_in_executor(self._thread, self._send, batch, was_cut_off)
                break
            except RedisError as error:
                was_cut_off = True
                await self._wait_out(error)
        self._sent_at = None
        if self._away_since:
            say(f"Redis is back after {duration(time.monotonic() - self._away_since)}.")
            self._away_since = None
        self._renewed = began if renews else self._renewed
        for call, reply in zip(batch, replies, strict=True):
            call.read(reply)

    def _send(self, batch: Sequence[Call[Any]], was_cut_off: bool) -> list[Any]:
        if was_cut_off:
            self._scripts.load()
        return self._scripts.send(batch)

    async def _wait_out(self, error: RedisError) -> None:
        if isinstance(error, NoScriptError):
            return
        if not is_passing(error):
            raise explained(error, self._options) from None
        if self._away_since is None:
            self._away_since = self._sent_at
            say(
                f"Waiting, because the Redis at {self._options.address} does not answer. No URL "
                "is given up. Ctrl-C stops this worker safely."
            )
        await asyncio.sleep(_PAUSE)

    def _renew(self, was_cut_off: bool) -> Call[None]:
        def read(reply: Any) -> None:
            figures = reply[b"figures"]
            self._on_renewal(
                Renewal(
                    lost=set(map(id_number, reply[b"lost"])),
                    may_have_dropped=was_cut_off or reply[b"was_dismissed"],
                    tallies=read_tallies(zip(figures[::2], figures[1::2], strict=True)),
                    queued=reply[b"queued"],
                    wish=Wish(reply[b"wish"].decode()) if reply[b"wish"] else None,
                    max_pages=int(reply[b"max_pages"]),
                )
            )

        seconds = self._options.lease_seconds
        args = {"crawl": self._crawl_id, "seconds": seconds, "was_cut_off": was_cut_off}
        report = json.dumps(self._report() | {"lease_seconds": seconds})
        return Call("renew", args | {"held": list(self._held()), "report": report}, read)

    def _since_renewal(self) -> float:
        """Takes the longer of both clocks, since the steady one stops while a machine sleeps."""
        steady, wall = self._renewed
        return max(time.monotonic() - steady, time.time() - wall)

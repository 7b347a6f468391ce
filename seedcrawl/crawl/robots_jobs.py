"""Fetching robots.txt, and knowing what each origin allows."""

import time
from collections import OrderedDict
from collections.abc import Callable, Sequence

from seedcrawl.core.faults import Cause, Fault
from seedcrawl.core.jobs import Done, Job, Redirected
from seedcrawl.core.page import Fetch
from seedcrawl.core.robots import MAX_ROBOTS_SIZE, RobotsRules
from seedcrawl.core.urls import www_twin
from seedcrawl.crawl.fetch_jobs import HOLD_SECONDS
from seedcrawl.crawl.leases import Leases
from seedcrawl.extract.decoding import UnreadableBodyError, decompress
from seedcrawl.storage.robots import RobotsStore

_RETRY_WAITS = {Cause.TRANSIENT: (3.0, 8.0, 15.0), Cause.NO_SERVER: (2.0,)}
# Timeouts are long, so the tries are bounded in time as well.
_TRYING_SECONDS = 30.0


class RobotsJobs:
    """Handles the jobs that fetch robots.txt, and keeps what they learn.

    Rules that were fetched earlier than ``not_before`` are fetched again. A failure is remembered
    for at most ``fault_seconds``, after which a worker asks Redis again.
    """

    def __init__(
        self,
        leases: Leases,
        store: RobotsStore,
        *,
        not_before: float = 0.0,
        fault_seconds: float = HOLD_SECONDS,
        on_learnt: Callable[[str, RobotsRules | Fault], None] = lambda *_: None,
    ) -> None:
        self._leases = leases
        self._store = store
        self._not_before = not_before
        self._fault_seconds = fault_seconds
        self._on_learnt = on_learnt
        self._first_failures: dict[str, float] = {}
        self._out_of_reach: OrderedDict[str, tuple[float, Fault]] = OrderedDict()

    def known(self, origin: str) -> RobotsRules | Fault | None:
        """Returns the origin's rules, or why they can't be had, or None if it is time to ask."""
        while self._out_of_reach and next(iter(self._out_of_reach.values()))[0] < time.time():
            self._out_of_reach.popitem(last=False)
        if origin in self._out_of_reach:
            return self._out_of_reach[origin][1]
        return self._store.rules(origin, self._not_before)

    def note(self, origin: str, learnt: RobotsRules | Fault, *, age: float = 0.0) -> None:
        """Keeps an origin's rules or fault. ``age`` is how long ago another worker learnt it."""
        if isinstance(learnt, Fault):
            seconds = min(self._fault_seconds, HOLD_SECONDS - age)
            self._out_of_reach[origin] = (time.time() + seconds, learnt)
        else:
            with self._leases.deferred():
                self._store.put(origin, learnt, time.time() - age)

    def forget_fault(self, origin: str) -> None:
        self._out_of_reach.pop(origin, None)

    def sitemaps(self, origin: str) -> Sequence[str]:
        rules = self._store.rules(origin)
        return rules.sitemaps if rules else ()

    def crawl_delay(self, host: str) -> float:
        """Returns the longer Crawl-delay of the host and its name with or without ``www.``."""
        return max(map(self._store.crawl_delay, filter(None, (host, www_twin(host)))))

    def retry_wait(self, job: Job, fault: Fault) -> float | None:
        waits = _RETRY_WAITS[fault.cause]
        first_failure = self._first_failures.setdefault(job.subject, time.time())
        if job.attempts >= len(waits) or time.time() - first_failure > _TRYING_SECONDS:
            return None
        return waits[job.attempts]

    def answered(self, job: Job, fetch: Fetch) -> None:
        try:
            body = decompress(fetch, MAX_ROBOTS_SIZE)
        except UnreadableBodyError as error:
            self.failed(job, Fault(Cause.TRANSIENT, str(error)), fetch)
        else:
            self._learn(job, RobotsRules.parse(body))

    def redirected(self, job: Job, fetch: Fetch, target: str, cookie: str = "") -> None:
        self._leases.end(job, Redirected(target, cookie))

    def failed(self, job: Job, fault: Fault, fetch: Fetch | None) -> None:
        if fetch and fault.cause is Cause.FINAL and fetch.status < 500 and fetch.status != 429:
            # RFC 9309: a file that is unavailable, or behind endless redirects, forbids nothing.
            self._learn(job, RobotsRules())
        else:
            self._learn(job, fault)

    def _learn(self, job: Job, learnt: RobotsRules | Fault) -> None:
        self.note(job.subject, learnt)
        self._on_learnt(job.subject, learnt)
        self._first_failures.pop(job.subject, None)
        self._leases.end(job, Done())

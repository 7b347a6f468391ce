"""Slowing down for a host whose URLs fail, and parking it once a URL that worked fails too."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable

from seedcrawl.core.jobs import Job, Pace
from seedcrawl.core.pacing import FORBIDDING_STATUSES, TEMPORARY_REDIRECTS, Pacing, shows_failing
from seedcrawl.core.page import Fetch
from seedcrawl.core.urls import host_of, origin_of
from seedcrawl.crawl.leases import Leases
from seedcrawl.crawl.subrequests import Subrequests
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.earlier_runs import working_url_on

# Any site has a broken page or two in a row.
_FAILURES_ON_TRUST = 2
_SHORTEST_REST = 0.25
# A home page that was never tried is poor proof against a host.
_PATIENCE_WITHOUT_A_PAGE = 3
_FIRST_PARKING = 600.0
_LONGEST_PARKING = 6 * 3600.0
_REMEMBERED = 20_000


class FailingHosts:
    """Counts each host's failures in a row. The frontier keeps them, so workers share them."""

    def __init__(
        self,
        *,
        leases: Leases,
        subrequests: Subrequests,
        collection: Collection,
        pacing: Pacing,
        max_wait: float,
        is_challenge: Callable[[Fetch], Awaitable[bool]],
    ) -> None:
        self._leases = leases
        self._subrequests = subrequests
        self._collection = collection
        self._pacing = pacing
        self._max_wait = max_wait
        self._is_challenge = is_challenge
        self._working: OrderedDict[str, str] = OrderedDict()

    def worked(self, job: Job) -> None:
        """Remembers a URL that worked, to check its host with later."""
        self._working[host := host_of(job.url)] = job.url
        self._working.move_to_end(host)
        if len(self._working) > _REMEMBERED:
            self._working.popitem(last=False)

    async def failed(self, job: Job, *, refused: bool) -> bool:
        """Counts a failure, or a challenge or ban if ``refused``. True blames the host.

        Trying one URL again adds nothing to the count.
        """
        patience, host = self._pacing.patience, host_of(job.url)
        failures = max(1, job.host_failures + (job.attempts == 0))
        if not patience:
            return False
        is_failing = refused or failures > min(_FAILURES_ON_TRUST, patience - 1)
        doublings = failures if refused else failures - _FAILURES_ON_TRUST - 1
        rest = self._rest(job, doublings) if is_failing else 0.0
        self._leases.pace(Pace(host, rest, failures=failures))
        if failures >= patience:
            await self._check(job, failures, refused=refused)
        return is_failing

    def _rest(self, job: Job, doublings: int) -> float:
        """Returns a failing host's wait, which is never so long that it would count as parked."""
        delay = max(_SHORTEST_REST, self._pacing.delay, job.host_history.delay or 0.0)
        return min(delay * 2.0 ** min(2, max(0, doublings)), max(delay, self._max_wait - 1))

    async def _check(self, job: Job, failures: int, *, refused: bool) -> None:
        """Requests a URL that worked before, and parks the host if that fails too."""
        host, patience = host_of(job.url), self._pacing.patience
        url = self._working.get(host) or working_url_on(
            self._collection.db, host, other_than=job.url
        )
        if url is None and not refused:
            patience *= _PATIENCE_WITHOUT_A_PAGE
        if failures < patience:
            return
        self._subrequests.make_way(job)
        fetch = await self._answer_behind(url or f"{origin_of(job.url)}/")
        works = fetch and _shows_working(fetch, refused=refused, worked_before=url is not None)
        if fetch and works and not await self._is_challenge(fetch):
            self._leases.pace(Pace(host, 0.0, failures=0))
        else:
            wait = min(_LONGEST_PARKING, _FIRST_PARKING * 2.0 ** min(failures - patience, 9))
            self._leases.pace(Pace(host, wait, failures=failures))

    async def _answer_behind(self, url: str) -> Fetch | None:
        """Fetches a URL through one redirect on its host, which may lead to a challenge."""
        fetch = await self._subrequests.fetch(url)
        if fetch and fetch.status in TEMPORARY_REDIRECTS:
            target = fetch.redirect_target(url)
            if target and target != url and host_of(target) == host_of(url):
                return await self._subrequests.fetch(target) or fetch
        return fetch


def _shows_working(fetch: Fetch, *, refused: bool, worked_before: bool) -> bool:
    if shows_failing(fetch) or fetch.status in FORBIDDING_STATUSES:
        return False
    return fetch.status < 400 or worked_before or not refused

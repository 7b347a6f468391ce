"""Deciding whether a leased job may be sent, and what follows when it fails or is redirected."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from seedcrawl.core.config.catalogue import Scope
from seedcrawl.core.faults import NON_PUBLIC_FAULT, Cause, Fault
from seedcrawl.core.jobs import AwaitRobots, Job, Kind, Pace, Redirected, Retry
from seedcrawl.core.network import AddressPolicy
from seedcrawl.core.pacing import FORBIDDING_STATUSES, LONGEST_REST, Pacing, shows_failing
from seedcrawl.core.page import Fetch
from seedcrawl.core.urls import host_of, origin_of, without_tracking
from seedcrawl.crawl.asset_jobs import AssetJobs
from seedcrawl.crawl.failing_hosts import FailingHosts
from seedcrawl.crawl.fetch_jobs import FetchJobs, GatedHandler, Handler, PageHandler, RevisitHandler
from seedcrawl.crawl.gate import DEATHS_UNTIL_ALONE
from seedcrawl.crawl.leases import Leases
from seedcrawl.crawl.network_outage import Network
from seedcrawl.crawl.redirects import Chains, RedirectLimits
from seedcrawl.crawl.robots_jobs import RobotsJobs
from seedcrawl.crawl.subrequests import Subrequests
from seedcrawl.extract.block_pages.recognition import BOT_CHALLENGE
from seedcrawl.storage.collection import Collection

_TELLING_OF_HOSTS = (Kind.FETCH, Kind.REVISIT, Kind.ASSET)
_RETRIABLE = (Cause.TRANSIENT, Cause.NO_SERVER)
_POISON = Fault(Cause.FINAL, "the crawler crashed each time that it had this page in hand")


@dataclass(kw_only=True)
class Dispatcher:
    """Applies the rules that hold for every job, and passes each outcome to its kind's handler."""

    leases: Leases
    collection: Collection
    fetches: FetchJobs
    probes: PageHandler
    revisits: RevisitHandler | None
    assets: AssetJobs
    robots: RobotsJobs
    subrequests: Subrequests
    network: Network
    is_challenge: Callable[[Fetch], Awaitable[bool]]
    addresses: AddressPolicy
    blocked: Callable[[str], str | None]
    scope: Scope
    is_site_file: Callable[[str], bool]
    pacing: Pacing
    redirect_limits: RedirectLimits
    max_wait: float
    chains: Chains = field(init=False)
    hosts: FailingHosts = field(init=False)

    def __post_init__(self) -> None:
        self.chains = Chains(self.subrequests, self.collection.pages, self.redirect_limits)
        self.hosts = FailingHosts(
            leases=self.leases,
            subrequests=self.subrequests,
            collection=self.collection,
            pacing=self.pacing,
            max_wait=self.max_wait,
            is_challenge=self.is_challenge,
        )

    def clears(self, job: Job) -> bool:
        """Whether to send the job's request now. If not, its lease is ended."""
        if job.deaths > DEATHS_UNTIL_ALONE:
            self._handler(job).failed(job, _POISON, None)
        elif job.kind is Kind.ROBOTS:
            if self.addresses.allows_host(host_of(job.url)):
                return True
            self.robots.failed(job, NON_PUBLIC_FAULT, None)
        elif reason := self.blocked(job.url):
            self._gated_handler(job).shelve(job, reason, recorded=False)
        elif reason := self._scope_refusal(job):
            self._gated_handler(job).shelve(job, reason)
        elif job.kind is Kind.FETCH and self.assets.is_leased(job.url):
            # It is a frame, and the asset's response will do for the page.
            self.leases.end(job, Retry(0.1, failed=False))
        else:
            return not self._gated_handler(job).is_held(job) and self._robots_allow(job)
        return False

    def rest_host(self, job: Job, fetch: Fetch | None, latency: float) -> None:
        """Starts the host's wait. Call it as soon as a request is over, before another starts."""
        if fetch:
            self.network.answered(fetch)
        crawl_delay = self.robots.crawl_delay(host_of(job.url))
        self.leases.pace(self.pacing.after(job, fetch, latency, crawl_delay))

    async def went_wrong(self, job: Job, fault: Fault, fetch: Fetch | None = None) -> None:
        """Handles an error response or none, which may be our fault, the host's or the URL's."""
        if fault.cause is Cause.OURS or (
            fault.sign and await self.network.is_to_blame(job, fault.sign)
        ):
            # Longer than the pause, so that other hosts get to show that the network is back.
            wait = min(max(2.0, 2 * self.network.pause), self.max_wait / 2)
            self.leases.end(job, Retry(wait, failed=False))
            return
        if job.kind in _TELLING_OF_HOSTS and fault.cause in _RETRIABLE and shows_failing(fetch):
            if await self.hosts.failed(job, refused=False) and job.kind is Kind.FETCH:
                # Its host's other URLs go first, and the run's last round comes back to it.
                self.fetches.failed(job, fault, fetch)
                return
        elif job.kind in _TELLING_OF_HOSTS and fetch and _is_refusal(fetch, fault):
            await self.hosts.failed(job, refused=True)
        elif job.kind is Kind.REVISIT and fetch and fetch.status == 304:
            self.hosts.worked(job)
        self.failed(job, fault, fetch)

    def failed(self, job: Job, fault: Fault, fetch: Fetch | None = None) -> None:
        """Has the job tried again if its fault may pass, and otherwise gives it up."""
        handler = self._handler(job)
        if fault.cause in _RETRIABLE and (wait := handler.retry_wait(job, fault)) is not None:
            self.leases.end(job, Retry(wait))
        else:
            handler.failed(job, fault, fetch)

    def apply_crawl_delay(self, host: str, job: Job) -> None:
        """Rests the host for the Crawl-delay that its robots.txt has just given."""
        if delay := min(LONGEST_REST, self.robots.crawl_delay(host)):
            self.leases.pace(Pace(host, delay, 1, job.host_history._replace(delay=delay)))

    def redirected(self, job: Job, fetch: Fetch, target: str | None, cookie: str = "") -> None:
        is_new = cookie not in ("", job.cookie)
        if problem := self.redirect_limits.problem(job, target, with_new_cookie=is_new):
            self.failed(job, Fault(Cause.FINAL, problem), fetch)
        elif target and job.kind is Kind.FETCH:
            self.fetches.redirected(job, fetch, target, cookie)
        elif target and job.kind is Kind.ROBOTS:
            self.robots.redirected(job, fetch, target, cookie)
        elif target and job.kind is Kind.ASSET:
            self.assets.redirected(job, fetch, target, cookie)
        elif target:
            self._handler(job).redirected(job, fetch, target)

    def page_handler(self, job: Job) -> PageHandler:
        if job.kind is Kind.REVISIT and self.revisits:
            return self.revisits
        return self.probes if job.kind is Kind.PROBE else self.fetches

    def _scope_refusal(self, job: Job) -> str | None:
        if job.kind is Kind.SUBREQUEST and self.is_site_file(job.url):
            return None
        return self.scope.refusal(job.url, is_asset=job.kind is Kind.ASSET)

    def _robots_allow(self, job: Job) -> bool:
        public = self.addresses.allows_host(host_of(job.url))
        rules = self.robots.known(origin_of(job.url)) if public else NON_PUBLIC_FAULT
        if rules is None:
            self.leases.end(job, AwaitRobots())
        elif isinstance(rules, Fault):
            self._gated_handler(job).unreachable(job, rules)
        elif rules.allows(job.url):
            return True
        elif (plain := without_tracking(job.url)) != job.url and rules.allows(plain):
            # Both spellings are one page to us, so refusing this one would refuse the other.
            self.leases.end(job, Redirected(plain))
        else:
            self._gated_handler(job).forbidden(job)
        return False

    def _handler(self, job: Job) -> Handler:
        return self.robots if job.kind is Kind.ROBOTS else self._gated_handler(job)

    def _gated_handler(self, job: Job) -> GatedHandler:
        if job.kind is Kind.ASSET:
            return self.assets
        return self.subrequests if job.kind is Kind.SUBREQUEST else self.page_handler(job)


def _is_refusal(fetch: Fetch, fault: Fault) -> bool:
    return fetch.status in FORBIDDING_STATUSES or fault.reason.startswith(BOT_CHALLENGE)

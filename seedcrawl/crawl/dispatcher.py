"""Deciding whether a leased job may be sent, and what its reply means."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

from seedcrawl.crawl.faults import NON_PUBLIC_FAULT, Cause, Fault
from seedcrawl.crawl.handler import GatedHandler, Handler
from seedcrawl.crawl.ledger import Ledger
from seedcrawl.crawl.robots_jobs import RobotsJobs
from seedcrawl.crawl.second_visits import SecondVisits
from seedcrawl.frontier.jobs import AwaitRobots, Job, Kind, Pace, Redirected, Retry
from seedcrawl.pages.fetch import Fetch
from seedcrawl.pages.page import Page
from seedcrawl.pages.reader import PageReader
from seedcrawl.politeness.addresses import AddressPolicy
from seedcrawl.politeness.pacing import LONGEST_REST, Pacing
from seedcrawl.urls import host_of, origin_of, web_url, without_tracking

logger = logging.getLogger(__name__)

_REDIRECTS = (301, 302, 303, 307, 308)
_PASSING_CLIENT_ERRORS = (408, 429)
# RFC 9309 asks for at least five.
_MIN_ROBOTS_REDIRECTS = 5


@dataclass(frozen=True, kw_only=True)
class Dispatcher:
    ledger: Ledger
    fetches: GatedHandler
    probes: GatedHandler
    robots: RobotsJobs
    reader: PageReader
    second_visits: SecondVisits
    addresses: AddressPolicy
    scope_refusal: Callable[[str], str | None]
    pacing: Pacing
    max_redirects: int
    max_url_length: int

    def clears(self, job: Job) -> bool:
        """Whether to send the job's request now. If not, its lease is ended."""
        public = self.addresses.allows_host(host_of(job.url))
        if job.kind is Kind.ROBOTS:
            if not public:
                self.robots.failed(job, NON_PUBLIC_FAULT, None)
            return public
        if reason := self.scope_refusal(job.url):
            self._gated_handler(job).shelve(job, reason)
            return False
        if self._gated_handler(job).is_held(job):
            return False
        rules = self.robots.known(origin_of(job.url)) if public else NON_PUBLIC_FAULT
        if rules is None:
            self.ledger.end(job, AwaitRobots())
        elif isinstance(rules, Fault):
            self._gated_handler(job).unreachable(job, rules)
        elif rules.allows(job.url):
            return True
        elif (plain := without_tracking(job.url)) != job.url and rules.allows(plain):
            # Both spellings are one page to us, so refusing this one would refuse the other.
            self.ledger.end(job, Redirected(plain))
        else:
            self._gated_handler(job).forbidden(job)
        return False

    def rest_host(self, job: Job, fetch: Fetch | None, latency: float) -> None:
        """Call as soon as a request is over, so that no other starts before the host's wait."""
        crawl_delay = self.robots.crawl_delay(host_of(job.url))
        self.ledger.pace(self.pacing.after(job, fetch, latency, crawl_delay))

    def received(self, job: Job, fetch: Fetch) -> Page | None:
        """A page that is returned keeps its lease until it is stored."""
        status = fetch.status
        if self.second_visits.is_due(job):
            return self.second_visits.compare(job, self._second_copy(job, fetch))
        if 200 <= status < 300:
            return self._answered(job, fetch)
        if status in _REDIRECTS and fetch.header("location"):
            self._redirected(job, fetch, web_url(_location(fetch), job.url))
        else:
            passing = status >= 500 or status in _PASSING_CLIENT_ERRORS
            fault = Fault(Cause.PASSING if passing else Cause.FINAL, f"HTTP {status}")
            self.failed(job, fault, fetch)
        return None

    def unanswered(self, job: Job, fault: Fault) -> Page | None:
        """The request got no response."""
        if self.second_visits.is_due(job):
            return self.second_visits.compare(job, None)
        self.failed(job, fault)
        return None

    def failed(self, job: Job, fault: Fault, fetch: Fetch | None = None) -> None:
        handler = self._handler(job)
        retriable = fault.cause in (Cause.PASSING, Cause.NO_SERVER)
        if retriable and (wait := handler.retry_wait(job, fault)) is not None:
            self.ledger.end(job, Retry(wait))
        else:
            handler.failed(job, fault, fetch)

    def _answered(self, job: Job, fetch: Fetch) -> Page | None:
        if job.kind is Kind.ROBOTS:
            self.robots.answered(job, fetch)
            self._apply_crawl_delay(host_of(job.subject), job)
            return None
        if (page := self._read(job, fetch)) is None:
            self.failed(job, Fault(Cause.PASSING, "the parser failed on it"), fetch)
        elif page.redirects_to:
            self._redirected(job, fetch, page.redirects_to)
        elif self._gated_handler(job).answered(job, page):
            return self.second_visits.hold_if_sampled(job, page)
        return None

    def _read(self, job: Job, fetch: Fetch) -> Page | None:
        try:
            return self.reader.read(Page.of(job, fetch), fetch)
        except Exception:
            logger.debug("Could not read %s", job.url, exc_info=True)
            return None

    def _second_copy(self, job: Job, fetch: Fetch) -> Page | None:
        if fetch.status in _REDIRECTS:
            return replace(Page.of(job, fetch), redirects_to=web_url(_location(fetch), job.url))
        return self._read(job, fetch) if fetch.status < 300 else None

    def _apply_crawl_delay(self, host: str, job: Job) -> None:
        """The wait after robots.txt was set before we knew what the file asks for."""
        if delay := min(LONGEST_REST, self.robots.crawl_delay(host)):
            self.ledger.pace(Pace(host, delay, 1, job.host_history._replace(delay=delay)))

    def _redirected(self, job: Job, fetch: Fetch, target: str | None) -> None:
        limit = max(self.max_redirects, _MIN_ROBOTS_REDIRECTS * (job.kind is Kind.ROBOTS))
        if target is None:
            problem = "it redirects to something that is not an HTTP or HTTPS URL"
        elif len(target) > self.max_url_length:
            problem = "it redirects to a URL longer than URLLENGTH_LIMIT"
        elif target == job.url:
            problem = "it redirects to itself"
        elif job.redirects >= limit:
            problem = "more redirects than REDIRECT_MAX_TIMES"
        else:
            self._handler(job).redirected(job, fetch, target)
            return
        self.failed(job, Fault(Cause.FINAL, problem), fetch)

    def _handler(self, job: Job) -> Handler:
        return self.robots if job.kind is Kind.ROBOTS else self._gated_handler(job)

    def _gated_handler(self, job: Job) -> GatedHandler:
        return self.probes if job.kind is Kind.PROBE else self.fetches


def _location(fetch: Fetch) -> str:
    """Bytes beyond ASCII are passed on as they came, as browsers do."""
    return "".join(c if c.isascii() else f"%{ord(c):02X}" for c in fetch.header("location"))

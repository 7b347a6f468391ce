"""Handles revisits: turns each answer, redirect or failure into a finding about the page.

A revisit is written before its lease ends, and a changed page's links before that. So a crash costs
a repeated visit, and never a version or a link.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from seedcrawl.core.faults import Cause, Fault
from seedcrawl.core.jobs import Done, Job, Redirected, Retry
from seedcrawl.core.opt_outs import header_signals
from seedcrawl.core.page import JUDGED, SITEMAPS_AND_FEEDS, Fetch, Page, Status
from seedcrawl.core.robots import FORBIDDEN
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.refresh.changes import Comparer, Difference, read_despite_noindex
from seedcrawl.crawl.refresh.findings import Findings, Validators
from seedcrawl.crawl.refresh.outages import OUTAGE, NextVisits, absence_of, replacement_of
from seedcrawl.crawl.refresh.outcomes import Outcome, count_outcome
from seedcrawl.crawl.refresh.revising import Reviser, Revision
from seedcrawl.crawl.run import Run
from seedcrawl.extract.block_pages.recognition import NOT_FOUND, PARKED_DOMAIN
from seedcrawl.extract.reader import NOINDEX
from seedcrawl.storage.revisits import Backlog, Replacement
from seedcrawl.storage.visits import Visits

_PERMANENT = (301, 308)
_MISSING = (404, 410)
_PARTIAL_CONTENT = 206
_NO_ANSWER = (Cause.TRANSIENT, Cause.NO_SERVER)
_LONGEST_NOTICE = 400
_NOTICE = "it shows only a short notice, for now"
_SECONDS_TO_WAIT_FOR_THE_LOCK = 5.0
_SECONDS_TO_WAIT_FOR_A_TARGET = 0.2
_SECONDS_AN_ANSWER_HOLDS = 600.0
_MOST_TARGETS = 200
# A try may end at robots.txt. Beyond so many, the target's answer is not one that can be shared.
_MOST_TRIES_AWAITED = 3


@dataclass
class _Visit:
    """What is known of a revisit so far. ``redirect`` is the first answer, if that was one."""

    sent: Validators = Validators()  # noqa: RUF009
    redirect: Fetch | None = None
    difference: Difference = Difference(changed=True)  # noqa: RUF009
    replacement: Replacement | None = None
    outcome: Outcome | None = None
    needs_body: bool = False


@dataclass
class _Target:
    """A URL that redirects led to, the revisit that last asked for it, and what it answered."""

    job_id: int
    first_asked_at: float
    tries: int = 1
    failure: tuple[Fault, Fetch | None] | None = None
    page: Page | None = None


class RevisitJobs:
    """The ``RevisitHandler``. ``unfinished`` has the revisits queued and not yet written."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._store = run.store
        self._leases = run.leases
        self._collection = collection = run.collection
        self._reviser = Reviser(
            collection,
            versions=run.config.refresh.versions,
            duplicate_threshold=run.config.duplicate_threshold,
        )
        self._findings = Findings(collection, self._reviser, run.config.refresh)
        self._comparer = Comparer(collection.pages, run.reading)
        self._next_visits = NextVisits(Backlog(collection.db), self._bring_forward)
        self._targets: dict[str, _Target] = {}
        self.unfinished: dict[int, _Visit] = {}

    def queue(self, urls: list[str]) -> None:
        self.unfinished.update((url_id(url), _Visit()) for url in urls)
        with self._leases.transaction() as frontier:
            frontier.add_revisits(urls)
        self._leases.on_change()

    def adopt_orphans(self) -> None:
        self._write(self._reviser.adopt_orphans)

    def give_up(self, url: str, problem: str) -> None:
        """Records a revisit that was taken off the frontier as not reached."""
        if not self._record(url, partial(self._findings.unknown, problem=problem)):
            self.queue([url])

    def is_held(self, job: Job) -> bool:
        if url_id(job.subject) not in self.unfinished:
            self._leases.end(job, Done(requested=False))
            return True
        return bool(job.redirects) and self._shares_a_target(job)

    def conditions(self, job: Job) -> dict[str, bytes]:
        visit = self._visit(job)
        visit.replacement = None
        is_plain = job.redirects or visit.needs_body
        visit.sent = Validators() if is_plain else self._stored_validators(job)
        return visit.sent.headers()

    def retry_wait(self, job: Job, fault: Fault) -> float | None:
        return self._run.fetches.retry_wait(job, fault)

    async def answered(self, job: Job, page: Page) -> Page | None:
        assert page.fetch
        if (stored := self._stored(job.subject)) is None:
            self._conclude(job, lambda _: Outcome.NOT_REACHED)
            return None
        page.depth, page.seed, page.parent = stored.depth, stored.seed, stored.parent
        page.is_revisit, has_moved = True, url_id(page.url) != stored.job_id
        if not has_moved:
            page.url = stored.url
        visit = self._visit(job)
        visit.replacement = await self._replacement(stored, page, has_moved=has_moved)
        if (stored.format in SITEMAPS_AND_FEEDS) != (
            page.format in SITEMAPS_AND_FEEDS
        ) and page.kept:
            self._unknown(job, "it is no longer a sitemap or a feed")
        elif stored.format in SITEMAPS_AND_FEEDS and page.format in SITEMAPS_AND_FEEDS:
            return page
        elif not page.kept:
            self._unread(job, page, page.fetch)
        elif page.fetch.status == _PARTIAL_CONTENT and not has_moved:
            self._unknown(job, "only a part of it was sent")
        elif has_moved or not stored.kept:
            if has_moved and (target := self._target_of(job)):
                target.page = Page(url=page.url, job_id=job.id, title=page.title, text=page.text)
                target.failure = None
            return page
        else:
            return await self._compared(job, stored, page)
        return None

    async def store(self, page: Page) -> None:
        job = self._leases.leased.get(page.job_id)
        if job is None or (stored := self._stored(job.subject)) is None:
            return
        if page.status is Status.FAILED:
            self._unknown(job, page.reason or "")
            return
        visit, findings = self._visit(job), self._findings
        if visit.replacement and findings.outages.includes(visit.replacement):
            self._unknown(job, OUTAGE)
            page.reject(Status.REFUSED, OUTAGE)
            return
        source = replace(job, id=url_id(page.url), depth=page.depth, seed=page.seed)
        earlier = {link.url for link in stored.followable()}
        await self._leases.add_links(
            page, lambda: self._run.onward.of_new_version(source, page, earlier)
        )
        if url_id(page.url) != stored.job_id and visit.redirect:
            found = partial(findings.moved, redirect=visit.redirect, page=page)
        elif page.format in SITEMAPS_AND_FEEDS:
            found = partial(findings.listed, page=page)
        elif visit.difference.outdated:
            found = partial(findings.read_anew, page=page)
        else:
            versions = await self._comparer.versions_read_again(page)
            in_common = visit.difference.in_common
            found = partial(findings.changed, page=page, in_common=in_common, versions=versions)
        if not self._conclude(job, found):
            page.reject(Status.REFUSED, "it is left to be fetched again")
        elif visit.outcome is Outcome.NOT_REACHED:
            page.reject(Status.REFUSED, OUTAGE)
        elif page.kept and visit.replacement:
            await self._reject_if_put_back(page, visit.replacement)

    def redirected(self, job: Job, fetch: Fetch, target: str) -> None:
        """Follows a permanent redirect. A temporary one may lead to a notice, so it must last."""
        stored = self._stored(job.subject)
        is_for_good = fetch.status in _PERMANENT or url_id(target) == url_id(job.subject)
        if is_for_good or (stored and self._findings.would_be_settled(stored)):
            visit = self._visit(job)
            visit.redirect = visit.redirect if job.redirects else fetch
            self._leases.end(job, Redirected(target))
        else:
            problem = "it redirects elsewhere, for now"
            self._conclude(job, partial(self._findings.unknown, problem=problem, missing=True))

    def failed(self, job: Job, fault: Fault, fetch: Fetch | None) -> None:
        if fetch and fetch.status == 304 and self._lacks_signals(job, fetch):
            self._visit(job).needs_body = True
            self._leases.end(job, Retry(0, failed=False))
            return
        # Other faults, such as too many redirects, may be this revisit's alone.
        is_of_the_url = fetch.status >= 400 if fetch else fault.cause in _NO_ANSWER
        if is_of_the_url and (target := self._target_of(job)):
            target.failure = fault, (fetch if fetch and fetch.status in _MISSING else None)
        self._conclude_as_failed(job, fault, fetch, requested=True)

    def shelve(self, job: Job, reason: str, *, recorded: bool = True) -> None:
        self._unknown(job, reason, requested=False)

    def forbidden(self, job: Job) -> None:
        self._conclude(job, partial(self._findings.forbidden, reason=FORBIDDEN), requested=False)

    def unreachable(self, job: Job, fault: Fault) -> None:
        self._unknown(job, fault.reason, requested=False)

    def _lacks_signals(self, job: Job, not_modified: Fetch) -> bool:
        """Whether a 304 lacks an opt-out that the page's headers had.

        The site may have dropped it, but some servers send few headers with any 304.
        """
        page_id = url_id(job.subject)
        signals = self._collection.pages.opt_outs.terms(page_id).signals
        lacking = set(signals).difference(header_signals(not_modified))
        is_conditional = page_id in self.unfinished and any(self._visit(job).sent)
        return is_conditional and any(each.startswith("header:") for each in lacking)

    def _shares_a_target(self, job: Job) -> bool:
        """Ends the lease of a redirected revisit, if another's request of its URL will do.

        So the pages of a site that all redirect to one URL cost one request of it.
        """
        if (target := self._target_of(job)) is None:
            self._targets.pop(job.url, None)
            if len(self._targets) >= _MOST_TARGETS:
                del self._targets[next(iter(self._targets))]
            self._targets[job.url] = _Target(job.id, time.monotonic())
            return False
        asking = self._leases.leased.get(target.job_id)
        is_being_asked = asking and asking.id != job.id and asking.url == job.url
        if is_being_asked and target.tries <= _MOST_TRIES_AWAITED:
            self._leases.end(job, Retry(_SECONDS_TO_WAIT_FOR_A_TARGET, failed=False))
        elif target.failure:
            self._conclude_as_failed(job, *target.failure, requested=False)
        elif not (target.page and self._conclude_as_moved(job, replace(target.page))):
            target.job_id, target.tries = job.id, target.tries + 1
            return False
        return True

    def _conclude_as_failed(
        self, job: Job, fault: Fault, fetch: Fetch | None, *, requested: bool
    ) -> None:
        findings, sent = self._findings, self._visit(job).sent
        if fetch and fetch.status == 304 and any(sent):
            found = partial(findings.not_modified, fetch=fetch, validators=sent.renewed_by(fetch))
        elif fetch and fetch.status == 410 and not job.redirects:
            found = partial(findings.gone_for_good, fetch=fetch)
        elif fetch and fetch.status in _MISSING:
            found = partial(findings.missing, problem=fault.reason, fetch=fetch)
        else:
            found = partial(findings.unknown, problem=fault.reason)
        if fetch and fetch.status in _MISSING:
            self._visit(job).replacement = self._absence(job)
        self._conclude(job, found, requested=requested)

    def _conclude_as_moved(self, job: Job, shown: Page) -> bool:
        """Concludes a revisit by what its target just showed. False if that must be stored."""
        stored, visit, pages = self._stored(job.subject), self._visit(job), self._collection.pages
        if not (stored and visit.redirect):
            return False
        if stored.format in SITEMAPS_AND_FEEDS or stored.job_id == url_id(shown.url):
            return False
        visit.replacement = None
        if pages.status(stored.job_id) in JUDGED and shown.text != stored.text:
            visit.replacement = replacement_of(stored, shown, time.time(), is_final=True)
        if visit.replacement and self._findings.outages.includes(visit.replacement):
            self._unknown(job, OUTAGE, requested=False)
        elif pages.status(url_id(shown.url)) in JUDGED:
            moved = partial(self._findings.moved, redirect=visit.redirect, page=shown)
            self._conclude(job, moved, requested=False)
        else:
            visit.replacement = None
            return False
        return True

    def _target_of(self, job: Job) -> _Target | None:
        target = self._targets.get(job.url) if job.redirects else None
        is_recent = target and time.monotonic() - target.first_asked_at < _SECONDS_AN_ANSWER_HOLDS
        return target if is_recent else None

    async def _reject_if_put_back(self, page: Page, replacement: Replacement) -> None:
        await self._next_visits.wait_for(replacement, page)
        if self._findings.outages.holds(replacement.page):
            page.reject(Status.REFUSED, OUTAGE)

    def _bring_forward(self, pages: list[int]) -> None:
        backlog, urls = Backlog(self._collection.db), list[str]()
        if self._store.write(lambda: urls.extend(backlog.claim_these(self._store.name, pages))):
            self.queue(urls)

    def _absence(self, job: Job) -> Replacement | None:
        """Returns the replacement for a 404 or 410, or None if the page has left already."""
        if (stored := self._stored(job.subject)) is None:
            return None
        is_held = self._collection.pages.status(stored.job_id) in JUDGED
        return (
            absence_of(stored, time.time())
            if is_held or stored.format in SITEMAPS_AND_FEEDS
            else None
        )

    async def _replacement(
        self, stored: Page, page: Page, *, has_moved: bool
    ) -> Replacement | None:
        """Describes the answer as a replacement, if it has a text that may be a notice."""
        is_missing = page.reason in (NOT_FOUND, PARKED_DOMAIN)
        if self._collection.pages.status(stored.job_id) not in JUDGED or page.text == stored.text:
            return None
        if page.reason == NOINDEX:
            shown = await self._run.reading.reread(read_despite_noindex, page)
        else:
            shown = page if page.kept or is_missing else None
        is_final = has_moved or is_missing
        return replacement_of(stored, shown, time.time(), is_final=is_final) if shown else None

    async def _compared(self, job: Job, stored: Page, page: Page) -> Page | None:
        """Returns the page if it is to be stored, and otherwise concludes the visit."""
        assert page.fetch
        visit = self._visit(job)
        visit.difference = found = await self._comparer.difference(stored, page)
        if not found.changed:
            visit.replacement = None
        if found.changed and self._may_be_a_passing_notice(stored, page, found.earlier_length):
            self._conclude(job, partial(self._findings.unknown, problem=_NOTICE, missing=True))
        elif found.changed or found.outdated:
            return page
        else:
            self._conclude(job, partial(self._findings.same_text, page=page))
        return None

    def _may_be_a_passing_notice(self, stored: Page, page: Page, earlier_length: int) -> bool:
        """Whether a short text stands in place of a long one, which is suspect until it lasts."""
        return (
            len(page.text) <= min(_LONGEST_NOTICE, earlier_length / 4)
            and self._collection.pages.status(stored.job_id) == Status.KEPT
            and not self._findings.would_be_settled(stored)
        )

    def _unread(self, job: Job, page: Page, fetch: Fetch) -> None:
        if page.reason == NOINDEX:
            self._conclude(job, partial(self._findings.forbidden, reason=NOINDEX))
        elif page.reason in (NOT_FOUND, PARKED_DOMAIN):
            self._conclude(job, partial(self._findings.missing, problem=page.reason, fetch=fetch))
        else:
            self._unknown(job, page.reason or "it could not be read")

    def _stored_validators(self, job: Job) -> Validators:
        page_id = url_id(job.subject)
        stored, fetch = self._stored(job.subject), self._collection.pages.fetch(page_id)
        if not (stored and fetch and (stored.kept or stored.format in SITEMAPS_AND_FEEDS)):
            return Validators()
        last = Visits(self._collection.db).last(page_id)
        if last and last.checks and last.checked_at >= fetch.fetched_at:
            return Validators(last.etag, last.last_modified)
        # A sitemap's dates are first noted by a revisit, so that one needs the body.
        if stored.format in SITEMAPS_AND_FEEDS or self._may_be_rendered(job, fetch):
            return Validators()
        return Validators.of(fetch)

    def _may_be_rendered(self, job: Job, fetch: Fetch) -> bool:
        return self._run.reading.renders and self._run.reading.is_shell(job, fetch)

    def _stored(self, url: str) -> Page | None:
        return self._collection.pages.load(url_id(url))

    def _visit(self, job: Job) -> _Visit:
        return self.unfinished.get(url_id(job.subject)) or _Visit()

    def _unknown(self, job: Job, problem: str, *, requested: bool = True) -> None:
        self._conclude(job, partial(self._findings.unknown, problem=problem), requested=requested)

    def _conclude(
        self, job: Job, found: Callable[[Page], Outcome], *, requested: bool = True
    ) -> bool:
        """Writes the finding and ends the lease. With the collection locked, the job is retried."""
        is_written = self._record(job.subject, found)
        later = Retry(_SECONDS_TO_WAIT_FOR_THE_LOCK, failed=False)
        self._leases.end(job, Done(requested=requested) if is_written else later)
        return is_written

    def _record(self, url: str, found: Callable[[Page], Outcome]) -> bool:
        visit = self.unfinished.get(url_id(url)) or _Visit()

        def record() -> None:
            if stored := self._stored(url):
                visit.outcome = self._findings.unless_outage(stored, visit.replacement, found)
                count_outcome(self._collection, visit.outcome)
            Backlog(self._collection.db).remove(url_id(url))

        if is_written := self._write(record):
            self.unfinished.pop(url_id(url), None)
            if visit.outcome is not Outcome.NOT_REACHED:
                self._next_visits.note_reached(url)
        return is_written

    def _write(self, changes: Callable[[], None]) -> bool:
        def revise() -> list[Revision]:
            self._reviser.revisions = []
            changes()
            return self._reviser.revisions

        return self._store.write(revise)

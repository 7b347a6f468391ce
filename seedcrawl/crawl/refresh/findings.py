"""Writes what a revisit found to the collection. The caller owns the transaction."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple, Self

from seedcrawl.core.config.catalogue import RefreshOptions
from seedcrawl.core.opt_outs import header_signals
from seedcrawl.core.page import JUDGED, SITEMAPS_AND_FEEDS, Fetch, Page, Status
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.refresh.outages import Outages, problem_of
from seedcrawl.crawl.refresh.outcomes import Outcome, retract_outcome
from seedcrawl.crawl.refresh.revising import Reviser
from seedcrawl.extract.terms_of_use import Terms
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.revisits import Replacement
from seedcrawl.storage.visits import LastVisit, Visits, record_hints

_SENDABLE = re.compile(r"[ -~\x80-\xff]{1,1024}")


class Validators(NamedTuple):
    """The headers that make a request conditional on a change of the page."""

    etag: str | None = None
    last_modified: str | None = None

    @classmethod
    def of(cls, fetch: Fetch) -> Self:
        values = (fetch.header(name).strip() for name in ("etag", "last-modified"))
        return cls(*(value if _SENDABLE.fullmatch(value) else None for value in values))

    def renewed_by(self, not_modified: Fetch) -> Self:
        pairs = zip(self.of(not_modified), self, strict=True)
        return type(self)(*(new or old for new, old in pairs))

    def headers(self) -> dict[str, bytes]:
        pairs = zip(("If-None-Match", "If-Modified-Since"), self, strict=True)
        return {name: value.encode("latin-1") for name, value in pairs if value}


class Findings:
    """Has a method for each thing that a revisit can find, which writes it.

    ``stored`` is the page as the collection had it, and ``page`` what was just read.
    """

    def __init__(self, collection: Collection, reviser: Reviser, options: RefreshOptions) -> None:
        self._collection = collection
        self._visits = Visits(collection.db)
        self._reviser = reviser
        self._options = options
        self.outages = Outages(collection)

    def unless_outage(
        self, stored: Page, replacement: Replacement | None, found: Callable[[Page], Outcome]
    ) -> Outcome:
        """Writes what was ``found``, unless the new text turns out to be a site's notice."""
        pages, page_id = self._collection.pages, stored.job_id
        if replacement is None:
            if (outcome := found(stored)) is not Outcome.NOT_REACHED:
                self.outages.end(page_id)
            return outcome
        if self.outages.includes(replacement):
            for other, seen_at, counted_as, rows in self.outages.hold(replacement):
                self._reviser.restore(other, rows)
                self._visits.failed(other, seen_at, problem_of(replacement))
                retract_outcome(self._collection, counted_as, seen_at)
            return self.unknown(stored, problem_of(replacement))
        rows, fetch = self._reviser.saved(page_id), pages.fetch_seq(page_id)
        outcome = found(stored)
        self.outages.note(replacement, outcome, None if pages.fetch_seq(page_id) == fetch else rows)
        return outcome

    def unchanged(self, stored: Page, fetch: Fetch, validators: Validators) -> Outcome:
        self._visits.checked(stored.job_id, fetch.fetched_at, changed=False, **validators._asdict())
        return Outcome.UNCHANGED

    def not_modified(self, stored: Page, fetch: Fetch, validators: Validators) -> Outcome:
        """Notes a 304, with any signals that its headers add."""
        opt_outs = self._collection.pages.opt_outs
        signals, declared = opt_outs.terms(stored.job_id)
        if added := [each for each in header_signals(fetch) if each not in signals]:
            opt_outs.put_terms(stored.job_id, Terms((*signals, *added), declared))
        return self.unchanged(stored, fetch, validators)

    def same_text(self, stored: Page, page: Page) -> Outcome:
        """Notes a page that came again with the same text, but maybe on other terms."""
        assert page.fetch
        terms = Terms(page.signals or (), page.license)
        self._collection.pages.opt_outs.put_terms(stored.job_id, terms)
        return self.unchanged(stored, page.fetch, validators_of(page))

    def changed(
        self, stored: Page, page: Page, in_common: float, versions: Mapping[int, Page]
    ) -> Outcome:
        """Stores a new version. ``versions`` has today's readings of earlier ones, by seq."""
        assert page.fetch
        self._visits.checked(
            stored.job_id,
            page.fetch.fetched_at,
            changed=True,
            in_common=in_common,
            **validators_of(page)._asdict(),
        )
        self._reviser.replace(page)
        for seq, version in versions.items():
            self._collection.pages.put_reading(seq, version)
        return Outcome.CHANGED

    def read_anew(self, stored: Page, page: Page) -> Outcome:
        """Replaces the stored reading of a page that has not changed with today's."""
        outcome = self.same_text(stored, page)
        self._reviser.replace(page, is_same_version=True)
        # Feeds get only the pages that changed.
        page.reject(Status.DUPLICATE, "the collection has it already")
        return outcome

    def listed(self, stored: Page, page: Page) -> Outcome:
        """Notes a sitemap's or feed's dates. It has changed only if its links have."""
        assert page.fetch
        record_hints(self._collection.db, stored.job_id, page.dates or {}, page.fetch.fetched_at)
        if {link.url for link in page.links} != {link.url for link in stored.links}:
            return self.changed(stored, page, 1.0, {})
        return self.unchanged(stored, page.fetch, validators_of(page))

    def moved(self, stored: Page, redirect: Fetch, page: Page) -> Outcome:
        """Stores the redirect, and the page at its new URL unless the collection has that."""
        self._visits.retire(stored.job_id, redirect.fetched_at)
        redirecting = _without_content(
            stored, Status.REFUSED, f"it redirects to {page.url}", redirect
        )
        redirecting.redirects_to, redirecting.counted = page.url, False
        self._reviser.replace(redirecting)
        if self._collection.pages.status(url_id(page.url)) in JUDGED:
            page.reject(Status.DUPLICATE, "the collection has it already")
        else:
            self._reviser.replace(page)
        return Outcome.MOVED

    def unknown(self, stored: Page, problem: str, *, missing: bool = False) -> Outcome:
        """Notes a visit that showed nothing, and leaves the page as it is."""
        self._visits.failed(stored.job_id, time.time(), problem, missing=missing)
        return Outcome.NOT_REACHED

    def missing(self, stored: Page, problem: str, fetch: Fetch) -> Outcome:
        """Notes that the URL had no page, and marks the page as gone if that has lasted."""
        is_settled = self.would_be_settled(stored)
        self.unknown(stored, problem, missing=True)
        if not is_settled:
            return Outcome.NOT_REACHED
        self._take_out(stored, Status.GONE, f"{problem}, on repeated visits", fetch)
        return Outcome.GONE

    def gone_for_good(self, stored: Page, fetch: Fetch) -> Outcome:
        """Marks a page that answered 410 as gone.

        A sitemap or feed has no record to put back after an outage, so its 410 must last.
        """
        if stored.format in SITEMAPS_AND_FEEDS and not self.would_be_settled(stored):
            return self.unknown(stored, f"HTTP {fetch.status}", missing=True)
        self._visits.retire(stored.job_id, fetch.fetched_at)
        self._take_out(stored, Status.GONE, f"HTTP {fetch.status}", fetch)
        return Outcome.GONE

    def forbidden(self, stored: Page, reason: str) -> Outcome:
        """Takes out a page that its site now forbids, unless such pages are to be kept."""
        self.unknown(stored, reason)
        if self._options.keep_forbidden:
            return Outcome.NOT_REACHED
        self._take_out(stored, Status.REFUSED, reason, None)
        return Outcome.FORBIDDEN

    def would_be_settled(self, stored: Page) -> bool:
        """Whether one more visit that misses the page shows that it is not coming back."""
        last: LastVisit | None = self._visits.last(stored.job_id)
        if last is None or last.missing_since is None:
            return False
        options = self._options
        has_lasted = time.time() - last.missing_since >= options.gone_after_seconds
        return last.misses + 1 >= options.gone_after_visits and (has_lasted or options.everything)

    def _take_out(self, stored: Page, status: Status, reason: str, fetch: Fetch | None) -> None:
        # A gone page that is then forbidden is forbidden, and the other way round.
        if stored.format not in SITEMAPS_AND_FEEDS and stored.status is not status:
            self._reviser.replace(_without_content(stored, status, reason, fetch))


def validators_of(page: Page) -> Validators:
    """Returns the validators for the next visit.

    A rendered page has none, since "not modified" says nothing of what its scripts show.
    """
    return Validators.of(page.fetch) if page.fetch and not page.rendered else Validators()


def _without_content(stored: Page, status: Status, reason: str, fetch: Fetch | None) -> Page:
    # What the page last asked still holds for its earlier versions.
    page = Page(url=stored.url, job_id=stored.job_id, fetch=fetch, signals=stored.signals)
    page = replace(page, depth=stored.depth, seed=stored.seed, parent=stored.parent)
    return page.reject(status, reason)

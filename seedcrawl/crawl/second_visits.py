"""The cloaking check: a sample of pages is fetched again under a second User-Agent."""

from seedcrawl.crawl.ledger import Ledger
from seedcrawl.frontier.jobs import Job, Retry
from seedcrawl.pages.page import Page, Status
from seedcrawl.spam.cloaking import cloaking_reason


class SecondVisits:
    """The second request is the same job again, so it obeys robots.txt and the host's delay.

    The first copy waits here meanwhile. If the run ends, the URL is still queued.
    """

    def __init__(self, ledger: Ledger, sample: float) -> None:
        self._ledger = ledger
        self._sample = sample
        self._first_copies: dict[int, Page] = {}

    def is_due(self, job: Job) -> bool:
        return job.id in self._first_copies

    def hold_if_sampled(self, job: Job, page: Page) -> Page | None:
        # Ids are hashes, so they draw the sample.
        if not page.kept or job.id % 10_000 >= self._sample * 10_000:
            return page
        self._first_copies[job.id] = page
        self._ledger.end(job, Retry(0, failed=False))
        return None

    def compare(self, job: Job, second: Page | None) -> Page:
        """The first copy, which is the one stored. A failed second visit proves nothing."""
        first = self._first_copies.pop(job.id)
        reason = second and cloaking_reason(first, second)
        return first.reject(Status.SPAM, reason) if reason else first

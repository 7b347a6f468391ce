"""Turns picks into seeds: it probes each, keeps the live ones and replaces the rest."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import parse_qsl

from seedcrawl.analysis.topics.classifier import RELEVANCE_THRESHOLD, Classifier
from seedcrawl.core.faults import Cause, Fault
from seedcrawl.core.jobs import Done, Job, Redirected
from seedcrawl.core.page import SITEMAPS_AND_FEEDS, Fetch, Page
from seedcrawl.core.robots import FORBIDDEN
from seedcrawl.core.urls import host_of, names_a_file, site_of, url_id, url_key, web_url
from seedcrawl.crawl.leases import Leases
from seedcrawl.extract.rendering.shells import NEEDS_SCRIPTS
from seedcrawl.seeds.links import can_be_seed, is_home_page, is_short_link
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage.frontier.contract import Queue
from seedcrawl.storage.seeds import Probe, Verdict

if TYPE_CHECKING:
    from seedcrawl.seeds.selection import Selection

NO_LIVE_LINK = "None of the posts' links led to a page, for the reasons above. Give other posts."
_MAX_SAVED_BYTES = 64 * 1024 * 1024
_RETURN_PARAMETERS = ("next", "return", "redirect", "continue")
_PLATFORM_SITES = ("twitter.com", "x.com", "twimg.com", "bsky.app")
_CHARACTERS_TO_JUDGE = 300
_LINKS_OF_A_HUB = 5
_MOST_ANCHORS = 500
_SURE_ANCHOR = 0.8
_GONE = (404, 410)
_MAYBE_A_SHORT_LINK = re.compile(r"https?://[^/]+/\w{1,12}/?(\?.*)?")


class SeedChoice:
    """What a task wants seeds chosen from, and what it does with them. This one wants none."""

    async def next_selection(self) -> Selection | None:
        """Returns the links to choose among, or None once this run has no more to choose."""
        return None

    def add(self, seed: Seed, frontier: Queue) -> None:
        """Takes a seed, inside the transaction that records its probe."""

    async def may_go_on(self) -> bool:
        """Whether to go on. False abandons the selection, whose ``finish`` is then not called."""
        return True

    async def finish(self, selection: Selection) -> None:
        """Called when no more seeds will come from the selection."""


class OneSelection(SeedChoice):
    """Chooses once, and gives each seed to ``on_seed``."""

    def __init__(self, selection: Selection | None, on_seed: Callable[[Seed, Queue], None]) -> None:
        self._selection = selection
        self._on_seed = on_seed

    async def next_selection(self) -> Selection | None:
        selection, self._selection = self._selection, None
        return selection

    def add(self, seed: Seed, frontier: Queue) -> None:
        self._on_seed(seed, frontier)


class Seeding:
    """The picks that wait for a probe, and the responses to the probes that found a seed."""

    def __init__(self) -> None:
        self.picks: dict[str, Seed] = {}
        self.on_probed: list[Callable[[Probe, Fetch | None], None]] = []
        self._classifier: Classifier | None = None
        self._saved: dict[int, Fetch] = {}
        self._saved_bytes = 0

    @property
    def pending(self) -> int:
        return len(self.picks)

    def begin(self, selection: Selection) -> None:
        """Forgets the picks of any earlier selection."""
        self.picks.clear()
        self._classifier = selection.classifier

    def classifier(self) -> Classifier | None:
        """Returns the classifier that judged the posts."""
        return self._classifier

    def probed(self, probe: Probe, fetch: Fetch | None) -> None:
        if probe.url in self.picks:
            for listener in self.on_probed:
                listener(probe, fetch)

    def save(self, fetch: Fetch) -> None:
        if self._saved_bytes + len(fetch.body) <= _MAX_SAVED_BYTES:
            self._saved_bytes += len(fetch.body)
            self._saved[url_id(fetch.url)] = fetch

    def saved(self) -> list[Fetch]:
        return list(self._saved.values())

    def take_saved(self, url: str) -> Fetch | None:
        """Returns the response to a seed's probe, which spares the site a second request."""
        fetch = self._saved.pop(url_id(url), None)
        return fetch if fetch and fetch.url == url else None


class _Answer(NamedTuple):
    """What a URL gave, for the other picks that lead to it."""

    verdict: Verdict
    reason: str
    is_page: bool = False
    is_off_topic_home: bool = False
    relevance: float | None = None


class ProbeJobs:
    """Handles probes. ``on_probe`` gets each result, and the fetch if it found a live page."""

    def __init__(
        self,
        leases: Leases,
        on_probe: Callable[[Probe, Fetch | None], None],
        renders: bool,
        classifier: Callable[[], Classifier | None],
    ) -> None:
        self._classifier = classifier
        # The last address in each pick's redirects that named a page within a site.
        self._deep_links: dict[str, str] = {}
        self._answers: dict[str, _Answer] = {}
        # Each with the number of redirects before it, so that a loop still meets its limit.
        self._redirects: dict[str, tuple[str, int]] = {}
        self._renders = renders
        self._leases = leases
        self._on_probe = on_probe

    def retry_wait(self, job: Job, fault: Fault) -> float | None:
        """Allows one more try. After that, another pick is quicker."""
        return None if job.attempts else 1.0

    async def answered(self, job: Job, page: Page) -> None:
        """Counts a page as alive if it is kept, needs rendering, or has links to follow."""
        is_shell = self._renders and page.reason == NEEDS_SCRIPTS
        if page.kept or is_shell or page.followable():
            verdict, reason = Verdict.ALIVE, ""
        else:
            verdict, reason = Verdict.UNUSABLE, page.reason or ""
        relevance = relevance_as_seed(page, self._classifier())
        answer = _Answer(verdict, reason, True, self._is_off_topic_home(page), relevance)
        reusable = verdict is Verdict.ALIVE and (
            page.kept or is_shell or page.format in SITEMAPS_AND_FEEDS
        )
        self._settle(job, answer, page.fetch if reusable else None)

    def redirected(self, job: Job, fetch: Fetch, target: str) -> None:
        self._redirects[job.url] = target, job.redirects
        self._follow(job, target)

    def _follow(self, job: Job, target: str) -> None:
        if not (is_home_page(job.url) or is_short_link(job.url)):
            self._deep_links[job.subject] = job.url
        if site_of(host_of(target)) in _PLATFORM_SITES:
            self._conclude(job, Verdict.UNUSABLE, "it leads back to the platform")
        elif can_be_seed(target):
            self._leases.end(job, Redirected(target))
        elif names_a_file(target):
            self._conclude(job, Verdict.UNUSABLE, "it leads to a file that is not a page")
        elif (wanted := _page_behind(target)) and url_key(wanted) != url_key(job.url):
            self._leases.end(job, Redirected(wanted))
        else:
            self._conclude(job, Verdict.UNUSABLE, "it is behind a login")

    def failed(self, job: Job, fault: Fault, fetch: Fetch | None) -> None:
        gone = fetch is not None and fetch.status in _GONE
        answer = _Answer(Verdict.DEAD if gone else Verdict.UNRESOLVED, fault.reason)
        if fetch and fetch.is_redirect:
            # The fault may lie with the way that this pick came.
            self._conclude(job, answer.verdict, answer.reason)
        else:
            self._settle(job, answer)

    def is_held(self, job: Job) -> bool:
        """Answers from an earlier probe if it can, so that no URL is asked for twice."""
        target, redirects = self._redirects.get(job.url, ("", -1))
        if answer := self._answers.get(job.url):
            self._settle(job, answer)
        elif job.redirects <= redirects:
            self._follow(job, target)
        else:
            return False
        return True

    def shelve(self, job: Job, reason: str, *, recorded: bool = True) -> None:
        self._conclude(job, Verdict.UNRESOLVED, reason)

    def forbidden(self, job: Job) -> None:
        self._conclude(job, Verdict.UNRESOLVED, FORBIDDEN)

    def unreachable(self, job: Job, fault: Fault) -> None:
        if fault.cause is Cause.NO_SERVER:
            self._conclude(job, Verdict.NO_SERVER, fault.reason)
        elif fault.cause is Cause.NON_PUBLIC:
            self._conclude(job, Verdict.UNRESOLVED, fault.reason)
        else:
            self._conclude(job, Verdict.UNRESOLVED, f"its robots.txt failed: {fault.reason}")

    def _settle(self, job: Job, answer: _Answer, fetch: Fetch | None = None) -> None:
        self._answers[job.url] = answer
        if answer.is_page and self._has_rotted(job, answer):
            self._conclude(job, Verdict.DEAD, "it redirects to a home page")
        else:
            self._conclude(job, answer.verdict, answer.reason, fetch, answer.relevance)

    def _has_rotted(self, job: Job, answer: _Answer) -> bool:
        """Whether a deep link ends on a home page. That of an unknown shortener may be meant to."""
        deep_link = self._deep_links.get(job.subject)
        if deep_link is None or not is_home_page(job.url):
            return False
        if len({host_of(url).removeprefix("www.") for url in (deep_link, job.url)}) == 1:
            return True
        return answer.is_off_topic_home or not _MAYBE_A_SHORT_LINK.fullmatch(deep_link)

    def _is_off_topic_home(self, page: Page) -> bool:
        if is_home_page(page.url) and (classifier := self._classifier()):
            return classifier.judge_page(page.title, page.text).relevance < RELEVANCE_THRESHOLD
        return False

    def _conclude(
        self,
        job: Job,
        verdict: Verdict,
        reason: str,
        fetch: Fetch | None = None,
        relevance: float | None = None,
    ) -> None:
        self._deep_links.pop(job.subject, None)
        self._leases.end(job, Done())
        self._on_probe(Probe(job.subject, verdict, job.url, reason, relevance), fetch)


def relevance_as_seed(page: Page, classifier: Classifier | None) -> float | None:
    """Returns a probed page's relevance, or None if that says too little of it as a seed.

    So it is without a model, for slides and videos with hardly any text, and for a page that is
    off topic itself but links to the topic.
    """
    if not (classifier and classifier.vectors) or len(page.text) < _CHARACTERS_TO_JUDGE:
        return None
    relevance = classifier.judge_page(page.title, page.text).relevance
    if relevance < RELEVANCE_THRESHOLD:
        anchors = list(dict.fromkeys(link.anchor for link in page.followable()))[:_MOST_ANCHORS]
        scores = classifier.score_texts(anchors).relevance if anchors else ()
        if sum(score >= _SURE_ANCHOR for score in scores) >= _LINKS_OF_A_HUB:
            return None
    return relevance


def _page_behind(login_url: str) -> str | None:
    """Returns the page that a login page would go on to."""
    for name, value in parse_qsl(login_url.partition("?")[2]):
        if any(word in name.lower() for word in _RETURN_PARAMETERS):
            target = web_url(value, login_url)
            return target if target and can_be_seed(target) else None
    return None

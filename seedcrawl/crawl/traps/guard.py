"""Puts off the URLs that may lead into a trap, without giving up on any."""

import sqlite3
import time
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from seedcrawl.core.jobs import TRAP_REASON, Job
from seedcrawl.core.page import SITEMAPS_AND_FEEDS, Onward, Page, Status
from seedcrawl.core.urls import host_of, site_of
from seedcrawl.core.words import word_hashes
from seedcrawl.crawl.traps.families import (
    CHAIN,
    Family,
    Held,
    Judged,
    Report,
    Sent,
    Unanswered,
    are_alike,
    facets_among,
    layout_of,
    pattern_of,
    patterns_of,
    tokens_of,
)
from seedcrawl.crawl.traps.novelty import Novelty, without_stamps
from seedcrawl.storage.learned import SuspectedTraps

_V = TypeVar("_V")

_REMEMBERED = 50_000
_NEW_SHARE_OF_FILTERED = 0.75
# Allowances, as multiples of the patience.
_FOR_A_SESSION_ID, _FOR_A_PATTERN, _FOR_A_LISTING, _FOR_A_CHAIN = 0.4, 2, 2.5, 3
_LINKS_OF_A_CHAIN = 4
# A site's new pages earn it requests. A trap lies ever further from them, and an old version of a
# manual does not.
_NEAR = 3
_EARNED_NEAR, _EARNED_FAR, _PAGES_THAT_EARN_NOTHING = 5, 0.25, 3
_LISTINGS_CREDITED = 50
_NEW_HOSTS_AT_ONCE = 4
_OUT_SECONDS = 10


class _Recent(OrderedDict[object, _V], Generic[_V]):
    """A dictionary that forgets what was used longest ago."""

    def recall(self, key: object, default: _V) -> _V:
        value = self.setdefault(key, default)
        self.move_to_end(key)
        if len(self) > _REMEMBERED:
            self.popitem(last=False)
        return value


class Verdict(NamedTuple):
    """What the guard makes of a page and its links.

    ``doubted`` is for each link, and ``later`` has those of suspect families. ``reopened`` says
    that the site's held URLs are to be queued again.
    """

    fruitful: bool
    doubted: list[bool]
    later: set[str]
    reopened: bool


class _Barren(NamedTuple):
    """A page with nothing new. ``distance`` counts those in a row that led to nothing new."""

    page: Judged
    distance: int


class TrapGuard:
    """Counts the requests that each family of URLs has cost since it last led to a new page.

    A trap feeds on itself, so only links from pages with nothing new are doubted, and few others.
    After ``patience`` requests a family's doubted links go later, and after its allowance they
    are only sampled. ``stored_pages`` gives the pages that earlier runs had from some sites.
    """

    def __init__(
        self,
        db: sqlite3.Connection,
        patience: int,
        stored_pages: Callable[[set[str]], Iterable[Page]] = lambda sites: (),
    ) -> None:
        self._patience = patience
        self._stored_pages = stored_pages
        self._novelty = Novelty()
        self._families = _Recent[Family]()
        self._sent = _Recent[Sent]()
        self._cleared: Sent | None = None
        self._barren = _Recent[_Barren]()
        self._new_pages = _Recent[int]()
        self._hosts = _Recent[bool]()
        # By URL without its token: the job that went first, and the text that came first.
        self._first_twins = _Recent[int]()
        self._twin_texts = _Recent[int]()
        self._ids = _Recent[bool]()
        self._suspects = SuspectedTraps(db)
        self._to_recall = set(map(_site_in, self._suspects.families))
        self.on_report: list[Callable[[Report], None]] = []

    def refusal(self, job: Job) -> str | None:
        """Returns why the job is held back. If it is not, ask ``must_wait`` next."""
        self._cleared = None
        if not self._patience or job.depth == 0 or job.id in self._sent:
            return None
        self._recall_earlier_runs(job.url)
        twins = [] if job.redirects else self._twin_places(job.id, job.url)
        patterns = patterns_of(job.url) if job.from_barren else []
        if not (twins or patterns):
            return None
        layout, earned = self._layout_and_allowance(job)
        sampled = [key for key in twins if self._is_spent(key, 0)]
        sampled += [key for key in patterns if self._is_spent(key, earned)]
        if holding := [key for key in sampled if self._family(key).skips(layout)]:
            if not all(self._family(key).holds_urls for key in holding):
                self._report(Held(holding))
            if holding[0] in twins:
                return f"{TRAP_REASON}: it seems to differ from a fetched URL only by a session id"
            return f"{TRAP_REASON}: pages like {holding[0]} have brought nothing new"
        # A new host costs its robots.txt too.
        cost = 1 if host_of(job.url) in self._hosts else 2
        self._cleared = Sent(job.id, [*twins, *patterns], sampled, layout, cost)
        return None

    def must_wait(self, job: Job) -> bool:
        """Whether enough requests of the job's family are under way.

        Each subdomain has a delay of its own, so nothing else limits how many start at once.
        """
        if sent := self._cleared:
            since = time.monotonic() - _OUT_SECONDS
            for family in map(self._family, sent.families if sent.cost > 1 else ()):
                family.out = {key: at for key, at in family.out.items() if at > since}
                if len(family.out) >= _NEW_HOSTS_AT_ONCE and not family.was_good:
                    return True
            self._report(sent)
        return False

    def ended(self, job: Job) -> None:
        if job.id in self._sent:
            self._report(Unanswered(job.id))

    def judge(self, job: Job, page: Page, onward: Onward) -> Verdict:
        """Judges a page and its links. Call it inside the transaction that stores the page."""
        links = [link.url for link in onward.links]
        if not self._patience:
            return Verdict(True, [False] * len(links), set(), reopened=False)
        self._recall_earlier_runs(page.url)
        facets = facets_among(page.url, links)
        judged = self._read(job, page, onward, is_faceted=bool(facets))
        families = self._families_of(judged)
        reopened = self._report(judged)
        self._store_suspects(families)
        host = host_of(page.url)
        siblings = {to for to in onward.hosts if site_of(to) == site_of(host)} - {host}
        fruitful = judged.is_new or job.depth == 0
        doubted = [
            not fruitful or link in facets or (bool(siblings) and host_of(link) in siblings)
            for link in links
        ]
        later = {
            link
            for link, is_doubted in zip(links, doubted, strict=True)
            if is_doubted and self._spent_by(pattern_of(link)) >= self._patience
        }
        return Verdict(fruitful, doubted, later, reopened)

    def learn(self, report: Report) -> str | None:
        """Applies a report, ours or another worker's. Returns a site whose held URLs may go."""
        if isinstance(report, Judged):
            return self._count(report)
        if isinstance(report, Sent):
            self._charge(report)
        elif isinstance(report, Held):
            for key in report.families:
                self._family(key).holds_urls = True
        elif sent := self._settle(report.job_id):
            for key in sent.families:
                self._family(key).refund(sent.layout, sent.cost, is_sample=key in sent.sampled)
        return None

    def _report(self, report: Report) -> bool:
        for listener in self.on_report:
            listener(report)
        return bool(self.learn(report))

    def _charge(self, sent: Sent) -> None:
        self._sent.recall(sent.job_id, sent)
        for key in sent.families:
            family = self._family(key)
            family.charge(sent.job_id, sent.layout, sent.cost, is_sample=key in sent.sampled)
            if sent.cost > 1:
                family.out[sent.job_id] = time.monotonic()

    def _read(self, job: Job, page: Page, onward: Onward, *, is_faceted: bool) -> Judged:
        text, words = without_stamps(page.text), page.hashed_words
        if words is None:
            words = page.measured.words
        if words is None or text != page.text:
            words = word_hashes(text)
        if page.unread_prose:
            # The text is a sliver of the page, and only a hash tells of the rest.
            words = word_hashes(f"{abs(page.unread_prose):x}")
        new_share, wording = self._novelty.read(site_of(host_of(page.url)), words)
        text_hash = zlib.crc32(words.tobytes())
        # Any mix of filters turns up a product or two not yet seen.
        is_new = new_share > (_NEW_SHARE_OF_FILTERED if is_faceted else 0)
        for _, bare in self._tokens(page.url):
            if (first := self._twin_texts.get(bare)) is not None:
                is_new &= first != text_hash and page.status is not Status.DUPLICATE
        is_new |= page.format in SITEMAPS_AND_FEEDS
        alike = 0 if is_new else sum(are_alike(page.url, link.url) for link in onward.links)
        return Judged(
            job_id=job.id,
            url=page.url,
            parent=job.parent,
            is_new=is_new,
            is_faceted=is_faceted,
            is_in_chain=0 < alike <= _LINKS_OF_A_CHAIN,
            ids=onward.plain_ids,
            text_hash=text_hash,
            wording=wording if job.id in self._sent else b"",
        )

    def _count(self, page: Judged) -> str | None:
        families, sent = self._families_of(page), self._settle(page.job_id)
        site = site_of(host_of(page.url))
        self._novelty.remember(page.wording)
        self._note_url(page.job_id, page.url, page.text_hash)
        for token in page.ids:
            self._ids.recall(token, True)
        if page.is_new:
            self._new_pages[site] = self._new_pages.recall(site, 0) + (not page.is_faceted)
            if listing := self._barren.get(page.parent):
                self._barren[page.parent] = listing._replace(distance=0)
            suspects = (self._family(key) for key in families if self._spent_by(key))
            return site if sum(family.clear() for family in suspects) else None
        parent = self._barren.get(page.parent)
        distance = parent.distance + 1 if parent else 1
        self._barren.recall(page.job_id, _Barren(page._replace(wording=b"", ids=()), distance))
        for key in patterns_of(page.url):
            # Pages that a new page vouched for raise suspicion, but leave the rest some room.
            if not (sent and key in sent.families) and self._spent_by(key) < self._patience:
                self._family(key).spent += 1
        return None

    def _families_of(self, page: Judged) -> set[str]:
        """Returns a page's families, and for a new page those of the index pages that led to it."""
        families = set(patterns_of(page.url))
        families.update(place for place, bare in tokens_of(page.url) if bare in self._twin_texts)
        site, parent = site_of(host_of(page.url)), page.parent
        for _ in range(_LISTINGS_CREDITED if page.is_new else 0):
            listing = self._barren.get(parent)
            if listing is None or site_of(host_of(listing.page.url)) != site:
                break
            families.update(patterns_of(listing.page.url))
            parent = listing.page.parent
        return families

    def _layout_and_allowance(self, job: Job) -> tuple[str, float]:
        """Returns the job's layout, and the allowance that the page with its link gives it."""
        parent, host = self._barren.get(job.parent), host_of(job.url)
        if parent is None or parent.page.is_faceted or host_of(parent.page.url) != host:
            return layout_of(job.url), 0
        new_pages = self._new_pages.get(site_of(host), 0) - _PAGES_THAT_EARN_NOTHING
        earned = new_pages * (_EARNED_NEAR if parent.distance <= _NEAR else _EARNED_FAR)
        if parent.page.is_in_chain and are_alike(parent.page.url, job.url):
            # One for its first sample, and one for the page that it started from.
            return CHAIN, max(earned, _FOR_A_CHAIN * self._patience - 2)
        return layout_of(job.url), max(earned, _FOR_A_LISTING * self._patience)

    def _is_spent(self, key: str, earned: float) -> bool:
        family = self._family(key)
        return family.from_earlier_run or family.spent >= max(family.allowance, earned)

    def _family(self, key: str) -> Family:
        if (family := self._families.get(key)) is None:
            is_pattern = key.startswith(f"{_site_in(key)}/")
            share = _FOR_A_PATTERN if is_pattern else _FOR_A_SESSION_ID
            family = Family(max(1, int(share * self._patience)))
            if key in self._suspects.families:
                family.spent, family.from_earlier_run = family.allowance, True
                # A resume may have queued only some of the URLs that it held.
                family.holds_urls = True
        return self._families.recall(key, family)

    def _spent_by(self, key: str) -> int:
        return (
            self._family(key).spent
            if key in self._families or key in self._suspects.families
            else 0
        )

    def _settle(self, job_id: int) -> Sent | None:
        if sent := self._sent.pop(job_id, None):
            for key in sent.families:
                self._family(key).out.pop(job_id, None)
        return sent

    def _twin_places(self, job_id: int, url: str) -> list[str]:
        """Returns the parts of the URL in which alone it differs from one that went before."""
        return [
            place
            for place, bare in self._tokens(url)
            if self._first_twins.recall(bare, job_id) != job_id
        ]

    def _tokens(self, url: str) -> list[tuple[str, str]]:
        """Returns the parts of the URL that may still be session ids."""
        return [token for token in tokens_of(url) if not any(part in self._ids for part in token)]

    def _note_url(self, job_id: int, url: str, text_hash: int) -> None:
        self._hosts.recall(host_of(url), True)
        for _, bare in tokens_of(url):
            self._first_twins.recall(bare, job_id)
            self._twin_texts.recall(bare, text_hash)

    def _store_suspects(self, families: set[str]) -> None:
        for key in families:
            is_suspect = self._spent_by(key) > 0 and self._is_spent(key, 0)
            self._suspects.mark(key, is_suspect=is_suspect)

    def _recall_earlier_runs(self, url: str) -> None:
        """Reads suspect sites' stored pages, or the first sample of any trap would look new."""
        if site_of(host_of(url)) in self._to_recall:
            sites, self._to_recall = self._to_recall, set()
            for page in self._stored_pages(sites):
                words = word_hashes(without_stamps(page.text))
                self._novelty.read(site_of(host_of(page.url)), words)
                self._note_url(page.job_id, page.url, zlib.crc32(words.tobytes()))


def _site_in(key: str) -> str:
    """Returns the site of a family's key, which a slash or a space ends."""
    return key.partition("/")[0].partition(" ")[0]

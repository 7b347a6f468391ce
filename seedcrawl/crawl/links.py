"""The links that a stored page adds to the frontier, and what the page was worth."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

import numpy as np

from seedcrawl.core.config.catalogue import Scope
from seedcrawl.core.config.config import Config
from seedcrawl.core.jobs import Done, Job, Link, Yield
from seedcrawl.core.page import (
    ON_TOPIC,
    SITEMAP_REL,
    SITEMAPS_AND_FEEDS,
    Onward,
    Outlink,
    Page,
    Status,
)
from seedcrawl.core.urls import host_of, is_in_web_archive, origin_of, url_id, web_url
from seedcrawl.crawl.menus import Menus
from seedcrawl.crawl.strategies.strategy import Score, Strategy
from seedcrawl.crawl.traps.families import ids_among
from seedcrawl.crawl.traps.guard import TrapGuard, Verdict
from seedcrawl.crawl.traps.paging import Series, depth_behind, with_way_on_marked

_YIELDS = {Status.KEPT: Yield.NEW, Status.DUPLICATE: Yield.REPEAT, Status.SPAM: Yield.SPAM}
_RANK_OF_SPAMMED_LINKS = Score(-1.0)
# Behind ordinary links, and ahead of those of suspected traps.
_RANK_OF_LONG_SERIES = 1e-6
# A sitemap lists a whole site, and says nothing for or against its links.
_WORTH_OF_SITEMAPS = 0.5
_LINKS_AT_A_TIME = 2000
# The pages of one sitemap should get their turn before the next sitemap does.
_SHARE_OF_NEXT_SITEMAP = 0.7


@dataclass(frozen=True)
class Reachable:
    """Tells the links that a run may request from those that its settings rule out."""

    scope: Scope | None = None
    follows_links: bool = True

    @classmethod
    def of(cls, config: Config) -> Self:
        return cls(config.scope, follows_links=config.limits.max_depth > 0)

    def among(self, links: Sequence[Outlink]) -> list[Outlink]:
        scope, links = self.scope, links if self.follows_links else []
        return [link for link in links if not (scope and scope.refusal(link.url))]


@dataclass(frozen=True, kw_only=True)
class OnwardLinks:
    """Chooses and scores a page's links. ``sitemaps_of`` gives those of an origin's robots.txt."""

    strategy: Strategy
    traps: TrapGuard
    sitemaps_of: Callable[[str], Sequence[str]]
    follow_sitemaps: bool
    follow_feeds: bool
    reachable: Reachable = Reachable()
    menus: Menus = field(default_factory=Menus)
    _series: Series = field(default_factory=Series, init=False)

    def ending(self, job: Job, page: Page) -> Done:
        """Returns the ending of the page's job. Call it in the transaction that stores the page."""
        onward = page.measured.onward or onward_of(page, job.depth)
        verdict = self.traps.judge(job, page, onward)
        detour = 0 if page.status in ON_TOPIC else job.detour + (page.status is not Status.REFUSED)
        origin, source = (job.seed, job.id, detour), url_id(page.url)
        news = self._news(job, page, onward, verdict, detour)
        scores = self._scores(job, page, [onward.links[index] for index in news])
        links = []
        for index, score in zip(news, scores, strict=True):
            if score:
                url, depth = onward.links[index].url, onward.depths[index]
                merit, support, evidence = _put_off(score) if url in verdict.later else score
                doubted = verdict.doubted[index]
                links.append(Link(url, merit, support, depth, *origin, doubted, evidence, source))
        turns = [link.url for link in links if link.depth == job.depth]
        if turns and verdict.fruitful and self._series.is_long(job.url, turns):
            links = [_behind(link) if link.depth == job.depth else link for link in links]
        if (best := self.strategy.merit_of_listings(job)) is not None:
            barren = not verdict.fruitful
            links += [
                Link(url, best * share, 0.0, job.depth + 1, *origin, barren)
                for url, share in self._declared(job, page, onward)
                if not _joins_snapshots(page, url)
            ]
        worth = _YIELDS.get(page.status, Yield.NOTHING)
        if worth is Yield.NEW and not verdict.fruitful:
            worth = Yield.REPEAT
        return Done(
            links,
            page=worth,
            linked_hosts=onward.hosts,
            unshelve=verdict.reopened,
            listing=page.format in SITEMAPS_AND_FEEDS,
        )

    def of_new_version(self, job: Job, page: Page, earlier: Set[str]) -> list[Link]:
        """Returns the links that a changed page has gained, without the checks for traps."""
        gained = [link for link in _followable(page) if link.url not in earlier]
        outlinks = [link for link in gained if link.rel != SITEMAP_REL]
        detour = int(page.status in (Status.OFF_TOPIC, Status.SPAM))
        origin, source = (job.seed, job.id, detour), url_id(page.url)
        scores = self._scores(job, page, outlinks) if outlinks else []
        links = []
        for link, score in zip(outlinks, scores, strict=True):
            if score:
                (merit, support, evidence), depth = score, depth_behind(job.url, job.depth, link)
                links.append(
                    Link(link.url, merit, support, depth, *origin, False, evidence, source)
                )
        if (best := self.strategy.merit_of_listings(job)) is not None:
            sitemaps = _in_turn([link.url for link in gained if link.rel == SITEMAP_REL])
            links += [Link(url, best * part, 0.0, job.depth + 1, *origin) for url, part in sitemaps]
        return links

    def _news(
        self, job: Job, page: Page, onward: Onward, verdict: Verdict, detour: int
    ) -> Sequence[int]:
        """Returns the indexes of the links to queue, which leaves out most of a site's menu."""
        if page.status is Status.SPAM or page.format in SITEMAPS_AND_FEEDS:
            return range(len(onward.links))
        later = [link.url in verdict.later for link in onward.links]
        drawbacks = np.array(
            [onward.depths, [detour] * len(later), verdict.doubted, later], np.int32
        )
        return self.menus.news(job.id, host_of(page.url), onward.links, drawbacks.T)

    def _scores(self, job: Job, page: Page, links: list[Outlink]) -> Sequence[Score | None]:
        if page.status is Status.SPAM:
            # Spam teaches the strategy, but has no say in which links go first.
            self.strategy.scores(job, page, [])
            return [_RANK_OF_SPAMMED_LINKS] * len(links)
        if page.format not in SITEMAPS_AND_FEEDS:
            return self._scores_within_reach(job, page, links)
        page.weight = _WORTH_OF_SITEMAPS
        return [
            score
            for start in range(0, len(links), _LINKS_AT_A_TIME)
            for score in self._scores_within_reach(
                job, page, links[start : start + _LINKS_AT_A_TIME]
            )
        ]

    def _scores_within_reach(
        self, job: Job, page: Page, links: list[Outlink]
    ) -> Sequence[Score | None]:
        """Spares a costly strategy the links that only other settings would let anyone fetch."""
        rough = self.strategy.rough_score(page)
        if rough is None or len(wanted := self.reachable.among(links)) == len(links):
            return self.strategy.scores(job, page, links)
        scores = dict(zip(wanted, self.strategy.scores(job, page, wanted), strict=True))
        return [scores.get(link, rough) for link in links]

    def _declared(self, job: Job, page: Page, onward: Onward) -> Iterator[tuple[str, float]]:
        """Yields the page's sitemaps, feeds and canonical URL, each with its share of merit."""
        yield from _in_turn(onward.sitemaps)
        promising = page.kept or (job.depth == 0 and page.status is Status.OFF_TOPIC)
        if promising and self.follow_feeds:
            yield from _in_turn(page.feeds)
        if promising and self.follow_sitemaps:
            origin = origin_of(page.url)
            yield from _in_turn(_resolved(origin, tuple(self.sitemaps_of(origin))))
        # Most repeat this page, so they wait until the host has nothing better.
        is_followed = onward.links or onward.sitemaps or not page.links
        if page.canonical and page.status is not Status.SPAM and is_followed:
            yield page.canonical, 0.0


def onward_of(page: Page, depth: int) -> Onward:
    """Returns what a page of this depth leads to, as far as the page alone tells."""
    followable = _followable(page)
    links = [link for link in followable if link.rel != SITEMAP_REL]
    urls = [link.url for link in links]
    return Onward(
        links=links,
        depths=[depth_behind(page.url, depth, link) for link in links],
        sitemaps=[link.url for link in followable if link.rel == SITEMAP_REL],
        hosts=set(map(host_of, urls)),
        plain_ids=ids_among(urls),
    )


def links_without_detour(page: Page) -> list[Link]:
    """Returns a sighting of each of a stored page's links, now that the page is on topic."""
    origin = (page.seed, page.job_id, 0, True, None, page.job_id)
    return [
        Link(link.url, 0.0, 0.0, depth_behind(page.url, page.depth, link), *origin)
        for link in _followable(page)
        if link.rel != SITEMAP_REL
    ]


def _followable(page: Page) -> list[Outlink]:
    links = with_way_on_marked(page.followable())
    if not is_in_web_archive(page.url):
        return links
    return [link for link in links if not _joins_snapshots(page, link.url)]


def _joins_snapshots(page: Page, url: str) -> bool:
    """Whether the link leads from one copy in a web archive to another, as all of theirs do."""
    return is_in_web_archive(url) and is_in_web_archive(page.url)


def _put_off(score: Score) -> Score:
    return Score(min(0.0, score.merit))


def _behind(link: Link) -> Link:
    return link._replace(merit=min(_RANK_OF_LONG_SERIES, link.merit), support=0.0, evidence=None)


def _in_turn(urls: Sequence[str]) -> Iterator[tuple[str, float]]:
    return ((url, _SHARE_OF_NEXT_SITEMAP**place) for place, url in enumerate(urls))


@lru_cache(maxsize=1024)
def _resolved(origin: str, references: tuple[str, ...]) -> list[str]:
    return [url for reference in references if (url := web_url(reference, f"{origin}/"))]

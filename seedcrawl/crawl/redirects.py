"""Whether to go where a redirect leads, and following the chains that need cookies.

As a rule a redirect ends its job, and the target is a job of its own. A chain that sets cookies
may come back to where it began, so its job stays open while subrequests follow it.
"""

import asyncio
import re
from collections import OrderedDict
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit
from weakref import WeakValueDictionary

from seedcrawl.core.cookies import Cookies, without_cookies
from seedcrawl.core.faults import BROKEN, LOOP, Cause, Fault
from seedcrawl.core.jobs import Job, Kind
from seedcrawl.core.pacing import TEMPORARY_REDIRECTS, shows_failing
from seedcrawl.core.page import JUDGED, Fetch, Page
from seedcrawl.core.urls import host_of, site_of, url_id
from seedcrawl.crawl.subrequests import Subrequests
from seedcrawl.storage.pages import PageStore

# RFC 9309 asks for at least five.
_MIN_ROBOTS_REDIRECTS = 5
_LIKE_A_LOGIN = re.compile(
    r"(?<![a-z])(?:o?auth(?:ori[sz]e)?|sso|idp|cas|saml|log-?[io]n|sign-?in|consent)(?![a-z])"
    r"|cookie|session",
    re.IGNORECASE,
)
_MOST_SAVED_BYTES = 16 * 1024 * 1024
_MOST_SAVED = 1000
_LONGEST_STUB = 200
# One may be the fault of that chain's cookie.
_MOST_DEAD_ENDS = 2
_REMEMBERED = 20_000


@dataclass(frozen=True, slots=True, kw_only=True)
class RedirectLimits:
    max_redirects: int
    max_url_length: int

    def problem(self, job: Job, target: str | None, *, with_new_cookie: bool = False) -> str | None:
        """Returns why the redirect is not to be followed, or None if it is."""
        if target is None:
            return "it redirects to something that is not an HTTP or HTTPS URL"
        if len(target) > self.max_url_length:
            return "it redirects to a URL longer than URLLENGTH_LIMIT"
        if target == job.url and not with_new_cookie:
            return "it redirects to itself"
        limit = max(self.max_redirects, _MIN_ROBOTS_REDIRECTS * (job.kind is Kind.ROBOTS))
        return "more redirects than REDIRECT_MAX_TIMES" if job.redirects >= limit else None


class Onward(NamedTuple):
    """The job goes on at ``target``, whose request has this ``Cookie`` header."""

    target: str | None
    cookie: str = ""


class Chains:
    """Follows the chains of redirects that may need cookies, each with its own."""

    def __init__(self, subrequests: Subrequests, pages: PageStore, limits: RedirectLimits) -> None:
        self._subrequests = subrequests
        self._pages = pages
        self._limits = limits
        self._saved: OrderedDict[str, Fetch] = OrderedDict()
        # How many chains in a row have ended at a URL, instead of being sent on.
        self._dead_ends: OrderedDict[str, int] = OrderedDict()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def follow(self, job: Job, redirect: Fetch) -> Fetch | Fault | Onward:
        """Follows a redirect as far as its cookies matter.

        A fetch that it returns is the job's own answer: the page that the chain came back to, or an
        error. A fault fails the job, and ``Onward`` redirects it.
        """
        cookies = Cookies(job.url, job.cookie)
        cookies.take(redirect)
        if (target := redirect.redirect_target(job.url)) is None:
            return Onward(None)
        # A subrequest would wait for the very robots.txt that it is to fetch. An archive
        # needs each redirect of an asset.
        is_simple = job.kind in (Kind.ROBOTS, Kind.ASSET)
        if is_simple or not _may_need_cookies(job, redirect, target, cookies):
            return Onward(target, cookies.header(target))
        end = await self._walk(job, target, cookies)
        if isinstance(end, Onward) and job.kind is Kind.REVISIT:
            # What a move means for a stored page depends on each redirect's status.
            return Onward(target, cookies.header(target))
        return end

    def take_saved(self, url: str) -> Fetch | None:
        """Returns the response that a chain ended in, which spares the site a second request."""
        return self._saved.pop(url, None)

    async def _walk(self, job: Job, first: str, cookies: Cookies) -> Fetch | Fault | Onward:
        asked = {(job.url, job.cookie)}
        target: str | None = first
        while True:
            hop = replace(job, redirects=job.redirects + len(asked) - 1)
            if problem := self._limits.problem(hop, target, with_new_cookie=True):
                return Fault(Cause.FINAL, problem)
            assert target
            cookie, is_back = cookies.header(target), _is_same_page(job.url, target)
            if (target, cookie) in asked:
                return Fault(Cause.FINAL, LOOP)
            if not is_back and self._pages.status(url_id(target)) in JUDGED:
                return Onward(target)
            asked.add((target, cookie))
            self._subrequests.make_way(job)
            # Chains without a cookie share one subrequest. The others learn from those before them.
            async with self._turns.setdefault(target, asyncio.Lock()) if cookie else nullcontext():
                if not is_back and self._dead_ends.get(target, 0) >= _MOST_DEAD_ENDS:
                    return Onward(target, cookie)
                fetch = await self._subrequests.fetch(target, cookie=cookie, tries=1)
                self._note_answer(target, fetch)
            if fetch is None:
                return (
                    Fault(Cause.TRANSIENT, BROKEN) if target == job.url else Onward(target, cookie)
                )
            if not (fetch.is_redirect and fetch.header("location")):
                break
            cookies.take(fetch)
            target = fetch.redirect_target(target)
        if is_back or shows_failing(fetch):
            return replace(without_cookies(fetch), url=job.url)
        if job.kind is not Kind.REVISIT:
            self._save(without_cookies(fetch))
        return Onward(target, cookie)

    def _note_answer(self, url: str, fetch: Fetch | None) -> None:
        """Counts the chains that end at a URL. An error that may pass tells nothing."""
        if fetch and not shows_failing(fetch):
            ends = self._dead_ends.pop(url, 0)
            if not fetch.is_redirect:
                self._dead_ends[url] = ends + 1
            if len(self._dead_ends) > _REMEMBERED:
                self._dead_ends.popitem(last=False)

    def _save(self, fetch: Fetch) -> None:
        """Keeps a response for its job. Another worker may get that, so old ones are dropped."""
        saved = self._saved
        saved[fetch.url] = fetch
        while (
            len(saved) > _MOST_SAVED
            or sum(len(kept.body) for kept in saved.values()) > _MOST_SAVED_BYTES
        ):
            saved.popitem(last=False)


def refresh_with_cookie(page: Page, fetch: Fetch) -> Fetch | None:
    """Returns the redirect that a meta refresh stands for, if its response sets a cookie.

    A page that reloads itself counts only if it says next to nothing, as a live page does not.
    """
    if not fetch.header("set-cookie"):
        return None
    refresh = page.markup.refresh if page.markup else None
    is_stub = refresh and url_id(refresh) == url_id(page.url) and len(page.text) <= _LONGEST_STUB
    if not (target := page.redirects_to or (is_stub and refresh)):
        return None
    cookies = [("Set-Cookie", value) for value in fetch.header_values("set-cookie")]
    return replace(fetch, status=302, headers=[("Location", target), *cookies])


def _may_need_cookies(job: Job, redirect: Fetch, target: str, cookies: Cookies) -> bool:
    """Whether the redirect sets a cookie, or looks like a visit to a service that will."""
    sets_one = bool(redirect.header("set-cookie"))
    if redirect.status not in TEMPORARY_REDIRECTS:
        is_on_site = site_of(host_of(target)) == site_of(host_of(job.url))
        return sets_one and is_on_site and cookies.header(target) != job.cookie
    host, (address, _, query) = host_of(job.url), target.partition("?")
    if host_of(target) != host and host in unquote(query):
        return True
    # Most such pages only ask for a password, so for a probe another pick is quicker.
    is_login = unquote(urlsplit(job.url).path) in unquote(query) or _LIKE_A_LOGIN.search(address)
    return sets_one or (job.kind is not Kind.PROBE and bool(is_login))


def _is_same_page(url: str, target: str) -> bool:
    """Whether the target is the URL, with at most the parameters that a login service adds."""
    (address, _, query), (other, _, longer) = url.partition("?"), target.partition("?")
    return url_id(url) == url_id(target) or (
        address == other and set(parse_qsl(query, True)) <= set(parse_qsl(longer, True))
    )

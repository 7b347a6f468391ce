"""Reads a successful response into its page, and a stored body again with today's reader."""

import asyncio
import logging
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Protocol

import numpy as np

from seedcrawl.analysis.duplicates import runs_of
from seedcrawl.analysis.spam.cloaking import cloaking_reason, doorway_reason, second_user_agent
from seedcrawl.core.config.catalogue import RenderOptions
from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError, install_command
from seedcrawl.core.jobs import Job, Kind
from seedcrawl.core.page import PARSER_FAILED, Fetch, Page, Status
from seedcrawl.core.urls import host_of, url_id, web_url
from seedcrawl.core.words import word_hashes
from seedcrawl.crawl.subrequests import Subrequests
from seedcrawl.extract.block_pages.recognition import BLOCK_PAGE_REASONS, suspected_block_page
from seedcrawl.extract.block_pages.soft_404_probe import Soft404Probe
from seedcrawl.extract.reader import NOINDEX, PageReader
from seedcrawl.extract.rendering.result import Loader, Rendered
from seedcrawl.extract.rendering.shells import LONGEST_TEXT, NEEDS_SCRIPTS

logger = logging.getLogger(__name__)

_MOST_REDIRECTS = 3
_LEAST_SHARE_IN_BODY = 0.5
# The headless shell opens no window for each page, and so takes much less CPU.
_BROWSERS = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome-stable",
    "google-chrome",
)


def page_reader(config: Config) -> PageReader:
    """Returns the reader that a run's settings describe."""
    return PageReader(
        limits=config.read_limits,
        thorough=config.thorough,
        doorway_reason=doorway_reason if config.spam_filter else None,
    )


def find_browser(options: RenderOptions) -> str | None:
    """Returns Chromium's path, or None if no page is to be rendered."""
    if options.enabled is False:
        return None
    if find_spec("scrapy_playwright") is None:
        if options.enabled:
            raise SeedcrawlError(
                "SEEDCRAWL_RENDER is on, but the js extra is not installed. "
                f"Run: {install_command('js')}"
            )
        return None
    if options.browser:
        if path := shutil.which(options.browser):
            return path
        raise SeedcrawlError(
            f"SEEDCRAWL_BROWSER is {options.browser!r}, which is not a program. "
            "Give the path of Chromium, or leave the setting out to look on PATH."
        )
    path = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if path is None and options.enabled:
        raise SeedcrawlError(
            "SEEDCRAWL_RENDER is on, but there is no Chromium on PATH. Install it "
            "(on Debian, apt install chromium), or give its path in SEEDCRAWL_BROWSER."
        )
    return path


class Renderer(Protocol):
    async def render(self, url: str, html: str, load: Loader) -> Rendered: ...


class Reading:
    """Reads responses into pages. If the run ends while a page is here, its URL is still queued.

    ``renders`` says that the run has a browser.
    """

    def __init__(
        self,
        *,
        reader: PageReader,
        furniture_of: Callable[[str], frozenset[int]],
        subrequests: Subrequests,
        user_agent: str,
        cloaking_sample: float,
        renders: bool,
    ) -> None:
        self._reader = reader
        self._furniture_of = furniture_of
        self._subrequests = subrequests
        self._second_agent = second_user_agent(user_agent)
        self._cloaking_sample = cloaking_sample
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="reading")
        self._catch_alls = Soft404Probe()
        self.renders = renders

    async def read(self, job: Job, fetch: Fetch) -> Page | None:
        """Returns the response's page, or None if the parser failed."""
        read = partial(self._reader.read, self._new_page(job, fetch), fetch)
        try:
            if self._reader.is_slow(fetch):
                page = await asyncio.get_running_loop().run_in_executor(self._thread, read)
            else:
                page = read()
        except Exception:
            logger.debug("Could not read %s", job.url, exc_info=True)
            return None
        if job.kind is Kind.REVISIT and page.reason == NOINDEX:
            # A revisit stores no such fetch, and needs its body to tell a notice of an outage.
            page.fetch = fetch
        return page

    async def reread(
        self, read: Callable[[PageReader, Page], Page | None], stored: Page
    ) -> Page | None:
        """Reads a stored page again with ``read``, in a thread if that may be slow."""
        stored.furniture = self._furniture_of(stored.url)
        if stored.fetch and self._reader.is_slow(stored.fetch):
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._thread, read, self._reader, stored)
        return read(self._reader, stored)

    async def complete(self, job: Job, page: Page, renderer: Renderer | None) -> Page:
        """Renders a shell or checks a sampled page for cloaking, then checks for a soft 404."""
        if renderer and _needs_rendering(job, page):
            page = await self._render(job, page, renderer)
        elif self._is_sampled(job, page):
            second = await self._second_copy(job)
            if reason := second and cloaking_reason(page, second):
                page.reject(Status.SPAM, reason)
        if job.kind is Kind.PROBE:
            return page
        made_up_page = partial(self._made_up_page, job, renderer if page.rendered else None)
        return await self._catch_alls.check(page, made_up_page)

    def is_shell(self, job: Job, fetch: Fetch) -> bool:
        """Whether a stored response took scripts to show its text."""
        if self._reader.is_slow(fetch):
            return False
        return self._reader.read(Page.of(job, fetch), fetch).reason == NEEDS_SCRIPTS

    def _new_page(self, job: Job, fetch: Fetch | None) -> Page:
        page = Page.of(job, fetch)
        page.furniture = self._furniture_of(job.url)
        return page

    def _is_sampled(self, job: Job, page: Page) -> bool:
        # Ids are hashes, so they draw the sample.
        drawn = job.id % 10_000 < self._cloaking_sample * 10_000
        return drawn and job.kind is Kind.FETCH and page.kept and not page.redirects_to

    async def _render(self, job: Job, shell: Page, renderer: Renderer) -> Page:
        assert shell.markup
        html, shell.markup = shell.markup.tree.html or "", None
        self._subrequests.make_way(job)
        while True:
            paused_waits = self._subrequests.paused_waits
            rendered = await renderer.render(job.url, html, self._load)
            # Scripts that a pause has kept waiting may have given up, so they get another turn.
            if paused_waits == self._subrequests.paused_waits:
                break
        target = rendered.navigates_to and web_url(rendered.navigates_to)
        if target and url_id(target) != job.id:
            shell.redirects_to = target
            return shell
        if rendered.problem == NEEDS_SCRIPTS:
            return shell
        if rendered.html is None:
            return shell.reject(Status.FAILED, rendered.problem or "its scripts only load it again")
        page = self._new_page(job, shell.fetch)
        page.dom = rendered.html
        try:
            return self._reader.read_rendered(page, rendered.html)
        except Exception:
            logger.debug("Could not read %s as rendered", job.url, exc_info=True)
            return shell.reject(Status.FAILED, PARSER_FAILED)

    async def _load(self, reference: str) -> Fetch | None:
        url = web_url(reference)
        if url is None or len(url) > self._reader.limits.max_url_length:
            return None
        return await self._subrequests.fetch(url)

    async def _made_up_page(self, job: Job, renderer: Renderer | None, url: str) -> Page | None:
        """Returns what the site shows at ``url``, whatever the status. It is not stored."""
        self._subrequests.make_way(job)
        for _ in range(_MOST_REDIRECTS + 1):
            if (fetch := await self._subrequests.fetch(url, tries=1)) is None:
                return None
            if not fetch.is_redirect:
                asking = replace(job, url=url)
                page = await self.read(asking, fetch)
                if page and renderer and _needs_rendering(asking, page):
                    return await self._render(asking, page, renderer)
                return page
            target = fetch.redirect_target(url)
            if target is None or host_of(target) != host_of(job.url):
                return None
            url = target
        return None

    async def _second_copy(self, job: Job) -> Page | None:
        """Fetches the page as another agent. None is a failed visit, which proves nothing."""
        self._subrequests.make_way(job)
        fetch = await self._subrequests.fetch(job.url, user_agent=self._second_agent, tries=1)
        if fetch and fetch.is_redirect:
            return replace(Page.of(job, fetch), redirects_to=fetch.redirect_target(job.url))
        return await self.read(job, fetch) if fetch and fetch.status < 300 else None


def read_again(reader: PageReader, stored: Page) -> Page | None:
    """Returns a new, unjudged page from ``stored.fetch``, or None if it would not be kept."""
    if stored.fetch is None or not stored.fetch.body:
        return None
    page = Page(url=stored.url, job_id=stored.job_id, counted=stored.counted, fetch=stored.fetch)
    page.depth, page.seed, page.parent = stored.depth, stored.seed, stored.parent
    page.furniture = stored.furniture
    try:
        page = reader.read(page, stored.fetch)
    except Exception:
        logger.debug("Could not read %s again", stored.url, exc_info=True)
        return None
    return page if page.kept and not page.redirects_to else None


def better_reading(reader: PageReader, stored: Page) -> Page | None:
    """Works like ``read_again``, but also returns None if the stored text has to stay.

    It stays if a user's pipeline edited it or a browser made it, or if it still reads like a block
    page, since only its site can tell whether it is one. Other edited fields are carried over.
    """
    if {"text", "markdown"} & set(stored.edited) or (page := read_again(reader, stored)) is None:
        return None
    if stored.reason in BLOCK_PAGE_REASONS and suspected_block_page(page) == stored.reason:
        return None
    page.edited = stored.edited
    for name in stored.edited:
        setattr(page, name, getattr(stored, name))
    return None if _was_rendered(stored, page) else page


def _needs_rendering(job: Job, page: Page) -> bool:
    return page.reason == NEEDS_SCRIPTS and not page.redirects_to and job.kind is not Kind.PROBE


def _was_rendered(stored: Page, page: Page) -> bool:
    """Whether most of the stored text is missing from the body, as a rendered text is."""
    longest_shell = max(len(stored.text), LONGEST_TEXT if stored.kept else 0)
    if len(page.text) > longest_shell or not (page.markup and page.markup.tree.css_first("script")):
        return False
    words = word_hashes(stored.text)
    shown = word_hashes("\n".join([page.text, *page.markup.lines]))
    if not len(words) or not len(shown):
        return bool(len(words))
    return bool(np.isin(runs_of(words, 2), runs_of(shown, 2)).mean() < _LEAST_SHARE_IN_BODY)

"""Reads a successful response into its page, and a stored body again with today's reader."""

import logging
import shutil
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple, Protocol

import numpy as np

from seedcrawl.analysis.duplicates import runs_of
from seedcrawl.analysis.spam.checks import SpamScreen
from seedcrawl.analysis.spam.cloaking import cloaking_reason, doorway_reason, second_user_agent
from seedcrawl.core.config.catalogue import RenderOptions
from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError, install_command
from seedcrawl.core.jobs import Job, Kind
from seedcrawl.core.page import PARSER_FAILED, Fetch, Need, Page, Status
from seedcrawl.core.urls import host_of, url_id, web_url
from seedcrawl.core.words import word_hashes
from seedcrawl.crawl.measuring import Measurer
from seedcrawl.crawl.pool import Pool
from seedcrawl.crawl.subrequests import Subrequests
from seedcrawl.extract.assets import needs_of_html
from seedcrawl.extract.block_pages.recognition import (
    BLOCK_PAGE_REASONS,
    challenge_in,
    suspected_block_page,
)
from seedcrawl.extract.block_pages.soft_404_probe import Soft404Probe, note_passages, note_suspicion
from seedcrawl.extract.reader import NOINDEX, PageReader
from seedcrawl.extract.rendering.result import Loader, Rendered
from seedcrawl.extract.rendering.shells import LONGEST_TEXT, NEEDS_SCRIPTS
from seedcrawl.extract.safe_reader import read_response, summarise
from seedcrawl.extract.sandbox import StoppedError

logger = logging.getLogger(__name__)

_MOST_REDIRECTS = 3
_LARGEST_SHELL = 512 * 1024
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


class _Order(NamedTuple):
    """How the pool is to read a page. One that ``is_judged`` will go through the pipelines."""

    dom: str | None
    is_made_up: bool
    renders: bool
    keeps_lines: bool
    is_judged: bool
    topic_words: frozenset[str] | None


class Reading:
    """Reads responses into pages. If the run ends while a page is here, its URL is still queued.

    ``renders`` says that the run has a browser, and ``load`` fetches what its pages ask for.
    """

    def __init__(
        self,
        *,
        pool: Pool,
        spam: SpamScreen | None,
        furniture_of: Callable[[str], frozenset[int]],
        subrequests: Subrequests,
        load: Callable[[Job, str], Awaitable[Fetch | None]],
        user_agent: str,
        cloaking_sample: float,
        renders: bool,
    ) -> None:
        self.pool = pool
        self._reader = pool.reader
        self._spam = spam
        self._furniture_of = furniture_of
        self._subrequests = subrequests
        self._load_for = load
        self._second_agent = second_user_agent(user_agent)
        self._cloaking_sample = cloaking_sample
        self._catch_alls = Soft404Probe()
        self.renders = renders

    async def read(
        self, job: Job, fetch: Fetch, *, dom: str | None = None, is_made_up: bool = False
    ) -> Page | None:
        """Returns the response's page, or None if the parser failed.

        ``dom`` is what a browser made of the response.
        """
        order = _Order(
            dom=dom,
            is_made_up=is_made_up,
            renders=self.renders,
            keeps_lines=dom is not None or job.kind is not Kind.FETCH,
            is_judged=job.kind is Kind.FETCH and not is_made_up,
            topic_words=self._spam.topic_words if self._spam and job.kind is Kind.FETCH else None,
        )
        try:
            async with self.pool.turn:
                # By now the pages ahead of it may have shown more of its site's furniture.
                page = Page.of(job, fetch)
                page.furniture = self._furniture_of(job.url)
                call = partial(self._reader.read, _read_for_run, page, order, self.pool.measurer)
                read = await self.pool.run(call)
        except Exception:
            logger.debug("Could not read %s", job.url, exc_info=True)
            return None
        if read:
            self.pool.measurer.take_link_notes(read)
        if read and dom is not None:
            read.dom = dom
        elif read and job.kind is Kind.REVISIT and read.reason == NOINDEX:
            # A revisit stores no such fetch, and needs its body to tell a notice of an outage.
            read.fetch = fetch
        return read

    async def reread(
        self, read: Callable[[PageReader, Page], Page | None], stored: Page
    ) -> Page | None:
        """Reads a stored page again with ``read``."""
        stored.furniture = self._furniture_of(stored.url)
        return await self.pool.run(partial(self._reader.reread, read, stored))

    async def is_challenge(self, fetch: Fetch) -> bool:
        """Whether a refusal, such as a 403, 429 or 503, comes from bot protection."""
        if not fetch.body:
            return challenge_in(fetch)
        try:
            return await self.pool.run(partial(self._reader.call, is_challenge, fetch))
        except (StoppedError, OSError):
            return False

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
        make_way = partial(self._subrequests.make_way, job)
        return await self._catch_alls.check(page, made_up_page, make_way)

    def is_shell(self, job: Job, fetch: Fetch) -> bool:
        """Whether a stored response took scripts to show its text. The run waits for this."""
        if len(fetch.body) > _LARGEST_SHELL:
            return False
        page = self._reader.reread(read_response, Page.of(job, fetch))
        return page is not None and page.reason == NEEDS_SCRIPTS

    def _is_sampled(self, job: Job, page: Page) -> bool:
        # Ids are hashes, so they draw the sample.
        drawn = job.id % 10_000 < self._cloaking_sample * 10_000
        return drawn and job.kind is Kind.FETCH and page.kept and not page.redirects_to

    async def _render(
        self, job: Job, shell: Page, renderer: Renderer, *, is_made_up: bool = False
    ) -> Page:
        assert shell.fetch
        html, shell.dom, shell.markup = shell.dom or "", None, None
        self._subrequests.make_way(job)
        render = partial(renderer.render, job.url, html, partial(self._load, job))
        rendered = await self._subrequests.undisturbed(render)
        target = rendered.navigates_to and web_url(rendered.navigates_to)
        if target and url_id(target) != job.id:
            shell.redirects_to = target
            return shell
        if rendered.problem == NEEDS_SCRIPTS:
            return shell
        if rendered.html is None:
            return shell.reject(Status.FAILED, rendered.problem or "its scripts only load it again")
        page = await self.read(job, shell.fetch, dom=rendered.html, is_made_up=is_made_up)
        if page is None:
            return shell.reject(Status.FAILED, PARSER_FAILED)
        page.loaded = [*map(Need, rendered.asked_for), *page.loaded]
        return page

    async def _load(self, job: Job, reference: str) -> Fetch | None:
        url = web_url(reference)
        if url is None or len(url) > self._reader.reader.limits.max_url_length:
            return None
        return await self._load_for(job, url)

    async def _made_up_page(self, job: Job, renderer: Renderer | None, url: str) -> Page | None:
        """Returns what the site shows at ``url``, whatever the status. It is not stored."""
        self._subrequests.make_way(job)
        for _ in range(_MOST_REDIRECTS + 1):
            if (fetch := await self._subrequests.fetch(url, tries=1)) is None:
                return None
            if not fetch.is_redirect:
                asking = replace(job, url=url)
                page = await self.read(asking, fetch, is_made_up=True)
                if page and renderer and _needs_rendering(asking, page):
                    return await self._render(asking, page, renderer, is_made_up=True)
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
        if fetch is None or fetch.status >= 300:
            return None
        return await self.read(replace(job, kind=Kind.SUBREQUEST), fetch)


def _read_for_run(reader: PageReader, page: Page, order: _Order, measurer: Measurer) -> Page:
    """Does all the work on a page that needs neither the collection nor the network."""
    if order.dom is None:
        read_response(reader, page)
    else:
        reader.read_rendered(page, order.dom)
        page.loaded = needs_of_html(reader, order.dom.encode(errors="replace"), page.url)
    if order.is_made_up:
        note_passages(page)
    else:
        note_suspicion(page)
    if order.renders and page.reason == NEEDS_SCRIPTS and page.parsed:
        page.dom = page.parsed.tree.html
    summarise(page, lines=order.keeps_lines)
    if order.is_judged and page.kept and not page.redirects_to:
        measurer.measure(page, order.topic_words)
    return page


def is_challenge(reader: PageReader, fetch: Fetch) -> bool:
    """Calls ``challenge_in``, without a body that has proved too costly to parse."""
    return challenge_in(replace(fetch, body=b"") if reader.overrun else fetch)


def read_again(reader: PageReader, stored: Page) -> Page | None:
    """Returns a new, unjudged page from ``stored.fetch``, or None if it would not be kept."""
    if stored.fetch is None or not stored.fetch.body:
        return None
    page = Page(url=stored.url, job_id=stored.job_id, counted=stored.counted, fetch=stored.fetch)
    page.depth, page.seed, page.parent = stored.depth, stored.seed, stored.parent
    page.furniture = stored.furniture
    try:
        page = reader.read(page, stored.fetch)
    except MemoryError:
        raise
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
    if len(page.text) > longest_shell or not (page.parsed and page.parsed.tree.css_first("script")):
        return False
    words = word_hashes(stored.text)
    shown = word_hashes("\n".join([page.text, *page.parsed.lines]))
    if not len(words) or not len(shown):
        return bool(len(words))
    return bool(np.isin(runs_of(words, 2), runs_of(shown, 2)).mean() < _LEAST_SHARE_IN_BODY)

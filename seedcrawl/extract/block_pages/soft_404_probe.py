"""Settles whether a page that reads like a block page is one, by requesting a made-up URL.

A block page is the site's answer to any URL. A poem called "Access Denied" is at its own URL only.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit
from zlib import crc32

from seedcrawl.core.page import Page
from seedcrawl.core.urls import origin_of
from seedcrawl.extract.block_pages.evidence import content_of
from seedcrawl.extract.block_pages.phrases import hints_at_missing, kinds_named
from seedcrawl.extract.block_pages.recognition import refuse_block_page, suspected_block_page

_MADE_UP = "seedcrawl-no-such-page"
_SECTION = re.compile(r"/([A-Za-z]+)/.")
# A block page may give the path that was asked for, the time, or a number for the request.
_VARYING = re.compile(r"[/\d]")
_WORD = re.compile(r"[!-~]+|[^\s!-~]+")
_MOST_ANSWERS = 1000
# Where each user has a folder, a probe for every one would double the requests to the site.
_MOST_SECTIONS = 5


class Soft404Probe:
    """Probes sections of sites with a made-up URL, and remembers each section's answer."""

    def __init__(self) -> None:
        self._answers: dict[tuple[str, bool], frozenset[int]] = {}
        self._sections: dict[str, set[str]] = {}
        self._being_asked: dict[tuple[str, bool], asyncio.Event] = {}

    async def check(
        self,
        page: Page,
        ask: Callable[[str], Awaitable[Page | None]],
        make_way: Callable[[], None] = lambda: None,
    ) -> Page:
        """Refuses a suspected block page if the made-up URL's page says all that it says.

        Both pages have been through ``note_suspicion`` or ``note_passages``. ``make_way`` is
        called before waiting for an answer that another page has asked for.
        """
        if not page.kept or page.redirects_to or (reason := page.suspected_as) is None:
            return page
        key = (self._made_up_url(page.url), page.rendered)
        while asking := self._being_asked.get(key):
            make_way()
            await asking.wait()
        if (answer := self._answers.get(key)) is None:
            self._being_asked[key] = asyncio.Event()
            try:
                other = await ask(key[0])
            finally:
                self._being_asked.pop(key).set()
            answer = self._answers[key] = other.passages if other else frozenset()
            if len(self._answers) > _MOST_ANSWERS:
                del self._answers[next(iter(self._answers))]
        said = page.passages
        return refuse_block_page(page, reason) if said and said <= answer else page

    def _made_up_url(self, url: str) -> str:
        """Returns a URL in the page's section, or at the root if too many sections have had one."""
        origin = origin_of(url)
        sections = self._sections[origin] = self._sections.pop(origin, set())
        if len(self._sections) > _MOST_ANSWERS:
            del self._sections[next(iter(self._sections))]
        if (section := _section(url)) and len(sections) < _MOST_SECTIONS:
            sections.add(section)
        return f"{origin}/{section if section in sections else ''}{_MADE_UP}"


def note_suspicion(page: Page) -> None:
    """Notes whether a page reads like a block page, and if so what it says. It needs its tree."""
    if page.kept and not page.redirects_to:
        page.suspected_as = suspected_block_page(page)
        if page.suspected_as:
            note_passages(page)


def note_passages(page: Page) -> None:
    """Notes a hash of each passage outside the template, and the number of pictures there."""
    if (content := content_of(page)) and content.passages:
        steady = (
            " ".join(word for word in _WORD.findall(passage) if not _VARYING.search(word))
            for passage in content.passages
        )
        hashes = (crc32(passage.encode(errors="replace")) for passage in steady)
        page.passages = frozenset([content.pictures, *hashes])


def _section(url: str) -> str:
    """Returns the URL's first folder, unless it has none or that may identify the page."""
    found = _SECTION.match(urlsplit(url).path)
    is_section = found and not (kinds_named(found[1]) or hints_at_missing(found[1]))
    return f"{found[1]}/" if found and is_section else ""

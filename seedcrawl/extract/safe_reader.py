"""Reads untrusted bodies in a sandbox, and reads again more simply what proves too costly."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from seedcrawl.core.page import Page
from seedcrawl.extract.html import read_text_of
from seedcrawl.extract.markup import MarkupSummary
from seedcrawl.extract.parsing import Overrun
from seedcrawl.extract.reader import PageReader
from seedcrawl.extract.sandbox import OutOfTimeError, Sandbox, StoppedError

_Result = TypeVar("_Result")

# Parsers have limits of their own. This is for the rest, which may have to load a model.
_SPARE_SECONDS = 20
_FOR_COMMANDS = Sandbox()


@dataclass(frozen=True)
class SafeReader:
    """Gives a reader to functions that run in a sandbox. Without one, they run here, unlimited."""

    reader: PageReader
    sandbox: Sandbox | None = _FOR_COMMANDS

    def call(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        """Returns ``work(reader, *arguments)``. Raises ``StoppedError`` if no reader gets through.

        After an overrun it does without the second opinion, and then without the structure.
        """
        reader = self.reader
        if self.sandbox is None:
            return work(reader, *arguments)
        seconds = reader.limits.max_seconds + _SPARE_SECONDS
        while True:
            try:
                return self.sandbox.call(work, reader, *arguments, seconds=seconds)
            except StoppedError as error:
                if reader.overrun:
                    raise
                overrun = Overrun.TIME if isinstance(error, OutOfTimeError) else Overrun.MEMORY
                changes: Any = {"thorough": False} if reader.thorough else {"overrun": overrun}
                reader = replace(reader, **changes)

    def read(self, work: Callable[..., Page | None], page: Page, *arguments: object) -> Page | None:
        """Returns ``work(reader, page, *arguments)``, with a summary in place of its tree."""
        fetch = page.fetch
        read, has_same_fetch = self.call(_summarised, work, page, *arguments)
        if read and has_same_fetch:
            read.fetch = fetch
        return read

    def reread(self, work: Callable[[PageReader, Page], Page | None], stored: Page) -> Page | None:
        """Works like ``read``, but a stored page that can't be read at all just gives None."""
        try:
            return self.read(work, stored)
        except StoppedError:
            return None


def read_response(reader: PageReader, page: Page) -> Page:
    """Fills in a page from its own fetch."""
    assert page.fetch
    return reader.read(page, page.fetch)


def summarise(page: Page, *, lines: bool) -> None:
    """Replaces the page's tree by a summary, which has its ``lines`` only if asked."""
    if page.parsed:
        page.markup, page.parsed = MarkupSummary.of(page.parsed, lines=lines), None


def title_and_text(html: str) -> tuple[str, str]:
    """Reads a document that has no URL."""
    return SafeReader(PageReader()).call(_title_and_text, html)


def _title_and_text(reader: PageReader, html: str) -> tuple[str, str]:
    document = read_text_of(html, reader.overrun)
    return document.title, document.text


def _summarised(
    reader: PageReader, work: Callable[..., Page | None], given: Page, *rest: object
) -> tuple[Page | None, bool]:
    """Returns the page as plain data. A fetch that the caller has already is left out."""
    fetch = given.fetch
    if (page := work(reader, given, *rest)) is None:
        return None, False
    summarise(page, lines=True)
    if has_same_fetch := page.fetch is fetch:
        page.fetch = None
    return page, has_same_fetch

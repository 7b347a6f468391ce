"""Queues the seeds of a list of URLs. A long list is queued while the crawl is under way.

A copy of a long list waits in the collection until all of it is queued, so any later run can
finish the work. Queueing a seed twice does no harm, so that run reads the copy from its start.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.jobs import SEED_MERIT
from seedcrawl.core.progress import StepMeter
from seedcrawl.core.terminal import counted, say
from seedcrawl.core.threads import in_daemon_thread
from seedcrawl.seeds.posts.documents import rereadable
from seedcrawl.seeds.posts.url_list import UrlReader
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage.control import (
    Order,
    keep_list,
    leave_order,
    list_name,
    sole_use_of,
    waiting_lists,
)

if TYPE_CHECKING:
    from seedcrawl.crawl.run import Run

BATCH = "listed"
AT_A_TIME = 20_000

_SECONDS_BETWEEN_NOTES = 10
_LOOK_AGAIN_SECONDS = 0.2
# Above every link, and below a seed on a site that has spent much of its budget.
_ONLY_SEEDS = SEED_MERIT / 10


class ListedSeeds:
    """The seeds of the list that a run was given, and of those that earlier runs left unfinished.

    Creating it reads the start of the list and writes nothing, so a mistake leaves nothing behind.
    """

    def __init__(self, file: Path | None) -> None:
        self._first: list[Seed] = []
        self._name = file.name if file else ""
        self._open_files = ExitStack()
        if file:
            self._document = self._open_files.enter_context(rereadable(file.expanduser()))
            reader = UrlReader(self._document)
            with closing(reader.urls()) as urls:
                self._first = _next_seeds(urls, self._name)
            if len(self._first) < AT_A_TIME:
                _say_notes(reader)

    def begin(self, run: Run) -> list[Seed]:
        """Keeps a copy of a long list. Returns the first seeds, for the caller to queue."""
        first, self._first = self._first, []
        with self._open_files:
            if len(first) == AT_A_TIME:
                with self._document.binary() as stream:
                    keep_list(run.inputs.directory, self._name, stream)
        if waiting_lists(run.inputs.directory):
            # Links must not take the places in the limits that later seeds need.
            run.frontier.floor = _ONLY_SEEDS
        return first

    async def queue_rest(self, run: Run, add: Callable[[list[Seed]], Awaitable[None]]) -> None:
        """Returns once no list waits. Of the workers that share a folder, one reads each list."""
        while (files := waiting_lists(run.inputs.directory)) and not _is_ending(run):
            with sole_use_of(files[0]) as is_ours:
                if is_ours:
                    await _queue(files[0], run, add)
                else:
                    await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        if run.frontier.floor == _ONLY_SEEDS and not _is_ending(run):
            run.frontier.floor = 0.0
            run.leases.on_change()


def urls_of_waiting_lists(directory: Path) -> Iterator[str]:
    """Yields what can be read of the lists that are not all queued yet."""
    for file in waiting_lists(directory):
        with suppress(SeedcrawlError), rereadable(file) as document:
            yield from UrlReader(document).urls()


def unpack_waiting_lists(directory: Path) -> None:
    """Turns the waiting lists into added seeds, from which single URLs can be removed."""
    if urls := list(urls_of_waiting_lists(directory)):
        leave_order(directory, Order(seeds=urls))
    for file in waiting_lists(directory):
        file.unlink()


async def _queue(file: Path, run: Run, add: Callable[[list[Seed]], Awaitable[None]]) -> None:
    name, meter, count, next_note = list_name(file), StepMeter(), 0, 0.0
    with rereadable(file) as document:
        document.name = name
        reader = UrlReader(document)
        read_on = partial(_next_seeds, reader.urls(), name)
        while True:
            try:
                seeds = await in_daemon_thread(read_on)
            except SeedcrawlError as error:
                # The copy can't be mended, and would stop every later run.
                file.unlink()
                hint = f"Its first {count:,} URLs are queued. Give the mended list to a new run."
                raise run.leases.fail(SeedcrawlError(f"{error} {hint}")) from None
            if _is_ending(run):
                return
            if not seeds:
                break
            await add(seeds)
            count += len(seeds)
            if time.monotonic() > next_note:
                next_note = time.monotonic() + _SECONDS_BETWEEN_NOTES
                say(_progress(name, count, reader, meter))
    file.unlink()
    _say_notes(reader)
    say(f"Read all of {name}: {counted(count, 'URL')}.")


def _next_seeds(urls: Iterator[str], name: str) -> list[Seed]:
    why = f"Listed in {name}."
    return [Seed(url, (), 1.0, why) for url in islice(urls, AT_A_TIME)]


def _progress(name: str, count: int, reader: UrlReader, meter: StepMeter) -> str:
    # A workbook has no lines to count, and JSON may be all on one.
    if 1 < reader.line <= reader.lines:
        return meter.line(f"Queueing the lines of {name}", reader.line, reader.lines)
    return f"Queueing {name}: {counted(count, 'URL')} so far"


def _say_notes(reader: UrlReader) -> None:
    for note in reader.left_out.notes():
        say(note)


def _is_ending(run: Run) -> bool:
    return run.closed or run.is_stopping()

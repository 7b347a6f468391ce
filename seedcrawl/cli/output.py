"""Prints a command's records and progress: JSON Lines, or text where a person is reading."""

import argparse
import json
import shutil
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypeVar

from seedcrawl.core.progress import StepMeter
from seedcrawl.core.terminal import CLEAR_LINE, printable, say

_T = TypeVar("_T")

_SECONDS_PER_UPDATE = 0.25
_SECONDS_PER_LOG_LINE = 10
_SECONDS_PER_TICK = 1.0


def for_people(args: argparse.Namespace) -> bool:
    """Returns whether to print text and tables in place of JSON."""
    return sys.stdout.isatty() and not args.json


def print_records(records: Iterable[Mapping[str, Any]]) -> None:
    for record in records:
        print(printable(json.dumps(record, ensure_ascii=False)))


def print_text(text: str) -> None:
    print(printable(text))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console().print(table)


class Progress:
    """Shows one line that updates on a terminal, and a line every ten seconds elsewhere."""

    def __init__(self, *, at_once: bool = False) -> None:
        self._gap = _SECONDS_PER_UPDATE if sys.stderr.isatty() else _SECONDS_PER_LOG_LINE
        self._next_at = time.monotonic() + self._gap
        self._owes_first_count = at_once
        self._is_on_screen = False
        self._meter = StepMeter()
        self.is_in_a_step = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_on_screen:
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)

    def __call__(self, step: str, done: int, total: int) -> None:
        """Shows how far a step has come, with the share done and the time left."""
        self.is_in_a_step = done < total
        if self._owes_first_count:
            self._owes_first_count, self._next_at = False, 0.0
        if time.monotonic() >= self._next_at:
            self.show(self._meter.line(step, done, total))
        else:
            self._meter.note(step, done, total)

    def show(self, line: str) -> None:
        if (now := time.monotonic()) < self._next_at:
            return
        self._next_at = now + self._gap
        if sys.stderr.isatty():
            self._is_on_screen = True
            width = shutil.get_terminal_size().columns - 1
            print(CLEAR_LINE + printable(line)[:width], end="", file=sys.stderr, flush=True)
        else:
            say(line)


def counting(items: Iterable[_T], step: str) -> Iterator[_T]:
    """Yields the items of a stream of unknown length, and shows how many have passed."""
    with Progress() as progress:
        for done, item in enumerate(items, 1):
            if done % 100 == 0:
                progress.show(f"{step}: {done:,} so far")
            yield item


@contextmanager
def working(work: str, *, at_once: bool = False) -> Iterator[Progress]:
    """Shows the steps that are counted, and the time spent while none is under way.

    Quick work shows nothing.
    """
    started, ended = time.monotonic(), threading.Event()

    def tick() -> None:
        while not ended.wait(_SECONDS_PER_TICK):
            if not progress.is_in_a_step:
                progress.show(f"{work}: {time.monotonic() - started:,.0f} s so far")

    with Progress(at_once=at_once) as progress:
        ticker = threading.Thread(target=tick, name="progress", daemon=True)
        ticker.start()
        try:
            yield progress
        finally:
            ended.set()
            ticker.join()

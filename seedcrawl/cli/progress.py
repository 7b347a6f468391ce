"""Showing how far a command is."""

import shutil
import sys
import time
from typing import Self

from seedcrawl.terminal import CLEAR_LINE, printable, say

_SECONDS_PER_UPDATE = 0.25
_SECONDS_PER_LOG_LINE = 10


class Progress:
    """One line that updates on a terminal, and a line every ten seconds elsewhere."""

    def __init__(self, *, at_once: bool = False) -> None:
        self._gap = _SECONDS_PER_UPDATE if sys.stderr.isatty() else _SECONDS_PER_LOG_LINE
        self._next_at = 0.0 if at_once else time.monotonic() + self._gap

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if sys.stderr.isatty():
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)

    def __call__(self, step: str, done: int, total: int) -> None:
        if time.monotonic() >= self._next_at:
            self.show(f"{step}: {done:,} of {total:,}")

    def show(self, line: str) -> None:
        if (now := time.monotonic()) < self._next_at:
            return
        self._next_at = now + self._gap
        if sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1
            print(CLEAR_LINE + printable(line)[:width], end="", file=sys.stderr, flush=True)
        else:
            say(line)

"""Stopping at traps, by their shape and by what they yield."""

import sqlite3
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import TypeVar

from seedcrawl.frontier.jobs import Job
from seedcrawl.pages.page import Page
from seedcrawl.traps.novelty import Novelty
from seedcrawl.traps.shapes import patterns_of, tokens_of, trap_shape
from seedcrawl.urls import host_of, site_of
from seedcrawl.words import word_hashes

_V = TypeVar("_V")

_REMEMBERED = 50_000
_OUT_SECONDS = 60
_MATTERS = -1


@dataclass
class _Family:
    """URLs of one pattern: how many in a row had nothing new, and which are being fetched."""

    barren: int = 0
    out: dict[int, float] = field(default_factory=dict)


class TrapGuard:
    """A trap feeds on itself, so only links that come from pages with nothing new are doubted.

    ``patience`` is how many such pages in a row close a pattern. Seeds always pass.
    """

    def __init__(self, db: sqlite3.Connection, patience: int) -> None:
        self._db = db
        self._patience = patience
        self._novelty = Novelty()
        self._families: OrderedDict[str, _Family] = OrderedDict()
        self._repeats_by_token: OrderedDict[str, int] = OrderedDict()
        self._first_without_token: OrderedDict[str, int] = OrderedDict()

    def refusal(self, job: Job) -> str | None:
        if not self._patience or job.depth == 0:
            return None
        if shape := trap_shape(job.url):
            return f"a trap: {shape}"
        for place, bare in tokens_of(job.url):
            first = _recall(self._first_without_token, bare, job.id)
            if first != job.id and not job.redirects and self._is_closed(place):
                return "a trap: it differs from a fetched URL only by a session id"
        for pattern in patterns_of(job.url) if job.from_barren else ():
            if self._is_closed(pattern):
                return f"a trap: {self._patience} pages in a row like {pattern} had nothing new"
        return None

    def must_wait(self, job: Job) -> bool:
        """Whether enough doubted pages are on their way to settle the question."""
        if not (self._patience and job.from_barren and job.depth):
            return False
        now = time.monotonic()
        families = [_recall(self._families, p, _Family()) for p in patterns_of(job.url)]
        for family in families:
            family.out = {
                key: since for key, since in family.out.items() if now - since < _OUT_SECONDS
            }
            if (
                job.id not in family.out
                and family.out
                and family.barren + len(family.out) >= self._patience
            ):
                return True
        for family in families:
            family.out[job.id] = now
        return False

    def ended(self, job: Job) -> None:
        for pattern in patterns_of(job.url) if job.from_barren else ():
            _recall(self._families, pattern, _Family()).out.pop(job.id, None)

    def is_fruitful(self, job: Job, page: Page) -> bool:
        """Judge what a page yielded. Call it inside the transaction that stores the page."""
        if not self._patience:
            return True
        if not page.text:
            # Its text was not kept, so its links are as trusted as it was.
            return not job.from_barren
        words = word_hashes(page.text) if page.words is None else page.words
        fruitful = self._novelty.is_new(site_of(host_of(page.url)), words)
        for pattern in patterns_of(page.url):
            family = _recall(self._families, pattern, _Family())
            if fruitful and family.barren >= self._patience:
                self._db.execute("DELETE FROM traps WHERE pattern = ?", (pattern,))
            family.barren = 0 if fruitful else family.barren + 1
            if family.barren == self._patience:
                self._close(pattern)
        for place, bare in tokens_of(page.url):
            if _recall(self._first_without_token, bare, job.id) != job.id:
                self._count_repeat(place, fruitful)
        return fruitful or job.depth == 0

    def _count_repeat(self, place: str, fruitful: bool) -> None:
        """One new page behind another value shows that this part of the URL matters."""
        repeats = _recall(self._repeats_by_token, place, 0)
        if fruitful and repeats != _MATTERS:
            self._db.execute("DELETE FROM traps WHERE pattern = ?", (place,))
        repeats = _MATTERS if fruitful or repeats == _MATTERS else repeats + 1
        self._repeats_by_token[place] = repeats
        if repeats == (self._patience + 1) // 2:
            self._close(place)

    def _close(self, pattern: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO traps VALUES (?)", (pattern,))

    def _is_closed(self, pattern: str) -> bool:
        return bool(
            self._db.execute("SELECT 1 FROM traps WHERE pattern = ?", (pattern,)).fetchone()
        )


def _recall(recent: OrderedDict[str, _V], key: str, default: _V) -> _V:
    value = recent.setdefault(key, default)
    recent.move_to_end(key)
    if len(recent) > _REMEMBERED:
        recent.popitem(last=False)
    return value

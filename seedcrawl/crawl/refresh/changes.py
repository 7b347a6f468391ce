"""Tells whether a page's main text has changed, apart from date stamps and counters."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from seedcrawl.analysis.text_diff import Shown, comparable
from seedcrawl.core.page import Format, Page
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.reading import Reading, better_reading, read_again
from seedcrawl.crawl.refresh.stamps import any_of, without_stamps
from seedcrawl.extract.decoding import as_utf8, decompress
from seedcrawl.extract.html import read_html
from seedcrawl.extract.reader import PageReader
from seedcrawl.storage.pages import PageStore

_LONGEST_ADVERT = 200
_LONGEST_READ_WHOLE = 60_000

_LABEL = any_of(
    """advert(?:isement)?s? sponsored(?:_(?:content|links?|post))? promoted paid_(?:content|post)
    anzeige werbung gesponsert publicité sponsorisé publicidad patrocinado publicidade pubblicità
    sponsorizzato advertentie reklama реклама 广告 廣告 広告 광고"""
)
_ADVERT_LABEL = re.compile(rf"\W{{0,4}}(?:{_LABEL}|ads?)\W{{0,4}}", re.IGNORECASE)
# "Ad: Deniz" gives a name, in Turkish.
_ADVERT = re.compile(
    rf"{_LABEL} ?[:：|·•–—]|{_LABEL} - |[(\[【](?:{_LABEL}|ad)[)\]】]|sponsored by |ad: \S+ \S+ ",
    re.IGNORECASE,
)
# Chinese and Japanese have no spaces, so there a character stands for a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")
_NOT_A_LETTER = re.compile(r"\W+")
_INVISIBLE = re.compile("[\u00ad\u200b\ufeff]")


class Comparison(NamedTuple):
    """Whether a text has changed. ``in_common`` is the share of the old text still there."""

    changed: bool
    in_common: float


_SAME = Comparison(changed=False, in_common=1.0)


def compare(old_text: str, new_text: str) -> Comparison:
    """Compares two texts. Any difference is a change, except in stamps, adverts and white space."""
    if old_text == new_text:
        return _SAME
    old_lines, new_lines = _lines(old_text), _lines(new_text)
    if len(old_text) + len(new_text) > _LONGEST_READ_WHOLE:
        return _compare_long(old_lines, new_lines)
    old, new = _content_of(old_lines, new_lines)
    return _SAME if old == new else Comparison(changed=True, in_common=_share_left(old, new))


def is_still_shown(old_text: str, shown: str) -> bool:
    """Whether each line of a text is still on a page, in order, however the page is laid out."""
    old, new = _lines(old_text), _lines(shown)
    if _in_order(old, new):
        return True
    content = [line for line in old if not _is_advert(line)]
    is_short = len(old_text) + len(shown) <= _LONGEST_READ_WHOLE
    return is_short and _in_order(without_stamps(content), without_stamps(new))


def _in_order(parts: Iterable[str], lines: Iterable[str]) -> bool:
    whole, place = _NOT_A_LETTER.sub("", "".join(lines)), 0
    for part in (_NOT_A_LETTER.sub("", part) for part in parts):
        if (found := whole.find(part, place)) < 0:
            return False
        place = found + len(part)
    return True


def _compare_long(old: list[str], new: list[str]) -> Comparison:
    """Compares only the lines near a difference, as finding stamps takes seconds a megabyte."""
    in_both = set(old) & set(new)
    near = [_near_differences(lines, in_both) for lines in (old, new)]
    shared = [[line for line in lines if line in in_both] for lines in (old, new)]
    if shared[0] == shared[1] and sum(map(len, near[0] + near[1])) <= _LONGEST_READ_WHOLE:
        was, now = _content_of(*near)
        if was == now:
            return _SAME
    return Comparison(
        changed=True, in_common=_share_left(*(" ".join(t).split() for t in (old, new)))
    )


def _near_differences(lines: list[str], in_both: set[str]) -> list[str]:
    return [
        line for n, line in enumerate(lines) if not in_both.issuperset(lines[max(0, n - 1) : n + 2])
    ]


def _content_of(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    rotated = _rotated_adverts(old, new)
    return _words(old, rotated), _words(new, rotated)


def _lines(text: str) -> list[str]:
    lines = _INVISIBLE.sub("", text).splitlines()
    return [" ".join(words) for line in lines if (words := line.split())]


def _words(lines: list[str], rotated: set[str]) -> list[str]:
    content = [line for line in lines if line not in rotated and not _is_advert(line)]
    return _WORD.findall(" ".join(without_stamps(content)))


def _is_advert(line: str) -> bool:
    return len(line) <= _LONGEST_ADVERT and bool(
        _ADVERT_LABEL.fullmatch(line) or _ADVERT.match(line)
    )


def _rotated_adverts(old: list[str], new: list[str]) -> set[str]:
    """Returns the short lines under an advert's label that gave way to quite different ones.

    A label often stands over an empty slot, and the article goes on below it. So a line there that
    was only edited, or that is still somewhere in the other text, is content.
    """
    in_both = set(old) & set(new)
    rotated: set[str] = set()
    for pair in zip(_under_labels(old), _under_labels(new), strict=False):
        if all(len(line) <= _LONGEST_ADVERT and line not in in_both for line in pair):
            was, now = (set(_WORD.findall(line.lower())) for line in pair)
            fewest = min(len(was), len(now))
            if fewest >= 3 and len(was & now) < fewest / 2:
                rotated.update(pair)
    return rotated


def _under_labels(lines: list[str]) -> list[str]:
    return [line for above, line in pairwise(lines) if _ADVERT_LABEL.fullmatch(above)]


def _share_left(old: list[str], new: list[str]) -> float:
    """Returns the share of the old word pairs that are left. Any two texts share single words."""
    if not old:
        return 1.0
    was, now = (Counter(pairwise(["", *words])) for words in (old, new))
    return (was & now).total() / len(old)


class Difference(NamedTuple):
    """How a page that was just read differs from its stored version.

    ``earlier_length`` is that of the stored version's text, as today's reader finds it.

    ``outdated`` says that nothing changed, but that only this visit can give today's reading.
    """

    changed: bool
    in_common: float = 1.0
    earlier_length: int = 0
    outdated: bool = False


def read_despite_noindex(reader: PageReader, page: Page) -> Page | None:
    """Reads a page that asks not to be indexed, as notices often do, only to compare it."""
    if page.format is not Format.HTML or not (page.fetch and page.fetch.body):
        return None
    body = decompress(page.fetch, reader.limits.max_size)
    encoding, body = as_utf8(body, page.fetch.header("content-type"), page.url)
    document = read_html(body, page.url, reader.limits, encoding=encoding, overrun=reader.overrun)
    return replace(page, title=document.title, text=document.text)


class Comparer:
    """Compares pages with their stored versions, as today's reader finds those."""

    def __init__(self, pages: PageStore, reading: Reading) -> None:
        self._pages = pages
        self._reading = reading

    async def difference(self, stored: Page, page: Page) -> Difference:
        page.keep_lines()
        if not compare(f"{stored.title}\n{stored.text}", f"{page.title}\n{page.text}").changed:
            return Difference(changed=False)
        stored.fetch = self._pages.fetch(stored.job_id)
        # Another extractor, or another limit, finds another text in the same bytes.
        if (
            not page.rendered
            and stored.fetch
            and page.fetch
            and stored.fetch.body == page.fetch.body
        ):
            return Difference(changed=False)
        again = await self._reading.reread(better_reading if page.rendered else read_again, stored)
        # Of a page that an earlier release rendered, only the text is left. What that release
        # passed over can't be told from what is new.
        only_text_is_left = (
            again is None and page.rendered and not (stored.lines or stored.markdown)
        )
        if only_text_is_left and is_still_shown(stored.text, "\n".join(page.lines) or page.text):
            return Difference(changed=False, outdated=True)
        earlier = again.keep_lines() if again else stored
        was, now = comparable(Shown(earlier.text, earlier.lines), Shown(page.text, page.lines))
        found = compare(f"{earlier.title}\n{was}", f"{page.title}\n{now}")
        return Difference(found.changed, found.in_common, len(earlier.text))

    async def versions_read_again(self, page: Page) -> dict[int, Page]:
        """Reads the versions again that a changed page will be shown beside, by their seq."""
        if page.format is not Format.HTML:
            return {}
        page_id = url_id(page.url)
        latest, readings = self._pages.fetch_seq(page_id), {}
        for seq, version in self._pages.versions(page_id):
            is_wanted = version.text and (seq == latest or not version.lines)
            if is_wanted and (again := await self._reading.reread(better_reading, version)):
                readings[seq] = again.keep_lines()
                again.markup = None
        return readings

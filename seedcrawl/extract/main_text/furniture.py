"""Finds furniture: lines that pass for main text on one page, but that a site has on most."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from zlib import crc32

from seedcrawl.core.page import Sample
from seedcrawl.extract.main_text.blocks import HEADINGS
from seedcrawl.extract.main_text.lines import Line

FEWEST_PAGES = 3
PRICE = re.compile(r"[$€£¥₹] ?\d|\d ?(?:[$€£¥₹₽円元]|EUR|USD|CHF|kr\b|zł)")

_SHARE_OF_PAGES = 0.6
_SHARE_OF_SLOT = 0.95
_LEAST_NEW = 0.2
_LINES_AT_EACH_END = 60
_LONGEST_LABEL = 40
_LONGEST_CODE = 5
_ALWAYS_REMOVABLE = 300
_PAGE_NUMBER = re.compile(r"\W*\b(?:page|seite|página|pagina|страница)\W*\d.*", re.IGNORECASE)


def sample_of(lines: Sequence[Line], headline: str) -> Sample:
    """Returns the hashes of a page's first and last lines, and of its title.

    The pages of one thread or article count as one, so their numbers are no part of a title.
    """
    keyed = list(zip(_slots(lines), lines, strict=True))
    del keyed[_LINES_AT_EACH_END:-_LINES_AT_EACH_END]
    title = crc32(_PAGE_NUMBER.sub("", headline).encode())
    return Sample(title, {_key(slot, line): line.size for slot, line in keyed})


def furniture_in(samples: Iterable[Sample]) -> frozenset[int]:
    """Returns the lines that are on most of these pages. Copies and versions count once.

    A line is a fact, such as a price or a colour, if other pages have another in its place.
    """
    uses: Counter[int] = Counter()
    slots: Counter[int] = Counter()
    titles: set[int] = set()
    for title, sizes in samples:
        new = sum(size for key, size in sizes.items() if key not in uses)
        if title not in titles and new > _LEAST_NEW * sum(sizes.values()):
            titles.add(title)
            uses.update(sizes.keys())
            slots.update({key >> 32 for key in sizes} - {0})
    enough = max(FEWEST_PAGES, _SHARE_OF_PAGES * len(titles))
    return frozenset(
        key
        for key, count in uses.items()
        if count >= max(enough, _SHARE_OF_SLOT * slots[key >> 32])
    )


def without_furniture(lines: list[Line], furniture: frozenset[int], headline: str) -> list[Line]:
    """Returns the lines without the site's furniture.

    Code and prices stay, and so do the headings, labels and rows that go with a page's own text.

    A page that is nearly all furniture is about that text, and keeps it.
    """
    if not furniture:
        return lines
    own = [
        _key(slot, line) not in furniture or line.frame == "pre" or _is_price(line)
        for slot, line in zip(_slots(lines), lines, strict=True)
    ]
    containers = {line.container for line, is_own in zip(lines, own, strict=True) if is_own}
    top = next((n for n, line in enumerate(lines) if line.text == headline), -1)
    body = [n for n, is_own in enumerate(own) if is_own and n != top]
    if not body:
        return lines
    for number in reversed(range(max(top, 0), len(lines))):
        line, leads_on = lines[number], any(own[number + 1 : number + 2])
        own[number] |= (
            number == top
            or (line.container is not None and line.container in containers)
            or (leads_on and _is_label(line, is_inside=number > body[0]))
        )
    kept = [line for line, is_own in zip(lines, own, strict=True) if is_own]
    size, left = (sum(line.size for line in some) for some in (lines, kept))
    return kept if size - left <= _ALWAYS_REMOVABLE or left >= _LEAST_NEW * size else lines


def _is_label(line: Line, *, is_inside: bool) -> bool:
    if line.frame in HEADINGS or line.blocks[0].box.tag == "dt":
        return True
    is_plain = line.size <= _LONGEST_LABEL and not any(block.linked for block in line.blocks)
    return is_plain and (is_inside or line.text.endswith((":", "：")))


def _is_price(line: Line) -> bool:
    return line.size <= _LONGEST_LABEL and PRICE.search(line.text) is not None


def _slots(lines: Sequence[Line]) -> Iterator[str]:
    """Yields each line's slot, which is the heading above it, or else its class."""
    above = ""
    for line in lines:
        if line.frame in HEADINGS:
            yield ""
            above = "" if line.frame == "h1" else line.text
        else:
            yield above or line.blocks[0].box.node.attrs.get("class") or ""
            above = ""


def _key(slot: str, line: Line) -> int:
    """Hashes a line's slot into the upper half of its key, and its tag and text into the lower.

    A row of very short links, such as a page's languages, counts by the words around them.
    """
    block, text = line.blocks[0], line.text
    if block.linked and line.table is None and block.size <= 3 * _LONGEST_LABEL:
        anchors = [piece.strip() for piece, style in block.pieces if style.href is not None]
        if max(map(len, anchors)) <= _LONGEST_CODE:
            plain = "".join(piece for piece, style in block.pieces if style.href is None)
            text = " ".join(re.findall(r"\w+", plain)) or text
    return crc32(slot[:200].encode()) >> 1 << 32 | crc32(f"{block.box.tag} {text}".encode())

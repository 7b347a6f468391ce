"""Text sitemaps: one URL a line."""

import re
from collections.abc import Iterator

from seedcrawl.listings.listing import Entry
from seedcrawl.listings.stream import TextStream

_ONLY_A_URL = re.compile(r"https?://[^\s<>]+", re.IGNORECASE)
_STARTS_AS_URL = re.compile(r"https?://", re.IGNORECASE)
_LONGEST_LINE = 128 * 1024
_SAMPLE_LINES = 200


def is_url_list(opening: str, *, named_sitemap: bool) -> bool:
    """An article has URLs too, so they must be nearly all there is, unless the name says so."""
    lines = [line for line in map(str.strip, opening.splitlines()[:_SAMPLE_LINES]) if line]
    if named_sitemap:
        lines = [line for line in lines if not line.startswith("#")]
    urls = [line for line in lines if _ONLY_A_URL.fullmatch(line)]
    if not urls:
        return False
    if named_sitemap:
        return len(urls) >= len(lines) / 2
    return len(urls) >= 0.9 * len(lines) and sum(map(len, urls)) >= 0.9 * sum(map(len, lines))


def line_entries(stream: TextStream, url: str) -> Iterator[Entry]:
    held = ""
    for piece in stream:
        *lines, held = (held + piece).replace("\r", "\n").split("\n")
        held = held[:_LONGEST_LINE]
        yield from _entries(lines, url)
    # Half a URL would be another URL.
    if not stream.cut:
        yield from _entries([held], url)


def _entries(lines: list[str], url: str) -> Iterator[Entry]:
    for line in filter(_STARTS_AS_URL.match, map(str.strip, lines)):
        yield Entry(line.partition("\t")[0], url)

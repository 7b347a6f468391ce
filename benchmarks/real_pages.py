"""Real pages with their main text, and the measures that each set is scored by.

The data folder has ``wcxb.jsonl.xz``, the development set of
github.com/Murrough-Foley/web-content-extraction-benchmark, and ``articles/``, from
github.com/scrapinghub/article-extraction-benchmark.
"""

import gzip
import json
import lzma
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple
from zlib import crc32

from seedcrawl.analysis.spam.cloaking import doorway_reason
from seedcrawl.core.page import Fetch, Page
from seedcrawl.core.urls import host_of, site_of
from seedcrawl.extract.reader import PageReader

FOLDS = 4
NEWS = "news"
"""The ``kind`` of the pages in ``articles/``."""

_SHINGLE = 4


class RealPage(NamedTuple):
    name: str
    url: str
    kind: str
    html: str
    text: str
    markdown: str = ""

    @property
    def site(self) -> str:
        return site_of(host_of(self.url)) if self.url.startswith("http") else self.name

    @property
    def fold(self) -> int:
        """All of a site's pages are in one fold, whichever set they are from."""
        return crc32(self.site.encode()) % FOLDS


def real_pages(data: Path) -> Iterator[RealPage]:
    with lzma.open(data / "wcxb.jsonl.xz") as lines:
        for row in map(json.loads, lines):
            fields = ("id", "url", "page_type", "html", "text", "markdown")
            yield RealPage(*(row[field] or "" for field in fields))
    truth = json.loads((data / "articles/ground-truth.json").read_text(encoding="utf-8"))
    for name, article in truth.items():
        html = gzip.decompress((data / f"articles/html/{name}.html.gz").read_bytes()).decode()
        yield RealPage(f"a{name[:12]}", article["url"], NEWS, html, article["articleBody"])


def read(page: RealPage) -> Page:
    """Reads a page as a crawl would, without fetching it."""
    url = f"http://{page.name}.test/"
    fetch = Fetch(
        url=url,
        fetched_at=0,
        status=200,
        headers=[("Content-Type", "text/html; charset=utf-8")],
        body=page.html.encode(errors="replace"),
        request_headers=[],
    )
    return PageReader(doorway_reason=doorway_reason).read(
        Page(url=url, job_id=0, fetch=fetch), fetch
    )


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def f1(found: Counter, true: Counter) -> float:
    return 2 * (found & true).total() / max(1, found.total() + true.total())


def word_f1(text: str, truth: str) -> float:
    return f1(Counter(words_of(text)), Counter(words_of(truth)))


def shingle_f1(texts: Sequence[str], truths: Sequence[str]) -> float:
    """Of the mean precision and the mean recall over 4-word shingles."""
    pairs = list(zip(map(_shingles, texts), map(_shingles, truths), strict=True))
    precision = fmean((found & true).total() / found.total() for found, true in pairs if found)
    recall = fmean((found & true).total() / true.total() for found, true in pairs if true)
    return 2 * precision * recall / (precision + recall)


def _shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    starts = range(max(1, len(words) - _SHINGLE + 1) if words else 0)
    return Counter(tuple(words[start : start + _SHINGLE]) for start in starts)

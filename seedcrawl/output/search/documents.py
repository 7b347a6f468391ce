"""A kept page as an index takes it, and how its parts and terms are weighted."""

import datetime
import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from seedcrawl.core.urls import host_of
from seedcrawl.output.search.terms import terms_of

Vector = dict[str, float]

# Beside the BM25 of title and text together, whose weight is 1.
TITLE_WEIGHT = 1.0
# Anyone can make a link, so a word counts in earnest only from the second site that says it.
ANCHOR_WEIGHT = 0.01
ECHO_WEIGHT = 0.3
# Times the sum of the words' idf, for a page that has them side by side as they were typed.
IN_ORDER_WEIGHT = 1.5
# PageRank settles close calls. It is bounded, because links can be made at will.
BOOST_PER_LEVEL = 0.02
TOP_LEVEL = 8
# Enough to settle ties, as among the pages of a crawl of one site.
_SHARE_OF_AN_UNBACKED_LEVEL = 0.02
# A home page or a table of contents has the words of the pages that it lists, and ranks below them.
HUB_FACTOR = 0.5
# It is no term, so it matches nothing.
_GAP = "_"
# Few pages have echoes. Without padding, BM25 would take any that has for very long.
_LEAST_ECHO_LENGTH = 10


def boost_of(level: int, other_sites: int) -> float:
    """Returns PageRank's factor. Each level counts in full only with one more linking site."""
    backed = min(level, max(0, other_sites - 1))
    return 1 + BOOST_PER_LEVEL * (backed + _SHARE_OF_AN_UNBACKED_LEVEL * (level - backed))


@dataclass(frozen=True, kw_only=True)
class Document:
    """A kept page as an index takes it.

    ``anchors`` has one text for each other site that links here, and ``own_anchor`` is that of the
    page's own site. ``boost``, from PageRank and ``is_hub``, multiplies BM25. ``length`` is
    in words.
    """

    id: int
    url: str
    title: str
    text: str
    site: str
    language: str | None
    date: datetime.date
    subtopics: tuple[str, ...]
    duplicates: int
    anchors: tuple[str, ...]
    own_anchor: str
    boost: float
    is_hub: bool = False
    hides_snippet: bool = False
    genre: str | None = None
    length: int = 0

    @property
    def hosts(self) -> list[str]:
        """The host and every domain above it, for the filter by site."""
        host = host_of(self.url)
        labels = [host] if host == self.site else host.split(".")
        return [".".join(labels[start:]) for start in range(len(labels))]

    @property
    def anchor_terms(self) -> list[str]:
        """Each anchor's terms, joined by spaces. A site can't say a word twice."""
        return [" ".join(self._said(anchor)) for anchor in (self.own_anchor, *self.anchors)]

    @property
    def echo_terms(self) -> list[str]:
        """Other sites' anchors, with a gap for the first use of each term."""
        heard: set[str] = set()
        echoes, length = [], 0
        for terms in map(self._said, self.anchors):
            if not heard.isdisjoint(terms):
                echoes.append(" ".join(term if term in heard else _GAP for term in terms))
                length += len(terms)
            heard.update(terms)
        return [*echoes, " ".join([_GAP] * (_LEAST_ECHO_LENGTH - length))]

    def _said(self, anchor: str) -> list[str]:
        return list(dict.fromkeys(terms_of(anchor, self.language)))


class Sink(Protocol):
    """An index that ``IndexSync`` updates. After a crash, it gets the same changes again."""

    def put(self, document: Document) -> None:
        """Adds the document, in place of any with its id."""

    def remove(self, page_id: int) -> None:
        """Removes the page's document, if there is one."""

    def commit(self) -> None:
        """Returns only once every change so far is durable."""


def unit_vector(terms: Iterable[str], pages: int, pages_with: Callable[[str], int]) -> Vector:
    """Returns the tf-idf vector of a page or a query, without the terms that no page has.

    A term weighs (1 + ln tf) * (1 + ln((1 + N) / (1 + df))).
    """
    weights = {
        term: (1 + math.log(count)) * (1 + math.log((1 + pages) / (1 + frequency)))
        for term, count in Counter(terms).items()
        if (frequency := pages_with(term))
    }
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}


def cosine(query: Vector, page: Vector) -> float:
    return sum(weight * page.get(term, 0.0) for term, weight in query.items())

"""A kept page as an index takes it, and how its parts are weighed."""

import datetime
from dataclasses import dataclass
from typing import Protocol

from seedcrawl.search.terms import terms_of
from seedcrawl.urls import host_of

# Beside the BM25 of title and text together, whose weight is 1.
TITLE_WEIGHT = 1.0
ANCHOR_WEIGHT = 0.3
# Times the sum of the words' idf, for a page that has them side by side as they were typed.
IN_ORDER_WEIGHT = 1.5
# PageRank settles close calls. It is bounded, because links can be made at will.
BOOST_PER_LEVEL = 0.02
TOP_LEVEL = 8


@dataclass(frozen=True, kw_only=True)
class Document:
    """``anchors`` has one text for each linking site. ``boost``, from PageRank, multiplies BM25."""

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
    boost: float

    @property
    def hosts(self) -> list[str]:
        """The host and every domain above it, for the filter by site."""
        host = host_of(self.url)
        labels = [host] if host == self.site else host.split(".")
        return [".".join(labels[start:]) for start in range(len(labels))]

    @property
    def anchor_terms(self) -> list[str]:
        """Each anchor's terms, joined by spaces. A site can't say a word twice."""
        return [" ".join(dict.fromkeys(terms_of(anchor))) for anchor in self.anchors]


class Sink(Protocol):
    """An index that a feed keeps up to date. After a crash, it gets the same changes again."""

    def put(self, document: Document) -> None:
        """Add it, in place of any with its id."""

    def remove(self, page_id: int) -> None:
        """It may not be there."""

    def commit(self) -> None:
        """Return only once every change so far is durable."""

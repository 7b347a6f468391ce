"""What an assistant may read of a collection: its kept pages, less those that opted out."""

import datetime
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from seedcrawl.api.arguments import NotFoundError, RequestError
from seedcrawl.api.reading import check_readable
from seedcrawl.api.search import Search
from seedcrawl.core.filters import AI_USES, Filters
from seedcrawl.core.page import ON_TOPIC
from seedcrawl.core.terminal import counted
from seedcrawl.core.urls import url_id, web_url
from seedcrawl.output.exports.chunking import chunks_of
from seedcrawl.output.search.contract import Query, Results
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.filters import FilteredPages
from seedcrawl.storage.pages import PageRecord
from seedcrawl.storage.profile import profile_of
from seedcrawl.storage.redirects import final_url

PART_SIZE = 10_000
_LONGEST_FIELD = 300
_MOST_VALUES = 25


@dataclass(frozen=True, kw_only=True)
class Source:
    """A page that a search found. Cite its `url`."""

    url: str
    title: str
    snippet: str
    date: datetime.date
    language: str | None


@dataclass(frozen=True, kw_only=True)
class Found:
    """The best pages first. `total` counts all matches, and `notes` say how far to trust them."""

    total: int
    hits: list[Source]
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class PagePart:
    """One of a page's parts, as Markdown. It begins under `headings`. Cite its `url`."""

    url: str
    title: str
    author: str | None
    published: str | None
    fetched_at: str | None
    license: str | None
    part: int
    parts: int
    headings: list[str]
    text: str


@dataclass(frozen=True, kw_only=True)
class Description:
    """The pages that can be read, with counts by their commonest values.

    `left_out` more pages opted out of this use.
    """

    topic: str | None
    pages: int
    left_out: int
    words: int
    sites: int
    first_fetched: str | None
    last_fetched: str | None
    is_crawling: bool
    pages_by_subtopic: dict[str, int]
    pages_by_site: dict[str, int]
    pages_by_language: dict[str, int]
    pages_by_genre: dict[str, int]


class Assistant:
    """Reads a collection from any thread, without the pages that opted out of ``purposes``."""

    def __init__(
        self, directory: Path, search: Search, purposes: tuple[str, ...] = AI_USES
    ) -> None:
        check_readable(directory)
        self._directory = directory
        self._search = search
        self._purposes = purposes

    def search(self, query: Query) -> Found:
        check_readable(self._directory)
        results = self._search.search(replace(query, purposes=self._purposes))
        hits = [
            Source(
                url=hit.url,
                title=hit.title[:_LONGEST_FIELD],
                snippet=hit.snippet,
                date=hit.date,
                language=hit.language,
            )
            for hit in results.hits
        ]
        return Found(total=results.total, hits=hits, notes=_notes(results))

    def read(self, url: str, part: int = 1) -> PagePart:
        """Returns a part of the page at a URL, or of the one that it redirects to."""
        page = self._page(url)
        parts = _parts(page["text"])
        if not 1 <= part <= len(parts):
            raise RequestError(
                f"The page has {counted(len(parts), 'part')}. Ask for one from 1 to {len(parts)}."
            )
        headings, text = parts[part - 1]
        return PagePart(
            url=page["url"],
            title=page["title"][:_LONGEST_FIELD],
            author=page["author"] and page["author"][:_LONGEST_FIELD],
            published=page["published"],
            fetched_at=page["fetched_at"],
            license=page["license"],
            part=part,
            parts=len(parts),
            headings=[heading[:_LONGEST_FIELD] for heading in headings],
            text=text,
        )

    def describe(self) -> Description:
        with Collection(self._directory) as collection, collection.snapshot():
            pages = FilteredPages(collection, Filters(purposes=self._purposes))
            profile, topic = profile_of(pages), collection.topic
            first, last = profile.fetched or (None, None)
            return Description(
                topic=topic.name if topic else None,
                pages=profile.pages,
                left_out=pages.left_out().pages,
                words=profile.words,
                sites=len(profile.sites),
                first_fetched=first,
                last_fetched=last,
                is_crawling=collection.is_being_crawled(),
                pages_by_subtopic=_commonest(profile.subtopics),
                pages_by_site=_commonest(profile.sites),
                pages_by_language=_commonest(profile.languages),
                pages_by_genre=_commonest(profile.genres),
            )

    def _page(self, asked: str) -> PageRecord:
        if (url := web_url(asked.strip())) is None:
            raise RequestError("The URL must start with http:// or https://. Give a hit's URL.")
        with Collection(self._directory) as collection, collection.snapshot():
            page = collection.pages.record(url_id(final_url(collection.db, url)), markdown=True)
            if page is None or page["status"] not in ON_TOPIC:
                raise NotFoundError(f"The collection has no page at {url}. Give a hit's URL.", url)
            # A copy must not be the way around its original's wishes.
            original = page["duplicate_of"] and collection.pages.record(
                url_id(page["duplicate_of"])
            )
            is_awaited = collection.pages.opt_outs.is_awaited(url_id((original or page)["url"]))
        opt_outs = page["opt_outs"] + (original["opt_outs"] if original else [])
        if refused := [each for each in self._purposes if each in opt_outs]:
            why = f"{'may have ' * is_awaited}opted out of {' and '.join(refused)}"
            raise RequestError(
                f"The page at {url} is withheld, since it {why}. Use another source."
            )
        return page


def _parts(markdown: str) -> list[tuple[tuple[str, ...], str]]:
    """Joins a page's chunks into parts. Each has the headings of its first chunk."""
    parts: list[tuple[tuple[str, ...], str]] = []
    for headings, text in chunks_of(markdown, PART_SIZE):
        if parts and len(joined := f"{parts[-1][1]}\n\n{text}") <= PART_SIZE:
            parts[-1] = (parts[-1][0], joined)
        else:
            parts.append((headings, text))
    return parts or [((), "")]


def _notes(results: Results) -> list[str]:
    notes = {
        f"Searched for {results.corrected!r}, as the query seems misspelt.": results.corrected,
        "No page has all the words.": results.partial,
        "No page seems to be about this, so the hits may not answer it.": results.weak,
    }
    return [note for note, applies in notes.items() if applies]


def _commonest(counts: Counter[str]) -> dict[str, int]:
    return {value: pages for value, pages in counts.most_common(_MOST_VALUES) if value}

"""The public ``Collection``, which checks a Python caller's arguments and passes them on."""

import datetime
import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

from seedcrawl.api import arguments, reading
from seedcrawl.api.arguments import StrPath, checked, optional_day, optional_text
from seedcrawl.api.results import Page, PageHistory
from seedcrawl.api.search import Search, update_index
from seedcrawl.core.config import values
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.filters import Filters
from seedcrawl.core.urls import web_url
from seedcrawl.core.zstd import zstd
from seedcrawl.output.exports.formats import FORMATS, TEXT_FORMS, ExportOptions, format_of
from seedcrawl.output.search.contract import Hit, Query, Results
from seedcrawl.storage.filters import EVERY_STATUS
from seedcrawl.storage.status import CrawlStatus

logger = logging.getLogger("seedcrawl")

TextForm = Literal["plain", "markdown"]


def open_collection(directory: StrPath) -> "Collection":
    """Opens the folder that a crawl wrote, or is writing."""
    return Collection(directory)


class Collection:
    """A crawl's pages. Each call sees them as they then are, and may come from any thread."""

    def __init__(self, directory: StrPath) -> None:
        self._directory = arguments.path("directory", directory).absolute()
        self._search = Search(self._directory)
        self._search_of_all = Search(self._directory, ignore_opt_outs=True)
        reading.check_readable(self._directory)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Collection({str(self._directory)!r})"

    @property
    def directory(self) -> Path:
        return self._directory

    def pages(
        self,
        *,
        text: TextForm = "plain",
        status: str | Iterable[str] | None = None,
        subtopic: str | None = None,
        site: str | None = None,
        language: str | None = None,
        genre: str | None = None,
        min_words: int | None = None,
        max_words: int | None = None,
        min_relevance: float | None = None,
        since: datetime.date | None = None,
        until: datetime.date | None = None,
    ) -> Iterator[Page]:
        """Streams the kept pages, or those of another ``status``, or ``"all"``.

        They come from one snapshot. Iterate in one thread.
        """
        filters = _filters(status, subtopic, site, language, min_relevance, since, until)
        filters = _of_kind(filters, genre, min_words, max_words)
        with _damage_reported():
            pages = reading.stream_pages(
                self._directory, filters, markdown=_is_markdown(text), tell=logger.warning
            )
        return _reporting_damage(pages)

    def page(self, url: str, *, text: TextForm = "plain") -> Page | None:
        """Returns the page at a URL, whatever its status, or None if the collection has none."""
        with _damage_reported():
            return reading.page_at(self._directory, _url(url), markdown=_is_markdown(text))

    def export(
        self,
        path: StrPath,
        *,
        format: str | None = None,  # noqa: A002
        versions: bool = False,
        chunk_size: int | None = None,
        vectors: bool = False,
        mask: bool = False,
        card: bool = False,
        purpose: str | Iterable[str] | None = None,
        ignore_opt_outs: bool = False,
        text: TextForm = "plain",
        status: str | Iterable[str] | None = None,
        subtopic: str | None = None,
        site: str | None = None,
        language: str | None = None,
        genre: str | None = None,
        min_words: int | None = None,
        max_words: int | None = None,
        min_relevance: float | None = None,
        since: datetime.date | None = None,
        until: datetime.date | None = None,
    ) -> int:
        """Writes a file as ``seedcrawl export -o`` does. Returns the number of pages.

        ``format`` is one of the names that ``--format`` takes. Pages that are left out for their
        opt-outs are counted in a warning to the logger ``seedcrawl``.
        """
        from seedcrawl.api.exports import export_pages

        filters = _filters(status, subtopic, site, language, min_relevance, since, until)
        filters = _of_kind(filters, genre, min_words, max_words)
        if purpose is not None:
            filters = replace(filters, purposes=tuple(arguments.texts("purpose", purpose)))
        file = arguments.path("path", path)
        if versions and not FORMATS[format_of(file, format)].has_versions:
            raise SeedcrawlError(
                'Only WARC holds earlier versions. Name a file such as "pages.warc.gz", or leave '
                "versions out."
            )
        options = ExportOptions(
            format=format,
            markdown=_is_markdown(text),
            versions=versions,
            chunk_size=_optional_count("chunk_size", chunk_size),
            vectors=vectors,
            mask=mask,
            card=card,
            ignore_opt_outs=ignore_opt_outs,
        )
        with _damage_reported():
            return export_pages(self._directory, filters, file, options, tell=logger.warning).pages

    def status(self) -> CrawlStatus:
        """Returns the crawl's status. Of a crawl on Redis, this is the part in this folder."""
        with _damage_reported():
            return reading.folder_status(self._directory)

    def history(self, url: str, *, text: TextForm = "plain") -> PageHistory:
        """Returns a page's stored versions, and what revisits have shown of it."""
        with _damage_reported():
            return reading.page_history(self._directory, _url(url), markdown=_is_markdown(text))

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        offset: int = 0,
        subtopic: str | None = None,
        site: str | None = None,
        language: str | None = None,
        genre: str | None = None,
        min_words: int | None = None,
        max_words: int | None = None,
        since: datetime.date | None = None,
        until: datetime.date | None = None,
        ranking: Literal["hybrid", "bm25", "tfidf"] = "hybrid",
        facets: bool = False,
        correct: bool = True,
        ignore_opt_outs: bool = False,
    ) -> Results:
        """Searches the kept pages for a question, words, "phrases", -exclusions and ``site:``.

        Any text is a query. Misspelt words are corrected, unless ``correct`` is false.
        ``ignore_opt_outs`` also finds the pages that opted out of search, and gives every snippet.
        """
        filters = _filters(None, subtopic, site, language, None, since, until)
        asked = Query(
            _text("query", query),
            limit=checked("limit", limit, values.whole_number(0)),
            offset=checked("offset", offset, values.whole_number(0)),
            **vars(_of_kind(filters, genre, min_words, max_words)),
            ranking=ranking,
            correct=correct,
            with_facets=facets,
        )
        with _damage_reported():
            return (self._search_of_all if ignore_opt_outs else self._search).search(asked)

    def suggest(self, text: str, *, limit: int = 8) -> list[str]:
        """Returns queries that begin as the text does: titles, and its last word finished."""
        limit = checked("limit", limit, values.whole_number(0))
        with _damage_reported():
            return self._search.suggest(_text("text", text), limit)

    def similar(self, url: str, *, limit: int = 5) -> list[Hit]:
        """Returns the kept pages that are most like the kept page at a URL."""
        limit = checked("limit", limit, values.whole_number(0))
        with _damage_reported():
            return self._search.similar(_url(url), limit)

    def index(self, *, model: str | None = None) -> int:
        """Completes the index and its vectors, as ``seedcrawl index`` does. Returns its pages."""
        with _damage_reported():
            return update_index(self._directory, model=optional_text("model", model)).pages

    def close(self) -> None:
        """Releases the search index. A later search opens it again."""
        self._search.close()
        self._search_of_all.close()


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except (sqlite3.DatabaseError, zstd.ZstdError) as error:
        raise SeedcrawlError(
            f"The collection can't be read: {error}. seedcrawl check says what is wrong with it."
        ) from error


def _reporting_damage(pages: Iterator[Page]) -> Iterator[Page]:
    with _damage_reported():
        yield from pages


def _text(name: str, text: object) -> str:
    if not isinstance(text, str):
        raise SeedcrawlError(f"{name} is {text!r}, but must be text.")
    return text


def _url(url: object) -> str:
    if not isinstance(url, str) or (found := web_url(url)) is None:
        raise SeedcrawlError("url must be text that starts with http:// or https://.")
    return found


def _is_markdown(text: object) -> bool:
    if text not in TEXT_FORMS:
        raise SeedcrawlError(f'text is {text!r}, but must be "plain" or "markdown".')
    return text == "markdown"


def _filters(
    status: object,
    subtopic: object,
    site: object,
    language: object,
    min_relevance: float | None,
    since: object,
    until: object,
) -> Filters:
    statuses = () if status is None else tuple(arguments.texts("status", status))
    return Filters(
        statuses=EVERY_STATUS if statuses == ("all",) else statuses,
        subtopic=optional_text("subtopic", subtopic),
        site=optional_text("site", site),
        language=optional_text("language", language),
        min_relevance=min_relevance,
        since=optional_day("since", since),
        until=optional_day("until", until),
    )


def _of_kind(filters: Filters, genre: object, min_words: object, max_words: object) -> Filters:
    return replace(
        filters,
        genre=optional_text("genre", genre),
        min_words=_optional_count("min_words", min_words),
        max_words=_optional_count("max_words", max_words),
    )


def _optional_count(name: str, value: object) -> int | None:
    return None if value is None else checked(name, value, values.whole_number(0))

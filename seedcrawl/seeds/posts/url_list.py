"""Reads a file of URLs that are all to be seeds."""

from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

from seedcrawl.core.encoding import SAVE_AS_UTF8
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.seeds.formats import bookmarks, url_lines
from seedcrawl.seeds.formats.columns import Columns, columns_of, links_in_cell
from seedcrawl.seeds.formats.fields import Record, as_cell
from seedcrawl.seeds.formats.json_stream import BadJson, read_values
from seedcrawl.seeds.formats.tables import read_rows
from seedcrawl.seeds.posts.documents import Document, rereadable, unpack
from seedcrawl.seeds.posts.layouts import Layout, layout_of
from seedcrawl.seeds.posts.links import typed_url
from seedcrawl.seeds.posts.post import Post
from seedcrawl.seeds.posts.report import ReadReport, Skip

MAX_LINES = 5_000_000
MAX_BYTES = 500_000_000

_SPLIT_IT = "Split it, and give the other parts to seedcrawl add."
_EXPECTED = (
    "Give one HTTP or HTTPS URL a line, a table or JSON Lines with a url field, or bookmarks."
)


class UrlReader:
    """Streams a file's URLs. It is at ``line`` of ``lines``, and notes bad ones in ``left_out``."""

    def __init__(self, file: Document) -> None:
        self._file = file
        self.left_out = ReadReport()
        self.line = self.lines = 0

    def urls(self) -> Generator[str, None, None]:
        """Yields the URLs in order, with their repeats. A file that has none is an error."""
        file, left_out, has_urls = self._file, self.left_out, False
        for document in unpack(file):
            if layout_of(document) is not Layout.BINARY:
                self.lines = document.refuse_beyond(lines=MAX_LINES, size=MAX_BYTES, fix=_SPLIT_IT)
            for line, item in _records(document, alone=document.name == file.name):
                self.line = line or 0
                if isinstance(item, Skip):
                    left_out.skip(item, document.name, line)
                elif isinstance(item, Post):
                    document.note_used()
                    has_urls |= bool(item.urls)
                    yield from item.urls
            for sentence in document.warnings.values():
                left_out.warn(sentence)
        if not has_urls:
            notes = left_out.notes()
            raise SeedcrawlError(" ".join([f"{file.name} holds no URL.", _EXPECTED, *notes]))


def read_url_list(path: Path, report: ReadReport | None = None) -> list[str]:
    """Returns the file's URLs in order, each once.

    Bad lines are noted in ``report`` and left out.
    """
    with rereadable(path.expanduser()) as file:
        reader = UrlReader(file)
        urls = list(dict.fromkeys(reader.urls()))
    if report is not None:
        report.merge(reader.left_out)
    return urls


def _records(document: Document, *, alone: bool) -> Iterable[Record]:
    match layout_of(document):
        case Layout.JSON:
            return _json_records(document)
        case Layout.BOOKMARKS:
            return bookmarks.read_html(document)
        case Layout.TABLE:
            return _table_records(document)
        case Layout.EMPTY if alone:
            raise SeedcrawlError(f"{document.name} is empty. {_EXPECTED}")
        case Layout.BINARY if alone:
            raise SeedcrawlError(f"{document.name} is a binary file. {_EXPECTED} {SAVE_AS_UTF8}")
        case layout if alone or layout is Layout.URL_LIST:
            return url_lines.read(document)
        case _:
            return ()


def _table_records(document: Document) -> Iterator[Record]:
    for line, columns, cells in read_rows(document):
        if isinstance(cells, Skip):
            yield line, cells
        elif not (columns.links == 0 and cells[0].startswith("#")):
            yield line, _from_cells(columns, cells)


def _json_records(document: Document) -> Iterator[Record]:
    for line, value in read_values(document):
        for item in _from_json(value):
            yield line, item


def _from_json(value: Any) -> Iterable[Post | Skip]:
    if isinstance(value, BadJson):
        # Someone who edits a list of seeds adds plain URLs among its records.
        post = url_lines.post_from_line(value.text)
        return [post if isinstance(post, Post) or "{" not in value.text else value.reason]
    if not isinstance(value, dict):
        return [url_lines.post_from_line(value) if isinstance(value, str) else Skip.BAD_URL]
    if bookmarks.is_tree(value):
        return bookmarks.posts_from_tree(value)
    return [_from_cells(columns_of(tuple(value)), [as_cell(cell) for cell in value.values()])]


def _from_cells(columns: Columns, cells: list[str]) -> Post | Skip:
    cell = "" if columns.links is None else cells[columns.links]
    urls = tuple(filter(None, map(typed_url, links_in_cell(cell))))
    return Post(text="", urls=urls) if urls else Skip.BAD_URL

"""Exports a collection's pages: to a file, to standard output, or as a stream for a download.

``filters`` may be a search's ``Query``. Then all of its hits are exported, whatever its limit.
"""

import os
import re
import threading
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, nullcontext
from dataclasses import asdict, dataclass, fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from seedcrawl.api.arguments import RequestError
from seedcrawl.api.dashboard import list_failures, list_seeds, list_sites
from seedcrawl.api.search import Search
from seedcrawl.core.filters import Filters
from seedcrawl.core.page import Status
from seedcrawl.core.terminal import say
from seedcrawl.core.urls import url_id
from seedcrawl.output.exports.exporting import Export, Exported
from seedcrawl.output.exports.formats import FORMATS, ExportOptions, OptionError, Sink
from seedcrawl.output.exports.selection import OnProgress
from seedcrawl.output.exports.tables import table_lines
from seedcrawl.output.search.contract import Query
from seedcrawl.output.search.query import site_key
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.dashboard import Failure, SeedYield, SiteYield

_HITS_AT_ONCE = 5_000
_BYTES_AT_ONCE = 65_536

TABLES = {"sites": SiteYield, "seeds": SeedYield, "failures": Failure}
"""The lists that are not of pages, each with the type of its rows."""


class DownloadSize(NamedTuple):
    """``pages`` pass the filters, and ``left_out`` more would, but for their opt-outs.

    ``notes`` are sentences for the user.
    """

    pages: int
    left_out: int
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class Download:
    """An export that is written as its ``content`` is read, from any thread.

    ``count`` may read every page, so the content does not wait for it.
    """

    file_name: str
    media_type: str
    count: Callable[[], DownloadSize]
    content: Generator[bytes, None, None]


def export_pages(
    directory: Path,
    filters: Filters,
    path: Path | None,
    options: ExportOptions,
    *,
    tell: Callable[[str], None] = say,
    on_progress: OnProgress | None = None,
) -> Exported:
    """Writes the pages to a file, or else to standard output."""
    options = options.checked(path)
    filters, hits = _selection(directory, filters, None)
    with Collection(directory) as collection, collection.snapshot():
        export = Export(collection, filters, options, among=hits, on_progress=on_progress)
        for note in export.pages.notes():
            tell(note)
        exported = export.save(path)
        if closing_note := export.pages.closing_note():
            tell(closing_note)
        return exported


def stream_export(
    directory: Path, filters: Filters, options: ExportOptions, *, search: Search | None = None
) -> Download:
    """Returns an export as a stream of bytes. A mistake is raised now, before the first byte.

    ``search`` is an open search of the collection, to use in place of a new one.
    """
    try:
        options = options.checked(None)
    except OptionError as error:
        raise RequestError(str(error)) from None
    declared = FORMATS[options.format or ""]
    selection = cache(partial(_selection, directory, filters, search))

    def export_of(collection: Collection) -> Export:
        plain, hits = selection()
        return Export(collection, plain, options, among=hits)

    def write(sink: Sink) -> None:
        with Collection(directory) as collection, collection.snapshot():
            export_of(collection).write(sink)

    def count() -> DownloadSize:
        with Collection(directory) as collection, collection.snapshot():
            # A search without words tells of the kept pages that it leaves out, if there are any.
            has_words = isinstance(filters, Query) and filters.text.strip()
            if hits is not None and (has_words or hits == collection.pages.count(Status.KEPT)):
                return DownloadSize(hits, 0, [])
            chosen = export_of(collection).pages
            return DownloadSize(chosen.total, chosen.left_out().pages, chosen.notes())

    has_notes, hits = options.markdown or declared.purposes_with(filters.purposes), None
    with Collection(directory) as collection, collection.snapshot():
        if search and isinstance(filters, Query) and not has_notes:
            # The index can count its hits much sooner than list them all.
            hits = search.search(replace(filters, limit=1, offset=0, with_facets=False)).total
        else:
            export_of(collection)
        topic = collection.topic
    name = re.sub(r"[^a-z0-9]+", "-", topic.name.lower() if topic else "").strip("-")
    return Download(
        file_name=(name or "pages") + (declared.download_suffix or declared.suffixes[0]),
        media_type=declared.media_type,
        count=count,
        content=_streamed(write, declared.gzips_each_write),
    )


def stream_table(
    directory: Path, settings: Mapping[str, Any], name: str, format_name: str, **part: Any
) -> Download:
    """Returns one of ``TABLES`` in one of ``TABLE_FORMATS``. ``part`` searches and sorts it."""
    readers: dict[str, Callable[..., Any]] = {
        "sites": partial(list_sites, directory, settings),
        "seeds": partial(list_seeds, directory),
        "failures": partial(list_failures, directory),
    }
    rows = readers[name](limit=-1, **part).items
    declared, columns = FORMATS[format_name], [each.name for each in fields(TABLES[name])]
    return Download(
        file_name=name + declared.suffixes[0],
        media_type=declared.media_type,
        count=lambda: DownloadSize(len(rows), 0, []),
        content=table_lines(columns, map(asdict, rows), format_name),
    )


def _streamed(write: Callable[[Sink], None], is_packed: bool) -> Generator[bytes, None, None]:
    """Yields what a writer writes on a thread of its own.

    The pipe between them makes it wait for a slow reader, and stops it once the reader has gone.
    """
    reading, writing = os.pipe()
    failures: list[BaseException] = []

    def work() -> None:
        try:
            with os.fdopen(writing, "wb", _BYTES_AT_ONCE) as pipe:
                write(Sink.of_gzip_members(pipe.write) if is_packed else Sink(pipe.write))
        except BaseException as failure:
            failures.append(failure)

    # A download that nobody finishes must not keep the process from ending.
    writer = threading.Thread(target=work, name="export", daemon=True)
    with os.fdopen(reading, "rb", 0) as pipe:
        writer.start()
        while data := pipe.read(_BYTES_AT_ONCE):
            yield data
    writer.join()
    if failures:
        raise failures[0]


def _selection(
    directory: Path, filters: Filters, search: Search | None
) -> tuple[Filters, set[int] | None]:
    """Returns plain filters, and for a search the ids of its hits."""
    if not isinstance(filters, Query):
        return filters, None
    plain = Filters(**{each.name: getattr(filters, each.name) for each in fields(Filters)})
    plain = replace(plain, site=plain.site and site_key(plain.site))
    if not filters.text.strip():  # It matches every kept page that may be searched.
        return replace(plain, statuses=("kept",), purposes=(*plain.purposes, "search")), None
    # The export applies the purposes itself, so that it can count what they leave out.
    query = replace(
        filters, limit=_HITS_AT_ONCE, offset=0, with_facets=False, with_snippets=False, purposes=()
    )
    hits: set[int] = set()
    with nullcontext(search) if search else closing(Search(directory)) as searching:
        while True:
            results = searching.search(query)
            hits.update(url_id(hit.url) for hit in results.hits)
            query = replace(query, offset=query.offset + query.limit)
            if query.offset >= results.total:
                return plain, hits

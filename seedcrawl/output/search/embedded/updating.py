"""Brings the index up to date, and makes it anew when it can't be trusted."""

import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import tantivy

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.progress import OnStep
from seedcrawl.output.search.documents import Document
from seedcrawl.output.search.embedded.files import are_sound
from seedcrawl.output.search.embedded.schema import FORMAT_VERSION, SCHEMA, laid_out
from seedcrawl.output.search.sync import IndexSync
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.index_state import IndexState, delete, index_folder, vanished

SEGMENTS = "tantivy"

_IGNORING_OPT_OUTS = "embedded-all"
_FORMAT_FILE = "format"
_HEAP_BYTES = 96_000_000
_NO_FAULT_OF_THE_FILE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)


class UnusableIndexError(Exception):
    """The index is missing, damaged or of another format."""


class Updated(NamedTuple):
    """How many pages an index holds after an update, and how many of them changed."""

    pages: int
    changed: int


def folder_of(directory: Path, *, ignore_opt_outs: bool = False) -> Path:
    """Returns the index's folder. Pages that opted out are only ever in an index of their own."""
    return index_folder(directory, _IGNORING_OPT_OUTS if ignore_opt_outs else "embedded")


@contextmanager
def noticing_damage() -> Iterator[None]:
    """Turns tantivy's errors and panics into ``UnusableIndexError``."""
    try:
        yield
    except (ValueError, FileNotFoundError) as error:
        raise UnusableIndexError(error) from error
    except BaseException as error:
        # A panic in Rust has no class that can be imported.
        if type(error).__name__ == "PanicException":
            raise UnusableIndexError(error) from error
        raise


def open_index(folder: Path) -> tantivy.Index:
    with noticing_damage():
        if (folder / _FORMAT_FILE).read_text() != _format():
            raise UnusableIndexError("it has another format")
        index = tantivy.Index.open(str(folder / SEGMENTS))
        index.config_reader("manual")
        return index


def update(
    directory: Path, folder: Path, *, rebuild: bool = False, on_progress: OnStep | None = None
) -> Updated:
    """Updates the index, going on from its last batch. The caller holds the folder's lock."""
    with Collection(directory) as collection:
        if not rebuild:
            try:
                return _catch_up(collection, folder, on_progress)
            except UnusableIndexError:
                pass
            except sqlite3.DatabaseError as error:
                if _is_disk_or_lock_trouble(error):
                    raise cannot_index(directory, error) from error
        try:
            _start_afresh(folder)
            return _catch_up(collection, folder, on_progress)
        except (UnusableIndexError, sqlite3.OperationalError) as error:
            raise cannot_index(directory, error) from error


def cannot_index(directory: Path, error: Exception) -> SeedcrawlError:
    return vanished(directory) or SeedcrawlError(
        f"Can't index {directory}: {error}. Make room on its disk and in the temporary folder, "
        f"or delete {folder_of(directory).parent}, which is made again."
    )


def _is_disk_or_lock_trouble(error: sqlite3.DatabaseError) -> bool:
    return (getattr(error, "sqlite_errorcode", 0) & 0xFF) in _NO_FAULT_OF_THE_FILE


def _format() -> str:
    """Names the index's format, with Unicode's version, since another may split words otherwise."""
    return f"{FORMAT_VERSION} unicode {unicodedata.unidata_version}\n"


def _start_afresh(folder: Path) -> None:
    delete(folder)
    (folder / SEGMENTS).mkdir(parents=True)
    with noticing_damage():
        tantivy.Index(SCHEMA, str(folder / SEGMENTS))
    (folder / _FORMAT_FILE).write_text(_format())


def _catch_up(collection: Collection, folder: Path, on_progress: OnStep | None) -> Updated:
    if not are_sound(folder / SEGMENTS):
        raise UnusableIndexError("a file is missing or damaged")
    index = open_index(folder)
    with (
        noticing_damage(),
        closing(IndexState(folder)) as index_state,
        closing(_Writer(index)) as writer,
    ):
        sync = IndexSync(
            collection, index_state, on_progress, ignore_opt_outs=folder.name == _IGNORING_OPT_OUTS
        )
        if sync.documents not in (None, index.searcher().num_docs):
            raise UnusableIndexError("it disagrees with its own record of what it holds")
        changed = sync.deliver(writer)
        pages = sync.documents or 0
    if changed and not are_sound(folder / SEGMENTS):
        raise UnusableIndexError("a file was damaged as it was written")
    return Updated(pages, changed)


class _Writer:
    """A ``Sink`` that starts tantivy's threads only if there is something to write."""

    def __init__(self, index: tantivy.Index) -> None:
        self._index = index
        self._writer: tantivy.IndexWriter | None = None

    def put(self, document: Document) -> None:
        self.remove(document.id)
        self._started().add_document(laid_out(document))

    def remove(self, page_id: int) -> None:
        self._started().delete_documents_by_term("id", page_id)

    def commit(self) -> None:
        self._started().commit()

    def close(self) -> None:
        if self._writer:
            self._writer.wait_merging_threads()

    def _started(self) -> tantivy.IndexWriter:
        # One thread keeps up with Python, and leaves the other cores to a crawl.
        self._writer = self._writer or self._index.writer(_HEAP_BYTES, 1)
        return self._writer

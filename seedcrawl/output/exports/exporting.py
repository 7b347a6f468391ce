"""Writes an export from one snapshot, to standard output or to a file that appears whole."""

import errno
import gzip
import os
import pkgutil
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.filters import Filters
from seedcrawl.output.exports.card import card_of, card_path
from seedcrawl.output.exports.formats import (
    CHUNK_SIZE,
    FORMATS,
    GZIP_LEVEL,
    ExportOptions,
    Sink,
    suffix_of,
)
from seedcrawl.output.exports.selection import ExportedPages, OnProgress
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.database import FILE_NAME

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class Exported:
    """How many pages and chunks an export wrote, and where its dataset card is, if it has one."""

    pages: int
    chunks: int
    card: Path | None


class Export:
    """An export that is ready to be written. Its options must have been checked.

    ``among`` limits it to the pages with these ids.
    """

    def __init__(
        self,
        collection: Collection,
        filters: Filters,
        options: ExportOptions,
        *,
        among: Set[int] | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        assert options.format
        self.options = options
        self.format = FORMATS[options.format]
        self.pages = ExportedPages(collection, filters, self.format, options, among, on_progress)
        self._write: Callable[..., int] = pkgutil.resolve_name(self.format.writer)
        if options.versions:
            self._write = partial(self._write, versions=True)
        if self.format.is_chunked:
            self._write = partial(self._write, size=options.chunk_size or CHUNK_SIZE)
        if options.vectors:
            from seedcrawl.output.exports.chunks import vector_model

            self._write = partial(self._write, model=vector_model(collection))

    def write(self, sink: Sink) -> int:
        """Returns the number of pages that it wrote."""
        return self._write(self.pages, sink)

    def save(self, path: Path | None) -> Exported:
        """Writes to a file, or else to standard output."""
        if path:
            _refuse_collection_files(path)
            if self.format.is_chunked and suffix_of(path) == ".parquet":
                self._write = partial(self._write, as_parquet=True)
        with _opened(path) as file, self._sink(file, path) as sink:
            pages = self.write(sink)
        card = None
        if path and self.options.card:
            text = card_of(self.pages, self.options, path)
            with _opened(card := card_path(path)) as file:
                file.write(text.encode(errors="replace"))
        return Exported(pages, self.pages.chunks, card)

    @contextmanager
    def _sink(self, file: BinaryIO, path: Path | None) -> Iterator[Sink]:
        declared = self.format
        if file.isatty() and declared.is_binary:
            raise SeedcrawlError(
                f"The {self.options.format} format is binary, and would garble the terminal. Add "
                f"-o pages{declared.download_suffix or declared.suffixes[0]}, or redirect the "
                "output."
            )
        if not (path and path.name.lower().endswith(".gz")):
            yield Sink(file.write, file.isatty())
        elif declared.gzips_each_write:
            yield Sink.of_gzip_members(file.write)
        else:
            with gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0) as packed:
                yield Sink(packed.write)


def _refuse_collection_files(path: Path) -> None:
    name = Path(os.path.realpath(path)).name
    if name in (FILE_NAME, f"{FILE_NAME}-wal", f"{FILE_NAME}-shm", "crawl.lock"):
        raise SeedcrawlError(f"{path} is the name of a collection's own file. Choose another.")


@contextmanager
def _opened(path: Path | None) -> Iterator[BinaryIO]:
    try:
        with _standard_output() if path is None else _file(path) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        fix = (
            "Free some space, or write to another disk."
            if error.errno in _NO_ROOM
            else "Name a file in a folder that you can write to."
        )
        raise SeedcrawlError(
            f"Can't write the export to {path or 'standard output'}: {error.strerror}. {fix}"
        ) from error


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    try:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except OSError:
        # What is left in the buffer would fail again at exit, with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


@contextmanager
def _file(path: Path) -> Iterator[BinaryIO]:
    """Opens a draft beside the file, which replaces it only once it is complete."""
    if path.exists() and not path.is_file():
        # A pipe or a device can't be replaced, and a folder is refused here.
        with path.open("wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft = target.with_name(f".seedcrawl-{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

"""Unpacks a file into its documents: itself, its decompressed form, or a zip's members."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from seedcrawl.core.encoding import file_encoding, guess_note, is_binary
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.zstd import zstd

HEAD_BYTES = 64 * 1024
MAX_LAYERS = 4
MAX_LINE_CHARACTERS = 16_000_000
MAX_WHOLE_CHARACTERS = 130_000_000
MAX_UNUSED_CHARACTERS = 64_000_000
MAX_UNUSED_RECORDS = 1_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000

_MAX_SAMPLES = 256
_CHECK_IT = "Check that it is the right file, or remove that part."
_Opener = Callable[[], AbstractContextManager[Any]]
_ZIP_MARKS = (b"PK\x03\x04", b"PK\x05\x06")
_DAMAGE = (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
# zipfile raises RuntimeError for a password and ValueError for an impossible offset.
_ZIP_DAMAGE = (*_DAMAGE, RuntimeError, ValueError, EOFError)


def _open_zstd(stream: Any) -> zstd.ZstdFile:
    # Reddit dumps use a 2 GiB window, which zstd refuses unless it is asked.
    return zstd.ZstdFile(stream, options={zstd.DecompressionParameter.window_log_max: 31})


_DECOMPRESSORS: tuple[tuple[re.Pattern[bytes], Callable[[Any], Any]], ...] = (
    (re.compile(rb"\x1f\x8b"), gzip.open),
    (re.compile(rb"BZh[1-9]"), bz2.open),
    (re.compile(rb"\xfd7zXZ\x00"), lzma.open),
    (re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"), _open_zstd),
)


class Document:
    """A stream of bytes with a name, which can be read more than once."""

    def __init__(self, name: str, opener: _Opener, *, is_workbook: bool = False) -> None:
        self.name = name
        self.is_workbook = is_workbook
        self.warnings: dict[str, str] = {}
        self._opener = opener
        self._unused_characters = self._unused_records = 0

    def too_large(self, what: str, limit: int, unit: str, fix: str) -> SeedcrawlError:
        """Returns the error for a part of the document that is over a limit."""
        return SeedcrawlError(f"{self.name} has {what} over the limit of {limit:,} {unit}. {fix}")

    def note_read(self, characters: int, records: int) -> None:
        """Counts what was read, and refuses a long stretch that gives nothing.

        A small packed file can hold a very long one.
        """
        self._unused_characters += characters
        self._unused_records += records
        for unused, limit, unit in (
            (self._unused_characters, MAX_UNUSED_CHARACTERS, "characters"),
            (self._unused_records, MAX_UNUSED_RECORDS, "lines or records"),
        ):
            if unused > limit:
                raise self.too_large("a stretch with nothing usable", limit, unit, _CHECK_IT)

    def note_used(self) -> None:
        """Notes that what was last read gave a post, a URL or a label."""
        self._unused_characters = self._unused_records = 0

    def refuse_beyond(self, *, lines: int, size: int, fix: str) -> int:
        """Refuses a file that is too long, or returns its lines. That is quicker than parsing."""
        ends = length = 0
        with self.binary() as stream:
            while chunk := stream.read(16 * HEAD_BYTES):
                ends += max(chunk.count(b"\n"), chunk.count(b"\r"))
                if ends > lines:
                    raise self.too_large("a length", lines, "lines", fix)
                if (length := length + len(chunk)) > size:
                    raise self.too_large("a size", size, "bytes", fix)
        return ends

    def warn(self, kind: str, sentence: str) -> None:
        """Keeps the first warning of each kind."""
        self.warnings.setdefault(kind, f"{self.name}: {sentence}")

    @contextmanager
    def binary(self) -> Iterator[io.BufferedReader]:
        with self._opener() as stream:
            yield io.BufferedReader(_GuardedStream(stream, self), HEAD_BYTES)

    @contextmanager
    def seekable(self) -> Iterator[Any]:
        """Opens the document for seeking, by way of a temporary copy if need be."""
        with self._opener() as stream:
            if isinstance(getattr(stream, "raw", None), io.FileIO):
                yield stream
                return
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(_GuardedStream(stream, self), copy)
                yield copy

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """Opens the document as text. Bytes that its encoding does not allow are an error."""
        if note := guess_note(self.encoding):
            self.warn("encoding", note)
        with self.binary() as stream:
            try:
                yield io.TextIOWrapper(stream, self.encoding)
            except UnicodeDecodeError as error:
                raise self._undecodable() from error

    def _undecodable(self) -> SeedcrawlError:
        if cut := self.warnings.get("cut"):
            return SeedcrawlError(cut)
        with self.binary() as stream:
            text = io.TextIOWrapper(stream, self.encoding, "replace")
            line = 1
            while (piece := text.read(HEAD_BYTES)) and "\ufffd" not in piece:
                line += piece.count("\n")
        line += piece.partition("\ufffd")[0].count("\n")
        return SeedcrawlError(
            f"{self.name} starts as {self.encoding}, but has broken characters or another "
            f"encoding from line {line:,} on. Save all of it as UTF-8."
        )

    def lines(self) -> Iterator[str]:
        with self.text() as stream:
            lines = iter(partial(stream.readline, MAX_LINE_CHARACTERS + 1), "")
            for number, line in enumerate(lines, 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    what = f"a line (line {number:,})"
                    raise self.too_large(what, MAX_LINE_CHARACTERS, "characters", _CHECK_IT)
                self.note_read(len(line), 1)
                yield line

    def whole_text(self) -> str:
        with self.text() as stream:
            text = stream.read(MAX_WHOLE_CHARACTERS + 1)
        if len(text) > MAX_WHOLE_CHARACTERS:
            raise self.too_large("a size", MAX_WHOLE_CHARACTERS, "characters", "Split it.")
        return text

    @cached_property
    def head(self) -> bytes:
        with self.binary() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        """The encoding of the first block that is not plain ASCII, which would fit any."""
        with self.binary() as stream:
            blocks = islice(iter(partial(stream.read, HEAD_BYTES), b""), _MAX_SAMPLES)
            return file_encoding(next((block for block in blocks if not block.isascii()), b""))

    @cached_property
    def head_text(self) -> str:
        with self.text() as stream:
            return stream.read(HEAD_BYTES)

    @property
    def is_binary(self) -> bool:
        return is_binary(self.head.decode(self.encoding, "replace"))


class _GuardedStream(io.RawIOBase):
    """Gives what a cut download holds, and words any other failure for the user."""

    def __init__(self, stream: io.BufferedIOBase, document: Document) -> None:
        self._stream = stream
        self._document = document

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._stream.read1(len(buffer))
        except EOFError:
            self._document.warn("cut", "the compressed data ends early. Download it again.")
            return 0
        except _DAMAGE as error:
            raise _damaged(self._document.name, error) from error
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def rereadable(path: Path) -> Iterator[Document]:
    """Opens the file as a document. A pipe is first copied, since it can be read only once."""
    if path.is_file():
        yield Document(str(path), partial(_open_file, path))
        return
    with _open_file(path) as pipe, tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield Document(str(path), partial(_open_file, Path(copy.name)))


def unpack(document: Document, layers: int = 0) -> Iterator[Document]:
    """Yields the documents inside this one. Each is readable until the next is asked for."""
    if layers > MAX_LAYERS:
        raise SeedcrawlError(f"{document.name} is packed in too many layers. Unpack it first.")
    for mark, decompress in _DECOMPRESSORS:
        if mark.match(document.head):
            inner = Document(document.name, partial(_decompressed, document, decompress))
            yield from unpack(inner, layers + 1)
            return
    if document.head.startswith(_ZIP_MARKS):
        yield from _zip_members(document, layers)
    else:
        yield document


def _zip_members(document: Document, layers: int) -> Iterator[Document]:
    with document.seekable() as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except _ZIP_DAMAGE as error:
            raise _damaged(document.name, error) from error
        if "xl/workbook.xml" in archive.namelist():
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                what = "an unpacked size"
                raise document.too_large(what, MAX_WORKBOOK_BYTES, "bytes", "Save it as CSV.")
            yield Document(document.name, document.binary, is_workbook=True)
            return
        for member in sorted(archive.namelist()):
            if not member.endswith("/") and not member.startswith("__MACOSX/"):
                name = f"{document.name}/{member}"
                opener = partial(_open_member, archive, member, name)
                yield from unpack(Document(name, opener), layers + 1)


def _open_file(path: Path) -> io.BufferedReader:
    try:
        return path.open("rb")
    except OSError as error:
        raise SeedcrawlError(
            f"Can't read {path}: {error.strerror}. Check the path and its permissions."
        ) from error


def _open_member(archive: zipfile.ZipFile, member: str, name: str) -> Any:
    try:
        return archive.open(member)
    except _ZIP_DAMAGE as error:
        raise SeedcrawlError(f"Can't unzip {name}: {error}. Unzip the file first.") from error


@contextmanager
def _decompressed(document: Document, decompress: Callable[[Any], Any]) -> Iterator[Any]:
    with document.binary() as packed, decompress(packed) as stream:
        yield stream


def _damaged(name: str, error: Exception) -> SeedcrawlError:
    return SeedcrawlError(f"{name} is damaged ({error}). Download or export it again.")

"""Declares the export formats. The command, the Python API and the reference follow this list.

To add a format, write a function like ``write_jsonl`` in jsonl_csv.py, and add it to ``FORMATS``.
"""

import gzip
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.filters import AI_USES

TEXT_FORMS = ("plain", "markdown")
CHUNK_SIZE = 2_000
LEAST_CHUNK_SIZE = 50
GZIP_LEVEL = 6

_NOT_OF_CHUNKS = (".csv", ".warc", ".wacz", ".graphml")


class OptionError(SeedcrawlError):
    """An export's options are wrong, or don't go together."""


@dataclass(frozen=True)
class Sink:
    """Takes the bytes that a format's writer produces."""

    write: Callable[[bytes], object]
    is_terminal: bool = False

    @classmethod
    def of_gzip_members(cls, write: Callable[[bytes], object]) -> Self:
        """Returns a sink that compresses each write by itself."""
        return cls(lambda record: write(gzip.compress(record, GZIP_LEVEL, mtime=0)))


@dataclass(frozen=True, kw_only=True)
class ExportFormat:
    """Describes one export format."""

    description: str
    """Completes "write a collection's pages as"."""
    suffixes: tuple[str, ...]
    """The endings of file names that choose it, the usual one first."""
    writer: str
    """Names a function that takes the pages and a ``Sink``, and returns how many it wrote.

    It is imported on use, so that ``--help`` stays quick and its libraries can be optional.
    """
    media_type: str = "application/octet-stream"
    """That of a download."""
    download_suffix: str | None = None
    """How a download's name ends, if not in the usual suffix."""
    is_binary: bool = False
    """It is never written to a terminal."""
    has_page_text: bool = True
    """It holds each page's text, so ``--text`` applies."""
    has_versions: bool = False
    """Its writer takes ``versions=True``, to add each page's earlier versions."""
    has_assets: bool = False
    """It holds what pages need in order to be shown."""
    gzips_each_write: bool = False
    """Its readers seek to a record, so in a .gz file each write is a gzip member of its own."""
    is_chunked: bool = False
    """It holds Markdown in chunks. Its writer takes their ``size``, and a ``model`` for vectors."""
    can_mask: bool = False
    """All the text that it holds can be masked."""
    passes: int = 1
    """How often its writer goes through the pages."""
    statuses: tuple[str, ...] = ("kept",)
    """The pages that it holds unless the user names others."""
    purposes: tuple[str, ...] = ()
    """What it is taken to be used for. Pages that opted out of any of these are left out."""

    def purposes_with(self, stated: tuple[str, ...]) -> tuple[str, ...]:
        """Returns the purposes to honour. Stating one of the format's own drops its others."""
        own = () if set(stated) & set(self.purposes) else self.purposes
        return tuple(dict.fromkeys([*own, *stated]))


FORMATS = {
    "jsonl": ExportFormat(
        description="JSON Lines",
        suffixes=(".jsonl", ".ndjson"),
        writer="seedcrawl.output.exports.jsonl_csv:write_jsonl",
        media_type="application/x-ndjson",
        can_mask=True,
    ),
    "csv": ExportFormat(
        description="CSV",
        suffixes=(".csv",),
        writer="seedcrawl.output.exports.jsonl_csv:write_csv",
        media_type="text/csv",
        can_mask=True,
    ),
    "parquet": ExportFormat(
        description="Parquet",
        suffixes=(".parquet",),
        writer="seedcrawl.output.exports.parquet:write_parquet",
        media_type="application/vnd.apache.parquet",
        is_binary=True,
        can_mask=True,
    ),
    "chunks": ExportFormat(
        description="chunks",
        suffixes=(".chunks",),
        writer="seedcrawl.output.exports.chunks:write_chunks",
        media_type="application/x-ndjson",
        download_suffix="-chunks.jsonl",
        is_chunked=True,
        can_mask=True,
        purposes=AI_USES,
    ),
    "warc": ExportFormat(
        description="WARC",
        suffixes=(".warc",),
        writer="seedcrawl.output.exports.warc:write_warc",
        media_type="application/gzip",
        download_suffix=".warc.gz",
        is_binary=True,
        has_page_text=False,
        has_versions=True,
        has_assets=True,
        gzips_each_write=True,
        statuses=("kept", "duplicate"),
        purposes=("archive",),
    ),
    "wacz": ExportFormat(
        description="WACZ",
        suffixes=(".wacz",),
        writer="seedcrawl.output.exports.wacz:write_wacz",
        media_type="application/wacz",
        is_binary=True,
        has_page_text=False,
        has_versions=True,
        has_assets=True,
        statuses=("kept", "duplicate"),
        purposes=("archive",),
    ),
    "graphml": ExportFormat(
        description="GraphML",
        suffixes=(".graphml",),
        writer="seedcrawl.output.exports.graphml:write_graphml",
        media_type="application/graphml+xml",
        has_page_text=False,
        can_mask=True,
        passes=2,
    ),
}


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    """How pages are exported. Without a ``format``, the file's name decides."""

    format: str | None = None
    markdown: bool = False
    versions: bool = False
    chunk_size: int | None = None
    """The most characters in a chunk."""
    vectors: bool = False
    mask: bool = False
    """Email addresses and phone numbers are replaced."""
    ignore_opt_outs: bool = False
    card: bool = False
    """A dataset card is written beside the file."""

    def checked(self, path: Path | None) -> Self:
        """Returns the options with their format named, or raises an OptionError."""
        name = format_of(path, self.format)
        declared = FORMATS[name]
        if self.versions and not declared.has_versions:
            raise OptionError(
                f"Only WARC and WACZ hold earlier versions, and this export is {name}. Add -o "
                "pages.warc.gz, or leave out --versions."
            )
        if (self.chunk_size is not None or self.vectors) and not declared.is_chunked:
            raise OptionError(
                f"Only chunks have a size and vectors, and this export is {name}. Choose the "
                "format chunks, or leave those out."
            )
        if self.chunk_size is not None and self.chunk_size < LEAST_CHUNK_SIZE:
            raise OptionError(
                f"The chunk size is {self.chunk_size}, but must be at least {LEAST_CHUNK_SIZE} "
                "characters."
            )
        if declared.is_chunked and suffix_of(path) in _NOT_OF_CHUNKS:
            raise OptionError(
                f"Chunks are written as JSON Lines or Parquet, and {path} names neither. End it "
                "in .jsonl or .parquet."
            )
        if self.mask and not declared.can_mask:
            able = ", ".join(other for other, each in FORMATS.items() if each.can_mask)
            raise OptionError(
                f"{declared.description} holds pages as their servers sent them, so it can't be "
                f"masked. Use one of {able}, or export without masking."
            )
        if self.card and (path is None or (path.exists() and not path.is_file())):
            raise OptionError("A dataset card is written beside a file. Name one, with -o.")
        return replace(self, format=name)


def describe_formats() -> str:
    """Lists the formats in words, as in "JSON Lines, CSV or WARC"."""
    *others, last = (each.description for each in FORMATS.values())
    return f"{', '.join(others)} or {last}"


def suffix_of(path: Path | None) -> str:
    """Returns a file's ending in lower case, without any .gz after it."""
    return Path(path.name.lower().removesuffix(".gz")).suffix if path else ""


def format_of(path: Path | None, named: str | None) -> str:
    """Returns the name of the format to write: the named one, or else the file's."""
    if named is not None:
        if named not in FORMATS:
            raise OptionError(f"There is no format {named!r}. Use {', '.join(FORMATS)}.")
        return named
    if not (suffix := suffix_of(path)):
        return "jsonl"
    for name, each in FORMATS.items():
        if suffix in each.suffixes:
            return name
    raise OptionError(
        f"The name {path} does not say which format to write. End it in "
        f"{', '.join(each.suffixes[0] for each in FORMATS.values())}, or name the format "
        "(--format)."
    )

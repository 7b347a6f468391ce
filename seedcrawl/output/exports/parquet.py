"""Writes Parquet, with the same values as JSON Lines."""

import io
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from seedcrawl.core.errors import SeedcrawlError, install_command
from seedcrawl.output.exports.formats import Sink
from seedcrawl.output.exports.jsonl_csv import as_json
from seedcrawl.storage.filters import FilteredPages
from seedcrawl.storage.pages import PageRecord

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise SeedcrawlError(f"Parquet needs pyarrow. Run: {install_command('parquet')}") from None

_CHARACTERS_PER_GROUP = 8_000_000
_CHARACTERS_BESIDE_TEXT = 1_000
_BYTES_PER_FLOAT = 32


def write_parquet(chosen: FilteredPages, sink: Sink) -> int:
    return write_table(chosen.records(), PageRecord.__annotations__, sink)


def write_table(records: Iterable[Mapping[str, Any]], fields: Mapping[str, Any], sink: Sink) -> int:
    """Writes records whose fields have these Python types. Returns their number."""
    schema, rows = _schema(fields), 0
    # pyarrow writes here, so it can't add a footer to a file that has failed.
    written = _Written()
    unique = ("id", "url", "title", "text", "description", "extra", "vector")
    repeating = [name for name in schema.names if name not in unique]
    with pq.ParquetWriter(
        written, schema, compression="zstd", use_dictionary=repeating, write_statistics=repeating
    ) as writer:
        for group in _groups(records):
            writer.write_table(pa.Table.from_pylist(group, schema))
            sink.write(written.take())
            rows += len(group)
    sink.write(written.take())
    return rows


class _Written(io.RawIOBase):
    """Buffers what pyarrow writes, until it is taken."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(self._parts[-1])

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def _schema(fields: Mapping[str, Any]) -> Any:
    types = {
        str: (pa.string(), False),
        str | None: (pa.string(), True),
        int: (pa.int64(), False),
        int | None: (pa.int64(), True),
        float | None: (pa.float64(), True),
        list[str]: (pa.list_(pa.string()), False),
        list[float]: (pa.list_(pa.float32()), False),
        dict[str, Any]: (pa.string(), False),
    }
    return pa.schema([pa.field(name, *types[kind]) for name, kind in fields.items()])


def _groups(records: Iterable[Mapping[str, Any]]) -> Iterator[list[dict[str, object]]]:
    group: list[dict[str, object]] = []
    size = 0
    for record in records:
        extra = as_json(record["extra"])
        group.append({**record, "extra": extra})
        size += len(record["text"]) + len(extra) + _CHARACTERS_BESIDE_TEXT
        size += _BYTES_PER_FLOAT * len(record.get("vector", ()))
        if size >= _CHARACTERS_PER_GROUP:
            yield group
            group, size = [], 0
    if group:
        yield group

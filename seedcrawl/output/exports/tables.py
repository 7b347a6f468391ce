"""Writes a list that is not of pages, such as a collection's sites, as JSON Lines or CSV."""

import codecs
import csv
import io
from collections.abc import Generator, Iterable, Mapping, Sequence

from seedcrawl.output.exports.jsonl_csv import as_cell, json_line

TABLE_FORMATS = ("csv", "jsonl")


def table_lines(
    columns: Sequence[str], rows: Iterable[Mapping[str, object]], format_name: str
) -> Generator[bytes, None, None]:
    if format_name == "jsonl":
        yield from map(json_line, rows)
        return
    yield codecs.BOM_UTF8 + f"{','.join(columns)}\r\n".encode()
    for row in rows:
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(as_cell(row[it]) for it in columns)
        yield line.getvalue().encode(errors="replace")

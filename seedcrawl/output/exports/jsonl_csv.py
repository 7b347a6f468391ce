"""Writes JSON Lines and CSV, with text that a spreadsheet takes as text."""

import codecs
import csv
import json
import re

from seedcrawl.core.terminal import printable
from seedcrawl.output.exports.formats import Sink
from seedcrawl.storage.filters import FilteredPages
from seedcrawl.storage.pages import PageRecord

_CONTROLS = r"\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"
# Apostrophes are passed over, so that one of ours can be told from the text's own.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|[\s\u200b-\u200f\u2060\ufeff]*[-=+@－＝＋＠])")
# An underscore is escaped only where it would otherwise read as the start of an escape.
_TO_ESCAPE = re.compile(rf"[{_CONTROLS}]|_(?=x[0-9A-F]{{4}}[_{_CONTROLS}])")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_json(value: object) -> str:
    """Returns a list or an object as text, for a format that has no nested values."""
    return json.dumps(value, ensure_ascii=False)


def json_line(record: object) -> bytes:
    return f"{printable(as_json(record))}\n".encode()


def safe_cell(text: str) -> str:
    """Escapes control characters, and text that a spreadsheet would run as a formula.

    The escapes are reversible, as examples/read_csv.py shows. Any other text is unchanged.
    """
    escaped = _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    return f"'{escaped}" if _FORMULA.match(text) else escaped


def fit_for_xml(text: str) -> str:
    """Replaces the characters that XML 1.0 has no way to write, not even as references."""
    return _NOT_IN_XML.sub("\ufffd", text)


def write_jsonl(chosen: FilteredPages, sink: Sink) -> int:
    pages = 0
    for record in chosen.records():
        sink.write(json_line(record))
        pages += 1
    return pages


def write_csv(chosen: FilteredPages, sink: Sink) -> int:
    # Without the mark, Excel reads the file in the system's code page.
    mark = b"" if sink.is_terminal else codecs.BOM_UTF8
    sink.write(mark + f"{','.join(PageRecord.__annotations__)}\r\n".encode())
    # Text is always quoted, since some programs also split at semicolons and tabs.
    writer = csv.writer(_Text(sink), quoting=csv.QUOTE_NONNUMERIC)
    pages = 0
    for record in chosen.records():
        writer.writerow(map(as_cell, record.values()))
        pages += 1
    return pages


class _Text:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink

    def write(self, line: str) -> None:
        if self._sink.is_terminal:
            line = printable(line.removesuffix("\r\n")) + "\n"
        self._sink.write(line.encode())


def as_cell(value: object) -> object:
    if isinstance(value, list | dict):
        value = as_json(value)
    return safe_cell(value) if isinstance(value, str) else value

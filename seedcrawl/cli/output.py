"""Records on standard output: JSON Lines, or text where a person is reading."""

import argparse
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from seedcrawl.terminal import printable


def for_people(args: argparse.Namespace) -> bool:
    return sys.stdout.isatty() and not args.json


def print_records(records: Iterable[Mapping[str, Any]]) -> None:
    for record in records:
        print(printable(json.dumps(record, ensure_ascii=False)))


def print_text(text: str) -> None:
    print(printable(text))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console().print(table)

"""Copies every readable row of a damaged database into a new one.

SQLite stops at the first bad block, so ``DatabaseFile`` reads the blocks itself. Their layout is
that of https://www.sqlite.org/fileformat2.html, which calls them pages. Formats only add tables,
and columns at the end, so a row of any format fits today's table.
"""

import json
import os
import re
import sqlite3
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import BinaryIO, NamedTuple

from seedcrawl.storage.counts import RECOUNTS
from seedcrawl.storage.database import FORMAT_VERSION, OLDEST_FORMAT, columns_added, fill_in
from seedcrawl.storage.maintenance.check import ZEROED, is_json

Value = int | float | str | bytes | None

_MAGIC = b"SQLite format 3\0"
_HEADER_SIZE = 100
_USUAL_BLOCK_SIZE = 4096
_BLOCK_SIZES = [2**power for power in range(9, 17)]
_INDEX_BRANCH, _TABLE_BRANCH, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_LOG_HEADER_SIZE, _FRAME_HEADER_SIZE = 32, 24
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_BAD_BYTES = (ValueError, IndexError, KeyError, struct.error)

# A repair works these out again, and the triggers fill the counts as rows arrive. What undoes
# an edit is dropped, since it may describe pages that are lost.
_DERIVED = (*RECOUNTS, "frontier", "bands", "site_links", "unshared", "undo_steps")
_TYPES: dict[str, tuple[type, ...]] = {
    "INTEGER": (int,),
    "REAL": (int, float),
    "TEXT": (str,),
    "BLOB": (bytes,),
}
_HOST = re.compile(r"[^\s/]+")


class Header(NamedTuple):
    application_id: int
    user_version: int
    first_free_block: int


class Record(NamedTuple):
    """One stored row. ``rowid`` is None in an index, and in a table without rowids.

    A record that is not ``whole`` has only the values that lie before the damage.
    """

    rowid: int | None
    values: list[Value]
    whole: bool


class Node(NamedTuple):
    """A block of a b-tree. ``cells`` are the offsets of its records."""

    data: bytes
    kind: int
    children: list[int]
    cells: list[int]


class DatabaseFile:
    """Reads the blocks of a database as of the last commit in its write-ahead log."""

    def __init__(self, file: BinaryIO, log: BinaryIO | None) -> None:
        self._file, self._log = file, log
        start = _read(file, 0, _HEADER_SIZE)
        stated = int.from_bytes(start[16:18]) if start.startswith(_MAGIC) else 0
        self._size = stated if stated in _BLOCK_SIZES else _USUAL_BLOCK_SIZE
        self._logged = dict(self._commits(log)) if log else {}
        self.length = max([-(-os.fstat(file.fileno()).st_size // self._size), *self._logged])

    def header(self) -> Header | None:
        data = self._block(1)
        if len(data) < _HEADER_SIZE or not data.startswith(_MAGIC):
            return None
        return Header(*(int.from_bytes(data[at : at + 4]) for at in (68, 60, 32)))

    def free_blocks(self) -> set[int]:
        """Returns the unused blocks, which may still hold rows that were deleted."""
        free: set[int] = set()
        trunk = header.first_free_block if (header := self.header()) else 0
        while trunk and trunk not in free and len(data := self._block(trunk)) == self._size:
            free.add(trunk)
            trunk, count, *leaves = struct.unpack(f">{self._size // 4}I", data)
            if count > len(leaves):
                break
            free.update(leaves[:count])
        return free

    def node(self, number: int) -> Node | None:
        """Returns the block as a node, or None unless it looks like part of a b-tree."""
        data, start = self._block(number), _HEADER_SIZE if number == 1 else 0
        try:
            kind, count = struct.unpack_from(">B2xH", data, start)
            is_branch = kind in (_INDEX_BRANCH, _TABLE_BRANCH)
            if not (is_branch or kind in (_INDEX_LEAF, _TABLE_LEAF)):
                return None
            cells = list(struct.unpack_from(f">{count}H", data, start + (12 if is_branch else 8)))
        except struct.error:
            return None
        places = [*cells, start + 8] if is_branch else []
        children = [int.from_bytes(data[at : at + 4]) for at in places]
        return Node(data, kind, children, [] if kind == _TABLE_BRANCH else cells)

    def records(self, node: Node) -> Iterator[Record]:
        for offset in node.cells:
            try:
                yield self._record(node, offset + 4 * (node.kind == _INDEX_BRANCH))
            except _BAD_BYTES:
                yield Record(None, [], whole=False)

    def _record(self, node: Node, at: int) -> Record:
        length, at = _varint(node.data, at)
        rowid, most_local = None, (self._size - 12) * 64 // 255 - 23
        if node.kind == _TABLE_LEAF:
            rowid, at = _varint(node.data, at)
            rowid, most_local = rowid - (rowid >> 63 << 64), self._size - 35
        local = length
        if length > most_local:
            least_local = (self._size - 12) * 32 // 255 - 23
            local = least_local + (length - least_local) % (self._size - 4)
            local = local if local <= most_local else least_local
        payload = bytearray(node.data[at : at + local])
        following, passed = int.from_bytes(node.data[at + local : at + local + 4]), set()
        while len(payload) < length and following not in passed:
            passed.add(following)
            data = self._block(following)
            payload += data[4 : 4 + length - len(payload)]
            following = int.from_bytes(data[:4])
        values, end = _values(payload)
        return Record(rowid, values, whole=end == length)

    def _block(self, number: int) -> bytes:
        if self._log and number in self._logged:
            return _read(self._log, self._logged[number], self._size)
        return _read(self._file, (number - 1) * self._size, self._size) if number > 0 else b""

    def _commits(self, log: BinaryIO) -> Iterator[tuple[int, int]]:
        """Yields each committed block with its offset in the log, oldest first."""
        salt, pending = _read(log, 16, 8), []
        step = _FRAME_HEADER_SIZE + self._size
        for offset in range(_LOG_HEADER_SIZE, os.fstat(log.fileno()).st_size - step + 1, step):
            number, commit, frame_salt = struct.unpack(">II8s", _read(log, offset, 16))
            # Another salt marks a frame from before the log last started over.
            if frame_salt != salt:
                return
            pending.append((number, offset + _FRAME_HEADER_SIZE))
            if commit:
                yield from pending
                pending.clear()


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    try:
        return os.pread(file.fileno(), size, offset)
    except OSError:  # A bad sector.
        return b""


def _varint(data: bytes | bytearray, at: int) -> tuple[int, int]:
    """Returns the number at an offset, and the offset after it."""
    number = 0
    for place in range(at, at + 8):
        number = number << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return number, place + 1
    return number << 8 | data[at + 8], at + 9


def _values(payload: bytearray) -> tuple[list[Value], int | None]:
    """Returns the values up to the first bad one, and where they end if there is none."""
    header_end, at = _varint(payload, 0)
    values: list[Value] = []
    start = header_end
    while at < header_end:
        kind, at = _varint(payload, at)
        size = (kind - 12) // 2 if kind >= 12 else 8 if kind == 7 else _INTEGER_SIZES.get(kind, 0)
        if len(data := bytes(payload[start : start + size])) < size:
            return values, None
        try:
            values.append(_value(kind, data))
        except _BAD_BYTES:
            return values, None
        start += size
    return values, start


def _value(kind: int, data: bytes) -> Value:
    if kind >= 12:
        return data.decode() if kind % 2 else data
    if kind == 7:
        return float(struct.unpack(">d", data)[0])
    return int.from_bytes(data, signed=True) if kind in _INTEGER_SIZES else _CONSTANTS[kind]


class _Column(NamedTuple):
    name: str
    type: str
    is_required: bool
    place_in_key: int


@dataclass
class _Table:
    """A table of today. ``columns`` are in stored order, and a row may lack the last ``added``."""

    name: str
    columns: list[_Column]
    has_rowids: bool
    added: int

    def row(self, record: Record) -> dict[str, Value] | None:
        """Returns the row, or None unless the record is whole and fits the columns' types."""
        missing = len(self.columns) - len(record.values)
        is_of_kind = (record.rowid is not None) == self.has_rowids
        if not (record.whole and is_of_kind and 0 <= missing <= self.added):
            return None
        row: dict[str, Value] = {}
        for column, value in zip(self.columns, record.values, strict=False):
            if column is self._rowid:
                if value is not None:
                    return None
                row[column.name] = record.rowid
            elif _fits(value, column):
                row[column.name] = value
            else:
                return None
        return None if self.name == "meta" and not is_json(row["value"]) else row

    @cached_property
    def _rowid(self) -> _Column | None:
        key = [column for column in self.columns if column.place_in_key]
        return key[0] if self.has_rowids and [each.type for each in key] == ["INTEGER"] else None


@dataclass
class Recovered:
    """What a recovery could not save. ``incomplete`` names the tables that may have lost rows.

    ``cut_urls`` are those of the fetches of which only the start is left.
    """

    incomplete: set[str] = field(default_factory=set)
    cut_urls: set[str] = field(default_factory=set)


def recover_rows(
    file: DatabaseFile, db: sqlite3.Connection, on_progress: Callable[[int, int], None]
) -> Recovered:
    """Copies the file's readable rows into ``db``, a new collection inside a transaction."""
    return _Recovery(file, db, on_progress).run()


class _Recovery:
    """Follows each table from its root. A tree that has lost its root is known by its rows."""

    def __init__(
        self, file: DatabaseFile, db: sqlite3.Connection, on_progress: Callable[[int, int], None]
    ) -> None:
        self._file = file
        self._db = db
        self._on_progress = on_progress
        self._tables = {table.name: table for table in _tables_of(db)}
        self._passed: set[int] = set()
        self._free = file.free_blocks()
        self._found = Recovered()
        self._widest_page = 0

    def run(self) -> Recovered:
        roots, is_schema_whole = self._roots()
        for name, root in roots.items():
            blocks, is_whole = self._tree(root)
            if table := self._tables.get(name):
                if not is_whole:
                    self._found.incomplete.add(name)
                self._copy(table, blocks)
        rootless = set() if is_schema_whole else self._tables.keys() - roots.keys()
        if wanting := self._found.incomplete | rootless:
            self._adopt_strays([each for each in self._tables.values() if each.name in wanting])
        fill_in(self._db, self._version())
        return self._found

    def _roots(self) -> tuple[dict[str, int], bool]:
        """Returns the first block of each table and index, and whether the schema is whole."""
        blocks, is_whole = self._tree(1)
        if not is_whole:
            blocks += [
                number
                for number in self._strays()
                if any(map(_is_of_schema, self._records([number])))
            ]
            self._passed.update(blocks)
        roots: dict[str, int] = {}
        for record in self._records(blocks):
            match record.values:
                case ["table" | "index", str(name), str(), int(root), *_]:
                    roots.setdefault(name, root)
                case _:
                    is_whole &= record.whole
        return roots, is_whole

    def _tree(self, root: int) -> tuple[list[int], bool]:
        """Returns a tree's readable blocks, and whether those are all."""
        blocks, waiting, is_whole = [], [root], True
        while waiting:
            number = waiting.pop()
            if number in self._passed or (node := self._file.node(number)) is None:
                is_whole = False
                continue
            self._passed.add(number)
            blocks.append(number)
            waiting += reversed(node.children)
        return blocks, is_whole

    def _strays(self) -> Iterator[int]:
        for number in range(1, self._file.length + 1):
            if number not in self._passed and number not in self._free and self._file.node(number):
                yield number

    def _adopt_strays(self, tables: list[_Table]) -> None:
        for number in self._strays():
            records = list(self._records([number]))
            whole = [record for record in records if record.whole]
            fitting = [
                table
                for table in tables
                if (rows := list(filter(None, map(table.row, whole))))
                and len(rows) > len(whole) / 2
                and self._may_belong(table.name, rows)
            ]
            if len(fitting) == 1:
                self._copy(fitting[0], [number])
            else:
                self._found.incomplete.update(table.name for table in fitting)

    def _may_belong(self, table: str, rows: list[dict[str, Value]]) -> bool:
        """Tells apart the tables whose columns are alike."""
        keys = [next(iter(row.values())) for row in rows]
        if table in ("applied_labels", "blocked_urls"):
            query = """SELECT 1 FROM json_each(?) WHERE value IN (SELECT id FROM labels)
                OR EXISTS (SELECT 1 FROM pages WHERE pages.id = value AND counted)"""
            is_known = bool(self._db.execute(query, (json.dumps(keys),)).fetchone())
            return is_known == (table == "applied_labels")
        if table in ("blocked_sites", "traps"):
            return all(_HOST.fullmatch(str(key)) for key in keys) == (table == "blocked_sites")
        return True

    def _copy(self, table: _Table, blocks: list[int]) -> None:
        for record in self._records(blocks):
            if (row := table.row(record)) is None:
                self._found.incomplete.add(table.name)
                if table.name == "fetches" and len(record.values) > 2:
                    self._found.cut_urls.add(str(record.values[2]))
                continue
            if table.name == "pages":
                self._widest_page = max(self._widest_page, len(row))
                # Without a header, deleted rows can't be told from live ones. The last one stands.
                self._db.execute("DELETE FROM pages WHERE id = :id AND seq < :seq", row)
            self._db.execute(
                f"INSERT OR IGNORE INTO {table.name} ({', '.join(row)}) "
                f"VALUES ({', '.join('?' * len(row))})",
                list(row.values()),
            )

    def _records(self, blocks: Iterable[int]) -> Iterator[Record]:
        for number in blocks:
            self._on_progress(number, self._file.length)
            if node := self._file.node(number):
                yield from self._file.records(node)

    def _version(self) -> int:
        """Returns the header's format, or else the last whose pages were no wider than these."""
        if (
            header := self._file.header()
        ) and OLDEST_FORMAT <= header.user_version <= FORMAT_VERSION:
            return header.user_version
        missing = len(self._tables["pages"].columns) - self._widest_page
        versions = range(OLDEST_FORMAT, FORMAT_VERSION + 1)
        return max(
            (each for each in versions if columns_added("pages", each) >= missing),
            default=OLDEST_FORMAT,
        )


def _tables_of(db: sqlite3.Connection) -> Iterator[_Table]:
    query = "SELECT name, sql FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    for name, sql in db.execute(query).fetchall():
        if name not in _DERIVED:
            # This leaves out generated columns, as a stored record does.
            rows = db.execute('SELECT name, type, "notnull", pk FROM pragma_table_info(?)', (name,))
            columns = [_Column(*row) for row in rows]
            if without_rowids := sql.upper().endswith("WITHOUT ROWID"):
                columns.sort(key=lambda column: (not column.place_in_key, column.place_in_key))
            yield _Table(name, columns, not without_rowids, columns_added(name, OLDEST_FORMAT))


def _fits(value: Value, column: _Column) -> bool:
    if value is None:
        return not column.is_required
    is_zeroed = isinstance(value, str) and ZEROED.decode() in value
    return isinstance(value, _TYPES.get(column.type, object)) and not is_zeroed


def _is_of_schema(record: Record) -> bool:
    values = record.values
    return len(values) == 5 and values[0] in ("table", "index") and isinstance(values[3], int)

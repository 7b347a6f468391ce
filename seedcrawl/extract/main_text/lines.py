"""Gathers blocks into lines, and writes those as plain text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

from seedcrawl.extract.main_text.blocks import CELLS, MOST_COLUMNS, Block, Box

_MOST_BLOCKS_IN_A_CELL = 5
_LONGEST_CELL = 1200


@dataclass(slots=True, eq=False)
class Line:
    """One block, or the blocks of a row of ``table``. It is kept or left out as a whole.

    ``frame`` is the tag of what gives it its shape, and ``container`` its table or list.
    """

    blocks: list[Block]
    text: str
    size: int
    frame: str = ""
    container: Box | None = None
    table: Box | None = None

    @classmethod
    def of_block(cls, block: Block) -> Self:
        if (frame := block.frame) is None:
            return cls([block], block.text, block.size)
        container = frame.parent if frame.tag == "li" else None
        return cls([block], block.text, block.size, frame.tag, container)

    @classmethod
    def of_row(cls, blocks: list[Block], table: Box) -> Self:
        cells = by_column(blocks)
        texts = (" ".join([b.text for b in cells.get(n, ())]) for n in range(max(cells) + 1))
        text = "\t".join(texts).replace("\n", " ")
        return cls(blocks, text, sum(block.size for block in blocks), table.tag, table, table)


def lines_of(blocks: Sequence[Block]) -> list[Line]:
    """Makes one line of each row in a table of data, and one of every other block."""
    cells = {block: cell for block in blocks if block.frame and (cell := cell_of(block))}
    if not cells or not (tables := _tables_of_data(cells)):
        return list(map(Line.of_block, blocks))
    rows = {block: cell.parent for block, cell in cells.items() if _table(cell) in tables}
    lines: list[Line] = []
    for row, group in groupby(blocks, rows.get):
        run = list(group)
        if row and (table := _table(cells[run[0]])):
            lines.append(Line.of_row(run, table))
        else:
            lines += map(Line.of_block, run)
    return lines


def by_column(row: list[Block]) -> dict[int, list[Block]]:
    """A row's blocks, by their column."""
    return {cell.place: list(run) for cell, run in groupby(row, cell_of) if cell}


def plain_text(lines: Iterable[Line]) -> str:
    """Joins lines into text.

    Items and rows have a line each, and an empty line parts everything else.
    """
    parts: list[str] = []
    before = None
    for line in lines:
        parts += ("\n" if before and line.container is before else "\n\n", line.text)
        before = line.container
    return "".join(parts[1:])


def cell_of(block: Block) -> Box | None:
    """Returns the table cell that a block is in, if there is one."""
    frame = block.frame
    if frame is None or frame.tag in CELLS:
        return frame
    if frame.outer_frame is None:
        return None
    return next((up for up in block.box.frames() if up.tag in CELLS), None)


def _table(cell: Box) -> Box | None:
    """Returns a cell's table. The parser puts each cell in a row, and each row in a section."""
    section = cell.parent and cell.parent.parent
    return section and section.parent


def _tables_of_data(in_cells: dict[Block, Box]) -> set[Box | None]:
    """The tables that have rows and columns of short cells. The others lay out the page."""
    cells = Counter(in_cells.values())
    rows: defaultdict[Box | None, Counter[Box | None]] = defaultdict(Counter)
    layout = set()
    for cell, count in cells.items():
        rows[table := _table(cell)][cell.parent] += 1
        if count > _MOST_BLOCKS_IN_A_CELL or cell.place >= MOST_COLUMNS:
            layout.add(table)
    for table in filter(None, rows):
        layout.update(_table(up) for up in table.frames() if up.tag in CELLS)
    for block, within in in_cells.items():
        frame = block.frame
        if frame and (block.size > _LONGEST_CELL or frame.tag in ("pre", "h1", "h2")):
            layout.add(_table(within))
    return {t for t, widths in rows.items() if len(widths) > 1 < max(widths.values())} - layout

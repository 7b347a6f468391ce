"""Cuts Markdown into chunks of a bounded size, along its headings.

No chunk has text of two sections. A section that is too long is cut between its blocks, and a
block that is too long between its items, rows, lines or sentences. Every chunk is Markdown by
itself: a table's header and a listing's fences are repeated.
"""

import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from seedcrawl.extract.main_text.markdown import escape_line_start

Fits = Callable[[str], bool]
Wrap = Callable[[str], str]

_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark", {"html": False})

_NEWLINE = re.compile(r"\r\n?|\n")
_ITEM_MARKER = re.compile(r" {0,3}(?:[-+*]|\d{1,9}[.)]) ?")
_QUOTE_MARKER = re.compile(r"^ {0,3}> ?", re.MULTILINE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")
# An escape, a span of code, a link or emphasis, which a cut would spoil.
_SPAN = re.compile(
    r"\\[^\w\s]|(`{1,9})[^`\n]+\1|\[(?:\\.|[^\[\]\\\n])*\]\((?:\\.|[^\s()\\])*\)"
    r"|(\*{1,3})(?=\S)[^*\n]+\2"
)
_SENTENCE_END = r"""(?:[.!?…؟]["'”’)\]]?(?=\s)|[。！？।။።][」』”）]?)"""
# The places to cut prose, from the best to the worst.
_BREAKS = (
    re.compile(rf"{_SENTENCE_END} *\n"),
    re.compile(rf"{_SENTENCE_END}\s*"),
    re.compile(r"\n"),
    re.compile(r"[,;:،]\s+|[，、；：]"),
    re.compile(r"(?:\S*\s){1,40}|\S+\Z"),  # Single words would only take longer.
    re.compile(r"\s+|\u200b"),
)
_SHORTEST_RUN = 8
_LEAST_ROOM = "x" * 2 * _SHORTEST_RUN
_LONGEST_LABEL = 80
_DEEPEST = 12
_LINE_START = 120


class Chunk(NamedTuple):
    """A part of a text, with the headings that it is under, outermost first."""

    headings: tuple[str, ...]
    text: str


class _Block(NamedTuple):
    kind: str
    text: str
    level: int = 0
    """That of a heading."""


def chunks_of(markdown: str, size: int) -> Iterator[Chunk]:
    """Yields all of a text in chunks of at most ``size`` characters.

    A heading opens the first chunk of its section. One with nothing under it goes with the next.
    """
    cutter = _Cutter(size)
    path: list[tuple[int, str]] = []
    for headings, body in _sections(_blocks(markdown)):
        pieces, paths = [], []
        for heading in headings:
            path = [*(up for up in path if up[0] < heading.level), (heading.level, _title(heading))]
            for piece in cutter.cut(heading, cutter.fits):
                pieces.append(piece)
                paths.append(tuple(title for _, title in path if title))
        # The last of these may yet share a chunk with the body.
        runs = _runs(pieces, "\n\n", cutter.fits)
        yield from (Chunk(paths[b - 1], "\n\n".join(pieces[a:b])) for a, b in runs[:-1])
        opening = "\n\n".join(pieces[runs[-1][0] :]) if runs else ""
        for text in cutter.section(opening, body):
            yield Chunk(paths[-1] if paths else (), text)


def _sections(blocks: list[_Block]) -> Iterator[tuple[list[_Block], list[_Block]]]:
    """Yields each run of headings with the blocks that follow it."""
    headings: list[_Block] = []
    body: list[_Block] = []
    for block in blocks:
        if block.level and body:
            yield headings, body
            headings, body = [], []
        (headings if block.level else body).append(block)
    yield headings, body


def _blocks(markdown: str, depth: int = 0) -> list[_Block]:
    """Returns the outermost blocks, or at a ``depth`` of 1 a list's items. No line is left out."""
    lines = _NEWLINE.split(markdown)
    outline = "\n".join(map(_shortened, lines))
    tokens = [it for it in _BLOCKS.parse(outline) if it.level == depth and it.map]
    starts = [*(token.map[0] for token in tokens if token.map), len(lines)]
    # The definitions of links make no token.
    blocks = [_Block("paragraph", "\n".join(lines[: starts[0]]).strip())]
    blocks += [
        _Block(
            token.type.removesuffix("_open"),
            "\n".join(lines[start:end]).strip("\n"),
            int(token.tag[1]) if token.type == "heading_open" else 0,
        )
        for token, (start, end) in zip(tokens, pairwise(starts), strict=True)
    ]
    return [block for block in blocks if block.text.strip()]


def _shortened(line: str) -> str:
    """Drops the end of a long line of prose, since the parser spends time on every character."""
    is_prose = any(map(str.isalpha, line[:_LINE_START])) and "|" not in line and "```" not in line
    return line[:_LINE_START] if is_prose else line


def _title(heading: _Block) -> str:
    """Returns a heading's words, without markup."""
    parts = (part for token in _INLINE.parse(heading.text) for part in token.children or ())
    return "".join(part.content for part in parts).strip()


class _Cutter:
    """Cuts blocks into pieces that pass a test of their size.

    Inside a list or a quotation, the test counts the marks that will be put around the piece. A
    table or a listing that is no longer than ``size`` stays whole, even if it must go without them.
    """

    def __init__(self, size: int) -> None:
        self._size = size

    def fits(self, text: str) -> bool:
        return len(text) <= self._size

    def section(self, opening: str, body: list[_Block]) -> list[str]:
        """Returns the chunks of a section, with its headings kept beside their text if they can."""

        def opened(text: str) -> str:
            return f"{opening}\n\n{text}" if opening else text

        if not body:
            return [opening] if opening else []
        has_room = len(opening) <= self._size // 2
        first, *rest = self.cut(body[0], _within(self.fits, opened) if has_room else self.fits)
        head = [opened(first)] if self.fits(opened(first)) else [opening, first]
        rest += [piece for block in body[1:] for piece in self.cut(block, self.fits)]
        return _packed([*head, *rest], "\n\n", self.fits)

    def cut(self, block: _Block, fits: Fits, depth: int = 0) -> list[str]:
        """Returns one piece or more."""
        text = block.text
        if fits(text) or (block.kind in ("table", "fence") and self.fits(text)):
            return [text]
        match block.kind if depth < _DEEPEST else "":
            case "table":
                pieces = _cut_table(text, fits)
            case "fence":
                pieces = _cut_listing(text, fits)
            case "bullet_list" | "ordered_list":
                cuts = [self.cut(item, fits, depth) for item in _blocks(text, depth=1)]
                pieces = _packed_items(cuts, fits)
            case "list_item":
                pieces = self._cut_item(text, fits, depth)
            case "blockquote":
                inside = self._cut_inside(_QUOTE_MARKER.sub("", text), _quoted, fits, depth)
                pieces = [_quoted(it) if self.fits(_quoted(it)) else it for it in inside]
            case _:
                pieces = _cut_prose(text, fits)
        return pieces or [text.strip()[: self._size]]

    def _cut_item(self, item: str, fits: Fits, depth: int) -> list[str]:
        """Cuts a list's item. Only its first piece keeps the marker and the indentation."""
        if not (found := _ITEM_MARKER.match(item)):
            return _cut_prose(item, fits)
        marker, indent = found[0], " " * found.end()

        def marked(text: str) -> str:
            return marker + re.sub(r"\n(?=.)", f"\n{indent}", text)

        content = item.removeprefix(marker).replace(f"\n{indent}", "\n")
        if not (pieces := self._cut_inside(content, marked, fits, depth)):
            return []
        first = marked(pieces[0])
        return [first, *pieces[1:]] if self.fits(first) else [marker.strip(), *pieces]

    def _cut_inside(self, content: str, wrap: Wrap, fits: Fits, depth: int) -> list[str]:
        fits = _within(fits, wrap)
        pieces = [piece for it in _blocks(content) for piece in self.cut(it, fits, depth + 1)]
        return _packed(pieces, "\n\n", fits)


def _within(fits: Fits, wrap: Wrap) -> Fits:
    """Returns the test for a text that is yet to be wrapped, unless that leaves it no room."""
    return (lambda text: fits(wrap(text))) if fits(wrap(_LEAST_ROOM)) else fits


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))


def _packed_items(items: list[list[str]], fits: Fits) -> list[str]:
    """Joins the items that are whole into lists, around the pieces of those that are not."""
    packed: list[str] = []
    whole: list[str] = []
    for pieces in items:
        if len(pieces) == 1:
            whole += pieces
        else:
            packed += [*_packed(whole, "\n", fits), *pieces]
            whole = []
    return [*packed, *_packed(whole, "\n", fits)]


def _cut_table(table: str, fits: Fits) -> list[str]:
    """Cuts between rows. A row that is too long beside the header is written as labelled lines."""
    header, rule, *rows = table.split("\n")
    labels = _cells(header)

    def headed(text: str) -> str:
        return f"{header}\n{rule}\n{text}"

    pieces: list[str] = []
    if not rows or not fits(headed(rows[0])):
        pieces += _cut_prose(", ".join(filter(None, labels)), fits)
    for start, end in _runs(rows, "\n", lambda text: fits(headed(text))):
        if fits(part := headed("\n".join(rows[start:end]))):
            pieces.append(part)
        else:
            pieces += _cut_prose(_labelled(labels, _cells(rows[start])), fits)
    return pieces


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL_BORDER.split(row.strip().removeprefix("|"))]


def _labelled(labels: list[str], cells: list[str]) -> str:
    names = {n: f"{label}: " for n, label in enumerate(labels) if 0 < len(label) <= _LONGEST_LABEL}
    lines = (names.get(column, "") + cell for column, cell in enumerate(cells) if cell)
    return "  \n".join(map(escape_line_start, lines))


def _cut_listing(listing: str, fits: Fits) -> list[str]:
    """Cuts code between lines, and within a line only if that is too long by itself."""
    opening, *lines = listing.split("\n")
    fence = opening.strip()[0] * (len(opening.strip()) - len(opening.strip().lstrip("`~")))
    if lines and lines[-1].strip() == fence:
        lines.pop()

    def fenced(code: str) -> str:
        return f"{opening}\n{code}\n{fence}"

    if not fits(fenced(_LEAST_ROOM)):
        return _cut_prose("\n".join([opening.lstrip(" `~"), *lines]), fits)
    inside = _within(fits, fenced)
    parts = [part for line in lines for part in _cut_at(line, line, inside, _BREAKS[-1:])]
    return [fenced(code) for code in _packed(parts, "\n", inside) if code.strip()]


def _cut_prose(text: str, fits: Fits) -> list[str]:
    def hidden(span: re.Match[str]) -> str:
        return "x" * len(span[0]) if fits(f"\\{span[0]}.") else span[0]

    # A piece may need one escape, so that its first word does not start a list.
    pieces = _cut_at(text, _SPAN.sub(hidden, text), lambda it: fits(f"\\{it.strip()}"), _BREAKS)
    later = [escape_line_start(piece.strip()) for piece in pieces[1:]]
    return [piece for piece in (pieces[0].strip(), *later) if piece]


def _cut_at(text: str, outline: str, fits: Fits, breaks: Sequence[re.Pattern[str]]) -> list[str]:
    """Cuts at the best breaks that will do. ``outline`` is the text with its spans blotted out."""
    if fits(text):
        return [text]
    if not breaks:
        return _packed(list(_character_runs(text, fits)), "", fits)
    ends = sorted({0, len(text), *(found.end() for found in breaks[0].finditer(outline))})
    parts = (_cut_at(text[a:b], outline[a:b], fits, breaks[1:]) for a, b in pairwise(ends))
    return _packed([piece for part in parts for piece in part], "", fits)


def _character_runs(text: str, fits: Fits) -> Iterator[str]:
    """Yields a text without breaks in short runs, which keep spans, escapes and accents whole."""
    start = 0
    while start < len(text):
        span = _SPAN.match(text, start)
        end = span.end() if span and fits(span[0]) else start + 1
        while end < min(len(text), start + len(_LEAST_ROOM) - 1) and (
            unicodedata.category(text[end]).startswith("M")
            or text[end - 1] in "\\\u200d"
            or (end < start + _SHORTEST_RUN and text[end] not in "[`*")
        ):
            end += 1
        yield text[start:end]
        start = end


def _packed(pieces: Sequence[str], glue: str, fits: Fits) -> list[str]:
    return [glue.join(pieces[start:end]) for start, end in _runs(pieces, glue, fits)]


def _runs(pieces: Sequence[str], glue: str, fits: Fits) -> list[tuple[int, int]]:
    """Joins neighbours until no two more would fit together. Returns each run's start and end.

    Filling chunks from the top would let one new sentence move every later cut. So the joints are
    tried in an order that their own text decides, and an edit moves only the cuts near it.
    """

    def turn(joint: int) -> tuple[bool, bool, int, int]:
        before, after = pieces[joint - 1].rstrip(), pieces[joint]
        belongs = before.endswith((":", "：", "{")) or after.lstrip().startswith(("}", ")"))
        # Code is best cut after an empty line, and else where it is least indented.
        indent = len(after) - len(after.lstrip())
        return not before, not belongs, -indent, zlib.crc32(after[:64].encode(errors="replace"))

    end_of = {start: start + 1 for start in range(len(pieces))}
    start_of = {end: start for start, end in end_of.items()}
    texts = list(pieces)
    for joint in sorted(range(1, len(pieces)), key=turn):
        start = start_of[joint]
        if fits(joined := texts[start] + glue + texts[joint]):
            texts[start], texts[joint] = joined, ""
            end_of[start] = end_of.pop(joint)
            start_of[end_of[start]] = start
    return list(end_of.items())

"""Writes lines as Markdown: CommonMark, with GitHub's tables."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby

from seedcrawl.extract.main_text.blocks import (
    HEADINGS,
    LINE_BREAK,
    Block,
    Box,
    Style,
    number_in,
    single_spaced,
)
from seedcrawl.extract.main_text.lines import Line, by_column, cell_of

# What lies beyond either end of a text is unknown, so a mark there counts as one that could act.
_INLINE = re.compile(
    r"""
    (?P<harmless>
        (?<=[^\W_]) _+ (?=[^\W_])       # snake_case
      | (?<=[ ]) [*_] (?=[ ])           # 2 * 3
      | \[ [0-9]+ \] (?=[^(\[:])        # a citation that nothing makes a link
    )
    | [*_`\[\]]
    | \\ (?![^\W_]|[ ])
    | < (?=[A-Za-z/!?]|[^ <>]*@|\Z)     # a tag, or an address
    | & (?=\#?[A-Za-z0-9]+;)
    | (?<![ ]) ~                        # could end a deletion
    | (?<![^ ]) \# (?=\#*[ \t]*\Z)      # could close a heading
    """,
    re.VERBOSE,
)
_MARKS = re.compile(r"[*_`\[\]\\<&~#]")
_BLOCK_START = re.compile(
    r"""
      [0-9]{1,9} (?=[.)](?:[ \t]|\Z))   # the mark after the number is what gets escaped
    | (?= > | ~~~ | (?:\#{1,6}|[-+*])(?:[ \t]|\Z) )
    | (?= [-=_*|:][-=_*|:\s]*\Z )       # a rule, a heading's underline or a table's second row
    """,
    re.VERBOSE,
)

Resolve = Callable[[str], str | None]

_NESTING = frozenset(("li", "blockquote"))
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight)-(?!default|none)([\w+#]{1,20})")
_BACKTICKS = re.compile("`+")
_UNSAFE_IN_URL = re.compile(r"[()\\&](?:(?<!&)|(?=#?\w+;))")
_PLAIN_FRAGMENT = re.compile(r"[\w.:%/=-]{1,200}")
_ROOM_FOR_LINKS = 2_000_000


def markdown(lines: Iterable[Line], resolve: Resolve) -> str:
    """Returns the lines as Markdown. ``resolve`` turns a link's reference into its URL."""
    links = _Links(resolve)
    written: list[str] = []
    started: set[Box] = set()
    before: list[Box] = []
    numbers: dict[Box | None, int] = {}
    for _, run in groupby(lines, lambda line: line.table or line.blocks[0]):
        rows = list(run)
        table, box = rows[0].table, rows[0].blocks[0].box
        body = _as_table(rows, links) if table else _as_block(rows[0].blocks[0], links)
        around = [up for up in reversed((table or box).frames()) if up.tag in _NESTING]
        if not around:
            written += ["", *body] if written else body
            before = []
            continue
        first = rest = gap = ""
        for frame in around:
            if frame.tag == "blockquote":
                first, rest = first + "> ", rest + "> "
            else:
                marker = _marker(frame, numbers, is_new=frame not in started)
                first += " " * len(marker) if frame in started else marker
                rest += " " * len(marker)
            gap = rest if frame in started else gap
        if written and not _continues_a_list(around, before, started):
            written.append(gap.rstrip())
        written.append(first + body[0])
        written += [rest + line if line else rest.rstrip() for line in body[1:]]
        started.update(before := around)
    return "\n".join(written)


def plain_as_markdown(text: str) -> str:
    """Markdown that shows a plain text, with its paragraphs and line breaks."""
    lines = (escape_line_start(escape_inline(line.strip())) for line in text.splitlines())
    paragraphs = re.split(r"\n{2,}", "\n".join(lines).strip())
    return "\n\n".join(paragraph.replace("\n", "  \n") for paragraph in paragraphs)


def escape_inline(text: str) -> str:
    """Escapes the characters that could be read as markup anywhere in a line.

    Two are left to the caller, who knows the place: ``|`` in a table's cell, and a ``!`` just
    before a link.
    """
    if not _MARKS.search(text):
        return text
    return _INLINE.sub(lambda match: match["harmless"] or f"\\{match[0]}", text)


def escape_line_start(line: str) -> str:
    """Keeps a line that has been through ``escape_inline`` from starting a block.

    Its indentation goes, since that would make it code.
    """
    line = line.lstrip(" \t")
    if start := _BLOCK_START.match(line):
        return f"{start[0]}\\{line[start.end() :]}"
    return line


class _Links:
    """Writes the addresses of one page's links, until they have taken up their room.

    One link around many blocks is written again for each.
    """

    def __init__(self, resolve: Resolve) -> None:
        self._resolve = resolve
        self._known: dict[str | None, str | None] = {None: None}
        self._room = _ROOM_FOR_LINKS

    def address(self, href: str | None) -> str | None:
        if href not in self._known:
            self._known[href] = href and self._address(href)
        return self._known[href] if self._room > 0 else None

    def around(self, text: str, address: str) -> str:
        self._room -= len(address)
        return _wrapped(text, "[", f"]({address})")

    def _address(self, href: str) -> str | None:
        if href.startswith("#") or not (url := self._resolve(href)):
            return None
        if (fragment := href.partition("#")[2]) and _PLAIN_FRAGMENT.fullmatch(fragment):
            url = f"{url}#{fragment}"
        return _UNSAFE_IN_URL.sub(lambda unsafe: f"\\{unsafe[0]}", url)


def _continues_a_list(around: list[Box], before: list[Box], started: set[Box]) -> bool:
    """Whether a new item follows one of its list, so that no empty line need part them."""
    if (item := around[-1]).tag != "li" or item in started:
        return False
    opens_a_bulleted_one = around[:-1] == before and not _is_numbered(item)
    is_nested = bool(before) and before[-1].tag == "li"
    return (is_nested and opens_a_bulleted_one) or any(up.parent is item.parent for up in before)


def _is_numbered(item: Box) -> bool:
    return item.parent is not None and item.parent.tag == "ol"


def _marker(item: Box, numbers: dict[Box | None, int], *, is_new: bool) -> str:
    if not (item.parent and _is_numbered(item)):
        return "- "
    if is_new:
        if "value" in (attributes := item.node.attributes):
            numbers[item.parent] = number_in(attributes, "value")
        elif item.parent in numbers:
            numbers[item.parent] += 1
        else:
            numbers[item.parent] = number_in(item.parent.node.attributes, "start") + item.place
    return f"{numbers[item.parent]}. "


def _as_block(block: Block, links: _Links) -> list[str]:
    frame = block.frame
    is_listing = "\n" in block.text and all(
        style.code for text, style in block.pieces if text.strip()
    )
    if is_listing or (frame and frame.tag == "pre"):
        fence = _fence(block.text, 3)
        return [fence + _language(block, frame or block.box), *block.text.split("\n"), fence]
    if frame and frame.tag in HEADINGS:
        return ["#" * int(frame.tag[1]) + " " + " ".join(_inline(block, links, bold=False))]
    return "  \n".join(map(escape_line_start, _inline(block, links))).split("\n")


def _language(block: Block, pre: Box) -> str:
    """Returns the programming language of a block of code, or an empty string.

    Highlighters name it on the code element, the pre element or a wrapper.
    """
    names, box = block.pieces[0][1].names, pre
    for _ in range(3):
        names, box = f"{names} {box.names}", box.parent or box
    return found[1] if (found := _LANGUAGE.search(names)) else ""


def _fence(code: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in _BACKTICKS.findall(code))])


def _inline(block: Block, links: _Links, *, bold: bool = True) -> list[str]:
    """The block's lines, with their links, code and emphasis."""
    is_linked = is_emphasised = False
    for _, style in block.pieces:
        is_linked = is_linked or bool(style.href)
        is_emphasised = is_emphasised or style.bold or style.italic or style.code
    if not (is_linked or is_emphasised):
        return list(map(escape_inline, block.text.split("\n")))
    parts: list[str] = []
    for url, pieces in groupby(block.pieces, lambda piece: links.address(piece[1].href)):
        if is_emphasised:
            text = _emphasised(pieces, bold=bold)
        else:
            text = escape_inline("".join([text for text, _ in pieces]))
        if url and text.replace(LINE_BREAK, "").strip():
            if parts and parts[-1].endswith("!"):
                parts[-1] = f"{parts[-1][:-1]}\\!"
            text = links.around(text, url)
        parts.append(text)
    return list(filter(None, map(single_spaced, "".join(parts).split(LINE_BREAK))))


def _emphasised(pieces: Iterable[tuple[str, Style]], *, bold: bool) -> str:
    def mark(piece: tuple[str, Style]) -> str:
        style = piece[1]
        return "`" if style.code else "**" * (style.bold and bold) + "*" * style.italic

    runs = [(key, "".join([text for text, _ in run])) for key, run in groupby(pieces, mark)]
    parts: list[str] = []
    plain: list[str] = []
    for number, (key, text) in enumerate(runs):
        text = text.replace(LINE_BREAK, " ") if key == "`" else text
        # Two spans that touch would run their marks together.
        is_free = key and text.strip() and (plain or not parts or _is_space(parts[-1][-1]))
        after = runs[number + 1][1][:1] if number + 1 < len(runs) else ""
        if is_free and key == "`":
            fence = _fence(text, 1)
            pad = " " * (len(fence) > 1)
            marked = _wrapped(text, fence + pad, pad + fence)
        elif is_free and _can_be_emphasised("".join(plain[-1:])[-1:], text, after):
            marked = _wrapped(escape_inline(text), key, key)
        else:
            plain += [text] if text else []
            continue
        parts += [escape_inline("".join(plain)), marked]
        plain = []
    return "".join([*parts, escape_inline("".join(plain))])


def _can_be_emphasised(before: str, text: str, after: str) -> bool:
    """Whether stars around the text would be read as emphasis.

    Beside punctuation, a star counts only with a space on its other side.
    """
    opens = text[0].isalnum() or _is_space(text[0]) or _is_space(before)
    closes = text[-1].isalnum() or _is_space(text[-1]) or _is_space(after)
    return opens and closes and LINE_BREAK not in text


def _is_space(character: str) -> bool:
    return character == LINE_BREAK or not character.strip()


def _wrapped(text: str, opening: str, closing: str) -> str:
    """Puts marks around a text. White space at either end stays outside them."""
    spaced = text.replace(LINE_BREAK, " ")
    start, end = len(spaced) - len(spaced.lstrip()), len(spaced.rstrip())
    return f"{text[:start]}{opening}{text[start:end]}{closing}{text[end:]}"


def _as_table(rows: list[Line], links: _Links) -> list[str]:
    def cell(blocks: list[Block]) -> str:
        return " ".join(line for b in blocks for line in _inline(b, links)).replace("|", "\\|")

    grid = [{n: cell(blocks) for n, blocks in by_column(row.blocks).items()} for row in rows]
    width = max(max(row) for row in grid) + 1
    first = filter(None, map(cell_of, rows[0].blocks))
    if not all(box.tag == "th" or _is_in_head(box) for box in first):
        grid.insert(0, {})
    grid.insert(1, dict.fromkeys(range(width), "---"))
    return ["| " + " | ".join(row.get(n, "") for n in range(width)) + " |" for row in grid]


def _is_in_head(cell: Box) -> bool:
    return bool(cell.parent and cell.parent.parent and cell.parent.parent.tag == "thead")

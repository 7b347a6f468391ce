"""Cuts a document into blocks: the runs of text between its block-level elements.

Nothing that a page says is left out here. Being hidden, or in a menu, is only noted.
"""

import re
import sys
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
CELLS = frozenset(("td", "th"))
SHORTEST_PROSE = 80
MOST_COLUMNS = 40

Attributes = dict[str, str | None]

_INLINE_TAGS = """a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd label mark
    math nobr picture q rb ruby s samp small span strike strong sub sup time tt u var"""
_INLINE = frozenset(_INLINE_TAGS.split())
_LONGEST_NAMES = 300

_BOLD, _ITALIC, _CODE = ("b", "strong"), ("em", "i"), ("code", "kbd", "samp", "tt")
_EMPHASES = frozenset(_BOLD + _ITALIC + _CODE)
_STANDS_ALONE = frozenset(("a", "button", "label", "span", "time"))
_STRUCK = frozenset(("s", "del", "strike", "ins"))
# Icons spelt as words, labels for screen readers, the second copy of a formula, line numbers.
_NOT_SHOWN = re.compile(
    r" (?:material-(?:icons|symbols)\S*|sr-only|visually-?hidden|screen-reader-text"
    r"|katex-html|mw-editsection|linenos) "
)
_PERMALINKS = frozenset("¶#§🔗\u200b")

_NOT_TEXT_TAGS = """-comment script style svg select datalist textarea iframe noembed noframes
    title meta link audio video canvas rt rtc rp annotation annotation-xml source wbr"""
_NOT_TEXT = frozenset(_NOT_TEXT_TAGS.split())
_BLOCK_TAGS = """address article aside blockquote body caption center dd details
    dialog dir div dl dt fieldset figcaption figure footer form header hgroup legend li main menu
    nav ol p pre search section summary table tbody td tfoot th thead tr ul"""
_BLOCK_LEVEL = HEADINGS.union(_BLOCK_TAGS.split())
_FRAMES = HEADINGS | {"blockquote", "li", "pre", *CELLS}
_MENUS, _HOLDS_TEXT = frozenset(("nav", "header", "footer")), frozenset(("main", "table"))
_MOST_FRAMES = 8
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_NAMING = ("id", "role", "itemprop", "itemtype", "aria-label", "data-testid")
_TELLING = frozenset((*_NAMING, "hidden", "aria-hidden", "style"))
_WIDE = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]")
LINE_BREAK = "\x00"
"""Stands for ``<br>`` among a block's pieces. The parser lets no such character through."""


@dataclass(slots=True)
class Style:
    """How a piece of text is set. ``names`` are those of the inline elements around it."""

    href: str | None = None
    bold: bool = False
    italic: bool = False
    code: bool = False
    names: str = ""

    def inside(self, tag: str, classes: str, href: str | None) -> "Style":
        names = f"{tag} {classes} {self.names}"[:_LONGEST_NAMES]
        if tag not in _EMPHASES:
            return Style(href, self.bold, self.italic, self.code, names)
        bold, italic = self.bold or tag in _BOLD, self.italic or tag in _ITALIC
        return Style(href, bold, italic, self.code or tag in _CODE, names)


@dataclass(slots=True, eq=False)
class Box:
    """A block-level element. ``names`` has its classes, id, role and the like.

    It holds the blocks whose numbers run from ``start`` up to ``end``. ``place`` counts the boxes
    before it in its parent, and so is a cell's column. A frame is a box that gives text a shape: a
    heading, item, cell, quotation or code. ``outer_frame`` is the nearest one around this box.
    In a table, ``tall`` has the row at which each column is free of a cell from above.
    """

    tag: str
    parent: "Box | None"
    node: LexborNode
    names: str
    hidden: bool = False
    in_menu: bool = False
    start: int = 0
    place: int = 0
    outer_frame: "Box | None" = None
    end: int = sys.maxsize
    children: int = 0
    tall: dict[int, int] | None = None

    def frames(self) -> list["Box"]:
        """The nearest frames, itself included, from the inside out."""
        frames: list[Box] = []
        frame = self if self.tag in _FRAMES else self.outer_frame
        while frame and len(frames) < _MOST_FRAMES:
            frames.append(frame)
            frame = frame.outer_frame
        return frames


@dataclass(slots=True, eq=False)
class Block:
    """A run of text. ``linked`` is the part of its ``size`` that is in links.

    ``frame`` is the nearest frame around it. ``pictures`` and ``fields`` count those since the
    block before it.
    """

    number: int
    box: Box
    frame: Box | None
    text: str
    pieces: list[tuple[str, Style]]
    size: int
    linked: float
    pictures: int
    fields: int
    is_prose: bool


def blocks_of(tree: LexborHTMLParser) -> list[Block]:
    """The blocks of a document's body, in reading order."""
    return _Cutter(tree, tree.root).cut(tree.body) if tree.root else []


def size_of(text: str) -> int:
    """A text's length, where a Chinese, Japanese or Korean character counts as three letters."""
    return len(text) if text.isascii() else len(text) + 2 * _WIDE.subn("", text)[1]


def single_spaced(text: str) -> str:
    """The text's words, with one space between each two."""
    text = text.strip()
    # No other white space is printable, and this test costs much less than splitting.
    return text if text.isprintable() and "  " not in text else " ".join(text.split())


def number_in(attributes: Attributes, name: str) -> int:
    """Returns an attribute's value as a number of at least 1, which is also the default."""
    value = attributes.get(name) or ""
    return max(1, int(value)) if value.isdecimal() and len(value) < 7 else 1


# The first child of an element that was entered, the style inside it, and its box if any.
_Opened = tuple[LexborNode | None, Style, Box | None]


class _Cutter:
    """Walks a document once, without recursion, and collects its blocks."""

    def __init__(self, tree: LexborHTMLParser, root: LexborNode) -> None:
        self._tree = tree
        self._blocks: list[Block] = []
        self._pieces: list[tuple[str, Style]] = []
        self._box = Box("html", None, root, "")
        self._pictures = self._fields = 0
        self._pre: Box | None = None
        self._filled: set[str] = set()

    def cut(self, node: LexborNode | None) -> list[Block]:
        # Each entry is an open element: what follows it, the style around it, and its box if any.
        stack: list[tuple[LexborNode | None, Style, Box | None]] = []
        pieces, style = self._pieces, Style()
        while node is not None:
            following = node.next
            if node.is_text_node:
                if pieces or self._pre or not node.is_empty_text_node:
                    self._add(node.text_content or "", style)
            elif (tag := node.tag or "-comment") not in _NOT_TEXT:
                if (child := node.first_child) is None:
                    opened = self._empty(node, tag, style)
                # Buttons, noscript and custom elements are inline only in a sentence.
                elif tag not in _BLOCK_LEVEL and (
                    tag in _INLINE or pieces or self._pre or _is_text(following)
                ):
                    opened = self._open_inline(node, child, tag, style)
                else:
                    opened = self._open_box(node, child, tag, style)
                if opened:
                    stack.append((following, style, opened[2]))
                    following, style, _ = opened
            node = following
            while node is None and stack:
                node, style, box = stack.pop()
                if box is not None:
                    self._close(box)
        return self._blocks

    def _add(self, text: str, style: Style) -> None:
        pieces = self._pieces
        if pieces and pieces[-1][1] is not style and text[:1].isdigit():
            text = _mark_after(*pieces[-1]) + text
        pieces.append((text, style))

    def _open_inline(
        self, node: LexborNode, child: LexborNode, tag: str, style: Style
    ) -> _Opened | None:
        """Opens an element, unless what it holds is no part of the sentence."""
        attributes, pieces = node.attributes, self._pieces
        classes, href = attributes.get("class") or "", attributes.get("href", style.href)
        if classes and _is_not_shown(classes[:_LONGEST_NAMES]):
            return None
        if href and href[0] == "#" and "href" in attributes and _is_permalink(node, child):
            return None
        if pieces and not style.code and (mark := _mark_before(node, tag, pieces[-1][0])):
            pieces.append((mark, style))
        return child, style.inside(tag, classes, href if tag == "a" else style.href), None

    def _open_box(
        self, node: LexborNode, child: LexborNode, tag: str, style: Style
    ) -> _Opened | None:
        parent, attributes = self._box, node.attributes
        names, hidden = attributes.get("class") or "", False
        if not _TELLING.isdisjoint(attributes):
            names, hidden = _all_names(attributes), _is_hidden(attributes)
            if hidden and self._is_shown_elsewhere(node):
                return None
        if self._pieces:
            self._end_line(style)
        names = names[:_LONGEST_NAMES]
        # A header that is never closed holds the rest of the page.
        in_menu = tag not in _HOLDS_TEXT and (
            parent.in_menu or tag in _MENUS or (tag == "ul" and ("menu" in names or "nav" in names))
        )
        frame = parent if parent.tag in _FRAMES else parent.outer_frame
        start, place = len(self._blocks), parent.children
        box = Box(tag, parent, node, names, hidden, in_menu, start, place, frame)
        if tag not in CELLS:
            parent.children += 1
        elif names == "linenos":
            return None
        else:
            box.place = _place_cell(parent, attributes)
        if tag == "pre" and not self._pre:
            self._pre, style = box, replace(style, code=True)
        self._box = box
        return child, style, box

    def _close(self, box: Box) -> None:
        if self._pre is None or self._pre is box:
            if self._pieces:
                self._end_block()
            self._pre = None
        else:
            self._end_line(Style(code=True))
        box.end = len(self._blocks)
        self._box = box.parent or box

    @cached_property
    def _streamed(self) -> dict[str, LexborNode]:
        return _streamed_parts(self._tree)

    def _is_shown_elsewhere(self, node: LexborNode) -> bool:
        name = node.id or ""
        part = name.startswith("S:") and self._streamed.get(name[1:])
        return bool(part and part.mem_id == node.mem_id)

    def _template(self, node: LexborNode, style: Style) -> _Opened | None:
        """Opens a template if it is a shadow root or holds a streamed part's place.

        Any other template shows nothing.
        """
        if (key := (node.id or "")[1:]) in self._streamed and key not in self._filled:
            self._filled.add(key)
            return self._streamed[key].first_child, style, None
        if "shadowrootmode" in node.attrs and (fragments := node.template_fragments()):
            return fragments[0].first_child, style, None
        return None

    def _empty(self, node: LexborNode, tag: str, style: Style) -> _Opened | None:
        """Handles an element with no children. A template's content is kept apart from those."""
        if tag == "template":
            return self._template(node, style)
        pieces = self._pieces
        if tag == "img":
            self._pictures += 1
            if pieces and "emoji" in (node.attrs.get("class") or ""):
                emoji = node.attrs.get("alt") or ""
                pieces.append(("" if emoji.isascii() else emoji[:20], style))
        elif tag == "input":
            self._fields += 1
        elif tag == "br" and self._pre:
            pieces.append(("\n", style))
        elif tag == "br" and pieces:
            # Two in a row part paragraphs.
            if "".join([text for text, _ in pieces[-2:]]).rstrip().endswith(LINE_BREAK):
                self._end_block()
            else:
                pieces.append((LINE_BREAK, style))
        elif tag in _BLOCK_LEVEL or tag == "hr":
            self._end_line(style)
            if tag in CELLS:
                _place_cell(self._box, node.attributes)
        return None

    def _end_line(self, style: Style) -> None:
        """Ends the block, or only the line in preformatted text, which is always one block."""
        if not self._pre:
            if self._pieces:
                self._end_block()
        elif self._pieces and not self._pieces[-1][0].endswith("\n"):
            self._pieces.append(("\n", style))

    def _end_block(self) -> None:
        pieces = self._pieces.copy()
        self._pieces.clear()
        if len(pieces) == 1:
            text, share = pieces[0][0], float(pieces[0][1].href is not None)
        else:
            text, share = _joined(pieces)
        if self._pre:
            text = text.strip("\n").rstrip()
        elif LINE_BREAK in text:
            text = "\n".join(filter(None, map(single_spaced, text.split(LINE_BREAK))))
        else:
            text = single_spaced(text)
        if text.strip("\u200b\ufeff"):
            box, size = self._box, size_of(text)
            linked = size * share
            block = Block(
                len(self._blocks),
                box,
                box if box.tag in _FRAMES else box.outer_frame,
                text,
                pieces,
                size,
                linked,
                self._pictures,
                self._fields,
                size - linked >= SHORTEST_PROSE,
            )
            self._blocks.append(block)
            self._pictures = self._fields = 0


def _is_permalink(link: LexborNode, child: LexborNode) -> bool:
    """Whether a link into the page holds only a mark, such as a heading's ¶."""
    if child.next:
        return False
    is_mark = (child.text_content or "").strip() in _PERMALINKS
    return is_mark and not _first_character(link.next, strip=True).isdigit()


@lru_cache(maxsize=5000)
def _is_not_shown(names: str) -> bool:
    return _NOT_SHOWN.search(f" {single_spaced(names)} ") is not None


def _is_text(node: LexborNode | None) -> bool:
    return node is not None and node.is_text_node and not node.is_empty_text_node


def _mark_before(node: LexborNode, tag: str, before: str) -> str:
    """What to put between an element and the text that it touches, where only layout parts them."""
    last = before[-1:]
    if last.isspace() or (previous := node.prev) is None:
        return ""
    if tag.startswith("m") and node.parent and node.parent.tag in ("mfrac", "msup"):
        return "/" if node.parent.tag == "mfrac" else "^"
    if last.isdigit() and (tag == "sup" or tag in _STRUCK or previous.tag in _STRUCK):
        first = _first_character(node)
        return "^" * first.isdigit() if tag == "sup" else " " * (not first.isspace())
    if tag not in _STANDS_ALONE or previous.tag not in _STANDS_ALONE:
        return ""
    first = _first_character(node)
    starts_a_word = first.isupper() and not last.isupper() and last not in "([“‘\"'/-._"
    return " " * (
        (starts_a_word and len(before) > 1)
        or (first != "" and first in "$€£0123456789" and last.islower())
        or (tag == previous.tag == "a" and first.isalnum() and first < "\u0e00")
    )


def _mark_after(before: str, style: Style) -> str:
    """A space between a struck-out number, whose style this is, and the one that replaces it."""
    return " " * (before[-1:].isdigit() and style.names.partition(" ")[0] in _STRUCK)


def _first_character(node: LexborNode | None, *, strip: bool = False) -> str:
    for _ in range(4):
        if node is None or node.is_text_node:
            break
        node = node.first_child
    text = (node and node.text_content) or ""
    return (text.lstrip() if strip else text)[:1]


def _joined(pieces: list[tuple[str, Style]]) -> tuple[str, float]:
    """The text of the pieces, and the share of it that is in links."""
    texts, linked, total = [], 0, 0
    for text, style in pieces:
        texts.append(text)
        total += (length := len(text.strip()))
        if style.href is not None:
            linked += length
    return "".join(texts), linked and linked / total


def _all_names(attributes: Attributes) -> str:
    return " ".join([*filter(None, map(attributes.get, _NAMING)), attributes.get("class") or ""])


def _is_hidden(attributes: Attributes) -> bool:
    if "hidden" in attributes or attributes.get("aria-hidden") == "true":
        return True
    return bool((css := attributes.get("style")) and _HIDING_STYLE.search(css))


def _place_cell(row: Box, attributes: Attributes) -> int:
    """Returns the cell's column. A cell that spans rows moves those below it to the right."""
    section = row.parent or row
    tall = section.tall = section.tall or {}
    column = row.children
    while tall.get(column, 0) > row.place:
        column += 1
    row.children = column + min(number_in(attributes, "colspan"), MOST_COLUMNS)
    if (rows := number_in(attributes, "rowspan")) > 1 and column < MOST_COLUMNS:
        tall.update(dict.fromkeys(range(column, row.children), row.place + rows))
    return column


def _streamed_parts(tree: LexborHTMLParser) -> dict[str, LexborNode]:
    """What React sent late, in a hidden element, by the id of the place that its script fills."""
    parts = {(node.id or "")[1:]: node for node in tree.css('div[hidden][id^="S:"]')}
    if not parts:
        return parts
    places = {(node.id or "")[1:] for node in tree.css("template[id]")}
    return {key: node for key, node in parts.items() if key in places}

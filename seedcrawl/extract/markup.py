"""What a document's markup tells besides its text, such as hidden text and scripted redirects."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Self

from selectolax.lexbor import LexborHTMLParser, LexborNode

from seedcrawl.core.page import PageMarkup
from seedcrawl.core.urls import web_url
from seedcrawl.extract.main_text.blocks import Block, Box
from seedcrawl.extract.main_text.lines import lines_of
from seedcrawl.extract.metadata.json_ld import LinkedData, type_names

_HIDING = re.compile(
    r"""(?<![\w-])(?:
        display:none | visibility:hidden | opacity:0(?![.\d]) | color:transparent
        | (?:font-size|height|max-height):[01](?:px|pt)?(?![\w.%])
        | (?:left|top|text-indent|margin-left|margin-top):-\d{3}
    )""",
    re.VERBOSE,
)
_WHITE_TEXT = re.compile(r"(?<![\w-])color:(?:white|#fff(?:fff)?)\b")
_WHITE_GROUND = re.compile(r"background(?:-color)?:(?:white|#fff)")
_SIMPLE_SELECTOR = re.compile(r"(?:[a-z]+[1-6]?)?[.#][A-Za-z_][\w-]*", re.ASCII)
_CONTROLS = frozenset(
    ("a", "button", "form", "label", "nav", "script", "select", "style", "svg", "table")
)
_LONGEST_STYLES = 4000
_MOST_SELECTORS = 8
_MOST_NODES = 300
_ENOUGH_TEXT = 20_000

_MOST_ANCESTORS = 30
_MOST_NODES_INSIDE = 120
LONGEST_RUN = 1000
NO_TEXT = frozenset(("script", "style", "svg", "template", "noscript", "button", "select", "rt"))
_APART = frozenset(("br", "div", "p", "li", "small"))
_NOT_SHOWN = re.compile(r"headerlink|sr-only|screen-?reader|visually-?hidden|editsection")

_LONGEST_SCRIPT = 2000
_JOINED_STRINGS = re.compile(r"""["']\s*\+\s*["']""")
_GOING = re.compile(
    r"""\blocation(?:(?:\.href)?\s*=|\.(?:replace|assign)\s*\()\s*(?:["']([^"'\s]+)|(\w+))"""
)
# What waits for a click or a condition is navigation, unless it asks who the visitor is.
_WAITING = re.compile(r"click|submit|change|\bif\s*\(|\bfunction\s+\w", re.IGNORECASE)
_SNIFFING = re.compile(r"referrer|userAgent")

# Narrower than the roles in ``groups``, which match any part of a name, such as "post-footer". The
# more prose counts as small print, the sooner a badly read page is taken for a block page.
_SMALL_PRINT = re.compile(
    r"(?:^|\s)(?:(?:site|main|page|global)[-_]?)?(?:footer|contentinfo|cookie|consent|onetrust)",
    re.IGNORECASE,
)
_MOST_LEVELS = 12


@dataclass(frozen=True, slots=True, kw_only=True)
class Markup:
    """A parsed document, as ``core.page.ParsedMarkup`` describes it.

    Its methods work nothing out until they are called.
    """

    tree: LexborHTMLParser
    base: str
    meta: Mapping[str, str]
    refresh: str | None
    linked_data: LinkedData
    title: str = ""
    blocks: Sequence[Block] = ()

    @property
    def lines(self) -> list[str]:
        return [part for line in lines_of(self.blocks) for part in line.text.split("\n")]

    @property
    def language_tag(self) -> str:
        root = self.tree.root
        return (root and (root.attributes.get("lang") or root.attributes.get("xml:lang"))) or ""

    def prose_sizes(self) -> dict[str, int]:
        paragraphs = (block for block in self.blocks if block.is_prose)
        return {block.text: block.size for block in paragraphs if not _is_small_print(block.box)}

    def hidden_text(self) -> str:
        return _hidden_text(self.tree)

    def script_destination(self) -> str | None:
        return _script_destination(self.tree, self.base)

    def schema_types(self) -> set[str]:
        microdata = (node.attrs.get("itemtype") or "" for node in self.tree.css("[itemtype]"))
        return type_names(microdata) | self.linked_data.all_types()


@dataclass(frozen=True, slots=True, kw_only=True)
class MarkupSummary:
    """What spam checks, scope and refreshes ask of a document, as plain data.

    It takes the place of a ``Markup`` when a page leaves the process that read it.
    """

    meta: Mapping[str, str]
    title: str
    refresh: str | None
    language_tag: str
    lines: list[str]
    hidden: str
    destination: str | None

    @classmethod
    def of(cls, markup: PageMarkup, *, lines: bool) -> Self:
        return cls(
            meta=markup.meta,
            title=markup.title,
            refresh=markup.refresh,
            language_tag=markup.language_tag,
            lines=markup.lines if lines else [],
            hidden=markup.hidden_text(),
            destination=markup.script_destination(),
        )

    def hidden_text(self) -> str:
        return self.hidden

    def script_destination(self) -> str | None:
        return self.destination


def ancestors(node: LexborNode | None) -> Iterator[LexborNode]:
    """Yields the nearest elements around a node, from the inside out."""
    for _ in range(_MOST_ANCESTORS):
        if node is None or (node := node.parent) is None or not node.is_element_node:
            return
        yield node


def labels(node: LexborNode, levels: int = 0) -> str:
    """The class, id and roles of an element and of its nearest ancestors, in lower case."""
    found = []
    for element in (node, *islice(ancestors(node), levels)):
        if element.tag in ("body", "article", "main"):
            break
        attributes = element.attributes
        names = ("class", "id", "itemprop", "rel", "data-testid")
        found += [value[:200] for name in names if (value := attributes.get(name))]
    return " ".join(found).lower()


def shown_text(node: LexborNode) -> str:
    """The text of a small element on one line, without its icons, buttons and permalinks."""
    parts: list[str] = []
    waiting: list[LexborNode | None] = [node.child]
    for _ in range(_MOST_NODES_INSIDE):
        if not waiting:
            break
        if (current := waiting.pop()) is None:
            continue
        waiting.append(current.next)
        if current.is_text_node:
            parts.append((current.text_content or "")[:LONGEST_RUN])
        elif current.is_element_node and current.tag not in NO_TEXT:
            classes = (current.attrs.get("class") or "")[:200]
            if current.tag in _APART or "block" in classes:
                parts.append(" ")
            if not _NOT_SHOWN.search(classes):
                waiting.append(current.child)
    return " ".join("".join(parts).replace("\xad", "").split())


def _hidden_text(tree: LexborHTMLParser) -> str:
    """Returns the text of each hidden element, on a line of its own.

    Linked style sheets are not read.
    """
    styled = tree.css("[style], [hidden], style")
    sheets = ""
    for node in styled:
        if node.tag == "style" and len(sheets := sheets + node.text()) > _LONGEST_STYLES:
            break
    hides = cache(_hides)  # A page repeats its few styles.
    nodes = [node for node in styled[:_MOST_NODES] if _is_hidden(node, hides)]
    if selectors := _hiding_selectors(sheets):
        nodes += tree.css(",".join(selectors))[:_MOST_NODES]
    unread = {node.mem_id for node in nodes}
    hidden = frozenset(unread)
    lines, length = [], 0
    for node in nodes:
        if node.mem_id in unread and node.child and not _is_inside(node, hidden):
            unread.remove(node.mem_id)
            lines.append(_text_without_controls(node))
            if (length := length + len(lines[-1])) > _ENOUGH_TEXT:
                break
    return "\n".join(dict.fromkeys(filter(None, lines)))


def _text_without_controls(hidden: LexborNode) -> str:
    """Returns an element's text without its menus and forms.

    Folded menus, dialogs and forms are hidden too, and repeat their labels.
    """
    parts: list[str] = []
    waiting = [hidden]
    for _ in range(_MOST_NODES):
        if not waiting:
            break
        if (node := waiting.pop()).is_text_node:
            parts.append((node.text_content or "")[:_ENOUGH_TEXT])
        elif node.tag not in _CONTROLS:
            waiting += reversed(list(islice(node.iter(include_text=True), _MOST_NODES)))
    return " ".join(" ".join(parts)[:_ENOUGH_TEXT].split())


def _is_hidden(node: LexborNode, hides: Callable[[str], bool]) -> bool:
    attributes = node.attributes
    if node.tag in ("html", "body", "script", "style", "svg"):
        return False
    return "hidden" in attributes or hides(attributes.get("style") or "")


def _hides(declarations: str) -> bool:
    style = "".join(declarations.lower().split())
    if _HIDING.search(style):
        return True
    if "color:" not in style or not _WHITE_TEXT.search(style):
        return False
    return style.count("background") == len(_WHITE_GROUND.findall(style))


def _hiding_selectors(sheets: str) -> list[str]:
    """Returns the simple selectors by which short style sheets hide elements.

    A long sheet is a real design's, with menus to fold and rules that undo each other.
    """
    if len(sheets) > _LONGEST_STYLES:
        return []
    rules = (rule.rpartition("{") for rule in sheets.split("}"))
    return [
        selector.strip()
        for selectors, _, declarations in rules
        if _hides(declarations)
        for selector in selectors.split(",")
        if _SIMPLE_SELECTOR.fullmatch(selector.strip())
    ][:_MOST_SELECTORS]


def _is_inside(node: LexborNode, others: frozenset[int]) -> bool:
    parent = node.parent
    while parent is not None and parent.mem_id not in others:
        parent = parent.parent
    return parent is not None


def _script_destination(tree: LexborHTMLParser, base: str) -> str | None:
    """Returns where an inline script redirects to. Scripts are read, never run."""
    scripts = [node.text() for node in tree.css("script:not([src])")]
    if tree.body:
        scripts.append(tree.body.attributes.get("onload") or "")
    for script in scripts:
        if len(script) > _LONGEST_SCRIPT or "location" not in script:
            continue
        if _WAITING.search(script) and not _SNIFFING.search(script):
            continue
        if reference := _reference(_JOINED_STRINGS.sub("", script).replace("\\/", "/")):
            return web_url(reference, base)
    return None


def _reference(script: str) -> str | None:
    going = _GOING.search(script)
    if going is None or going[1]:
        return going and going[1]
    assigned = re.search(rf"""\b{going[2]}\s*=\s*["']([^"'\s]+)""", script)
    return assigned and assigned[1]


def _is_small_print(box: Box) -> bool:
    for _ in range(_MOST_LEVELS):
        if box.parent is None or box.tag in ("body", "main", "article"):
            break
        if _SMALL_PRINT.search(f"{box.tag} {box.names}"):
            return True
        box = box.parent
    return False

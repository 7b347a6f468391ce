"""Parses HTML into a tree, which in a sandbox takes bounded time and memory."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, SelectolaxError

from seedcrawl.core.config.catalogue import ReadLimits
from seedcrawl.extract.sandbox_child import MEGABYTE, limited

# Highlighters name a token's kind by a few letters, as Pygments and Rouge do, or by a prefix.
_HIGHLIGHTED_TOKEN = re.compile(
    rb'<span class="(?:(?!ads?")[a-z][a-z0-9]{0,2}|hljs-[a-z_]++|token [a-z]++)">([^<]*+)</span>'
)

_MOST_PIECES = 250_000
_MOST_OF_A_TAG = 30_000
_LONGEST_TAG = 4000
_KEPT = rb"(?:a|area|base|frame|html|iframe|link|meta)[\s/>]"
_RAW = rb"(?:script|style|textarea|title)[\s/>]"
_PIECE = re.compile(
    rb"""(?P<text>[^<]{1,50000})
    | (?P<structure>(?:<(?!%s|%s|/a[\s>]|!--)[a-z/!?][^>]*+>?\s*+){1,500})
    | <(?=%s)(?P<name>[a-z]+)(?P<attributes>[^>]*+)>?
    | <(?=%s)(?P<raw>[a-z]+)[^>]*+(?P<content>.*?)(?=</(?P=raw)|\Z)
    | (?P<link_end></a[^>]*+>?)
    | <!--.*?(?:-->|\Z)
    | (?P<stray><{1,50000}(?![a-z/!?])|<)"""
    % (_KEPT, _RAW, _KEPT, _RAW),
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_ATTRIBUTE = re.compile(
    rb"""\s(content|href|http-equiv|lang|name|property|rel|src|type)\s*+=\s*+
    (?:"([^"]*+)"|'([^']*+)'|(\S++))""",
    re.IGNORECASE | re.VERBOSE,
)
_BLOCK = re.compile(rb"</?(?:br|div|h[1-6]|li|p|tr)[\s/>]", re.IGNORECASE)

_MOST_ELEMENTS = 50_000
# A parser adds few elements of its own, unless it copies them until its memory gives out.
_TAGS_WORTH_COUNTING = _MOST_ELEMENTS // 3
_IMPLIED_TAGS = 2  # html and body
_SHARE_OF_SECONDS = 0.1
_LEAST_SECONDS = 0.1
_MEMORY = 90 * MEGABYTE
_PRE = re.compile(b"<pre")  # Quicker than ``find``, which stops at every "e".
_SPACES = re.compile(r"[^\S\n]{2,}|[^\S \n]")
_LINE_ENDS = re.compile(r" ?\n\s*")
# Browsers skip noscript. A parser that reads it takes the rest of the page for the frame's content.
_UNCLOSED_FRAME = re.compile(rb"(<noscript>\s*+<iframe[^<>]*+>)(?=\s*+</noscript>)")

_TOO_DEEP = "it is nested deeper than SEEDCRAWL_MAX_NESTING"


class Overrun(StrEnum):
    """The limit at which an earlier try at reading a body was stopped."""

    TIME = (
        "parsing it took over a tenth of SEEDCRAWL_MAX_READ_SECONDS, as happens far past "
        "SEEDCRAWL_MAX_NESTING"
    )
    MEMORY = "parsing it takes too much memory"


class Parsed(NamedTuple):
    """A document's tree.

    ``flattened`` says why the document's structure was given up, if it was.
    """

    tree: LexborHTMLParser
    flattened: str | None = None


def parse(markup: bytes, limits: ReadLimits, overrun: Overrun | None = None) -> Parsed:
    """Parses a document in UTF-8, and flattens it if its structure is beyond a limit."""
    openings = _openings(markup)
    if b"<pre" in openings:
        openings = _openings(markup := _without_highlighting(markup))
    if b"<ifr" in openings and b"<nos" in openings:
        markup = _UNCLOSED_FRAME.sub(rb"\1</iframe>", markup)
    if overrun:
        return _flat(markup, limits, overrun)
    with parser_limits(limits):
        tree = _tree(markup)
        elements = len(tree.css("*")) if len(openings) > _TAGS_WORTH_COUNTING else 0
    start_tags = np.count_nonzero(openings >= b"<A")  # "/", "!" and "?" sort before the letters.
    if start_tags + _IMPLIED_TAGS > limits.max_nesting and _is_deeper(tree, limits.max_nesting):
        return _flat(markup, limits, _TOO_DEEP)
    if elements > _MOST_ELEMENTS:
        del tree
        return _flat(markup, limits, f"it has over {_MOST_ELEMENTS:,} elements")
    return Parsed(tree)


@contextmanager
def parser_limits(limits: ReadLimits) -> Iterator[None]:
    """Stops a sandbox's process if building a tree in the block takes too much.

    Parsing takes time by the square of the nesting and of a tag's attributes. It also copies every
    formatting element that is left open into each paragraph that follows, so 40 KB can fill
    gigabytes.
    """
    seconds = max(_LEAST_SECONDS, limits.max_seconds * _SHARE_OF_SECONDS)
    with limited(seconds=seconds, memory=_MEMORY):
        try:
            yield
        except SelectolaxError as error:
            raise MemoryError from error  # No HTML is invalid, so it fails for nothing else.


def flat_text(tree: LexborHTMLParser) -> str:
    """All the text of a flattened document."""
    text = tree.body.text() if tree.body else ""
    return _LINE_ENDS.sub("\n", _SPACES.sub(" ", text)).strip()


def flatten(markup: bytes, max_text: int) -> bytes:
    """Rewrites a document without nesting, as its text, links and meta tags.

    Every tag in the result is written here, so it is safe to parse whatever came in.

    Lines end in newlines. Text is dropped once there is more than ``max_text`` bytes of it.
    """
    flat, room = bytearray(b"<body>"), max_text
    seen: Counter[bytes] = Counter()
    for piece in islice(_PIECE.finditer(markup), _MOST_PIECES):
        kind = piece.lastgroup
        if kind in ("text", "stray") and room >= 0:
            text = piece[0].replace(b"<", b"&lt;").replace(b"\n", b" ")
            flat += text
            room -= len(piece[0].strip())
        elif kind == "structure":
            flat += b"\n" if _BLOCK.search(markup, *piece.span()) else b" "
        elif kind == "link_end":
            flat += b"</a>"
        elif kind == "attributes":
            seen[name := piece["name"].lower()] += 1
            if seen[name] <= _MOST_OF_A_TAG:
                flat += _tag(name, piece["attributes"][:_LONGEST_TAG])
        elif kind == "content" and piece["raw"].lower() == b"title" and not seen[b"title"]:
            seen[b"title"] = 1
            flat += b"<title>%s</title>" % piece["content"][1:_LONGEST_TAG].replace(b"<", b"&lt;")
    return bytes(flat)


def _tag(name: bytes, attributes: bytes) -> bytes:
    kept = b"".join(
        b' %s="%s"' % (key, b"".join(values).replace(b'"', b"&quot;"))
        for key, *values in _ATTRIBUTE.findall(attributes)[:4]
    )
    # A frame is ignored outside a frameset, and an iframe swallows what follows it.
    return b"<iframe%s></iframe>" % kept if name.endswith(b"frame") else b"<%s%s>" % (name, kept)


def _without_highlighting(markup: bytes) -> bytes:
    """Removes syntax highlighting, often most of a technical page's tags, from code blocks."""
    parts, done = [], 0
    while (pre := _PRE.search(markup, done)) and (end := markup.find(b"</pre>", pre.end())) > 0:
        start = pre.start()
        parts += [markup[done:start], *_HIGHLIGHTED_TOKEN.split(markup[start:end])]
        done = end
    return b"".join([*parts, markup[done:]]) if parts else markup


def _tree(markup: bytes) -> LexborHTMLParser:
    return LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)


def _openings(markup: bytes) -> NDArray[np.bytes_]:
    """Returns the first four bytes of all that may be a tag, which spares searches of the whole."""
    fours = np.ndarray(max(0, len(markup) - 3), "S4", markup, strides=1)
    return fours[np.flatnonzero(np.frombuffer(markup, np.uint8, len(fours)) == ord("<"))]


def _is_deeper(tree: LexborHTMLParser, depth: int) -> bool:
    # A selector answers for nearly every page without a walk in Python.
    if tree.root is None or not tree.css_first("*>" * min(depth, 50) + ":first-child"):
        return False
    level = [tree.root]
    for _ in range(depth):
        if not (level := [kid for node in level for kid in node.iter() if kid.is_element_node]):
            return False
    return True


def _flat(markup: bytes, limits: ReadLimits, why: str) -> Parsed:
    # A character takes up to four bytes.
    tree = _tree(flatten(markup, 4 * limits.max_text))
    if (title := tree.css_first("title")) and tree.head:
        tree.head.insert_child(title, move=True)
    return Parsed(tree, why)

"""Reading a document that can't be parsed: its text and the tags that matter, without structure."""

import re
from collections import Counter
from itertools import islice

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


def flatten(markup: bytes, max_text: int) -> bytes:
    """Every tag in the result is written here, so it is safe to parse whatever came in.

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

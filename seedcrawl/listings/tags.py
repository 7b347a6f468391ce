"""The tags of a document that is meant to be XML.

An XML parser stops at the first bare ampersand or unclosed tag, or drops text to recover, and
real sitemaps and feeds are full of both. This scanner knows nothing of DTDs, so it can neither
expand an entity nor fetch one.
"""

import html
import re
from collections.abc import Iterable, Iterator
from html.entities import html5

Tag = tuple[str, str, str, str, str, str]
"""A slash if it is an end tag, the name, the attributes and the text after it. Then, if the
element's own end tag comes next, that tag and the text after it."""

# These make up most of a large sitemap, and passing over them early halves the time.
_MEDIA = re.compile(r"<(image|video):\1>(?:[^<]*+</?\1:(?!\1)[^<>]*+>)*+[^<]*+</\1:\1>")
_OF_NO_USE = "xhtml:link|changefreq|priority"
_TAG = re.compile(
    rf"<(/?+)(?!{_OF_NO_USE})([A-Za-z_][\w:.-]*+)([^<>]*+)>([^<]*+)(?:(</\2\s*+>)([^<]*+))?"
)
_SECTION = re.compile(r"<!--|<!\[CDATA\[")
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++))""")
_REFERENCE = re.compile(r"&(#[0-9]{1,8}|#[xX][0-9A-Fa-f]{1,8}|\w{1,32});")
_LONGEST_TEXT = 128 * 1024


def tags_in(pieces: Iterable[str]) -> Iterator[Tag]:
    held = ""
    for piece in _without_sections(pieces):
        held = _MEDIA.sub("", held + piece)
        # The last tag or its text may go on in the next piece.
        last = max(held.rfind("<"), 0)
        yield from _TAG.findall(held, 0, last)
        held = held[last : last + _LONGEST_TEXT]
    yield from _TAG.findall(held)


def attributes_of(written: str) -> dict[str, str]:
    return {
        name.lower(): double or single or bare
        for name, double, single, bare in _ATTRIBUTE.findall(written)
    }


def unescape(text: str) -> str:
    """Unlike in HTML the semicolon is needed, so that ``?a=1&copy=2`` stays as it is."""
    return _REFERENCE.sub(_character, text) if "&" in text else text


def _character(reference: re.Match[str]) -> str:
    if reference[1].startswith("#"):
        return html.unescape(reference[0])
    return html5.get(f"{reference[1]};", reference[0])


def _without_sections(pieces: Iterable[str]) -> Iterator[str]:
    """Drops comments, and turns CDATA into plain text.

    Its ampersands are left to be unescaped, since generators escape inside CDATA by mistake far
    more often than a URL or a title really holds ``&amp;``.
    """
    held = closer = ""
    for piece in pieces:
        text, start, parts = held + piece, 0, []
        while True:
            if closer:
                end = text.find(closer, start)
                stop = end if end >= 0 else max(start, len(text) - len(closer))
                if closer == "]]>":
                    parts.append(text[start:stop].replace("<", "&lt;"))
                if end < 0:
                    break
                start, closer = end + len(closer), ""
            elif opener := _SECTION.search(text, start):
                parts.append(text[start : opener.start()])
                start, closer = opener.end(), "-->" if opener[0] == "<!--" else "]]>"
            else:
                stop = max(start, len(text) - len("<![CDATA["))
                parts.append(text[start:stop])
                break
        held = text[stop:]
        yield "".join(parts)
    if not closer:
        yield held

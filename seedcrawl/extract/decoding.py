"""Tells what a body is by its first bytes and its headers, and turns it into text."""

import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable

import brotli
from w3lib.encoding import html_encoding, html_to_unicode, to_unicode

from seedcrawl.core.encoding import text_encoding
from seedcrawl.core.page import Fetch, Format
from seedcrawl.core.zstd import zstd
from seedcrawl.extract.pdf import is_pdf

ACCEPT_ENCODING = "gzip, deflate, br, zstd"

HEAD_SIZE = 2048

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_TEXT_TYPES = ("text/plain", "text/markdown", "text/x-markdown")
_PDF_TYPE = re.compile(r"(application|text)/(x-|vnd\.)?(pdf|acrobat)")
_XML_TYPE = re.compile(r"(application|text)/(.*[+-])?(xml|rss|atom|rdf)")
_TYPE_THAT_SAYS_NOTHING = re.compile(
    r"[^/]*|\*/\*|.*unknown.*|.*/(x-)?(octet-?stream|binary|(force-)?download|g(un)?zip.*)"
    r"|application/x-httpd-php"
)
_SIGNATURES = {
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*",
    "audio or video": rb"ID3[\x02-\x04]|OggS\x00|fLaC|RIFF....(WAVE|AVI )|\x00...ftyp|\x1aE\xdf",
    "an archive": rb"PK[\x03\x05]|\x1f\x8b|Rar!\x1a|7z\xbc\xaf|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd",
    "PostScript": rb"%!PS",
    "an office document": rb"\xd0\xcf\x11\xe0|\{\\rtf",
}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_PROLOGUE = re.compile(rb"(?:\s+|<\?[^>]*>|<!--.*?(?:-->|\Z))*", re.DOTALL)
_HTML_START = re.compile(rb"<(!doctype\s+html|html|head|body|title|meta|frameset)[\s>]", re.I)
_HTML_TAG = re.compile(
    rb"<(a|article|b|br|center|div|font|h[1-6]|iframe|link|main|p|script|style|table)[\s/>]", re.I
)
_XML_START = re.compile(rb"\s*<(\?xml|svg[\s>])")
_JSON = re.compile(
    rb"""[\s\[]*+\{\s*+("[^"\n]*"\s*: | \}\s*\Z)
    | \s*+\[[\s\[]*+(("[^"\n]*"|[-\d.]+)\s*,\s*("|[-\d.]+\s*(,|\]\s*(,|\]|\Z))) | \]\s*\Z)""",
    re.VERBOSE,
)
_CODE = re.compile(
    rb"""\s*+(/\*.*?\*/\s*)?(["']use[ ]strict | [!(;]+function\s*\w*\( | \(\(\)\s*=>
    | function[ ]\w+\([\w, ]*\)\s*\{ | (var|let|const)[ ][\w$]+\s*= | @(charset|import)[ ]["'u]
    | [\w.\#:*,> -]{1,100}\{\s*[a-z-]+\s*:[^;{}\n]{1,200}[;}])""",
    re.VERBOSE | re.DOTALL,
)
_CODE_FILE = re.compile(r"https?://[^/]+/[^?]*\.(css|m?js|json|map)(\?|$)", re.IGNORECASE)


class UnreadableBodyError(Exception):
    """The body is damaged, or beyond a limit on reading. The message is the reason to record."""


class NotAPageError(Exception):
    """The body is of a kind that is not collected. The message is the reason to record."""


def refusal_by_type(content_type: str) -> str | None:
    """Returns why a body of this type is not worth downloading, or None if it is."""
    media_type = _media_type(content_type)
    if media_type in _HTML_TYPES or media_type in _TEXT_TYPES:
        return None
    if any(kind.fullmatch(media_type) for kind in (_PDF_TYPE, _XML_TYPE, _TYPE_THAT_SAYS_NOTHING)):
        return None
    return f"not a page but {media_type[:60]}"


def decompress(fetch: Fetch, limit: int) -> bytes:
    """Undoes the content codings. It stops soon after ``limit`` bytes, so check the length."""
    body = fetch.body
    codings = ",".join(fetch.header_values("content-encoding")).lower().split(",")
    for coding in reversed([coding.strip() for coding in codings]):
        # Servers put charsets and "none" here too, and browsers ignore what they don't know.
        if (undo := _CODINGS.get(coding)) and body:
            try:
                body = undo(body, limit + 1)
            except (zlib.error, brotli.error, zstd.ZstdError) as error:
                raise UnreadableBodyError(f"its {coding} compression is broken") from error
            if len(body) > limit:
                break
    return body


def sniff(head: bytes, content_type: str, url: str) -> Format:
    """Returns whether a body is HTML, PDF or text, and raises NotAPageError if it is none.

    Sitemaps and feeds have been told apart before.
    """
    media_type = _media_type(content_type)
    # A byte for each character, so that the patterns also fit UTF-16.
    readable = decode_text(head, content_type, url).encode("ascii", "replace")
    prologue = _PROLOGUE.match(readable)
    start = readable[prologue.end() :] if prologue else readable
    if _HTML_START.match(start):
        return Format.HTML
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            raise NotAPageError(f"not a page but {kind}")
    if is_pdf(head):
        return Format.PDF
    if _is_binary(readable) and not _HTML_START.search(readable):
        if _PDF_TYPE.fullmatch(media_type):
            return Format.PDF
        raise NotAPageError("not a page but binary data")
    if _JSON.match(readable):
        raise NotAPageError("not a page but JSON")
    is_picture = start.startswith(b"<svg") and readable.startswith(b"<?xml")
    if media_type in _HTML_TYPES and not (is_picture or _CODE.match(readable)):
        return Format.HTML
    return _without_a_clear_start(readable, start, media_type, url)


def decode(body: bytes, content_type: str, url: str) -> str:
    """Decodes HTML by its byte-order mark, else its header, its meta tag or its bytes."""
    return html_to_unicode(content_type, body, url=url)[1]


def as_utf8(body: bytes, content_type: str, url: str) -> tuple[str, bytes]:
    """Returns the encoding of an HTML document, as ``decode`` finds it, and the HTML in UTF-8.

    A document in UTF-8 keeps its invalid bytes, which the parser replaces in what is read of it.
    """
    encoding = html_encoding(content_type, body, url=url)
    source = body if encoding == "utf-8" else to_unicode(body, encoding).encode()
    return encoding, source.removeprefix(BOM_UTF8)


def decode_text(body: bytes, content_type: str, url: str) -> str:
    """Decodes plain text, in which a meta tag declares nothing."""
    return to_unicode(body, text_encoding(body, content_type, url)).removeprefix("\ufeff")


def _gunzip(data: bytes, limit: int) -> bytes:
    body = bytearray()
    while True:
        member = zlib.decompressobj(zlib.MAX_WBITS | 16)
        body += member.decompress(data, limit - len(body))
        data = member.unused_data
        if len(body) >= limit or not data.startswith(b"\x1f\x8b"):
            return bytes(body)


def _inflate(data: bytes, limit: int) -> bytes:
    try:
        return zlib.decompressobj().decompress(data, limit)
    except zlib.error:
        # Some servers leave out the zlib header.
        return zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, limit)


def _unbrotli(data: bytes, limit: int) -> bytes:
    return bytes(brotli.Decompressor().process(data, output_buffer_limit=limit))


def _unzstd(data: bytes, limit: int) -> bytes:
    body = bytearray()
    while data and len(body) < limit:
        frame = zstd.ZstdDecompressor()
        body += frame.decompress(data, limit - len(body))
        data = frame.unused_data
    return bytes(body)


_CODINGS: dict[str, Callable[[bytes, int], bytes]] = {
    "gzip": _gunzip,
    "x-gzip": _gunzip,
    "deflate": _inflate,
    "br": _unbrotli,
    "zstd": _unzstd,
}


def _without_a_clear_start(head: bytes, start: bytes, media_type: str, url: str) -> Format:
    if _XML_START.match(head) or _XML_TYPE.fullmatch(media_type):
        raise NotAPageError("not a page but XML that is no sitemap or feed")
    if _CODE.match(head) or _CODE_FILE.match(url):
        raise NotAPageError("not a page but a script, a style sheet or data")
    if media_type in _TEXT_TYPES:
        # Markdown may open with a tag, but is not mostly made of them.
        is_html = bool(_HTML_TAG.match(start)) and all(
            line.lstrip().startswith(b"<") for line in start.split(b"\n\n") if line.strip()
        )
    else:
        is_html = head.lstrip().startswith(b"<") or bool(_HTML_START.search(head))
    if is_html:
        return Format.HTML
    return Format.PDF if _PDF_TYPE.fullmatch(media_type) else Format.TEXT


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].partition(",")[0].strip(" \t\"'").lower().split(" ")[0]


def _is_binary(head: bytes) -> bool:
    return len(_CONTROL.findall(head)) > max(2, len(head) / 25)

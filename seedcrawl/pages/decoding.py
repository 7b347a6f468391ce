"""From a body as received to text."""

import codecs
import re
import zlib
from collections.abc import Callable

import brotli
from w3lib.encoding import html_encoding, html_to_unicode, read_bom, to_unicode

from seedcrawl._zstd import zstd
from seedcrawl.pages.fetch import Fetch

ACCEPT_ENCODING = "gzip, deflate, br, zstd"
_ENOUGH_TO_DETECT = 256 * 1024
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_ENDS_A_CHARACTER = re.compile(rb"[\x00-\x2f]")


class UnreadableBodyError(Exception):
    """The message is the reason to record."""


def decompress(fetch: Fetch, limit: int) -> bytes:
    """Undo the content codings. Stops soon after ``limit`` bytes, so check the length."""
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


def decode(body: bytes, content_type: str, url: str) -> str:
    """By byte-order mark, then header, then meta tag, then the bytes themselves."""
    return html_to_unicode(content_type, body, url=url)[1]


def as_utf8(body: bytes, content_type: str, url: str) -> tuple[str, bytes]:
    """The encoding of an HTML document, as ``decode`` decides it, and the document in UTF-8."""
    encoding = html_encoding(content_type, _sample(body), url=url)
    if encoding == "utf-8" and _is_utf8(body):
        return encoding, body.removeprefix(codecs.BOM_UTF8)
    return encoding, _decode_as(body, encoding).encode()


def decode_text(body: bytes, content_type: str, url: str) -> str:
    # A meta tag that is quoted in plain text declares nothing.
    sample = _sample(body).replace(b"<", b" ")
    return _decode_as(body, html_encoding(content_type, sample, url=url))


def _is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return True


def _decode_as(body: bytes, encoding: str) -> str:
    return to_unicode(body[len(read_bom(body)[1] or b"") :], encoding)


def _sample(body: bytes) -> bytes:
    """Detection takes a second for a few megabytes of text, and needs far less."""
    if len(body) <= _ENOUGH_TO_DETECT:
        return body
    first = _NOT_ASCII.search(body)
    start = first.start() if first else len(body)
    boundary = _ENDS_A_CHARACTER.search(body, start + _ENOUGH_TO_DETECT)
    return body[: min(start, _ENOUGH_TO_DETECT)] + body[start : boundary and boundary.start()]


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

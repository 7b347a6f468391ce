"""Reads the signals and the licence of a response that was stored without them."""

from contextlib import suppress
from typing import NamedTuple

from seedcrawl.core.config.catalogue import ReadLimits
from seedcrawl.core.opt_outs import header_signals
from seedcrawl.core.page import Fetch, Format
from seedcrawl.extract.decoding import (
    HEAD_SIZE,
    NotAPageError,
    UnreadableBodyError,
    as_utf8,
    decompress,
    sniff,
)
from seedcrawl.extract.html import read_terms
from seedcrawl.extract.links import Resolver, link_in_headers
from seedcrawl.extract.reader import PageReader
from seedcrawl.extract.safe_reader import SafeReader
from seedcrawl.extract.sandbox import StoppedError

# A body with none of these is not worth parsing.
_TELLING = (
    *(b"noai", b"noarchive", b"nocache", b"nosnippet", b"snippet:0", b"snippet: 0", b"tdm-res"),
    *(b"license", b".rights", b":rights"),
)


class Terms(NamedTuple):
    """What a page says of its own use."""

    signals: tuple[str, ...] = ()
    license: str | None = None


def terms_in(fetch: Fetch) -> Terms:
    limits, content_type = ReadLimits(), fetch.header("content-type")
    signals = header_signals(fetch)
    linked = link_in_headers("license", fetch.header_values("link"), Resolver(fetch.url, limits))
    with suppress(UnreadableBodyError, NotAPageError, StoppedError):
        body = decompress(fetch, limits.max_size)
        if body and sniff(body[:HEAD_SIZE], content_type, fetch.url) is Format.HTML:
            _, source = as_utf8(body, content_type, fetch.url)
            if any(map(source.lower().__contains__, _TELLING)):
                in_meta, declared = SafeReader(PageReader()).call(_read, source, fetch.url)
                return Terms(signals + in_meta, declared or linked)
    return Terms(signals, linked)


def _read(reader: PageReader, source: bytes, url: str) -> tuple[tuple[str, ...], str | None]:
    return read_terms(source, url, reader.limits, reader.overrun)

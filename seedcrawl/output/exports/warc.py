"""Writes WARC 1.1. warcio's writer is not used, since it changes headers that are not ASCII."""

import base64
import hashlib
import json
import re
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import replace
from http.client import responses
from typing import NamedTuple

from seedcrawl import __version__
from seedcrawl.core.opt_outs import header_signals, opt_outs_of
from seedcrawl.core.page import ON_TOPIC, Fetch, Headers, Status
from seedcrawl.core.terminal import printable
from seedcrawl.core.urls import origin_of, url_id
from seedcrawl.extract.decoding import UnreadableBodyError, decompress
from seedcrawl.extract.terms_of_use import terms_in
from seedcrawl.output.exports.formats import Sink
from seedcrawl.output.exports.selection import ExportedPages
from seedcrawl.storage.assets import AssetStore
from seedcrawl.storage.filters import Row
from seedcrawl.storage.pages import iso_time
from seedcrawl.storage.responses import RobotsFiles
from seedcrawl.storage.scratch import Scratch, scratch

_SECRET_SENT = re.compile("auth|cookie|credential|key|passw|secret|session|token", re.IGNORECASE)
_SECRET_RECEIVED = re.compile("set-cookie2?|(proxy-)?auth(entication-info|orization)")
# As browsers read a URL that is the whole value: either slash will do, and spaces are allowed.
_LOGIN_OF_URL = re.compile(r"^(\s*(?:https?:[/\\]*|(?:[\w+.-]+:)?[/\\]{2,}))[^/\\?#]*@", re.I)
_LOGIN_IN_TEXT = re.compile(r"""((?:^|[\s:<='"])[/\\]{2,})[^\s/\\?#>]+@""")
_LINE_BREAKS = re.compile(r"[\r\n\0]+")

Fields = Mapping[str, str | None]

_SPECIFICATION = "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/"
_IDENTICAL = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
_FIELDS_TYPE = "application/warc-fields"
_DESCRIPTION = (
    "Exported from a collection. Bodies are as received, without chunking or any content coding "
    "but gzip. HTTP headers are rebuilt from their stored values, without credentials. Those that "
    "no longer hold have the prefix X-Crawler-."
)
_LARGEST_DECODED = 256 * 2**20


class Record(NamedTuple):
    """One record, whole. A response or revisit has its ``fetch``, and that of a page its row."""

    kind: str
    data: bytes
    fetch: Fetch | None = None
    page: Row | None = None


def write_warc(chosen: ExportedPages, sink: Sink, *, versions: bool = False) -> int:
    """Writes the archive's records. Returns the number of pages and redirects among them.

    Each record is one write, so that a sink can compress them apart.
    """
    with scratch() as written:
        archive = Archive(chosen, written, versions=versions)
        for record in archive.records():
            sink.write(record.data)
    return archive.pages


class Archive:
    """Makes the records of the chosen pages, their redirects, assets and robots.txt files."""

    def __init__(self, chosen: ExportedPages, written: Scratch, *, versions: bool) -> None:
        self.pages = 0
        self._chosen = chosen
        self._stored = chosen.collection.pages
        self._assets = AssetStore(chosen.collection.db)
        self._robots = RobotsFiles(chosen.collection.db)
        self._written = written
        self._versions = versions
        self._id = uuid.uuid4()

    def records(self) -> Iterator[Record]:
        """Yields each page's records, followed by those of the assets that it is first to need."""
        yield self._info()
        for row in self._chosen.rows():
            if row.chosen or (row.redirects_to and self._chosen.reached_from(row.redirects_to)):
                seq = None
                for seq, version in self._earlier_fetches(row) if self._versions else ():
                    yield from self._version(row, seq, version)
                if fetch := self._stored.fetch(row.id):
                    yield from self._page(row, fetch)
                self.pages += fetch is not None or seq is not None

    def _earlier_fetches(self, row: Row) -> Iterator[tuple[int, Fetch]]:
        """Yields a page's other successful fetches, each with its seq, oldest first."""
        # A page that is refused or failed now may have been forbidden since they were stored.
        if row.status in (Status.REFUSED, Status.FAILED) and row.redirects_to is None:
            return
        if self._stored.has_versions(row.id):
            current = self._stored.fetch_seq(row.id)
            for seq, version in self._stored.versions(row.id):
                if seq != current and version.fetch and self._chosen.admits(row, version.fetch):
                    yield seq, version.fetch

    def _info(self) -> Record:
        topic = self._chosen.collection.topic
        info = {
            "software": f"seedcrawl/{__version__}",
            "format": "WARC File Format 1.1",
            "conformsTo": _SPECIFICATION,
            "robots": "obey",
            "isPartOf": topic.name if topic else None,
            "description": _DESCRIPTION,
        }
        fields = {"WARC-Date": iso_time(time.time()), "Content-Type": _FIELDS_TYPE}
        return _record("warcinfo", self._id.urn, fields, _lines(info))

    def _page(self, row: Row, fetch: Fetch) -> Iterator[Record]:
        original = None if row.duplicate_of is None else self._chosen.row(row.duplicate_of)
        about = {
            "status": row.status,
            "reason": row.reason,
            "via": self._stored.parent_url(row.id),
            "duplicate-of": original.url if original else None,
            "redirects-to": row.redirects_to,
        }
        if extra := self._stored.extra(row.id):
            # A run of spaces in a field's value would become one.
            about["extra"] = json.dumps(extra).replace("  ", " \\u0020")
        revisit = original and self._revisit_of(original, fetch)
        fetch = _leading_to(row.redirects_to, fetch)
        response, *others = self._capture(str(row.id), fetch, about, revisit)
        yield response._replace(page=row if row.chosen and not row.redirects_to else None)
        yield from others
        yield from self._robots_file(fetch.url)
        yield from self._assets_of(row, self._stored.fetch_seq(row.id))

    def _version(self, row: Row, seq: int, fetch: Fetch) -> Iterator[Record]:
        about = {"status": "superseded", "via": self._stored.parent_url(row.id)}
        yield from self._capture(f"{row.id} {seq}", fetch, about)
        yield from self._assets_of(row, seq)

    def _assets_of(self, page: Row, fetch: int | None) -> Iterator[Record]:
        needs, withheld = self._assets.needs_of_fetch(fetch), set[str]()
        for need, via, _, _ in self._assets.walk(needs, self._written.is_new, not_past=withheld):
            if (response := self._assets.response(need.url)) is None:
                continue
            if self._refuses_archives(response):
                withheld.add(need.url)
            elif not self._is_written_as_a_page(response):
                about = {"status": "asset", "via": via or page.url, "page": page.url}
                yield from self._capture(f"asset {need.url}", response, about)
                yield from self._robots_file(response.url)

    def _is_written_as_a_page(self, asset: Fetch) -> bool:
        as_page = self._chosen.row(url_id(asset.url))
        return bool(as_page and as_page.chosen and as_page.status in ON_TOPIC)

    def _refuses_archives(self, asset: Fetch) -> bool:
        """Whether an asset says noarchive. A frame may do so in a meta tag, or later as a page."""
        if "archive" not in self._chosen.filters.purposes:
            return False
        is_html = "html" in asset.header("content-type").lower()
        own = terms_in(asset).signals if is_html else header_signals(asset)
        as_page = self._stored.opt_outs.terms(url_id(asset.url)).signals
        return "archive" in opt_outs_of(asset.url, (*own, *as_page), (), ())

    def _robots_file(self, url: str) -> Iterator[Record]:
        """Yields the robots.txt that a URL was fetched under, unless that is written already."""
        via = url
        for fetch in self._robots.of(origin_of(url), self._written.is_new):
            yield from self._capture(f"robots {fetch.url}", fetch, {"status": "robots", "via": via})
            via = fetch.url

    def _capture(
        self, name: str, fetch: Fetch, about: Fields, revisit: Fields | None = None
    ) -> list[Record]:
        """Returns a fetch's response or revisit, its request and its metadata."""
        fetch = replayable(without_secrets(fetch))
        capture = {
            "WARC-Date": iso_time(fetch.fetched_at),
            "WARC-Target-URI": fetch.url.replace(" ", "%20"),
            "WARC-Warcinfo-ID": f"<{self._id.urn}>",
        }
        response_id, head = self._record_id(name, "response"), response_head(fetch)
        fields = capture | {
            "WARC-IP-Address": fetch.address,
            "WARC-Payload-Digest": payload_digest(fetch.body),
            "Content-Type": "application/http;msgtype=response",
        }
        if fetch.truncated:
            fields["WARC-Truncated"] = "length" if fetch.body else "unspecified"
        if revisit:
            response = _record("revisit", response_id, {**fields, **revisit}, head)
        else:
            response = _record("response", response_id, fields, head + fetch.body)
        capture["WARC-Concurrent-To"] = f"<{response_id}>"
        request = capture | {"Content-Type": "application/http;msgtype=request"}
        metadata = capture | {"Content-Type": _FIELDS_TYPE}
        return [
            response._replace(fetch=fetch),
            _record("request", self._record_id(name, "request"), request, _request_head(fetch)),
            _record("metadata", self._record_id(name, "metadata"), metadata, _lines(about)),
        ]

    def _revisit_of(self, original: Row, fetch: Fetch) -> Fields | None:
        """Returns a revisit record's fields, if this file has the very same body in full."""
        if not original.chosen or original.duplicate_of is not None or fetch.truncated:
            return None
        first = self._stored.fetch(original.id)
        if first is None or first.truncated or first.body != fetch.body:
            return None
        return {
            "WARC-Profile": _IDENTICAL,
            "WARC-Refers-To": f"<{self._record_id(str(original.id), 'response')}>",
            "WARC-Refers-To-Target-URI": first.url.replace(" ", "%20"),
            "WARC-Refers-To-Date": iso_time(first.fetched_at),
        }

    def _record_id(self, name: str, part: str) -> str:
        """Computes a record's id, so that it can be referred to without remembering it."""
        return uuid.uuid5(self._id, f"{name} {part}").urn


def _record(kind: str, record_id: str, fields: Fields, block: bytes) -> Record:
    head = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<{record_id}>",
        **fields,
        "WARC-Block-Digest": payload_digest(block),
        "Content-Length": str(len(block)),
    }
    return Record(kind, b"WARC/1.1\r\n%s\r\n%s\r\n\r\n" % (_lines(head), block))


def _lines(fields: Fields) -> bytes:
    return "".join(
        f"{name}: {printable(' '.join(value.split()))}\r\n"
        for name, value in fields.items()
        if value
    ).encode()


def payload_digest(data: bytes) -> str:
    # SHA-1 in base 32 is what indexes and replay tools look records up by.
    digest = hashlib.sha1(data, usedforsecurity=False).digest()
    return f"sha1:{base64.b32encode(digest).decode()}"


def without_secrets(fetch: Fetch) -> Fetch:
    """Returns the fetch without cookies, credentials and logins in its headers."""
    sent = [pair for pair in fetch.request_headers if not _SECRET_SENT.search(pair[0])]
    received = [pair for pair in fetch.headers if not _SECRET_RECEIVED.fullmatch(pair[0].lower())]
    clean = replace(fetch, request_headers=_without_logins(sent), headers=_without_logins(received))
    if 300 <= fetch.status < 400 and fetch.body and clean.headers != received:
        # A redirect's body usually repeats its target.
        return replace(clean, body=b"", truncated=True)
    return clean


def replayable(fetch: Fetch) -> Fetch:
    """Undoes any content coding but plain gzip, the only one that all replay tools know."""
    if fetch.header_values("content-encoding") in ([], ["gzip"]):
        return fetch
    try:
        body = decompress(fetch, _LARGEST_DECODED)
    except UnreadableBodyError:
        return fetch
    if len(body) > _LARGEST_DECODED:
        return fetch
    return replace(fetch, body=body, headers=_set_aside("content-encoding", fetch.headers))


def _leading_to(target: str | None, fetch: Fetch) -> Fetch:
    """Points a redirect at where it ended, if it went by way of a login that is not stored."""
    stated = fetch.redirect_target(fetch.url) if fetch.is_redirect else None
    if not (target and stated) or url_id(stated) == url_id(target):
        return fetch
    return replace(fetch, headers=[*_set_aside("location", fetch.headers), ("Location", target)])


def _set_aside(header: str, headers: Headers) -> Headers:
    return [(f"X-Crawler-{n}" if n.lower() == header else n, value) for n, value in headers]


def _request_head(fetch: Fetch) -> bytes:
    origin, headers = origin_of(fetch.url), fetch.request_headers
    # Twisted adds it after Scrapy has seen the request.
    if not any(name.lower() == "host" for name, _ in headers):
        headers = [("Host", origin.partition("://")[2]), *headers]
    return _head(f"GET {fetch.url.removeprefix(origin)} HTTP/1.1", headers)


def response_head(fetch: Fetch) -> bytes:
    """Rebuilds a response's status line and headers.

    The body is stored without its chunks, and may be cut, so its framing is stated anew.
    """
    length = str(len(fetch.body))
    headers = []
    for name, value in fetch.headers:
        is_length = name.lower() == "content-length"
        if name.lower() == "transfer-encoding" or (is_length and value != length):
            headers.append((f"X-Crawler-{name}", value))
        elif not is_length:
            headers.append((name, value))
    status = f"{fetch.protocol or 'HTTP/1.1'} {fetch.status} {responses.get(fetch.status, '')}"
    return _head(status, [*headers, ("Content-Length", length)])


def _without_logins(headers: Headers) -> Headers:
    return [
        (
            name,
            _LOGIN_IN_TEXT.sub(r"\1", _LOGIN_OF_URL.sub(r"\1", value)) if "@" in value else value,
        )
        for name, value in headers
    ]


def _head(first_line: str, headers: Headers) -> bytes:
    lines = [first_line, *(f"{name}: {value}" for name, value in headers), ""]
    return "".join(f"{_LINE_BREAKS.sub(' ', line)}\r\n" for line in lines).encode(
        "latin-1", "replace"
    )

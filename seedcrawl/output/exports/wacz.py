"""Writes WACZ 1.1.1: a ZIP file of a WARC, its CDXJ index, a list of pages and their digests."""

import gzip
import hashlib
import json
import re
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes, urlsplit

from seedcrawl import __version__
from seedcrawl.core.page import Fetch, Status
from seedcrawl.output.exports.formats import Sink
from seedcrawl.output.exports.selection import ExportedPages
from seedcrawl.output.exports.warc import Archive, payload_digest
from seedcrawl.storage.pages import iso_time
from seedcrawl.storage.scratch import scratch

_WARC, _INDEX = "data.warc.gz", "index.cdx.gz"
_PAGES, _EXTRA_PAGES = "pages.jsonl", "extraPages.jsonl"
_LINES_IN_A_BLOCK = 1024
_GZIP_LEVEL = 6

_WWW = re.compile(r"^www\d*\.")
_UNESCAPED = bytes(range(0x21, 0x7F)).translate(None, b"#%")
_MOST_UNESCAPINGS = 10
_SESSION_IN_PATH = re.compile(r"(?<=/)\((?:(?:[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)/(?=.+\.aspx)")
_SESSION_IN_QUERY = re.compile(
    r"(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24}"
    r"|cfid=[^&]+&cftoken=[^&]+)(?:&|$)"
)


def write_wacz(chosen: ExportedPages, sink: Sink, *, versions: bool = False) -> int:
    """Writes in one pass, so the sink may be a pipe. Returns the number of pages in the WARC."""
    stream: Any = SimpleNamespace(write=lambda data: _write(sink, data), flush=lambda: None)
    with scratch() as noted, zipfile.ZipFile(stream, "w") as file:
        package, archive = _Package(file), Archive(chosen, noted, versions=versions)
        with package.resource(f"archive/{_WARC}") as write:
            offset = 0
            for record in archive.records():
                write(member := gzip.compress(record.data, _GZIP_LEVEL, mtime=0))
                if record.fetch:
                    line = _index_line(record.kind, record.fetch, offset, member)
                    noted.add_line(_INDEX, line, sort=True)
                if record.fetch and (page := record.page):
                    title = chosen.collection.pages.title(page.id)
                    name = _EXTRA_PAGES if page.status == Status.DUPLICATE else _PAGES
                    noted.add_line(name, _page_line(page.id, record.fetch, title))
                offset += len(member)
        _write_index(package, noted.lines(_INDEX))
        _write_pages(package, _PAGES, "Pages", noted.lines(_PAGES))
        if next(noted.lines(_EXTRA_PAGES), None):
            _write_pages(package, _EXTRA_PAGES, "Duplicates", noted.lines(_EXTRA_PAGES))
        package.describe(_description(chosen, next(noted.lines(_PAGES), None)))
    return archive.pages


def surt(url: str) -> str:
    """Returns the key by which replay tools look a URL up, as in ``org,example)/a?b=1``.

    They go by the Internet Archive's rules. Its library is under the AGPL, so it is not used.
    """
    parts = urlsplit(url)
    host = _WWW.sub("", (parts.hostname or "").strip("."))
    folders = [part for part in _escaped_once(parts.path).split("/") if part]
    path = _SESSION_IN_PATH.sub("", "/" + "/".join(folders))
    query = _SESSION_IN_QUERY.sub("", _escaped_once(parts.query))
    query = "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))
    port = f":{parts.port}" if parts.port else ""
    return f"{','.join(reversed(host.split('.')))}{port}){path}{'?' * bool(query)}{query}"


class _Package:
    """The ZIP file, with the size and digest of each resource in it."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self._resources: list[dict[str, object]] = []

    @contextmanager
    def resource(self, path: str) -> Iterator[Callable[[bytes], None]]:
        """Gives the function that writes a file. One in gzip is stored, for readers to seek in."""
        digest, entry = hashlib.sha256(), _entry(path)
        if not path.endswith(".gz"):
            entry.compress_type = zipfile.ZIP_DEFLATED
        with self._file.open(entry, "w", force_zip64=True) as member:

            def write(data: bytes) -> None:
                digest.update(data)
                member.write(data)

            yield write
        self._resources.append(
            {
                "name": path.rpartition("/")[2].lower(),
                "path": path,
                # Or validators would check the list of pages as a table.
                "type": "file",
                "hash": f"sha256:{digest.hexdigest()}",
                "bytes": entry.file_size,
            }
        )

    def describe(self, description: dict[str, object]) -> None:
        """Writes the manifest and its own digest. Call it last."""
        manifest = json.dumps(description | {"resources": self._resources}, indent=2).encode()
        self._file.writestr(_entry("datapackage.json"), manifest)
        digest = {"path": "datapackage.json", "hash": _sha256(manifest)}
        self._file.writestr(_entry("datapackage-digest.json"), json.dumps(digest))


def _index_line(kind: str, fetch: Fetch, offset: int, member: bytes) -> str:
    url = fetch.url.replace(" ", "%20")
    media_type = fetch.header("content-type").partition(";")[0].strip().lower()
    fields = {
        "url": url,
        "mime": "warc/revisit" if kind == "revisit" else media_type or "unk",
        "status": str(fetch.status),
        "digest": payload_digest(fetch.body),
        "length": str(len(member)),
        "offset": str(offset),
        "filename": _WARC,
        "recordDigest": _sha256(member),
    }
    timestamp = re.sub(r"\D", "", iso_time(fetch.fetched_at))[:14]
    return f"{surt(url)} {timestamp} {json.dumps(fields)}\n"


def _page_line(page_id: int, fetch: Fetch, title: str) -> str:
    entry = {"id": f"{page_id % 2**64:016x}", "url": fetch.url, "ts": iso_time(fetch.fetched_at)}
    return f"{json.dumps(entry | {'title': title or fetch.url})}\n"


def _write_index(package: _Package, lines: Iterator[str]) -> None:
    """Writes the index in blocks, and a list of those, so that a reader need not load it all."""
    blocks, offset = [f"!meta 0 {json.dumps({'format': 'cdxj-gzip-1.0', 'filename': _INDEX})}\n"], 0
    with package.resource(f"indexes/{_INDEX}") as write:
        while block := list(islice(lines, _LINES_IN_A_BLOCK)):
            write(member := gzip.compress("".join(block).encode(), _GZIP_LEVEL, mtime=0))
            key, timestamp, _ = block[0].split(" ", 2)
            place = {"offset": offset, "length": len(member), "digest": _sha256(member)}
            blocks.append(f"{key} {timestamp} {json.dumps(place)}\n")
            offset += len(member)
        if not offset:
            write(gzip.compress(b"", mtime=0))
    with package.resource("indexes/index.idx") as write:
        write("".join(blocks).encode())


def _write_pages(package: _Package, name: str, title: str, lines: Iterable[str]) -> None:
    header = {"format": "json-pages-1.0", "id": name.removesuffix(".jsonl"), "title": title}
    with package.resource(f"pages/{name}") as write:
        for line in chain([f"{json.dumps(header)}\n"], lines):
            write(line.encode())


def _description(chosen: ExportedPages, first_page: str | None) -> dict[str, object]:
    topic = chosen.collection.topic
    description: dict[str, object] = {
        "profile": "data-package",
        "wacz_version": "1.1.1",
        "title": topic.name if topic else chosen.collection.directory.resolve().name,
        "created": f"{iso_time(time.time())[:19]}Z",
        "software": f"seedcrawl/{__version__}",
    }
    if first_page:
        page = json.loads(first_page)
        description |= {"mainPageUrl": page["url"], "mainPageDate": page["ts"]}
    return description


def _escaped_once(text: str) -> str:
    """Undoes every layer of percent-encoding, and encodes what must be, all in lower case."""
    data = text.encode()
    for _ in range(_MOST_UNESCAPINGS):
        data = unquote_to_bytes(data)
    return quote_from_bytes(data, _UNESCAPED).lower()


def _entry(path: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(path, time.localtime()[:6])
    entry.external_attr = 0o100644 << 16
    return entry


def _write(sink: Sink, data: bytes) -> int:
    sink.write(data)
    return len(data)


def _sha256(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"

"""Stores pages with their fetches, and reads them back."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from seedcrawl.analysis.hubs import is_hub
from seedcrawl.core.page import JUDGED, PARSER_FAILED, Fetch, Format, Outlink, Page, Status
from seedcrawl.core.urls import host_of, site_of, url_id
from seedcrawl.core.words import word_hashes
from seedcrawl.core.zstd import zstd
from seedcrawl.extract.main_text.markdown import plain_as_markdown
from seedcrawl.storage.assets import AssetStore
from seedcrawl.storage.furniture import FurnitureStore
from seedcrawl.storage.opt_outs import LICENSE, OPT_OUTS, OptOutStore
from seedcrawl.storage.signatures import compared_words, put_signature
from seedcrawl.storage.vectors import VectorStore

# Pages made from one template can share a band by the thousand.
_PAGES_PER_BAND = 16
_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}

_RECORDS = f"""
SELECT p.url, p.status, p.reason, p.title, f.text, p.language, p.relevance, p.subtopics,
    (SELECT url FROM pages WHERE id = p.duplicate_of),
    (SELECT url FROM seeds WHERE id = p.seed ORDER BY seq),
    p.depth, f.fetched_at, f.http_status, p.redirects_to, p.format, p.published, p.canonical,
    p.author, p.description, p.genre, p.words, {LICENSE}, {OPT_OUTS}, p.extra, {{markdown}}
FROM pages AS p LEFT JOIN fetches AS f ON f.seq = p.fetch
"""
_WITH_PLAIN_TEXT = _RECORDS.format(markdown="NULL")
_WITH_MARKDOWN = _RECORDS.format(markdown="(SELECT markdown FROM readings WHERE fetch = p.fetch)")
_FETCH = """f.url, fetched_at, http_status, protocol, address, truncated, request_headers, headers,
    body"""


class PageRecord(TypedDict):
    """A page as exports and feeds show it."""

    url: str
    status: str
    reason: str | None
    title: str
    text: str
    language: str | None
    relevance: float | None
    subtopics: list[str]
    duplicate_of: str | None
    seed: str | None
    depth: int
    fetched_at: str | None
    http_status: int | None
    redirects_to: str | None
    format: str | None
    published: str | None
    canonical: str | None
    author: str | None
    description: str | None
    genre: str | None
    words: int | None
    license: str | None
    opt_outs: list[str]
    extra: dict[str, Any]


class PageStore:
    """A collection's pages. It is also the duplicate index's ``SignatureStore``."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.furniture = FurnitureStore(db)
        self.vectors = VectorStore(db)
        db.create_function("words_in", 1, _words_in)
        self.opt_outs = OptOutStore(db, partial(_fetch_at, db))
        self._compressor = zstd.ZstdCompressor(options=_COMPRESSION)

    def put(self, page: Page) -> None:
        """Stores a page in place of whatever its URL had before."""
        page_id = url_id(page.url)
        fetch = self._put_fetch(page_id, page, page.fetch) if page.fetch else None
        self._put_row(page_id, page, fetch)

    def put_again(self, page: Page) -> None:
        """Stores a new reading and judgement of the fetch that the page already has."""
        page_id = url_id(page.url)
        page.extra = self.extra(page_id) | page.extra
        # A revisit or a browser may have found terms that the stored response lacks.
        if self.status(page_id) in JUDGED:
            page.signals, page.license = self.opt_outs.terms(page_id)
        if (fetch := self.fetch_seq(page_id)) is not None:
            self.put_reading(fetch, page)
        self._put_row(page_id, page, fetch)

    def put_extra(self, page: Page) -> None:
        """Replaces the extra fields of a stored page."""
        query = "UPDATE pages SET extra = ? WHERE id = ?"
        self._db.execute(query, (_extra_of(page), url_id(page.url)))

    def put_reading(self, fetch: int, page: Page) -> None:
        """Replaces the text, Markdown, links and vector of one of the page's fetches, if stored.

        No signature may depend on the old text.
        """
        query = "SELECT text FROM fetches WHERE seq = ? AND page = ?"
        if not (stored := self._db.execute(query, (fetch, url_id(page.url))).fetchone()):
            return
        if page.examination:
            self.vectors.put(fetch, page.examination, handed_on=page.kept)
        elif self._compress(page.text) != stored[0]:
            self.vectors.remove(fetch)
        self._db.execute(
            """UPDATE fetches SET text = ?1, links = ?2
               WHERE seq = ?3 AND (text, links) != (?1, ?2)""",
            (self._compress(page.text), self._compress(_links_of(page)), fetch),
        )
        self._db.execute("DELETE FROM readings WHERE fetch = ?", (fetch,))
        self._put_structure(fetch, page)

    def move_to_end(self, page_id: int) -> None:
        """Gives an unchanged page the last seq, to keep its place as pages are stored again."""
        query = "UPDATE pages SET seq = (SELECT max(seq) + 1 FROM pages) WHERE id = ?"
        self._db.execute(query, (page_id,))

    def fetch(self, page_id: int) -> Fetch | None:
        """Returns the fetch that the page describes."""
        query = f"SELECT {_FETCH} FROM pages JOIN fetches AS f ON f.seq = fetch WHERE id = ?"
        row = self._db.execute(query, (page_id,)).fetchone()
        return None if row is None else _fetch(row)

    def versions(self, page_id: int) -> Iterator[tuple[int, Page]]:
        """Yields each successful fetch of a page by seq, oldest first, with its text and lines."""
        query = "SELECT seq FROM fetches WHERE page = ? AND http_status < 300 ORDER BY fetched_at"
        for (seq,) in self._db.execute(query, (page_id,)).fetchall():
            for url, text, lines, edited, *row in self._db.execute(
                f"""SELECT (SELECT url FROM pages WHERE id = page), text, lines, edited, {_FETCH}
                    FROM fetches AS f LEFT JOIN readings ON fetch = seq WHERE seq = ?""",
                (seq,),
            ).fetchall():
                page = Page(url=url, job_id=page_id, fetch=_fetch(row), text=_text(text))
                page.lines, page.edited = _text(lines).splitlines(), tuple((edited or "").split())
                yield seq, page

    def unread_with_bodies(self) -> set[int]:
        """Returns the pages that were answered in full, and that the reader or a browser refused.

        That leaves out redirects, pages that ask not to be indexed, and those a pipeline dropped.
        """
        rows = self._db.execute(
            """SELECT id FROM pages JOIN fetches AS f ON f.seq = fetch
               WHERE status IN ('refused', 'failed') AND redirects_to IS NULL AND counted
               AND http_status < 300 AND (format IN ('html', 'text') OR reason = ?)
               AND reason NOT GLOB '*(noindex)' AND reason NOT GLOB 'dropped by a pipeline*'
               AND reason NOT GLOB 'a pipeline raised*'""",
            (PARSER_FAILED,),
        )
        return {page_id for (page_id,) in rows}

    def has_versions(self, page_id: int) -> bool:
        """Returns whether the page has a fetch besides the one that it describes."""
        query = (
            "SELECT 1 FROM pages JOIN fetches AS f ON page = id WHERE id = ? AND f.seq IS NOT fetch"
        )
        return self._db.execute(query, (page_id,)).fetchone() is not None

    def fetch_seq(self, page_id: int) -> int | None:
        """Returns the seq of the fetch that the page describes."""
        row = self._db.execute("SELECT fetch FROM pages WHERE id = ?", (page_id,)).fetchone()
        return None if row is None else row[0]

    def records(self, *, kept_only: bool) -> Iterator[PageRecord]:
        return self.records_where("p.status = 'kept'" if kept_only else "TRUE")

    def records_where(
        self, condition: str, values: Sequence[object] = (), *, markdown: bool = False
    ) -> Iterator[PageRecord]:
        """Yields the records that meet a condition in SQL on the page ``p`` and its fetch ``f``."""
        query = f"{_WITH_MARKDOWN if markdown else _WITH_PLAIN_TEXT} WHERE {condition}"
        rows = self._db.execute(f"{query} ORDER BY p.seq", values)
        return (_record(row, markdown=markdown) for row in rows)

    def count_without_markdown(self, condition: str, values: Sequence[object]) -> int:
        """Returns how many of these HTML pages were last read before collections held Markdown."""
        [(pages,)] = self._db.execute(
            f"""SELECT count(*) FROM pages AS p LEFT JOIN fetches AS f ON f.seq = p.fetch
                WHERE p.words IS NULL AND p.format = 'html'
                AND p.status IN ({", ".join("?" * len(JUDGED))}) AND {condition}""",
            (*JUDGED, *values),
        )
        return int(pages)

    def links(self, page_id: int) -> list[Outlink]:
        query = "SELECT links FROM pages JOIN fetches AS f ON f.seq = fetch WHERE id = ?"
        row = self._db.execute(query, (page_id,)).fetchone()
        return [Outlink(*link) for link in json.loads(_text(row[0]))] if row else []

    def record(self, page_id: int, *, markdown: bool = False) -> PageRecord | None:
        records = list(self.records_where("p.id = ?", (page_id,), markdown=markdown))
        return records[0] if records else None

    def markdown(self, page_id: int) -> str | None:
        """Returns the page's Markdown, or None if it was stored without."""
        query = "SELECT markdown FROM pages JOIN readings USING (fetch) WHERE id = ?"
        row = self._db.execute(query, (page_id,)).fetchone()
        return _text(row[0]) if row and row[0] else None

    def extra(self, page_id: int) -> dict[str, Any]:
        """Returns the fields that the user's pipelines added to the page."""
        row = self._db.execute("SELECT extra FROM pages WHERE id = ?", (page_id,)).fetchone()
        return json.loads(row[0]) if row and row[0] else {}

    def status(self, page_id: int) -> Status | None:
        row = self._db.execute("SELECT status FROM pages WHERE id = ?", (page_id,)).fetchone()
        return None if row is None else Status(row[0])

    def is_hub(self, page_id: int) -> bool:
        """Returns whether the page is a home page or a table of contents."""
        query = "SELECT 1 FROM pages WHERE id = ? AND hub"
        return self._db.execute(query, (page_id,)).fetchone() is not None

    def address(self, page_id: int) -> str | None:
        """Returns the IP address from which the page was last fetched."""
        query = "SELECT address FROM fetches WHERE page = ? ORDER BY seq DESC"
        return next((address for (address,) in self._db.execute(query, (page_id,))), None)

    def load(self, page_id: int) -> Page | None:
        """Returns a page as the reader left it, before any pipeline judged it."""
        row = self._db.execute(
            """SELECT p.url, status, reason, counted, redirects_to, title, language, text, links,
               depth, seed, parent, format, published, canonical,
               author, description, genre, unread_prose, markdown, lines, extra, edited,
               license, signals
               FROM pages AS p LEFT JOIN fetches AS f ON f.seq = p.fetch
               LEFT JOIN readings AS r ON r.fetch = p.fetch WHERE id = ?""",
            (page_id,),
        ).fetchone()
        if row is None:
            return None
        url, status, reason, counted, redirects_to, title, language, text, links = row[:9]
        page = Page(url=url, job_id=page_id, counted=bool(counted), redirects_to=redirects_to)
        page.depth, page.seed, page.parent, format_name, page.published, page.canonical = row[9:15]
        page.author, page.description, page.genre, page.unread_prose = row[15:19]
        markdown, lines, extra, edited, page.license, signals = row[19:]
        page.signals = None if signals is None else tuple(signals.split())
        page.edited = tuple((edited or "").split())
        page.extra = json.loads(extra) if extra else {}
        page.markdown, page.lines = _text(markdown), _text(lines).splitlines()
        page.format = format_name and Format(format_name)
        page.title, page.language = title, language
        if text:
            page.text = _text(text)
            page.links = [Outlink(*link) for link in json.loads(_text(links))]
        unread = status in (Status.REFUSED, Status.FAILED, Status.GONE)
        return page.reject(Status(status), reason) if unread else page

    def path_to(self, page_id: int | None) -> list[str]:
        """Returns the URLs whose links led to a page, from its seed to itself."""
        path: dict[int, str] = {}
        while page_id is not None and page_id not in path:
            query = "SELECT url, parent FROM pages WHERE id = ?"
            if (row := self._db.execute(query, (page_id,)).fetchone()) is None:
                break
            path[page_id], page_id = row[0], row[1]
        return list(reversed(path.values()))

    def kept_texts(self, after_seq: int, through: int = 2**62) -> Iterator[str]:
        rows = self._db.execute(
            """SELECT text FROM pages JOIN fetches ON fetches.seq = pages.fetch
               WHERE pages.seq > ? AND pages.seq <= ? AND status = 'kept'""",
            (after_seq, through),
        )
        return (_text(text) for (text,) in rows)

    def count(self, status: Status | None = None) -> int:
        """Returns the number of stored URLs, or of those with this status."""
        query = "SELECT total(pages) FROM page_counts WHERE status = coalesce(?, status)"
        return int(self._db.execute(query, (status,)).fetchone()[0])

    def url(self, page_id: int) -> str | None:
        row = self._db.execute("SELECT url FROM pages WHERE id = ?", (page_id,)).fetchone()
        return None if row is None else row[0]

    def parent_url(self, page_id: int) -> str | None:
        """Returns the URL of the page whose link led to this one."""
        query = "SELECT url FROM pages WHERE id = (SELECT parent FROM pages WHERE id = ?)"
        return next((url for (url,) in self._db.execute(query, (page_id,))), None)

    def title(self, page_id: int) -> str:
        query = "SELECT title FROM pages WHERE id = ?"
        return next((title for (title,) in self._db.execute(query, (page_id,))), "")

    def urls(self, ids: Iterable[int]) -> list[str]:
        """Returns the URLs of those of these pages that are stored."""
        query = "SELECT url FROM pages WHERE id IN (SELECT value FROM json_each(?))"
        return [url for (url,) in self._db.execute(query, (json.dumps(list(ids)),))]

    def urls_by_id(self) -> dict[int, str]:
        """Returns the URL of every record, in stored order."""
        return dict(self._db.execute("SELECT id, url FROM pages ORDER BY seq"))

    def judgements(self) -> Iterator[tuple[int, str, str, str]]:
        """Yields the id, status, reason and sub-topic of each record that there is now.

        The caller must store each record again or move it to the end, or it comes a second time.
        """
        query = """SELECT id, status, coalesce(reason, ''), subtopic FROM pages
            WHERE seq <= ? ORDER BY seq LIMIT 500"""
        last = self.last_seq()
        while rows := self._db.execute(query, (last,)).fetchall():
            yield from rows

    def last_seq(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(seq), 0) FROM pages").fetchone()[0])

    def sharing_bands(self, bands: Sequence[int]) -> list[tuple[int, bytes]]:
        """Returns the ids and MinHash values of kept pages that have one of these bands."""
        in_band = f"SELECT * FROM (SELECT page FROM bands WHERE band = ? LIMIT {_PAGES_PER_BAND})"
        pages = " UNION ALL ".join([in_band] * len(bands))
        query = f"SELECT page, minhash FROM signatures WHERE page IN ({pages})"
        return self._db.execute(query, bands).fetchall()

    def text_of(self, page_id: int) -> str:
        query = "SELECT text FROM pages JOIN fetches AS f ON f.seq = fetch WHERE id = ?"
        row = self._db.execute(query, (page_id,)).fetchone()
        return _text(row[0]) if row else ""

    def compared_words(self, page_id: int) -> NDArray[np.uint64]:
        return compared_words(self._db, page_id)

    def _put_row(self, page_id: int, page: Page, fetch: int | None) -> None:
        labelled = page.relevance is not None and self._has_applied_label(page_id)
        self._db.execute("DELETE FROM pages WHERE id = ?", (page_id,))
        self._db.execute(
            f"INSERT INTO pages VALUES (NULL{', ?' * 30})",
            (
                *(page_id, page.url, site_of(host_of(page.url))),
                *(page.status.value, page.reason, page.counted, page.title, page.language),
                *(page.relevance, labelled),
                *(json.dumps(page.subtopics), next(iter(page.subtopics), "")),
                *(page.duplicate_of, page.redirects_to, page.seed, page.parent, page.depth, fetch),
                *(page.format, page.published, page.canonical),
                *(page.author, page.description, page.genre, _words_of(page), page.unread_prose),
                *(_extra_of(page), is_hub(page)),
                *(page.license, None if page.signals is None else " ".join(page.signals)),
            ),
        )
        if fetch is not None:
            self.furniture.note(page, fetch)
        if page.signature:
            put_signature(self._db, page_id, page.signature)

    def _has_applied_label(self, page_id: int) -> bool:
        query = "SELECT 1 FROM applied_labels WHERE id = ?"
        return self._db.execute(query, (page_id,)).fetchone() is not None

    def _put_fetch(self, page_id: int, page: Page, fetch: Fetch) -> int | None:
        seq = self._db.execute(
            "INSERT INTO fetches VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(page_id, fetch.url, fetch.fetched_at, fetch.status, fetch.protocol),
                *(fetch.address, fetch.truncated),
                *(json.dumps(fetch.request_headers), json.dumps(fetch.headers)),
                *(self._compress(page.text), self._compress(_links_of(page))),
                page.measured.compressed_body or self._compress(fetch.body),
            ),
        ).lastrowid
        self._put_structure(seq, page)
        if page.loaded:
            AssetStore(self._db).put_loaded(seq, page.loaded)
        # A salvage may have left one whose fetch had this seq.
        self.vectors.remove(seq)
        if seq and page.examination:
            self.vectors.put(seq, page.examination, handed_on=page.kept)
        return seq

    def _put_structure(self, fetch: int | None, page: Page) -> None:
        parts = (page.markdown, "\n".join(page.lines))
        if page.edited or (page.text and any(parts)):
            packed = (self._compress(part) if part else None for part in parts)
            self._db.execute(
                "REPLACE INTO readings VALUES (?, ?, ?, ?)",
                (fetch, *packed, " ".join(page.edited) or None),
            )

    def _compress(self, content: str | bytes) -> bytes:
        data = content.encode() if isinstance(content, str) else content
        return self._compressor.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)


def compressed(body: bytes) -> bytes:
    """Returns a body as it is stored."""
    return zstd.compress(body, options=_COMPRESSION)


def reserve_seqs(db: sqlite3.Connection) -> None:
    """Keeps SQLite from giving out any seq twice. Call it before removing rows.

    A row that was moved to the end is not in SQLite's counter.
    """
    db.execute(
        """UPDATE sqlite_sequence SET seq = max(seq, (SELECT coalesce(max(seq), 0) FROM pages))
           WHERE name = 'pages'"""
    )


def record_of_kept(page: Page, seed_url: str | None, opt_outs: list[str]) -> PageRecord:
    """Returns what ``PageStore.record`` will give for a kept page once it is committed."""
    return PageRecord(
        url=page.url,
        status=page.status.value,
        reason=page.reason,
        title=page.title,
        text=page.text,
        language=page.language,
        relevance=page.relevance,
        subtopics=list(page.subtopics),
        duplicate_of=None,
        seed=seed_url,
        depth=page.depth,
        fetched_at=iso_time(page.fetch.fetched_at) if page.fetch else None,
        http_status=page.fetch.status if page.fetch else None,
        redirects_to=None,
        format=page.format and page.format.value,
        published=page.published,
        canonical=page.canonical,
        author=page.author,
        description=page.description,
        genre=page.genre,
        words=_words_of(page),
        license=page.license,
        opt_outs=opt_outs,
        extra=dict(page.extra),
    )


def iso_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def _words_in(compressed: bytes | None) -> int:
    """Counts the words of a stored text."""
    return len(word_hashes(_text(compressed)))


def _words_of(page: Page) -> int | None:
    if not page.text:
        return None
    words = page.measured.words if page.hashed_words is None else page.hashed_words
    return len(word_hashes(page.text) if words is None else words)


def _extra_of(page: Page) -> str | None:
    return json.dumps(page.extra, separators=(",", ":")) if page.extra else None


def _links_of(page: Page) -> str:
    return json.dumps(page.links, separators=(",", ":"))


def _fetch_at(db: sqlite3.Connection, seq: int) -> Fetch | None:
    """Returns a fetch, without its body if that is damaged."""
    query = f"SELECT {_FETCH} FROM fetches AS f WHERE seq = ?"
    if (row := db.execute(query, (seq,)).fetchone()) is None:
        return None
    try:
        return _fetch(row)
    except zstd.ZstdError:
        return _fetch((*row[:-1], zstd.compress(b"")))


def _fetch(row: Sequence[Any]) -> Fetch:
    url, fetched_at, status, protocol, address, truncated, sent, received, body = row
    return Fetch(
        url=url,
        fetched_at=fetched_at,
        status=status,
        protocol=protocol,
        address=address,
        truncated=bool(truncated),
        request_headers=[(name, value) for name, value in json.loads(sent)],
        headers=[(name, value) for name, value in json.loads(received)],
        body=zstd.decompress(body),
    )


def _record(row: tuple[Any, ...], *, markdown: bool) -> PageRecord:
    record: Any = dict(zip(PageRecord.__annotations__, row[:-1], strict=True))
    record["text"] = text = _text(record["text"])
    if text and record["words"] is None:
        record["words"] = len(word_hashes(text))
    if markdown:
        record["text"] = _text(row[-1]) or plain_as_markdown(text)
    record["subtopics"] = json.loads(record["subtopics"])
    record["opt_outs"] = record["opt_outs"].split()
    record["extra"] = json.loads(record["extra"]) if record["extra"] else {}
    record["fetched_at"] = record["fetched_at"] and iso_time(record["fetched_at"])
    return record  # type: ignore[no-any-return]


def _text(compressed: bytes | None) -> str:
    return zstd.decompress(compressed).decode() if compressed else ""

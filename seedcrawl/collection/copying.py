"""Copying a page from one collection to another. The caller owns the target's transaction."""

import sqlite3
from typing import NamedTuple

from seedcrawl._zstd import zstd
from seedcrawl.dedup.sketch import Signature, shingles_of, signature_of
from seedcrawl.politeness.robots import FORBIDDEN
from seedcrawl.words import word_hashes

FINISHED = f"""(counted OR redirects_to IS NOT NULL OR coalesce(format, '') IN ('sitemap', 'feed')
    OR reason IS '{FORBIDDEN}')"""
"""True of a row of pages unless it only says why its URL is still queued."""

_ROW = """id, url, site, status, reason, counted, title, language, relevance, labelled, subtopics,
    subtopic, duplicate_of, redirects_to, seed, parent, depth, format, published, canonical"""
_FETCH = """page, url, fetched_at, http_status, protocol, address, truncated, request_headers,
    headers, text, links, body"""
_STANDING = f"""
SELECT CASE WHEN NOT {FINISHED} THEN 0 WHEN status = 'failed' THEN 1
        WHEN status IN ('refused', 'gone') AND coalesce(format, '') NOT IN ('sitemap', 'feed')
        THEN 2 ELSE 3 END,
    coalesce((SELECT fetched_at FROM fetches WHERE seq = fetch), 0), status = 'kept'
FROM pages WHERE id = ?
"""


class Copied(NamedTuple):
    """``won`` says that the target now has the source's row."""

    won: bool
    was_known: bool
    replaced_kept: bool
    fetches: int


def copy_page(source: sqlite3.Connection, target: sqlite3.Connection, page_id: int) -> bool:
    """Copy the row, the fetches that the target lacks, and the signature. It may be repeated.

    Returns whether a kept row of the target was replaced, which leaves its dispersion and its
    duplicates for the caller to put right.
    """
    copied = copy_unsigned(source, target, page_id)
    if copied.won and _stored_values(source, page_id) and (signature := _sign(target, page_id)):
        target.execute("REPLACE INTO signatures VALUES (?, ?)", (page_id, signature.values))
        bands = [(band, page_id) for band in signature.bands]
        target.executemany("INSERT OR IGNORE INTO bands VALUES (?, ?)", bands)
    return copied.replaced_kept


def copy_unsigned(source: sqlite3.Connection, target: sqlite3.Connection, page_id: int) -> Copied:
    """``copy_page`` for a caller that signs the page itself.

    The better row wins: a page that was read, then any other answer, then a failure, then a URL
    that is still queued. Among equals the newer fetch wins, and then the target's row.
    """
    theirs, ours = (db.execute(_STANDING, (page_id,)).fetchone() for db in (source, target))
    if theirs is None:
        return Copied(won=False, was_known=bool(ours), replaced_kept=False, fetches=0)
    places, added = _copy_fetches(source, target, page_id)
    if ours and ours[:2] >= theirs[:2]:
        return Copied(won=False, was_known=True, replaced_kept=False, fetches=added)
    if ours:
        remove_signature(target, page_id)
        # A row that was moved to the end is not in SQLite's counter, and no seq may come twice.
        target.execute(
            """UPDATE sqlite_sequence SET seq = max(seq, (SELECT max(seq) FROM pages))
               WHERE name = 'pages'"""
        )
        target.execute("DELETE FROM pages WHERE id = ?", (page_id,))
    [(fetch, *row)] = source.execute(f"SELECT fetch, {_ROW} FROM pages WHERE id = ?", (page_id,))
    target.execute(
        f"INSERT INTO pages (fetch, {_ROW}) VALUES (?{', ?' * len(row)})", (places.get(fetch), *row)
    )
    return Copied(True, bool(ours), replaced_kept=bool(ours and ours[2]), fetches=added)


def remove_signature(db: sqlite3.Connection, page_id: int) -> None:
    """Call it while the page still has its row."""
    if (values := _stored_values(db, page_id)) is None:
        return
    db.execute("DELETE FROM signatures WHERE page = ?", (page_id,))
    if (signature := _sign(db, page_id)) and signature.values == values:
        bands = [(band, page_id) for band in signature.bands]
        db.executemany("DELETE FROM bands WHERE band = ? AND page = ?", bands)
    else:
        db.execute("DELETE FROM bands WHERE page = ?", (page_id,))


def _copy_fetches(
    source: sqlite3.Connection, target: sqlite3.Connection, page_id: int
) -> tuple[dict[int, int | None], int]:
    """Returns the target's seq for each of the source's, and how many are new."""
    query = "SELECT seq, url, fetched_at FROM fetches WHERE page = ? ORDER BY fetched_at"
    known = {(url, at): seq for seq, url, at in target.execute(query, (page_id,))}
    before, places = len(known), {}
    for seq, url, at in source.execute(query, (page_id,)).fetchall():
        if (url, at) not in known:
            [row] = source.execute(f"SELECT {_FETCH} FROM fetches WHERE seq = ?", (seq,))
            statement = f"INSERT INTO fetches ({_FETCH}) VALUES ({', '.join('?' * len(row))})"
            known[url, at] = target.execute(statement, row).lastrowid
        places[seq] = known[url, at]
    return places, len(known) - before


def _stored_values(db: sqlite3.Connection, page_id: int) -> bytes | None:
    row = db.execute("SELECT minhash FROM signatures WHERE page = ?", (page_id,)).fetchone()
    return None if row is None else bytes(row[0])


def _sign(db: sqlite3.Connection, page_id: int) -> Signature | None:
    """Bands have no index by page, so working them out again is far quicker than finding them."""
    query = "SELECT text FROM pages JOIN fetches ON fetches.seq = fetch WHERE id = ?"
    row = db.execute(query, (page_id,)).fetchone()
    words = word_hashes(zstd.decompress(row[0]).decode() if row else "")
    return signature_of(shingles_of(words)) if len(words) else None

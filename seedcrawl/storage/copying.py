"""Copies a page from one collection to another. The caller owns the target's transaction."""

import sqlite3
from typing import NamedTuple

from seedcrawl.core.page import JUDGED
from seedcrawl.core.robots import FORBIDDEN
from seedcrawl.storage.pages import reserve_seqs
from seedcrawl.storage.signatures import (
    put_signature,
    remove_signature,
    signature_of_text,
    stored_values,
)
from seedcrawl.storage.vectors import copy_vector
from seedcrawl.storage.visits import WAS_READ

FINISHED = f"""(counted OR redirects_to IS NOT NULL OR coalesce(format, '') IN ('sitemap', 'feed')
    OR reason IS '{FORBIDDEN}')"""
"""True of a row of pages unless it only says why its URL is still queued."""

RETRIED = "it is queued to be fetched again"

WITHDRAWN = f"""((status = 'gone' OR redirects_to IS NOT NULL OR reason GLOB '*(noindex)'
        OR reason IN ('{FORBIDDEN}', '{RETRIED}', 'HTTP 404', 'HTTP 410'))
    AND EXISTS (SELECT 1 FROM visits WHERE visits.page = pages.id))"""
"""True of a row of pages if a revisit found it gone, moved or forbidden, and no retry has shown
otherwise.
"""

_ROW = """id, url, site, status, reason, counted, title, language, relevance, labelled, subtopics,
    subtopic, duplicate_of, redirects_to, seed, parent, depth, format, published, canonical,
    author, description, genre, words, unread_prose, extra, hub, license, signals"""
_FETCH = """page, url, fetched_at, http_status, protocol, address, truncated, request_headers,
    headers, text, links, body"""
# A passing failure says nothing new of a page that was withdrawn.
_RANK = f"""
SELECT CASE WHEN {WITHDRAWN} THEN 3 WHEN NOT {FINISHED} THEN 0 WHEN status = 'failed' THEN 1
        WHEN status IN ('refused', 'gone') AND coalesce(format, '') NOT IN ('sitemap', 'feed')
        THEN 2 ELSE 3 END,
    max(coalesce(fetched_at, 0), coalesce(CASE WHEN {WAS_READ} THEN checked_at
        WHEN {WITHDRAWN} AND (retired OR failures = misses OR fetch IS NULL) THEN tried_at END, 0)),
    status = 'kept', iif({WAS_READ}, fetched_at, NULL)
FROM pages LEFT JOIN fetches ON fetches.seq = fetch LEFT JOIN visits ON visits.page = id
WHERE id = ?
"""


class _Rank(NamedTuple):
    """Decides which of two rows for one URL is the better.

    ``known_at`` is when the row was last seen to be true, and ``read_at`` names its version.
    """

    tier: int
    known_at: float
    kept: bool
    read_at: float | None

    def beats(self, other: "_Rank") -> bool:
        is_same_version = self.read_at is not None and self.read_at == other.read_at
        return not is_same_version and self[:2] > other[:2]


class Copied(NamedTuple):
    """What copying a page did. ``won`` says that the target now has the source's row."""

    won: bool
    was_known: bool
    replaced_kept: bool
    fetches: int


def copy_page(source: sqlite3.Connection, target: sqlite3.Connection, page_id: int) -> bool:
    """Copies the row, the fetches that the target lacks, visits and signature. It may be repeated.

    Returns whether a kept row of the target was replaced, which leaves its dispersion and its
    duplicates for the caller to put right.
    """
    copied = copy_unsigned(source, target, page_id)
    was_signed = copied.won and stored_values(source, page_id)
    if was_signed and (signature := signature_of_text(target, page_id)):
        put_signature(target, page_id, signature)
    return copied.replaced_kept


def copy_unsigned(source: sqlite3.Connection, target: sqlite3.Connection, page_id: int) -> Copied:
    """Copies a page without its signature, for a caller that signs the page itself.

    The better row wins: a page that was read or withdrawn, then any other answer, then a failure,
    then a URL that is still queued. Among equals the newer fetch or visit wins, and then the
    target's row. So does the target's judgement of a version that both have.
    """
    theirs, ours = _rank(source, page_id), _rank(target, page_id)
    if theirs is None:
        return Copied(won=False, was_known=bool(ours), replaced_kept=False, fetches=0)
    places, added = _copy_fetches(source, target, page_id)
    won = ours is None or theirs.beats(ours)
    if ours and not won and ours.read_at is not None and ours.read_at == theirs.read_at:
        _take_later_terms(source, target, page_id)
        later = "(excluded.checked_at, excluded.tried_at) > (checked_at, tried_at)"
    else:
        # Its validators belong to one version, so a visit goes with its row.
        later = "TRUE" if won else "FALSE"
    _copy_row(source, target, "visits", page_id, replace_if=later)
    _copy_row(source, target, "hints", page_id, replace_if="excluded.listed_at > listed_at")
    if not won:
        _inherit_extra(target, page_id, _extra(source, page_id))
        return Copied(won=False, was_known=True, replaced_kept=False, fetches=added)
    earlier_extra = _extra(target, page_id)
    if ours:
        remove_signature(target, page_id)
        reserve_seqs(target)
        target.execute("DELETE FROM pages WHERE id = ?", (page_id,))
        # Either side may have read the same fetches again, and the row goes with its own reading.
        for seq, place in places.items():
            _copy_text(source, seq, target, place)
            _copy_reading(source, seq, target, place)
    [(fetch, *row)] = source.execute(f"SELECT fetch, {_ROW} FROM pages WHERE id = ?", (page_id,))
    target.execute(
        f"INSERT INTO pages (fetch, {_ROW}) VALUES (?{', ?' * len(row)})", (places.get(fetch), *row)
    )
    _inherit_extra(target, page_id, earlier_extra)
    return Copied(True, bool(ours), replaced_kept=bool(ours and ours.kept), fetches=added)


def _take_later_terms(source: sqlite3.Connection, target: sqlite3.Connection, page_id: int) -> None:
    """Takes the source's signals and licence for a version that both have, if it saw them later."""
    query = """SELECT coalesce(checked_at, 0), signals, license
        FROM pages LEFT JOIN visits ON page = id WHERE id = ?"""
    theirs, ours = (db.execute(query, (page_id,)).fetchone() for db in (source, target))
    if theirs[0] > ours[0] and theirs[1] is not None and theirs[1:] != ours[1:]:
        statement = "UPDATE pages SET signals = ?, license = ? WHERE id = ?"
        target.execute(statement, (*theirs[1:], page_id))


def _rank(db: sqlite3.Connection, page_id: int) -> _Rank | None:
    row = db.execute(_RANK, (page_id,)).fetchone()
    return None if row is None else _Rank(*row)


def _extra(db: sqlite3.Connection, page_id: int) -> str | None:
    row = db.execute("SELECT extra FROM pages WHERE id = ?", (page_id,)).fetchone()
    return None if row is None else row[0]


def _inherit_extra(target: sqlite3.Connection, page_id: int, extra: str | None) -> None:
    """Gives the losing row's extra fields to a winner that has none of its own."""
    if extra:
        target.execute(
            f"""UPDATE pages SET extra = ? WHERE id = ? AND extra IS NULL
                AND status IN ({", ".join("?" * len(JUDGED))})""",
            (extra, page_id, *JUDGED),
        )


def _copy_row(
    source: sqlite3.Connection, target: sqlite3.Connection, table: str, page: int, replace_if: str
) -> None:
    found = source.execute(f"SELECT * FROM {table} WHERE page = ?", (page,))
    for row in found.fetchall():
        columns = [column[0] for column in found.description]
        target.execute(
            f"""INSERT INTO {table} ({", ".join(columns)}) VALUES ({", ".join("?" * len(row))})
                ON CONFLICT DO UPDATE SET {", ".join(f"{c} = excluded.{c}" for c in columns[1:])}
                WHERE {replace_if}""",
            row,
        )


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
            _copy_reading(source, seq, target, known[url, at])
        places[seq] = known[url, at]
    return places, len(known) - before


def _copy_text(
    source: sqlite3.Connection, seq: int, target: sqlite3.Connection, place: int | None
) -> None:
    [row] = source.execute("SELECT text, links FROM fetches WHERE seq = ?", (seq,))
    target.execute(
        "UPDATE fetches SET text = ?1, links = ?2 WHERE seq = ?3 AND (text, links) != (?1, ?2)",
        (*row, place),
    )


def _copy_reading(
    source: sqlite3.Connection, seq: int, target: sqlite3.Connection, place: int | None
) -> None:
    copy_vector(source, seq, target, place)
    query = "SELECT allowance, is_cut, needs FROM asset_lists WHERE fetch = ?"
    for row in source.execute(query, (seq,)):
        target.execute("INSERT OR IGNORE INTO asset_lists VALUES (?, ?, ?, ?)", (place, *row))
    target.execute("DELETE FROM readings WHERE fetch = ?", (place,))
    query = "SELECT markdown, lines, edited FROM readings WHERE fetch = ?"
    for row in source.execute(query, (seq,)):
        target.execute("INSERT INTO readings VALUES (?, ?, ?, ?)", (place, *row))

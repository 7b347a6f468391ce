"""Reads a few of a collection's pages to stand for the rest, and when they were all fetched."""

import sqlite3
from collections import Counter
from typing import NamedTuple

from seedcrawl.analysis.topics.judgement import Floats
from seedcrawl.core.filters import PURPOSES
from seedcrawl.storage.opt_outs import AWAITING, SITE_UNREAD, STATED_OPT_OUTS
from seedcrawl.storage.pages import iso_time
from seedcrawl.storage.vectors import EXAMINATION, examination_in

_PAGES = f"""SELECT p.url, p.title, p.site, {EXAMINATION}
    FROM pages AS p LEFT JOIN vectors AS v USING (fetch)"""
_PAGES_OF_A_SITE = 100
_LATEST_ROWS = 2000


class KeptPage(NamedTuple):
    """A kept page, with the vector that ``model`` gave it, if any did."""

    url: str
    title: str
    site: str
    model: str | None
    vector: Floats | None


class Period(NamedTuple):
    """When the first and the last stored response came, in ISO 8601."""

    first: str
    last: str


class OptOuts(NamedTuple):
    """How many of so many kept ``pages`` refuse each purpose, and how many may yet turn out to."""

    pages: int
    by_purpose: dict[str, int]
    unknown: int


def sample_of_subtopic(db: sqlite3.Connection, subtopic: str, count: int) -> list[KeptPage]:
    """Returns random kept pages with this first sub-topic, or with none for ``''``.

    Ids are hashes, so the lowest are a random sample, and one that stays as pages are added.
    """
    condition = "status IS 'kept' AND subtopic = ? ORDER BY p.id"
    return _kept(db, condition, subtopic, count)


def sample_of_site(db: sqlite3.Connection, site: str, count: int) -> list[KeptPage]:
    """Returns random kept pages from among the first that were kept on a site."""
    condition = f"""seq IN (SELECT seq FROM pages
        WHERE site = ? AND status = 'kept' LIMIT {_PAGES_OF_A_SITE}) ORDER BY +id"""
    return _kept(db, condition, site, count)


def latest_kept(db: sqlite3.Connection, count: int) -> list[KeptPage]:
    """Returns the newest kept pages among the URLs that were stored last."""
    condition = "status = 'kept' AND seq > (SELECT max(seq) FROM pages) - ? ORDER BY seq DESC"
    return _kept(db, condition, _LATEST_ROWS, count)


def count_opt_outs(db: sqlite3.Connection, most: int) -> OptOuts:
    """Counts the opt-outs of the kept pages, or of a random sample of ``most`` if there are more.

    They are worked out page by page, so counting all would make a large collection's report slow.
    """
    is_kept = "status || '' = 'kept'"  # As no index spells it, so that the one of ids is used.
    rows = db.execute(
        f"""SELECT iif(p.signals IS NULL, '', {STATED_OPT_OUTS}), {AWAITING} OR {SITE_UNREAD}
            OR p.signals IS NULL FROM pages AS p WHERE {is_kept} ORDER BY id LIMIT ?""",
        (most,),
    ).fetchall()
    counts = Counter(purpose for stated, _ in rows for purpose in stated.split())
    by_purpose = {purpose: counts[purpose] for purpose in PURPOSES if counts[purpose]}
    return OptOuts(len(rows), by_purpose, sum(is_unknown for _, is_unknown in rows))


def period_of(db: sqlite3.Connection) -> Period | None:
    [(first, last)] = db.execute(
        "SELECT (SELECT min(fetched_at) FROM fetches), (SELECT max(fetched_at) FROM fetches)"
    )
    return None if first is None else Period(iso_time(first), iso_time(last))


def count_seeds_from_posts(db: sqlite3.Connection) -> int:
    [(seeds,)] = db.execute("SELECT count(DISTINCT id) FROM seeds WHERE post IS NOT NULL")
    return int(seeds)


def _kept(db: sqlite3.Connection, condition: str, value: object, count: int) -> list[KeptPage]:
    return [
        KeptPage(url, title, site, *((found.model, found.vector) if found else (None, None)))
        for url, title, site, *row in db.execute(
            f"{_PAGES} WHERE {condition} LIMIT ?", (value, count)
        )
        for found in [examination_in(row)]
    ]

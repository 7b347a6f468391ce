"""Stores what sites ask in robots.txt and tdmrep.json, and gives each page's opt-outs to SQL.

A page's opt-outs are worked out whenever they are read. So a change in one of a site's files holds
for all its pages at once, in whatever order pages and files were stored or merged.
"""

import json
import sqlite3
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from seedcrawl.core.opt_outs import AWAITS_TDMREP, Rule, opt_outs_of
from seedcrawl.core.page import Fetch
from seedcrawl.core.urls import host_of, origin_of
from seedcrawl.extract.terms_of_use import Terms, terms_in

ROBOTS, TDMREP = "robots.txt", "tdmrep.json"

OPT_OUTS = "opt_outs(p.url, p.signals, p.fetch)"
"""The opt-outs of the page ``p``, between spaces."""
STATED_OPT_OUTS = f"opt_outs(p.url, replace(p.signals, '{AWAITS_TDMREP}', ''), p.fetch)"
"""The same, without those that are assumed until its site's tdmrep.json is read."""
LICENSE = "iif(p.signals IS NULL, stored_license(p.fetch), p.license)"

_ORIGIN = "substr(p.url, 1, instr(substr(p.url, 9), '/') + 7)"
_LACKS_TDMREP = f"""{_ORIGIN} NOT IN
    (SELECT origin FROM site_rules WHERE file = '{TDMREP}' AND rules IS NOT NULL)"""
_IS_MARKED = f"instr(coalesce(p.signals, ''), '{AWAITS_TDMREP}')"
AWAITING = f"({_IS_MARKED} AND {_LACKS_TDMREP})"
"""True of a crawled page ``p`` whose site has yet to answer for its tdmrep.json."""
SITE_UNREAD = f"(p.format IS NOT NULL AND NOT {_IS_MARKED} AND {_LACKS_TDMREP})"
"""True of a page ``p`` that an earlier release stored, until its site is visited again."""

# It spares nearly all pages the call, since few sites mention search.
SEARCHABLE = f"""NOT iif(
    coalesce(instr(p.signals, 'search'),
        (SELECT headers LIKE '%search%' FROM fetches WHERE seq = p.fetch))
    OR {_ORIGIN} IN (SELECT origin FROM site_rules WHERE instr(rules, '"search": false')),
    instr({OPT_OUTS}, 'search'), FALSE)"""
"""True of a page ``p`` that has not opted out of search."""


class SiteFile(NamedTuple):
    """A site's file, with the columns of ``site_rules``. ``rules`` is None until it is read."""

    rules: list[Rule] | None = None
    read_at: float = 0.0
    no_reply: float = 0.0
    asker: str | None = None


class OptOutStore:
    """The sites' rules. It also gives the connection the functions that the SQL above calls."""

    def __init__(self, db: sqlite3.Connection, fetch_of: Callable[[int], Fetch | None]) -> None:
        self._db = db
        self._fetch_of = fetch_of
        self._last_read: tuple[Fetch | None, Terms] = None, Terms()
        db.create_function("opt_outs", 3, self._of_row)
        db.create_function("stored_license", 1, lambda fetch: self._stored_terms(fetch).license)

    def of(self, url: str, signals: Sequence[str]) -> list[str]:
        """Returns the opt-outs of a page with these signals, by its site's present rules."""
        query = "SELECT file, rules FROM site_rules WHERE origin = ?"
        rules = dict(self._db.execute(query, (origin_of(url),)))
        return opt_outs_of(url, signals, _parsed(rules.get(ROBOTS)), _parsed(rules.get(TDMREP)))

    def file(self, origin: str, name: str) -> SiteFile:
        query = """SELECT rules, read_at, no_reply, asker FROM site_rules
            WHERE origin = ? AND file = ?"""
        row = self._db.execute(query, (origin, name)).fetchone()
        return SiteFile(_parsed(row[0]), *row[1:]) if row else SiteFile()

    def put_file(self, origin: str, name: str, file: SiteFile) -> None:
        rules = None if file.rules is None else json.dumps(file.rules, sort_keys=True)
        self._db.execute(
            """INSERT INTO site_rules VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
               ON CONFLICT DO UPDATE SET rules = ?4, read_at = ?5, no_reply = ?6, asker = ?7""",
            (origin, name, host_of(origin), rules, *file[1:]),
        )

    def awaiting(self) -> list[str]:
        """Returns one page's URL for each site that has yet to answer for its tdmrep.json."""
        query = f"SELECT min(url) FROM pages AS p WHERE {AWAITING} GROUP BY {_ORIGIN}"
        return [url for (url,) in self._db.execute(query)]

    def is_awaited(self, page_id: int) -> bool:
        """Whether the page's site has yet to answer for its tdmrep.json."""
        query = f"SELECT 1 FROM pages AS p WHERE id = ? AND {AWAITING}"
        return self._db.execute(query, (page_id,)).fetchone() is not None

    def terms(self, page_id: int) -> Terms:
        """Returns the signals and the licence that a stored page has."""
        query = "SELECT signals, license, fetch FROM pages WHERE id = ?"
        signals, declared, fetch = self._db.execute(query, (page_id,)).fetchone() or [None] * 3
        if signals is None:
            return self._stored_terms(fetch)
        return Terms(tuple(signals.split()), declared)

    def put_terms(self, page_id: int, terms: Terms) -> None:
        """Gives a page that has not changed otherwise the terms that a revisit found."""
        self._db.execute(
            """UPDATE pages SET signals = ?2, license = ?3
               WHERE id = ?1 AND (signals, license) IS NOT (?2, ?3)""",
            (page_id, " ".join(terms.signals), terms.license),
        )

    def _of_row(self, url: str, signals: str | None, fetch: int | None) -> str:
        own = self._stored_terms(fetch).signals if signals is None else signals.split()
        return " ".join(self.of(url, own))

    def _stored_terms(self, seq: int | None) -> Terms:
        """Reads the terms of a page that was stored without them, from its headers and body."""
        if seq is None or (fetch := self._fetch_of(seq)) is None:
            return Terms()
        # One row of a query asks several times.
        if fetch != self._last_read[0]:
            self._last_read = fetch, terms_in(fetch)
        return self._last_read[1]


@lru_cache(maxsize=1024)
def _parsed(rules: str | None) -> list[Rule] | None:
    return None if rules is None else [Rule(*rule) for rule in json.loads(rules)]

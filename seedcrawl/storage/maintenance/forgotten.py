"""Notes what was forgotten, so that a merge brings back no older copy of it.

A URL or site is kept as a hash alone. The caller owns the transaction.
"""

import sqlite3
import time
from collections.abc import Iterable
from hashlib import blake2b

from seedcrawl.core.jobs import Kind
from seedcrawl.core.urls import host_of, url_id

_NOTE = """INSERT INTO forgotten VALUES (?, ?)
    ON CONFLICT DO UPDATE SET forgotten_at = max(forgotten_at, excluded.forgotten_at)"""
_MENTIONS = f"""SELECT url FROM pages UNION ALL SELECT url FROM labels
    UNION ALL SELECT url FROM seeds UNION ALL SELECT url FROM probes
    UNION ALL SELECT url FROM jobs WHERE kind = {Kind.FETCH}"""


def note_forgotten(db: sqlite3.Connection, ids: Iterable[int], sites: Iterable[str]) -> None:
    now = time.time()
    db.executemany(_NOTE, ((each, now) for each in (*ids, *map(_site_id, sites))))


class Forgotten:
    """What any of the collections in a merge has forgotten."""

    def __init__(self) -> None:
        self._times: dict[int, float] = {}
        self._known_since: dict[int, float] = {}

    @classmethod
    def of(cls, db: sqlite3.Connection) -> "Forgotten":
        """Reads only what ``in`` needs, which is quick."""
        forgotten = cls()
        forgotten._times.update(db.execute("SELECT id, forgotten_at FROM forgotten"))
        return forgotten

    def learn_from(self, db: sqlite3.Connection) -> None:
        """Reads what a collection has forgotten. Call it before the collection is changed.

        Any of those URLs that the collection has now, it has found again since.
        """
        own = dict(db.execute("SELECT id, forgotten_at FROM forgotten"))
        for each, at in own.items():
            self._times[each] = max(at, self._times.get(each, at))
        for (url,) in db.execute(_MENTIONS) if own else ():
            if at := _last_time(own, url):
                self._known_since[url_id(url)] = max(at, self._known_since.get(url_id(url), at))

    def save(self, db: sqlite3.Connection) -> None:
        """Stores all of it, and each page of a forgotten site, since a search hides pages by id."""
        db.executemany(_NOTE, self._times.items())
        pages = db.execute("SELECT id, url FROM pages") if self else ()
        db.executemany(
            _NOTE, [(key, at) for key, url in pages if (at := _last_time(self._times, url))]
        )

    def outdated_fetches(self, db: sqlite3.Connection) -> list[int]:
        """Returns the fetches that were made before their page was forgotten."""
        rows = db.execute(
            "SELECT fetches.seq, pages.url, fetched_at FROM fetches JOIN pages ON id = page"
        )
        return [seq for seq, url, at in rows if at <= _last_time(self._times, url)] if self else []

    def unwanted(self, db: sqlite3.Connection) -> set[int]:
        """Returns the forgotten URLs that nobody has since fetched, labelled or queued."""
        latest = """SELECT max(coalesce((SELECT max(fetched_at) FROM fetches WHERE page = ?1), 0),
            coalesce((SELECT labelled_at FROM labels WHERE id = ?1), 0))"""
        return {
            url_id(url)
            for (url,) in (db.execute(_MENTIONS) if self else ())
            if (at := _last_time(self._times, url)) > self._known_since.get(url_id(url), 0)
            and at >= db.execute(latest, (url_id(url),)).fetchone()[0]
        }

    def outdates(self, url: str, fetched_at: float) -> bool:
        """Whether a response is from before its URL or site was forgotten."""
        return fetched_at <= _last_time(self._times, url)

    def __contains__(self, url: str) -> bool:
        return bool(_last_time(self._times, url))

    def __bool__(self) -> bool:
        return bool(self._times)


def _last_time(times: dict[int, float], url: str) -> float:
    """Returns when the URL, its host or a domain above that was last forgotten, or 0."""
    labels = host_of(url).split(".")
    sites = (_site_id(".".join(labels[start:])) for start in range(len(labels)))
    return max(times.get(each, 0.0) for each in (url_id(url), *sites))


def _site_id(site: str) -> int:
    return int.from_bytes(blake2b(site.encode(), digest_size=8).digest(), signed=True)

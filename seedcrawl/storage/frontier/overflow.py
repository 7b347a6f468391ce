"""Keeps the SQLite frontier's queue within its bound, and notes which pages lost links."""

import math
import sqlite3

from seedcrawl.core.config.catalogue import Limits
from seedcrawl.core.jobs import PAGES_IN_A_LOOK, Aside, JobState, Link

_SAMPLE = 2000
_SHARE_DROPPED = 0.25
_SHARE_KEPT = 0.9
_BEFORE_EVERY_ID = -(2**63)

# Ids are hashes, so a run of them is a random sample, and it lies in few blocks of the file.
_WORST_FIRST = f"""
SELECT id FROM (
    SELECT id, host, state, rank, arrival FROM jobs WHERE id > :after AND source IS NOT NULL
        AND +state IN ({JobState.QUEUED}, {JobState.TOO_FAR}) AND NOT admitted
    ORDER BY id LIMIT {_SAMPLE}
) CROSS JOIN hosts USING (host) CROSS JOIN sites USING (site)
ORDER BY state = {JobState.QUEUED} AND spent < min(earned, :budget) AND ready_at <= :parked_after,
    rank - 3 * suspect, arrival DESC
"""
_NOTE = """
INSERT INTO put_aside SELECT source, 1, rank, detour, from_barren FROM jobs WHERE id = ?
ON CONFLICT DO UPDATE SET links = links + 1, ranks = ranks + excluded.ranks,
    detour = min(detour, excluded.detour), from_barren = min(from_barren, excluded.from_barren)
"""


def count_links(db: sqlite3.Connection, kind: str) -> int:
    """Returns how many links are "droppable", or "put aside"."""
    query = "SELECT total(links) FROM link_counts WHERE kind = ?"
    return int(db.execute(query, (kind,)).fetchone()[0])


class Overflow:
    """Drops the worst links of a full queue. Their pages still have them, and can bring them back.

    Only a job with a ``source`` counts, and may be dropped. What can't be fetched goes first.
    """

    def __init__(self, db: sqlite3.Connection, limits: Limits) -> None:
        self._db = db
        self._limits = limits
        self._after = _BEFORE_EVERY_ID

    def trim(self, parked_after: float) -> set[str]:
        """Drops links until the queue is within its bound. Returns their hosts."""
        hosts: set[str] = set()
        bound = self._limits.max_queue
        while (links := count_links(self._db, "droppable")) > bound:
            if not (sample := self._next_sample(parked_after) or self._next_sample(parked_after)):
                break
            most = min(_SHARE_DROPPED * len(sample), links - _SHARE_KEPT * bound)
            for job in zip(sample[: math.ceil(most)]):
                self._db.execute(_NOTE, job)
                [(host,)] = self._db.execute("DELETE FROM jobs WHERE id = ? RETURNING host", job)
                hosts.add(host)
        return hosts

    def look(self, after: int | None) -> Aside:
        """Returns the next few pages that have links put aside."""
        query = f"SELECT page FROM put_aside WHERE page > ? ORDER BY page LIMIT {PAGES_IN_A_LOOK}"
        rows = self._db.execute(query, (_BEFORE_EVERY_ID if after is None else after,))
        pages = [page for (page,) in rows]
        last = pages[-1] if len(pages) == PAGES_IN_A_LOOK else None
        return Aside(pages, last, count_links(self._db, "droppable"))

    def take_back(self, page_id: int, links: list[Link]) -> list[Link]:
        """Removes a page's note, and gives its links the mean rank of those that it lost."""
        query = "DELETE FROM put_aside WHERE page = ? RETURNING ranks / links, detour, from_barren"
        return [
            link._replace(merit=merit, detour=detour, from_barren=from_barren)
            for merit, detour, from_barren in self._db.execute(query, (page_id,)).fetchall()
            for link in links
        ]

    def _next_sample(self, parked_after: float) -> list[int]:
        values = {"after": self._after, "budget": self._limits.site_budget}
        rows = self._db.execute(_WORST_FIRST, values | {"parked_after": parked_after})
        sample = [job_id for (job_id,) in rows]
        self._after = max(sample) if len(sample) == _SAMPLE else _BEFORE_EVERY_ID
        # The few at the end of the table may all be good ones.
        is_remnant = len(sample) < _SAMPLE and values["after"] != _BEFORE_EVERY_ID
        return [] if is_remnant else sample

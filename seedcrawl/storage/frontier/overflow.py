"""Keeps the SQLite frontier's queue within its bound, and notes which pages lost links."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from seedcrawl.core.config.catalogue import Limits
from seedcrawl.core.jobs import PAGES_IN_A_LOOK, Aside, JobState, Link
from seedcrawl.core.urls import host_of, url_id

_SAMPLE = 2000
_SHARE_DROPPED = 0.25
_SHARE_KEPT = 0.9
_BEFORE_EVERY_ID = -(2**63)
_WANTED_FOR_A_PAGE_LEFT = 4
_FEWEST_WANTED = 10_000
# Links that once were good enough stay, so the queue grows to several times those wanted.
_MOST_WANTED_OF_THE_BOUND = 0.05
_LINKS_BETWEEN_BARS = 10_000

# Ids are hashes, so a run of them is a random sample, and it lies in few blocks of the file.
_WORST_FIRST = f"""
SELECT id, state = {JobState.QUEUED} AND spent < min(earned, :budget) AND ready_at <= :parked_after
    AS may_be_fetched, rank - 3 * suspect AS worth, site, :budget - spent
FROM (
    SELECT id, host, state, rank, arrival FROM jobs WHERE id > :after AND source IS NOT NULL
        AND +state IN ({JobState.QUEUED}, {JobState.TOO_FAR}) AND NOT admitted
    ORDER BY id LIMIT {_SAMPLE}
) CROSS JOIN hosts USING (host) CROSS JOIN sites USING (site)
ORDER BY may_be_fetched, worth, arrival DESC
"""
_NOTE = """
INSERT INTO put_aside {}
ON CONFLICT DO UPDATE SET links = links + excluded.links, ranks = ranks + excluded.ranks,
    detour = min(detour, excluded.detour), from_barren = min(from_barren, excluded.from_barren)
"""
_NOTE_JOB = _NOTE.format("SELECT source, 1, rank, detour, from_barren FROM jobs WHERE id = ?")
_NOTE_LINKS = _NOTE.format("VALUES (?, ?, ?, ?, ?)")


class _Sampled(NamedTuple):
    id: int
    may_be_fetched: bool
    worth: float
    site: str
    budget_left: int


def count_links(db: sqlite3.Connection, kind: str) -> int:
    """Returns how many links are "droppable", or "put aside"."""
    query = "SELECT total(links) FROM link_counts WHERE kind = ?"
    return int(db.execute(query, (kind,)).fetchone()[0])


class Overflow:
    """Puts the worst links aside. Their pages still have them, and can bring them back.

    Only a job with a ``source`` counts, and may be dropped. What can't be fetched goes first.
    """

    def __init__(self, db: sqlite3.Connection, limits: Limits) -> None:
        self._db = db
        self._limits = limits
        self._after = _BEFORE_EVERY_ID
        self._bar = -math.inf
        self._links_until_bar = 0

    def links_wanted(self, pages_left: int, parked_after: float) -> float:
        """Estimates how long the queue has to be for enough of its links to be fetchable."""
        queued = count_links(self._db, "droppable")
        fetchable = sum(links for _, links in self._fetchable(queued, parked_after))
        return self._enough(pages_left) * queued / fetchable if fetchable else math.inf

    def sift(self, links: list[Link], pages_left: int, parked_after: float) -> list[Link]:
        """Returns the links worth queueing. New ones that rank below those wanted are put aside.

        That costs one row for their page, where each would cost a row and a place in an index.
        """
        wanted, queued = self._enough(pages_left), count_links(self._db, "droppable")
        if queued <= wanted:
            self._links_until_bar = 0
            return links
        if self._links_until_bar <= 0:
            self._bar = self._rank_at(wanted, queued, parked_after)
            self._links_until_bar = min(wanted, _LINKS_BETWEEN_BARS)
        self._links_until_bar -= len(links)
        low = [link for link in links if link.source is not None and _rank(link) < self._bar]
        self._note(aside := self._dispensable(low))
        left_out = set(map(id, aside))
        return [link for link in links if id(link) not in left_out]

    def trim(self, parked_after: float) -> set[str]:
        """Drops links until the queue is within its bound. Returns their hosts."""
        hosts: set[str] = set()
        bound = self._limits.max_queue
        while (links := count_links(self._db, "droppable")) > bound:
            if not (sample := self._sample(parked_after)):
                break
            most = min(_SHARE_DROPPED * len(sample), links - _SHARE_KEPT * bound)
            for job in ((each.id,) for each in sample[: math.ceil(most)]):
                self._db.execute(_NOTE_JOB, job)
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
        """Removes a page's note, and gives its links the mean rank of those that it lost.

        A known URL is left out, unless it has since been queued by a longer way.
        """
        query = "DELETE FROM put_aside WHERE page = ? RETURNING ranks / links, detour, from_barren"
        if not (notes := self._db.execute(query, (page_id,)).fetchall()):
            return []
        [(merit, detour, from_barren)] = notes
        known = self._ways_to(links)
        return [
            link._replace(merit=merit, detour=detour, from_barren=from_barren)
            for link in links
            if not (way := known.get(url_id(link.url))) or link.depth < way[0] or detour < way[1]
        ]

    def _enough(self, pages_left: int) -> int:
        """Returns how many of the best links give a crawl choice enough for the pages left."""
        bound = self._limits.max_queue
        wanted = min(_WANTED_FOR_A_PAGE_LEFT * pages_left, _MOST_WANTED_OF_THE_BOUND * bound)
        return int(min(max(_FEWEST_WANTED, wanted), _SHARE_KEPT * bound))

    def _rank_at(self, place: int, queued: int, parked_after: float) -> float:
        """Estimates the rank that so many fetchable links reach."""
        ahead = 0.0
        for rank, links in self._fetchable(queued, parked_after):
            if (ahead := ahead + links) >= place:
                return rank
        return -math.inf

    def _fetchable(self, queued: int, parked_after: float) -> Iterator[tuple[float, float]]:
        """Yields sampled ranks, best first, each with the links it stands for within the limits."""
        sample, of_site = self._sample(parked_after), defaultdict[str, float](float)
        for job in reversed(sample):
            if job.may_be_fetched and of_site[job.site] < job.budget_left:
                links = min(queued / len(sample), job.budget_left - of_site[job.site])
                of_site[job.site] += links
                yield job.worth, links

    def _ways_to(self, links: list[Link]) -> dict[int, tuple[int, int]]:
        """Returns the depth and detour of each known URL among the links, by its id."""
        query = "SELECT value, depth, detour FROM json_each(?) CROSS JOIN jobs ON jobs.id = value"
        rows = self._db.execute(query, (json.dumps([url_id(link.url) for link in links]),))
        return {job: (depth, detour) for job, depth, detour in rows}

    def _dispensable(self, links: list[Link]) -> list[Link]:
        """Leaves out known URLs, whose sightings count, and the best link to each idle host.

        Hosts work side by side, so one with nothing to fetch would slow the crawl.
        """
        if not links:
            return []
        known, of_host = self._ways_to(links), defaultdict(list)
        for link in links:
            if url_id(link.url) not in known:
                of_host[host_of(link.url)].append(link)
        for host in self._idle_among(list(of_host)):
            of_host[host].remove(max(of_host[host], key=_rank))
        return [link for links in of_host.values() for link in links]

    def _idle_among(self, hosts: list[str]) -> list[str]:
        query = f"""SELECT value FROM json_each(?) WHERE NOT EXISTS (
            SELECT 1 FROM jobs WHERE host = value AND state = {JobState.QUEUED})"""
        return [host for (host,) in self._db.execute(query, (json.dumps(hosts),))]

    def _note(self, links: list[Link]) -> None:
        for source in {link.source for link in links}:
            lost = [link for link in links if link.source == source]
            detour = min(link.detour for link in lost)
            from_barren = all(link.from_barren for link in lost)
            values = (source, len(lost), sum(map(_rank, lost)), detour, from_barren)
            self._db.execute(_NOTE_LINKS, values)

    def _sample(self, parked_after: float) -> list[_Sampled]:
        """Returns a random sample of the links that may be dropped, worst first."""
        return self._next_sample(parked_after) or self._next_sample(parked_after)

    def _next_sample(self, parked_after: float) -> list[_Sampled]:
        values = {"after": self._after, "budget": self._limits.site_budget}
        rows = self._db.execute(_WORST_FIRST, values | {"parked_after": parked_after})
        sample = list(map(_Sampled._make, rows))
        self._after = max(sample).id if len(sample) == _SAMPLE else _BEFORE_EVERY_ID
        # The few at the end of the table may all be good ones.
        is_remnant = len(sample) < _SAMPLE and values["after"] != _BEFORE_EVERY_ID
        return [] if is_remnant else sample


def _rank(link: Link) -> float:
    return link.merit + link.support

"""A collection's counters and dispersion, now and as its crawl went on."""

import json
import sqlite3
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seedcrawl.analysis.coverage import evenness, shannon, simpson
from seedcrawl.analysis.dispersion import Dispersion
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.core.config.values import UNLIMITED
from seedcrawl.core.jobs import Kind
from seedcrawl.core.page import Status
from seedcrawl.core.words import word_hashes
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.counts import Facet, counts_of
from seedcrawl.storage.pages import iso_time


@dataclass(frozen=True, kw_only=True)
class Figures:
    """A collection's counts of pages, and measures of their variety.

    ``statuses`` adds up to ``fetched``. ``not_fetched`` holds URLs that stay queued or were never
    requested, and ``listings`` the sitemaps and feeds.

    Harvest is the share of fetched pages that our own classifier found on topic. The other
    figures are over kept pages, each counted for its first sub-topic.
    """

    fetched: int
    kept: int
    statuses: dict[str, int]
    redirects: int
    listings: int
    not_fetched: dict[str, int]
    harvest: float | None
    subtopics: dict[str, int]
    dispersion: float | None
    dispersion_unit: float | None
    shannon: float | None
    evenness: float | None
    simpson: float | None


class Tally(NamedTuple):
    """The key by which pages are counted for the figures."""

    status: str
    subtopic: str
    counted: bool
    redirect: bool
    listing: bool = False


def read_figures(collection: Collection) -> Figures:
    rows = collection.db.execute("SELECT * FROM page_counts WHERE pages > 0")
    pages = Counter({Tally(*row[:-1]): row[-1] for row in rows})
    [(listings,)] = collection.db.execute(
        "SELECT count(*) FROM pages WHERE format IN ('sitemap', 'feed') AND NOT counted"
    )
    unfetched = Tally(Status.REFUSED.value, "", counted=False, redirect=False)
    pages[unfetched] -= listings
    pages[unfetched._replace(listing=True)] = listings
    return figures_of(+pages, collection.topic, collection.recall("dispersion", (None, None)))


def figures_of(
    tallies: Mapping[Tally, int], topic: Topic | None, dispersion: Sequence[float | None]
) -> Figures:
    """Works out the figures. ``dispersion`` is the raw figure and that of unit vectors."""
    fetched: Counter[str] = Counter()
    not_fetched: Counter[str] = Counter()
    subtopics = Counter(dict.fromkeys(topic.subtopics if topic else (), 0))
    redirects = listings = 0
    for tally, pages in tallies.items():
        if tally.redirect:
            redirects += pages
        elif tally.listing:
            listings += pages
        else:
            (fetched if tally.counted else not_fetched)[tally.status] += pages
        if tally.status == Status.KEPT and tally.subtopic:
            subtopics[tally.subtopic] += pages
    total, shares = fetched.total(), list(subtopics.values())
    on_topic = fetched[Status.KEPT] + fetched[Status.DUPLICATE]
    raw, unit = dispersion
    return Figures(
        fetched=total,
        kept=fetched[Status.KEPT],
        statuses={status.value: fetched[status] for status in Status if fetched[status]},
        redirects=redirects,
        listings=listings,
        not_fetched=dict(not_fetched),
        harvest=on_topic / total if topic and total else None,
        subtopics=dict(subtopics),
        dispersion=raw,
        dispersion_unit=unit,
        shannon=shannon(shares),
        evenness=evenness(shares),
        simpson=simpson(shares),
    )


def record_figures(collection: Collection, figures: Figures) -> None:
    """Adds the figures to the crawl's history."""
    collection.db.execute(
        "REPLACE INTO history VALUES (?, ?, ?)",
        (figures.fetched, time.time(), json.dumps(asdict(figures))),
    )


def read_history(collection: Collection) -> list[dict[str, Any]]:
    """Returns the figures as they were recorded during the crawl, earliest first."""
    rows = collection.db.execute("SELECT taken_at, figures FROM history ORDER BY fetched")
    return [{"taken_at": iso_time(taken_at), **json.loads(figures)} for taken_at, figures in rows]


def commonest_problems(collection: Collection, limit: int) -> dict[str, int]:
    """Returns the commonest reasons why URLs were refused or failed, with the number of each."""
    query = "SELECT value, urls FROM facet_counts WHERE facet = ? ORDER BY urls DESC, value LIMIT ?"
    return dict(collection.db.execute(query, (Facet.REASON, limit)))


def count_refused_for(collection: Collection, reason: str) -> int:
    return counts_of(collection.db, Facet.REASON, reason).urls


PLACES_SPENT = f"""
SELECT (SELECT count(*) FROM pages WHERE counted)
    + (SELECT count(*) FROM jobs WHERE admitted = 1 AND kind = {Kind.FETCH})
"""


class Measured(NamedTuple):
    """The dispersion of kept pages up to a seq, and the last row of ``superseded`` it reflects."""

    dispersion: Dispersion
    through: int
    superseded: int


def dispersion_snapshot(db: sqlite3.Connection) -> tuple[int, bytes | None]:
    """Returns the seq of the last page in the saved dispersion, and its state if there is one."""
    row = db.execute("SELECT through, state FROM snapshots WHERE name = 'dispersion'").fetchone()
    return (0, None) if row is None else (row[0], row[1])


def put_dispersion_snapshot(
    db: sqlite3.Connection, through: int, state: bytes, superseded: int = UNLIMITED
) -> None:
    """Saves the dispersion, and deletes the rows of ``superseded`` that it reflects."""
    db.execute("REPLACE INTO snapshots VALUES ('dispersion', ?, ?)", (through, state))
    db.execute("DELETE FROM superseded WHERE id <= ?", (superseded,))


def remove_dispersion_snapshot(db: sqlite3.Connection) -> None:
    """Makes the next measurement start from the first page."""
    db.execute("DELETE FROM snapshots WHERE name = 'dispersion'")


def note_superseded(db: sqlite3.Connection, seq: int, words: NDArray[np.uint64]) -> None:
    """Notes the words of a replaced kept page, since a snapshot is too large to write each time."""
    db.execute("INSERT INTO superseded VALUES (NULL, ?, ?)", (seq, np.sort(words).tobytes()))


def current_dispersion(collection: Collection) -> Dispersion:
    return measure_onwards(collection, UNLIMITED).dispersion


def measure_onwards(collection: Collection, pages: int) -> Measured:
    """Returns the snapshot, less the pages replaced since, and with up to so many later pages."""
    start, state = dispersion_snapshot(collection.db)
    dispersion = Dispersion() if state is None else Dispersion.from_bytes(state)
    last = 0
    for last, seq, words in collection.db.execute("SELECT * FROM superseded ORDER BY id"):  # noqa: B007
        if seq <= start:
            dispersion.remove(np.frombuffer(words, np.uint64))
    through = min(collection.pages.last_seq(), start + pages)
    for text in collection.pages.kept_texts(after_seq=start, through=through):
        dispersion.add(word_hashes(text))
    return Measured(dispersion, through, last)

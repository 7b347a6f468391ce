"""A collection's figures, now and as its crawl went on."""

import json
import time
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from seedcrawl.collection.collection import Collection
from seedcrawl.collection.pages import iso_time
from seedcrawl.metrics.diversity import evenness, shannon, simpson
from seedcrawl.pages.page import Status


@dataclass(frozen=True, kw_only=True)
class Figures:
    """``statuses`` adds up to ``fetched``. ``not_fetched`` holds URLs that stay queued or were
    never requested, and ``listings`` the sitemaps and feeds.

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


def read_figures(collection: Collection) -> Figures:
    topic = collection.topic
    fetched: Counter[str] = Counter()
    not_fetched: Counter[str] = Counter()
    subtopics = Counter(dict.fromkeys(topic.subtopics if topic else (), 0))
    redirects = 0
    for status, subtopic, counted, redirect, pages in collection.db.execute(
        "SELECT * FROM page_counts WHERE pages > 0"
    ):
        if redirect:
            redirects += pages
        else:
            (fetched if counted else not_fetched)[status] += pages
        if status == Status.KEPT and subtopic:
            subtopics[subtopic] += pages
    [(listings,)] = collection.db.execute(
        "SELECT count(*) FROM pages WHERE format IN ('sitemap', 'feed') AND NOT counted"
    )
    not_fetched -= Counter({Status.REFUSED.value: listings})
    total, shares = fetched.total(), list(subtopics.values())
    on_topic = fetched[Status.KEPT] + fetched[Status.DUPLICATE]
    raw, unit = collection.recall("dispersion", (None, None))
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
    collection.db.execute(
        "REPLACE INTO history VALUES (?, ?, ?)",
        (figures.fetched, time.time(), json.dumps(asdict(figures))),
    )


def read_history(collection: Collection) -> list[dict[str, Any]]:
    rows = collection.db.execute("SELECT taken_at, figures FROM history ORDER BY fetched")
    return [{"taken_at": iso_time(taken_at), **json.loads(figures)} for taken_at, figures in rows]


def commonest_problems(collection: Collection, limit: int) -> dict[str, int]:
    """Why URLs were refused or failed, with the number of each."""
    return dict(
        collection.db.execute(
            """SELECT reason, count(*) AS pages FROM pages
               WHERE status IN ('refused', 'failed') AND redirects_to IS NULL
               AND coalesce(format, '') NOT IN ('sitemap', 'feed')
               GROUP BY reason ORDER BY pages DESC, reason LIMIT ?""",
            (limit,),
        )
    )


def count_refused_for(collection: Collection, reason: str) -> int:
    query = """SELECT count(*) FROM pages
               WHERE status IN ('refused', 'failed') AND redirects_to IS NULL AND reason = ?"""
    return int(collection.db.execute(query, (reason,)).fetchone()[0])

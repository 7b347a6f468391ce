"""What a crawl has brought in lately, and the note that it ran dry."""

from dataclasses import asdict, dataclass
from typing import NamedTuple

from seedcrawl.core.page import Status
from seedcrawl.storage.collection import Collection

DROUGHT = "drought"
LAST_DROUGHT = "last drought at"
RECENT_PAGES = 100
_PAGES_TO_TELL = 20

# Bounds the search among fetches that say nothing of the harvest, such as a long list of seeds.
_FETCHES_FOR_A_PAGE = 20
_RECENT = f"""
SELECT fetches.seq, status = '{Status.KEPT}', subtopic
FROM fetches CROSS JOIN pages ON pages.id = fetches.page
WHERE fetches.seq > ? AND depth > 0
    AND status IN ('{Status.KEPT}', '{Status.OFF_TOPIC}', '{Status.SPAM}')
    AND NOT EXISTS (SELECT 1 FROM fetches AS earlier
        WHERE earlier.page = fetches.page AND earlier.seq < fetches.seq)
ORDER BY fetches.seq DESC LIMIT ?
"""


@dataclass(frozen=True, kw_only=True)
class Drought:
    """Why a crawl stopped as dry: it ``kept`` so few of the last ``pages`` that links led to.

    ``drawn`` counts the further seeds that the run tried first.
    """

    pages: int
    kept: int
    drawn: int


class Catch(NamedTuple):
    """A page that a link led to. ``fetch`` orders them."""

    fetch: int
    kept: bool
    subtopic: str


def last_fetch(collection: Collection) -> int:
    return int(collection.db.execute("SELECT coalesce(max(seq), 0) FROM fetches").fetchone()[0])


def last_seed(collection: Collection) -> int:
    """Returns a number that grows with each new seed."""
    return int(collection.db.execute("SELECT coalesce(max(seq), 0) FROM seeds").fetchone()[0])


def recent_catches(collection: Collection, count: int, *, after: int) -> list[Catch]:
    """Returns the latest pages after that fetch, newest first.

    Seeds, failures, refusals, duplicates and revisits are left out, since they don't show whether
    links still lead to the topic.
    """
    after = max(after, last_fetch(collection) - _FETCHES_FOR_A_PAGE * count)
    return [Catch(*row) for row in collection.db.execute(_RECENT, (after, count))]


def last_fetched_at(collection: Collection) -> float | None:
    """Returns when the latest stored response came."""
    query = "SELECT max(fetched_at) FROM fetches WHERE seq > ?"
    [(at,)] = collection.db.execute(query, (last_fetch(collection) - RECENT_PAGES,))
    return None if at is None else float(at)


def recent_harvest(collection: Collection) -> float | None:
    """Returns the share of the latest pages that are on topic, among those that gave a response."""
    [(share,)] = collection.db.execute(
        f"""SELECT avg(status IN ('{Status.KEPT}', '{Status.DUPLICATE}')) FROM (
                SELECT status FROM fetches CROSS JOIN pages ON pages.id = fetches.page
                WHERE fetches.seq > ? AND counted AND redirects_to IS NULL
                    AND NOT EXISTS (SELECT 1 FROM fetches AS earlier
                        WHERE earlier.page = fetches.page AND earlier.seq < fetches.seq)
                ORDER BY fetches.seq DESC LIMIT {RECENT_PAGES})""",
        (last_fetch(collection) - _FETCHES_FOR_A_PAGE * RECENT_PAGES,),
    )
    return None if share is None else float(share)


def recent_failures(collection: Collection) -> float | None:
    """Returns the share of the latest fetched pages that failed, once there are enough to tell."""
    [(share, pages)] = collection.db.execute(
        f"""SELECT avg(status = '{Status.FAILED}'), count(*) FROM (
                SELECT status FROM pages WHERE seq > ? AND counted AND redirects_to IS NULL
                ORDER BY seq DESC LIMIT {RECENT_PAGES})""",
        (collection.pages.last_seq() - _FETCHES_FOR_A_PAGE * RECENT_PAGES,),
    )
    return float(share) if pages >= _PAGES_TO_TELL else None


def unvisited_homes(collection: Collection, count: int) -> list[str]:
    """Returns home pages that were never tried, of the hosts with the most kept pages."""
    rows = collection.db.execute(
        f"""WITH homes AS (
                SELECT substr(url, 1, 8 + instr(substr(url, 9), '/')) AS home, count(*) AS kept
                FROM pages WHERE status = '{Status.KEPT}' GROUP BY 1)
            SELECT home FROM homes WHERE kept > 1 AND home NOT IN (SELECT url FROM pages)
            ORDER BY kept DESC, home LIMIT ?""",
        (count,),
    )
    return [home for (home,) in rows]


def note_drought(collection: Collection, drought: Drought | None) -> None:
    """Records that the crawl has run dry, or with None that it goes on."""
    collection.remember(DROUGHT, drought and asdict(drought))
    if drought:
        collection.remember(LAST_DROUGHT, last_fetch(collection))


def read_drought(collection: Collection) -> Drought | None:
    noted = collection.recall(DROUGHT)
    return Drought(**noted) if noted else None

"""Reads each site's and seed's yield, the reasons for failures, and the figures over time.

All of it comes from kept counts, so the work follows the rows asked for and not the pages stored.
"""

import json
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from seedcrawl.core.page import Status
from seedcrawl.core.urls import host_of, site_of, url_id
from seedcrawl.storage.blocks import Blocks
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.counts import Facet, count_once
from seedcrawl.storage.pages import iso_time
from seedcrawl.storage.redirects import final_url
from seedcrawl.storage.status import last_limits

_YIELDS = {"fetched": "fetched", "kept": "kept", "waste": "fetched - kept"}
ORDERS = {**{name: f"{pages} DESC" for name, pages in _YIELDS.items()}, "name": "name"}
"""How sites and seeds can be sorted. Waste is the fetched pages that were not kept."""

_MOST_SEEDS = 40
_FEW_LEVEL_SEEDS = 500
_MOST_EDGES = 150
_MOST_SAMPLES = 300
_COUNTED = "SELECT value AS name, fetched, kept, urls FROM facet_counts WHERE facet = '{}'"
_SEEDS = f"""
SELECT url AS name, coalesce(fetched, 0) AS fetched, coalesce(kept, 0) AS kept, id, seq
FROM seeds AS s LEFT JOIN facet_counts ON facet = '{Facet.SEED}' AND value = +id
WHERE NOT EXISTS (SELECT 1 FROM seeds WHERE id = s.id AND seq < s.seq)
"""
_SITES_OF_SEED = f"""FROM facet_counts
    WHERE facet = '{Facet.SEED_AND_SITE}' AND value > ?1 || ' ' AND value < ?1 || '!'"""


@dataclass(frozen=True, kw_only=True, slots=True)
class SiteYield:
    """What a site gave. `spent` counts against `budget`, and both are null if only Redis knows.

    `urls` counts all that are stored, fetched or not. `wasted` are fetched and not kept.
    """

    site: str
    urls: int
    fetched: int
    kept: int
    wasted: int
    spent: int | None
    budget: int | None
    blocked: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class SeedYield:
    """What a seed gave. A page counts for the one seed that it was reached from.

    `status` and `reason` are those of the seed's own page, after any redirects, and null until it
    has been tried. A seed is `dead` if that page failed or is gone.
    """

    url: str
    subtopics: list[str]
    why: str
    post: str | None
    byline: str
    fetched: int
    kept: int
    sites: int
    status: str | None
    reason: str | None
    dead: bool


@dataclass(frozen=True, slots=True)
class Failure:
    """A reason why URLs were refused or failed. Redirects, sitemaps and feeds are left out."""

    reason: str
    urls: int


@dataclass(frozen=True)
class SiteList:
    """The sites with a stored URL, by default most fetched first. `blocked` lists every block."""

    total: int
    items: list[SiteYield]
    blocked: list[str]


@dataclass(frozen=True)
class SeedList:
    """The seeds, by default most kept first."""

    total: int
    items: list[SeedYield]


@dataclass(frozen=True)
class FailureList:
    """The reasons for failures, commonest first. `total` counts reasons."""

    total: int
    items: list[Failure]


@dataclass(frozen=True, kw_only=True)
class Edge:
    """Joins two seeds whose crawls touch. `source` and `target` are positions in `seeds`.

    It has no direction. `shared_sites` counts the sites that both crawls fetched from. `linked`
    says that the seeds are on two sites, one of which links to the other.
    """

    source: int
    target: int
    shared_sites: int
    linked: bool


@dataclass(frozen=True, kw_only=True)
class SeedGraph:
    """The seeds that kept most, and the strongest of the `total_edges` between them."""

    seeds: list[SeedYield]
    edges: list[Edge]
    total_edges: int


@dataclass(frozen=True, kw_only=True)
class Sample:
    """The figures over all pages up to a moment."""

    taken_at: str
    fetched: int
    kept: int
    harvest: float | None
    evenness: float | None
    dispersion_unit: float | None


@dataclass(frozen=True)
class History:
    """The figures as the crawl went on, oldest first. It is thinned evenly, but keeps the last."""

    samples: list[Sample]


@dataclass(frozen=True, kw_only=True)
class Part:
    """The wanted rows of a list: some of those whose name holds ``text``, in one of ``ORDERS``."""

    limit: int
    offset: int = 0
    text: str | None = None
    order: str | None = None


class Yields:
    """Lists what a collection's sites and seeds gave, and why URLs failed.

    If ``on_redis``, the budgets and the links between sites are there, and are left out.
    """

    def __init__(self, collection: Collection, *, on_redis: bool) -> None:
        self._collection = collection
        self._db = collection.db
        self._on_redis = on_redis
        count_once(self._db)

    def sites(self, part: Part) -> SiteList:
        order = f"{ORDERS[part.order or 'fetched']}, name"
        total, rows = self._part_of(_COUNTED.format(Facet.SITE), order, part)
        budgets, blocks = self._budgets([row[0] for row in rows]), Blocks(self._db)
        sites = [
            SiteYield(
                site=site,
                urls=urls,
                fetched=fetched,
                kept=kept,
                wasted=fetched - kept,
                spent=spent,
                budget=budget,
                blocked=blocks.site_covering(site) is not None,
            )
            for site, fetched, kept, urls in rows
            for spent, budget in [budgets.get(site, (None, None))]
        ]
        return SiteList(total, sites, blocks.sites())

    def seeds(self, part: Part) -> SeedList:
        """Seeds that are level come in the order of their choice."""
        order = part.order or "kept"
        if part.text or order not in _YIELDS or part.limit < 1:
            total, rows = self._part_of(_SEEDS, f"{ORDERS[order]}, seq", part)
        else:
            [(total,)] = self._db.execute("SELECT count(DISTINCT id) FROM seeds")
            rows = self._best_seeds(_YIELDS[order], part.offset + part.limit)[part.offset :]
        return SeedList(total, [self._seed(*row[1:4]) for row in rows])

    def failures(self, part: Part) -> FailureList:
        order = "name" if part.order == "name" else "urls DESC, name"
        total, rows = self._part_of(_COUNTED.format(Facet.REASON), order, part)
        return FailureList(total, [Failure(reason, urls) for reason, _, _, urls in rows])

    def graph(self) -> SeedGraph:
        """Returns how the best seeds' crawls touch, since their similarity is not stored."""
        shown = self.seeds(Part(limit=_MOST_SEEDS)).items
        sites = [site_of(host_of(seed.url)) for seed in shown]
        reached = [self._sites_reached(url_id(seed.url)) for seed in shown]
        links = self._links_among(sites)
        pairs = (
            Edge(
                source=one,
                target=other,
                shared_sites=len(reached[one] & reached[other]),
                linked=frozenset((sites[one], sites[other])) in links,
            )
            for one, other in combinations(range(len(shown)), 2)
        )
        edges = [edge for edge in pairs if edge.shared_sites or edge.linked]
        edges.sort(key=lambda edge: -(edge.shared_sites + edge.linked))
        return SeedGraph(seeds=shown, edges=edges[:_MOST_EDGES], total_edges=len(edges))

    def _part_of(self, query: str, order: str, part: Part) -> tuple[int, list[Any]]:
        """Returns how many of the query's rows match, and the wanted ones."""
        text = (part.text or "").strip()
        matching = f"FROM ({query}) WHERE ?1 = '' OR instr(lower(name), lower(?1))"
        [(total,)] = self._db.execute(f"SELECT count(*) {matching}", (text,))
        rows = self._db.execute(
            f"SELECT * {matching} ORDER BY {order} LIMIT ?2 OFFSET ?3",
            (text, part.limit, part.offset),
        )
        return total, rows.fetchall()

    def _best_seeds(self, pages: str, count: int) -> list[Any]:
        """Returns the seeds with most of these ``pages``, and looks up few of the others."""
        best = self._db.execute(
            f"""SELECT value, {pages} FROM facet_counts WHERE facet = '{Facet.SEED}' AND {pages} > 0
                ORDER BY 2 DESC LIMIT ?""",
            (count + _FEW_LEVEL_SEEDS,),
        ).fetchall()
        # Every seed that gave more than this is among the best.
        level = best[-1][1] if len(best) == count + _FEW_LEVEL_SEEDS else 0
        rows = self._db.execute(
            f"""SELECT * FROM ({_SEEDS}) WHERE id IN (SELECT value FROM json_each(?))
                ORDER BY {pages} DESC, seq LIMIT ?""",
            (json.dumps([seed for seed, gave in best if gave > level]), count),
        ).fetchall()
        query = f"SELECT * FROM ({_SEEDS}) WHERE {pages} = ? ORDER BY seq LIMIT ?"
        rows += self._db.execute(query, (level, count - len(rows)))
        if level and len(rows) < count:  # Pages may have come from seeds that are not stored here.
            query = f"SELECT * FROM ({_SEEDS}) ORDER BY {pages} DESC, seq LIMIT ?"
            return self._db.execute(query, (count,)).fetchall()
        return rows

    def _seed(self, fetched: int, kept: int, seed_id: int) -> SeedYield:
        seed = self._collection.seeds.get(seed_id)
        assert seed
        [(sites,)] = self._db.execute(f"SELECT count(*) {_SITES_OF_SEED}", (seed_id,))
        end = final_url(self._db, seed.url)
        query = "SELECT status, reason FROM pages WHERE id = ?"
        status, reason = self._db.execute(query, (url_id(end),)).fetchone() or (None, None)
        return SeedYield(
            url=seed.url,
            subtopics=list(seed.subtopics),
            why=seed.why,
            post=seed.post,
            byline=seed.byline,
            fetched=fetched,
            kept=kept,
            sites=sites,
            status=status,
            reason=reason,
            dead=status in (Status.FAILED, Status.GONE),
        )

    def _sites_reached(self, seed_id: int) -> set[str]:
        query = f"SELECT group_concat(substr(value, length(?1) + 2), ' ') {_SITES_OF_SEED}"
        [(sites,)] = self._db.execute(query, (seed_id,))
        return set((sites or "").split())

    def _budgets(self, sites: list[str]) -> dict[str, tuple[int, int]]:
        limits = last_limits(self._collection)
        if limits is None or self._on_redis:
            return {}
        rows = self._db.execute(
            """SELECT site, spent, min(earned, ?) FROM sites
               WHERE site IN (SELECT value FROM json_each(?))""",
            (limits.site_budget, json.dumps(sites)),
        )
        return {site: (spent, budget) for site, spent, budget in rows}

    def _links_among(self, sites: list[str]) -> set[frozenset[str]]:
        if self._on_redis:
            return set()
        marks = ", ".join("?" * len(sites))
        query = f"""SELECT source, target FROM site_links
            WHERE source IN ({marks}) AND target IN ({marks})"""
        return set(map(frozenset, self._db.execute(query, sites * 2)))


def sampled_history(collection: Collection) -> History:
    rows = collection.db.execute(
        """SELECT taken_at, fetched, json_extract(figures, '$.kept'),
           json_extract(figures, '$.harvest'), json_extract(figures, '$.evenness'),
           json_extract(figures, '$.dispersion_unit') FROM history ORDER BY fetched DESC"""
    ).fetchall()
    thinned = rows[:: len(rows) // _MOST_SAMPLES + 1]
    return History(
        [
            Sample(
                taken_at=iso_time(taken_at),
                fetched=fetched,
                kept=kept,
                harvest=harvest,
                evenness=evenness,
                dispersion_unit=unit,
            )
            for taken_at, fetched, kept, harvest, evenness, unit in reversed(thinned)
        ]
    )

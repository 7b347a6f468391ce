"""What each site and each seed has yielded, from one pass over the pages."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass

from seedcrawl.collection.blocks import Blocks
from seedcrawl.collection.collection import Collection
from seedcrawl.collection.status import is_shared, last_limits

FETCHED = "(counted AND redirects_to IS NULL)"


@dataclass(frozen=True, kw_only=True, slots=True)
class SiteYield:
    """`spent` is what counts against `budget`. Both are null where only Redis knows them."""

    site: str
    fetched: int
    kept: int
    spent: int | None
    budget: int | None
    blocked: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class SeedYield:
    """A page counts for the one seed that it was reached from."""

    url: str
    subtopics: list[str]
    why: str
    fetched: int
    kept: int
    sites: int


class Yields:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._fetched: Counter[str | int | None] = Counter()
        self._kept: Counter[str | int | None] = Counter()
        self._sites: set[str] = set()
        self.sites_of_seed: dict[int, set[str]] = defaultdict(set)
        for site, seed, fetched, kept in collection.db.execute(
            f"""SELECT site, seed, sum({FETCHED}), sum({FETCHED} AND status = 'kept')
                FROM pages GROUP BY site, seed"""
        ):
            self._sites.add(site)
            if fetched:
                self.sites_of_seed[seed].add(site)
            for key in (site, seed):
                self._fetched[key] += fetched
                self._kept[key] += kept

    def sites(self) -> list[SiteYield]:
        """Every site with a stored URL, most fetched first."""
        budgets, blocks = self._budgets(), Blocks(self._collection.db)
        sites = []
        for site in sorted(self._sites, key=lambda site: (-self._fetched[site], site)):
            spent, budget = budgets.get(site, (None, None))
            sites.append(
                SiteYield(
                    site=site,
                    fetched=self._fetched[site],
                    kept=self._kept[site],
                    spent=spent,
                    budget=budget,
                    blocked=blocks.site_covering(site) is not None,
                )
            )
        return sites

    def seeds(self) -> list[SeedYield]:
        """Most kept first, and then in the order of their choice."""
        rows = self._collection.db.execute(
            "SELECT id, url, subtopics, why, min(seq) AS at FROM seeds GROUP BY id ORDER BY at"
        )
        seeds = (
            SeedYield(
                url=url,
                subtopics=json.loads(subtopics),
                why=why,
                fetched=self._fetched[seed],
                kept=self._kept[seed],
                sites=len(self.sites_of_seed.get(seed, ())),
            )
            for seed, url, subtopics, why, _ in rows
        )
        return sorted(seeds, key=lambda seed: -seed.kept)

    def _budgets(self) -> dict[str, tuple[int, int]]:
        limits = last_limits(self._collection)
        if limits is None or is_shared(self._collection):
            return {}
        rows = self._collection.db.execute(
            "SELECT site, spent, min(earned, ?) FROM sites", (limits.site_budget,)
        )
        return {site: (spent, budget) for site, spent, budget in rows if site in self._sites}

"""How the seeds' crawls touch each other. The similarity that chose them is not stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from seedcrawl.collection.collection import Collection
from seedcrawl.collection.status import is_shared
from seedcrawl.urls import host_of, site_of, url_id
from seedcrawl.web.yields import SeedYield

_MOST_SEEDS = 40
_MOST_EDGES = 150


@dataclass(frozen=True, kw_only=True)
class Edge:
    """`source` and `target` are positions in `seeds`, in no particular direction.

    `shared_sites` counts the sites that both crawls fetched from. `linked` says that the seeds are
    on two sites, one of which links to the other.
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


def seed_graph(
    collection: Collection, seeds: Sequence[SeedYield], sites_of_seed: Mapping[int, set[str]]
) -> SeedGraph:
    shown = list(seeds[:_MOST_SEEDS])
    homes = [site_of(host_of(seed.url)) for seed in shown]
    reached = [sites_of_seed.get(url_id(seed.url), set()) for seed in shown]
    links = _links_among(collection, homes)
    pairs = (
        Edge(
            source=one,
            target=other,
            shared_sites=len(reached[one] & reached[other]),
            linked=frozenset((homes[one], homes[other])) in links,
        )
        for one, other in combinations(range(len(shown)), 2)
    )
    edges = [edge for edge in pairs if edge.shared_sites or edge.linked]
    edges.sort(key=lambda edge: -(edge.shared_sites + edge.linked))
    return SeedGraph(seeds=shown, edges=edges[:_MOST_EDGES], total_edges=len(edges))


def _links_among(collection: Collection, sites: list[str]) -> set[frozenset[str]]:
    if is_shared(collection):
        return set()  # Redis has them.
    marks = ", ".join("?" * len(sites))
    query = (
        f"SELECT source, target FROM site_links WHERE source IN ({marks}) AND target IN ({marks})"
    )
    return set(map(frozenset, collection.db.execute(query, sites * 2)))

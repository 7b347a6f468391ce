"""SeedRel, after Mohan et al., "Fine Grained Approach for Domain Specific Seed URL Extraction"."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class ScoredLink(NamedTuple):
    """``similarity`` is to one sub-topic. A link that failed to load has none."""

    url: str
    site: str
    similarity: float


def seedrel(seeds: Mapping[str, Sequence[ScoredLink]], cutoff: float) -> dict[str, float]:
    """The score of each of one sub-topic's seeds, given the links on it."""
    sums = {
        seed: sum(link.similarity for link in links if link.similarity >= cutoff)
        for seed, links in seeds.items()
    }
    total = sum(sums.values())
    own = {
        seed: _quality(links, cutoff) * sums[seed] / total if sums[seed] else 0.0
        for seed, links in seeds.items()
    }
    # Only the other seeds' own scores are added, so that cycles end.
    return {
        seed: own[seed]
        + sum(own.get(url, 0.0) for url in sorted({link.url for link in links} - {seed}))
        for seed, links in seeds.items()
    }


def _quality(links: Sequence[ScoredLink], cutoff: float) -> float:
    irrelevant = sum(link.similarity < cutoff for link in links)
    on_repeated_sites = len(links) - len({link.site for link in links})
    return max(0.0, 1 - (irrelevant + on_repeated_sites) / len(links))

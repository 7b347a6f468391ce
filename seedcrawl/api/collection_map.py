"""Divides a collection's kept pages into parts, and finds which are alike and which are thin."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from seedcrawl.analysis.topics.judgement import Floats
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.counts import Facet, most_kept
from seedcrawl.storage.figures import Figures
from seedcrawl.storage.survey import KeptPage, sample_of_site, sample_of_subtopic

THIN_SHARE = 0.5
"""A sub-topic is thin with less than this much of an equal share of the pages."""

_MOST_SITES = 10
_SAMPLE, _MOST_A_PART, _LEAST_A_PART = 240, 40, 3
_ONE_SITE_SHARE, _FEWEST_FOR_ONE_SITE = 0.8, 5


@dataclass(frozen=True, kw_only=True)
class Part:
    """The kept pages of one sub-topic or site. ``name`` is empty for those without a sub-topic.

    ``pages`` is exact. The rest is from the ``sample``: ``main_site`` is set if most of it is from
    one site, and ``places`` has a row of two coordinates for each of its pages with a vector.
    """

    name: str
    pages: int
    is_thin: bool = False
    sample: list[KeptPage]
    main_site: str | None = None
    nearest: str | None = None
    places: Floats = field(default_factory=lambda: np.zeros((0, 2), np.float32))


@dataclass(frozen=True, kw_only=True)
class CollectionMap:
    """The parts of the ``kept`` pages, largest first. Without sub-topics, the largest sites."""

    by: Literal["subtopic", "site"]
    kept: int
    parts: list[Part]

    @property
    def thin(self) -> list[Part]:
        return [part for part in self.parts if part.is_thin]

    @property
    def placed(self) -> int:
        """How many pages' vectors the places are from."""
        return sum(len(part.places) for part in self.parts)


def read_map(collection: Collection, figures: Figures) -> CollectionMap:
    """Reads the map from a bounded sample. ``figures`` are the collection's own."""
    if figures.subtopics and figures.kept:
        parts = _subtopics(collection, figures)
        return CollectionMap(by="subtopic", kept=figures.kept, parts=_placed(parts))
    sites = most_kept(collection.db, Facet.SITE, _MOST_SITES)
    parts = [
        Part(name=site, pages=pages, sample=sample_of_site(collection.db, site, _size(len(sites))))
        for site, pages in sites.items()
    ]
    return CollectionMap(by="site", kept=figures.kept, parts=_placed(parts))


def _subtopics(collection: Collection, figures: Figures) -> list[Part]:
    sorted_pages = sum(figures.subtopics.values())
    least = THIN_SHARE * sorted_pages / len(figures.subtopics)
    counts = sorted(figures.subtopics.items(), key=lambda each: -each[1])
    if figures.kept > sorted_pages:
        counts.append(("", figures.kept - sorted_pages))
    return [
        Part(
            name=name,
            pages=pages,
            is_thin=bool(name) and (pages < least or not pages),
            sample=sample,
            main_site=_main_site(sample),
        )
        for name, pages in counts
        for sample in [sample_of_subtopic(collection.db, name, _size(len(counts)))]
    ]


def _size(parts: int) -> int:
    return min(max(_SAMPLE // parts, _LEAST_A_PART), _MOST_A_PART)


def _main_site(sample: list[KeptPage]) -> str | None:
    if len(sample) < _FEWEST_FOR_ONE_SITE:
        return None
    [(site, pages)] = Counter(page.site for page in sample).most_common(1)
    return site if pages >= _ONE_SITE_SHARE * len(sample) else None


def _placed(parts: list[Part]) -> list[Part]:
    """Projects the samples on the two directions in which the parts differ most."""
    models = Counter(it.model for part in parts for it in part.sample if it.vector is not None)
    if max(models.values(), default=0) < 3:
        return parts
    [(model, _)] = models.most_common(1)
    found = {
        part.name: [it.vector for it in part.sample if it.model == model and it.vector is not None]
        for part in parts
    }
    vectors = {name: np.array(rows) for name, rows in found.items() if rows}
    names, centres = list(vectors), np.array([each.mean(axis=0) for each in vectors.values()])
    # Fewer than three centres don't span a plane.
    spread = centres if len(centres) > 2 else np.concatenate(list(vectors.values()))
    axes = np.linalg.svd(spread - centres.mean(axis=0), full_matrices=False)[2][:2]
    # An axis may point either way, and the map must not flip from one reading to the next.
    axes *= np.where((centres[0] - centres.mean(axis=0)) @ axes.T > 0, -1, 1)[:, None]
    likeness = (unit := centres / np.linalg.norm(centres, axis=1, keepdims=True)) @ unit.T
    np.fill_diagonal(likeness, -np.inf)
    nearest = dict(zip(names, (names[at] for at in likeness.argmax(axis=1)), strict=True))
    return [
        replace(
            part,
            places=vectors[part.name] @ axes.T,
            nearest=nearest[part.name] if len(names) > 2 else None,
        )
        if part.name in vectors
        else part
        for part in parts
    ]

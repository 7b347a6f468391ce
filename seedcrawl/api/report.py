"""Gathers what the home screen and the report say of a collection, and saves a report."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.api.collection_map import CollectionMap, read_map
from seedcrawl.core.config.config import Config, read_config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.crawl.seed_plan import SeedOrigins
from seedcrawl.crawl.stored_settings import recorded_settings
from seedcrawl.seeds.services.registry import split_spec
from seedcrawl.storage import survey
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.counts import Counts, Facet, count_values, most_kept
from seedcrawl.storage.dashboard import (
    FailureList,
    History,
    Part,
    SeedList,
    SiteList,
    Yields,
    sampled_history,
)
from seedcrawl.storage.database import FILE_NAME
from seedcrawl.storage.earlier_runs import newest_and_oldest_fetched
from seedcrawl.storage.figures import Figures, read_figures
from seedcrawl.storage.labels import applied_labels, last_threshold

ROWS = 50
"""The most rows of each list in a report."""

_LATEST, _LARGEST_SITES = 6, 6
_PAGES_FOR_OPT_OUTS = 2000
_OUR_AGENT = re.compile(r"seedcrawl/([\w.+-]+)")


@dataclass(frozen=True, kw_only=True)
class Holdings:
    """What one collection holds, even if its crawl has other collections too."""

    figures: Figures
    period: survey.Period | None
    sites: Counts
    largest_sites: dict[str, int]
    map: CollectionMap
    latest: list[survey.KeptPage]
    applied_labels: int


@dataclass(frozen=True, kw_only=True)
class Method:
    """How a collection was made, as far as it records that. None is what it does not.

    ``config`` has the settings of its last run. ``versions`` are those of seedcrawl that sent its
    first and last requests. ``sources`` are names, without the servers that they were given.
    """

    topic: Topic | None
    threshold: float | None
    config: Config | None
    was_crawled: bool
    is_example: bool
    versions: list[str]
    seeds_from_posts: int
    post_files: int
    sources: list[str]


@dataclass(frozen=True, kw_only=True)
class Report:
    """All that a report says besides the crawl's state. An empty key is a value not known."""

    holdings: Holdings
    method: Method
    languages: dict[str, int]
    genres: dict[str, int]
    years: dict[str, int]
    opt_outs: survey.OptOuts
    history: History
    sites: SiteList
    seeds: SeedList
    failures: FailureList


def read_holdings(directory: Path) -> Holdings:
    with Collection(directory) as collection, collection.snapshot():
        return _holdings(collection)


def read_report(directory: Path) -> Report:
    """Reads the report's facts from one snapshot of the collection."""
    with Collection(directory) as collection, collection.snapshot():
        yields = Yields(collection, on_redis=True)  # A report shows no budgets.
        return Report(
            holdings=_holdings(collection),
            method=_method(collection),
            languages=most_kept(collection.db, Facet.LANGUAGE),
            genres=most_kept(collection.db, Facet.GENRE),
            years=most_kept(collection.db, Facet.YEAR),
            opt_outs=survey.count_opt_outs(collection.db, _PAGES_FOR_OPT_OUTS),
            history=sampled_history(collection),
            sites=yields.sites(Part(limit=ROWS, order="kept")),
            seeds=yields.seeds(Part(limit=ROWS)),
            failures=yields.failures(Part(limit=ROWS)),
        )


def median_year(years: Mapping[str, int]) -> str | None:
    """Returns the year in or before which half of the dated pages were published."""
    dated = sorted((year, pages) for year, pages in years.items() if year)
    left = sum(pages for _, pages in dated) / 2
    return next((year for year, pages in dated if (left := left - pages) <= 0), None)


def _holdings(collection: Collection) -> Holdings:
    db, figures = collection.db, read_figures(collection)
    return Holdings(
        figures=figures,
        period=survey.period_of(db),
        sites=count_values(db, Facet.SITE),
        largest_sites=most_kept(db, Facet.SITE, _LARGEST_SITES),
        map=read_map(collection, figures),
        latest=survey.latest_kept(db, _LATEST),
        applied_labels=len(applied_labels(db)),
    )


def _method(collection: Collection) -> Method:
    origins, choices = SeedOrigins.of(collection), recorded_settings(collection)
    fetches = map(collection.pages.fetch, reversed(newest_and_oldest_fetched(collection.db)))
    agents = (
        _OUR_AGENT.match(value)
        for fetch in filter(None, fetches)
        for name, value in fetch.request_headers
        if name.lower() == "user-agent"
    )
    return Method(
        topic=collection.topic,
        threshold=last_threshold(collection),
        config=read_config(choices.without([]).values) if choices else None,
        was_crawled=collection.recall("last run") is not None,
        is_example=bool(collection.recall("example")),
        versions=list(dict.fromkeys(agent[1] for agent in agents if agent)),
        seeds_from_posts=survey.count_seeds_from_posts(collection.db),
        post_files=len(origins.files),
        sources=list(dict.fromkeys(split_spec(spec)[0] for spec in origins.sources)),
    )


def save_report(file: Path, report: bytes) -> None:
    """Writes a report. An earlier one stays whole if this one can't be finished."""
    if file.exists() and not file.is_file():
        file.write_bytes(report)  # A pipe or a device can't be replaced.
        return
    target = Path(os.path.realpath(file))
    if target.name.startswith(FILE_NAME):
        raise SeedcrawlError(f"{file} is part of a collection. Name another file with -o.")
    draft = target.with_name(f".report-{os.getpid()}.part")
    try:
        draft.write_bytes(report)
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()

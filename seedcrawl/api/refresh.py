"""Refreshes a collection in this process, or says what a refresh would do."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from seedcrawl.api.runs import WORKER_MODULE, run_scrapy
from seedcrawl.api.settings import load_config, load_settings
from seedcrawl.components.runs import start_refresh
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import Status
from seedcrawl.core.terminal import say
from seedcrawl.crawl.freshness.planning import Plan, plan
from seedcrawl.crawl.refresh.budget import due_pages
from seedcrawl.crawl.refresh.outcomes import RevisitReport
from seedcrawl.crawl.refresh.task import for_refresh
from seedcrawl.crawl.stored_settings import with_stored_settings
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.visits import Visits


class Refreshed(NamedTuple):
    """``counts`` has the revisits in all and by outcome, and those that are left to make."""

    directory: Path
    counts: dict[str, int]


class DuePage(NamedTuple):
    """A page that a refresh would visit now. A figure that is unknown or infinite is None."""

    url: str
    changes_per_day: float | None = None
    weight: float | None = None
    revisit_days: float | None = None
    chance_stale: float | None = None


@dataclass(frozen=True, kw_only=True)
class DryRun:
    """What a refresh would do now, and what its budget buys in the long run.

    ``due_pages`` yields the best first. ``new_share`` is the part of the budget for queued URLs.
    """

    plan: Plan
    due: int
    due_pages: Iterator[DuePage]
    new_share: float
    has_kept_pages: bool
    has_revisits: bool


def refresh(
    given: Mapping[str, Any],
    *,
    workers: int | None = None,
    show_progress: Callable[[str], None] = lambda _: None,
) -> Refreshed:
    """Revisits the pages that are due in the collection that ``SEEDCRAWL_DIR`` names.

    With ``workers``, that many child processes do it, and ``show_progress`` gets their progress.
    """
    settings, config = load_settings(given := _without_topic(given))
    config = for_refresh(config)
    assert config.directory
    with Collection(config.directory) as collection:
        if workers and workers > 1 and collection.recall("example"):
            raise SeedcrawlError("The example is served by one process. Leave --workers out.")
        account = RevisitReport(collection, config.started_at)
    if workers:
        from seedcrawl.distributed.supervisor import run_workers
        from seedcrawl.distributed.worker_process import Assignment

        assignment = Assignment(given=given, refreshing_since=config.started_at)
        run_workers(WORKER_MODULE, workers, assignment, settings, config, show_progress)
    else:
        run_scrapy(settings, start_refresh(config), spider="refresh")
    with Collection(config.directory) as collection:
        if workers:
            say(f"\n{account.summary(collection)}")
        return Refreshed(config.directory.absolute(), account.record(collection))


@contextmanager
def dry_run(given: Mapping[str, Any]) -> Iterator[DryRun]:
    """Plans a refresh and fetches nothing. The due pages can be read until the block ends."""
    config = load_config(_without_topic(given))
    assert config.directory
    with Collection(config.directory) as collection, collection.snapshot():
        options = with_stored_settings(config, collection).refresh
        due = due_pages(collection, options)
        planned = plan(collection, options, time.time())
        yield DryRun(
            plan=planned,
            due=len(due),
            due_pages=_with_figures(collection, planned, due),
            new_share=options.new_share if options.follow else 0.0,
            has_kept_pages=collection.pages.count(Status.KEPT) > 0,
            has_revisits=Visits(collection.db).has_revisits(),
        )


def _without_topic(given: Mapping[str, Any]) -> dict[str, Any]:
    """Clears a surrounding project's topic, since the collection knows its own."""
    return {"SEEDCRAWL_TOPIC": None, **given}


def _with_figures(collection: Collection, planned: Plan, due: list[int]) -> Iterator[DuePage]:
    plans = planned.of(due)
    for page_id in due:
        if url := collection.pages.url(page_id):
            yield DuePage(url, *map(_rounded, plans.get(page_id, ())))


def _rounded(figure: float) -> float | None:
    return float(f"{figure:.4g}") if math.isfinite(figure) else None

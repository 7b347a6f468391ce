"""Compares sets of seeds, by a trial crawl from each on an equal budget."""

import asyncio
import random
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from seedcrawl.analysis.topics.classifier import Classifier, load_judges
from seedcrawl.core.config.catalogue import SIGNALS, SeedOptions
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.jobs import Done, Job, Redirected
from seedcrawl.core.page import Page
from seedcrawl.core.progress import Amounts
from seedcrawl.core.terminal import counted
from seedcrawl.core.urls import host_of, site_of
from seedcrawl.crawl.inputs import Inputs
from seedcrawl.crawl.on_demand import OnDemand
from seedcrawl.crawl.run import Run, Task
from seedcrawl.crawl.seed_plan import add_seeds, post_files
from seedcrawl.crawl.seeding import relevance_as_seed
from seedcrawl.seeds.candidates import Candidates
from seedcrawl.seeds.from_posts import candidates_in_files, urls_in_file
from seedcrawl.seeds.seed import Seed
from seedcrawl.seeds.selection import Selection
from seedcrawl.storage.figures import Figures, read_figures

# Fixed, and handled in the order leased, so that the network's timing never changes a result.
_IN_FLIGHT = 4

MEASURES = ("dispersion", "dispersion_unit", "evenness", "harvest")
_TRIALS_AT_ONCE = 12


async def live_seeds(selection: Selection, pages: OnDemand) -> list[Seed]:
    """Returns the selection's seeds, with dead picks replaced as a crawl replaces them."""
    seeds = []
    while picks := selection.fill(with_fair=True):
        found = await asyncio.gather(*(pages.final_page(pick.url) for pick in picks))
        for pick, page in zip(picks, found, strict=True):
            if page is None:
                selection.drop(pick)
            elif seed := selection.accept(
                pick, page.url, relevance_as_seed(page, selection.classifier)
            ):
                seeds.append(seed)
    return seeds


async def crawl_trial(
    seeds: Sequence[Seed],
    points: Sequence[int],
    inputs: Inputs,
    classifier: Classifier | None,
    pages: OnDemand,
) -> list[Figures]:
    """Returns the figures after each number of pages, or at the crawl's end if that comes first."""
    # A trial sends no request itself, so it keeps no time.
    limits = replace(inputs.config.limits, max_pages=points[-1], shared_interval=0)
    inputs = replace(inputs, config=replace(inputs.config, limits=limits))
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Run(replace(inputs, directory=Path(folder)), classifier)) as run,
    ):
        with run.leases.transaction() as frontier:
            add_seeds(run.collection, frontier, seeds, "trial")
        taken = []
        for point in points:
            while (missing := point - _figures(run).fetched) and (
                jobs := run.leases.lease(min(_IN_FLIGHT, missing))
            ):
                jobs = [job for job in jobs if not run.fetches.is_held(job)]
                found = await asyncio.gather(*(pages.page(job.url) for job in jobs))
                for job, page in zip(jobs, found, strict=True):
                    if page and page.kept and inputs.config.scope.locations:
                        await pages.add_markup(page)
                    _end(run, job, page)
            taken.append(_figures(run))
        return taken


def _figures(run: Run) -> Figures:
    run.leases.commit()
    return read_figures(run.collection)


def _end(run: Run, job: Job, found: Page | None) -> None:
    if found and found.redirects_to and job.redirects < run.config.max_redirects:
        run.leases.end(job, Redirected(found.redirects_to))
    elif found and found.counted:
        page = replace(found, job_id=job.id, depth=job.depth, seed=job.seed, parent=job.parent)
        page = run.annotator.annotate(page)
        page.fetch = page.markup = None
        run.fetches.store(page)
    else:
        run.leases.end(job, Done(requested=False))


@dataclass(frozen=True, kw_only=True)
class CompareOptions:
    """What to compare: every mix of the first three, after each number of pages in ``points``."""

    methods: Sequence[str]
    signals: Sequence[frozenset[str]]
    thresholds: Sequence[float]
    repeats: int
    points: Sequence[int]


@dataclass(frozen=True)
class _Trial:
    seeds: int
    figures: list[Figures]


class Comparing(Task):
    """Runs the trials. ``rows`` then has a record for each contestant and point."""

    def __init__(self, inputs: Inputs, options: CompareOptions) -> None:
        config = inputs.config
        self._inputs = inputs
        self._options = options
        self._listed = urls_in_file(config.urls) if config.urls else []
        files = post_files(config, inputs.topic, inputs.directory)
        self._vectors, self._classifier = load_judges(inputs.topic, config.model)
        # None stands for the user's own list.
        self._contestants: list[SeedOptions | None] = [None] if self._listed else []
        if files:
            self._contestants += _mixes(config.seed_options, options)
        # Only cover widens the search, so the others share their candidates.
        self._candidates: dict[bool, Candidates] = {}
        for mix in self._contestants:
            if mix and (wide := mix.method == "cover") not in self._candidates:
                self._candidates[wide] = candidates_in_files(files, self._classifier, mix)
        self._pages = OnDemand(inputs, "compare", self, config.limits.site_budget)
        self.run = self._pages.run
        self._turns = asyncio.Semaphore(_TRIALS_AT_ONCE)
        self._finished, self._trials = 0, len(self._contestants) * options.repeats
        self.rows: list[dict[str, Any]] = []

    async def perform(self) -> None:
        results = await asyncio.gather(*map(self._repeat, self._contestants))
        if not any(trial.figures[-1].fetched for trials in results for trial in trials):
            raise SeedcrawlError(
                "No page could be fetched. To see why, run: seedcrawl export --all "
                f"{self.run.collection.directory}"
            )
        self.rows = [
            _row(mix, index, point, trials)
            for mix, trials in zip(self._contestants, results, strict=True)
            for index, point in enumerate(self._options.points)
        ]

    def progress(self) -> list[str]:
        downloads = counted(self._pages.downloads, "page")
        return [f"{self._finished} of {self._trials} crawls done", f"{downloads} fetched"]

    def amounts(self) -> Amounts:
        return Amounts(self._finished, 0, self._trials)

    def summary(self) -> str:
        return (
            f"Fetched {counted(self._pages.downloads, 'new page')} for "
            f"{counted(self._finished, 'crawl')}. Pages are cached in "
            f"{self.run.collection.directory}.{self._left_out()}"
        )

    def _left_out(self) -> str:
        if not (urls := self._pages.over_budget):
            return ""
        sites = counted(len({site_of(host_of(url)) for url in urls}), "site")
        return (
            f"\nThe crawls went without {counted(len(urls), 'URL')} of {sites}, since together "
            f"they used up SEEDCRAWL_SITE_BUDGET ({self.run.config.limits.site_budget:,}). Their "
            "figures may differ from those of separate crawls. Raise it and compare again."
        )

    async def _repeat(self, mix: SeedOptions | None) -> list[_Trial]:
        first = self._inputs.config.seed_options.random_seed
        repeats = range(first, first + self._options.repeats)
        return await asyncio.gather(*(self._trial(mix, random_seed) for random_seed in repeats))

    async def _trial(self, mix: SeedOptions | None, random_seed: int) -> _Trial:
        async with self._turns:
            if mix is None:
                urls = random.Random(random_seed).sample(self._listed, len(self._listed))
                seeds = [Seed(url, (), 1.0, "Listed.") for url in urls]
            else:
                candidates = self._candidates[mix.method == "cover"]
                options = replace(mix, random_seed=random_seed)
                seeds = await live_seeds(Selection(candidates, options, self._vectors), self._pages)
            figures = await crawl_trial(
                seeds, self._options.points, self._inputs, self._classifier, self._pages
            )
        self._finished += 1
        return _Trial(len(seeds), figures)


def _mixes(base: SeedOptions, options: CompareOptions) -> list[SeedOptions]:
    """Returns every mix of the options. Those that would choose alike count as one."""
    mixes = []
    for method in options.methods:
        for signals in [frozenset[str]()] if method == "random" else options.signals:
            thresholds = options.thresholds if _uses_threshold(signals) else [base.threshold]
            mixes += [
                replace(base, method=method, signals=signals, threshold=t) for t in thresholds
            ]
    return list(dict.fromkeys(mixes))


def _uses_threshold(signals: frozenset[str]) -> bool:
    return bool(signals & {"content", "url"})


def _row(mix: SeedOptions | None, index: int, point: int, trials: list[_Trial]) -> dict[str, Any]:
    figures = [trial.figures[index] for trial in trials]
    row = {
        "method": mix.method if mix else "list",
        "signals": [signal for signal in SIGNALS if mix and signal in mix.signals],
        "threshold": mix.threshold if mix and _uses_threshold(mix.signals) else None,
        "repeats": len(trials),
        "seeds": mean(trial.seeds for trial in trials),
        "budget": point,
        "fetched": mean(each.fetched for each in figures),
    }
    for measure in MEASURES:
        values = [value for each in figures if (value := getattr(each, measure)) is not None]
        row[measure] = mean(values) if values else None
        row[f"{measure}_sd"] = stdev(values) if len(values) > 1 else None
    return row

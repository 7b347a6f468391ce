"""What a run is for: crawling a collection, or only probing the picks for seeds."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING

from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.progress import Amounts
from seedcrawl.core.terminal import counted, say
from seedcrawl.crawl.drought import DroughtWatch, Spares
from seedcrawl.crawl.inputs import Inputs, how_to_reclassify, resolve_inputs
from seedcrawl.crawl.labels.labelling import Judging, prepare_judging
from seedcrawl.crawl.last_round import LastRound
from seedcrawl.crawl.listed_seeds import BATCH, ListedSeeds
from seedcrawl.crawl.refill import Refill
from seedcrawl.crawl.run import Run, Task
from seedcrawl.crawl.seed_plan import SeedPlan, add_seeds, plan_seeds
from seedcrawl.crawl.seeding import NO_LIVE_LINK, OneSelection, SeedChoice
from seedcrawl.crawl.stored_settings import store_settings
from seedcrawl.crawl.summary import OWN_CRAWL, summarise
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage.control import take_responses
from seedcrawl.storage.figures import Figures, read_figures
from seedcrawl.storage.status import read_status

if TYPE_CHECKING:
    from seedcrawl.seeds.selection import Selection


def start_crawl(config: Config) -> Run:
    """Builds a crawl in one process. Its inputs are checked before the collection is touched."""
    inputs = resolve_inputs(config, crawls=True)
    if inputs.is_example:
        say("Crawling the example: an invented tourism web, served on this machine.")
    listed = ListedSeeds(config.urls)
    plan = plan_seeds(inputs)
    judging = prepare_judging(inputs.directory, inputs.topic, config.model)
    selection = plan.select(inputs, judging.classifier, judging.vectors)
    make_task = partial(Crawling, listed=listed, plan=plan, judging=judging, selection=selection)
    return Run(
        inputs, judging.classifier, labels=judging.labels, make_task=make_task, steerable=True
    )


class Crawling(Task):
    """A crawl in one process."""

    serves_metrics = collects_assets = True

    def __init__(
        self,
        run: Run,
        listed: ListedSeeds,
        plan: SeedPlan,
        judging: Judging,
        selection: Selection | None,
    ) -> None:
        self._run = run
        self._listed = listed
        self._plan = plan
        self._collection = collection = run.collection
        self._selection = selection
        with run.leases.transaction() as frontier:
            note_start(run, judging)
            add_seeds(collection, frontier, listed.begin(run), BATCH)
            plan.begin(collection)
        for fetch in take_responses(collection.directory):
            run.seeding.save(fetch)
        run.discovery.begin(judging)
        run.site_rules.begin()
        if selection:
            run.seeding.begin(selection)  # So that the first pages have its sub-topics.
        self._refill = Refill(run)
        self._last_round = LastRound(run)
        self._drought = DroughtWatch(run, Spares(run))

    def seed_choice(self) -> SeedChoice:
        return OneSelection(self._selection, partial(self._plan.add_chosen, self._collection))

    async def perform(self) -> None:
        if self._selection:
            with self._run.leases.transaction():
                self._plan.end(self._collection)
            if self._collection.queue.is_empty():
                raise SeedcrawlError(NO_LIVE_LINK)
        await self._listed.queue_rest(self._run, self._add_listed)

    async def _add_listed(self, seeds: list[Seed]) -> None:
        with self._run.leases.transaction() as frontier:
            add_seeds(self._collection, frontier, seeds, BATCH)
        self._run.leases.on_change()

    def progress(self) -> list[str]:
        run = self._run
        return progress_parts(read_figures(self._collection), run.store.queued(), run.meter.rate)

    def amounts(self) -> Amounts | None:
        return crawl_amounts(self._run)

    def begin_last_round(self) -> bool:
        return self._refill.keeps_going() or self._last_round.begin() or self._drought.keeps_going()

    def finish(self, stop: str) -> None:
        note_run(self._run, stop)

    def summary(self) -> str:
        text = summarise(read_status(self._collection, running=False))
        return f"{text}\n\n{OWN_CRAWL}" if self._run.inputs.is_example else text


def progress_parts(figures: Figures, queued: int, rate: float) -> list[str]:
    """Words a crawl's figures for the progress line."""
    return [
        f"{counted(figures.fetched, 'page')}, {rate:.1f}/s",
        f"{figures.kept:,} kept",
        *([] if figures.harvest is None else [f"harvest {figures.harvest:.0%}"]),
        f"queue {queued:,}",
    ]


def crawl_amounts(run: Run) -> Amounts | None:
    if (figures := run.store.figures()) is None:
        return None
    return Amounts(figures.fetched, run.store.queued(), run.config.limits.max_pages)


def note_start(run: Run, judging: Judging) -> None:
    note_judging(run, judging)
    note_run(run, stop=None)


def note_judging(run: Run, judging: Judging) -> None:
    """Records how pages are judged from now on. Call it inside a transaction of the collection."""
    collection, classifier = run.collection, judging.classifier
    if (
        classifier
        and (earlier := collection.recall("classifier", classifier.name)) != classifier.name
    ):
        say(
            f"Stored pages were judged by {earlier}. New ones are judged by {classifier.name}. "
            f"{how_to_reclassify(collection)}"
        )
    judging.record(collection, run.config.relevance_threshold)
    collection.remember("example", run.inputs.is_example)
    store_settings(collection, run.config.choices)


def note_run(run: Run, stop: str | None) -> None:
    """Records the run's limits and workers, and why it stopped once it has."""
    limits, workers = asdict(run.config.limits), run.config.workers
    run.collection.remember("last run", {"stop": stop, "limits": limits, "workers": workers})


class Probing(Task):
    """Only probes the picks for seeds. The collection caches the probes and the hosts' waits."""

    def __init__(self, inputs: Inputs, selection: Selection) -> None:
        self.seeds: list[Seed] = []
        config = replace(inputs.config, limits=replace(inputs.config.limits, max_pages=0))
        self._selection = selection
        self.run = Run(replace(inputs, config=config), make_task=lambda _: self)

    def seed_choice(self) -> SeedChoice:
        return OneSelection(self._selection, lambda seed, _: self.seeds.append(seed))

    async def perform(self) -> None:
        if not self.seeds:
            raise SeedcrawlError(NO_LIVE_LINK)

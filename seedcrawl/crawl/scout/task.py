"""Runs a bee colony for ``seedcrawl scout``, and chooses seeds among its best finds."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import zip_longest

from seedcrawl.analysis.topics.classifier import RELEVANCE_THRESHOLD, Classifier
from seedcrawl.core.config.values import UNLIMITED
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.progress import Amounts
from seedcrawl.core.terminal import counted, duration, say
from seedcrawl.crawl.inputs import Inputs
from seedcrawl.crawl.on_demand import OnDemand
from seedcrawl.crawl.run import Task
from seedcrawl.crawl.scout.colony import Colony, Find, Hive, Visit, inspect, seedrel, subtopics_of
from seedcrawl.crawl.seed_plan import post_files
from seedcrawl.seeds.from_posts import candidates_in_files, urls_in_file
from seedcrawl.seeds.seed import Seed


@dataclass(frozen=True, kw_only=True)
class ScoutedSeed(Seed):
    """A seed that the colony found. ``score`` is its relevance; the rest is for its sub-topic."""

    seedrel: float
    fitness: float
    on_topic_links: int


def take_turns(
    best: Mapping[str, list[Find]], count: int, identity: Callable[[str], str]
) -> dict[str, list[Find]]:
    """Lets sub-topics take their fittest finds in turn. URLs with one identity count as one."""
    chosen: dict[str, list[Find]] = {name: [] for name in best}
    taken: set[str] = set()
    untaken = [
        (find for find in finds if identity(find.url) not in taken) for finds in best.values()
    ]
    for _ in range(count):
        for name, finds in zip(best, untaken, strict=True):
            if len(taken) < count and (find := next(finds, None)):
                taken.add(identity(find.url))
                chosen[name].append(find)
    return chosen


def score_finds(
    chosen: Mapping[str, list[Find]], visits: Mapping[str, Visit], has_failed: Callable[[str], bool]
) -> list[ScoutedSeed]:
    """Turns the chosen finds into seeds with their SeedRel, one sub-topic after another."""
    by_subtopic = []
    for name, finds in chosen.items():
        links = {
            find.url: [
                link._replace(similarity=0.0) if has_failed(link.url) else link
                for link in visits[find.url].links[name]
            ]
            for find in finds
        }
        scores = seedrel(links, RELEVANCE_THRESHOLD)
        by_subtopic.append([_seed(f, name, visits[f.url], scores[f.url]) for f in finds])
    return [seed for turn in zip_longest(*by_subtopic) for seed in turn if seed]


def _seed(find: Find, subtopic: str, visit: Visit, score: float) -> ScoutedSeed:
    links = len(visit.on_topic_links(subtopic))
    finder = f"An onlooker followed a link on {find.via}" if find.via else "A scout drew it"
    return ScoutedSeed(
        url=find.url,
        subtopics=(subtopic,) if subtopic else (),
        score=round(visit.relevance, 3),
        why=f"{finder}; it has {counted(links, 'link')} that read as {subtopic or 'on topic'}.",
        seedrel=round(score, 4),
        fitness=round(find.fitness, 2),
        on_topic_links=links,
    )


@dataclass(frozen=True, kw_only=True)
class ScoutOptions:
    """How to scout. ``fetches`` is for each round. With an ``interval``, rounds never end."""

    fetches: int
    interval: float | None = None
    scouts_only: bool = False
    one_per_address: bool = False


class Scouting(Task):
    """Runs the colony, and passes the best seeds to ``report`` after each round."""

    def __init__(
        self,
        inputs: Inputs,
        classifier: Classifier,
        options: ScoutOptions,
        report: Callable[[list[ScoutedSeed]], None],
    ) -> None:
        self._inputs = inputs
        self._classifier = classifier
        self._options = options
        self._report = report
        self._candidates = self._read_candidates(again=False)
        # A scout may run for good, so only a budget that was asked for bounds it.
        budget = inputs.config.choices.values.get("SEEDCRAWL_SITE_BUDGET") or UNLIMITED
        self._pages = OnDemand(inputs, "scout", self, budget)
        self.run = self._pages.run
        stored = self.run.collection.recall(self._key)
        self._hive = Hive.from_dict(stored) if stored else Hive()
        self._spent = 0

    async def perform(self) -> None:
        await self._round()
        while (interval := self._options.interval) is not None:
            say(f"The next round starts in {duration(interval)}. Ctrl-C stops.")
            await asyncio.sleep(interval)
            try:
                self._candidates = await asyncio.to_thread(self._read_candidates, again=True)
            except SeedcrawlError as error:
                say(f"Warning: scouts go on with the last candidates. {error}")
            await self._round()

    def progress(self) -> list[str]:
        return [f"{self._spent:,} of {self._options.fetches:,} pages tried"]

    def amounts(self) -> Amounts | None:
        is_only_round = self._options.interval is None
        return Amounts(self._spent, 0, self._options.fetches) if is_only_round else None

    def has_tried(self, url: str) -> bool:
        return self._pages.has_tried(url)

    async def visit(self, url: str) -> Visit | None:
        page = await self._pages.final_page(url)
        return inspect(page, self._classifier) if page else None

    @property
    def _key(self) -> str:
        return f"hive of {self._classifier.topic.name.casefold()}"

    async def _round(self) -> None:
        options, seed_options = self._options, self._inputs.config.seed_options
        colony = Colony(
            self._hive,
            self,
            self._candidates,
            seed_options.random_seed,
            scouts_only=options.scouts_only,
        )
        self._spent = 0
        while flights := await colony.cycle(options.fetches - self._spent):
            self._spent += flights
            with self.run.leases.transaction():
                self.run.collection.remember(self._key, self._hive.to_dict())
        chosen = take_turns(self._hive.best, seed_options.count, self._identity)
        urls = [find.url for finds in chosen.values() for find in finds]
        visits = {url: visit for url in urls if (visit := await self.visit(url))}
        seeds = score_finds(chosen, visits, self._pages.has_failed)
        ran_out = "" if self._spent == options.fetches else ", and then had nothing new to try"
        say(
            f"Tried {counted(self._spent, 'page')}{ran_out}; {self._hive.fetches:,} over all "
            f"rounds. The colony is kept in {self.run.collection.directory}."
        )
        if short := [name for name, finds in self._hive.best.items() if name and not finds]:
            say(f"No page with links on these was found: {', '.join(short)}.")
        self._report(seeds)

    def _identity(self, url: str) -> str:
        return (self._options.one_per_address and self._pages.address_of(url)) or url

    def _read_candidates(self, *, again: bool) -> dict[str, list[str]]:
        """Returns each sub-topic's candidates. Listed URLs have no text, so all may draw them."""
        inputs, config = self._inputs, self._inputs.config
        listed = urls_in_file(config.urls) if config.urls else []
        pools = {name: list(listed) for name in subtopics_of(self._classifier)}
        if files := post_files(config, inputs.topic, inputs.directory, again=again):
            candidates = candidates_in_files(files, self._classifier, config.seed_options)
            for index, candidate in enumerate(candidates):
                for name in candidates.subtopics_of(index) or pools:
                    pools[name].append(candidate.url)
        return pools

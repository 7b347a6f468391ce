"""Choosing among a colony's best finds, and scoring the chosen."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import zip_longest

from seedcrawl.scout.colony import Find
from seedcrawl.scout.seedrel import seedrel
from seedcrawl.scout.visits import Visit
from seedcrawl.seeds.seed import Seed
from seedcrawl.terminal import counted
from seedcrawl.topics.classifier import RELEVANCE_THRESHOLD


@dataclass(frozen=True, kw_only=True)
class ScoutedSeed(Seed):
    """``score`` is the page's relevance. The other figures are for its sub-topic."""

    seedrel: float
    fitness: float
    on_topic_links: int


def take_turns(
    best: Mapping[str, list[Find]], count: int, identity: Callable[[str], str]
) -> dict[str, list[Find]]:
    """Sub-topics take their fittest in turn. URLs with the same identity count as one."""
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

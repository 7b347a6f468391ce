"""Finds a strategy by its name."""

from seedcrawl.analysis.topics.classifier import Classifier
from seedcrawl.core.config.config import Config
from seedcrawl.core.jobs import Steering
from seedcrawl.crawl.strategies.learning import Learning
from seedcrawl.crawl.strategies.strategy import BestFirst, BreadthFirst, Strategy
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.frontier.contract import Queue


def choose_strategy(
    config: Config, classifier: Classifier | None, collection: Collection, frontier: Queue
) -> Strategy:
    """Builds the settings' strategy. Without a topic, every crawl is breadth-first."""
    if classifier is None or config.strategy in ("breadth", "fixed-depth"):
        return BreadthFirst()
    if config.strategy == "best-first":
        return BestFirst(classifier)
    return Learning(classifier, collection, frontier, config.balance, config.limits.max_pages)


def steering_of(name: str, *, has_topic: bool) -> Steering:
    """Returns how the named strategy wants the frontier to treat sites."""
    kinds: dict[str, type[Strategy]] = (
        {"best-first": BestFirst, "learning": Learning} if has_topic else {}
    )
    return kinds.get(name, BreadthFirst).steering

"""From a strategy's name to the strategy."""

from seedcrawl.collection.collection import Collection
from seedcrawl.frontier.contract import Queue
from seedcrawl.frontier.jobs import Steering
from seedcrawl.strategies.base import Strategy
from seedcrawl.strategies.fixed import BestFirst, BreadthFirst
from seedcrawl.strategies.learning import Learning
from seedcrawl.topics.classifier import Classifier


def choose_strategy(
    name: str,
    classifier: Classifier | None,
    collection: Collection,
    frontier: Queue,
    balance: float,
) -> Strategy:
    """Without a topic no link is better than another, so every crawl is breadth-first."""
    if classifier is None or name in ("breadth", "fixed-depth"):
        return BreadthFirst()
    if name == "best-first":
        return BestFirst(classifier)
    return Learning(classifier, collection, frontier, balance)


def steering_of(name: str, *, has_topic: bool) -> Steering:
    kinds: dict[str, type[Strategy]] = (
        {"best-first": BestFirst, "learning": Learning} if has_topic else {}
    )
    return kinds.get(name, BreadthFirst).steering

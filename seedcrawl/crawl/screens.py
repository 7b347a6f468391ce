"""The checks that a page passes after its topic is judged, and before it can be an original."""

from collections.abc import Callable, Sequence

from seedcrawl.collection.collection import Collection
from seedcrawl.config.config import Config
from seedcrawl.pages.page import Page
from seedcrawl.scope.weighing import ScopeScreen
from seedcrawl.spam.screen import SpamScreen

Screen = Callable[[Page], Page]


def build_screens(config: Config, collection: Collection) -> Sequence[Screen]:
    def phrases() -> Sequence[str]:
        """A new collection is given its topic after the screens are built."""
        topic = collection.topic
        return topic.phrases if topic else ()

    screens: list[Screen] = []
    if config.spam_filter:
        screens.append(SpamScreen(phrases))
    if config.scope.weighs_pages:
        screens.append(ScopeScreen(config.scope, config.relevance_threshold))
    return screens

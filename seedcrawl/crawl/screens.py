"""The checks that a page passes after its topic is judged, and before it can be an original."""

from collections.abc import Callable, Sequence

from seedcrawl.collection.collection import Collection
from seedcrawl.config.config import Config
from seedcrawl.pages.page import Page

Screen = Callable[[Page], Page]


def build_screens(config: Config, collection: Collection) -> Sequence[Screen]:
    return ()

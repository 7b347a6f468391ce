"""Name a topic, get a diverse, deduplicated collection of web pages about it.

The names in ``__all__`` are the public Python interface. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from seedcrawl.analysis.topics.topic import Topic
    from seedcrawl.api.collection import Collection, open_collection
    from seedcrawl.api.crawling import choose_seeds, run_crawl, run_refresh
    from seedcrawl.api.results import Page, PageHistory, Version
    from seedcrawl.api.review import MovedPage, Question, Review, ReviewChanges
    from seedcrawl.components.items.addon import ItemAddon
    from seedcrawl.components.items.pipeline import ItemPipeline
    from seedcrawl.core.errors import SeedcrawlError
    from seedcrawl.output.search.contract import Hit, Results
    from seedcrawl.seeds.posts.post import Post, Source, SourceQuery
    from seedcrawl.seeds.seed import Seed
    from seedcrawl.storage.assets import AssetCounts
    from seedcrawl.storage.precision import Precision
    from seedcrawl.storage.status import CrawlStatus, Estimates

__version__ = "0.1.0"
# No name may be that of a subpackage, such as crawl: importing the subpackage would replace it.
__all__ = [
    "AssetCounts",
    "Collection",
    "CrawlStatus",
    "Estimates",
    "Hit",
    "ItemAddon",
    "ItemPipeline",
    "MovedPage",
    "Page",
    "PageHistory",
    "Post",
    "Precision",
    "Question",
    "Results",
    "Review",
    "ReviewChanges",
    "Seed",
    "SeedcrawlError",
    "Source",
    "SourceQuery",
    "Topic",
    "Version",
    "__version__",
    "choose_seeds",
    "open_collection",
    "run_crawl",
    "run_refresh",
]

_MODULES = {
    "Collection": "api.collection",
    "CrawlStatus": "storage.status",
    "Estimates": "storage.status",
    "Hit": "output.search.contract",
    "ItemAddon": "components.items.addon",
    "ItemPipeline": "components.items.pipeline",
    "MovedPage": "api.review",
    "Page": "api.results",
    "PageHistory": "api.results",
    "Post": "seeds.posts.post",
    "AssetCounts": "storage.assets",
    "Precision": "storage.precision",
    "Question": "api.review",
    "Results": "output.search.contract",
    "Review": "api.review",
    "ReviewChanges": "api.review",
    "Seed": "seeds.seed",
    "SeedcrawlError": "core.errors",
    "Source": "seeds.posts.post",
    "SourceQuery": "seeds.posts.post",
    "Topic": "analysis.topics.topic",
    "Version": "api.results",
    "choose_seeds": "api.crawling",
    "open_collection": "api.collection",
    "run_crawl": "api.crawling",
    "run_refresh": "api.crawling",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return getattr(import_module(f"seedcrawl.{_MODULES[name]}"), name)
        raise AttributeError(f"module 'seedcrawl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

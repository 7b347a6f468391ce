"""The pipeline that hands kept pages on to later pipelines and feeds."""

from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from seedcrawl.components.runs import run_of
from seedcrawl.core.page import Page
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.pages import record_of_kept


class FeedPipeline:
    """Drops every page that is not kept, and turns the others into dictionaries."""

    def __init__(self, collection: Collection) -> None:
        self._seeds = collection.seeds
        self._opt_outs = collection.pages.opt_outs

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler).collection)

    def process_item(self, page: Page) -> dict[str, Any]:
        if not page.kept:
            raise DropItem(page.reason or page.status)
        seed = self._seeds.get(page.seed)
        if page.signals is None:
            page.signals, page.license = self._opt_outs.terms(page.job_id)
        opt_outs = self._opt_outs.of(page.url, page.signals)
        page.feed_item = FeedItem(page, seed.url if seed else None, opt_outs)
        return page.feed_item


class FeedItem(dict[str, Any]):
    """A dictionary with the fields of an export. Its keys are also attributes, as a page's are.

    ``response`` can be read like a key, but is none, so that feeds don't write it.
    """

    __slots__ = ("_page",)
    _page: Page

    def __init__(self, page: Page, seed_url: str | None, opt_outs: list[str]) -> None:
        super().__init__(record_of_kept(page, seed_url, opt_outs))
        object.__setattr__(self, "_page", page)

    def __missing__(self, name: str) -> Any:
        if name == "extra":
            raise KeyError(name)
        return self._page.response if name == "response" else self["extra"][name]

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"The page has no field {name!r}.") from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a plain dictionary."""
        return dict, (dict(self),)

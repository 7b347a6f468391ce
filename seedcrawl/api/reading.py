"""Reads a collection: its crawl's status, its pages, and why each was kept.

``settings`` are those that the user gave, by name. They matter only for a crawl on Redis.
"""

import datetime
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from seedcrawl.analysis.topics.examples import subtopic_named
from seedcrawl.api.arguments import NotFoundError
from seedcrawl.api.backends import open_backend, status_in_redis
from seedcrawl.api.results import Page, PageDetails, PageHistory, PageList, Version
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.filters import Filters
from seedcrawl.core.terminal import say
from seedcrawl.core.urls import host_of, site_of, url_id, web_url
from seedcrawl.crawl.backend import own_status
from seedcrawl.crawl.freshness.estimates import estimate
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage import versions
from seedcrawl.storage.blocks import Blocks
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.explain import Explanation
from seedcrawl.storage.figures import read_history
from seedcrawl.storage.filters import FilteredPages, check_filters
from seedcrawl.storage.labels import LabelStore
from seedcrawl.storage.pages import PageRecord, iso_time
from seedcrawl.storage.status import CrawlStatus, Estimates

_MOST_DUPLICATES = 20
_COUNTED_AHEAD = 1000


@dataclass(frozen=True, kw_only=True)
class Overview:
    """What can be told of a collection at once, without counting anything."""

    topic: str | None
    subtopics: list[str]
    is_crawling: bool
    on_redis: bool


def overview(directory: Path, settings: Mapping[str, Any]) -> Overview:
    with Collection(directory) as collection:
        topic = collection.topic
        return Overview(
            topic=topic.name if topic else None,
            subtopics=list(topic.subtopics) if topic else [],
            is_crawling=collection.is_being_crawled(),
            on_redis=open_backend(collection, settings).on_redis,
        )


def check_readable(directory: Path) -> None:
    """Raises an error unless the folder has a collection that can be opened."""
    Collection(directory).close()


def crawl_status(directory: Path | None, settings: Mapping[str, Any]) -> CrawlStatus:
    """Returns the status of a collection's crawl, or else of the one that the settings name."""
    if directory is None:
        return status_in_redis(settings)
    with Collection(directory) as collection:
        return with_estimates(open_backend(collection, settings).status(), collection)


def folder_status(directory: Path) -> CrawlStatus:
    """Returns the status that the collection alone knows. It never asks Redis."""
    with Collection(directory) as collection:
        return with_estimates(own_status(collection), collection)


def with_estimates(status: CrawlStatus, collection: Collection) -> CrawlStatus:
    """Returns the status with how fresh the kept pages are likely to be, if any is kept."""
    if (found := estimate(collection, time.time())) is None:
        return status
    at = found.last_visit_at
    estimates = Estimates(
        freshness=round(found.freshness, 3),
        age_days=round(found.age_days, 3),
        in_common=round(found.in_common, 3),
        embarrassment=round(found.embarrassment, 3),
        assumed=not found.visits,
        pages=found.pages,
        revisited_pages=found.revisited_pages,
        visits=found.visits,
        changes=found.changes,
        last_visit_at=datetime.datetime.fromisoformat(iso_time(at)) if at else None,
        sampled=found.sampled,
    )
    return replace(status, estimates=estimates)


def figure_history(directory: Path) -> list[dict[str, Any]]:
    """Returns every sample of the figures that the crawl took, oldest first."""
    with Collection(directory) as collection:
        return read_history(collection)


def chosen_seeds(directory: Path) -> list[Seed]:
    """Returns the seeds in the order of their choice."""
    with Collection(directory) as collection:
        return collection.seeds.all()


def why(directory: Path, url: str, settings: Mapping[str, Any]) -> Explanation:
    """Returns why a URL is, or is not, in the collection."""
    with Collection(directory) as collection:
        return open_backend(collection, settings).explain(url)


def page_history(directory: Path, url: str, *, markdown: bool = False) -> PageHistory:
    """Returns a page's stored versions, and what revisits have shown of it."""
    with Collection(directory) as collection:
        stored = versions.history_of(collection, url, markdown=markdown)
    known: dict[str, Any] = vars(stored) | {
        "checked_at": stored.checked_at and datetime.datetime.fromisoformat(stored.checked_at),
        "versions": tuple(map(_version, stored.versions)),
    }
    return PageHistory(**known)


def page_at(directory: Path, url: str, *, markdown: bool = False) -> Page | None:
    """Returns the page at a URL, whatever its status, or None if the collection has none."""
    with Collection(directory) as collection:
        record = collection.pages.record(url_id(url), markdown=markdown)
    return None if record is None else _page(record)


def page_details(directory: Path, url: str, settings: Mapping[str, Any]) -> PageDetails:
    """Returns all that is known of a URL, whether it is stored or only queued."""
    page_id = url_id(url)
    with Collection(directory) as collection, collection.snapshot():
        found = open_backend(collection, settings).explain(url)
        if found.status == "unknown":
            raise NotFoundError(f"Nothing is known of {url}: {found.reason}.", url)
        record: Mapping[str, Any] = collection.pages.record(page_id) or {}
        label = LabelStore(collection.db).get(page_id)
        return PageDetails(
            **vars(found),
            site=site_of(host_of(url)),
            text=record.get("text", ""),
            markdown=collection.pages.markdown(page_id),
            author=record.get("author"),
            description=record.get("description"),
            genre=record.get("genre"),
            words=record.get("words"),
            language=record.get("language"),
            published=record.get("published"),
            format=record.get("format"),
            http_status=record.get("http_status"),
            duplicates=_listed(collection, Filters(duplicate_of=url), _MOST_DUPLICATES, 0),
            label=None if label is None else "on" if label.on_topic else "off",
            label_subtopic=label.subtopic if label else None,
            blocked_as=Blocks(collection.db).site_covering(host_of(url)),
            versions=list(map(_version, versions.versions_of(collection, page_id))),
        )


def list_pages(
    directory: Path, filters: Filters, *, limit: int, offset: int = 0, order: str = "newest"
) -> PageList:
    """Returns a part of the stored URLs that pass the filters, kept or not."""
    with Collection(directory) as collection, collection.snapshot():
        return _listed(collection, filters, limit, offset, order)


def check_page_filters(directory: Path, filters: Filters) -> None:
    """Raises a FilterError if a filter is malformed, or names what the collection lacks."""
    with Collection(directory) as collection:
        check_filters(collection, filters)


def subtopic_spelling(directory: Path, name: str) -> str:
    """Returns the topic's own spelling of a sub-topic, or else the name as it is."""
    with Collection(directory) as collection, suppress(SeedcrawlError):
        return subtopic_named(name, topic.subtopics if (topic := collection.topic) else ())
    return name


def of_site(filters: Filters, typed: str) -> Filters:
    """Narrows filters to a site as it is counted, or to one of its hosts. A URL gives its host."""
    url = web_url(typed.strip() if "://" in typed else f"http://{typed.strip()}")
    host = host_of(url) if url else typed
    site = site_of(host)
    return replace(filters, exact_site=site, site=None if site == host else host)


def stream_pages(
    directory: Path, filters: Filters, *, markdown: bool = False, tell: Callable[[str], None] = say
) -> Iterator[Page]:
    """Streams the pages that pass the filters from one snapshot, by default the kept ones.

    A bad filter is reported now, and not at the first page.
    """

    def pages() -> Iterator[Page]:
        with Collection(directory) as collection:
            yield from map(_page, FilteredPages(collection, filters, markdown=markdown).records())

    with Collection(directory) as collection:
        if note := FilteredPages(collection, filters, markdown=markdown).note_on_markdown():
            tell(note)
    return pages()


def _listed(
    collection: Collection, filters: Filters, limit: int, offset: int, order: str = "newest"
) -> PageList:
    pages = FilteredPages(collection, filters, by_default=())
    items = pages.summaries(limit=limit, offset=offset, order=order)
    if len(items) < limit and (items or not offset):
        return PageList(offset + len(items), items)
    if not pages.is_slow_to_count:
        return PageList(pages.count(), items)
    most = ((offset + limit) // _COUNTED_AHEAD + 1) * _COUNTED_AHEAD
    found = pages.count_up_to(most + 1)
    return PageList(min(found, most), items, is_more=found > most)


def _page(record: PageRecord) -> Page:
    fetched_at, published = record["fetched_at"], record["published"]
    known: dict[str, Any] = {
        **record,
        "subtopics": tuple(record["subtopics"]),
        "opt_outs": tuple(record["opt_outs"]),
        "fetched_at": fetched_at and datetime.datetime.fromisoformat(fetched_at),
        "published": published and datetime.date.fromisoformat(published),
    }
    return Page(**{field.name: known[field.name] for field in fields(Page)})


def _version(stored: versions.Version) -> Version:
    known: dict[str, Any] = vars(stored) | {
        "fetched_at": datetime.datetime.fromisoformat(stored.fetched_at),
        "diff": tuple(stored.diff),
    }
    return Version(**known)

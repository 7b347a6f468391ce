"""Checking labels against a collection, and storing them."""

from collections.abc import Iterable, Iterator
from typing import Any

from seedcrawl.collection.collection import Collection
from seedcrawl.collection.labels import Label, LabelStore, changing_labels
from seedcrawl.errors import SeedcrawlError
from seedcrawl.topics.examples import subtopic_named
from seedcrawl.urls import url_id


def add_labels(collection: Collection, labels: Iterable[Label]) -> list[Label]:
    """Store all of them or none. Returns them as stored."""
    topic = collection.topic
    checked = []
    for url, on_topic, subtopic in labels:
        try:
            named = subtopic and subtopic_named(subtopic, topic.subtopics if topic else ())
        except SeedcrawlError as error:
            raise SeedcrawlError(f"Can't label {url}: {error}") from None
        checked.append(Label(final_url(collection, url), on_topic, named))
    with changing_labels(collection.directory) as store:
        store.put(checked)
    return checked


def clear_labels(collection: Collection, urls: list[str]) -> int:
    targets = [final_url(collection, url) for url in urls]
    with changing_labels(collection.directory) as store:
        return store.clear([*urls, *targets])


def list_labels(collection: Collection) -> Iterator[dict[str, Any]]:
    """Each label, with what the page now is."""
    for page_id, label in LabelStore(collection.db).by_id().items():
        yield {**label._asdict(), "status": collection.pages.status(page_id)}


def final_url(collection: Collection, url: str) -> str:
    """What is said of a redirect is meant for the page that it leads to."""
    seen = set()
    while url not in seen and (record := collection.pages.record(url_id(url))):
        seen.add(url)
        url = record["redirects_to"] or url
    return url

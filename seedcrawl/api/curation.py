"""Labels pages, blocks sites, and measures how good a collection is. A crawl may be running."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

from seedcrawl.analysis.topics.examples import subtopic_named
from seedcrawl.api.arguments import ConflictError, NotFoundError, RequestError
from seedcrawl.api.forgetting import set_site_blocked
from seedcrawl.api.reading import of_site
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.filters import Filters
from seedcrawl.core.urls import host_of, is_registry, site_of, url_id, web_url
from seedcrawl.crawl.labels import labelling
from seedcrawl.storage import evaluation
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.counts import Facet, counts_of, values_of
from seedcrawl.storage.database import FILE_NAME
from seedcrawl.storage.filters import FilteredPages
from seedcrawl.storage.labels import Label, LabelStore
from seedcrawl.storage.maintenance.targets import Targets
from seedcrawl.storage.redirects import final_url


@dataclass(frozen=True, kw_only=True)
class LabelChange:
    """What became of a change to the labels. The pages stay as they are until they are applied."""

    is_crawling: bool
    added: Sequence[Label] = ()
    """As they were stored: a redirect's label goes to the page that it leads to."""
    without_text: Sequence[str] = ()
    """The labelled URLs that have no stored text to learn from."""
    cleared: int = 0
    """How many of the URLs had a label."""
    targets: Sequence[str] = ()
    """Where the URLs whose labels were cleared lead."""


@dataclass(frozen=True, kw_only=True)
class LabelledPage:
    """A label, with the status that its page now has, if it is stored."""

    url: str
    on_topic: bool
    subtopic: str | None
    status: str | None


@dataclass(frozen=True)
class Blocked:
    """A site's block, which covers its subdomains. Stored pages stay."""

    site: str
    blocked: bool


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Each of ``measures`` is a record that names its measure. Without a topic, none is harvest."""

    measures: list[evaluation.Record]
    has_topic: bool


def is_writable(directory: Path) -> bool:
    """Returns whether this process may change the collection."""
    return all(os.access(path, os.W_OK) for path in (directory, directory / FILE_NAME))


def label_pages(
    directory: Path, urls: Sequence[str], *, on_topic: bool, subtopic: str | None = None
) -> LabelChange:
    """Labels stored pages: all of them, or none if one is not stored."""
    with Collection(directory) as collection:
        for url in urls:
            if collection.pages.status(url_id(url)) is None:
                raise NotFoundError(
                    f"{url} is not a page of this collection, so nothing was labelled.", url
                )
        topic = collection.topic
        try:
            subtopic = subtopic and subtopic_named(subtopic, topic.subtopics if topic else ())
        except SeedcrawlError as error:
            raise RequestError(f"Can't label {urls[0]}: {error}") from None
        return _add(collection, [Label(url, on_topic, subtopic) for url in urls])


def label_from_file(directory: Path, file: Path) -> LabelChange:
    """Stores the labels in a table or JSON Lines file, whose URLs may be yet to be fetched."""
    from seedcrawl.crawl.labels.label_files import read_label_file

    with Collection(directory) as collection:
        return _add(collection, read_label_file(file))


def clear_labels(directory: Path, urls: Sequence[str]) -> LabelChange:
    with Collection(directory) as collection:
        return LabelChange(
            cleared=labelling.clear_labels(collection, list(urls)),
            targets=[final_url(collection.db, url) for url in urls],
            is_crawling=collection.is_being_crawled(),
        )


def list_labels(directory: Path) -> list[LabelledPage]:
    """Returns the labels, oldest first."""
    with Collection(directory) as collection:
        return [
            LabelledPage(**label._asdict(), status=collection.pages.status(page_id))
            for page_id, label in LabelStore(collection.db).by_id().items()
        ]


def labels_of(directory: Path, urls: Sequence[str]) -> dict[str, str]:
    """Returns "on" or "off" for each of the URLs that has a label."""
    with Collection(directory) as collection:
        labels = {url: LabelStore(collection.db).get(url_id(url)) for url in urls}
    return {url: "on" if label.on_topic else "off" for url, label in labels.items() if label}


def has_topic(directory: Path) -> bool:
    with Collection(directory) as collection:
        return collection.topic is not None


def doubt_about_block(directory: Path, site: str) -> str | None:
    """Returns why a block of what a person typed may not do what they mean, if it may not."""
    host = _host_in(site)
    whole = site_of(host)
    if is_registry(host):
        return None  # It is refused outright.
    if "://" in site:
        return f"That is an address. To block its whole site, type {whole}."
    if host == f"www.{whole}":
        return f"That would leave the rest of {whole} open. To block all of it, type {whole}."
    with Collection(directory) as collection:
        is_known = counts_of(collection.db, Facet.SITE, whole).urls > 0
        if is_known and FilteredPages(collection, of_site(Filters(), host), ()).count():
            return None
        alike = extractOne(
            host, values_of(collection.db, Facet.SITE), scorer=ratio, score_cutoff=80
        )
    advice = f"Did you mean {alike[0]}?" if alike else "Check its spelling."
    return f"No stored URL is on {host}. {advice}"


def set_block(directory: Path, site: str, settings: Mapping[str, Any], *, blocked: bool) -> Blocked:
    """Blocks a site as a person typed it, or lifts its block."""
    host = _host_in(site)
    if blocked and is_registry(host):
        raise RequestError(f"{host} is an ending that many sites share. Name one: example.{host}.")
    if wider := set_site_blocked(directory, host, settings, blocked=blocked):
        raise ConflictError(f"{host} is blocked with all of {wider}. Unblock that.")
    return Blocked(host, blocked)


def evaluate(
    directory: Path,
    *,
    points: int,
    known: Path | None = None,
    overlap: Path | None = None,
    labels: Path | None = None,
) -> Evaluation:
    """Measures the harvest at so many points of the crawl, and the classifier against labels.

    ``labels`` is a file to use in place of the collection's own. Recall is measured against a file
    of ``known`` URLs, and estimated from the ``overlap`` with another collection.
    """
    from seedcrawl.crawl.labels.label_files import read_label_file
    from seedcrawl.seeds.from_posts import urls_in_file

    with Collection(directory) as collection, collection.snapshot():
        has_topic = collection.topic is not None
        measures = list(evaluation.harvest_over_time(collection, points)) if has_topic else []
        if known:
            measures.append(evaluation.recall_of_known(collection, urls_in_file(known)))
        if overlap:
            measures.append(_recall_from_overlap(collection, overlap))
        stored = list(LabelStore(collection.db).by_id().values())
        if compared := read_label_file(labels) if labels else stored:
            measures.append(evaluation.against_labels(collection, compared))
    return Evaluation(measures=measures, has_topic=has_topic)


def _host_in(site: str) -> str:
    try:
        [host] = Targets.typed((), [site]).sites.hosts
    except SeedcrawlError:
        url = web_url(site.strip() if "://" in site else f"http://{site.strip()}")
        if url and "." in (whole := site_of(host_of(url))) and "*" not in whole:
            raise RequestError(f"That is one page. To block its site, type {whole}.") from None
        raise RequestError("site must be a host name, such as example.org.") from None
    return host


def _add(collection: Collection, labels: list[Label]) -> LabelChange:
    added = labelling.add_labels(collection, labels)
    return LabelChange(
        added=added,
        without_text=[it.url for it in added if not collection.pages.text_of(url_id(it.url))],
        is_crawling=collection.is_being_crawled(),
    )


def _recall_from_overlap(collection: Collection, directory: Path) -> evaluation.Record:
    with Collection(directory) as other:
        names = {each.name.casefold() if each else None for each in (collection.topic, other.topic)}
        if len(names) > 1 or directory.samefile(collection.directory):
            raise RequestError(
                f"{directory} must be another collection on the same topic, crawled from other "
                "seeds."
            )
        return evaluation.recall_from_overlap(collection, other)

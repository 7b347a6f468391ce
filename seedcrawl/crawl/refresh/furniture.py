"""Taking a site's furniture out of the pages that were read before it was known."""

import asyncio
from collections.abc import Iterator
from functools import partial
from itertools import islice

from seedcrawl.core.page import ON_TOPIC, Page, Status
from seedcrawl.crawl.reading import better_reading
from seedcrawl.crawl.refresh.revising import Reviser, Revision
from seedcrawl.crawl.run import Run

_PAGES_IN_A_COMMIT = 20
_SECONDS_FOR_REDIS = 10


async def settle_furniture(run: Run) -> None:
    """Reads such pages again. If the collection is locked or Redis is away, the next run does."""
    store, pages, config = run.store, run.collection.pages, run.config
    reviser = Reviser(
        run.collection,
        versions=config.refresh.versions,
        duplicate_threshold=config.duplicate_threshold,
    )

    def revise(batch: list[tuple[Page, int | None]]) -> list[Revision]:
        reviser.revisions = []
        for page, fetch in batch:
            # Another worker may have stored a new version meanwhile.
            if pages.fetch_seq(page.job_id) == fetch:
                reviser.replace(page, is_same_version=True)
        return reviser.revisions

    if not store.write(lambda: None):
        return
    through, outdated = pages.furniture.last_seq(), _outdated_pages(run)
    while batch := list(islice(outdated, _PAGES_IN_A_COMMIT)):
        if not store.write(partial(revise, batch)):
            return
        try:
            await asyncio.wait_for(store.catch_up(), _SECONDS_FOR_REDIS)
        except TimeoutError:
            return
    store.write(partial(pages.furniture.mark_settled, through))


def _outdated_pages(run: Run) -> Iterator[tuple[Page, int | None]]:
    """Yields each with its new text, judged again, and the seq of its fetch."""
    pages, reader = run.collection.pages, run.reading.pool.reader
    for page_id in pages.furniture.outdated():
        fetch, stored = pages.fetch_seq(page_id), pages.load(page_id)
        # A text without Markdown was cut.
        if stored and stored.markdown and pages.status(page_id) in (*ON_TOPIC, Status.OFF_TOPIC):
            stored.fetch, stored.furniture = pages.fetch(page_id), pages.furniture.of(stored.url)
            if (page := reader.reread(better_reading, stored)) and page.text != stored.text:
                page.title, page.links, page.is_revisit = stored.title, stored.links, True
                if pages.has_versions(page_id):
                    page.keep_lines()
                page = run.annotator.annotate(page)
                page.markup = None
                yield page, fetch

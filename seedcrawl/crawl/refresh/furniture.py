"""Taking a site's furniture out of the pages that were read before it was known."""

import asyncio
from contextlib import suppress
from functools import partial
from itertools import islice

from seedcrawl.analysis.topics.examination import examine
from seedcrawl.core.page import ON_TOPIC, Page, Status
from seedcrawl.crawl.measuring import Measurer
from seedcrawl.crawl.reading import better_reading
from seedcrawl.crawl.refresh.revising import Reviser, Revision
from seedcrawl.crawl.run import Run
from seedcrawl.extract.reader import PageReader
from seedcrawl.extract.sandbox import StoppedError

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
    through, outdated = pages.furniture.last_seq(), pages.furniture.outdated()
    while ids := list(islice(outdated, _PAGES_IN_A_COMMIT)):
        read = await asyncio.gather(*(_without_furniture(run, page_id) for page_id in ids))
        if not store.write(partial(revise, list(filter(None, read)))):
            return
        try:
            await asyncio.wait_for(store.catch_up(), _SECONDS_FOR_REDIS)
        except TimeoutError:
            return
    store.write(partial(pages.furniture.mark_settled, through))


async def _without_furniture(run: Run, page_id: int) -> tuple[Page, int | None] | None:
    """Returns the page with its new text, judged again, and the seq of its fetch."""
    pages, pool = run.collection.pages, run.reading.pool
    fetch, stored = pages.fetch_seq(page_id), pages.load(page_id)
    # A text without Markdown was cut.
    if not (stored and stored.markdown and pages.status(page_id) in (*ON_TOPIC, Status.OFF_TOPIC)):
        return None
    stored.fetch, stored.furniture = pages.fetch(page_id), pages.furniture.of(stored.url)
    arguments = (stored, pool.measurer, run.config.relevance_threshold)
    with suppress(StoppedError):
        if page := await pool.run(partial(pool.reader.read, _read_again, *arguments)):
            if pages.has_versions(page_id):
                page.keep_lines()
            page = run.annotator.annotate(page)
            page.markup = None
            return page, fetch
    return None


def _read_again(
    reader: PageReader, stored: Page, measurer: Measurer, threshold: float
) -> Page | None:
    """Returns the page, read and examined in the pool, unless its text stays as it is."""
    if (page := better_reading(reader, stored)) is None or page.text == stored.text:
        return None
    page.title, page.links, page.is_revisit = stored.title, stored.links, True
    if measurer.classifier:
        page.examination = examine(measurer.classifier, page, threshold)
    return page

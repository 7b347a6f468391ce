"""The figures that all workers add to."""

import json
from collections.abc import Iterable

from seedcrawl.collection.figures import Tally
from seedcrawl.pages.page import LISTINGS, Page


def tally_of(page: Page) -> str:
    subtopic = next(iter(page.subtopics), "")
    redirect, listing = page.redirects_to is not None, page.format in LISTINGS
    return tally_key(Tally(page.status.value, subtopic, page.counted, redirect, listing))


def tally_key(tally: Tally) -> str:
    return json.dumps([tally.status, tally.subtopic, *map(bool, tally[2:])])


def read_tallies(pairs: Iterable[tuple[bytes, bytes]]) -> dict[Tally, int]:
    return {Tally(*json.loads(key)): int(pages) for key, pages in pairs if int(pages) > 0}

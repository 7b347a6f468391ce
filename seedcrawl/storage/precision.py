"""A random sample of the kept pages, and the precision that the user's labels on it show.

A sample describes the pages that were kept when it was drawn. Its answers then correct those
pages, so counting it against what is kept afterwards would always give 100%.
"""

import datetime
import json
import random
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from typing import Self

from seedcrawl.analysis.coverage import share_interval
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import Status
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.database import FILE_NAME

SAMPLES = "precision samples"
MOST_SAMPLED = 1000

_FEWEST_ANSWERS = 3
_BUSY_SECONDS = 30
_KEPT = "FROM pages WHERE status IS 'kept'"  # As the index pages_by_subtopic has it.


@dataclass(frozen=True, kw_only=True)
class Precision:
    """The share of kept pages that are on topic by the user's answers, with its 95% interval.

    It describes the ``kept`` pages that there were at ``drawn_at``, in UTC. ``current`` says
    whether exactly those are still kept. ``sampled`` of them were drawn at random and asked
    about. The interval allows for any answer to those that are not ``answered``. ``labelled``
    pages had a label before the draw, and count as it says.
    """

    value: float
    low: float
    high: float
    sampled: int
    answered: int
    on_topic: int
    labelled: int
    kept: int
    drawn_at: datetime.datetime
    current: bool


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Kept pages that had no label, in random order.

    The first ``asked`` of them count. Those in ``offered`` were printed for a script to label, and
    count once any of them is labelled. ``through`` is the last seq of pages at the draw.
    """

    drawn_at: float
    kept: int
    checksum: int
    labelled: int
    labelled_on: int
    pages: list[int]
    through: int = 0
    asked: int = 0
    offered: list[int] = field(default_factory=list)

    def reaching(self, pages: Iterable[int]) -> Self:
        """Returns the sample in which these pages, and all before them, were asked about."""
        asked = max([self.asked, *(self.pages.index(page_id) + 1 for page_id in pages)])
        return replace(self, asked=asked, offered=[])

    def is_current(self, collection: Collection) -> bool:
        """Returns whether the pages that it was drawn from are exactly those kept now."""
        if collection.pages.count(Status.KEPT) != self.kept:
            return False
        # A page that becomes kept gets a new seq. With none, as many pages are the same pages.
        query = "SELECT 1 FROM pages WHERE seq > ? AND status = 'kept'"
        if not collection.db.execute(query, (self.through,)).fetchone():
            return True
        return _checksum(collection) == self.checksum

    def answers(self, collection: Collection) -> list[bool]:
        """Returns the labels of the pages that were asked about, where they have one."""
        return list(_labels_of(collection, self.pages[: self.asked]).values())


def draw_sample(collection: Collection) -> Sample:
    """Draws a new sample, and stores nothing."""
    with collection.snapshot():
        db, through, checksum = collection.db, collection.pages.last_seq(), _checksum(collection)
        kept = json.loads(db.execute(f"SELECT json_group_array(id) {_KEPT}").fetchone()[0])
        query = "SELECT id, on_topic FROM labels CROSS JOIN pages USING (id) WHERE status = 'kept'"
        labels = dict(db.execute(query))
    unknown = [page_id for page_id in kept if page_id not in labels]
    return Sample(
        drawn_at=time.time(),
        kept=len(kept),
        checksum=checksum,
        labelled=len(labels),
        labelled_on=sum(labels.values()),
        pages=random.sample(unknown, min(len(unknown), MOST_SAMPLED)),
        through=through,
    )


def stored_samples(collection: Collection) -> list[Sample]:
    """Returns the last samples, newest first."""
    samples = (Sample(**fields) for fields in collection.recall(SAMPLES, []))
    return [it.reaching(it.offered) if _labels_of(collection, it.offered) else it for it in samples]


def store_sample(collection: Collection, sample: Sample) -> None:
    """Stores a sample, beside the last one that gives an estimate.

    It takes no lock and leaves an earlier format as it is, so a crawl may be running.
    """
    others = (it for it in stored_samples(collection) if it.drawn_at != sample.drawn_at)
    earlier = [it for it in others if _has_enough_answers(it, collection)][:1]
    row = (SAMPLES, json.dumps([asdict(it) for it in (sample, *earlier)]))
    path = collection.directory / FILE_NAME
    try:
        with closing(sqlite3.connect(path, isolation_level=None, timeout=_BUSY_SECONDS)) as db:
            db.execute("REPLACE INTO meta VALUES (?, ?)", row)
    except sqlite3.Error as error:
        raise SeedcrawlError(
            f"Can't write to the collection in {collection.directory}: {error}. If it is being "
            "reclassified, wait for that to end. Otherwise check the disk and the permissions."
        ) from error


def read_precision(collection: Collection) -> Precision | None:
    """Returns the estimate of the newest sample that has enough answers, if any has."""
    for sample in stored_samples(collection):
        if _has_enough_answers(sample, collection):
            return _estimate(sample, collection)
    return None


def _has_enough_answers(sample: Sample, collection: Collection) -> bool:
    answered = len(sample.answers(collection))
    return answered >= min(_FEWEST_ANSWERS, len(sample.pages)) and answered > sample.asked / 2


def _estimate(sample: Sample, collection: Collection) -> Precision:
    answers, unknown = sample.answers(collection), sample.kept - sample.labelled
    on_topic, skipped = sum(answers), sample.asked - len(answers)

    def of_all_kept(share: float) -> float:
        return round((sample.labelled_on + share * unknown) / sample.kept, 3)

    # People skip the doubtful pages, so those can't be taken to be like the others.
    low, _ = share_interval(on_topic, sample.asked, unknown)
    _, high = share_interval(on_topic + skipped, sample.asked, unknown)
    return Precision(
        value=of_all_kept(on_topic / len(answers)),
        low=of_all_kept(low),
        high=of_all_kept(high),
        sampled=sample.asked,
        answered=len(answers),
        on_topic=on_topic,
        labelled=sample.labelled,
        kept=sample.kept,
        drawn_at=datetime.datetime.fromtimestamp(int(sample.drawn_at), datetime.UTC),
        current=sample.is_current(collection),
    )


def _checksum(collection: Collection) -> int:
    """Sums the upper halves of the kept pages' ids, which are hashes."""
    return int(collection.db.execute(f"SELECT coalesce(sum(id >> 32), 0) {_KEPT}").fetchone()[0])


def _labels_of(collection: Collection, ids: list[int]) -> dict[int, bool]:
    query = "SELECT id, on_topic FROM labels WHERE id IN (SELECT value FROM json_each(?))"
    return {row[0]: bool(row[1]) for row in collection.db.execute(query, (json.dumps(ids),))}

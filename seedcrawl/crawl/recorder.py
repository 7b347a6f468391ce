"""Keeping the streamed figures durable, and sampling all figures as the crawl goes on."""

from seedcrawl.collection.collection import Collection
from seedcrawl.collection.figures import read_figures, record_figures
from seedcrawl.metrics.dispersion import Dispersion
from seedcrawl.words import word_hashes

_PAGES_PER_SNAPSHOT = 2000
_FIRST_SAMPLE_GAP = 10
_SAMPLE_GROWTH = 0.05


class Recorder:
    """Call ``record`` inside each transaction that stores pages."""

    def __init__(self, collection: Collection, *, afresh: bool = False) -> None:
        """``afresh`` is for a transaction that will measure and store every page again."""
        self._collection = collection
        if afresh:
            collection.db.execute(
                "REPLACE INTO snapshots VALUES ('dispersion', ?, ?)",
                (collection.pages.last_seq(), Dispersion().to_bytes()),
            )
        row = collection.db.execute(
            "SELECT through, state FROM snapshots WHERE name = 'dispersion'"
        ).fetchone()
        self.dispersion = Dispersion.from_bytes(row[1]) if row else Dispersion()
        self._count_at_snapshot = self.dispersion.count
        for text in collection.pages.kept_texts(after_seq=row[0] if row else 0):
            self.dispersion.add(word_hashes(text))
        self._pages_until_sample = _FIRST_SAMPLE_GAP

    def record(self, new_pages: int, *, final: bool = False) -> None:
        collection, dispersion = self._collection, self.dispersion
        collection.remember("dispersion", (dispersion.raw, dispersion.unit))
        self._pages_until_sample -= new_pages
        if final or self._pages_until_sample <= 0:
            figures = read_figures(collection)
            if figures.fetched:
                record_figures(collection, figures)
            self._pages_until_sample = max(_FIRST_SAMPLE_GAP, int(figures.fetched * _SAMPLE_GROWTH))
        if dispersion.count - self._count_at_snapshot >= (1 if final else _PAGES_PER_SNAPSHOT):
            collection.db.execute(
                "REPLACE INTO snapshots VALUES ('dispersion', ?, ?)",
                (collection.pages.last_seq(), dispersion.to_bytes()),
            )
            self._count_at_snapshot = dispersion.count

"""The collection that is served, and what requests share."""

import os
import threading
from pathlib import Path

from seedcrawl.collection.collection import Collection
from seedcrawl.collection.database import FILE_NAME
from seedcrawl.collection.explain import Finder
from seedcrawl.search.contract import Searcher
from seedcrawl.search.opening import open_searcher
from seedcrawl.web.survey import SharedStanding, Surveyor


class Desk:
    """Usable from any thread. ``in_redis`` looks for a URL in a shared crawl's queue."""

    def __init__(
        self,
        directory: Path,
        *,
        shared_standing: SharedStanding,
        in_redis: Finder,
        opensearch: str | None = None,
        read_only: bool = False,
    ) -> None:
        self.directory = directory
        self.in_redis = in_redis
        self.surveyor = Surveyor(directory, shared_standing)
        self.read_only = read_only or not all(
            os.access(path, os.W_OK) for path in (directory, directory / FILE_NAME)
        )
        self._opensearch = opensearch
        self._searcher: Searcher | None = None
        self._lock = threading.Lock()

    def open(self) -> Collection:
        """Each request has its own connection, so none holds back a crawl's log."""
        return Collection(self.directory)

    def searcher(self) -> Searcher:
        """If it can't be opened, the next call tries again."""
        with self._lock:
            if self._searcher is None:
                self._searcher = open_searcher(self.directory, opensearch=self._opensearch)
            return self._searcher

    def close(self) -> None:
        if self._searcher is not None:
            self._searcher.close()

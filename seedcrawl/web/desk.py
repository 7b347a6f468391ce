"""The collection that is served, and what requests share."""

import os
from pathlib import Path

from seedcrawl.collection.collection import Collection
from seedcrawl.collection.database import FILE_NAME
from seedcrawl.collection.explain import Finder
from seedcrawl.web.searching import BackgroundSearcher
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
        self.searcher = BackgroundSearcher(directory, opensearch)

    def open(self) -> Collection:
        """Each request has its own connection, so none holds back a crawl's log."""
        return Collection(self.directory)

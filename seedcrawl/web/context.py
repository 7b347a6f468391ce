"""What the server serves: one collection or a folder of them, and what their requests share."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from seedcrawl.api import curation, library, reading
from seedcrawl.api.arguments import ConflictError, NotFoundError
from seedcrawl.api.dashboard import DashboardCache
from seedcrawl.api.search import BackgroundSearch
from seedcrawl.api.workbench import Workbench
from seedcrawl.core.errors import SeedcrawlError


class Context:
    """What one collection's requests share, from any thread. ``settings`` are the operator's.

    It holds no connection: each request opens its own, so that none holds back a crawl's log.
    """

    def __init__(
        self,
        directory: Path,
        settings: Mapping[str, Any],
        *,
        opensearch: str | None = None,
        read_only: bool = False,
    ) -> None:
        reading.check_readable(directory)
        self.directory = directory
        self.settings = settings
        self.read_only = read_only or not curation.is_writable(directory)
        self.dashboard = DashboardCache(directory, settings)
        self.workbench = Workbench(directory, settings, on_edited=self.dashboard.clear)
        self.search = BackgroundSearch(directory, opensearch)


def prefix_of(name: str | None) -> str:
    """Returns what the addresses of a collection begin with. One served alone has no name."""
    return "" if name is None else f"/c/{quote(name, safe='', errors='replace')}"


class Collections:
    """The collection in ``folder``, or else those in its folders, each opened when first used."""

    def __init__(
        self,
        folder: Path,
        settings: Mapping[str, Any],
        *,
        opensearch: str | None = None,
        read_only: bool = False,
    ) -> None:
        self.folder = folder
        self.settings = settings
        self.read_only = read_only
        self.is_library = library.is_library(folder)
        self.changing = threading.Lock()
        """Held while a collection is made, started or discarded."""
        self._lock = threading.Lock()
        self._open: dict[str | None, Context] = {}
        if self.is_library and opensearch:
            raise SeedcrawlError(
                f"There is no collection in {folder}, and --opensearch searches one. Give the "
                "folder of that collection, or leave the flag out."
            )
        if not self.is_library:
            only = Context(folder, settings, opensearch=opensearch, read_only=read_only)
            self._open[None] = only
            self.read_only = only.read_only

    def start(self) -> None:
        for context in self._open.values():
            context.search.start()

    def directory(self, name: str) -> Path:
        """Returns a collection's folder. The name is looked up, and never made into a path."""
        if (directory := library.folders_in(self.folder).get(name)) is None:
            raise NotFoundError("There is no such collection. Choose one from the list.", name)
        return directory

    def context(self, name: str | None) -> Context:
        if name is None:
            return self._open[None]
        directory = self.directory(name)
        if name not in self._open and library.is_draft(directory):
            raise ConflictError("This collection has not been started. Open it from the list.")
        with self._lock:
            if name not in self._open:
                self._open[name] = Context(directory, self.settings, read_only=self.read_only)
                self._open[name].search.start()
            return self._open[name]

    def give_up(self) -> None:
        """Stops all indexing. A signal may call this."""
        for context in list(self._open.values()):
            context.search.give_up()

    def close(self) -> None:
        for context in list(self._open.values()):
            context.search.close()

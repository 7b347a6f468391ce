"""A ``Searcher`` on the collection's own index."""

import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from seedcrawl.collection.collection import Collection
from seedcrawl.search.contract import Query, Results
from seedcrawl.search.embedded.borrowing import borrow, is_writable
from seedcrawl.search.embedded.snapshot import Snapshot
from seedcrawl.search.embedded.updating import (
    SEGMENTS,
    UnusableIndexError,
    cannot_index,
    folder_of,
    update,
)
from seedcrawl.search.folders import locked
from seedcrawl.search.following import Follower, file_mark
from seedcrawl.search.intake import OnProgress

# Long enough to outlast another search that only checks whether there is anything to do.
_LOCK_SECONDS = 1.0


class EmbeddedSearcher:
    """It catches up before it is returned, unless another process is doing so: then ``behind``."""

    def __init__(self, directory: Path, on_progress: OnProgress | None = None) -> None:
        Collection(directory).close()
        self._directory = directory
        self._folder = folder_of(directory)
        self._opening = threading.Lock()
        self._opened: tuple[object, Snapshot] | None = None
        with ExitStack() as resources:
            if not is_writable(stored := self._folder):
                scratch = resources.enter_context(tempfile.TemporaryDirectory(prefix="seedcrawl-"))
                self._folder = Path(scratch) / stored.name
                borrow(stored, self._folder)
            self._follower = Follower(directory, self._catch_up)
            resources.callback(self._follower.close)
            self.behind = not self._follower.catch_up(on_progress)
            self._snapshot(on_progress)
            self._resources = resources.pop_all()

    def search(self, query: Query) -> Results:
        self._follower.keep_up()
        snapshot = self._snapshot()
        try:
            return snapshot.search(query)
        except UnusableIndexError:
            with self._opening:
                # Another thread may have met the same damage first.
                if self._opened and self._opened[1] is snapshot:
                    self._update(None, seconds=None, rebuild=True)
        try:
            return self._snapshot().search(query)
        except UnusableIndexError as error:
            raise cannot_index(self._directory, error) from error

    def close(self) -> None:
        self._resources.close()
        self._opened = None

    def _catch_up(self, on_progress: OnProgress | None) -> bool:
        return self._update(on_progress, seconds=_LOCK_SECONDS)

    def _update(
        self, on_progress: OnProgress | None, *, seconds: float | None, rebuild: bool = False
    ) -> bool:
        try:
            with locked(self._folder, seconds=seconds) as taken:
                if taken:
                    update(self._directory, self._folder, rebuild=rebuild, on_progress=on_progress)
                return taken
        except OSError as error:
            raise cannot_index(self._directory, error) from error

    def _snapshot(self, on_progress: OnProgress | None = None) -> Snapshot:
        """The last commit, whoever made it. With nothing to search yet, it waits for the index."""
        with self._opening:
            with suppress(UnusableIndexError):
                if (snapshot := self._last_commit()).pages:
                    return snapshot
            self._update(on_progress, seconds=None)
            self.behind = False
            try:
                return self._last_commit()
            except UnusableIndexError as error:
                raise cannot_index(self._directory, error) from error

    def _last_commit(self) -> Snapshot:
        mark = file_mark(self._folder / SEGMENTS / "meta.json")
        if self._opened is None or self._opened[0] != mark:
            self._opened = None
            self._opened = (mark, Snapshot(self._folder))
        return self._opened[1]

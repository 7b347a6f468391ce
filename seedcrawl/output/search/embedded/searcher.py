"""Searches the collection's own index, and keeps it up to date."""

import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.progress import OnStep
from seedcrawl.output.search.answering import answer
from seedcrawl.output.search.contract import Hit, Query, Results
from seedcrawl.output.search.embedded.files import borrow, is_writable
from seedcrawl.output.search.embedded.snapshot import Snapshot
from seedcrawl.output.search.embedded.updating import (
    SEGMENTS,
    UnusableIndexError,
    cannot_index,
    folder_of,
    noticing_damage,
    update,
)
from seedcrawl.output.search.meaning.embedding import follow
from seedcrawl.output.search.meaning.reading import VectorReader
from seedcrawl.output.search.suggesting import suggest
from seedcrawl.output.search.sync import Follower, file_mark
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.index_state import locked
from seedcrawl.storage.passage_vectors import store_file

_T = TypeVar("_T")

# Long enough to outlast another search that only checks whether there is anything to do.
_LOCK_SECONDS = 1.0


class EmbeddedSearcher:
    """Searches the collection's own index, which it first brings up to date.

    ``behind`` says that another process was doing so.
    """

    def __init__(
        self,
        directory: Path,
        on_progress: OnStep | None = None,
        *,
        ignore_opt_outs: bool = False,
    ) -> None:
        Collection(directory).close()
        self._directory = directory
        self._folder = folder_of(directory, ignore_opt_outs=ignore_opt_outs)
        self._store = store_file(directory)
        self._opening = threading.Lock()
        self._opened: tuple[object, Snapshot] | None = None
        with ExitStack() as resources:
            if not is_writable(stored := self._folder):
                scratch = resources.enter_context(tempfile.TemporaryDirectory(prefix="seedcrawl-"))
                self._folder = Path(scratch) / stored.name
                borrow(stored, self._folder)
                if not self._store.exists():
                    self._store = Path(scratch) / self._store.name
            self._vectors = VectorReader(self._store)
            self._follower = Follower(directory, self._catch_up)
            resources.callback(self._follower.close)
            self.behind = not self._follower.catch_up(on_progress)
            self._snapshot(on_progress)
            self._resources = resources.pop_all()

    def search(self, query: Query) -> Results:
        return self._ask(lambda snapshot: answer(query, snapshot, self._vectors))

    def suggest(self, text: str, limit: int) -> list[str]:
        return self._ask(lambda snapshot: suggest(text, limit, snapshot.lexicon, snapshot.words))

    def similar(self, page_id: int, limit: int) -> list[Hit]:
        return self._ask(
            lambda snapshot: self._vectors.use(lambda it: snapshot.similar(page_id, limit, it))[0]
        )

    def close(self) -> None:
        self._resources.close()
        self._opened = None

    def _ask(self, question: Callable[[Snapshot], _T]) -> _T:
        """Asks the latest commit, and a new index if that one turns out to be damaged."""
        self._follower.keep_up()
        snapshot = self._snapshot()
        try:
            with noticing_damage():
                return question(snapshot)
        except UnusableIndexError:
            with self._opening:
                # Another thread may have met the same damage first.
                if self._opened and self._opened[1] is snapshot:
                    self._update(None, seconds=None, rebuild=True)
        try:
            with noticing_damage():
                return question(self._snapshot())
        except UnusableIndexError as error:
            raise cannot_index(self._directory, error) from error

    def _catch_up(self, on_progress: OnStep | None) -> bool:
        if self._store.parent == self._folder.parent:
            # Keywords serve without it. The answer then says that vectors are missing.
            with suppress(SeedcrawlError):
                follow(self._directory, self._store)
        return self._update(on_progress, seconds=_LOCK_SECONDS)

    def _update(
        self, on_progress: OnStep | None, *, seconds: float | None, rebuild: bool = False
    ) -> bool:
        try:
            with locked(self._folder, seconds=seconds) as taken:
                if taken:
                    update(self._directory, self._folder, rebuild=rebuild, on_progress=on_progress)
                return taken
        except OSError as error:
            raise cannot_index(self._directory, error) from error

    def _snapshot(self, on_progress: OnStep | None = None) -> Snapshot:
        """Returns the last commit, whoever made it. With nothing to search yet, it waits."""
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

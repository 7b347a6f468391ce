"""A collection: one folder, with one database."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.storage import database
from seedcrawl.storage.control import waiting_lists
from seedcrawl.storage.frontier.queue_view import QueueView
from seedcrawl.storage.locks import is_locked, lock
from seedcrawl.storage.pages import PageStore
from seedcrawl.storage.seeds import SeedStore

_MARK = "untouched since"


class Collection:
    """An open collection, which any number of processes may read while one writes it.

    Writers that are ``shared`` may be several, and take turns by transaction.
    """

    def __init__(self, directory: Path, *, writable: bool = False, shared: bool = False) -> None:
        self.directory = directory
        with ExitStack() as resources:
            if writable:
                resources.enter_context(lock(directory, shared=shared))
            elif not self.exists(directory):
                raise SeedcrawlError(
                    f"There is no collection in {directory}. Give the folder that a crawl "
                    "wrote, which is crawls/<topic> unless SEEDCRAWL_DIR names another."
                )
            self.db = database.connect(directory, writable=writable)
            resources.callback(self.db.close)
            self._writer = database.Writer(self.db, directory)
            resources.callback(self._writer.close)
            self.untouched_since: str | None = self.recall(_MARK) if writable else None
            self._resources = resources.pop_all()
        self._is_marked = self.untouched_since is not None
        self.pages = PageStore(self.db)
        self.seeds = SeedStore(self.db)
        self.queue = QueueView(self.db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def delete(self) -> None:
        """Removes the database, and nothing else that the folder holds. It must be writable."""
        self.db.close()
        for file in self.directory.glob(f"{database.FILE_NAME}*"):
            file.unlink()

    @staticmethod
    def exists(directory: Path) -> bool:
        try:
            return (directory / database.FILE_NAME).is_file()
        except OSError as error:
            raise SeedcrawlError(
                f"Can't look in {directory}: {error.strerror}. Use another folder."
            ) from error

    @contextmanager
    def transaction(self, *, commit: bool = True) -> Iterator[None]:
        """Commits the block's changes together, or none of them if it raises.

        Without ``commit`` they become part of the next transaction, and the caller sees to it
        that one follows soon. Until then only this connection has them.
        """
        with self._writer.transaction(commit=commit):
            if self._is_marked:
                self.db.execute("DELETE FROM meta WHERE key = ?", (_MARK,))
            yield
        self._is_marked &= not commit

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Makes several reads agree with each other while a crawl goes on."""
        self.db.execute("SAVEPOINT reading")
        try:
            yield
        finally:
            self.db.execute("RELEASE reading")

    def set_busy_timeout(self, seconds: float) -> None:
        """Sets how long a write waits for another writer before it fails."""
        self.db.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")

    def recall(self, key: str, default: Any = None) -> Any:
        """Returns the value that ``remember`` stored under the key, or the default."""
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return default if row is None else json.loads(row[0])

    def remember(self, key: str, value: object) -> None:
        """Stores a value under a key, as JSON."""
        self.db.execute("REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))

    @property
    def topic(self) -> Topic | None:
        stored = self.recall("topic")
        return None if stored is None else Topic.from_dict(stored)

    def mark_untouched(self, mark: str) -> None:
        """Stores a mark that later writers find as ``untouched_since``, until one commits."""
        self.remember(_MARK, mark)

    def has_seeds(self) -> bool:
        """Whether a seed is stored, or a list of them waits to be queued."""
        return bool(self.seeds.latest(1) or waiting_lists(self.directory))

    def is_being_crawled(self) -> bool:
        return is_locked(self.directory)

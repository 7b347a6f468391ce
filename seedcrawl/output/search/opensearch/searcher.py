"""Answers queries from an index on OpenSearch."""

import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.progress import OnStep
from seedcrawl.core.terminal import say
from seedcrawl.output.search.answering import answer
from seedcrawl.output.search.contract import Hit, Query, Results
from seedcrawl.output.search.embedded.files import is_writable
from seedcrawl.output.search.opensearch.by_document import ByDocument
from seedcrawl.output.search.opensearch.by_term import ByTerm
from seedcrawl.output.search.opensearch.client import Client, RefusalError, ShardsMissingError
from seedcrawl.output.search.opensearch.index import Label, RemoteIndex
from seedcrawl.output.search.opensearch.location import Claims, address_of
from seedcrawl.output.search.opensearch.schema import FORMAT
from seedcrawl.output.search.opensearch.snapshot import Snapshot
from seedcrawl.output.search.opensearch.updating import (
    cannot_keep_state,
    not_its_own,
    prepare,
    state_folder,
    update,
)
from seedcrawl.output.search.opensearch.vectors import RemoteReader
from seedcrawl.output.search.suggesting import suggest
from seedcrawl.output.search.sync import Follower, file_mark
from seedcrawl.storage.blocks import forgotten_ids, forgotten_mark
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.index_state import locked, vanished
from seedcrawl.storage.passage_vectors import store_file

_LOCK_SECONDS = 1.0
_SECONDS_BETWEEN_VECTORS = 5.0
_NO_LOGIN, _FORBIDDEN, _MISSING = 401, 403, 404


class OpenSearchSearcher:
    """Searches an index on OpenSearch, and keeps it up to date if it is the collection's own.

    ``behind`` says that another process was updating it, and ``foreign`` that it is another
    collection's. However far behind it is, no page that the collection has forgotten is shown.
    """

    def __init__(self, directory: Path, url: str, on_progress: OnStep | None = None) -> None:
        Collection(directory).close()
        address = address_of(url, directory)
        self._directory = directory
        self._folder = state_folder(directory, address)
        # What to hide, as of a mark of the collection's list of forgotten URLs.
        self._hidden: tuple[object, list[int]] = (None, [])
        self._opening = threading.Lock()
        self._opened: tuple[Snapshot, RemoteReader] | None = None
        # A mark of the vectors that were last sent, and when more may be.
        self._sent: tuple[object, float] = (None, 0.0)
        with ExitStack() as resources:
            self._index = RemoteIndex(Client(address))
            resources.callback(self._index.client.close)
            self._updates = True
            self.foreign = False
            self._partition = self._checked_label().partition
            self._follower = Follower(directory, self._catch_up)
            resources.callback(self._follower.close)
            self.behind = not self._follower.catch_up(on_progress)
            self._resources = resources.pop_all()

    @property
    def takes_vectors(self) -> bool:
        """Whether the index has a use for more of the collection's vectors."""
        return self._updates and self._partition != "term"

    def search(self, query: Query) -> Results:
        if query.ranking == "tfidf":
            raise SeedcrawlError(
                "OpenSearch has no tf-idf ranking. For that, search the collection's own index: "
                "leave out --opensearch."
            )
        snapshot, vectors = self._snapshot()
        may_correct = snapshot.look_up(query.text)
        results = answer(replace(query, correct=query.correct and may_correct), snapshot, vectors)
        return replace(results, missing_shards=snapshot.shards.missing)

    def suggest(self, text: str, limit: int) -> list[str]:
        snapshot, _ = self._snapshot()
        snapshot.look_up(text)
        return suggest(text, limit, snapshot.lexicon, snapshot)

    def similar(self, page_id: int, limit: int) -> list[Hit]:
        snapshot, vectors = self._snapshot()
        hits, _ = vectors.use(lambda it: snapshot.similar(page_id, limit, it))
        if snapshot.shards.missing:
            say(f"These similar pages are partial, as shards of {self._index.address} are missing.")
        return hits

    def send_vectors(self, on_progress: OnStep) -> None:
        """Sends the vectors that the collection has gained, unless that was done just now."""
        mark, (sent, due) = file_mark(store_file(self._directory)), self._sent
        if mark != sent and time.monotonic() >= due:
            is_sent = self._catch_up(on_progress, to_search=False)
            self._sent = (mark if is_sent else sent, time.monotonic() + _SECONDS_BETWEEN_VECTORS)

    def close(self) -> None:
        self._resources.close()

    def _snapshot(self) -> tuple[Snapshot, RemoteReader]:
        """Returns the index as it is now. What was learnt while shards were missing is dropped."""
        self._follower.keep_up()
        label, hidden = self._index.label(), self._forgotten()
        if label.format != FORMAT:
            raise self._of_another_version()
        with self._opening:
            last, vectors = self._opened or (None, None)
            if (
                not (last and vectors)
                or last.shards.missing
                or (last.label, last.hidden) != (label, hidden)
            ):
                last = (ByTerm if label.routes else ByDocument)(self._index, label, hidden)
                vectors = RemoteReader(last, vectors)
                self._opened = last, vectors
            return last, vectors

    def _forgotten(self) -> list[int]:
        """Returns the forgotten pages that the index still has, unless fetched again since."""
        if gone := vanished(self._directory):
            raise gone
        with Collection(self._directory) as collection:
            known, hidden = self._hidden
            if (mark := forgotten_mark(collection.db)) != known:
                forgotten = forgotten_ids(collection.db)
                try:
                    hidden = [
                        page_id
                        for page_id in self._index.held(forgotten)
                        if not (record := collection.pages.record(page_id))
                        or not self._index.has_text(page_id, record["title"], record["text"])
                    ]
                except ShardsMissingError:
                    return forgotten
                self._hidden = (mark, hidden)
        return hidden

    def _checked_label(self) -> Label:
        address, label = self._index.address, self._index.label()
        if not Claims(self._directory).owns(label):
            whose = not_its_own(self._directory, address, label)
            if not address.named:
                raise SeedcrawlError(
                    f"{whose} To search it all the same, end the URL with /{address.index}."
                )
            self.foreign = True
            self._only_read(whose)
        elif not is_writable(self._folder):
            self._only_read(f"Can't write to {self._folder.parent}.")
        if label.is_outdated and self._updates:
            say(f"{address} was made by an earlier version of seedcrawl, and is made anew.")
            with locked(self._folder, seconds=None):
                prepare(self._directory, self._index)
        elif label.format != FORMAT:
            raise self._of_another_version()
        return label

    def _of_another_version(self) -> SeedcrawlError:
        return SeedcrawlError(
            f"{self._index.address} was made by another version of seedcrawl. seedcrawl index DIR "
            "--opensearch URL makes it anew."
        )

    def _catch_up(self, on_progress: OnStep | None, *, to_search: bool = True) -> bool:
        if not self._updates:
            return True
        try:
            with locked(self._folder, seconds=_LOCK_SECONDS) as taken:
                if taken:
                    with Collection(self._directory) as collection:
                        mark = forgotten_mark(collection.db)
                    update(self._directory, self._index, on_progress, to_search=to_search)
                    self._hidden = (mark, [])
                return taken
        except OSError as error:
            raise cannot_keep_state(self._folder, error) from error
        except RefusalError as error:
            # A cluster that takes no writes, as with a full disk, can still be searched.
            if error.status == _FORBIDDEN:
                self._only_read(f"{self._index.address} may be read but not changed.")
            elif error.status in (_NO_LOGIN, _MISSING):
                raise
            else:
                say(f"The index may be out of date. {error}")
            return True

    def _only_read(self, why: str) -> None:
        self._updates = False
        say(f"{why} The index is searched as it is, and may be out of date.")

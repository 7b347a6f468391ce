"""Searches a collection's kept pages, and keeps their index up to date."""

import sqlite3
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.api.arguments import NotFoundError
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.filters import Filters
from seedcrawl.core.progress import OnStep
from seedcrawl.core.terminal import say
from seedcrawl.core.urls import url_id
from seedcrawl.output.search.backends import open_searcher
from seedcrawl.output.search.contract import Hit, Query, Results, Searcher
from seedcrawl.output.search.query import site_key
from seedcrawl.output.search.sync import file_mark
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.database import FILE_NAME
from seedcrawl.storage.filters import FilteredPages, check_filters
from seedcrawl.storage.list_index import extend_list_index
from seedcrawl.storage.locks import is_locked

if TYPE_CHECKING:
    from seedcrawl.output.search.embedded.updating import Updated


_PATIENCE_SECONDS = 15.0
_SECONDS_PER_LOOK = 0.2
_SECONDS_BETWEEN_EMBEDDINGS = 5.0
_SECONDS_BETWEEN_LISTINGS = 20.0
_SECONDS_OF_INTEREST = 60.0


class Search:
    """Searches by the built-in index, or by the OpenSearch at a URL. It is usable from any thread.

    The first search opens the index and brings it up to date, and so does one after ``close``.
    Pages that opted out of search or of snippets have their way, unless ``ignore_opt_outs``.
    """

    def __init__(
        self,
        directory: Path,
        opensearch: str | None = None,
        on_progress: OnStep | None = None,
        *,
        ignore_opt_outs: bool = False,
    ) -> None:
        self._ignore_opt_outs = ignore_opt_outs
        self._hidden: tuple[object, tuple[int, ...]] = None, ()
        self._directory = directory
        self._opensearch = opensearch
        self._on_progress = on_progress
        self._lock = threading.Lock()
        self._searcher: Searcher | None = None

    @property
    def is_behind(self) -> bool:
        """Whether another process was updating the index when it was opened."""
        return getattr(self._searcher, "behind", False)

    @property
    def is_on_opensearch(self) -> bool:
        return self._opensearch is not None

    def search(self, query: Query) -> Results:
        """Answers a query. A bad filter is reported before any indexing begins."""
        # An index on OpenSearch may be another collection's, with other sub-topics.
        may_be_foreign = self._opensearch is not None and query.subtopic is not None
        self._check(replace(query, subtopic=None) if may_be_foreign else query)
        hidden = self._left_out(query.purposes) if query.purposes else ()
        searcher = self._ready()
        if may_be_foreign and not getattr(searcher, "foreign", False):
            self._check(query)
        while True:
            results = searcher.search(replace(query, hidden=hidden))
            # Beside a crawl, the index may be older or newer than the list of hidden pages.
            if not (missed := self._unfit(results.hits, query.purposes)):
                return results
            hidden += missed

    def suggest(self, text: str, limit: int) -> list[str]:
        """Returns queries that begin as the text does."""
        return self._ready().suggest(text, limit)

    def similar(self, url: str, limit: int) -> list[Hit]:
        """Returns the kept pages most like the one at a URL, or none if that is not kept."""
        with Collection(self._directory) as collection:
            if collection.pages.status(url_id(url)) is None:
                raise NotFoundError(f"No page is stored at {url}. Give a hit's URL.", url)
        return self._ready().similar(url_id(url), limit)

    def close(self) -> None:
        with self._lock:
            searcher, self._searcher = self._searcher, None
        if searcher:
            searcher.close()

    def _check(self, query: Query) -> None:
        # A search takes a whole URL for its host.
        filters = replace(query, site=site_key(query.site) if query.site else None)
        if filters.has_filters:
            with Collection(self._directory) as collection:
                check_filters(collection, filters)

    def _left_out(self, purposes: tuple[str, ...]) -> tuple[int, ...]:
        """Returns the kept pages that opted out of these. They are looked for after each change."""
        files = (self._directory / FILE_NAME, self._directory / f"{FILE_NAME}-wal")
        mark, (known, ids) = (purposes, *map(file_mark, files)), self._hidden
        if mark != known:
            with Collection(self._directory) as collection:
                ids = FilteredPages(collection, Filters(purposes=purposes)).ids_left_out()
            self._hidden = mark, ids
        return ids

    def _unfit(self, hits: Sequence[Hit], purposes: tuple[str, ...]) -> tuple[int, ...]:
        """Returns the ids of the hits that are not, at this moment, kept and free for these."""
        if not purposes:
            return ()
        with Collection(self._directory) as collection:
            free = FilteredPages(collection, Filters(purposes=purposes))
            ids = (url_id(hit.url) for hit in hits)
            return tuple(each for each in ids if not ((row := free.row(each)) and row.chosen))

    def _ready(self) -> Searcher:
        return self._open()

    def _open(self) -> Searcher:
        with self._lock:
            self._searcher = self._searcher or open_searcher(
                self._directory,
                opensearch=self._opensearch,
                ignore_opt_outs=self._ignore_opt_outs,
                on_progress=self._on_progress,
            )
            return self._searcher


class _GivingWayError(Exception):
    """Interrupts the embedding, for a crawl that needs the core."""


class BackgroundSearch(Search):
    """Opens the index on a thread, for a server, since the first indexing can take minutes.

    A search waits for that only briefly. If the index could not be opened, the next tries again.
    Another thread completes the passages' vectors: beside a crawl, only while someone is searching.
    A third extends the index of lists.
    """

    def __init__(
        self, directory: Path, opensearch: str | None = None, *, ignore_opt_outs: bool = False
    ) -> None:
        super().__init__(
            directory, opensearch, self._note_progress, ignore_opt_outs=ignore_opt_outs
        )
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="opening the index")
        self._starting = threading.Lock()
        self._opening: Future[Searcher] | None = None
        self._under_way = threading.Event()
        self._progress = ""
        self._closed = False
        self._wanted_until = 0.0
        self._embedding = threading.Thread(target=self._keep_embedding, name="embedding")
        self._listing = threading.Thread(target=self._keep_listing, name="indexing lists")

    @property
    def is_ready(self) -> bool:
        """Whether the index is open, so that a search would not wait for it."""
        return self._searcher is not None

    def start(self) -> None:
        """Begins to open the index. For OpenSearch, it raises what keeps that from beginning."""
        opening = self._opened()
        if self._opensearch is not None:
            self._under_way.wait()
            if opening.done():
                opening.result()
        self._embedding.start()
        self._listing.start()

    def give_up(self) -> None:
        """Stops the first indexing and the searches that wait for it. A signal may call this."""
        self._closed = True

    def close(self) -> None:
        self.give_up()
        self._thread.shutdown()
        for thread in (self._embedding, self._listing):
            if thread.is_alive():
                thread.join()
        super().close()

    def _ready(self) -> Searcher:
        self._wanted_until = time.monotonic() + _SECONDS_OF_INTEREST
        opening, deadline = self._opened(), time.monotonic() + _PATIENCE_SECONDS
        while not wait([opening], _SECONDS_PER_LOOK).done:
            if self._closed or time.monotonic() > deadline:
                raise SeedcrawlError(
                    f"The search index is being made{self._progress}. Try again shortly. All but "
                    "search works meanwhile."
                )
        return opening.result()

    def _opened(self) -> Future[Searcher]:
        with self._starting:
            if self._opening is None or (self._opening.done() and self._opening.exception()):
                self._opening = self._thread.submit(self._open)
                self._opening.add_done_callback(lambda _: self._under_way.set())
            return self._opening

    def _keep_listing(self) -> None:
        due = 0.0
        while not self._closed:
            if time.monotonic() >= due:
                # Lists work without it, and report a collection that can't be read.
                with suppress(SeedcrawlError, sqlite3.Error):
                    for _ in extend_list_index(self._directory):
                        self._stop_if_closed()
                due = time.monotonic() + _SECONDS_BETWEEN_LISTINGS
            time.sleep(_SECONDS_PER_LOOK)

    def _keep_embedding(self) -> None:
        """Completes the vectors on one core, whenever pages have been added."""
        from seedcrawl.output.search.meaning.embedding import Embedder

        embedder, due, complaint = Embedder(self._directory), 0.0, ""
        while not self._closed:
            if self._takes_vectors and time.monotonic() >= due:
                try:
                    self._give_way()
                    embedder.keep_up(lambda *_: self._between_batches())
                    self._pass_vectors_on()
                except _GivingWayError:
                    pass
                except (SeedcrawlError, sqlite3.Error) as error:
                    if not self._closed and complaint != (complaint := str(error)):
                        say(f"Some pages are found by keywords only. {error}")
                due = time.monotonic() + _SECONDS_BETWEEN_EMBEDDINGS
            time.sleep(_SECONDS_PER_LOOK)

    def _between_batches(self) -> None:
        self._pass_vectors_on()
        self._give_way()

    def _give_way(self) -> None:
        if time.monotonic() > self._wanted_until and is_locked(self._directory):
            raise _GivingWayError

    @property
    def _takes_vectors(self) -> bool:
        return getattr(self._searcher, "takes_vectors", self.is_ready)

    def _pass_vectors_on(self) -> None:
        """Sends new vectors to OpenSearch. The built-in index reads them where they are."""
        self._stop_if_closed()
        if send := getattr(self._searcher, "send_vectors", None):
            send(lambda *_: self._stop_if_closed())

    def _stop_if_closed(self) -> None:
        if self._closed:
            raise SeedcrawlError("The server is stopping. Start it again to search.")

    def _note_progress(self, step: str, done: int, total: int) -> None:
        self._stop_if_closed()
        self._progress = f" ({step}: {done:,} of {total:,})"
        self._under_way.set()


def update_index(
    directory: Path,
    *,
    rebuild: bool = False,
    model: str | None = None,
    on_progress: OnStep | None = None,
) -> "Updated":
    """Brings the built-in index up to date, after any other process, and completes the vectors.

    It downloads the model if need be. A ``model`` that is given holds from now on.
    """
    from seedcrawl.output.search.embedded.files import is_writable
    from seedcrawl.output.search.embedded.updating import cannot_index, folder_of, update
    from seedcrawl.output.search.meaning.embedding import Embedder
    from seedcrawl.storage.index_state import locked

    Collection(directory).close()
    if not is_writable(folder := folder_of(directory)):
        raise SeedcrawlError(
            f"Can't write to {folder.parent}. Index a copy of the collection, or just search it, "
            "which makes a temporary index."
        )
    try:
        with locked(folder, seconds=1) as free:
            if not free:
                say("Waiting for another process that is updating the index.")
        with locked(folder, seconds=None):
            updated = update(directory, folder, rebuild=rebuild, on_progress=on_progress)
    except OSError as error:
        raise cannot_index(directory, error) from error
    Embedder(directory).complete(model, on_progress or (lambda *_: None))
    return updated


def update_opensearch(
    directory: Path,
    url: str,
    *,
    shards: int | None = None,
    partition: str | None = None,
    rebuild: bool = False,
    take_over: bool = False,
    model: str | None = None,
    on_progress: OnStep | None = None,
) -> "Updated":
    """Brings the index on the OpenSearch at a URL up to date, and makes it if there is none."""
    from seedcrawl.output.search.opensearch.updating import index_into

    return index_into(
        directory,
        url,
        shards=shards,
        partition=partition,
        rebuild=rebuild,
        take_over=take_over,
        model=model,
        on_progress=on_progress,
    )

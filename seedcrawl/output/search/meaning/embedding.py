"""Keeps a collection's passage vectors in step with its pages."""

import os
import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from seedcrawl.analysis.topics.judgement import Floats
from seedcrawl.analysis.topics.model_choice import model_for_language
from seedcrawl.analysis.topics.model_files import (
    FOLDER_HINT,
    ModelUnavailableError,
    is_downloaded,
    is_hub_name,
)
from seedcrawl.analysis.topics.sentence_model import SentenceModel
from seedcrawl.analysis.topics.vectors import NO_MODEL
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import Status
from seedcrawl.core.progress import OnStep
from seedcrawl.core.terminal import say
from seedcrawl.output.search.embedded.files import is_writable
from seedcrawl.output.search.meaning.neighbours import extend_graph
from seedcrawl.output.search.passages import PASSAGE_TOKENS, in_context, passages_of
from seedcrawl.output.search.sync import file_mark
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.database import FILE_NAME, is_damage
from seedcrawl.storage.index_state import digest_of
from seedcrawl.storage.passage_vectors import (
    PassageStore,
    commonest_language,
    delete_store,
    kept_stamps,
    position_at,
    stamp_of,
    stamps_after,
    store_file,
    vectors_in,
)

_PAGES_PER_COMMIT = 1_000
_PAGES_PER_THREAD = 3
_OPENINGS_PER_THREAD = 32
_NO_VECTORS = np.zeros((0, 0), np.float32)


class _Text(NamedTuple):
    id: int
    stamp: str
    title: str
    text: str

    @property
    def digest(self) -> int:
        return digest_of(self.title, self.text)


def follow(directory: Path, file: Path, *, model: str | None = None) -> str | None:
    """Takes in the collection's changes, with the vectors that its crawl made. It runs no model.

    Returns the model that the collection is searched with, if any. One that is given holds from
    now on.
    """
    with Collection(directory) as collection:
        if not file.exists() and not (model or _own_model(collection)):
            return None
        with _reporting(directory):
            try:
                return _follow(collection, file, model)
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
            delete_store(file)
            return _follow(collection, file, model)


class Embedder:
    """Computes the vectors that a collection lacks."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._file = store_file(directory)
        self._model: SentenceModel | None = None
        self._seen: object = None

    def complete(self, chosen: str | None, on_progress: OnStep) -> None:
        """Completes them on every core. A ``chosen`` model holds from now on."""
        _mend(self._directory)
        if chosen and (name := _spelled(chosen)):
            # A mistyped name must not cost the vectors that there are.
            try:
                self._load(name).embed([""])
            except ModelUnavailableError as error:
                raise SeedcrawlError(
                    f"Can't get the model {name}: {error}. {FOLDER_HINT}"
                ) from error
        if not (name := follow(self._directory, self._file, model=chosen)):
            return
        try:
            model = self._load(name)
        except ModelUnavailableError as error:
            say(
                f"Can't get the model {name} ({str(error) or 'onnxruntime is missing'}), so search "
                "goes by keywords. Check the connection to huggingface.co, or give --model a "
                "folder. --model keywords silences this."
            )
            return
        _complete(self._directory, model, on_progress, threads=os.cpu_count() or 1)

    def keep_up(self, on_progress: OnStep) -> None:
        """Completes them on one core, if anything has changed. It downloads nothing."""
        files = (*self._directory.glob(f"{FILE_NAME}*"), self._file)
        marks = [file_mark(each) for each in sorted(files) if not each.name.endswith("-shm")]
        if marks == self._seen or not is_writable(self._file):
            return
        if (name := follow(self._directory, self._file)) and is_downloaded(name):
            _complete(self._directory, self._load(name), on_progress, threads=1)
        self._seen = marks

    def _load(self, name: str) -> SentenceModel:
        if not (self._model and self._model.name == name):
            self._model = SentenceModel(name)
        return self._model


def _mend(directory: Path) -> None:
    """Deletes a damaged store. It reads the whole file."""
    if (file := store_file(directory)).exists():
        with _reporting(directory):
            try:
                with closing(PassageStore(file)) as store:
                    if store.is_sound():
                        return
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
            delete_store(file)


def _complete(directory: Path, model: SentenceModel, on_progress: OnStep, *, threads: int) -> None:
    """Embeds what ``follow`` left: first the openings, so that every page soon has a vector.

    It may be stopped at any time, and takes turns with other processes that do the same.
    """
    with (
        _reporting(directory),
        Collection(directory) as collection,
        closing(PassageStore(store_file(directory), writable=True)) as store,
        ThreadPoolExecutor(threads, thread_name_prefix="embedding") as pool,
    ):
        turn = FileLock(store.file.with_name("passages.turn"), timeout=1)
        total = store.count()
        while store.recall("model") == model.name:
            bare, left = store.count_bare(), store.count_pages(complete=False)
            step = "Embedding openings" if bare else "Embedding passages, by page"
            on_progress(step, max(0, total - (bare or left)), total)
            with suppress(Timeout), turn:
                size = threads * (_OPENINGS_PER_THREAD if bare else _PAGES_PER_THREAD)
                _embed(collection, store, model, pool, size)
                extend_graph(store, on_progress, threads)
                if not left:
                    return


def search_model(collection: Collection) -> str | None:
    """Returns the model that the collection is searched with, if any. It changes nothing."""
    if (file := store_file(collection.directory)).exists():
        with _reporting(collection.directory), closing(PassageStore(file)) as store:
            if chosen := store.recall("chosen"):
                return _spelled(chosen)
    return _own_model(collection)


def _own_model(collection: Collection) -> str | None:
    """Returns the model that judged the pages, or was asked to, or else one for their language."""
    judge = collection.recall("classifier", NO_MODEL)
    model = collection.recall("model") if judge == NO_MODEL else judge
    return _spelled(model) if model else model_for_language(commonest_language(collection) or "en")


def _spelled(model: str) -> str | None:
    if model.strip().lower() == NO_MODEL:
        return None
    return model if is_hub_name(model) else str(Path(model).expanduser().absolute())


def _follow(collection: Collection, file: Path, chosen: str | None) -> str | None:
    with closing(PassageStore(file, writable=True)) as store:
        with store.transaction():
            if chosen:
                store.remember("chosen", _spelled(chosen) or NO_MODEL)
            chosen = store.recall("chosen")
            model = _spelled(chosen) if chosen else _own_model(collection)
            store.remember("in use", model is not None)
            if model and model != store.recall("model"):
                store.start_over(model)
        if model:
            _take_changes(collection, store, model)
        return model


def _take_changes(collection: Collection, store: PassageStore, model: str) -> None:
    """Takes the pages stored since the last time, or compares all if that is not the whole news."""
    last = store.recall("position")
    with collection.snapshot():
        position = position_at(collection, collection.pages.last_seq())
        is_trusted = last is not None and last == position_at(collection, last[0])
        newer = stamps_after(collection, last[0]) if is_trusted else {}
        pages = collection.pages.count(Status.KEPT)
    gone = [page_id for page_id, stamp in newer.items() if stamp is None]
    _take(collection, store, model, [page_id for page_id in newer if newer[page_id]], gone)
    if not is_trusted or store.count() != pages:
        kept, known = kept_stamps(collection), store.stamps()
        changed = [page_id for page_id, stamp in kept.items() if known.get(page_id) != stamp]
        _take(collection, store, model, changed, list(known.keys() - kept.keys()))
    store.remember("position", position)


def _take(
    collection: Collection, store: PassageStore, model: str, changed: list[int], gone: list[int]
) -> None:
    if gone:
        with store.transaction():
            store.remove(gone)
    for start in range(0, len(changed), _PAGES_PER_COMMIT):
        with store.transaction():
            for page_id in changed[start : start + _PAGES_PER_COMMIT]:
                page = _read(collection, page_id)
                if page and not store.restamp(page.id, page.stamp, page.digest):
                    opening = collection.pages.vectors.of(page_id, model)
                    _put(store, page, _NO_VECTORS if opening is None else opening[None])


def _embed(
    collection: Collection,
    store: PassageStore,
    model: SentenceModel,
    pool: ThreadPoolExecutor,
    limit: int,
) -> None:
    def vectors_of(page: _Text) -> Floats:
        if page.id not in openings:
            return model.embed_page(page.title, page.text)[None]
        texts = [in_context(page.title, page.text[a:b]) for a, b in passages_of(page.text)[1:]]
        return np.vstack([openings[page.id], model.embed(texts, PASSAGE_TOKENS)])

    if not (pending := store.pending(limit)):
        return
    openings = {row.id: vectors_in([row])[:1] for row in store.rows_of(list(pending))}
    pages = [page for page_id in pending if (page := _read(collection, page_id))]
    # The opening of a page that has changed since is of no use.
    openings = {
        page.id: openings[page.id]
        for page in pages
        if page.id in openings and page.digest == pending[page.id]
    }
    done = list(zip(pages, pool.map(vectors_of, pages), strict=True))
    with store.transaction():
        if store.recall("model") != model.name:
            return
        store.remove(list(pending))
        for page, vectors in done:
            # The page may have been forgotten while the model ran.
            if stamp_of(collection, page.id):
                _put(store, page, vectors)


def _read(collection: Collection, page_id: int) -> _Text | None:
    with collection.snapshot():
        stamp, record = stamp_of(collection, page_id), collection.pages.record(page_id)
    return _Text(page_id, stamp, record["title"], record["text"]) if stamp and record else None


def _put(store: PassageStore, page: _Text, vectors: Floats) -> None:
    is_complete = len(vectors) == len(passages_of(page.text))
    store.put(page.id, page.stamp, page.digest, vectors, complete=is_complete)


@contextmanager
def _reporting(directory: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise SeedcrawlError(
            f"Can't store the vectors of {directory}: {error}. Make room on its disk, or delete "
            f"{store_file(directory)}, which is made again."
        ) from error

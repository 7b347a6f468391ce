"""Compares a query with the stored passages. It downloads nothing and waits for no vector."""

import sqlite3
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from tokenizers import CompiledTokenizer

from seedcrawl.analysis.topics.judgement import Floats
from seedcrawl.analysis.topics.model_files import DEFAULT_MODEL, find_model, is_downloaded
from seedcrawl.analysis.topics.sentence_model import SentenceModel, read_tokenizer
from seedcrawl.output.search.meaning.neighbours import Neighbours
from seedcrawl.output.search.sync import file_mark
from seedcrawl.output.search.terms import ENGLISH
from seedcrawl.storage.passage_vectors import PassageStore, Row, unpacked, vectors_in

_T = TypeVar("_T")

_SPARE_NEIGHBOURS = 50


class Closeness(NamedTuple):
    """How near a page is to a query.

    ``cosine`` is that of its best ``passage``, which is None until all have vectors. ``whole`` is
    the unit vector of the page as a whole, and ``opening`` the cosine of its first passage.
    """

    cosine: float
    passage: int | None
    whole: Floats
    opening: float


class Model:
    """The sentence model of a store, which is read only when a query needs it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def embed(self, text: str) -> Floats:
        vector: Floats = self._sentences.embed([text])[0]
        return vector

    def knows(self, word: str) -> bool:
        """Whether a word is in the model's vocabulary, and so no misspelling."""
        ids = self._tokenizer.encode(word, add_special_tokens=False, padding=None).ids
        return [(self._tokenizer.id_to_token(each) or "").lstrip("▁Ġ") for each in ids] == [word]

    def can_read(self, language: str) -> bool:
        return language == ENGLISH or self.name != DEFAULT_MODEL

    @cached_property
    def _tokenizer(self) -> CompiledTokenizer:
        return read_tokenizer(find_model(self.name).tokenizer)

    @cached_property
    def _sentences(self) -> SentenceModel:
        return SentenceModel(self.name, self._tokenizer)


class Vectors(ABC):
    """The vectors that a back end has now, for one search."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def nearest(self, vector: Floats, pages: int) -> list[int]:
        """Nominates about as many ``pages`` as asked, by their ids."""

    @abstractmethod
    def rows_of(self, page_ids: Sequence[int]) -> list[Row]:
        """Returns the rows of those pages that have any vector."""

    def closeness(self, vector: Floats, page_ids: Sequence[int]) -> dict[int, Closeness]:
        """Compares a vector with every passage of those pages that have vectors."""
        if not (rows := self.rows_of(page_ids)):
            return {}
        codes, scales = unpacked(rows)
        passages = codes.astype(np.float32)
        cosines = np.einsum("ij,j->i", passages, vector) * scales
        found, start = {}, 0
        for row in rows:
            span = slice(start, start := start + row.passages)
            best, whole = int(cosines[span].argmax()), scales[span] @ passages[span]
            whole /= max(float(whole @ whole) ** 0.5, 1e-12)
            passage, opening = best if row.complete else None, float(cosines[span.start])
            found[row.id] = Closeness(float(cosines[span][best]), passage, whole, opening)
        return found

    def similar(self, page_id: int, limit: int) -> dict[int, float] | None:
        """Returns the pages most like one, with their cosines, or None if it has no vector."""
        if not (rows := self.rows_of([page_id])):
            return None
        own = vectors_in(rows).sum(axis=0)
        own /= max(float(np.linalg.norm(own)), 1e-12)
        near = self.closeness(own, self.nearest(own, limit + _SPARE_NEIGHBOURS))
        cosines = Counter({key: float(each.whole @ own) for key, each in near.items()})
        del cosines[page_id]
        return dict(cosines.most_common(limit))


class StoredVectors(Vectors):
    """The vectors in the collection's own store."""

    def __init__(self, store: PassageStore, neighbours: Neighbours, model: Model) -> None:
        super().__init__(model)
        self._store = store
        self._neighbours = neighbours

    def nearest(self, vector: Floats, pages: int) -> list[int]:
        return self._neighbours.nearest(self._store, vector, pages)

    def rows_of(self, page_ids: Sequence[int]) -> list[Row]:
        return self._store.rows_of(page_ids)


class VectorReader:
    """Opens a store for each search, and keeps the model and the neighbours between them."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._neighbours = Neighbours()
        self._model: Model | None = None
        self._counted: tuple[object, int] = None, 0

    def use(self, work: Callable[[Vectors | None], _T]) -> tuple[_T, int | None]:
        """Does some work with the vectors, or with None if there are none that can be used.

        It also returns how many pages have all their vectors, or None if none is meant to.
        """
        if not self._file.exists():
            return work(None), None
        try:
            with closing(PassageStore(self._file)) as store:
                if not store.recall("in use"):
                    return work(None), None
                if not (model := self._model_of(store)):
                    return work(None), 0
                vectors = StoredVectors(store, self._neighbours, model)
                return work(vectors), self._count_complete(store)
        except sqlite3.DatabaseError:
            # Keywords serve until `seedcrawl index` has mended the store, or said why it can't.
            return work(None), 0

    def _model_of(self, store: PassageStore) -> Model | None:
        name = store.recall("model")
        if not (self._model and self._model.name == name):
            self._model = Model(name) if store.rows_after(0, 1) and is_downloaded(name) else None
        return self._model

    def _count_complete(self, store: PassageStore) -> int:
        if (mark := file_mark(self._file)) != self._counted[0]:
            self._counted = mark, store.count_pages(complete=True)
        return 0 if self._neighbours.has_only_openings else self._counted[1]

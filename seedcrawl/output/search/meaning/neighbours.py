"""Finds the passages nearest to a vector: exactly among few, and by a graph among many.

The graph (usearch's HNSW) holds one bit for each dimension, so it only nominates pages, which are
then scored from their stored vectors. It covers the store's rows up to some number, and the later
ones are scanned. A key is a row's number and a passage's, and may outlive the row.
"""

import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seedcrawl.analysis.topics.judgement import Floats
from seedcrawl.core.progress import OnStep
from seedcrawl.output.search.passages import MOST_PASSAGES
from seedcrawl.storage.passage_vectors import PassageStore, Row, graph_files, unpacked, vectors_in

Keys = NDArray[np.int64]

PASSAGES_FOR_A_GRAPH = 20_000
# With more than this outside the graph, as just after a forget, only openings are scanned.
_MOST_SCANNED = 200_000
_ROWS_PER_READ = 1_000
_ROWS_FOR_THE_CENTRE = 5_000
_PASSAGES_PER_PAGE_WANTED = 6
_MOST_KEYS_PER_PASSAGE = 1.5


def extend_graph(store: PassageStore, on_progress: OnStep, threads: int) -> None:
    """Adds the later rows to the graph if they are many. Only one process may at a time."""
    epoch, about = store.recall("epoch"), store.recall("graph")
    if store.count_passages(about["last"] if _is_whole(store, about) else 0) < PASSAGES_FOR_A_GRAPH:
        return
    from usearch.index import Index

    graph = _open_graph(store, about, view=False)
    if graph and len(graph) < _MOST_KEYS_PER_PASSAGE * store.count_passages():
        centre, last = about["centre"], about["last"]
    else:
        # Pages on one topic agree in many signs. Measured from their centre, every bit tells.
        centre = vectors_in(store.rows_after(0, _ROWS_FOR_THE_CENTRE)).mean(axis=0).tolist()
        graph = Index(
            ndim=8 * -(-len(centre) // 8), metric="hamming", dtype="b1", enable_key_lookups=False
        )
        last = 0
    total, done = store.count_passages(last), 0
    for rows in _rows_after(store, last):
        graph.add(_keys(rows).astype(np.uint64), _bits(vectors_in(rows), centre), threads=threads)
        last, done = rows[-1].number, done + sum(row.passages for row in rows)
        on_progress("Linking passages", done, max(done, total))
    file = store.file.with_name(f"passages-{secrets.token_hex(8)}.usearch")
    graph.save(file)
    with store.transaction():
        if store.recall("epoch") == epoch:
            about = {"name": file.name, "bytes": file.stat().st_size, "last": last}
            store.remember("graph", about | {"centre": centre})
    for each in graph_files(store.file):
        if each.name != (store.recall("graph") or {}).get("name"):
            each.unlink(missing_ok=True)


class Neighbours:
    """Searches one store from any thread, and reads only what it gained since the last search."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._state: object = None
        self._graph: Any = None
        self._centre = np.zeros(0, np.float32)
        self._last = 0
        self._scanned: list[tuple[Keys, NDArray[np.int8], Floats]] = []
        self.has_only_openings = False

    def nearest(self, store: PassageStore, vector: Floats, pages: int) -> list[int]:
        """Returns the ids of about as many ``pages`` as asked, with passages near the vector."""
        count = pages * _PASSAGES_PER_PAGE_WANTED
        found = []
        with self._lock:
            self._catch_up(store)
            if self._graph:
                keys = self._graph.search(_bits(vector, self._centre), count, threads=1).keys
                # Bits order roughly, so more pages are taken.
                found += _pages(store, keys.astype(np.int64))[: 2 * pages]
            scanned = list(self._scanned)
        if scanned:
            keys = np.concatenate([keys for keys, _, _ in scanned])
            distances = np.concatenate(
                [np.einsum("ij,j->i", codes, -vector) * scales for _, codes, scales in scanned]
            )
            near = np.argpartition(distances, min(count, len(keys) - 1))[:count]
            found += _pages(store, keys[near[np.argsort(distances[near])]])[:pages]
        return found

    def _catch_up(self, store: PassageStore) -> None:
        about = store.recall("graph")
        if (state := (store.recall("epoch"), about)) != self._state:
            self._graph = _open_graph(store, about, view=True)
            self._last = about["last"] if self._graph else 0
            self._centre = np.array(about["centre"] if about else (), np.float32)
            self.has_only_openings = store.count_passages(self._last) > _MOST_SCANNED
            self._scanned, self._state = [], state
        for rows in _rows_after(store, self._last):
            keys, (codes, scales) = _keys(rows), unpacked(rows)
            wanted = (keys % MOST_PASSAGES == 0) | (not self.has_only_openings)
            part: Any = keys[wanted], codes[wanted], scales[wanted]
            if self._scanned and len(self._scanned[-1][0]) < _ROWS_PER_READ:
                earlier: Any = self._scanned.pop()
                part = tuple(np.concatenate(pair) for pair in zip(earlier, part, strict=True))
            self._scanned.append(part)
            self._last = rows[-1].number


def _is_whole(store: PassageStore, about: dict[str, Any] | None) -> bool:
    with suppress(OSError):
        return bool(about and store.file.with_name(about["name"]).stat().st_size == about["bytes"])
    return False


def _open_graph(store: PassageStore, about: dict[str, Any] | None, *, view: bool) -> Any:
    """Returns the graph, or None if there is none that can be read."""
    if about and _is_whole(store, about):
        from usearch.index import Index

        with suppress(OSError, RuntimeError, ValueError):
            file = store.file.with_name(about["name"])
            return Index.restore(file, view=view, enable_key_lookups=False)
    return None


def _rows_after(store: PassageStore, number: int) -> Iterator[list[Row]]:
    while rows := store.rows_after(number, _ROWS_PER_READ):
        yield rows
        number = rows[-1].number


def _keys(rows: Sequence[Row]) -> Keys:
    firsts = ((row.number * MOST_PASSAGES, row.passages) for row in rows)
    return np.array([key for first, count in firsts for key in range(first, first + count)])


def _pages(store: PassageStore, keys: Keys) -> list[int]:
    return store.ids_of(list(dict.fromkeys((keys // MOST_PASSAGES).tolist())))


def _bits(vectors: Floats, centre: Floats | list[float]) -> NDArray[np.uint8]:
    return np.packbits(vectors > centre, axis=-1)

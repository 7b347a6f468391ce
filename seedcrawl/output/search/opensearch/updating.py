"""Brings an index on OpenSearch up to date, in bulk, until each change is acknowledged.

The index state is believed only while it agrees with the index on the position and on the number of
documents. Otherwise the index is asked what it holds, and only the difference is sent.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.progress import OnStep
from seedcrawl.core.terminal import say
from seedcrawl.output.search.documents import Document
from seedcrawl.output.search.embedded.updating import Updated
from seedcrawl.output.search.meaning.embedding import Embedder, follow
from seedcrawl.output.search.opensearch.bulk import Bulk
from seedcrawl.output.search.opensearch.cells import CELLS_ID, Cells
from seedcrawl.output.search.opensearch.client import Client
from seedcrawl.output.search.opensearch.index import Label, RemoteIndex, Summary
from seedcrawl.output.search.opensearch.location import Address, Claims, address_of
from seedcrawl.output.search.opensearch.schema import FORMAT
from seedcrawl.output.search.opensearch.sync import VectorSync
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.index_state import IndexState, delete, index_folder, locked, vanished
from seedcrawl.storage.passage_vectors import PassageStore, store_file

_MOST_SHARDS = 1024
_DEFAULT_SHARDS = {"document": 1, "term": 3}
_POSITION = "opensearch position"


def state_folder(directory: Path, address: Address) -> Path:
    return index_folder(directory, f"opensearch-{address.index}")


def not_its_own(directory: Path, address: Address, label: Label) -> str:
    """Returns a sentence on which other collection the index belongs to."""
    if label.folder != Claims(directory).folder:
        return f"{address} belongs to the collection in {label.folder}."
    return (
        f"{address} was last updated by another collection in {label.folder}: one on another "
        "machine, or this one before it or the index was replaced."
    )


def prepare(
    directory: Path,
    index: RemoteIndex,
    *,
    shards: int | None = None,
    partition: str | None = None,
    rebuild: bool = False,
    take_over: bool = False,
) -> None:
    """Sees that the index exists and is this collection's. The caller holds the state's lock."""
    claims, label = Claims(directory), index.label_if_any()
    if label:
        if not (claims.owns(label) or take_over):
            raise SeedcrawlError(
                f"{not_its_own(directory, index.address, label)} Nothing was changed. End the URL "
                "with another index name, or add --take-over to replace its pages with these."
            )
        if rebuild or label.format != FORMAT:
            shards, partition = shards or index.shards(), partition or label.partition
            index.delete()
            claims.give_up(label.id)
        else:
            if shards and shards != (present := index.shards()):
                raise SeedcrawlError(
                    f"{index.address} was made with --shards {present}. Add --rebuild to change it."
                )
            if partition and partition != label.partition:
                raise SeedcrawlError(
                    f"{index.address} was made with --partition {label.partition}. Add --rebuild "
                    "to change it, or end the URL with another index name."
                )
            if not claims.owns(label):
                claims.stake(label := replace(label.moved(), folder=claims.folder))
                index.relabel(label)
            claims.note_location(label, index.address)
            return
    delete(state_folder(directory, index.address))
    partition = partition if partition in _DEFAULT_SHARDS else "document"
    claims.stake(label := Label.new(claims.folder, partition))
    claims.note_location(label, index.address)
    index.create(label, shards or _DEFAULT_SHARDS[partition])


def update(
    directory: Path, index: RemoteIndex, on_progress: OnStep | None, *, to_search: bool = False
) -> Updated:
    """Sends the collection's changes to the index. The caller holds the index state's lock.

    An update ``to_search`` spares what would hold that up: finding new cells, and counting the
    slices on every shard.
    """
    folder = state_folder(directory, index.address)
    with Collection(directory) as collection:
        try:
            try:
                return _catch_up(collection, folder, index, on_progress, to_search)
            except sqlite3.DatabaseError:
                # A damaged index state is no loss, as the index knows what it holds.
                delete(folder)
                return _catch_up(collection, folder, index, on_progress, to_search)
        except sqlite3.DatabaseError as error:
            raise cannot_keep_state(folder, error) from error


def cannot_keep_state(folder: Path, error: Exception) -> SeedcrawlError:
    return vanished(folder.parent.parent) or SeedcrawlError(
        f"Can't keep track of the index in {folder}: {error}. Make it writable, and make room on "
        "its disk and in the temporary folder."
    )


def _catch_up(
    collection: Collection,
    folder: Path,
    index: RemoteIndex,
    on_progress: OnStep | None,
    to_search: bool,
) -> Updated:
    folder.mkdir(exist_ok=True)
    with closing(IndexState(folder)) as index_state, ExitStack() as resources:
        writer = _Writer(index, Claims(collection.directory), index_state)
        sync, label = VectorSync(collection, index_state, on_progress), writer.label
        if (
            index_state.recall(_POSITION) != label.position
            or sync.documents is None
            or (not (to_search and label.routes) and sync.documents * label.slices != index.count())
        ):
            _adopt(index_state, index, label)
            writer.note_summary()
        store = None if label.routes else resources.enter_context(_vectors(collection.directory))
        sync.takes(store, writer.cells_for(store, renew=not to_search) if store else None)
        changed = sync.deliver(writer)
        return Updated(sync.documents or 0, changed)


@contextmanager
def _vectors(directory: Path) -> Iterator[PassageStore | None]:
    """Opens the collection's vectors, if it is searched with a model. Keywords serve without."""
    model = None
    with suppress(SeedcrawlError):
        model = follow(directory, store_file(directory))
    if model:
        with closing(PassageStore(store_file(directory))) as store:
            yield store
    else:
        yield None


def _adopt(index_state: IndexState, index: RemoteIndex, label: Label) -> None:
    """Takes what the index holds as what was sent, and looks again at every page that differs."""
    index.refresh()
    with index_state.transaction():
        index_state.adopt(index.digests(label.slices))
        index_state.remember("documents", index_state.count_sent())
        index_state.remember("delivering", False)
        index_state.remember(_POSITION, label.position)


class _Writer:
    """A ``Sink`` that moves the position only past changes that were all acknowledged."""

    def __init__(self, index: RemoteIndex, claims: Claims, index_state: IndexState) -> None:
        self._index = index
        self._claims = claims
        self._index_state = index_state
        self.label = index.label()
        if not claims.owns(self.label):
            raise self._taken_over()
        if self.label.partition == "term" and not self.label.routes:
            self._relabel(replace(self.label, routes=" ".join(index.routes())))
        self._cells_id = Summary.of(self.label).cells
        self._bulk = Bulk(index.client, self.label.routes.split(), self._check_label)

    def put(self, document: Document) -> None:
        self._bulk.put(document)

    def remove(self, page_id: int) -> None:
        self._bulk.remove(page_id)

    def commit(self) -> None:
        self._bulk.flush()
        self._index.refresh()
        self._check_label()
        self._claims.stake(moved := self._summarised().moved(), self.label)
        self._relabel(moved)
        self._claims.note_location(moved, self._index.address)
        self._index_state.remember(_POSITION, moved.position)

    def note_summary(self) -> None:
        """Corrects the label, which knows nothing of a batch that was cut short."""
        if (label := self._summarised()) != self.label:
            self._relabel(label)

    def cells_for(self, store: PassageStore, *, renew: bool) -> Cells | None:
        """Returns the index's cells. With ``renew``, it first gets new ones if they are due."""
        source = self._index.source_of(CELLS_ID) if self._cells_id else None
        cells = Cells.read(source) if source else None
        if renew and (new := Cells.up_to_date(cells, store)) and new is not cells:
            self._bulk.put_cells(cells := new)
            self._cells_id = new.id
            self.commit()
        return cells if cells and cells.model == store.recall("model") else None

    def _summarised(self) -> Label:
        summary = self._index.summary(self.label.slices, self._cells_id)
        return replace(self.label, summary=str(summary))

    def _relabel(self, label: Label) -> None:
        self._index.relabel(label)
        self.label = label

    def _check_label(self) -> None:
        """Raises if the index was taken over or deleted.

        Writing to an index that was deleted would make a new one, without a mapping.
        """
        if self._index.label() != self.label:
            raise self._taken_over()

    def _taken_over(self) -> SeedcrawlError:
        return SeedcrawlError(
            f"Another collection has taken over {self._index.address}. End the URL with another "
            "index name."
        )


def index_into(
    directory: Path,
    url: str,
    *,
    shards: int | None = None,
    partition: str | None = None,
    rebuild: bool = False,
    take_over: bool = False,
    model: str | None = None,
    on_progress: OnStep | None = None,
) -> Updated:
    """Makes the index at an OpenSearch URL if need be, and brings it and its vectors up to date."""
    if shards and shards > _MOST_SHARDS:
        raise SeedcrawlError(f"OpenSearch allows an index {_MOST_SHARDS:,} shards. Ask for fewer.")
    if partition is not None and partition not in _DEFAULT_SHARDS:
        raise SeedcrawlError(f"There is no partition named {partition!r}. Use document or term.")
    Collection(directory).close()
    address = address_of(url, directory)
    folder = state_folder(directory, address)
    with closing(Client(address)) as client:
        index = RemoteIndex(client)
        if model and (partition or getattr(index.label_if_any(), "partition", "")) == "term":
            raise SeedcrawlError(
                "An index with --partition term has no vectors. Leave out --model."
            )
        try:
            with locked(folder, seconds=1) as free:
                if not free:
                    say("Waiting for another process that is updating the index.")
            with locked(folder, seconds=None):
                prepare(
                    directory,
                    index,
                    shards=shards,
                    partition=partition,
                    rebuild=rebuild,
                    take_over=take_over,
                )
                updated = update(directory, index, on_progress)
            if index.label().partition == "document":
                # Keywords serve meanwhile, and searches send the vectors that are ready.
                Embedder(directory).complete(model, on_progress or (lambda *_: None))
                with locked(folder, seconds=None):
                    updated = updated._replace(pages=update(directory, index, on_progress).pages)
            return updated
        except OSError as error:
            raise cannot_keep_state(folder, error) from error

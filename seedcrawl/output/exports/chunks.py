"""Writes pages as chunks for retrieval, each with a stable id, its source and maybe a vector."""

import json
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.output.exports.chunking import chunks_of
from seedcrawl.output.exports.formats import Sink
from seedcrawl.output.exports.jsonl_csv import json_line
from seedcrawl.output.exports.selection import ExportedPages
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.pages import PageRecord

if TYPE_CHECKING:
    from seedcrawl.analysis.topics.sentence_model import SentenceModel

_OWN_FIELDS = {
    "id": str,
    "url": str,
    "title": str,
    "headings": list[str],
    "text": str,
    "index": int,
}
_VECTOR_FIELDS = {"vector": list[float], "vector_model": str}
# The most that BERT's kind can read.
_TOKENS = 512
_DECIMALS = 6


def chunk_fields(*, vectors: bool) -> dict[str, Any]:
    """Returns the type of each field of a chunk, in order."""
    return _OWN_FIELDS | PageRecord.__annotations__ | (_VECTOR_FIELDS if vectors else {})


def write_chunks(
    chosen: ExportedPages,
    sink: Sink,
    *,
    size: int,
    model: "SentenceModel | None" = None,
    as_parquet: bool = False,
) -> int:
    """Writes the chunks as JSON Lines or Parquet. Returns the number of pages that had any."""
    pages = 0

    def chunks() -> Iterator[dict[str, Any]]:
        nonlocal pages
        for record in chosen.records():
            pages += bool(record["text"].strip())
            for chunk in chunk_records(record, size):
                chosen.chunks += 1
                yield chunk | _vector(chunk, model) if model else chunk

    if as_parquet:
        from seedcrawl.output.exports.parquet import write_table

        write_table(chunks(), chunk_fields(vectors=model is not None), sink)
    else:
        for chunk in chunks():
            sink.write(json_line(chunk))
    return pages


def chunk_records(page: PageRecord, size: int) -> Iterator[dict[str, Any]]:
    """Yields the chunks of a page whose text is Markdown.

    An id depends on the URL and the chunk's own text, and not on its place, which edits would move.
    """
    seen: Counter[str] = Counter()
    for index, (headings, text) in enumerate(chunks_of(page["text"], size)):
        seen[text] += 1
        digest = blake2b(json.dumps([page["url"], text, seen[text]]).encode(), digest_size=16)
        own = {"id": digest.hexdigest(), "headings": list(headings), "text": text, "index": index}
        yield {**dict.fromkeys(_OWN_FIELDS), **page, **own}


def vector_model(collection: Collection) -> "SentenceModel":
    """Returns the model that the collection is searched with, which it downloads if need be."""
    from seedcrawl.analysis.topics.model_files import FOLDER_HINT, ModelUnavailableError
    from seedcrawl.analysis.topics.sentence_model import SentenceModel
    from seedcrawl.output.search.meaning.embedding import search_model

    if (name := search_model(collection)) is None:
        raise SeedcrawlError(
            "Vectors need a sentence model, and this collection goes by keywords. Choose one with "
            "seedcrawl index --model, or leave out the vectors."
        )
    try:
        return SentenceModel(name)
    except ModelUnavailableError as error:
        raise SeedcrawlError(
            f"Vectors need the model {name}, which can't be had: {error}. {FOLDER_HINT}"
        ) from error


def _vector(chunk: dict[str, Any], model: "SentenceModel") -> dict[str, Any]:
    # A chunk seldom names its own subject.
    context = " > ".join(dict.fromkeys([chunk["title"], *chunk["headings"]]))
    [vector] = model.embed([f"{context}\n{chunk['text']}"], _TOKENS)
    return {"vector": vector.astype(float).round(_DECIMALS).tolist(), "vector_model": model.name}

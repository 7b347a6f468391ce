"""How a document is laid out in OpenSearch."""

import datetime
from base64 import b64encode
from dataclasses import dataclass

from seedcrawl.output.search.contract import FACETS, Hit
from seedcrawl.output.search.documents import Document
from seedcrawl.output.search.embedded import schema as embedded
from seedcrawl.output.search.lexicon import entries_of
from seedcrawl.output.search.opensearch.client import Json
from seedcrawl.output.search.query import Phrase, subtopic_key, title_keys
from seedcrawl.output.search.snippets import Answer, snippet_of
from seedcrawl.output.search.terms import stemmer_of, words_of
from seedcrawl.storage.index_state import digest_of

FORMAT = f"2.{embedded.FORMAT_VERSION}"
"""Raise the first number with any change to these fields. The second covers terms and state."""

TERM_FIELDS = ("body", "title_terms", "anchors", "echoes")
"""The body is the title and the text."""

_KEYS = ("title_key", "hosts", "subtopic_key", "genre", "cells")
_COUNTED = ("words", "model", *FACETS)
# Lucene refuses a document with a term of over 32,766 bytes.
_KEY = {"type": "keyword", "ignore_above": 8_000}
_TEXT = {"type": "text", "analyzer": "whitespace"}

MAPPING: Json = {
    "dynamic": False,
    "_source": {"excludes": [*TERM_FIELDS, *_KEYS, "words", "pairs", "vectors"]},
    "properties": {
        **dict.fromkeys(TERM_FIELDS, _TEXT),
        **dict.fromkeys(_KEYS, _KEY | {"doc_values": False}),
        **dict.fromkeys(_COUNTED, _KEY),
        "pairs": _TEXT | {"index_options": "docs", "norms": False},
        "id": {"type": "long"},
        "slice": {"type": "integer"},
        "day": {"type": "integer"},
        "length": {"type": "integer"},
        "digest": {"type": "long", "index": False},
        "boost": {"type": "float", "index": False},
        "hub": {"type": "boolean", "index": False},
        "vectors": {"type": "binary", "doc_values": True},
        "passages": {"type": "integer"},
        "complete": {"type": "boolean"},
    },
}


@dataclass(frozen=True, kw_only=True)
class DocumentWithVectors(Document):
    """A page that a ``model`` searches, with as many of its passages' vectors as there are."""

    model: str
    vectors: bytes = b""
    passages: int = 0
    complete: bool = False
    cells: tuple[str, ...] = ()


def laid_out(document: Document) -> Json:
    term_of = stemmer_of(document.language)
    in_title, in_text = words_of(document.title), words_of(document.text)
    title = " ".join(map(term_of, in_title))
    terms = {
        "body": [title, " ".join(map(term_of, in_text))],
        "title_terms": [title],
        "anchors": document.anchor_terms,
        "echoes": document.echo_terms,
    }
    shown = ("url", "title", "text", "site", "language", "duplicates")
    page = {
        **{name: getattr(document, name) for name in ("id", "boost", *shown)},
        **{name: list(filter(None, values)) for name, values in terms.items()},
        # As IndexSync computes it, so that the index state can be restored from the index.
        "digest": digest_of(*vars(document).values()),
        "words": list(entries_of(in_title + in_text)),
        "title_key": title_keys(document.title),
        "hosts": document.hosts,
        "subtopic": document.subtopics,
        "first_subtopic": document.subtopics[:1],
        "subtopic_key": [subtopic_key(name) for name in document.subtopics],
        "year": str(document.date.year),
        "day": document.date.toordinal(),
        "genre": document.genre,
        "length": document.length,
        "hub": document.is_hub,
        "hides_snippet": document.hides_snippet,
        "slice": 0,
    }
    if isinstance(document, DocumentWithVectors):
        page |= {it: getattr(document, it) for it in ("model", "passages", "complete", "cells")}
        page["vectors"] = b64encode(document.vectors).decode() or None
    return page


def hit_of(
    source: Json, score: float, wanted: tuple[Phrase, ...], answer: Answer | None = None
) -> Hit:
    language = source.get("language")
    text = "" if source.get("hides_snippet") else source.get("text", "")
    snippet = snippet_of(text, wanted, language, answer)
    return Hit(
        **{name: source[name] for name in ("url", "title", "site", "duplicates")},
        language=language,
        date=datetime.date.fromordinal(source["day"]),
        subtopics=tuple(source.get("subtopic", ())),
        snippet=snippet.text,
        highlights=snippet.highlights,
        score=score,
    )

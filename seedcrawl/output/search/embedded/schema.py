"""How a document is laid out in tantivy."""

import datetime
import json

import tantivy

from seedcrawl.output.search.contract import Hit
from seedcrawl.output.search.documents import HUB_FACTOR, Document
from seedcrawl.output.search.lexicon import entries_of
from seedcrawl.output.search.query import Phrase, subtopic_key, title_keys
from seedcrawl.output.search.snippets import Answer, snippet_of
from seedcrawl.output.search.terms import stemmer_of, terms_of, words_of

FORMAT_VERSION = 6
"""Raise it with any change to these fields, to the terms or to the index state."""

WEIGHT_SCALE = 1 / HUB_FACTOR
"""A score by the field ``weight`` is this many times the boosted BM25."""


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    # The body is the title and the text.
    for name in ("body", "title", "anchors", "echoes"):
        builder.add_text_field(name, tokenizer_name="whitespace")
    builder.add_text_field("words", tokenizer_name="whitespace", index_option="basic")
    for name in ("title_key", "hosts", "subtopic_key", "genre"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in ("subtopic", "first_subtopic", "site", "language", "year"):
        builder.add_text_field(name, fast=True, tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("day", fast=True)
    builder.add_integer_field("length", fast=True)
    builder.add_float_field("weight", fast=True)
    builder.add_boolean_field("hub", fast=True)
    # True of all. Its frequency is the number of documents that BM25 goes by, deleted ones too.
    builder.add_boolean_field("any", indexed=True)
    builder.add_bytes_field("shown", stored=True)
    builder.add_bytes_field("text", stored=True)
    return builder.build()


SCHEMA = _schema()


def laid_out(document: Document) -> tantivy.Document:
    term_of = stemmer_of(document.language)
    in_title, in_text = words_of(document.title), words_of(document.text)
    title = " ".join(map(term_of, in_title))
    texts = {
        "body": [title, " ".join(map(term_of, in_text))],
        "words": [" ".join(entries_of(in_title + in_text))],
        "title": [title],
        "anchors": document.anchor_terms,
        "echoes": document.echo_terms,
        "title_key": title_keys(document.title),
        "hosts": document.hosts,
        "subtopic_key": [subtopic_key(name) for name in document.subtopics],
        "subtopic": list(document.subtopics),
        "first_subtopic": list(document.subtopics[:1]),
        "site": [document.site],
        "language": [document.language or ""],
        "genre": [document.genre or ""],
        "year": [str(document.date.year)],
    }
    stored = tantivy.Document()
    for name, values in texts.items():
        for value in filter(None, values):
            stored.add_text(name, value)
    stored.add_integer("id", document.id)
    stored.add_integer("day", document.date.toordinal())
    stored.add_integer("length", document.length)
    # tantivy multiplies a score by log2(2 + weight), and takes no weight below 0.
    stored.add_float("weight", 2 ** (WEIGHT_SCALE * document.boost) - 2)
    stored.add_boolean("hub", document.is_hub)
    stored.add_boolean("any", True)
    names = ("url", "title", "site", "language", "date", "subtopics", "duplicates")
    shown = {name: getattr(document, name) for name in names}
    if document.hides_snippet:
        shown["hides_snippet"] = True
    stored.add_bytes("shown", json.dumps(shown, default=str).encode())
    stored.add_bytes("text", document.text.encode())
    return stored


def hit_of(
    stored: tantivy.Document,
    score: float,
    wanted: tuple[Phrase, ...],
    answer: Answer | None = None,
    *,
    with_snippet: bool = True,
) -> Hit:
    shown = json.loads(stored["shown"][0])
    shown["date"] = datetime.date.fromisoformat(shown["date"])
    shown["subtopics"] = tuple(shown["subtopics"])
    if shown.pop("hides_snippet", False) or not with_snippet:
        return Hit(**shown, snippet="", highlights=(), score=score)
    snippet = snippet_of(stored["text"][0].decode(), wanted, shown["language"], answer)
    return Hit(**shown, snippet=snippet.text, highlights=snippet.highlights, score=score)


def title_of(stored: tantivy.Document) -> str:
    return str(json.loads(stored["shown"][0])["title"])


def body_terms(stored: tantivy.Document) -> list[str]:
    shown = json.loads(stored["shown"][0])
    return terms_of(f"{shown['title']}\n{stored['text'][0].decode()}", shown["language"])

"""What both layouts do alike with one state of an index."""

import functools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence

from seedcrawl.output.search.contract import FACETS, VALUES_PER_FACET, Hit, Query, Results
from seedcrawl.output.search.documents import unit_vector
from seedcrawl.output.search.lexicon import Lexicon, Terms
from seedcrawl.output.search.meaning.reading import Vectors
from seedcrawl.output.search.opensearch.client import Json
from seedcrawl.output.search.opensearch.dictionary import RemoteWords
from seedcrawl.output.search.opensearch.index import Label, RemoteIndex, Summary
from seedcrawl.output.search.opensearch.query import Scoring, with_ids, without
from seedcrawl.output.search.opensearch.schema import hit_of
from seedcrawl.output.search.opensearch.shards import Shards
from seedcrawl.output.search.query import ParsedQuery, parse_query
from seedcrawl.output.search.terms import terms_of
from seedcrawl.output.search.widening import widened

# A value that a shard leaves out would be counted short.
_FACET_VALUES_PER_SHARD = 1_000_000
_TITLES = 200
_TELLING_TERMS = 25
_TERMS_WEIGHED = 300


class Snapshot(ABC):
    """Searches an index while its label stays the same. Threads may share it.

    The pages that are ``hidden`` are in no hit, total or facet.
    """

    def __init__(self, index: RemoteIndex, label: Label, hidden: Sequence[int]) -> None:
        self.label = label
        self.hidden = hidden
        self.summary = Summary.of(label)
        self.pages = self.summary.pages
        self.shards = Shards(index, label)
        self.words = RemoteWords(self.shards, self.summary.languages)
        self.lexicon = Lexicon(self.words)

    def look_up(self, text: str) -> bool:
        """Asks about all of a query's words at once. Returns whether to check their spelling."""
        parsed = parse_query(text)
        self.words.expect(word for it in (*parsed.wanted, *parsed.excluded) for word in it)
        # A word that seems misspelt may be on a missing shard.
        return not self.shards.missing

    def search(self, query: Query, vectors: Vectors | None) -> Results:
        """Answers a query as it is spelt."""
        parsed = self.lexicon.read(query.text)
        search = functools.partial(self._search, self._scoring(parsed, query))
        return widened(query, parsed, search, lambda: self._has_all_words(parsed))

    def similar(self, page_id: int, limit: int, vectors: Vectors | None) -> list[Hit]:
        """Returns the pages most like a kept one: by meaning, or else by its most telling words."""
        if page_id in self.hidden or not (page := next(self.shards.pages([page_id]), None)):
            return []
        if not vectors or (near := vectors.similar(page_id, limit)) is None:
            alike = Counter(self._like(self._telling(page), limit + 1 + len(self.hidden)))
            del alike[page_id]
            near = dict(alike.most_common())
        ids = [each for each in near if each not in self.hidden][:limit]
        return [hit_of(each, near[each["id"]], ()) for each in self.shards.pages(ids)]

    def titles(self, prefix: str, limit: int) -> list[str]:
        query = self._shown({"prefix": {"title_key": prefix}})
        body = {"query": query, "size": _TITLES, "sort": {"boost": "desc"}, "_source": ["title"]}
        hits = self.shards.search(body, self.shards.route_of(prefix))["hits"]["hits"]
        hits = sorted(hits, key=lambda hit: (-hit["sort"][0], len(hit["_source"]["title"])))
        return [hit["_source"]["title"] for hit in hits[:limit]]

    def entries_beside(
        self, prefix: str, phrases: Sequence[Sequence[Terms]], limit: int
    ) -> list[str]:
        found = self.words.entries(prefix, limit, self._shown(self._with_all(phrases)))
        return [entry for entry, _ in found]

    @abstractmethod
    def _search(self, scoring: Scoring, query: Query, *, partial: bool) -> Results:
        """Ranks by keywords. With ``partial``, any one of the words will do."""

    @abstractmethod
    def _has_all_words(self, parsed: ParsedQuery) -> bool:
        """Whether any page has all the words itself, whatever the filters."""

    @abstractmethod
    def _with_all(self, phrases: Sequence[Sequence[Terms]]) -> Json:
        """Matches the pages that have some form of every phrase."""

    @abstractmethod
    def _like(self, terms: Sequence[str], limit: int) -> dict[int, float]:
        """Scores at least the best ``limit`` of the pages with any of the terms."""

    def _scoring(self, parsed: ParsedQuery, query: Query) -> Scoring:
        return Scoring(self.words, self.lexicon, parsed, query, [*self.hidden, *query.hidden])

    def _shown(self, query: Json) -> Json:
        return without(query, with_ids(self.hidden))

    def _facets(self, matches: Json, route: str = "") -> dict[str, dict[str, int]]:
        sizes = {"size": VALUES_PER_FACET, "shard_size": _FACET_VALUES_PER_SHARD}
        asked = {name: {"terms": {"field": name, **sizes}} for name in FACETS}
        return {
            name: {each["key"]: each["doc_count"] for each in buckets}
            for name, buckets in self.shards.buckets(matches, asked, route).items()
        }

    def _telling(self, page: Json) -> list[str]:
        terms = Counter(terms_of(f"{page['title']}\n{page['text']}", page.get("language")))
        terms = Counter(dict(terms.most_common(_TERMS_WEIGHED)))
        known = self.words.learn(terms)
        weights = unit_vector(
            terms.elements(), self.pages, lambda term: max(0, known[term]["body"].pages - 1)
        )
        return [term for term, _ in Counter(weights).most_common(_TELLING_TERMS)]

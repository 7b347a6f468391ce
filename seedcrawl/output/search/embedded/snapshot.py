"""Answers queries from the collection's own index, as it was at one moment."""

import functools
from collections import Counter
from dataclasses import replace
from pathlib import Path

import tantivy

from seedcrawl.output.search.contract import FACETS, VALUES_PER_FACET, Hit, Query, Results
from seedcrawl.output.search.documents import cosine, unit_vector
from seedcrawl.output.search.embedded.dictionary import IndexedWords
from seedcrawl.output.search.embedded.keywords import EmbeddedKeywords
from seedcrawl.output.search.embedded.query import (
    Matching,
    any_tier,
    like,
    unscored,
    with_ids,
    without_ids,
)
from seedcrawl.output.search.embedded.schema import SCHEMA, body_terms, hit_of
from seedcrawl.output.search.embedded.updating import noticing_damage, open_index
from seedcrawl.output.search.lexicon import Lexicon
from seedcrawl.output.search.meaning import fusion
from seedcrawl.output.search.meaning.reading import Vectors
from seedcrawl.output.search.query import ParsedQuery
from seedcrawl.output.search.snippets import Answer
from seedcrawl.output.search.widening import widened

_Ranked = list[tuple[float, tantivy.DocAddress]]

# A page's length in tf-idf changes with every page added, so it is computed when asked for.
_PAGES_BY_COSINE = 500
_FACET_VALUES_PER_SEGMENT = 1_000_000
_TELLING_TERMS = 25


class Snapshot:
    """Searches one commit of the index. It never changes, so threads may share it."""

    def __init__(self, folder: Path) -> None:
        with noticing_damage():
            self._searcher = open_index(folder).searcher()
            self.pages = self._searcher.num_docs
            self._has_deletions = self._searcher.doc_freq("any", True) != self.pages
            self.words = IndexedWords(self._searcher)
            self.lexicon = Lexicon(self.words)

    def search(self, query: Query, vectors: Vectors | None) -> Results:
        """Answers a query as it is spelt."""
        with noticing_damage():
            parsed = self.lexicon.read(query.text)
            if vectors and fusion.goes_by_meaning(query, parsed, self.lexicon, vectors.model):
                return self._hybrid(parsed, query, vectors)
            search = functools.partial(self._search, parsed)
            return widened(query, parsed, search, lambda: self._has_all_words(parsed))

    def similar(self, page_id: int, limit: int, vectors: Vectors | None) -> list[Hit]:
        """Returns the pages most like a kept one: by meaning, or else by its most telling words."""
        with noticing_damage():
            if not (own := self._best(with_ids([page_id]), 0, 1)[1]):
                return []
            if vectors and (near := vectors.similar(page_id, limit)) is not None:
                found = (self._best(with_ids([each]), 0, 1)[1] for each in near)
                pairs = zip(near.values(), found, strict=True)
                ranked = [(score, hits[0][1]) for score, hits in pairs if hits]
            else:
                terms = body_terms(self._searcher.doc(own[0][1]))
                weights = Counter(unit_vector(terms, self.pages, self._shared_by))
                alike = like([term for term, _ in weights.most_common(_TELLING_TERMS)])
                ranked = self._best(without_ids(alike, [page_id]), 0, limit)[1]
            return [hit_of(self._searcher.doc(address), score, ()) for score, address in ranked]

    def _shared_by(self, term: str) -> int:
        return max(0, self._searcher.doc_freq("body", term) - 1)

    def _hybrid(self, parsed: ParsedQuery, query: Query, vectors: Vectors) -> Results:
        """Gives the fused pages, and after them the others that keywords alone would give."""
        matching = Matching(self._searcher, self.lexicon, parsed, query, partial=False)
        keywords = EmbeddedKeywords(self._searcher, matching)
        rank = functools.partial(
            fusion.rank,
            vectors=vectors,
            query=vectors.model.embed(parsed.meaning),
            is_question=parsed.is_question,
            size=self.pages,
        )
        fused = None
        if query.has_filters:
            everywhere = Matching(self._searcher, self.lexicon, parsed, Query(""), partial=False)
            unfiltered = rank(EmbeddedKeywords(self._searcher, everywhere))
            has_matches = self._best(any_tier(matching.tiers()), 0, 0)[0] > 0
            fused = fusion.narrowed(unfiltered, keywords, has_matches=has_matches)
        fused = fused or rank(keywords)
        ids = [page.id for page in fused.pages]
        head = fused.pages[query.offset : query.offset + query.limit]
        others = [(tier, without_ids(match, ids)) for tier, match in matching.tiers()]
        offset, limit = max(0, query.offset - len(ids)), query.limit - len(head)
        rest = replace(query, offset=offset, limit=limit)
        count, tail = self._by_tier(others, matching.highest_score, rest)
        found = [
            (keywords.addresses[page.id], page.score, Answer.at(place, page.passage, parsed))
            for place, page in enumerate(head, query.offset)
        ]
        found += ((address, score / (1 + others[0][0]), None) for score, address in tail)
        matches = any_tier([*others, (1, with_ids(ids))])
        return Results(
            total=len(ids) + count,
            hits=tuple(
                hit_of(
                    self._searcher.doc(address),
                    score,
                    (*parsed.loose, *parsed.quotation),
                    answer,
                    with_snippet=query.with_snippets,
                )
                for address, score, answer in found
            ),
            facets=self._facets(matches) if query.with_facets else {},
            partial=bool(ids) and not fused.has_all_words and not self._has_all_words(parsed),
            weak=fused.weak,
        )

    def _has_all_words(self, parsed: ParsedQuery) -> bool:
        """Whether any page has all the words itself, whatever the filters."""
        unfiltered = Matching(self._searcher, self.lexicon, parsed, Query(""), partial=False)
        return self._best(unfiltered.own_words(), 0, 0)[0] > 0

    def _search(self, parsed: ParsedQuery, query: Query, *, partial: bool) -> Results:
        matching = Matching(self._searcher, self.lexicon, parsed, query, partial=partial)
        ranked: _Ranked
        if parsed.matches_nothing:
            matches, total, ranked = tantivy.Query.empty_query(), 0, []
        elif query.ranking == "tfidf" and matching.wanted:
            matches = matching.own_words()
            total, ranked = self._by_cosine(matches, parsed, query)
        else:
            matches = any_tier(tiers := matching.tiers())
            total, ranked = self._by_tier(tiers, matching.highest_score, query)
        return Results(
            total=total,
            hits=tuple(
                hit_of(
                    self._searcher.doc(address),
                    score,
                    matching.marked,
                    with_snippet=query.with_snippets,
                )
                for score, address in ranked
            ),
            facets=self._facets(matches) if query.with_facets else {},
            partial=partial and total > 0,
        )

    def _by_tier(
        self, tiers: list[tuple[int, tantivy.Query]], highest: float, query: Query
    ) -> tuple[int, _Ranked]:
        """Ranks by the tier, plus BM25 as a share of the highest there could be."""
        total = 0
        ranked: _Ranked = []
        for tier, matches in tiers:
            skipped, room = max(0, query.offset - total), query.limit - len(ranked)
            count, best = self._best(matches, skipped, room, weight="weight")
            ranked += [(tier + score / highest, address) for score, address in best]
            total += count
        return total, ranked

    def _by_cosine(
        self, matches: tantivy.Query, parsed: ParsedQuery, query: Query
    ) -> tuple[int, _Ranked]:
        end = query.offset + query.limit
        total, best = self._best(matches, 0, query.limit and max(end, _PAGES_BY_COSINE))
        pages_with = functools.lru_cache(maxsize=200_000)(self._pages_with)
        forms = (form for phrase in parsed.wanted for form in self.lexicon.forms(phrase))
        terms = (term for form in forms for term in form)
        asked = unit_vector(terms, self.pages, pages_with)
        ranked = []
        for _, address in best:
            page = unit_vector(body_terms(self._searcher.doc(address)), self.pages, pages_with)
            ranked.append((cosine(asked, page), address))
        return total, sorted(ranked, key=lambda each: -each[0])[query.offset : end]

    def _pages_with(self, term: str) -> int:
        """Counts the pages with a term. The stored count includes deleted ones until a merge."""
        if self._has_deletions:
            return self._best(tantivy.Query.term_query(SCHEMA, "body", term, "basic"), 0, 0)[0]
        return self._searcher.doc_freq("body", term)

    def _best(
        self, matches: tantivy.Query, offset: int, limit: int, weight: str | None = None
    ) -> tuple[int, _Ranked]:
        """Returns the total and some hits. tantivy allocates for the whole limit, and refuses 0."""
        offset, limit = min(offset, self.pages), min(limit, self.pages)
        if limit:
            found = self._searcher.search(matches, limit, offset=offset, weight_by_field=weight)
        else:
            found = self._searcher.search(unscored(matches), 1)
        return found.count, found.hits[:limit]  # type: ignore[attr-defined]

    def _facets(self, matches: tantivy.Query) -> dict[str, dict[str, int]]:
        sizes = {"size": VALUES_PER_FACET, "segment_size": _FACET_VALUES_PER_SEGMENT}
        asked = {name: {"terms": {"field": name, **sizes}} for name in FACETS}
        found = self._searcher.aggregate(matches, asked)
        facets = {}
        for name in FACETS:
            counts = [(str(each["key"]), each["doc_count"]) for each in found[name]["buckets"]]
            facets[name] = dict(sorted(counts, key=lambda each: (-each[1], each[0])))
        return facets

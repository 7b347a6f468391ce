"""Turns a parsed query into OpenSearch's query language, with no syntax to get wrong."""

import math
from collections.abc import Iterable, Sequence
from functools import cache

from seedcrawl.output.search.contract import Query
from seedcrawl.output.search.documents import (
    ANCHOR_WEIGHT,
    ECHO_WEIGHT,
    IN_ORDER_WEIGHT,
    TITLE_WEIGHT,
)
from seedcrawl.output.search.lexicon import Lexicon, Terms
from seedcrawl.output.search.opensearch.client import Json
from seedcrawl.output.search.opensearch.dictionary import RemoteWords
from seedcrawl.output.search.opensearch.index import MOST_HITS, PAGES
from seedcrawl.output.search.query import (
    MOST_TERMS,
    ParsedQuery,
    Phrase,
    genre_key,
    language_key,
    site_key,
    subtopic_key,
)

# Far above what BM25 with every weight can reach, even while deleted documents skew it.
_MOST_PER_IDF = 16
# Since version 3, OpenSearch leaves the factor k1 + 1 out of BM25.
_BM25_SCALE = 1 / 2.2
_NONE: Json = {"match_none": {}}


class Scoring:
    """Weighs the phrases of one query as the embedded index does, and applies its filters.

    The pages that are ``hidden`` match nothing.
    """

    def __init__(
        self,
        words: RemoteWords,
        lexicon: Lexicon,
        parsed: ParsedQuery,
        query: Query,
        hidden: Sequence[int],
    ) -> None:
        self._words = words
        self.forms = cache(lexicon.forms)
        self.parsed = parsed
        counted = (*parsed.loose, *parsed.fillers)
        # OpenSearch allows 1,024 clauses, and each form is named up to five times.
        self._most_forms = max(1, MOST_TERMS // (1 + len(counted) + len(parsed.excluded)))
        self._highest = _MOST_PER_IDF * (1 + sum(map(self.rarity, counted)))
        self.filters = _filters(query)
        self.filters += [{"terms": {"hosts": parsed.sites}}] if parsed.sites else []
        self.ruled_out = [with_ids(hidden)] if hidden else []
        if parsed.excluded_sites:
            self.ruled_out.append({"terms": {"hosts": parsed.excluded_sites}})

    @property
    def in_order_bonus(self) -> float:
        """What a page gains by having the words side by side, before it is ``weighed``."""
        counted = (*self.parsed.wanted, *self.parsed.fillers)
        return IN_ORDER_WEIGHT * _BM25_SCALE * sum(map(self.rarity, counted))

    def rarity(self, phrase: Phrase) -> float:
        return self.idf("body", self.forms(phrase))

    def idf(self, field: str, forms: Sequence[Terms]) -> float:
        """Returns the idf of the forms together. That of one is as Lucene computes it."""
        idf = 0.0
        for terms in zip(*forms, strict=True):
            found = [self._words.frequency(field, term) for term in set(terms)]
            among = found[0].among
            idf += math.log((among + 1) / (min(among, sum(it.pages for it in found)) + 0.5))
        return idf

    def found(self, field: str, phrase: Phrase) -> Json:
        return any_of(in_field(field, terms) for terms in self._held(field, self.forms(phrase)))

    def scores(self, field: str, phrases: Iterable[Phrase], weight: float = 1.0) -> list[Json]:
        """Scores each phrase that the field has by its idf in the bodies of all languages.

        Any word is rare in titles, in anchors, or in a language that few pages are in.
        """
        scores: list[Json] = []
        for phrase in phrases:
            forms = self.forms(phrase)[: self._most_forms]
            found = self.scored(field, forms, weight * self.rarity(phrase))
            scores += found if len(found) < 2 else [{"dis_max": {"queries": found}}]
        return scores

    def scored(self, field: str, forms: Sequence[Terms], idf: float) -> list[Json]:
        """Scores each of the forms that the field has, as if it had this idf."""
        held = self._held(field, forms)
        return [in_field(field, terms, idf / self.idf(field, [terms])) for terms in held]

    def weighed(self, clause: Json) -> Json:
        """Multiplies a clause's score by the page's boost, and scales it to below 1."""
        factor = {"field": "boost", "factor": 1 / self._highest}
        return {"function_score": {"query": clause, "field_value_factor": factor}}

    def _held(self, field: str, forms: Sequence[Terms]) -> list[Terms]:
        frequency = self._words.frequency
        return [terms for terms in forms if all(frequency(field, it).pages for it in terms)]


class Matching:
    """Builds the queries of one search of whole pages. With ``partial``, any word will do."""

    def __init__(self, scoring: Scoring, *, partial: bool) -> None:
        self._scoring = scoring
        self._parsed = parsed = scoring.parsed
        required = parsed.phrases if partial else parsed.wanted
        optional = parsed.alternatives if partial else ()
        # A page must have one phrase of each group.
        self._groups = [(phrase,) for phrase in required] + ([optional] if optional else [])
        self._own = [any_of(scoring.found("body", it) for it in group) for group in self._groups]
        self._excluded = [scoring.found("body", phrase) for phrase in parsed.excluded]
        if parsed.signed_title:
            spared = titled(parsed.signed_title)
            self._excluded = [{"bool": {"filter": any_of(self._excluded), "must_not": spared}}]
        self._excluded += scoring.ruled_out
        self._in_order = () if partial else parsed.in_order
        self.wanted = (*required, *optional)

    @property
    def is_narrowed(self) -> bool:
        """Whether filters, quotes or exclusions rule any page out."""
        return bool(self._scoring.filters or self._excluded or self._parsed.phrases)

    def tiers(self) -> Json:
        """Matches pages with the query as their title, with its words, or only linked by them.

        A score is that tier, from 3 to 0, plus a fraction for BM25.
        """
        if self._parsed.matches_nothing:
            return _NONE
        scoring = self._scoring
        keys = ((self._parsed.title, 1), (self._parsed.signed_title, 2))
        named = [points(titled(key), worth) for key, worth in keys if key]
        extra = scoring.scores("title_terms", self.wanted, TITLE_WEIGHT)
        extra += scoring.scores("body", self._parsed.fillers)
        if self._in_order:
            extra.append(points(scoring.found("body", self._in_order), scoring.in_order_bonus))
        tier = {
            "must": [points(PAGES, 1)],
            "filter": self._own,
            "should": [*named, scoring.weighed(any_of(extra))],
        }
        weights = {"body": 1.0, "anchors": ANCHOR_WEIGHT, "echoes": ECHO_WEIGHT}
        found = [any_of(self._scores(weights, group)) for group in self._groups]
        words = scoring.weighed({"bool": {"must": found or [PAGES]}})
        return self._narrowed(must=[words], should=[{"bool": tier}])

    def own_words(self) -> Json:
        """Matches pages by their title and text alone."""
        return self._narrowed(must=self._own or [PAGES])

    def allowed(self) -> Json:
        """Matches the pages that pass the filters, quotes and exclusions, whatever their words."""
        quoted = [self._scoring.found("body", phrase) for phrase in self._parsed.phrases]
        return self._narrowed(must=[PAGES, *quoted])

    def any_words(self) -> Json:
        """Matches the allowed pages with any of the words, and scores by their text."""
        return within(any_of(self._scoring.scores("body", self._parsed.loose)), self.allowed())

    def weighing(self) -> Json:
        """Matches the allowed pages, and scores by whatever words they have."""
        weights = {"body": 1.0, "title_terms": TITLE_WEIGHT, "echoes": ECHO_WEIGHT}
        words = self._scoring.weighed(any_of(self._scores(weights, self._parsed.loose)))
        return {"bool": {"filter": self.allowed(), "should": words}}

    def quoting(self) -> Json:
        """Matches the pages that have a long query word for word."""
        return any_of(self._scoring.found("body", phrase) for phrase in self._parsed.quotation)

    def _scores(self, weights: dict[str, float], phrases: Sequence[Phrase]) -> list[Json]:
        return [it for name in weights for it in self._scoring.scores(name, phrases, weights[name])]

    def _narrowed(self, **clauses: list[Json]) -> Json:
        return {"bool": clauses | {"filter": self._scoring.filters, "must_not": self._excluded}}


def _filters(query: Query) -> list[Json]:
    named = (
        ("subtopic_key", subtopic_key, query.subtopic),
        ("first_subtopic", str, query.first_subtopic),
        ("hosts", site_key, query.site),
        ("site", site_key, query.exact_site),
        ("language", language_key, query.language),
        ("genre", genre_key, query.genre),
    )
    filters: list[Json] = [{"term": {field: key(value)}} for field, key, value in named if value]
    for bound, day in (("gte", query.since), ("lte", query.until)):
        filters += [{"range": {"day": {bound: day.toordinal()}}}] if day else []
    if query.min_words is not None or query.max_words is not None:
        filters.append({"range": {"length": dict(zip(("gte", "lte"), query.lengths, strict=True))}})
    return filters


def in_field(field: str, terms: Terms, boost: float = 1.0) -> Json:
    return {"match_phrase": {field: {"query": " ".join(terms), "boost": boost}}}


def any_of(clauses: Iterable[Json]) -> Json:
    # With no clause, a bool query would match everything.
    return {"bool": {"should": should}} if (should := list(clauses)) else _NONE


def within(clause: Json, *filters: Json) -> Json:
    return {"bool": {"must": clause, "filter": filters}}


def without(clause: Json, *others: Json) -> Json:
    return {"bool": {"must": clause, "must_not": others}}


def with_ids(page_ids: Iterable[int]) -> Json:
    ids = list(page_ids)
    starts = range(0, len(ids), MOST_HITS)
    return any_of({"terms": {"id": ids[start : start + MOST_HITS]}} for start in starts)


def titled(key: str) -> Json:
    return {"term": {"title_key": key}}


def points(clause: Json, worth: float) -> Json:
    return {"constant_score": {"filter": clause, "boost": worth}}

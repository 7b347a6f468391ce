"""Turns a parsed query into tantivy's queries, built from terms and so free of syntax."""

import math
from collections.abc import Iterable, Sequence
from functools import cache

import tantivy
from tantivy import Occur
from tantivy import Query as Match

from seedcrawl.output.search.contract import Query
from seedcrawl.output.search.documents import (
    ANCHOR_WEIGHT,
    BOOST_PER_LEVEL,
    ECHO_WEIGHT,
    IN_ORDER_WEIGHT,
    TITLE_WEIGHT,
    TOP_LEVEL,
)
from seedcrawl.output.search.embedded.schema import SCHEMA, WEIGHT_SCALE
from seedcrawl.output.search.lexicon import Lexicon, Terms
from seedcrawl.output.search.query import (
    ParsedQuery,
    Phrase,
    genre_key,
    language_key,
    site_key,
    subtopic_key,
)

_MOST_PER_IDF = 2.2  # k1 + 1
_MOST_BOOST = WEIGHT_SCALE * (1 + BOOST_PER_LEVEL * TOP_LEVEL)


class Matching:
    """Builds the queries of one search, with the filters of ``query``.

    With ``partial``, any one of the words will do.
    """

    def __init__(
        self,
        searcher: tantivy.Searcher,
        lexicon: Lexicon,
        parsed: ParsedQuery,
        query: Query,
        *,
        partial: bool,
    ) -> None:
        self._pages_with = cache(searcher.doc_freq)
        self._forms = cache(lexicon.forms)
        self._size = searcher.doc_freq("any", True)
        self._parsed = parsed
        self._all = parsed.phrases if partial else parsed.wanted
        self._any = parsed.alternatives if partial else ()
        self._filters = _filters(query)
        if parsed.sites:
            self._filters.append(_boolean(should=[_filter("hosts", it) for it in parsed.sites]))
        self._excluded = [self._found("body", phrase) for phrase in parsed.excluded]
        if parsed.signed_title:
            spared = [_filter("title_key", parsed.signed_title)]
            self._excluded = [_boolean(should=self._excluded, must_not=spared)]
        self._excluded += (_filter("hosts", site) for site in parsed.excluded_sites)
        self.wanted = (*self._all, *self._any)
        self.marked = (*self.wanted, *parsed.quotation)
        self._in_order = () if partial else parsed.in_order
        self._whole_idf = sum(map(self._rarity, (*self.wanted, *parsed.fillers)))

    @property
    def highest_score(self) -> float:
        """A bound that no page's score reaches."""
        per_idf = _MOST_PER_IDF * (1 + TITLE_WEIGHT + ANCHOR_WEIGHT + ECHO_WEIGHT) + IN_ORDER_WEIGHT
        return per_idf * _MOST_BOOST * (self._whole_idf or 1)

    @property
    def is_narrowed(self) -> bool:
        """Whether filters, quotes or exclusions rule any page out."""
        return bool(self._filters or self._excluded or self._parsed.phrases)

    def tiers(self) -> list[tuple[int, Match]]:
        """Returns a query for each tier of results.

        First come pages with the query as their title, then pages with its words, then pages only
        linked by them. So no links, however many, lift a page over one that has the words itself.
        """
        own, anchors = self._words_in("body"), self._scores("anchors", self.wanted, ANCHOR_WEIGHT)
        echoes = self._scores("echoes", self.wanted, ECHO_WEIGHT)
        evidence = self._scores("title", self.wanted, TITLE_WEIGHT) + anchors + echoes
        evidence += self._scores("body", self._parsed.fillers)
        if self._in_order:
            bonus = IN_ORDER_WEIGHT * self._whole_idf
            evidence.append(self._found("body", self._in_order, bonus))
        tiers = []
        named: list[Match] = []
        for tier, title in ((3, self._parsed.signed_title), (2, self._parsed.title)):
            if title and self._pages_with("title_key", title):
                titled = _filter("title_key", title)
                tiers.append((tier, self._narrowed([titled, *own], evidence, named)))
                named.append(titled)
        tiers.append((1, self._narrowed(own, evidence, named)))
        if anchors:
            either = self._words_in("body", "anchors")
            linked = _boolean(should=anchors)
            tiers.append((0, self._narrowed([linked, *either], echoes, [_boolean(must=own)])))
        return tiers

    def own_words(self) -> Match:
        """Matches and scores by the title and text alone."""
        return self._narrowed(self._words_in("body"))

    def allowed(self) -> Match:
        """Matches the pages that pass the filters, quotes and exclusions, whatever their words."""
        quoted = [self._found("body", phrase) for phrase in self._parsed.phrases]
        return self._narrowed(quoted or [unscored(Match.all_query())])

    def quoting(self) -> Match | None:
        """Matches the pages that have a long query word for word."""
        return next((self._found("body", phrase) for phrase in self._parsed.quotation), None)

    def any_words(self) -> Match:
        """Matches the allowed pages with any of the words, and scores by their text."""
        words = _boolean(should=self._scores("body", self._parsed.loose))
        return _boolean(must=[words, self.allowed()]) if self.is_narrowed else words

    def weighing(self, pages: Match) -> Match:
        """Matches those of the pages that are allowed, and scores by whatever words they have."""
        weights = {"body": 1.0, "title": TITLE_WEIGHT, "echoes": ECHO_WEIGHT}
        loose = self._parsed.loose
        found = [it for name in weights for it in self._scores(name, loose, weights[name])]
        return _boolean([pages, self.allowed()] if self.is_narrowed else [pages], found)

    def _narrowed(
        self, must: Sequence[Match], should: Sequence[Match] = (), must_not: Sequence[Match] = ()
    ) -> Match:
        return _boolean([*must, *self._filters], should, [*must_not, *self._excluded])

    def _words_in(self, body: str, *others: str) -> list[Match]:
        """Requires the words in any of these fields, of which only the body scores."""

        def any_of(phrases: Sequence[Phrase]) -> Match:
            found = [self._found(field, phrase) for field in others for phrase in phrases]
            return _either(self._scores(body, phrases) + found)

        required = [any_of([phrase]) for phrase in self._all]
        return required + ([any_of(self._any)] if self._any else []) or [Match.all_query()]

    def _found(self, field: str, phrase: Phrase, points: float = 0.0) -> Match:
        forms = [_phrase(field, terms) for terms in self._forms_in(field, phrase)]
        return Match.const_score_query(_either(forms), points)

    def _scores(self, field: str, phrases: Iterable[Phrase], weight: float = 1.0) -> list[Match]:
        """Scores each phrase that the field has by its idf in the bodies of all languages.

        Any word is rare in titles, in anchors, or in a language that few pages are in.
        """
        scores = []
        for phrase in phrases:
            forms = [
                _boosted(
                    _phrase(field, terms), weight * self._rarity(phrase) / self._idf(field, [terms])
                )
                for terms in self._forms_in(field, phrase)
            ]
            scores += forms if len(forms) < 2 else [Match.disjunction_max_query(forms)]
        return scores

    def _forms_in(self, field: str, phrase: Phrase) -> list[Terms]:
        forms = self._forms(phrase)
        return [terms for terms in forms if all(self._pages_with(field, it) for it in terms)]

    def _rarity(self, phrase: Phrase) -> float:
        return self._idf("body", self._forms(phrase))

    def _idf(self, field: str, forms: Sequence[Terms]) -> float:
        """Returns the idf of the forms together. That of one is as tantivy computes it."""
        counts = (
            min(self._size, sum(self._pages_with(field, term) for term in set(terms)))
            for terms in zip(*forms, strict=True)
        )
        return sum(math.log((self._size + 1) / (count + 0.5)) for count in counts)


def any_tier(tiers: Iterable[tuple[int, Match]]) -> Match:
    return _boolean(should=[match for _, match in tiers])


def with_ids(ids: Sequence[int]) -> Match:
    return unscored(Match.term_set_query(SCHEMA, "id", ids))


def among(match: Match, ids: Sequence[int]) -> Match:
    return _boolean(must=[with_ids(ids), match])


def without_ids(match: Match, ids: Sequence[int]) -> Match:
    return _boolean(must=[match], must_not=[with_ids(ids)])


def like(terms: Iterable[str]) -> Match:
    return _boolean(should=[_phrase("body", (term,)) for term in terms])


def with_all(phrases: Iterable[Sequence[Terms]]) -> Match:
    """Matches the pages that have some form of every phrase."""
    required = [_either([_phrase("body", terms) for terms in forms]) for forms in phrases]
    return _boolean(must=required or [Match.all_query()])


def _filters(query: Query) -> list[Match]:
    named = (
        ("subtopic_key", subtopic_key, query.subtopic),
        ("first_subtopic", str, query.first_subtopic),
        ("hosts", site_key, query.site),
        ("site", site_key, query.exact_site),
        ("language", language_key, query.language),
        ("genre", genre_key, query.genre),
    )
    filters = [_filter(field, key(value)) for field, key, value in named if value]
    if query.since or query.until:
        first, last = (day.toordinal() if day else None for day in (query.since, query.until))
        days = Match.range_query(SCHEMA, "day", tantivy.FieldType.Integer, first, last)
        filters.append(unscored(days))
    if query.min_words is not None or query.max_words is not None:
        lengths = Match.range_query(SCHEMA, "length", tantivy.FieldType.Integer, *query.lengths)
        filters.append(unscored(lengths))
    if query.hidden:
        filters.append(without_ids(unscored(Match.all_query()), query.hidden))
    return filters


def _filter(field: str, value: str) -> Match:
    return unscored(Match.term_query(SCHEMA, field, value, "basic"))


def unscored(match: Match) -> Match:
    return Match.const_score_query(match, 0.0)


def _boosted(match: Match, factor: float) -> Match:
    return match if factor == 1 else Match.boost_query(match, factor)


def _phrase(field: str, terms: Terms) -> Match:
    if len(terms) == 1:
        return Match.term_query(SCHEMA, field, terms[0], "freq")
    return Match.phrase_query(SCHEMA, field, list(terms))


def _either(matches: Sequence[Match]) -> Match:
    return matches[0] if len(matches) == 1 else _boolean(should=matches)


def _boolean(
    must: Sequence[Match] = (), should: Sequence[Match] = (), must_not: Sequence[Match] = ()
) -> Match:
    groups = ((Occur.Must, must), (Occur.Should, should), (Occur.MustNot, must_not))
    return Match.boolean_query([(occur, match) for occur, group in groups for match in group])

"""Decides when a search by keywords also takes pages that have only some of the words."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from seedcrawl.output.search.contract import Query, Results
from seedcrawl.output.search.query import ParsedQuery

_FEW_HITS = 10
_WORDS_OF_A_SENTENCE = 4


class KeywordSearch(Protocol):
    def __call__(self, query: Query, *, partial: bool) -> Results:
        """Ranks by keywords. With ``partial``, any one of the words will do."""


def widened(
    query: Query, parsed: ParsedQuery, search: KeywordSearch, has_all_words: Callable[[], bool]
) -> Results:
    """Returns the pages with all the words, or those with any if no page has them all.

    Few pages have every word of a sentence, and more than those answer it, so the others follow.
    """
    results = search(query, partial=False)
    if not parsed.alternatives:
        return results
    if not (any(hit.score >= 1 for hit in results.hits) or has_all_words()):
        return search(query, partial=True)
    is_sentence = parsed.is_question or (
        parsed.fillers and len(parsed.words) >= _WORDS_OF_A_SENTENCE
    )
    if not is_sentence or results.total >= _FEW_HITS or query.ranking == "tfidf":
        return results
    # A filter must not widen a search, or a facet's count would not be what choosing it gives.
    unfiltered = Query(query.text, limit=0, ranking=query.ranking)
    if query.has_filters and search(unfiltered, partial=False).total >= _FEW_HITS:
        return results
    end = query.offset + query.limit
    first = search(replace(query, offset=0, limit=_FEW_HITS), partial=False).hits
    found = {hit.url: hit for hit in first if hit.score >= 1}
    wider = search(replace(query, offset=0, limit=end), partial=True)
    for hit in wider.hits:
        found.setdefault(hit.url, replace(hit, score=hit.score / (1 + hit.score)))
    return replace(wider, hits=tuple(found.values())[query.offset : end], partial=False)

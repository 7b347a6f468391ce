"""Ranks pages by keywords and meaning together.

Keywords and vectors each nominate some pages. Every nominee is then scored by both, so that the
order depends little on which of them found it.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from seedcrawl.analysis.topics.judgement import Floats
from seedcrawl.output.search.contract import Query
from seedcrawl.output.search.documents import HUB_FACTOR
from seedcrawl.output.search.lexicon import Lexicon
from seedcrawl.output.search.meaning.reading import Closeness, Model, Vectors
from seedcrawl.output.search.query import ParsedQuery

NOMINEES = 50
# With so few pages left by the filters, all are compared.
_FEW_PAGES = 500
_MOST_NOMINEES = 2_000

# Beside BM25 as a share of the best, whose weight is 1.
_MEANING_WEIGHT = 2.0
_FEEDBACK_WEIGHT = 2.0
_ALL_WORDS_WEIGHT = 1.0
# Pages like the leaders are on a question's subject, but need not hold its answer.
_FEEDBACK_WEIGHT_FOR_A_QUESTION = 1.0
# Many pages mention an answer in passing. The page that is about it says so at its start.
_OPENINGS_SHARE_FOR_A_QUESTION = 0.3
# A page this far behind the best has a third of its say in the feedback.
_FEEDBACK_REACH = 0.15
# Words picked from a page mean little as a sentence. As the best cosine goes from the first value
# to the second, trust passes from having all the words to meaning.
_UNSURE, _SURE = 0.55, 0.75
_LEAST_TRUST = 0.1
# Hits are weak below the first cosine, or below the second if no page has all the words.
_WEAK, _WEAK_WITHOUT_THE_WORDS = 0.42, 0.48
# Among few pages none is near by chance, so from the second size to the first the bars are lowered.
_SMALL, _LARGE = 50, 500
_LEEWAY_IF_SMALL = 0.08
# The best of a page's passages is about this much nearer than its opening.
_GAIN_OF_PASSAGES = 0.08
_LEAST_COSINE_OF_AN_ANSWER = 0.35
# A page without all the words must be this near, and not far behind the nearest.
_LEAST_COSINE = 0.25
_LEAST_SHARE_OF_THE_NEAREST = 0.75
_HIGHEST = 1 + _MEANING_WEIGHT + _FEEDBACK_WEIGHT + _ALL_WORDS_WEIGHT


class Candidate(NamedTuple):
    """What keywords say of a page.

    ``score`` is BM25 with links. ``tier`` is 2 or 3 for a page with the query as its title, 1 for
    one with all its words, and else 0. ``is_quoted`` says that it has the query word for word.
    """

    id: int
    score: float
    tier: int
    is_quoted: bool
    is_hub: bool


class Keywords(Protocol):
    """One query on a back end's index. No page that it gives fails a filter, quote or exclusion."""

    def nominate(self, limit: int) -> list[int]:
        """Returns the best pages with all the words and the best with any, ``limit`` of each."""

    def allowed(self, limit: int) -> tuple[float, list[int] | None]:
        """Returns the share of pages that are allowed, and their ids if no more than ``limit``."""

    def weigh(self, page_ids: Sequence[int]) -> list[Candidate]:
        """Scores those of the pages that are allowed, even if they have none of the words."""


class Ranked(NamedTuple):
    """A hit. Its score is from 1 to 2, or above for an exact title. ``passage`` is the answer."""

    id: int
    score: float
    passage: int | None


class Fused(NamedTuple):
    """The best pages in order. They are ``weak`` if none seems to be about the query."""

    pages: list[Ranked]
    weak: bool
    has_all_words: bool


def goes_by_meaning(query: Query, parsed: ParsedQuery, lexicon: Lexicon, model: Model) -> bool:
    """Whether meaning has a say. One word that pages have, or quotes alone, ask for just those."""
    if query.ranking != "hybrid" or not parsed.words or not model.can_read(parsed.language):
        return False
    is_one_word = len(parsed.loose) == 1 and not parsed.fillers
    return not (is_one_word and lexicon.forms(parsed.words[0]))


def rank(
    keywords: Keywords,
    vectors: Vectors,
    query: Floats,
    *,
    is_question: bool = False,
    size: int = _LARGE,
) -> Fused:
    """Returns the head of the results. Other pages with all the words follow it, by BM25.

    ``size`` is the number of pages in the index.
    """
    nominees = keywords.nominate(NOMINEES)
    share, near = keywords.allowed(_FEW_PAGES)
    if near is None:
        near = vectors.nearest(query, min(_MOST_NOMINEES, math.ceil(NOMINEES / share)))
    candidates = keywords.weigh(list(dict.fromkeys([*nominees, *near])))
    closeness = vectors.closeness(query, [each.id for each in candidates])
    return fuse(candidates, closeness, is_question=is_question, size=size)


def narrowed(unfiltered: Fused, keywords: Keywords, *, has_matches: bool) -> Fused | None:
    """Returns the pages that pass the filters, so that a facet's count is what choosing it gives.

    It is None if none does, unless keywords have matches of their own to follow.
    """
    ids = [page.id for page in unfiltered.pages]
    allowed = {each.id for each in keywords.weigh(ids)} if ids else set()
    pages = [page for page in unfiltered.pages if page.id in allowed]
    return unfiltered._replace(pages=pages) if pages or has_matches else None


def fuse(
    candidates: Sequence[Candidate],
    closeness: Mapping[int, Closeness],
    *,
    is_question: bool = False,
    size: int = _LARGE,
) -> Fused:
    """Orders candidates. One without a vector is taken to be as near as the others are."""
    nearest = max((each.cosine for each in closeness.values()), default=0.0)
    bar = max(_LEAST_COSINE, _LEAST_SHARE_OF_THE_NEAREST * nearest)
    some_have_all = any(each.tier for each in candidates)
    # An answer seldom repeats every word of its question, and a page that does may be by chance.
    some_words_will_do = is_question or not some_have_all
    candidates = [
        each
        for each in sorted(candidates)
        if each.tier
        or (each.score and some_words_will_do)
        or (each.id in closeness and closeness[each.id].cosine >= bar)
    ]
    if not candidates:
        return Fused([], weak=False, has_all_words=False)
    near = [closeness.get(each.id) for each in candidates]
    trust = float(np.interp(nearest, (_UNSURE, _SURE), (_LEAST_TRUST, 1)))
    if is_question:
        read_in_full = sum(each.passage is not None for each in near if each) / len(near)
        feedback = _FEEDBACK_WEIGHT_FOR_A_QUESTION * read_in_full
        scores = _scores(candidates, near, 1, feedback, _OPENINGS_SHARE_FOR_A_QUESTION)
    else:
        scores = _scores(candidates, near, trust if some_have_all else 1, _FEEDBACK_WEIGHT)
    pages = []
    for each, close, score in zip(candidates, near, scores.tolist(), strict=True):
        shows_words = each.is_quoted or (
            each.tier and close and close.cosine < _LEAST_COSINE_OF_AN_ANSWER
        )
        passage = close.passage if close and not shows_words else None
        place = ((each.is_quoted and not each.is_hub) + max(0, score) / _HIGHEST) / 2
        pages.append(Ranked(each.id, max(1, each.tier) + place, passage))
    weak = _is_weak(candidates, closeness, size)
    return Fused(sorted(pages, key=lambda page: -page.score), weak, some_have_all)


def _is_weak(
    candidates: Sequence[Candidate], closeness: Mapping[int, Closeness], size: int
) -> bool:
    if not closeness or any(each.tier > 1 or each.is_quoted for each in candidates):
        return False
    nearest = max(it.cosine + _GAIN_OF_PASSAGES * (it.passage is None) for it in closeness.values())
    nearest += float(np.interp(size, (_SMALL, _LARGE), (_LEEWAY_IF_SMALL, 0)))
    return nearest < (_WEAK if any(each.tier for each in candidates) else _WEAK_WITHOUT_THE_WORDS)


def _scores(
    candidates: Sequence[Candidate],
    near: Sequence[Closeness | None],
    trust: float,
    feedback: float,
    openings_share: float = 0.0,
) -> Floats:
    words = np.array([each.score for each in candidates], np.float32)
    scores: Floats = words / max(float(words.max()), 1e-9)
    scores += (1 - trust) * _ALL_WORDS_WEIGHT * np.array([each.tier > 0 for each in candidates])
    if not (known := [each for each in near if each]):
        return scores
    has_vector = np.array([each is not None for each in near])
    standing = np.where([each.is_hub for each in candidates], HUB_FACTOR, 1)

    def add(weight: float, cosines: Floats) -> None:
        filled = np.full(len(near), cosines.mean())
        filled[has_vector] = cosines
        scores[:] += trust * weight * standing * filled

    best, openings = np.array([(each.cosine, each.opening) for each in known]).T
    add(_MEANING_WEIGHT, (1 - openings_share) * best + openings_share * openings)
    # Pages that answer a query resemble each other, so nearness to the leaders counts too.
    wholes = np.array([each.whole for each in known])
    say = np.exp((scores[has_vector] - scores[has_vector].max()) / _FEEDBACK_REACH)
    add(feedback, np.einsum("ij,j->i", wholes, say @ wholes / say.sum()))
    return scores

"""Which of a passage's repeated words look inserted. Each way of stuffing leaves its own shape."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

_SMALL_VOCABULARY = 38
_MOST_KEYWORDS = 80
_FEWEST_TOPIC_WORDS = 4
_STEP = 2.5
_PROSE_NEUTRAL_SHARE = 0.15
_MOST_USED = 20
_MOST_USED_SHARE = 0.31


class Tally(NamedTuple):
    """``ranked`` has the possible keywords, most used first. ``running`` text has long lines."""

    words: Sequence[str]
    counts: Mapping[str, int]
    ranked: Sequence[str]
    neutral: frozenset[str]
    running: bool

    def uses(self, words: Iterable[str]) -> int:
        return sum(map(self.counts.__getitem__, words))

    def share(self, words: Iterable[str]) -> float:
        return self.uses(words) / len(self.words)


def keyword_sets(tally: Tally, topic_words: frozenset[str]) -> Iterator[tuple[Sequence[str], bool]]:
    """Each set comes with whether it is blatant: a real page's tables seldom have that shape."""
    topical = [word for word in tally.ranked if word in topic_words]
    if len(topical) >= _FEWEST_TOPIC_WORDS:
        yield topical, True
    yield _whole_vocabulary(tally), True
    # Lists and tables repeat their headings, so more is asked of them.
    if tally.running:
        keywords = _far_above_the_rest(tally)
        yield keywords, tally.share(keywords) >= 0.5
        yield _crowding_out_prose(tally), False
    keywords = _in_set_phrases(tally)
    yield keywords, tally.share(keywords) >= 0.9


def _whole_vocabulary(tally: Tally) -> Sequence[str]:
    """A small stock of words is nearly all there is."""
    if tally.share(tally.ranked) < 0.6:
        return ()
    counts = [count for word, count in tally.counts.items() if word not in tally.neutral]
    uses = sum(counts)
    if len(counts) <= min(_SMALL_VOCABULARY, uses / 5) and tally.share(tally.ranked) >= 0.85:
        return tally.ranked
    # A short text hides its stock. This one would give random draws as many repeats.
    stock = uses * (uses - 1) / max(1, sum(count * (count - 1) for count in counts))
    small = stock <= min(_SMALL_VOCABULARY, uses / 2.5)
    return tally.ranked if small and len(counts) <= min(45, 1.5 * stock + 2) else ()


def _far_above_the_rest(tally: Tally) -> Sequence[str]:
    """In writing, frequencies fall smoothly with rank. Inserted keywords leave a step."""
    counts = [tally.counts[word] for word in tally.ranked] + [1] * _SMALL_VOCABULARY
    for size in range(min(len(tally.ranked), _SMALL_VOCABULARY), 0, -1):
        if counts[size - 1] >= _STEP * counts[size + size // 8] + 2:
            keywords = tally.ranked[:size]
            # One or two words may simply be the subject.
            return keywords if size > 2 or tally.share(keywords) >= 0.45 else ()
    return ()


def _crowding_out_prose(tally: Tally) -> Sequence[str]:
    """Sentences in which a few words take more room than any subject needs."""
    keywords = [word for word in tally.ranked[:_MOST_USED] if tally.counts[word] >= 4]
    if tally.share(keywords) < _MOST_USED_SHARE:
        return ()
    prose = tally.share(tally.neutral.intersection(tally.counts)) >= _PROSE_NEUTRAL_SHARE
    return keywords if prose else ()


def _in_set_phrases(tally: Tally) -> Sequence[str]:
    """Repeated words fill the text and keep the same neighbours, as random words don't."""
    keywords = tally.ranked[:_MOST_KEYWORDS]
    if tally.share(keywords) < (0.35 if tally.running else 0.75):
        return ()
    counts = {word: tally.counts[word] for word in keywords}
    bound = [
        together
        for (first, second), together in Counter(pairwise(tally.words)).items()
        if together > 2
        and first in counts
        and second in counts
        and first != second
        and together >= 0.7 * min(counts[first], counts[second])
        and together >= 0.3 * max(counts[first], counts[second])
    ]
    return keywords if len(bound) >= 4 and sum(bound) >= 0.15 * tally.uses(keywords) else ()

"""The words of a passage, as the checks for stuffing count them."""

import re
from collections import deque
from collections.abc import Sequence
from functools import lru_cache

from seedcrawl.topics.stop_words import ENGLISH, stop_words

SALES_WORDS = frozenset(("best", "buy", "cheap", "deals", "discount", "free", "online", "top"))

_SEPARATORS = ",.;!?|·•–—，。、；！？।"
_DIGITS = re.compile(r"\d+")
_REPEATED_RUN = 8
_PLACEHOLDERS = """
    lorem ipsum dolor sit amet consectetur adipiscing adipisicing elit sed eiusmod tempor incididunt
    labore dolore magna aliqua enim minim veniam quis nostrud exercitation ullamco laboris nisi
    aliquip commodo consequat duis aute irure reprehenderit voluptate velit esse cillum fugiat nulla
    pariatur excepteur sint occaecat cupidatat non proident sunt culpa qui officia deserunt mollit
    anim est laborum blah filler padding placeholder word text test foo bar baz link page site item
    true false null none
"""


def split_words(text: str) -> list[str]:
    """Brackets, quotes and operators stay on their words, which keeps code from being keywords."""
    text = text.lower()
    for separator in _SEPARATORS:
        if separator in text:
            text = text.replace(separator, " ")
    return text.split()


@lru_cache(maxsize=64)
def neutral_words(language: str | None) -> frozenset[str]:
    """Stop words and placeholder text, which nobody searches for."""
    return stop_words(language or ENGLISH).union(_PLACEHOLDERS.split()) - SALES_WORDS


def could_be_keyword(word: str) -> bool:
    if word.isascii():
        return len(word) > 2 and word.replace("-", "", 1).isalpha() and word[0] != "-"
    # Marks are not letters, and some scripts have them in most words.
    return len(word) > (1 if word[0] >= "\u3040" else 2) and word[0].isalpha()


def without_repeated_runs(words: Sequence[str]) -> list[str]:
    """Say each long run of words once, whatever its numbers: templates and refrains repeat so."""
    shapes = _DIGITS.sub("0", " ".join(words)).split()
    seen: set[tuple[str, ...]] = set()
    run: deque[str] = deque(maxlen=_REPEATED_RUN)
    repeated = [False] * len(words)
    for end, shape in enumerate(shapes, 1):
        run.append(shape)
        if (key := tuple(run)) in seen:
            repeated[end - _REPEATED_RUN : end] = [True] * _REPEATED_RUN
        seen.add(key)
    return [word for word, again in zip(words, repeated, strict=True) if not again]

"""Acronyms that a text defines, as in "photovoltaic (PV)" or "PV (photovoltaic)"."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from seedcrawl.drafting.terms import phrase_key
from seedcrawl.topics.stop_words import VAGUE_ALONE, stop_words
from seedcrawl.topics.vectors import WordVectors

_BRACKETS = re.compile(r"\(([^()]{2,100})\)")
_WORDS_AT_END = re.compile(r"(?:[\w'’&/-]|\s(?!\s*\n))*")
_ASIDE = re.compile(r"^(?:or|abbreviated(?: as)?|short for)\s+|[,;].*", re.DOTALL)
_WORD = re.compile(r"\w+")
_QUOTES = "\"“”«»*' \n"
_LOOK_BACK = 120
_UNRELATED = 0.15  # The cosine below which the model knows the letters as something else.
# Spelt by many acronyms, and too easily missing from a few documents.
_EVERYDAY = re.compile(
    "aids?|air|ant|arm|art|bar|bat|bus|cap|car|care|cart|cat|cop|core|crew|dog|ear|era|fast|fat"
    "|gas|hat|ice|lab|lamp|led|mad|map|pan|pet|pie|pin|pop|rag|raid|ram|rat|rest|rip|sad|safe"
    "|salt|sat|sea|smart|soap|spa|star|stem|step|sun|swift|tap|war|win"
)


class Acronyms:
    """The acronyms of some texts. One defined in two ways takes its commonest meaning."""

    def __init__(self, texts: Sequence[str], language: str, vectors: WordVectors | None) -> None:
        meanings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._words: Counter[str] = Counter()
        for text in texts:
            self._words.update(_WORD.findall(text))
            for short, long in _definitions(text):
                meanings[short][long] += 1
        self.long_forms = {short: found.most_common(1)[0][0] for short, found in meanings.items()}
        self._stops = stop_words(language) | VAGUE_ALONE
        self._vectors = vectors

    def count(self, text: str) -> Counter[str]:
        """The mentions of each acronym, in its own letter case."""
        if not self.long_forms:
            return Counter()
        known = self.long_forms
        words = (word if word in known else word.removesuffix("s") for word in _WORD.findall(text))
        return Counter(word for word in words if word in known)

    def is_ordinary_word(self, short: str) -> bool:
        """Matching ignores case, so "WHO" as a phrase would match every "who"."""
        lowered = short.lower()
        if lowered in self._stops or _EVERYDAY.fullmatch(lowered):
            return True
        if self._words[lowered] > self._words[short] / 2:
            return True
        if self._vectors is None or len(short) < 4 or len(self._vectors.tokenize([short])[0]) > 1:
            return False
        as_word, as_meant = self._vectors.embed([short, self.long_forms[short]])
        return float(as_word @ as_meant) < _UNRELATED


def _definitions(text: str) -> Iterator[tuple[str, str]]:
    for brackets in _BRACKETS.finditer(text):
        inside = _ASIDE.sub("", brackets[1].strip()).strip(_QUOTES)
        before = text[max(0, brackets.start() - _LOOK_BACK) : brackets.start()]
        if before[-1:].isalnum():  # A call, as in "select(SQL)".
            continue
        backwards = _WORDS_AT_END.match(before.rstrip(_QUOTES)[::-1])
        words = backwards[0][::-1].split() if backwards else []
        if (short := _as_acronym(inside)) and (long := _long_form(short, words)):
            yield short, long
        elif words and (short := _as_acronym(words[-1])):
            long = _long_form(short, inside.split())
            if long and long == " ".join(inside.split()):
                yield short, long


def _as_acronym(word: str) -> str | None:
    word = word[:-1] if word.endswith("s") and word[:-1].isupper() else word
    capitals = sum(map(str.isupper, word))
    fits = word.isalnum() and len(word) <= 10 and capitals >= max(2, len(word) / 2)
    return word if fits else None


def _long_form(short: str, words: Sequence[str]) -> str | None:
    """The last words that spell the acronym: by initials, or else as Schwartz and Hearst do."""
    letters = short.lower()
    endings = [words[-count:] for count in range(1, min(len(words), 2 * len(short)) + 1)]
    for spells in (_has_initials, _has_letters):
        for ending in endings:
            long = " ".join(ending)
            starts_right = long.lower()[0] == letters[0] and len(long) > len(short) + 2
            repeats = letters in phrase_key(long).split() or ending[0].lower().startswith(letters)
            if starts_right and spells(letters, long) and (spells is _has_initials or not repeats):
                return long
    return None


def _has_initials(letters: str, long: str) -> bool:
    words = re.split(r"[\s/-]+", long.lower())
    longer = [word for word in words if len(word) > 3 or word is words[0] or word is words[-1]]
    return any("".join(word[:1] for word in kept) == letters for kept in (words, longer))


def _has_letters(letters: str, long: str) -> bool:
    words = long.lower().split()
    remaining = iter(long.lower())
    # Each word but a small one gives a letter, or any clause would spell something.
    all_used = all(word[0] in letters for word in words if len(word) > 3)
    fits = len(words) <= len(letters) + 1 and words[-1][0] in letters
    return fits and all_used and all(letter in remaining for letter in letters)

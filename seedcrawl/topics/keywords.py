"""Finding a topic's phrases in text, as whole words."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han, and Hangul, whose particles join the word.
UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]"
)
# To `re`, combining marks such as the vowels of Indic scripts are not word characters.
_LETTER = "(?:[^\\W_]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_JOINER = "[\\s_\u2010-\u2015-]"
_CAMEL_HASHTAG = re.compile(r"#(\w+[A-Z0-9]\w*)")
_CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z])")
_QUOTES = "\"'“”‘’«» "


class KeywordMatcher:
    """Matches phrases in any letter case, singular or plural, and inside hashtags."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self.phrases = tuple(phrases)
        self._searches = [_compile(phrase) for phrase in self.phrases]

    def matches(self, text: str) -> bool:
        """Whether any phrase occurs in the text."""
        text = _fold(_spell_out_hashtags(text))
        # The substring test rules out nearly every text at a fraction of a pattern's cost.
        for needle, pattern in self._searches:  # noqa: SIM110 - any() takes twice as long
            if needle in text and pattern.search(text):
                return True
        return False

    def find_all(self, texts: Sequence[str]) -> Iterator[tuple[int, int]]:
        """The index of the text and of the phrase, for every occurrence."""
        folded = [_fold(_spell_out_hashtags(text)) for text in texts]
        starts = list(accumulate(len(text) + 1 for text in folded))
        joined = "\0".join(folded)  # One search for each phrase, however many texts there are.
        for phrase, (needle, pattern) in enumerate(self._searches):
            if needle in joined:
                for match in pattern.finditer(joined):
                    yield bisect_right(starts, match.start()), phrase


def _spell_out_hashtags(text: str) -> str:
    if "#" not in text:
        return text
    return _CAMEL_HASHTAG.sub(lambda tag: f"{_CAMEL_JOINT.sub(' ', tag[1])} {tag[0]}", text)


def _fold(text: str) -> str:
    """Fold case, width and -isation, and make each character of an unspaced script a word."""
    if text.isascii():
        text = text.lower()
    else:
        text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
        text = UNSPACED.sub(r" \g<0> ", text)
    return text.replace("isation", "ization")


def _compile(phrase: str) -> tuple[str, re.Pattern[str]]:
    """A substring of every match, and the pattern that confirms one."""
    folded = _fold(phrase).strip(_QUOTES)
    words = [word for word in re.split(_JOINER, folded) if word]
    if not words:
        return "\0", re.compile("(?!)")
    forms = _singular_and_plural(words[-1])
    stem = min(forms, key=len)
    if not all(form.startswith(stem) for form in forms):  # "city" and "cities"
        stem = stem[:-1]
    literals = [*words[:-1], stem]
    first, *rest = map(re.escape, literals)
    # The pattern opens with a literal, and looks back for the boundary, so `re` can skip ahead.
    pattern = first + (f"(?<!{_LETTER}{first})" if folded[0].isalnum() else "")
    if rest and " " in folded:
        # "solar power" runs together only in a hashtag; "zero-day" may anywhere.
        pattern += f"(?:{_JOINER}+|(?<=#{first}))"
    elif rest:
        pattern += f"{_JOINER}*"
    pattern += f"{_JOINER}*".join(rest)
    pattern += f"(?:{'|'.join(re.escape(form[len(stem) :]) for form in forms)})"
    if re.match(_LETTER, folded[-1]):
        pattern += rf"(?!{_LETTER}|\+\+|#(?!\w))"  # "c" is neither "c++" nor "c#".
    return max(literals, key=len), re.compile(pattern)


def _singular_and_plural(word: str) -> list[str]:
    if len(word) < 3 or not (word.isascii() and word.isalpha()):
        return [word]
    if word.endswith(("ss", "us", "is", "x", "z", "ch", "sh", "o")):
        return [word, word + "es", word + "s"]
    if word.endswith("y") and word[-2] not in "aeiou":
        return [word, word[:-1] + "ies"]
    if not word.endswith("s"):
        return [word, word + "s"]
    if len(word) <= 4:  # "news", "aids" and "ios" are not plurals.
        return [word, word + "es"]
    if word.endswith("ies"):
        return [word, word[:-1], word[:-3] + "y"]
    if word.endswith(("sses", "uses", "xes", "ches", "shes", "oes")):
        return [word, word[:-1], word[:-2]]
    return [word, word[:-1]]

"""Finds a page's language: that of its text where that is clear, else the one it declares."""

import re
import threading

from seedcrawl.extract.metadata.language_detector import load_detector

_TAG = re.compile(r"\s*([A-Za-z]{2,3})(?![A-Za-z])[^,]*")
_NO_LANGUAGE = ("und", "mul", "mis", "zxx")
_WORD = re.compile(r"[^\W\d_]+")
_NOT_LATIN = re.compile(r"[^\W\d_A-Za-z\u00aa-\u02ff\u1e00-\u1eff]")
_MOST_TEXT = 50_000
_SENTENCE = 60
_WINDOWS = 6
_WINDOW = 200
_FEWEST_BYTES = 40
_FEWEST_BYTES_TO_OVERRULE = 100
_SURE = 0.7
_SURE_TO_OVERRULE = 0.9
_SMALL_WORD = 4
_SHARE_OF_SMALL_WORDS = 0.08
_SHARE_OF_ENGLISH = 0.12
_FEWEST_ENGLISH = 3
# Frequent in English, and no common word of another language.
_ENGLISH_WORDS = """
    the and that with this from you your are have has been were which what when where how why they
    their there these those it its not but can would should could about into than our who if other
"""
_ENGLISH = frozenset(_ENGLISH_WORDS.split())
# The detector can't be trusted to tell these apart better than their authors do.
_KIN = ("no nb nn da", "bs hr sr", "id ms in", "he iw yi", "tl fil", "es gl an", "xh zu", "zh yue")
_LOADING = threading.Lock()


def language_of(text: str, *declared: str) -> str | None:
    """Returns the text's ISO 639 code, or None if it is unknown.

    ``declared`` are language tags, the most trusted first. A list of languages says nothing.
    """
    codes = (tag[1].lower() for value in declared if (tag := _TAG.fullmatch(value)))
    code = next((code for code in codes if code not in _NO_LANGUAGE), None)
    sample = _sample(text)
    words = _WORD.findall(sample.lower())
    letters = " ".join(words)
    if len(letters.encode()) < (_FEWEST_BYTES_TO_OVERRULE if code else _FEWEST_BYTES):
        return code
    if letters.isascii() or len(_NOT_LATIN.findall(letters)) < len(letters) / 20:
        if _is_plainly_english(words):
            return "en"
        # The detector has an answer for lists of names and for code too.
        if sum(len(word) <= _SMALL_WORD for word in words) < _SHARE_OF_SMALL_WORDS * len(words):
            return code
    return _detected(sample, code) or code


def _sample(text: str) -> str:
    """Returns pieces from all through the text: of its sentences, if it has enough of them."""
    text = text[:_MOST_TEXT]
    prose = " ".join(line for line in text.split("\n") if len(line) >= _SENTENCE)
    if len(prose) >= 2 * _WINDOW:
        text = prose
    if len(text) > _WINDOWS * _WINDOW:
        step = len(text) // _WINDOWS
        text = " ".join(text[n * step : n * step + _WINDOW] for n in range(_WINDOWS))
    return " ".join(text.split())


def _is_plainly_english(words: list[str]) -> bool:
    """Whether the text is full of English stop words.

    The detector would say the same, but it takes 100 MB and adds 5% to the time of reading a page.
    A crawl of English pages seldom loads it.
    """
    found = [word for word in words if word in _ENGLISH]
    return len(set(found)) >= _FEWEST_ENGLISH and len(found) >= _SHARE_OF_ENGLISH * len(words)


def _detected(sample: str, declared: str | None) -> str | None:
    """The text's language, if the detector is sure enough to be believed."""
    with _LOADING:
        detector = load_detector()
    if detector is None:
        return None
    language: str
    language, confidence = detector.classify(sample)
    if declared is None:
        return language if confidence >= _SURE else None
    is_kin = any({language, declared} <= set(group.split()) for group in _KIN)
    is_unknown = declared not in detector.nb_classes and language != "en"
    return None if is_kin or is_unknown or confidence < _SURE_TO_OVERRULE else language

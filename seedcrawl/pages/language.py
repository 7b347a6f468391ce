"""A page's language: the one it declares, unless that is a template's English."""

import re
from functools import cache

from resiliparse.parse.lang import detect_fast

_SAMPLE = 2500
_TAG = re.compile(r"\s*([A-Za-z]{2,3})(?![A-Za-z])[^,]*")
_NO_LANGUAGE = ("und", "mul", "mis", "zxx")
_LATIN = re.compile(r"[A-Za-z\u00c0-\u024f\u1e00-\u1eff]+")
_WORD = re.compile(r"[^\W\d_]+")
_FEWEST_WORDS = 25
_FEWEST_BYTES = 100
_SHARE_OF_STOP_WORDS = 0.15
# The detector confuses these on short texts, and their scripts don't.
_SCRIPTS = {
    "ja": re.compile(r"[\u3041-\u30fa]"),
    "ko": re.compile(r"[\uac00-\ud7a3]"),
    "zh": re.compile(r"[\u4e00-\u9fff]"),
}


def language_of(text: str, *declared: str) -> str | None:
    """``declared`` are language tags, the most trusted first. A list of languages says nothing."""
    codes = (tag[1].lower() for value in declared if (tag := _TAG.fullmatch(value)))
    code = next((code for code in codes if code not in _NO_LANGUAGE), None)
    # Only English is doubted: it is what templates say when nobody has changed them.
    if code not in (None, "en"):
        return code
    sample = text[:_SAMPLE]
    if foreign := _in_another_script(sample):
        if code is None or len(foreign.encode()) >= _FEWEST_BYTES:
            return _by_script(foreign) or _detect(foreign) or code
        return code
    # A table of contents is mostly dots and numbers.
    detected = _detect(sample) or _detect(" ".join(_WORD.findall(text[: 10 * _SAMPLE])))
    if code is None or (detected and detected != code and _reads_as(sample, detected)):
        return detected
    return code


def _detect(text: str) -> str | None:
    language, _ = detect_fast(text)
    return None if language == "unknown" else language


def _in_another_script(sample: str) -> str:
    """The words that are not in Latin letters, if they are most of the text."""
    size = len(sample.encode())
    if size < 1.25 * len(sample):
        return ""
    rest = _LATIN.sub("", sample)
    letters = sum(len(word.encode()) for word in _WORD.findall(rest))
    return " ".join(rest.split()) if letters > 1.5 * (len(sample) - len(rest)) else ""


def _by_script(text: str) -> str | None:
    found = (code for code, script in _SCRIPTS.items() if len(script.findall(text)) > len(text) / 6)
    return next(found, None)


def _reads_as(sample: str, language: str) -> bool:
    """The detector has an answer for names and code too. A language's small words confirm it."""
    words = _WORD.findall(sample.lower())
    theirs, english = _stop_words(language), _stop_words("en")
    own = sum(word in theirs and word not in english for word in words)
    against = sum(word in english and word not in theirs for word in words)
    return len(words) >= _FEWEST_WORDS and own > max(2 * against, len(words) * _SHARE_OF_STOP_WORDS)


@cache
def _stop_words(language: str) -> frozenset[str]:
    import stopwordsiso

    return frozenset(word for word in stopwordsiso.stopwords(language) if len(word) > 1)

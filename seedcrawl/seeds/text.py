"""The words of a post and the letters of a URL, as the signals compare them."""

import re
from urllib.parse import unquote

from seedcrawl.seeds.links import is_short_link
from seedcrawl.urls import host_of, site_of, url_key

# Every branch opens with a literal and then looks back, which lets `re` skip ahead.
_LINK_OR_HANDLE = re.compile(
    r"RT(?<=^RT) @\S+|https?://\S*|www(?<!\wwww)\.\S+|pic\.twitter\.com/\S+"
    r"|@(?<!\w@)\w+(?:[.@-]\w+)*"
)
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# \w leaves out the vowel signs of Indic scripts, which would cut their words apart.
_WORD = re.compile(r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u0e00-\u0eff]+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_WWW = re.compile(r"^www\d*\.")
_GRAM_LENGTH = 4


def clean_text(text: str) -> str:
    """A post's text without its links, @handles and repost prefix."""
    return " ".join(_LINK_OR_HANDLE.sub(" ", text).split())


def word_set(text: str) -> set[str]:
    """The distinct words, in lower case. Unspaced scripts give pairs of characters."""
    text = text.casefold()
    if text.isascii():
        return set(_WORD.findall(text))
    pairs = {
        run[start : start + 2]
        for run in _UNSPACED_RUN.findall(text)
        for start in range(max(1, len(run) - 1))
    }
    return pairs.union(_WORD.findall(_UNSPACED_RUN.sub(" ", text)))


def url_words(url: str) -> list[str]:
    """What is left of a URL without its scheme, ``www``, suffix, digits and punctuation."""
    if is_short_link(url):
        return []
    host = host_of(url)
    suffix = site_of(host).partition(".")[2]
    name = _WWW.sub("", host).removesuffix(suffix)
    untracked = url_key(url) if "?" in url else url
    rest = unquote(untracked.split("/", 3)[3])
    return _NOT_LETTERS.sub(" ", f"{name} {rest}".casefold()).split()


def clean_url(url: str) -> str:
    """The URL's words, run together."""
    return "".join(url_words(url))


def url_grams(url: str) -> set[str]:
    """The character 4-grams of the cleaned URL. A short link has none."""
    letters = clean_url(url)
    return {letters[end - _GRAM_LENGTH : end] for end in range(_GRAM_LENGTH, len(letters) + 1)}

"""Parses a query's text, which is never refused, and spells its filters as the indexes do."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise

from seedcrawl.core.urls import host_of, web_url
from seedcrawl.output.search.terms import (
    ENGLISH,
    LONGEST_TITLE,
    composed,
    is_unspaced,
    pieces_of,
    title_key,
    words_of,
)

Phrase = tuple[str, ...]
"""One or more words, in lower case, that must stand side by side."""

MOST_TERMS = 200
_LEAST_QUOTED = 4
_QUESTION_WORDS = ("how", "what", "whats", "when", "where", "which", "who", "whom", "whose", "why")
# A quote that is never closed runs to the end.
_PART = re.compile(r'((?<!\S)-(?=[\w"“”]))?(?:["“”]([^"“”]*)["“”]?|([^\s"“”]+))')
_SITE = re.compile(r"(?i)site:(.+)")

_AS_TYPED = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")


@dataclass(frozen=True, kw_only=True)
class ParsedQuery:
    """What a query's text asks for.

    ``words`` were typed without quotes: ``node.js`` is one, of two parts. ``fillers`` were too, but
    no page needs to have them. ``in_order`` is all that is wanted as one phrase, or empty if it
    already is one. ``title`` is the ``title_key`` of a page that is named by the query, and
    ``signed_title`` the key of one whose title has the exclusions too, which is therefore spared
    them. A page must be on one of the ``sites``, if there are any. ``meaning`` is the text for a
    sentence model. With nothing ``wanted``, a query matches every page that is not excluded, unless
    it ``matches_nothing``.
    """

    words: tuple[Phrase, ...]
    fillers: tuple[Phrase, ...] = ()
    language: str = ENGLISH
    phrases: tuple[Phrase, ...]
    excluded: tuple[Phrase, ...]
    sites: tuple[str, ...]
    excluded_sites: tuple[str, ...]
    in_order: Phrase
    title: str
    signed_title: str
    meaning: str
    matches_nothing: bool

    @property
    def wanted(self) -> tuple[Phrase, ...]:
        return (*self.phrases, *self.words)

    @property
    def alternatives(self) -> tuple[Phrase, ...]:
        """The phrases of which any will do if no page has all ``words``, if that finds more."""
        parts = tuple(dict.fromkeys(part for word in self.words for part in _parts(word)))
        return parts if len(parts) > 1 else ()

    @property
    def is_question(self) -> bool:
        """Whether it ends or begins as one. Outside English, any filler may begin one."""
        if self.meaning.endswith(("?", "\N{FULLWIDTH QUESTION MARK}", "\N{ARABIC QUESTION MARK}")):
            return True
        first = self.in_order[:1]
        return first in self.fillers and (self.language != ENGLISH or first[0] in _QUESTION_WORDS)

    @property
    def loose(self) -> tuple[Phrase, ...]:
        """The phrases that each count for a page, whether or not it has the others."""
        return (*self.phrases, *(self.alternatives or self.words))

    @property
    def quotation(self) -> tuple[Phrase, ...]:
        """The whole query as its one phrase, if it is too long to be in a page by chance."""
        return (self.in_order,) if len(self.in_order) >= _LEAST_QUOTED else ()


def parse_query(text: str) -> ParsedQuery:
    """Parses a query with no knowledge of the collection, so it finds no fillers or language."""
    words: list[Phrase] = []
    phrases: list[Phrase] = []
    excluded: list[Phrase] = []
    sites: list[str] = []
    excluded_sites: list[str] = []
    named: list[str] = []
    room = MOST_TERMS
    for minus, quoted, bare in _PART.findall(text):
        if site := _SITE.fullmatch(bare):
            (excluded_sites if minus else sites).append(site_key(site[1].lstrip("*.")))
            room -= 1
        elif phrase := _phrase(quoted or bare)[:room]:
            (excluded if minus else phrases if quoted else words).append(phrase)
            named += [] if minus else [quoted or bare]
            room -= len(phrase)
        if not room:
            break
    return ParsedQuery(
        words=tuple(dict.fromkeys(words)),
        phrases=tuple(dict.fromkeys(phrases)),
        excluded=tuple(dict.fromkeys(excluded)),
        sites=tuple(sites),
        excluded_sites=tuple(excluded_sites),
        in_order=_phrase(" ".join(named))[:MOST_TERMS] if len(named) > 1 else (),
        title=title_key(" ".join(named)),
        signed_title=_signed_key(text) if excluded else "",
        meaning=" ".join(named),
        matches_nothing=room == MOST_TERMS and bool(text.strip()),
    )


def respelled(text: str, spellings: Mapping[str, str]) -> str:
    """Replaces words of a query, but none in quotes, exclusions or ``site:``."""

    def respell(part: re.Match[str]) -> str:
        minus, _, bare = part.groups()
        if minus or not bare or _SITE.fullmatch(bare):
            return part[0]
        return "".join(spellings.get(piece.lower(), piece) for piece in pieces_of(composed(bare)))

    return _PART.sub(respell, text)


def title_keys(title: str) -> list[str]:
    """Returns the keys by which a query names a page with this title."""
    return list(filter(None, (title_key(title), _signed_key(title.translate(_AS_TYPED)))))


def site_key(site: str) -> str:
    """Returns a site, host or URL as it would be among a document's ``hosts``."""
    site = _encodable(site.strip())
    url = web_url(site if "://" in site else f"http://{site}/")
    return host_of(url) if url else site


def genre_key(genre: str) -> str:
    return genre.strip().lower()


def language_key(language: str) -> str:
    return re.split("[-_]", _encodable(language.strip().lower()))[0]


def subtopic_key(subtopic: str) -> str:
    return _encodable(subtopic.strip().casefold())


def _phrase(text: str) -> Phrase:
    return tuple(word.lower() for word in words_of(text))


def _signed_key(text: str) -> str:
    """Returns a key that tells ``ls -la`` from ``ls la``, or nothing if no word has a minus."""
    if "-" not in text or len(text) > LONGEST_TITLE:
        return ""
    parts = [(minus, title_key(quoted or bare)) for minus, quoted, bare in _PART.findall(text)]
    signed = " ".join(minus + key for minus, key in parts if key)
    return signed if "-" in signed else ""


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _parts(word: Phrase) -> list[Phrase]:
    """Splits a run of a script without spaces into pairs, the length of most of its words."""
    parts: list[Phrase] = []
    for unspaced, group in groupby(word, is_unspaced):
        run = tuple(group)
        parts += pairwise(run) if unspaced and len(run) > 2 else [run]
    return parts

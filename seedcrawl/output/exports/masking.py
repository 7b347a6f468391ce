"""Replaces email addresses and phone numbers in text."""

import re
from typing import Any

import phonenumbers
from phonenumbers import Leniency, PhoneNumberMatcher

from seedcrawl.core.urls import host_of, url_id
from seedcrawl.storage.pages import PageRecord

EMAIL, PHONE = "[email]", "[phone]"

Span = tuple[int, int]

_URL_FIELDS = ("url", "duplicate_of", "seed", "redirects_to", "canonical", "license")
_OWN_FIELDS = ("status", "language", "subtopics", "fetched_at", "format", "published", "opt_outs")

# Scripts that are written without spaces run straight into an address, so they are no part of one.
_LETTER = r"0-9A-Za-z\u00c0-\u052f"
_AT = r"(?:@|＠|%40|%2540|[ ]?\\?[\[({][ ]?(?:at|@)[ ]?\\?[\])}][ ]?)"
_DOT = r"(?:\.|[ ]?\\?[\[({][ ]?(?:dot|\.)[ ]?\\?[\])}][ ]?)"
_HAS_AT = re.compile(r"@|＠|%(?:25)?40|[\[({] ?at ?\\?[\])}]", re.IGNORECASE)
_EMAIL = re.compile(
    rf"""(?<![{_LETTER}]) [{_LETTER}] (?:[{_LETTER}_+'-]|\\_|%2B|{_DOT}){{0,63}} {_AT}
    (?:[{_LETTER}-]{{1,63}} {_DOT}){{1,8}}
    (?!(?:png|jpe?g|gif|webp|avif|svg|css|js)\b)    # as in logo@2x.png
    (?:xn--[a-z0-9-]+|[a-z\u0400-\u04ff]{{2,24}})""",
    re.VERBOSE | re.IGNORECASE,
)

_DASHES = r"\-\u2010-\u2015\u2212－"
_DIGITS = re.compile(
    rf"[+＋(（]{{0,2}}\d(?:(?!\. )[ \u00a0\u202f./()（）{_DASHES}]{{0,3}}\d){{6,}}"
)
# Links' addresses and dates.
_OTHER_DIGITS = re.compile(
    rf"""https?://[^\s)]+
    | (?<![\d./{_DASHES}]) (?: \d\d?([./-])\d\d?\1(?:19|20)\d\d | (?:19|20)\d\d([./-])\d\d?\2\d\d? )
      (?![./-]?\d)""",
    re.VERBOSE,
)
_DIALLING_LINK = re.compile(r"(?i)(\btel:|wa\.me/|[?&](?:phone|tel)=)(?:\+|%2B)?\d[\d.-]{5,}\d")
# Also those that no exchange has, since the shape is hardly used for anything else.
_NORTH_AMERICAN = re.compile(
    rf"(?<![\w.{_DASHES}])(?:\+?1[ .{_DASHES}]?)?"
    rf"(?:\(\d{{3}}\)[ {_DASHES}]?\d{{3}}[ .{_DASHES}]|[2-9]\d\d([.{_DASHES}])\d{{3}}\1)"
    rf"\d{{4}}(?![.{_DASHES}]?\d)"
)
_CUE = re.compile(
    r"(?:\b(?:t[eé]l[eé]?(?:phone|fon[oe]?|foon)?|phone|ph|fax|call|dial|mobile?|m[oó]vil|cell"
    r"|handy|whatsapp|hotline|helpline|тел(?:ефон)?|هاتف)\b|電話|电话|手机|전화)"
    r"(?: (?:us|me|now|at|on|number|no)\b){0,3}[\W_]{0,8}\Z",
    re.IGNORECASE,
)
_OTHER_CUE = re.compile(r"(?:\b(?:isbn|issn|doi|sku|ean|upc)(?:-1[03])?\W{0,9}|[$€£¥#])\Z", re.I)
_YEARS = re.compile(r"\(?(?:19|20)\d\d\D{1,3}(?:19|20)\d\d")
# A decimal, an IP address, or a row of sizes.
_NO_NUMBER = re.compile(r"\+?\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}|[^/]*(?:/[^/]{1,6}){2,}")
_GROUP = re.compile(r"[+＋(（]*\d(?:[^\s/]*\d)?")
# A country code, or the 0 that most countries dial first.
_PREFIX = re.compile(r"[(（]?[+＋]|[(（]?0\d")
_BEGINNING = re.compile(rf"{_PREFIX.pattern}|[(（]|(?:\d[{_DASHES}]?){{7}}")
_CUE_REACH = 40
_LEAST_DIGITS, _MOST_DIGITS = 7, 15
_MOST_GROUPS = 8
# The library is slow. After so many figures that were no phone numbers, a page's others go by their
# prefix alone.
_MOST_MISSES = 200

# Where a language is written, for sites whose name has no country. Others share a country's code.
_REGIONS = {
    "en": ("US", "GB", "AU", "IN"),
    "de": ("DE", "AT", "CH"),
    "es": ("ES", "MX", "AR"),
    "pt": ("BR", "PT"),
    "zh": ("CN", "TW"),
    "ar": ("SA", "EG", "AE"),
    "ja": ("JP",),
    "ko": ("KR",),
    "hi": ("IN",),
    "sv": ("SE",),
    "da": ("DK",),
    "cs": ("CZ",),
    "uk": ("UA",),
    "el": ("GR",),
    "he": ("IL",),
    "fa": ("IR",),
    "vi": ("VN",),
}


class Mask:
    """Masks the texts of one page, whose site and language tell how its numbers are written."""

    def __init__(self, url: str, language: str | None) -> None:
        country = host_of(url).rpartition(".")[2].upper().replace("UK", "GB")
        spoken = _REGIONS.get(language or "en", ((language or "").upper(),))
        named = dict.fromkeys([country, *spoken])
        self._regions = [it for it in named if it in phonenumbers.SUPPORTED_REGIONS] or ["ZZ"]
        self._misses = 0

    def text(self, text: str) -> str:
        text = _without_addresses(text)
        outline = _OTHER_DIGITS.sub(lambda other: "x" * len(other[0]), text)
        parts, done = [], 0
        for run in _DIGITS.finditer(outline):
            for start, end in sorted(self._numbers(outline, run)):
                if start >= done:
                    parts += [text[done:start], PHONE]
                done = max(done, end)
        return "".join([*parts, text[done:]])

    def value(self, value: Any) -> Any:
        """Masks every text in a value of JSON's kinds."""
        if isinstance(value, dict):
            return {self.text(name): self.value(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self.value, value))
        return self.text(value) if isinstance(value, str) else value

    def _numbers(self, text: str, run: re.Match[str]) -> list[Span]:
        """Returns the spans of the phone numbers in a run of digits and separators."""
        start, end = run.span()
        before = text[max(0, start - _CUE_REACH) : start]
        if _OTHER_CUE.search(before) or _YEARS.fullmatch(run[0]):
            return []
        is_announced = _CUE.search(before) is not None
        spans = [found.span() for found in _NORTH_AMERICAN.finditer(text, start, end + 2)]
        if spans != [(start, end)] and not _NO_NUMBER.fullmatch(run[0]):
            is_long = _count_digits(run[0]) > _MOST_DIGITS
            find = self._dialled_in_a_row if is_long else self._dialled
            spans += find(text, start, end, is_announced=is_announced)
        if not spans and is_announced and _count_digits(run[0]) <= _MOST_DIGITS:
            return [(start, end)]
        return spans

    def _dialled_in_a_row(
        self, text: str, start: int, end: int, *, is_announced: bool
    ) -> list[Span]:
        """Returns the numbers in a run that is too long to be one, such as a table's row."""
        groups = list(_GROUP.finditer(text, start, end))
        spans: list[Span] = []
        done = start
        for place, first in enumerate(groups):
            follows_a_number = not place or groups[place - 1].end() <= done
            may_begin = follows_a_number or _BEGINNING.match(first[0])
            if first.start() < done or not may_begin:
                continue
            for last in reversed(groups[place : place + _MOST_GROUPS]):
                span = first.start(), last.end()
                if _LEAST_DIGITS <= _count_digits(text[slice(*span)]) <= _MOST_DIGITS and (
                    found := self._dialled(text, *span, is_announced=is_announced)
                ):
                    spans += found
                    done = max(end for _, end in found)
                    break
        return spans

    def _dialled(self, text: str, start: int, end: int, *, is_announced: bool) -> list[Span]:
        """Returns the numbers in at most one number's worth of digits."""
        if self._misses >= _MOST_MISSES:
            return [(start, end)] if _PREFIX.match(text, start) else []
        # The library looks at the characters on either side.
        offset = max(0, start - 1)
        around = text[offset : end + 1]
        spans = [
            (offset + found.start, offset + found.end)
            for region in self._regions
            for found in PhoneNumberMatcher(around, region, Leniency.POSSIBLE)
            if _is_phone(found, region, is_announced=is_announced)
        ]
        self._misses += not spans
        return spans


def _count_digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def _is_phone(found: phonenumbers.PhoneNumberMatch, region: str, *, is_announced: bool) -> bool:
    """Whether digits that could be dialled are also written as a phone number is."""
    written = found.raw_string
    if written.lstrip("(（").startswith(("+", "＋")):
        return True
    groups = re.findall(r"\d+", written)
    if len(groups) == 1 and not is_announced:
        # Most unbroken digits are ids. These are how mobile numbers are commonly written.
        is_mobile = phonenumbers.number_type(found.number) == phonenumbers.PhoneNumberType.MOBILE
        return is_mobile and (written.startswith("0") or region == "CN")
    national = phonenumbers.format_number(found.number, phonenumbers.PhoneNumberFormat.NATIONAL)
    if groups == re.findall(r"\d+", national) and (written.startswith("0") or len(groups) > 2):
        return written.startswith("0") or phonenumbers.is_valid_number(found.number)
    strictness = Leniency.VALID if written.lstrip("(").startswith("0") else Leniency.STRICT_GROUPING
    return PhoneNumberMatcher(written, region, strictness).has_next()


def masked_url(url: str) -> str:
    """Masks a URL. One that changes gets its id as a fragment, to stay apart from the others."""
    masked = _without_addresses(url)
    return url if masked == url else f"{masked}#{url_id(url) % 2**32:08x}"


def _without_addresses(text: str) -> str:
    """Masks email addresses, and the numbers in links that dial them."""
    if _HAS_AT.search(text):
        text = _EMAIL.sub(EMAIL, text)
    return _DIALLING_LINK.sub(rf"\1{PHONE}", text)


def masked_record(record: PageRecord) -> PageRecord:
    mask = Mask(record["url"], record["language"])
    masked: Any = dict(record)
    for name, value in masked.items():
        if value and name not in _OWN_FIELDS:
            masked[name] = masked_url(value) if name in _URL_FIELDS else mask.value(value)
    return masked  # type: ignore[no-any-return]

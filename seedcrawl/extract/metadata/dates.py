"""Finds the day that a page was published. No date is better than a guess."""

import re
import time
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from seedcrawl.extract.markup import Markup, ancestors, labels, shown_text
from seedcrawl.extract.metadata.headline import Snippet
from seedcrawl.extract.metadata.json_ld import LinkedData

# The starts of each month's names, in the larger European languages, Indonesian and Turkish.
_MONTH_NAMES = """
    jan jän ene gen sty led oca янв січ
    feb fév fev lut úno şub фев лют
    mar mär mrt maa maç bře мар бер
    apr avr abr kwi dub nis апр кві
    may mai mag mei maj kvě мая май тра
    jun juin giu cze haz июн чер
    jul juil lug lip tem июл лип
    aug aoû ago agu sie srp ağu авг сер
    sep set wrz zář eyl сен вер
    oct okt ott out paź říj eki окт жов
    nov lis kas ноя лис
    dec déc dez dic des gru pro ara дек гру
"""
_MONTHS = {
    name: number
    for number, names in enumerate(_MONTH_NAMES.strip().split("\n"), 1)
    for name in names.split()
}
_MONTH = rf"(?:{'|'.join(_MONTHS)})[^\W\d_]{{0,9}}"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"(?<![\d.])(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)(?!\d)",
        r"(?P<year>\d{4}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?)",
        rf"\b(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?[ -](?:de |of )?(?P<name>{_MONTH})"
        r"\.?,?[ -](?:de )?(?P<year>\d{4})(?!\d)",
        rf"\b(?P<name>{_MONTH})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?"
        r"(?: ?, ?| )(?P<year>\d{4})(?!\d)",
        r"(?<![\d.])(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})(?!\d)",
        r"(?<![\d/-])(?P<one>\d\d?)([/-])(?P<other>\d\d?)\2(?P<year>\d{4})(?!\d)",
    )
]
_COMPACT = re.compile(r"\s*(?:D:)?(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)")
_YEAR = re.compile(r"[12]\d{3}")
# Without a name after it, a date in a URL is a day of an archive or a calendar.
_IN_URL = re.compile(r"/((?:19|20)\d\d([/-])\d\d\2\d\d)[/-][^/]*[^\W\d_]{3}")
_ZERO_OF_CLOCKS = (date(1970, 1, 1), date(1969, 12, 31), date(1904, 1, 1), date(1900, 1, 1))
_EARLIEST = date(1800, 1, 1)
_DAY = 24 * 60 * 60
_LONGEST = 200

_FIRST_META = ("article:published_time", "og:article:published_time", "citation_publication_date")
_PUBLISHED_META = re.compile(r"publish|publication|pub.?date|issued|citation_date|sailthru\.date")
_VAGUE_META = re.compile(r"created|creation|(?:^|[.:_-])date$")
_DATED_TAGS = 'time, [itemprop*="datePublished"], [itemprop*="dateCreated"]'
_MOST_TAGS = 100
_MOST_META = 300
_MOST_LABELLED = 20
_MOST_IN_A_BYLINE = 2
_BESIDE_A_DATE = 40
_OTHER_TIME = re.compile(r"updat|modif|edit(?!or)|start|\bend\b|event|comment|related|expir")
_PUBLISHED_TIME = re.compile(r"publish|pubdate|datecreated")
_POST_DATE = re.compile(r"(?:post|entry|article|publish|blog|meta)[\w -]{0,20}?date|dateline")
_ANOTHER_PART = re.compile(r"comment|related|event|recent")
_UPDATED = re.compile(
    r"(?:updat|modif|review|revis|edited|aktualis|actualiz|atualiz|mis à jour|aggiorn|обновл|更新)"
    r"\D{0,20}$",
    re.IGNORECASE,
)
_ANOTHER_DAY = re.compile(
    r"\b(?:joined|since|until|deadline|expires?|ends|starts|effective|as of|last post)\b\D{0,20}$",
    re.IGNORECASE,
)


class _Shown(NamedTuple):
    day: str
    is_update: bool


def find_published(markup: Markup, url: str, byline: list[Snippet]) -> str | None:
    """Returns the day as YYYY-MM-DD, from the most trusted place that has one."""
    meta = markup.meta
    names = [name for name in islice(meta, _MOST_META) if not _OTHER_TIME.search(name)]
    declared = (
        _first(meta.get(name, "") for name in _FIRST_META)
        or _earliest(meta[name] for name in names if _PUBLISHED_META.search(name))
        or _in_linked_data(markup.linked_data, "datePublished")
    )
    if declared:
        return declared
    nodes = markup.tree.css(_DATED_TAGS)[:_MOST_TAGS]
    shown = list(_in_byline(byline))
    if len({it.day for it in shown}) > _MOST_IN_A_BYLINE and not _opening(it.day for it in shown):
        shown = []
    # An article's own date comes before those of the articles that it recommends.
    choose = _first if meta.get("og:type") == "article" else _agreed
    return (
        _opening(_value(node) for node in nodes if _is_marked_published(node))
        or next((it.day for it in shown if not it.is_update), None)
        or _first(meta[name] for name in names if _VAGUE_META.search(name))
        or _in_linked_data(markup.linked_data, "dateCreated")
        or choose(_value(node) for node in nodes if _dates_an_article(node))
        or date_in_url(url)
        or choose(_labelled_dates(markup))
        or next((it.day for it in shown), None)
    )


def as_date(value: str) -> str | None:
    """Returns the date in a text as YYYY-MM-DD.

    It is None for a date that is incomplete, could be read two ways, or is yet to come.
    """
    if compact := _COMPACT.match(value[:_LONGEST]):
        return _day(compact)
    return next((day for _, _, day in dates_in(value)), None)


def dates_in(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and day of each date in a short text, in order."""
    if _YEAR.search(text, 0, _LONGEST):
        matches = (found for form in _FORMS for found in form.finditer(text, 0, _LONGEST))
        for found in sorted(matches, key=re.Match.start):
            if day := _day(found):
                yield found.start(), found.end(), day


def date_in_url(url: str) -> str | None:
    found = _IN_URL.search(url.partition("?")[0])
    return found and as_date(found[1])


def _day(found: re.Match[str]) -> str | None:
    parts = found.groupdict()
    if name := parts.get("name", "").lower():
        month, day = _MONTHS.get(name[:3]) or _MONTHS.get(name[:4], 0), int(parts["day"])
    elif "one" in parts:
        month, day = sorted((int(parts["one"]), int(parts["other"])))
        if month < day <= 12:
            return None
    else:
        month, day = int(parts["month"]), int(parts["day"])
    try:
        whole = date(int(parts["year"]), month, day)
    except ValueError:
        return None
    tomorrow = date(*time.gmtime(time.time() + _DAY)[:3])
    is_real = _EARLIEST <= whole <= tomorrow and whole not in _ZERO_OF_CLOCKS
    return whole.isoformat() if is_real else None


def _in_linked_data(data: LinkedData, key: str) -> str | None:
    """Returns a date from JSON-LD. An article's date counts before that of the page around it."""
    stated = [(thing, thing.get(key)) for thing in data.about_the_page]
    dated = [(thing, value) for thing, value in stated if isinstance(value, str)]
    articles = [value for thing, value in dated if "headline" in thing]
    return _agreed(articles) or _agreed(value for _, value in dated)


def _in_byline(snippets: list[Snippet]) -> Iterator[_Shown]:
    before = ""
    for text, element in snippets:
        stamp = as_date(element.attrs.get("datetime") or "")
        for start, end, day in [(0, len(text), stamp)] if stamp else dates_in(text):
            lead = f"{before} {text[:start]}"
            if len(text) - (end - start) <= _BESIDE_A_DATE and not _ANOTHER_DAY.search(lead):
                yield _Shown(day, is_update=bool(_UPDATED.search(lead)))
        before = f"{before} {text}"[-_BESIDE_A_DATE:]


def _labelled_dates(markup: Markup) -> Iterator[str]:
    """The texts of the elements that are classed as the date of a post."""
    for node in markup.tree.css('[class*="date" i]')[:_MOST_LABELLED]:
        if _POST_DATE.search(labels(node)) and not _ANOTHER_PART.search(labels(node, 2)):
            text = shown_text(node)[:_BESIDE_A_DATE]
            if not _OTHER_TIME.search(text.lower()):
                yield text


def _opening(values: Iterable[str]) -> str | None:
    """The first date, if none is earlier: threads run from old to new, and lists don't."""
    days = list(filter(None, map(as_date, values)))
    return days[0] if days and days[0] == min(days) else None


def _first(values: Iterable[str]) -> str | None:
    return next(filter(None, map(as_date, values)), None)


def _earliest(values: Iterable[str]) -> str | None:
    return min(filter(None, map(as_date, values)), default=None)


def _agreed(values: Iterable[str]) -> str | None:
    """Returns the date if all the values have the same.

    Several dates belong to the entries of a list, and not to the page.
    """
    dates = set(filter(None, map(as_date, values)))
    return dates.pop() if len(dates) == 1 else None


def _is_marked_published(node: LexborNode) -> bool:
    return "pubdate" in node.attrs or bool(_PUBLISHED_TIME.search(labels(node)))


def _value(node: LexborNode) -> str:
    return node.attrs.get("datetime") or node.attrs.get("content") or node.text(deep=False)


def _dates_an_article(node: LexborNode) -> bool:
    """Whether a time element gives an article's date.

    A time in running text is what the text is about.
    """
    parent = node.parent
    in_prose = parent is not None and len(parent.text(deep=False).strip()) > _BESIDE_A_DATE
    if in_prose or _OTHER_TIME.search(labels(node)):
        return False
    tags = (up.tag for up in ancestors(node) if up.tag in ("article", "main", "aside", "nav"))
    return next(tags, None) in ("article", "main")

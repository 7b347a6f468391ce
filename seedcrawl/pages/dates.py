"""The day that a page was published, as YYYY-MM-DD. No date is better than a guess."""

import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

_META_NAMES = """
    article:published_time og:article:published_time og:published_time article:published
    datepublished citation_publication_date citation_date dcterms.issued dc.date.issued
    parsely-pub-date sailthru.date pubdate publishdate publish-date publish_date
"""
_PUBLISHED_META = tuple(_META_NAMES.split())
_VAGUE_META = ("dcterms.created", "dc.date.created", "dcterms.date", "dc.date", "date")
_DATED_TAGS = 'script[type="application/ld+json"], time[datetime], [itemprop~="datePublished"]'
_MOST_TAGS = 200
_LONGEST_JSON = 200_000
_NOT_THE_PAGE = ("Comment", "Review", "ImageObject", "WebSite", "Movie", "Book")
_OTHER_TIME = re.compile(r"updat|modif|edit|start|end\b|event|comment", re.IGNORECASE)
_PUBLISHED_TIME = re.compile(r"publish|pubdate", re.IGNORECASE)

_NUMERIC = re.compile(r"\s*(?:D:)?(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)(?!\d)|(\d\d)(\d\d))", re.ASCII)
_DAY_FIRST = re.compile(r"\b(\d\d?) ([a-z]{3})[a-z]*\.?,? (\d{4})\b", re.ASCII)
_MONTH_FIRST = re.compile(r"\b([a-z]{3})[a-z]*\.? (\d\d?)(?:st|nd|rd|th)?,? (\d{4})\b", re.ASCII)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Without a name after it, a date in a URL is a day of an archive or a calendar.
_IN_URL = re.compile(r"/((?:19|20)\d\d([/-])\d\d\2\d\d)[/-][^/]*[^\W\d_]{3}")
_ZERO_OF_CLOCKS = (date(1970, 1, 1), date(1969, 12, 31), date(1904, 1, 1), date(1900, 1, 1))
_EARLIEST = date(1800, 1, 1)
_DAY = 24 * 60 * 60


def date_in_markup(tree: LexborHTMLParser, meta: Mapping[str, str]) -> str | None:
    if found := _first(meta[name] for name in _PUBLISHED_META if name in meta):
        return found
    nodes = tree.css(_DATED_TAGS)[:_MOST_TAGS]
    scripts = [node for node in nodes if node.tag == "script"]
    others = [node for node in nodes if node.tag != "script"]
    return (
        _agreed(value for script in scripts for value in _in_json(script.text()))
        or _agreed(_value(node) for node in others if _PUBLISHED_TIME.search(_labels(node)))
        or _first(meta[name] for name in _VAGUE_META if name in meta)
        or _agreed(_value(node) for node in others if _dates_an_article(node))
    )


def date_in_url(url: str) -> str | None:
    found = _IN_URL.search(url.partition("?")[0])
    return found and as_date(found[1])


def as_date(value: str) -> str | None:
    """None for a date that is incomplete, could be read two ways, or is yet to come."""
    value = value[:100]
    try:
        if found := _NUMERIC.match(value):
            day = date(*map(int, filter(None, found.groups())))
        elif found := _DAY_FIRST.search(value.lower()):
            day = date(int(found[3]), _MONTHS.index(found[2]) + 1, int(found[1]))
        elif found := _MONTH_FIRST.search(value.lower()):
            day = date(int(found[3]), _MONTHS.index(found[1]) + 1, int(found[2]))
        else:
            return None
    except ValueError:
        return None
    tomorrow = date(*time.gmtime(time.time() + _DAY)[:3])
    return day.isoformat() if _EARLIEST <= day <= tomorrow and day not in _ZERO_OF_CLOCKS else None


def _first(values: Iterable[str]) -> str | None:
    return next(filter(None, map(as_date, values)), None)


def _agreed(values: Iterable[str]) -> str | None:
    """Several dates belong to the entries of a list, and not to the page."""
    dates = set(filter(None, map(as_date, values)))
    return dates.pop() if len(dates) == 1 else None


def _in_json(text: str) -> Iterator[str]:
    if len(text) > _LONGEST_JSON or "datePublished" not in text:
        return
    try:
        data = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return
    for top in _objects(data):
        for thing in (top, *_objects(top.get("@graph")), *_objects(top.get("mainEntity"))):
            value = thing.get("datePublished")
            if isinstance(value, str) and thing.get("@type") not in _NOT_THE_PAGE:
                yield value


def _objects(data: Any) -> list[dict[str, Any]]:
    return [item for item in (data if isinstance(data, list) else [data]) if isinstance(item, dict)]


def _labels(node: LexborNode) -> str:
    attributes = node.attrs
    marked = "pubdate" if "pubdate" in attributes else ""
    return f"{attributes.get('itemprop')} {attributes.get('class')} {marked}"[:300]


def _value(node: LexborNode) -> str:
    return node.attrs.get("datetime") or node.attrs.get("content") or node.text(deep=False)


def _dates_an_article(node: LexborNode) -> bool:
    """A time in running text is what the text is about."""
    parent = node.parent
    in_prose = parent is not None and len(parent.text(deep=False).strip()) > 40
    if in_prose or _OTHER_TIME.search(_labels(node)):
        return False
    while parent is not None and parent.tag not in ("article", "main", "aside", "nav"):
        parent = parent.parent
    return parent is not None and parent.tag in ("article", "main")

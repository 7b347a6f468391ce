"""Recognises the links that turn a page, and so lead no deeper into a site."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from seedcrawl.core.page import PAGING_REL, Outlink
from seedcrawl.core.urls import host_of, site_of

_ARROWS = "<>«»‹›←→⟵⟶⇐⇒◀▶◄►❮❯"
_DIRECTIONS = """next prev previous older newer earlier later weiter zurück nächste[rs]?
    vorherige[rs]? ältere neuere suivante? précédente? siguiente anterior próxim[ao] seguinte
    successiv[ao] precedente avanti volgende vorige następn[ay] poprzedni[a]? nästa föregående
    næste neste seuraava další sonraki önceki далее дальше впер[её]д назад следующая предыдущая
    التالي السابق 次へ 前へ 次のページ 前のページ 下一[页頁篇章] 上一[页頁篇章] 다음 이전"""
_UNITS = """pages? posts? entry entries articles? stories story results? comments? replies topics?
    threads? messages? chapter section part photos? images? pictures? items? events? day week month
    year seite beiträge p[aá]gina strona sida sayfa страница 페이지 \\d+"""
_UNIT = f"(?:{'|'.join(_UNITS.split())})"
_LEAD_IN = "(?:(?:go|continue|on|zur|zum|read|see|show|view|load) )?(?:to )?(?:the )?"
_PAGING_ANCHOR = re.compile(
    rf"[{_ARROWS}\s]+|\W*{_LEAD_IN}(?:{_UNIT} )?(?:{'|'.join(_DIRECTIONS.split())})"
    rf"(?: {_UNIT})*(?::.*|\W*)",
    re.IGNORECASE,
)
# Teasers say the same, so these count only between URLs that differ in a number or a query.
_GOING_ON = re.compile(
    rf"\W*(?:continued?(?: reading| (?:this )?{_UNIT}| on {_UNIT} \d+)?|page \d+(?: of \d+)?"
    rf"|(?:show|load|view|see) more(?: {_UNIT})?|more {_UNIT})\W*",
    re.IGNORECASE,
)
_MORE = """more older earlier mehr weitere ältere plus más mais altri meer więcej fler ещё еще
    更多 もっと見る 더보기"""
# Teasers say these too, but a page has several of them.
_ONLY_WAY_ON = re.compile(
    rf"\W*(?:(?:show|load|view|see) )?(?:{'|'.join(_MORE.split())})(?: \w+){{0,2}}\W*"
    f"|{_GOING_ON.pattern}",
    re.IGNORECASE,
)
_NAMES_A_SUBJECT = re.compile(
    r"\b(?:about|on|from|by|in|at|than|info\w*|details?)\b", re.IGNORECASE
)
# As the first parameter, p is a post's id.
_PAGE_NUMBER = re.compile(
    r"[/?&;_,-](?:paged?|page_?(?:no|num|number)|pg|seite|pagina|start|offset)[/=_-]?\d+"
    r"|[&;]p=\d+|[?&;](?:after|before|cursor|skip|page_?token)=[^&;]+",
    re.IGNORECASE,
)
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d[-/]\d\d?(?:[-/]\d\d?)?/?$")
_NUMBER = re.compile(r"\d+")
_PAGES_AT_FULL_MERIT = 20
_REMEMBERED = 50_000


class Series:
    """Counts the pages read of each series, so that an endless one can't starve its site."""

    def __init__(self) -> None:
        self._name_of: dict[str, str] = {}
        self._pages: Counter[str] = Counter()

    def is_long(self, url: str, turns: Sequence[str]) -> bool:
        """Counts a page whose links ``turns`` turn it, and returns whether its series is long.

        A series is named by its URLs without their position, which other workers' pages share, or
        else by the first of its pages.
        """
        if len(self._name_of) + len(self._pages) > _REMEMBERED:
            self._name_of.clear()
            self._pages.clear()
        name = self._name_of.pop(url, None) or _DATE.sub("", _PAGE_NUMBER.sub("", url))
        self._name_of.update(dict.fromkeys(turns, name))
        self._pages[name] += 1
        return self._pages[name] >= _PAGES_AT_FULL_MERIT


def with_way_on_marked(links: list[Outlink]) -> list[Outlink]:
    """Returns the links, with a label such as "More" marked as paging if no other has it."""
    labels = Counter(link.anchor for link in links)
    return [
        link._replace(rel=f"{link.rel} {PAGING_REL}".strip())
        if labels[link.anchor] == 1 and _says_more(link, is_alone=len(links) == 1)
        else link
        for link in links
    ]


def turns_the_page(url: str, link: Outlink) -> bool:
    """Whether the link leads to the next or previous page of a series, on the same site."""
    is_paging = (
        PAGING_REL in link.rel
        or _is_paging_label(link.anchor)
        or _is_sibling(url, link.url, _PAGE_NUMBER)
        or (_without(_DATE, url) and _is_sibling(url, link.url, _DATE))
        or (link.anchor.isdigit() and _NUMBER.sub("", url) == _NUMBER.sub("", link.url))
        or (_GOING_ON.fullmatch(link.anchor) and _stem(url) == _stem(link.url))
    )
    return bool(is_paging) and site_of(host_of(link.url)) == site_of(host_of(url))


def depth_behind(url: str, depth: int, link: Outlink) -> int:
    """Returns the depth of a link on a page of this depth. Only seeds have a depth of 0."""
    return depth if depth and turns_the_page(url, link) else depth + 1


def _says_more(link: Outlink, *, is_alone: bool) -> bool:
    """Whether the anchor offers more. In lower case on a lone link, it is part of a sentence."""
    return bool(
        _ONLY_WAY_ON.fullmatch(link.anchor)
        and not _NAMES_A_SUBJECT.search(link.anchor)
        and not (is_alone and link.anchor.islower())
    )


def _stem(url: str) -> str:
    return _NUMBER.sub("", url.partition("?")[0]).rstrip("/")


def _is_sibling(url: str, other: str, position: re.Pattern[str]) -> bool:
    """Whether two URLs differ only in the part that gives their position in a series."""
    rest = _without(position, other)
    return rest is not None and rest == (_without(position, url) or url.rstrip("/"))


# Menus bring the same labels and URLs on every page.
@lru_cache(maxsize=5000)
def _is_paging_label(anchor: str) -> bool:
    return bool(_PAGING_ANCHOR.fullmatch(anchor))


@lru_cache(maxsize=5000)
def _without(position: re.Pattern[str], url: str) -> str | None:
    """Returns the URL without its position in a series, or None if it has none."""
    rest, found = position.subn("", url)
    return rest.rstrip("/") if found else None

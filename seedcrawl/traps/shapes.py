"""What the spelling of a URL says about traps."""

import re
import time
from collections import Counter
from collections.abc import Iterable

from seedcrawl.urls import host_of, site_of, without_tracking

_MAX_HOST_LABELS = 8
_MAX_PARAMETERS = 12
_MAX_SEGMENT_USES = 4
_KINDS_OF_FILTER = 3
_YEARS_AHEAD = 2
_REPEATED_GROUP = re.compile(r"((?:/[^/]+){1,4})\1\1(?=/|$)")
_MONTH = re.compile(r"[/=](2\d{3})(?:[-/]|&m\w*=)(?:0?[1-9]|1[0-2])(?![\w])")
_WITH_A_DIGIT = re.compile(r"[^/]*\d[^/]*")
_TOKEN = re.compile(
    r"(?i)([?&;][\w.-]*(?:sess|sid|token)[\w.-]*=)[^&;/?]+"
    r"|([?&;][\w.-]+=)[\w-]{5,}(?![^&;])"
    r"|(/[\w.-]*[/(])(?:(?=[a-z-]*\d)[a-z0-9-]{8,}|[a-z]{16,})(?![^;/?)])"
)
_MAX_TOKENS = 4


def trap_shape(url: str) -> str | None:
    """Why few real pages would have this URL, if that is so."""
    address, _, query = url.partition("?")
    segments = address.split("/")[3:]
    if len(segments) >= 3:
        named = [segment for segment in segments if segment and not segment.isdigit()]
        repeated = _REPEATED_GROUP.search("/".join(["", *named]))
        if repeated or max(Counter(named).values(), default=0) > _MAX_SEGMENT_USES:
            return "its path repeats itself"
    if host_of(url).count(".") >= _MAX_HOST_LABELS:
        return "its host name has subdomains upon subdomains"
    if query.count("&") >= _MAX_PARAMETERS:
        return "its query piles up parameters"
    month = _MONTH.search(url)
    if month and _YEARS_AHEAD < int(month[1]) - time.gmtime().tm_year < 100:
        return "it is a calendar page for years ahead"
    return None


def patterns_of(url: str) -> list[str]:
    """The families that a URL belongs to, over all hosts of its site."""
    site = site_of(host_of(url))
    address, mark, _ = url.partition("?")
    path = _WITH_A_DIGIT.sub("*", address.split("/", 3)[3])
    folder, slash, _ = path.partition("/")
    return [f"{site}/{path}{mark}", *([f"{site}/{folder}/**"] if slash else [])]


def filters_of(url: str) -> tuple[str, tuple[str, ...]] | None:
    """The page and the names of its parameters, if it has several."""
    names = _parameter_names(url)
    return (url.partition("?")[0], names) if len(names) > 1 else None


def facets_among(url: str, links: Iterable[str]) -> set[str]:
    """The links that combine filters of this very page, if it offers several kinds of filter."""
    own = url.partition("?")[0] + "?"
    queries = {link: _parameter_names(link) for link in links if link.startswith(own)}
    if len(set(queries.values())) < _KINDS_OF_FILTER:
        return set()
    return {link for link, names in queries.items() if len(names) > 1}


def tokens_of(url: str) -> list[tuple[str, str]]:
    """For each part that may be a session id: its place on the site, and the URL without it."""
    site = site_of(host_of(url))
    start = url.index("/", len("https://"))
    found = []
    for token in list(_TOKEN.finditer(url, start - 1))[:_MAX_TOKENS]:
        lead = token[1] or token[2] or token[3]
        found.append((f"{site} {lead[1:]}", url[: token.start()] + lead + url[token.end() :]))
    return found


def _parameter_names(url: str) -> tuple[str, ...]:
    query = without_tracking(url).partition("?")[2]
    return tuple(sorted(pair.partition("=")[0] for pair in query.split("&")))

"""Sorts URLs into families by their spelling, and counts what each family has cost."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from seedcrawl.core.urls import host_of, site_of, without_tracking

CHAIN = "chain"
"""The layout of pages that are reached one from the other, so that none can be skipped."""

_MOST_LAYOUTS = 4
_OTHER_LAYOUTS = ""
_MAX_SEGMENT_USES = 4
_MOST_SEGMENTS = 8
_KINDS_OF_FILTER = 3
_VALUES_OF_AN_ID = 5
_REPEATED_GROUP = re.compile(r"((?:/[^/]+){1,4})\1\1(?=/|$)")
_WITH_A_DIGIT = re.compile(r"[^/]*\d[^/]*")
# A UUID, a timestamp, or a jumble of letters and digits. Dates, slugs and short numbers are none.
_RANDOM = r"""(?: [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12} | \d{10,} | [a-z]{20,}
    | (?=\d*[a-z])(?=[a-z]*\d)[a-z0-9]{8,} )"""
_TOKEN = re.compile(
    rf"""([?&;][\w.-]*(?:sess|sid|token)[\w.-]*=)[^&;/?]+
    | ([?&;][\w.-]+=)(?:{_RANDOM}|[\w-]{{20,}})(?![^&;])
    | (/[\w.-]*[/(]){_RANDOM}(?![^;/?)])""",
    re.IGNORECASE | re.VERBOSE,
)
# Few URLs pass this, at a fraction of the cost.
_MAY_HAVE_A_TOKEN = re.compile(
    r"=|[/(](?:[^\W_]{20}|(?=[^\W_]{8})[^\W\d_]*+\d|[^\W_]{8}-[^\W_]{4}-)"
)
_MAX_TOKENS = 4


@dataclass
class Family:
    """What a family of URLs has cost since it last gave a new page, and when to sample it.

    ``spent`` counts requests. ``allowance`` is how many may go before it is only sampled.

    Each layout is sampled by itself, so that an archive's few posts are not lost among its days.
    ``out`` has the time at which each request to a new host was let go.
    """

    allowance: int
    spent: int = 0
    was_good: bool = False
    from_earlier_run: bool = False
    holds_urls: bool = False
    out: dict[int, float] = field(default_factory=dict)
    _halvings: Counter[str] = field(default_factory=Counter)
    _to_skip: Counter[str] = field(default_factory=Counter)

    def skips(self, layout: str) -> bool:
        """Whether the next URL is to be passed over, which brings the next sample nearer."""
        layout = self._sampled_as(layout)
        self._to_skip[layout] -= (skips := self._to_skip[layout] > 0)
        return skips

    def charge(self, job_id: int, layout: str, cost: int, *, is_sample: bool) -> None:
        """Counts a request. A sample halves the rate, and its id shifts the gaps between runs."""
        self.spent += cost
        if is_sample:
            layout = self._sampled_as(layout)
            self._halvings[layout] += cost * (1 + self.from_earlier_run)
            gap = 2 ** (self._halvings[layout] - 1)
            self._to_skip[layout] = gap + job_id % (gap // 2 + 1)

    def refund(self, layout: str, cost: int, *, is_sample: bool) -> None:
        self.spent = max(0, self.spent - cost)
        if is_sample and (layout := self._sampled_as(layout)) in self._halvings:
            halvings = self._halvings[layout] - cost * (1 + self.from_earlier_run)
            self._halvings[layout], self._to_skip[layout] = max(0, halvings), 0

    def clear(self) -> bool:
        """Ends the suspicion. Returns whether it held URLs, which doubles its allowance."""
        held = self.holds_urls
        self.allowance *= 1 + held
        self.spent, self.was_good, self.from_earlier_run, self.holds_urls = 0, True, False, False
        self._halvings.clear()
        self._to_skip.clear()
        return held

    def _sampled_as(self, layout: str) -> str:
        has_room = layout in self._halvings or len(self._halvings) < _MOST_LAYOUTS
        return layout if has_room else _OTHER_LAYOUTS


@lru_cache(maxsize=5000)
def pattern_of(url: str) -> str:
    """Returns the URL's site and path with numbers masked, whatever its subdomain and query."""
    address, mark, _ = url.partition("?")
    return f"{site_of(host_of(url))}/{_WITH_A_DIGIT.sub('*', address.split('/', 3)[3])}{mark}"


def patterns_of(url: str) -> list[str]:
    """Returns a URL's families: its pattern, its first folder, and its site's repeating paths."""
    patterns = [pattern := pattern_of(url)]
    site, folder, *deeper = pattern.split("/", 2)
    if deeper:
        patterns.append(f"{site}/{folder}/**")
    if _repeats_itself(url):
        patterns.append(f"{site}/(a path that repeats itself)")
    return patterns


def layout_of(url: str) -> str:
    """Returns what tells a family's levels apart, such as an archive's months, days and posts."""
    segments = url.partition("?")[0].rstrip("/").count("/") - 2
    return f"{min(segments, _MOST_SEGMENTS)}?{'&'.join(_parameter_names(url))}"


def are_alike(url: str, other: str) -> bool:
    return pattern_of(url) == pattern_of(other) and layout_of(url) == layout_of(other)


def facets_among(url: str, links: Iterable[str]) -> set[str]:
    """Returns the links that combine filters of this page, if it has several kinds of filter."""
    own = url.partition("?")[0] + "?"
    queries = {link: _parameter_names(link) for link in links if link.startswith(own)}
    if len(set(queries.values())) < _KINDS_OF_FILTER:
        return set()
    return {link for link, names in queries.items() if len(names) > 1}


@lru_cache(maxsize=5000)
def tokens_of(url: str) -> Sequence[tuple[str, str]]:
    """Returns for each possible session id its place on the site, and the URL without it."""
    found, start = [], url.index("/", len("https://")) - 1
    tokens = list(_TOKEN.finditer(url, start)) if _MAY_HAVE_A_TOKEN.search(url, start) else []
    for token in tokens[:_MAX_TOKENS]:
        lead = token[1] or token[2] or token[3]
        place = f"{site_of(host_of(url))} {lead[1:]}"
        found.append((place, url[: token.start()] + lead + url[token.end() :]))
    return found


def ids_among(links: Iterable[str]) -> list[str]:
    """Returns the tokens that one page links to with several values, which no session id has.

    For a folder, such as a manual's version, that is its place. Otherwise it is the bare URL.
    """
    ids = []
    for (place, bare), values in Counter(t for link in links for t in tokens_of(link)).items():
        is_folder = not place.endswith("=")
        if values >= (2 if is_folder else _VALUES_OF_AN_ID):
            ids.append(place if is_folder else bare)
    return ids


def _repeats_itself(url: str) -> bool:
    segments = url.partition("?")[0].split("/")[3:]
    named = [segment for segment in segments if segment and not segment.isdigit()]
    return len(named) >= 3 and bool(
        _REPEATED_GROUP.search("/".join(["", *named]))
        or max(Counter(named).values()) > _MAX_SEGMENT_USES
    )


def _parameter_names(url: str) -> tuple[str, ...]:
    query = without_tracking(url).partition("?")[2]
    return tuple(sorted(pair.partition("=")[0] for pair in query.split("&")))


class Sent(NamedTuple):
    """A doubted URL was let go. ``sampled`` are those of its families that took it as a sample."""

    job_id: int
    families: Sequence[str]
    sampled: Sequence[str]
    layout: str
    cost: int


class Held(NamedTuple):
    """These families have begun to hold URLs back."""

    families: Sequence[str]


class Unanswered(NamedTuple):
    """The URL led to no page, and so to no further links. It counts for nothing."""

    job_id: int


class Judged(NamedTuple):
    """A page was read. ``ids`` are the tokens that it shows to be no session ids.

    ``text_hash`` is of its words. ``wording`` has their runs, if its URL was doubted.
    """

    job_id: int
    url: str
    parent: int | None
    is_new: bool
    is_faceted: bool
    is_in_chain: bool
    ids: Sequence[str]
    text_hash: int
    wording: bytes


Report = Sent | Held | Unanswered | Judged
"""What a trap guard learns. Workers pass these on, so that all count the same requests."""
REPORTS = {kind.__name__: kind for kind in (Sent, Held, Unanswered, Judged)}

"""The uses that a site may refuse, and the signals by which it does so.

A page's own signals are stored with it as words such as ``header:archive`` and ``meta:tdm=1``.
Those in its site's robots.txt and tdmrep.json are stored as rules. ``opt_outs_of`` joins them.
"""

import json
import re
import string
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from seedcrawl.core.filters import AI_USES, PURPOSES
from seedcrawl.core.page import Fetch
from seedcrawl.core.robots import directives_for_us
from seedcrawl.core.urls import origin_of

TDMREP_PATH = "/.well-known/tdmrep.json"
AWAITS_TDMREP = "site:tdm=?"
"""Marks a crawled page, which counts as reserved for as long as its site's file is not known."""

_SIGNAL, _USAGE = "content-signal", "content-usage"
_USAGE_LABELS = {"train-ai": "ai-train", "ai-use": "ai-input", "search": "search"}
_DIRECTIVES = {
    "noai": AI_USES,
    "noarchive": ("archive",),
    "nocache": ("archive",),
    "nosnippet": ("snippet",),
    "max-snippet:0": ("snippet",),
}
_SIGNAL_PAIR = re.compile(r"(?<![\w-])(ai-train|ai-input|search)\s*=\s*(yes|no)(?![\w-])")
_RULE = re.compile(rf"^({_SIGNAL}|{_USAGE})[ \t]*:[ \t]*(/\S*)?(.*)", re.IGNORECASE | re.MULTILINE)
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_UNRESERVED = f"{string.ascii_letters}{string.digits}-._~"

# One member of a Structured Field dictionary (RFC 9651), with the comma after it.
_KEY = r"[a-z*][a-z0-9_.*-]*+"
_ITEM = r"""(?:%?"(?:[^"\\]|\\.)*+"|[\w!#$%&'*+.^`|~:/?@=-]++)"""
_PARAMETERS = rf"(?:; *+{_KEY}(?:={_ITEM})?)*+"
_LIST = rf"\((?: *+{_ITEM}{_PARAMETERS})*+ *+\)"
_MEMBER = re.compile(rf"({_KEY})(?:=({_ITEM}|{_LIST}))?{_PARAMETERS}[ \t]*+(?:,[ \t]*+(?!\Z)|\Z)")


class Rule(NamedTuple):
    """What one signal says of the paths that match a pattern: whether each use is allowed."""

    signal: str
    pattern: str
    allows: dict[str, bool]


def header_signals(fetch: Fetch) -> tuple[str, ...]:
    """Returns the signals in a response's headers."""
    stated = (
        _content_signal(",".join(fetch.header_values(_SIGNAL))),
        _content_usage(", ".join(each.strip() for each in fetch.header_values(_USAGE))),
    )
    refused = {use for allows in stated for use in _refused(allows)}
    words = _page_signals(
        fetch.header_values("x-robots-tag"), fetch.header_values("tdm-reservation")
    )
    return _from("header", refused | words)


def meta_signals(robots_tags: Iterable[str], reservations: Iterable[str]) -> tuple[str, ...]:
    """Returns the signals in the contents of a page's robots and tdm-reservation meta tags."""
    return _from("meta", _page_signals(robots_tags, reservations))


def site_signals(url: str, robots: Sequence[Rule]) -> tuple[str, ...]:
    """Returns what a crawl notes with a page, to hold until its site's own rules are stored."""
    return (*_from("site", _refused_by_robots(robots, _path_of(url))), AWAITS_TDMREP)


@lru_cache(maxsize=1024)
def robots_rules(lines: str) -> list[Rule]:
    """Returns the Content-Signal and Content-Usage rules among ``RobotsRules.lines``."""
    rules = []
    for name, pattern, value in _RULE.findall(lines):
        read = _content_signal if name.lower() == _SIGNAL else _content_usage
        rules.append(Rule(name.lower(), _normalised(pattern or "/"), read(value.strip())))
    return rules


def tdmrep_rules(body: bytes) -> list[Rule]:
    """Returns the rules of a tdmrep.json in their order. Anything else has none."""
    try:
        entries = json.loads(body)
    except (ValueError, RecursionError):
        return []
    rules = []
    for entry in entries if isinstance(entries, list) else [entries]:
        if isinstance(entry, dict) and isinstance(location := entry.get("location"), str):
            # Any other value leaves the paths unset, which reserves nothing.
            is_reserved = str(entry.get("tdm-reservation")) == "1"
            allows = dict.fromkeys(AI_USES, not is_reserved)
            rules.append(Rule("tdmrep", _normalised(location), allows))
    return rules


def opt_outs_of(
    url: str, signals: Collection[str], robots: Sequence[Rule] | None, tdmrep: Sequence[Rule] | None
) -> list[str]:
    """Returns the uses that any signal refuses. A site's file that was never read is None."""
    path = _path_of(url) if robots or tdmrep else ""
    sources = ("header", "meta", "site") if robots is None else ("header", "meta")
    refused = {use for source, _, use in (it.partition(":") for it in signals) if source in sources}
    refused |= _refused_by_robots(robots or (), path)
    if _is_reserved(signals, tdmrep, path):
        refused.update(AI_USES)
    return [use for use in PURPOSES if use in refused]


def _is_reserved(signals: Collection[str], tdmrep: Sequence[Rule] | None, path: str) -> bool:
    """Applies TDMRep: the meta tag overrides the header, and that the file's first match."""
    for source in ("meta", "header"):
        if f"{source}:tdm=1" in signals or f"{source}:tdm=0" in signals:
            return f"{source}:tdm=1" in signals
    if tdmrep is None:
        return AWAITS_TDMREP in signals
    first = next((rule for rule in tdmrep if _matches(rule.pattern, path)), None)
    return first is not None and bool(_refused(first.allows))


def _refused_by_robots(rules: Sequence[Rule], path: str) -> set[str]:
    """Applies the longest match of each signal. Among equally long ones, a refusal wins."""
    matching = [rule for rule in rules if _matches(rule.pattern, path)]
    usage = _longest([rule for rule in matching if rule.signal == _USAGE])
    refused = {use for rule in usage for use in _refused(rule.allows)}
    signals = [rule for rule in matching if rule.signal == _SIGNAL]
    for use in {use for rule in signals for use in rule.allows}:
        # Content-Signal defines no precedence, and silence permits nothing, so it goes use by use.
        if not all(it.allows[use] for it in _longest([it for it in signals if use in it.allows])):
            refused.add(use)
    return refused


def _longest(rules: Sequence[Rule]) -> list[Rule]:
    length = max((len(rule.pattern) for rule in rules), default=0)
    return [rule for rule in rules if len(rule.pattern) == length]


def _refused(allows: dict[str, bool]) -> list[str]:
    return [use for use, is_allowed in allows.items() if not is_allowed]


def _from(source: str, words: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{source}:{word}" for word in sorted(words))


def _page_signals(robots_values: Iterable[str], reservations: Iterable[str]) -> set[str]:
    words = {use for word in directives_for_us(robots_values) for use in _DIRECTIVES.get(word, ())}
    values = {part.strip() for value in reservations for part in value.split(",")}
    return words | {f"tdm={value}" for value in values & {"0", "1"}}


def _content_signal(value: str) -> dict[str, bool]:
    pairs = _SIGNAL_PAIR.findall(value.lower())
    return {use: (use, "no") not in pairs for use, _ in set(pairs)} if pairs else {}


def _content_usage(value: str) -> dict[str, bool]:
    members = dict(_members(value)) if value else {}
    stated = ((use, members.get(label)) for label, use in _USAGE_LABELS.items())
    return {use: token == "y" for use, token in stated if token in ("y", "n")}


def _members(dictionary: str) -> list[tuple[str, str]]:
    """Returns a dictionary's keys and values, or none at all if any part is malformed."""
    members, at = [], 0
    while at < len(dictionary):
        if not (member := _MEMBER.match(dictionary, at)):
            return []
        members.append((member[1], member[2]))
        at = member.end()
    return members


def _path_of(url: str) -> str:
    """Returns the path and query, in which a pattern's special characters are plain ones."""
    return _normalised(url.removeprefix(origin_of(url))).replace("*", "%2A").replace("$", "%24")


def _normalised(path: str) -> str:
    """Spells a path or a pattern in the one way that RFC 9309 compares."""

    def plainest(escape: re.Match[str]) -> str:
        character = chr(int(escape[0][1:], 16))
        return character if character in _UNRESERVED else escape[0].upper()

    return _ESCAPE.sub(plainest, quote(path, safe=string.punctuation, errors="replace"))


def _matches(pattern: str, path: str) -> bool:
    """Whether the path starts as the pattern does. ``*`` is any text, and a last ``$`` the end."""
    first, *others = pattern.removesuffix("$").replace("$", "%24").split("*")
    if not path.startswith(first):
        return False
    at = len(first)
    for part in others:
        if (found := path.find(part, at)) < 0:
            return False
        at = found + len(part)
    if not pattern.endswith("$"):
        return True
    return path.endswith(others[-1]) if others else at == len(path)

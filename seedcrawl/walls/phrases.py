"""What walls say, in many languages. Nothing is loaded or compiled until it is needed."""

import re
import tomllib
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import Any

_WORD = re.compile(r"[^\W_]+")
_TITLE_PARTS = re.compile(r"[|｜·•»«›‹–—_]| [-/] |::")
_LONGEST_TITLE = 200
_QUOTED = re.compile(r'"[^"]{3,200}"|“[^”]{3,200}”|„[^“]{3,200}“|«[^»]{3,200}»|「[^」]{3,200}」')


class Kind(StrEnum):
    CHALLENGE = "challenge"
    PARKED = "parked"
    DEFAULT = "default"
    NOT_FOUND = "not_found"
    LOGIN = "login"


def kinds_named(heading: str) -> set[Kind]:
    """The walls that go by this title, or by a part of it that is set off from the site's name."""
    heading = heading[:_LONGEST_TITLE].lower()
    if _heading_cues().isdisjoint(_WORD.findall(heading)):
        return set()
    known = _headings()
    parts = [*_TITLE_PARTS.split(heading), heading.partition(":")[0]]
    return {kind for part in parts if (kind := known.get(_key(part)))}


def gives_notice(kind: Kind, text: str) -> bool:
    """Whether the text tells its reader of such a wall. Quoting one is not telling."""
    plain = _plain(text)
    cued = {notice for cue, notice in _notices(kind) if cue in plain}
    if not cued:
        return False
    unquoted = _QUOTED.sub('""', plain)
    return any(_compiled(notice).search(unquoted) for notice in cued)


def explains(text: str) -> bool:
    return _explaining().search(_plain(text)) is not None


def _plain(text: str) -> str:
    return text.lower().replace("’", "'")


def _key(heading: str) -> str:
    fillers = _fillers()
    words = [word for word in _WORD.findall(heading.lower()) if word not in fillers]
    if "404" in words:
        words = [word for word in words if word != "404"] or ["404"]
    return " ".join(words)


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads((files("seedcrawl.walls") / "phrases.toml").read_text(encoding="utf-8"))


@cache
def _fillers() -> frozenset[str]:
    return frozenset(_table()["fillers"].split())


@cache
def _headings() -> dict[str, Kind]:
    return {
        key: kind
        for kind in Kind
        for heading in re.split(r"[|\n]", _table()[kind]["headings"])
        if (key := _key(heading))
    }


@cache
def _heading_cues() -> frozenset[str]:
    """The longest word of each heading. Most titles have none of them."""
    return frozenset(max(key.split(), key=len) for key in _headings())


@cache
def _notices(kind: Kind) -> list[tuple[str, str]]:
    lines = (line.split(" => ") for line in _table()[kind]["notices"].splitlines())
    return [(cue, notice) for cues, notice in lines for cue in cues.split("|")]


@cache
def _compiled(notice: str) -> re.Pattern[str]:
    return re.compile(notice)


@cache
def _explaining() -> re.Pattern[str]:
    return re.compile("|".join(_table()["explaining"].splitlines()))

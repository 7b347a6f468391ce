"""Where the circles, dots and names of a collection's map go. ``map.html`` draws them as SVG."""

import math
import textwrap
import unicodedata
from typing import NamedTuple

import numpy as np

from seedcrawl.analysis.topics.judgement import Floats
from seedcrawl.api.collection_map import CollectionMap, Part

MOST_DRAWN = 30
NO_SUBTOPIC = "no sub-topic"

_MOST_NAMED = 12
_WIDTH, _HEIGHT = 480, 360
_AREA = 0.3 * _WIDTH * _HEIGHT
_SMALLEST_RADIUS, _GAP = 12, 8
_LETTER, _LINE, _LETTERS_A_LINE, _MOST_LINES = 9, 18, 16, 3
_DOTS = 160
_ROUNDS = 120
_FIRST_SPREAD, _DRAWING_IN, _LETTING_OUT = 4, 0.98, 1.02
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Circle(NamedTuple):
    """A part on the map. ``lines`` go beneath it, and ``dots`` is a path of its sampled pages."""

    part: Part
    x: float
    y: float
    radius: float
    lines: list[str]
    dots: str


class Drawing(NamedTuple):
    """``is_named`` says that circles carry their names, and not only their numbers in the table."""

    circles: list[Circle]
    view_box: str
    is_named: bool


def draw(found: CollectionMap) -> Drawing:
    """Gives each part a circle whose area follows its pages, near those that are like it."""
    parts = found.parts[:MOST_DRAWN]
    is_named, pages = len(parts) <= _MOST_NAMED, sum(part.pages for part in parts) or 1
    radii = [max(_SMALLEST_RADIUS, math.sqrt(_AREA * it.pages / pages / math.pi)) for it in parts]
    names = [_lines(part) if is_named else [str(at)] for at, part in enumerate(parts, 1)]
    # Each circle and its name take up a box. These are half its width and half its height.
    halves = np.array(
        [
            (max(radius, *(_width(line) / 2 for line in lines)), radius + len(lines) * _LINE / 2)
            for radius, lines in zip(radii, names, strict=True)
        ]
    )
    middles = _packed(_wanted(parts), halves + _GAP / 2)
    circles = []
    for part, radius, lines, (x, y) in zip(parts, radii, names, middles.tolist(), strict=True):
        x, y = round(x, 1), round(y - len(lines) * _LINE / 2, 1)
        shown = part.places[: math.ceil(_DOTS * part.pages / pages)]
        circles.append(Circle(part, x, y, round(radius, 1), lines, _dots(shown, x, y, radius)))
    low, high = (middles - halves).min(axis=0) - _GAP, (middles + halves).max(axis=0) + _GAP
    size = np.maximum(high - low, (_WIDTH, 0))
    box = (*((low + high - size) / 2), *size)
    return Drawing(circles, " ".join(f"{each:.0f}" for each in box), is_named)


def _lines(part: Part) -> list[str]:
    name = part.name or NO_SUBTOPIC
    letters = _LETTERS_A_LINE * len(name) * _LETTER // max(_width(name), 1)
    lines = textwrap.wrap(name, max(int(letters), 4))
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [f"{lines[_MOST_LINES - 1]}…"]
    return [*lines, f"{part.pages:,}{' · thin' * part.is_thin}"]


def _width(text: str) -> float:
    return _LETTER * sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _wanted(parts: list[Part]) -> Floats:
    """Returns where the parts would lie if they could overlap. Those with no place go around."""
    turns = np.arange(len(parts))
    spiral = np.c_[np.cos(turns * _GOLDEN_ANGLE), np.sin(turns * _GOLDEN_ANGLE)]
    wanted = spiral * np.sqrt(turns / len(parts))[:, None]
    if len(placed := [at for at, part in enumerate(parts) if len(part.places)]) > 1:
        centres = np.array([parts[at].places.mean(axis=0) for at in placed])
        centres -= (centres.max(axis=0) + centres.min(axis=0)) / 2
        # Parts that coincide could not be pushed apart.
        wanted[placed] = centres / max(np.abs(centres).max(), 1e-6) + spiral[placed] / 100
    scaled: Floats = wanted * (_WIDTH, _HEIGHT) / 3
    return scaled


def _packed(middles: Floats, halves: Floats) -> Floats:
    """Draws boxes together from far apart, and pushes each pair apart where it overlaps least.

    Starting from a heap would shuffle them.
    """
    middles = middles * _FIRST_SPREAD
    reach = halves[:, None] + halves[None]
    reach[np.diag_indices(len(middles))] = 0
    for turn in range(10 * _ROUNDS):
        apart = middles[:, None] - middles[None]
        overlap = np.maximum(reach - np.abs(apart), 0)
        if turn >= _ROUNDS and overlap.min(axis=2).max() < 1:
            break
        push = np.sign(apart) * overlap * (overlap == overlap.min(axis=2, keepdims=True))
        scale = _DRAWING_IN if turn < _ROUNDS else _LETTING_OUT if turn > 2 * _ROUNDS else 1
        middles = (middles + push.sum(axis=1) / 2) * scale
    return middles


def _dots(places: Floats, x: float, y: float, radius: float) -> str:
    if not len(places):
        return ""
    offsets = places - places.mean(axis=0)
    offsets *= (radius - 6) / max(np.linalg.norm(offsets, axis=1).max(), 1e-6)
    return "".join(f"M{x + across:.0f} {y + down:.0f}h0" for across, down in offsets.tolist())

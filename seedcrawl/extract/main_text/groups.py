"""The tree of a page's groups, and their likely roles. A group holds two or more blocks."""

import re
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from seedcrawl.extract.main_text.blocks import Block, Box

Floats = NDArray[np.floating]
Indexes = NDArray[np.int64]

_ANCESTORS = 4

# The tags and names that suggest each role. A role is evidence, never a verdict.
_WORDS = {
    "menu": """<nav> nav navbar navigation menu menubar submenu dropdown megamenu breadcrumb
        breadcrumbs pagination pager navheader navfooter toolbar skip""",
    "footer": "<footer> footer contentinfo colophon copyright",
    "header": "<header> header masthead banner topbar",
    "sidebar": "<aside> sidebar aside complementary widget widgets rail",
    "comment": """comment comments commentlist reply replies respond disqus kommentar kommentare
        commentaire commentaires comentario comentarios commenti reacties""",
    "review": "review reviews rating ratings testimonial testimonials",
    "related": "related recommended recommendations similar popular trending upsell recent latest",
    "share": "share sharing social follow",
    "consent": "cookie cookies consent gdpr onetrust ot cky cmplz privacy",
    "popup": "<dialog> modal popup dialog overlay drawer tooltip popover",
    "advert": "ad ads advert advertisement sponsored promo adsbygoogle sponsor",
    "signup": "newsletter subscribe signup subscription cta login",
    "main": "<main> main",
    "article": "<article> article",
    "content": "content entry body text prose richtext rte wysiwyg markdown markup",
    "post": "post message",
    "thread": "forum thread topic discussion question answer",
    "form": "<form> <fieldset> <label> form search",
    "byline": "<time> author byline bio meta date tags",
    "details": "description details specs specifications features overview ingredients",
    "product": "product products price",
    "card": "card grid item tile teaser excerpt",
    "carousel": "carousel slider swiper slide slick",
    "folded": "<details> <summary> faq accordion tab tabs collapse",
    "filter": "filter filters facet facets sort cart",
    "contents": "toc contents",
    "figure": "<figure> <figcaption> caption credit",
    "hidden": "hidden",
    "noscript": "<noscript>",
    "table": "<table>",
    "list": "<li> <dl>",
    "quotation": "<blockquote> quote",
    "button": "<button> button btn",
    "small print": "disclaimer legal footnote footnotes references disclosure signature",
    "opening": "hero intro lead summary",
    "code": "<pre> code highlight",
}
_ROLES = {role: row for row, role in enumerate(_WORDS)}
_BITS = {word: 1 << bit for bit, words in enumerate(_WORDS.values()) for word in words.split()}
# Names that say what an element has or is filed under, and not what it is.
_ABOUT = re.compile(r"(?:has|no|with|tag|category)-|comments-(?:open|closed)")
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")

_ROLE_BITS = 1 << np.arange(len(_ROLES))[:, None]
_HIDDEN = _BITS["hidden"]


class Groups:
    """The elements that hold two or more of a page's blocks, as arrays.

    Group 0 is the page. Elements that only wrap one another make one group.

    A group has the blocks from its ``starts`` up to its ``ends``, and comes after its parent.
    ``ancestors`` has the nearest groups around each block, the nearest first. Blocks of one
    ``kinds`` value have the same tag and names, and so have their parents.
    """

    def __init__(self, blocks: Sequence[Block]) -> None:
        tree = _Tree(blocks)
        self.starts, self.ends, self.parents, self.depths = np.array(tree.rows).T.copy()
        alike = Counter(tree.shapes)
        self.alike: Indexes = np.array([alike[shape] for shape in tree.shapes])
        self.sizes: Floats = np.array([block.size for block in blocks], dtype=float)
        self.shares: Floats = self.sums(self.sizes) / self.sizes.sum()
        self.roles = self._roles(_unpacked(tree.roles), _unpacked(tree.own_roles))
        levels = [np.array(tree.nearest)]
        while len(levels) < _ANCESTORS:
            levels.append(self.parents[levels[-1]])
        self.ancestors: Indexes = np.array(levels)
        self.kinds = _kinds(blocks)

    def sums(self, rows: Floats) -> Floats:
        """Each group's totals, of rows that have a value for each block."""
        return between(rows, self.starts, self.ends)

    def kind_sums(self, row: Floats) -> Floats:
        """For each block, the total of the blocks of its kind."""
        return np.bincount(self.kinds, row).astype(float)[self.kinds]

    def smallest_with(self, is_wanted: NDArray[np.bool_]) -> Indexes:
        """For each block, the nearest wanted group around it."""
        found = np.zeros(self.ends[0], dtype=np.int64)
        starts, ends = self.starts.tolist(), self.ends.tolist()
        for group in is_wanted.nonzero()[0].tolist():
            found[starts[group] : ends[group]] = group
        return found

    def closeness(self, roles: Sequence[str]) -> Floats:
        """The rows of ``roles`` with these names."""
        return self.roles.take([_ROLES[role] for role in roles], axis=0)

    def _roles(self, of_groups: NDArray[np.bool_], of_blocks: NDArray[np.bool_]) -> Floats:
        """Returns a row for each role, which says how closely a block has it.

        It is 3 for the block's own role, and 0 for none. A group's role counts 2 less its share of
        the page, so the name of a wrapper around everything says little.
        """
        closeness = np.zeros((len(_ROLES), self.ends[0]), dtype=np.float32)
        starts, ends, values = self.starts.tolist(), self.ends.tolist(), (2 - self.shares).tolist()
        for role, group in np.argwhere(of_groups).tolist():
            closeness[role, starts[group] : ends[group]] = values[group]
        closeness[of_blocks] = 3
        return closeness


class _Tree:
    """Finds the groups of some of a page's blocks, which are in their order.

    Each group has one of ``rows`` (its start, end, parent and depth), ``roles`` and ``shapes``.
    Each block has its ``nearest`` group, and ``own_roles`` from the elements around it alone.
    """

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.rows, self.roles, self.shapes = [(0, len(blocks), 0, 0)], [0], [(0, "", "")]
        self.nearest: list[int] = []
        self.own_roles: list[int] = []
        self._numbers = numbers = [block.number for block in blocks]
        self._group_of: dict[Box | None, int] = {None: 0}
        befores, afters = [-1, *numbers[:-1]], [*numbers[1:], sys.maxsize]
        for before, block, after in zip(befores, blocks, afters, strict=True):
            bits = _roles_of("", block.pieces[0][1].names, False)
            box: Box | None = block.box
            while box is not None and before < box.start and box.end <= after:
                bits |= _roles_of(box.tag, box.names, box.hidden)
                box = box.parent
            if box not in self._group_of:
                self._add(box)
            self.own_roles.append(bits)
            self.nearest.append(self._group_of[box])

    def _add(self, box: Box | None) -> None:
        """Gives a group to the box, and to those around it that have none yet."""
        new: list[Box] = []
        while box is not None and box not in self._group_of:
            new.append(box)
            box = box.parent
        group, rows = self._group_of[box], self.rows
        for box in reversed(new):
            span = bisect_left(self._numbers, box.start), bisect_left(self._numbers, box.end)
            if not group or span != rows[group][:2]:
                rows.append((*span, group, rows[group][3] + 1))
                self.shapes.append((group, box.tag, box.names[:20]))
                self.roles.append(0)
                group = len(rows) - 1
            self.roles[group] |= _roles_of(box.tag, box.names, box.hidden)
            self._group_of[box] = group


def between(rows: Floats, starts: Indexes, ends: Indexes) -> Floats:
    """The sums of each row over these ranges of blocks, which may reach past the page."""
    running = np.zeros((*rows.shape[:-1], rows.shape[-1] + 1))
    rows.cumsum(axis=-1, dtype=float, out=running[..., 1:])
    return running.take(ends, -1, mode="clip") - running.take(starts, -1, mode="clip")


def name_parts(names: str) -> list[str]:
    """The words in names such as ``post-body``, ``post_body`` and ``postBody``."""
    return " ".join(_NAME_PARTS.findall(names)).lower().split()


@lru_cache(maxsize=20_000)
def _roles_of(tag: str, names: str, hidden: bool) -> int:
    """A bit for each of ``_ROLES`` that the element may have."""
    # Themes give the body a class for each thing that the page has or lacks.
    bits = _BITS.get(f"<{tag}>", 0) | _HIDDEN * hidden
    for name in () if tag == "body" else names.split():
        bits |= _roles_in(name)
    return bits


@lru_cache(maxsize=50_000)
def _roles_in(name: str) -> int:
    return 0 if _ABOUT.match(name) else sum({_BITS.get(word, 0) for word in name_parts(name)})


def _unpacked(bits: list[int]) -> NDArray[np.bool_]:
    return np.array(np.array(bits) & _ROLE_BITS, dtype=bool)


def _kinds(blocks: Sequence[Block]) -> Indexes:
    known: dict[tuple[str, ...], int] = {}
    kinds = []
    for block in blocks:
        box = block.box
        parent = box.parent or box
        kinds.append(known.setdefault((box.tag, box.names, parent.tag, parent.names), len(known)))
    return np.array(kinds)

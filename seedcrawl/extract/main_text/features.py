"""What the extractor's model sees of a page: rows of numbers, with a column for each block.

None of them depends on the language of the text. After any change here, train the model again.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seedcrawl.core.words import word_hashes
from seedcrawl.extract.main_text.blocks import SHORTEST_PROSE, Block
from seedcrawl.extract.main_text.boosted_trees import Rows
from seedcrawl.extract.main_text.groups import Floats, Groups, Indexes, between, name_parts

_LONGEST_READ = 800
# A character that is a word by itself, and that no language uses.
_BOUNDARY = "\U0003fffd"
_MARKS = (".!?。！？।؟", ",;，、；،", ":：", "$€£¥₹", "|•·»›/>", "(){}[]=_<", "…", "©®™", "\n")
_DIGITS, _SENTENCES, _PRICES = 2, 5, 8
_FORUM_LINK = re.compile(
    r"forum|thread|topic|discussion|/(?:questions|members?|users?|u|profile)\b"
)
_TAGS = ("h1", "h2", "h3", "h4 h5 h6", "p", "li", "td th", "div", "dt dd")
_TAG_ROWS = {tag: row for row, tags in enumerate(_TAGS) for tag in tags.split()}
_PAGE_KINDS = "article blog news tech product offer forum question collection item faq service"
_ASIDES = ["menu", "footer", "sidebar", "comment", "review", "related", "consent", "popup"]
_PAGE_ROLES = "main article post thread comment review details product card"


class Context(NamedTuple):
    """What a page says of itself. ``kinds`` names its declared types."""

    title: str = ""
    summary: str = ""
    kinds: str = ""


class Features:
    """The features of a page's blocks.

    ``rows`` is what the first forest sees. ``blocks`` must not be empty.
    """

    def __init__(self, blocks: Sequence[Block], groups: Groups, context: Context) -> None:
        self.groups = groups
        self._index = np.arange(len(blocks))
        counts: Floats = np.fromiter(chain.from_iterable(map(_counts, blocks)), float)
        counts = counts.reshape(len(blocks), -1).T.copy()
        self.size, self._linked, self._pictures, self._fields, self._headline, tag = counts[:6]
        self._tags = tag == np.arange(len(_TAGS))[:, None]
        unlinked = self.size - self._linked
        self._prose = np.where(unlinked >= SHORTEST_PROSE, unlinked, 0)
        # Prose that nothing marks as standing beside the content.
        self._plain = self._prose * ~self._has(_ASIDES).any(axis=0)
        self._forum_links = forum_links(blocks)
        self._marks, ends = _characters(blocks)
        self._words = _Words(blocks, context).rows()
        self.rows = _coarse(
            [
                *(counts[:5], counts[6:], unlinked, self._linked / self.size),
                *(self._tags, self._marks, ends, self._words, groups.roles),
                *(_repeats(blocks), *self._places(), *self._neighbours(), *self._of_its_kind()),
                *(*self._of_its_groups(), self._of_the_page(context)),
            ],
            len(blocks),
        )

    def with_scores(self, scores: Floats) -> Rows:
        """What the second forest sees: the rows, and the first one's scores around each block."""
        groups, size = self.groups, self.size
        amounts = np.array([scores * size, size, scores, np.ones(len(size))])
        total = amounts[0].sum()
        far = len(size)
        windows = ((-4, 0), (1, 5), (-15, 0), (1, 16), (-far, 0), (1, far))
        found, near = _around(amounts[:2], windows)
        rows = [scores, scores / scores.max(), _beside(scores)]
        rows.append(np.hstack([found / (near + 1), found / total]))
        inside = groups.sums(amounts)
        means = np.array([inside[0] / inside[1], inside[0] / total, inside[2] / inside[3]])
        rows.append(means.take(groups.ancestors, axis=1).swapaxes(0, 1))
        of_kind = groups.kind_sums(amounts[0])
        rows += [of_kind / groups.kind_sums(size), of_kind / total]
        page = [total, total / size.sum(), scores.max(), scores @ amounts[0] / total]
        return np.concatenate([self.rows, _coarse([*rows, self._for_all(page)], len(size))])

    def _has(self, roles: list[str]) -> NDArray[np.bool_]:
        return self.groups.closeness(roles) > 1.05

    def _for_all(self, values: Sequence[float]) -> Floats:
        return np.array(values, dtype=np.float32).repeat(len(self.size))

    def _places(self) -> Iterator[Floats]:
        """Where a block lies in the page, in its prose, and from the first headline."""
        index, first = self._index, self._headline.argmax()
        amounts = np.array([np.ones(len(index)), self.size, self._prose, self._plain])
        before, total = amounts.cumsum(axis=1) - amounts, amounts.sum(axis=1, keepdims=True)
        after, since = total - before - amounts, before - before[:, first, None]
        shares = (before / (total + 1), amounts / (total + 1))
        yield np.hstack([before, after, *shares, since * self._headline[first]])
        yield from (self.size / self.size.max(), self._headline.cumsum())
        headings = self._tags[:4].any(axis=0)
        heading = np.maximum.accumulate(index * headings)
        yield from ((index - heading).astype(float), self._words[1, heading], self._linked[heading])

    def _neighbours(self) -> Iterator[Floats]:
        size, tags = self.size, self._tags
        shape = np.array(
            [size, self._linked / size, self._pictures, self._fields, tags[:4].any(axis=0), tags[4]]
        )
        yield _beside(shape).swapaxes(0, 1)
        amounts = np.vstack([shape, self._prose, self._marks[[_DIGITS, _SENTENCES, _PRICES]]])
        yield _around(amounts, ((-8, 0), (1, 9))).swapaxes(0, 1)

    def _of_its_kind(self) -> Iterator[Floats]:
        total = self.groups.kind_sums
        count, size = total(np.ones(len(self.size))), total(self.size)
        yield from (count, size / count, size / self.size.sum(), total(self._linked) / size)
        yield total(self._plain) / (self._plain.sum() + 1)

    def _of_its_groups(self) -> Iterator[Floats]:
        """Yields features of the nearest groups, and of those with 10% and 40% of the page."""
        groups, parents = self.groups, self.groups.parents
        amounts = [self.size, self._linked, self._prose, self._plain, self._headline]
        size, linked, prose, plain, headlines, pictures, fields = groups.sums(
            np.array([*amounts, self._pictures, self._fields])
        )
        count = groups.ends - groups.starts
        wording = np.vstack([self._words[[1, 3, 4, 5, 7]], self._marks[[_DIGITS, _PRICES]]])
        rows = _stacked(
            [
                *(groups.shares, prose / (prose[0] + 1), plain / (plain[0] + 1), linked / size),
                *(prose / size, headlines > 0, groups.alike, size / count),
                np.bincount(parents[1:], minlength=len(parents)),
                *(size, prose, count, pictures / count, fields, groups.depths),
                *(size / size[parents], prose / (prose[parents] + 1)),
                between(self._prose, groups.starts * 0, groups.starts) / (prose[0] + 1),
                *(groups.starts / count[0], groups.ends / count[0]),
                groups.sums(wording * self.size) / size,
            ],
            len(parents),
        )
        for level, nearest in enumerate(groups.ancestors):
            yield rows[: None if level < 2 else 20].take(nearest, axis=1)
        for share in (0.1, 0.4):
            yield rows[:9].take(groups.smallest_with(groups.shares >= share), axis=1)

    def _of_the_page(self, context: Context) -> Floats:
        size, prose, kinds = self.size.sum(), self._prose.sum(), name_parts(context.kinds)
        return self._for_all(
            [
                *(size, prose, self._plain.sum(), len(self.size), self._linked.sum() / size),
                *(self._pictures.sum(), self._headline.sum(), (self._marks[_PRICES] > 0).sum()),
                *(self._has(_PAGE_ROLES.split()) @ self._prose / (prose + 1)),
                *(
                    self._forum_links,
                    self._plain @ self._has(["article"])[0],
                    (self._plain > 0).sum(),
                ),
                *(kind in kinds for kind in _PAGE_KINDS.split()),
            ]
        )


def forum_links(blocks: Sequence[Block]) -> float:
    """The share of a page's links that lead to threads and members, as a forum's do."""
    links = [href[:200] for block in blocks if (href := block.pieces[0][1].href)]
    return sum(map(bool, map(_FORUM_LINK.search, links))) / (len(links) + 5)


def _stacked(rows: Sequence[ArrayLike], width: int) -> Floats:
    """Makes one table of arrays of any shape, each of which holds one or more whole rows."""
    return np.concatenate(rows, axis=None, dtype=np.float32).reshape(-1, width)


def _coarse(rows: Sequence[Floats], width: int) -> Rows:
    """Each value's upper 16 bits, which are quicker to compare. Their order is the values' own."""
    upper = (_stacked(rows, width).view(np.int32) >> 16).astype(np.int16)
    return upper ^ (upper >> 15 & 0x7FFF)


def _beside(rows: Floats) -> Floats:
    """Each row's values two and one blocks back, and one and two on. Beyond the page it is -1."""
    count = rows.shape[-1]
    padded = np.full((*rows.shape[:-1], count + 4), -1.0)
    padded[..., 2:-2] = rows
    return padded.take(np.add.outer((0, 1, 3, 4), np.arange(count)), axis=-1)


def _around(rows: Floats, windows: Sequence[tuple[int, int]]) -> Floats:
    """Each row's sums over each window, whose start and end count from each block."""
    starts, ends = np.add.outer(np.array(windows).T, np.arange(rows.shape[-1]))
    return between(rows, starts, ends)


def _counts(block: Block) -> tuple[float, ...]:
    is_headline = block.frame is not None and block.frame.tag == "h1"
    total = 1
    bold = italic = code = links = inward = 0
    last = None
    for text, style in block.pieces:
        total += (length := len(text))
        if not style.names:
            continue
        if (href := style.href) is not None and href is not last:
            links, last, inward = links + 1, href, href.startswith(("#", "javascript"))
        bold += length * style.bold
        italic += length * style.italic
        code += length * style.code
    return (
        block.size, block.linked, block.pictures, block.fields, is_headline,
        _TAG_ROWS.get(block.box.tag, -1),
        links, inward, bold / total, italic / total, code / total,
    )  # fmt: skip


def _characters(blocks: Sequence[Block]) -> tuple[Floats, Floats]:
    """The share of each class of character, and which classes come first and last."""
    texts = [block.text[-_LONGEST_READ:] for block in blocks]
    lengths = np.array(list(map(len, texts)))
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), dtype="<u4")
    classes = _character_classes().take(codes, mode="clip")
    width, ends = _SENTENCES + len(_MARKS), lengths.cumsum()
    owners = np.repeat(np.arange(len(texts)) * width, lengths)
    found = np.bincount(owners + classes, minlength=len(texts) * width).reshape(-1, width).T
    last = classes[ends - 1] == np.array([[0], [_DIGITS], [5], [7], [11]])
    return found / lengths, np.vstack([found[5:7], classes[ends - lengths], last], dtype=float)


@cache
def _character_classes() -> NDArray[np.uint8]:
    """Small and caseless letters, capitals, digits, other signs, spaces, and then each mark."""
    table = np.zeros(0x10000, dtype=np.uint8)
    for code in chain(range(0x590), range(0x2000, 0x3040)):
        character = chr(code)
        table[code] = character.isupper() if character.isalpha() else 3 - character.isdigit()
    table[[ord(" "), -1]] = 4, 3
    for number, marks in enumerate(_MARKS, _SENTENCES):
        table[list(map(ord, marks))] = number
    return table


def _repeats(blocks: Sequence[Block]) -> Floats:
    """How often a block's text is on the page, and whether it has come before."""
    firsts: dict[str, int] = {}
    first = np.array([firsts.setdefault(block.text, n) for n, block in enumerate(blocks)])
    return np.array([np.bincount(first)[first], first < np.arange(len(first))], float)


class _Words:
    """The words of all blocks, hashed in one go."""

    def __init__(self, blocks: Sequence[Block], context: Context) -> None:
        texts = [*(block.text[:_LONGEST_READ] for block in blocks), context.title, context.summary]
        joined = _BOUNDARY.join([text.replace(_BOUNDARY, "") for text in texts])
        hashes = word_hashes(_BOUNDARY + joined).view(np.int64)
        is_word = hashes != hashes[0]
        hashes, owners = hashes[is_word], (~is_word).cumsum()[is_word] - 1
        self._count = count = len(blocks)
        title, summary = owners.searchsorted([count, count + 1])
        self._hashes, self._owners = hashes[:title], owners[:title]
        self._title, self._summary = hashes[title:summary], hashes[summary:]
        self._lengths = np.bincount(self._owners, minlength=count)

    def rows(self) -> Floats:
        """Returns each block's word count, and its overlap with the title, summary and the rest."""
        words, runs = _Tally(self._hashes), _Tally(_runs_of_three(self._hashes))
        in_title = self._mean(words.among(self._title))
        return np.array(
            [
                self._lengths,
                in_title,
                in_title * self._lengths / (len(self._title) + 1),
                self._mean(words.among(self._summary)),
                self._mean(runs.among(_runs_of_three(self._summary))),
                self._mean(np.log(words.uses)),
                self._mean(words.uses == 1),
                self._mean(runs.uses > 1),
                self._mean(runs.came_before()),
            ]
        )

    def _mean(self, values: NDArray[np.generic]) -> Floats:
        sums = np.bincount(self._owners, values.astype(float), self._count)
        return sums / np.maximum(self._lengths, 1)


class _Tally:
    """Sorts hashes once, to answer for each of them. ``uses`` is how often it occurs."""

    def __init__(self, hashes: Indexes) -> None:
        self._order = hashes.argsort()
        in_order, is_new = hashes[self._order], np.ones(len(hashes), dtype=bool)
        is_new[1:] = in_order[1:] != in_order[:-1]
        self._starts = is_new.nonzero()[0]
        self._distinct = in_order[self._starts]
        self._which = np.empty_like(self._order)
        self._which[self._order] = is_new.cumsum() - 1
        self.uses: Indexes = np.bincount(self._which)[self._which]

    def among(self, others: Indexes) -> NDArray[np.bool_]:
        found = np.zeros(len(self._distinct), dtype=bool)
        if len(found):
            places = self._distinct.searchsorted(others)
            found[places[self._distinct.take(places, mode="clip") == others]] = True
        return found[self._which]

    def came_before(self) -> NDArray[np.bool_]:
        firsts: Indexes = np.minimum.reduceat(self._order, self._starts)
        return firsts[self._which] < np.arange(len(self._which))


def _runs_of_three(hashes: Indexes) -> Indexes:
    ring = np.concatenate([hashes[-1:], hashes, hashes[:1]])
    return hashes * 3 + ring[:-2] * 5 + ring[2:] * 7

"""Chooses the lines of a parsed document that are its main text."""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seedcrawl.core.page import Sample
from seedcrawl.extract.main_text.blocks import HEADINGS, Block, blocks_of
from seedcrawl.extract.main_text.features import Context, Features, forum_links
from seedcrawl.extract.main_text.furniture import sample_of, without_furniture
from seedcrawl.extract.main_text.groups import Floats, Groups, between
from seedcrawl.extract.main_text.lines import Line, lines_of, plain_text
from seedcrawl.extract.main_text.markdown import Resolve, markdown
from seedcrawl.extract.main_text.scoring import shipped_model
from seedcrawl.extract.main_text.thorough import with_second_opinion
from seedcrawl.extract.markup import Markup

_ITEMS_AT_EACH_END = 4

# Only indexes and tables of figures have more, and the model's memory grows with them.
_MOST_BLOCKS_SCORED = 8000
_FRAME = ("menu", "footer", "sidebar")
_APART = (
    *("menu", "footer", "header", "comment", "review", "related", "share", "consent", "popup"),
    *("advert", "signup", "byline", "filter", "contents", "hidden", "button", "carousel"),
)
_ABOUT_COMMENTS = ("comment", "article", "content", "table", "thread")
_NEVER_TEXT = (*_FRAME, "advert", "consent")
# How closely a block has a role: by an element around nearly all of the page, or around under half.
_ALL_AROUND = 1.05
_CLOSE = 1.5
_ARTICLE_PARAGRAPHS = 3
_ARTICLE_SIZE = 600
_LINKS_OF_A_FORUM = 0.05
_SHARE_OF_REPLIES = 0.9
_REPLY_SCORE = 0.8
_MOST_STRAYS = 3
_LONGEST_SUMMARY = 6000
# The chosen share of the group around a line that was not chosen.
_AMID_TEXT = 0.3
_IN_A_GAP = 0.6
_GAP_SCORE = 0.15
_HEADING_SCORE = 0.1
_SLIVER = 0.5
_LEAST_UNREAD = 200


class Content(NamedTuple):
    """A document's main text. ``blocks`` has all that the page shows, main text or not."""

    text: str = ""
    markdown: str = ""
    unread_prose: int = 0
    blocks: Sequence[Block] = ()
    sample: Sample | None = None


def read_content(
    markup: Markup, headline: str, resolve: Resolve, furniture: frozenset[int], opinion: str | None
) -> Content:
    """Finds a document's main text, and leaves out its site's furniture.

    ``opinion`` is the main text as another extractor found it.
    """
    blocks = blocks_of(markup.tree)
    if not blocks:
        return Content()
    context = context_of(markup)

    def choose(some: list[Block]) -> list[Line]:
        groups = Groups(some)
        scores = block_scores(some, groups, context)
        if opinion:
            scores = with_second_opinion(scores, some, opinion)
        scores = with_plain_cases(scores, some, groups, context)
        return main_lines(lines_of(some), groups, scores, headline)

    # Menus are many of a page's blocks, and their ends tell the model as much as the whole.
    fewer, cuts = _with_short_menus(blocks)
    chosen = choose(fewer)
    if not cuts.isdisjoint(line.blocks[0] for line in chosen):
        chosen = choose(blocks)
    own = without_furniture(chosen, furniture, headline)
    return Content(
        text=plain_text(own),
        markdown=markdown(own, resolve),
        unread_prose=unread_prose(blocks, chosen),
        blocks=blocks,
        sample=sample_of(chosen, headline),
    )


def context_of(markup: Markup) -> Context:
    """Returns what a page says of itself in its title, description and declared types."""
    meta, data = markup.meta, markup.linked_data
    said = [meta.get(name, "")[:1000] for name in ("description", "og:description")]
    said += [text for key in ("description", "articleBody", "text") for text in data.texts(key)]
    kinds = " ".join([meta.get("og:type", "")[:50], *data.types()])
    return Context(markup.title, " ".join(said)[:_LONGEST_SUMMARY], kinds)


def block_scores(blocks: Sequence[Block], groups: Groups, context: Context) -> Floats:
    """Each block's chance of being main text."""
    if len(blocks) <= _MOST_BLOCKS_SCORED:
        return shipped_model().scores(Features(blocks, groups, context))
    return np.where((groups.closeness(_FRAME) > 1).any(axis=0), 0.01, 0.99)


def with_plain_cases(
    scores: Floats, blocks: Sequence[Block], groups: Groups, context: Context
) -> Floats:
    """Overrules the model where the case is plain.

    A forum keeps its replies, and an article loses its comments. A few stray labels go too.
    """
    sizes, chosen = groups.sizes, scores >= _threshold(scores, groups.sizes)
    is_prose = np.array([block.is_prose for block in blocks])
    comment, article, content, table, thread = groups.closeness(_ABOUT_COMMENTS)
    body = chosen & is_prose & (article + content > 0) & (comment <= _ALL_AROUND)
    # Highlighters call a part of code a comment too.
    is_code = np.array([block.pieces[0][1].code for block in blocks]) & (comment > 2)
    aside = (comment > _ALL_AROUND) & (table == 0) & (thread == 0) & ~is_code
    is_long = body.sum() >= _ARTICLE_PARAGRAPHS or sizes @ body >= _ARTICLE_SIZE
    is_apart = (groups.closeness(_NEVER_TEXT) > _CLOSE).any(axis=0)
    replies = (comment > _ALL_AROUND) & is_prose & ~is_apart
    if replies.any() and _is_forum(blocks, context):
        aside[:] = False
        are_missed = sizes @ (replies & chosen) < _SHARE_OF_REPLIES * (sizes @ replies)
        if are_missed and sizes @ (chosen & ~replies) < _ARTICLE_SIZE:
            scores = np.where(replies, np.maximum(scores, _REPLY_SCORE), scores)
    elif not is_long:
        aside[:] = False
    chosen &= ~aside
    if not (chosen & is_prose & (article == 0)).any() and (body & (article > 0)).any():
        is_apart |= article == 0
    is_loose = np.array([not b.frame or b.frame.tag == "li" for b in blocks])
    strays = chosen & is_apart & is_loose & ~is_prose
    if strays.sum() <= _MOST_STRAYS and 2 * sizes @ strays < sizes @ chosen:
        aside |= strays
    return np.where(aside, scores / 1000, scores)


def _is_forum(blocks: Sequence[Block], context: Context) -> bool:
    is_declared = "Forum" in context.kinds or "QAPage" in context.kinds
    return is_declared or forum_links(blocks) >= _LINKS_OF_A_FORUM


def main_lines(lines: Sequence[Line], groups: Groups, scores: Floats, headline: str) -> list[Line]:
    """The lines that score well enough, with what belongs among them. There is always one."""
    lengths = [len(line.blocks) for line in lines]
    starts = np.cumsum([0, *lengths[:-1]])
    sizes = np.add.reduceat(groups.sizes, starts)
    scores = np.add.reduceat(scores * groups.sizes, starts) / sizes
    chosen = scores >= (threshold := _threshold(scores, sizes))
    # Once a part of a list or table is in, the rest needs only half the score.
    begun = {lines[number].container for number in np.flatnonzero(chosen).tolist()} - {None}
    for number in np.flatnonzero(~chosen & (scores >= threshold / 2)).tolist():
        chosen[number] = lines[number].container in begun
    shares, is_between = _surroundings(groups, np.repeat(chosen, lengths))
    [details] = groups.closeness(["details"])
    for number in np.flatnonzero(~chosen & (shares[starts] >= _AMID_TEXT)).tolist():
        start = starts[number]
        is_inside = is_between[start] or lines[number].frame == "li"
        is_likely = (is_inside and scores[number] >= _GAP_SCORE) or details[start] > _CLOSE
        chosen[number] = _belongs(lines[number], is_likely=is_likely and shares[start] >= _IN_A_GAP)
    headed = _with_headings(lines, chosen.copy(), scores, headline)
    return [lines[n] for n in np.flatnonzero(headed if headed.any() else chosen).tolist()]


def _with_headings(
    lines: Sequence[Line], chosen: NDArray[np.bool_], scores: Floats, headline: str
) -> NDArray[np.bool_]:
    """Chooses or drops each heading with what it heads. The headline is always chosen."""
    headings = [n for n, line in enumerate(lines) if line.frame in HEADINGS]
    for number in reversed(headings):
        if scores[number] >= _HEADING_SCORE and chosen[number + 1 : number + 2].any():
            chosen[number] = True
    for number, end in pairwise([*headings, len(lines)]):
        # All that it heads is a list of links, and that was left out.
        under = lines[number + 1 : end]
        if chosen[number] and under and not chosen[number + 1 : end].any():
            is_menu = all(line.frame == "li" and line.blocks[0].linked for line in under)
            chosen[number] = not is_menu or bool(lines[number].blocks[0].linked)
    # The texts that the model learned from leave the headline out.
    named = [n for n in headings if lines[n].text == headline]
    named = named or [n for n in headings if lines[n].frame == "h1" and chosen[n : n + 2].any()]
    if named and not chosen[named].any():
        chosen[min(named, key=lambda n: (lines[n].frame, -scores[n]))] = True
    return chosen


def _surroundings(groups: Groups, chosen: NDArray[np.bool_]) -> tuple[Floats, NDArray[np.bool_]]:
    """How much is chosen of the nearest group that has any, and whether on both sides of a block.

    The share is 0 for a block that something inside that group marks as standing apart.
    """
    size, taken = groups.sums(np.array([groups.sizes, groups.sizes * chosen]))
    near, index = groups.smallest_with(taken > 0), np.arange(len(chosen))
    is_apart = (groups.closeness(_APART) > 2.001 - groups.shares[near]).any(axis=0)
    before = between(groups.sizes * chosen, groups.starts[near], index)
    return (taken / size)[near] * ~is_apart, (before > 0) & (before < taken[near])


def _belongs(line: Line, *, is_likely: bool) -> bool:
    """Whether a line that was not chosen, amid lines that were, should be kept after all.

    A hole in a text does more harm than a stray line, most of all where code or figures were.
    """
    if line.frame in ("pre", "table") and sum(b.linked for b in line.blocks) < line.size / 2:
        return True
    is_text = line.frame in ("li", "blockquote") or line.blocks[0].box.tag in ("p", "dt", "dd")
    return is_likely and is_text


def _threshold(scores: Floats, sizes: Floats) -> float:
    """Returns the score from which a block is kept.

    It is half of the best F1 that the scores promise, which is where that F1 is reached. So the
    less sure the model is of a page, the more of it is kept.
    """
    order = np.argsort(-scores)
    found = (scores * sizes)[order].cumsum()
    best = (2 * found / (sizes[order].cumsum() + found[-1])).max()
    return float(min(best / 2, scores.max()))


def unread_prose(blocks: Sequence[Block], chosen: Sequence[Line]) -> int:
    """A hash of the prose that was left out, if the text is a sliver beside it, and else 0."""
    read = {block.text for line in chosen for block in line.blocks}
    unread = {block.text: block.size for block in blocks if block.is_prose}
    unread = {text: size for text, size in unread.items() if text not in read}
    size = sum(unread.values())
    if size < _LEAST_UNREAD or sum(line.size for line in chosen) >= _SLIVER * size:
        return 0
    digest = blake2b("\n".join(sorted(unread)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _with_short_menus(blocks: list[Block]) -> tuple[list[Block], set[Block]]:
    """The blocks without the middle of each long menu, and those that stand for what was cut."""
    fewer: list[Block] = []
    cuts: set[Block] = set()
    for is_menu, group in groupby(blocks, _is_menu_item):
        run = list(group)
        if is_menu and len(run) > 3 * _ITEMS_AT_EACH_END:
            del run[_ITEMS_AT_EACH_END:-_ITEMS_AT_EACH_END]
            cuts.update(run[_ITEMS_AT_EACH_END - 1 : _ITEMS_AT_EACH_END + 1])
        fewer += run
    return fewer, cuts


def _is_menu_item(block: Block) -> bool:
    box = block.box
    return box.in_menu and not block.is_prose and box.tag != "h1"

"""Gathers the signs that a page is a block page, and holds the rule for each kind of those."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from selectolax.lexbor import LexborHTMLParser, LexborNode

from seedcrawl.core.page import Page
from seedcrawl.extract.block_pages.phrases import (
    Kind,
    explains,
    gives_notice,
    is_aside,
    kinds_named,
    lets_in,
    says_more,
)
from seedcrawl.extract.main_text.blocks import HEADINGS, Block, Box, Style, blocks_of, size_of
from seedcrawl.extract.markup import ancestors
from seedcrawl.extract.rendering.shells import ScriptNotices

_CAPTCHA = re.compile(r"captcha|turnstile|altcha", re.IGNORECASE)

_TEMPLATE_TAGS = "body :is(nav, aside, footer, dialog)"
_MAIN = "h1, main, .post-body, .entry-content"
_HIDDEN = (
    'body :is([hidden], [aria-hidden="true"], [style*="display:none"], [style*="display: none"])'
)
_CONTROLS = frozenset(("button", "label"))
_TEMPLATE_NAME = re.compile(
    r"(?:^|\s)(?:(?:site|main|page|global|top|left|right)[-_]?)?"
    r"(?:sidebar|footer|nav|navbar|navigation|menu|cookie|consent|newsletter|related|popular"
    r"|trending|recommended|respond|widget|modal|dropdown|complementary|contentinfo)",
    re.IGNORECASE,
)
_ACCOUNT_FIELD = re.compile(r"user|login|identifier|account", re.IGNORECASE)
_PRESSED = 'a, button, [role="button"], input[type="submit" i], input[type="button" i]'
_MOST_LABELS = 200
_MOST_ELEMENTS = 10_000

_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_SENTENCE_END = tuple(".!?。！？।؟")
_SHORTEST_UNPUNCTUATED = 50
_NOTICE_WITHIN = 300
_MOST_SMALL_TALK = 500
_MOST_READ = 20_000
# What block pages add to their notice: apologies, advice, small print and the labels of a form.
_SMALL_TALK = re.compile(
    r"sorry|apolog|home ?page|go back|try (?:again|search|using|one|a search)|search (?:box|bar)"
    r"|check the (?:url|address|spelling|link)|mistyped|been (?:re)?moved|contact (?:us|the)"
    r"|forgot|an account\?|privacy policy|terms of|uses? cookies|all rights reserved|©|ray id"
    r"|^(?:user ?(?:name|id)?|e-?mail(?: address)?|password|remember me)\W*$",
    re.IGNORECASE,
)

# The characters of other text that a block page may have. The more signs agree, the more.
_A_FEW_WORDS = 30
_A_SENTENCE = 120
_A_PARAGRAPH = 300
_SMALL_PRINT = 800
_STOCK_PAGE = 4000
_FEW_LINKS = 15
_FEW_PICTURES = 2


@dataclass(slots=True)
class Content:
    """What a page holds once its site's template is taken away.

    The main text won't do: extractors drop forms and short notices, and keep the template when
    there is little else. ``passages`` leave out what is only a link, a label or a button, and
    ``labels`` has those.
    """

    headings: list[tuple[str, str]] = field(default_factory=list)
    passages: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    links: int = 0
    pictures: int = 0
    password: bool = False
    account_field: bool = False
    captcha: bool = False
    message_box: bool = False
    code: bool = False


@dataclass(slots=True, kw_only=True)
class Evidence:
    """How far a page reads like one kind of block page.

    ``titled`` and ``headed`` say that its title or an h1 names that kind. ``mentioned`` is for a
    lesser heading or the first line, which may be a box's and not the page's. ``rest`` counts the
    characters that are neither notice nor heading, and ``prose`` those of them that are in
    sentences. ``small_talk`` counts those of apologies and the like. ``embellished`` says that a
    notice is part of a longer sentence.
    """

    titled: bool
    headed: bool
    mentioned: bool
    explaining: bool
    notice: bool = False
    embellished: bool = False
    prose: int = 0
    rest: int = 0
    small_talk: int = 0

    @property
    def named(self) -> bool:
        return self.titled or self.headed


def content_of(page: Page) -> Content | None:
    """Returns what a page holds besides its template, or None if no block page is so large."""
    if page.parsed is None:
        return Content(passages=_lines(page.text))
    if len(page.parsed.tree.css("*")) > _MOST_ELEMENTS:
        return None
    tree, notices = _without_template(page.parsed.tree), ScriptNotices(page.parsed.tree)
    blocks = [block for block in blocks_of(tree) if _counts(block, page.text)]
    content = _controls_of(tree)
    for block in (block for block in blocks if block.text not in notices):
        if (frame := block.frame) and frame.tag in HEADINGS:
            content.headings.append((frame.tag, " ".join(block.text.split())))
        if block.box.tag != "button" and any(_is_said(*piece) for piece in block.pieces):
            content.passages += _lines(block.text)
    # All of it looked like template, which cannot be right.
    if not content.passages and not content.password:
        content.passages = _lines(notices.removed_from(page.text))
        content.labels = _labels(page.parsed.tree)
    return content


def evidence_of(kind: Kind, title: str, content: Content) -> Evidence:
    """Returns the signs for and against a page being a block page of this kind."""
    ranks = {tag for tag, text in content.headings if kind in kinds_named(text)}
    seen = Evidence(
        titled=kind in kinds_named(title),
        headed="h1" in ranks,
        mentioned=bool(ranks) or any(kind in kinds_named(one) for one in content.passages[:1]),
        explaining=explains(" ".join([title, *content.passages])[:_MOST_READ]),
    )
    headings = Counter(text for _, text in content.headings)
    for passage in content.passages:
        headings[passage] -= 1
        is_heading = headings[passage] >= 0 or (
            len(passage) < _SHORTEST_UNPUNCTUATED and kind in kinds_named(passage)
        )
        for sentence in _SENTENCE_BREAK.split(passage[:_MOST_READ]):
            size = size_of(sentence)
            if seen.prose <= _NOTICE_WITHIN and gives_notice(kind, sentence):
                seen.notice = True
                seen.embellished |= says_more(kind, sentence)
            elif is_aside(kind, sentence):
                continue
            elif seen.small_talk + size <= _MOST_SMALL_TALK and _SMALL_TALK.search(sentence):
                seen.small_talk += size
            elif not is_heading:
                seen.rest += size
                if sentence.endswith(_SENTENCE_END) or size >= _SHORTEST_UNPUNCTUATED:
                    seen.prose += size
        if seen.prose > _MOST_READ:
            break
    return seen


def is_beyond_doubt(kind: Kind, seen: Evidence, content: Content) -> bool:
    """Whether a page that meets its rule has a block page's form, or no words of its own."""
    if kind is Kind.LOGIN and content.password:
        return True
    if (kind is Kind.LOGIN and content.account_field) or (kind is Kind.PARKED and seen.notice):
        return seen.rest <= _A_FEW_WORDS
    if kind is Kind.CHALLENGE and content.captcha:
        return True
    if kind in (Kind.AGE, Kind.CONSENT):
        # Under a heading of its own, talk of cookies may be the site's policy on them.
        if kind is Kind.CONSENT and content.headings and not (seen.named or seen.mentioned):
            return False
        return seen.rest <= _A_SENTENCE
    has_its_own = seen.rest or seen.embellished or content.pictures
    return not has_its_own and (seen.notice or not seen.small_talk)


def names_captcha(attribute: str) -> bool:
    return _CAPTCHA.search(attribute) is not None


def _labels(tree: LexborHTMLParser) -> list[str]:
    controls = tree.css(_PRESSED)[:_MOST_LABELS]
    return [control.text() or control.attributes.get("value") or "" for control in controls]


def _counts(block: Block, text: str) -> bool:
    """Whether a block counts as content.

    What is hidden counts only if it is prose of the main text, which a script may reveal.
    """
    box: Box | None = block.box
    while box and not box.hidden:
        box = box.parent
    return box is None or (block.is_prose and block.text in text)


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line]


def _is_said(text: str, style: Style) -> bool:
    is_control = style.href is not None or not _CONTROLS.isdisjoint(style.names.split())
    return not is_control and any(map(str.isalnum, text))


def _controls_of(tree: LexborHTMLParser) -> Content:
    """Takes the hidden elements out of the tree, and notes the fields and links of the rest."""
    for node in reversed(tree.css(_HIDDEN)):
        node.decompose()
    content = Content(labels=_labels(tree))
    for node in tree.css("body *"):
        tag, attributes = node.tag, node.attributes
        names = _names(node)
        content.captcha |= tag != "script" and names_captcha(f"{names} {attributes.get('src')}")
        content.links += tag == "a"
        content.pictures += tag in ("img", "video", "audio")
        content.message_box |= tag == "textarea" and not names_captcha(names)
        content.code |= tag == "pre"
        if tag == "input":
            kind = (attributes.get("type") or "text").lower()
            named = f"{attributes.get('name')} {attributes.get('autocomplete')}"
            content.password |= kind == "password"
            content.account_field |= kind == "email" or (
                kind == "text" and _ACCOUNT_FIELD.search(named) is not None
            )
    return content


def _without_template(original: LexborHTMLParser) -> LexborHTMLParser:
    tree = original.clone()
    # A wrapper may be named after the sidebar beside it.
    wrappers = {up.mem_id for node in tree.css(_MAIN) for up in ancestors(node)}
    for node in reversed(tree.css(_TEMPLATE_TAGS)):
        node.decompose()
    for node in reversed(tree.css("body :is(header, [id], [class], [role])")):
        if _is_template(node, node.mem_id in wrappers):
            node.decompose()
    return tree


def _is_template(node: LexborNode, is_wrapper: bool) -> bool:
    if node.tag == "header":
        return node.css_first("nav, form") is not None
    if is_wrapper or node.tag in ("main", "article"):
        return False
    return _TEMPLATE_NAME.search(_names(node)) is not None


def _names(node: LexborNode) -> str:
    attributes = node.attributes
    return " ".join(attributes.get(name) or "" for name in ("id", "class", "role"))


def _says_little(seen: Evidence, content: Content, most: int) -> bool:
    """Whether a page has at most ``most`` characters of its own, and little else.

    A list of links, a gallery or a listing of code is a page, though it has no prose.
    """
    return (
        seen.rest <= most
        and content.links <= _FEW_LINKS
        and content.pictures <= _FEW_PICTURES
        and not (seen.explaining or content.code)
    )


def _challenge(seen: Evidence, content: Content) -> bool:
    # A captcha on a form that does something else guards the form, not the page.
    if seen.explaining or content.message_box or content.password or content.account_field:
        return False
    if seen.notice:
        if seen.named:
            return seen.prose <= _SMALL_PRINT
        return _says_little(seen, content, _A_SENTENCE)
    if content.captcha:
        return (seen.named or seen.mentioned) and _says_little(seen, content, _A_SENTENCE)
    return seen.titled and not (seen.rest or content.links or content.pictures)


def _parked(seen: Evidence, content: Content) -> bool:
    if seen.explaining:
        return False
    if not seen.notice:
        return seen.named and _says_little(seen, content, _A_FEW_WORDS)
    return seen.prose <= _SMALL_PRINT if seen.named else seen.rest <= _A_PARAGRAPH


def _default(seen: Evidence, content: Content) -> bool:
    if not seen.named or content.links > _FEW_LINKS:
        return False
    if seen.notice:
        # These pages explain themselves at length, but a post about one has a title of its own.
        return seen.prose <= (_STOCK_PAGE if seen.titled else _A_SENTENCE)
    return not (seen.rest or content.links or content.pictures)


def _not_found(seen: Evidence, content: Content) -> bool:
    if seen.explaining or content.code:
        return False
    if seen.notice:
        if seen.named or seen.mentioned:
            return seen.prose <= (_SMALL_PRINT if seen.named else _A_PARAGRAPH)
        return _says_little(seen, content, _A_SENTENCE)
    if seen.titled and seen.headed:
        return seen.prose <= _A_SENTENCE and seen.rest <= _A_PARAGRAPH
    if seen.named:
        return _says_little(seen, content, _A_SENTENCE)
    return seen.mentioned and _says_little(seen, content, _A_FEW_WORDS)


def _login(seen: Evidence, content: Content) -> bool:
    if content.code:
        return False
    if content.password and seen.named:
        if seen.explaining:
            return seen.prose <= _A_SENTENCE
        return seen.prose <= (_SMALL_PRINT if seen.notice else _A_PARAGRAPH)
    if seen.named and (seen.notice or content.account_field):
        return seen.prose <= _A_SENTENCE and not seen.explaining
    if seen.notice:
        return _says_little(seen, content, _A_SENTENCE if content.password else _A_FEW_WORDS)
    unheaded = seen.mentioned or not content.headings
    return content.password and unheaded and _says_little(seen, content, 0)


def _gate(kind: Kind, seen: Evidence, content: Content) -> bool:
    """Whether a page has a question, a way to answer it, and nothing behind them."""
    if not any(lets_in(kind, label) for label in content.labels):
        return False
    if seen.named:
        return _says_little(seen, content, _A_PARAGRAPH if seen.notice else _A_FEW_WORDS)
    return seen.notice and _says_little(seen, content, 0)


def _coming_soon(seen: Evidence, content: Content) -> bool:
    if seen.named:
        return _says_little(seen, content, _A_PARAGRAPH if seen.notice else _A_SENTENCE)
    return (seen.notice or seen.mentioned) and _says_little(seen, content, _A_FEW_WORDS)


RULES: dict[Kind, Callable[[Evidence, Content], bool]] = {
    Kind.CHALLENGE: _challenge,
    Kind.PARKED: _parked,
    Kind.DEFAULT: _default,
    Kind.NOT_FOUND: _not_found,
    Kind.LOGIN: _login,
    Kind.AGE: partial(_gate, Kind.AGE),
    Kind.CONSENT: partial(_gate, Kind.CONSENT),
    Kind.COMING_SOON: _coming_soon,
}

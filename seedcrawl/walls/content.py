"""What a page holds once its site's template is taken away.

The main text won't do: extractors drop forms and short notices, and keep the template when there
is little else.
"""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from seedcrawl.pages.page import Page
from seedcrawl.walls.vendors import names_captcha

_UNSEEN = frozenset(("script", "style", "template", "svg", "select", "noscript", "dialog"))
_TEMPLATE_TAGS = frozenset(("nav", "aside", "footer"))
_TEMPLATE_NAME = re.compile(
    r"(?:^|\s)(?:(?:site|main|page|global|top|left|right)[-_]?)?"
    r"(?:sidebar|footer|nav|navbar|navigation|menu|cookie|consent|newsletter|related|popular"
    r"|trending|recommended|comments|respond|widget|modal|dropdown|complementary|contentinfo)",
    re.IGNORECASE,
)
_INLINE = frozenset(
    ("a", "abbr", "b", "code", "em", "font", "i", "kbd", "mark", "small", "span", "strong", "u")
)
_HEADINGS = ("h1", "h2", "h3", "h4")
_ACCOUNT_FIELD = re.compile(r"user|login|identifier|account", re.IGNORECASE)
_MAX_NODES = 20_000


@dataclass(slots=True)
class Content:
    """``passages`` leave out what is only a link, a label or a button."""

    headings: list[tuple[str, str]] = field(default_factory=list)
    passages: list[str] = field(default_factory=list)
    links: int = 0
    pictures: int = 0
    password: bool = False
    account_field: bool = False
    captcha: bool = False
    message_box: bool = False
    code: bool = False


def content_of(page: Page) -> Content | None:
    """None if there is too much of it for a wall."""
    content = _Walk().over(page.markup.tree.body) if page.markup else Content()
    # It is plain text, or else all of it looked like template, which cannot be right.
    if content and not content.passages and not content.password:
        content.passages = [line for line in map(str.strip, page.text.splitlines()) if line]
    return content


class _Walk:
    def __init__(self) -> None:
        self._content = Content()
        self._words: list[str] = []
        self._said = False

    def over(self, body: LexborNode | None) -> Content | None:
        # None stands for the end of a block. The flag is set inside links, labels and buttons.
        pending: list[tuple[LexborNode | None, bool]] = [(body, False)]
        for _ in range(_MAX_NODES):
            if not pending:
                return self._content
            node, control = pending.pop()
            if node is None:
                self._end_passage()
            elif node.is_text_node:
                self._words.append(text := node.text_content or "")
                self._said = self._said or (not control and any(map(str.isalnum, text)))
            elif node.is_element_node and self._enter(node):
                if node.tag not in _INLINE:
                    self._end_passage()
                    pending.append((None, False))
                control = control or node.tag in ("a", "label", "button")
                children = reversed(list(node.iter(include_text=True)))
                pending += [(child, control) for child in children]
        return None

    def _end_passage(self) -> None:
        if self._said:
            self._content.passages.append(" ".join("".join(self._words).split()))
        self._words, self._said = [], False

    def _enter(self, node: LexborNode) -> bool:
        tag, attributes, content = node.tag, node.attributes, self._content
        names = " ".join(attributes.get(name) or "" for name in ("id", "class", "role"))
        if tag in _UNSEEN or tag in _TEMPLATE_TAGS or "hidden" in attributes:
            return False
        if _is_template(node, names):
            return False
        content.captcha |= names_captcha(f"{names} {attributes.get('src')}")
        content.links += tag == "a"
        content.pictures += tag in ("img", "video", "audio")
        content.message_box |= tag == "textarea" and not names_captcha(names)
        content.code |= tag == "pre"
        if tag in _HEADINGS:
            content.headings.append((tag, " ".join(node.text().split())))
        elif tag == "input":
            kind = (attributes.get("type") or "text").lower()
            named = f"{attributes.get('name')} {attributes.get('autocomplete')}"
            content.password |= kind == "password"
            content.account_field |= kind == "email" or (
                kind == "text" and _ACCOUNT_FIELD.search(named) is not None
            )
        return True


def _is_template(node: LexborNode, names: str) -> bool:
    """A wrapper may be named after the sidebar beside it, and a header may hold the heading."""
    if node.tag == "header":
        return node.css_first("nav, form") is not None
    return (
        node.tag not in ("body", "main", "article")
        and _TEMPLATE_NAME.search(names) is not None
        and node.css_first("h1, main, .post-body, .entry-content") is None
    )

"""Tells a shell, which is a page that its scripts would build, from one that is merely short."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from seedcrawl.core.page import Page

NEEDS_SCRIPTS = "it is empty without JavaScript"

# Longer text is a page's own, and spares ordinary pages every other test.
LONGEST_TEXT = 400
# What a header and a footer say around a mount point: a site's name, a copyright line.
_LONGEST_FRAME = 120
# A whole sentence is the page's own, and the notice is then about one of its parts.
_LONGEST_BESIDE_A_NOTICE = 60
_CLASSIC_TYPES = ("", "module", "text/javascript", "application/javascript")
_MOUNT_IDS = """root app application app-root react-root react-app __next __nuxt ___gatsby q-app
    svelte main content mount"""
_MOUNTS = ", ".join(
    [f'[id="{name}"]' for name in _MOUNT_IDS.split()]
    + ["main", "app-root", "[ng-view]", "[ui-view]", "[data-reactroot]", "router-view"]
)
_WAITING = re.compile(
    r"\b(?:loading|please wait|one moment|redirecting|cargando|carregando|caricamento|chargement"
    r"|wird geladen|laden|lädt|laddar|ładowanie|yükleniyor|загрузка)\b"
    r"(?:[^\n.…]{0,30}(?:\.\.\.|…)|[^\w\n]*$)"
    r"|読み込み中|加载中|載入中|로딩 ?중",
    re.IGNORECASE | re.MULTILINE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n")
_ANALYTICS = re.compile(
    r"google-analytics|googletagmanager|googlesyndication|\bgtag\b|dataLayer|\b_gaq\b|\b_paq\b"
    r"|analytics|matomo|piwik|plausible|statcounter|hotjar|fbevents|cloudflareinsights|goatcounter",
    re.IGNORECASE,
)
_LONGEST_SNIPPET = 1500

_ASKING = re.compile(
    r"enabl|disabl|requir|\bneed|without|turn(?:ed)? (?:\w+ )?o|support|activ|aktiv|habilit|abilit"
    r"|necesi|nécess|benötig|inschakel|włącz|включ|有効|启用|啟用|활성",
    re.IGNORECASE,
)
_SCRIPTS = re.compile(r"javascript|\bscript(?:s|ing)\b|\bjs\b", re.IGNORECASE)
_MOST_ELEMENTS = 100
_LONGEST_NOTICE = 700
_OPENING = 160


def is_shell(page: Page) -> bool:
    """Whether an HTML page is empty or nearly so, and has scripts that would build it."""
    if len(page.text) > LONGEST_TEXT + _LONGEST_NOTICE or page.parsed is None:
        return False
    tree = page.parsed.tree
    text = ScriptNotices(tree).removed_from(page.text)
    if len(text) > LONGEST_TEXT:
        return False
    # A page whose only text asks for scripts needs them, wherever it gets them from.
    if not (_has_own_script(tree) or (page.text and not text)) or unread_size(page):
        return False
    said = own_words(text)
    if not said:
        return True
    if len(said) > _LONGEST_FRAME:
        return False
    if any(not own_words(_shown(mount)) for mount in tree.css(_MOUNTS)):
        return True
    has_notice = said != " ".join(text.split()) and len(said) <= _LONGEST_BESIDE_A_NOTICE
    return has_notice or page.parsed.script_destination() is not None


class ScriptNotices:
    """The short ``<noscript>`` elements of a document that open by asking for scripts."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        nodes = tree.css("noscript:not(noscript *)")[:_MOST_ELEMENTS]
        texts = (" ".join(node.text().split()) for node in nodes if not node.css_first("article"))
        self._said = _unspaced("".join(filter(_is_notice, texts)))

    def __contains__(self, line: str) -> bool:
        return _unspaced(line) in self._said

    def removed_from(self, text: str) -> str:
        return "\n".join(line for line in text.split("\n") if line not in self)


def unread_size(page: Page) -> int:
    """Returns the characters of prose that the text leaves out, if that is most of it, or else 0.

    Such a page was badly read, and is neither a shell nor a block page. Footers, cookie notices and
    requests for JavaScript don't count, since those pages have them too.
    """
    if not page.unread_prose or page.parsed is None:
        return 0
    read, notices = set(page.text.split("\n")), ScriptNotices(page.parsed.tree)
    sizes = page.parsed.prose_sizes()
    return sum(size for text, size in sizes.items() if text not in read and text not in notices)


def own_words(text: str) -> str:
    """The text without its notices that ask for JavaScript or for patience."""
    sentences = _SENTENCE_END.split(_WAITING.sub("", text))
    return " ".join(" ".join(part for part in sentences if not _asks_for_scripts(part)).split())


def says_to_wait(text: str) -> bool:
    """Whether the text has a notice such as "Loading..."."""
    return _WAITING.search(text) is not None


def _has_own_script(tree: LexborHTMLParser) -> bool:
    """Whether a page has a script that may build it, which data and analytics can't."""
    if tree.body and tree.body.attributes.get("onload"):
        return True
    for script in tree.css("script"):
        attributes = script.attributes
        if (attributes.get("type") or "").strip().lower() not in _CLASSIC_TYPES:
            continue
        code = attributes.get("src") or script.text().strip()
        if code and (len(code) > _LONGEST_SNIPPET or not _ANALYTICS.search(code)):
            return True
    return False


def _asks_for_scripts(sentence: str) -> bool:
    return "javascript" in sentence.lower() and bool(_ASKING.search(sentence))


def _shown(node: LexborNode) -> str:
    """The start of an element's text. An image counts as a word."""
    shown = ""
    for inner in node.traverse(include_text=True):
        if inner.tag == "img":
            shown += "image\n"
        elif inner.is_text_node and inner.parent and inner.parent.tag not in ("script", "style"):
            shown += (inner.text_content or "").strip()[:LONGEST_TEXT] + "\n"
        if len(shown) > LONGEST_TEXT:
            break
    return shown


def _is_notice(text: str) -> bool:
    opening = text[:_OPENING]
    return len(text) <= _LONGEST_NOTICE and bool(
        _SCRIPTS.search(opening) and _ASKING.search(opening)
    )


def _unspaced(text: str) -> str:
    return "".join(text.split())

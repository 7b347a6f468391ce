"""What an HTML document says: its title, main text, language, links and robots tags."""

import re
from dataclasses import dataclass

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree
from resiliparse.parse.lang import detect_fast
from selectolax.lexbor import LexborHTMLParser

from seedcrawl.pages.markup import Markup
from seedcrawl.pages.nesting import flatten_if_deep
from seedcrawl.pages.page import Outlink
from seedcrawl.politeness.robots import ROBOTS_TOKEN
from seedcrawl.urls import web_url

_MAX_ANCHOR = 200
_MAX_TITLE = 1000
_LINK_RELATIONS = ("nofollow", "ugc", "sponsored")
_REFRESH = re.compile(r"\s*([0-9]+)[0-9.]*[\s;,]+(?:url\s*=)?(.+)", re.IGNORECASE)
_LONGEST_REFRESH = 10
_LANGUAGE_TAG = re.compile(r"\s*([A-Za-z]{2,3})(?![A-Za-z])")


@dataclass(frozen=True, slots=True)
class Document:
    title: str
    text: str
    language: str | None
    links: list[Outlink]
    robots_tags: list[str]
    markup: Markup


def parse_html(html: str, url: str, *, max_links: int, max_url_length: int) -> Document:
    html = flatten_if_deep(html)
    tree = LexborHTMLParser(html)
    title = tree.css_first("title:not(svg title)")
    text = _main_text(html)
    base_tag = tree.css_first("base[href]")
    base = (base_tag and web_url(base_tag.attributes["href"] or "", url)) or url
    meta = _meta_tags(tree)
    refresh = _refresh(tree, base) if any(name == "refresh" for name, _ in meta) else None
    return Document(
        title=" ".join(title.text().split())[:_MAX_TITLE] if title else "",
        text=text,
        language=_language(tree, text),
        links=_links(tree, url, base, max_links, max_url_length),
        robots_tags=[content for name, content in meta if name in ("robots", ROBOTS_TOKEN)],
        markup=Markup(tree=tree, base=base, meta=dict(meta), refresh=refresh),
    )


def _meta_tags(tree: LexborHTMLParser) -> list[tuple[str, str]]:
    return [
        (name.strip().lower(), attributes.get("content") or "")
        for attributes in (meta.attributes for meta in tree.css("meta"))
        for key in ("name", "property", "http-equiv")
        if (name := attributes.get(key))
    ]


def _main_text(html: str) -> str:
    tree = HTMLTree.parse(html)
    text = extract_plain_text(
        tree,
        main_content=True,
        alt_texts=False,
        list_bullets=False,
        comments=False,
        post_meta=False,
    )
    # An index page is all navigation, and that is then its text.
    return text.strip() or extract_plain_text(tree, alt_texts=False, list_bullets=False).strip()


def _language(tree: LexborHTMLParser, text: str) -> str | None:
    declared = tree.root.attributes.get("lang") if tree.root else None
    if declared and (tag := _LANGUAGE_TAG.match(declared)):
        return tag[1].lower()
    language, _ = detect_fast(text[:4000])
    return None if language == "unknown" else language


def _refresh(tree: LexborHTMLParser, base: str) -> str | None:
    """Where a meta refresh leads, if it comes too soon for the page to be read."""
    for meta in tree.css('meta[http-equiv="refresh" i]'):
        refresh = _REFRESH.match(meta.attributes.get("content") or "")
        # Inside noscript it leads to a page that asks for JavaScript.
        if (
            refresh
            and meta.parent
            and meta.parent.tag != "noscript"
            and float(refresh[1]) <= _LONGEST_REFRESH
        ):
            return web_url(refresh[2].strip().strip("'\""), base)
    return None


def _links(
    tree: LexborHTMLParser, url: str, base: str, max_links: int, max_url_length: int
) -> list[Outlink]:
    resolved: dict[str, str | None] = {}
    links: dict[str, Outlink] = {}
    for node in tree.css("a[href], area[href]"):
        attributes = node.attributes
        reference = (attributes["href"] or "").partition("#")[0]
        if reference not in resolved:
            resolved[reference] = web_url(reference, base)
        target = resolved[reference]
        if target is None or target == url or len(target) > max_url_length:
            continue
        earlier = links.get(target)
        if earlier and earlier.anchor and not earlier.rel:
            continue
        anchor = " ".join(node.text()[:_MAX_ANCHOR].split())
        rel = _relations(attributes["rel"]) if "rel" in attributes else ""
        if earlier:
            # One plain link is enough to follow.
            anchor = earlier.anchor or anchor
            rel = " ".join(word for word in rel.split() if word in earlier.rel)
        elif len(links) >= max_links:
            break
        links[target] = Outlink(target, anchor, rel)
    return list(links.values())


def _relations(rel: str | None) -> str:
    words = (rel or "").lower().replace(",", " ").split()
    return " ".join(relation for relation in _LINK_RELATIONS if relation in words)

"""Reads an HTML document: its main text, metadata, links and robots tags."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from seedcrawl.core.config.catalogue import ReadLimits
from seedcrawl.core.opt_outs import meta_signals
from seedcrawl.core.page import Format
from seedcrawl.core.robots import ROBOTS_TOKEN
from seedcrawl.extract.document import Document, as_title
from seedcrawl.extract.links import Resolver, html_links, refresh_target
from seedcrawl.extract.main_text.selection import Content, read_content
from seedcrawl.extract.main_text.thorough import thorough_text
from seedcrawl.extract.markup import Markup
from seedcrawl.extract.metadata.authors import find_author
from seedcrawl.extract.metadata.dates import find_published
from seedcrawl.extract.metadata.headline import SiteNames, byline_of, find_headline
from seedcrawl.extract.metadata.json_ld import LinkedData, plain_text
from seedcrawl.extract.metadata.licenses import find_license
from seedcrawl.extract.parsing import Overrun, flat_text, parse

_DESCRIPTIONS = ("description", "og:description", "twitter:description", "dc.description")

_NO_URL = "http://example.invalid/"
_HEAD_TAGS = 'meta, base[href], link[rel~="canonical" i][href], link[rel~="alternate" i][href]'
_MOST_HEAD_TAGS = 30_000
_LONGEST_CONTENT = 50_000
_NO_SNIPPET = b"data-nosnippet"
_MOST_MARKED = 200
_SHORTEST_PASSAGE = 20
_MOST_FEEDS = 3
_FEED_TYPES = ("application/rss+xml", "application/atom+xml")
_COMMENT_FEED = re.compile(
    r"\b(?:comments?|commentaires|comentarios|comentários|commenti|kommentare?|reacties)\b"
    r"|コメント|评论|комментари",
    re.IGNORECASE,
)


class Metadata(NamedTuple):
    title: str
    author: str | None
    description: str | None
    published: str | None


def read_html(
    source: bytes,
    url: str,
    limits: ReadLimits,
    *,
    encoding: str = "utf-8",
    thorough: bool = False,
    furniture: frozenset[int] = frozenset(),
    overrun: Overrun | None = None,
) -> Document:
    """Reads a document.

    ``source`` is in UTF-8. ``encoding`` is what it came in, which its links' queries keep.
    """
    tree, flattened = parse(source, limits, overrun)
    tags = _head_tags(tree)
    resolve = Resolver(url, limits, encoding)
    if tags["base"] and (base := resolve(tags["base"][0].attrs.get("href"))):
        resolve = Resolver(base, limits, encoding)
    named = list(_meta_tags(tags["meta"]))
    markup = _markup(tree, tags["meta"], dict(named), resolve)
    relations = [node.attributes for node in tags["link"]]
    metadata = read_metadata(markup, url)
    if flattened:
        content = Content(flat_text(tree))
    else:
        opinion = thorough_text(source, limits) if thorough else None
        content = read_content(markup, metadata.title, resolve, furniture, opinion)
    return Document(
        format=Format.HTML,
        title=metadata.title,
        text=content.text,
        markdown=content.markdown,
        unread_prose=content.unread_prose,
        sample=content.sample,
        links=html_links(tree, url, resolve, limits.max_links),
        language=markup.language_tag or markup.meta.get("content-language", ""),
        published=metadata.published,
        author=metadata.author,
        description=metadata.description,
        canonical=_canonical(relations, resolve),
        feeds=_feeds(relations, resolve),
        robots_tags=_robots_tags(named),
        signals=_signals(named, withholds=_withholds(tree, content.text)),
        license=find_license(markup, resolve),
        markup=replace(markup, blocks=content.blocks),
        notes=[f"read without its structure, since {flattened}"] if flattened else [],
    )


def read_terms(
    source: bytes, url: str, limits: ReadLimits, overrun: Overrun | None
) -> tuple[tuple[str, ...], str | None]:
    """Returns a document's signals and its licence, and reads its text only if it must."""
    if _NO_SNIPPET in source:
        document = read_html(source, url, limits, overrun=overrun)
        return document.signals, document.license
    tree, _ = parse(source, limits, overrun)
    nodes, resolve = _head_tags(tree)["meta"], Resolver(url, limits)
    named = list(_meta_tags(nodes))
    return _signals(named), find_license(_markup(tree, nodes, dict(named), resolve), resolve)


def read_text_of(html: str, overrun: Overrun | None = None) -> Document:
    """Reads a document that has no URL, and whose links are not wanted."""
    limits = replace(ReadLimits(), max_links=0, max_url_length=0)
    return read_html(html.encode(errors="replace"), _NO_URL, limits, overrun=overrun)


def markup_of(html: str) -> Markup:
    """Parses a document that has no URL, and reads none of its text."""
    limits = ReadLimits()
    tree, _ = parse(html.encode(errors="replace"), limits)
    nodes = _head_tags(tree)["meta"]
    return _markup(tree, nodes, dict(_meta_tags(nodes)), Resolver(_NO_URL, limits))


def read_metadata(markup: Markup, url: str) -> Metadata:
    """Returns a document's headline, author, description and date."""
    site = SiteNames(markup, url)
    headline = find_headline(markup, site)
    byline = byline_of(headline.node) if headline.node else []
    return Metadata(
        title=headline.text,
        author=find_author(markup, site, byline),
        description=_description(markup, site),
        published=find_published(markup, url, byline),
    )


def _description(markup: Markup, site: SiteNames) -> str | None:
    stated = [markup.meta.get(name, "") for name in _DESCRIPTIONS]
    for value in stated + markup.linked_data.texts("description")[:1]:
        text = plain_text(as_title(value))
        is_address = "://" in text and " " not in text
        is_empty = text.lower() in ("null", "none", "undefined") or not any(map(str.isalpha, text))
        if not (is_address or is_empty or text in site):
            return text
    return None


def _head_tags(tree: LexborHTMLParser) -> dict[str | None, list[LexborNode]]:
    tags: dict[str | None, list[LexborNode]] = {"base": [], "link": [], "meta": []}
    for node in tree.css(_HEAD_TAGS)[:_MOST_HEAD_TAGS]:
        tags.setdefault(node.tag, []).append(node)
    return tags


def _markup(
    tree: LexborHTMLParser, nodes: list[LexborNode], meta: dict[str, str], resolve: Resolver
) -> Markup:
    return Markup(
        tree=tree,
        base=resolve.base,
        meta=meta,
        refresh=_refresh(nodes, resolve) if "refresh" in meta else None,
        linked_data=LinkedData(tree),
        title=as_title(tag.text()) if (tag := tree.css_first("title:not(svg title)")) else "",
    )


def _meta_tags(nodes: list[LexborNode]) -> Iterator[tuple[str, str]]:
    for attributes in (node.attributes for node in nodes):
        for key in ("name", "property", "http-equiv"):
            if name := attributes.get(key):
                yield name.strip().lower(), (attributes.get("content") or "")[:_LONGEST_CONTENT]


def _robots_tags(named: list[tuple[str, str]]) -> list[str]:
    return [content for name, content in named if name in ("robots", ROBOTS_TOKEN)]


def _signals(named: list[tuple[str, str]], *, withholds: bool = False) -> tuple[str, ...]:
    reservations = (content for name, content in named if name == "tdm-reservation")
    return meta_signals(_robots_tags(named) + ["nosnippet"] * withholds, reservations)


def _withholds(tree: LexborHTMLParser, text: str) -> bool:
    """Whether the main text has a passage that is marked to stay out of snippets.

    Most such marks are on cookie notices and menus, which no snippet would show.
    """
    if not (marked := tree.css("[data-nosnippet]:is(div, section, span)")[:_MOST_MARKED]):
        return False
    pieces = (it for node in marked for it in node.text(separator="\0").split("\0"))
    passages = (it for piece in pieces if len(it := " ".join(piece.split())) >= _SHORTEST_PASSAGE)
    return any(map(" ".join(text.split()).__contains__, islice(passages, _MOST_MARKED)))


def _refresh(nodes: list[LexborNode], resolve: Resolver) -> str | None:
    for node in nodes:
        is_refresh = (node.attrs.get("http-equiv") or "").strip().lower() == "refresh"
        # Inside noscript it leads to a page that asks for JavaScript.
        applies = is_refresh and node.parent and node.parent.tag != "noscript"
        if applies and (target := refresh_target(node.attrs.get("content") or "", resolve)):
            return target
    return None


def _canonical(relations: list[dict[str, str | None]], resolve: Resolver) -> str | None:
    named = (
        link.get("href") for link in relations if "canonical" in (link.get("rel") or "").lower()
    )
    return resolve(reference) if (reference := next(named, None)) else None


def _feeds(relations: list[dict[str, str | None]], resolve: Resolver) -> list[str]:
    feeds = (
        url
        for link in relations
        if (link.get("type") or "").strip().lower().startswith(_FEED_TYPES)
        and link.get("href")
        and (url := resolve(link["href"]))
        and not _COMMENT_FEED.search(f"{(link.get('title') or '')[:300]} {url.split('/', 3)[3]}")
    )
    return list(dict.fromkeys(feeds))[:_MOST_FEEDS]

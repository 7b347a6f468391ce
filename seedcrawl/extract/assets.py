"""Finds the assets that a page, a style sheet or a script needs in order to be shown."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import tinycss2
from selectolax.lexbor import LexborHTMLParser

from seedcrawl.core.page import Fetch, Need
from seedcrawl.core.urls import host_of, names_a_file, site_of
from seedcrawl.extract.decoding import UnreadableBodyError, as_utf8, decompress
from seedcrawl.extract.links import Resolver
from seedcrawl.extract.parsing import parse
from seedcrawl.extract.reader import PageReader
from seedcrawl.extract.rendering.resources import ANALYTICS

_MOST_NEEDS = 10_000
# Its tokens take about a hundred times as much memory.
_LONGEST_CSS = 2_000_000

_BINARY_TYPE = re.compile(r"image/(?!svg)|audio/|video/|pdf")
_LINKED = re.compile(r"\b(?:stylesheet|icon|modulepreload)\b", re.IGNORECASE)
_PRELOADED = ("style", "script", "font", "image", "fetch")
_SOURCES = {
    **dict.fromkeys(("img", "script", "input", "amp-img"), ("src",)),
    **dict.fromkeys(("image", "use", "feImage"), ("href", "xlink:href")),
    **dict.fromkeys(("body", "table", "tr", "td", "th"), ("background",)),
    "video": ("poster",),
}
_FRAMES = {"iframe": "src", "frame": "src", "embed": "src", "object": "data"}
_PLAYED = ("video", "audio", "source", "track", "a", *_FRAMES)
# Each script for lazy loading has names of its own, such as data-src and data-lazy-srcset.
_LAZY = re.compile(
    r"(?:data|[a-z]+-(?=lazy))(?:-[a-z]+)*?-?(?:src|srcset|bgset|original|lazy(?:load)?|bg"
    r"|background(?:-image)?|poster)(?:-(?:retina|hidpi|webp|img))?"
)
# Such an attribute may also hold a colour, a flag or a template.
_LIKE_A_URL = re.compile(r"[^\s{}<>#]*(?:/|\.[a-z]{3,4}\b)[^{}<>]*", re.IGNORECASE)
_CANDIDATE = re.compile(r"[\s,]*+(\S*[^\s,])(?:,+(?!\S)|[^,]*+)")
_MEDIA_FILE = re.compile(r"\.(?:mp[34]|m4[av]|mov|webm|og[agv]|wav|m3u8)(?:\?|$)", re.IGNORECASE)
# What is in a template is out of reach, though this kind is shown.
_SHADOW_ROOT = re.compile(rb"<template(?=\s[^<>]{0,200}shadowroot)")
_NEEDING_TAG = re.compile(rb"<(base|img|link|script)\s[^<>]{1,4000}+>", re.IGNORECASE)

_MAY_NAME_A_FILE = re.compile(r"url\(|@import|image-set\(", re.IGNORECASE)
_EMBEDDED_DATA = re.compile(r";base64,[\w+/=]++")
_TAKING_STRINGS = ("url", "src", "image-set", "-webkit-image-set")
_WITHOUT_FILES = ("namespace", "supports", "document", "-moz-document")
# Only static imports: those that are made on demand would bring in a whole application.
_IMPORT = re.compile(
    r"""(?<![\w$.])(?:import\s*+|(?:import|export)\b[\w$\s,*{}]{1,2000}?from\s*+)
    ["']((?:\.{0,2}/|https?://)[^"'\s]{1,2000}+)["']""",
    re.VERBOSE,
)


def may_have_needs(fetch: Fetch, is_document: bool) -> bool:
    """HTML counts only in a document, since a site may answer for a lost image with a page."""
    content_type = fetch.header("content-type").lower()
    is_markup = is_document and not _BINARY_TYPE.search(content_type)
    return is_markup or "text/css" in content_type or "script" in content_type


def needs_of(reader: PageReader, fetch: Fetch, is_document: bool) -> list[Need]:
    """Returns what a response needs, the most important first. Call it in a sandbox."""
    if not may_have_needs(fetch, is_document):
        return []
    content_type = fetch.header("content-type").lower()
    is_css, is_script = "text/css" in content_type, "script" in content_type
    try:
        body = decompress(fetch, reader.limits.max_size)
    except UnreadableBodyError:
        return []
    encoding, source = as_utf8(body, content_type, fetch.url)
    if not (is_css or is_script):
        return needs_of_html(reader, source, fetch.url, encoding)
    code = source.decode(errors="replace")
    references = _in_css(code) if is_css else _IMPORT.findall(code)
    return _resolved(map(Need, references), Resolver(fetch.url, reader.limits), fetch.url)


def needs_of_html(
    reader: PageReader, source: bytes, url: str, encoding: str = "utf-8"
) -> list[Need]:
    """Returns what a document in UTF-8 needs. Other sizes of its images come last."""
    limits = reader.limits
    tree, flattened = parse(_SHADOW_ROOT.sub(b"<wbr", source), limits, reader.overrun)
    if flattened:
        tags = islice(_NEEDING_TAG.finditer(source), _MOST_NEEDS // 2)
        tree, _ = parse(b"".join(b"%s</%s>" % (tag[0], tag[1]) for tag in tags), limits)
    resolve = Resolver(url, limits, encoding)
    if (tag := tree.css_first("base[href]")) and (base := resolve(tag.attrs.get("href"))):
        resolve = Resolver(base, limits, encoding)
    return _resolved(_in_html(tree), resolve, url)


def _resolved(references: Iterable[Need], resolve: Resolver, own_url: str) -> list[Need]:
    """Leaves out what is no part of the page: trackers, media, and the frames of other sites."""
    needs: dict[str, Need] = {}
    site = site_of(host_of(own_url))
    for reference, is_frame in references:
        url = resolve(reference) if reference.strip()[:1] not in ("", "#") else None
        if url is None or url == own_url or ANALYTICS.search(host := host_of(url)):
            continue
        if not (_MEDIA_FILE.search(url) or (is_frame and site_of(host) != site)):
            needs.setdefault(url, Need(url, is_frame))
        if len(needs) == _MOST_NEEDS:
            break
    return list(needs.values())


def _in_html(tree: LexborHTMLParser) -> Iterator[Need]:
    """Yields a document's references as they are written."""
    first: list[str] = []
    shown: list[str] = []
    frames: list[str] = []
    other_sizes: list[str] = []
    for node in tree.css("*"):
        tag, attributes = node.tag or "", {k: v for k, v in node.attributes.items() if v}
        if tag == "style":
            first += _in_css(node.text())
        elif tag == "script" and attributes.get("type") == "module":
            first += _IMPORT.findall(node.text())
        if tag == "img" and _is_beacon(attributes):
            continue
        if tag == "link" and _is_loaded(attributes):
            first.append(attributes.get("href", ""))
        elif tag in _FRAMES:
            frames.append(attributes.get(_FRAMES[tag], ""))
        sources = (attributes.get(name, "") for name in _SOURCES.get(tag, ()))
        (first if tag == "script" else shown).extend(sources)
        for name, value in attributes.items():
            (other_sizes if name.endswith("set") else shown).extend(_in_attribute(tag, name, value))
    framed = (Need(reference, is_frame=True) for reference in frames)
    return chain(map(Need, first), map(Need, shown), framed, map(Need, other_sizes))


def _in_attribute(tag: str, name: str, value: str) -> Iterable[str]:
    """Returns the references in a style, in a srcset, or in what a script will make one of them."""
    if name in ("srcset", "imagesrcset"):
        return _in_srcset(value)
    if not (name == "style" or _LAZY.fullmatch(name)):
        return ()
    if name == "style" or "url(" in value:
        return _in_css(value)
    if name.endswith("set"):
        return filter(_LIKE_A_URL.fullmatch, _in_srcset(value))
    return [value] if tag not in _PLAYED and _LIKE_A_URL.fullmatch(value.strip()) else ()


def _is_loaded(link: dict[str, str]) -> bool:
    rel = link.get("rel", "").lower()
    is_preloaded = "preload" in rel.split() and link.get("as", "").lower() in _PRELOADED
    return is_preloaded or _LINKED.search(rel) is not None


def _is_beacon(image: dict[str, str]) -> bool:
    """Whether an image is there only to count a visitor. A spacer is tiny too, but a plain file."""
    source, style = image.get("src", ""), image.get("style", "").replace(" ", "")
    if all(image.get(side, "").removesuffix("px") in ("0", "1") for side in ("width", "height")):
        return "?" in source or not (names_a_file(source) or any(map(_LAZY.fullmatch, image)))
    return "display:none" in style and "?" in source and not names_a_file(source)


def _in_srcset(value: str) -> list[str]:
    """Returns the URLs of a srcset, which may have commas inside them."""
    urls, at = [], 0
    while candidate := _CANDIDATE.match(value, at):
        urls.append(candidate[1])
        at = candidate.end()
    return urls


def _in_css(css: str) -> Iterator[str]:
    """Yields the references in a style sheet or a style attribute, in their order."""
    if not _MAY_NAME_A_FILE.search(css):
        return
    css = _EMBEDDED_DATA.sub(",", css)[:_LONGEST_CSS]
    # Each level has its tokens, and the function that they are in. Nesting may be of any depth.
    levels: list[tuple[Iterator[Any], str]] = [(iter(tinycss2.parse_component_value_list(css)), "")]
    rule = ""
    while levels:
        tokens, function = levels[-1]
        if (token := next(tokens, None)) is None:
            levels.pop()
        elif token.type == "at-keyword":
            rule = token.lower_value
        elif token.type == "{} block" or token == ";":
            rule = ""
            levels.append((iter(getattr(token, "content", ())), ""))
        elif rule in _WITHOUT_FILES:
            continue
        elif token.type == "function":
            levels.append((iter(token.arguments), token.lower_name))
        elif token.type == "url" or (
            token.type == "string" and (function or rule) in (*_TAKING_STRINGS, "import")
        ):
            yield token.value

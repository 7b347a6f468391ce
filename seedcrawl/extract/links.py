"""Finds the links in HTML, in plain text and in headers."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from seedcrawl.core.config.catalogue import ReadLimits
from seedcrawl.core.page import PAGING_REL, Outlink
from seedcrawl.core.urls import host_of, site_of, web_url

_MAX_ANCHOR = 200
_MOST_ANCHOR_TEXT = 5_000_000
_TRIES_PER_LINK = 5
_MOST_PAGING_LINKS = 20
_LINK_RELATIONS = ("nofollow", "ugc", "sponsored")
_PAGING_WORDS = ("next", "prev", "previous")
_PAGING_RELS = ", ".join(f'[rel~="{word}" i]' for word in _PAGING_WORDS)
_PAGING_CLASSES = ", ".join(f".{word}" for word in _PAGING_WORDS)
_PAGING_TITLES = ", ".join(f'[title="{it}" i], [title="{it} page" i]' for it in _PAGING_WORDS)
# Asking first for the attribute spares most links the many tests of its value.
_PAGING = f"""link[rel]:is({_PAGING_RELS}), a:is(
    [rel]:is({_PAGING_RELS}), [title]:is({_PAGING_TITLES}),
    [aria-label]:is([aria-label^="next" i], [aria-label^="prev" i]),
    [class]:is({_PAGING_CLASSES}), [class]:is({_PAGING_CLASSES}) > *)"""
_LINK_TAG = re.compile(rb"<(?:a|link)\s[^<>]*+>", re.IGNORECASE)
_REFRESH = re.compile(r"\s*+([0-9]{1,9})[0-9.]*+[\s;,]++(?:url\s*=)?(.+)", re.IGNORECASE)
_LONGEST_REFRESH = 10
_LINK_HEADER = re.compile(r"<([^<>]*)>([^<]*)")
_RELATION = r'(?i);\s*rel\s*=\s*(?:"[^"]*)?\b{}\b'
_ANCHOR = re.compile(r";\s*anchor\s*=", re.IGNORECASE)
_URL_CHARACTER = r"""[^\s<>"`()\[\]{}|\\“”«»\u3000-\u303f\uff00-\uffef]"""
_URL_IN_TEXT = re.compile(
    rf"https?://(?:{_URL_CHARACTER}++|\({_URL_CHARACTER}*+\)){{1,20}}", re.IGNORECASE
)


class Resolver:
    """Resolves one document's references. Gives None for what is invalid or too long."""

    def __init__(self, base: str, limits: ReadLimits, encoding: str = "utf-8") -> None:
        self.base = base
        self._longest = limits.max_url_length
        self._encoding = encoding
        self._known: dict[str, str | None] = {}

    def __call__(self, reference: str | None) -> str | None:
        reference = reference or ""
        if "#" in reference:
            # The mark stays, since spaces before it count and those at the end don't.
            reference = reference[: reference.index("#") + 1]
        if reference in self._known:
            return self._known[reference]
        if len(reference) > 2 * self._longest:
            return None
        url = web_url(reference, self.base, self._encoding)
        url = self._known[reference] = url if url and len(url) <= self._longest else None
        return url


def html_links(tree: LexborHTMLParser, url: str, resolve: Resolver, most: int) -> list[Outlink]:
    """Returns up to ``most`` distinct links of a document, those to its frames included."""
    links: dict[str, Outlink] = {}
    room = _MOST_ANCHOR_TEXT
    nodes = tree.css("a[href], area[href], frame[src], iframe[src]") if most else []
    for node in nodes[: max(most * _TRIES_PER_LINK, 50_000)]:
        attributes = node.attributes
        is_link = node.tag in ("a", "area")
        # A selector also matches an attribute with a prefix, as links in SVG have.
        name = "href" if is_link else "src"
        target = resolve(attributes.get(name) or attributes.get(f"xlink:{name}"))
        if target is None or target == url or not (is_link or _is_part(node, target, url)):
            continue
        earlier = links.get(target)
        if earlier and earlier.anchor and not earlier.rel:
            continue
        # Links nested in each other would each read the text of all the rest.
        text = node.text(deep=room > 0) if is_link else attributes.get("title") or ""
        room -= len(text)
        anchor = " ".join(text[:_MAX_ANCHOR].split())
        rel = _relations(words[:_MAX_ANCHOR]) if (words := attributes.get("rel")) else ""
        if earlier:
            # One plain link is enough to follow.
            anchor = earlier.anchor or anchor
            rel = " ".join(word for word in rel.split() if word in earlier.rel)
        elif len(links) >= most:
            break
        links[target] = Outlink(target, anchor, rel)
    for target in _paging_targets(tree, resolve) if most else ():
        if target != url and (target in links or len(links) < most):
            link = links.get(target, Outlink(target))
            links[target] = link._replace(rel=f"{link.rel} {PAGING_REL}".lstrip())
    return list(links.values())


def paging_links(body: bytes, url: str) -> set[str]:
    """The URLs that a stored page's markup names as its next or previous page."""
    # The tags alone, since a whole page may be built to stall the parser.
    tags = b"".join(tag + b"</a>" for tag in _LINK_TAG.findall(body))
    return set(_paging_targets(LexborHTMLParser(tags), lambda reference: web_url(reference, url)))


def bare_links(references: Iterable[str], url: str, limits: ReadLimits) -> list[Outlink]:
    """Returns the distinct links for references that have no anchor, as in text or a PDF."""
    tried = islice(references, limits.max_links * _TRIES_PER_LINK)
    targets = dict.fromkeys(map(Resolver(url, limits), tried))
    return [Outlink(target) for target in targets if target and target != url][: limits.max_links]


def urls_in_text(text: str) -> Iterator[str]:
    for found in _URL_IN_TEXT.finditer(text):
        if not found[0].endswith(("…", "...")):
            yield found[0].rstrip(".,;:!?'’*")


def refresh_target(content: str, resolve: Resolver) -> str | None:
    """Where a refresh leads, if it comes too soon for the page to be read."""
    refresh = _REFRESH.match(content)
    if refresh and int(refresh[1]) <= _LONGEST_REFRESH:
        return resolve(refresh[2].strip().strip("'\""))
    return None


def link_in_headers(relation: str, values: Iterable[str], resolve: Resolver) -> str | None:
    """Returns the first such link in Link headers. One with an anchor is another resource's."""
    for value in values:
        for reference, parameters in _LINK_HEADER.findall(value):
            if re.search(_RELATION.format(relation), parameters) and not _ANCHOR.search(parameters):
                return resolve(reference)
    return None


def _paging_targets(tree: LexborHTMLParser, resolve: Callable[[str], str | None]) -> list[str]:
    references = (node.attrs.get("href") for node in tree.css(_PAGING)[:_MOST_PAGING_LINKS])
    return list(dict.fromkeys(filter(None, map(resolve, filter(None, references)))))


def _is_part(frame: LexborNode, target: str, url: str) -> bool:
    """Whether a frame is part of the page.

    An inline frame from another site is an advertisement, a player or a tracker.
    """
    return frame.tag == "frame" or site_of(host_of(target)) == site_of(host_of(url))


@lru_cache(maxsize=200)
def _relations(rel: str) -> str:
    words = rel.lower().replace(",", " ").split()
    return " ".join(relation for relation in _LINK_RELATIONS if relation in words)

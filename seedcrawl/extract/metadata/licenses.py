"""Finds the licence that a page declares for itself, and not for a picture or a theme."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from seedcrawl.extract.links import Resolver
from seedcrawl.extract.markup import Markup

_DUBLIN_CORE = (
    *("dcterms.license", "dcterms:license", "dc.license", "dc.rights.license", "dc.rights.uri"),
    *("dc.rights", "dc:rights", "dcterms.rights", "dcterms:rights"),
)
_LINKS = '[rel~="license" i][href]:is(link, a)'
_MOST_LINKS = 20
_MOST_ANCESTORS = 4
_LONGEST_NOTICE = 400
_URL = re.compile(r"https?://\S+")
_CREDIT_TAGS = ("figure", "figcaption", "blockquote")
_CREDIT_CLASS = re.compile(r"caption|credit|photo|image|gallery|comment-", re.IGNORECASE)
_OTHER_WORK = re.compile(
    r"\b(?:photo\w*|foto\w*|images?|imagen|immagine|bild|pictures?|illustrations?|icons?|logos?"
    r"|fonts?|themes?|thème|templates?|design|map data|music|videos?|software|flickr)\b"
    r"|写真|画像|图片|фото",
    re.IGNORECASE,
)
_OWN_WORK = re.compile(
    r"\b(?:contents?|texts?|articles?|posts?|inhalte?|contenus?|contenidos?)\b", re.IGNORECASE
)


def find_license(markup: Markup, resolve: Resolver) -> str | None:
    """Returns the URL of the page's licence. What is stated for machines comes first."""
    links = markup.tree.css(_LINKS)[:_MOST_LINKS]
    stated = [
        *(link.attrs.get("href") for link in links if link.tag == "link"),
        *_in_json_ld(markup),
        *(value for name in _DUBLIN_CORE if _URL.fullmatch(value := _meta(markup, name))),
    ]
    if url := next(filter(None, map(resolve, filter(_leads_away, stated))), None):
        return url
    shown = (link.attrs.get("href") for link in links if link.tag == "a" and not _is_credit(link))
    urls = set(filter(None, map(resolve, filter(_leads_away, shown))))
    # Several licences are those of several works.
    return urls.pop() if len(urls) == 1 else None


def _meta(markup: Markup, name: str) -> str:
    return markup.meta.get(name, "").strip()


def _leads_away(reference: str | None) -> bool:
    return bool(reference and reference.partition("#")[0].strip())


def _in_json_ld(markup: Markup) -> Iterator[str]:
    for thing in markup.linked_data.about_the_page:
        if "license" in thing and re.search(r"(?:Article|Page|Posting)\b", str(thing.get("@type"))):
            given = thing["license"]
            for value in given[:1] if isinstance(given, list) else [given]:
                url = value.get("url") or value.get("@id") if isinstance(value, dict) else value
                if isinstance(url, str) and url.isprintable() and _URL.fullmatch(url):
                    yield url


def _is_credit(link: LexborNode) -> bool:
    """Whether the link lies in a caption, or in a notice that speaks only of another work."""
    node, notice = link.parent, ""
    for _ in range(_MOST_ANCESTORS):
        if node is None or node.tag in ("body", "main", "article"):
            break
        if node.tag in _CREDIT_TAGS or _CREDIT_CLASS.search(node.attrs.get("class") or ""):
            return True
        if not notice and len(text := node.text(separator=" ").strip()) > len(link.text().strip()):
            notice = text
        node = node.parent
    notice = " ".join(notice.split())
    at = max(0, notice.find(link.text().strip()))
    around = notice[max(0, at - _LONGEST_NOTICE // 2) : at + _LONGEST_NOTICE // 2]
    return bool(_OTHER_WORK.search(around)) and not _OWN_WORK.search(around)

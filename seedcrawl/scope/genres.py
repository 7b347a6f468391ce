"""Whether a page is an article, a listing, a forum or a shop."""

import re

from seedcrawl.pages.markup import Markup
from seedcrawl.pages.page import Page

_FORUM_TYPES = frozenset(("DiscussionForumPosting", "QAPage"))
_FORUM_SOFTWARE = re.compile(r"discourse|phpbb|vbulletin|xenforo|mybb|nodebb|flarum", re.IGNORECASE)
_FORUM_URL = re.compile(
    r"[/.](?:forums?|threads?)[/.]|/(?:viewtopic|viewforum|showthread)\b|/questions/\d|/r/\w+/comm"
)
_SHOP_TYPES = frozenset(("Product", "ProductGroup", "OfferCatalog"))
_SHOP_URL = re.compile(r"//(?:shop|store)\.|/(?:shop|products?|cart|checkout|dp)/")
_PRICE = re.compile(r"[$€£¥₹] ?\d|\d ?(?:€|EUR|USD|CHF|kr|zł)")
_BUYING = re.compile(
    r"add to (?:cart|basket|bag)|in den warenkorb|ajouter au panier|al carrito|al carrello"
    r"|ao carrinho|in winkelwagen|в корзину|カートに|加入购物车",
    re.IGNORECASE,
)
_LISTING_TYPES = frozenset(("CollectionPage", "SearchResultsPage"))
_LISTING_URL = re.compile(
    r"/(?:tags?|category|categories|archives?|search|sitemap)(?:/[^/]*)?/?(?:\?|$)|/page/\d+/?$"
)
_PARAGRAPH = 140
_FEWEST_LINKS = 10
_SHORTEST_ARTICLE = 300


def genre_of(page: Page) -> str | None:
    """What a page declares comes first, then its URL, then its balance of links and prose."""
    if declared := page.markup and _declared(page.markup):
        return declared
    url = page.url.lower()
    if _FORUM_URL.search(url):
        return "forum"
    if _SHOP_URL.search(url) and _PRICE.search(page.text):
        return "shop"
    if len(page.links) >= _FEWEST_LINKS and (_LISTING_URL.search(url) or _is_mostly_links(page)):
        return "listing"
    return "article" if len(page.text) >= _SHORTEST_ARTICLE else None


def _declared(markup: Markup) -> str | None:
    types = markup.schema_types()
    open_graph = markup.meta.get("og:type", "").lower()
    # Forums and shops often call themselves articles in OpenGraph, so that comes last.
    if types & _FORUM_TYPES or _FORUM_SOFTWARE.search(markup.meta.get("generator", "")):
        return "forum"
    if "product" in open_graph or "product:price:amount" in markup.meta:
        return "shop"
    if any(name.endswith(("Article", "BlogPosting")) for name in types):
        return "listing" if types & _LISTING_TYPES else "article"
    if (types & _SHOP_TYPES and "Review" not in types) or {"Product", "Offer"} <= types:
        return "shop"
    if any(map(_BUYING.search, markup.button_labels())):
        return "shop"
    if types & _LISTING_TYPES:
        return "listing"
    return "article" if open_graph == "article" else None


def _is_mostly_links(page: Page) -> bool:
    """Menus count among the anchors, so the page must also lack paragraphs."""
    anchors = sum(len(link.anchor) for link in page.links)
    prose = sum(len(line) for line in page.text.split("\n") if len(line) >= _PARAGRAPH)
    many = anchors >= 0.3 * len(page.text) or len(page.links) >= 100
    return many and prose < 0.3 * min(len(page.text), 2 * anchors)

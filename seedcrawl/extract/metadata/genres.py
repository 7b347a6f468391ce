"""Tells whether a page is an article, a listing, a forum or a shop."""

import re

from seedcrawl.core.page import Page, ParsedMarkup
from seedcrawl.extract.main_text.furniture import PRICE
from seedcrawl.extract.markup import ancestors, shown_text

_FORUM_TYPES = frozenset(("DiscussionForumPosting", "QAPage"))
_FORUM_SOFTWARE = re.compile(r"discourse|phpbb|vbulletin|xenforo|mybb|nodebb|flarum", re.IGNORECASE)
_FORUM_URL = re.compile(
    r"[/.](?:forums?|foro|threads?|discussions?)[/.]|/(?:viewtopic|viewforum|showthread)\b"
    r"|/questions/\d|/r/\w+/comm|/t/[\w-]+/\d|/topic/\d+-|[?&]topic=\d"
)
_SHOP_TYPES = frozenset(("Product", "ProductGroup", "OfferCatalog"))
_SHOP_URL = re.compile(
    r"//(?:shop|store)\.|/(?:shop|store|products?|collections|cart|checkout|dp)/"
)
_SHOP_CLASSES = re.compile(
    r"single-product|tax-product_|archive-product|template-(?:product|collection)"
    r"|catalog-(?:product|category)-view"
)
_CART_URL = re.compile(r"cart|basket|/bag\b|warenkorb|panier|carrito|carrello|carrinho|winkelwagen")
_BUYING = re.compile(
    r"add to (?:cart|basket|bag)|in den warenkorb|ajouter au panier|al carrito|al carrello"
    r"|ao carrinho|in winkelwagen|в корзину|カートに|加入购物车",
    re.IGNORECASE,
)
_LISTING_TYPES = frozenset(("CollectionPage", "SearchResultsPage"))
_LISTING_URL = re.compile(
    r"/(?:tags?|category|categories|archives?|search|sitemap)(?:/[^/]*)?/?(?:\?|$)|/page/\d+/?$"
)
_LISTING_CLASSES = frozenset(("archive", "search-results"))
_PARAGRAPH = 140
_FEWEST_LINKS = 10
_FEWEST_ENTRIES = 8
_FEWEST_PRICES = 6
_MOST_NODES = 60
_MOST_BUTTONS = 200
_MOST_TEXT = 50_000
_SHORTEST_ARTICLE = 300


def genre_of(page: Page) -> str | None:
    """Returns a page's genre, or None if it has no clear one.

    What a page declares comes first, then its URL, then what it is made of.
    """
    url, markup = page.url.lower(), page.parsed
    if declared := markup and _declared(markup):
        return declared
    if _FORUM_URL.search(url):
        return "forum"
    if _sells(page, url):
        return "shop"
    if len(page.links) >= _FEWEST_LINKS and (_LISTING_URL.search(url) or _lists(page)):
        return "listing"
    is_article = len(page.text) >= _SHORTEST_ARTICLE or (markup and _og_type(markup) == "article")
    return "article" if is_article else None


def _declared(markup: ParsedMarkup) -> str | None:
    types = markup.schema_types()
    classes = ((markup.tree.body and markup.tree.body.attrs.get("class")) or "")[:2000]
    if types & _FORUM_TYPES or _FORUM_SOFTWARE.search(markup.meta.get("generator", "")):
        return "forum"
    if "product" in _og_type(markup) or "product:price:amount" in markup.meta:
        return "shop"
    if _SHOP_CLASSES.search(classes):
        return "shop"
    is_listing = types & _LISTING_TYPES or _LISTING_CLASSES.intersection(classes.split())
    if any(name.endswith(("Article", "BlogPosting")) for name in types):
        return "listing" if is_listing else "article"
    # Firms mark their services as products to get stars in search results, but name no offer.
    has_offer = types & {"Offer", "AggregateOffer"}
    if types & _SHOP_TYPES and (has_offer or not types & {"Review", "AggregateRating"}):
        return "shop"
    return "listing" if is_listing else None


def _og_type(markup: ParsedMarkup) -> str:
    return markup.meta.get("og:type", "").lower()


def _sells(page: Page, url: str) -> bool:
    """Whether a page that declares no genre is a shop's.

    A shop's articles have its cart in their menus too, and may advertise a product.
    """
    markup = page.parsed
    if markup and "article:published_time" in markup.meta:
        return False
    text = page.text[:_MOST_TEXT]
    if markup is None:
        return bool(_SHOP_URL.search(url) and PRICE.search(text))
    has_cart = _CART_URL.search(" ".join([link.url[-40:] for link in page.links]).lower())
    if _SHOP_URL.search(url) and (has_cart or PRICE.search(text, 0, 1000)):
        return True
    if any(map(_BUYING.search, _button_labels(markup))):
        return True
    prices = markup.tree.css('[class*="rice"]')[:_MOST_NODES] if has_cart else []
    return sum(bool(PRICE.search(shown_text(node))) for node in prices) >= _FEWEST_PRICES


def _button_labels(markup: ParsedMarkup) -> list[str]:
    buttons = markup.tree.css('button, input[type="submit"]')[:_MOST_BUTTONS]
    return [shown_text(button) or button.attributes.get("value") or "" for button in buttons]


def _lists(page: Page) -> bool:
    """Whether a page that declares no genre is a list of links to others."""
    markup = page.parsed
    if markup is None:
        return _is_mostly_links(page)
    if _og_type(markup) != "article":
        return _is_mostly_links(page) or (not page.author and _has_entries(markup))
    # Many templates call every page an article.
    return not (page.author or page.published) and _has_entries(markup)


def _has_entries(markup: ParsedMarkup) -> bool:
    """Whether most of its headings lead to other pages."""
    headings = markup.tree.css("h2, h3")[:_MOST_NODES]
    linked = 0
    for heading in headings:
        link = heading.css_first("a") or next(
            (up for up in ancestors(heading) if up.tag == "a"), None
        )
        linked += link is not None and "#" not in (link.attrs.get("href") or "#")
    return linked >= max(_FEWEST_ENTRIES, 0.7 * len(headings))


def _is_mostly_links(page: Page) -> bool:
    """Whether the text is mostly anchors.

    Menus count among the anchors, so the page must also lack paragraphs.
    """
    anchors = sum(len(link.anchor) for link in page.links)
    linked = {word for link in page.links for word in link.anchor.split()}
    lines = (line for line in page.text.split("\n") if len(line) >= _PARAGRAPH)
    # Links that are set side by side make a long line, but no paragraph.
    prose = sum(len(line) for line in lines if not linked.issuperset(line.split()))
    many = anchors >= 0.3 * len(page.text) or len(page.links) >= 100
    return many and prose < 0.3 * min(len(page.text), 2 * anchors)

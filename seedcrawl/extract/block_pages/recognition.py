"""Recognises challenges, logins, soft 404s and other answers that stand in for a page."""

import re
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser

from seedcrawl.core.config.catalogue import ReadLimits
from seedcrawl.core.page import Fetch, Format, Page, Status
from seedcrawl.core.urls import host_of
from seedcrawl.extract.block_pages.evidence import (
    RULES,
    Content,
    Evidence,
    content_of,
    evidence_of,
    is_beyond_doubt,
    names_captcha,
)
from seedcrawl.extract.block_pages.phrases import (
    Kind,
    gives_notice,
    hints_at_missing,
    kinds_named,
    lets_in,
)
from seedcrawl.extract.decoding import UnreadableBodyError, decompress
from seedcrawl.extract.parsing import parser_limits
from seedcrawl.extract.rendering.shells import ScriptNotices, unread_size

BOT_CHALLENGE = "a bot challenge"
LOGIN_WALL = "a login wall"
PARKED_DOMAIN = "a parked domain"
DEFAULT_PAGE = "a web server's default page"
NOT_FOUND = 'a "not found" page with status 200'
AGE_GATE = "an age gate"
CONSENT_WALL = "a consent wall"
COMING_SOON = 'a "coming soon" page'

_REASONS = {
    Kind.CHALLENGE: BOT_CHALLENGE,
    Kind.PARKED: PARKED_DOMAIN,
    Kind.DEFAULT: DEFAULT_PAGE,
    Kind.NOT_FOUND: NOT_FOUND,
    Kind.LOGIN: LOGIN_WALL,
    Kind.AGE: AGE_GATE,
    Kind.CONSENT: CONSENT_WALL,
    Kind.COMING_SOON: COMING_SOON,
}
BLOCK_PAGE_REASONS = tuple(_REASONS.values())
OVERLAYS = (AGE_GATE, CONSENT_WALL, COMING_SOON)
"""These may be the only text of a page whose links are real, or that scripts have yet to build."""

_OF_A_WHOLE_SITE = (Kind.PARKED, Kind.DEFAULT, Kind.COMING_SOON)

# Characters of main text. Between the two, the title or first line must name the block page.
_SHORT = 1500
_LONGEST = 8000
_OPENING = 400
_LINES_READ = 4000
# A block page's template may have a paragraph in its sidebar.
_MOST_UNREAD = 400
_LONGEST_HEADING = 70
_MOST_HEADINGS = 12
_MOST_LINKS_OF_A_VENDOR = 40
_BODY_START = 16 * 1024
_FRONT_PATH = re.compile(
    r"(?:/[a-z]{2}(?:-[a-z]{2})?)?(?:/(?:index|home|default)(?:\.\w+)?)?/?", re.I
)
_LAST_NAME = re.compile(r"([^/=.]+)(?:\.\w+)?/?$")
_ERROR_TEMPLATE = (
    'body:is(.error404, .error-404, .page-404, .template-404, [class*="not-found"]),'
    ' link[rel="canonical"]:is([href$="/404"], [href$="/404/"], [href$="/404.html"])'
)

# The traces that bot-protection and parking services leave on their own pages only. Most also add
# a script or a header to every ordinary page that they front, and those are left out.
_CHALLENGE_HEADERS = {
    "cf-mitigated": ("challenge",),
    "x-amzn-waf-action": ("challenge", "captcha"),
    "x-vercel-mitigated": ("challenge",),
    "sg-captcha": ("challenge",),
}
_CHALLENGE_TRACES = (
    *("_cf_chl_opt", "cf-browser-verification", "/orchestrate/chl_page", "__cf_chl_f_tk"),
    *("sec-if-cpt-container", "/_sec/cp_challenge/", "?bm-verify="),  # Akamai
    *("_Incapsula_Resource?CWUDNSAI", "_Incapsula_Resource?SWUDNSAI"),  # Imperva
    ".captcha-delivery.com",  # DataDome
    "captcha.px-cdn.net",  # PerimeterX
    "sucuri_cloudproxy_js",
    "window.gokuProps",  # AWS WAF
    *('id="anubis_challenge"', "/.within.website/x/cmd/anubis/"),
    *("/.well-known/ddos-guard/js-challenge", "/.well-known/sgcaptcha/"),
    "/errors/validateCaptcha",  # Amazon
)
# Imperva, F5, Kasada and PerimeterX put these on ordinary pages too, but those have text.
_TRACES_ON_BLANK_PAGES = ("/_Incapsula_Resource?", 'window["bobcmn"]', "KPSDK", "px-captcha")
_PARKING_TRACES = (
    *("sedoparking.com/", "parkingcrew.net/", "parking.bodiscdn.com", "window.park ="),
    *("/parking-lander/", 'location.href="/lander"', "/adsense/domains/caf.js"),
    *("data-adblockkey=", "parklogic.com/"),
)
# Where a trace is at work, as opposed to being written about or linked to.
_ACTIVE_ELEMENTS = (
    "html, script, iframe, frame, form, meta[http-equiv],"
    " div#sec-if-cpt-container, div#px-captcha, div.cf-browser-verification"
)
_START_TAG_ONLY = ("html", "form", "div")
_LONGEST_SOURCE = 4096


class Verdict(NamedTuple):
    """The kind of block page that a page is, or only reads like if it is not ``certain``."""

    reason: str
    certain: bool = True


def verdict_on(page: Page) -> Verdict | None:
    """Returns the kind of block page that a page's content shows it to be, or else None.

    The page has been read, and may have no text.
    """
    if len(page.text) > _LONGEST or page.format is Format.PDF:
        return None
    if len(page.text) <= _SHORT and page.fetch and _has_challenge_header(page.fetch):
        return Verdict(BOT_CHALLENGE)
    verdict = _by_markup(page)
    return verdict if verdict and unread_size(page) <= _MOST_UNREAD else None


def suspected_block_page(page: Page) -> str | None:
    """Returns the kind of block page that a kept page reads like, which is no ground to refuse it.

    The reader has noted its verdict, so only the headings are left to look at.
    """
    if page.suspected_as:
        return page.suspected_as
    if len(page.text) > _LONGEST or page.parsed is None or _is_front_page(page):
        return None
    tree = page.parsed.tree
    headings = [page.title, *(node.text() for node in tree.css("h1")[:_MOST_HEADINGS])]
    if named := {kind for heading in (page.raw_title, *headings) for kind in kinds_named(heading)}:
        return next(_REASONS[kind] for kind in Kind if kind in named)
    hinted = any(map(hints_at_missing, headings)) and len(page.text) <= _SHORT
    return NOT_FOUND if hinted or tree.css_first(_ERROR_TEMPLATE) else None


def refuse_block_page(page: Page, reason: str) -> Page:
    """Refuses a block page.

    Only an overlay keeps its links, and not those that would answer its question.
    """
    page.links = [
        link
        for link in (page.links if reason in OVERLAYS else [])
        if not (lets_in(Kind.AGE, link.anchor) or lets_in(Kind.CONSENT, link.anchor))
    ]
    page.feeds, page.canonical, page.sample = [], None, None
    return page.reject(Status.REFUSED, reason)


def challenge_in(fetch: Fetch) -> bool:
    """Whether a refusal, such as a 403, 429 or 503, comes from bot protection.

    It parses the start of the body, so a crawl calls it in its pool.
    """
    if _has_challenge_header(fetch):
        return True
    try:
        start = decompress(fetch, _BODY_START)[:_BODY_START].decode("utf-8", "replace")
    except UnreadableBodyError:
        return False
    if not start:
        return False
    with parser_limits(ReadLimits()):
        tree = LexborHTMLParser(start)
    source = _active_source(tree)
    tree.strip_tags(["script", "style", "noscript"])
    text = " ".join(tree.body.text(separator=" ").split()) if tree.body else ""
    if _shows_challenge(source, blank=not text):
        return True
    told = gives_notice(Kind.CHALLENGE, text)
    title = tree.css_first("title")
    if title and Kind.CHALLENGE in kinds_named(title.text()):
        # A page about repairs may ask for a moment too, and is worth another try.
        return not text or names_captcha(start) or told
    return told and len(text) <= _SHORT


def _by_markup(page: Page) -> Verdict | None:
    if _titled_for_sale(page):
        return Verdict(PARKED_DOMAIN)
    suspected = kinds_named(page.raw_title)
    if (line_end := page.text.find("\n", 0, _LONGEST_HEADING)) > 0:
        suspected |= kinds_named(page.text[:line_end])
    if short := len(page.text) <= _SHORT:
        if reason := _by_vendor(page):
            return Verdict(reason)
        suspected |= _suspected_in_short(page)
    # "One moment" is also what a stub says while it redirects.
    if suspected and page.parsed and page.parsed.refresh not in (None, page.url):
        suspected.discard(Kind.CHALLENGE)
    if not suspected or (content := content_of(page)) is None:
        return None
    for kind in (kind for kind in Kind if kind in suspected):
        read = _with_own_domain(content, page) if kind is Kind.PARKED else content
        seen = evidence_of(kind, page.raw_title, read)
        if (short or seen.notice or content.password) and RULES[kind](seen, content):
            return Verdict(_REASONS[kind], _is_certain(kind, page, seen, content))
    return None


def _is_certain(kind: Kind, page: Page, seen: Evidence, content: Content) -> bool:
    if kind in _OF_A_WHOLE_SITE and _is_front_page(page):
        return True
    # A challenge runs a script or a form, and is served without the site's menus.
    acts = page.parsed and page.parsed.tree.css_first("script, form, iframe")
    if kind is Kind.CHALLENGE and seen.notice and acts and not page.links:
        return True
    # An entry in a glossary may have no other words than the error's, but its URL is named for it.
    if kind is Kind.NOT_FOUND and kind in kinds_named(_name_in_url(page)):
        return False
    return is_beyond_doubt(kind, seen, content)


def _is_front_page(page: Page) -> bool:
    parts = urlsplit(page.url)
    return _FRONT_PATH.fullmatch(parts.path) is not None and not parts.query


def _name_in_url(page: Page) -> str:
    found = _LAST_NAME.search(unquote(page.url[-_OPENING:]))
    return found[1].replace("_", " ") if found else ""


def _by_vendor(page: Page) -> str | None:
    """Returns the reason if a bot-protection or parking service has left its traces."""
    if page.parsed is None or len(page.links) > _MOST_LINKS_OF_A_VENDOR:
        return None
    source = _active_source(page.parsed.tree)
    blank = not ScriptNotices(page.parsed.tree).removed_from(page.text)
    if _shows_challenge(source, blank=blank):
        return BOT_CHALLENGE
    return PARKED_DOMAIN if _shows_parking(source) else None


def _suspected_in_short(page: Page) -> set[Kind]:
    opening = _as_this_domain(page.text[:_OPENING], page)
    # Beside a notice of one line, the main text may be a sidebar's.
    shown = "\n".join(page.parsed.lines)[:_LINES_READ] if page.parsed else ""
    suspected = {kind for kind in Kind if gives_notice(kind, f"{shown}\n{opening}")}
    if len(opening) <= _LONGEST_HEADING:
        suspected |= kinds_named(opening)
    signs = page.parsed.tree.css('h1, h2, input[type="password" i]') if page.parsed else []
    for node in signs[:_MOST_HEADINGS]:
        suspected |= {Kind.LOGIN} if node.tag == "input" else kinds_named(node.text())
    return suspected


def _titled_for_sale(page: Page) -> bool:
    """Whether the title offers the page's own domain for sale, as only a broker's page does."""
    if "." not in page.raw_title:
        return False
    title = _as_this_domain(page.raw_title, page)
    return title.startswith("this domain") and gives_notice(Kind.PARKED, title)


def _with_own_domain(content: Content, page: Page) -> Content:
    return replace(
        content,
        headings=[(tag, _as_this_domain(text, page)) for tag, text in content.headings],
        passages=[_as_this_domain(text, page) for text in content.passages],
    )


def _as_this_domain(text: str, page: Page) -> str:
    domain = host_of(page.url).removeprefix("www.")
    lowered = text.lower()
    if "." not in domain or domain not in lowered:
        return text
    return lowered.replace(f"www.{domain}", domain).replace(domain, "this domain")


def _has_challenge_header(fetch: Fetch) -> bool:
    return any(
        value.strip().lower() in _CHALLENGE_HEADERS.get(name.lower(), ())
        for name, value in fetch.headers
    )


def _active_source(tree: LexborHTMLParser) -> str:
    """A page's scripts, frames and forms as source text, without anything that a reader sees."""
    parts = []
    for node in tree.css(_ACTIVE_ELEMENTS):
        if node.tag in _START_TAG_ONLY:
            parts += [f'{name}="{value}"' for name, value in node.attributes.items()]
        else:
            parts.append((node.html or "")[:_LONGEST_SOURCE])
    return " ".join(parts)


def _shows_challenge(source: str, *, blank: bool) -> bool:
    traces = _CHALLENGE_TRACES + _TRACES_ON_BLANK_PAGES if blank else _CHALLENGE_TRACES
    return any(trace in source for trace in traces)


def _shows_parking(source: str) -> bool:
    return any(trace in source for trace in _PARKING_TRACES)

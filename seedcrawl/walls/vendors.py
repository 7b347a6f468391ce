"""The traces that bot-protection and parking services leave, on their own pages only.

Most also add a script or a header to every ordinary page that they front. Those are left out.
"""

import re

from selectolax.lexbor import LexborHTMLParser

from seedcrawl.pages.fetch import Fetch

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
_MACHINERY = (
    "html, script, iframe, frame, form, meta[http-equiv],"
    " div#sec-if-cpt-container, div#px-captcha, div.cf-browser-verification"
)
_START_TAG_ONLY = ("html", "form", "div")
_ENOUGH = 4096
_CAPTCHA = re.compile(r"captcha|turnstile|altcha", re.IGNORECASE)


def has_challenge_header(fetch: Fetch) -> bool:
    return any(
        value.strip().lower() in _CHALLENGE_HEADERS.get(name.lower(), ())
        for name, value in fetch.headers
    )


def machinery_of(tree: LexborHTMLParser) -> str:
    """A page's scripts, frames and forms as source text, without anything that a reader sees."""
    parts = []
    for node in tree.css(_MACHINERY):
        if node.tag in _START_TAG_ONLY:
            parts += [f'{name}="{value}"' for name, value in node.attributes.items()]
        else:
            parts.append((node.html or "")[:_ENOUGH])
    return " ".join(parts)


def shows_challenge(source: str, *, blank: bool) -> bool:
    traces = _CHALLENGE_TRACES + _TRACES_ON_BLANK_PAGES if blank else _CHALLENGE_TRACES
    return any(trace in source for trace in traces)


def shows_parking(source: str) -> bool:
    return any(trace in source for trace in _PARKING_TRACES)


def names_captcha(attribute: str) -> bool:
    return _CAPTCHA.search(attribute) is not None

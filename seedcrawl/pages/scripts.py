"""Where a page's own script sends a visitor who does nothing. Scripts are read, never run."""

import re

from selectolax.lexbor import LexborHTMLParser

from seedcrawl.urls import web_url

_LONGEST_SCRIPT = 2000
_JOINED_STRINGS = re.compile(r"""["']\s*\+\s*["']""")
_GOING = re.compile(
    r"""\blocation(?:(?:\.href)?\s*=|\.(?:replace|assign)\s*\()\s*(?:["']([^"'\s]+)|(\w+))"""
)
# What waits for a click or a condition is navigation, unless it asks who the visitor is.
_WAITING = re.compile(r"click|submit|change|\bif\s*\(|\bfunction\s+\w", re.IGNORECASE)
_SNIFFING = re.compile(r"referrer|userAgent")


def script_destination(tree: LexborHTMLParser, base: str) -> str | None:
    scripts = [node.text() for node in tree.css("script:not([src])")]
    if tree.body:
        scripts.append(tree.body.attributes.get("onload") or "")
    for script in scripts:
        if len(script) > _LONGEST_SCRIPT or "location" not in script:
            continue
        if _WAITING.search(script) and not _SNIFFING.search(script):
            continue
        if reference := _reference(_JOINED_STRINGS.sub("", script).replace("\\/", "/")):
            return web_url(reference, base)
    return None


def _reference(script: str) -> str | None:
    going = _GOING.search(script)
    if going is None or going[1]:
        return going and going[1]
    assigned = re.search(rf"""\b{going[2]}\s*=\s*["']([^"'\s]+)""", script)
    return assigned and assigned[1]

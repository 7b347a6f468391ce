"""Renders templates, which escape all that they are given, and a page's Markdown as safe HTML."""

import shlex
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from seedcrawl import __version__
from seedcrawl.api.results import (
    as_text,
    basis_of,
    explain_drought,
    explain_hold,
    explain_precision,
)
from seedcrawl.core.filters import GENRES
from seedcrawl.core.terminal import counted
from seedcrawl.core.urls import web_url
from seedcrawl.output.search.contract import Hit
from seedcrawl.web import charts
from seedcrawl.web.redaction import shown_status, without_folders

# The page's title is the h1, and the card that holds its text has the h2.
_TOP_HEADING = 3
_LOWEST_HEADING = 6
_STATIC = files("seedcrawl.web") / "static"


def structured(markdown: str) -> Markup:
    """Renders a page's Markdown as safe HTML.

    Raw HTML stays text, an image is its description, and only links to the web are links.
    """
    parser = _parser()
    tokens = parser.parse(markdown)
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    top = min((int(token.tag[1]) for token in headings), default=1)
    for token in headings:
        token.tag = f"h{min(int(token.tag[1]) - top + _TOP_HEADING, _LOWEST_HEADING)}"
    for token in tokens:
        # A column's alignment is an inline style, which our security policy forbids.
        token.attrs.pop("style", None)
        if token.type == "fence":
            token.info = ""
        elif token.type in ("table_open", "paragraph_open", "heading_open"):
            token.attrSet("dir", "auto")
        if token.type == "table_open":
            token.attrSet("tabindex", "0")  # A wide one scrolls, also by keyboard.
        if token.children:
            token.children = list(_harmless(token.children))
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def _harmless(tokens: list[Token]) -> Iterator[Token]:
    is_link = False
    for token in tokens:
        if token.type == "link_open":
            url = web_url(str(token.attrs["href"]))
            token.attrs = {"href": url or "", "rel": "nofollow noopener noreferrer"}
            is_link = url is not None
        if token.type == "image":
            yield Token("text", "", 0, content=token.content)
        elif is_link or token.type not in ("link_open", "link_close"):
            yield token


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table")


def render(template: str, /, **context: Any) -> bytes:
    return _environment().get_template(template).render(context).encode(errors="replace")


@cache
def asset(name: str) -> str:
    return _STATIC.joinpath(name).read_text(encoding="utf-8")


def asset_names() -> list[str]:
    return sorted(file.name for file in _STATIC.iterdir())


def as_parameter(value: object) -> str:
    """Returns a value as an address or a form spells it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def link(path: str, /, **values: object) -> str:
    """Returns the address of one of our own pages. A value of None is left out."""
    given = {name: as_parameter(value) for name, value in values.items() if value is not None}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def _pieces(hit: Hit) -> Iterator[tuple[str, bool]]:
    """Yields the snippet in parts, each with whether it matched."""
    done = 0
    for start, end in hit.highlights:
        yield hit.snippet[done:start], False
        yield hit.snippet[start:end], True
        done = end
    yield hit.snippet[done:], False


def _percent(share: float) -> str:
    """Writes a share as a percentage. Only none is 0%, and only all is 100%."""
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _moment(time: object) -> str:
    text = as_text(time)
    return f"{text[:10]} {text[11:19]} UTC"


def _breakable(site: str) -> Markup:
    """Lets a narrow column break a host name at a dot, and not in a word."""
    return Markup("<wbr>.").join(site.split("."))


def _clipped(text: str, length: int = 200) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("seedcrawl.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {
        "link": link,
        "as_parameter": as_parameter,
        "genres": GENRES,
        "charts": charts,
        "basis_of": basis_of,
        "explain_drought": explain_drought,
        "explain_precision": explain_precision,
        "explain_hold": explain_hold,
        "version": __version__,
        "is_report": False,
        "navigation": (),
        "notice": None,
        "problems": {},
        "typed": {},
        "may_change": False,
        "may_sign_out": False,
        "prefix": "",
        "here": None,
        "topic": None,
    }
    environment.filters |= {
        "number": "{:,}".format,
        "percent": _percent,
        "counted": counted,
        "clipped": _clipped,
        "breakable": _breakable,
        "bare": lambda url: url.partition("://")[2] or url,
        "moment": _moment,
        "words": lambda name: name.replace("_", " "),
        "sentence": lambda text: text[:1].upper() + text[1:],
        "pieces": _pieces,
        "structured": structured,
        "for_a_shell": shlex.quote,
        "web_url": web_url,
        "shown_status": shown_status,
        "without_folders": without_folders,
    }
    return environment

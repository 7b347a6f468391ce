"""What sites allow a crawler: robots.txt by RFC 9309, robots meta tags and X-Robots-Tag."""

import codecs
import json
import re
import string
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from protego import Protego

ROBOTS_TOKEN = "seedcrawl"
FORBIDDEN = "forbidden by robots.txt"
MAX_ROBOTS_SIZE = 512 * 1024

_AGENT_LINE = re.compile(r"user[- ]?agent\s*(?::|\s)\s*(\*(?!\S)|[a-z_-]*)", re.IGNORECASE)
_RULE_LINE = re.compile(
    r"(allow|di[as]{1,4}l{1,2}[oa]w|crawl[- ]delay|content-usage)\s*(:|\s)", re.IGNORECASE
)
_SIGNAL_LINE = re.compile(r"content-(signal|usage)\s*:", re.IGNORECASE)
_RULE_OR_SIGNAL_LINE = re.compile(f"{_RULE_LINE.pattern}|{_SIGNAL_LINE.pattern}", re.IGNORECASE)
_SITEMAP_LINE = re.compile(r"site-?map\s*:\s*(\S{1,2000})$", re.IGNORECASE)
_MOST_SITEMAPS = 50
# Some write "2s" or "1,5".
_CRAWL_DELAY = re.compile(
    r"^crawl[- ]delay[ \t:]*(\d{0,15}[.,]?\d{1,15})", re.IGNORECASE | re.MULTILINE
)
_ESCAPED_ALLOW = re.compile(r"^allow.*%", re.IGNORECASE | re.MULTILINE)
_ESCAPE = re.compile(r"%([0-9A-Fa-f]{2})")
_NO_BREAK_SPACE = b"\xc2\xa0"

# These take a value after a colon. Any other word before a colon names a crawler.
_VALUED = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")
_PREFIX = re.compile(r"\s*([a-z*][\w*-]*)\s*:(.*)", re.DOTALL)
_NO_SNIPPET = re.compile(r"max-snippet\s*:\s*0+(?![\d.])")
_WORD = re.compile(r"[\w:-]+")


class RobotsRules:
    """The rules that one robots.txt has for one crawler. ``lines`` is their stored form."""

    def __init__(self, lines: str = "", sitemaps: Sequence[str] = ()) -> None:
        self.lines = lines
        self.sitemaps = sitemaps
        self._matcher = Protego.parse(f"User-agent: *\n{lines}")
        self.crawl_delay = max(
            (float(value.replace(",", ".")) for value in _CRAWL_DELAY.findall(lines)), default=0.0
        )
        # RFC 9309 reads %62 as "b", and Google's crawler does not. Where that decides whether
        # an Allow applies, the site's owner may have meant either, so both readings must agree.
        self._literal_matcher = None
        if _ESCAPED_ALLOW.search(lines):
            self._literal_matcher = Protego.parse(f"User-agent: *\n{_as_written(lines)}")

    @classmethod
    def parse(cls, body: bytes, token: str = ROBOTS_TOKEN) -> "RobotsRules":
        """Reads a robots.txt, and keeps the rules for ``token``, or else those for everyone."""
        lines = list(_lines(body))
        rules = _groups(lines, token.lower(), _RULE_LINE)
        # RFC 9309 lets no unknown line end a list of crawlers. Content-Signal is such a line, but
        # is not meant for the crawlers that are named after it, so it has groups of its own.
        signals = _groups(lines, token.lower(), _RULE_OR_SIGNAL_LINE)
        name = token.lower() if token.lower() in rules else "*"
        ours = [line for line in rules.get(name, ()) if not _SIGNAL_LINE.match(line)]
        ours += filter(_SIGNAL_LINE.match, signals.get(name, ()))
        sitemaps = [found[1] for found in map(_SITEMAP_LINE.match, lines) if found]
        return cls("\n".join(ours), sitemaps[:_MOST_SITEMAPS])

    def allows(self, url: str) -> bool:
        if self._literal_matcher and not self._literal_matcher.can_fetch(_as_written(url), "*"):
            return False
        return not self.lines or self._matcher.can_fetch(url, "*")


class Directives(NamedTuple):
    noindex: bool
    nofollow: bool


def page_directives(meta_contents: Iterable[str], headers: Iterable[str]) -> Directives:
    """Returns what a page's robots meta tags and X-Robots-Tag headers forbid this crawler."""
    words = directives_for_us((*meta_contents, *headers))
    return Directives(
        noindex=bool(words & {"noindex", "none"}), nofollow=bool(words & {"nofollow", "none"})
    )


def directives_for_us(values: Iterable[str]) -> set[str]:
    """Returns the directives in robots meta tags or X-Robots-Tag headers that apply to us."""
    return {word for value in values for word in _words_for_us(value)}


def _groups(lines: Iterable[str], token: str, rule: re.Pattern[str]) -> dict[str, list[str]]:
    """Returns the rules for ``token`` and those for everyone, if the file has a group for them."""
    # Protego would give us the group meant for a crawler called "seed", so it is chosen here.
    groups: dict[str, list[str]] = {}
    agents: set[str] = set()
    in_rules = False
    for line in lines:
        if agent := _AGENT_LINE.match(line):
            if in_rules:
                agents, in_rules = set(), False
            if (name := agent[1].lower()) in (token, "*"):
                agents.add(name)
                groups.setdefault(name, [])
        elif rule.match(line):
            in_rules = True
            for name in agents:
                groups[name].append(line)
    return groups


def _as_written(text: str) -> str:
    """Escapes the percent escapes, so that Protego compares them without decoding them."""
    return _ESCAPE.sub(lambda escape: f"%25{escape[1].upper()}", text)


def _lines(body: bytes) -> Iterator[str]:
    """Yields the lines without comments, and with bytes beyond ASCII escaped as in a URL."""
    kept = body[:MAX_ROBOTS_SIZE]
    # Any other file stays bytes, since a rule has to match them even if they are no valid UTF-8.
    if (encoding := json.detect_encoding(kept)) in ("utf-16", "utf-32"):
        kept = kept.decode(encoding, "replace").encode()
    lines = kept.lstrip(codecs.BOM_UTF8).splitlines()
    if len(body) > MAX_ROBOTS_SIZE:
        # A rule cut short would mean something else.
        del lines[-1:]
    for line in lines:
        rule = line.partition(b"#")[0].replace(_NO_BREAK_SPACE, b" ")
        yield quote(rule.strip(), safe=f"{string.punctuation} \t")


def _words_for_us(value: str) -> Iterator[str]:
    """Yields the directives in one value that are not addressed to another crawler."""
    for_us = True
    for part in value.lower().split(","):
        prefixed = _PREFIX.match(part)
        is_valued = prefixed and prefixed[1] in _VALUED
        if prefixed and not is_valued:
            for_us = prefixed[1] in (ROBOTS_TOKEN, "robots", "*")
        if for_us and _NO_SNIPPET.search(part):
            yield "max-snippet:0"
        if for_us and not is_valued:
            yield from _WORD.findall(prefixed[2] if prefixed else part)

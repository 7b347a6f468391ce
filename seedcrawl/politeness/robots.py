"""robots.txt, by RFC 9309.

Protego matches the paths. The group is chosen here, because Protego would give us the rules
meant for a crawler called "seed".
"""

import re
from collections.abc import Iterator

from protego import Protego

ROBOTS_TOKEN = "seedcrawl"
MAX_ROBOTS_SIZE = 512 * 1024

_LINE_END = re.compile(r"\r\n|\r|\n")
_AGENT_LINE = re.compile(r"user[- ]?agent\s*(?::|\s)\s*(\*(?!\S)|[a-z_-]*)", re.IGNORECASE)
_RULE_LINE = re.compile(r"(allow|di[as]{1,4}l{1,2}[oa]w|crawl[- ]delay)\s*(:|\s)", re.IGNORECASE)
_UNDECODABLE = re.compile("[\udc80-\udcff]")
# Protego would also end a line at these.
_OTHER_BREAKS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")


class RobotsRules:
    """The rules that one robots.txt has for one crawler. ``lines`` is their stored form."""

    def __init__(self, lines: str = "") -> None:
        self.lines = lines
        self._matcher = Protego.parse(f"User-agent: *\n{lines}")
        self.crawl_delay = self._matcher.crawl_delay("*") or 0.0

    @classmethod
    def parse(cls, body: bytes, token: str = ROBOTS_TOKEN) -> "RobotsRules":
        groups: dict[str, list[str]] = {}
        token = token.lower()
        agents: set[str] = set()
        in_rules = False
        for line in _lines(body):
            if agent := _AGENT_LINE.match(line):
                if in_rules:
                    agents, in_rules = set(), False
                if (name := agent[1].lower()) in (token, "*"):
                    agents.add(name)
                    groups.setdefault(name, [])
            elif _RULE_LINE.match(line):
                in_rules = True
                for name in agents:
                    groups[name].append(line)
        return cls("\n".join(groups.get(token, groups.get("*", []))))

    def allows(self, url: str) -> bool:
        return not self.lines or self._matcher.can_fetch(url, "*")


def _lines(body: bytes) -> Iterator[str]:
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = body[:MAX_ROBOTS_SIZE].decode("utf-16", "replace")
    else:
        text = body[:MAX_ROBOTS_SIZE].decode("utf-8-sig", "surrogateescape")
    lines = _LINE_END.split(text)
    if len(body) > MAX_ROBOTS_SIZE:
        # A rule cut short would mean something else.
        lines.pop()
    for line in lines:
        rule = _OTHER_BREAKS.sub(" ", line.partition("#")[0]).strip()
        yield _UNDECODABLE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", rule)

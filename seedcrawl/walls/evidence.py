"""Weighing what a page says of a wall against whatever else it has to say."""

import re
from dataclasses import dataclass

from seedcrawl.walls.content import Content
from seedcrawl.walls.phrases import Kind, explains, gives_notice, kinds_named

_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_SENTENCE_END = tuple(".!?。！？।؟")
_SHORTEST_UNPUNCTUATED = 50
_NOTICE_WITHIN = 300
# What walls add to their notice: apologies, advice and small print.
_SMALL_TALK = re.compile(
    r"sorry|apolog|home ?page|go back|try (?:again|search|using|one|a search)|search (?:box|bar)"
    r"|check the (?:url|address|spelling|link)|mistyped|been (?:re)?moved|contact (?:us|the)"
    r"|forgot|an account\?|privacy policy|terms of|cookies|all rights reserved|©|ray id",
    re.IGNORECASE,
)
_WIDE = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]")


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """``prose`` counts the characters in sentences that are no part of the wall, and ``rest``
    those in all passages, such as a table's cells, headings aside."""

    titled: bool
    headed: bool
    notice: bool
    explaining: bool
    prose: int
    rest: int

    @property
    def named(self) -> bool:
        return self.titled or self.headed


def evidence_of(kind: Kind, title: str, content: Content) -> Evidence:
    headings = {text for _, text in content.headings}
    heading = content.main_heading or next(iter(content.passages), "")
    notice = explaining = False
    prose = rest = 0
    for passage in content.passages:
        if kind in kinds_named(passage) and len(passage) < _SHORTEST_UNPUNCTUATED:
            notice = notice or gives_notice(kind, passage)
            continue
        for sentence in _SENTENCE_BREAK.split(passage):
            if prose <= _NOTICE_WITHIN and gives_notice(kind, sentence):
                notice = True
            elif passage not in headings and not _SMALL_TALK.search(sentence):
                size = _size(sentence)
                rest += size
                if sentence.endswith(_SENTENCE_END) or size >= _SHORTEST_UNPUNCTUATED:
                    prose += size
        explaining = explaining or explains(passage)
    return Evidence(
        titled=kind in kinds_named(title),
        headed=kind in kinds_named(heading),
        notice=notice,
        explaining=explaining or explains(title),
        prose=prose,
        rest=rest,
    )


def _size(text: str) -> int:
    """A Chinese, Japanese or Korean character says about as much as three letters."""
    return len(text) if text.isascii() else len(text) + 2 * len(_WIDE.findall(text))

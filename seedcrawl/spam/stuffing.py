"""Whether a passage is stuffed with keywords."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from seedcrawl.spam.keywords import Tally, keyword_sets
from seedcrawl.spam.passages import ends, repetitive_block
from seedcrawl.spam.wording import could_be_keyword, split_words, without_repeated_runs

_SENTENCE_END = re.compile(r"(?<=[.!?。！？])\s+")
_CODE_MARKS = '(){}[]<>=_/\\*"`$#%@'
_MOST_CODE_MARKS_A_WORD = 0.08
_MOST_NON_WORDS = 0.2
_SENTENCE_NEUTRAL_SHARE = 0.25
_RUNNING_TEXT_LINE = 8
_USES_IN_A_BLOCK = 90


class Stuffing(NamedTuple):
    """``keywords`` has the most frequent first, and ``uses`` counts them all among ``words``."""

    keywords: Sequence[str]
    uses: int
    words: int
    blatant: bool = True

    def __str__(self) -> str:
        examples = ", ".join(f'"{word[:30]}"' for word in self.keywords[:3])
        count = len(self.keywords)
        subject = "1 keyword" if count == 1 else f"{count} keywords"
        verb = "makes" if count == 1 else "make"
        return (
            f"{subject} ({examples}) {verb} up {self.uses / self.words:.0%} of {self.words} words"
        )


class Bar(NamedTuple):
    """How often keywords must be used, and their least share of the words."""

    uses: int
    share: float


VISIBLE = Bar(uses=24, share=0.26)


@dataclass(frozen=True, slots=True)
class StuffingTest:
    neutral: frozenset[str]
    topic_words: frozenset[str] = frozenset()

    def find_in_text(self, text: str, bar: Bar = VISIBLE) -> Stuffing | None:
        """Stuffing that is blatant in one place, or that runs from the start to the end."""
        findings = [self.find(passage, bar) for passage in ends(text)]
        if all(findings):
            return findings[0]
        block = repetitive_block(text)
        if 4 * len(block) < len(text):
            bar = Bar(max(bar.uses, _USES_IN_A_BLOCK), bar.share)
        findings.append(self.find(block, bar))
        return next((found for found in findings if found and found.blatant), None)

    def find(self, passage: str, bar: Bar = VISIBLE) -> Stuffing | None:
        if len(passage) < 3 * bar.uses:
            return None
        words = split_words(passage)
        lines = passage.count("\n") - passage.count("\n\n") + 1
        running = len(words) >= _RUNNING_TEXT_LINE * lines
        if not self._judge(words, bar, running) or _is_code_or_table(passage, words):
            return None
        # Repeating whole sentences is padding, so judge again with each said once.
        words = split_words(_without_repeated_sentences(passage))
        if sum(map(self.neutral.__contains__, words)) >= _SENTENCE_NEUTRAL_SHARE * len(words):
            words = without_repeated_runs(words)
        return self._judge(words, bar, running)

    def _judge(self, words: Sequence[str], bar: Bar, running: bool) -> Stuffing | None:
        needed = max(bar.uses, bar.share * len(words))
        if len(words) < needed:
            return None
        counts = Counter(words)
        neutral, topic_words = self.neutral, self.topic_words
        repeated = {
            word: count
            for word, count in counts.items()
            if (count > 1 or word in topic_words) and word not in neutral
        }
        if sum(repeated.values()) < needed:
            return None
        ranked = sorted(filter(could_be_keyword, repeated), key=repeated.__getitem__, reverse=True)
        tally = Tally(words, counts, ranked, neutral, running)
        for keywords, blatant in keyword_sets(tally, topic_words):
            if (uses := tally.uses(keywords)) >= needed:
                return Stuffing(keywords, uses, len(words), blatant)
        return None


def _is_code_or_table(passage: str, words: Sequence[str]) -> bool:
    if sum(map(passage.count, _CODE_MARKS)) > _MOST_CODE_MARKS_A_WORD * len(words):
        return True
    non_words = sum(not word[0].isalpha() or word[-1].isdigit() for word in words if word != "-")
    return non_words > _MOST_NON_WORDS * len(words)


def _without_repeated_sentences(passage: str) -> str:
    seen = set()
    kept = []
    for sentence in _SENTENCE_END.split(passage.strip()):
        words = sentence.lower().split()
        ordinary = len(words) >= 4 and not sentence[0].islower()
        if sentence not in seen or not ordinary or len(set(words)) < 0.7 * len(words):
            kept.append(sentence)
        seen.add(sentence)
    return " ".join(kept)

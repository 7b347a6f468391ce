"""Checks a page for the kinds of spam that one fetch can show."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import filterfalse

from seedcrawl.analysis.spam.cloaking import THIN_TEXT, doorway_reason
from seedcrawl.analysis.spam.keyword_stuffing import (
    PASSAGE_LENGTH,
    Stuffing,
    StuffingTest,
    could_be_keyword,
    is_product_list,
    neutral_words,
    split_words,
)
from seedcrawl.analysis.spam.link_farms import LinkFarmDetector
from seedcrawl.core.page import Outlink, Page, Status

# How often keywords must be used in each part.
_TITLE = 14
_META = {"description": 24, "keywords": 50}
_ANCHORS = 60
_HIDDEN = 60
_TITLE_REPEATS = 5
_ANCHORS_READ = 60
_ECHOING_ANCHORS = 0.2
_LINKS_OF_A_LIST = 12
_MAX_MISSING_ANCHORS = 100


def stuffing_reason(page: Page, topic_words: frozenset[str]) -> str | None:
    """Says where the page is stuffed with keywords, or returns None if it is not."""
    findings = _findings(page, topic_words)
    return next((f"keyword stuffing {where}: {found}" for where, found in findings if found), None)


def _findings(page: Page, topic_words: frozenset[str]) -> Iterator[tuple[str, Stuffing | None]]:
    neutral = neutral_words(page.language)
    topical, plain = StuffingTest(neutral, topic_words), StuffingTest(neutral)
    if page.markup:
        yield "in hidden text", topical.find_in_text(page.markup.hidden_text(), _HIDDEN)
    yield "in the text", _in_text(page, topical)
    yield "in the title", _in_title(page.raw_title, plain)
    if page.markup:
        for name, uses in _META.items():
            content = page.markup.meta.get(name, "")[:PASSAGE_LENGTH]
            yield f"in the meta {name}", plain.find(content, uses)
    yield "in the anchors", _in_anchors(page.links, plain)


def _in_text(page: Page, test: StuffingTest) -> Stuffing | None:
    if not test.find_in_text(text := page.text):
        return None
    # An index repeats itself in its links, and a shop in its lists of products.
    if len(page.links) >= _LINKS_OF_A_LIST:
        text = _without_anchors(text, page.links)
    return test.find_in_text("\n".join(filterfalse(is_product_list, text.split("\n"))))


def _without_anchors(text: str, links: Sequence[Outlink]) -> str:
    parts, start, missing = [], 0, 0
    for link in links:
        if (found := text.find(link.anchor, start, start + PASSAGE_LENGTH)) >= 0:
            parts.append(text[start:found])
            start = found + len(link.anchor)
        elif (missing := missing + 1) > _MAX_MISSING_ANCHORS:
            break
    return "".join([*parts, text[start:]])


def _in_title(title: str, test: StuffingTest) -> Stuffing | None:
    words = split_words(title)
    if len(words) < 2 * _TITLE_REPEATS:
        return None
    uses = Counter(word for word in words if word not in test.neutral and could_be_keyword(word))
    keywords = [word for word, count in uses.most_common() if count >= _TITLE_REPEATS]
    if (total := sum(uses[word] for word in keywords)) >= 0.4 * len(words):
        return Stuffing(keywords, total, len(words))
    return test.find(title, _TITLE)


def _in_anchors(links: Sequence[Outlink], test: StuffingTest) -> Stuffing | None:
    """Finds anchors that are made of the same few words, and repeat them as no menu's do."""
    anchors = list(dict.fromkeys(link.anchor for link in links[-_ANCHORS_READ:]))
    echoing = sum(len(set(words)) < len(words) for words in map(str.split, anchors))
    if echoing < _ECHOING_ANCHORS * len(anchors):
        return None
    found = test.find(" ".join(anchors)[:PASSAGE_LENGTH], _ANCHORS)
    return found if found and found.is_blatant else None


class SpamScreen:
    """Rejects keyword stuffing, doorway pages and link farms.

    ``phrases`` gives the topic's phrases. It is called once, at the first page.
    """

    def __init__(self, phrases: Callable[[], Iterable[str]] = tuple) -> None:
        self._phrases = phrases
        self._farms = LinkFarmDetector()

    def __call__(self, page: Page) -> Page:
        return page.reject(Status.SPAM, reason) if (reason := self.reason(page)) else page

    def reason(self, page: Page) -> str | None:
        """Says why the page is spam, if it is. The page also counts towards finding link farms."""
        if page.labelled_on_topic:
            self._farms.observe(page, is_spam=False)
            return None
        stuffed = page.measured.stuffed
        reason = stuffed.reason if stuffed else stuffing_reason(page, self.topic_words)
        if reason or len(page.text) <= THIN_TEXT or (page.markup and page.markup.refresh):
            reason = doorway_reason(page) or reason
        return self._farms.observe(page, is_spam=reason is not None) or reason

    @cached_property
    def topic_words(self) -> frozenset[str]:
        return frozenset(split_words(" ".join(self._phrases())))

"""Comparing what a site shows to a crawler with what it shows to a browser."""

import re

from seedcrawl.pages.page import Page
from seedcrawl.spam.doorways import THIN_TEXT
from seedcrawl.spam.wording import neutral_words, split_words
from seedcrawl.urls import host_of, site_of
from seedcrawl.words import word_hashes

_BROWSER = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0"
# Sites stop what looks like a browser to check it, or to ask for its consent.
_GATE = re.compile(r"javascript|cookies|captcha|browser|human|denied|(sign|log) ?in", re.IGNORECASE)
_FEWEST_WORDS = 3
_FEWEST_WORDS_IN_THE_LONGER = 10
_LEAST_IN_COMMON = 0.3


def second_user_agent(user_agent: str) -> str:
    """Starts as a browser's does, and still names the crawler and its contact."""
    name = "" if "seedcrawl" in user_agent.lower() else " seedcrawl"
    return f"{_BROWSER} Safari/537.36 {user_agent}{name}"


def cloaking_reason(first: Page, second: Page) -> str | None:
    """``first`` is the crawler's copy. A second visit that failed proves nothing."""
    if (site := _site_sent_to(second)) and not _site_sent_to(first):
        return f"cloaking: a browser is sent to {site}, and the crawler is not"
    if second.redirects_to or (len(second.text) <= THIN_TEXT and _GATE.search(second.text)):
        return None
    ours, theirs = _distinct_words(first), _distinct_words(second)
    fewer, more = sorted((len(ours), len(theirs)))
    if fewer < _FEWEST_WORDS or more < _FEWEST_WORDS_IN_THE_LONGER:
        return None
    # Against the smaller copy, so that added adverts and shortened articles make no difference.
    common = len(ours & theirs) / fewer
    if common >= _LEAST_IN_COMMON:
        return None
    return f"cloaking: a browser gets another text, with {common:.0%} of the words in common"


def _site_sent_to(page: Page) -> str | None:
    target = page.redirects_to or (page.markup and page.markup.script_destination())
    site = site_of(host_of(target)) if target else None
    return None if site == site_of(host_of(page.url)) else site


def _distinct_words(page: Page) -> set[int]:
    """Any two texts share their stop words."""
    neutral = neutral_words(page.language)
    words = " ".join(word for word in set(split_words(page.text)) if word not in neutral)
    return set(word_hashes(words).tolist())

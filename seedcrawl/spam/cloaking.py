"""Comparing what a site shows to a crawler with what it shows to a browser."""

import numpy as np

from seedcrawl.pages.page import Page
from seedcrawl.urls import host_of, site_of
from seedcrawl.words import word_hashes

_BROWSER = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0"
_FEWEST_WORDS = 20
_LEAST_IN_COMMON = 0.3


def second_user_agent(user_agent: str) -> str:
    """Starts as a browser's does, and still names the crawler and its contact."""
    name = "" if "seedcrawl" in user_agent.lower() else " seedcrawl"
    return f"{_BROWSER} Safari/537.36 {user_agent}{name}"


def cloaking_reason(first: Page, second: Page) -> str | None:
    """``first`` is the crawler's copy. A second visit that failed proves nothing."""
    if second.redirects_to:
        site = site_of(host_of(second.redirects_to))
        if first.redirects_to or site == site_of(host_of(first.url)):
            return None
        return f"cloaking: a browser is sent to {site}, and the crawler is not"
    ours, theirs = (np.unique(word_hashes(page.text)) for page in (first, second))
    fewer = min(len(ours), len(theirs))
    if fewer < _FEWEST_WORDS:
        return None
    # Against the smaller copy, so that added adverts and shortened articles make no difference.
    common = len(np.intersect1d(ours, theirs, assume_unique=True)) / fewer
    if common >= _LEAST_IN_COMMON:
        return None
    return f"cloaking: a browser gets another text, with {common:.0%} of the words in common"

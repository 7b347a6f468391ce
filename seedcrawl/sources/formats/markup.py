"""Parsing the HTML of posts and bookmarks."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bs4 import BeautifulSoup


def parse_html(markup: str) -> "BeautifulSoup":
    """The markup as a tree, which is empty if the parser can make nothing of it."""
    from bs4 import BeautifulSoup, ParserRejectedMarkup

    try:
        # Inside an element, markup that is only a URL draws no warning.
        return BeautifulSoup(f"<div>{markup}</div>", "html.parser")
    except (ParserRejectedMarkup, ValueError):
        return BeautifulSoup("", "html.parser")

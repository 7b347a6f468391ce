"""Steering the crawl."""

from seedcrawl.web.screen import Screen

SCREEN = Screen()

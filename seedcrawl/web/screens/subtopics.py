"""The sub-topics."""

from seedcrawl.web.screen import Screen

SCREEN = Screen()

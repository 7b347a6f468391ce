"""Reviewing pages."""

from seedcrawl.web.screen import Screen

SCREEN = Screen()

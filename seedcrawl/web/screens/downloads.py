"""Downloading a list or a search."""

from seedcrawl.web.screen import Screen

SCREEN = Screen()

"""Recognising answers with status 200 that are not the page asked for."""

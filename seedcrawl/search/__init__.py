"""Searching a collection."""

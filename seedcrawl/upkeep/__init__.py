"""Checking a collection, and taking back what it holds."""

"""Sitemaps and feeds: files that are read for their links."""

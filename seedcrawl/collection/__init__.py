"""The folder that a crawl fills."""

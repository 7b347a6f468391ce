"""The seedcrawl command."""

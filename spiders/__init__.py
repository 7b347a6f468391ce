"""The spiders, installed as seedcrawl.spiders."""

"""The public Python interface. ``seedcrawl`` exports its names."""

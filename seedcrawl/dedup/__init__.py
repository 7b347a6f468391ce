"""Finding near-duplicate pages."""

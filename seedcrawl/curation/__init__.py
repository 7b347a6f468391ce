"""Correcting a collection: labels, and judging its pages again."""

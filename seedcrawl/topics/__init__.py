"""Topics, and judging text against them."""

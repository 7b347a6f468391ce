"""Finding seeds with a bee colony."""

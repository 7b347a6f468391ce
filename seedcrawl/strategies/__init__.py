"""How links are scored."""

"""How diverse a collection is."""

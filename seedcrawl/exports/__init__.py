"""A collection in the formats that other tools read."""

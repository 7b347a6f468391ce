"""Settings: their names, their checks, and their values as plain types."""

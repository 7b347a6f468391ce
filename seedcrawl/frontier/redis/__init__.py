"""The frontier's Redis store. lua/parts holds what its scripts share, and lua/steps the scripts."""

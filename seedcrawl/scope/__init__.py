"""What belongs in a collection besides its topic: sites, URLs, languages, places and genres."""

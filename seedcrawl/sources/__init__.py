"""Where posts and their links come from."""

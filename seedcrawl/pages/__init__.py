"""From a response's bytes to a page's text and links."""

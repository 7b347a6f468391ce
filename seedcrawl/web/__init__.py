"""The search page, the dashboard and the JSON API."""

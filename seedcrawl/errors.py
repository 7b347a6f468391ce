"""The one error that users see."""


class SeedcrawlError(Exception):
    """Something the user can put right. The message names the cause and the fix."""

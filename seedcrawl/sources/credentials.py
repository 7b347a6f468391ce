"""Keeping passwords out of what is printed."""

import re

# It need not be a valid URL, so a password may hold any character, even a slash or a space.
_BEFORE_THE_HOST = re.compile(r"^([\w.+:-]*?://)?.*@", re.DOTALL)
# A URL that was taken for a path has lost a slash.
_IN_A_URL = re.compile(r"(://?)[^\s/?#]+@")


def without_credentials(value: str) -> str:
    """Something meant as a URL, with all that may be a user name or password masked."""
    return _BEFORE_THE_HOST.sub(lambda match: f"{match[1] or ''}***@", value)


def without_logins(text: str) -> str:
    """Running text, whose URLs lose their user names and passwords and still work."""
    return _IN_A_URL.sub(r"\1", text) if "@" in text else text

"""What a render is given, and what it gives back."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from seedcrawl.core.page import Fetch

Loader = Callable[[str], Awaitable[Fetch | None]]
"""One polite GET, which follows no redirect. None means that it was refused or failed.

It may wait long for a host's turn, and it may be cancelled.
"""


class NoSandboxError(Exception):
    """The system gives Chromium no sandbox."""


class Rendered(NamedTuple):
    """The outcome of a render, of whose first three fields exactly one is set.

    ``navigates_to`` is where a script or a meta refresh sends the visitor. The browser has not gone
    there. ``problem`` is the reason to record. If it is ``NEEDS_SCRIPTS``, no script was run and
    the page stays the shell that it was. ``asked_for`` has the URLs of its scripts and data.
    """

    html: str | None = None
    navigates_to: str | None = None
    problem: str | None = None
    asked_for: tuple[str, ...] = ()

"""What a source of posts is asked, and what it must offer."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from seedcrawl.sources.post import Post
from seedcrawl.topics.topic import Topic


@dataclass(frozen=True, kw_only=True)
class SourceQuery:
    """What to look for, whom to name in requests, and how much is wanted.

    The caller enforces ``max_posts`` and ``max_seconds``. A source may use them to plan.
    """

    topic: Topic | None
    user_agent: str
    contact: str | None
    max_posts: int
    max_seconds: float


class Source(Protocol):
    """Anything that can find posts."""

    def posts(self, query: SourceQuery) -> Iterable[Post]:
        """The posts, best first. They need not all be on the topic, and need not end."""

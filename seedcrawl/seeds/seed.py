"""A seed, and the reason it was chosen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Seed:
    """A URL to start crawling from.

    ``subtopics`` starts with the one it was chosen for. ``score`` is its posts' relevance, from
    0 to 1. ``shared_as`` is the link as posted, if that was expanded or redirected to ``url``.
    """

    url: str
    subtopics: tuple[str, ...]
    score: float
    why: str
    shared_as: str | None = None

"""What a sitemap or a feed gives."""

from dataclasses import dataclass, field

from seedcrawl.pages.page import Format, Outlink


@dataclass(slots=True, kw_only=True)
class Listing:
    """``changed`` is in Unix time, by URL. ``notes`` tell what was left out, and why."""

    format: Format
    links: list[Outlink] = field(default_factory=list)
    changed: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Entry:
    """One item as it is written. ``reference`` is still to be resolved against ``base``."""

    reference: str
    base: str
    title: str = ""
    date: str = ""
    rel: str = ""


class UnreadableListingError(Exception):
    """The message is the reason to record."""

"""The files of posts for a run: those the user named, and those saved from sources."""

from collections.abc import Sequence
from pathlib import Path

from seedcrawl.config.config import Config
from seedcrawl.errors import SeedcrawlError
from seedcrawl.sources.files import find_files
from seedcrawl.sources.services.collecting import saved_posts
from seedcrawl.sources.source import SourceQuery
from seedcrawl.topics.topic import Topic

_DEFAULT_SOURCES = ("wikipedia",)


def sources_or_default(config: Config, topic: Topic | None) -> Sequence[str]:
    """With a topic and nothing else, seeds come from Wikipedia."""
    if config.posts or config.urls or config.sources:
        return config.sources
    if topic is None:
        raise SeedcrawlError(
            "There is nothing to choose seeds from. Give a topic (--topic), posts (--posts) or "
            "both."
        )
    return _DEFAULT_SOURCES


def source_query(config: Config, topic: Topic | None) -> SourceQuery:
    return SourceQuery(
        topic=topic,
        user_agent=config.user_agent,
        contact=config.contact,
        max_posts=config.source_max_posts,
        max_seconds=config.source_max_seconds,
    )


def post_files(
    config: Config, topic: Topic | None, directory: Path, *, again: bool = False
) -> list[str]:
    """A source is asked once for a collection, unless ``again``."""
    find_files(config.posts)
    query, folder = source_query(config, topic), directory / "posts"
    saved = [
        saved_posts(spec, query, folder, again=again) for spec in sources_or_default(config, topic)
    ]
    return [*config.posts, *map(str, saved)]

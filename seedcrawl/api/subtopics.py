"""Writes out a collection's topic, and lists its sub-topics."""

from dataclasses import dataclass
from pathlib import Path

from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.seeds.drafting import editing
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.figures import read_figures
from seedcrawl.storage.maintenance.opening import command_on


@dataclass(frozen=True)
class TopicFile:
    """A collection's topic, and its text as a topic file."""

    topic: Topic
    text: str


@dataclass(frozen=True, kw_only=True)
class Subtopic:
    """A sub-topic, and the kept pages that have it as their first."""

    name: str
    phrases: list[str]
    kept: int


@dataclass(frozen=True, kw_only=True)
class SubtopicList:
    """The sub-topics, largest first. `discovered` ones only sort pages, and others judge them."""

    items: list[Subtopic]
    discovered: bool


def list_subtopics(directory: Path) -> SubtopicList:
    with Collection(directory) as collection, collection.snapshot():
        topic, kept = collection.topic, read_figures(collection).subtopics
    items = (
        Subtopic(name=name, phrases=list(phrases), kept=kept[name])
        for name, phrases in (topic.subtopics if topic else {}).items()
    )
    return SubtopicList(
        items=sorted(items, key=lambda it: -it.kept), discovered=bool(topic and topic.discovered)
    )


def is_collection(name: str) -> bool:
    """Returns whether what the user named as a topic is a collection's folder."""
    try:
        return Collection.exists(Path(name).expanduser())
    except (SeedcrawlError, RuntimeError):  # Keywords may be too long for a path, or start with ~.
        return False


def topic_file(directory: Path) -> TopicFile:
    """Returns the topic as a file to edit. It may be called beside a running crawl."""
    with Collection(directory) as collection, collection.snapshot():
        topic, pages = _topic_of(collection), read_figures(collection).subtopics
    command = f"{command_on(directory, 'reclassify')} --topic THIS_FILE"
    return TopicFile(topic, editing.topic_file(topic, pages, command))


def _topic_of(collection: Collection) -> Topic:
    if (topic := collection.topic) is None:
        raise SeedcrawlError(
            f"The collection in {collection.directory} was made without a topic. To draft one, "
            "give its name in place of the folder."
        )
    return topic

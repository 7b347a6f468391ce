"""Working out what to crawl from the settings, and from the collection if there is one."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from seedcrawl.analysis.topics.topic import Topic, load_topic
from seedcrawl.core.config.catalogue import SeedOptions
from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import say
from seedcrawl.crawl import example
from seedcrawl.crawl.labels.labelling import missing_examples, with_stored_examples
from seedcrawl.crawl.shared_pace import refuse_beside_others
from seedcrawl.crawl.stored_settings import with_stored_settings
from seedcrawl.storage.blocks import SharedBlocks
from seedcrawl.storage.collection import Collection

_CRAWLS = Path("crawls")
_EXAMPLE = _CRAWLS / "example"
_EXAMPLE_SEED_COUNT = 12


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What a run starts from: its settings, its folder and its topic.

    ``cache_of`` is the collection that a scout's or a comparison's ``directory`` lies in, and
    ``shared_blocks`` are those of that collection's crawl in Redis.
    """

    config: Config
    directory: Path
    topic: Topic | None
    is_example: bool = False
    has_seeds: bool = False
    cache_of: Path | None = None
    shared_blocks: SharedBlocks = SharedBlocks()  # noqa: RUF009
    refreshes: bool = False

    @property
    def robots_not_before(self) -> float:
        """The time before which a stored robots.txt is too old, beside its usual lifetime."""
        # A site that has just forbidden a page must not be asked for it once more.
        return self.config.started_at if self.refreshes else 0.0


def resolve_inputs(
    config: Config, *, or_example: bool = True, crawls: bool = False, cache: str = ""
) -> Inputs:
    """Works out a run's inputs. It only reads, so a mistake leaves nothing behind.

    ``crawls`` is for a crawl itself. ``cache`` is the folder of a command that has its own pages.
    """
    topic = given_topic(config)
    unconfigured = or_example and not config.names_input
    directory = config.directory or (_EXAMPLE if unconfigured else default_directory(topic))
    refuse_beside_others(directory, own=directory / cache)
    if not Collection.exists(directory):
        if unconfigured:
            return _example(config, directory)
        if cache and Collection.exists(directory / cache):
            with Collection(directory / cache) as collection:
                config = with_stored_settings(config, collection)
        _note_missing_examples(topic)
        return Inputs(config=config, directory=directory, topic=topic)
    with Collection(directory) as collection:
        if collection.recall("example"):
            if unconfigured:
                inputs = _example(
                    with_stored_settings(config, collection, crawls=crawls), directory
                )
                # The user may have edited its sub-topics.
                return replace(inputs, topic=collection.topic or inputs.topic)
            raise SeedcrawlError(
                f"{directory} holds the invented example. Set SEEDCRAWL_DIR to another folder."
            )
        topic = _continued_topic(collection, topic, config.topic)
        topic = topic and topic.in_language(config.topic_language)
        topic = topic and with_stored_examples(collection, topic)
        _note_missing_examples(topic)
        return Inputs(
            config=with_stored_settings(config, collection, crawls=crawls),
            directory=directory,
            topic=topic,
            # The queue of a collection on Redis is there, but its seeds are here.
            has_seeds=not collection.queue.is_empty() or collection.has_seeds(),
        )


def given_topic(config: Config) -> Topic | None:
    return load_topic(config.topic).in_language(config.topic_language) if config.topic else None


def default_directory(topic: Topic | None) -> Path:
    return _CRAWLS / (topic.slug if topic else "all")


def how_to_reclassify(collection: Collection) -> str:
    folder = shlex.quote(str(collection.directory))
    return f"To judge them again, run this after the crawl: seedcrawl reclassify {folder}"


def clear_example(config: Config) -> None:
    """Makes room for a new crawl of the example. Any other collection is left alone."""
    directory = config.directory or _EXAMPLE
    if Collection.exists(directory):
        with Collection(directory, writable=True) as collection:
            if not collection.recall("example"):
                raise SeedcrawlError(
                    f"{directory} holds a real crawl. Give the demo another --dir."
                )
            collection.delete()


def _note_missing_examples(topic: Topic | None) -> None:
    for url in missing_examples(topic) if topic else ():
        say(f"The example {url} is not a stored page. It counts from the run after it is fetched.")


def _example(config: Config, directory: Path) -> Inputs:
    options = replace(config.seed_options, random_seed=config.random_seed or 0)
    if options.count == SeedOptions().count:
        options = replace(options, count=_EXAMPLE_SEED_COUNT)
    config = replace(config, posts=(str(example.POSTS),), seed_options=options)
    return Inputs(
        config=config, directory=directory, topic=load_topic(example.TOPIC), is_example=True
    )


def _continued_topic(collection: Collection, given: Topic | None, spec: str | None) -> Topic | None:
    stored = collection.topic
    if given is None or spec is None:
        return stored
    if stored is None and collection.queue.is_empty():
        return given
    if stored is None or stored.name.casefold() != given.name.casefold():
        made_for = f"for the topic {stored.name!r}" if stored else "without a topic"
        raise SeedcrawlError(
            f"The collection in {collection.directory} was made {made_for}, not for "
            f"{given.name!r}. Set SEEDCRAWL_DIR to another folder, or leave SEEDCRAWL_TOPIC out "
            "to go on with that collection."
        )
    if spec.strip().casefold() == stored.name.casefold():
        return stored
    given = given.in_language(given.language or stored.language)
    # Other examples alone need no word, since the run's settling applies them.
    if (given.phrases, given.exclude) != (stored.phrases, stored.exclude):
        say(
            f"The topic {given.name!r} has changed. Stored pages keep their judgement. "
            f"{how_to_reclassify(collection)}"
        )
    return given

"""Reads and judges a collection's stored pages again, without fetching."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from seedcrawl.api.backends import open_backend
from seedcrawl.api.settings import Given, load_config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.progress import OnStep
from seedcrawl.core.terminal import say
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.figures import read_figures
from seedcrawl.storage.maintenance.opening import resume_command

if TYPE_CHECKING:
    from seedcrawl.core.config.config import Config
    from seedcrawl.crawl.labels.labelling import Judging
    from seedcrawl.crawl.maintenance.reclassify import Changes


@dataclass(frozen=True, kw_only=True)
class Reclassified:
    """How many pages were kept before and are now, and why. ``next`` resumes the crawl."""

    kept_before: int
    kept: int
    changes: Changes
    next: str


def reclassify(directory: Path, settings: Given, on_progress: OnStep) -> Reclassified:
    """Reads and judges the stored pages again, with the given topic or model and the labels."""
    from seedcrawl.crawl.maintenance import reclassify as judge_again
    from seedcrawl.crawl.stored_settings import with_stored_settings

    # A surrounding project's topic may be that of another collection.
    config = load_config({"SEEDCRAWL_TOPIC": None, **settings})
    Collection(directory).close()  # A writer would create what is missing.
    with Collection(directory, writable=True) as collection:
        config = with_stored_settings(config, collection)
        judging, before = judging_for(collection, config), read_figures(collection).kept
        with open_backend(collection, settings).editing() as editor:
            progress = partial(on_progress, "Reclassifying")
            changes = judge_again.reclassify(editor, config, judging, progress)
        kept, resume = read_figures(collection).kept, resume_command(collection)
    return Reclassified(kept_before=before, kept=kept, changes=changes, next=resume)


def judging_for(collection: Collection, config: Config) -> Judging:
    """Returns how to judge the pages now. It raises if the topic or the model does not fit."""
    from seedcrawl.analysis.topics.topic import load_topic
    from seedcrawl.analysis.topics.vectors import NO_MODEL
    from seedcrawl.crawl.labels.labelling import (
        missing_examples,
        prepare_judging,
        with_stored_examples,
    )
    from seedcrawl.storage.labels import last_threshold

    topic = stored = collection.topic
    if config.topic and not (stored and config.topic.strip().casefold() == stored.name.casefold()):
        topic = load_topic(config.topic)
        if stored and stored.name.casefold() != topic.name.casefold():
            raise SeedcrawlError(
                f"The collection in {collection.directory} was made for the topic "
                f"{stored.name!r}, not for {topic.name!r}. To change its phrases, give a topic "
                f'file with the line name = "{stored.name}".'
            )
    topic = topic and with_stored_examples(collection, topic).in_language(
        config.topic_language or topic.language or (stored.language if stored else None)
    )
    if topic and config.topic and (missing := missing_examples(topic)):
        raise SeedcrawlError(
            f"The example {missing[0]} is not a page of {collection.directory}. Spell it as "
            "seedcrawl export --all does, or save the page and name the file."
        )
    judging = prepare_judging(collection.directory, topic, config.model, with_undone=True)
    wanted = judging.model or collection.recall("classifier", "")
    if topic and judging.vectors is None and wanted.strip().lower() != NO_MODEL:
        raise SeedcrawlError(
            "The model is not available, so nothing was changed. Give another with --model, or "
            "--model keywords."
        )
    earlier = last_threshold(collection)
    if earlier not in (None, config.relevance_threshold):
        say(f"The relevance threshold was {earlier:g}, and is now {config.relevance_threshold:g}.")
    return judging

"""A folder of collections: what is in it, and room for a new one."""

import itertools
import os
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seedcrawl.api import drafts, steering
from seedcrawl.api.backends import open_backend
from seedcrawl.api.drafts import Draft, Stage
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.crawl.description import Description, describe
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.database import FILE_NAME
from seedcrawl.storage.figures import read_figures

_DEFAULT = Path("crawls")
_DRAFTS = {
    Stage.PROPOSING: Description("preparing", "Seeds are being looked for."),
    Stage.PROPOSED: Description("not started", "Its seeds are ready for you to look over."),
    Stage.FAILED: Description("needs seeds", "No seeds were found yet.", is_trouble=True),
}


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One line of the list. ``name`` is the folder's. A draft has no pages to show yet."""

    name: str
    topic: str | None = None
    state: Description
    is_active: bool = False
    is_draft: bool = False
    is_example: bool = False
    kept: int | None = None
    fetched: int | None = None


def default_folder() -> Path:
    """Returns the current folder if it is or has a collection, and else where crawls go."""
    return Path() if is_collection(Path()) or folders_in(Path()) else _DEFAULT


def is_library(folder: Path) -> bool:
    """Whether the folder is one to list collections in. The default one need not exist yet."""
    return not is_collection(folder) and (folder == _DEFAULT or os.access(f"{folder}/.", os.R_OK))


def is_collection(directory: Path) -> bool:
    return os.access(directory / FILE_NAME, os.F_OK)


def is_draft(directory: Path) -> bool:
    """Whether one of a library's folders has no crawl to show yet."""
    draft = Draft(directory)
    return not is_collection(directory) or (draft.exists() and draft.stage() is not Stage.STARTED)


def folders_in(library: Path) -> dict[str, Path]:
    """Returns the folders that hold a collection, or the beginnings of one, by name."""
    return {
        each.name: each
        for each in sorted(library.glob("[!.]*/"))
        if os.access(each, os.X_OK)
        and (is_collection(each) or Draft(each).exists() or steering.was_started(each))
    }


def entries(library: Path, settings: Mapping[str, Any]) -> list[Entry]:
    """Lists the collections, damaged ones too, with those in trouble and at work first."""
    found = []
    for name, directory in folders_in(library).items():
        try:
            found.append(_entry(directory, settings))
        except (SeedcrawlError, sqlite3.DatabaseError, OSError) as error:
            state = Description("unreadable", f"It can't be read. {error}", is_trouble=True)
            found.append(Entry(name=name, state=state))
    return sorted(found, key=lambda it: (not it.state.is_trouble, not it.is_active))


def _entry(directory: Path, settings: Mapping[str, Any]) -> Entry:
    name, draft = directory.name, Draft(directory)
    if draft.exists() and (stage := draft.stage()) is not Stage.STARTED:
        is_active, named = stage is Stage.PROPOSING, draft.plan().topic
        return Entry(
            name=name, topic=named, state=_DRAFTS[stage], is_active=is_active, is_draft=True
        )
    now = steering.activity_of(directory, settings)
    if not is_collection(directory):
        return Entry(name=name, state=describe(now), is_active=bool(now.activity), is_draft=True)
    with Collection(directory) as collection:
        backend, topic = open_backend(collection, settings), collection.topic
        status = backend.status() if backend.on_redis or not now.activity else None
        figures = status or read_figures(collection)
        return Entry(
            name=name,
            topic=topic.name if topic else None,
            state=describe(status or now),
            is_active=bool(now.activity),
            is_example=bool(collection.recall("example")),
            kept=figures.kept,
            fetched=figures.fetched,
        )


def new_draft(library: Path, plan: drafts.Plan, earlier: Draft | None = None) -> Draft:
    """Returns a folder that is named after the plan's topic. An earlier draft moves there."""
    for directory in _names(library, plan.as_topic().slug):
        if earlier and earlier.directory == directory:
            return earlier
        if _claim(directory):
            return Draft(earlier.directory.replace(directory) if earlier else directory)
    raise AssertionError


def start_example(library: Path, settings: Mapping[str, Any]) -> str:
    """Starts the crawl of the bundled example, unless it is there. Returns its folder's name."""
    for directory in _names(library, "example"):
        if is_collection(directory):
            with Collection(directory) as collection:
                if collection.recall("example"):
                    return directory.name
        elif _claim(directory) or steering.was_started(directory):
            steering.start_crawl(directory, {**settings, **drafts.OWN_INPUTS})
            return directory.name
    raise AssertionError


def _names(library: Path, stem: str) -> Iterator[Path]:
    yield library / stem
    yield from (library / f"{stem}-{number}" for number in itertools.count(2))


def _claim(directory: Path) -> bool:
    """Makes the folder. Returns False if something has its name."""
    with drafts.writing_in(directory.parent):
        directory.parent.mkdir(exist_ok=True)
        try:
            directory.mkdir()
        except FileExistsError:
            return False
    return True

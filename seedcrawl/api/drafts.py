"""A collection before its crawl: what was asked for, the seeds proposed for it, and its start.

All of it is in the collection's ``draft`` folder, so it outlasts the server.
"""

import json
import os
import re
import shutil
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import tomlkit

from seedcrawl.analysis.topics.topic import Topic, named_topic
from seedcrawl.api import steering
from seedcrawl.api.arguments import ConflictError, RequestError
from seedcrawl.api.detached import start_detached
from seedcrawl.api.settings import load_config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.crawl.seed_plan import SeedOrigins, add_seeds
from seedcrawl.crawl.stored_settings import store_settings
from seedcrawl.seeds.seed import Seed
from seedcrawl.seeds.services.registry import split_spec
from seedcrawl.storage.blocks import Blocks, note_strikes
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.frontier.sqlite import SqliteFrontier
from seedcrawl.storage.locks import is_locked, lock

MOST_LISTED = 1000
# What the operator's settings crawl is not this collection. Nor may two share a name in Redis.
OWN_INPUTS = dict.fromkeys(
    ("SEEDCRAWL_TOPIC", "SEEDCRAWL_POSTS", "SEEDCRAWL_URLS", "SEEDCRAWL_SOURCES", "REDIS_URL")
)

_LONGEST_FILE_NAME = 60  # At four bytes a character, still within a file name's 255.
_SECONDS_TO_END = 10


class Stage(StrEnum):
    PROPOSING = "proposing"
    FAILED = "failed"
    PROPOSED = "proposed"
    STARTED = "started"


class Upload(NamedTuple):
    name: str
    content: BinaryIO


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a visitor asked for. ``online`` asks the sources although there are posts or URLs."""

    topic: str
    urls: list[str] = field(default_factory=list)
    online: bool = False
    contact: str | None = None

    def as_topic(self) -> Topic:
        """Returns the topic of that name. Unlike ``--topic``, it is never read as a path."""
        try:
            return named_topic(self.topic)
        except SeedcrawlError:
            raise RequestError("Name the topic in a few words, such as solar power.") from None


@dataclass(frozen=True)
class Proposal:
    """A topic with any sub-topics that were found, its seeds, and where they were looked for."""

    topic: Topic
    seeds: list[Seed]
    origins: SeedOrigins


class Defaults(NamedTuple):
    """What the operator's settings give a new collection. ``sources`` are specs, as in --source."""

    contact: str | None
    max_pages: int
    sources: Sequence[str]

    @property
    def source_names(self) -> list[str]:
        """The sources without their arguments, which may be secret."""
        return list(dict.fromkeys(split_spec(spec)[0] for spec in self.sources))


def defaults(settings: Mapping[str, Any]) -> Defaults:
    config = load_config(settings)
    return Defaults(config.contact, config.limits.max_pages, config.sources or ["wikipedia"])


class Draft:
    """The files of a collection that is being set up in ``directory``."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._folder = directory.absolute() / "draft"

    def exists(self) -> bool:
        return (self._folder / "plan.json").is_file()

    def stage(self) -> Stage:
        # Asked first, since a process that ends meanwhile has left its result by then.
        is_alive = is_locked(self._folder)
        if Collection.exists(self.directory):
            with Collection(self.directory) as collection:
                if collection.seeds.count() or collection.recall("last run"):
                    return Stage.STARTED
        if (self._folder / "proposal.json").exists():
            return Stage.PROPOSED
        return Stage.PROPOSING if is_alive and not self._read("failure") else Stage.FAILED

    def plan(self) -> Plan:
        return Plan(**json.loads(self._read("plan.json")))

    def uploads(self) -> list[Path]:
        return sorted(self._folder.glob("uploads/*/*"), key=lambda it: int(it.parent.name))

    def proposal(self) -> Proposal:
        found = json.loads(self._read("proposal.json"))
        seeds = [Seed(**it | {"subtopics": tuple(it["subtopics"])}) for it in found["seeds"]]
        return Proposal(Topic.from_dict(found["topic"]), seeds, SeedOrigins(**found["origins"]))

    def notes(self) -> list[str]:
        """Returns what the search for seeds has said so far."""
        return self._read("log").splitlines()

    def failure(self) -> str:
        return self._read("failure") or "The search for seeds was cut short. Try again."

    def save_proposal(self, proposal: Proposal) -> None:
        seeds, origins = list(map(asdict, proposal.seeds)), asdict(proposal.origins)
        found = {"topic": proposal.topic.to_dict(), "seeds": seeds, "origins": origins}
        self._write("proposal.json", json.dumps(found))

    def save_failure(self, message: str) -> None:
        self._write("failure", message)

    def settings_for(self, topic: Topic, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the operator's settings with this collection's own topic, folder and contact."""
        self._write("topic.toml", tomlkit.dumps(topic.to_dict()))
        own = {"SEEDCRAWL_TOPIC": self._folder / "topic.toml", "SEEDCRAWL_DIR": self._folder.parent}
        given = {**settings, **OWN_INPUTS, **{name: str(path) for name, path in own.items()}}
        return given | ({"SEEDCRAWL_CONTACT": contact} if (contact := self.plan().contact) else {})

    def check_changeable(self) -> None:
        if (stage := self.stage()) is Stage.STARTED:
            raise ConflictError("This collection's crawl has been started already.")
        if stage is Stage.PROPOSING:
            raise ConflictError("Seeds are being looked for. Wait for that, or cancel it.")

    def propose(
        self, plan: Plan, uploads: Sequence[Upload] | None, settings: Mapping[str, Any]
    ) -> None:
        """Starts a process that looks for seeds, and returns. None keeps the earlier uploads."""
        with writing_in(self._folder), self._lock() as held:
            if Collection.exists(self.directory) and plan.topic != self.plan().topic:
                with Collection(self.directory, writable=True) as old, old.transaction():
                    old.seeds.forget_probes()  # They say how relevant each page is.
            for name in ("proposal.json", "failure"):
                (self._folder / name).unlink(missing_ok=True)
            self._write("plan.json", json.dumps(asdict(plan)))
            if uploads is not None:
                self._save_uploads(uploads)
            with (self._folder / "log").open("wb") as log:
                message = [self._folder.parent, settings]
                child = start_detached(["seedcrawl.api.proposing"], message, log, held.fileno())
            self._write("pid", str(child.pid))
        threading.Thread(target=child.wait, daemon=True).start()

    def start(
        self,
        settings: Mapping[str, Any],
        *,
        struck_seeds: Set[int],
        struck_subtopics: Set[int],
        max_pages: int | None = None,
        contact: str | None = None,
        assets: bool = False,
    ) -> None:
        """Starts the crawl without the seeds and sub-topics at these places in the proposal.

        A struck seed is blocked, so that neither a link nor a later draw of seeds brings it in.
        """
        self.check_changeable()
        if self.stage() is not Stage.PROPOSED:
            raise ConflictError("There are no seeds to start from yet.")
        proposal = self.proposal()
        gone = {name for at, name in enumerate(proposal.topic.subtopics) if at in struck_subtopics}
        kept: list[Seed] = []
        struck: list[str] = []
        for at, seed in enumerate(proposal.seeds):
            if at in struck_seeds or gone.intersection(seed.subtopics[:1]):
                struck += filter(None, (seed.url, seed.shared_as))
            else:
                kept.append(
                    replace(seed, subtopics=tuple(n for n in seed.subtopics if n not in gone))
                )
        if not kept:
            raise RequestError("Every seed is struck out. Keep at least one, or look for others.")
        topic = _without(proposal.topic, gone)
        chosen = {
            "SEEDCRAWL_MAX_PAGES": max_pages,
            "SEEDCRAWL_CONTACT": contact,
            "SEEDCRAWL_ASSETS": assets,
        }
        given = self.settings_for(topic, settings) | {k: v for k, v in chosen.items() if v}
        config = load_config(given)
        with Collection(self.directory, writable=True) as collection, collection.transaction():
            blocks = Blocks(collection.db)
            for url in (unwanted := set(struck) - {seed.url for seed in kept}):
                blocks.block_url(url)
            note_strikes(collection.db, unwanted)
            add_seeds(collection, SqliteFrontier(collection.db, config.limits), kept, "proposed")
            proposal.origins.add_to(collection)
            # With these, the collection can be resumed even if its first run never begins.
            collection.remember("topic", topic.to_dict())
            store_settings(collection, config.choices)
        steering.start_crawl(self.directory, given)

    def discard(self) -> None:
        """Ends any search for seeds, and deletes the folder. It refuses once a crawl has begun."""
        if self.stage() is Stage.PROPOSING:
            with suppress(ProcessLookupError, ValueError):
                os.killpg(int(self._read("pid")), signal.SIGKILL)
        self._lock().close()
        self.check_changeable()
        with writing_in(self.directory), lock(self.directory, shared=False):
            shutil.rmtree(self.directory)

    def _lock(self) -> BinaryIO:
        """Takes the lock of the search for seeds, after a process that is about to end."""
        return lock(self._folder, shared=False, seconds=_SECONDS_TO_END)

    def _save_uploads(self, uploads: Sequence[Upload]) -> None:
        """Gives each file a folder of its own, and a harmless name that messages can use."""
        shutil.rmtree(self._folder / "uploads", ignore_errors=True)
        for number, upload in enumerate(uploads, 1):
            name = re.sub(r"[^\w.-]+", "_", re.split(r"[/\\]", upload.name)[-1])
            (folder := self._folder / "uploads" / str(number)).mkdir(parents=True)
            with (folder / (name[-_LONGEST_FILE_NAME:].lstrip(".") or "posts")).open("wb") as file:
                shutil.copyfileobj(upload.content, file)

    def _read(self, name: str) -> str:
        try:
            return (self._folder / name).read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            return ""

    def _write(self, name: str, text: str) -> None:
        with writing_in(self._folder):
            unfinished = self._folder / f".{name}.{threading.get_native_id()}"
            unfinished.write_text(text, encoding="utf-8", errors="replace")
            unfinished.replace(self._folder / name)


def _without(topic: Topic, subtopics: Set[str]) -> Topic:
    """Returns the topic without these sub-topics. Pages of discovered ones are then off topic."""
    if not subtopics:
        return topic
    if subtopics == topic.subtopics.keys():
        raise RequestError("Every sub-topic is struck out. Keep at least one.")
    if topic.discovered:
        from seedcrawl.seeds.drafting.editing import rejected

        return rejected(topic, list(subtopics))
    return replace(
        topic, subtopics={n: p for n, p in topic.subtopics.items() if n not in subtopics}
    )


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SeedcrawlError(
            f"Can't write in {folder}: {error.strerror}. Check the disk and the server's rights."
        ) from error

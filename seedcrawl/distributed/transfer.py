"""Moves a crawl from its collection into Redis, and back."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from seedcrawl.core.config.catalogue import RedisOptions
from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import ON_TOPIC, Status
from seedcrawl.core.progress import OnStep
from seedcrawl.core.urls import host_of
from seedcrawl.crawl.labels.labelling import Judging
from seedcrawl.crawl.maintenance.add_seeds import queue_seeds
from seedcrawl.crawl.maintenance.worker_pages import collect_worker_pages, opened_workers
from seedcrawl.crawl.rebuild_frontier import rebuild, rebuild_frontier
from seedcrawl.crawl.stored_settings import with_stored_settings
from seedcrawl.crawl.strategies.registry import steering_of
from seedcrawl.distributed import shared_settings
from seedcrawl.distributed.connection import check_server, connect, explaining
from seedcrawl.distributed.duplicates import described
from seedcrawl.distributed.exchange import tally_key
from seedcrawl.distributed.seeds import add_seeds, pushed_urls
from seedcrawl.distributed.status import read_shared_figures
from seedcrawl.storage.blocks import Blocks
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.figures import current_dispersion, dispersion_snapshot
from seedcrawl.storage.frontier.rebuild import long_transaction
from seedcrawl.storage.frontier.waits import keep_waits, waits_in
from seedcrawl.storage.maintenance.merge import join_notes
from seedcrawl.storage.maintenance.removal import save_dispersion
from seedcrawl.storage.maintenance.transfer import (
    Revisions,
    copy_queue,
    finished_pages,
    notes_put_aside,
    queued_links,
    resting_hosts,
    save_waits,
    site_links,
)
from seedcrawl.storage.redis import calls
from seedcrawl.storage.redis.crawl_record import RunSettings, create_record, read_record
from seedcrawl.storage.redis.scripts import Call, Scripts
from seedcrawl.storage.redis.view import FrontierView
from seedcrawl.storage.status import PRIVATE_SOCKET, SHARED_CRAWL, is_shared

_T = TypeVar("_T")

COLLECTION_ID = "collection id"
"""The key of the note that tells Redis one collection of a crawl from another."""

_ROWS_IN_A_STEP = 500
_WORTHS: dict[str, str] = {Status.KEPT: "NEW", Status.SPAM: "SPAM"}


class Loaded(NamedTuple):
    """How many URLs were sent. ``finished`` counts those that Redis did not have as finished."""

    finished: int
    queued: int


class Moved(NamedTuple):
    """What a move to Redis did, and the whole crawl's counts after it.

    ``loaded`` counts the finished URLs that Redis lacked.
    """

    created: bool
    loaded: int
    fetched: int
    queued: int


def has_ended(options: RedisOptions) -> bool:
    """Whether this was the private Redis of a ``crawl --workers`` that was killed."""
    socket = Path(options.address.removeprefix("unix://"))
    return socket.name == PRIVATE_SOCKET and not socket.exists()


def is_loaded(collection: Collection, scripts: Scripts) -> bool:
    """Whether the crawl in Redis includes the collection."""
    collection_id = collection.recall(COLLECTION_ID)
    return bool(
        collection_id and scripts.server.sismember(scripts.key("collections"), collection_id)
    )


def move_to_redis(
    collection: Collection,
    config: Config,
    options: RedisOptions,
    on_progress: OnStep,
) -> Moved:
    """Loads a collection into Redis outside a crawl, and creates the crawl if it is not there."""
    if collection.recall("example"):
        raise SeedcrawlError(f"{collection.directory} holds the invented example. Load another.")
    if has_ended(options):
        raise SeedcrawlError("The collection's private Redis has ended. Give --redis URL.")
    scripts = connect(options)
    with explaining(options):
        check_server(scripts, options)
        if created := read_record(scripts) is None:
            create_record(scripts, _run_settings_of(collection, config))
        record = read_record(scripts)
        assert record is not None
        shared_settings.check_topic(
            options.name, collection.topic, shared_settings.topic_of(record.run)
        )
        collect_worker_pages(collection, opened_workers(collection.directory))
        if is_loaded(collection, scripts):
            share_revisions(collection, scripts)
        if is_shared(collection):
            with long_transaction(collection):
                rebuild(collection, partial(on_progress, "Queueing links"))
        total = collection.pages.count() + collection.queue.left()
        loaded = load(
            collection, scripts, options, lambda sent: on_progress("Loading", sent, total)
        )
        record = read_record(scripts) or record
        fetched = read_shared_figures(scripts, record, is_running=False).fetched
    return Moved(created, loaded.finished, fetched, record.counts["queued"])


def load(
    collection: Collection,
    scripts: Scripts,
    options: RedisOptions,
    on_progress: Callable[[int], None] = lambda _: None,
) -> Loaded:
    """Adds a collection to a crawl that Redis has. It may be repeated, and workers may run."""
    if is_shared(collection):
        rebuild_frontier(collection)
    db, blocks = collection.db, Blocks(collection.db)
    scripts.run(calls.block(blocks.sites(), blocks.url_ids()))
    for paces in in_parts(resting_hosts(db)):
        scripts.run(calls.pace(paces))
    sent = finished = queued = 0
    for pages in in_parts(_finished(collection)):
        finished += scripts.run(Call("adopt", {"pages": pages, "site_links": {}}, int))
        on_progress(sent := sent + len(pages))
    for pairs in in_parts(site_links(db)):
        targets = defaultdict(list)
        for source, target in pairs:
            targets[source].append(target)
        scripts.run(Call("adopt", {"pages": [], "site_links": targets}, int))
    _load_seeds(collection, scripts)
    for notes in in_parts(notes_put_aside(db)):
        scripts.run(Call("put_aside", {"notes": notes}, calls.unread))
    for links in in_parts(queued_links(db)):
        scripts.run(calls.add(links))
        queued += len(links)
        on_progress(sent + queued)
    with collection.transaction():
        Revisions(db).clear()
        collection.remember(COLLECTION_ID, collection_id := uuid.uuid4().hex)
        note = {"name": options.name, "redis": options.address, "options": options.query}
        collection.remember(SHARED_CRAWL, note)
    if finished or collection.pages.last_seq():
        # It may hold the pages of collections that were counted before. Theirs come again.
        scripts.server.delete(scripts.key("dispersion"))
    scripts.run(publish(collection_id, dispersion_snapshot(collection.db)[1]))
    return Loaded(finished, queued)


def _load_seeds(collection: Collection, scripts: Scripts) -> None:
    for batch in collection.seeds.batches():
        for seeds in in_parts(collection.seeds.of_batch(batch)):
            scripts.run(add_seeds(seeds, batch))


def publish(collection_id: str, dispersion: bytes | None) -> Call[None]:
    """Returns the step that enters a collection in the crawl, with its pages' dispersion."""
    return Call("publish", {"collection": collection_id, "dispersion": dispersion}, calls.unread)


def share_revisions(collection: Collection, scripts: Scripts) -> None:
    """Tells Redis of the revisions that are stored and unsent. It takes in each only once."""
    unsent = Revisions(collection.db)
    while revisions := unsent.oldest(_ROWS_IN_A_STEP):
        args = {"collection": collection.recall(COLLECTION_ID), "revisions": revisions}
        unsent.remove_through(scripts.run(Call("revise", args, int)))


def move_from_redis(
    collection: Collection, view: FrontierView | None, on_progress: Callable[[int, int], None]
) -> None:
    """Moves the queue from a private Redis back into the collection.

    Without a view, the queue comes from the pages alone, and loses its learnt priorities.
    """
    db = collection.db
    for worker in opened_workers(collection.directory):
        collect_worker_pages(collection, [worker])
        with collection.transaction():
            join_notes(worker.db, db)
            keep_waits(db, waits_in(worker.db))
    with long_transaction(collection):
        if view:
            save_waits(db, view.hosts())
            copy_queue(db, view)
        rebuild(collection, on_progress)
        if view:
            queue_seeds(collection, list(pushed_urls(view).values()))
        save_dispersion(collection, current_dispersion(collection))


def in_parts(items: Iterable[_T], size: int = _ROWS_IN_A_STEP) -> Iterator[list[_T]]:
    """Yields lists that are short enough for one step in Redis."""
    rest = iter(items)
    while part := list(islice(rest, size)):
        yield part


def _finished(collection: Collection) -> Iterator[dict[str, Any]]:
    """Yields each finished page as the step ``adopt`` takes it."""
    for page_id, url, site, tally in finished_pages(collection.db):
        page = {
            "id": calls.id_bytes(page_id),
            "host": host_of(url),
            "site": site,
            "counted": bool(tally.counted),
            "requested": bool(tally.counted or tally.listing),
            "on_topic": tally.status in ON_TOPIC,
            "worth": _WORTHS.get(tally.status, "NOTHING"),
            "tally": tally_key(tally),
        }
        if tally.status == Status.KEPT and len(words := collection.pages.compared_words(page_id)):
            page |= described(words)[1]
        yield page


def _run_settings_of(collection: Collection, config: Config) -> RunSettings:
    """Returns the settings for workers that name no input, without loading a model."""
    topic, config = collection.topic, with_stored_settings(config, collection)
    judging = Judging(topic=topic, model=collection.recall("model"), vectors=None, classifier=None)
    run = shared_settings.run_settings_of(config, judging)
    return replace(
        run,
        agreed=run.agreed | {"classifier": collection.recall("classifier")},
        steering=steering_of(config.strategy, has_topic=topic is not None),
    )

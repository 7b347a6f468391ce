"""Changes to a collection from outside a crawl, for the command line and the web app.

``settings`` are always those that the user gave, by name. Each function imports what it needs,
so that one command does not load the code of the others.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seedcrawl.api.backends import locate_redis, open_backend
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import say
from seedcrawl.storage.blocks import Blocks, SharedBlocks, store_site_block
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.control import Order, leave_order
from seedcrawl.storage.figures import read_figures
from seedcrawl.storage.maintenance.opening import command_on, opened, resume_command
from seedcrawl.storage.maintenance.targets import Targets
from seedcrawl.storage.pulses import is_carried_out, read_pulses

if TYPE_CHECKING:
    from seedcrawl.core.config.config import Config
    from seedcrawl.crawl.backend import AddedSeeds, PushedSeeds
    from seedcrawl.crawl.labels.labelling import Judging
    from seedcrawl.crawl.maintenance.merge import MergeCounts
    from seedcrawl.crawl.maintenance.queue_editor import QueueEditor
    from seedcrawl.crawl.maintenance.reclassify import Changes
    from seedcrawl.crawl.maintenance.salvage import Salvage
    from seedcrawl.storage.maintenance.check import Findings
    from seedcrawl.storage.status import CrawlStatus

_Settings = Mapping[str, Any]
_Progress = Callable[[str, int, int], None]
"""Takes the name of a step, how much of it is done, and its size."""

_LISTED_REASONS = 20


def add_seeds(urls: Sequence[str], settings: _Settings) -> AddedSeeds | PushedSeeds:
    """Adds seeds to the collection or the crawl in Redis that the settings name.

    URLs that the collection has blocked are left out.
    """
    config = _config(settings)
    names_directory = "SEEDCRAWL_DIR" in settings
    names_redis = settings.get("REDIS_URL") or (config.redis_options and not names_directory)
    if names_redis and not names_directory:
        options, _ = locate_redis(None, settings)
    elif config.directory is None:
        raise SeedcrawlError("No crawl is named. Give --dir DIR, or --redis URL.")
    else:
        with Collection(config.directory) as collection:
            urls = _without_blocked(collection, urls)
            backend = open_backend(collection, settings)
            if names_redis:
                options, _ = locate_redis(collection, settings)
        if not names_redis:
            return backend.add_seeds(urls)

    from seedcrawl.distributed.backend import push_seeds

    return push_seeds(options, urls)


def _without_blocked(collection: Collection, urls: Sequence[str]) -> list[str]:
    blocks = Blocks(collection.db)
    refusals = {url: blocks.refusal(url) for url in urls}
    for url in filter(refusals.get, urls):
        say(f"Left out {url}, since {refusals[url]}.")
    return [url for url in urls if not refusals[url]]


@dataclass(frozen=True, kw_only=True)
class Retried:
    """The URLs that were queued again, by why they had failed. ``next`` resumes the crawl.

    ``hosts`` counts the failing hosts that got a fresh start. ``next`` is None if it is running.
    """

    queued: int
    reasons: dict[str, int]
    hosts: int
    dry_run: bool
    next: str | None


def retry(
    directory: Path,
    settings: _Settings,
    *,
    urls: Sequence[str] = (),
    sites: Sequence[str] = (),
    reasons: Sequence[str] = (),
    statuses: Sequence[str] = ("failed",),
    dry_run: bool = False,
) -> Retried:
    """Queues the URLs that gave no page again. It raises if a filter is given and none matches."""
    from seedcrawl.crawl.maintenance.retry import choose_retries, queue_retries

    targets = Targets.typed(urls, sites)
    # A running crawl has the lock, so it is told what to queue.
    is_running = bool(read_pulses(directory).live)
    only_reads = dry_run or is_running
    with (
        opened(directory, writable=not only_reads) as collection,
        open_backend(collection, settings).editing(dry_run=only_reads) as editor,
        collection.snapshot() if only_reads else collection.transaction(),
    ):
        chosen = choose_retries(editor, targets, reasons, statuses=statuses)
        if not (chosen.ids or chosen.hosts):
            if targets or reasons:
                raise _no_match(collection, statuses)
        elif not only_reads:
            queue_retries(editor, chosen)
        elif not dry_run:
            order = Order(retry_ids=list(chosen.ids), retry_hosts=list(chosen.hosts))
            is_running = is_carried_out(leave_order(directory, order))
        return Retried(
            queued=len(chosen.ids),
            reasons=dict(chosen.reasons.most_common()),
            hosts=len(chosen.hosts),
            dry_run=dry_run,
            next=None if is_running else resume_command(collection),
        )


def reason_lines(reasons: Mapping[str, int]) -> list[str]:
    """Returns a line for each of the commonest reasons, and one for all the others."""
    listed = Counter(reasons).most_common(_LISTED_REASONS)
    if others := sum(reasons.values()) - sum(count for _, count in listed):
        listed.append(("for other reasons", others))
    return [f"{count:>8,}  {reason}" for reason, count in listed]


def _no_match(collection: Collection, statuses: Sequence[str]) -> SeedcrawlError:
    from seedcrawl.storage.maintenance.retry import unread_pages

    reasons = Counter(
        page.reason + ("" if page.status in statuses else f" (needs --{page.status})")
        for page in unread_pages(collection.db)
    )
    if not reasons:
        return SeedcrawlError(
            "No URL matches. The collection has none that failed, is gone or was refused."
        )
    lines = ["No URL matches. The collection has these reasons:", *reason_lines(reasons)]
    return SeedcrawlError("\n".join(lines))


@dataclass(frozen=True, kw_only=True)
class Forgotten:
    """What was removed, or would be in a dry run.

    ``cached`` counts the records in the caches of scout and compare. Of the ``duplicates`` that
    lost their original, ``now_kept`` took its place. ``indexes_left`` may still have the text.
    """

    urls: list[str]
    sites: list[str]
    pages: int
    statuses: dict[str, int]
    redirects: int
    queued: int
    labels: int
    seeds: int
    assets: int
    cached: int
    duplicates: int
    now_kept: int | None
    indexes_left: list[str]
    blocked: bool
    dry_run: bool


def forget(
    directory: Path,
    settings: _Settings,
    *,
    urls: Sequence[str] = (),
    sites: Sequence[str] = (),
    block: bool = False,
    dry_run: bool = False,
) -> Forgotten:
    """Removes pages and sites with all that was derived from them. ``block`` keeps them out."""
    from seedcrawl.crawl.maintenance.forget import opened_folder, plan_forgetting, unknown_targets
    from seedcrawl.crawl.maintenance.worker_pages import collect_worker_pages, is_worker_folder
    from seedcrawl.crawl.stored_settings import duplicate_threshold
    from seedcrawl.output.search.opensearch.forgetting import update_claimed_indexes
    from seedcrawl.storage.maintenance.scrub import salvage_leftovers

    targets, config = Targets.typed(urls, sites), _config(settings)
    with (
        opened_folder(directory, writable=not dry_run) as collections,
        open_backend(collections[0], settings).editing(dry_run=dry_run) as editor,
    ):
        if unknown := unknown_targets(collections, targets, editor):
            if not block:
                raise _nothing_of(unknown[0], editor)
            say(f"Nothing is stored of {', '.join(unknown)}.")
        if not dry_run:
            workers = (each for each in collections if is_worker_folder(each.directory, directory))
            collect_worker_pages(collections[0], workers)
        plan = plan_forgetting(collections, targets, editor)
        now_kept = None
        indexes_left: list[str] = []
        if dry_run:
            for collection in collections:
                for path in salvage_leftovers(collection.directory):
                    say(f"Would delete {path}, which a repair left, since it may hold their text.")
        else:
            threshold = duplicate_threshold(config, collections[0])
            promoted, indexes_left = plan.carry_out(
                block=block, duplicate_threshold=threshold, update_indexes=update_claimed_indexes
            )
            now_kept = len(promoted)
    removal, *in_caches = plan.removals.values()
    return Forgotten(
        urls=plan.urls,
        sites=sorted(targets.sites.hosts),
        pages=removal.statuses.total(),
        statuses=dict(removal.statuses),
        redirects=removal.redirects,
        queued=removal.queued,
        labels=removal.labels,
        seeds=removal.seeds,
        assets=removal.stored_assets,
        cached=sum(each.statuses.total() + each.redirects for each in in_caches),
        duplicates=len(removal.duplicates),
        now_kept=now_kept,
        indexes_left=indexes_left,
        blocked=block,
        dry_run=dry_run,
    )


def _nothing_of(name: str, editor: QueueEditor) -> SeedcrawlError:
    advice = "Spell it as seedcrawl export --all does, or add --block to keep it out."
    if "/" in name and editor.is_elsewhere(name):
        advice = "Another worker's collection has it. Forget it there, or merge them first."
    return SeedcrawlError(
        f"{editor.collection.directory} holds nothing of {name}, so nothing was changed. {advice}"
    )


@dataclass(frozen=True)
class Blocked:
    """What a collection blocks. URLs are stored only as hashes, and so can only be counted."""

    blocked_sites: list[str]
    blocked_urls: int


def list_blocks(directory: Path) -> Blocked:
    with opened(directory, writable=False) as collection:
        blocks = Blocks(collection.db)
        return Blocked(blocks.sites(), blocks.url_count())


def unblock(
    directory: Path, settings: _Settings, *, urls: Sequence[str] = (), sites: Sequence[str] = ()
) -> Blocked:
    """Lifts the blocks on these URLs and sites, or all if none is given. Returns what is left."""
    from seedcrawl.crawl.maintenance.forget import lift_blocks, opened_folder

    targets = Targets.typed(urls, sites)
    with opened_folder(directory, writable=True) as collections:
        lift_blocks(collections, targets, open_backend(collections[0], settings))
        return list_blocks(directory)


def set_site_blocked(
    directory: Path, host: str, settings: _Settings, *, blocked: bool
) -> str | None:
    """Blocks a site or lifts its block, also while a crawl runs. No page is removed.

    Returns the wider site whose block stands in the way of lifting this one, if there is one.
    """
    from seedcrawl.crawl.maintenance.forget import opened_folder

    with opened_folder(directory, writable=False) as (collection, *others):
        caches = [each.directory for each in others]
        targets = Targets.typed((), [host])
        open_backend(collection, settings).share_blocks(targets, blocked=blocked)
    if wider := store_site_block(directory, host, blocked=blocked):
        return wider
    # The caches of scout and compare copy new blocks by themselves, but never lift one.
    for cache in () if blocked else caches:
        store_site_block(cache, host, blocked=False, despite_wider=True)
    return None


@dataclass(frozen=True, kw_only=True)
class Problem:
    """One kind of fault that a check found ``count`` times, and how to ``mend`` it."""

    check: str
    problem: str
    count: int
    examples: list[str]
    mend: str


@dataclass(frozen=True, kw_only=True)
class Checked:
    """The problems that a collection of so many ``pages`` has now. ``next`` resumes its crawl."""

    pages: int
    problems: list[Problem]
    next: str


@dataclass(frozen=True, kw_only=True)
class Repaired(Checked):
    """A check after a repair, with the checks that now pass, and the URLs to fetch again."""

    repaired: list[str]
    queued: int
    salvage: Salvage | None


def check(directory: Path, on_progress: _Progress) -> Checked:
    """Verifies a collection without changing it, also while it is crawled."""
    from seedcrawl.crawl.maintenance import check as checks

    with opened(directory, writable=False) as collection:
        resume = resume_command(collection)
        say(f"Checking {directory}.")
        found = checks.check(collection, partial(on_progress, "Checking"))
    mend = f"{command_on(directory, 'check')} --repair"
    return Checked(pages=found.pages, problems=_problems(found, mend), next=resume)


def repair(directory: Path, settings: _Settings, on_progress: _Progress) -> Repaired:
    """Salvages a damaged database, rebuilds what can be derived, and queues damaged pages again."""
    from seedcrawl.crawl.maintenance import check as checks
    from seedcrawl.crawl.maintenance.salvage import salvage
    from seedcrawl.crawl.stored_settings import duplicate_threshold
    from seedcrawl.output.search.opensearch.forgetting import update_claimed_indexes

    threshold_of = partial(duplicate_threshold, _config(settings))
    salvaged = salvage(directory, threshold_of, on_progress)
    with opened(directory, writable=True) as collection:
        resume, checking = resume_command(collection), partial(on_progress, "Checking")
        say(f"Checking {directory}.")
        backend, threshold = open_backend(collection, settings), threshold_of(collection)
        found, queued = checks.repair(backend, threshold, update_claimed_indexes, checking)
        left = checks.check(collection, checking) if found else found
    mended = [flaw.name.lower() for flaw in found.counts if flaw not in left.counts]
    mend = (
        "restore the folder from a backup, or save what can still be read with: "
        f"{command_on(directory, 'export')} --all"
    )
    return Repaired(
        pages=left.pages,
        problems=_problems(left, mend),
        next=resume,
        repaired=["database", *mended] if salvaged else mended,
        queued=queued + (salvaged.queued if salvaged else 0),
        salvage=salvaged,
    )


def _problems(findings: Findings, mend: str) -> list[Problem]:
    return [
        Problem(
            check=flaw.name.lower(),
            problem=flaw.value,
            count=count,
            examples=findings.examples[flaw],
            mend=mend,
        )
        for flaw, count in findings.counts.items()
    ]


@dataclass(frozen=True, kw_only=True)
class Reclassified:
    """How many pages were kept before and are now, and why. ``next`` resumes the crawl."""

    kept_before: int
    kept: int
    changes: Changes
    next: str


def reclassify(directory: Path, settings: _Settings, on_progress: _Progress) -> Reclassified:
    """Reads and judges the stored pages again, with the given topic or model and the labels."""
    from seedcrawl.crawl.maintenance import reclassify as judge_again
    from seedcrawl.crawl.stored_settings import with_stored_settings

    # A surrounding project's topic may be that of another collection.
    config = _config({"SEEDCRAWL_TOPIC": None, **settings})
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


def merge(
    target: Path, sources: Sequence[Path], settings: _Settings, on_progress: _Progress
) -> tuple[MergeCounts, CrawlStatus]:
    """Merges collections into the target, which may be new. Returns the counts and its status."""
    from seedcrawl.crawl.maintenance import merge as merging
    from seedcrawl.crawl.stored_settings import duplicate_threshold
    from seedcrawl.output.search.opensearch.forgetting import update_claimed_indexes

    config = _config(settings)
    threshold = config.duplicate_threshold
    if first := next(filter(Collection.exists, [target, *sources]), None):
        with Collection(first) as collection:
            threshold = duplicate_threshold(config, collection)
    backend_of = partial(open_backend, settings=config)
    return merging.merge(
        target, sources, threshold, on_progress, backend_of, update_claimed_indexes
    )


@dataclass(frozen=True, kw_only=True)
class LoadedIntoRedis:
    """The crawl that a collection has joined. ``next`` starts a worker on it.

    ``loaded`` counts the finished URLs that Redis lacked. The other counts are the whole crawl's.
    """

    name: str
    redis: str
    created: bool
    loaded: int
    fetched: int
    queued: int
    next: str


def load(directory: Path, settings: _Settings, on_progress: _Progress) -> LoadedIntoRedis:
    """Loads a collection into Redis, to move its crawl there or to rebuild a lost one."""
    from seedcrawl.distributed.transfer import move_to_redis

    with opened(directory, writable=True) as collection:
        options, config = locate_redis(collection, settings)
        moved = move_to_redis(collection, config, options, on_progress)
        resume = resume_command(collection)
    return LoadedIntoRedis(name=options.name, redis=options.address, **moved._asdict(), next=resume)


def take_over_pace(collection: Collection, config: Config) -> SharedBlocks:
    """Lets a scout or a comparison keep the pace of workers, which may hold no lock here.

    Returns the blocks that hold for all of them.
    """
    name, live_workers, waits, blocks = open_backend(collection, config).activity()
    if live_workers:
        raise SeedcrawlError(
            f"Workers are crawling {name!r} in Redis, and together you would request pages "
            "faster than the delays allow. Wait for them, or stop them."
        )
    if waits:
        from seedcrawl.storage.frontier.waits import keep_waits
        from seedcrawl.storage.shared_writer import open_notes

        with open_notes(collection.directory) as notes, notes.transaction():
            keep_waits(notes.db, waits)
    return blocks


def _config(settings: _Settings) -> Config:
    from seedcrawl.api.settings import load_settings

    return load_settings(settings)[1]

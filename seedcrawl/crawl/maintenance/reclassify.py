"""Reads and judges a collection's pages again, from their stored bodies."""

import sqlite3
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from seedcrawl.analysis.duplicates import DuplicateIndex
from seedcrawl.core.config.config import Config
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import JUDGED, Page, Status
from seedcrawl.crawl.annotator import Annotator, build_screens
from seedcrawl.crawl.discovery import with_discovered
from seedcrawl.crawl.labels.labelling import Judging
from seedcrawl.crawl.leases import Recorder
from seedcrawl.crawl.maintenance.queue_editor import QueueEditor
from seedcrawl.crawl.maintenance.retry import Retries, queue_retries
from seedcrawl.crawl.reading import better_reading, page_reader, read_again
from seedcrawl.crawl.settling import plan, write_plan
from seedcrawl.crawl.stored_evidence import is_examined, learn_from, pages_to_judge
from seedcrawl.crawl.stored_settings import store_settings
from seedcrawl.extract.safe_reader import SafeReader
from seedcrawl.storage.blocks import Blocks
from seedcrawl.storage.edits import remove_steps
from seedcrawl.storage.labels import extend_last_judge, remove_judges
from seedcrawl.storage.maintenance.removal import note_change_since_last_run
from seedcrawl.storage.pages import reserve_seqs
from seedcrawl.storage.signatures import remove_all_signatures
from seedcrawl.storage.verdicts import judged_pages


@dataclass
class Changes:
    """What judging again has changed. ``moves`` counts pages by their status before and after.

    ``came_back`` counts the pages that are kept now, by what they had been dropped as, and
    ``queued`` the new URLs that they link to. ``not_read_again`` kept their stored text.
    ``to_fetch_again`` were taken for cloaking, which only a new request can tell.
    """

    judged: int = 0
    new_subtopic: int = 0
    new_text: int = 0
    not_read_again: int = 0
    queued: int = 0
    to_fetch_again: int = 0
    came_back: Counter[str] = field(default_factory=Counter)
    moves: Counter[tuple[str, str]] = field(default_factory=Counter)


def reclassify(
    editor: QueueEditor, config: Config, judging: Judging, on_progress: Callable[[int, int], None]
) -> Changes:
    """Judges every page again.

    It is one transaction, so readers and a crash see all of the old judgements or all of the new.
    """
    collection = editor.collection
    try:
        with collection.transaction():
            changes = _Pass(editor, config, judging).run(on_progress)
    except sqlite3.Error as error:
        raise SeedcrawlError(
            f"Can't write to the collection in {collection.directory}: {error}. It is as it was. "
            "Check the disk, then run the command again."
        ) from error
    editor.share_judgements(config, judging)
    return changes


class _Pass:
    """Goes through the pages in stored order, so the first of several copies is the original."""

    def __init__(self, editor: QueueEditor, config: Config, judging: Judging) -> None:
        self._editor = editor
        self._checks_cloaking = config.cloaking_sample > 0
        self._labelled_on = {key for key, label in judging.labels.items() if label.on_topic}
        self._collection = collection = editor.collection
        self._config, self._judging = config, judging
        self._changes = Changes()
        self._before: dict[int, tuple[str, str, str]] = {}
        earlier, topic = collection.topic, judging.topic
        self._has_new_keywords = bool(earlier and topic and earlier.keywords != topic.keywords)
        remove_all_signatures(collection.db)
        remove_judges(collection.db)
        remove_steps(collection.db)
        judging.record(collection, config.relevance_threshold)
        store_settings(collection, config.choices)
        self._recorder = Recorder(collection, afresh=True)
        self._duplicates = DuplicateIndex(collection.pages, threshold=config.duplicate_threshold)
        self._annotator = Annotator(
            classifier=judging.classifier,
            relevance_threshold=config.relevance_threshold,
            screens=[
                *build_screens(config, collection),
                partial(editor.screen, duplicate_threshold=config.duplicate_threshold),
            ],
            duplicates=self._duplicates,
            dispersion=self._recorder.dispersion,
            labels=judging.labels,
        )
        self._reader = SafeReader(page_reader(config))
        self._blocks = Blocks(collection.db)

    def run(self, on_progress: Callable[[int, int], None]) -> Changes:
        total = self._collection.pages.count()
        self._sample_sites()
        self._learn()
        unread, rescued = self._collection.pages.unread_with_bodies(), []
        suspects = set()
        rows = self._collection.pages.judgements()
        for done, (page_id, status, reason, subtopic) in enumerate(rows, 1):
            is_cloaking = status == Status.SPAM and reason.startswith("cloaking")
            if self._checks_cloaking and is_cloaking and page_id not in self._labelled_on:
                suspects.add(page_id)
                self._collection.pages.move_to_end(page_id)
            elif status in JUDGED:
                self._before[page_id] = status, reason, subtopic
                self._judge(self._read(page_id))
            elif page_id in unread and (page := self._rescued(page_id)):
                self._before[page_id] = status, reason, subtopic
                self._judge(page)
                rescued.append(page_id)
            else:
                self._collection.pages.move_to_end(page_id)
            self._read_other_versions(page_id)
            on_progress(done, total)
        reserve_seqs(self._collection.db)
        if rescued:
            self._changes.queued = self._editor.queue_links_of(rescued)
            note_change_since_last_run(self._collection)
        self._recorder.record(0, final=True)
        write_plan(self._editor, plan(self._collection, self._judging, self._config))
        if self._config.discovers_subtopics:
            self._discover_subtopics()
        self._count()
        if suspects:
            queue_retries(self._editor, Retries(suspects), keeps_fetches=True)
            self._changes.to_fetch_again = len(suspects)
        return self._changes

    def _discover_subtopics(self) -> None:
        collection, config = self._collection, self._config
        judging = with_discovered(collection, self._judging, anew=self._has_new_keywords)
        if judging is not self._judging:
            judging.record(collection, config.relevance_threshold)
            extend_last_judge(collection.db)
            write_plan(self._editor, plan(collection, judging, config))

    def _learn(self) -> None:
        """Lets the pass judge as the settling after it will, so that few pages move twice."""
        if classifier := self._judging.classifier:
            pages = pages_to_judge(self._collection, self._judging.labels)
            learn_from((page for page in pages if is_examined(page, classifier)), classifier)

    def _sample_sites(self) -> None:
        """Learns the furniture of sites that were never sampled, before any text is stored."""
        pages = self._collection.pages
        for page_id, fetch in pages.furniture.lacking():
            if page := self._reader.reread(read_again, self._stored(page_id)):
                pages.furniture.note(page, fetch)

    def _judge(self, page: Page) -> None:
        page = self._annotator.annotate(page)
        if self._collection.pages.has_versions(page.job_id):
            page.keep_lines()
        self._editor.put_judged(page)
        self._duplicates.settle(page.job_id)

    def _read(self, page_id: int) -> Page:
        """Reads a page again. Its stored text stays if it was rendered, edited or is refused."""
        stored = self._stored(page_id)
        page = self._reader.reread(better_reading, stored)
        self._changes.not_read_again += page is None
        self._changes.new_text += page is not None and page.text != stored.text
        page = page or stored
        if (page.title, page.text) == (stored.title, stored.text):
            page.examination = self._collection.pages.vectors.examination(page_id)
        return page

    def _rescued(self, page_id: int) -> Page | None:
        """Returns a page that was refused or failed, if today's reader takes it."""
        stored = self._stored(page_id)
        return (
            None
            if self._blocks.refusal(stored.url)
            else self._reader.reread(better_reading, stored)
        )

    def _stored(self, page_id: int) -> Page:
        stored = self._collection.pages.load(page_id)
        assert stored is not None
        stored.fetch = self._collection.pages.fetch(page_id)
        stored.furniture = self._collection.pages.furniture.of(stored.url)
        return stored

    def _read_other_versions(self, page_id: int) -> None:
        """Reads a page's earlier versions again, since comparing them needs one reader for all."""
        pages = self._collection.pages
        if not pages.has_versions(page_id):
            return
        latest = pages.fetch_seq(page_id)
        for seq, version in pages.versions(page_id):
            version.furniture = pages.furniture.of(version.url)
            if (
                seq != latest
                and version.text
                and (page := self._reader.reread(better_reading, version))
            ):
                pages.put_reading(seq, page.keep_lines())

    def _count(self) -> None:
        changes = self._changes
        changes.judged = len(self._before)
        for page in judged_pages(self._collection.db):
            if page.id not in self._before:
                continue
            (status, reason, subtopic), now = self._before[page.id], page.verdict
            is_kept = now.status is Status.KEPT
            if is_kept and status not in (Status.KEPT, Status.OFF_TOPIC):
                changes.came_back[status if status in JUDGED else reason] += 1
            if now.status != status:
                changes.moves[status, now.status.value] += 1
            elif is_kept and next(iter(now.subtopics), "") != subtopic:
                changes.new_subtopic += 1

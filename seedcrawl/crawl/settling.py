"""Judges a collection again from its stored evidence: plans what would change, and applies it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seedcrawl.analysis.duplicates import DuplicateIndex, Original
from seedcrawl.analysis.topics.classifier import Classifier, Judgement
from seedcrawl.analysis.topics.corrections import excluded_word
from seedcrawl.analysis.topics.examination import with_vector
from seedcrawl.analysis.topics.verdicts import Verdict, by_judgement, by_label
from seedcrawl.analysis.weighting import out_of_scope
from seedcrawl.core.config.config import Config
from seedcrawl.core.config.values import UNLIMITED
from seedcrawl.core.jobs import Link
from seedcrawl.core.page import ON_TOPIC, Status
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.labels.labelling import Judging
from seedcrawl.crawl.leases import Recorder
from seedcrawl.crawl.links import links_without_detour
from seedcrawl.crawl.maintenance.queue_editor import QueueEditor
from seedcrawl.crawl.refresh.revising import Reviser, Revision
from seedcrawl.crawl.stored_evidence import (
    Examiner,
    OnProgress,
    ignore_progress,
    is_examined,
    judgements_of,
    learn_from,
    pages_to_judge,
)
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.labels import Label
from seedcrawl.storage.maintenance.check import UNREADABLE
from seedcrawl.storage.status import last_limits
from seedcrawl.storage.verdicts import JudgedPage, is_current, put_relevances


class Change(NamedTuple):
    """A page's new verdict, and whether a label gives it."""

    page: JudgedPage
    after: Verdict
    labelled: bool

    @property
    def url(self) -> str:
        return self.page.url

    @property
    def title(self) -> str:
        return self.page.title

    @property
    def before(self) -> Verdict:
        return self.page.verdict

    @property
    def moves(self) -> bool:
        """Whether the page gets another status or other sub-topics."""
        before, after = self.before, self.after
        return (before.status, before.subtopics) != (after.status, after.subtopics)


@dataclass(frozen=True)
class Plan:
    """What judging again would do.

    ``changes`` has the pages that move, those that go off topic first. ``rescored`` only get
    another relevance, and ``examined`` have new evidence to be stored. ``pages`` are all that
    were judged, and ``judgements`` the classifier's for each, whatever their labels say.
    """

    judging: Judging
    config: Config
    pages: list[JudgedPage] = field(default_factory=list)
    judgements: dict[int, Judgement] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    rescored: list[Change] = field(default_factory=list)
    examined: list[JudgedPage] = field(default_factory=list)


def plan(
    collection: Collection,
    judging: Judging,
    config: Config,
    on_progress: OnProgress = ignore_progress,
    known: Iterable[JudgedPage] = (),
) -> Plan:
    """Returns what judging every page again would change. It writes nothing.

    Only pages without evidence are read, which ``on_progress`` counts; ``known`` takes an earlier
    plan's ``examined``. Each page keeps the threshold and the scope that it was judged with.
    """
    if judging.classifier is None:
        return Plan(judging, config)
    with collection.snapshot():
        stored = list(pages_to_judge(collection, judging.labels))
        earlier = {page.seq: page.examination for page in known}
        pages = [p._replace(examination=earlier[p.seq]) if p.seq in earlier else p for p in stored]
        pages = Examiner(collection, judging.classifier, config).complete(pages, on_progress)
        learn_from(pages, judging.classifier)
        planned = plan_for(pages, collection, judging, config)
    lacking = {page.id for page in stored if not is_examined(page, judging.classifier)}
    planned.examined[:0] = [page for page in pages if page.id in lacking or page.seq in earlier]
    return planned


def plan_for(
    pages: list[JudgedPage], collection: Collection, judging: Judging, config: Config
) -> Plan:
    """Plans for some pages, which all have evidence, by what the classifier has learnt."""
    classifier = judging.classifier
    assert classifier is not None
    planned = Plan(judging, config, pages, judgements_of(pages, classifier))
    verdicts = {}
    for page in pages:
        # A damaged page stays as it is, for ``check`` to report.
        with suppress(*UNREADABLE):
            label = judging.labels.get(page.id)
            verdict = _verdict(page, planned.judgements[page.id], label, classifier, collection)
            if verdict.status is Status.KEPT:
                planned.examined.extend(_given_a_vector(page, classifier, collection))
            if (verdict.status in ON_TOPIC) != (page.verdict.status in ON_TOPIC):
                collection.pages.text_of(page.id)
            verdicts[page.id] = verdict
    dropped = {key for key, verdict in verdicts.items() if verdict.status not in ON_TOPIC}
    copies = _Copies(collection, dropped, config.duplicate_threshold)
    for page in (page for page in pages if page.id in verdicts):
        change = Change(page, copies.screen(page, verdicts[page.id]), page.id in judging.labels)
        if change.moves:
            planned.changes.append(change)
        elif (change.after, change.labelled) != (page.verdict, page.labelled):
            planned.rescored.append(change)
    planned.changes.sort(key=place_in_turn)
    return planned


def place_in_turn(change: Change) -> int:
    """Orders changes. Duplicates leave first, so that none is promoted only to be dropped."""
    if change.after.status in ON_TOPIC:
        return 2
    return 0 if change.before.status is Status.DUPLICATE else 1


class _Copies:
    """Tells which pages will be duplicates once the ``dropped`` are no longer kept.

    It is the ``SignatureStore`` of its own index.
    """

    def __init__(self, collection: Collection, dropped: set[int], threshold: float) -> None:
        self._pages = collection.pages
        self._dropped = dropped
        self._index = DuplicateIndex(self, threshold=threshold)

    def screen(self, page: JudgedPage, verdict: Verdict) -> Verdict:
        """Returns the verdict, as that of a duplicate if the page will be one."""
        if verdict.status not in ON_TOPIC:
            return verdict
        if page.verdict.status in ON_TOPIC and page.original not in self._dropped:
            return verdict._replace(status=page.verdict.status, reason=page.verdict.reason)
        claim = self._index.claim(page.id, self.compared_words(page.id))
        if isinstance(claim, Original):
            return verdict._replace(status=Status.DUPLICATE, reason=claim.reason)
        return verdict

    def sharing_bands(self, bands: Sequence[int]) -> list[tuple[int, bytes]]:
        return [each for each in self._pages.sharing_bands(bands) if each[0] not in self._dropped]

    def compared_words(self, page_id: int) -> NDArray[np.uint64]:
        return self._pages.compared_words(page_id)


def write_plan(editor: QueueEditor, planned: Plan) -> list[Revision]:
    """Writes a whole plan, inside the caller's transaction."""
    collection, recorder = editor.collection, Recorder(editor.collection)
    put_examinations(collection, planned.examined)
    rescore(collection, planned.rescored)
    if revisions := move(collection, planned.changes, planned.config):
        editor.note_revisions(revisions, recorder.dispersion)
        recorder.record(0, final=True)
    return revisions


def put_examinations(collection: Collection, pages: Sequence[JudgedPage]) -> None:
    for page in pages:
        if page.examination and is_current(collection.db, page):
            was_kept = page.verdict.status is Status.KEPT
            collection.pages.vectors.put(page.fetch, page.examination, handed_on=was_kept)


def rescore(collection: Collection, changes: Sequence[Change]) -> None:
    put_relevances(collection.db, ((c.page.seq, c.after, c.labelled) for c in changes))


def move(
    collection: Collection,
    changes: Sequence[Change],
    config: Config,
    index: DuplicateIndex | None = None,
) -> list[Revision]:
    """Changes the pages' verdicts and their duplicates'. Returns what the frontier has to hear."""
    reviser = Reviser(
        collection,
        versions=config.refresh.versions,
        duplicate_threshold=config.duplicate_threshold,
        index=index,
    )
    for page, after, labelled in changes:
        if is_current(collection.db, page):
            reviser.change_verdict(page.id, after, labelled=labelled)
    reviser.adopt_orphans()
    limits = last_limits(collection)
    if limits is None or limits.max_detour == UNLIMITED:
        return reviser.revisions
    return [each._replace(links=_released_links(collection, each)) for each in reviser.revisions]


def _verdict(
    page: JudgedPage,
    judgement: Judgement,
    label: Label | None,
    classifier: Classifier,
    collection: Collection,
) -> Verdict:
    """Returns what the pipelines would make of the judgement, before they look for duplicates."""
    terms, relevance = page.examination, 1.0 if label else round(judgement.relevance, 3)
    assert terms is not None
    if label:
        verdict = by_label(judgement, classifier, on_topic=label.on_topic, subtopic=label.subtopic)
    else:
        word = None
        if judgement.relevance == 0 and classifier.topic.exclude:
            word = excluded_word(classifier, page.title, collection.pages.text_of(page.id))
        verdict = by_judgement(judgement, terms.threshold, is_hub=page.is_hub, excluded_word=word)
    if verdict.status is not Status.KEPT:
        return verdict
    if reason := out_of_scope(relevance, terms.scope, terms.threshold):
        return Verdict(Status.OFF_TOPIC, reason, verdict.relevance)
    return verdict._replace(reason=terms.remark)


def _given_a_vector(
    page: JudgedPage, classifier: Classifier, collection: Collection
) -> list[JudgedPage]:
    """Returns the page with a vector, if it was spared one."""
    found = page.examination
    lacks_one = found and found.vector is None and classifier.vectors
    if found and lacks_one and (stored := collection.pages.load(page.id)):
        return [page._replace(examination=with_vector(found, classifier, stored))]
    return []


def _released_links(collection: Collection, revision: Revision) -> list[Link]:
    before, after, _ = revision
    if before and before.tally.status not in ON_TOPIC and after.tally.status in ON_TOPIC:
        page = collection.pages.load(url_id(after.url))
        return links_without_detour(page) if page else []
    return []

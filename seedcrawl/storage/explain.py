"""Explains why a URL is, or is not, in a collection, and what decided whether it is on topic."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache

from seedcrawl.analysis.topics.classifier import Classifier, load_judges
from seedcrawl.analysis.topics.examination import evidence_in
from seedcrawl.analysis.topics.judgement import Grounds
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.analysis.topics.verdicts import REJECTED, before_lowering
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import JUDGED, SITEMAPS_AND_FEEDS, Examination, Status
from seedcrawl.core.urls import names_a_file, url_id
from seedcrawl.storage.blocks import Blocks
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.frontier.queue_view import Waiting
from seedcrawl.storage.labels import Judge, Label, LabelStore, judge_of
from seedcrawl.storage.pages import PageRecord, iso_time
from seedcrawl.storage.seeds import Verdict
from seedcrawl.storage.status import last_limits
from seedcrawl.storage.visits import Visits

_ROUNDING = 0.0011
_ROUNDING_OF_LOG_ODDS = 0.05

MAYBE_PUT_ASIDE = (
    "it is not a seed and not queued. If a fetched page links to it, that link was put aside "
    "because the queue has enough better ones"
)


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What decided whether a page is on topic.

    ``by`` is ``label``, ``excluded word``, ``example``, ``phrases``, ``similar pages``,
    ``rejected sub-topic``, or None if unknown.
    """

    by: str | None = None
    model: str | None = None
    threshold: float | None = None
    grounds: Grounds | None = None
    note: str | None = None


def _decision_on(collection: Collection, record: PageRecord) -> Decision | None:
    page_id, relevance = url_id(record["url"]), record["relevance"]
    if relevance is None:
        return None
    labels = LabelStore(collection.db)
    by_label = labels.decided(page_id)
    note = _waiting_label(labels.get(page_id), by_label, record)
    if by_label:
        return Decision(by="label", note=note)
    if (record["reason"] or "").startswith(REJECTED):
        return Decision(by="rejected sub-topic", note=note)
    judge = judge_of(collection, page_id)
    if judge is None or judge.topic is None:
        return Decision(note=note) if note else None
    examination = collection.pages.vectors.examination(page_id)
    threshold = examination.threshold if examination else judge.threshold
    if relevance >= threshold and examination and collection.pages.is_hub(page_id):
        relevance = before_lowering(relevance, threshold)
        lowered = (
            f"its relevance of about {relevance:.2f} is lowered so that it ranks below content"
        )
        note = note or f"it is a home page or a list of pages, so {lowered}"
    grounds = _grounds(judge, record, relevance, examination)
    if grounds is None:
        note = note or f"its grounds can't be shown, since {judge.model} is missing or has changed"
    by = _deciding(grounds, relevance, threshold) if grounds else None
    return Decision(by=by, model=judge.model, threshold=threshold, grounds=grounds, note=note)


def _grounds(
    judge: Judge, record: PageRecord, relevance: float, examination: Examination | None
) -> Grounds | None:
    """Examines the page as it was examined then, and returns the grounds if it finds the same."""
    try:
        classifier = _classifier(json.dumps(judge.topic and judge.topic.to_dict()), judge.model)
    except SeedcrawlError:
        return None
    if classifier is None:
        return None
    page = (record["title"], record["text"])
    if examination:
        then, now = evidence_in(examination).log_odds, classifier.examine(*page).log_odds
        is_same = math.isclose(then, now, abs_tol=_ROUNDING_OF_LOG_ODDS)
    else:
        is_same = abs(classifier.judge_page(*page).relevance - relevance) <= _ROUNDING
    return classifier.explain_page(*page, relevance) if is_same else None


@lru_cache(maxsize=2)
def _classifier(topic: str, model: str) -> Classifier | None:
    """Loads a classifier once, since that takes most of a second and a server needs it often."""
    return load_judges(Topic.from_dict(json.loads(topic)), model)[1]


def _deciding(grounds: Grounds, relevance: float, threshold: float) -> str:
    if grounds.excluded_word:
        return "excluded word"
    alone, passes = relevance - (grounds.collection_shift or 0), relevance >= threshold
    if (alone - (grounds.example_shift or 0) >= threshold) == passes:
        return "phrases"
    return "example" if (alone >= threshold) == passes else "similar pages"


def _waiting_label(label: Label | None, by_label: bool, record: PageRecord) -> str | None:
    if label is None:
        return "its label was cleared; seedcrawl reclassify applies that" if by_label else None
    same_subtopic = not record["subtopics"] or label.subtopic in (None, record["subtopics"][0])
    if by_label and label.on_topic == record["relevance"] and same_subtopic:
        return None
    side = "on" if label.on_topic else "off"
    return f"it has since been labelled {side} topic; seedcrawl reclassify applies that"


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """What became of a URL, and why.

    ``status`` is a page's, or queued, probed, blocked, elsewhere or unknown. A ``forbidden`` page
    was read once, and may no longer be fetched. ``problem`` is why the last revisit did not show
    the page.
    """

    url: str
    status: str
    reason: str
    title: str | None = None
    relevance: float | None = None
    subtopics: list[str] = field(default_factory=list)
    decision: Decision | None = None
    duplicate_of: str | None = None
    redirects_to: str | None = None
    fetched_at: str | None = None
    checked_at: str | None = None
    visits: int = 0
    changes: int = 0
    problem: str | None = None
    forbidden: bool = False
    depth: int | None = None
    seed: str | None = None
    seed_why: str | None = None
    path: list[str] = field(default_factory=list)


Finder = Callable[[Collection, str], Explanation | None]


def explain(collection: Collection, url: str, in_queue: Finder | None = None) -> Explanation:
    """Returns what became of a URL. ``in_queue`` looks in a frontier outside the collection."""
    with collection.snapshot():
        finders = (_stored, _blocked, in_queue or _queued, _probed)
        found = next(filter(None, (find(collection, url) for find in finders)), None)
        if found is None:
            return Explanation(
                url=url, status="unknown", reason=_why_unknown(url, collection.queue.put_aside())
            )
        seed = collection.seeds.get(url_id(found.seed)) if found.seed else None
        return replace(found, seed_why=seed.why if seed else None)


def _stored(collection: Collection, url: str) -> Explanation | None:
    record = collection.pages.record(url_id(url))
    if record is None:
        return None
    decision = _decision_on(collection, record)
    reason = record["reason"] or ""
    if record["status"] == "kept":
        reason = "; ".join(filter(None, [_why_kept(collection, record, decision), reason]))
    found = Explanation(
        url=record["url"],
        decision=decision,
        status=record["status"],
        reason=reason,
        title=record["title"],
        relevance=record["relevance"],
        subtopics=record["subtopics"],
        duplicate_of=record["duplicate_of"],
        redirects_to=record["redirects_to"],
        fetched_at=record["fetched_at"],
        depth=record["depth"],
        seed=record["seed"],
        path=collection.pages.path_to(url_id(url)),
    )
    return _with_revisits(collection, record, found)


def _with_revisits(collection: Collection, record: PageRecord, found: Explanation) -> Explanation:
    page_id = url_id(found.url)
    if (last := Visits(collection.db).last(page_id)) is None:
        was_read = found.status in JUDGED or record["format"] in SITEMAPS_AND_FEEDS
        return replace(found, checked_at=found.fetched_at if was_read else None)
    found = replace(
        found,
        checked_at=iso_time(last.checked_at),
        visits=last.checks,
        changes=last.changes,
        problem=last.problem,
    )
    if found.status == Status.GONE:
        future = "It is not visited again" if last.retired else "It returns if a visit finds it"
        return replace(found, reason=f"{found.reason}, so it has left search and exports. {future}")
    if found.status == Status.REFUSED and not found.fetched_at and not found.redirects_to:
        reason = f"no longer allowed, so it has left search and exports: {found.reason}"
        return replace(found, forbidden=True, reason=reason)
    return found


def _blocked(collection: Collection, url: str) -> Explanation | None:
    if (refusal := Blocks(collection.db).refusal(url)) is None:
        return None
    reason = f"{refusal}, so it is never requested. seedcrawl forget --unblock lifts that"
    return Explanation(url=url, status="blocked", reason=reason)


def _queued(collection: Collection, url: str) -> Explanation | None:
    limits = last_limits(collection)
    if limits is None or (waiting := collection.queue.waiting(url, limits)) is None:
        return None
    return as_queued(collection, url, waiting)


def as_queued(collection: Collection, url: str, waiting: Waiting) -> Explanation:
    """Returns the explanation for a URL that waits in a frontier."""
    seed = collection.seeds.get(waiting.seed)
    return Explanation(
        url=url,
        status="queued",
        reason=f"not fetched yet: {waiting.reason}",
        depth=waiting.depth,
        seed=seed.url if seed else None,
        path=[*collection.pages.path_to(waiting.parent), url],
    )


def _probed(collection: Collection, url: str) -> Explanation | None:
    probe = collection.seeds.probe(url)
    if probe is None:
        return None
    target = None if url_id(probe.target) == url_id(url) else probe.target
    if probe.verdict is not Verdict.ALIVE:
        reason = f"picked as a seed, but {probe.verdict}: {probe.reason}"
    elif target:
        reason = f"picked as a seed; it leads to {target}"
    else:
        reason = "picked as a seed and alive, but not used as one"
    return Explanation(url=url, status="probed", reason=reason, redirects_to=target)


def _why_kept(collection: Collection, record: PageRecord, decision: Decision | None) -> str:
    if decision and decision.by == "label":
        return "it is labelled on topic, and repeats no kept page"
    if collection.topic is None:
        return "it repeats no kept page, and the crawl has no topic to judge it by"
    return f"on topic with a relevance of {record['relevance']:.2f}, and repeats no kept page"


def _why_unknown(url: str, links_put_aside: int) -> str:
    if names_a_file(url):
        return "links to this type of file are not followed"
    if links_put_aside:
        return MAYBE_PUT_ASIDE
    return "it is not a seed, and no fetched page has a link to it that may be followed"

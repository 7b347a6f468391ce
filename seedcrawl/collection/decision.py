"""What decided whether a stored page is on topic."""

import json
from dataclasses import dataclass
from functools import lru_cache

from seedcrawl.collection.collection import Collection
from seedcrawl.collection.judges import Judge, judge_of
from seedcrawl.collection.labels import Label, LabelStore
from seedcrawl.collection.pages import PageRecord
from seedcrawl.errors import SeedcrawlError
from seedcrawl.topics.classifier import Classifier
from seedcrawl.topics.judgement import Grounds
from seedcrawl.topics.loading import load_judges
from seedcrawl.topics.topic import Topic
from seedcrawl.urls import url_id

_ROUNDING = 0.0011


@dataclass(frozen=True, kw_only=True)
class Decision:
    """``by`` is ``label``, ``excluded word``, ``example``, ``phrases``, or None if unknown."""

    by: str | None = None
    model: str | None = None
    threshold: float | None = None
    grounds: Grounds | None = None
    note: str | None = None


def decision_on(collection: Collection, record: PageRecord) -> Decision | None:
    page_id, relevance = url_id(record["url"]), record["relevance"]
    if relevance is None:
        return None
    labels = LabelStore(collection.db)
    by_label = labels.decided(page_id)
    note = _waiting_label(labels.get(page_id), by_label, record)
    if by_label:
        return Decision(by="label", note=note)
    judge = judge_of(collection, page_id)
    if judge is None or judge.topic is None:
        return Decision(note=note) if note else None
    grounds = _grounds(judge, record, relevance)
    if grounds is None:
        note = note or f"its grounds can't be shown, since {judge.model} is missing or has changed"
    by = _deciding(grounds, relevance, judge.threshold) if grounds else None
    return Decision(by=by, model=judge.model, threshold=judge.threshold, grounds=grounds, note=note)


def _grounds(judge: Judge, record: PageRecord, relevance: float) -> Grounds | None:
    """Judge the page as it was judged then. The grounds hold only if the result is the same."""
    try:
        classifier = _classifier(json.dumps(judge.topic and judge.topic.to_dict()), judge.model)
    except SeedcrawlError:
        return None
    page = (record["title"], record["text"])
    if classifier is None or abs(classifier.judge_page(*page).relevance - relevance) > _ROUNDING:
        return None
    return classifier.explain_page(*page)


@lru_cache(maxsize=2)
def _classifier(topic: str, model: str) -> Classifier | None:
    """A server explains many pages, and loading takes most of a second."""
    return load_judges(Topic.from_dict(json.loads(topic)), model)[1]


def _deciding(grounds: Grounds, relevance: float, threshold: float) -> str:
    if grounds.excluded_word:
        return "excluded word"
    by_phrases = relevance - (grounds.example_shift or 0)
    return "phrases" if (by_phrases >= threshold) == (relevance >= threshold) else "example"


def _waiting_label(label: Label | None, by_label: bool, record: PageRecord) -> str | None:
    if label is None:
        return "its label was cleared; seedcrawl reclassify applies that" if by_label else None
    same_subtopic = not record["subtopics"] or label.subtopic in (None, record["subtopics"][0])
    if by_label and label.on_topic == record["relevance"] and same_subtopic:
        return None
    side = "on" if label.on_topic else "off"
    return f"it has since been labelled {side} topic; seedcrawl reclassify applies that"

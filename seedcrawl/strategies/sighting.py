"""What one page says about each of its links."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seedcrawl.pages.page import Outlink, Page
from seedcrawl.strategies.base import is_on_topic, label_of, path_words, worth_of
from seedcrawl.strategies.evidence import LABEL_LENGTH, WIDTH, Cell, Evidence, Table
from seedcrawl.strategies.tallies import folder_of
from seedcrawl.topics.classifier import Classifier

_STEP = 80
_MAX_PASSAGES = 40
_SEARCHED_TEXT = 30_000
_SHORTEST_FINDABLE = 4
_NEIGHBOURHOOD = np.array([1, 2, 3, 0, 3, 2, 1], np.float32)
_REMEMBERED_LABELS = 20_000


class Sighter:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._subtopics = {name: index for index, name in enumerate(classifier.topic.subtopics)}
        # A row for each label: its relevance, and its score for each sub-topic.
        self._labels: dict[str, Table] = {}

    def sight(
        self, page: Page, links: Sequence[Outlink], outcomes: Table, is_new: Sequence[bool]
    ) -> Evidence:
        """A row for each link not yet fetched, whose outcome is NaN. The others' is 0 or 1."""
        waiting = np.flatnonzero(np.isnan(outcomes)).tolist()
        open_links = [links[index] for index in waiting]
        labels = [label_of(link)[:LABEL_LENGTH] for link in open_links]
        anchors = self._score_labels(labels)
        places = np.array(_places(page.text[:_SEARCHED_TEXT], open_links))
        context = self._score_context(page, places)
        worth = worth_of(page)

        rows = np.zeros((len(waiting), WIDTH), np.float32)
        rows[:, Cell.ON_TOPIC_PARENTS if is_on_topic(page) else Cell.OFF_TOPIC_PARENTS] = 1
        rows[:, Cell.PARENT_WORTH] = worth
        rows[:, Cell.ANCHOR] = anchors[:, 0]
        rows[:, Cell.CONTEXT] = context[:, 0]
        rows[:, Cell.IN_TEXT] = places >= 0
        rows[:, Cell.FOLDER] = [folder_of(link.url) for link in open_links]
        if new := [row for row, index in enumerate(waiting) if is_new[index]]:
            paths = [path_words(open_links[row].url)[-100:] for row in new]
            rows[new, Cell.URL] = self._classifier.score_texts(paths).relevance

        # A hub is a page whose other links proved, or promise, to be on topic.
        promise = outcomes.copy()
        promise[waiting] = anchors[:, 0]
        rows[:, Cell.HUB] = promise.mean()
        padded = np.pad(promise, len(_NEIGHBOURHOOD) // 2, constant_values=promise.mean())
        around = np.convolve(padded, _NEIGHBOURHOOD / _NEIGHBOURHOOD.sum(), "valid")
        rows[:, Cell.NEIGHBOURS] = around[waiting]

        if self._subtopics:
            votes = anchors[:, 1:] + context[:, 1:] / 2
            if page.subtopics:
                votes[:, self._subtopics[page.subtopics[0]]] += 0.2
            rows[:, Cell.SUBTOPIC] = votes.argmax(axis=1)
            rows[:, Cell.SUBTOPIC_STRENGTH] = votes.max(axis=1)
        return Evidence(rows, labels)

    def _score_labels(self, labels: list[str]) -> Table:
        if len(self._labels) > _REMEMBERED_LABELS:
            self._labels.clear()
        if new := list({label: None for label in labels if label not in self._labels}):
            rows = np.column_stack(self._classifier.score_texts(new))
            self._labels.update(zip(new, rows, strict=True))
        return np.array([self._labels[label] for label in labels], np.float32)

    def _score_context(self, page: Page, places: NDArray[np.int64]) -> Table:
        """The scores of the passage that each link is in. Elsewhere, half the page's worth."""
        scores = np.zeros((len(places), 1 + len(self._subtopics)), np.float32)
        scores[:, 0] = worth_of(page) / 2
        passage_of = places // _STEP
        passages = np.unique(passage_of[places >= 0])[:_MAX_PASSAGES]
        if len(passages):
            texts = [
                page.text[max(0, n - 1) * _STEP + _STEP // 4 : (n + 2) * _STEP] for n in passages
            ]
            scored = np.column_stack(self._classifier.score_texts(texts))
            read = (places >= 0) & (passage_of <= passages[-1])
            scores[read] = scored[np.searchsorted(passages, passage_of[read])]
        return scores


def _places(text: str, links: Sequence[Outlink]) -> list[int]:
    """Where each anchor stands in the main text, or -1. Links come in the document's order."""
    places, last = [], 0
    for link in links:
        place = -1
        if len(link.anchor) >= _SHORTEST_FINDABLE:
            place = text.find(link.anchor, last)
            if place < 0:
                place = text.find(link.anchor, 0, last)
            last = place + 1 if place >= 0 else last
        places.append(place)
    return places

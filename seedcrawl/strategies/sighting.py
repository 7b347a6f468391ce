"""What one page says about each of its links."""

from collections.abc import Sequence

import numpy as np

from seedcrawl.pages.page import Outlink, Page
from seedcrawl.strategies.base import label_of, path_words, worth_of
from seedcrawl.strategies.evidence import LABEL_LENGTH, WIDTH, Cell, Evidence, Table
from seedcrawl.strategies.tallies import folder_of
from seedcrawl.topics.classifier import Classifier

# A page that is barely on topic mostly links away from it.
_SURELY_ON_TOPIC = 0.65
_STEP = 80
_MAX_PASSAGES = 32
_SEARCHED_TEXT = 30_000
_SHORTEST_FINDABLE = 4
_NEIGHBOURHOOD = np.array([1, 2, 3, 0, 3, 2, 1], np.float32) / 12
_REMEMBERED_TEXTS = 30_000


class Sighter:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._subtopics = {name: index for index, name in enumerate(classifier.topic.subtopics)}
        # A row for each text: its relevance, and its score for each sub-topic.
        self._scores: dict[str, Table] = {}

    def sight(
        self, page: Page, links: Sequence[Outlink], outcomes: Table, is_new: Sequence[bool]
    ) -> Evidence:
        """A row for each link not yet fetched, whose outcome is NaN. The others' is 0 or 1."""
        waiting = np.flatnonzero(np.isnan(outcomes)).tolist()
        open_links = [links[index] for index in waiting]
        labels = [label_of(link)[:LABEL_LENGTH] for link in open_links]
        places = _places(page.text[:_SEARCHED_TEXT], open_links)
        passages = _passages(page.text, places)
        new = [row for row, index in enumerate(waiting) if is_new[index]]
        paths = [path_words(open_links[row].url)[-LABEL_LENGTH:] for row in new]
        scores = self._score([*labels, *passages.values(), *paths])
        anchors, around, of_paths = np.split(scores, [len(labels), len(scores) - len(paths)])

        worth = worth_of(page)
        context = np.zeros_like(anchors)
        context[:, 0] = worth / 2
        context[list(passages)] = around
        rows = np.zeros((len(waiting), WIDTH), np.float32)
        rows[:, Cell.ON_TOPIC_PARENTS if worth >= _SURELY_ON_TOPIC else Cell.OFF_TOPIC_PARENTS] = 1
        rows[:, Cell.PARENT_WORTH] = worth
        rows[:, Cell.ANCHOR] = anchors[:, 0]
        rows[:, Cell.CONTEXT] = context[:, 0]
        rows[:, Cell.IN_TEXT] = [place >= 0 for place in places]
        rows[:, Cell.FOLDER] = [folder_of(link.url) for link in open_links]
        rows[new, Cell.URL] = of_paths[:, 0]

        # A hub is a page whose other links proved, or promise, to be on topic.
        promise = outcomes.copy()
        promise[waiting] = anchors[:, 0]
        rows[:, Cell.HUB] = mean = promise.mean()
        nearby = np.convolve(promise - mean, _NEIGHBOURHOOD)[len(_NEIGHBOURHOOD) // 2 :]
        rows[:, Cell.NEIGHBOURS] = mean + nearby[waiting]

        if self._subtopics:
            votes = anchors[:, 1:] + context[:, 1:] / 2
            if page.subtopics:
                votes[:, self._subtopics[page.subtopics[0]]] += 0.2
            rows[:, Cell.SUBTOPIC] = votes.argmax(axis=1)
            rows[:, Cell.SUBTOPIC_STRENGTH] = votes.max(axis=1)
        return Evidence(rows, labels)

    def _score(self, texts: list[str]) -> Table:
        if len(self._scores) > _REMEMBERED_TEXTS:
            self._scores.clear()
        if new := list({text: None for text in texts if text not in self._scores}):
            rows = np.column_stack(self._classifier.score_texts(new))
            self._scores.update(zip(new, rows, strict=True))
        return np.array([self._scores[text] for text in texts], np.float32)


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


def _passages(text: str, places: Sequence[int]) -> dict[int, str]:
    """The text around the first places, by their index. Near ones share a passage."""
    steps = sorted({place // _STEP for place in places if place >= 0})[:_MAX_PASSAGES]
    texts = {n: text[max(0, n * _STEP - 3 * _STEP // 4) : (n + 2) * _STEP] for n in steps}
    return {
        row: texts[step] for row, place in enumerate(places) if (step := place // _STEP) in texts
    }

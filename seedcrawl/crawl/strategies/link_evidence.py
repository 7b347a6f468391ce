"""Works out what the ``learning`` strategy knows about a link.

``LinkReader`` reads the page that has the link. ``Tallies`` and ``Nearness`` add what the crawl has
learned so far.
"""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from seedcrawl.analysis.topics.classifier import Classifier
from seedcrawl.analysis.topics.subjects import scheme
from seedcrawl.analysis.topics.vectors import WordVectors, unit_rows
from seedcrawl.core.page import Outlink, Page
from seedcrawl.crawl.strategies.strategy import label_of, path_words, worth_of
from seedcrawl.storage.evidence import HUBS, WIDTH, Cell, Evidence, Table

_FOLDER_SLOTS = 1 << 14
_RECENT_PAGES = 1 << 12
# A page's number must be exact as a 32-bit float.
_PAGE_NUMBERS = 1 << 24

_LEAD_CHARACTERS = 250
_FEW_PAGES = 3
_SHRINKAGE = 0.003
_RIDGE = 2.0
_USUAL_OUTCOME = 0.35
_BACKGROUND_MEMORY = 0.8
_SCORES = 5

# A page that is barely on topic mostly links away from it.
_SURELY_ON_TOPIC = 0.65
_STEP = 80
_MAX_PASSAGES = 32
_SEARCHED_TEXT = 30_000
_SHORTEST_FINDABLE = 4
_NEIGHBOURHOOD = np.array([1, 2, 3, 0, 3, 2, 1], np.float32) / 12
_LABEL_LENGTH = 60
_MOST_SUBTOPICS = 1 << 12

Hints = Mapping[str, tuple[int, int, float]]


def _folder_slot(url: str) -> int:
    """Returns the slot of the URL's host and first folder."""
    _, _, host, first, *deeper = url.partition("?")[0].split("/", 4)
    return zlib.crc32(f"{host}/{first if deeper else ''}".encode()) % _FOLDER_SLOTS


class Tallies:
    """Counts what became of the links of each recent page, and of those into each folder.

    Both are bounded. A hub's credit grows as its links prove on topic, which lifts those still
    queued.
    """

    def __init__(self, stored: dict[str, NDArray[np.float32]]) -> None:
        # Pages fetched and pages on topic.
        self._folders = stored.get("folders", np.zeros((2, _FOLDER_SLOTS), np.float32))
        # The page's number, its links, and those that proved on topic.
        self._hubs = stored.get("hubs", np.zeros((3, _RECENT_PAGES), np.float32))

    def state(self) -> dict[str, NDArray[np.float32]]:
        return {"folders": self._folders, "hubs": self._hubs}

    def add_hub(self, page_count: int, links: int, on_topic: float) -> int:
        """Adds a page, and returns the number that its links know it by, which is never 0."""
        number = page_count % (_PAGE_NUMBERS - 1) + 1
        self._hubs[:, number % _RECENT_PAGES] = (number, links, on_topic)
        return number

    def learn(self, cells: Table, outcome: float) -> None:
        self._folders[:, int(cells[0, Cell.FOLDER])] += (1, outcome >= 0.5)
        slots, recent = self._hub_slots(cells)
        self._hubs[2, slots[recent]] += outcome

    def score(self, cells: Table) -> Table:
        """Returns for each link its folder's record, and that of the pages which have it."""
        pages, on_topic = self._folders[:, cells[:, Cell.FOLDER].astype(np.intp)]
        slots, recent = self._hub_slots(cells)
        proven = recent * self._hubs[2, slots] / (self._hubs[1, slots] + 5)
        return np.column_stack(
            [(2 * on_topic - pages) / (pages + 8), np.linalg.norm(proven, axis=1)]
        )

    def _hub_slots(self, cells: Table) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        numbers = cells[:, HUBS]
        slots = numbers.astype(np.intp) % _RECENT_PAGES
        return slots, (numbers > 0) & (self._hubs[0, slots] == numbers)


class Nearness:
    """Scores anchors by how near they are to the pages that proved on topic. It comes to know names
    that the topic's phrases don't. Without a model every score is 0.

    An anchor gets five scores: toward on-topic pages and away from off-topic ones; the same with
    what is common in the queue's anchors discounted; a regression from the pages' titles and leads
    to their outcomes; its nearness to subjects in general; and the rarity of its rarest word.
    """

    def __init__(self, vectors: WordVectors | None, stored: dict[str, Table]) -> None:
        self._vectors = vectors
        size = vectors.embed([""]).shape[1] if vectors else 1
        subjects = vectors.embed(scheme().names) if vectors else np.zeros((1, size), np.float32)
        self._any_subject = unit_rows(subjects.sum(axis=0, keepdims=True))[0]
        shapes = {
            "sums": (2, 2, size),  # By verdict, off or on topic, and by part, title or lead.
            "pages": (2,),
            "page gram": (size, size),
            "moments": (size,),
        }
        self._learnt = {
            k: stored.get(k, np.zeros(shape, np.float32)) for k, shape in shapes.items()
        }
        self._unread: list[tuple[str, str, bool, float]] = []
        self._spread = np.zeros((size, size), np.float32)
        self._centre = np.zeros(size, np.float32)
        self._background = 0.0
        self.refit([])

    def state(self) -> dict[str, Table]:
        self._read_pages()
        return self._learnt

    def learn(self, page: Page, outcome: float) -> None:
        if self._vectors:
            lead = f"{page.title} {page.text[:_LEAD_CHARACTERS]}"
            self._unread.append((page.title, lead, page.kept, outcome))

    def refit(self, sampled_labels: Sequence[str]) -> None:
        """Fits the scores again. ``sampled_labels`` are anchors drawn at random from the queue."""
        self._read_pages()
        mean, covariance = self._read_background(sampled_labels)
        sums, pages, gram, moments = self._learnt.values()
        identity = np.eye(len(mean), dtype=np.float32)
        off_topic, on_topic = sums[:, 1] / (pages + _FEW_PAGES)[:, None]
        contrast = (sums[1] - sums[0] / 2).sum(axis=0) / (2 * pages[1] + 1)
        distinct = np.linalg.solve(covariance + _SHRINKAGE * identity, contrast - mean)
        regression = np.linalg.solve(gram + _RIDGE * identity, moments)
        directions = unit_rows(np.array([on_topic - off_topic, distinct]))
        self._directions = np.vstack([directions, regression, self._any_subject]).T
        self._offset = mean @ directions[1]

    def score(self, labels: Sequence[str]) -> Table:
        vectors = self._vectors
        if vectors is None or not labels:
            return np.zeros((len(labels), _SCORES), np.float32)
        anchors, _, rarities = vectors.embed_short(labels)
        rows: Table = np.column_stack([anchors @ self._directions, rarities])
        rows[:, 1] -= self._offset
        return rows

    def _read_pages(self) -> None:
        if not (self._vectors and self._unread):
            return
        titles, leads, verdicts, outcomes = zip(*self._unread, strict=True)
        self._unread = []
        parts = np.stack([self._vectors.embed(titles), self._vectors.embed(leads)], axis=1)
        sides, rows = np.array(verdicts, np.intp), parts.reshape(-1, parts.shape[2])
        np.add.at(self._learnt["sums"], sides, parts)
        np.add.at(self._learnt["pages"], sides, 1)
        self._learnt["page gram"] += rows.T @ rows
        self._learnt["moments"] += (np.repeat(outcomes, 2) - _USUAL_OUTCOME) @ rows

    def _read_background(self, labels: Sequence[str]) -> tuple[Table, Table]:
        """Returns the mean and covariance of the queue's anchors."""
        if self._vectors:
            anchors = self._vectors.embed_short(labels).vectors
            self._spread = _BACKGROUND_MEMORY * self._spread + anchors.T @ anchors
            self._centre = _BACKGROUND_MEMORY * self._centre + anchors.sum(axis=0)
            self._background = _BACKGROUND_MEMORY * self._background + len(anchors)
        weight = max(self._background, 1.0)
        mean = self._centre / weight
        return mean, self._spread / weight - np.outer(mean, mean)


class LinkReader:
    """Reads what a page says about its links: their anchors, context and neighbours."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._subtopics = {name: index for index, name in enumerate(classifier.topic.subtopics)}
        # Evidence outlives a change of sub-topics, so their numbers depend on all their names.
        names = zlib.crc32(ascii(list(self._subtopics)).encode())
        self._first_subtopic = (1 + names % (_MOST_SUBTOPICS - 1)) * _MOST_SUBTOPICS

    def evidence_of(self, page: Page, links: Sequence[Outlink], outcomes: Table) -> Evidence:
        """Returns a row for each link not yet fetched, whose outcome is NaN and not 0 or 1."""
        waiting = np.flatnonzero(np.isnan(outcomes)).tolist()
        open_links = [links[index] for index in waiting]
        labels = list(map(_label, open_links))
        hints = self._hints(page, open_links)
        places, folders, paths = zip(*[hints[link.url] for link in open_links], strict=True)
        passages = _passages(page.text, places)
        anchors, around = np.split(self._score([*labels, *passages.values()]), [len(labels)])

        worth = worth_of(page)
        context = np.zeros_like(anchors)
        context[:, 0] = worth / 2
        context[list(passages)] = around
        rows = np.zeros((len(waiting), WIDTH), np.float32)
        rows[:, Cell.ON_TOPIC_PARENTS if worth >= _SURELY_ON_TOPIC else Cell.OFF_TOPIC_PARENTS] = 1
        rows[:, Cell.PARENT_WORTH] = worth
        rows[:, Cell.ANCHOR] = anchors[:, 0]
        rows[:, Cell.CONTEXT] = context[:, 0]
        rows[:, Cell.IN_TEXT] = np.array(places) >= 0
        rows[:, Cell.FOLDER] = folders
        rows[:, Cell.URL] = paths

        # A hub is a page whose other links proved, or promise, to be on topic.
        promise = outcomes.copy()
        promise[waiting] = anchors[:, 0]
        rows[:, Cell.HUB] = mean = promise.mean()
        nearby = np.convolve(promise - mean, _NEIGHBOURHOOD)[len(_NEIGHBOURHOOD) // 2 :]
        rows[:, Cell.NEIGHBOURS] = mean + nearby[waiting]

        if self._subtopics:
            votes = anchors[:, 1:] + context[:, 1:] / 2
            if page.subtopics and page.subtopics[0] in self._subtopics:
                votes[:, self._subtopics[page.subtopics[0]]] += 0.2
            rows[:, Cell.SUBTOPIC] = self._first_subtopic + votes.argmax(axis=1)
            rows[:, Cell.SUBTOPIC_STRENGTH] = votes.max(axis=1)
        return Evidence(rows, labels)

    def subtopics_of(self, evidence: Evidence) -> NDArray[np.intp]:
        """Returns each link's sub-topic. One seen under other sub-topics goes by its anchor."""
        if not self._subtopics:
            return np.zeros(len(evidence.labels), np.intp)
        found = evidence.cells[:, Cell.SUBTOPIC].astype(np.intp) - self._first_subtopic
        if stale := np.flatnonzero((found < 0) | (found >= len(self._subtopics))).tolist():
            found[stale] = self._score([evidence.labels[i] for i in stale])[:, 1:].argmax(axis=1)
        return found

    def _hints(self, page: Page, links: Sequence[Outlink]) -> Hints:
        """Returns the pool's hints if they hold, and else makes them."""
        measured = page.measured
        judged_by = measured.examination and measured.examination.fingerprint
        if judged_by == self._classifier.fingerprint and all(
            link.url in measured.hints for link in links
        ):
            return measured.hints
        return hints_for(page, links, self._classifier)

    def _score(self, texts: list[str]) -> Table:
        """Returns a row for each text: its relevance, and its score for each sub-topic."""
        return np.column_stack(self._classifier.score_texts(texts))


def hints_for(page: Page, links: Sequence[Outlink], classifier: Classifier) -> Hints:
    """Returns the part of the links' evidence that any process can work out."""
    urls = [link.url for link in links]
    paths = [path_words(url)[-_LABEL_LENGTH:] for url in urls]
    places = _places(page.text[:_SEARCHED_TEXT], links)
    scores = classifier.score_texts(paths).relevance.tolist()
    return dict(zip(urls, zip(places, map(_folder_slot, urls), scores, strict=True), strict=True))


def texts_to_score(page: Page, links: Sequence[Outlink], hints: Hints) -> list[str]:
    """Returns the texts that ``LinkReader`` will score, if all these links are new."""
    passages = _passages(page.text, [hints[link.url][0] for link in links])
    return [*map(_label, links), *passages.values()]


def _label(link: Outlink) -> str:
    return label_of(link)[:_LABEL_LENGTH]


def _places(text: str, links: Sequence[Outlink]) -> list[int]:
    """Returns where each anchor stands in the text, or -1. Links come in the document's order."""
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
    """Returns the text around the first places, by their index. Near ones share a passage."""
    steps = sorted({place // _STEP for place in places if place >= 0})[:_MAX_PASSAGES]
    texts = {n: text[max(0, n * _STEP - 3 * _STEP // 4) : (n + 2) * _STEP] for n in steps}
    return {
        row: texts[step] for row, place in enumerate(places) if (step := place // _STEP) in texts
    }

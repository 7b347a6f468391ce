"""Chooses the pages that a review asks about: those that teach most, and some random kept ones."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from seedcrawl.analysis.topics.examination import evidence_in
from seedcrawl.core.page import Status
from seedcrawl.crawl.labels.labelling import Judging
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.precision import Sample, draw_sample, stored_samples
from seedcrawl.storage.verdicts import JudgedPage, judged_among, least_certain, random_judged

_RANDOM_EVERY = 4
_SMALLEST_SAMPLE = 5
# The random pages stand for the collection, and have those that answers make doubtful.
_RANDOM_PAGES, _DOUBTFUL_PAGES = 3000, 2000
_ASKED_ABOUT = (Status.KEPT, Status.OFF_TOPIC)
_OPENING_CHARACTERS = 400

Answers = Mapping[int, bool | None]
"""Whether each page is on topic, by its id. None stands for a skipped page."""


class Questions:
    """Chooses pages by their ids, among those of its ``pages`` that have no label.

    Those are a few thousand, however large the collection. ``examined`` gives them their evidence.
    """

    def __init__(
        self,
        collection: Collection,
        judging: Judging,
        examined: Callable[[list[JudgedPage]], list[JudgedPage]],
        count: int,
        *,
        only_random: bool,
    ) -> None:
        assert judging.classifier is not None
        self._classifier, self._only_random = judging.classifier, only_random
        wanted = sum(map(self._is_random, range(count)))
        self._sample = _sample_to_use(collection, wanted)
        db, ids = collection.db, self._sample.pages
        if not only_random:
            ids = [*ids, *random_judged(db, _RANDOM_PAGES), *least_certain(db, _DOUBTFUL_PAGES)]
        found = [it for it in judged_among(db, ids) if it.verdict.status in _ASKED_ABOUT]
        self.pages = {it.id: it for it in examined(found)}
        evidence = {
            it.id: evidence_in(it.examination) for it in self.pages.values() if it.examination
        }
        self._ids, self._evidence = list(evidence), list(evidence.values())
        self._rows = {it: row for row, it in enumerate(self._ids) if it not in judging.labels}
        self._random = [page_id for page_id in self._sample.pages if page_id in self._rows]
        self._sampled = set(self._random[:wanted])

    def choose(self, answers: Answers, count: int) -> list[int]:
        """Returns up to so many pages to ask about next."""
        turns = [self._is_random(turn) for turn in range(len(answers), len(answers) + count)]
        random = [page_id for page_id in self._random if page_id not in answers]
        self._sampled.update(random[: sum(turns)])  # Skips make a review, and its sample, longer.
        random = [page_id for page_id in random if page_id in self._sampled]
        teaching = self._most_teaching(answers, count - min(len(random), sum(turns)))
        sources = ((random or teaching) if turn else (teaching or random) for turn in turns)
        return [source.pop(0) for source in sources if source]

    def is_sampled(self, page_id: int) -> bool:
        return page_id in self._sampled

    def sample(self, asked: Iterable[int], offered: Iterable[int] = ()) -> Sample:
        """Returns the sample, once some pages were answered or skipped and others printed."""
        sample = self._sample.reaching(self._sampled.intersection(asked))
        return replace(sample, offered=[it for it in offered if it in self._sampled])

    def _is_random(self, turn: int) -> bool:
        return self._only_random or turn % _RANDOM_EVERY == 1

    def _most_teaching(self, answers: Answers, count: int) -> list[int]:
        taken = {*answers, *self._sampled}
        among = [row for page_id, row in self._rows.items() if page_id not in taken]
        if self._only_random or not (among and count):
            return []
        given = {self._rows[it]: said for it, said in answers.items() if said is not None}
        best = self._classifier.questions(self._evidence, given, count, among)
        return [self._ids[row] for row in best]


def opening_of(title: str, text: str) -> str:
    """Returns the start of a page's text on one line, without a heading that repeats its title."""
    heading, _, rest = text.partition("\n")
    body = rest if rest and heading.strip() in title else text
    line = " ".join(body[: 4 * _OPENING_CHARACTERS].split())
    return line if len(line) <= _OPENING_CHARACTERS else f"{line[:_OPENING_CHARACTERS].rstrip()}…"


def _sample_to_use(collection: Collection, wanted: int) -> Sample:
    """Returns the last sample if the same pages are kept, and else a new one.

    Reviews that are too short for an estimate of their own also add to one sample.
    """
    for sample in stored_samples(collection)[:1]:
        is_begun = 0 < sample.asked < min(_SMALLEST_SAMPLE, len(sample.pages))
        if sample.is_current(collection) or (is_begun and wanted < _SMALLEST_SAMPLE):
            return sample
    return draw_sample(collection)

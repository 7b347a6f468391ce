"""Gathers the evidence of a collection's pages, and examines those that have none."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from seedcrawl.analysis.topics.classifier import Classifier, Judgement
from seedcrawl.analysis.topics.examination import evidence_in, examine
from seedcrawl.analysis.weighting import ScopeScreen
from seedcrawl.core.config.config import Config
from seedcrawl.core.page import Examination, Page, Status
from seedcrawl.crawl.labels.labelling import from_any_folder
from seedcrawl.crawl.reading import page_reader, read_again
from seedcrawl.extract.safe_reader import SafeReader
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.labels import Judge, Label, judges_by_seq
from seedcrawl.storage.maintenance.check import UNREADABLE
from seedcrawl.storage.verdicts import EVERY_SEQ, JudgedPage, judged_pages

OnProgress = Callable[[int, int], None]

_JUDGED_AT_A_TIME = 2000


def ignore_progress(done: int, total: int) -> None:
    """Shows nothing."""


def pages_to_judge(
    collection: Collection, labels: Mapping[int, Label], seqs: range = EVERY_SEQ
) -> Iterator[JudgedPage]:
    """Yields the pages whose verdicts the topic decides. Spam is one only if labelled on topic."""
    for page in judged_pages(collection.db, seqs):
        label = labels.get(page.id)
        if page.verdict.status is not Status.SPAM or (label and label.on_topic):
            yield page


def is_examined(page: JudgedPage, classifier: Classifier) -> bool:
    """Whether the page has evidence that holds for this classifier."""
    return page.examination is not None and page.examination.fingerprint == classifier.fingerprint


def learn_from(pages: Iterable[JudgedPage], classifier: Classifier) -> None:
    """Has the classifier judge every page from now on in the light of these."""
    classifier.learn(evidence_in(page.examination) for page in pages if page.examination)


def judgements_of(pages: Sequence[JudgedPage], classifier: Classifier) -> dict[int, Judgement]:
    """Returns the classifier's judgements of examined pages, by their ids."""
    judgements: dict[int, Judgement] = {}
    for start in range(0, len(pages), _JUDGED_AT_A_TIME):
        batch = pages[start : start + _JUDGED_AT_A_TIME]
        evidence = {page.id: evidence_in(page.examination) for page in batch if page.examination}
        judged = classifier.judge_each(list(evidence.values()), threshold=0)
        judgements.update(zip(evidence, judged, strict=True))
    return judgements


class Examiner:
    """Examines stored pages that have no evidence for a classifier, from their stored text."""

    def __init__(self, collection: Collection, classifier: Classifier, config: Config) -> None:
        self._pages = collection.pages
        self._classifier = classifier
        self._config = config
        self._judges = judges_by_seq(collection)
        self._seqs = list(self._judges)
        self.alike = {seq for seq, judge in self._judges.items() if _is_like(judge, classifier)}
        """The judges, by seq, that had the classifier's model and phrases."""

    def was_judged_alike(self, page: JudgedPage) -> bool:
        """Whether the page was judged with the classifier's model and phrases."""
        return self._judge_seq(page) in self.alike

    def complete(
        self, pages: Sequence[JudgedPage], on_progress: OnProgress = ignore_progress
    ) -> list[JudgedPage]:
        """Returns the pages, all with evidence. A damaged one is left out, for ``check``."""
        lacking = [page for page in pages if not is_examined(page, self._classifier)]
        examined = {}
        for done, page in enumerate(lacking, 1):
            with suppress(*UNREADABLE):
                examined[page.id] = self._examine(page)
            on_progress(done, len(lacking))
        return [
            page._replace(examination=examined[page.id]) if page.id in examined else page
            for page in pages
            if page.id in examined or is_examined(page, self._classifier)
        ]

    def _examine(self, page: JudgedPage) -> Examination:
        stored = self._pages.load(page.id) or Page(url=page.url, job_id=page.id)
        if earlier := page.examination:
            stored.examination, stored.reason = earlier, earlier.remark
            found = examine(self._classifier, stored, earlier.threshold)
            return replace(found, scope=earlier.scope)
        judge = self._judges.get(self._judge_seq(page))
        threshold = judge.threshold if judge else self._config.relevance_threshold
        stored.reason = page.verdict.reason if page.verdict.status is Status.KEPT else None
        found = examine(self._classifier, stored, threshold)
        if not (scope := self._config.scope).weighs_pages:
            return found
        stored.fetch = self._pages.fetch(page.id)
        # These are told from the markup, and collections before format 4 lack the genre.
        if scope.locations or scope.genres:
            stored = SafeReader(page_reader(self._config)).reread(read_again, stored) or stored
        return replace(found, scope=ScopeScreen(scope, threshold).fit(stored))

    def _judge_seq(self, page: JudgedPage) -> int:
        place = bisect_left(self._seqs, page.seq)
        return self._seqs[place - 1] if place else -1


def _is_like(judge: Judge, classifier: Classifier) -> bool:
    ours, theirs = classifier.topic, judge.topic
    return (
        theirs is not None
        and judge.model == from_any_folder(classifier.name)
        and (theirs.phrases, theirs.exclude) == (ours.phrases, ours.exclude)
    )

"""Works out ahead, in the pool, what the pipelines will ask of a page's own content.

The pipelines still decide. They measure a page themselves if it comes without measures, or if a
user's pipeline has edited it.
"""

import logging
from dataclasses import replace
from functools import cached_property
from typing import Any

from seedcrawl.analysis.duplicates import normalised, salted, shingles_of, signature_of
from seedcrawl.analysis.spam.checks import stuffing_reason
from seedcrawl.analysis.topics.classifier import Classifier, load_classifier
from seedcrawl.analysis.topics.examination import evidence_in, examine
from seedcrawl.analysis.topics.vectors import REMEMBERED_TEXTS, load_vectors
from seedcrawl.core.logistic import expit
from seedcrawl.core.page import LinkNotes, Measures, Page, Stuffed
from seedcrawl.core.urls import remember_ids, site_of, url_id
from seedcrawl.core.words import word_hashes
from seedcrawl.crawl.links import Reachable, onward_of
from seedcrawl.crawl.strategies.link_evidence import hints_for, texts_to_score
from seedcrawl.extract.main_text.scoring import shipped_model
from seedcrawl.storage.pages import compressed

logger = logging.getLogger(__name__)

# The collection and the labels seldom lift a page from below this share of the threshold.
_WORTH_SIGNING = 0.5
# Each takes 1.5 KB, and many pages may wait for the main process.
_MOST_ROWS = 500


class Measurer:
    """Measures pages with a run's classifier. A copy that was pickled loads the same model.

    ``scored`` tells the links whose anchors, paths and passages the strategy will score, if any.
    """

    def __init__(
        self, classifier: Classifier | None, threshold: float, *, scored: Reachable | None = None
    ) -> None:
        self._scored = scored
        self._sent: set[str] = set()
        self._threshold = threshold
        self._topic = classifier.topic if classifier else None
        self._model = classifier.name if classifier and classifier.vectors else None
        self.classifier = classifier

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "classifier"}

    @cached_property
    def classifier(self) -> Classifier | None:
        if self._topic is None:
            return None
        return load_classifier(self._topic, load_vectors(self._model) if self._model else None)

    def warm_up(self) -> None:
        """Loads the tables and libraries that the first page would, for all processes to share."""
        site_of("example.org")
        shipped_model()
        signature_of(word_hashes("word"))
        if self.classifier:
            self.classifier.examine("", " ".join(self.classifier.topic.phrases[:5]))

    def measure(self, page: Page, topic_words: frozenset[str] | None) -> None:
        """Gives a kept page its measures. ``topic_words`` is None if spam is not looked for."""
        try:
            page.measures = self._measures(page, topic_words)
            page.measures, page.link_notes = self._with_links(page.measures, page)
        except Exception:
            # The pipeline will meet the same error, and deal with it.
            logger.debug("Could not measure %s", page.url, exc_info=True)

    def take_link_notes(self, page: Page) -> None:
        """Has this process remember what another one worked out for the page's links."""
        if notes := page.link_notes:
            page.link_notes = None
            remember_ids(notes.ids)
            if self.classifier and self.classifier.vectors and notes.rows is not None:
                self.classifier.vectors.remember(notes.texts, notes.rows)

    def _with_links(self, measures: Measures, page: Page) -> tuple[Measures, LinkNotes]:
        onward = onward_of(page, page.depth)
        measures = replace(measures, onward=onward)
        notes = LinkNotes({link.url: url_id(link.url) for link in onward.links}, [], None)
        if not (self._scored and self.classifier and (links := self._scored.among(onward.links))):
            return measures, notes
        measures = replace(measures, hints=hints_for(page, links, self.classifier))
        if vectors := self.classifier.vectors:
            new = self._unsent(texts_to_score(page, links[:_MOST_ROWS], measures.hints))
            notes = notes._replace(texts=new, rows=vectors.rows_of(new))
        return measures, notes

    def _unsent(self, texts: list[str]) -> list[str]:
        """Leaves out the texts that the main process still knows, such as a site's menus."""
        if len(self._sent) > REMEMBERED_TEXTS:
            self._sent.clear()
        new = list({text: None for text in texts if text not in self._sent})
        self._sent.update(new)
        return new

    def _measures(self, page: Page, topic_words: frozenset[str] | None) -> Measures:
        words = word_hashes(page.text)
        measures = Measures(basis=page.measured_content(), words=words)
        if page.fetch:
            measures = replace(measures, compressed_body=compressed(page.fetch.body))
        if topic_words is not None:
            measures = replace(measures, stuffed=Stuffed(stuffing_reason(page, topic_words)))
        if self.classifier:
            examination = examine(self.classifier, page, self._threshold)
            measures = replace(measures, examination=examination)
            if expit(evidence_in(examination).log_odds) < _WORTH_SIGNING * self._threshold:
                return measures
        text = normalised(page.text)
        compared = words if text == page.text else word_hashes(text)
        shingles = shingles_of(salted(compared, page.unread_prose))
        signature = signature_of(shingles) if len(shingles) else None
        return replace(measures, shingles=shingles, signature=signature)

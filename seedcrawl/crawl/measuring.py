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
from seedcrawl.analysis.topics.vectors import load_vectors
from seedcrawl.core.logistic import expit
from seedcrawl.core.page import Measures, Page, Stuffed
from seedcrawl.core.urls import site_of
from seedcrawl.core.words import word_hashes

logger = logging.getLogger(__name__)

# The collection and the labels seldom lift a page from below this share of the threshold.
_WORTH_SIGNING = 0.5


class Measurer:
    """Measures pages with a run's classifier. A copy that was pickled loads the same model."""

    def __init__(self, classifier: Classifier | None, threshold: float) -> None:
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
        """Loads the tables and libraries that the first page would."""
        site_of("example.org")
        signature_of(word_hashes("word"))
        if self.classifier:
            self.classifier.examine("", " ".join(self.classifier.topic.phrases[:5]))

    def measure(self, page: Page, topic_words: frozenset[str] | None) -> None:
        """Gives a kept page its measures. ``topic_words`` is None if spam is not looked for."""
        try:
            page.measures = self._measures(page, topic_words)
        except Exception:
            # The pipeline will meet the same error, and deal with it.
            logger.debug("Could not measure %s", page.url, exc_info=True)

    def _measures(self, page: Page, topic_words: frozenset[str] | None) -> Measures:
        words = word_hashes(page.text)
        measures = Measures(basis=page.measured_content(), words=words)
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

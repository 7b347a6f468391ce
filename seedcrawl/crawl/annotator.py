"""Judges a page as the pipelines do, also outside Scrapy for commands on stored pages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from seedcrawl.analysis.dispersion import Dispersion
from seedcrawl.analysis.duplicates import DuplicateIndex, Original, Signature, normalised_words
from seedcrawl.analysis.hubs import is_hub
from seedcrawl.analysis.spam.checks import SpamScreen
from seedcrawl.analysis.topics.classifier import Classifier, Judgement
from seedcrawl.analysis.topics.corrections import excluded_word
from seedcrawl.analysis.topics.examination import evidence_in, examine, with_vector
from seedcrawl.analysis.topics.verdicts import Verdict, by_judgement, by_label
from seedcrawl.analysis.weighting import ScopeScreen
from seedcrawl.core.config.config import Config
from seedcrawl.core.page import Page, Status
from seedcrawl.core.urls import url_id
from seedcrawl.core.words import word_hashes
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.labels import Label


@dataclass(frozen=True, kw_only=True)
class Annotator:
    """Calls what the pipelines call, in their order. A step whose part is None is left out."""

    classifier: Classifier | None
    relevance_threshold: float
    labels: Mapping[int, Label] = field(default_factory=dict)
    screens: Sequence[Callable[[Page], Page] | None] = ()
    duplicates: DuplicateIndex | None = None
    dispersion: Dispersion | None = None

    def annotate(self, page: Page) -> Page:
        self.classify(page)
        for screen in self.screens:
            if screen and page.status in (Status.KEPT, Status.OFF_TOPIC):
                screen(page)
        # A revisited page is compared and measured as it is stored, once its earlier text has gone.
        if page.kept and self.duplicates and not page.is_revisit:
            deduplicate(page, self.duplicates)
        if page.kept and self.dispersion and not page.is_revisit:
            page.hashed_words = word_hashes(page.text)
            self.dispersion.add(page.hashed_words)
        return page

    def classify(self, page: Page) -> Page:
        """Gives the page its relevance and sub-topics, and rejects it if it is off topic."""
        label, classifier = self.labels.get(url_id(page.url)), self.classifier
        # The cloaking check comes before the pipelines, and a label may overrule it.
        if label and label.on_topic and page.status is Status.SPAM:
            page.status, page.reason = Status.KEPT, None
        if not page.kept:
            return page
        judgement = self._judge(page, classifier) if classifier else Judgement(1.0, ())
        if label:
            page.labelled_on_topic = label.on_topic
            verdict = by_label(
                judgement, classifier, on_topic=label.on_topic, subtopic=label.subtopic
            )
        elif classifier:
            word = judgement.relevance == 0 and excluded_word(classifier, page.title, page.text)
            verdict = by_judgement(
                judgement, self.relevance_threshold, is_hub=is_hub(page), excluded_word=word or None
            )
            if verdict.relevance != (in_full := round(judgement.relevance, 3)):
                page.weight = in_full  # A hub ranks below content, but its links do not.
        else:
            # A crawl without a topic wants every page.
            verdict = Verdict(Status.KEPT, None, 1.0)
        page.relevance, page.subtopics = verdict.relevance, verdict.subtopics
        if verdict.reason:
            page.reject(verdict.status, verdict.reason)
        elif classifier and page.examination:
            page.examination = with_vector(page.examination, classifier, page)
        return page

    def _judge(self, page: Page, classifier: Classifier) -> Judgement:
        page.examination = page.examination or page.measured.examination
        page.examination = examine(classifier, page, self.relevance_threshold)
        return classifier.judge(evidence_in(page.examination), threshold=0)


def deduplicate(page: Page, index: DuplicateIndex) -> None:
    """Rejects the page as a duplicate, or gives it its signature. The caller settles the claim."""
    words = normalised_words(page.text, page.unread_prose)
    apply_claim(page, index.claim(url_id(page.url), words))


def apply_claim(page: Page, claim: Original | Signature | None) -> Page:
    """Marks the page as a duplicate of the original, or gives it the signature."""
    if isinstance(claim, Original):
        page.duplicate_of = claim.page_id
        return page.reject(Status.DUPLICATE, claim.reason)
    page.signature = claim
    return page


class Screens(NamedTuple):
    """The checks for spam and scope. Each is None if the settings turn it off."""

    spam: SpamScreen | None = None
    scope: ScopeScreen | None = None


def build_screens(config: Config, collection: Collection) -> Screens:
    def phrases() -> Sequence[str]:
        """A new collection is given its topic after the screens are built."""
        topic = collection.topic
        return topic.phrases if topic else ()

    scope = config.scope
    return Screens(
        spam=SpamScreen(phrases) if config.spam_filter else None,
        scope=ScopeScreen(scope, config.relevance_threshold) if scope.weighs_pages else None,
    )

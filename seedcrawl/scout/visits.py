"""What a bee learns from a page: its links, scored for each sub-topic."""

from collections import Counter
from dataclasses import dataclass

from seedcrawl.pages.page import Page
from seedcrawl.scout.seedrel import ScoredLink
from seedcrawl.strategies.base import label_of
from seedcrawl.topics.classifier import RELEVANCE_THRESHOLD, Classifier
from seedcrawl.urls import host_of, site_of

WHOLE_TOPIC = ""
"""The one population of a topic that has no sub-topics."""


@dataclass(frozen=True)
class Visit:
    url: str
    relevance: float
    links: dict[str, list[ScoredLink]]

    def on_topic_links(self, subtopic: str) -> list[ScoredLink]:
        return [link for link in self.links[subtopic] if link.similarity >= RELEVANCE_THRESHOLD]

    def fitness(self, subtopic: str) -> float:
        """The page's relevance times its links' similarities. A site's nth link counts 1/n.

        SeedRel would not do here: it is 0 for most real pages, whose menus outnumber the rest.
        """
        seen: Counter[str] = Counter()
        total = 0.0
        for link in sorted(self.on_topic_links(subtopic), key=lambda link: -link.similarity):
            seen[link.site] += 1
            total += link.similarity / seen[link.site]
        return self.relevance * total


def subtopics_of(classifier: Classifier) -> list[str]:
    return list(classifier.topic.subtopics) or [WHOLE_TOPIC]


def inspect(page: Page, classifier: Classifier) -> Visit:
    outlinks = page.followable()
    scores = classifier.score_texts([label_of(link) for link in outlinks])
    columns = scores.by_subtopic.T if classifier.topic.subtopics else [scores.relevance]
    targets = [(link.url, site_of(host_of(link.url))) for link in outlinks]
    return Visit(
        url=page.url,
        relevance=classifier.judge_page(page.title, page.text).relevance,
        links={
            name: [
                ScoredLink(*target, score)
                for target, score in zip(targets, column.tolist(), strict=True)
            ]
            for name, column in zip(subtopics_of(classifier), columns, strict=True)
        },
    )

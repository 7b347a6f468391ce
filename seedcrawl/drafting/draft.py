"""A topic on its way to a file, with what the file's comments say about it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from seedcrawl.topics.topic import Topic


@dataclass
class Phrases:
    """``ordinary_words`` are acronyms such as WHO, which are left for the user to switch on."""

    chosen: list[str]
    source: str = ""
    ordinary_words: list[str] = field(default_factory=list)

    def add(self, other: Phrases) -> None:
        known = {phrase.casefold() for phrase in self.chosen}
        self.chosen += [phrase for phrase in other.chosen if phrase.casefold() not in known]
        self.ordinary_words += [w for w in other.ordinary_words if w not in self.ordinary_words]
        self.source = " and ".join(filter(None, (self.source, other.source)))


class Suggestion(NamedTuple):
    """A search keyword, and how many posts have it: of those that match, and of the rest."""

    keyword: str
    matching: int
    others: int


class Suggestions(NamedTuple):
    found: list[Suggestion]
    matching: int
    others: int


@dataclass
class Draft:
    """``original`` is the text of the topic file that the draft adds to."""

    name: str
    keywords: Phrases
    subtopics: dict[str, Phrases] = field(default_factory=dict)
    suggestions: Suggestions | None = None
    original: str | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, topic: Topic, original: str | None = None) -> Draft:
        subtopics = {name: Phrases(list(phrases)) for name, phrases in topic.subtopics.items()}
        return cls(topic.name, Phrases(list(topic.keywords)), subtopics, original=original)

    @property
    def topic(self) -> Topic:
        subtopics = {name: tuple(phrases.chosen) for name, phrases in self.subtopics.items()}
        return Topic(self.name, tuple(self.keywords.chosen), subtopics)

    def add_subtopic(self, name: str, phrases: Phrases) -> None:
        """One whose name is taken joins that sub-topic."""
        if name in ("name", "keywords"):  # A topic file reads these as misplaced keys.
            name = name.title()
        name = next((known for known in self.subtopics if known.lower() == name.lower()), name)
        self.subtopics.setdefault(name, Phrases([])).add(phrases)

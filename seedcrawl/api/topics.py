"""Drafts a topic from documents, Wikipedia and posts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, closing, suppress
from typing import Any

from seedcrawl.analysis.topics.model_choice import load_model
from seedcrawl.api.settings import load_config
from seedcrawl.core.config import scope
from seedcrawl.core.terminal import counted
from seedcrawl.seeds.drafting.compose import add_material, start_draft
from seedcrawl.seeds.drafting.references import read_references
from seedcrawl.seeds.drafting.subtopics import group_references
from seedcrawl.seeds.drafting.suggestions import suggest_keywords
from seedcrawl.seeds.drafting.wikipedia import from_wikipedia
from seedcrawl.seeds.posts.files import find_files, read_posts
from seedcrawl.seeds.posts.post import Post
from seedcrawl.seeds.posts.report import ReadReport
from seedcrawl.seeds.services.wikipedia_api import WikipediaApi, edition_for


class TopicDrafter:
    """Starts a ``draft`` from a name or a topic file. The slow work waits for ``fill``."""

    def __init__(self, name: str, given: Mapping[str, Any]) -> None:
        # The posts that a surrounding project crawls from may be about another topic.
        self._config = load_config({"SEEDCRAWL_POSTS": None, **given})
        self.post_files = self._config.posts
        self.draft = start_draft(name, keep_bundled=bool(self.post_files))
        self.draft.language = self._config.topic_language or self.draft.language

    def fill(
        self,
        *,
        documents: Sequence[str],
        wikipedia: str | None,
        subtopics: int | None,
        working: Callable[[str], AbstractContextManager[object]],
        counting: Callable[[Iterable[Post], str], Iterable[Post]],
    ) -> None:
        """Adds keywords and at most so many ``subtopics`` to the draft.

        ``wikipedia`` is a language or an API's URL. That of the topic's language is read if it is
        empty, or if there is nothing else to read. ``working`` and ``counting`` show the progress
        of a named step.
        """
        draft, config = self.draft, self._config
        find_files(config.posts)  # A wrong path fails before the slow steps.
        with working("Reading documents"):
            references = read_references(documents, draft.notes) if documents else []
        if wikipedia and not draft.language and draft.original is None:
            with suppress(ValueError):  # A URL doesn't tell the language of the phrases to come.
                draft.language = scope.language(wikipedia)
        vectors = load_model(draft.topic, config.model)
        flat = subtopics == 0
        if references:
            with working("Drafting"):
                material = group_references(references, subtopics, vectors)
                add_material(draft, material, vectors, flat=flat)
        if wikipedia is not None or not (references or config.posts):
            edition = wikipedia or edition_for(draft.topic)
            api = WikipediaApi(edition, config.user_agent, config.contact)
            with closing(api), working("Reading Wikipedia"):
                material = from_wikipedia(api, draft.keywords.chosen[0], subtopics, vectors)
            add_material(draft, material, vectors, flat=flat)
        if config.posts:
            report = ReadReport()
            posts = counting(read_posts(config.posts, report), "Reading posts")
            draft.suggestions = suggest_keywords(posts, draft.topic, vectors)
            found, matching, others = draft.suggestions
            draft.notes += [*report.notes(), _note_on_suggestions(len(found), matching, others)]


def _note_on_suggestions(keywords: int, matching: int, others: int) -> str:
    posts = f"{counted(matching, 'matching post')} and {counted(others, 'other')}"
    if keywords:
        return f"Suggested {counted(keywords, 'keyword')}, as comments, from {posts}."
    return f"No keyword stands out in {posts}. Give more posts, both on the topic and off it."

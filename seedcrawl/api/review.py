"""Reviews a collection: asks about pages, shows what the answers change, and applies them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from seedcrawl.api import arguments
from seedcrawl.api.arguments import RequestError, StrPath
from seedcrawl.api.changes import Edit, Editor, MovedPage, ReviewChanges
from seedcrawl.api.curation import is_writable
from seedcrawl.core.config.values import whole_number
from seedcrawl.crawl.labels.questions import Questions, opening_of
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.labels import Label, changing_labels
from seedcrawl.storage.maintenance.opening import opened
from seedcrawl.storage.precision import MOST_SAMPLED, Precision, read_precision, store_sample

__all__ = ["MovedPage", "Question", "Review", "ReviewChanges"]


@dataclass(frozen=True, kw_only=True)
class Question:
    """A page to say yes or no to. ``sampled`` says that it is a random one of the kept pages.

    Seeing ``relevance`` or ``sampled`` would sway a person's answer.
    """

    url: str
    title: str
    opening: str
    relevance: float
    sampled: bool


class Review:
    """Asks for ``count`` answers about a collection's pages, as ``seedcrawl review`` does.

    With ``only_random``, all are random kept pages. A crawl may be running.
    """

    def __init__(
        self,
        directory: StrPath,
        *,
        count: int = 20,
        only_random: bool = False,
        settings: Mapping[str, Any] | None = None,
        on_progress: Callable[[str, int, int], None] = lambda step, done, total: None,
    ) -> None:
        self._directory = arguments.path("directory", directory)
        self._count = arguments.checked("count", count, whole_number(1, MOST_SAMPLED))
        self._editor = Editor(self._directory, settings or {}, on_progress)
        self._answers: dict[int, bool | None] = {}
        self._next: list[int] = []
        self._editor.check(Edit())
        self._unsettled: int | None = None
        with opened(self._directory, writable=False) as collection, collection.snapshot():
            self._at_first = planner = self._editor.by_labels(collection)
            assert planner.judging.topic is not None
            self._topic = planner.judging.topic.name
            examined = partial(self._editor.examined, planner)
            self._questions = Questions(
                collection, planner.judging, examined, self._count, only_random=only_random
            )
        self._pages = self._questions.pages

    @property
    def topic(self) -> str:
        """The topic's name."""
        return self._topic

    @property
    def count(self) -> int:
        """How many answers it asks for."""
        return self._count

    @property
    def unsettled(self) -> int:
        """How many pages would change with no answer at all, as after an upgrade."""
        if self._unsettled is None:  # It judges every page, which the questions need not wait for.
            self._unsettled = len(self._editor.moves_by(self._at_first).pages)
        return self._unsettled

    @property
    def answered(self) -> int:
        """How many pages have been answered. Skipped ones do not count."""
        return sum(answer is not None for answer in self._answers.values())

    @property
    def can_go_back(self) -> bool:
        """Whether a page has been answered or skipped."""
        return bool(self._answers)

    def next_question(self) -> Question | None:
        """Returns the page that ``answer`` is about, or None at the end."""
        if not self._choose_next():
            return None
        with Collection(self._directory) as collection:
            return self._question(self._next[0], collection)

    def answer(self, on_topic: bool | None) -> None:
        """Stores a label for the page of ``next_question``. None skips the page."""
        if on_topic not in (True, False, None):
            raise RequestError(f"on_topic is {on_topic!r}, but must be True, False or None.")
        if not self._choose_next():
            raise RequestError("The review has no question left. Start another.")
        page_id = self._next[0]
        if on_topic is not None:
            with changing_labels(self._directory) as labels:
                labels.put([Label(self._pages[page_id].url, bool(on_topic))])
        self._answers[self._next.pop(0)] = on_topic
        self._note_sampled(page_id)

    def back(self) -> None:
        """Takes back the last answer or skip, if there is one, and makes its page the next."""
        if not self._answers:
            return
        page_id = next(reversed(self._answers))
        with changing_labels(self._directory) as labels:
            labels.clear([self._pages[page_id].url])
        del self._answers[page_id]
        self._next = [page_id]
        self._note_sampled(page_id)

    def questions(self) -> list[Question]:
        """Returns all the questions that are left at once, to be answered by labels."""
        chosen = self._questions.choose(self._answers, self._count - self.answered)
        with Collection(self._directory) as collection:
            if is_writable(self._directory) and any(map(self._questions.is_sampled, chosen)):
                store_sample(collection, self._questions.sample(self._answers, offered=chosen))
            return [self._question(page_id, collection) for page_id in chosen]

    def precision(self) -> Precision | None:
        """Returns the collection's estimate of precision, if it has enough answers for one."""
        with Collection(self._directory) as collection, collection.snapshot():
            return read_precision(collection)

    def preview(self) -> ReviewChanges:
        """Returns what ``apply`` would change, by all of the collection's labels."""
        return self._editor.preview(Edit())

    def apply(self) -> ReviewChanges:
        """Judges the pages again by the labels. Nothing is fetched."""
        return self._editor.apply(Edit())

    def undo(self) -> ReviewChanges:
        """Puts the pages back as they were before the last ``apply``. The labels stay."""
        return self._editor.apply(Edit("undo"))

    def _choose_next(self) -> bool:
        """Returns whether there is another question."""
        if self.answered >= self._count:
            return False
        self._next = self._next or self._questions.choose(self._answers, 1)
        return bool(self._next)

    def _note_sampled(self, page_id: int) -> None:
        if self._questions.is_sampled(page_id):
            with Collection(self._directory) as collection:
                store_sample(collection, self._questions.sample(self._answers))

    def _question(self, page_id: int, collection: Collection) -> Question:
        page = self._pages[page_id]
        return Question(
            url=page.url,
            title=page.title,
            opening=opening_of(page.title, collection.pages.text_of(page_id)),
            relevance=page.verdict.relevance,
            sampled=self._questions.is_sampled(page_id),
        )

"""Stores labels, and builds the classifier that a collection's labels and examples correct."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from seedcrawl.analysis.topics.classifier import Classifier, load_classifier, load_judges
from seedcrawl.analysis.topics.clusters import Discovered
from seedcrawl.analysis.topics.examples import Example, subtopic_named
from seedcrawl.analysis.topics.model_files import is_hub_name
from seedcrawl.analysis.topics.sorting import SortingClassifier, successors
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.analysis.topics.vectors import NO_MODEL, WordVectors
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import say
from seedcrawl.core.urls import url_id
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.labels import (
    Judge,
    Label,
    LabelStore,
    changing_labels,
    labels_for_a_run,
    record_judge,
)
from seedcrawl.storage.maintenance.opening import command_on
from seedcrawl.storage.redirects import final_url
from seedcrawl.storage.revisits import is_withdrawn
from seedcrawl.storage.subtopics import rename_subtopics

_MOST_LABELLED_EXAMPLES = 500  # Every page is compared with each.


def add_labels(collection: Collection, labels: Iterable[Label]) -> list[Label]:
    """Stores all of the labels or none, and returns them as stored.

    The label of a redirect goes to the page that it leads to.
    """
    topic = collection.topic
    checked = []
    for url, on_topic, subtopic in labels:
        try:
            named = subtopic and subtopic_named(subtopic, topic.subtopics if topic else ())
        except SeedcrawlError as error:
            raise SeedcrawlError(f"Can't label {url}: {error}") from None
        checked.append(Label(final_url(collection.db, url), on_topic, named))
    with changing_labels(collection.directory) as store:
        store.put(checked)
    return checked


def clear_labels(collection: Collection, urls: list[str]) -> int:
    """Removes the labels of these URLs and of their redirects' targets. Returns how many."""
    targets = [final_url(collection.db, url) for url in urls]
    with changing_labels(collection.directory) as store:
        return store.clear([*urls, *targets])


def with_stored_examples(collection: Collection, topic: Topic) -> Topic:
    """Returns the topic with the stored text of each example that is only a URL."""
    examples = (
        example if example.text else _read(collection, example) for example in topic.examples
    )
    return replace(topic, examples=tuple(examples))


def missing_examples(topic: Topic) -> list[str]:
    return [example.name for example in topic.examples if not example.text]


def taught_by_labels(collection: Collection, topic: Topic, labels: Mapping[int, Label]) -> Topic:
    """Adds the newest labelled pages to the examples. A label replaces one of its URL."""
    examples = (
        Example(
            on_topic=label.on_topic,
            name=label.url,
            url=label.url,
            subtopic=label.subtopic if label.subtopic in topic.subtopics else None,
        )
        for label in reversed(list(labels.values()))
    )
    read = (_read(collection, example) for example in examples)
    labelled = islice((example for example in read if example.text), _MOST_LABELLED_EXAMPLES)
    own = (e for e in topic.examples if e.url is None or url_id(e.url) not in labels)
    # In the order in which a stored topic gives them back.
    return replace(topic, examples=tuple(sorted((*own, *labelled), key=lambda e: not e.on_topic)))


def _read(collection: Collection, example: Example) -> Example:
    """Fills in an example's stored text, unless a revisit found its page gone or forbidden."""
    page_id = url_id(final_url(collection.db, example.url or ""))
    record = None if is_withdrawn(collection.db, page_id) else collection.pages.record(page_id)
    return example.with_page(record["title"], record["text"]) if record else example


@dataclass(frozen=True, kw_only=True)
class Judging:
    """What judges a run's pages. ``topic`` is the user's; the classifier's has the labels too."""

    topic: Topic | None
    model: str | None
    vectors: WordVectors | None
    classifier: Classifier | None
    labels: dict[int, Label] = field(default_factory=dict)

    def with_discovered(self, discovered: Discovered) -> "Judging":
        """Returns the judging with these sub-topics. Its classifier and labels change in place."""
        assert self.topic and isinstance(self.classifier, SortingClassifier)
        topic = self.topic.with_discovered(discovered)
        self.classifier.sort_as(topic)
        self.labels.update(renamed(self.labels, successors(self.topic, topic)))
        return replace(self, topic=topic)

    def taught(self, collection: Collection, topic: Topic, labels: dict[int, Label]) -> "Judging":
        """Returns a new judging by the same model, for this topic and these labels."""
        classifier = load_classifier(taught_by_labels(collection, topic, labels), self.vectors)
        if topic.lacks_subtopics:
            classifier = SortingClassifier(classifier, topic)
        return replace(self, topic=topic, classifier=classifier, labels=labels)

    def record(self, collection: Collection, threshold: float) -> None:
        """Stores how pages are judged from now on. Call it inside a transaction."""
        name, taught = NO_MODEL, None
        if self.topic and self.classifier:
            name, taught = self.classifier.name, self.classifier.topic
            collection.remember("classifier", name)
            record_topic(collection, self.topic)
        if self.topic or self.model:
            # Search goes by it too, with or without a topic.
            collection.remember("model", self.model and from_any_folder(self.model))
        record_judge(collection, Judge(from_any_folder(name), threshold, taught), self.labels)


def record_topic(collection: Collection, topic: Topic) -> None:
    """Stores the topic, and gives seeds and labels the new names of its discovered sub-topics."""
    rename_subtopics(collection.db, successors(collection.topic, topic))
    collection.remember("topic", topic.to_dict())


def prepare_judging(
    directory: Path, topic: Topic | None, model: str | None, *, with_undone: bool = False
) -> Judging:
    """Loads the classifier, by default with the collection's last model. It writes nothing.

    Labels whose effect the user has undone count only ``with_undone``.
    """
    labels: dict[int, Label] = {}
    taught = topic
    if Collection.exists(directory):
        with Collection(directory) as collection, collection.snapshot():
            model = model or collection.recall("model")
            labels = (
                LabelStore(collection.db).by_id() if with_undone else labels_for_a_run(collection)
            )
            if topic:
                topic = topic.continuing(collection.topic)
                names = successors(collection.topic, topic)
                labels = renamed(labels, names)
                _announce_rejected([old for old, new in names.items() if new is None], directory)
            taught = topic and taught_by_labels(collection, topic, labels)
    vectors, classifier = load_judges(taught, model)
    if topic and classifier and topic.lacks_subtopics:
        classifier = SortingClassifier(classifier, topic)  # It may be given some.
    return Judging(topic=topic, model=model, vectors=vectors, classifier=classifier, labels=labels)


def _announce_rejected(names: list[str], directory: Path) -> None:
    """Rewriting a line's name and phrases also rejects it, which its writer may not expect."""
    if names:
        say(
            f"Rejecting {', '.join(map(repr, names))}, whose phrases the topic no longer has. "
            f"Those pages become off topic. To undo it, run {command_on(directory, 'topic')} "
            "--force, remove the # before the line, and apply that file."
        )


def renamed(labels: Mapping[int, Label], names: Mapping[str, str | None]) -> dict[int, Label]:
    """Returns the labels with their sub-topics' new names."""
    return {
        key: label._replace(subtopic=label.subtopic and names.get(label.subtopic, label.subtopic))
        for key, label in labels.items()
    }


def from_any_folder(model: str) -> str:
    """Returns a model's name as a collection stores it."""
    if model.strip().lower() == NO_MODEL or is_hub_name(model):
        return model
    return str(Path(model).expanduser().absolute())

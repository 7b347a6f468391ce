"""The classifier and the labels that a collection's pages are judged by."""

from dataclasses import dataclass, field
from pathlib import Path

from seedcrawl.collection.collection import Collection
from seedcrawl.collection.judges import Judge, appoint
from seedcrawl.collection.labels import Label, LabelStore
from seedcrawl.curation.lessons import taught_by_labels
from seedcrawl.topics.classifier import Classifier
from seedcrawl.topics.loading import load_judges
from seedcrawl.topics.model_files import is_hub_name
from seedcrawl.topics.topic import Topic
from seedcrawl.topics.vectors import NO_MODEL, WordVectors


@dataclass(frozen=True, kw_only=True)
class Judging:
    """``topic`` is the user's own. The classifier's has the labelled pages too."""

    topic: Topic | None
    model: str | None
    vectors: WordVectors | None
    classifier: Classifier | None
    labels: dict[int, Label] = field(default_factory=dict)

    def record(self, collection: Collection, threshold: float) -> None:
        """Call inside a transaction, before any page is judged."""
        name, taught = NO_MODEL, None
        if self.topic and self.classifier:
            name, taught = self.classifier.name, self.classifier.topic
            collection.remember("classifier", name)
            collection.remember("topic", self.topic.to_dict())
            collection.remember("model", self.model and _from_any_folder(self.model))
        appoint(collection, Judge(_from_any_folder(name), threshold, taught), self.labels)


def prepare_judging(directory: Path, topic: Topic | None, model: str | None) -> Judging:
    """Reads only. Without a model, a collection goes on with the one it was last given."""
    labels: dict[int, Label] = {}
    taught = topic
    if Collection.exists(directory):
        with Collection(directory) as collection, collection.snapshot():
            model = model or collection.recall("model")
            labels = LabelStore(collection.db).by_id()
            taught = topic and taught_by_labels(collection, topic, labels)
    vectors, classifier = load_judges(taught, model)
    return Judging(topic=topic, model=model, vectors=vectors, classifier=classifier, labels=labels)


def _from_any_folder(model: str) -> str:
    if model.strip().lower() == NO_MODEL or is_hub_name(model):
        return model
    return str(Path(model).expanduser().absolute())

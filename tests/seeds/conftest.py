import numpy as np
import pytest

from seedcrawl.topics.classifier import TextScores
from seedcrawl.topics.topic import Topic

TOURISM = Topic(
    "tourism",
    ("tourism", "travel"),
    {"beaches": ("beach",), "mountains": ("mountain",), "food": ("street food",)},
)


class WordListClassifier:
    """Knows a few words for each sub-topic, standing in for a model's sense of meaning."""

    topic = TOURISM
    _MEANINGS = ({"beach", "surf"}, {"mountain", "summit"}, {"food", "curry"})

    def score_texts(self, texts):
        words = [set(text.lower().split()) for text in texts]
        by_subtopic = np.array(
            [[0.9 if own & meaning else 0.1 for meaning in self._MEANINGS] for own in words]
        )
        return TextScores(by_subtopic.max(axis=1), by_subtopic)


@pytest.fixture
def classifier():
    return WordListClassifier()

import pytest

from seedcrawl.topics.vectors import DEFAULT_MODEL, load_vectors


@pytest.fixture(scope="session")
def vectors():
    loaded = load_vectors(DEFAULT_MODEL)
    assert loaded is not None, f"These tests need {DEFAULT_MODEL} from huggingface.co."
    return loaded

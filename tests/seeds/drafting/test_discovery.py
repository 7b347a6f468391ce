import tomllib
from dataclasses import replace

import numpy as np
import pytest

from seedcrawl.analysis.topics.classifier import load_classifier
from seedcrawl.analysis.topics.clusters import Discovered
from seedcrawl.analysis.topics.sorting import position_of, successors
from seedcrawl.analysis.topics.topic import Topic, load_topic
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.seeds.drafting import editing
from seedcrawl.seeds.drafting.discovery import clusters_of
from seedcrawl.seeds.drafting.naming import Namer, Text
from tests.seeds.drafting.themes import THEMES, articles

WILDLIFE = load_topic("wildlife")
THREE = ["birds", "dinosaurs", "trees"]


def discovered(pages, vectors=None, known=()):
    classifier = load_classifier(WILDLIFE, vectors)
    texts = [Text(title, text) for _, title, text in pages]
    rows = np.array([position_of(classifier, *text) for text in texts])
    clusters = clusters_of(classifier, texts, rows, known)
    found = Discovered(model=classifier.name, clusters=clusters, version=1, pages=len(pages))
    return WILDLIFE.with_discovered(found)


def sorted_by(topic, pages, vectors=None):
    classifier = load_classifier(topic, vectors)
    return [classifier.judge_page(title, text, 0).subtopics[0] for _, title, text in pages]


def from_file(topic, edit=lambda text: text):
    return Topic.from_dict(tomllib.loads(edit(editing.topic_file(topic, {}, "a command"))))


@pytest.fixture(scope="module")
def topic():
    return discovered(articles(THREE, 10))


def test_pages_are_grouped_and_named_and_keep_their_relevance(either):
    themes = [*THREE, "insects"]
    topic = discovered(articles(themes, 8), either)
    later = articles(themes, 10)[-8:]
    assert sorted_by(topic, later, either) == [theme for theme, _, _ in later]
    assert sorted(topic.subtopics) == sorted(themes)
    sorting, plain = (load_classifier(each, either) for each in (topic, WILDLIFE))
    for text in (later[0][2], "Birds have feathers, and a nest."):
        assert sorting.judge_page("", text).relevance == plain.judge_page("", text).relevance
    anchors = ["wildlife: a dinosaur skeleton", "wildlife: oak trees"]
    scores = sorting.score_texts(anchors)
    assert scores.relevance.tolist() == plain.score_texts(anchors).relevance.tolist()
    assert [list(topic.subtopics)[n] for n in scores.by_subtopic.argmax(axis=1)] == THREE[1:]


def test_too_few_pages_or_identical_ones_give_no_sub_topics():
    assert not discovered(articles(THREE, 6)).subtopics
    assert not discovered(articles(["birds"], 1) * 30).subtopics


def test_more_pages_add_sub_topics_and_rename_none(topic):
    renamed = tuple(replace(c, name=c.name.upper()) for c in topic.discovered.clusters)
    grown = discovered(articles(THEMES, 10), known=renamed)
    assert list(grown.subtopics)[:3] == [cluster.name for cluster in renamed]
    assert len(grown.subtopics) == 5


def test_a_name_comes_from_prose_in_the_topics_language():
    table = "Gattung Familie Ordnung\n"
    english = "This paragraph about the screwdriver was never translated by the authors.\n"
    bodies = [
        f"{table}{english}Der {noun} ist hier zu finden, und man kann ihn auch oft sehen.\n" * 6
        for noun in ["Vogel"] * 4 + ["Baum"] * 4
    ]
    bodies[4:] = [body.replace(table, "").replace(english, "") for body in bodies[4:]]
    namer = Namer([Text("", body) for body in bodies], [], None, np.zeros((8, 1)), "de")
    assert namer.name(range(4)) == ("Vogel", ("Vogel",))


def test_the_file_renames_merges_rejects_and_adds(topic):
    pages = articles(THREE, 4)
    before = sorted_by(topic, pages)
    assert sorted_by(from_file(topic), pages) == before

    renamed = from_file(topic, lambda text: text.replace('"birds" =', '"Fowl" ='))
    assert sorted_by(renamed, pages) == [name.replace("birds", "Fowl") for name in before]
    assert successors(topic, renamed) == {"birds": "Fowl"}

    merged = from_file(editing.merged(topic, ["Birds", "trees"], "woods"))
    assert sorted_by(merged, pages) == [n if n == "dinosaurs" else "woods" for n in before]

    rejected = from_file(topic, lambda text: text.replace('"birds" =', '# "birds" ='))
    assert sorted_by(rejected, pages) == before
    assert successors(topic, rejected) == {"birds": None}
    wanted, unwanted = load_classifier(rejected, None).score_texts(
        ["wildlife: trees", "wildlife: birds"]
    )[0]
    assert unwanted < 0.5 < wanted
    restored = from_file(rejected, lambda text: text.replace('# "birds" =', '"birds" ='))
    assert restored.subtopics == topic.subtopics

    line = '[subtopics]\nfish = ["fish", "gill", "reef", "trout", "salmon", "plankton"]'
    added = from_file(topic, lambda text: text.replace("[subtopics]", line))
    assert sorted_by(added, pages + articles(["fishes"], 3)) == before + ["fish"] * 3


def test_a_rejected_name_can_be_used_again(topic):
    edited = editing.merged(editing.rejected(topic, ["birds"]), ["trees"], "birds")
    assert sorted_by(edited, articles(["birds", "trees"], 1)) == ["birds (old)", "birds"]


def test_another_model_sorts_by_the_phrases(topic, vectors):
    assert sorted_by(topic, articles(THREE, 2), vectors) == THREE * 2


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda topic: editing.merged(topic, ["cats"], "pets"), "Use one of"),
        (lambda topic: editing.merged(topic, ["birds"], "Trees"), "Merge with it"),
        (lambda topic: editing.merged(topic, ["birds"], " "), "empty name"),
        (lambda topic: editing.rejected(topic, []), "Give a list"),
        (lambda t: from_file(t, lambda text: text.replace('centre = "', 'centre = "!')), "damaged"),
    ],
)
def test_a_wrong_edit_is_refused(topic, edit, message):
    with pytest.raises(SeedcrawlError, match=message):
        edit(topic)

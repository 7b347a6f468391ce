"""Pages' vectors and evidence are stored, and a collection is judged again from them."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from seedcrawl.analysis.duplicates import DuplicateIndex
from seedcrawl.analysis.topics.sentence_model import SentenceModel
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.api import forgetting, reclassifying, transfer
from seedcrawl.core.config.config import read_config
from seedcrawl.core.page import Status
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.annotator import Annotator, build_screens
from seedcrawl.crawl.edits import PlannedEdit
from seedcrawl.crawl.labels.labelling import add_labels, prepare_judging
from seedcrawl.crawl.leases import Recorder
from seedcrawl.crawl.maintenance.queue_editor import QueueEditor
from seedcrawl.crawl.rebuild_frontier import rebuild_frontier
from seedcrawl.crawl.refresh.revising import Reviser
from seedcrawl.crawl.settling import plan
from seedcrawl.crawl.stored_settings import store_settings
from seedcrawl.crawl.strategies.strategy import worth_of
from seedcrawl.extract.reader import PageReader
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.explain import explain
from seedcrawl.storage.labels import Label
from tests.support.stored import page_at
from tests.support.web import html

TOPIC = Topic("solar power", ("solar power", "solar panel"))
CONFIG = read_config({"SEEDCRAWL_FORMATS": "html=1,text=0.1"})
SOLAR = (
    "Solar panels turn sunlight into electricity. A rooftop solar power system has photovoltaic "
    "cells and an inverter, and solar power is cheapest where the sun shines most."
)
TEXTS = {
    "roof": SOLAR,
    "farm": "A solar farm is a field of solar panels. Such solar power plants feed the grid.",
    "bread": "Knead the dough, let it rise overnight and bake the loaf until its crust is brown.",
    "opera": "The soprano sang the last aria, and the audience called the conductor back twice.",
}
URLS = {name: f"http://{name}.test/page" for name in (*TEXTS, "plain")} | {"home": "http://h.test/"}


def read(url, text, links=(), **fields):
    page = page_at(url, body=html(text, links, title=text[:30]), **fields)
    return PageReader().read(page, page.fetch)


def annotator(collection, judging, **parts):
    return Annotator(
        classifier=judging.classifier,
        relevance_threshold=0.5,
        screens=build_screens(CONFIG, collection),
        **parts,
    )


def apply(editor, planned):
    """Counts the pages by their status before and after."""
    query = "SELECT id, status FROM pages"
    before = dict(editor.collection.db.execute(query))
    PlannedEdit(plan=planned).write_whole(editor)
    after = editor.collection.db.execute(query)
    return Counter((before[key], status) for key, status in after if status != before[key])


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    directory = tmp_path_factory.mktemp("settling") / "collection"
    judging = prepare_judging(directory, TOPIC, None)
    assert judging.vectors, "These tests need the default model."
    pages = [read(URLS[name], text) for name, text in TEXTS.items()]
    menu = [f"/{n}" for n in range(12)]
    pages.append(read(URLS["home"], "Solar power and solar panels: all about solar energy.", menu))
    pages.append(page_at(URLS["plain"], "Solar power from solar panels.", format="text"))
    pages[-1].fetch.headers[:] = [("Content-Type", "text/plain")]
    with Collection(directory, writable=True) as collection:
        recorder, index = Recorder(collection), DuplicateIndex(collection.pages)
        judge = annotator(collection, judging, duplicates=index, dispersion=recorder.dispersion)
        with collection.transaction():
            judging.record(collection, 0.5)
            store_settings(collection, CONFIG.choices)
            for page in pages:
                collection.pages.put(judge.annotate(page))
            recorder.record(len(pages), final=True)
        rebuild_frontier(collection)
        apply(QueueEditor(collection), plan(collection, judging, CONFIG))
    return directory, {page.url: page for page in pages}


@pytest.fixture
def directory(crawled, tmp_path):
    return shutil.copytree(crawled[0], tmp_path / "collection")


@pytest.fixture
def embedded(monkeypatch):
    """The texts that the real model is run on from now on."""
    texts, embed_page = [], SentenceModel.embed_page

    def noting(model, title, text):
        texts.append(text)
        return embed_page(model, title, text)

    monkeypatch.setattr(SentenceModel, "embed_page", noting)
    return texts


def sql(directory, statement, *values):
    with closing(sqlite3.connect(directory / "collection.sqlite3")) as db, db:
        return db.execute(statement, values).fetchall()


def verdicts(directory):
    return sql(
        directory, "SELECT url, status, reason, relevance, subtopics FROM pages ORDER BY url"
    )


def vector_of(collection, name):
    return collection.pages.vectors.of(url_id(URLS[name]), collection.recall("classifier"))


def settle(directory, topic=TOPIC, on_progress=lambda done, total: None):
    with Collection(directory, writable=True) as collection:
        planned = plan(collection, prepare_judging(directory, topic, None), CONFIG, on_progress)
        return apply(QueueEditor(collection), planned)


def ignore(*progress):
    pass


def test_a_plan_writes_nothing_and_applying_it_gives_what_reclassify_gives(directory):
    with Collection(directory) as collection:
        labels = [Label(URLS[name], on_topic=name != "farm") for name in ("farm", "opera", "plain")]
        add_labels(collection, labels)
    before, twin = verdicts(directory), shutil.copytree(directory, directory.parent / "twin")
    with Collection(directory) as collection:
        planned = plan(collection, prepare_judging(directory, TOPIC, None), CONFIG)
    moves = {each.url: (each.before.status, each.after.status) for each in planned.changes}
    assert moves[URLS["farm"]] == (Status.KEPT, Status.OFF_TOPIC)
    assert moves[URLS["opera"]] == (Status.OFF_TOPIC, Status.KEPT)
    assert URLS["plain"] not in moves, "It is out of scope, whatever its label says."
    assert verdicts(directory) == before

    assert settle(directory).total() == len(moves)
    reclassifying.reclassify(twin, {}, ignore)
    assert verdicts(directory) == verdicts(twin)
    rows = sql(directory, "SELECT * FROM pages")
    assert not settle(directory)
    assert sql(directory, "SELECT * FROM pages") == rows
    with Collection(directory) as collection:
        ids, vectors = collection.pages.vectors.matrix(collection.recall("classifier"))
        assert len(ids) == collection.pages.count(Status.KEPT)
        assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=0.01)
        assert explain(collection, URLS["opera"]).decision.by == "label"
        assert explain(collection, URLS["roof"]).decision.grounds.nearest_example


def test_judging_again_runs_the_model_on_no_page_even_for_new_subtopics(directory, embedded):
    reclassifying.reclassify(directory, {}, ignore)
    subtopics = {"homes": ("rooftop solar",), "plants": ("solar farm",)}
    settle(directory, Topic(TOPIC.name, TOPIC.keywords, subtopics))
    assert not {TEXTS["roof"], TEXTS["farm"]} & set(embedded)
    first = dict(sql(directory, "SELECT url, subtopic FROM pages"))
    assert (first[URLS["roof"]], first[URLS["farm"]]) == ("homes", "plants")
    assert sql(directory, "SELECT pages FROM page_counts WHERE subtopic = 'plants'") >= [(1,)]


@pytest.mark.parametrize(
    "loss", ["DELETE FROM vectors", "UPDATE vectors SET evidence = zeroblob(length(evidence))"]
)
def test_missing_or_damaged_evidence_is_made_again(directory, loss):
    before, progress = verdicts(directory), []
    sql(directory, loss)
    assert not settle(directory, on_progress=lambda *counts: progress.append(counts))
    assert (verdicts(directory), progress[-1]) == (before, (len(URLS), len(URLS)))
    with Collection(directory) as collection:
        assert vector_of(collection, "roof") is not None


def test_a_vector_follows_its_text_through_revisits_merges_and_forgetting(directory):
    judging = prepare_judging(directory, TOPIC, None)
    page = read(URLS["roof"], f"Batteries store solar power for the night. {SOLAR}", at=2e9)
    with Collection(directory, writable=True) as collection, collection.transaction():
        old = vector_of(collection, "roof")
        reviser = Reviser(collection, versions=0, duplicate_threshold=0.8)
        saved = reviser.saved(page.job_id)
        reviser.replace(annotator(collection, judging).annotate(page))
        new = judging.vectors.sentences.embed_page(page.title, page.text)
        assert vector_of(collection, "roof") == pytest.approx(new, abs=1e-3)
        assert old != pytest.approx(new, abs=1e-3)
        reviser.restore(page.job_id, saved)
        assert vector_of(collection, "roof") == pytest.approx(old)

    merged = directory.parent / "merged"
    transfer.merge(merged, [directory], {}, ignore)
    with Collection(merged) as collection:
        assert vector_of(collection, "roof") == pytest.approx(old)
        assert collection.pages.is_hub(url_id(URLS["home"]))

    def holds_the_vector():
        files = (file for file in merged.rglob("*") if file.is_file())
        return any(old.astype("<f2").tobytes()[:64] in file.read_bytes() for file in files)

    assert holds_the_vector()
    forgetting.forget(merged, {}, urls=[URLS["roof"]])
    assert not holds_the_vector()


def test_a_home_page_ranks_below_content_and_its_links_do_not(crawled):
    directory, pages = crawled
    relevances = dict(sql(directory, "SELECT url, relevance FROM pages WHERE status = 'kept'"))
    assert relevances.pop(URLS["home"]) <= 0.55 < min(relevances.values())
    assert worth_of(pages[URLS["home"]]) > 0.8
    with Collection(directory) as collection:
        decision = explain(collection, URLS["home"]).decision
    assert decision.by == "phrases"
    assert "ranks below content" in decision.note


def test_why_tells_what_the_other_pages_added(crawled):
    directory, pages = crawled
    with Collection(directory) as collection:
        found = explain(collection, URLS["farm"])
    alone = pages[URLS["farm"]].relevance
    assert found.relevance != alone
    assert found.decision.grounds.collection_shift == pytest.approx(
        found.relevance - alone, abs=0.002
    )

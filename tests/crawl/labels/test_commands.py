import json
import sqlite3
import threading
from contextlib import closing

import pytest

from seedcrawl.analysis.dispersion import Dispersion
from seedcrawl.core.words import word_hashes
from seedcrawl.crawl.leases import Recorder
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.explain import explain
from seedcrawl.storage.figures import read_figures
from tests.support.project import records
from tests.support.web import html, prose

TOPIC = 'name = "solar"\nkeywords = ["solar panel"]\n'
SUBTOPICS = '[subtopics]\nroofs = ["rooftop"]\nstorage = ["battery"]\n'
ON = "A solar panel on a rooftop. Each solar panel faces south."


def stored(project):
    with Collection(project.directory) as collection:
        return {page["url"]: page for page in collection.pages.records(kept_only=False)}


def why(project, url):
    with Collection(project.directory) as collection:
        return explain(collection, url)


def dump(project):
    with closing(sqlite3.connect(project.directory / "collection.sqlite3")) as db:
        return list(db.iterdump())


def assert_consistent(project):
    with Collection(project.directory) as collection:
        kept = list(collection.pages.records(kept_only=True))
        dispersion = Dispersion()
        for page in kept:
            dispersion.add(word_hashes(page["text"]))
        figures = read_figures(collection)
        assert figures.kept == len(kept) == Recorder(collection).dispersion.count
        assert figures.dispersion == pytest.approx(dispersion.raw)

        def column(query):
            return sorted(value for (value,) in collection.db.execute(query))

        ids = column("SELECT id FROM pages WHERE status = 'kept'")
        assert column("SELECT page FROM signatures") == ids
        assert column("SELECT DISTINCT page FROM bands") == ids
        assert column("SELECT seq FROM fetches") == column("SELECT fetch FROM pages")


def test_labels_and_a_changed_topic_are_applied_without_fetching(web, project):
    texts = {
        "first": f"{ON} {prose('copied')} Casino.",
        "copy": f"{ON} {prose('copied')} Reprinted.",
        "advert": f"{ON} {prose('advert')}",
        "missed": prose("missed"),
        "like-missed": f"{prose('missed', 70)} {prose('more', 30)}",
        "other": prose("other"),
    }
    url = {name: web.page(f"http://{name}.test/", text=text) for name, text in texts.items()}
    original, copy = url["first"], url.pop("copy")
    web.page(original, [copy], text=texts["first"])
    project.seed(*url.values(), "http://gone.test/")
    project.crawl(SEEDCRAWL_TOPIC=project.write("solar.toml", TOPIC + SUBTOPICS))
    before, requests = stored(project), len(web.hits)
    assert before[copy]["duplicate_of"] == original

    project.seedcrawl("label", project.directory, url["advert"], "--off")
    labels = project.write("labels.csv", f"url,label,subtopic\n{url['missed']},yes,Storage\n")
    project.seedcrawl("label", project.directory, "--file", labels)
    assert "since been labelled off" in why(project, url["advert"]).decision.note
    changed = project.write("changed.toml", f'{TOPIC}exclude = ["casino"]\n{SUBTOPICS}')
    result = project.seedcrawl("reclassify", project.directory, "--topic", changed)

    after = stored(project)
    assert list(after) == list(before)
    assert len(web.hits) == requests
    kept = {u: page["subtopics"] for u, page in after.items() if page["status"] == "kept"}
    assert kept == {copy: ["roofs"], url["missed"]: ["storage"], url["like-missed"]: ["storage"]}
    assert {"from": "off_topic", "to": "kept", "pages": 2} in json.loads(result.stdout)["changes"]
    assert_consistent(project)
    deciders = [url["advert"], original, url["like-missed"], copy]
    assert [why(project, u).decision.by for u in deciders] == [
        "label",
        "excluded word",
        "example",
        "phrases",
    ]
    assert (
        project.why(url["like-missed"])["decision"]["grounds"]["nearest_example"] == url["missed"]
    )
    listed = records(project.seedcrawl("label", project.directory).stdout)
    assert [(label["on_topic"], label["status"]) for label in listed] == [
        (False, "off_topic"),
        (True, "kept"),
    ]

    project.seedcrawl("label", project.directory, "--clear", url["advert"], url["missed"])
    project.seedcrawl("reclassify", project.directory, "--topic", project.folder / "solar.toml")
    assert stored(project) == before

    unknown = project.seedcrawl("label", project.directory, "http://x.test/", "--on", expect=1)
    assert "is not a page of" in unknown.stderr
    renamed = project.seedcrawl("reclassify", project.directory, "--topic", "wind", expect=1)
    assert 'name = "solar"' in renamed.stderr


def test_a_label_given_during_a_crawl_teaches_the_next_one(web, project):
    released = threading.Event()
    missed = web.page("http://a.test/", ["http://slow.test/"], text=prose("missed"))
    web["http://slow.test/"] = lambda _: released.wait(60) and html(prose("slow"))
    example = project.write("example.txt", prose("example"))
    topic = project.write("solar.toml", f'{TOPIC}[examples]\nfor = ["example.txt"]')
    project.seed(missed)
    crawl = project.start(SEEDCRAWL_TOPIC=topic)
    web.wait_for(lambda: web.requested("slow.test"))
    labelled = project.seedcrawl("label", project.directory, "--on", missed)
    released.set()
    project.finish(crawl)
    assert "once the crawl has stopped" in labelled.stderr

    example.unlink()
    alike = [
        web.page(f"http://{name}.test/", text=f"{prose(name, 70)} {prose(name * 2, 30)}")
        for name in ("missed", "example")
    ]
    project.seed(*alike)
    project.crawl()
    assert [why(project, url).decision.by for url in alike] == ["example", "example"]
    # The page itself was judged before the label, which the run's settling has applied.
    first = why(project, missed)
    assert (first.status, first.decision.by) == ("kept", "label")


def test_a_killed_reclassify_changes_nothing(web, project):
    urls = [f"http://site{n % 20}.test/{n}" for n in range(200)]
    project.seed(*(web.page(url, text=f"{ON} {prose(url, 1500)}") for url in urls))
    project.crawl(SEEDCRAWL_TOPIC="solar panel")
    before = dump(project)
    stricter = ("reclassify", project.directory, "-s", "SEEDCRAWL_RELEVANCE_THRESHOLD=0.99")
    process = project.spawn("seedcrawl", *stricter)
    assert any("Reclassifying: 1 of" in line for line in iter(process.stderr.readline, ""))
    process.kill()
    process.communicate()
    # A fast machine may have finished before the signal came.
    assert dump(project) == before or not project.export()
    assert json.loads(project.seedcrawl(*stricter).stdout)["kept"] == 0
    assert_consistent(project)

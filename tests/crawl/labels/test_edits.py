"""Previewing, applying and undoing edits, in a stopped collection and in running crawls."""

import signal
import sqlite3
import threading
from collections import Counter
from contextlib import closing

import pytest

import seedcrawl
from seedcrawl.analysis.topics.topic import load_topic
from seedcrawl.api.arguments import ConflictError, RequestError
from seedcrawl.api.changes import Edit, Editor, discard_labels, pending
from seedcrawl.api.curation import clear_labels, label_pages, list_labels
from seedcrawl.api.reclassifying import reclassify
from seedcrawl.cli.main import main
from seedcrawl.core.config.config import read_config
from seedcrawl.crawl.inputs import resolve_inputs
from seedcrawl.storage.collection import Collection
from tests.seeds.drafting.themes import THEMES, article
from tests.support.project import records
from tests.support.stored import page_at, store
from tests.support.web import Reply, html

THREE = ["birds", "dinosaurs", "trees"]
ORIGINAL, COPY = "http://site0.test/birds", "http://copy.test/birds"
TREE = "http://site1.test/trees"
UNDO = Edit("undo")


def pages_of(numbers):
    return {f"http://site{n}.test/{it}": article(it, n) for n in numbers for it in THREE}


@pytest.fixture(params=["discovered", "written"])
def directory(request, tmp_path):
    texts = pages_of(range(8))
    texts[COPY] = texts[ORIGINAL]
    pages = (
        page_at(url, text, body=html(text, title=f"{title}, wildlife"), title=title)
        for url, (title, text) in texts.items()
    )
    file = tmp_path / "wildlife.toml"
    written = "".join(f"{it} = {list(THEMES[it][:3])}\n" for it in THREE)
    file.write_text(f"[subtopics]\n{written}" if request.param == "written" else 'name="wildlife"')
    settings = {"SEEDCRAWL_MODEL": "keywords", "SEEDCRAWL_SPAM_FILTER": False}
    directory = store(tmp_path / "collection", *pages)
    reclassify(directory, settings | {"SEEDCRAWL_TOPIC": str(file)}, lambda *_: None)
    return directory


def state(directory):
    """Every column of every page but its place in the order, and all else that an edit changes."""
    with closing(sqlite3.connect(directory / "collection.sqlite3")) as db:
        return [
            {row[1]: row[2:] for row in db.execute("SELECT * FROM pages")},
            *(
                sorted(db.execute(f"SELECT * FROM {table}"))
                for table in ("labels", "applied_labels", "signatures", "bands", "seeds")
            ),
            db.execute("SELECT value FROM meta WHERE key = 'topic'").fetchall(),
        ]


def places(directory):
    with Collection(directory) as collection:
        records = collection.pages.records(kept_only=False)
        return {it["url"]: (it["status"], *it["subtopics"][:1]) for it in records}


def counts(directory):
    return seedcrawl.open_collection(directory).status().subtopics


def test_each_edit_does_what_its_preview_says_and_undoes_exactly(directory):
    editor, states = Editor(directory, {}), []
    label_pages(directory, [ORIGINAL], on_topic=False)
    label_pages(directory, [TREE, COPY], on_topic=True, subtopic="birds")
    assert places(directory)[COPY] == ("duplicate", "birds")
    for edit, names in (
        (Edit(), THREE),
        (Edit("merge", ["BIRDS"], "fowl"), ["fowl", "dinosaurs", "trees"]),
        (Edit("merge", ["fowl", "trees"], "woods"), ["woods", "dinosaurs"]),
        (Edit("reject", ["dinosaurs"]), ["woods"]),
    ):
        states.append(state(directory))
        before, foreseen = places(directory), editor.preview(edit)
        assert state(directory) == states[-1]
        assert editor.apply(edit) == foreseen
        after = places(directory)
        assert {it.url for it in foreseen.pages if it.before != it.after} == {
            url for url in after if after[url][0] != before[url][0]
        }
        assert sorted(counts(directory)) == sorted(names)
        assert after[COPY][0] == "kept"
        assert pending(directory).labels == 0
    assert after[TREE] == ("kept", "woods")
    assert pending(directory).last_edit.summary == "Rejected “dinosaurs”"
    for earlier in reversed(states):
        editor.apply(UNDO)
        assert state(directory) == earlier
    assert main(["check", str(directory)]) == 0
    assert (pending(directory).labels, pending(directory).last_edit) == (3, None)
    with pytest.raises(ConflictError, match="nothing to undo"):
        editor.apply(UNDO)


@pytest.mark.parametrize("directory", ["discovered"], indirect=True)
def test_labels_wait_until_they_are_applied_and_can_be_discarded(directory):
    editor = Editor(directory, {})
    label_pages(directory, [ORIGINAL, TREE], on_topic=False)
    editor.apply(Edit())
    applied, first = list_labels(directory), pending(directory).last_edit.step
    label_pages(directory, [ORIGINAL, COPY], on_topic=True)
    clear_labels(directory, [TREE])
    assert editor.apply(Edit("merge", ["birds"], "fowl")).pages == ()
    assert pending(directory).labels == discard_labels(directory) == 3
    assert set(list_labels(directory)) == set(applied)
    with pytest.raises(ConflictError, match="not the last one"):
        editor.apply(Edit("undo", step=first))
    for names, into, cause in ((["fowl"], "Trees", "already"), (["fowl"], " ", "empty")):
        with pytest.raises(RequestError, match=cause):
            editor.apply(Edit("merge", names, into))
    assert main(["forget", str(directory), TREE]) == 0
    assert pending(directory).last_edit is None


@pytest.mark.parametrize("workers", ["one process", "workers together", "workers apart"])
def test_a_running_crawl_takes_edits_up(workers, project, web, request):
    """Its last pages are held back until the edits are made, and must be judged by them."""
    released, late = threading.Event(), pages_of(range(6, 9))
    texts = pages_of(range(6)) | late
    for url, (title, text) in texts.items():
        reply = html(text, title=title)
        web[url] = lambda _, url=url, reply=reply: (url in late and released.wait(120), reply)[1]
    project.seed(*texts)
    written = "".join(f"{it} = {list(THEMES[it][:3])}\n" for it in THREE)
    topic = project.write("wildlife.toml", f"[subtopics]\n{written}")
    project.settings |= {"SEEDCRAWL_TOPIC": topic, "SEEDCRAWL_SPAM_FILTER": False}
    project.settings |= {"CONCURRENT_REQUESTS": 8, "DOWNLOAD_TIMEOUT": 120}
    folders = [project.directory]
    if workers == "one process":
        processes = [project.start()]
    else:
        fleet, apart = request.getfixturevalue("fleet"), workers == "workers apart"
        processes = fleet.start(2, apart=apart, SEEDCRAWL_LEASE_SECONDS=30)
        folders = [fleet.folder(0), fleet.folder(1)] if apart else folders
        web.wait_for(lambda: len(fleet.reports()) == 2)

    def everywhere():
        return {k: v for it in filter(Collection.exists, folders) for k, v in places(it).items()}

    web.wait_for(lambda: len(everywhere()) == 18)
    directory = max(folders, key=lambda it: len(places(it)))
    editor, before = Editor(directory, {}), places(directory)
    unwanted = next(url for url in before if url.endswith("dinosaurs"))
    label_pages(directory, [unwanted], on_topic=False)
    editor.apply(Edit())
    assert places(directory)[unwanted] == ("off_topic",)
    editor.apply(UNDO)
    assert places(directory) == before
    editor.apply(Edit("merge", ["birds", "trees"], "woods"))
    web.wait_for(lambda: ("kept", "birds") not in everywhere().values())
    if workers == "workers together":  # A newcomer has the topic file from before the edit.
        processes += fleet.start(1)
        web.wait_for(lambda: len(fleet.reports()) == 3 or processes[-1].poll())
    assert [process.poll() for process in processes] == [None] * len(processes)
    released.set()
    for process in processes:
        project.finish(process)
    assert Counter(everywhere().values()) == {("kept", "woods"): 18, ("kept", "dinosaurs"): 9}
    [status] = records(project.seedcrawl("status", directory).stdout)
    assert status["subtopics"] == {"woods": 18, "dinosaurs": 9}
    assert main(["check", str(directory)]) == 0


KILLER = """
import os, signal
from seedcrawl.crawl import edits

class Killer:
    '''Has an edit move two pages in a write, and kills the crawl in its second write.'''

    def __init__(self):
        move, writes = edits.PlannedEdit._move, []

        def move_or_die(*arguments):
            writes.append(move(*arguments))
            if len(writes) == 2:
                os.kill(os.getpid(), signal.SIGKILL)
            return writes[-1]

        edits._MOVED_IN_A_WRITE, edits.PlannedEdit._move = 2, move_or_die
"""


@pytest.mark.parametrize("finisher", ["whoever asked", "the next crawl"])
def test_an_edit_whose_crawl_is_killed_halfway_is_finished_and_undone(finisher, project, web):
    released, texts, late = threading.Event(), pages_of(range(4)), "http://late.test/"
    for url, (title, text) in texts.items():
        web[url] = html(text, title=title)
    web[late] = lambda _: (released.wait(120), Reply(status=404))[1]
    project.seed(*texts, late)
    written = "".join(f"{it} = {list(THEMES[it][:3])}\n" for it in THREE)
    topic = project.write("wildlife.toml", f"[subtopics]\n{written}")
    project.settings |= {"SEEDCRAWL_TOPIC": topic, "SEEDCRAWL_SPAM_FILTER": False}
    project.write("killer.py", KILLER)
    crawl, directory = project.start(EXTENSIONS='{"killer.Killer": 0}'), project.directory
    web.wait_for(lambda: Collection.exists(directory) and len(places(directory)) == 12)
    editor, before = Editor(directory, {}), places(directory)
    merging = Edit("merge", ["birds", "trees"], "woods")
    if finisher == "whoever asked":
        editor.apply(merging)
    else:
        editor._order(merging)  # As by a server that is killed while it waits.
    assert crawl.wait(60) == -signal.SIGKILL
    released.set()
    if finisher == "the next crawl":
        assert pending(directory).last_edit.summary.startswith("Merged")
        project.crawl(SEEDCRAWL_TOPIC=None)
    assert counts(directory) == {"woods": 8, "dinosaurs": 4}
    assert Counter(places(directory).values())["kept", "woods"] == 8
    assert main(["check", str(directory)]) == 0
    editor.apply(UNDO)
    assert places(directory).items() >= before.items()
    assert pending(directory).last_edit is None


def test_the_example_goes_on_with_its_edited_sub_topics(tmp_path):
    with Collection(tmp_path, writable=True) as collection:
        collection.remember("example", True)
        collection.remember("topic", load_topic("tourism").to_dict())
    Editor(tmp_path, {"SEEDCRAWL_MODEL": "keywords"}).apply(Edit("merge", ["food"], "eating"))
    assert "eating" in resolve_inputs(read_config({"SEEDCRAWL_DIR": tmp_path})).topic.subtopics

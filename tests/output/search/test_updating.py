"""The index follows its collection, and mends itself."""

import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import Status
from seedcrawl.output.search import sync
from seedcrawl.output.search.contract import Query
from seedcrawl.output.search.embedded.updating import update
from seedcrawl.output.search.sync import IndexSync
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.index_state import IndexState, drop_indexes, locked
from tests.output.search.library import copy_of, page, redirect, urls_of

A, B, C = "http://a.test/", "http://b.test/", "http://c.test/"


class Shelf:
    """A sink in memory."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.documents, self.after_commit = folder, {}, lambda: None

    def put(self, document):
        self.documents[document.id] = document

    def remove(self, page_id):
        self.documents.pop(page_id, None)

    def commit(self):
        self.after_commit()

    def follow(self, library):
        with (
            Collection(library.directory) as collection,
            closing(IndexState(self.folder)) as index_state,
        ):
            return IndexSync(collection, index_state).deliver(self)


def birds(count, first=0):
    return [page(f"{A}{n}", text=f"auk number{n}") for n in range(first, first + count)]


def test_any_changes_leave_what_a_rebuild_would(library, tmp_path):
    rng = random.Random(3)
    urls = [f"http://n{n % 5}.test/{n}" for n in range(14)]
    shelf = Shelf(tmp_path / "shelf")

    def any_page():
        url, other = rng.sample(urls, 2)
        links = [(each, rng.choice(["auk", "tern", ""])) for each in rng.sample(urls, 3)]
        status = rng.choice([Status.KEPT] * 4 + [Status.OFF_TOPIC, Status.SPAM])
        read = page(url, text=str(rng.random()), links=links, status=status)
        return rng.choice([read] * 4 + [copy_of(other, url), redirect(url, other)])

    statements = [
        "DELETE FROM pages WHERE url = ?",
        "UPDATE pages SET seq = (SELECT max(seq) + 1 FROM pages) WHERE url = ?",
        "UPDATE pages SET status = iif(status = 'kept', 'spam', 'kept') WHERE url = ?",
    ]
    for turn in range(40):
        library.add(*(any_page() for _ in range(rng.choice([0, 1, 4]))))
        if rng.random() < 0.6:
            library.sql(rng.choice(statements), rng.choice(urls))
        shelf.follow(library)
        fresh = Shelf(tmp_path / str(turn))
        fresh.follow(library)
        assert shelf.documents == fresh.documents
    assert any(document.anchors for document in shelf.documents.values())


def test_only_changed_pages_are_indexed_again(library, tmp_path):
    shelf = Shelf(tmp_path / "shelf")
    assert shelf.follow(library.add(*birds(50))) == 50
    assert shelf.follow(library) == 0
    assert shelf.follow(library.add(*birds(51))) == 1
    assert shelf.follow(library.add(page(B, links=[(f"{A}7", "razorbill")]))) == 2


def test_links_wait_during_a_crawl_until_it_grows_or_ends(library):
    library.add(*birds(50)).search("")
    with Collection(library.directory, writable=True) as crawl:
        crawl.pages.put(page(B, text="new", links=[(f"{A}1", "razorbill")]))
        assert (library.urls("new"), library.urls("razorbill")) == ([B], [])
        for each in birds(5, first=50):
            crawl.pages.put(each)
        assert library.urls("razorbill") == [f"{A}1"]
        crawl.pages.put(page(C, links=[(f"{A}2", "guillemot")]))
        assert library.urls("guillemot") == []
    assert library.urls("guillemot") == [f"{A}2"]


def test_a_batch_that_the_ledger_never_heard_of_is_put_right(library, tmp_path):
    shelf = Shelf(tmp_path / "shelf")
    shelf.follow(library.add(page(A, text="first")))
    shelf.after_commit = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        shelf.follow(library.add(page(A, text="second"), page(B)))
    shelf.after_commit = lambda: None
    shelf.follow(library.add(page(A, text="first"), page(B, status=Status.SPAM)))
    assert [document.text for document in shelf.documents.values()] == ["first"]


def test_an_interrupted_update_goes_on_from_its_last_batch(library, monkeypatch):
    monkeypatch.setattr(sync, "_PAGES_PER_COMMIT", 10)

    def interrupt(step, done, total):
        if done == 25:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        update(library.add(*birds(30)).directory, library.index, on_progress=interrupt)
    assert update(library.directory, library.index) == (30, 10)
    assert library.search("auk").total == 30


def test_a_collection_that_was_replaced_is_noticed(library):
    library.add(page(A, text="auk")).search("")
    with Collection(library.directory, writable=True) as collection:
        collection.delete()
    assert library.add(page(B, text="auk")).urls("auk") == [B]


def _spoil_middle(file):
    data = file.read_bytes()
    file.write_bytes(data[:4] + b"\xff" * (len(data) // 2) + data[4 + len(data) // 2 :])


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("format", lambda file: file.write_text("0")),
        ("tantivy", shutil.rmtree),
        ("tantivy/meta.json", lambda file: file.write_text("{")),
        ("tantivy/*.idx", os.remove),
        ("tantivy/*.term", lambda file: os.truncate(file, 20)),
        ("tantivy/*.store", _spoil_middle),
        ("tantivy/*.idx", _spoil_middle),
        ("ledger.sqlite3", os.remove),
        ("ledger.sqlite3", lambda file: file.write_text("not a database" * 99)),
    ],
)
def test_a_damaged_or_outdated_index_is_made_again(library, pattern, damage):
    library.add(*birds(20)).search("")
    [file] = library.index.glob(pattern)
    damage(file)
    library.sql("DELETE FROM pages WHERE url = ?", f"{A}0")
    assert set(library.urls("auk", limit=99)) == {f"{A}{n}" for n in range(1, 20)}


def test_while_another_process_updates_what_is_there_is_searched(library):
    library.add(page(A, text="auk")).search("")
    library.add(page(B, text="auk"))
    with locked(library.index, seconds=0), library.open() as searcher:
        assert searcher.behind
        assert urls_of(searcher.search(Query("auk"))) == [A]


@pytest.mark.parametrize("indexed", [False, True])
def test_a_read_only_folder_is_searched_and_left_alone(library, monkeypatch, indexed):
    library.add(page(A, text="auk"))
    if indexed:
        library.search("")
    library.add(page(A, text="auk tern"), page(B, text="tern"))

    def files():
        return {f: f.read_bytes() for f in library.directory.rglob("*") if f.is_file()}

    before = files()
    # Permissions do not hold for root.
    monkeypatch.setattr(os, "access", lambda _, mode: not mode & os.W_OK)
    assert set(library.urls("tern")) == {A, B}
    assert files() == before


def test_an_open_searcher_follows_a_crawl_from_many_threads(library):
    def totals_until(wanted):
        totals, deadline = [0], time.monotonic() + 60
        while totals[-1] < wanted and time.monotonic() < deadline:
            totals.append(searcher.search(Query("auk", limit=1)).total)
            time.sleep(0.01)
        return totals

    with library.open() as searcher, ThreadPoolExecutor(3) as threads:
        readers = [threads.submit(totals_until, 40) for _ in range(3)]
        with Collection(library.directory, writable=True) as crawl:
            for each in birds(40):
                with crawl.transaction():
                    crawl.pages.put(each)
                time.sleep(0.005)
            for reader in readers:
                totals = reader.result()
                assert totals == sorted(totals)
                assert totals[-1] == 40


def test_beside_a_crawl_a_fresh_index_answers_first_and_at_its_end_is_waited_for(
    library, monkeypatch
):
    for name in ("_FRESH_SECONDS", "_SECONDS_FOR_AN_ANSWER", "_WAIT_SECONDS"):
        monkeypatch.setattr(f"seedcrawl.output.search.sync.{name}", 600)
    monkeypatch.setattr("seedcrawl.output.search.sync._REST_PER_WORK", 0)
    with library.add(page(A, text="auk")).open() as searcher:
        with Collection(library.directory, writable=True) as crawl:
            with crawl.transaction():
                crawl.pages.put(page(B, text="auk"))
            assert searcher.search(Query("auk")).total == 1
        assert searcher.search(Query("auk")).total == 2


def test_an_open_searcher_lets_go_of_an_index_that_was_deleted(library):
    with library.add(page(A, text="auk"), page(B, text="auk")).open() as searcher:
        library.sql("DELETE FROM pages WHERE url = ?", A)
        drop_indexes(library.directory)
        assert urls_of(searcher.search(Query("auk"))) == [B]


def test_an_open_searcher_says_when_it_can_no_longer_keep_up(library):
    with library.add(page(A, text="auk")).open() as searcher:
        library.sql("PRAGMA user_version = 99")
        deadline = time.monotonic() + 60
        with pytest.raises(SeedcrawlError, match="Upgrade seedcrawl"):
            while time.monotonic() < deadline:
                searcher.search(Query("auk"))

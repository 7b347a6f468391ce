"""What ``check --repair`` makes of a file in which blocks are wiped, overwritten or cut off."""

import gzip
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from seedcrawl.storage.collection import Collection
from seedcrawl.storage.maintenance.recovery import DatabaseFile
from tests.crawl.maintenance.conftest import Copy
from tests.crawl.maintenance.sample import HOME, SECRET, TITLE
from tests.promises.stored import unpack_folder
from tests.support.project import Project
from tests.support.web import Reply, Web, html, prose

pytestmark = pytest.mark.xdist_group("salvage")

BLOCK = 4096
URLS = [f"http://site{n % 3}.test/{n}" for n in range(120)]


def build_web(web):
    """Every fourth page is long and comes compressed, so it takes several blocks."""
    for n, url in enumerate(URLS):
        body = html(prose(url, 120 if n % 4 else 2500), URLS[2 * n + 1 : 2 * n + 3], title=f"P{n}")
        packed = Reply(gzip.compress(body.encode()), headers={"Content-Encoding": "gzip"})
        web[url] = body if n % 4 else packed


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    with Web() as web:
        build_web(web)
        project = Project(tmp_path_factory.mktemp("whole"), proxy=web.url)
        project.seed(*URLS[:3])
        project.crawl()
    return project.directory


@pytest.fixture
def large(whole, project, capsys, monkeypatch):
    monkeypatch.chdir(project.folder)
    return Copy(shutil.copytree(whole, project.directory), capsys)


def file_of(copy):
    return copy.directory / "collection.sqlite3"


def tree_of(copy, name):
    """The blocks of a table or index: its root, and then the root's children."""
    roots = dict(copy.sql("SELECT name, rootpage FROM sqlite_schema")) | {"sqlite_schema": 1}
    with file_of(copy).open("rb") as file:
        return [roots[name], *DatabaseFile(file, None).node(roots[name]).children]


def block_with(copy, content):
    return file_of(copy).read_bytes().index(content) // BLOCK + 1


def block_of_body(copy, offset):
    [(body,)] = copy.sql("SELECT body FROM fetches WHERE url = ?", URLS[40])
    return block_with(copy, body[offset:][:40])


def overwrite(copy, *numbers, filler=bytes(BLOCK)):
    with file_of(copy).open("r+b") as file:
        for number in numbers:
            os.pwrite(file.fileno(), filler, (number - 1) * BLOCK)


def texts(copy):
    return {
        url: (page["title"], page["text"], page["status"]) for url, page in copy.pages().items()
    }


# Each with the fewest and the most pages that it can cost.
BLOCKS = {
    "header": (lambda copy: 1, 0, 0),
    "schema": (lambda copy: block_with(copy, b"CREATE TABLE fetches"), 0, 0),
    "root of pages": (lambda copy: tree_of(copy, "pages")[0], 0, 0),
    "leaf of pages": (lambda copy: tree_of(copy, "pages")[1], 0, 0),
    "root of fetches": (lambda copy: tree_of(copy, "fetches")[0], 0, 0),
    "leaf of fetches": (lambda copy: tree_of(copy, "fetches")[9], 1, 3),
    "overflow": (lambda copy: block_of_body(copy, -6000), 1, 1),
    "leaf of jobs": (lambda copy: tree_of(copy, "jobs")[1], 0, 0),
    "index": (lambda copy: tree_of(copy, "fetches_by_page")[0], 0, 0),
    "hosts": (lambda copy: tree_of(copy, "hosts")[0], 0, 0),
}


@pytest.mark.parametrize("kind", BLOCKS)
def test_a_wiped_block_costs_only_the_pages_in_it(large, kind):
    find, fewest, most = BLOCKS[kind]
    before = texts(large)
    overwrite(large, find(large))
    damaged = file_of(large).read_bytes()
    large.run("check", expect=1)
    assert "--repair" in large.errors

    report = large.json("check", "--repair")

    after = texts(large)
    assert after.items() <= before.items()
    lost = before.keys() - after.keys()
    assert fewest <= len(lost) == report["queued"] == large.json("status")["queued"] <= most
    assert (report["sound"], report["repaired"]) == (True, ["database"])
    assert (large.directory / "damaged-1.sqlite3").read_bytes() == damaged
    assert report["salvage"]["incomplete"] == []
    assert bool(report["salvage"]["unjudged"]) == (kind == "leaf of pages")


def test_a_wiped_end_of_a_body_is_found_though_sqlite_sees_nothing(large):
    overwrite(large, block_of_body(large, -60))
    assert large.sql("PRAGMA integrity_check") == [("ok",)]
    assert large.json("check", "--repair")["queued"] == 1
    assert large.pages().keys() == set(URLS) - {URLS[40]}


def test_after_a_cut_a_crawl_fetches_only_what_was_lost(large, project, web, on_a_terminal):
    before = texts(large)
    [(body,)] = large.sql(
        "SELECT body FROM fetches WHERE length(body) > 5000 ORDER BY seq DESC LIMIT 1"
    )
    os.truncate(file_of(large), block_with(large, body[-60:-20]) * BLOCK - 100)
    large.run("export", expect=1)
    assert f"seedcrawl check {large.directory} --repair" in large.errors

    assert "damaged-1.sqlite3" in large.run("check", "--repair")

    lost = before.keys() - texts(large).keys()
    assert 0 < len(lost) <= 20
    build_web(web)
    project.crawl()
    assert sorted(web.requested()) == sorted(lost)
    assert texts(large) == before
    assert "is sound" in large.run("check")


def test_commits_that_a_killed_crawl_left_in_the_log_are_saved(large, tmp_path, capsys):
    with Collection(large.directory, writable=True) as collection:
        collection.db.execute("UPDATE pages SET title = 'Logged'")
        killed = Copy(shutil.copytree(large.directory, tmp_path / "killed"), capsys)
    overwrite(killed, tree_of(large, "fetches")[0])
    assert killed.json("check", "--repair")["sound"]
    assert [page["title"] for page in killed.pages().values()] == ["Logged"] * len(URLS)
    assert (killed.directory / "damaged-1.sqlite3-wal").exists()


def test_labels_and_blocks_are_known_by_their_rows_without_any_schema(copy):
    copy.run("label", HOME, "--on")
    copy.run("reclassify", "--model", "keywords")
    copy.run("forget", SECRET, "--site", "shop.test", "--block")
    tables = ("labels", "applied_labels", "blocked_urls", "blocked_sites", "forgotten", "seeds")
    before = [copy.sql(f"SELECT * FROM {table}") for table in tables]
    pages = copy.pages()
    overwrite(copy, *tree_of(copy, "sqlite_schema"), filler=b"\xa5" * BLOCK)

    assert copy.json("check", "--repair")["sound"]

    assert all(before)
    assert [copy.sql(f"SELECT * FROM {table}") for table in tables] == before
    assert (copy.pages(), copy.json("status")["topic"]) == (pages, "bees")


def test_forgetting_leaves_no_text_in_the_file_that_a_salvage_set_aside(copy):
    overwrite(copy, *tree_of(copy, "sqlite_schema"))
    copy.run("check", "--repair")
    copy.run("forget", SECRET, "--dry-run")
    assert "Would delete" in copy.errors
    assert TITLE.encode() in (copy.directory / "damaged-1.sqlite3").read_bytes()
    copy.run("forget", SECRET)
    assert "damaged-1.sqlite3" in copy.errors and not copy.holds(TITLE)
    copy.assert_sound()


def test_lost_settings_are_named_and_the_topic_is_found_again(copy):
    overwrite(copy, tree_of(copy, "meta")[0])
    assert copy.json("check", "--repair")["salvage"]["incomplete"] == ["settings"]
    assert copy.json("status")["topic"] == "bees"


@pytest.mark.parametrize("name", ["sqlite_schema", "fetches", "jobs_queued"])
def test_a_collection_of_format_3_is_salvaged_and_its_file_not_upgraded(tmp_path, capsys, name):
    unpack_folder("format_3.tar.zst", tmp_path)
    old = Copy(tmp_path, capsys)
    pages, visits = old.pages(), old.sql("SELECT * FROM visits")
    overwrite(old, tree_of(old, name)[0])
    damaged = file_of(old).read_bytes()
    assert old.json("check", "--repair")["sound"]
    assert (old.pages(), old.sql("SELECT * FROM visits")) == (pages, visits)
    assert (tmp_path / "damaged-1.sqlite3").read_bytes() == damaged


@pytest.mark.parametrize("statement", ["PRAGMA user_version = 99", None], ids=["newer", "foreign"])
def test_a_newer_format_and_another_programs_database_are_left_alone(copy, statement):
    if statement is None:
        file_of(copy).unlink()
    with closing(sqlite3.connect(file_of(copy))) as db:
        db.executescript(statement or "CREATE TABLE pages (a); INSERT INTO pages VALUES (1)")
    os.truncate(file_of(copy), file_of(copy).stat().st_size - 10)
    before = file_of(copy).read_bytes()
    copy.run("check", "--repair", expect=1)
    assert ("Upgrade seedcrawl" if statement else "is left as it is") in copy.errors
    assert file_of(copy).read_bytes() == before
    assert not [*copy.directory.glob("damaged*"), *copy.directory.glob("salvage*")]

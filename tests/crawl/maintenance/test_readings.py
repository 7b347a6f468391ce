"""Markdown, metadata and unread prose stay with their page, whatever is done to a collection."""

import sqlite3
from contextlib import closing

from seedcrawl.core.page import Status
from seedcrawl.storage import database
from tests.crawl.refresh.sites import assert_sound, query
from tests.promises.stored import unpack_folder
from tests.support.stored import page_at, store
from tests.support.web import prose

A, B, C, D = (f"http://{name}.test/" for name in "abcd")
FOOTER = prose("footer", 30)


def rich(url=A, **fields):
    about = {"author": "Ida Quillfeather", "description": "On heaps", "genre": "article"}
    return page_at(url, prose(url), markdown=f"# Heaps\n\n{prose(url)}", **about, **fields)


def originals(project):
    return {url: page["duplicate_of"] for url, page in project.pages().items()}


def test_a_merge_carries_them(project, tmp_path):
    source = store(tmp_path / "source", rich())
    project.seedcrawl("merge", project.directory, source)
    [page] = project.export("--text", "markdown")
    assert page["text"].startswith("# Heaps")
    assert list(page.values())[-7:-3] == ["Ida Quillfeather", "On heaps", "article", 120]
    assert (page["license"], page["opt_outs"], page["extra"]) == (None, [], {})
    assert_sound(project)


def test_a_merge_takes_the_new_reading_of_a_fetch_that_was_refused(project, tmp_path):
    store(project.directory, page_at(A, "Log in").reject(Status.REFUSED, "a login wall"))
    project.seedcrawl("merge", project.directory, store(tmp_path / "source", rich()))
    assert [page["text"] for page in project.export()] == [prose(A)]
    assert project.export("--text", "markdown")[0]["text"].startswith("# Heaps")
    assert_sound(project)


def test_forgetting_leaves_nothing_of_them(project):
    store(project.directory, rich(lines=["Menu"]), page_at(B, prose(B)))
    [stored] = query(project, "SELECT markdown, lines FROM readings")
    project.seedcrawl("forget", project.directory, A)
    left = b"".join(path.read_bytes() for path in project.directory.glob("*.sqlite3*"))
    assert not any(trace in left for trace in (*stored, b"Quillfeather"))


def test_damaged_markdown_is_found_and_its_page_queued_again(project):
    store(project.directory, rich())
    query(project, "UPDATE readings SET markdown = x'00ff'")
    assert A in project.seedcrawl("check", project.directory, expect=1).stdout
    project.seedcrawl("check", project.directory, "--repair")
    assert (project.status()["queued"], query(project, "SELECT * FROM readings")) == (1, [])


def test_a_sliver_repeats_only_a_page_with_the_same_unread_prose(project, tmp_path):
    salts = {A: 0, B: -(2**63), C: 2**63 - 1, D: -(2**63)}
    pages = [page_at(url, FOOTER, unread_prose=salt) for url, salt in salts.items()]
    source = store(tmp_path / "source", *pages)
    project.seedcrawl("merge", project.directory, source)
    assert originals(project) == {A: None, B: None, C: None, D: B}
    assert_sound(project)
    query(project, "DELETE FROM bands")
    project.seedcrawl("check", project.directory, "--repair")
    project.seedcrawl("forget", project.directory, B)
    assert originals(project) == {A: None, C: None, D: None}
    assert_sound(project)


def test_a_worker_that_comes_second_to_a_migration_goes_on(tmp_path):
    unpack_folder("format_3.tar.zst", tmp_path)
    for _ in range(2):
        with closing(sqlite3.connect(tmp_path / "collection.sqlite3", isolation_level=None)) as db:
            database.upgrade(db, 3)
            assert not db.in_transaction

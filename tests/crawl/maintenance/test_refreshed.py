"""Every other command, on a collection that was refreshed."""

import shutil
import time
from contextlib import closing
from dataclasses import replace

import pytest
from warcio.archiveiterator import ArchiveIterator

from seedcrawl.core.config.catalogue import RefreshOptions
from seedcrawl.core.urls import url_id
from seedcrawl.crawl.labels.labelling import prepare_judging
from seedcrawl.crawl.refresh.findings import Findings
from seedcrawl.crawl.refresh.revising import Reviser
from seedcrawl.distributed.revisions import describe_revision
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.index_state import IndexState
from seedcrawl.storage.redis.scripts import pack
from tests.crawl.maintenance.conftest import Copy
from tests.crawl.maintenance.revisited import (
    ANCHOR,
    EDITED,
    FLAKY,
    FORBIDDEN,
    GONE,
    HEIR,
    HOME,
    KEPT,
    MOVED,
    NOINDEX,
    SITEMAP,
    STEADY,
    TARGET,
    build_web,
    change_web,
    crawl_and_refresh,
    page_of,
    refresh,
    start_refresh,
    word_of,
)
from tests.support.project import records
from tests.support.web import Reply

# One group, so that the web is crawled and refreshed once.
pytestmark = pytest.mark.xdist_group("refreshed")

WITHDRAWN = (GONE, FORBIDDEN, NOINDEX, MOVED)


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    return crawl_and_refresh(tmp_path_factory.mktemp("refreshed"))


@pytest.fixture
def fresh(stages, project, capsys, monkeypatch):
    monkeypatch.chdir(project.folder)
    return Copy(shutil.copytree(stages.refreshed, project.directory), capsys)


@pytest.fixture
def stale(stages, tmp_path, capsys):
    return Copy(shutil.copytree(stages.crawled, tmp_path / "stale"), capsys)


def kept(copy):
    return {page["url"] for page in records(copy.run("export"))}


def found(copy, query):
    return {hit["url"] for hit in records(copy.run("search", query))}


def rows(copy, table, url):
    return copy.sql(f"SELECT * FROM {table} WHERE page = ?", url_id(url))


def notes(copy):
    tables = ("visits", "hints", "hint_scores")
    return [copy.sql(f"SELECT * FROM {table} ORDER BY 1") for table in tables]


def archive(copy, *flags):
    """Each URL's responses, as their HTTP status, body and verdict."""
    path = copy.directory.parent / "pages.warc"
    copy.run("export", "-o", path, *flags)
    by_url, ids = {}, []
    with path.open("rb") as file:
        for record in ArchiveIterator(file, check_digests="raise"):
            ids.append(record.rec_headers["WARC-Record-ID"])
            block = record.raw_stream.read().decode()
            if record.rec_type == "response":
                response = (int(record.http_headers.get_statuscode()), block)
            elif record.rec_type == "metadata":
                url = record.rec_headers["WARC-Target-URI"]
                by_url.setdefault(url, []).append((*response, block.split()[1]))
    assert len(ids) == len(set(ids))
    return by_url


def test_exports_show_current_pages_and_with_all_why_the_others_left(fresh):
    fresh.assert_sound()
    pages = fresh.pages()
    assert kept(fresh) == KEPT
    assert word_of(EDITED, 2) in pages[EDITED]["text"]
    assert [(pages[url]["status"], pages[url]["reason"]) for url in WITHDRAWN] == [
        ("gone", "HTTP 410"),
        ("refused", "forbidden by robots.txt"),
        ("refused", "it asks not to be indexed (noindex)"),
        ("refused", f"it redirects to {TARGET}"),
    ]


@pytest.mark.parametrize("retried", [False, True])
def test_a_forbidden_text_leaves_by_no_export(fresh, stale, tmp_path, retried):
    if retried:
        fresh.run("retry", "--refused")
    for name, *flags in (["p.jsonl"], ["p.csv"], ["p.graphml"], ["p.warc", "--versions"]):
        for copy in (stale, fresh):
            copy.run("export", "--all", "-o", tmp_path / name, *flags)
            written = (tmp_path / name).read_text()
            words = (word_of(FORBIDDEN), word_of(NOINDEX))
            assert [word in written for word in words] == [copy is stale] * 2


def test_a_warc_has_the_current_version_and_the_earlier_ones_on_request(fresh):
    old, new = page_of(EDITED).body, page_of(EDITED, 2).body
    current = archive(fresh)
    robots = {"http://kites.test/robots.txt", "http://mirror.test/robots.txt"}
    assert current.keys() == KEPT | {MOVED} | robots
    assert current[EDITED] == [(200, new, "kept")]
    every = archive(fresh, "--versions")
    assert every.keys() == current.keys()
    assert every[EDITED] == [(200, old, "superseded"), (200, new, "kept")]
    assert every[STEADY] == current[STEADY]
    assert [status for status, _, _ in every[MOVED]] == [200, 301]
    gone = archive(fresh, "--versions", "--status", "gone")[GONE]
    assert [(status, verdict) for status, _, verdict in gone] == [
        (200, "superseded"),
        (410, "gone"),
    ]
    fresh.run("export", "--versions", expect=1)
    assert "Only WARC" in fresh.errors


def test_the_index_follows_and_ends_as_a_new_one_would(fresh, stale):
    assert found(stale, ANCHOR) == {STEADY}
    assert found(fresh, "kite") == KEPT
    assert found(fresh, word_of(EDITED, 2)) == {EDITED}
    assert found(fresh, word_of(GONE)) == {HEIR}
    for word in (ANCHOR, *map(word_of, (EDITED, FORBIDDEN, NOINDEX))):
        assert not found(fresh, word)
    followed = ledger_of(fresh)
    shutil.rmtree(fresh.directory / "search-index")
    found(fresh, "kite")
    assert followed == ledger_of(fresh)


def ledger_of(copy):
    """A digest of each document in the index, with its anchors and PageRank."""
    with closing(IndexState(copy.directory / "search-index" / "embedded")) as state:
        return state.db.execute("SELECT * FROM sent ORDER BY id").fetchall()


def test_forgetting_takes_every_version_visit_and_hint(fresh):
    fresh.sql("INSERT INTO revisits VALUES (?, NULL)", url_id(EDITED))
    fresh.sql("REPLACE INTO hint_scores VALUES ('shed.test', 1, 0, 0, 0)")
    tables = ("fetches", "visits", "hints", "revisits")
    assert all(rows(fresh, table, EDITED) for table in tables)
    traces = (word_of(EDITED), word_of(EDITED, 2), word_of(FORBIDDEN), "shed.test")
    assert all(map(fresh.holds, traces))
    fresh.run("forget", EDITED, FORBIDDEN, "--site", "shed.test")
    assert not any(rows(fresh, table, url) for table in tables for url in (EDITED, GONE))
    assert not any(map(fresh.holds, traces))
    assert rows(fresh, "hints", STEADY)
    fresh.run("forget", SITEMAP)
    assert not rows(fresh, "hints", STEADY)
    fresh.assert_sound()


def test_a_killed_refresh_leaves_a_sound_collection_to_work_on(stale, project, web):
    build_web(web)
    change_web(web)
    web[HEIR] = Reply(delay=60)
    running = start_refresh(project, stale.directory)
    web.wait_for(lambda: HEIR in web.requested() and stale.sql("SELECT 1 FROM superseded"))
    running.kill()
    running.communicate()
    stale.assert_sound()
    assert stale.sql("SELECT 1 FROM jobs WHERE kind = 4 AND url = ?", HEIR)
    merged = Copy(project.directory, stale._capsys)
    merged.run("merge", stale.directory)
    merged.assert_sound()
    stale.run("forget", HEIR)
    assert not stale.holds("mirror.test/heir")
    assert not stale.sql("SELECT 1 FROM superseded")
    stale.assert_sound()


def test_a_repair_keeps_the_sound_versions_of_a_damaged_page(fresh, project, web):
    current = "(SELECT fetch FROM pages WHERE url = ?)"
    fresh.sql(f"UPDATE fetches SET body = x'00' WHERE seq = {current}", EDITED)
    fresh.sql("INSERT INTO visits (page, checked_at, tried_at) VALUES (7, 0, 0)")
    assert [each["check"] for each in fresh.json("check", expect=1)["problems"]] == [
        "pages",
        "visits",
    ]
    assert fresh.json("check", "--repair")["queued"] == 1
    fresh.assert_sound()
    web[EDITED] = page_of(EDITED, 3)
    project.crawl()
    assert web.requested() == [EDITED]
    bodies = [body for _, body, _ in archive(fresh, "--versions")[EDITED]]
    assert bodies == [page_of(EDITED, version).body for version in (1, 3)]
    fresh.assert_sound()


def test_a_retried_page_keeps_its_versions_and_is_refreshed_again(fresh, project, web):
    fresh.run("retry", "--url", GONE, expect=1)
    assert "HTTP 410 (needs --gone)" in fresh.errors
    fetched = fresh.json("status")["fetched"]
    assert fresh.json("retry", "--gone")["reasons"] == {"HTTP 410": 1}
    assert fresh.json("status")["fetched"] == fetched - 1
    assert fresh.sql("SELECT retired FROM visits WHERE page = ?", url_id(GONE)) == [(0,)]
    fresh.assert_sound()
    build_web(web)
    web[GONE] = page_of(GONE, 2)
    project.crawl()
    assert web.requested() == [GONE]
    assert fresh.json("status")["fetched"] == fetched
    versions = archive(fresh, "--versions")[GONE]
    assert [verdict for _, _, verdict in versions] == ["superseded", "kept"]
    refresh(project, fresh.directory)
    assert web.requested().count(GONE) == 2
    fresh.assert_sound()


def test_reclassifying_leaves_withdrawn_pages_alone_and_learns_nothing_from_them(fresh):
    fresh.run("label", GONE, FORBIDDEN, STEADY, "--on")
    before = fresh.pages(), notes(fresh), fresh.sql("SELECT * FROM fetches")
    fresh.run("reclassify")
    pages = fresh.pages()
    assert [pages[url] for url in WITHDRAWN] == [before[0][url] for url in WITHDRAWN]
    assert (kept(fresh), notes(fresh), fresh.sql("SELECT * FROM fetches")) == (KEPT, *before[1:])
    with Collection(fresh.directory) as collection:
        judging = prepare_judging(fresh.directory, collection.topic, "keywords")
    assert [example.url for example in judging.classifier.topic.examples] == [STEADY]
    fresh.assert_sound()


def test_an_older_copy_brings_no_page_back_in_either_order(fresh, stale, tmp_path, capsys):
    pages, known = fresh.pages(), notes(fresh)
    assert all(known[:2])
    new = Copy(tmp_path / "new", capsys)
    new.run("merge", stale.directory, fresh.directory)
    fresh.run("merge", stale.directory)
    stale.run("merge", fresh.directory)
    for merged in (new, fresh, stale):
        assert (merged.pages(), notes(merged)) == (pages, known)
        assert len(rows(merged, "fetches", EDITED)) == 2
        assert (found(merged, "kite"), merged.json("status")["queued"]) == (KEPT, 0)
        merged.assert_sound()


def test_nor_does_it_after_a_retry_that_shows_nothing_new(fresh, stale, project, web):
    build_web(web)
    change_web(web)
    fresh.run("retry", "--gone", "--refused")
    for queued in (3, 0):
        fresh.run("merge", stale.directory)
        assert (kept(fresh), fresh.json("status")["queued"]) == (KEPT, queued)
        fresh.assert_sound()
        if queued:
            project.crawl()
    assert sorted(web.requested()) == sorted([GONE, NOINDEX])


def test_a_later_visit_that_finds_no_change_outranks_what_was_found_before(
    fresh, stale, project, web, tmp_path, capsys
):
    """The web is as it was at first. Only HOME fails, which says nothing of it."""
    build_web(web)
    web[HOME] = Reply("Oops", status=500)
    first = stale.pages()
    refresh(project, stale.directory)
    other = Copy(shutil.copytree(fresh.directory, tmp_path / "other"), capsys)
    visits = {url: rows(stale, "visits", url) for url in (*WITHDRAWN, EDITED, FLAKY)}
    home = rows(fresh, "visits", HOME)
    other.run("merge", stale.directory)
    stale.run("merge", fresh.directory)
    for merged in (other, stale):
        pages = merged.pages()
        assert {url: pages[url] for url in first} == first
        assert pages[TARGET]["duplicate_of"] == MOVED
        assert {url: rows(merged, "visits", url) for url in visits} == visits
        assert rows(merged, "visits", HOME) == home
        merged.assert_sound()


def test_it_is_loaded_into_redis_and_worked_on_there(fresh, redis, project, web):
    alone = fresh.json("status")
    assert fresh.json("load", "--redis", redis.url)["queued"] == 0
    shared = fresh.json("status")
    for figure in ("fetched", "statuses", "redirects", "dispersion"):
        assert shared[figure] == alone[figure]
    fresh.run("retry", "--gone")
    fresh.assert_sound()
    web[GONE] = page_of(GONE, 2)
    project.crawl(REDIS_URL=redis.url)
    assert web.requested() == [GONE]
    assert len(archive(fresh, "--versions")[GONE]) == 2
    status = fresh.json("status")
    assert (status["fetched"], status["kept"]) == (alone["fetched"], alone["kept"] + 1)


@pytest.mark.parametrize("command", [["forget", GONE], ["retry", "--gone"], ["load"]])
def test_redis_first_hears_of_what_a_killed_worker_had_only_stored(stale, redis, command):
    stale.run("load", "--redis", redis.url)
    with Collection(stale.directory, writable=True) as collection, collection.transaction():
        reviser = Reviser(collection, versions=1, duplicate_threshold=0.8)
        findings = Findings(collection, reviser, RefreshOptions())
        answer = replace(collection.pages.fetch(url_id(GONE)), status=410, fetched_at=time.time())
        findings.gone_for_good(collection.pages.load(url_id(GONE)), answer)
        unshared = [(pack(describe_revision(revision)),) for revision in reviser.revisions]
        collection.db.executemany("INSERT INTO unshared VALUES (NULL, ?)", unshared)
    stale.run(*command)
    statuses = stale.json("status")["statuses"]
    assert statuses == {"kept": 8} | ({"gone": 1} if command == ["load"] else {})
    assert not stale.sql("SELECT 1 FROM unshared")

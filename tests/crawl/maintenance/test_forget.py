import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from seedcrawl.core.urls import url_id
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.labels import Judge, judge_of, record_judge
from tests.crawl.maintenance.sample import (
    ANCHOR,
    BLOG,
    BRANCH,
    BROKEN,
    COPIES,
    HOME,
    IDN,
    OFF_TOPIC,
    OLD,
    OLDER,
    ONLY_LEAD,
    SECRET,
    SHARED_LEAD,
    TITLE,
    TOPIC,
    TWIG,
    build_web,
    on_topic,
)
from tests.support.web import prose, redirect


def gone_after(copy, *arguments):
    before = copy.pages()
    copy.run("forget", *arguments)
    copy.assert_sound()
    return before.keys() - copy.pages().keys()


@pytest.mark.parametrize("typed", [SECRET, "HIVE.test/secret#top", OLDER, f"{OLD}?utm_source=x"])
def test_a_page_goes_with_the_redirects_to_it_whichever_is_named(copy, typed):
    assert gone_after(copy, typed) == {SECRET, OLD, OLDER}
    assert copy.json("why", SECRET)["status"] == "unknown"


def test_a_duplicate_takes_the_place_of_its_original(copy):
    before = copy.json("status")
    first, second = (url for url in copy.pages() if url in COPIES)
    report = copy.json("forget", SECRET)
    assert (report["pages"], report["duplicates"], report["now_kept"]) == (1, 2, 1)
    pages, after = copy.pages(), copy.json("status")
    assert (pages[first]["status"], pages[first]["reason"]) == ("kept", None)
    assert pages[second]["duplicate_of"] == first
    assert (after["fetched"], after["kept"]) == (before["fetched"] - 1, before["kept"])
    assert after["dispersion"] == before["dispersion"]


def test_the_figures_are_those_of_the_pages_that_are_left(copy):
    before = copy.json("status")
    copy.run("forget", BRANCH, OFF_TOPIC)
    after = copy.json("status")
    assert after["dispersion"] != before["dispersion"]
    copy.run("reclassify")
    assert copy.json("status") == after


def test_the_text_leaves_every_file_with_labels_examples_and_caches(copy, project):
    topic = project.write("topic.toml", f'{TOPIC}[examples]\nfor = ["{OLD}"]')
    copy.run("label", SECRET, OFF_TOPIC, "--on")
    copy.run("reclassify", "--topic", topic)
    for cache in ("scout", "compare"):
        (copy.directory / cache).mkdir()
        shutil.copy(copy.directory / "collection.sqlite3", copy.directory / cache)
    bees = [{"url": url, "fitness": 1, "failures": 0} for url in (SECRET, TWIG)]
    best = [[SECRET, 2, None], [TWIG, 1, SECRET]]
    with Collection(copy.directory / "scout", writable=True) as scout:
        scout.remember("hive of bees", {"bees": {"": bees}, "best": {"": best}, "fetches": 2})
    # An idle reader keeps the log alive, and a deleted row leaves a copy in the free space.
    with closing(
        sqlite3.connect(copy.directory / "collection.sqlite3", isolation_level=None)
    ) as db:
        db.execute("PRAGMA secure_delete = OFF")
        db.execute("INSERT INTO meta VALUES ('old copy', ?)", (TITLE * 9000,))
        db.execute("DELETE FROM meta WHERE key = 'old copy'")
        traces = (TITLE, prose("secret")[:40], SECRET)
        assert all(map(copy.holds, traces))
        report = copy.json("forget", SECRET, *COPIES)
        assert not any(map(copy.holds, traces))
    assert (report["labels"], report["cached"]) == (1, 10)
    assert json.loads(copy.run("label"))["url"] == OFF_TOPIC
    with Collection(copy.directory / "scout") as scout:
        assert scout.recall("hive of bees")["best"] == {"": [[TWIG, 1, None]]}
    copy.assert_sound()
    copy.run("reclassify")


def test_a_reader_that_holds_the_old_text_is_reported_and_repair_finishes(copy, monkeypatch):
    monkeypatch.setattr("seedcrawl.storage.database._BUSY_SECONDS", 0)
    with Collection(copy.directory) as reader, reader.snapshot():
        assert reader.pages.record(url_id(SECRET))
        copy.run("forget", SECRET, expect=1)
        assert "may still be in the files" in copy.errors
    assert copy.json("check", "--repair")["repaired"] == ["forgotten_text"]
    assert not copy.holds(TITLE)


def test_a_queued_link_goes_unless_another_page_has_it(copy):
    copy.sql("UPDATE jobs SET parent = ? WHERE url = ?", url_id(COPIES[0]), SHARED_LEAD)
    assert copy.holds(ANCHOR)
    assert copy.json("forget", COPIES[0])["queued"] == 1
    assert not copy.holds("lonely.test")
    assert not copy.holds(ANCHOR)
    assert copy.json("why", SHARED_LEAD)["path"][-2:] == [TWIG, SHARED_LEAD]
    copy.run("forget", TWIG)
    assert {copy.json("why", url)["status"] for url in (ONLY_LEAD, SHARED_LEAD)} == {"unknown"}


def test_a_site_goes_with_its_subdomains_and_leaves_no_row(copy):
    copy.run("label", BLOG, "--off")
    copy.sql("INSERT INTO traps VALUES ('shop.test/a/**'), ('shop.test s='), ('shop.tests/b')")
    copy.sql("INSERT INTO probes VALUES (1, 'http://short.test/', 'alive', ?, '', 0, NULL)", BLOG)
    assert gone_after(copy, "--site", "https://SHOP.test:8080/") == {OFF_TOPIC, BLOG, BROKEN}
    assert copy.sql("DELETE FROM traps RETURNING pattern") == [("shop.tests/b",)]
    assert not [line for line in copy.dump() if "shop.test" in line]
    assert not copy.holds("Marrowgate")
    assert copy.sql("SELECT linkers FROM sites WHERE site = 'hive.test'") == [(1,)]


def test_a_subdomain_goes_alone_and_a_name_may_be_in_any_script(copy):
    assert gone_after(copy, "--site", "blog.shop.test", "--site", "BÜCHER.test") == {BLOG, IDN}


def test_a_host_keeps_the_wait_that_it_asked_for(copy):
    copy.sql("UPDATE hosts SET ready_at = 1e12, rested = 0 WHERE host = 'shop.test'")
    copy.run("forget", "--site", "shop.test")
    assert copy.sql("SELECT ready_at FROM hosts WHERE site = 'shop.test'") == [(1e12,)]


def test_a_later_judge_is_not_taken_for_an_earlier_one(copy):
    with Collection(copy.directory, writable=True) as collection:
        record_judge(collection, Judge("earlier", 0.5, None), {})
    copy.run("forget", "--site", "hive.test", "--site", "copies.test")
    with Collection(copy.directory, writable=True) as collection:
        record_judge(collection, Judge("later", 0.5, None), {})
        collection.pages.put(collection.pages.load(url_id(BLOG)))
        assert judge_of(collection, url_id(BLOG)).model == "later"


def test_forgotten_urls_come_back_unless_blocked_even_as_seeds_or_redirects(copy, project, web):
    build_web(web)
    copy.run("forget", BRANCH, HOME)
    copy.run("forget", "--block", SECRET, "--site", "shop.test")
    assert copy.json("forget", "--blocks") == {"blocked_sites": ["shop.test"], "blocked_urls": 1}
    web["http://new.test/"] = redirect(BLOG)
    project.seed(HOME, SECRET, "http://www.shop.test/", "http://new.test/")
    project.crawl()
    assert set(web.requested()) == {HOME, BRANCH, OLD, OLDER, "http://new.test/"}
    assert not [hit for hit in web.hits if hit.host.endswith("shop.test")]
    assert not {SECRET, BLOG, OFF_TOPIC} & copy.pages().keys()
    copy.assert_sound()

    copy.run("forget", "--unblock", BLOG, expect=1)
    assert "Give --site shop.test" in copy.errors
    assert copy.json("forget", "hive.test/secret", "--unblock")["blocked_urls"] == 0
    web.hits.clear()
    web.page(SECRET, text=on_topic("again"), title="Beekeeping")
    project.crawl()
    assert web.requested() == [SECRET]
    assert copy.json("forget", "--unblock-all") == {"blocked_sites": [], "blocked_urls": 0}


def test_a_dry_run_reports_what_the_real_one_does(copy):
    dump = copy.dump()
    planned = copy.json("forget", "--dry-run", SECRET, "--site", "shop.test", "--block")
    assert copy.dump() == dump
    done = copy.json("forget", SECRET, "--site", "shop.test", "--block")
    assert planned == done | {"dry_run": True, "now_kept": None}


def test_people_are_told_where_a_redirect_led(copy, on_a_terminal):
    assert f"Forgot:\n  {OLD}\n  {SECRET}\nKept pages: 1\nRedirects: 2\n" in copy.run("forget", OLD)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Nothing is named"),
        ([SECRET, "http://hive.test/typo"], "holds nothing of http://hive.test/typo"),
        (["--site", "ive.test"], "holds nothing of ive.test"),
        (["--site", "test"], "is not a site"),
        (["--site", SECRET], "write --site hive.test"),
        (["two words"], "is not a URL"),
        (["--unblock", SECRET], "is not blocked"),
    ],
)
def test_a_mistake_changes_nothing(copy, arguments, message):
    dump = copy.dump()
    copy.run("forget", *arguments, expect=1)
    assert message in copy.errors
    assert copy.dump() == dump


def test_damage_stops_a_forget_with_nothing_half_done(copy):
    copy.sql("UPDATE fetches SET text = x'00' WHERE page = ?", url_id(COPIES[1]))
    dump = copy.dump()
    copy.run("forget", SECRET, "--block", expect=1)
    assert "seedcrawl check" in copy.errors
    assert copy.dump() == dump

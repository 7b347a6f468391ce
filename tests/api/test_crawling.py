"""Choosing seeds, crawling and reading from Python, with real child processes."""

import asyncio
import dataclasses
import datetime
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import seedcrawl
from seedcrawl.storage.locks import is_locked
from tests.crawl.refresh.sites import age
from tests.output.exports.sample import about
from tests.support.project import ROOT
from tests.support.web import Reply, html

BEACH, HOTEL = "http://coast.test/", "http://inn.test/"
QUICK = {"SEEDCRAWL_MODEL": "keywords", "DOWNLOAD_DELAY": 0, "SEEDCRAWL_RENDER": False}
ENDLESS = f"""
import sys, seedcrawl
try:
    seedcrawl.run_crawl(
        urls=[{BEACH!r}], directory="collection", contact="hunter2@crawler.test", settings={QUICK}
    )
except KeyboardInterrupt:
    print(seedcrawl.open_collection("collection").status().state)
"""


@pytest.fixture
def here(project, web, monkeypatch):
    """This process, in the project's folder and with its proxy."""
    web.page(BEACH, [HOTEL], about("beach", "a beach and surfing"), title="Golden sands")
    web.page(HOTEL, [], about("hotel", "a hotel and a hostel"), title="The inn")
    monkeypatch.chdir(project.folder)
    for name in os.environ.keys() - project.env.keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("http_proxy", web.url)
    return project


def test_the_example_chooses_seeds_crawls_searches_and_exports(here):
    post = {"text": "Travel to this beach for a holiday", "url": BEACH}
    arguments = ["tourism", here.write("posts.jsonl", json.dumps(post)), "a@crawler.test", "hostel"]
    command = [sys.executable, ROOT / "examples/crawl_and_search.py", *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert ended.returncode == 0, ended.stderr
    assert "Kept 2 of 2 pages." in ended.stdout
    assert f"{BEACH} ('beaches'" in ended.stdout
    assert "Found The inn: " in ended.stdout
    assert (here.folder / "pages.warc.gz").exists()


def test_one_program_crawls_from_a_thread_and_resumes_in_an_event_loop(here, capsys):
    topic = seedcrawl.Topic("trips", ("travel", "holiday"), {"beds": ("hotel", "hostel")})
    with ThreadPoolExecutor() as threads:
        first = threads.submit(
            seedcrawl.run_crawl, topic=topic, urls=[BEACH], max_pages=1, settings=QUICK, quiet=True
        ).result()
    assert first.directory == here.folder / "crawls/trips"
    assert (first.status().state, first.status().kept) == ("page_limit", 1)
    assert capsys.readouterr().err == ""

    async def in_a_notebook():
        return seedcrawl.run_crawl(directory=first.directory, max_pages=9, settings=QUICK)

    with asyncio.run(in_a_notebook()) as collection:
        assert "SEEDCRAWL_CONTACT" in capsys.readouterr().err
        assert collection.status() == first.status()
        assert (first.status().state, first.status().topic) == ("finished", "trips")
        [page] = collection.pages(site="inn.test", since=datetime.date(2020, 1, 1))
        assert (page.url, page.subtopics, page.seed) == (HOTEL, ("beds",), BEACH)
        assert page.fetched_at.tzinfo is datetime.UTC
        with pytest.raises(dataclasses.FrozenInstanceError):
            page.title = ""
        assert not list(collection.pages(status=["spam", "failed"]))
        assert collection.export("all.csv", status="all") == 2
        with ThreadPoolExecutor() as threads:
            found = threads.submit(collection.search, "travel", site="inn.test").result()
        assert [hit.url for hit in found.hits] == [HOTEL]
        for mistake in (
            lambda: collection.pages(status="good"),
            lambda: collection.pages(since="yesterday"),
            lambda: collection.pages(min_relevance=2),
            lambda: collection.export("a.csv", format="xlsx"),
            lambda: collection.search(None),
            lambda: collection.search("a", limit=-1),
        ):
            with pytest.raises(seedcrawl.SeedcrawlError):
                mistake()


def test_a_refresh_keeps_to_its_budget_and_its_versions_can_be_read(here, web):
    here.seed(BEACH)
    here.crawl()
    age(here, 2)
    before = seedcrawl.open_collection(here.directory).status().estimates
    assert (before.assumed, before.last_visit_at) == (True, None)
    web.page(BEACH, [HOTEL], about("storm", "a closed beach"), title="Golden sands")
    web.hits.clear()

    seedcrawl.run_refresh(here.directory, budget=1, policy="uniform", settings=QUICK, quiet=True)
    assert len(web.requested()) == 1
    collection = seedcrawl.run_refresh("collection", all_pages=True, settings=QUICK, quiet=True)

    history, after = collection.history(BEACH), collection.status().estimates
    assert isinstance(history, seedcrawl.PageHistory)
    assert [type(version) for version in history.versions] == [seedcrawl.Version] * 2
    assert (after.assumed, after.visits, after.changes) == (False, 3, 1)
    assert after.freshness > before.freshness
    assert after.last_visit_at.tzinfo is datetime.UTC
    for versions, responses in ((False, 2), (True, 3)):
        assert collection.export("pages.warc", versions=versions) == 2
        written = Path("pages.warc").read_bytes()
        assert written.count(b"WARC-Type: response") == responses + written.count(b"status: robots")
    with pytest.raises(seedcrawl.SeedcrawlError, match="leave versions out"):
        collection.export("pages.csv", versions=True)


def test_a_refresh_of_no_collection_raises_the_one_error(here):
    for directory, fix in ((None, "directory is None"), ("nowhere", "There is no collection")):
        with pytest.raises(seedcrawl.SeedcrawlError, match=fix):
            seedcrawl.run_refresh(directory)
    assert not (here.folder / "nowhere").exists()


def test_chosen_seeds_are_checked(here):
    urls = (BEACH, "http://dead.test/")
    posts = "\n".join(json.dumps({"text": f"See {url}", "url": url}) for url in urls)
    seeds = seedcrawl.choose_seeds(posts=here.write("posts.jsonl", posts), settings=QUICK)
    assert [seed.url for seed in seeds] == [BEACH]


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ({"urls": []}, "urls is empty"),
        ({"posts": iter(())}, "posts is empty"),
        ({"urls": ["ftp://me:hunter2@a.test/"]}, "'ftp://a.test/', but must be an HTTP"),
        ({"settings": ["a"]}, "must be a dictionary"),
        ({"settings": {"A": lambda: 1}}, "name them as text"),
        ({"urls": [BEACH], "max_pages": "many"}, "must be a whole number"),
    ],
)
def test_a_mistake_raises_the_one_error(here, arguments, fix):
    with pytest.raises(seedcrawl.SeedcrawlError, match=fix):
        seedcrawl.run_crawl(**arguments)
    assert not (here.folder / "crawls").exists()


def test_a_folder_without_a_collection_is_refused(tmp_path):
    with pytest.raises(seedcrawl.SeedcrawlError, match="There is no collection"):
        seedcrawl.open_collection(tmp_path)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_the_crawl_does_not_outlive_its_caller(here, web, stop):
    web.routes.clear()
    web.fallback = lambda _: Reply(
        html(about(len(web.hits), "more"), [f"http://s{len(web.hits)}.test/"]), delay=0.05
    )
    caller = subprocess.Popen([sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE, text=True)
    try:
        web.wait_for(lambda: len(web.requested()) > 1)
        child = int(Path(f"/proc/{caller.pid}/task/{caller.pid}/children").read_text())
        shown = Path(f"/proc/{child}/cmdline").read_bytes()
        assert b"seedcrawl" in shown and b"hunter2" not in shown
        caller.send_signal(stop)
        said = caller.communicate(timeout=60)[0]
    finally:
        caller.kill()
    assert said == ("interrupted\n" if stop == signal.SIGINT else "")
    deadline = time.monotonic() + 30
    while is_locked(here.directory):
        if time.monotonic() > deadline:
            os.kill(child, signal.SIGKILL)
            pytest.fail("The crawl went on.")
        time.sleep(0.05)

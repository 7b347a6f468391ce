"""What format 4 keeps beside its pages goes on working. ``make_steered.py`` says what that is."""

import gzip

import pytest

import seedcrawl
from seedcrawl.api.drafts import Draft, Stage
from tests.promises.steered_web import ADDED, HOME, IMAGE, LINKED, build_web
from tests.promises.stored import HERE, restore_crawl, unpack_folder
from tests.support.project import records


def stored(name):
    return {page["url"] for page in records((HERE / f"{name}.jsonl").read_text())}


def pages_asked_for(web):
    return sorted(url for url in web.requested() if "/.well-known/" not in url)


@pytest.fixture
def old(project):
    unpack_folder("steered.tar.zst", project.directory)


def test_its_edit_is_undone_and_its_asset_is_archived(old, run, project, tmp_path):
    assert run("why", HOME)[0]["status"] == "off_topic"
    seedcrawl.Review(project.directory).undo()
    assert run("why", HOME)[0]["status"] == "kept"
    run("export", "-o", str(archive := tmp_path / "pages.warc.gz"))
    assert f"WARC-Target-URI: {IMAGE}".encode() in gzip.decompress(archive.read_bytes())
    assert run("check")[0]["sound"]


def test_a_crawl_takes_the_waiting_seed_and_the_links_that_were_put_aside(old, run, project, web):
    build_web(web)
    assert run("status")[0]["put_aside"] > 0
    project.crawl(SEEDCRAWL_MAX_PAGES=100)
    assert pages_asked_for(web) == sorted({*LINKED, ADDED} - stored("steered"))


def test_a_worker_brings_back_the_links_that_redis_put_aside(run, project, web, redis):
    restore_crawl("steered_on_redis", project.directory, redis)
    build_web(web)
    assert run("status")[0]["put_aside"] > 0
    assert "Loading" not in project.crawl(REDIS_URL=redis.url, SEEDCRAWL_MAX_PAGES=100).stderr
    assert pages_asked_for(web) == sorted({*LINKED} - stored("steered_on_redis"))


def test_a_draft_keeps_its_plan_its_seeds_and_its_discovered_sub_topics(tmp_path):
    unpack_folder("draft.tar.zst", tmp_path)
    draft = Draft(tmp_path)
    assert (draft.stage(), draft.plan().contact) == (Stage.PROPOSED, "a@b.test")
    topic, [seed] = draft.proposal().topic, draft.proposal().seeds
    assert topic.discovered.owners(topic.subtopics) == ["Box kites", "Stunt kites"]
    assert topic.discovered.clusters[0].centre == bytes(range(8))
    assert (seed.url, seed.subtopics, seed.byline) == (HOME, ("Box kites",), "ann")

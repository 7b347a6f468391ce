"""A crawl on Redis whose worker, of the release with Redis format 1, was killed, goes on."""

import pytest

from seedcrawl.storage.redis.crawl_record import REDIS_FORMAT
from tests.promises.redis_format_1_web import FINISHED, LATE_COPY, LEFT, QUEUED, TARGET, build_web
from tests.promises.stored import HERE, restore_crawl
from tests.support.project import records

EXPORTED = records((HERE / "redis_format_1.jsonl").read_text())


@pytest.fixture(autouse=True)
def _stopped_crawl(project, redis):
    restore_crawl("redis_format_1", project.directory, redis)
    project.settings["REDIS_URL"] = redis.url


def test_status_and_why_read_it(run):
    [status] = run("status")
    assert status["statuses"] == {"kept": 5, "duplicate": 1, "off_topic": 1, "failed": 1}
    assert status["topic"] == "cheese making"
    assert run("why", QUEUED)[0]["status"] == "queued"


def test_a_worker_finishes_it_and_fetches_nothing_twice(run, project, web, redis):
    build_web(web)
    said = project.crawl().stderr
    # Loading would rebuild the crawl from the collection, and hide keys that can't be read.
    assert "Loading" not in said
    assert sorted(web.requested()) == sorted(LEFT)
    exported = run("export", "--all")
    assert [{key: page[key] for key in EXPORTED[0]} for page in exported[: -len(LEFT)]] == EXPORTED
    pages = {page["url"]: page for page in exported}
    assert {url: page["status"] for url, page in pages.items()} == FINISHED
    assert pages[LATE_COPY]["duplicate_of"] == TARGET
    [status] = run("status")
    assert (status["state"], status["fetched"], status["kept"]) == ("finished", 12, 8)
    assert run("check")[0]["sound"]


@pytest.mark.parametrize("command", [["retry"], ["forget", TARGET], ["load"]])
def test_a_newer_format_is_refused_and_left_as_it_is(run, redis, command):
    def dump():
        return {key: redis.client.dump(key) for key in redis.client.scan_iter()}

    redis.client.set("seeds:seedcrawl:format", REDIS_FORMAT + 1)
    before, pages = dump(), run("export", "--all")
    assert f"has format {REDIS_FORMAT + 1}" in run(*command, expect=1)
    assert (dump(), run("export", "--all")) == (before, pages)


def test_no_worker_joins_a_newer_format_and_status_says_why(run, project, web, redis):
    redis.client.set("seeds:seedcrawl:format", REDIS_FORMAT + 1)
    fix = "Run the same version of seedcrawl on every worker"
    assert fix in project.crawl(expect=1).stderr
    assert fix in run("refresh", "--redis", redis.url, expect=1)
    assert fix in run("status")[0]["state_detail"]
    assert not web.hits

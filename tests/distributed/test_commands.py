"""Status, why, add and load for a crawl on Redis, and the metrics of its workers."""

import json
import signal
import socket
import threading
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families

from seedcrawl.cli.main import main
from tests.support.redis_server import RedisServer, free_port
from tests.support.web import Reply, html, prose


@pytest.fixture
def run(project, capsys, monkeypatch):
    """A command in this process. Gives its record, or its text, and notes ``run.errors``."""

    def run(*arguments, expect=0, text=False):
        monkeypatch.setattr(f"seedcrawl.cli.{arguments[0]}.for_people", lambda _: text)
        code = main(list(map(str, arguments)))
        out, run.errors = capsys.readouterr()
        assert code == expect, out + run.errors
        return out if text or not out else json.loads(out)

    monkeypatch.chdir(project.folder)
    # Scrapy would set it for good, and the crawls of later tests would inherit it.
    monkeypatch.setenv("SCRAPY_SETTINGS_MODULE", "seedcrawl.settings")
    return run


def scrape(port):
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as reply:
        families = text_string_to_metric_families(reply.read().decode())
        return {
            (sample.name.removeprefix("seedcrawl_"), *sample.labels.values()): sample.value
            for family in families
            for sample in family.samples
        }


def test_status_follows_a_worker_from_waiting_to_stuck_to_silent(web, project, fleet, redis, run):
    def until(**expected):
        web.wait_for(lambda: expected.items() <= run("status", project.directory).items())
        return run("status", project.directory)

    project.seed(web.page("http://site.test/"))
    port, settings = free_port(), {"SEEDCRAWL_WAIT_FOR_SEEDS": True, "SEEDCRAWL_MAX_WAIT": 3}
    [worker] = fleet.start(1, SEEDCRAWL_METRICS_PORT=port, **settings)
    web.wait_for(lambda: fleet.is_busy(worker))
    [seen] = until(state="waiting", state_cause="seeds", fetched=1, queued=0)["workers"]
    assert (seen["pid"], seen["state"], seen["pages"]) == (worker.pid, "live", 1)
    web.wait_for(lambda: scrape(port)["pages", "kept"] == 1)
    metrics = scrape(port)
    assert len(web.hits + web.asked_for_tdmrep) == 3
    assert (metrics["requests_total",], metrics["responses_total", "200"]) == (3, 1)
    assert metrics["redis_round_trips_total",] > 0 == metrics["redis_outage",]
    run("load", project.directory, expect=1)
    assert "nothing was changed" in run.errors

    web["http://busy.test/"] = Reply(status=429, headers={"Retry-After": "3600"})
    web["http://slow.test/robots.txt"] = Reply("User-agent: *\nCrawl-delay: 2", content_type=None)
    release = threading.Event()
    web["http://slow.test/"] = lambda _: release.wait(60) and html(prose("slow"))
    added = run("add", "busy.test", "http://slow.test/", "--dir", project.directory)
    assert (added["added"], added["workers"]) == (2, 1)
    until(state="waiting", state_cause="delays")
    assert 3500 < until(state="running", leased=1)["parked_hosts"]["busy.test"] <= 3600
    assert "asked for a long wait" in run("why", project.directory, "http://busy.test/")["reason"]
    impatient = ("status", "--redis", redis.url, "-s", "DOWNLOAD_TIMEOUT=0.1")
    web.wait_for(lambda: run(*impatient)["state_cause"] == "no_progress")
    assert run(*impatient)["directory"] is None

    worker.send_signal(signal.SIGSTOP)
    release.set()
    assert until(state="stuck", state_cause="no_worker")["workers"][0]["state"] == "silent"
    assert "silent for" in run("status", project.directory, text=True)


def test_status_claims_nothing_that_it_cannot_know(web, project, fleet, redis, run):
    links = [web.page(f"http://site.test/{n}") for n in range(3)]
    project.seed(web.page("http://site.test/", links))
    project.crawl(SEEDCRAWL_SITE_BUDGET=2)
    [waiting, *_] = set(links) - set(web.requested())
    redis.client.config_set("maxmemory", 1)
    status = run("status", project.directory)
    assert (status["state"], status["queued"], status["sites_out_of_budget"]) == ("blocked", 2, 1)
    why = run("why", project.directory, waiting)
    assert (why["status"], why["path"]) == ("queued", ["http://site.test/", waiting])
    assert "SEEDCRAWL_SITE_BUDGET (2)" in why["reason"]
    run("add", "new.test", "--dir", project.directory, expect=1)
    assert "out of memory" in run.errors
    redis.client.config_set("maxmemory", 0)

    listed = project.write("more.txt", "http://one.test/\nnot a url\nhttp://two.test/")
    bad = ("ftp://me:secret@files.test/", "missing.txt")
    assert run("add", listed, *bad, "--redis", redis.url, expect=1)["added"] == 2
    assert "No worker is running" in run.errors and "'missing.txt'" in run.errors
    assert "secret" not in run.errors
    status = run("status", project.directory)
    assert (status["state"], status["pushed_seeds"]) == ("stuck", 2)
    assert run("why", project.directory, "http://one.test/")["status"] == "queued"
    run("status", "--redis", redis.url, "--name", "other", expect=1)
    assert "no crawl named 'other'" in run.errors

    for lose, cause in ((redis.client.flushall, "not_in_redis"), (redis.kill, "redis_unreachable")):
        lose()
        status = run("status", project.directory)
        assert (status["state"], status["state_cause"]) == ("unknown", cause)
        assert (status["fetched"], status["queued"], status["workers"]) == (2, None, None)
        assert "Queued        not known" in run("status", project.directory, text=True)
        assert "its queue is not known" in run("why", project.directory, waiting)["reason"]


def test_collections_are_loaded_and_each_finds_its_redis_again(
    web, project, fleet, run, tmp_path, monkeypatch
):
    first = web.page("http://one.test/", [second := "http://two.test/"])
    web.page(second, [first, third := web.page("http://three.test/")])
    alone = {"REDIS_URL": None, "SEEDCRAWL_MAX_PAGES": 1, "SEEDCRAWL_TOPIC": "tourism"}
    for number, url in enumerate((first, second)):
        project.seed(url)
        project.crawl(SEEDCRAWL_DIR=fleet.folder(number), **alone)
    project.crawl(**alone | {"SEEDCRAWL_TOPIC": None})
    del web.hits[:]
    with RedisServer(tmp_path, "--requirepass", "sesame") as redis:
        flags = ("--redis", redis.url.replace("//", "//:sesame@"), "--name", "trip")
        assert run("load", fleet.folder(0), *flags)["created"]
        loaded = run("load", fleet.folder(1), *flags)
        assert (loaded["created"], loaded["fetched"], loaded["queued"]) == (False, 2, 1)
        run("load", project.directory, *flags, expect=1)
        assert "is for the topic 'tourism'" in run.errors

        assert "refused the login" in run("status", fleet.folder(0))["state_detail"]
        monkeypatch.setenv("REDISCLI_AUTH", "sesame")
        status = run("status", fleet.folder(0))
        assert (status["state"], status["fetched"], status["fetched_here"]) == ("page_limit", 2, 1)
        assert status["dispersion"] is None
        assert "seedcrawl merge" in run("status", fleet.folder(0), text=True)
        assert run("why", fleet.folder(0), second)["status"] == "elsewhere"
        shared = {"REDIS_URL": flags[1], "SEEDCRAWL_NAME": "trip", "SEEDCRAWL_URLS": None}
        said = project.crawl(SEEDCRAWL_DIR=fleet.folder(0), SEEDCRAWL_MAX_PAGES=9, **shared).stderr
        assert "holds 2 of the crawl's 3 fetched pages" in said
        assert run("status", fleet.folder(1))["state"] == "finished"
    assert web.requested() == [third]
    assert "sesame" not in json.dumps([loaded, status]) + said
    assert not any(b"sesame" in file.read_bytes() for file in fleet.folder(0).rglob("*.*"))


def test_one_process_takes_seeds_running_or_stopped_and_serves_metrics(web, project, run):
    release, port = threading.Event(), free_port()
    web[first := "http://site.test/"] = lambda _: release.wait(60) and html(prose("first"))
    project.seed(first)
    with socket.create_server(("127.0.0.1", port)):
        said = project.crawl(SEEDCRAWL_METRICS_PORT=port, expect=1).stderr
    assert "Address already in use. Set SEEDCRAWL_METRICS_PORT" in said
    assert not web.hits

    crawl = project.start(SEEDCRAWL_METRICS_PORT=port)
    web.wait_for(web.requested)
    metrics = scrape(port)
    assert (metrics["queued_urls",], metrics["leases_in_hand",], metrics["responsive",]) == (1,) * 3
    taken = run("add", early := web.page("http://early.test/"), "--dir", project.directory)
    assert (taken["added"], taken["next"]) == (1, None)
    release.set()
    project.finish(crawl)

    added = run("add", second := web.page("http://other.test/"), first, "--dir", project.directory)
    assert (added["added"], added["known"]) == (1, 1)
    assert "changed after its last run" in run("status", project.directory, text=True)
    assert run("check", project.directory)["sound"]
    project.crawl()
    assert web.requested() == [first, early, second]

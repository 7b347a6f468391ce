"""Steering real crawls through the API and the page, and the state that all three show."""

import os
import re
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from seedcrawl.api import steering
from seedcrawl.api.reading import crawl_status
from seedcrawl.api.results import describe, summarise
from seedcrawl.storage.pulses import Role, read_pulses
from tests.support.web import Reply, Web, html, in_turn, prose, robots
from tests.web.browser import PHONE, assert_sound, expect
from tests.web.served import Served

pytestmark = pytest.mark.xdist_group("steering")


@pytest.fixture(autouse=True)
def _no_crawl_left_behind(project):
    yield
    for pulse in read_pulses(project.directory).live.values():
        with suppress(ProcessLookupError, TypeError):
            os.kill(pulse.pid, signal.SIGKILL)


def endless(web):
    """Gives every page of long.test two links on, and returns the first."""

    def page(hit):
        if "//long.test/p" not in hit.url:
            return Reply(status=404)
        number = int(hit.url.rpartition("/p")[2])
        return html(prose(number), [f"/p{number + 1}", f"/p{number + 2}"])

    web.fallback = page
    return "http://long.test/p0"


def until(web, project, **wanted):
    """Returns the status once it has these values."""
    seen = [None]

    def has_them():
        time.sleep(0.05)
        if (project.directory / "collection.sqlite3").exists():
            seen[0] = crawl_status(project.directory, {})
        return seen[0] and all(getattr(seen[0], name) == it for name, it in wanted.items())

    try:
        web.wait_for(has_them)
    except AssertionError:
        pytest.fail(f"Never {wanted}: {seen[0]}\n{steering.log_tail(project.directory)}")
    return seen[0]


def steer(served, action, status=200, **values):
    answer = served.post("/api/crawl", action=action, **values)
    assert answer.status == status, answer.text
    return answer.json


def freeze(project, *processes):
    """Stops the processes, and dates their last signs of life 45 seconds back."""
    for process in processes:
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.05)
    for file in project.directory.glob("control/*.pulse"):
        os.utime(file, (time.time() - 45,) * 2)


LONG = {"SEEDCRAWL_MAX_DEPTH": 10_000, "SEEDCRAWL_TRAP_PATIENCE": 0, "DOWNLOAD_DELAY": 0.1}


@pytest.mark.parametrize("workers", [0, 2])
def test_a_crawl_is_paused_extended_killed_and_resumed(request, web, project, workers):
    fleet = workers and request.getfixturevalue("fleet")
    project.seed(endless(web), "http://flaky.test/")
    web["http://flaky.test/"] = in_turn(Reply(status=500), html(prose("back")))
    added, late = web.page("http://added.test/"), web.page("http://late.test/")
    terms = LONG | {"SEEDCRAWL_MAX_PAGES": 400, "RETRY_TIMES": 0, "SEEDCRAWL_CONTACT": "me@a.test"}
    processes = fleet.start(workers, **terms) if fleet else [project.start(**terms)]
    web.wait_for(lambda: len(read_pulses(project.directory).live) == len(processes))
    web.wait_for(lambda: until(web, project, activity="working").seconds_left)
    web.wait_for(lambda: until(web, project).statuses.get("failed"))
    served = Served(project, "-s", "DOWNLOAD_DELAY=0")
    working = served.api("status")
    assert working["pages_per_second"] > 0 and working["last_page_at"]

    assert steer(served, "pause")["activity"] == "paused"
    sent = len(web.hits)
    project.seedcrawl("add", added, "--dir", project.directory)
    assert "Queued 1 URL" in steer(served, "retry")["message"]
    assert "only be raised" in steer(served, "resume", 400, max_pages=399)["error"]
    steer(served, "refresh", 409)
    steer(served, "pause", max_pages=500)
    paused = project.status()
    assert (paused["activity"], paused["seconds_left"]) == ("paused", None)
    assert len(web.hits) == sent

    assert steer(served, "resume")["activity"] in ("working", "waiting")
    web.wait_for(lambda: added in web.requested() and len(web.requested("flaky.test")) == 2)
    web.wait_for(lambda: served.api("status")["max_pages"] == 500)

    # A seed that a frozen crawl never took in is still there for the next.
    steer(served, "pause")
    freeze(project, *processes)
    stuck = served.api("status")
    assert (stuck["activity"], stuck["pages_per_second"]) == ("stuck", 0)
    assert f"kill -CONT {min(p.pid for p in processes)}" in summarise(until(web, project))
    assert "frozen" in steer(served, "resume", 409)["error"]
    assert served.post("/api/seeds", urls=[late]).json["added"] == 1
    assert steer(served, "stop")["activity"] is None
    assert {process.wait(60) for process in processes} == {-signal.SIGKILL}

    with ThreadPoolExecutor() as clicks:
        list(clicks.map(lambda _: steer(served, "resume"), range(3)))
    served.stop()
    before = len(web.of("long.test"))
    web.wait_for(lambda: late in web.requested() and len(web.of("long.test")) > before + 3)
    project.seedcrawl("stop", project.directory)
    ended = until(web, project, activity=None)
    assert (project.directory / "crawl.log").read_text().count("A crawl starts") == 1
    assert (ended.failure, ended.waiting_seeds, ended.statuses) == (None, 0, {"kept": ended.kept})
    assert min(web.gaps("long.test")) >= 0.1
    assert all("me@a.test" in hit.headers["User-Agent"] for hit in web.hits)
    assert [url for url, times in Counter(web.requested()).items() if times > 1] == [
        "http://flaky.test/"
    ]


def test_a_dead_proxy_and_a_freeze_are_told_alike_everywhere(web, project, tab):
    with Web() as proxy:
        project.env["http_proxy"] = proxy.url
        project.seed(endless(proxy))
        crawl = project.start(**LONG)
        web.wait_for(lambda: until(web, project, activity="working").fetched > 2)
        served, page = Served(project), tab(viewport=PHONE)
        page.goto(served.address("/dashboard"))
        page.get_by_text("Add seeds, or raise").click()
        page.get_by_label("More seeds").fill(f"{web.url}/inside")
        proxy.fallback = Reply(hang_up=True)
    state = page.locator("#crawl-state")

    def is_told(activity, words):
        expect(state.locator(".trouble")).to_contain_text(words)
        expect(state.locator(".badge")).to_have_text(activity)
        api, status = served.api("status"), project.status()
        assert api["activity"] == status["activity"] == activity
        assert api["waiting_for"] == status["waiting_for"]
        assert api["activity_since"] == status["activity_since"] is not None
        assert words in summarise(until(web, project))
        assert words in project.seedcrawl("report", project.directory, "-o", "-").stdout
        assert_sound(page)

    is_told("waiting", "for the proxy")
    freeze(project, crawl)
    is_told("stuck", "no sign of life since")
    crawl.send_signal(signal.SIGCONT)
    expect(state.locator(".badge")).to_have_text("waiting")
    expect(page.get_by_label("More seeds")).to_be_focused()
    page.get_by_role("button", name="Add seeds").click()
    expect(page.locator("#problem-urls")).to_contain_text("/inside is not at a public")
    page.get_by_role("button", name="Pause").click()
    expect(state.locator(".badge")).to_have_text("paused")
    expect(page.locator("#notice")).to_have_text(re.compile("[Pp]ause"))
    freeze(project, crawl)
    expect(page.locator("#notice")).to_be_empty()
    page.get_by_role("button", name="End it and resume").click()
    assert crawl.wait(60) == -signal.SIGKILL
    expect(state).to_contain_text("for the proxy")
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(state.locator(".badge")).to_have_text("interrupted")
    served.stop()


def test_a_slow_site_and_a_lost_redis_are_waited_for_by_name(request, web, project, crawl):
    web["http://slow.test/robots.txt"] = robots("User-agent: *\nCrawl-delay: 100")
    project.seed(web.page("http://slow.test/"))
    with ThreadPoolExecutor() as beside:
        running = beside.submit(crawl)
        waiting = until(web, project, activity="waiting", waiting_cause="hosts")
        web.wait_for(
            lambda: all(p.cause != "start" for p in read_pulses(project.directory).live.values())
        )
        if waiting.sharing:
            request.getfixturevalue("redis").kill()
            lost = until(web, project, activity="waiting", waiting_cause="redis")
            assert (lost.state, describe(lost).is_trouble) == ("unknown", True)
        steering.stop(project.directory, {})
        running.result()
    assert waiting.waiting_for.startswith(
        "slow.test, whose robots.txt asks for a Crawl-delay of 100"
    )


def test_an_ended_crawl_goes_on_past_its_limit_and_is_refreshed(web, project):
    project.seed(endless(web))
    project.crawl(SEEDCRAWL_MAX_PAGES=2)
    served = Served(project)
    assert "Go on to 4 pages" in served.get("/crawl").text
    assert "nothing to pause" in steer(served, "pause", 409)["error"]
    assert "2 pages already" in steer(served, "resume", 400, max_pages=1)["error"]
    assert steer(served, "resume", max_pages=4)["activity"] == "waiting"
    assert until(web, project, activity=None).fetched == 4
    steer(served, "refresh", all_pages=True)
    until(web, project, activity=None)
    assert set(Counter(web.requested()).values()) == {2}
    assert "Made 4 revisits" in served.get("/crawl").text
    served.stop()


def test_a_crawl_is_resumed_with_the_workers_that_it_last_had(request, web, project):
    request.getfixturevalue("redis")  # It skips the test without redis-server.
    project.seed(endless(web))
    settings = project.settings | LONG | {"SEEDCRAWL_MAX_PAGES": 2}
    project.seedcrawl("crawl", "--workers", 2, *(f"-s{n}={v}" for n, v in settings.items()))
    project.seedcrawl("resume", project.directory, "--max-pages", 10_000)

    def crawlers():
        return [it for it in read_pulses(project.directory).live.values() if it.role is Role.CRAWL]

    web.wait_for(lambda: len(crawlers()) == 2 and len(web.requested()) > 4)
    steering.pause(project.directory, {})
    until(web, project, activity="paused")
    steering.stop(project.directory, {})
    ended = until(web, project, activity=None, sharing=None)
    assert ended.failure is None
    assert len(set(web.requested())) == len(web.requested()) == ended.fetched


def test_a_visitor_names_no_setting_and_no_private_address(web, copy):
    served, seeds = Served(copy), crawl_status(copy.directory, {}).seeds
    for name in ("delay", "DOWNLOAD_DELAY", "settings", "directory", "model", "proxy"):
        assert "no parameter" in steer(served, "resume", 400, **{name: "0"})["error"]
    inside = [f"http://{host}:{web.port}/" for host in ("localhost", "127.0.0.1", "2130706433")]
    for url in (*inside, f"file://{copy.directory}", str(copy.directory)):
        assert served.post("/api/seeds", urls=["http://fine.test/", url]).status == 400, url
    assert served.api("status")["seeds"] == seeds
    twice = ["http://fine.test/", "http://fine.test/#again", "fine.test"]
    assert served.post("/api/seeds", urls=twice).json["added"] == 1
    assert served.post("/api/seeds", urls=twice).json["added"] == 0
    served.stop()
    assert not web.hits


def test_a_failure_to_start_is_shown_with_its_cause_and_leaves_no_zombie(web, project):
    settings = {"SEEDCRAWL_URLS": project.folder / "missing.txt"}
    assert steering.start_crawl(project.directory, settings)
    assert not steering.start_crawl(project.directory, settings)
    web.wait_for(lambda: read_pulses(project.directory).live["launch"].pid)
    child = Path(f"/proc/{read_pulses(project.directory).live['launch'].pid}")
    web.wait_for(lambda: not (child.exists() or read_pulses(project.directory).live))
    shown = describe(steering.activity_of(project.directory, {}))
    assert shown.is_trouble
    assert "missing.txt" in shown.advice == project.status()["failure"]

"""A crawl that runs dry, judged from the web's log."""

import json
import signal
import threading
import zlib

import pytest

from seedcrawl.crawl.drought import is_dry, starving
from seedcrawl.storage.recent import Catch
from tests.support.web import Reply, html, prose, robots

PATIENCE = 50
TOPIC = 'keywords = ["kite"]\n[subtopics]\nbox = ["box kite"]\nstunt = ["stunt kite"]\n'


@pytest.fixture(autouse=True)
def _kites(project):
    project.settings |= {
        "SEEDCRAWL_TOPIC": project.write("kites.toml", TOPIC),
        "SEEDCRAWL_DRY_PATIENCE": PATIENCE,
        "SEEDCRAWL_MAX_PAGES": 1500,
        "SEEDCRAWL_TRAP_PATIENCE": 0,
        "SEEDCRAWL_SHARED_RATE": 0,
        "CONCURRENT_REQUESTS": 4,
    }


def into_the_desert(url, count=6):
    numbers = [zlib.crc32(f"{url} {n}".encode()) for n in range(count)]
    return [f"http://desert{number % 40}.test/{number}" for number in numbers]


def desert(hit):
    """Off-topic pages without end."""
    if hit.url.endswith("/robots.txt"):
        return Reply(status=404)
    return html(prose(hit.url, 40), into_the_desert(hit.url))


def kite_page(web, url, links=(), kind="box kite"):
    return web.page(url, links, f"A {kind} is a kite. This {kind} flies. {prose(url, 40)}")


def island(web, host, pages, kind="box kite"):
    """Returns the first page of a site on the topic, which links to the rest and to the desert."""
    rest = [kite_page(web, f"http://{host}/p{n}", kind=kind) for n in range(pages)]
    links = [*((url, kind) for url in rest), *into_the_desert(host)]
    return kite_page(web, f"http://{host}/start", links, kind)


def test_a_dry_crawl_tries_other_seeds_stops_says_why_and_can_go_on(web, project, crawl):
    web.fallback = desert
    hosts = ["one.test", "two.test"]
    project.post(*((f"How to fly a box kite, {host}", island(web, host, 8)) for host in hosts))
    unlinked = kite_page(web, "http://one.test/unlinked")
    # Scouts may go out before the second site has pages enough for its home page to be tried.
    for host in hosts:
        web.page(f"http://{host}/", [(unlinked, "box kite")])
    said = crawl(SEEDCRAWL_SEED_COUNT=1)
    assert "Drawing on 1 unused seed candidate" in said
    assert "Stopped: the crawl has run dry" in said
    assert "It kept 0 of the last 50 pages" in said
    assert "seedcrawl add" in said
    status, first = project.status(), len(web.requested())
    assert (status["state"], status["kept"], status["drought"]["kept"]) == ("dry", 19, 0)
    assert 0 < status["held_back"]["dry"] <= status["queued"]
    assert first == len(set(web.requested())) < 10 * PATIENCE
    project.seedcrawl("report", project.directory, "-o", "report.html")
    assert "It kept 0 of the last 50 pages" in (project.folder / "report.html").read_text()

    project.seedcrawl("add", "--dir", project.directory, island(web, "three.test", 8))
    assert project.status()["state"] != "dry"
    crawl(SEEDCRAWL_SEED_COUNT=1)
    status = project.status()
    assert (status["state"], status["kept"]) == ("dry", 28)
    assert len(web.requested()) == len(set(web.requested())) >= first + PATIENCE


def test_listed_urls_and_a_slow_good_site_outlast_the_drought(web, project, crawl):
    web.fallback = desert
    listed = [f"http://list.test/{n}" for n in range(100)]
    web["http://list.test/robots.txt"] = robots("User-agent: *\nCrawl-delay: 0.04")
    web["http://slow.test/robots.txt"] = robots("User-agent: *\nCrawl-delay: 1.5")
    project.seed(island(web, "slow.test", 3), *listed)
    assert "Stopped: the crawl has run dry" in crawl(SEEDCRAWL_DRY_PATIENCE=20)
    assert set(web.requested()) >= {*listed, *(f"http://slow.test/p{n}" for n in range(3))}


def test_failures_and_duplicates_are_no_drought(web, project):
    copies = [f"http://mirror{n % 9}.test/{n}" for n in range(30)]
    dead = [f"http://dead{n % 9}.test/{n}" for n in range(30)]
    kite_page(web, "http://kites.test/")
    web.routes |= dict.fromkeys(copies, web.routes["http://kites.test/"])
    project.seed("http://kites.test/", web.page("http://hub.test/", copies + dead))
    said = project.crawl(SEEDCRAWL_DRY_PATIENCE=10).stderr
    assert "Finished" in said
    assert "Harvest is low" not in said


def test_a_drought_is_counted_over_resumes_and_a_setting_ends_it(web, project):
    web.fallback = desert
    project.seed(island(web, "one.test", 2))
    project.crawl(SEEDCRAWL_MAX_PAGES=190, SEEDCRAWL_DRY_PATIENCE=200)
    project.crawl(SEEDCRAWL_MAX_PAGES=380, SEEDCRAWL_DRY_PATIENCE=200)
    assert project.status()["state"] == "dry"
    project.crawl(SEEDCRAWL_MAX_PAGES=380, SEEDCRAWL_DRY_PATIENCE=0)
    status = project.status()
    assert (status["state"], status["fetched"], status["drought"]) == ("page_limit", 380, None)


def test_no_scouting_begins_after_ctrl_c(web, project):
    links, waiting, interrupted = [f"http://d{n}.test/" for n in range(14)], [], threading.Event()

    def late_desert(hit):
        if hit.url in links:
            waiting.append(hit.url)
            interrupted.wait(60)
        return desert(hit)

    web.fallback = late_desert
    project.seed(kite_page(web, "http://kites.test/start", links))
    process = project.start(CONCURRENT_REQUESTS=16)
    web.wait_for(lambda: len(waiting) == len(links))
    process.send_signal(signal.SIGINT)
    threading.Timer(0.5, interrupted.set).start()
    said = project.finish(process).stderr
    assert "14 off topic" in said
    assert "Scouting" not in said


def test_a_starving_subtopic_gets_seeds_and_stops_nothing(web, project):
    stunts = island(web, "stunts.test", 3, "stunt kite")
    post = {"text": "A fine stunt kite", "url": stunts}
    project.post(("How to fly a box kite", island(web, "boxes.test", 150)))
    project.crawl(SEEDCRAWL_MAX_PAGES=5)
    with project.settings.pop("SEEDCRAWL_POSTS").open("a") as file:
        file.write(f"\n{json.dumps(post)}")
    said = project.crawl(DOWNLOAD_DELAY=0.01).stderr
    assert "'stunt'. Drawing on 1 unused seed candidate" in said
    assert "Finished" in said
    assert project.status()["subtopics"] == {"box": 151, "stunt": 4}


@pytest.mark.parametrize(
    ("kept", "usual", "dry"),
    [(3, 0.3, True), (10, 0.3, False), (8, 0.01, False), (2, 0.01, True), (0, 0.0, True)],
)
def test_a_rare_topic_is_not_dry_while_it_keeps_its_harvest(kept, usual, dry):
    assert is_dry([Catch(n, n < kept, "") for n in range(1000)], usual) is dry


def test_a_subtopic_starves_only_if_it_is_far_behind_and_gets_nothing():
    kept = {"done": 200, "fed": 3, "hungry": 3, "big": 200}
    assert starving([Catch(1, True, "fed"), Catch(2, False, "hungry")], kept) == ["hungry"]

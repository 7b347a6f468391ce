"""A host is parked only on proof, and what may pass is tried again."""

import random
import threading

import pytest

from tests.support.web import Reply, html, in_turn, prose, redirect

CHALLENGE = html("Enable JavaScript and cookies to continue", title="Just a moment...")
REFUSALS = {
    "challenge.test": Reply(CHALLENGE, status=403, headers={"cf-mitigated": "challenge"}),
    "polite.test": Reply(CHALLENGE, headers={"cf-mitigated": "challenge"}),
    "banned.test": Reply("Forbidden", status=403),
}


def kept(project):
    return {page["url"] for page in project.export()}


def test_broken_and_forbidden_links_ahead_of_sound_ones_park_no_host(web, project, crawl):
    sound, seeds = set(), []
    for host, status in (("linked.test", 500), ("members.test", 403), ("listed.test", 500)):
        bad = [f"http://{host}/bad/{prose(n, 1)}" for n in range(20)]
        web.routes.update(dict.fromkeys(bad, Reply(status=status)))
        good = [web.page(f"http://{host}/{prose(n, 1)}") for n in range(50)]
        seeds += bad + good if host == "listed.test" else [web.page(f"http://{host}/", bad + good)]
        sound.update(good)
    project.seed(*seeds)
    assert "parked" not in crawl(DOWNLOAD_DELAY=0.001, RETRY_TIMES=0)
    assert kept(project) >= sound
    assert sum(status == "failed" for status in project.statuses().values()) == 60


def test_a_host_that_refuses_everything_is_slowed_at_once_and_left_alone(web, project, crawl):
    web.fallback = lambda hit: (
        Reply(status=404) if hit.url.endswith("/robots.txt") else REFUSALS[hit.host]
    )
    project.seed(*(f"http://{host}/{prose(n, 1)}" for host in REFUSALS for n in range(100)))
    said = crawl(DOWNLOAD_DELAY=0.01)
    for host in REFUSALS:
        assert len(web.of(host)) <= 20
        assert min(web.gaps(host)[1:]) >= 0.45
        assert host in said
    assert set(project.status()["failing_hosts"]) == set(REFUSALS)


def test_a_resume_samples_refused_urls_and_fetches_the_rest_if_it_is_let_in(web, project, crawl):
    sites = {host: [f"http://{host}/{prose(n, 1)}" for n in range(3)] for host in REFUSALS}
    for host, urls in sites.items():
        web.routes |= dict.fromkeys(urls, REFUSALS[host])
    project.seed(*web.routes)
    crawl()
    assert sorted(web.requested()) == sorted(web.routes)

    reopened = {web.page(url) for url in sites["challenge.test"] + sites["polite.test"]}
    web.hits.clear()
    crawl()
    assert kept(project) == reopened
    assert (len(web.requested()), len(web.requested("banned.test"))) == (7, 1)
    assert project.status()["fetched"] == 9


def test_a_host_that_refuses_in_another_way_is_left_alone_too(web, project, crawl):
    def refuse(hit):
        if hit.url.endswith("/robots.txt"):
            return Reply(status=404)
        if hit.host == "legal.test":
            return Reply(status=451)
        if "/challenge" in hit.url:
            return Reply(status=403, headers={"cf-mitigated": "challenge"})
        return redirect(f"/challenge?ray={prose(hit.url, 1)}")

    web.fallback, hosts = refuse, {"legal.test", "detour.test"}
    links = [f"http://{host}/{prose(n, 1)}" for host in hosts for n in range(28)]
    project.seed(web.page("http://hub.test/", links))
    crawl(DOWNLOAD_DELAY=0.01)
    assert set(project.status()["failing_hosts"]) == hosts
    assert all(len(web.requested(host)) <= 20 for host in hosts), web.requested()


def test_a_host_is_parked_once_a_page_that_worked_fails_too(web, project, crawl):
    links = [f"http://a.test/{prose(n, 1)}" for n in range(60)]
    web[home := "http://a.test/"] = in_turn(html(prose("home"), links), Reply(status=500))
    web.routes.update(dict.fromkeys(links, Reply(status=500)))
    project.seed(home)
    crawl(DOWNLOAD_DELAY=0.001)
    assert list(project.status()["failing_hosts"]) == ["a.test"]
    assert web.requested().count(home) > 1
    assert len(web.requested()) <= 20

    for url in links:
        web.page(url)
    crawl()
    assert kept(project) == {home, *links}


def test_a_last_round_gets_what_random_errors_had_cost(web, project, crawl):
    urls = [f"http://site{n % 3}.test/{prose(n, 1)}" for n in range(150)]
    lock = threading.Lock()

    def flaky(number):
        rng, page = random.Random(number), html(prose(number), urls[4 * number + 1 :][:4])

        def reply(_):
            with lock:
                return Reply(status=rng.choice((500, 502, 504))) if rng.random() < 0.3 else page

        return reply

    web.routes.update((url, flaky(number)) for number, url in enumerate(urls))
    project.seed(urls[0])
    crawl(RETRY_TIMES=1, SEEDCRAWL_SITE_BUDGET=1000)
    assert project.statuses() == dict.fromkeys(urls, "kept")
    assert max(map(web.requested().count, urls)) > 2
    assert (project.status()["state"], project.status()["fetched"]) == ("finished", 150)


def test_the_last_round_keeps_to_the_page_limit(web, project):
    web[flaky := "http://a.test/flaky"] = in_turn(*[Reply(status=500)] * 2, html(prose("flaky")))
    others = [web.page(f"http://b.test/{prose(n, 1)}") for n in range(9)]
    project.seed(web.page("http://a.test/", [flaky]), web.page("http://b.test/", others))
    project.crawl(RETRY_TIMES=1, SEEDCRAWL_MAX_PAGES=8, DOWNLOAD_DELAY=0.1)
    assert flaky in kept(project)
    assert kept(project) == set(web.requested())
    assert len(kept(project)) == 8


def under_maintenance(web, notice, is_over):
    urls = [f"http://a.test/{prose(n, 1)}" for n in range(20)]
    for url in urls:
        web[url] = lambda hit: html(prose(hit.url)) if is_over() else redirect("/maintenance")
    web["http://a.test/maintenance"] = lambda _: Reply(status=404) if is_over() else notice
    return urls


@pytest.mark.parametrize("notice", [Reply(status=500), html("We are back soon")], ids=[500, 200])
def test_pages_that_led_to_a_notice_are_fetched_before_the_run_ends(web, project, crawl, notice):
    urls = under_maintenance(web, notice, lambda: len(set(web.requested()[:-1])) > 20)
    project.seed(*urls)
    crawl(RETRY_TIMES=1)
    assert kept(project) >= set(urls)


@pytest.mark.parametrize("way", ["resume", "retry"])
def test_pages_that_led_to_maintenance_are_fetched_by_a_later_run(web, project, crawl, way):
    over = []
    urls = under_maintenance(web, Reply(status=503), lambda: over)
    project.seed(*urls)
    # Without retries, it leaves what earlier releases left.
    crawl(RETRY_TIMES=0)
    assert kept(project) == set()
    over.append(True)
    if way == "retry":
        project.seedcrawl("retry", project.directory, "--reason", "HTTP 503")
    crawl(RETRY_TIMES=0 if way == "retry" else 2)
    assert kept(project) == set(urls)
    project.seedcrawl("check", project.directory)


def test_a_redirect_that_lasts_costs_one_more_request(web, project):
    urls = under_maintenance(web, html(prose("notice")), lambda: False)
    project.seed(*urls)
    project.crawl()
    assert len(web.requested()) == 22
    assert project.status()["state"] == "finished"


IMPATIENT = """
from seedcrawl.settings import *
from seedcrawl.crawl import last_round, robots_jobs

robots_jobs._TRYING_SECONDS = -1
last_round.SECONDS_ASIDE = 0.5
"""


def test_a_robots_txt_that_failed_early_is_asked_for_in_the_last_round(web, project, crawl):
    project.write("impatient.py", IMPATIENT)
    project.write("scrapy.cfg", "[settings]\ndefault = impatient\n")
    web["http://a.test/robots.txt"] = in_turn(Reply(status=500), Reply(status=404))
    urls = [web.page(f"http://a.test/{prose(n, 1)}") for n in range(5)]
    web[slow := "http://slow.test/"] = Reply(html(prose("slow")), delay=3)
    project.seed(*urls, slow)
    crawl()
    assert kept(project) == {*urls, slow}

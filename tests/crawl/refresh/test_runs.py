"""Budgets, politeness, crashes and workers."""

import shlex
import signal

import pytest

from tests.crawl.refresh.sites import Tagged, age, assert_sound, query, refresh, start_refresh
from tests.support.project import records
from tests.support.web import Reply, html, prose, robots

_EDITIONS = "SELECT url, count(*) FROM fetches WHERE http_status = 200 GROUP BY url"


@pytest.fixture
def site(web):
    return Tagged(web)


def crawled(site, project, count, hosts=5):
    urls = [site.page(f"http://site{n % hosts}.test/{n}") for n in range(count)]
    project.seed(*urls)
    project.crawl()
    site.forget_requests()
    return urls


def test_a_run_spends_what_the_budget_has_saved_and_no_more(site, web, project):
    crawled(site, project, 30)
    assert "No page is due" in refresh(project)
    age(project, 10)

    plan = project.seedcrawl("refresh", project.directory, "--budget", 12, "--dry-run")
    assert not web.hits
    refresh(project, "--budget", 12)
    assert sorted(web.requested()) == sorted(r["url"] for r in records(plan.stdout) if "url" in r)
    assert len(web.requested()) == 12

    assert "No page is due" in refresh(project, "--budget", 12)
    age(project, 0.5)
    refresh(project, "--budget", 12)
    assert len(set(web.requested())) == len(web.requested()) == 18


def test_the_spider_keeps_each_hosts_delay(site, web, project):
    urls = crawled(site, project, 8, hosts=2)
    web["http://site0.test/robots.txt"] = robots("User-agent: *\nCrawl-delay: 0.4")
    settings = project.settings | {"DOWNLOAD_DELAY": 0.2, "SEEDCRAWL_REFRESH_ALL": 1}
    flags = [part for pair in settings.items() for part in ("-s", "{}={}".format(*pair))]
    site.page(urls[0], prose("new"))

    project.finish(project.spawn("scrapy", "crawl", "refresh", *flags, "-O", "changed.jsonl"))

    assert sorted(web.requested()) == sorted(urls)
    assert min(web.gaps("site0.test")) >= 0.4
    assert min(web.gaps("site1.test")) >= 0.2
    feed = records((project.folder / "changed.jsonl").read_text())
    assert [page["url"] for page in feed] == urls[:1]


def test_kills_lose_no_page_no_version_and_no_link(site, web, project):
    urls = crawled(site, project, 150, hosts=10)
    for url in urls:
        site.page(url, prose((url, 2)), links=[f"{url}/next"])
    for asked in (20, 70, 120):
        process = start_refresh(project, "--all" if asked == 20 else "--budget=1", "--delay", 0.02)
        web.wait_for(lambda: len(set(site.bodies)) >= asked)  # noqa: B023
        process.kill()
        process.communicate()
        assert len(query(project, "SELECT 1 FROM pages WHERE status = 'kept'")) == 150
    assert_sound(project)

    refresh(project, "--budget=1")

    assert {page["url"]: page["text"] for page in project.export()} == {
        url: prose((url, 2)) for url in urls
    }
    assert dict(query(project, _EDITIONS)) == dict.fromkeys(urls, 2)
    assert project.status()["queued"] == 150
    assert_sound(project)


def test_following_divides_the_budget_and_stops_when_asked(site, web, project):
    urls = crawled(site, project, 20)
    links = [site.page(f"http://new{n}.test/") for n in range(200)]
    site.page(urls[0], prose("news"), links=links)
    age(project, 1)
    refresh(project, "--all", "--budget", 1)
    site.forget_requests()
    flags = ("--follow", "--budget", 86_400 * 16, "-s", "SEEDCRAWL_REFRESH_MIN_INTERVAL=0")
    query(project, "UPDATE meta SET value = json_set(value, '$.at', 9e9) WHERE key LIKE '%credit'")
    process = start_refresh(project, *flags, "-s", "SEEDCRAWL_REFRESH_NEW_SHARE=0.25")

    def first_fetches():
        return set(web.requested()) - set(urls)

    def revisits():
        return len(web.requested()) - len(first_fetches())

    web.wait_for(lambda: len(first_fetches()) >= 26 and revisits() >= 24)
    process.send_signal(signal.SIGINT)
    said = project.finish(process).stderr

    # Ten new pages are granted at the start.
    new = len(first_fetches()) - 10
    # A busy machine plans fewer rounds, so more revisits are paid for and not made yet.
    [(planned,)] = query(project, "SELECT count(*) FROM revisits")
    [(saved,)] = query(
        project, "SELECT json_extract(value, '$.revisits') FROM meta WHERE key LIKE '%credit'"
    )
    assert revisits() + planned + saved >= 2.5 * new
    assert revisits() <= 4 * new
    assert "new pages" in said
    assert_sound(project)


def test_a_crawl_is_finished_again_once_following_has_fetched_the_new_links(site, web, project):
    [url] = crawled(site, project, 1)
    site.page(url, prose("news"), links=[site.page("http://new.test/")])
    refresh(project, "--all")
    assert project.status()["state"] == "stopped"
    assert "they get 50% of the budget" in refresh(project, "--follow", "--dry-run")

    process = start_refresh(project, "--follow")
    web.wait_for(lambda: query(project, "SELECT count(*) FROM pages") == [(2,)])
    process.send_signal(signal.SIGINT)
    project.finish(process)

    assert project.status()["state"] == "finished"


def test_following_brings_back_the_links_that_were_put_aside(site, web, project):
    links = [site.page(f"http://new{n}.test/") for n in range(14)]
    project.seed(site.page("http://a.test/", prose("news"), links=links))
    project.crawl(SEEDCRAWL_MAX_PAGES=1, SEEDCRAWL_MAX_QUEUE=10)
    assert project.status()["put_aside"] > 0

    flags = ("--follow", "--budget", 86_400 * 16, "-s", "SEEDCRAWL_MAX_PAGES=100")
    process = start_refresh(project, *flags)
    web.wait_for(lambda: set(links) <= set(web.requested()))
    process.send_signal(signal.SIGINT)
    project.finish(process)

    assert project.status()["put_aside"] == 0


def test_a_sitemaps_date_sends_the_budget_to_its_page(site, web, project):
    urls = [site.page(f"http://a.test/{n}") for n in range(30)]

    def publish(changed):
        entries = "".join(
            f"<url><loc>{url}</loc><lastmod>{changed.get(url, '2020-01-01')}</lastmod></url>"
            for url in urls
        )
        web["http://a.test/sitemap.xml"] = Reply(
            f"<urlset>{entries}</urlset>", content_type="text/xml"
        )

    publish({})
    project.seed("http://a.test/sitemap.xml")
    project.crawl()
    age(project, 3)
    publish({site.page(urls[17], prose("news")): "2999-01-01T10:00:00Z"})
    site.forget_requests()

    refresh(project, "--budget", 2)

    assert web.requested() == ["http://a.test/sitemap.xml", urls[17]]
    assert_sound(project)


def test_workers_share_a_refresh_and_outlive_one_of_them(site, web, project, fleet, redis):
    urls = [site.page(f"http://site{n % 8}.test/{n}") for n in range(120)]
    site.page(urls[0], links=[site.page(heir := "http://heir.test/", prose(urls[0]))])
    project.seed(*urls)
    fleet.finish(fleet.start(1))
    web[urls[0]] = Reply(status=410)
    web["http://site1.test/robots.txt"] = robots("User-agent: *\nDisallow: /1$")
    for url in urls[2:]:
        site.page(url, prose((url, 2)))
    site.page(urls[2], prose("news"), links=["http://late.test/copy", "http://late.test/old"])
    web["http://late.test/copy"] = html(prose((urls[3], 2)))
    web["http://late.test/old"] = html(prose(urls[3]))
    site.forget_requests()
    flags = ("--all", "--redis", redis.url, "--delay", 0.25, "-s", "SEEDCRAWL_LEASE_SECONDS=4")

    victim, survivor = start_refresh(project, *flags), start_refresh(project, *flags)
    claimants = "SELECT count(DISTINCT worker) FROM revisits"
    web.wait_for(lambda: len(site.bodies) > 30 or query(project, claimants) == [(2,)])
    victim.kill()
    victim.communicate()
    project.finish(survivor)

    assert dict(query(project, _EDITIONS)) == dict.fromkeys(urls, 2) | dict.fromkeys(
        (heir, *urls[:2]), 1
    )
    assert len(web.requested()) <= 120 + 16
    assert min(gap for n in range(8) for gap in web.gaps(f"site{n}.test")) >= 0.25
    fleet.finish(fleet.start(1))
    statuses = project.statuses()
    assert [statuses[url] for url in (*urls[:2], heir)] == ["gone", "refused", "kept"]
    assert (statuses["http://late.test/copy"], statuses["http://late.test/old"]) == (
        "duplicate",
        "kept",
    )
    shared = project.status("--redis", redis.url)[0]
    assert shared["statuses"] == {"kept": 120, "duplicate": 1, "gone": 1, "refused": 1}
    assert_sound(project)


def test_a_shared_collection_is_refreshed_only_in_its_own_crawl(site, web, project, redis):
    urls = crawled(site, project, 3)
    project.seedcrawl("load", project.directory, "--redis", redis.url, "--name", "kites")
    web[urls[0]] = Reply(status=410)

    refused = project.finish(start_refresh(project, "--all", "--workers", 2), expect=1).stderr
    assert f"--redis {redis.url}" in refused
    assert len(records(project.finish(start_refresh(project, "--all", "--dry-run")).stdout)) == 3
    assert not web.hits
    refresh(project, "--all", "--redis", redis.url)

    status = project.status()
    assert (status["name"], status["statuses"]) == ("kites", {"kept": 2, "gone": 1})
    assert (status["estimates"]["pages"], status["estimates"]["visits"]) == (2, 2)
    assert not redis.client.keys("seeds:*")
    redis.kill()
    project.seedcrawl(*shlex.split(refused.partition("first run: seedcrawl")[2]))
    assert "Made 2 revisits" in refresh(project, "--all")


@pytest.mark.usefixtures("redis")
def test_one_command_refreshes_with_two_workers(site, web, project):
    urls = crawled(site, project, 40)
    for url in urls[:7]:
        site.page(url, prose((url, 2)))

    ended = project.finish(start_refresh(project, "--all", "--workers", 2, "--json"))

    assert sorted(web.requested()) == sorted(urls)
    assert "Made 40 revisits: 33 unchanged, 7 changed." in ended.stderr
    others = dict.fromkeys(("moved", "gone", "forbidden", "not_reached", "left"), 0)
    assert records(ended.stdout) == [{"revisits": 40, "unchanged": 33, "changed": 7, **others}]
    assert project.status()["state"] == "finished"
    assert_sound(project)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "There is no collection in"),
        (("--budget", "lots"), "SEEDCRAWL_REFRESH_BUDGET is 'lots'"),
        (("--policy", "best"), "uniform"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing_behind(project, flags, message):
    assert message in project.seedcrawl("refresh", "nowhere", *flags, expect=1).stderr
    assert not (project.folder / "nowhere").exists()


@pytest.mark.parametrize("workers", [(), ("--workers", 2)], ids=["alone", "workers"])
def test_a_refresh_leaves_a_refused_url_refused_until_a_crawl_allows_it(
    web, project, workers, request
):
    if workers:
        request.getfixturevalue("redis")  # Skips without redis-server.
    web["http://a.test/"] = Reply(html(prose(1) + '<a href="http://b.test/">there</a>'))
    web["http://b.test/"] = Reply(html(prose(2)))
    project.seed("http://a.test/")
    project.crawl(SEEDCRAWL_ALLOW_SITES="a.test")
    refresh(project, "--all", *workers)
    status = project.status()
    assert (status["state"], status["queued"]) == ("finished", 0)
    project.crawl(SEEDCRAWL_ALLOW_SITES="a.test,b.test")
    assert project.status()["statuses"] == {"kept": 2}

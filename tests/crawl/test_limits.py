"""Strategies, budgets and limits, in real crawls."""

import pytest

from tests.support.web import Reply, html, in_turn, prose, redirect, robots


@pytest.mark.parametrize("host", ["a.test", "new.test"])
def test_the_second_of_two_fetches_is_the_one_link_on_topic(web, project, host):
    links = [(web.page(f"http://a.test/{n}"), f"tax form {n}") for n in range(29)]
    best = web.page(f"http://{host}/best")
    web[f"http://{host}/robots.txt"] = robots("", delay=0.2)
    project.seed(web.page("http://a.test/", [*links, (best, "flying kites")]))
    project.crawl(SEEDCRAWL_TOPIC="kites", SEEDCRAWL_MAX_PAGES=2)
    assert web.requested() == ["http://a.test/", best]


def test_breadth_goes_level_by_level_in_the_order_found(web, project):
    urls = [f"http://site{n % 3}.test/{n}" for n in range(15)]
    for n, url in enumerate(urls):
        web.page(url, [(link, "kites" * (n % 2)) for link in urls[2 * n + 1 : 2 * n + 3]])
    for n in range(3):
        # A host that is busy with its tdmrep.json would let another host's page go first.
        web[f"http://site{n}.test/robots.txt"] = robots("User-agent: *\nDisallow: /.well-known/")
    project.seed(urls[0])
    project.crawl(SEEDCRAWL_TOPIC="kites", SEEDCRAWL_STRATEGY="breadth", CONCURRENT_REQUESTS=1)
    assert web.requested() == urls
    assert [page["depth"] for page in project.pages().values()] == [0, 1, 1] + [2] * 4 + [3] * 8


def test_the_page_limit_counts_over_runs_and_only_first_fetches(web, project):
    web["http://a.test/robots.txt"] = robots("User-agent: *\nDisallow: /private")
    web["http://a.test/old"] = redirect(web.page("http://a.test/new"))
    web["http://a.test/flaky"] = in_turn(Reply(status=500), html(prose("flaky")))
    more = [web.page(f"http://a.test/{n}") for n in range(20)]
    project.seed(web.page("http://a.test/", ["/private", "/old", "/flaky", *more]))
    assert "page limit" in project.crawl(SEEDCRAWL_MAX_PAGES=5).stderr
    assert {page["url"] for page in project.export()} == {
        f"http://a.test/{path}" for path in ("", "new", "flaky", 0, 1)
    }
    requests = len(web.hits)
    project.crawl(SEEDCRAWL_MAX_PAGES=5)
    assert len(web.hits) == requests
    assert "SEEDCRAWL_MAX_PAGES" in project.why(more[-1])["reason"]
    project.crawl(SEEDCRAWL_MAX_PAGES=8)
    assert len(project.export()) == project.status()["fetched"] == 8


def test_a_budget_covers_all_hosts_of_a_site_and_can_be_raised(web, project):
    big = [web.page(f"http://host{n % 4}.big.test/{n}") for n in range(12)]
    blogs = [web.page(f"http://blog{n}.github.io/") for n in range(5)]
    project.seed(web.page("http://hub.test/", big + blogs))
    assert "1 site used up SEEDCRAWL_SITE_BUDGET" in project.crawl(SEEDCRAWL_SITE_BUDGET=3).stderr
    assert len(set(big) & set(web.requested())) == 3
    assert set(blogs) <= set(web.requested())
    project.crawl(SEEDCRAWL_SITE_BUDGET=12)
    assert sorted(web.requested()) == sorted(["http://hub.test/", *big, *blogs])


def test_the_depth_limit_can_be_raised_later(web, project):
    chain = [web.page(f"http://a.test/{n}", [f"/{n + 1}"]) for n in range(5)]
    project.seed(chain[0])
    project.crawl(SEEDCRAWL_MAX_DEPTH=0)
    assert web.requested() == chain[:1]
    assert "SEEDCRAWL_MAX_DEPTH" in project.why(chain[1])["reason"]
    project.crawl(SEEDCRAWL_MAX_DEPTH=2)
    assert web.requested() == project.why(chain[2])["path"] == chain[:3]


def test_listed_urls_go_ahead_of_links_even_when_their_host_is_slow(web, project):
    links = [web.page(f"http://other{n}.test/") for n in range(10)]
    seeds = [web.page(f"http://a.test/{n}", links) for n in range(4)]
    project.seed(*seeds)
    project.crawl(DOWNLOAD_DELAY=0.3, SEEDCRAWL_MAX_PAGES=5)
    assert set(web.requested()) == {*seeds, links[0]}


def test_scrapys_own_limits_stop_the_crawl_and_it_resumes(web, project):
    chain = [web.page(f"http://a.test/{n}", [f"/{(n + 1) % 9}"]) for n in range(9)]
    project.seed(chain[0])
    assert "CLOSESPIDER_ITEMCOUNT" in project.crawl(CLOSESPIDER_ITEMCOUNT=3).stderr
    assert len(project.export()) < 9
    project.crawl()
    assert web.requested() == chain


def test_redirects_that_lead_nowhere_use_up_their_sites_budget(web, project):
    for host in ("a", "b"):
        web[f"http://{host}.test/robots.txt"] = robots("User-agent: *\nDisallow: /private")
    for n in range(40):
        web[f"http://a.test/out{n}"] = redirect(f"http://{'ab'[n % 2]}.test/private{n}")
    project.seed(web.page("http://a.test/", [f"/out{n}" for n in range(40)]))
    project.crawl(SEEDCRAWL_SITE_BUDGET=5)
    assert len(web.requested()) == 5


def test_a_collection_keeps_its_deny_list_until_it_is_cleared(web, project):
    project.seed(web.page("http://a.test/", [web.page("http://b.test/")]))
    project.crawl(SEEDCRAWL_DENY_SITES="b.test")
    assert "other values: SEEDCRAWL_DENY_SITES=b.test" in project.crawl().stderr
    assert web.of("b.test") == []
    project.crawl(SEEDCRAWL_DENY_SITES="")
    assert project.statuses()["http://b.test/"] == "kept"

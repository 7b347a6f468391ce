"""Cookies live for one redirect chain, and credentials go to their own site only."""

import json
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest

from tests.extract.rendering.stage import needs_chromium
from tests.support.web import Reply, html, prose, redirect, robots

SECRET = "hunter2secret"


def with_cookie(cookie, target, status=302):
    return Reply(status=status, headers={"Location": target, "Set-Cookie": cookie})


def needs(cookie, reply, otherwise):
    return lambda hit: reply if cookie in hit.headers.get("Cookie", "") else otherwise


def stored_text(project):
    dumps = []
    for path in project.directory.rglob("*.sqlite3"):
        with closing(sqlite3.connect(path)) as db:
            dumps.extend(db.iterdump())
    return "\n".join(dumps)


def behind_a_login_service(web, url):
    """The service checks that its own cookie comes back, and then the site sets one."""
    back = quote(url, safe="")
    start, check = (f"http://idp.test/{step}?to={back}" for step in ("start", "check"))
    web[url] = needs(f"site={SECRET}", html(prose(url)), redirect(start, 303))
    web[start] = with_cookie(f"idp={SECRET}; Path=/", check)
    failure = web.page(f"{url}?error=cookies_not_supported", text=prose(url))
    web[check] = needs(f"idp={SECRET}", redirect(f"{url}?code=1"), redirect(failure))
    web[f"{url}?code=1"] = with_cookie(f"site={SECRET}", url)
    return url


def test_a_page_that_needs_a_cookie_is_kept_under_its_own_url(web, project, crawl):
    cookie = f"id={SECRET}"
    itself = [f"http://itself.test/{prose(n, 1)}" for n in range(4)]
    for url, status in zip(itself, (301, 302, 303, 307), strict=True):
        web[url] = needs(cookie, html(prose(url), ["/plain"]), with_cookie(cookie, url, status))
    web[plain := "http://itself.test/plain"] = Reply(
        html(prose("plain")), headers={"Set-Cookie": cookie}
    )
    articles = [behind_a_login_service(web, f"http://journal.test/{name}") for name in "abc"]
    doors = [f"http://door.test/{name}" for name in "abcd"]
    for url in doors:
        web[url] = with_cookie(f"{cookie}; Path=/", f"{url}/in")
        web[f"{url}/in"] = needs(cookie, html(prose(url)), Reply(status=403))
    web[leaving := "http://leaving.test/"] = with_cookie(cookie, web.page("http://other.test/"))
    counter = iter(range(1000))
    web[endless := "http://endless.test/"] = lambda _: with_cookie(f"n={next(counter)}", endless)
    project.seed(*itself, *articles, *doors, leaving, endless)
    crawl(DOWNLOAD_DELAY=0.05)

    inside = [f"{url}/in" for url in doors]
    expected = {*itself, plain, *articles, *inside, "http://other.test/"}
    assert {page["url"] for page in project.export()} == expected
    assert set(project.pages()) == {*expected, *doors, leaving, endless}
    assert len(web.requested("endless.test")) <= 11
    allowed = {"journal.test": "site", "idp.test": "idp", "endless.test": "n", "other.test": None}
    for hit in web.hits:
        if sent := hit.headers.get("Cookie"):
            assert hit.url != plain
            assert sent.count("=") == 1
            assert sent.partition("=")[0] == allowed.get(hit.host, "id")
    assert all(min(web.gaps(host)) >= 0.045 for host in ("itself.test", "journal.test", "idp.test"))
    assert SECRET not in stored_text(project)


def test_a_cookie_that_comes_with_a_meta_refresh_is_carried(web, project, crawl):
    cookie = f"id={SECRET}"

    def refreshing(target, text="One moment"):
        head = f'<meta http-equiv="refresh" content="0; url={target}">'
        return Reply(html(text, head=head), headers={"Set-Cookie": cookie})

    itself, door, inside, live, stubborn = (f"http://a.test/{name}" for name in "abcde")
    web[itself] = needs(cookie, html(prose(itself)), refreshing(itself))
    web[door] = refreshing(inside)
    web[inside] = needs(cookie, html(prose(inside)), Reply(status=403))
    web[live], web[stubborn] = refreshing(live, prose(live)), refreshing(stubborn)
    web[leaving := "http://a.test/out"] = refreshing(other := web.page("http://other.test/"))
    project.seed(itself, door, live, stubborn, leaving)
    crawl()
    texts = {page["url"]: page["text"] for page in project.export()}
    assert all(prose(url) in texts[url] for url in (itself, inside, live, other))
    assert (web.requested().count(live), web.requested().count(stubborn)) == (1, 2)
    assert not any("Cookie" in hit.headers for hit in web.of("other.test"))
    assert SECRET not in stored_text(project)


def test_a_chain_obeys_robots_txt_and_serves_probes_and_revisits(web, project):
    rules = "http://a.test/robots.txt"
    web[rules] = needs("r=1", robots("User-agent: *\nDisallow: /no"), with_cookie("r=1", rules))
    web[barred := "http://a.test/barred"] = with_cookie("id=1", "/no")
    url = "http://a.test/"
    web[url] = needs("id=1", html(prose(1), [barred]), with_cookie("id=1", url))
    project.post(("a page", url))
    project.crawl()
    assert project.pages()[url]["text"] == prose(1)
    assert "robots.txt" in project.pages()["http://a.test/no"]["reason"]
    web[url] = needs("id=1", html(prose(2)), with_cookie("id=1", url))
    project.seedcrawl("refresh", project.directory, "--all")
    assert project.pages()[url]["text"] == prose(2)
    assert "http://a.test/no" not in web.requested()


def leading_elsewhere(web):
    web["http://a.test/away"] = redirect(web.page("http://b.test/moved"))
    web["http://a.test/cookie"] = with_cookie("c=1", web.page("http://b.test/chained"))
    web["http://docs.a.test/robots.txt"] = redirect("http://b.test/rules.txt")
    others = [web.page(f"http://{host}/") for host in ("docs.a.test", "b.test", "nota.test")]
    return web.page("http://a.test/", ["/away", "/cookie", *others])


@pytest.mark.parametrize("setting", ["SEEDCRAWL_SITE_HEADERS", "DEFAULT_REQUEST_HEADERS"])
def test_credentials_reach_the_named_site_and_no_other(web, project, setting):
    headers = {"Cookie": f"id={SECRET}", "Authorization": SECRET, "X-Api-Key": SECRET}
    given = {"a.test": headers | {"X-Who": SECRET}} if "SITE" in setting else headers
    project.seed(leading_elsewhere(web))
    run = project.crawl(**{setting: json.dumps(given)}, LOG_LEVEL="DEBUG")
    assert {"http://b.test/rules.txt", "http://b.test/chained"} <= set(web.requested())
    for hit in web.hits:
        if hit.host in ("a.test", "docs.a.test"):
            assert headers.items() <= hit.headers.items()
        else:
            assert SECRET not in str(hit.headers)
    assert SECRET not in stored_text(project) + run.stderr


def test_default_credentials_go_nowhere_unless_one_site_is_named(web, project):
    project.seed(web.page("http://a.test/"), web.page("http://b.test/"))
    given = json.dumps({"Cookie": f"id={SECRET}", "Accept-Language": "de"})
    assert "SEEDCRAWL_SITE_HEADERS" in project.crawl(DEFAULT_REQUEST_HEADERS=given).stderr
    assert {(hit.headers.get("Cookie"), hit.headers["Accept-Language"]) for hit in web.hits} == {
        (None, "de")
    }


@needs_chromium
def test_a_rendered_pages_scripts_get_only_their_own_sites_headers(web, project):
    scripts = "".join(f'<script src="http://{host}.test/app.js"></script>' for host in "ba")
    web["http://a.test/"] = f'<html><body><div id="root"></div>{scripts}</body></html>'
    web["http://b.test/app.js"] = Reply("", content_type="text/javascript")
    fill = Reply(f'root.innerHTML = "<p>{prose(0)}</p>"', content_type="text/javascript")
    web["http://a.test/app.js"] = needs(SECRET, fill, Reply(status=403))
    project.seed("http://a.test/")
    given = json.dumps({"a.test": {"Cookie": f"id={SECRET}"}})
    project.crawl(SEEDCRAWL_RENDER=True, SEEDCRAWL_SITE_HEADERS=given)
    assert project.export()[0]["text"] == prose(0)
    assert web.requested("b.test")
    assert not [hit for hit in web.of("b.test") if "Cookie" in hit.headers]

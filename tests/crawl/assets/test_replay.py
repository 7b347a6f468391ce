"""A crawl's archive, replayed by a real pywb in a real Chromium once its site is gone."""

from seedcrawl.core.urls import web_url
from seedcrawl.output.exports.wacz import surt
from tests.crawl.assets import illustrated
from tests.crawl.assets.illustrated import CDN, FORBIDDEN, HOME, SITE, app_page, asked_twice
from tests.support.replay import chromium, replaying, run_tool, tool, visit
from tests.support.web import Reply

AWKWARD = [
    *("http://WWW2.Site.test:8080/A//b/?z=1&a-b=2&a=%2541&", "https://www.site.test./%7Eme/?"),
    *("http://site.test/caf%C3%A9%20x%2Fy?q=a+b%26c%23", "http://127.0.0.1:81/x;p=1?b&a=&a"),
    *(f"http://site.test/?PHPSESSID={'a' * 32}&b=1", f"http://site.test/?b=1&sid={'A' * 32}"),
    *(f"http://site.test/(S({'a' * 24}))/x.aspx", "http://xn--bcher-kva.test/100%"),
]


def test_pages_look_the_same_from_the_archive(web, project):
    tool("wayback")
    app = app_page(web, f"{SITE}/app")
    project.seed(illustrated.build_site(web), app)
    project.crawl(SEEDCRAWL_ASSETS=True, SEEDCRAWL_RENDER=True, SEEDCRAWL_CLOAKING_SAMPLE=0)
    assert asked_twice(web) == []
    project.seedcrawl("export", project.directory, "-o", archive := project.folder / "site.wacz")
    assert "Validation succeeded" in run_tool("wacz", "validate", "-f", archive)

    web[FORBIDDEN] = Reply(status=404)
    pages = {HOME: "img[data-src][src]", f"{SITE}/second": None, app: "#built"}
    with chromium() as browser:
        live = {url: visit(browser, url, proxy=web.url, until=pages[url]) for url in pages}
        web.routes.clear()
        with replaying(archive) as prefix:
            replayed = {url: visit(browser, prefix + url, until=pages[url]) for url in pages}
    assert {f"{CDN}/paper.png", f"{SITE}/lazy.png", f"{SITE}/part.js"} < live[HOME].loaded.keys()
    assert {f"{SITE}/data/app", f"{SITE}/built.png"} < live[app].loaded.keys()
    for url in pages:
        assert live[url].loaded.items() <= replayed[url].loaded.items()
        assert live[url].text == replayed[url].text
        assert live[url].screenshot == replayed[url].screenshot


def test_urls_have_the_keys_that_pywb_looks_them_up_by():
    script = "import surt, sys; print(*map(surt.surt, sys.argv[1:]))"
    urls = [web_url(url) for url in AWKWARD]
    assert list(map(surt, urls)) == run_tool("python", "-c", script, *urls).split()

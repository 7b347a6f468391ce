"""Real crawls and refreshes with assets, and what their sites see."""

import threading
import time

from seedcrawl.storage.assets import AssetStore
from seedcrawl.storage.collection import Collection
from tests.crawl.assets.illustrated import (
    ASSETS,
    CDN,
    FORBIDDEN,
    FRAME,
    HOME,
    MISSING,
    SECOND,
    SITE,
    archived,
    asked_twice,
    assets_in,
    build_site,
    illustrated,
    png,
)
from tests.support.stored import page_at, store
from tests.support.web import Reply, html, in_turn, prose, redirect

DELAY = 0.03


def counts(project):
    with Collection(project.directory) as collection:
        return AssetStore(collection.db).counts()


def test_each_asset_is_fetched_once_and_politely_and_is_no_page(web, project, crawl):
    project.seed(build_site(web))
    web[f"{SITE}/icon.png"] = in_turn(Reply(hang_up=True), png("icon"))
    limits = {"SEEDCRAWL_MAX_PAGES": 3, "SEEDCRAWL_SITE_BUDGET": 3}
    only_the_site = {"SEEDCRAWL_ALLOW_SITES": "site.test", "SEEDCRAWL_CLOAKING_SAMPLE": 0}
    said = crawl(SEEDCRAWL_ASSETS=True, DOWNLOAD_DELAY=DELAY, **limits, **only_the_site)

    assert set(web.requested()) == {*ASSETS, HOME, SECOND, f"{SITE}/second", MISSING}
    assert asked_twice(web) == [f"{SITE}/icon.png"]
    assert min(web.gaps("site.test") + web.gaps("cdn.test")) >= DELAY
    assert project.pages().keys() == {HOME, SECOND, FRAME, f"{SITE}/second"}
    assert project.status()["fetched"] == 3
    assert counts(project).missing == {"HTTP 404": 1, "forbidden by robots.txt": 1}
    assert "Traceback" not in said

    found = archived(project.directory)
    assert found.keys() >= ASSETS | {f"{SITE}/robots.txt", f"{CDN}/robots.txt"}
    assert FORBIDDEN not in found
    assert found[SECOND]["via"] == found[f"{SITE}/plain.png"]["via"] == HOME
    assert found[f"{CDN}/paper.png"] == {"status": "asset", "via": f"{CDN}/base.css", "page": HOME}


def test_a_crawl_that_is_killed_loses_no_asset(web, project, crawl):
    images = [f"{CDN}/{n}.png" for n in range(12)]
    web[HOME] = html(prose(HOME) + "".join(f"<img src={url}>" for url in images))
    killed = threading.Event()

    def answer(hit):
        if len(web.requested("cdn.test")) == 5:
            killed.wait(60)
        return png(hit.url)

    web.routes |= dict.fromkeys(images, answer)
    project.seed(HOME)
    project.settings |= {"CONCURRENT_REQUESTS": 1, "SEEDCRAWL_LEASE_SECONDS": 2}
    process = project.start(SEEDCRAWL_ASSETS=True)
    web.wait_for(lambda: len(web.requested("cdn.test")) == 5)
    process.kill()
    process.wait()
    killed.set()
    crawl()

    assert assets_in(project.directory) == set(images)
    assert asked_twice(web) == [web.requested("cdn.test")[4]]


def test_a_refresh_adds_assets_from_stored_bodies_within_limits_that_can_be_raised(web, project):
    images = [f"{SITE}/{n}.png" for n in range(5)]
    large, busy, local = f"{CDN}/large.png", f"{CDN}/busy.png", f"{web.url}/x.png"
    others = (large, busy, local, "http://denied.test/x.png", f"{CDN}/0")
    pages = {HOME: images, SECOND: others}
    bodies = {url: html("".join(f"<img src={it}>" for it in pages[url])) for url in pages}
    copy = page_at(f"{SITE}/copy", prose(HOME), body=illustrated(HOME, ""), at=time.time())
    kept = (page_at(url, prose(url), body=bodies[url], at=time.time()) for url in pages)
    store(project.directory, *kept, copy)
    web.routes |= {url: png(url) for url in images}
    web.routes |= {f"{CDN}/{n}": redirect(f"/{n + 1}") for n in range(99)}
    web[large], web[busy] = png(large, padding=5000), in_turn(Reply(status=500), png(busy))

    def refresh(*flags, **settings):
        given = [f"--set={name}={value}" for name, value in settings.items()]
        project.seedcrawl("refresh", project.directory, "--delay", 0, *flags, *given)

    few = {"SEEDCRAWL_MAX_ASSETS_PER_PAGE": 4, "SEEDCRAWL_MAX_ASSET_SIZE": 1000}
    refresh("--assets", **few, RETRY_TIMES=0, SEEDCRAWL_DENY_SITES="denied.test")
    assert assets_in(project.directory) == set(images[:4])
    assert counts(project).pages_over_limit == 2
    assert len(counts(project).missing) == 4

    refresh(SEEDCRAWL_MAX_ASSETS_PER_PAGE=50, SEEDCRAWL_MAX_ASSET_SIZE=9000)
    endless = {f"{CDN}/{n}" for n in range(10)}
    assert assets_in(project.directory) == set(web.requested()) == {*images, large, busy, *endless}
    assert sorted(asked_twice(web)) == [busy, large]
    assert counts(project).pages_over_limit == 0


def test_a_page_gets_its_assets_once_it_is_kept_and_bad_hosts_hold_nothing_up(web, project):
    banning, resting = ([f"http://{host}.test/{n}.png" for n in range(60)] for host in "ab")
    shown, secret = f"{SITE}/shown.png", f"{SITE}/secret.png"
    images = "".join(f"<img src={url}>" for url in (shown, secret, *banning, *resting))
    web[HOME], web[shown], web[secret] = html(prose(HOME) + images), png(shown), png(secret)
    web.routes[secret].headers["X-Robots-Tag"] = "noarchive"
    web.routes |= dict.fromkeys([*banning, "http://a.test/"], Reply(status=403))
    web.routes |= dict.fromkeys(resting, Reply(status=429, headers={"Retry-After": 9999}))
    project.seed(HOME)
    project.settings |= {"SEEDCRAWL_TOPIC": "solar panel", "SEEDCRAWL_MAX_PAGES": 1}
    project.crawl(SEEDCRAWL_ASSETS=True)
    assert web.requested() == [HOME]

    project.seedcrawl("label", project.directory, "--file", project.write("on.txt", f"{HOME} on"))
    said = project.crawl(SEEDCRAWL_HOST_PATIENCE=2, CONCURRENT_REQUESTS=1).stderr
    assert "Assets: 2 stored, 120 missing" in said
    assert len(web.requested("a.test")) < 10
    assert len(web.requested("b.test")) == 1
    assert assets_in(project.directory) == {shown}
    assert assets_in(project.directory, "--ignore-opt-outs") == {shown, secret}

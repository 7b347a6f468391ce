"""The pages and the report, in a real Chromium."""

import re
import threading

import pytest

from seedcrawl.storage.collection import Collection
from tests.support.web import html, prose
from tests.web.browser import PHONE, assert_sound, expect
from tests.web.sample import (
    COPY,
    DEEP,
    HOME,
    HOSTILE,
    MARKUP,
    MISSING,
    MOVED,
    OFF_TOPIC,
    OTHER,
    QUEUED,
    SUBTOPIC,
)
from tests.web.served import TOKEN, Served

pytestmark = pytest.mark.xdist_group("pages")

SECTIONS = ("/", "/dashboard", "/pages", "/sites", "/seeds", "/failures", "/review", "/subtopics")


def test_hostile_data_stays_text_and_fits_a_phone(served, tab):
    page, requested = tab(viewport=PHONE), []
    page.on("request", lambda request: requested.append(request.url))
    for address in (
        *map(served.address, SECTIONS),
        *(served.address("/page", url=url) for url in (MISSING, MOVED, QUEUED, HOME + MARKUP)),
        served.address("/pages", reason=MARKUP),
        served.address("/", site=MARKUP),
        served.address("/", q=MARKUP, subtopic=SUBTOPIC),
    ):
        page.goto(address)
        assert_sound(page)
    expect(page.get_by_role("searchbox")).to_have_value(MARKUP)

    page.goto(served.address("/", q="lionfish"))
    assert_sound(page)
    expect(page.locator("mark")).to_have_text("lionfish")
    page.locator(".hits h2 a").click()
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator("#text")).to_contain_text(MARKUP)
    expect(page.locator(".source a")).to_have_attribute("href", HOSTILE)
    assert_sound(page)
    assert all(url.startswith(f"{served.url}/") for url in requested)


def test_search_works_by_keyboard(served, tab):
    page = tab()
    page.goto(served.address("/", q="coral"))
    page.keyboard.press("/")
    page.keyboard.type("shipwreck away")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.keyboard.press("/")
    for key in ("Tab", "Tab", "Tab"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("wrecks 1")
    for key in ("Shift+Tab", "Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Scuba far away")
    expect(page.locator("#path li")).to_have_count(3)
    expect(page.locator(".source")).to_have_text(DEEP)


def test_facets_paging_and_links_work_without_javascript(served, tab):
    page = tab(java_script_enabled=False, viewport=PHONE)
    page.goto(served.address("/", q="scuba"))
    expect(page.locator("#count")).to_have_text("15 pages match")
    page.get_by_text("Filters and ranking").click()
    page.get_by_role("link", name=f"{SUBTOPIC} 13").click()
    expect(page.locator("#count")).to_have_text("13 pages match")
    titles = page.locator(".hits h2").all_inner_texts()
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("11 to 13 of 13")
    assert len({*titles, *page.locator(".hits h2").all_inner_texts()}) == 13
    page.locator(".chips a").click()
    page.get_by_text("Filters and ranking").click()
    page.get_by_role("link", name="2019 1").click()
    page.get_by_role("link", name="Scuba wrecks").click()
    expect(page.locator("#duplicates a")).to_have_text(COPY.removeprefix("http://"))

    page.goto(served.address("/", q="lionfish unheardof"))
    expect(page.locator("#count")).to_contain_text("No page has all of these words. 1 page has")

    page.get_by_role("link", name="Dashboard").click()
    page.get_by_role("link", name="The crawl in figures").click()
    page.locator("#failures").get_by_role("link", name="404").click()
    expect(page.locator("tbody a")).to_have_text(MISSING.removeprefix("http://"))


def test_suggestions_corrections_and_similar_pages(served, tab):
    page = tab()
    page.goto(served.address("/"))
    box = page.get_by_role("searchbox")
    box.press_sequentially("lionf")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(["lionfish"])
    box.press("ArrowDown")
    box.press("Enter")
    expect(page).to_have_url(re.compile(r"\?q=lionfish&"))

    box.fill("lionfsih")
    box.press("Enter")
    expect(page.locator("#corrected strong")).to_have_text("lionfish")
    page.locator("#corrected a").click()
    expect(page.locator("#count")).to_have_text("0 pages match")
    expect(box).to_have_value("lionfsih")

    page.goto(served.address("/page", url=HOME))
    expect(page.locator("#similar a").first).to_be_visible()
    assert_sound(page)


def test_signing_in_labelling_and_blocking_work_without_javascript(copy, tab):
    served, page = Served(copy, "--token", TOKEN), tab(java_script_enabled=False)
    page.goto(served.address("/page", url=OFF_TOPIC))
    for token in ("not the token", TOKEN):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Its sub-topic").select_option(SUBTOPIC)
    page.get_by_role("button", name="Mark on topic").click()
    expect(page.locator("#label")).to_contain_text(f"under {SUBTOPIC}. The label has not been")
    expect(page.locator("#why .badge")).to_have_text("off topic")
    page.get_by_role("link", name="Preview the changes").click()
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#outcome")).to_contain_text("1 newly kept")
    page.goto(served.address("/page", url=OFF_TOPIC))
    expect(page.locator("#label")).to_contain_text("has been applied")
    expect(page.locator("#why .badge")).to_have_text("kept")

    page.get_by_role("button", name="Block wreck.test").click()
    expect(page.locator("#block")).to_have_text("wreck.test is blocked.")
    assert copy.why(f"{OTHER}new")["status"] == "blocked"
    page.get_by_role("link", name="Sites").click()
    page.locator("#curation").get_by_role("button", name="Unblock wreck.test").click()
    expect(page.locator("#curation")).to_contain_text("No site is blocked")
    served.stop()


def test_the_dashboard_follows_a_crawl_from_an_empty_collection(project, web, tab):
    Collection(project.directory, writable=True).close()
    served, page = Served(project), tab(viewport=PHONE)
    for path in (*SECTIONS, "/dashboard"):
        assert page.goto(served.address(path)).status == 200
        assert_sound(page)
    state, kept = page.locator("#crawl-state .badge"), page.locator("#totals .value").first
    expect(state).to_have_text("new")

    go_on = threading.Event()
    held = "http://a.test/held"
    web[held] = lambda _: go_on.wait(60) and html(prose(held), ["http://b.test/"])
    web.page("http://b.test/")
    project.seed(web.page("http://a.test/", [held]))
    crawl = project.start()
    expect(kept).to_have_text("1")
    expect(state).to_have_text(re.compile("working|waiting"))
    assert served.post("/api/block", site="b.test", blocked=True).status == 200
    go_on.set()
    project.finish(crawl)
    expect(state).to_have_text("finished")
    expect(page.locator("#held-back")).to_contain_text("Held back")
    expect(kept).to_have_text("2")
    assert web.of("b.test") == []
    served.stop()
    expect(page.locator("#connection")).to_contain_text("No update")
    expect(state).to_be_hidden()
    expect(page.locator("#out-of-touch")).to_be_visible()

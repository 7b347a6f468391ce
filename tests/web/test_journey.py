"""The whole job in a real Chromium, from an empty folder on."""

import csv
import shutil

import pytest

from seedcrawl import open_collection
from seedcrawl.api.arguments import RequestError
from seedcrawl.api.reading import crawl_status
from seedcrawl.api.results import summarise
from seedcrawl.api.steering import activity_of, add_public_seeds
from seedcrawl.cli.main import main
from seedcrawl.storage.collection import Collection
from tests.support.web import prose
from tests.web.browser import PHONE, assert_sound, expect
from tests.web.library import as_posts, serving, submit
from tests.web.sample import HOME, MARKUP
from tests.web.served import TOKEN, Served

pytestmark = pytest.mark.xdist_group("journey")

GOOD, PASTED = "http://good.test/", "http://pasted.test/"
POOR, DEAD = "http://poor.test/", "http://dead.test/"


def on_reefs(web, url, links=(), words=""):
    text = f"Coral reefs, and more on coral reefs. {words} {prose(url, 60)}"
    return web.page(url, links, text, title=f"Coral reefs at {url[7:]}")


def test_from_an_empty_folder_to_a_reviewed_searched_and_downloaded_collection(project, web, tab):
    fish = on_reefs(web, "http://fish.test/", words="The lionfish lives here.")
    stray = on_reefs(web, "http://stray.test/")
    on_reefs(web, GOOD, [fish, POOR])
    on_reefs(web, PASTED, [stray])
    on_reefs(web, POOR, [on_reefs(web, f"{POOR}more")])
    posts = as_posts(*((f"Coral reefs {url[7:11]} {MARKUP}", url) for url in (GOOD, POOR, DEAD)))
    page, directory = tab(viewport=PHONE), project.folder / "crawls/coral-reefs"
    with serving(project) as served:
        page.goto(served.url)
        page.get_by_role("link", name="New collection").click()
        page.get_by_label("Topic").fill("coral reefs")
        page.get_by_label("Files of posts").set_input_files(project.write("posts.jsonl", posts))
        page.get_by_label("Web addresses").fill("pasted.test")
        page.get_by_role("button", name="Find seeds").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
        page.reload()

        expect(page.locator("#seeds-left")).to_have_text("3 seeds")
        expect(page.locator(".seed", has_text="good.test")).to_contain_text(MARKUP)
        assert_sound(page)
        page.get_by_label("Strike out poor.test").check()
        expect(page.locator("#seeds-left")).to_have_text("2 seeds")
        page.get_by_label("Your email or web address").fill("ada")
        page.get_by_role("button", name="Start the crawl").click()
        expect(page.locator("#problem-contact")).to_be_visible()
        expect(page.get_by_label("Strike out poor.test")).to_be_checked()
        page.get_by_label("Your email or web address").fill("ada@library.test")
        checked = len(web.hits)
        page.get_by_role("button", name="Start the crawl").click()
        expect(page.locator("#crawl-state .badge")).to_have_text("finished")
        assert "that you blocked or struck out" in summarise(crawl_status(directory, {}))
        expect(page.get_by_role("button", name="Resume")).to_have_count(0)
        assert "seedcrawl forget" not in page.locator("#held-back").text_content()
        assert sorted(it.url for it in web.hits[checked:] if it.url in web.routes) == sorted(
            [PASTED, fish, stray]
        )
        assert web.requested().count(GOOD) == 1
        assert all("ada@library.test" in hit.headers["User-Agent"] for hit in web.hits[checked:])
        assert min(gap for host in ("good.test", "fish.test") for gap in web.gaps(host)) >= 0.5

        page.get_by_role("link", name="Review", exact=True).click()
        for answered in range(4):
            expect(page.locator("#count")).to_contain_text(f"{answered + 1} of")
            page.wait_for_load_state()
            page.keyboard.press(
                "n" if "stray" in page.locator("#question h2").inner_text() else "y"
            )
        page.get_by_role("link", name="Preview the changes").click()
        page.get_by_role("button", name="Apply").click()
        expect(page.get_by_role("button", name="Undo")).to_be_visible()

        page.get_by_role("link", name="Search", exact=True).click()
        page.get_by_role("searchbox").fill("lionfish")
        page.keyboard.press("Enter")
        expect(page.locator(".hits h2")).to_have_text(["Coral reefs at fish.test/"])
        page.get_by_role("main").get_by_role("link", name="Download").click()
        page.get_by_label("Format").select_option("csv")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download coral-reefs.csv").click()
        with download.value.path().open(encoding="utf-8-sig") as table:
            assert [row["url"] for row in csv.DictReader(table)] == [fish]

        page.get_by_role("link", name="Collections").click()
        expect(page.locator("#collections")).to_contain_text("3 pages kept, of 4 fetched")
        with Collection(directory) as collection:
            assert {seed.url for seed in collection.seeds.all()} == {GOOD, PASTED}

        # A strike can be taken back in the browser, but not the operator's own block.
        again = project.folder / "again"
        shutil.copytree(directory, again)
        assert main(["forget", str(again), POOR, "--block"]) == 0
        with pytest.raises(RequestError, match="Nothing was added"):
            add_public_seeds(again, {}, [POOR])
        assert served.post("/c/coral-reefs/api/seeds", urls=[POOR]).json["added"] == 1
        assert (crawl_status(directory, {}).queued, crawl_status(again, {}).queued) == (1, 0)


def test_the_example_takes_one_click_and_outlives_the_server(project, web, tab):
    page, directory = tab(), project.folder / "crawls/example"
    # So slow that it is still running when a browser on a busy machine has seen it.
    with serving(project, "--set=DOWNLOAD_DELAY=2") as served:
        page.goto(served.url)
        page.get_by_role("button", name="Try the example").click()
        expect(page.locator("#extend")).to_contain_text("Raise the page limit")
        assert "seeds" not in page.locator("#extend").text_content()
        assert submit(served, "/example").headers["Location"] == "/draft?name=example"
        served.stop()
        assert activity_of(directory, {}).activity is not None
        web.wait_for(lambda: activity_of(directory, {}).activity is None, seconds=180, every=0.5)
    with open_collection(directory) as collection:
        assert len(list(collection.pages())) > 20
    assert web.hits == []


def test_a_lapsed_sign_in_is_told_and_signing_out_ends_it(copy, tab):
    served, page = Served(copy, "--token", TOKEN), tab()

    def sign_in():
        page.get_by_label("Token").fill(TOKEN)
        page.get_by_role("button", name="Sign in").click()

    page.goto(address := served.address("/page", url=HOME))
    sign_in()
    expect(page).to_have_url(address)
    [cookie] = page.context.cookies()
    other = page.context.new_page()
    other.goto(served.address("/sites"))
    other.get_by_role("button", name="Sign out").click()
    expect(other.locator("#notice")).to_have_text("You are signed out.")
    assert (
        served.get("/api/status", {"Cookie": f"{cookie['name']}={cookie['value']}"}).status == 401
    )

    page.get_by_role("button", name="Block reef.test").click()
    expect(page.locator("main")).to_contain_text("Your sign-in has lapsed, so nothing was changed")
    sign_in()
    expect(page.locator("#notice")).to_contain_text("your last change was not made")
    assert page.url.partition("#")[0] == address
    page.get_by_role("button", name="Block reef.test").click()
    expect(page.locator("#notice")).to_contain_text("reef.test is blocked")
    served.stop()

"""Reviewing, editing, listing and downloading, by the API and in a real Chromium."""

import csv
import gzip
import io
import json
import shutil
from urllib.request import ProxyHandler, build_opener

import pytest
from selectolax.lexbor import LexborHTMLParser

from seedcrawl.api.reclassifying import reclassify
from seedcrawl.core.page import Status
from seedcrawl.output.exports.formats import FORMATS
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage.collection import Collection
from tests.seeds.drafting.themes import THEMES, article
from tests.support.project import Project, records
from tests.support.stored import page_at, store
from tests.support.web import html, prose
from tests.web.browser import PHONE, assert_sound, expect
from tests.web.served import Served

pytestmark = pytest.mark.xdist_group("curation")

THREE = ["birds", "dinosaurs", "trees"]
BOTH, DEAD = "http://both.test/", "http://site0.test/dead"
RARE, UNWILLING = "http://www.zebra.test/%C3%A9t%C3%A9", "http://unwilling.test/"


def page_about(url, title, text, head=""):
    return page_at(url, text, body=html(text, title=title, head=head), title=title)


@pytest.fixture(scope="module")
def wildlife(tmp_path_factory):
    """Over 50 sites. One page has two sub-topics, and one site is mostly waste."""
    project = Project(tmp_path_factory.mktemp("wildlife"), proxy="http://127.0.0.1:9")
    pages = [page_about(f"http://site{n}.test/", *article(THREE[n % 3], n)) for n in range(54)]
    pages += [
        page_about(BOTH, "Both", f"{article('birds', 60)[1]} {article('trees', 60)[1]}"),
        page_about(RARE, "L'ÉTÉ 100% [sûr]", article("birds", 61)[1]),
        page_about(UNWILLING, *article("birds", 62), '<meta name="robots" content="noarchive">'),
        *(page_about(f"http://site7.test/{n}", "Tax", prose(n)) for n in range(4)),
        page_at(DEAD, status_code=404).reject(Status.FAILED, "HTTP 404"),
        page_at("http://site7.test/no", counted=False).reject(Status.REFUSED, "robots.txt"),
    ]
    store(project.directory, *pages)
    with Collection(project.directory, writable=True) as collection:
        for url in (DEAD, "http://site7.test/0"):
            collection.seeds.add(Seed(url=url, subtopics=(), score=1, why="listed"), "list")
    written = "".join(f"{it} = {list(THEMES[it][:3])}\n" for it in THREE)
    topic = project.write("wildlife.toml", f"[subtopics]\n{written}")
    settings = {"SEEDCRAWL_MODEL": "keywords", "SEEDCRAWL_SPAM_FILTER": False}
    reclassify(project.directory, settings | {"SEEDCRAWL_TOPIC": str(topic)}, lambda *_: None)
    yield project
    project.stop_all()


@pytest.fixture(scope="module")
def reading(wildlife):
    served = Served(wildlife)
    yield served
    served.stop()


@pytest.fixture
def changing(wildlife, project):
    shutil.copytree(wildlife.directory, project.directory, ignore=shutil.ignore_patterns("search*"))
    served = Served(project)
    yield served
    served.stop()


def view(served, address, **values):
    return LexborHTMLParser(served.get(address, **values).text)


def total_at(served, address):
    return int(view(served, address).css_first("#count").text().split()[0])


def download(served, path):
    with build_opener(ProxyHandler({})).open(served.url + path) as reply:
        assert reply.headers["Content-Disposition"].startswith("attachment")
        assert reply.headers["Transfer-Encoding"] == "chunked"
        return reply.read()


def test_a_sub_topic_means_the_same_pages_everywhere(reading):
    assert len(reading.api("page", url=BOTH)["subtopics"]) == 2
    counts = reading.api("status")["subtopics"]
    assert reading.api("search")["facets"]["subtopic"] == counts
    assert {it["name"]: it["kept"] for it in reading.api("subtopics")["items"]} == counts
    for name, count in counts.items():
        assert count == reading.api("search", subtopic=name.upper())["total"]
        assert count == reading.api("pages", subtopic=name, status="kept")["total"]
        assert count == reading.api("export-search", subtopic=name)["pages"]


def test_the_commands_give_the_same_pages_by_their_first_sub_topic(reading, wildlife):
    def urls(command, *flags):
        said = wildlife.seedcrawl(command, wildlife.directory, *flags).stdout
        return {json.loads(line)["url"] for line in said.splitlines()}

    second = reading.api("page", url=BOTH)["subtopics"][1]
    shown = {it["url"] for it in reading.api("pages", subtopic=second, status="kept")["items"]}
    assert urls("export", "--first-subtopic", second.upper()) == shown
    assert urls("search", "", "-n", 99, "--first-subtopic", second.upper()) == shown
    assert urls("export", "--subtopic", second) == {*shown, BOTH}
    wrong = wildlife.seedcrawl("export", wildlife.directory, "--first-subtopic", "fish", expect=1)
    assert "no sub-topic 'fish'" in wrong.stderr


def test_search_says_how_many_pages_opted_out_of_it(project):
    hidden = page_at("http://a.test/", prose(1), signals=("header:search",))
    store(project.directory, hidden, page_at("http://b.test/", prose(2)))
    served = Served(project)
    assert "leaves out 1 kept page" in view(served, "/").css_first("#unsearched").text()
    offer = served.api("export-search")
    served.stop()
    assert (offer["pages"], offer["left_out"]) == (1, 1)


def test_a_count_is_what_its_link_gives(reading):
    for values in ({"subtopic": "birds"}, {"subtopic": "birds", "q": THEMES["birds"][0]}):
        links = view(reading, "/", **values).css(".facets li a")
        assert len(links) > 3
        for link in links[:9]:
            assert total_at(reading, link.attributes["href"]) == int(link.css_first("span").text())
    row = view(reading, "/sites", q="site7.").css_first("tbody tr")
    links = row.css("a")
    assert [link.text() for link in links] == ["site7.test", "5", "1", "4"]
    assert [total_at(reading, link.attributes["href"]) for link in links] == [5, 5, 1, 4]


def test_lists_are_searched_and_sorted(reading):
    def urls(**values):
        return [it["url"] for it in reading.api("pages", **values)["items"]]

    assert "zebra.test" not in reading.api("search")["facets"]["site"]
    assert [hit["url"] for hit in reading.api("search", site="zebra.test")["hits"]] == [RARE]
    assert view(reading, "/").css_first("input[name=site][type=text]")
    assert urls(site="https://www.zebra.test/a") == urls(site="ZEBRA.test") == [RARE]
    assert urls(site="blog.zebra.test") == []
    assert reading.api("sites", sort="waste")["items"][0]["site"] == "site7.test"
    for words in ("l'été", "[SÛR] 100%", "ZEBRA", "0% zeb"):
        assert urls(q=words) == [RARE]
    assert urls(q="1_0") == []
    parts = (reading.api("pages", sort="least_relevant", limit=40, offset=n) for n in (0, 40))
    listed = [it for part in parts for it in part["items"] if part["total"] == 63]
    assert len({it["url"] for it in listed}) == 63
    relevances = [it["relevance"] for it in listed[:-2]]
    assert relevances == sorted(relevances)


def test_a_dead_seed_is_told_from_one_that_is_off_topic(reading):
    rows = view(reading, "/seeds").css("tbody tr")
    assert [row.css_first(".badge").text() for row in rows] == ["dead", "off topic"]
    assert "HTTP 404" in rows[0].text()


def test_wrong_filters_get_a_message_beside_their_field(reading):
    dates = {"since": "2024-05-01", "until": "2023-01-01"}
    for path in ("/", "/pages"):
        for values, field, advice in ((dates, "until", "Swap"), ({"site": "*"}, "site", "")):
            if (path, field) != ("/pages", "site"):
                page = view(reading, path, **values)
                assert (
                    page.css_first(f"details[open] #field-{field}").attrs["value"] == values[field]
                )
                assert advice in page.css_first(f"#field-{field} + .problem").text()
    refused = reading.get("/export/search", **dates)
    assert (refused.status, refused.headers["Content-Disposition"]) == (400, None)


def test_any_list_or_search_downloads_in_every_format(reading):
    word = THEMES["birds"][0]
    hits = {hit["url"] for hit in reading.api("search", q=word, limit=100)["hits"]}
    offer = reading.api("export-search", q=word)
    assert {page["url"] for page in records(download(reading, offer["path"]).decode())} == hits
    listed = download(reading, "/export/pages?site=site7.test&format=csv").decode("utf-8-sig")
    assert len(list(csv.DictReader(io.StringIO(listed)))) == 6
    for name in FORMATS:
        offer = reading.api("export-pages", subtopic="birds", format=name)
        assert download(reading, offer["path"])
        assert offer["pages"] + offer["left_out"] == reading.api("pages", subtopic="birds")["total"]
    archive = gzip.decompress(download(reading, "/export/pages?format=warc&subtopic=birds"))
    assert RARE.encode() in archive
    assert UNWILLING.encode() not in archive
    looks = (view(reading, "/download/pages", format="warc") for _ in range(200))
    told = next(filter(None, (page.css_first("#offer:not([data-live])") for page in looks)))
    assert "1 left out" in told.text()
    assert "archive" in told.css_first(".callout").text()
    worst = download(reading, "/export/sites?sort=waste&format=jsonl").splitlines()[0]
    assert json.loads(worst)["wasted"] == 4
    assert b'"HTTP 404",1' in download(reading, "/export/failures")


def test_the_api_reviews_previews_applies_and_undoes(changing):
    def post(name, status=200, **values):
        answer = changing.post(f"/api/{name}", **values)
        assert answer.status == status, answer.text
        return answer.json

    before = changing.api("pages", sort="title", limit=100)["items"]
    first = post("start-review", count=2, random=True)["question"]["url"]
    second = post("answer", answer="no", url=first)["question"]["url"]
    post("answer", 409, answer="yes", url=first)
    assert post("answer", answer="yes", url=second)["question"] is None
    assert post("answer", answer="back")["question"]["url"] == second
    preview = changing.api("preview", only="dropped")
    assert preview["items"][-1]["url"] == first
    assert post("apply")["kept"] == preview["kept"] == changing.api("status")["kept"]
    assert changing.api("search")["total"] == preview["kept"] < preview["kept_before"]
    step = changing.api("pending")["last_edit"]["step"]
    post("undo", step=step)
    post("undo", 409, step=step)
    post("apply", 400, action="rename", subtopic="birds", into="Trees")
    post("apply", 400, action="reject", subtopic="fish")
    assert post("discard") == {"labels": 0, "last_edit": None}
    after = changing.api("pages", sort="title", limit=100)["items"]
    assert sorted(after, key=str) == sorted(before, key=str)


def test_curating_in_a_browser(changing, tab):
    page = tab()
    page.goto(changing.address("/review"))
    for key, place in (("y", 2), ("s", 2), ("n", 3), ("b", 2), ("n", 3)):
        asked = page.locator("#question .address").inner_text()
        with page.expect_navigation():
            page.keyboard.press(key)
        expect(page.locator("#count")).to_contain_text(f"{place} of 20")
        expect(page.locator("#question .address")).not_to_have_text(asked)

    page.goto(changing.address("/", site="zebra.test"))
    off = page.get_by_role("button", name="Off topic")
    off.click()
    expect(page.locator("#waiting")).to_contain_text("labels not applied")
    page.goto(changing.address("/pages", q="zebra"))
    expect(off).to_have_attribute("aria-pressed", "true")
    page.get_by_role("link", name="Preview the changes").click()
    expect(page.get_by_role("row").filter(has_text="zebra")).to_contain_text("kept to off topic")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("h1")).to_have_text("Done")
    assert changing.api("page", url=RARE)["status"] == "off_topic"
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#notice")).to_have_text("The change is undone.")
    assert changing.api("page", url=RARE)["status"] == "kept"

    page.goto(changing.address("/subtopics", name="birds"))
    page.get_by_label("New name").fill("trees")
    page.get_by_role("button", name="Rename").click()
    expect(page.locator("#field-into + .problem")).to_contain_text("already")
    page.get_by_label("Merge into").select_option("trees")
    page.get_by_role("button", name="Merge").click()
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="See the sub-topics").click()
    expect(page.locator("td.name a")).to_have_text(["trees", "dinosaurs"])

    page.goto(changing.address("/pages", status="kept", site="zebra.test"))
    page.get_by_role("link", name="Download this list").click()
    page.get_by_label("Format").select_option("csv")
    with page.expect_download() as started:
        page.get_by_role("link", name="Download wildlife.csv").click()
    assert RARE in started.value.path().read_text()

    page.goto(changing.address("/sites"))
    for typed, advice in (
        ("www.zebra.test", "type zebra.test"),
        ("co.uk", "many sites share"),
        ("http://www.zebra.test/a/page", "type zebra.test"),
        ("http://www.zebra.test/", "type zebra.test"),
        ("zebar.test", "Did you mean zebra.test?"),
    ):
        page.get_by_label("A site to block").fill(typed)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator("#field-site + .problem")).to_contain_text(advice)
    assert changing.api("sites")["blocked"] == []
    page.get_by_role("button", name="Block it as typed").click()
    expect(page.locator("#notice")).to_have_text("zebar.test is blocked.")


def test_back_keeps_the_box_and_the_hits_in_agreement(reading, tab):
    page, words = tab(), [THEMES[it][0] for it in ("birds", "dinosaurs")]
    for path in ("/", "/pages"):
        page.goto(reading.address(path))
        seen = []
        for word in words:
            page.get_by_role("searchbox").fill(word)
            with page.expect_navigation():
                page.keyboard.press("Enter")
            seen.append(page.locator(".hits, .rows, .empty").first.inner_text())
        page.go_back()
        expect(page.get_by_role("searchbox")).to_have_value(words[0])
        assert page.locator(".hits, .rows, .empty").first.inner_text() == seen[0]


def test_on_a_phone_a_pages_text_comes_first(reading, tab):
    page = tab(viewport=PHONE)
    page.goto(reading.address("/page", url=BOTH))
    assert page.locator("#text").bounding_box()["y"] < PHONE["height"] / 2
    for path in ("/preview?action=reject&subtopic=birds", "/download/pages", "/edited"):
        page.goto(reading.url + path)
        expect(page.locator(".outcome")).to_be_visible()
        assert_sound(page)


CONTRASTS = """elements => elements.map((element) => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  const luminance = (colours) => {
    for (const colour of colours) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((it) =>
      it <= 10 ? it / 255 / 12.92 : ((it / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const grounds = [];
  for (let it = element; it; it = it.parentElement) {
    grounds.unshift(getComputedStyle(it).backgroundColor);
  }
  const ratio = luminance(grounds) / luminance([getComputedStyle(element).color]);
  return Math.max(ratio, 1 / ratio);
})"""


def test_badges_and_labels_have_enough_contrast(reading, tab):
    page = tab()
    page.goto(reading.address("/pages", status="kept", limit=len(Status)))
    names = [status.value for status in Status]
    page.locator(".badge").evaluate_all(
        "(all, names) => all.forEach((it, at) => (it.className = `badge ${names[at]}`))", names
    )
    page.locator(".labels").first.locator("button").evaluate_all(
        "all => all.forEach((it) => (it.ariaPressed = true))"
    )
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert min(page.locator(".badge, .tag, .labels button").evaluate_all(CONTRASTS)) >= 4.5

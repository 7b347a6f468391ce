"""The report, the home screen and the map: what they say is true, and what is not known is said."""

import re
from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from selectolax.lexbor import LexborHTMLParser

from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.api.collection_map import CollectionMap, Part
from seedcrawl.api.dashboard import read_dashboard
from seedcrawl.api.report import median_year, read_holdings
from seedcrawl.cli.main import main
from seedcrawl.core.opt_outs import AWAITS_TDMREP
from seedcrawl.core.page import Examination, Status
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.labels import Label, LabelStore
from seedcrawl.storage.opt_outs import TDMREP, SiteFile
from seedcrawl.storage.precision import draw_sample, store_sample
from seedcrawl.web import map_layout
from seedcrawl.web.screens.report import report_of
from tests.promises.stored import unpack_folder
from tests.support.stored import page_at
from tests.web.browser import PHONE, assert_sound, expect
from tests.web.sample import SUBTOPIC

# Roses and tulips are alike, and so are oaks and elms.
MEANINGS = {"roses": (1, 0, 0.2), "oaks": (0, 1, 0.2), "tulips": (1, 0, 0), "elms": (0, 1, 0)}
GARDEN = {"roses": 30, "oaks": 20, "tulips": 12, "elms": 2, "ferns": 0, "": 3}


def grow(directory, counts, *, has_vectors=True):
    """Stores so many kept pages of each sub-topic, and one off topic. Oaks have one site."""
    noise = np.random.default_rng(0)
    topic = Topic("gardens", ("gardens",), {name: (name,) for name in counts if name})
    with Collection(directory, writable=True) as collection, collection.transaction():
        collection.remember("topic", topic.to_dict())
        for name, count in counts.items():
            for number in range(count):
                site = "oaks.test" if name == "oaks" else f"s{number % 4}.test"
                page = page_at(f"http://{site}/{name}/{number}", "A secret text", title=name)
                page.subtopics = (name, "roses") if name else ()
                if has_vectors and name in MEANINGS:
                    vector = (MEANINGS[name] + noise.normal(0, 0.02, 3)).astype(np.float32)
                    page.examination = Examination(
                        model="m", fingerprint="", evidence=b"", vector=vector, was_spared=False,
                        threshold=0.5,
                    )  # fmt: skip
                collection.pages.put(page)
        dropped = page_at("http://s0.test/tax", "Tax", title="Tax", subtopics=("elms",))
        collection.pages.put(dropped.reject(Status.OFF_TOPIC, "it is off topic"))
    return directory


def sections(directory):
    """Returns the text of each part of the report, by its id."""
    tree = LexborHTMLParser(report_of(directory, read_dashboard(directory, {})).decode())
    return {it.id: " ".join(it.text().split()) for it in tree.css("main [id]")}


def test_the_map_has_exact_counts_and_finds_what_is_thin_and_what_is_alike(tmp_path):
    found = read_holdings(grow(tmp_path, GARDEN)).map
    parts = {part.name: part for part in found.parts}
    assert {name: part.pages for name, part in parts.items()} == GARDEN
    assert [part.name for part in found.thin] == ["elms", "ferns"]
    assert [name for name, part in parts.items() if part.main_site] == ["oaks"]
    assert (parts["roses"].nearest, parts["elms"].nearest) == ("tulips", "oaks")
    at = {it.part.name: np.array([it.x, it.y]) for it in map_layout.draw(found).circles}
    assert np.linalg.norm(at["roses"] - at["tulips"]) < np.linalg.norm(at["roses"] - at["oaks"])


def test_a_crowded_map_is_not_shuffled():
    """A few outliers leave the other parts in a heap, which has to be taken apart in order."""
    noise, agreements = np.random.default_rng(0), []
    for _ in range(10):
        wanted = noise.normal(0, 1, (12, 2)) ** 3
        parts = [
            Part(name=f"a long name of sub-topic {n}", pages=60 - 4 * n, sample=[], places=place)
            for n, place in enumerate(wanted[:, None])
        ]
        circles = map_layout.draw(CollectionMap(by="subtopic", kept=456, parts=parts)).circles
        drawn = pdist([(it.x, it.y) for it in circles])
        agreements.append(np.corrcoef(pdist(wanted), drawn)[0, 1])
    assert np.mean(agreements) > 0.4


@pytest.mark.parametrize(
    "counts",
    [
        *(GARDEN, {"roses": 3}, {"roses": 2, "oaks": 1}),
        {f"植物 {n}" * 5: n % 7 for n in range(45)},
        {**dict.fromkeys(map(str, range(31)), 0), "": 1},
    ],
)
@pytest.mark.parametrize("has_vectors", [True, False])
def test_circles_never_overlap_and_stay_in_view(tmp_path, counts, has_vectors):
    drawing = map_layout.draw(read_holdings(grow(tmp_path, counts, has_vectors=has_vectors)).map)
    left, top, width, height = map(float, drawing.view_box.split())
    assert len(drawing.circles) == min(len(counts), map_layout.MOST_DRAWN)
    assert max(width, height) < 800
    for it in drawing.circles:
        assert left <= it.x - it.radius < it.x + it.radius <= left + width
        assert top <= it.y - it.radius < it.y + it.radius <= top + height
    for one, other in combinations(drawing.circles, 2):
        assert np.hypot(one.x - other.x, one.y - other.y) > one.radius + other.radius


def test_without_subtopics_the_map_is_of_sites_and_evenness_is_not_known(tmp_path):
    said = sections(grow(tmp_path, {"": 9}))
    assert "s0.test 3 33%" in re.sub(r"\s+", " ", said["subtopics"])
    assert "Where a circle lies says nothing" in said["subtopics"]
    assert "Is it even? Not known" in said["quality"]
    assert "evenness" not in said["methods"]


def test_what_was_not_measured_is_not_known_until_it_is(tmp_path):
    said = sections(grow(tmp_path, GARDEN))
    assert "67 web pages on “gardens” from 5 sites, fetched on 2001-09-09" in said["summary"]
    for question in ("on the topic?", "Is it complete?", "Is it up to date?"):
        assert f"{question} Not known." in said["quality"]
    assert "2 of its 5 sub-topics are thin" in said["quality"]
    assert "ferns has no page; elms has 2 pages" in said["missing"]
    assert "Neither precision nor recall was measured" in said["methods"]
    assert "robots.txt" not in said["method"] + said["methods"], "no crawl of ours fetched them"
    for name in MEANINGS:
        assert f"/{name}/" in said["examples"]
    assert not re.search("secret|/tax", " ".join(said.values()))

    with Collection(tmp_path, writable=True) as collection:
        sample = draw_sample(collection)
        urls = collection.pages.urls(sample.pages[:10])
        LabelStore(collection.db).put(Label(url, at > 1) for at, url in enumerate(urls))
        store_sample(collection, sample.reaching(sample.pages[:10]))
    said = sections(tmp_path)
    assert "About 80%, and" in said["quality"]
    assert "8 of 10 random pages" in said["quality"]
    assert "Precision was estimated at 80%" in said["methods"]

    # As many pages are kept, but not the same ones.
    with Collection(tmp_path, writable=True) as collection:
        collection.pages.put(page_at(urls[0]).reject(Status.OFF_TOPIC, "by a label"))
        collection.pages.put(page_at("http://s0.test/new", "New"))
    said = sections(tmp_path)
    assert "today's have not been checked" in said["quality"]
    assert "which have since changed" in said["methods"]


def test_an_earlier_format_is_not_credited_with_settings_that_it_did_not_record(tmp_path):
    unpack_folder("format_3.tar.zst", tmp_path / "old")
    said = sections(tmp_path / "old")
    assert "settings of the crawl were not recorded" in said["method"]
    assert "pause" not in said["method"] + said["methods"]
    assert "http://" in said["examples"]


def test_opt_outs_are_counted_and_those_that_are_only_assumed_are_not(tmp_path, monkeypatch):
    signals = [("meta:archive",), ("meta:archive", "header:search"), (AWAITS_TDMREP,), ()]
    with Collection(tmp_path, writable=True) as collection, collection.transaction():
        for number, own in enumerate(signals):
            collection.pages.put(page_at(f"http://s{number}.test/", "Text", signals=own))
            if AWAITS_TDMREP not in own:
                collection.pages.opt_outs.put_file(f"http://s{number}.test", TDMREP, SiteFile([]))
    assert sections(tmp_path)["opt-outs"] == (
        "1 page opted out of search; 2 pages opted out of archiving. "
        "For 1 page, not all that the site asks is known."
    )
    monkeypatch.setattr("seedcrawl.api.report._PAGES_FOR_OPT_OUTS", 3)
    assert sections(tmp_path)["opt-outs"].startswith("In a random sample of 3 pages:")


def test_the_middle_year_leaves_out_undated_pages():
    assert median_year({"": 90, "2021": 1, "1999": 2, "2020": 2}) == "2020"
    assert median_year({"": 3}) is None


def test_the_file_is_whole_in_itself_and_says_what_the_app_says(served, dived, tab, tmp_path):
    file = tmp_path / "report.html"
    assert main(["report", str(dived.directory), "-o", str(file)]) == 0
    page, requested = tab(viewport=PHONE), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(file.as_uri())
    assert requested == [file.as_uri()]
    assert page.locator("a, button, form, input, script").count() == 0
    assert_sound(page)
    expect(page.locator(".mapped")).to_have_css("display", "grid")
    expect(page.locator("#examples")).to_contain_text(SUBTOPIC)
    expect(page.locator("#missing")).to_contain_text("1 is beyond the depth limit")
    expect(page.locator("#methods")).to_contain_text("from 2 seed URLs")
    expect(page.locator("#methods")).to_contain_text("a depth of at most 2")
    written = page.locator(".report section").all_inner_texts()

    page.goto(served.address("/report"))
    assert page.locator(".report section").all_inner_texts() == written
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as one file").click()
    assert "For a paper's methods" in download.value.path().read_text()


def test_each_part_of_the_map_leads_by_keyboard_to_as_many_pages_as_it_says(served, tab):
    page = tab(viewport=PHONE)
    for number, (name, pages) in enumerate([(SUBTOPIC, 13), ("wrecks", 2)]):
        page.goto(served.address("/dashboard"))
        assert_sound(page)
        page.get_by_role("link", name="Read the report").focus()
        for _ in range(number + 1):
            page.keyboard.press("Tab")
        circle = page.locator(".map a:focus")
        thin = ", thin" if pages == 2 else ""
        expect(circle).to_have_accessible_name(f"{name}: {pages} pages{thin}")
        row = page.locator(".parts tbody tr").nth(number)
        expect(row.locator("a")).to_have_attribute("href", circle.get_attribute("href"))
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator("main tbody tr")).to_have_count(pages)

"""Crawls of a topic that is only a name."""

import json
from collections import Counter
from urllib.parse import parse_qsl, urlsplit

import seedcrawl
from seedcrawl.api.changes import Edit, Editor
from seedcrawl.api.reading import crawl_status
from seedcrawl.api.reclassifying import reclassify
from tests.seeds.drafting.themes import THEMES, article, articles
from tests.support.project import records
from tests.support.stored import page_at, store
from tests.support.web import Reply, html

THREE = ["birds", "dinosaurs", "trees"]


def publish(web, themes, numbers):
    urls = []
    for number in numbers:
        for theme in themes:
            title, text = article(theme, number)
            urls.append(f"http://site{number}.test/{theme}/{title}")
            web.page(urls[-1], text=text, title=f"{title}, wildlife")
    return urls


def filed(pages):
    """Counts the pages by the theme in their URL, and by their sub-topics."""
    return Counter((page["url"].split("/")[3], *page["subtopics"]) for page in pages)


def test_sub_topics_are_found_stay_and_can_be_edited(project, web):
    project.settings |= {"SEEDCRAWL_TOPIC": "wildlife", "SEEDCRAWL_SPAM_FILTER": False}
    project.seed(*publish(web, THREE, range(8)))
    project.crawl(SEEDCRAWL_DISCOVER_SUBTOPICS=False)
    plain = project.export()
    assert filed(plain) == {(theme,): 8 for theme in THREE}

    project.seedcrawl("reclassify", project.directory, "-s", "SEEDCRAWL_DISCOVER_SUBTOPICS=true")
    found = project.export()
    assert filed(found) == {(theme, theme): 8 for theme in THREE}
    assert {p["url"]: p["relevance"] for p in found} == {p["url"]: p["relevance"] for p in plain}

    project.seed(*publish(web, THREE, [8]))
    assert "has changed" not in project.crawl().stderr
    assert project.status()["subtopics"] == dict.fromkeys(THREE, 9)

    stray = next(page["url"] for page in found if "/trees/" in page["url"])
    project.seedcrawl("label", project.directory, "--on", stray, "--subtopic", "birds")
    assert "reclassify" in project.seedcrawl("topic", project.directory, "-o", "w.toml").stderr
    text = (project.folder / "w.toml").read_text()
    project.write("w.toml", text.replace('"birds" =', "fowl =").replace('"dinosaurs" =', "# ="))
    said = project.seedcrawl("reclassify", project.directory, "--topic", "w.toml").stderr
    assert "Rejecting 'dinosaurs', whose" in said
    project.seed(*publish(web, THREE, [9]))
    project.crawl()
    assert project.status()["subtopics"] == {"fowl": 11, "trees": 9}
    reasons = [page["reason"] for url, page in project.pages().items() if "/dinosaurs/" in url]
    assert reasons == ["its sub-topic 'dinosaurs' is rejected"] * 10

    for edit, kept in (
        (Edit("merge", ["fowl"], "avian"), {"avian": 11, "trees": 9}),
        (Edit("merge", ["avian", "trees"], "woods"), {"woods": 20}),
        (Edit("reject", ["woods"]), {}),
    ):
        Editor(project.directory, {}).apply(edit)
        assert crawl_status(project.directory, {}).subtopics == kept
    assert [page["url"] for page in project.export()] == [stray]


def test_other_keywords_get_sub_topics_of_their_own(tmp_path):
    pages = (
        page_at(f"http://{title.lower()}.test/", text, body=html(text, title=title), title=title)
        for _, title, text in articles([*THREE, "insects"], 8)
    )
    directory, file = store(tmp_path / "collection", *pages), tmp_path / "wildlife.toml"
    settings = {"SEEDCRAWL_MODEL": "keywords", "SEEDCRAWL_SPAM_FILTER": False}
    for themes in (THREE, [*THREE, "insects"]):
        file.write_text(f"keywords = {[THEMES[theme][0] for theme in themes]}")
        reclassify(directory, settings | {"SEEDCRAWL_TOPIC": str(file)}, lambda *_: None)
        counts = seedcrawl.open_collection(directory).status().subtopics
        assert list(counts.values()) == [8] * len(themes)


def test_workers_with_their_own_collections_agree(project, web, fleet):
    project.settings |= {"SEEDCRAWL_TOPIC": "wildlife", "SEEDCRAWL_SPAM_FILTER": False}
    project.seed(*publish(web, THREE, range(25)))
    fleet.finish(fleet.start(2, apart=True, DOWNLOAD_DELAY=0.2))
    pages = [*fleet.export(0), *fleet.export(1)]
    assert filed(pages) == {(theme, theme): 25 for theme in THREE}
    [status] = records(project.seedcrawl("status", fleet.folder(0)).stdout)
    assert status["subtopics"] == dict.fromkeys(THREE, 25)


def test_clusters_of_posts_share_out_the_seeds(project, web):
    shares = {"birds": 14, "dinosaurs": 5, "trees": 5}
    project.post(
        *(
            (f"{article(theme, number)[1]} #meetup{number % 2}", url)
            for theme, count in shares.items()
            for number, url in enumerate(publish(web, [theme], range(count)))
        )
    )
    said = project.crawl(
        SEEDCRAWL_TOPIC="wildlife", SEEDCRAWL_SEED_COUNT=6, SEEDCRAWL_SPAM_FILTER=False
    ).stderr
    assert "Sub-topics from the posts: birds" in said
    assert filed(project.export()) == {(theme, theme): 2 for theme in THREE}


def test_wikipedias_outline_gives_the_sub_topics(project, web):
    def section(heading, theme):
        cited = "".join(
            f"{article(theme, number)[1]}<ref>[{url} Wildlife: {theme} and the "
            f"{THEMES[theme][1]}]</ref>\n\n"
            for number, url in enumerate(publish(web, [theme], range(2)))
        )
        return f"== {heading} ==\n{cited}"

    sections = [section(theme.title(), theme) for theme in THREE]
    history = f"== History ==\n{article('insects', 0)[1]}\n\n{article('insects', 1)[1]}\n"
    wikitext = "".join(["Wildlife is wild.\n", history, *sections, "== See also ==\n[[Zoo]]"])
    searches = []

    def wiki(hit):
        asked = dict(parse_qsl(urlsplit(hit.url).query))
        searches.extend([asked["srsearch"]] if "srsearch" in asked else [])
        page = {"title": "Wildlife", "revisions": [{"slots": {"main": {"*": wikitext}}}]}
        query = {"search": [{"title": "Wildlife"}]} if "srsearch" in asked else {"pages": {1: page}}
        return Reply(json.dumps({"query": query}), content_type="application/json")

    web.fallback = lambda hit: wiki(hit) if hit.host == "wiki.test" else Reply("", status=404)
    project.crawl(
        SEEDCRAWL_TOPIC="wildlife",
        SEEDCRAWL_SOURCES="wikipedia:http://wiki.test/w/api.php",
        SEEDCRAWL_SPAM_FILTER=False,
    )
    assert set(filed(project.export())) == {(theme, theme.title()) for theme in THREE}
    assert list(project.status()["subtopics"]) == ["Birds", "Dinosaurs", "Trees"]
    assert any("dinosaur" in search for search in searches)

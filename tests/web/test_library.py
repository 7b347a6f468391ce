"""The list of collections, and a new one's way to its start, with bad input on the way."""

import pytest
import trustme

from seedcrawl.api.drafts import Draft, Stage
from seedcrawl.api.steering import activity_of
from seedcrawl.cli.main import main
from seedcrawl.crawl.seed_plan import SeedOrigins
from seedcrawl.storage.blocks import Blocks
from seedcrawl.storage.collection import Collection
from seedcrawl.web.exchange import LARGEST_UPLOAD
from tests.crawl.test_drought import desert, island
from tests.docs.internet import invent_internet, sites_on
from tests.support.project import Project
from tests.support.web import Reply, Web
from tests.web.library import MULTIPART, as_posts, serving, submit, text_of, upload

pytestmark = pytest.mark.xdist_group("library")


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    with Web() as web, serving(Project(tmp_path_factory.mktemp("empty"), web.url)) as served:
        yield served
        assert web.hits == []


def ended(web, directory):
    web.wait_for(lambda: Draft(directory).stage() is not Stage.PROPOSING)
    return Draft(directory)


@pytest.mark.parametrize(
    ("field", "value", "advice"),
    [
        ("topic", "", "is missing"),
        ("topic", "../..", "in a few words"),
        ("urls", "a.test\nnot-an-address", "“not-an-address” is not a web address"),
        ("urls", "file:///posts.csv", "is not a web address"),
        ("urls", "http://127.0.0.1:{port}/", "not at a public address"),
        ("contact", "ada", "your own email address"),
    ],
)
def test_a_wrong_field_gets_a_message_beside_it_and_makes_nothing(empty, field, value, advice):
    value = value.format(port=empty.host.partition(":")[2])
    answer = upload(empty, {}, **{"topic": "reefs", field: value})
    assert answer.status == 400
    assert advice in text_of(answer, f"#field-{field}[aria-invalid] + .problem")
    assert value in answer.text
    assert not (empty.project.folder / "crawls").exists()


def test_too_large_an_upload_is_refused_before_it_is_sent(empty):
    assert "200 MB" in text_of(empty.get("/new"), "#hint-posts")
    claimed = {"Content-Length": str(2 * LARGEST_UPLOAD), "Referer": f"{empty.url}/new"}
    answer = empty.ask("POST", "/new", None, MULTIPART | claimed)
    assert (answer.status, "200 MB" in text_of(answer, "#problem-posts")) == (413, True)
    assert empty.ask("POST", "/new", iter([b"--between"]), MULTIPART).status == 411
    assert empty.ask("POST", "/new", b"no parts at all", MULTIPART).status == 400


def test_names_are_never_paths_and_a_failed_draft_can_be_changed(project, web):
    secret = project.write("secret.toml", 'keywords = ["classified"]')
    crawls, names = project.folder / "crawls", ("../../../../escaped.csv", f"{secret}", "..")
    with serving(project) as served:
        answer = upload(served, dict.fromkeys(names, "\0\1\2" * 99), topic="secret.toml")
        assert answer.headers["Location"] == "/draft?name=secret-toml"
        draft = ended(web, crawls / "secret-toml")
        assert draft.plan().as_topic().keywords == ("secret.toml",)
        assert [file.name for file in draft.uploads()] == ["escaped.csv", "secret.toml", "posts"]
        page = served.get("/draft", name="secret-toml")
        assert text_of(page, "#failure").startswith("escaped.csv is a binary file")
        assert str(project.folder) not in page.text
        assert "needs seeds" in text_of(served.get("/"), "#collections")
        assert served.get("/c/secret-toml/api/status").status == 409
        assert submit(served, "/start", name="secret-toml").status == 409

        links = {"links.txt": "http://a.test/\nhttp://b.test/"}
        upload(served, links, topic="tourism", urls="c.test", draft="secret-toml")
        assert [it.name for it in crawls.iterdir()] == ["tourism"]
        proposal = ended(web, crawls / "tourism").proposal()
        assert [seed.url for seed in proposal.seeds] == [f"http://{it}.test/" for it in "cab"]
        back = "/draft?name=tourism"
        for struck, cause in (
            ({"seeds": range(3)}, "seed"),
            ({"subtopics": range(99)}, "sub-topic"),
        ):
            answer = submit(served, "/start", name="tourism", back=back, **struck)
            assert f"Every {cause} is struck out" in text_of(answer, "#problems")
            assert " checked>" in answer.text
        assert submit(served, "/discard", name="tourism").status == 303
    assert list(crawls.iterdir()) == []
    assert secret.read_text() == 'keywords = ["classified"]'
    assert web.hits == []


def test_a_source_that_fails_is_explained_and_a_slow_search_can_be_cancelled(project, web):
    web.fallback = Reply(status=403)
    web["http://slow.test/robots.txt"] = Reply(delay=60)
    crawls = project.folder / "crawls"
    with serving(project, "--set=SEEDCRAWL_SOURCES=wikipedia:http://wiki.test/w/api.php") as served:
        upload(served, {}, topic="reefs")
        upload(served, {"a.jsonl": as_posts(("On reefs", "http://slow.test/"))}, topic="reefs")
        ended(web, crawls / "reefs")
        page = served.get("/draft", name="reefs")
        assert "wiki.test" in text_of(page, "#failure")
        assert "--source" not in page.text
        assert "Give your email address" in text_of(page, ".advice")
        web.wait_for(lambda: web.of("slow.test"))
    with serving(project) as served:
        assert "Read 1 post" in text_of(served.get("/draft", name="reefs-2"), "#searching")
        assert upload(served, {}, topic="corals", draft="reefs-2").status == 409
        submit(served, "/discard", name="reefs-2")
        assert [it.name for it in crawls.iterdir()] == ["reefs"]


def test_a_visitor_s_choices_reach_the_crawl_and_other_settings_do_not(project, web):
    invent_internet(web, authority := trustme.CA())
    authority.cert_pem.write_to_path(pem := project.folder / "authority.pem")
    project.env["SSL_CERT_FILE"] = str(pem)
    stray = {"DOWNLOAD_DELAY": 0, "delay": 0, "SEEDCRAWL_ALLOW_NETWORKS": "127.0.0.0/8"}
    own, directory = web.page(f"{web.url}/private"), project.folder / "crawls/solar-power"
    with serving(project) as served:
        asked = {"topic": "solar power", "online": "true", "contact": "ada@library.test"}
        upload(served, {"mine.txt": own}, **asked, **stray)
        proposal = ended(web, directory).proposal()
        assert list(proposal.topic.subtopics) == ["Panels", "Storage", "Policy"]
        submit(served, "/start", name="solar-power", subtopics=2, max_pages=50, **stray)
        web.wait_for(lambda: activity_of(directory, {}).activity is None)
        status = served.get("/c/solar-power/api/status").json
    assert (list(status["subtopics"]), status["max_pages"]) == (["Panels", "Storage"], 50)
    with Collection(directory) as collection:
        crawled = {page["url"] for page in collection.pages.records_where("fetch", [])}
    assert all(web.requested().count(url) == 1 for url in crawled)
    assert own not in web.requested()
    assert not (directory / "control/responses").exists()
    assert crawled >= {*sites_on("Panels"), *sites_on("Storage")}
    assert crawled.isdisjoint({own, *sites_on("Policy")})
    assert min(web.gaps("panels-1.example")) >= 0.5


def test_a_crawl_that_runs_dry_draws_no_struck_seed(project, web):
    web.fallback = desert
    first, struck, spare = (island(web, f"{name}.test", 2) for name in ("one", "two", "three"))
    project.post(*((f"How to fly a kite, {url[7:11]}", url) for url in (first, struck, spare)))
    with Collection(project.directory, writable=True) as collection, collection.transaction():
        Blocks(collection.db).block_url(struck)
        SeedOrigins([str(project.settings.pop("SEEDCRAWL_POSTS"))]).add_to(collection)
    project.seed(first)
    project.crawl(SEEDCRAWL_TOPIC="kite", SEEDCRAWL_DRY_PATIENCE=10, SEEDCRAWL_SHARED_RATE=0)
    seeds = {seed["url"] for seed in project.status("--seeds")}
    assert (spare in seeds, struck in seeds) == (True, False)


def test_the_list_has_damaged_collections_too_and_none_can_be_discarded(copy, capsys):
    (damaged := copy.folder / "damaged").mkdir()
    (damaged / "collection.sqlite3").write_text("Not a database" * 100)
    (copy.folder / "notes").mkdir()
    with serving(copy) as served:
        page, kept = served.get("/"), served.get("/c/collection/api/status").json["kept"]
        assert text_of(page, "#collections h2") == "damaged <i>diving"
        assert f"{kept} pages kept" in text_of(page, "#collections")
        assert submit(served, "/discard", name="collection").status == 404
    assert (copy.directory / "collection.sqlite3").exists()
    assert main(["serve", str(copy.folder), "--opensearch", "http://search.test"]) == 1
    assert "--opensearch searches one" in capsys.readouterr().err

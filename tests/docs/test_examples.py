"""The manual's commands, as written, against an invented internet."""

import json
import os
import shutil
from collections import Counter
from contextlib import closing, contextmanager
from gzip import compress

import pyarrow.parquet
import pytest
import trustme
from warcio.archiveiterator import ArchiveIterator

from seedcrawl import open_collection
from seedcrawl.analysis.topics.model_files import DEFAULT_MODEL
from seedcrawl.analysis.topics.vectors import load_vectors
from seedcrawl.crawl import example
from tests.docs.internet import invent_internet
from tests.docs.reader import Reader
from tests.support.project import records
from tests.support.web import Web, html, in_turn, prose

pytestmark = pytest.mark.xdist_group("manual")


@contextmanager
def reading(folder, web):
    """In a project that differs from none only in having no delay."""
    assert load_vectors(DEFAULT_MODEL), "the commands can't download it through the test's proxy"
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "authority.pem")
    invent_internet(web, authority)
    (folder / "scrapy.cfg").write_text("[settings]\ndefault = hasty\n")
    (folder / "hasty.py").write_text("from seedcrawl.settings import *\nDOWNLOAD_DELAY = 0\n")
    env = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    env |= {"http_proxy": web.url, "https_proxy": web.url}
    with closing(Reader(folder, env | {"SSL_CERT_FILE": str(folder / "authority.pem")})) as reader:
        yield reader


@pytest.fixture
def reader(tmp_path, web):
    with reading(tmp_path, web) as reader:
        yield reader


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    shutil.copy(example.POSTS, folder / "tweets.jsonl")
    with Web() as web, reading(folder, web) as reader:
        reader.follow("docs/exports.md", "Example: a research corpus")
    return folder


def kept(directory):
    with open_collection(directory) as collection:
        return list(collection.pages())


def test_the_readme_gets_to_a_search_page_and_to_a_topic_of_ones_own(reader):
    reader.follow("README.md")
    assert "https://storage-1.example/" in (reader.folder / "pages.csv").read_text()


def test_the_tutorial_ends_with_a_project_that_crawls(reader, tmp_path):
    reader.follow("docs/tutorial.md")
    assert "income tax" in (tmp_path / "pages.csv").read_text()
    assert len(kept(tmp_path / "solar/crawls/solar-power")) == 12


def test_a_name_becomes_a_search_engine(reader, web):
    reader.follow("docs/search.md", "Example: a search engine")
    found = json.loads(reader.type("curl http://127.0.0.1:8000/api/search?q=inverter"))
    assert [hit["subtopics"][0] for hit in found["hits"]] == ["Storage"] * 4
    assert web.hits
    assert not any("example.org" in hit.headers["User-Agent"] for hit in web.hits)


def test_posts_become_parquet_and_a_report(corpus):
    pages = pyarrow.parquet.read_table(corpus / "corpus.parquet").to_pylist()
    assert len(pages) > 40
    assert {page["url"] for page in pages} == {p.url for p in kept(corpus / "crawls/tourism")}
    assert len(records((corpus / "seeds.jsonl").read_text())) == 16
    assert "forbidden by robots.txt" in (corpus / "every-url.csv").read_text()
    assert "festivals" in (corpus / "report.html").read_text()


def test_two_workers_archive_both_versions_of_a_page(reader, web):
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server")
    news = "https://example.org/news"
    web[news] = in_turn(html(prose("old")), html(prose("new")))
    reader.follow("docs/refreshing.md", "Example: an archive")
    with (reader.folder / "archive.warc.gz").open("rb") as file:
        responses = Counter(
            record.rec_headers["WARC-Target-URI"]
            for record in ArchiveIterator(file, check_digests="raise")
            if record.rec_type == "response"
        )
    assert responses.pop("https://example.org/robots.txt") == 1
    assert responses.pop("https://example.com/robots.txt") == 1
    assert (len(responses), responses.most_common(1)) == (4, [(news, 2)])
    assert not web.of("elsewhere.example")


@pytest.mark.parametrize(
    ("page", "result"),
    [
        ("exports", "tourism.warc.gz"),
        ("search", "crawls/tourism/search-index"),
        ("seeds", "urls.graphml"),
    ],
)
def test_the_example_that_opens_a_page_runs(page, result, corpus, reader):
    shutil.copytree(corpus / "crawls", reader.folder / "crawls")
    shutil.copy(example.POSTS, reader.folder / "tweets.jsonl")
    reader.follow(f"docs/{page}.md", first=1)
    assert (reader.folder / result).exists()


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("pages", "What the new income tax bands mean"),
        ("maintenance", "The collection is sound."),
        ("refreshing", "Version 1"),
    ],
)
def test_the_example_that_opens_a_page_shows_its_result(page, shown, corpus, reader):
    shutil.copytree(corpus / "crawls", reader.folder / "crawls")
    reader.follow(f"docs/{page}.md", first=1)
    assert shown in reader.shown


def test_a_script_reviews_a_collection(corpus, reader):
    shutil.copytree(corpus / "crawls", reader.folder / "crawls")
    reader.follow("docs/review.md", "From a script")
    assert len(records((reader.folder / "questions.jsonl").read_text())) == 20
    assert "Precision(value=" in reader.shown


def test_the_examples_of_post_files_run(reader):
    (reader.folder / "tweets.jsonl.gz").write_bytes(compress(example.POSTS.read_bytes()))
    (reader.folder / "exports/2025").mkdir(parents=True)
    (reader.folder / "exports/2025/may.csv").write_text("text,url\nBoat hire,http://a.test/\n")
    reader.follow("docs/seeds.md", "Files of posts", first=1)
    assert "Boat hire" in reader.shown


def test_the_examples_of_merging_run(corpus, reader):
    for machine in ("from-a", "from-b"):
        shutil.copytree(corpus / "crawls", reader.folder / machine)
    reader.follow("docs/workers.md", "Merging collections", first=1)
    assert len(kept(reader.folder / "crawls/tourism")) == len(kept(corpus / "crawls/tourism"))

"""Each library that the project is built on does its job, and is installed by default."""

import json
import sys
import tomllib
from contextlib import contextmanager

import pytest
from packaging.requirements import Requirement
from scrapy_redis import defaults
from scrapy_redis.scheduler import Scheduler

from seedcrawl.analysis.duplicates import shingles_of, signature_of
from seedcrawl.components.redis_scheduler import RedisScheduler
from seedcrawl.core.config.catalogue import RedisOptions, SeedOptions
from seedcrawl.core.urls import url_key
from seedcrawl.core.words import word_hashes
from seedcrawl.distributed.connection import connect
from seedcrawl.extract.decoding import as_utf8
from seedcrawl.seeds.candidates import find_candidates
from seedcrawl.seeds.drafting.references import read_references
from seedcrawl.seeds.graph import write_graphml
from seedcrawl.seeds.posts.files import read_posts
from seedcrawl.seeds.posts.post import Post
from seedcrawl.seeds.selection import Selection
from seedcrawl.storage.redis.calls import start_urls_key
from tests.seeds.posts.samples import BOOKMARKS, LAKE
from tests.support.project import ROOT

TOOT = {"id": "1", "account": {"acct": "ann"}, "content": f'<p>A <a href="{LAKE}">lake</a></p>'}


@contextmanager
def calling(package, function):
    """Fails unless the block calls this function of the package."""
    called = set()

    def note(frame, event, _):
        if event == "call" and frame.f_globals.get("__name__", "").partition(".")[0] == package:
            called.add(frame.f_code.co_qualname)

    sys.setprofile(note)
    try:
        yield
    finally:
        sys.setprofile(None)
    assert function in called


@pytest.mark.parametrize(
    "name", ["scrapy", "scrapy-redis", "w3lib", "datasketch", "networkx", "beautifulsoup4"]
)
def test_a_default_install_has_it(name):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert name in {each.name for each in map(Requirement, listed) if each.marker is None}
    assert f"\n{name}==" in (ROOT / "requirements.txt").read_text()


def test_datasketch_computes_minhash():
    with calling("datasketch", "MinHash.update_batch"):
        signature_of(shingles_of(word_hashes("The red kite circles above the valley.")))


def test_scrapy_redis_gives_the_scheduler_its_base_connection_and_list_of_start_urls(redis):
    with calling("scrapy_redis", "get_redis_from_settings"):
        server = connect(RedisOptions(url=redis.url, params={"client_name": "ours"})).server
    with server:
        assert server.client_getname() in ("ours", b"ours")
    assert issubclass(RedisScheduler, Scheduler)
    assert start_urls_key("news") == defaults.START_URLS_KEY % {"name": "news"}


def test_w3lib_makes_urls_canonical():
    with calling("w3lib", "canonicalize_url"):
        assert url_key("http://a.test/%7ex?b=2&a=1") == "http://a.test/~x?a=1&b=2"


def test_w3lib_decides_a_pages_encoding():
    page = '<meta charset="koi8-r"><p>Москва'
    with calling("w3lib", "html_encoding"):
        assert as_utf8(page.encode("koi8-r"), "text/html", "http://a.test/")[1] == page.encode()


def test_networkx_searches_the_url_graph_and_writes_it(tmp_path):
    posts = [Post(text="", urls=(f"http://site{n}.test/",), author=f"u{n % 2}") for n in range(6)]
    options = SeedOptions(count=2, method="paper", signals=frozenset({"user"}))
    candidates = find_candidates(posts, None, options)
    with calling("networkx", "generic_bfs_edges"):
        seeds = Selection(candidates, options, None).fill()
    assert sorted(int(seed.url[len("http://site")]) % 2 for seed in seeds) == [0, 1]
    with calling("networkx", "Graph.add_edge"):
        write_graphml(tmp_path / "urls.graphml", candidates, options, seeds)


@pytest.mark.parametrize("content", [json.dumps(TOOT), BOOKMARKS], ids=["post", "bookmarks"])
def test_beautifulsoup_reads_the_html_of_posts_and_bookmarks(content, tmp_path):
    (path := tmp_path / "posts").write_text(content)
    with calling("bs4", "BeautifulSoup.__init__"):
        first, *_ = read_posts([str(path)])
    assert first.urls == (LAKE,)


def test_beautifulsoup_reads_reference_documents(tmp_path):
    (path := tmp_path / "lakes.html").write_text(
        "<html><body><h1>Lakes</h1><p>Boats are for hire by the hour.</p></body></html>"
    )
    with calling("bs4", "BeautifulSoup.__init__"):
        [reference] = read_references([str(path)], [])
    assert "Boats are for hire" in repr(reference)

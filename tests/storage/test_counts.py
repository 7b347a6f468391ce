"""The counts that triggers keep, and the lists that are read from them."""

import random
from collections import Counter
from itertools import product

from seedcrawl.api.dashboard import list_failures, list_seeds, list_sites
from seedcrawl.core.filters import Filters
from seedcrawl.core.page import Status
from seedcrawl.core.urls import url_id
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.counts import Facet, most_kept
from seedcrawl.storage.filters import FilteredPages
from tests.support.stored import page_at, store

SEEDS = ["http://s0.test/0", "http://s1.test/1"]
NARROWINGS = (
    *({}, {"exact_site": "s1.test"}, {"seed": SEEDS[0]}, {"reason": "slow"}),
    *({"first_subtopic": "a"}, {"language": "de"}, {"exact_site": "s1.test", "seed": SEEDS[0]}),
)
KINDS = (
    *({}, {"statuses": ("kept",)}, {"statuses": ("spam", "failed")}),
    *({"fetched": True}, {"fetched": False}, {"wasted": True}, {"wasted": False}),
)


def test_counts_follow_pages_that_are_stored_replaced_and_removed(tmp_path, monkeypatch):
    monkeypatch.setattr("seedcrawl.storage.filters._FEW_PAGES", 5)
    rng, latest = random.Random(0), {}
    with Collection(tmp_path, writable=True) as collection, collection.transaction():
        for url in (*SEEDS, SEEDS[0]):
            collection.seeds.add(Seed(url, (), 1.0, "Listed."), batch=str(rng.random()))
        for _ in range(300):
            number = rng.randrange(60)
            page = page_at(f"http://s{number % 7}.test/{number}", "Some words")
            page.status, page.reason = rng.choice(list(Status)), rng.choice(["slow", "404"])
            page.seed, page.language = url_id(rng.choice(SEEDS)), rng.choice(["de", None])
            page.subtopics = tuple(rng.sample("ab", rng.randrange(3)))
            page.counted = page.status is not Status.REFUSED or number % 2 == 0
            page.relevance = rng.random()
            collection.pages.put(page)
            latest[page.url] = page
        collection.db.execute("DELETE FROM pages WHERE site = 's6.test'")
        languages = most_kept(collection.db, Facet.LANGUAGE)
    pages = [page for url, page in latest.items() if "s6" not in url]
    kept = [page for page in pages if page.kept]

    assert languages == Counter(page.language or "" for page in kept)
    sites = list_sites(tmp_path, {}, limit=50, order="waste")
    assert sites.total == 6
    assert {it.site: it.urls for it in sites.items} == Counter(page.url[7:14] for page in pages)
    waste = Counter(page.url[7:14] for page in pages if page.counted and not page.kept)
    assert [it.wasted for it in sites.items] == sorted(waste.values(), reverse=True)
    seeds = list_seeds(tmp_path, limit=50)
    assert seeds.total == 2
    for seed in seeds.items:
        own = [page for page in pages if page.counted and page.seed == url_id(seed.url)]
        assert (seed.fetched, seed.kept) == (len(own), sum(page.kept for page in own))
        assert seed.sites == len({page.url[7:14] for page in own})
    with Collection(tmp_path) as collection:
        for one, other in product(NARROWINGS, KINDS):
            chosen = FilteredPages(collection, Filters(**one, **other), by_default=())
            urls = [record["url"] for record in chosen.records()]
            assert chosen.count() == len(urls), (one, other)
            assert [it.url for it in chosen.summaries(limit=99, offset=1)] == urls[::-1][1:]
            ranked = chosen.summaries(limit=99, offset=0, order="least_relevant")
            assert [it.url for it in ranked] == sorted(urls, key=lambda it: latest[it].relevance)
    failed = Counter(it.reason for it in pages if it.status in (Status.REFUSED, Status.FAILED))
    assert {it.reason: it.urls for it in list_failures(tmp_path, limit=50).items} == failed


def test_a_list_is_searched_and_cut_and_a_dead_seed_is_marked(tmp_path):
    moved = page_at(SEEDS[0], "", redirects_to="http://a.test/", counted=False)
    dead = page_at("http://a.test/", "").reject(Status.FAILED, "HTTP 404")
    store(tmp_path, moved.reject(Status.REFUSED, "it redirects"), dead, page_at(SEEDS[1], "Words"))
    with Collection(tmp_path, writable=True) as collection, collection.transaction():
        for url in (*SEEDS, "http://untried.test/"):
            collection.seeds.add(Seed(url, (), 1.0, "Listed."), "listed")
    seeds = list_seeds(tmp_path, limit=3).items
    assert [(it.status, it.dead) for it in seeds] == [
        *(("failed", True), ("kept", False), (None, False))
    ]
    found = list_sites(tmp_path, {}, text=" S", order="name", limit=1, offset=2)
    assert (found.total, [it.site for it in found.items]) == (3, ["s1.test"])
    assert list_sites(tmp_path, {}, text="S1.", limit=5).total == 1

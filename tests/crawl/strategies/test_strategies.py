"""Strategies on the real frontier and pipelines, with pages handed in and not downloaded."""

import asyncio
from collections import Counter
from contextlib import closing

import pytest

from seedcrawl.analysis.topics.classifier import load_classifier
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.analysis.topics.vectors import load_vectors
from seedcrawl.core.config.config import read_config
from seedcrawl.core.page import Outlink, Page
from seedcrawl.crawl.inputs import Inputs
from seedcrawl.crawl.run import Run
from seedcrawl.crawl.seed_plan import add_seeds
from seedcrawl.crawl.strategies import learning
from seedcrawl.crawl.strategies.link_evidence import LinkReader
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage.seeds import SeedStore
from tests.support.web import prose

KITES = Topic("kites", ("kite",), {"box": ("box kite",), "stunt": ("stunt kite",)})
ROOT = "http://root.test/"


class Paper:
    """A web on paper. A URL that has no page gets an off-topic one without links."""

    def __init__(self, folder):
        self.folder, self.pages = folder, {}

    def add(self, url, about="box kite", links=(), text=""):
        outlinks = [
            Outlink(*link) if isinstance(link, tuple) else Outlink(link, "more") for link in links
        ]
        self.pages[url] = (f"{about} " * 6 + f"{prose(url, 60)} {text}", outlinks)
        return url

    def open(self, topic=KITES, vectors=None, **settings):
        settings |= {"shared_rate": 0}
        config = read_config({f"SEEDCRAWL_{name.upper()}": v for name, v in settings.items()})
        inputs = Inputs(config=config, directory=self.folder, topic=topic)
        return Run(inputs, load_classifier(topic, vectors))

    def crawl(self, **options):
        fetched = []
        with closing(self.open(**options)) as run:
            with run.leases.transaction() as frontier:
                add_seeds(run.collection, frontier, [Seed(ROOT, (), 1, "")], "test")
            while jobs := run.leases.lease(1):
                page = Page.of(jobs[0])
                page.text, page.links = self.pages.get(page.url, (prose(page.url), []))
                run.fetches.store(run.annotator.annotate(page))
                fetched.append(page.url)
            asyncio.run(run.finish("finished"))
        return fetched


@pytest.fixture
def paper(tmp_path):
    return Paper(tmp_path)


@pytest.mark.parametrize("strategy", ["best-first", "learning"])
def test_the_anchor_or_else_the_path_says_where_to_go(paper, strategy):
    good = [("http://root.test/2", "box kite"), ("http://root.test/stunt-kite_2", "")]
    ignored = [("http://root.test/3", "kite", "nofollow"), ("http://root.test/kite.JPG", "kite")]
    paper.add(ROOT, links=[("http://root.test/1", "tax forms"), *good, *ignored])
    fetched = paper.crawl(strategy=strategy)
    assert (set(fetched[1:3]), fetched[3:]) == ({url for url, _ in good}, ["http://root.test/1"])


def test_the_text_around_a_link_counts(paper):
    text = (
        f"{prose(1, 50)} read alpha now {prose(2, 50)} for a box kite read bravo now {prose(3, 50)}"
    )
    paper.add(ROOT, links=[(ROOT + "1", "read alpha"), (ROOT + "2", "read bravo")], text=text)
    assert paper.crawl()[1] == ROOT + "2"


def test_a_link_on_several_on_topic_pages_goes_before_one_on_a_single_page(paper):
    parents = [paper.add(f"{ROOT}p{n}", links=[f"{ROOT}own{n}", ROOT + "shared"]) for n in range(3)]
    paper.add(ROOT, links=[(url, "box kite") for url in parents])
    assert paper.crawl()[4] == ROOT + "shared"


def shelves(paper):
    """Nothing but experience tells the good folder from the bad one."""
    good = [paper.add(f"{ROOT}g/{n}") for n in range(60)]
    paper.add(ROOT, links=[url for n in range(60) for url in (f"{ROOT}b/{n}", good[n])])
    return set(good)


def test_queued_links_are_rescored_by_what_the_crawl_learns(paper):
    good = shelves(paper)
    assert len(good.intersection(paper.crawl(max_pages=61))) >= 50


def test_what_was_learnt_survives_a_restart(paper):
    shelves(paper)
    with closing(paper.open()) as run:
        prior = run.strategy.model.weights.tolist()
    paper.crawl(max_pages=30)
    with closing(paper.open()) as run:
        assert run.strategy.model.weights.tolist() != prior
    new = [f"{ROOT}{folder}/new" for folder in "bg"]
    for n in range(60):
        paper.add(f"{ROOT}g/{n}", links=new)
    fetched = paper.crawl(max_pages=200)
    assert fetched.index(new[1]) < fetched.index(new[0])


def test_a_refit_reads_a_bounded_part_of_the_queue(paper, monkeypatch):
    sizes = []
    rescore = learning.Learning._rescore
    monkeypatch.setattr(
        learning.Learning, "_rescore", lambda s, q: (sizes.append(len(q)), rescore(s, q))
    )
    paper.add(ROOT, links=[f"{ROOT}{n}" for n in range(9000)])
    paper.crawl(max_pages=10)
    assert learning.SWEEP < max(sizes) <= learning.SWEEP + learning.SHORTLIST


def test_names_like_those_found_on_topic_go_first(paper):
    birds = Topic("birds", ("bird", "ornithology"))
    names = ["Mortgage", "Parliament", "Sparrow", "Compiler", "Heron", "Tuesday"]
    paper.add(ROOT, "birds", [(f"{ROOT}{n}", name) for n, name in enumerate(names)])
    paper.pages[ROOT] = (
        "Birds such as the finch and the owl nest in spring.",
        paper.pages[ROOT][1],
    )
    assert set(paper.crawl(topic=birds, vectors=load_vectors())[1:3]) == {ROOT + "2", ROOT + "4"}


def test_the_sentence_model_reads_only_the_best_few_of_many_anchors(paper, monkeypatch):
    vectors, read = load_vectors(), []
    names = ["Julius Caesar", "Pompeii", "Roman Senate"]
    links = [(f"{ROOT}{n}", f"Tax form {n}") for n in range(900)]
    paper.add(ROOT, "ancient Rome", [*links, *((f"{ROOT}r{n}", a) for n, a in enumerate(names))])
    embed = vectors.sentences.embed_roughly
    monkeypatch.setattr(
        vectors.sentences, "embed_roughly", lambda texts: (read.extend(texts), embed(texts))[1]
    )
    fetched = paper.crawl(topic=Topic("rome", ("ancient Rome",)), vectors=vectors, max_pages=4)
    assert set(fetched[1:]) == {f"{ROOT}r{n}" for n in range(3)}
    assert set(names) <= set(read)
    assert sum(text.startswith("Tax form") for text in read) < 130


def test_balance_reaches_links_that_were_queued_before_the_subtopics_changed(paper):
    boxes = [(paper.add(f"{ROOT}box/{n}"), "box kite, a kite") for n in range(50)]
    others = [(paper.add(f"{ROOT}st/{n}", "stunt kite"), "stunt kite") for n in range(50)]
    paper.add(ROOT, links=boxes + others)
    swapped = Topic("kites", ("kite",), {"one": ("stunt kite",), "two": ("box kite",)})
    paper.crawl(topic=swapped, max_pages=1)
    assert sum("/st/" in url for url in paper.crawl(max_pages=31, balance=1)) in range(10, 21)


@pytest.mark.parametrize(("balance", "stunts"), [(0, range(3)), (1, range(12, 19))])
def test_balance_favours_the_subtopic_that_is_behind(paper, balance, stunts):
    boxes = [(paper.add(f"{ROOT}box/{n}"), "box kite, a kite") for n in range(50)]
    others = [(paper.add(f"{ROOT}st/{n}", "stunt kite"), "stunt kite") for n in range(50)]
    paper.add(ROOT, links=boxes + others)
    assert sum("/st/" in url for url in paper.crawl(max_pages=31, balance=balance)) in stunts


@pytest.mark.parametrize(("strategy", "passed"), [("learning", 5), ("fixed-depth", 2)])
def test_a_crawl_passes_through_a_few_off_topic_pages_and_no_more(paper, strategy, passed):
    def tunnel(name, length):
        url = paper.add(f"{ROOT}{name}")
        for n in range(length):
            url = paper.add(f"http://{name}.test/{n}", "tax", [url])
        return url

    paper.add(ROOT, links=[tunnel("near", passed), tunnel("far", passed + 1)])
    fetched = paper.crawl(strategy=strategy)
    assert ROOT + "near" in fetched
    assert ROOT + "far" not in fetched
    assert paper.crawl(strategy=strategy, max_off_topic=passed + 1) == [ROOT + "far"]


def test_a_little_goes_to_unknown_sites(paper):
    sure = [(paper.add(f"{ROOT}{n}"), "box kite") for n in range(150)]
    paper.add(ROOT, links=[*sure, *(f"http://unknown{n}.test/" for n in range(50))])
    assert 1 <= sum("unknown" in url for url in paper.crawl(max_pages=130)) <= 6


def test_a_site_earns_its_budget_by_linkers_and_new_pages(paper):
    def site(name, about):
        return [paper.add(f"http://{name}.test/{n}", about) for n in range(150)]

    lonely, cited, giving = site("lonely", "tax"), site("cited", "tax"), site("giving", "box kite")
    citers = [paper.add(f"http://citer{n}.test/", links=cited[:1]) for n in range(5)]
    paper.add(ROOT, links=citers + lonely + cited + giving + site("root", "tax"))
    fetched = Counter(
        url.split("/")[2].removesuffix(".test") for url in paper.crawl(site_budget=140)
    )
    assert [fetched[name] for name in ("lonely", "cited", "giving", "root")] == [40, 90, 140, 140]


def test_a_sites_priority_falls_as_its_budget_is_spent(paper):
    links = [(paper.add(f"http://{name}.test/{n}"), "box kite") for name in "ab" for n in range(40)]
    paper.add(ROOT, links=links)
    fetched = paper.crawl(strategy="best-first", max_pages=21, site_budget=40)
    assert 8 <= sum("a.test" in url for url in fetched) <= 12


@pytest.mark.parametrize("next_anchor", ["box kite", "older"])
def test_an_archive_is_followed_through_its_off_topic_listings(paper, next_anchor):
    posts = [paper.add(f"{ROOT}post/{n}") for n in range(45)]
    for n in range(15):
        paper.add(f"{ROOT}page/{n}", "tax", [(f"{ROOT}page/{n + 1}", next_anchor), *posts[n::15]])
    paper.add(ROOT, links=[ROOT + "page/0"])
    assert set(posts) <= set(paper.crawl())


@pytest.fixture
def scored(monkeypatch):
    """The links that the strategy has scored so far."""
    scored, evidence_of = [], LinkReader.evidence_of
    monkeypatch.setattr(
        LinkReader,
        "evidence_of",
        lambda self, page, links, *rest: (
            scored.extend(links) or evidence_of(self, page, links, *rest)
        ),
    )
    return scored


def test_links_that_are_ruled_out_are_not_scored_and_wait_for_other_settings(paper, scored):
    near, far = f"{ROOT}near", "http://far.test/"
    paper.add(ROOT, links=[far, near])
    assert paper.crawl(allow_sites="root.test", max_pages=1) == [ROOT]
    assert [link.url for link in scored] == [near]
    assert set(paper.crawl(max_pages=3)) == {near, far}


def test_anchors_wait_while_many_seeds_are_ahead_of_every_link(paper, monkeypatch):
    vectors, batches = load_vectors(), []
    embed = vectors.sentences.embed_roughly
    monkeypatch.setattr(
        vectors.sentences, "embed_roughly", lambda texts: batches.append(texts) or embed(texts)
    )
    monkeypatch.setattr(SeedStore, "count", lambda _: 1000)
    paper.add(ROOT, links=[(f"{ROOT}{n}", f"Kite {'x' * n}") for n in range(5)])
    assert paper.crawl(vectors=vectors, max_pages=1) == [ROOT] and not batches
    paper.crawl(vectors=vectors, max_pages=2)
    [texts] = batches
    assert (embed(texts) * vectors.sentences.embed(texts)).sum(axis=1).min() > 0.9


def test_a_menu_is_scored_a_few_times_and_is_still_fetched(paper, scored):
    menu = Outlink(f"{ROOT}about/terms", "Terms")
    pages = [paper.add(f"{ROOT}{n}", links=[tuple(menu)]) for n in range(30)]
    paper.add(ROOT, links=[(url, "box kite") for url in pages])
    assert paper.crawl()[-1] == menu.url
    assert scored.count(menu) == 5


def test_no_anchor_is_read_in_a_run_that_has_room_only_for_seeds(paper, monkeypatch):
    vectors, batches = load_vectors(), []
    monkeypatch.setattr(vectors.sentences, "embed_roughly", batches.append)
    paper.add(ROOT, links=[(f"{ROOT}1", "Box kite")])
    assert paper.crawl(vectors=vectors, max_pages=1) == [ROOT] and not batches


def test_anchors_far_behind_the_links_being_fetched_are_not_read(paper, monkeypatch):
    vectors, read = load_vectors(), []
    embed = vectors.sentences.embed_roughly
    monkeypatch.setattr(
        vectors.sentences, "embed_roughly", lambda texts: read.extend(texts) or embed(texts)
    )
    kites = [(paper.add(f"{ROOT}kites/{n}"), "box kite") for n in range(30)]
    paper.add(ROOT, links=[*kites, *((f"{ROOT}tax/{n}", f"Tax form {n}") for n in range(900))])
    paper.crawl(vectors=vectors, max_pages=30)
    assert 0 < len(read) <= 5 * 20

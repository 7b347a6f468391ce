"""Stores a collection as a long crawl would leave it, in a fraction of the time.

Everything grows with the pages: sites, seeds, failures, the queue and what is held back in it.
The text is Wikispeedia's. The vectors are those of a few hundred articles, with noise added.
The classifier's evidence is made up to fit each page's verdict.
"""

import random
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from benchmarks.wikispeedia import Article
from seedcrawl.analysis.topics.classifier import load_classifier
from seedcrawl.analysis.topics.model_files import DEFAULT_MODEL
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.analysis.topics.vectors import load_vectors
from seedcrawl.core.config.config import read_config
from seedcrawl.core.jobs import TRAP_REASON, JobState, Link
from seedcrawl.core.page import Examination, Fetch, Format, Outlink, Page, Status
from seedcrawl.core.urls import url_id
from seedcrawl.output.search.meaning.embedding import follow
from seedcrawl.output.search.meaning.neighbours import extend_graph
from seedcrawl.output.search.passages import passages_of
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.figures import read_figures, record_figures
from seedcrawl.storage.frontier.sqlite import SqliteFrontier
from seedcrawl.storage.index_state import digest_of
from seedcrawl.storage.labels import Judge, Label, LabelStore, record_judge
from seedcrawl.storage.passage_vectors import PassageStore, store_file
from seedcrawl.storage.precision import draw_sample, store_sample
from seedcrawl.storage.visits import Visits

SUBJECTS = ("Science", "Geography", "People", "History", "Everyday_life", "Religion", "IT", "Music")

_STATUSES = {
    Status.KEPT: 50, Status.OFF_TOPIC: 35, Status.DUPLICATE: 5, Status.FAILED: 6,
    Status.REFUSED: 3, Status.SPAM: 1,
}  # fmt: skip
_PAGES_A_SITE, _PAGES_A_SEED, _PAGES_A_SHELVED_URL = 20, 200, 20
_NEW_LINKS_A_PAGE = 6
_EMBEDDED_A_SUBJECT = 40
_NOISE = 0.03
_ANSWERS = 40
_TOPIC = Topic("encyclopedia", ("encyclopedia",), {name: (name,) for name in SUBJECTS})


class Pages:
    """Makes the pages of a collection of some size. Low numbers are the large sites."""

    def __init__(self, articles: list[Article], size: int) -> None:
        self._size = size
        self._rng, self._noise = random.Random(size), np.random.default_rng(size)
        self._articles = {
            subject: [each for each in articles if each.is_under([subject])] for subject in SUBJECTS
        }
        vectors = load_vectors()
        model, self._classifier = vectors.sentences, load_classifier(_TOPIC, vectors)
        self._evidence = {
            subject: self._classifier.examine(found[0].title, found[0].paragraphs[0])
            for subject, found in self._articles.items()
        }
        self._vectors = {
            subject: [model.embed_page(each.title, each.paragraphs[0]) for each in chosen]
            for subject, found in self._articles.items()
            for chosen in [found[:_EMBEDDED_A_SUBJECT]]
        }
        self.seeds = [self.url(number) for number in range(size // _PAGES_A_SEED)]

    def url(self, number: int) -> str:
        site = int(self._size // _PAGES_A_SITE * random.Random(number).random() ** 3)
        return f"http://site{site}.test/{number}"

    def page(self, number: int, status: Status | None = None) -> Page:
        rng, url = self._rng, self.url(number)
        status = status or rng.choices(list(_STATUSES), list(_STATUSES.values()))[0]
        page = Page(url=url, job_id=url_id(url), depth=1 + number % 5, format=Format.HTML)
        page.seed = url_id(self.seeds[int(len(self.seeds) * rng.random() ** 2)])
        page.parent = url_id(self.url(number // 4))
        if status in (Status.FAILED, Status.REFUSED):
            reasons = ("HTTP 404", "HTTP 403", "it timed out", f"no address for {url[7:14]}.test")
            return page.reject(status, rng.choice(reasons))
        [subject] = rng.choices(SUBJECTS, [len(each) for each in self._articles.values()])
        article = rng.choice(self._articles[subject])
        page.title, page.language, page.genre = article.title, "en", "article"
        page.text = "\n".join(rng.choices(article.paragraphs, k=2))
        page.published = rng.choice([None, f"{rng.randint(2005, 2025)}-03-04"])
        targets = (int(self._size * rng.random() ** 3) for _ in range(6))
        page.links = [Outlink(self.url(each), article.title) for each in targets]
        at = time.time() - max(0, self._size - number)
        page.fetch = Fetch(url=url, fetched_at=at, status=200, headers=[], request_headers=[])
        page.relevance = rng.random() / 2 + (status is not Status.OFF_TOPIC) / 2
        page.examination = self.examination(subject, page.relevance)
        page.subtopics = () if status is Status.OFF_TOPIC else (subject,)
        page.duplicate_of = url_id(self.url(0)) if status is Status.DUPLICATE else None
        return page if status is Status.KEPT else page.reject(status, f"it is {status}")

    def examination(self, subject: str, relevance: float) -> Examination:
        evidence = self._evidence[subject]
        shares = np.array([each == subject for each in SUBJECTS], np.float32)
        evidence = evidence._replace(
            log_odds=float(np.log((relevance + 1e-3) / (1 - relevance + 1e-3))),
            shares=shares,
            matches=shares,
            words=self.near(evidence.words, 1)[0],
        )
        return Examination(
            model=DEFAULT_MODEL,
            fingerprint=self._classifier.fingerprint,
            evidence=evidence.to_bytes(),
            vector=self.near(self._rng.choice(self._vectors[subject]), 1)[0],
            was_spared=False,
            threshold=0.5,
        )

    def near(self, vector: np.ndarray, count: int) -> np.ndarray:
        made = vector + self._noise.normal(0, _NOISE, (count, len(vector))).astype(np.float32)
        return made / np.linalg.norm(made, axis=1, keepdims=True)

    def unfetched(self) -> Iterator[Link]:
        """One in ten lies too deep."""
        for number in range(self._size, (1 + _NEW_LINKS_A_PAGE) * self._size):
            yield Link(self.url(number), self._rng.random(), depth=3 if number % 10 else 999)


def build(directory: Path, pages: Pages, size: int) -> None:
    with Collection(directory, writable=True) as collection:
        with collection.transaction():
            _store_pages(collection, pages, size)
        with collection.transaction():
            _store_queue(collection, pages, size)
        _review(collection)
    _store_passages(directory, pages)


def _store_pages(collection: Collection, pages: Pages, size: int) -> None:
    collection.remember("topic", _TOPIC.to_dict())
    collection.remember("classifier", DEFAULT_MODEL)
    record_judge(collection, Judge(DEFAULT_MODEL, 0.5, _TOPIC), {})
    for url in pages.seeds:
        collection.seeds.add(Seed(url, (), 1.0, "Listed in seeds.txt."), "listed")
    sample_at = 10
    for number in range(size):
        collection.pages.put(page := pages.page(number, None if number else Status.KEPT))
        if page.kept and number % 10 == 0:
            Visits(collection.db).checked(
                page.job_id, time.time(), changed=number % 30 == 0, etag=None, last_modified=None
            )
        if number == sample_at:
            record_figures(collection, read_figures(collection))
            sample_at += max(10, number // 50)


def _store_queue(collection: Collection, pages: Pages, size: int) -> None:
    """Some URLs are shelved, and the largest sites have used up their budgets."""
    db, limits = collection.db, replace(read_config({}).limits, max_pages=size)
    collection.remember("last run", {"stop": "finished", "limits": asdict(limits)})
    frontier = SqliteFrontier(db, limits)
    frontier.add(Link(pages.url(number)) for number in range(size))
    db.execute("UPDATE jobs SET state = ?, on_topic = 1", (JobState.DONE,))
    db.execute("UPDATE frontier SET spent = ?", (size,))
    db.execute(
        """UPDATE sites SET spent = fetched, new_pages = kept FROM facet_counts
           WHERE facet = 'site' AND value = site"""
    )
    frontier.add(pages.unfetched())
    for number in range(size + 1, size + size // _PAGES_A_SHELVED_URL):
        shelved = Page(url=pages.url(number), job_id=url_id(pages.url(number)), counted=False)
        reason = f"{TRAP_REASON} /{number % 7}" if number % 2 else "SEEDCRAWL_DENY_URLS has */x"
        collection.pages.put(shelved.reject(Status.REFUSED, reason))
        db.execute("UPDATE jobs SET state = ? WHERE id = ?", (JobState.SHELVED, shelved.job_id))


def _review(collection: Collection) -> None:
    sample = draw_sample(collection)
    asked = sample.pages[:_ANSWERS]
    with collection.transaction():
        urls = collection.pages.urls(asked)
        LabelStore(collection.db).put(Label(url, at % 10 > 0) for at, url in enumerate(urls))
    store_sample(collection, sample.reaching(asked))


def _store_passages(directory: Path, pages: Pages) -> None:
    follow(directory, file := store_file(directory))
    with Collection(directory) as collection, closing(PassageStore(file, writable=True)) as store:
        with store.transaction():
            for page_id, stamp in store.stamps().items():
                record = collection.pages.record(page_id)
                opening = collection.pages.vectors.of(page_id, DEFAULT_MODEL)
                assert record and opening is not None
                vectors = pages.near(opening, len(passages_of(record["text"])))
                digest = digest_of(record["title"], record["text"])
                store.put(page_id, stamp, digest, vectors, complete=True)
        extend_graph(store, lambda *_: None, 1)

"""Indexing time and memory at two sizes, and query time: hybrid, bm25 and SQLite FTS5. Linux only.

python -m benchmarks.search_speed DATA_FOLDER [--pages 100000] [--keep DIR]

Each page is three paragraphs of a Wikispeedia article and one of any other, with 10 links. Only a
sample is really embedded, which gives the cost of that. The large collection gets the sample's
vectors with noise added, so it shows speed, memory and the graph's recall, and not ranking quality.
"""

import argparse
import itertools
import multiprocessing
import random
import re
import sqlite3
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.search_answers import QUESTIONS
from benchmarks.search_quality import page_of
from benchmarks.wikispeedia import Article, Wikispeedia
from seedcrawl.api.search import update_index
from seedcrawl.core.page import Outlink, Page
from seedcrawl.output.search.backends import open_searcher
from seedcrawl.output.search.contract import Query
from seedcrawl.output.search.embedded.updating import folder_of, update
from seedcrawl.output.search.meaning.embedding import follow
from seedcrawl.output.search.meaning.fusion import NOMINEES
from seedcrawl.output.search.meaning.neighbours import Neighbours, extend_graph
from seedcrawl.output.search.meaning.reading import Model, StoredVectors
from seedcrawl.output.search.passages import passages_of
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.index_state import digest_of
from seedcrawl.storage.passage_vectors import PassageStore, store_file, vectors_in

_QUERIES_PER_KIND = 100
_PAGES_EMBEDDED = 400
# A made-up vector has a cosine of about 0.8 to the real one that it was made from.
_NOISE = 0.04
_FTS5 = """SELECT url, title, snippet(docs, 2, '[', ']', '…', 36) FROM docs WHERE docs MATCH ?
    ORDER BY rank LIMIT 10"""


def pages(articles: list[Article], count: int) -> Iterator[Page]:
    rng = random.Random(0)

    def url(number: int) -> str:
        return f"http://site{number % (count // 50)}.test/{number}"

    for number in range(count):
        article = articles[number % len(articles)]
        paragraphs = rng.sample(article.paragraphs, min(3, len(article.paragraphs)))
        paragraphs.append(rng.choice(rng.choice(articles).paragraphs))
        # Low numbers get most of the links.
        targets = (int(count * rng.random() ** 3) for _ in range(10))
        links = [Outlink(url(each), articles[each % len(articles)].title) for each in targets]
        yield page_of(url(number), article.title, "\n".join(paragraphs), links)


def timed_update(directory: Path) -> tuple[float, float, int, int]:
    """Wall and CPU seconds, peak megabytes not backed by a file, and pages changed."""
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            [size] = re.findall(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())
            peak[0] = max(peak[0], int(size) // 1024)

    import seedcrawl.output.search.pagerank  # noqa: F401  # Or the smaller run would pay more for numpy.

    threading.Thread(target=watch, daemon=True).start()
    wall, cpu = time.perf_counter(), time.process_time()
    changed = update(directory, folder_of(directory)).changed
    done.set()
    return time.perf_counter() - wall, time.process_time() - cpu, peak[0], changed


def apart(work: Callable[..., Any], *arguments: object) -> Any:
    """Runs work in a process of its own, so that its memory can be told."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def peak_megabytes() -> int:
    """The process's peak resident memory, with the parts of mapped files that it touched."""
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) // 1024


def index(name: str, directory: Path) -> tuple[float, float]:
    wall, cpu, peak, changed = apart(timed_update, directory)
    size = sum(file.stat().st_size for file in folder_of(directory).rglob("*")) / 2**20
    print(
        f"{name}: {wall:.1f} s, {cpu:.1f} s of CPU, {peak} MB of memory, {size:.0f} MB on disk, "
        f"{changed:,} pages indexed",
        flush=True,
    )
    return wall, cpu


def store(directory: Path, some: Iterator[Page]) -> None:
    with Collection(directory, writable=True) as collection, collection.transaction():
        for page in some:
            collection.pages.put(page)


def embed(directory: Path) -> None:
    pages, started = update(directory, folder_of(directory)).pages, time.process_time()
    update_index(directory)
    cost = 1000 * (time.process_time() - started)
    with closing(PassageStore(store_file(directory))) as vectors:
        passages = vectors.count_passages()
    print(
        f"Embedding {pages:,} pages: {cost / pages:.0f} ms of CPU a page, "
        f"{cost / passages:.1f} ms a passage, {passages / pages:.1f} passages a page"
    )


def make_up_vectors(directory: Path, sample: Path) -> None:
    """Gives each page as many vectors as it has passages, from those of one sample page."""
    rng = np.random.default_rng(0)
    with closing(PassageStore(store_file(sample))) as real:
        models = [vectors_in([row]) for row in real.rows_after(0, _PAGES_EMBEDDED)]
    follow(directory, file := store_file(directory))
    with Collection(directory) as collection, closing(PassageStore(file, writable=True)) as store:
        with store.transaction():
            for page_id, stamp in store.stamps().items():
                record = collection.pages.record(page_id)
                assert record
                made = rng.choice(models[page_id % len(models)], len(passages_of(record["text"])))
                made += rng.normal(0, _NOISE, made.shape)
                made /= np.linalg.norm(made, axis=1, keepdims=True)
                digest = digest_of(record["title"], record["text"])
                store.put(page_id, stamp, digest, made, complete=True)
        started = time.process_time()
        extend_graph(store, lambda *_: None, 1)
        size = sum(each.stat().st_size for each in file.parent.glob("passages*")) / 2**20
        print(
            f"A graph of {store.count_passages():,} passages: {time.process_time() - started:.0f} "
            f"s of CPU, {peak_megabytes()} MB of memory, {size:.0f} MB on disk with the vectors"
        )


def check_recall(directory: Path, texts: list[str]) -> None:
    """Prints the share of the ten truly nearest pages that the graph nominates."""
    with closing(PassageStore(store_file(directory))) as store:
        model = Model(store.recall("model"))
        vectors, rows = StoredVectors(store, Neighbours(), model), store.rows_after(0, -1)
        starts = np.cumsum([0, *(row.passages for row in rows[:-1])])
        passages, shares = vectors_in(rows), []
        for query in map(model.embed, texts):
            best = np.argsort(-np.maximum.reduceat(passages @ query, starts))[:10]
            found = set(vectors.nearest(query, NOMINEES))
            shares.append(statistics.mean(rows[place].id in found for place in best))
    print(f"The graph nominates {statistics.mean(shares):.0%} of the ten nearest pages")


def queries(articles: list[Article]) -> Iterator[tuple[str, str, str]]:
    """The kind, and the same query for each engine. Words are as common as they are in text."""
    rng = random.Random(1)
    for _ in range(_QUERIES_PER_KIND):
        article = rng.choice(articles)
        words = re.findall(r"[^\W_]+", max(article.paragraphs, key=len))
        start = rng.randrange(max(1, len(words) - 5))
        long = [word for word in words if len(word) > 4] or words
        kinds = {
            "title": re.findall(r"[^\W_]+", article.title),
            "one long word": [rng.choice(long)],
            "two long words": rng.choices(long, k=2),
            "six words": words[start : start + 6],
        }
        for kind, chosen in kinds.items():
            yield kind, " ".join(chosen), " ".join(f'"{word}"' for word in chosen)
        phrase = f'"{" ".join(words[start : start + 3])}"'
        yield "phrase", phrase, phrase
    for question in QUESTIONS["questions"]:
        yield "question", question, " ".join(f'"{word}"' for word in re.findall(r"\w+", question))


def with_fts5(directory: Path) -> None:
    with closing(sqlite3.connect(directory / "fts5.sqlite3")) as db, db:
        db.execute(
            "CREATE VIRTUAL TABLE docs USING fts5(url UNINDEXED, title, text, tokenize = 'porter')"
        )
        with Collection(directory) as collection:
            records = collection.pages.records(kept_only=True)
            db.executemany("INSERT INTO docs VALUES (:url, :title, :text)", records)
        db.execute("INSERT INTO docs (docs) VALUES ('optimize')")


def race(directory: Path, asked: list[tuple[str, str, str]]) -> None:
    """Prints each engine's CPU time, which a busy machine disturbs less than the clock."""
    db = sqlite3.connect(directory / "fts5.sqlite3")
    db.executescript("PRAGMA mmap_size = 2000000000; PRAGMA cache_size = -200000")
    engines = ["hybrid", "bm25", "FTS5"]
    times: dict[str, dict[str, list[float]]] = {"all": {}}
    with closing(open_searcher(directory)) as searcher, closing(db):
        for _, ours, _ in asked:
            searcher.search(Query(ours))
        print(f"Peak memory of hybrid searches: {peak_megabytes()} MB")
        for turn, (kind, ours, theirs) in enumerate(asked):
            for engine in engines[turn % 3 :] + engines[: turn % 3]:
                started = time.process_time()
                if engine == "FTS5":
                    db.execute(_FTS5, (theirs,)).fetchall()
                else:
                    searcher.search(Query(ours, ranking="bm25" if engine == "bm25" else "hybrid"))
                elapsed = 1000 * (time.process_time() - started)
                for name in (kind, "all"):
                    times.setdefault(name, {}).setdefault(engine, []).append(elapsed)
        print(f"{'median, 95th percentile':<24}", *(f"{engine:>13}" for engine in engines))
        for kind, each in times.items():
            cuts = [statistics.quantiles(each[engine], n=20) for engine in engines]
            cells = (f"{cut[9]:6.1f} {cut[18]:6.1f}" for cut in cuts)
            print(f"{kind:<24}", *cells, f" hybrid / bm25: {cuts[0][18] / cuts[1][18]:.1f}")
        started = time.process_time()
        searcher.search(Query("river", ranking="tfidf"))
        print(f"one query by tf-idf: {time.process_time() - started:.2f} s")


def build(folder: Path, articles: list[Article], size: int) -> None:
    costs = []
    for count in (size // 10, size):
        store(directory := folder / str(count), pages(articles, count))
        costs.append(index(f"{count:,} pages", directory))
    wall, cpu = (large / small for small, large in zip(*costs, strict=True))
    print(f"ten times the pages: {wall:.1f} times the time, {cpu:.1f} times the CPU")
    more = itertools.islice(pages(articles, size), 100)
    store(directory, (page_of(f"{p.url}/new", p.title, p.text, p.links) for p in more))
    index("100 pages more", directory)
    store(folder / "sample", itertools.islice(pages(articles, size), 0, 10 * _PAGES_EMBEDDED, 10))
    apart(embed, folder / "sample")
    apart(make_up_vectors, directory, folder / "sample")
    with_fts5(directory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the collections for reuse")
    args = parser.parse_args()
    articles = [each for each in Wikispeedia(args.data).articles.values() if each.paragraphs]
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        if not (directory := folder / str(args.pages)).exists():
            build(folder, articles, args.pages)
        apart(race, directory, list(queries(articles)))
        check_recall(directory, list(QUESTIONS["questions"]))


if __name__ == "__main__":
    main()

"""How well search answers questions: Cranfield's judged ones, and some on Wikispeedia.

python -m benchmarks.search_answers DATA [--only cranfield|wikispeedia] [--articles N] [--keep DIR]
"""

import argparse
import html
import math
import random
import re
import statistics
import tomllib
from collections.abc import Iterable
from pathlib import Path

import seedcrawl
from benchmarks.loopback import crawl, scratch, serve
from benchmarks.search_quality import pages_of, stored
from benchmarks.wikispeedia import Wikispeedia
from seedcrawl.core.page import Page

QUESTIONS = tomllib.loads(Path(__file__).with_name("search_questions.toml").read_text())
_SAMPLED_FOR = ("questions", "misspellings")
_ABSTRACT = re.compile(r"<docno>(.*?)</docno>.*?<title>(.*?)</title>.*?<text>(.*?)</text>", re.S)


class Cranfield:
    """The abstracts as pages by their URLs, and the questions with the URLs that answer them."""

    def __init__(self, data: Path) -> None:
        folder = data / "cranfield"
        self.pages = {
            self.url_of(number): (
                f'<!doctype html><html lang="en"><title>{_line(title)}</title><p>{_line(text)}</p>'
            ).encode()
            for number, title, text in _ABSTRACT.findall((folder / "cran.all.1400.xml").read_text())
        }
        texts = re.findall(r"<title>(.*?)</title>", (folder / "cran.qry.xml").read_text(), re.S)
        self.questions: list[tuple[str, set[str]]] = [(" ".join(it.split()), set()) for it in texts]
        for line in (folder / "cranqrel.trec.txt").read_text().splitlines():
            question, _, number, grade = line.split()
            if int(grade) > 0:
                self.questions[int(question) - 1][1].add(self.url_of(number))

    @staticmethod
    def url_of(number: str) -> str:
        return f"http://cran{int(number) % 50}.test/{int(number)}"

    def crawled(self, folder: Path) -> Path:
        """Crawls the abstracts into a folder, unless that was done, and returns the collection."""
        if not folder.exists():
            folder.mkdir(parents=True)
            with serve(self.pages.get) as served:
                crawl(served, folder, list(self.pages), {"SEEDCRAWL_MAX_PAGES": len(self.pages)})
        return folder / "collection"


def _line(text: str) -> str:
    return html.escape(" ".join(text.split()))


def ndcg(found: list[str], relevant: set[str]) -> float:
    """Returns nDCG@10, with binary gains."""
    gains = [1 / math.log2(place + 2) for place in range(10)]
    gained = sum(gain for gain, url in zip(gains, found, strict=False) if url in relevant)
    return gained / sum(gains[: len(relevant)])


def judge_cranfield(cranfield: Cranfield, folder: Path) -> None:
    with seedcrawl.open_collection(cranfield.crawled(folder)) as collection:
        print(f"Cranfield: {collection.index():,} pages kept")
        for ranking in ("bm25", "hybrid"):
            scores = [
                ndcg([hit.url for hit in collection.search(text, ranking=ranking).hits], relevant)
                for text, relevant in cranfield.questions
            ]
            print(
                f"  {ranking:<7} nDCG@10 {statistics.mean(scores):.3f}; odd questions (tuned on) "
                f"{statistics.mean(scores[::2]):.3f}, even ones {statistics.mean(scores[1::2]):.3f}"
            )
        _count_weak("its own questions", collection, (text for text, _ in cranfield.questions))
        _count_weak("Wikispeedia's questions", collection, QUESTIONS["questions"])


def _count_weak(name: str, collection: seedcrawl.Collection, texts: Iterable[str]) -> None:
    weak = [found.weak or not found.total for found in map(collection.search, texts)]
    print(f"  weak or no hits for {name}: {sum(weak)} of {len(weak)}")


def ask_wikispeedia(name: str, directory: Path, kinds: Iterable[str]) -> None:
    print(name)
    with seedcrawl.open_collection(directory) as collection:
        for kind in kinds:
            asked = QUESTIONS[kind]
            for ranking in ("bm25", "hybrid"):
                missed = [
                    text
                    for text, title in asked.items()
                    for found in [collection.search(text, limit=3, ranking=ranking)]
                    if title not in [hit.title for hit in found.hits]
                ]
                right = f"{len(asked) - len(missed)} of {len(asked)} in the top three"
                print(f"  {ranking:<7} {kind}: {right}", *[missed] * (ranking == "hybrid"))
        _count_weak("these questions", collection, QUESTIONS["questions"])


def sample_of(wiki: Wikispeedia, size: int) -> Iterable[Page]:
    """Yields the articles that answer the questions, and others at random."""
    answers = {title for kind in _SAMPLED_FOR for title in QUESTIONS[kind].values()}
    others = sorted({article.title for article in wiki.articles.values()} - answers)
    titles = answers.union(random.Random(0).sample(others, min(len(others), size - len(answers))))
    return (page for page in pages_of(wiki) if page.title in titles)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=("cranfield", "wikispeedia"))
    parser.add_argument("--articles", type=int, default=700, help="how many get all their vectors")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the collections for reuse")
    args = parser.parse_args()
    with scratch() as temporary:
        folder = args.keep or temporary
        if args.only != "wikispeedia":
            judge_cranfield(Cranfield(args.data), folder / "cranfield")
        if args.only != "cranfield":
            wiki = Wikispeedia(args.data)
            directory = stored(folder / "openings", pages_of(wiki), only_openings=True)
            ask_wikispeedia("All articles, with vectors of their openings", directory, QUESTIONS)
            sample = sample_of(wiki, args.articles)
            directory = stored(folder / f"passages-{args.articles}", sample, only_openings=False)
            name = f"{args.articles:,} articles, with all their vectors"
            is_whole = args.articles >= len(wiki.articles)
            ask_wikispeedia(name, directory, QUESTIONS if is_whole else _SAMPLED_FOR)


if __name__ == "__main__":
    main()

"""How well real crawls read real pages, and what reading costs, beside trafilatura.

python benchmarks/main_text.py DATA_FOLDER

``real_pages.py`` says what the folder holds. The sites are split into four folds. Each fold is
crawled with a model that was trained on the other three, with every page as a site of its own.
A page that the crawl drops counts as empty.
"""

import argparse
import gc
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import trafilatura
from loopback import crawl_command, run_python, scratch, serve
from markdown_it import MarkdownIt
from real_pages import FOLDS, NEWS, RealPage, f1, real_pages, shingle_f1, word_f1, words_of
from selectolax.lexbor import LexborHTMLParser
from train_extractor import invented_examples, real_examples, save, train

import seedcrawl
from seedcrawl.analysis.spam.cloaking import doorway_reason
from seedcrawl.core.page import Fetch, Page
from seedcrawl.extract.reader import PageReader

_GUTTED = 0.3
_WITH_WEIGHTS = (
    "import runpy, sys, seedcrawl.extract.main_text.scoring as scoring; "
    "scoring.WEIGHTS = sys.argv.pop(1); "
    "runpy.run_module('scrapy', run_name='__main__')"
)
_STRUCTURES = {
    "headings": "h1, h2, h3, h4, h5, h6",
    "lists": "li:not(li li)",
    "tables": "td, th",
    "code": "pre",
    "quotations": "blockquote",
    "links": "a",
}
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")

Texts = Mapping[str, str]


def train_folds(pages: Sequence[RealPage], folder: Path) -> None:
    missing = [fold for fold in range(FOLDS) if not (folder / f"{fold}.npz").exists()]
    examples = {page.name: list(real_examples(page)) for page in pages if missing}
    for fold in missing:
        others = [page for page in pages if page.fold != fold]
        real = [each for page in others for each in examples[page.name]]
        save(train([*real, *invented_examples(others)]), folder / f"{fold}.npz")


def crawled(pages: Sequence[RealPage], weights: Path, extractor: str) -> tuple[Texts, Texts]:
    """Each page's text and Markdown, by its name."""
    texts: dict[str, dict[str, str]] = {"plain": defaultdict(str), "markdown": defaultdict(str)}
    for fold in range(FOLDS):
        by_url = {f"http://{page.name}.test/": page for page in pages if page.fold == fold}
        bodies = {url: page.html.encode(errors="replace") for url, page in by_url.items()}
        with serve(bodies.get) as served, scratch() as folder:
            settings = {"SEEDCRAWL_MAX_DEPTH": 0, "SEEDCRAWL_EXTRACTOR": extractor}
            arguments = crawl_command(folder, list(by_url), settings)[2:]
            command = ["-c", _WITH_WEIGHTS, weights / f"{fold}.npz", *arguments]
            run_python(command, served.proxy, folder)
            with seedcrawl.open_collection(folder / "collection") as collection:
                for form, found in texts.items():
                    found |= {by_url[p.url].name: p.text for p in collection.pages(text=form)}
    return texts["plain"], texts["markdown"]


def report_text(name: str, pages: Sequence[RealPage], texts: Texts) -> None:
    scores = defaultdict(list)
    for page in pages:
        scores[page.kind].append(word_f1(texts[page.name], page.text))
    del scores[NEWS]
    every = [score for some in scores.values() for score in some]
    news = [(texts[page.name], page.text) for page in pages if page.kind == NEWS]
    kinds = ", ".join(f"{kind} {fmean(some):.3f}" for kind, some in sorted(scores.items()))
    print(
        f"{name}: F1 {fmean(every):.3f}, {sum(score < _GUTTED for score in every)} gutted of "
        f"{len(every):,}; {kinds}; news articles {shingle_f1(*zip(*news, strict=True)):.3f}",
        flush=True,
    )


def report_markdown(name: str, pages: Sequence[RealPage], texts: Texts) -> None:
    """F1 over the words inside each kind of structure, on the pages whose gold has it."""
    scores = defaultdict(list)
    for page in (page for page in pages if page.markdown):
        pairs = zip(_structures(texts[page.name]), _structures(page.markdown), strict=True)
        for kind, (found, true) in zip(_STRUCTURES, pairs, strict=True):
            scores[kind] += [f1(found, true)] if true else []
    kinds = (f"{kind} {fmean(some):.2f} ({len(some):,})" for kind, some in scores.items())
    print(f"{name}, Markdown: {', '.join(kinds)}", flush=True)


def _structures(markdown: str) -> Iterator[Counter[str]]:
    tree = LexborHTMLParser(_MARKDOWN.render(markdown))
    for selector in _STRUCTURES.values():
        yield Counter(words_of(" ".join(node.text() for node in tree.css(selector))))


def report_cost(pages: Sequence[RealPage]) -> Texts:
    """The two take turns on each page. Returns trafilatura's texts."""
    reader = PageReader(doorway_reason=doorway_reason)
    ours, theirs, texts = 0.0, 0.0, {}
    headers = [("Content-Type", "text/html; charset=utf-8")]
    # As a crawl sets the garbage collector. It holds for both sides.
    gc.freeze()
    gc.set_threshold(5000, 5, 5)
    for page in pages:
        url, body = f"http://{page.name}.test/", page.html.encode(errors="replace")
        fetch = Fetch(
            url=url, fetched_at=0, status=200, headers=headers, body=body, request_headers=[]
        )
        start = time.process_time()
        reader.read(Page(url=url, job_id=0, fetch=fetch), fetch)
        middle = time.process_time()
        texts[page.name] = trafilatura.extract(page.html) or ""
        ours, theirs = ours + middle - start, theirs + time.process_time() - middle
    each = 1000 / len(pages)
    print(
        f"CPU a page: {ours * each:.1f} ms against {theirs * each:.1f}, {ours / theirs:.2f} of it"
    )
    return texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--weights", type=Path, help="a folder that keeps the folds' weights")
    parser.add_argument("--thorough", action="store_true", help="crawl with that extractor too")
    options = parser.parse_args()
    pages = list(real_pages(options.data))
    with scratch() as folder:
        weights = (options.weights or folder).absolute()
        weights.mkdir(exist_ok=True)
        train_folds(pages, weights)
        for extractor in ["fast", "thorough"] if options.thorough else ["fast"]:
            texts, markdown = crawled(pages, weights, extractor)
            report_text(extractor, pages, texts)
            report_markdown(extractor, pages, markdown)
    report_text("trafilatura", pages, report_cost(pages))
    form = {"output_format": "markdown", "include_links": True, "include_formatting": True}
    theirs = {page.name: trafilatura.extract(page.html, **form) or "" for page in pages}
    report_markdown("trafilatura", pages, theirs)


if __name__ == "__main__":
    main()

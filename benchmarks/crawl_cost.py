"""CPU a page and pages a second on real pages, against other crawlers and without the pool.

python -m venv /tmp/crawlee && /tmp/crawlee/bin/pip install "crawlee[parsel]"
python benchmarks/crawl_cost.py DATA_FOLDER --crawlee /tmp/crawlee/bin/python

The folder has ``wcxb.jsonl.xz`` (see ``real_pages.py``). Crawlee has an environment of its own,
since Scrapy would import its pydantic and be the slower.

All crawl the same random sample of the pages, each a site of its own, given as seeds. They extract
and queue links, Crawlee only those to the same host, as is its default. Each stops after as many
pages as the sample has. Only seedcrawl asks for robots.txt. Every figure counts all of a crawler's
processes, from start-up to exit.
"""

import argparse
import random
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from loopback import Cost, Served, crawl, run_python, scratch, serve
from real_pages import NEWS, real_pages

from seedcrawl.analysis.topics.model_files import DEFAULT_MODEL
from seedcrawl.analysis.topics.vectors import load_vectors
from seedcrawl.core.page import Status
from seedcrawl.storage.collection import Collection

Crawler = Callable[[Served, Path, list[str]], Cost]

_CONCURRENCY = 16
_LEAST_KEPT = 1 / 3
# Broad enough that many pages are kept, and so pass through every pipeline.
_TOPIC = """
name = "software, health and business"
keywords = ["software", "health", "business"]
[subtopics]
software = ["programming", "cloud computing", "artificial intelligence"]
health = ["medicine", "nutrition", "fitness"]
business = ["marketing", "insurance", "finance"]
"""


class Figures(NamedTuple):
    """CPU is in milliseconds a page."""

    cpu: float
    main_cpu: float
    pages_per_second: float
    megabytes: float

    def __str__(self) -> str:
        return (
            f"{self.cpu:5.1f} ms of CPU a page ({self.main_cpu:5.1f} in the main process), "
            f"{self.pages_per_second:5.1f} pages a second, {self.megabytes:.0f} MB"
        )


def spider(file: str, served: Served, folder: Path, seeds: list[str]) -> Cost:
    (folder / "seeds.txt").write_text("\n".join(seeds))
    (folder / "topic.toml").write_text(_TOPIC)
    settings = {
        "CLOSESPIDER_PAGECOUNT": len(seeds),
        "CONCURRENT_REQUESTS": _CONCURRENCY,
        "LOG_LEVEL": "WARNING",
        # First in, first out, so that it fetches the sample and not the links found in it.
        "DEPTH_PRIORITY": 1,
        "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }
    command = ["-m", "scrapy", "runspider", Path(__file__).with_name(file).absolute()]
    command += ["-a", "seeds=seeds.txt", "-a", "topic=topic.toml", "-O", "pages.jsonl"]
    flags = [f"--set={name}={value}" for name, value in settings.items()]
    return run_python([*command, *flags], served.proxy, folder)


def crawlee(python: str, served: Served, folder: Path, seeds: list[str]) -> Cost:
    (folder / "seeds.txt").write_text("\n".join(seeds))
    script = Path(__file__).with_name("crawlee_crawler.py").absolute()
    return run_python([script, "seeds.txt", _CONCURRENCY], served.proxy, folder, python)


def settings_for(folder: Path, pages: int) -> dict[str, object]:
    (folder / "topic.toml").write_text(_TOPIC)
    return {
        "SEEDCRAWL_TOPIC": "topic.toml",
        "SEEDCRAWL_MAX_PAGES": pages,
        "SEEDCRAWL_SITE_BUDGET": pages,
        "SEEDCRAWL_RENDER": False,
        "CONCURRENT_REQUESTS": _CONCURRENCY,
    }


def seedcrawl(served: Served, folder: Path, seeds: list[str], processes: int | None = None) -> Cost:
    settings = settings_for(folder, len(seeds)) | {"SEEDCRAWL_PROCESSES": processes}
    cost = crawl(served, folder, seeds, settings)
    with Collection(folder / "collection") as collection:
        if collection.recall("classifier") != DEFAULT_MODEL:
            raise SystemExit("The model could not be loaded, and keywords cost less.")
        kept = collection.pages.count(Status.KEPT) / len(seeds)
    if kept < _LEAST_KEPT:
        raise SystemExit(f"Only {kept:.0%} of the pages were kept, and the others cost less.")
    print(f"({kept:.0%} kept)", end=" ")
    return cost


def sample(data: Path, count: int) -> dict[str, bytes]:
    pages = [page for page in real_pages(data) if page.kind != NEWS]
    chosen = random.Random(0).sample(pages, min(count, len(pages)))
    return {f"http://{page.name}.test/": page.html.encode(errors="replace") for page in chosen}


def measure(name: str, crawler: Crawler, pages: Mapping[str, bytes]) -> Figures:
    print(f"{name:<17}", end=" ", flush=True)
    with serve(pages.get) as served, scratch() as folder:
        cost = crawler(served, folder, list(pages))
    if (count := len(set(served.log))) < 0.9 * len(pages):
        raise SystemExit(f"{name} strayed from the sample, so its pages are not the others'.")
    figures = Figures(
        cpu=1000 * cost.cpu_seconds / count,
        main_cpu=1000 * cost.main_cpu_seconds / count,
        pages_per_second=count / cost.seconds,
        megabytes=cost.peak_megabytes,
    )
    print(f"{count} pages: {figures}", flush=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pages", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--crawlee", metavar="PYTHON", default=sys.executable)
    parser.add_argument("--against", nargs="+", metavar="NAME", help="only these baselines")
    args = parser.parse_args()
    baselines: dict[str, Crawler] = {
        "no-pool": partial(seedcrawl, processes=0),
        "plain": partial(spider, "plain_spider.py"),
        "crawlee": partial(crawlee, args.crawlee),
        "same-job": partial(spider, "same_job_spider.py"),
    }
    pages = sample(args.data, args.pages)
    load_vectors()  # The one-time download is no part of a crawl's cost.
    # The machine's speed drifts, so each baseline has a run of ours on both sides.
    ours = [measure("seedcrawl", seedcrawl, pages)]
    ratios: dict[str, list[tuple[float, float]]] = {name: [] for name in args.against or baselines}
    for name in list(ratios) * args.rounds:
        theirs = measure(name, baselines[name], pages)
        ours.append(measure("seedcrawl", seedcrawl, pages))
        around = Figures(*map(fmean, zip(*ours[-2:], strict=True)))
        rate = around.pages_per_second / theirs.pages_per_second
        ratios[name].append((around.cpu / theirs.cpu, rate))
    print(f"\nseedcrawl, median: {Figures(*map(median, zip(*ours, strict=True)))}")
    for name, found in ratios.items():
        cpu, rate = map(median, zip(*found, strict=True))
        print(f"seedcrawl / {name}: {cpu:.3f} of the CPU, {rate:.2f} times the pages a second")


if __name__ == "__main__":
    main()

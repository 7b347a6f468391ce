"""CPU per page of workers and Redis together, against one process on SQLite.

python benchmarks/fleet_cost.py FOLDER_OF_HTML

The crawls take turns, each on the same sample of the folder's pages. CPU includes start-up. The
rate runs from the server's first page to its last.
"""

import argparse
import random
import zlib
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import quote, unquote

from local_redis import local_redis
from loopback import crawl, scratch, serve

from seedcrawl.analysis.topics.vectors import load_vectors

# Broad enough that most of a software manual is kept, and so passes through every pipeline.
_TOPIC = """
name = "software"
keywords = ["software", "programming", "documentation", "function", "command"]
[subtopics]
databases = ["database", "SQL query", "table and index", "transaction"]
languages = ["programming language", "Python module", "class and method", "library"]
web = ["web server", "HTTP request", "web framework", "configuration directive"]
"version control" = ["git repository", "commit", "branch and merge"]
"""


class Manuals:
    """Each folder is a host, so relative links stay on their page's host."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.urls = [self._url(path) for path in sorted(root.rglob("*.html")) if path.is_file()]

    def page(self, url: str) -> bytes | None:
        path = self._root / unquote(url.partition("?")[0].split("/", 3)[3])
        return path.read_bytes() if path.suffix == ".html" and path.is_file() else None

    def _url(self, path: Path) -> str:
        relative = path.relative_to(self._root)
        return f"http://docs{zlib.crc32(bytes(relative.parent)) % 200}.test/{quote(str(relative))}"


class Measured(NamedTuple):
    """For each page, but for the rate."""

    cpu_ms: float
    redis_ms: float
    round_trips: float
    rate: float


def settings_for(folder: Path, pages: int) -> dict[str, object]:
    (folder / "topic.toml").write_text(_TOPIC)
    return {
        "SEEDCRAWL_TOPIC": "topic.toml",
        "SEEDCRAWL_MAX_PAGES": pages,
        "SEEDCRAWL_SITE_BUDGET": pages,
        "CONCURRENT_REQUESTS": 16,
    }


def measure(manuals: Manuals, seeds: list[str], workers: int) -> Measured:
    with serve(manuals.page) as served, scratch() as folder, ExitStack() as stack:
        redis = stack.enter_context(local_redis()) if workers else None
        settings = settings_for(folder, len(seeds)) | ({"REDIS_URL": redis.url} if redis else {})
        cost = crawl(served, folder, seeds, settings, processes=workers or 1)
        redis_cpu, round_trips = (redis.cpu_seconds(), redis.round_trips()) if redis else (0, 0)
    pages = len(served.log)
    return Measured(
        cpu_ms=1000 * (cost.cpu_seconds + redis_cpu) / pages,
        redis_ms=1000 * redis_cpu / pages,
        round_trips=round_trips / pages,
        rate=pages / (served.times[-1] - served.times[0]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    manuals = Manuals(args.folder)
    seeds = random.Random(0).sample(manuals.urls, min(args.pages, len(manuals.urls)))
    load_vectors()  # The one-time download is no part of a crawl's cost.
    rounds = []
    for _ in range(args.rounds):
        rounds.append([])
        for workers, name in enumerate(("SQLite", "1 worker", "2 workers")):
            rounds[-1].append(found := measure(manuals, seeds, workers))
            print(
                f"{name:<10} {found.cpu_ms:5.1f} ms a page, {found.redis_ms:.2f} of them Redis's; "
                f"{found.round_trips:.2f} round trips; {found.rate:.0f} pages a second",
                flush=True,
            )
    ratios = {
        "CPU, 1 worker / SQLite": [one.cpu_ms / alone.cpu_ms for alone, one, _ in rounds],
        "CPU, 2 workers / SQLite": [two.cpu_ms / alone.cpu_ms for alone, _, two in rounds],
        "rate, 2 workers / 1 worker": [two.rate / one.rate for _, one, two in rounds],
    }
    for name, values in ratios.items():
        print(f"{name}: median {median(values):.2f} ({', '.join(f'{v:.2f}' for v in values)})")


if __name__ == "__main__":
    main()

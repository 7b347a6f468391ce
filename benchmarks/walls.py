"""Real pages that are taken for walls, and what the check costs.

python benchmarks/walls.py DATA_FOLDER MANUALS_FOLDER
"""

import argparse
import statistics
import time
from pathlib import Path

from spam import Bodies, articles, encyclopedia, manuals, read
from wikispeedia import Wikispeedia

from seedcrawl.walls.recognise import WALL_REASONS, wall_reason

_SHORT = 1500


def report(name: str, bodies: Bodies) -> None:
    walls = 0
    costs: dict[str, list[float]] = {"short": [], "long": []}
    for url, body in bodies:
        page = read(url, body)
        # The reader has made the check already. This is to time it alone.
        # Reading the CPU clock would cost more than the check does.
        start = time.perf_counter()
        wall_reason(page)
        costs["short" if len(page.text) <= _SHORT else "long"].append(time.perf_counter() - start)
        if page.reason in WALL_REASONS:
            walls += 1
            print(f"  {url}: {page.reason} ({page.title})")
    print(f"{name}: {walls} of {sum(map(len, costs.values())):,} taken for walls")
    for length, seconds in costs.items():
        if seconds:
            median = statistics.median(seconds) * 1e6
            print(f"  {len(seconds):,} {length} pages: median {median:.0f} µs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="has wikispeedia.jsonl.xz and articles/")
    parser.add_argument("manuals", type=Path, help="a folder of unpacked HTML manuals")
    options = parser.parse_args()
    report("articles", articles(options.data))
    report("manuals", manuals(options.manuals))
    report("Wikispeedia", encyclopedia(Wikispeedia(options.data)))


if __name__ == "__main__":
    main()

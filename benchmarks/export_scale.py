"""CPU time and memory of every export format, on a collection and on one ten times as large.

    python -m benchmarks.export_scale DATA_FOLDER [--pages 100000] [--keep DIR]

The pages are those of ``search_speed.py``, with their text as their body and ten assets. Each
export runs in a process of its own. Its CPU time leaves out imports, which would flatter the ratio,
and its memory is the process's peak. It fails if the CPU grows over 12 times, or the memory over
twice.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.search_speed import apart, pages, peak_megabytes, store
from benchmarks.wikispeedia import Wikispeedia
from seedcrawl.api.exports import export_pages
from seedcrawl.core.filters import Filters
from seedcrawl.core.page import Need, Page
from seedcrawl.core.urls import origin_of
from seedcrawl.output.exports.formats import FORMATS, ExportOptions
from seedcrawl.storage.assets import AssetStore, UnlistedPage
from seedcrawl.storage.collection import Collection

_MOST_CPU, _MOST_MEMORY = 12, 2
_EXPORTS = {
    **{name: ExportOptions(format=name) for name in FORMATS},
    "jsonl, masked, with a card": ExportOptions(format="jsonl", mask=True, card=True),
}


def with_bodies(some: Iterator[Page]) -> Iterator[Page]:
    for page in some:
        assert page.fetch
        page.fetch = replace(page.fetch, body=page.text.encode())
        yield page


def add_assets(directory: Path) -> None:
    """Gives each page two images of its own, and eight that its site's pages share."""
    with Collection(directory, writable=True) as collection, collection.transaction():
        assets = AssetStore(collection.db)
        for page_id, url in collection.pages.urls_by_id().items():
            fetch = collection.pages.fetch(page_id)
            assert fetch
            own = [f"{url}/{n}.png" for n in range(2)]
            urls = [*own, *(f"{origin_of(url)}/{n}.png" for n in range(8))]
            listed = UnlistedPage(0, page_id, collection.pages.fetch_seq(page_id) or 0)
            assets.list_page(listed, list(map(Need, urls)), len(urls))
            for each in filter(assets.wanted, urls):
                assets.put(each, replace(fetch, url=each, body=os.urandom(500)), [], len(urls))


def measure(directory: Path, options: ExportOptions) -> tuple[float, int]:
    """Returns the seconds of CPU and the peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "export"
        export_pages(directory, Filters(site="site0.test"), file, options, tell=lambda _: None)
        started = time.process_time()
        export_pages(directory, Filters(), file, options, tell=lambda _: None)
        return time.process_time() - started, peak_megabytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="Keep the collections here, to use them again.")
    parser.add_argument("--only", nargs="+", choices=_EXPORTS, default=_EXPORTS, metavar="EXPORT")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sizes = {n: (args.keep or Path(scratch)) / str(n) for n in (args.pages // 10, args.pages)}
        for size, directory in sizes.items():
            if not Collection.exists(directory):
                articles = [it for it in Wikispeedia(args.data).articles.values() if it.paragraphs]
                store(directory, with_bodies(pages(articles, size)))
                add_assets(directory)
        failed = False
        for name in args.only:
            options = _EXPORTS[name]
            (cpu, peak), (more_cpu, more) = (apart(measure, it, options) for it in sizes.values())
            failed |= more_cpu > _MOST_CPU * cpu or more > _MOST_MEMORY * peak
            print(
                f"{name}: {cpu:.2f} to {more_cpu:.2f} s of CPU ({more_cpu / cpu:.1f} times), "
                f"{peak} to {more} MB ({more / peak:.2f} times)",
                flush=True,
            )
    sys.exit(failed)


if __name__ == "__main__":
    main()

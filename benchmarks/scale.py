"""Whether a crawl slows down or grows as it goes on, and what resuming it costs.

python benchmarks/scale.py [--pages 100000] [--model NAME]

The machine's speed drifts, so the large crawl's last tenth takes turns with the second tenth of a
new one. Whichever is not running is suspended. They also take turns for the tenth before, since a
system may drop the cached files of a process that stays idle.
"""

import argparse
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from invented_web import TOPIC, InventedWeb
from loopback import Served, crawl_command, megabytes_of, scratch, serve, start_python

from seedcrawl.storage.collection import Collection

_SITES = 5000
_SEEDS = 200
_TURN_SECONDS = 3.0


class Crawl:
    def __init__(
        self, web: InventedWeb, served: Served, folder: Path, pages: int, **changes: object
    ) -> None:
        self._served = served
        (folder / "topic.toml").write_text(TOPIC)
        settings = {"SEEDCRAWL_TOPIC": "topic.toml", "SEEDCRAWL_MAX_PAGES": pages, **changes}
        # A request that is suspended with its process must not count as a slow one.
        command = crawl_command(folder, web.seeds(_SEEDS), settings | {"DOWNLOAD_TIMEOUT": 9999})
        self.process = start_python(command, served.proxy, folder, subprocess.DEVNULL)
        self.seconds, self.pages = 0.0, 0

    @property
    def served(self) -> int:
        return len(self._served.log)

    def run_until(self, pages: int, seconds: float = float("inf")) -> None:
        """Leaves the process suspended."""
        start, before = time.monotonic(), len(self._served.log)
        self.process.send_signal(signal.SIGCONT)
        while len(self._served.log) < pages and time.monotonic() - start < seconds:
            if self.process.poll() is not None:
                raise SystemExit("The crawl ended early.")
            time.sleep(0.005)
        self.process.send_signal(signal.SIGSTOP)
        self.seconds += time.monotonic() - start
        self.pages += len(self._served.log) - before

    def start_measuring(self) -> None:
        self.seconds, self.pages, self._cpu_before = 0.0, 0, self._cpu_seconds()

    def measured(self) -> tuple[float, float]:
        """Pages a second, and milliseconds of CPU a page."""
        return self.pages / self.seconds, 1000 * (
            self._cpu_seconds() - self._cpu_before
        ) / self.pages

    def megabytes(self) -> float:
        return megabytes_of(self.process.pid)

    def bytes_written(self) -> int:
        counts = Path(f"/proc/{self.process.pid}/io").read_text()
        return int(counts.partition("write_bytes:")[2].split()[0])

    def _cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def crawling(web: InventedWeb, folder: Path, pages: int, **changes: object) -> Iterator[Crawl]:
    with serve(web.page) as served:
        crawl = Crawl(web, served, folder, pages, **changes)
        try:
            yield crawl
        finally:
            crawl.process.kill()
            crawl.process.wait()


def take_turns(first: Crawl, second: Crawl, pages: int) -> None:
    """Measures each over so many more pages. The one that is behind goes next."""
    first.start_measuring()
    second.start_measuring()
    while (behind := min(first, second, key=lambda crawl: crawl.pages)).pages < pages:
        behind.run_until(behind.served + pages - behind.pages, _TURN_SECONDS)


def compare_tenths(web: InventedWeb, folder: Path, pages: int, **changes: object) -> None:
    tenth = pages // 10
    with crawling(web, folder, 2 * pages, **changes) as large:
        memory = []
        for done in range(tenth, pages - 2 * tenth + 1, tenth):
            large.start_measuring()
            large.run_until(done)
            memory.append(large.megabytes())
            rate, cpu = large.measured()
            print(f"{done:>8,} pages: {rate:.0f}/s, {cpu:.1f} ms, {memory[-1]:.0f} MB", flush=True)
        with scratch() as other, crawling(web, other, 2 * pages, **changes) as small:
            take_turns(small, large, tenth)
            take_turns(small, large, tenth)
            (early, early_cpu), (late, late_cpu) = small.measured(), large.measured()
        print(
            f"Second tenth {early:.0f}/s, {early_cpu:.1f} ms; last {late:.0f}/s, {late_cpu:.1f} ms"
        )
        print(f"last / second tenth: {late / early:.2f} (by CPU, {early_cpu / late_cpu:.2f})")
        print(
            f"memory at the end: {large.megabytes():.0f} MB, {large.megabytes() / memory[0]:.2f}x"
        )
        written = large.bytes_written()
    with Collection(folder / "collection") as collection:
        [(size,)] = collection.db.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        )
        print(f"written: {written / pages / 1000:.0f} KB a page, {written / size:.1f}x its size")
        print(f"queued: {collection.queue.counts().queued:,} URLs")


def seconds_to_first_page(web: InventedWeb, folder: Path, pages: int, **changes: object) -> float:
    """The process is then killed, so each resume is one after a crash."""
    with crawling(web, folder, 2 * pages, **changes) as crawl:
        crawl.run_until(1)
        return crawl.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="an empty folder to leave the large crawl in")
    parser.add_argument("--model", help="SEEDCRAWL_MODEL; keywords is quicker")
    args = parser.parse_args()
    model = {"SEEDCRAWL_MODEL": args.model}
    web = InventedWeb(_SITES)
    with scratch() as temporary:
        compare_tenths(web, folder := args.keep or temporary, args.pages, **model)
        ratios = []
        for _ in range(5):
            with scratch() as empty:
                new = seconds_to_first_page(web, empty, args.pages, **model)
            resumed = seconds_to_first_page(web, folder, args.pages, **model)
            print(f"To the first page: new {new:.2f} s, resumed {resumed:.2f} s")
            ratios.append(resumed / new)
        print(f"resumed / new: median {median(ratios):.2f}, worst {max(ratios):.2f}")
        changed = seconds_to_first_page(web, folder, args.pages, SEEDCRAWL_MAX_DEPTH=30, **model)
        print(f"resumed with another depth limit / new: {changed / new:.2f}")


if __name__ == "__main__":
    main()

"""Every screen and API read at two sizes, and what an open dashboard costs a crawl. Linux only.

python -m benchmarks.web_speed screens DATA_FOLDER [--pages 100000] [--keep DIR]
python -m benchmarks.web_speed crawl [--seconds 180]

``screens`` asks two real servers in turn. Each address is timed on its first view after a start,
again with nothing changed, and straight after a new page is stored under the crawl's lock. A time
is the CPU that the whole server used until its reply, or with --clock the time that this took.
A download is timed to its first byte. A review is begun, answered to its end, and taken back.
A preview must read every page, and is left out.

``crawl`` runs one crawl as fast as it can go. In every other turn a server is awake, and is asked
for the dashboard as often as a browser asks.
"""

import argparse
import json
import random
import re
import signal
import subprocess
import sys
import time
import urllib.request
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import mean, median, stdev
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode

from benchmarks import large_collection
from benchmarks.invented_web import TOPIC, InventedWeb
from benchmarks.loopback import crawl_command, scratch, serve, start_python
from benchmarks.wikispeedia import Article, Wikispeedia
from seedcrawl.core.page import Status
from seedcrawl.output.search.embedded.updating import folder_of, update
from seedcrawl.storage.collection import Collection
from seedcrawl.web.screens import OPERATIONS, SCREENS

_MOST_TIMES = 3
_STARTS, _ROUNDS = 3, 5
_NOT_ASKED_ALONE = re.compile(r"/(api/)?(review|preview)|/export/(sites|seeds|failures|search)")
_REVIEW = ("review: first question", "review: its screen", "review: next", "review: last, estimate")
_ANSWERS = 10
_PREFIX = "/c/collection"
_SECONDS_BETWEEN_UPDATES = 2
_SECONDS_A_TURN = 6
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))

# Besides its plain form, each route is asked these ways. PAGE is a kept page, and also a seed.
_LISTS = ({"sort": "waste"}, {"q": "site1"})
_PAGES = (
    {"status": "kept"},
    {"status": "gone"},
    {"status": "kept", "subtopic": "Music"},
    {"status": "kept", "site": "site90.test"},
    {"site": "site0.test", "fetched": "true"},
    {"seed": "PAGE", "status": "kept"},
    {"reason": "HTTP 404"},
    {"labelled": "true"},
    {"status": "kept", "sort": "least_relevant"},
    {"sort": "title"},
    {"sort": "longest"},
    {"q": "whale"},
    {"q": "site1"},
    {"q": "no such title"},
    {"language": "en"},
    {"language": "de"},
)
_SEARCHES = (
    {"q": "whale"},
    {"q": "how do volcanoes form"},
    {"q": "war", "subtopic": "History"},
)
_WAYS = {
    **dict.fromkeys(("/", "/api/search"), _SEARCHES),
    **dict.fromkeys(("/pages", "/api/pages"), _PAGES),
    **dict.fromkeys(("/sites", "/seeds", "/api/sites"), _LISTS),
    "/export/pages": ({"status": "kept", "purpose": "ai-train"},),
    "/subtopics": ({"name": "Music"},),
    **dict.fromkeys(("/download/search", "/api/export-search"), _SEARCHES[:1]),
    "/api/suggest": ({"q": "volc"},),
}


def addresses() -> Iterator[str]:
    """Yields the list of collections, and every route of a collection that answers a GET."""
    yield "/"
    views = [view for screen in SCREENS for view in screen.views]
    for route in (*views, *(each for each in OPERATIONS if each.method == "GET")):
        if _NOT_ASKED_ALONE.fullmatch(route.path):
            continue
        needed = {each.name: "PAGE" for each in route.parameters if each.is_required}
        for way in ({}, *_WAYS.get(route.path, ())):
            yield f"{_PREFIX}{route.path}?{urlencode(needed | way)}".rstrip("?")
    yield from _REVIEW


class Server:
    """``seedcrawl serve`` on a folder of collections."""

    def __init__(self, folder: Path, page: str = "") -> None:
        command = [sys.executable, "-m", "seedcrawl", "serve", folder, "--port", "0"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        found = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in self.process.stdout)
        self._origin = next(filter(None, found))[0]
        self._page = urlencode({"": page})

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, address: str, *, by_clock: bool = False) -> float:
        """Returns the milliseconds until the whole reply has come, or a download's first byte."""
        spent, _ = self._timed(address, by_clock)
        if "/export/" in address:
            self._wait_until_idle()
        return spent

    def review(self, *, by_clock: bool) -> tuple[float, ...]:
        """Returns the milliseconds of each step in ``_REVIEW``. It leaves no label."""

        def post(operation: str, **values: object) -> tuple[float, Any]:
            spent, reply = self._timed(f"{_PREFIX}/api/{operation}", by_clock, values)
            return spent, json.loads(reply)

        first, state = post("start-review", count=_ANSWERS)
        screen, answers = self.ask(f"{_PREFIX}/review", by_clock=by_clock), []
        while question := state["question"]:
            spent, state = post("answer", answer=random.choice(["yes", "no"]), url=question["url"])
            answers.append(spent)
        assert state["precision"]
        while state["can_go_back"]:
            _, state = post("answer", answer="back")
        return first, screen, median(answers[:-1]), answers[-1]

    def _timed(self, address: str, by_clock: bool, posted: object = None) -> tuple[float, bytes]:
        request = urllib.request.Request(self._origin + address.replace("=PAGE", self._page))
        if posted:
            request.data = json.dumps(posted).encode()
            request.add_header("Content-Type", "application/json")
        now = time.perf_counter if by_clock else lambda: cpu_seconds(self.process.pid)
        started = now()
        try:
            with _OPENER.open(request) as reply:
                body = reply.read(1 if "/export/" in address else None)
                return 1000 * (now() - started), body
        except HTTPError as error:
            raise SystemExit(f"{address}: {error}") from None

    def settle(self) -> None:
        """Waits for the server to open the collection's index, and to fall idle."""
        self.ask(f"{_PREFIX}/api/suggest")
        self._wait_until_idle()

    def _wait_until_idle(self) -> None:
        before = -1.0
        while (used := cpu_seconds(self.process.pid)) - before > 0.02:
            before = used
            time.sleep(0.5)


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime((~pid << 3) | 2)  # As clock_getcpuclockid gives it.


class Subject:
    """A collection of one size, and the times of its addresses."""

    def __init__(self, folder: Path, articles: list[Article], size: int) -> None:
        self.folder, self.directory = folder, folder / "collection"
        self.pages = large_collection.Pages(articles, size)
        self.times: dict[tuple[str, str], list[float]] = defaultdict(list)
        if not Collection.exists(self.directory):
            large_collection.build(self.directory, self.pages, size)
        update(self.directory, folder_of(self.directory))


def time_screens(subjects: list[Subject], asked: list[str], by_clock: bool) -> None:
    for start in range(_STARTS):
        with ExitStack() as stack:
            servers = {
                it: stack.enter_context(Server(it.folder, it.pages.url(0))) for it in subjects
            }
            for server in servers.values():
                server.settle()
            _ask_all(servers, asked, "first", {}, by_clock)
            if start < _STARTS - 1:
                continue
            for _ in range(_ROUNDS):
                _ask_all(servers, asked, "again", {}, by_clock)
            writers = {
                it: stack.enter_context(Collection(it.directory, writable=True)) for it in subjects
            }
            for _ in range(_ROUNDS):
                _ask_all(servers, asked, "changing", writers, by_clock)


def _ask_all(
    servers: dict[Subject, Server],
    asked: list[str],
    when: str,
    writers: dict[Subject, Collection],
    by_clock: bool,
) -> None:
    for address in random.sample(asked, len(asked)):
        if address in _REVIEW[1:]:
            continue
        for subject in random.sample(list(servers), len(servers)):
            if writer := writers.get(subject):
                with writer.transaction():
                    writer.pages.put(subject.pages.page(random.getrandbits(40), Status.KEPT))
            server = servers[subject]
            if address in _REVIEW:
                for step, spent in zip(_REVIEW, server.review(by_clock=by_clock), strict=True):
                    subject.times[step, when].append(spent)
            else:
                subject.times[address, when].append(server.ask(address, by_clock=by_clock))


def print_table(subjects: list[Subject], asked: list[str]) -> None:
    whens, worst = ("first", "again", "changing"), {}
    print(f"{'median ms at each size, and their ratio':<56}", *(f"{it:>19}" for it in whens))
    for address in asked:
        pairs = [[median(each.times[address, when]) for each in subjects] for when in whens]
        worst[address] = max(large / small for small, large in pairs)
        cells = (f"{small:6.1f} {large:6.1f} {large / small:4.1f}x" for small, large in pairs)
        name = address.removeprefix(_PREFIX) if address != "/" else "the list of collections"
        print(f"{name:<56.56}", *cells, "TOO SLOW" * (worst[address] > _MOST_TIMES))
    slow = sum(ratio > _MOST_TIMES for ratio in worst.values())
    print(f"{len(asked)} addresses. The worst ratio is {max(worst.values()):.1f}.")
    if slow:
        raise SystemExit(f"{slow} took more than {_MOST_TIMES} times as long.")


@contextmanager
def _crawling(folder: Path) -> Iterator[tuple[list[str], int]]:
    """Yields the log of the pages that a crawl has fetched, and its process id."""
    web = InventedWeb(5000)
    (folder / "topic.toml").write_text(TOPIC)
    settings = {"SEEDCRAWL_TOPIC": "topic.toml", "SEEDCRAWL_MAX_PAGES": 10**7}
    with serve(web.page) as served:
        command = crawl_command(folder, web.seeds(200), settings)
        crawl = start_python(command, served.proxy, folder, subprocess.DEVNULL)
        try:
            while len(served.log) < 300:
                if crawl.poll() is not None:
                    raise SystemExit("The crawl ended early.")
                time.sleep(0.2)
            yield served.log, crawl.pid
        finally:
            crawl.kill()
            crawl.wait()


def time_crawl(seconds: float) -> None:
    with scratch() as folder, _crawling(folder) as (log, _), Server(folder) as server:
        server.ask(f"{_PREFIX}/dashboard")
        time.sleep(_SECONDS_A_TURN)

        def pages_a_second(*, is_watched: bool) -> float:
            server.process.send_signal(signal.SIGCONT if is_watched else signal.SIGSTOP)
            started, before = time.monotonic(), len(log)
            for _ in range(_SECONDS_A_TURN // _SECONDS_BETWEEN_UPDATES):
                if is_watched:
                    server.ask(f"{_PREFIX}/dashboard")
                time.sleep(_SECONDS_BETWEEN_UPDATES)
            return (len(log) - before) / (time.monotonic() - started)

        # The machine's speed drifts, so each watched turn has an unwatched one on both sides.
        ratios, before, used = [], pages_a_second(is_watched=False), cpu_seconds(server.process.pid)
        for _ in range(turns := max(2, int(seconds / _SECONDS_A_TURN / 2))):
            watched, after = pages_a_second(is_watched=True), pages_a_second(is_watched=False)
            ratios.append(2 * watched / (before + after))
            before = after
        share = (cpu_seconds(server.process.pid) - used) / (turns * _SECONDS_A_TURN)
        margin = 2 * stdev(ratios) / len(ratios) ** 0.5
        print(f"{len(log):,} pages, at last {before:.0f} a second")
        print(f"pages a second, watched / unwatched: {mean(ratios):.3f} ± {margin:.3f}")
        print(f"the server used {share:.1%} of a core while it was watched")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    screens = commands.add_parser("screens")
    screens.add_argument("data", type=Path)
    screens.add_argument("--pages", type=int, default=100_000)
    screens.add_argument("--keep", type=Path, help="a folder that keeps the collections for reuse")
    screens.add_argument("--only", default="", help="a pattern that addresses must match")
    screens.add_argument("--clock", action="store_true", help="for a machine with no other work")
    commands.add_parser("crawl").add_argument("--seconds", type=float, default=180)
    args = parser.parse_args()
    if args.command == "crawl":
        time_crawl(args.seconds)
        return
    with scratch() as temporary:
        articles = [each for each in Wikispeedia(args.data).articles.values() if each.paragraphs]
        sizes, folder = (args.pages // 10, args.pages), args.keep or temporary
        subjects = [Subject(folder / str(size), articles, size) for size in sizes]
        asked = [each for each in addresses() if re.search(args.only, each)]
        time_screens(subjects, asked, args.clock)
        print_table(subjects, asked)


if __name__ == "__main__":
    main()

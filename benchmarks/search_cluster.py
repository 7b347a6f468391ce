"""Both layouts on three OpenSearch nodes, one of which is killed, with Cranfield's questions.

python -m benchmarks.search_cluster DATA [--every N] [--keep DIR]

It needs the OpenSearch that .ci/install-servers installs.
"""

import argparse
import shutil
import statistics
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from benchmarks.loopback import scratch
from benchmarks.search_answers import Cranfield, ndcg
from seedcrawl.api.search import Search, update_index, update_opensearch
from seedcrawl.output.search.contract import Query, Ranking
from tests.support.opensearch_server import cluster

NODES = 3
SHARDS = 6
RANKINGS: dict[str, tuple[Ranking, ...]] = {"document": ("hybrid", "bm25"), "term": ("bm25",)}


class Trial:
    """One collection and its questions, on one cluster."""

    def __init__(self, cranfield: Cranfield, directory: Path, nodes: Sequence[Any]) -> None:
        self._questions = cranfield.questions
        self._directory = directory
        self._nodes = nodes
        self._url = ",".join(node.url for node in nodes)

    def index(self, name: str, partition: str, *, replicas: int) -> None:
        """Makes an index, and prints the CPU time of this process and the nodes, and its size."""
        before = self._cpu_seconds()
        url = f"{self._url}/{name}"
        pages, _ = update_opensearch(self._directory, url, shards=SHARDS, partition=partition)
        seconds = self._cpu_seconds() - before
        settings = {"auto_expand_replicas": False, "number_of_replicas": replicas}
        self._ask("PUT", f"/{name}/_settings", settings)
        self._ask("POST", f"/{name}/_flush")
        self._ask("GET", f"/_cluster/health/{name}?wait_for_status=green&timeout=60s")
        size = self._ask("GET", f"/{name}/_stats/store")["_all"]["primaries"]["store"]
        print(
            f"{name:<16} indexing: {1000 * seconds / pages:.1f} ms of CPU a page with one replica, "
            f"{size['size_in_bytes'] / pages / 1000:.1f} kB a page and copy"
        )

    def judge(self, name: str | None, ranking: Ranking) -> None:
        scores, seconds, partial = [], [], 0
        with closing(Search(self._directory, name and f"{self._url}/{name}")) as search:
            for text, relevant in self._questions:
                started = time.perf_counter()
                found = search.search(Query(text, ranking=ranking))
                seconds.append(time.perf_counter() - started)
                scores.append(ndcg([hit.url for hit in found.hits], relevant))
                partial += found.missing_shards > 0
        print(
            f"{name or 'built-in':<16} {ranking:<7} nDCG@10 {statistics.mean(scores):.3f}, "
            f"{partial} of {len(scores)} partial, {_latency(seconds)}"
        )

    def compare_layouts(self) -> None:
        """Prints each layout's times, and how many shards ran a search by their own counters."""
        questions = [text for text, _ in self._questions]
        longest = [sorted(text.split(), key=len)[::-1] for text in questions]
        kinds = {
            "one word": [words[0] for words in longest],
            "two words": [" ".join(words[:2]) for words in longest],
            "question": questions,
        }
        with ExitStack() as stack:
            searches = {
                name: stack.enter_context(closing(Search(self._directory, f"{self._url}/{name}")))
                for name in RANKINGS
            }
            for kind, texts in kinds.items():
                # The layouts take turns, so that a busy moment slows both.
                turns = [[self._time(*each, text) for each in searches.items()] for text in texts]
                for name, results in zip(searches, zip(*turns, strict=True), strict=True):
                    asked = statistics.mean(shards for shards, _ in results)
                    latency = _latency([seconds for _, seconds in results])
                    print(f"{name:<16} {kind:<9} {asked:.1f} of {SHARDS} shards asked, {latency}")

    def kill_the_first_node(self) -> None:
        self._nodes[0].stop()
        self._ask("GET", f"/_cluster/health?wait_for_nodes={NODES - 1}&timeout=60s")

    def _time(self, name: str, search: Search, text: str) -> tuple[int, float]:
        """Returns how many shards one search asked, and its seconds."""
        before, started = self._searches(name), time.perf_counter()
        search.search(Query(text, ranking="bm25"))
        seconds = time.perf_counter() - started
        return len(self._searches(name).items() - before.items()), seconds

    def _searches(self, name: str) -> dict[str, int]:
        stats = self._ask("GET", f"/{name}/_stats/search?level=shards")["indices"][name]
        return {
            shard: sum(copy["search"]["query_total"] for copy in copies)
            for shard, copies in stats["shards"].items()
        }

    def _cpu_seconds(self) -> float:
        # The nodes read their own counters at most once a second.
        time.sleep(1.1)
        nodes = self._ask("GET", "/_nodes/stats/process")["nodes"].values()
        milliseconds = sum(node["process"]["cpu"]["total_in_millis"] for node in nodes)
        return time.process_time() + float(milliseconds) / 1000

    def _ask(self, method: str, path: str, body: object = None) -> Any:
        return self._nodes[-1].ask(method, path, body)


def _latency(seconds: list[float]) -> str:
    slow = statistics.quantiles(seconds, n=20)[-1]
    return f"median {1000 * statistics.median(seconds):.0f} ms, p95 {1000 * slow:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the crawl for reuse")
    parser.add_argument("--every", type=int, default=1, help="ask only every Nth question")
    args = parser.parse_args()
    cranfield = Cranfield(args.data)
    cranfield.questions = cranfield.questions[:: args.every]
    with scratch() as temporary:
        crawled = cranfield.crawled((args.keep or temporary) / "cranfield")
        update_index(directory := shutil.copytree(crawled, temporary / "copy"))
        with cluster(NODES) as nodes:
            trial = Trial(cranfield, directory, nodes)
            for ranking in RANKINGS["document"]:
                trial.judge(None, ranking)
            # The first two indexes warm the nodes up, so the last two show the cost.
            for suffix, replicas in (("", 1), ("-alone", 0)):
                for partition in RANKINGS:
                    trial.index(partition + suffix, partition, replicas=replicas)
            for partition, rankings in RANKINGS.items():
                for ranking in rankings:
                    trial.judge(partition, ranking)
            trial.compare_layouts()
            trial.kill_the_first_node()
            print("With a node killed. The indexes named -alone have no replica.")
            for suffix in ("-alone", ""):
                for partition, rankings in RANKINGS.items():
                    for ranking in rankings:
                        trial.judge(partition + suffix, ranking)


if __name__ == "__main__":
    main()

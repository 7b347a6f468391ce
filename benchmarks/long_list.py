"""How soon a crawl of a long list of URLs starts, and in how much memory.

python benchmarks/long_list.py [--urls 1000000] [--redis] [--kill-after SECONDS]

The URLs are invented, ten on each site. Memory counts the crawl's children, and not Redis.
With --kill-after, the crawl is killed, its list is deleted, and a second run finishes the work.
"""

import argparse
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from local_redis import local_redis
from loopback import Served, crawl_command, megabytes_of, scratch, serve, start_python

from seedcrawl.storage.collection import Collection

_PAGE = b"<title>A page</title><p>It is the same everywhere, and has no links.</p>"


def watch(command: list[str], served: Served, folder: Path, seconds: float) -> None:
    """Runs a crawl until it ends, or kills it so long after its first page."""
    began, before, peak = time.monotonic(), len(served.times), 0.0
    process = start_python(command, served.proxy, folder, sys.stderr)
    while process.poll() is None:
        peak = max(peak, megabytes_of(process.pid))
        if len(served.times) > before and time.monotonic() > served.times[before] + seconds:
            process.kill()
        time.sleep(0.25)
    if len(served.times) > before:
        print(f"first page after {served.times[before] - began:.1f} s")
    print(f"ended after {time.monotonic() - began:.0f} s; peak memory {peak:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--pages", type=int, default=1000, help="the page limit")
    parser.add_argument("--redis", action="store_true", help="crawl as a worker")
    parser.add_argument("--kill-after", type=float, default=float("inf"))
    args = parser.parse_args()
    urls = [f"http://site{n // 10}.test/notes/of/some/length/{n}" for n in range(args.urls)]
    settings: dict[str, object] = {"SEEDCRAWL_MAX_PAGES": args.pages}
    with scratch() as folder, serve(lambda _: _PAGE) as served, ExitStack() as stack:
        if args.redis:
            settings["REDIS_URL"] = stack.enter_context(local_redis(durable=False)).url
        watch(crawl_command(folder, urls, settings), served, folder, args.kill_after)
        if args.kill_after < float("inf"):
            command = crawl_command(folder, [], settings | {"SEEDCRAWL_URLS": None})
            watch(command, served, folder, float("inf"))
        with Collection(folder / "collection") as collection:
            print(f"seeds: {collection.seeds.count():,} of {args.urls:,}")


if __name__ == "__main__":
    main()

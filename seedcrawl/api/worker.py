"""One worker process of ``crawl --workers`` or ``refresh --workers``.

Its assignment comes on standard input, since settings may hold passwords. It reports to the
supervisor on the file descriptor in its argument, one JSON object a line.
"""

import asyncio
import json
import signal
import sys
from dataclasses import replace
from typing import Any

from seedcrawl.api.runs import run_scrapy
from seedcrawl.api.settings import add_feeds, load_settings
from seedcrawl.components.progress import Progress
from seedcrawl.components.runs import start_refresh, start_run
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.crawl.pool import pool_size
from seedcrawl.distributed.worker_process import Assignment, Place, number_outputs

_TICK_SECONDS = 0.5


def _report(**event: Any) -> None:
    with open(int(sys.argv[1]), "w", closefd=False) as events:
        print(json.dumps(event), file=events)


class ReportedProgress(Progress):
    """Sends progress to the supervisor, which shows one line and one summary for all workers."""

    async def _show(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            parts = [part for part in self._line().split(" | ") if "by this worker" not in part]
            _report(progress=parts, leased=len(self._run.leases.leased))

    def _closed(self, reason: str = "") -> None:
        if self._task:
            self._task.cancel()
        self._run.close()
        _report(stop=reason)


def _work(assignment: Assignment, place: Place) -> None:
    settings, config = load_settings(assignment.given)
    add_feeds(settings, assignment.append_to, assignment.write_to)
    number_outputs(settings, place)
    extensions = {f"{Progress.__module__}.Progress": None, ReportedProgress: 200}
    settings.set("EXTENSIONS", {**settings.getdict("EXTENSIONS"), **extensions}, "cmdline")
    config = replace(config, processes=pool_size(config, place.workers), workers=place.workers)
    if since := assignment.refreshing_since:
        run, spider = start_refresh(replace(config, started_at=since)), "refresh"
    else:
        run, spider = start_run(config), "seeds"
    _report(directory=str(run.collection.directory), name=run.store.name)
    try:
        run_scrapy(settings, run, spider=spider)
    except KeyboardInterrupt:
        run.note_orderly_end()
        raise


def main() -> int:
    # Until Scrapy takes it over, so that a worker which is stopped early leaves in good order.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if line := sys.stdin.readline():
            assignment, place = json.loads(line)
            _work(Assignment(*assignment), Place(*place))
    except SeedcrawlError as error:
        _report(error=str(error))
        return 1
    except KeyboardInterrupt:
        _report(stop="shutdown")
    return 0


if __name__ == "__main__":
    sys.exit(main())

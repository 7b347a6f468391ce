"""Real workers on a real Redis."""

import json
import sqlite3
from collections import Counter
from contextlib import closing

from tests.support.project import records


class Fleet:
    """Workers share the project's collection unless they are given a folder."""

    def __init__(self, project, redis):
        self.project, self.redis = project, redis
        project.settings |= {"REDIS_URL": redis.url, "SEEDCRAWL_LEASE_SECONDS": 4}

    def start(self, count, *, apart=False, **settings):
        folders = [self.folder(n) if apart else self.project.directory for n in range(count)]
        return [self.project.start(SEEDCRAWL_DIR=folder, **settings) for folder in folders]

    def finish(self, workers):
        return [self.project.finish(worker).stderr for worker in workers]

    def folder(self, number):
        return self.project.folder / f"worker{number}"

    def merge(self, count):
        self.project.seedcrawl("merge", self.project.directory, *map(self.folder, range(count)))

    def export(self, number, *flags):
        return records(self.project.seedcrawl("export", self.folder(number), *flags).stdout)

    def reports(self, name="seeds"):
        """What the live workers last said of themselves, by process id."""
        reports = map(json.loads, self.redis.client.hvals(f"{name}:seedcrawl:reports"))
        return {report["pid"]: report for report in reports}

    def is_busy(self, worker):
        return self.reports().get(worker.pid, {}).get("pages", 0) > 0

    def fetches(self):
        with closing(sqlite3.connect(self.project.directory / "collection.sqlite3")) as db:
            return Counter(url for (url,) in db.execute("SELECT url FROM fetches"))

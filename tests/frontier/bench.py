"""A frontier with a clock that tests move."""

from dataclasses import replace

from seedcrawl.collection.collection import Collection
from seedcrawl.frontier.jobs import Done, Limits
from seedcrawl.frontier.sqlite import SqliteFrontier


class Bench:
    def __init__(self, folder, **limits):
        self.now = 1000.0
        self.limits = Limits(max_pages=100, max_depth=5, site_budget=100, max_wait=60)
        self.collection = Collection(folder, writable=True)
        self.restart(**limits)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.collection.close()

    def restart(self, delay=0, died=False, **limits):
        self.limits = replace(self.limits, **limits)
        self.frontier = SqliteFrontier(self.collection.db, self.limits, lambda: self.now)
        self.frontier.restart(delay, died=died)

    def lease_one(self):
        [job] = self.frontier.lease(1)
        return job

    def drain(self):
        """Finish everything that may start now, one job at a time, and return the URLs."""
        urls = []
        while jobs := self.frontier.lease(1):
            self.frontier.end(jobs[0], Done())
            urls.append(jobs[0].url)
        return urls

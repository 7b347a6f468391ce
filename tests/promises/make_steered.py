"""How the fixtures of what format 4 and its web app keep beside the pages were made.

They have links that were put aside, an asset, an edit that can be undone, a seed that waits, and a
draft. Never make them again once that is released.

    python -m tests.promises.make_steered
"""

import json
import tempfile
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from seedcrawl.analysis.topics.clusters import Cluster, Discovered
from seedcrawl.analysis.topics.topic import named_topic
from seedcrawl.api.changes import Editor
from seedcrawl.api.drafts import Draft, Plan, Proposal
from seedcrawl.crawl.edits import Edit
from seedcrawl.crawl.seed_plan import SeedOrigins
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage.control import Order, leave_order
from tests.promises.make_fixtures import REPORTS, save
from tests.promises.steered_web import ADDED, HOME, build_web
from tests.promises.stored import pack_folder, save_keys
from tests.support.project import Project
from tests.support.redis_server import RedisServer
from tests.support.web import Web


@contextmanager
def fresh_project():
    with tempfile.TemporaryDirectory() as folder, Web() as web:
        project = Project(Path(folder), proxy=web.url)
        build_web(web)
        project.seed(HOME)
        # Relative paths, which say nothing of the machine.
        project.settings |= {"SEEDCRAWL_DIR": "collection", "SEEDCRAWL_URLS": "urls.txt"}
        project.settings |= {"SEEDCRAWL_TOPIC": "kite", "SEEDCRAWL_ASSETS": True}
        project.settings |= {"SEEDCRAWL_MAX_QUEUE": 10, "SEEDCRAWL_MAX_PAGES": 3}
        yield project


def make_alone():
    with fresh_project() as project:
        project.crawl()
        project.seedcrawl("label", "collection", HOME, "--off")
        Editor(project.directory, {}).apply(Edit())
        leave_order(project.directory, Order(seeds=[ADDED]))
        save(project, "steered")


def make_on_redis():
    with fresh_project() as project, RedisServer(project.folder) as redis:
        project.crawl(REDIS_URL=redis.url)
        for worker, report in redis.client.hgetall(REPORTS).items():
            redis.client.hset(REPORTS, worker, report.replace(bytes(project.folder), b"/crawls"))
        save_keys(redis.client, "steered_on_redis.keys.zst")
        save(project, "steered_on_redis")


def make_draft():
    clusters = (
        Cluster("Box kites", ("box kite",), bytes(range(8))),
        Cluster("Stunt kites", ("stunt kite",), bytes(range(8, 16))),
    )
    discovered = Discovered(model="a/model", clusters=clusters, version=1)
    topic = named_topic("kite").with_discovered(discovered)
    seed = Seed(HOME, ("Box kites",), 0.9, "It was posted.", post="My kite", posted_by="ann")
    with tempfile.TemporaryDirectory() as folder:
        plan = Path(folder, "draft/plan.json")
        plan.parent.mkdir()
        plan.write_text(json.dumps(asdict(Plan(topic="kite", online=True, contact="a@b.test"))))
        Draft(Path(folder)).save_proposal(Proposal(topic, [seed], SeedOrigins([], ["wikipedia"])))
        pack_folder(Path(folder), "draft.tar.zst")


if __name__ == "__main__":
    make_alone()
    make_on_redis()
    make_draft()

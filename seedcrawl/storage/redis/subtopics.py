"""The versions of a crawl's discovered sub-topics, of which all workers go by the highest."""

import json

from seedcrawl.analysis.topics.clusters import Discovered
from seedcrawl.analysis.topics.topic import Topic
from seedcrawl.storage.redis.crawl_record import read_record
from seedcrawl.storage.redis.scripts import Scripts

_KEY = "subtopics"
_EDITED = "edited topic"


def agree(scripts: Scripts, offer: Discovered | None) -> Discovered | None:
    """Stores the offer unless its version is taken, and returns the highest version."""
    server, key = scripts.server, scripts.key(_KEY)
    highest = max(map(int, server.hkeys(key)), default=0)
    if offer and offer.version > highest:
        highest = offer.version
        server.hsetnx(key, str(highest), json.dumps(offer.to_dict()))
    stored = server.hget(key, str(highest))
    return Discovered.from_dict(json.loads(stored)) if stored else None


def put_edited(scripts: Scripts, topic: Topic) -> None:
    scripts.server.set(scripts.key(_EDITED), json.dumps([_run_of(scripts), topic.to_dict()]))


def edited(scripts: Scripts) -> Topic | None:
    """Returns the topic as the user last edited it during this run."""
    if stored := scripts.server.get(scripts.key(_EDITED)):
        run, topic = json.loads(stored)
        return Topic.from_dict(topic) if run == _run_of(scripts) else None
    return None


def _run_of(scripts: Scripts) -> int | None:
    record = read_record(scripts)
    return record.counts["run"] if record else None


def remove_subtopics(scripts: Scripts) -> None:
    """Leaves it to the next run's workers to offer those of their collections."""
    scripts.server.delete(scripts.key(_KEY), scripts.key(_EDITED))

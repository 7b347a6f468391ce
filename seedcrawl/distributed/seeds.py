"""Seeds as workers share them, and as people push them to ``NAME:start_urls``."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from seedcrawl.core.jobs import SEED_MERIT, Link
from seedcrawl.core.terminal import say
from seedcrawl.core.urls import url_id, web_url
from seedcrawl.seeds.seed import Seed
from seedcrawl.storage.redis.calls import link_row, start_urls_key, unread
from seedcrawl.storage.redis.scripts import Call, Scripts
from seedcrawl.storage.redis.view import FrontierView

PUSHED = "pushed"
_LONGEST_URL = 8000
_SHOWN = 80
_IN_A_COMMAND = 1000


def add_seeds(seeds: Iterable[Seed], batch: str) -> Call[None]:
    entries = [_entry(seed, batch) for seed in seeds]
    return Call("add_seeds", {"seeds": entries, "pushed": []}, unread)


def take_pushed(name: str, entries: Sequence[bytes]) -> Call[None]:
    """Returns the call that makes seeds of pushed entries. One worker reports a malformed one."""
    key = start_urls_key(name)
    urls = {entry: url_in(entry) for entry in entries}

    def report(taken: list[bytes]) -> None:
        for entry in taken:
            if urls[entry] is None:
                # What comes before an @ may be a password.
                shown = entry.decode(errors="replace").rpartition("@")[2][:_SHOWN]
                say(f"Skipped an entry of {key} that is not an HTTP or HTTPS URL: {shown!r}")

    pushed = [
        {"entry": entry} | (_entry(Seed(url, (), 1.0, f"Pushed to {key}."), PUSHED) if url else {})
        for entry in reversed(entries)
        for url in [urls[entry]]
    ]
    return Call("add_seeds", {"seeds": [], "pushed": pushed, "list": key}, report)


def read_seed(record: bytes) -> tuple[Seed, str]:
    fields = json.loads(record)
    batch = fields.pop("batch")
    return Seed(**fields | {"subtopics": tuple(fields["subtopics"])}), batch


def _entry(seed: Seed, batch: str) -> dict[str, Any]:
    link = Link(seed.url, SEED_MERIT, seed=url_id(seed.url))
    return {"record": json.dumps(vars(seed) | {"batch": batch}), "link": link_row(link)}


def url_in(entry: bytes) -> str | None:
    """Returns a pushed entry's URL. As for scrapy-redis, an entry is a URL, or JSON with one."""
    try:
        text = entry.decode("utf-8-sig").strip()
        found = json.loads(text).get("url") if text.startswith("{") else text
        url = web_url(found) if isinstance(found, str) else None
    except (ValueError, RecursionError):
        return None
    return url if url and len(url) <= _LONGEST_URL else None


def push(scripts: Scripts, urls: Sequence[str]) -> None:
    for start in range(0, len(urls), _IN_A_COMMAND):
        scripts.server.lpush(start_urls_key(scripts.name), *urls[start : start + _IN_A_COMMAND])


def pushed_urls(view: FrontierView) -> dict[bytes, str]:
    """Returns the URL in each entry that has one, oldest first."""
    return {entry: url for entry in reversed(view.pushed_entries()) if (url := url_in(entry))}

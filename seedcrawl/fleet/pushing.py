"""The list of seeds that wait for a worker to take them in."""

from collections.abc import Sequence

from seedcrawl.fleet.seeds import url_in
from seedcrawl.fleet.view import FrontierView
from seedcrawl.frontier.redis.calls import start_urls_key
from seedcrawl.frontier.redis.scripts import Scripts

_IN_A_COMMAND = 1000


def push(scripts: Scripts, urls: Sequence[str]) -> None:
    for start in range(0, len(urls), _IN_A_COMMAND):
        scripts.server.lpush(start_urls_key(scripts.name), *urls[start : start + _IN_A_COMMAND])


def pushed_urls(view: FrontierView) -> dict[bytes, str]:
    """The URL in each entry that has one, oldest first."""
    return {entry: url for entry in reversed(view.pushed_entries()) if (url := url_in(entry))}

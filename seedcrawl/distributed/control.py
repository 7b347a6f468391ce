"""What steers all the workers of a crawl, wherever they run: its wish and its page limit."""

import json
from collections.abc import Set

from seedcrawl.core.config.remembered import PAGE_LIMIT
from seedcrawl.storage.control import Wish
from seedcrawl.storage.redis.calls import unread
from seedcrawl.storage.redis.crawl_record import read_record
from seedcrawl.storage.redis.scripts import Call, Scripts
from seedcrawl.storage.redis.view import FrontierView


def share_wish(scripts: Scripts, wish: Wish | None) -> None:
    """Tells the workers, who hear of it when they next renew their leases."""
    if wish:
        scripts.server.set(scripts.key("wish"), wish.value)
    else:
        scripts.server.delete(scripts.key("wish"))


def forget_wish_if_alone(scripts: Scripts, dead: Set[str]) -> None:
    """Ends a pause that no live worker is left of. Redis may not know yet of the ``dead``."""
    now = FrontierView(scripts).now
    workers = scripts.server.zrangebyscore(scripts.key("workers"), f"({now}", "+inf")
    if {name.decode() for name in workers} <= {scripts.worker, *dead}:
        share_wish(scripts, None)


def share_page_limit(scripts: Scripts, max_pages: int) -> None:
    """Raises the limit of the run under way. A lower one changes nothing."""
    if record := read_record(scripts):
        defaults = record.run.defaults
        if remembered := defaults.get("settings"):
            remembered["values"][PAGE_LIMIT] = max_pages
            remembered["projects"].pop(PAGE_LIMIT, None)
        args = {"max_pages": max_pages, "defaults": json.dumps(defaults)}
        scripts.run(Call("set_page_limit", args, unread))

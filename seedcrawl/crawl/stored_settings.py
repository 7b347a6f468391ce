"""Storing a run's settings in its collection, and taking them over in the next."""

import math
import re
from dataclasses import asdict, replace
from typing import Any

from seedcrawl.core.config.catalogue import SETTINGS
from seedcrawl.core.config.config import Config, read_config
from seedcrawl.core.config.remembered import PAGE_LIMIT, Choices, is_default
from seedcrawl.core.config.values import UNLIMITED
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.terminal import say
from seedcrawl.extract.main_text.thorough import check_thorough_extractor
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.earlier_runs import delays_beyond_robots, newest_and_oldest_fetched
from seedcrawl.storage.figures import read_figures
from seedcrawl.storage.labels import last_threshold

_KEY = "settings"
_USER_AGENT = re.compile(r"(?P<agent>.*?)(?: \(\+(?P<contact>\S+)\))?")


def store_settings(collection: Collection, choices: Choices) -> None:
    collection.remember(_KEY, asdict(choices))


def stored_settings(collection: Collection) -> Choices:
    return recorded_settings(collection) or _recorded_before_format_4(collection)


def recorded_settings(collection: Collection) -> Choices | None:
    """Returns the settings that a run stored, and infers none for an earlier format."""
    stored = collection.recall(_KEY)
    return Choices(**stored) if stored else None


def with_stored_settings(config: Config, collection: Collection, *, crawls: bool = False) -> Config:
    """Returns the run's settings, with the collection's for each that the run does not give."""
    # Before format 4 a page limit was for one run, so one that was reached binds no later run.
    goes_on = crawls and (has_own_limit(config) or collection.recall(_KEY) is None)
    fetched = read_figures(collection).fetched if goes_on else None
    config = take_over(config, stored_settings(collection), fetched)
    return replace(config, model=config.model or collection.recall("model"))


def duplicate_threshold(config: Config, collection: Collection) -> float:
    """Returns that one setting, for maintenance that decides among duplicates."""
    stored = Choices(**collection.recall(_KEY, {}))
    alone = stored.without(stored.values.keys() - {"SEEDCRAWL_DUPLICATE_THRESHOLD"})
    return take_over(config, alone).duplicate_threshold


def merged_settings(first: Choices, *others: Choices) -> Choices:
    """Returns those of the first at the slowest pace of all, so no site is asked faster."""
    paces = [read_config(each.without([]).values).pacing for each in (first, *others)]
    delay = max(pace.delay for pace in paces)
    hosts = sorted({host for pace in paces for host in pace.host_delays})
    slots = {h: {"delay": max(p.host_delays.get(h, p.delay) for p in paces)} for h in hosts}
    contacts = filter(None, (each.values.get("SEEDCRAWL_CONTACT") for each in (first, *others)))
    joined = {
        "DOWNLOAD_DELAY": delay,
        "DOWNLOAD_SLOTS": slots,
        "SEEDCRAWL_CONTACT": next(contacts, ""),
    }
    ours = first.values
    changed = {
        n: v for n, v in joined.items() if (v != ours[n] if n in ours else not is_default(n, v))
    }
    return first | Choices(changed)


def take_over(config: Config, earlier: Choices, fetched: int | None = None) -> Config:
    """Adds the earlier settings that the run does not give, and says which.

    ``fetched`` is given for a run that may pass a limit it has reached.
    """
    taken = earlier.taken_by(config.choices, config.origin)
    limit = taken.values.get(PAGE_LIMIT)
    if fetched and isinstance(limit, int) and limit <= fetched:
        own = config.limits.max_pages
        if own > limit:
            say(f"The page limit of {limit:,} is reached, so the limit is now {own:,}.")
            taken |= Choices({PAGE_LIMIT: own})
    try:
        config = config.with_choices(taken)
    except SeedcrawlError as error:
        raise SeedcrawlError(
            f"A setting that was remembered is wrong. {error} Give another value with -s."
        ) from None
    if config.thorough:
        check_thorough_extractor()
    if words := taken.in_words():
        say(f"Taken over from earlier, until a run gives other values: {words}")
    return config


def has_own_limit(config: Config) -> bool:
    """Whether the project's page limit replaces one that is reached. A bare --dir only resumes."""
    origin = config.origin
    is_bare_resume = config.directory and not config.names_input
    return bool(origin.project) and PAGE_LIMIT in origin.in_project and not is_bare_resume


def settings_of_limits(limits: dict[str, Any], delay: float) -> dict[str, Any]:
    """Returns the settings that a run with these limits was given, defaults left out."""
    stock = read_config({"DOWNLOAD_DELAY": delay}).limits
    names = {
        "max_pages": PAGE_LIMIT,
        "site_budget": "SEEDCRAWL_SITE_BUDGET",
        "max_depth": "SEEDCRAWL_MAX_DEPTH",
        "max_detour": "SEEDCRAWL_MAX_OFF_TOPIC",
        "max_wait": "SEEDCRAWL_MAX_WAIT",
    }
    return {
        name: limits[part]
        for part, name in names.items()
        if limits.get(part, UNLIMITED) not in (getattr(stock, part), UNLIMITED)
    }


def _recorded_before_format_4(collection: Collection) -> Choices:
    """Infers the settings from the stored scope, limits, threshold, pace and requests."""
    limits = collection.recall("last run", {}).get("limits", {})
    delay = _recorded_delay(collection, limits.get("shared_interval", 0))
    found = {
        **collection.recall("scope", {}),
        **settings_of_limits(limits, delay),
        **_recorded_identity(collection),
        "DOWNLOAD_DELAY": delay,
        "SEEDCRAWL_RELEVANCE_THRESHOLD": last_threshold(collection),
    }
    return Choices({n: v for n, v in found.items() if v is not None and not is_default(n, v)})


def _recorded_delay(collection: Collection, shared_interval: float) -> float:
    """Infers the delay, and so never gives a shorter one than the default."""
    stock = read_config({})
    # This is exact unless the shared rate was changed, which the hosts' own delays then show.
    delay = stock.pacing.delay * shared_interval / stock.limits.shared_interval
    kept = delays_beyond_robots(collection.db)
    if kept and not any(math.isclose(seconds, delay) for seconds in kept):
        delay = min(kept)
    return max(round(delay, 6), stock.pacing.delay)


def _recorded_identity(collection: Collection) -> dict[str, Any]:
    """Reads the user agent and contact from the last request, or else from the first."""
    found: dict[str, Any] = {}
    for page_id in newest_and_oldest_fetched(collection.db):
        fetch = collection.pages.fetch(page_id)
        sent = {name.lower(): value for name, value in fetch.request_headers} if fetch else {}
        if not (parts := _USER_AGENT.fullmatch(sent.get("user-agent", ""))):
            continue
        if not re.fullmatch(r"seedcrawl/\S+", parts["agent"]):
            found.setdefault("USER_AGENT", parts["agent"])
        if parts["contact"]:
            found.setdefault("SEEDCRAWL_CONTACT", parts["contact"])
    return {name: value for name, value in found.items() if _is_valid(name, value)}


def _is_valid(name: str, value: object) -> bool:
    try:
        return SETTINGS[name].read(value) is not None
    except ValueError:
        return False

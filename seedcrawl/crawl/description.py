"""Puts a crawl's state in plain words, the same for a terminal, a browser and a report."""

import datetime
from typing import NamedTuple

from seedcrawl.core.terminal import duration
from seedcrawl.storage.activity import Doing, Liveness
from seedcrawl.storage.pulses import Cause
from seedcrawl.storage.status import PRIVATE_SOCKET, CrawlStatus, Hold, State

_MOSTLY = 0.5
_AFTER_FAILURES = "Look at the reasons for the failures. Once their cause is gone, retry them."
_GOES_ON = "No URL is given up, and the crawl goes on by itself afterwards."
_TROUBLES: dict[Cause | None, str] = {
    Cause.PROXY: f"Check the proxy that http_proxy and https_proxy name. {_GOES_ON}",
    Cause.NETWORK: f"Check this machine's connection. {_GOES_ON}",
    Cause.REDIS: f"Check that Redis is running and can be reached. {_GOES_ON}",
    Cause.NO_PROGRESS: "Look at its log, then stop the crawl and resume it. Nothing is lost.",
}
_UNWANTED: dict[str, str] = {
    Hold.SCOPE: "outside the scope",
    Hold.BLOCK: "one that you blocked or struck out",
}
_ENDINGS = {
    State.NEW: ("No crawl has run here yet.", None),
    State.RUNNING: ("No crawl is running, but another command is using the collection.", None),
    State.FINISHED: ("The crawl is finished: no link is left to follow.", "Add seeds to go on."),
    State.PAGE_LIMIT: ("The crawl stopped at its page limit.", "Raise the limit to go on."),
    State.DRY: (
        "The crawl has run dry: its links no longer lead to the topic.",
        "Add seeds on other sites, then resume it.",
    ),
    State.BLOCKED: (
        "The crawl stopped, since none of the URLs that are left may be fetched now.",
        "See what holds them back, or add seeds.",
    ),
    State.INTERRUPTED: ("The crawl was stopped before its end.", "Resume it. Nothing is lost."),
    State.STOPPED: ("The crawl is stopped, with URLs left to fetch.", "Resume it to go on."),
    State.DIED: ("The last run was killed, or could not write.", "Resume it. Nothing is lost."),
    State.WAITING: ("The crawl has no seeds yet, and no worker.", "Add seeds, then resume it."),
    State.STUCK: ("Work is due, but no worker is running.", "Resume it. Nothing is lost."),
}


class Description(NamedTuple):
    """A state as a ``label`` of a word or two, a sentence, and what the user can do about it."""

    label: str
    headline: str
    advice: str | None = None
    is_trouble: bool = False


def describe(status: Liveness) -> Description:
    """Returns what the crawl is doing, or how it ended. It names no path and no address."""
    if status.activity:
        return _running(status, status.activity)
    if status.failure:
        return Description("failed", "The crawl could not go on.", status.failure, is_trouble=True)
    if not isinstance(status, CrawlStatus):
        return Description(State.NEW, *_ENDINGS[State.NEW])
    if status.state is State.UNKNOWN:
        if status.sharing and status.sharing.state_cause == "not_in_redis":
            advice = "Resume it: its queue is rebuilt from the pages, and nothing is lost."
            if (status.sharing.redis or "").endswith(PRIVATE_SOCKET):
                return Description(State.DIED, "The last run was killed.", advice, True)
            return Description("unknown", "Redis no longer has this crawl.", advice, True)
        headline = "Redis can't be reached, so these figures are this collection's own."
        advice = "Check that Redis is running. The stored pages are safe."
        return Description("unknown", headline, advice, is_trouble=True)
    if unwanted := only_unwanted_left(status):
        headline = f"The crawl is finished: every URL that is left is {unwanted}."
        return Description(State.FINISHED, headline, _ENDINGS[State.FINISHED][1])
    # Redis goes on counting killed workers for a while.
    was_killed = status.state is State.RUNNING and status.sharing is not None
    state = State.DIED if was_killed else status.state
    labels = {State.RUNNING: "in use", State.WAITING: "stopped", State.STUCK: "stopped"}
    label = labels.get(state, state.replace("_", " "))
    return Description(label, *_ENDINGS[state], is_trouble=state in (State.DIED, State.STUCK))


def only_unwanted_left(status: CrawlStatus) -> str | None:
    """Returns what the remaining URLs are, if the crawl has fetched all that its user wants."""
    causes = list(status.held_back or ())
    if status.state in (State.FINISHED, State.BLOCKED) and set(causes) <= _UNWANTED.keys():
        return ", or ".join(_UNWANTED[cause] for cause in causes) or None
    return None


def _running(status: Liveness, activity: Doing) -> Description:
    work = "refresh" if status.refreshing else "crawl"
    since = f"since {moment_ago(status.activity_since)}" if status.activity_since else ""
    failed = status.recent_failures if isinstance(status, CrawlStatus) else None
    if activity is Doing.WORKING and not status.refreshing and (failed or 0) > _MOSTLY:
        headline = f"The crawl is running, but {failed:.0%} of its latest pages failed."
        return Description(activity, headline, _AFTER_FAILURES, is_trouble=True)
    if activity is Doing.WORKING:
        return Description(activity, f"The {work} is running.")
    if activity is Doing.PAUSED:
        headline = f"The {work} has been paused {since}, and sends no request."
        return Description(activity, headline, "Resume it to go on.")
    if status.waiting_cause is Cause.FROZEN:
        headline = f"The {work} is stuck: it has shown no sign of life {since}."
        return Description(activity, headline, _thawing(status.pids), is_trouble=True)
    advice = _TROUBLES.get(status.waiting_cause)
    verb = "is stuck. It has been waiting" if activity is Doing.STUCK else "has been waiting"
    headline = f"The {work} {verb} {since} for {status.waiting_for}."
    return Description(activity, headline, advice, is_trouble=advice is not None)


def _thawing(pids: list[int] | None) -> str:
    if not pids:
        return (
            "Its workers are frozen, killed or cut off from Redis. Look at their machines, or "
            "resume the crawl here. Nothing is lost."
        )
    listed = " ".join(map(str, pids))
    return (
        "Its process is suspended or hangs. Stop the crawl, which ends it by force, and resume "
        f"it. Nothing is lost. A suspended one also wakes with: kill -CONT {listed}"
    )


def moment_ago(moment: datetime.datetime) -> str:
    """Returns a time such as "14:02:11 UTC (3 min ago)", with its date if that is not today."""
    now = datetime.datetime.now(datetime.UTC)
    clock = f"{moment:%H:%M:%S}" if moment.date() == now.date() else f"{moment:%Y-%m-%d %H:%M}"
    seconds = max(0, int((now - moment).total_seconds()))
    return f"{clock} UTC ({duration(seconds) if seconds >= 10 else f'{seconds} s'} ago)"

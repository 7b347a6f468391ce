"""Starts, pauses, resumes and extends a crawl from outside it, in one process or on Redis.

Each function that changes something returns a sentence on what it did.
"""

import os
import shlex
import signal
import time
from collections.abc import Callable, Sequence
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from seedcrawl.api.arguments import ConflictError, RequestError
from seedcrawl.api.backends import locate_redis, open_backend
from seedcrawl.api.detached import launch
from seedcrawl.api.queueing import retry
from seedcrawl.api.settings import Given, load_config
from seedcrawl.core.config.remembered import PAGE_LIMIT, REMEMBERED
from seedcrawl.core.network import AddressPolicy, Proxies
from seedcrawl.core.terminal import counted, without_logins
from seedcrawl.core.urls import host_of
from seedcrawl.crawl.backend import AddedSeeds, PushedSeeds
from seedcrawl.crawl.stored_settings import stored_settings
from seedcrawl.storage import control
from seedcrawl.storage.activity import Doing, Liveness, diagnose
from seedcrawl.storage.blocks import Blocks, is_only_struck, lift_url_blocks
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.control import Order, Wish
from seedcrawl.storage.figures import read_figures
from seedcrawl.storage.locks import is_locked
from seedcrawl.storage.pulses import Cause, Role, is_carried_out, read_pulses
from seedcrawl.storage.status import PRIVATE_SOCKET, SHARED_CRAWL, last_limits

_INPUTS = ("SEEDCRAWL_TOPIC", "SEEDCRAWL_POSTS", "SEEDCRAWL_URLS", "SEEDCRAWL_SOURCES")
# Whatever a surrounding project crawls, it is not this collection.
_NO_INPUT = dict.fromkeys((*_INPUTS, "REDIS_URL"))
_OF_A_START = (*_INPUTS, *REMEMBERED, "SEEDCRAWL_TOPIC_LANGUAGE", "SEEDCRAWL_SEED_COUNT")
_EXAMPLE = {"DOWNLOAD_DELAY": 0.3}
_SECONDS_TO_OBEY = 5.0
_LOG_BYTES = 16 * 1024


def activity_of(directory: Path, settings: Given) -> Liveness:
    """Returns what the crawl is doing. It costs little, and works before there is a database."""
    if Collection.exists(directory) or not (directory / control.FOLDER).is_dir():
        with Collection(directory) as collection:
            return open_backend(collection, settings).liveness()
    pulses, failure = read_pulses(directory).live, control.read_failure(directory)
    return diagnose(pulses.values(), last_page_at=None, resting=lambda: None, failure=failure)


def was_started(directory: Path) -> bool:
    """Whether ``start_crawl`` was called on the folder, which may have no database yet."""
    return control.read_start(directory) is not None


def is_starting(directory: Path) -> bool:
    """Whether a crawl was started that has yet to make its database, or never got that far."""
    return not Collection.exists(directory) and was_started(directory)


def is_example(collection: Collection) -> bool:
    """Whether it holds the bundled example, or will once its first crawl has begun."""
    if (recorded := collection.recall("example")) is not None:
        return bool(recorded)
    start = control.read_start(collection.directory)
    return start is not None and not any(start.get(name) for name in _INPUTS)


def log_tail(directory: Path, lines: int = 40) -> str:
    """Returns the end of what the last run that was started from here has said."""
    try:
        with (directory / control.LOG_NAME).open("rb") as log:
            log.seek(max(0, log.seek(0, 2) - _LOG_BYTES))
            text = log.read().decode(errors="replace")
    except OSError:
        return ""
    return "\n".join(text[text.rfind("\n--- ") + 1 :].splitlines()[-lines:])


def start_crawl(directory: Path, settings: Given) -> bool:
    """Starts a new crawl as a process of its own. Without any input, it crawls the example.

    Returns False if a crawl is running there already.
    """
    if is_locked(directory):
        return False
    has_input = any(settings.get(name) for name in _INPUTS)
    given = {**_NO_INPUT, **({} if has_input else _EXAMPLE), **settings}
    if is_new := launch(directory, given, Role.CRAWL):
        # For another try, if it ends before its collection can remember them.
        kept = {name: given[name] for name in _OF_A_START if name in given}
        control.write_start(directory, kept)
    return is_new


def pause(directory: Path, settings: Given, *, max_pages: int | None = None) -> str:
    """Has the crawl start no request until it is resumed. It waits a little for those in flight."""
    if max_pages and activity_of(directory, settings).activity:
        _raise_limit(directory, settings, max_pages)
    _wish(directory, settings, Wish.PAUSE)

    def has_obeyed(now: Liveness) -> bool:
        in_hand = any(pulse.in_hand for pulse in read_pulses(directory).live.values())
        return now.activity is None or (now.activity is Doing.PAUSED and not in_hand)

    now = _wait(directory, settings, has_obeyed)
    return "Paused." if now.activity is Doing.PAUSED else "It pauses before its next request."


def stop(directory: Path, settings: Given) -> str:
    """Ends the crawl's processes in good order as Ctrl-C does, or by force if they are frozen."""
    _wish(directory, settings, Wish.STOP)
    if pids := activity_of(directory, settings).pids:
        _kill(directory, pids)
    now = _wait(directory, settings, lambda it: it.activity is None)
    return "It stops when its requests have ended." if now.activity else "Stopped. Nothing is lost."


def resume(directory: Path, settings: Given, *, max_pages: int | None = None) -> str:
    """Has a paused crawl go on, or starts one that has ended again, on its remembered terms."""
    if max_pages is not None:
        _raise_limit(directory, settings, max_pages)
    limit = f", up to {counted(max_pages, 'page')}" if max_pages else ""
    now = _wait(directory, settings, lambda it: it.waiting_cause is not Cause.END)
    if now.waiting_cause is Cause.END:
        raise ConflictError("The crawl is about to stop. Resume it once it has.")
    if now.pids:
        raise ConflictError("The crawl's process is frozen. Wake it, or stop the crawl first.")
    if Collection.exists(directory):
        with Collection(directory) as collection:
            open_backend(collection, settings).share_wish(None)
    control.write_wish(directory, None)
    if _is_running(now):
        _wait(directory, settings, lambda it: it.activity is not Doing.PAUSED)
        return f"{'Resumed' if now.activity is Doing.PAUSED else 'It is running'}{limit}."
    terms = _terms(directory, settings) | ({PAGE_LIMIT: max_pages} if max_pages else {})
    is_at_limit = not max_pages and _is_at_limit(directory)
    _launch(directory, terms, Role.CRAWL)
    if is_at_limit:
        return "It has reached its page limit, and so will stop again. Raise the limit to go on."
    return f"Resumed{limit}."


def restart(directory: Path, settings: Given) -> str:
    """Ends a frozen crawl by force, and resumes it. One that has woken meanwhile is left alone."""
    now = activity_of(directory, settings)
    if now.refreshing:
        raise ConflictError("That is a refresh. Stop it, and then refresh again.")
    if now.pids:
        stop(directory, settings)
    return resume(directory, settings)


def resume_with(directory: Path, settings: Given) -> str:
    """Resumes under the page limit in the settings. Other remembered ones can't change here."""
    if others := sorted(settings.keys() & {*REMEMBERED, *_INPUTS} - {PAGE_LIMIT}):
        raise RequestError(
            f"A crawl resumes with the settings that it had. To change {others[0]}, stop it and "
            f"run: seedcrawl crawl --dir {shlex.quote(str(directory))} -s {others[0]}=VALUE"
        )
    max_pages = load_config(settings).limits.max_pages if PAGE_LIMIT in settings else None
    return resume(directory, settings, max_pages=max_pages)


def start_refresh(directory: Path, settings: Given, *, all_pages: bool = False) -> str:
    """Starts a process that revisits the pages that are due, or all."""
    now = activity_of(directory, settings)
    if not Collection.exists(directory):
        raise ConflictError("There is no page to refresh yet.")
    if _is_running(now):
        work = "A refresh" if now.refreshing else "The crawl"
        raise ConflictError(f"{work} is running. Wait for its end, or stop it first.")
    with Collection(directory) as collection:
        open_backend(collection, settings).share_wish(None)
    terms = _terms(directory, settings)
    _launch(directory, terms | {"SEEDCRAWL_REFRESH_ALL": all_pages}, Role.REFRESH)
    return f"Refreshing {'every page' if all_pages else 'the pages that are due'}."


def retry_failures(directory: Path, settings: Given) -> str:
    """Queues the failed URLs again, and resumes a crawl that has ended to fetch them."""
    retried = retry(directory, settings)
    if not (retried.queued or retried.hosts):
        return "There is nothing to try again."
    if not _is_running(activity_of(directory, settings)):
        resume(directory, settings)
    hosts = f", and gave {counted(retried.hosts, 'failing host')} a fresh start"
    return f"Queued {counted(retried.queued, 'URL')} again{hosts if retried.hosts else ''}."


def add_public_seeds(
    directory: Path, settings: Given, urls: Sequence[str]
) -> AddedSeeds | PushedSeeds:
    """Adds seeds from a visitor. None is added if any is blocked or fails the address guard.

    A seed that was struck out is taken back.
    """
    check_public(urls, settings, directory)
    with Collection(directory) as collection:
        if is_example(collection):
            raise RequestError("This is the invented example, which takes no seeds.")
        blocks, backend = Blocks(collection.db), open_backend(collection, settings)
        struck = [
            url
            for url in urls
            if is_only_struck(collection.db, url) and not blocks.site_covering(host_of(url))
        ]
        for url in urls:
            if url not in struck and (refusal := blocks.refusal(url)):
                raise RequestError(f"Nothing was added. {url} is refused, since {refusal}.")
    if not (backend.on_redis or read_pulses(directory).live):
        _refuse_if_in_use(directory)
    if struck:
        lift_url_blocks(directory, struck)
    return backend.add_seeds(list(dict.fromkeys(urls)))


def check_public(urls: Sequence[str], settings: Given, directory: Path | None = None) -> None:
    """Raises RequestError for a URL at an address that the operator has not allowed.

    That may be in the settings, or for the crawl that runs in ``directory``. A name is checked
    when the crawl looks it up.
    """
    pulses = read_pulses(directory).live.values() if directory else ()
    of_the_crawl = [ip_network(network) for pulse in pulses for network in pulse.networks]
    allowed = [*load_config(settings).allowed_networks, *of_the_crawl]
    policy = AddressPolicy(allowed, Proxies().hosts)
    for url in urls:
        if not policy.allows_host(host_of(url)):
            raise RequestError(
                f"{without_logins(url)} is not at a public address, so nothing was added. Only "
                "whoever starts the server can allow its network, with SEEDCRAWL_ALLOW_NETWORKS."
            )


def _is_running(now: Liveness) -> bool:
    """Whether a process is left. Silent workers on other machines can be replaced."""
    return now.activity is not None and (now.waiting_cause is not Cause.FROZEN or bool(now.pids))


def _wish(directory: Path, settings: Given, wish: Wish) -> None:
    if (now := activity_of(directory, settings)).activity is None:
        raise ConflictError(f"No crawl is running, so there is nothing to {wish}.")
    # The workers in this folder can be stopped without the Redis that they are waiting for.
    is_only_here = wish is Wish.STOP and now.waiting_cause is Cause.REDIS
    if Collection.exists(directory) and not is_only_here:
        with Collection(directory) as collection:
            if open_backend(collection, settings).share_wish(wish):
                return
    control.write_wish(directory, wish)


def _kill(directory: Path, pids: list[int]) -> None:
    for pid in pids:
        try:
            os.kill(pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        except PermissionError:
            raise ConflictError(
                f"The process {pid} is another user's. Ask them to end it."
            ) from None
    deadline = time.monotonic() + _SECONDS_TO_OBEY
    while time.monotonic() < deadline:
        if not any(pulse.pid in pids for pulse in read_pulses(directory).live.values()):
            return
        time.sleep(0.05)


def _wait(directory: Path, settings: Given, is_done: Callable[[Liveness], bool]) -> Liveness:
    """Gives the crawl a moment to obey, unless it is in no state to. Returns what it does then."""
    deadline = time.monotonic() + _SECONDS_TO_OBEY
    while not is_done(now := activity_of(directory, settings)):
        if now.waiting_cause in (Cause.START, Cause.FROZEN) or time.monotonic() > deadline:
            break
        time.sleep(0.05)
    return now


def _raise_limit(directory: Path, settings: Given, max_pages: int) -> None:
    """Checks the new limit, and gives it to the run that is under way, if one is."""
    now, fetched, limit = activity_of(directory, settings), 0, 0
    if Collection.exists(directory):
        with Collection(directory) as collection:
            backend, limits = open_backend(collection, settings), last_limits(collection)
            fetched = (backend.status() if backend.on_redis else read_figures(collection)).fetched
            limit = limits.max_pages if limits and _is_running(now) else 0
            if max_pages <= fetched and max_pages != limit:
                raise RequestError(
                    f"The crawl has {counted(fetched, 'page')} already. Give a higher limit."
                )
            if max_pages < limit:
                raise RequestError(
                    f"The limit is {limit:,}, and can only be raised while the crawl runs. To "
                    "lower it, stop the crawl first."
                )
            if now.refreshing:
                raise ConflictError("A refresh is running. Raise the limit when it has ended.")
            if backend.share_page_limit(max_pages):
                return
    if _is_running(now):
        order = control.leave_order(directory, Order(max_pages=max_pages))
        if not (is_carried_out(order) or read_pulses(directory).live):
            order.unlink(missing_ok=True)


def _is_at_limit(directory: Path) -> bool:
    if not Collection.exists(directory):
        return False
    with Collection(directory) as collection:
        limits = last_limits(collection)
        return limits is not None and read_figures(collection).fetched >= limits.max_pages


def _launch(directory: Path, terms: Given, role: Role) -> None:
    # Of two who ask at once, the second finds the first's process.
    if not read_pulses(directory).live:
        _refuse_if_in_use(directory)
    launch(directory, terms, role)


def _refuse_if_in_use(directory: Path) -> None:
    if is_locked(directory) and not read_pulses(directory).live:
        raise ConflictError("Another command is using the collection. Try again when it has ended.")


def _terms(directory: Path, settings: Given) -> dict[str, Any]:
    """Returns the settings of another run: the collection's own, and the user's for the rest."""
    start = {n: v for n, v in (control.read_start(directory) or {}).items() if n in _OF_A_START}
    if not Collection.exists(directory):
        if not was_started(directory):
            raise ConflictError("No crawl was started here, so there is none to resume.")
        return {**settings, **_NO_INPUT, **start}
    own = {n: v for n, v in settings.items() if n not in (*REMEMBERED, "SEEDCRAWL_MODEL")}
    with Collection(directory) as collection:
        stored, project = stored_settings(collection), load_config(settings).origin.project
        # Given anew, they outrank a surrounding project, unless that is where they came from.
        remembered = {
            n: v for n, v in stored.values.items() if stored.projects.get(n, "") != project
        }
        contact = {n: v for n, v in settings.items() if n == "SEEDCRAWL_CONTACT"}
        terms = contact | own | _NO_INPUT | remembered
        if last_limits(collection) is None and not collection.seeds.count():
            terms |= start
        note = collection.recall(SHARED_CRAWL)
        if note and not note["redis"].endswith(PRIVATE_SOCKET):
            options, _ = locate_redis(collection, settings)
            terms |= {"REDIS_URL": options.url, "SEEDCRAWL_NAME": options.name}
    return terms

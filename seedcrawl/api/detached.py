"""Runs a crawl or a refresh as a process of its own, which outlives whoever started it.

The child's argument is the descriptor of its pulse. Its settings come on standard input.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from seedcrawl.core.errors import SeedcrawlError, exit_code_of
from seedcrawl.core.pause import PAUSE
from seedcrawl.core.terminal import say, without_logins
from seedcrawl.storage.control import (
    LOG_NAME,
    Wish,
    read_failure,
    read_wish,
    write_failure,
    write_wish,
)
from seedcrawl.storage.locks import InUseError
from seedcrawl.storage.pulses import Cause, Heartbeat, Pulse, Role, read_pulses, take_pulse_file

_PULSE = "launch"
_LARGEST_LOG = 5 * 1024 * 1024
_LOOK_SECONDS = 0.2


def launch(directory: Path, settings: Mapping[str, Any], role: Role) -> bool:
    """Starts the process and returns at once. Returns False if one was started already.

    The child inherits the lock on its pulse, so there is no moment at which a second could start.
    """
    directory = directory.absolute()
    try:
        if (pulse := take_pulse_file(directory, _PULSE)) is None:
            return False
        try:
            write_wish(directory, None)
            write_failure(directory, None)
            child = _start(directory, {**settings, "SEEDCRAWL_DIR": directory}, role, pulse)
        finally:
            os.close(pulse)
    except OSError as error:
        raise SeedcrawlError(
            f"Can't start the {role} in {directory}: {error.strerror}. Check the disk, the memory "
            "and your rights."
        ) from error
    threading.Thread(target=_reap, args=(child, directory), daemon=True).start()
    return True


def _start(
    directory: Path, settings: Mapping[str, Any], role: Role, pulse: int
) -> subprocess.Popen[bytes]:
    log = directory / LOG_NAME
    is_large = log.exists() and log.stat().st_size > _LARGEST_LOG
    with log.open("wb" if is_large else "ab") as output:
        return start_detached([__name__, str(pulse)], [role, settings], output, pulse)


def start_detached(
    command: Sequence[str], message: object, output: BinaryIO, lock: int
) -> subprocess.Popen[bytes]:
    """Runs a module in a session of its own, and has it hold a lock for as long as it lives.

    It gets ``message`` as JSON on standard input. That may hold passwords, so its file has no name.
    """
    with tempfile.TemporaryFile("w+") as sent:
        json.dump(message, sent, default=str)
        sent.seek(0)
        return subprocess.Popen(
            [sys.executable, "-P", "-m", *command],
            stdin=sent,
            stdout=output,
            stderr=output,
            pass_fds=[lock],
            # It must find the same seedcrawl, settings and pipelines as this process.
            env=os.environ
            | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8:replace"},
            start_new_session=True,
        )


def _reap(child: subprocess.Popen[bytes], directory: Path) -> None:
    """Leaves no zombie, and notes the end of a process that could not say why it ended."""
    code = child.wait()
    was_stopped = code in (0, 130) or read_wish(directory) is Wish.STOP
    if was_stopped or read_failure(directory) or read_pulses(directory).live:
        return
    # The collection's own state tells of a run that was killed.
    if code > 0 or read_pulses(directory).dead <= {_PULSE}:
        how = f"was ended by {signal.strsignal(-code)!r}" if code < 0 else f"exited with {code}"
        with suppress(SeedcrawlError):
            write_failure(directory, f"Its process {how}. {LOG_NAME} in its folder may say why.")


def _stand_in(directory: Path, heartbeat: Heartbeat) -> None:
    """Obeys wishes until the run has a pulse of its own, which may be after minutes."""
    while read_pulses(directory).live.keys() <= {_PULSE}:
        if (wish := read_wish(directory)) is Wish.STOP:
            os.kill(os.getpid(), signal.SIGTERM)
            break
        PAUSE.set(wish is Wish.PAUSE)
        if (cause := Cause.PAUSE if wish else Cause.START) is not heartbeat.pulse.cause:
            heartbeat.pulse = Pulse(role=Role.KEEPER, cause=cause)
        time.sleep(_LOOK_SECONDS)
    PAUSE.set(read_wish(directory) is Wish.PAUSE)
    heartbeat.pulse = Pulse(role=Role.KEEPER, cause=Cause.END)


def _run(role: Role, settings: dict[str, Any], directory: Path) -> None:
    say(f"\n--- A {role} starts, {time.strftime('%Y-%m-%d %H:%M:%S UTC', time.gmtime())} ---")
    try:
        # These imports are slow, so they wait until the pulse beats.
        from seedcrawl.api.refresh import refresh
        from seedcrawl.api.runs import crawl

        if role is Role.REFRESH:
            refresh(settings)
        else:
            crawl(settings, resuming=False, workers=_workers_of(directory))
    except SeedcrawlError as error:
        message = without_logins(str(error))
        # It is no failure if another crawl got there first.
        if not (isinstance(error, InUseError) and read_pulses(directory).live.keys() - {_PULSE}):
            write_failure(directory, message)
        raise SeedcrawlError(message) from None
    except Exception as error:
        cause = without_logins(traceback.format_exception_only(error)[-1].strip())
        write_failure(directory, f"{cause}. {LOG_NAME} in its folder has the details.")
        raise


def _workers_of(directory: Path) -> int | None:
    from seedcrawl.storage.collection import Collection
    from seedcrawl.storage.status import last_workers

    if not Collection.exists(directory):
        return None
    with Collection(directory) as collection:
        return last_workers(collection)


def main() -> int:
    # Until Scrapy takes them over. A server that was started in the background ignores SIGINT.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    os.set_inheritable(pulse := int(sys.argv[1]), False)
    heartbeat = Heartbeat(pulse, Pulse(role=Role.KEEPER))
    role, settings = json.load(sys.stdin)
    directory = Path(settings["SEEDCRAWL_DIR"])
    threading.Thread(target=_stand_in, args=(directory, heartbeat), daemon=True).start()
    return exit_code_of(lambda: _run(Role(role), settings, directory))


if __name__ == "__main__":
    sys.exit(main())

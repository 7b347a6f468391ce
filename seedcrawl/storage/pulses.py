"""The file in which each process of a crawl says, twice a second, what it is doing.

The process holds a lock on it. So one that has ended, however it did, is told from one that is
frozen, whose file only gets old.
"""

import fcntl
import json
import os
import socket
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Self

from seedcrawl.storage.control import FOLDER

_BEAT_SECONDS = 0.5
_SECONDS_UNTIL_FROZEN = 30.0
_SECONDS_UNTIL_BUSY = 5.0
_LONGEST_BUSY_SECONDS = 600.0
_BUSY_SHARE_OF_A_CORE = 0.05
_SECONDS_FOR_AN_ORDER = 5.0
_SECONDS_TO_REMEMBER = 3600.0
# It is written in place and at one size, which works on a full disk too.
_BYTES = 4096


class Cause(StrEnum):
    """Why a crawl is not working. Of several workers' causes, the first here is shown."""

    PROXY = "proxy"
    NETWORK = "network"
    REDIS = "redis"
    RESPONSES = "responses"
    BUSY = "busy"
    SEED_CHOICE = "seed_choice"
    SETTLING = "settling"
    NO_PROGRESS = "no_progress"
    HOSTS = "hosts"
    NEXT_DUE = "next_due"
    PAUSE = "pause"
    START = "start"
    END = "end"
    WORKERS = "workers"
    SEEDS = "seeds"
    FROZEN = "frozen"


class Role(StrEnum):
    """What a process is for. A keeper only starts or supervises the others."""

    CRAWL = "crawl"
    REFRESH = "refresh"
    KEEPER = "keeper"


def _machine() -> str:
    """Names the space that process ids belong to, of which each container has its own."""
    with suppress(OSError):
        return f"{socket.gethostname()} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


@dataclass(frozen=True, kw_only=True)
class Pulse:
    """What a process said ``at`` some time. Without a ``cause`` it was working.

    The rate and the time left are the whole crawl's. ``delay`` is the longest that its own settings
    make a host wait, and ``networks`` are those that it may reach besides the public ones.
    """

    role: Role
    cause: Cause | None = Cause.START
    since: float = field(default_factory=time.time)
    at: float = field(default_factory=time.time)
    pid: int | None = field(default_factory=os.getpid)
    machine: str = field(default_factory=_machine)
    in_hand: int = 0
    rate: float = 0.0
    seconds_left: float | None = None
    last_page_at: float | None = None
    delay: float = 0.0
    networks: tuple[str, ...] = ()

    @property
    def is_beating(self) -> bool:
        return time.time() - self.at < _SECONDS_UNTIL_FROZEN

    @classmethod
    def read(cls, stored: dict[str, Any], at: float) -> Self:
        """Returns a stored pulse that was written ``at`` this time by our own clock."""
        pulse = cls(**stored)
        return replace(
            pulse,
            role=Role(pulse.role),
            cause=pulse.cause and Cause(pulse.cause),
            at=at,
            pid=pulse.pid if pulse.machine == _machine() else None,
            since=pulse.since + at - pulse.at,
            last_page_at=pulse.last_page_at and pulse.last_page_at + at - pulse.at,
        )


class Pulses(NamedTuple):
    """The pulses of the ``live`` processes by their names, and the names of those that died."""

    live: dict[str, Pulse]
    dead: set[str]


def read_pulses(directory: Path) -> Pulses:
    """Returns the pulses of the processes that work in this folder."""
    pulses = Pulses({}, set())
    for file in (directory / FOLDER).glob("*.pulse"):
        with suppress(OSError), file.open("rb", buffering=0) as stream:
            try:
                fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
                pulses.dead.add(file.stem)
            except BlockingIOError:
                pulses.live[file.stem] = _read(stream.fileno())
    return pulses


def _read(descriptor: int) -> Pulse:
    for _ in range(3):  # A read may meet a write.
        with suppress(ValueError, TypeError):
            stored = json.loads(os.pread(descriptor, _BYTES, 0))
            return Pulse.read(stored, os.fstat(descriptor).st_mtime)
    written = os.fstat(descriptor).st_mtime
    return Pulse(role=Role.KEEPER, since=written, at=written, pid=None)


def is_carried_out(order: Path) -> bool:
    """Waits a little for a crawl to carry out an order, unless none is there that could."""
    deadline = time.monotonic() + _SECONDS_FOR_AN_ORDER
    while order.exists() and time.monotonic() < deadline:
        pulses = read_pulses(order.parent.parent).live.values()
        if not any(p.is_beating for p in pulses) or any(p.role is Role.REFRESH for p in pulses):
            break
        time.sleep(0.05)
    return not order.exists()


def take_pulse_file(directory: Path, name: str) -> int | None:
    """Returns the locked file of this name, or None if a live process has it."""
    (directory / FOLDER).mkdir(parents=True, exist_ok=True)
    for file in (directory / FOLDER).glob("*.pulse"):
        with suppress(OSError):
            is_old = time.time() - file.stat().st_mtime > _SECONDS_TO_REMEMBER
            if is_old and file.stem != name and file.stem in read_pulses(directory).dead:
                file.unlink()
    descriptor = os.open(directory / FOLDER / f"{name}.pulse", os.O_RDWR | os.O_CREAT, 0o666)
    for _ in range(20):  # A reader holds the lock of a dead file for a moment.
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.01)
        else:
            _write(descriptor, Pulse(role=Role.KEEPER, pid=None))
            return descriptor
    os.close(descriptor)
    return None


def _write(descriptor: int, pulse: Pulse) -> None:
    with suppress(OSError):
        text = json.dumps(asdict(replace(pulse, at=time.time())))
        os.pwrite(descriptor, text.encode().ljust(_BYTES), 0)


class Heartbeat:
    """Writes a process's pulse from a thread, so that a slow start is not taken for a freeze."""

    def __init__(self, descriptor: int | None, pulse: Pulse, file: Path | None = None) -> None:
        """``descriptor`` is from ``take_pulse_file``. ``file`` is removed at the end."""
        self.pulse = pulse
        self._descriptor = descriptor
        self._file = file
        self._looked_at: float | None = None
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
        self._write(pulse)
        self._thread.start()

    @classmethod
    def begin(cls, directory: Path, name: str, pulse: Pulse) -> Self:
        """Starts a pulse under a name of the process's own, or does without if it can't."""
        try:
            descriptor = take_pulse_file(directory, name)
        except OSError:
            descriptor = None
        return cls(descriptor, pulse, directory / FOLDER / f"{name}.pulse")

    def update(self, pulse: Pulse) -> None:
        """Takes the event loop's news. From the first on, the beat depends on that loop."""
        has_emptied = pulse.cause is Cause.PAUSE and self.pulse.in_hand and not pulse.in_hand
        is_news = has_emptied or pulse.cause != self.pulse.cause
        self.pulse, self._looked_at = pulse, time.monotonic()
        if is_news:
            self._write(pulse)

    def end(self) -> None:
        self._ended.set()
        self._thread.join()
        if self._file:
            with suppress(OSError):
                self._file.unlink()
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _beat(self) -> None:
        cpu = time.process_time()
        while not self._ended.wait(_BEAT_SECONDS):
            before, cpu = cpu, time.process_time()
            blocked = time.monotonic() - (self._looked_at or time.monotonic())
            is_computing = cpu - before > _BUSY_SHARE_OF_A_CORE * _BEAT_SECONDS
            if blocked < _SECONDS_UNTIL_BUSY:
                self._write(self.pulse)
            elif is_computing and blocked < _LONGEST_BUSY_SECONDS:
                busy = replace(self.pulse, cause=Cause.BUSY, since=time.time() - blocked)
                # Whoever has stopped a crawl must go on seeing that it is about to stop.
                self._write(self.pulse if self.pulse.cause is Cause.END else busy)

    def _write(self, pulse: Pulse) -> None:
        if self._descriptor is not None:
            _write(self._descriptor, pulse)

"""What a sandbox's processes run: the template forks workers, and a worker answers calls."""

import ctypes
import gc
import logging
import os
import pickle
import resource
import signal
import socket
import struct
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple, NoReturn

from threadpoolctl import threadpool_limits

ORDER = struct.Struct("?i")
"""What the template is told and replies: ``START`` or ``END``, and a process id or exit code."""
START, END = True, False
OUT_OF_MEMORY = 75
"""The exit code of a worker whose call needed more than it may have."""

MEGABYTE = 1024 * 1024
# A call may load a model. Its parts that read hostile bytes have tighter limits of their own.
_MEMORY_OF_A_CALL = 1536 * MEGABYTE
# What one document leaves behind must not stay for the rest of a crawl.
_MOST_LEFT_BEHIND = 200 * MEGABYTE
_SECONDS_BETWEEN_LOOKS = 0.02
_PR_SET_PDEATHSIG = 1


class Shared:
    """Stands for the sandbox's shared object among a call's arguments."""


class Answer(NamedTuple):
    result: object
    error: Exception | None
    logged: list[logging.LogRecord]
    is_reusable: bool


class _Memory(NamedTuple):
    """A process's address space, and the part of it that holds its own data, in bytes."""

    mapped: int
    used: int


class _Ceiling:
    """The most memory that a worker may have. Linux enforces it, and elsewhere a thread does."""

    def __init__(self) -> None:
        self.value, self._highest = resource.getrlimit(resource.RLIMIT_AS)
        if self.value == resource.RLIM_INFINITY:
            self.value = sys.maxsize
        self._is_enforced = _memory() is not None
        if not self._is_enforced:
            threading.Thread(target=self._watch, daemon=True).start()

    def now(self) -> _Memory:
        return _memory() or _Memory(_peak(), _peak())

    def set(self, value: int) -> None:
        self.value = value
        if self._is_enforced:
            resource.setrlimit(resource.RLIMIT_AS, (value, self._highest))

    def _watch(self) -> None:
        while _peak() <= self.value:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(OUT_OF_MEMORY)


_ceiling: _Ceiling | None = None


@contextmanager
def limited(*, seconds: float, memory: int) -> Iterator[None]:
    """Ends the worker if the block takes more CPU time, or grows it by more bytes.

    Outside a sandbox it does nothing.
    """
    if _ceiling is None:
        yield
        return
    outer = _ceiling.value
    _ceiling.set(min(outer, _ceiling.now().mapped + memory))
    # Left to the kernel, the signal ends the process wherever it is stuck.
    left, _ = signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    finally:
        signal.setitimer(signal.ITIMER_PROF, left)
        _ceiling.set(outer)


def run_forked(orders: socket.socket, shared: object) -> NoReturn:
    """Turns a fresh fork into a template, which holds nothing of its parent's but memory."""
    try:
        # Collecting the parent's garbage would close its files, and copy every page of memory.
        gc.freeze()
        # Ctrl-C is for the crawler, which finishes the pages in hand.
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number in signal.valid_signals():
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)
        _let_go_of_files(but=orders.fileno())
        _serve_orders(orders, shared)
    finally:
        os._exit(0)


def run_program() -> None:
    """Runs a template as a program. It gets the shared object on its standard input."""
    _serve_orders(socket.socket(fileno=int(sys.argv[1])), pickle.load(sys.stdin.buffer))


def _let_go_of_files(*, but: int) -> None:
    """Drops the parent's locks, sockets and pipes. Their numbers stay taken, for its objects."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for path in list(Path("/dev/fd").iterdir()):
        if int(path.name) not in (but, nowhere):
            os.dup2(nowhere, int(path.name))


def _serve_orders(orders: socket.socket, shared: object) -> None:
    """Starts and ends workers until the socket closes, which it does however the parent ends."""
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    threadpool_limits(1)
    workers: set[int] = set()
    try:
        while (received := socket.recv_fds(orders, ORDER.size, 1))[0]:
            order, pid = ORDER.unpack(received[0])
            if order == END:
                workers.remove(pid)
                orders.sendall(ORDER.pack(END, _end(pid)))
                continue
            with socket.socket(fileno=received[1][0]) as calls:
                if not (pid := os.fork()):
                    orders.close()
                    _run_worker(calls, shared)
            workers.add(pid)
            orders.sendall(ORDER.pack(START, pid))
    finally:
        for pid in workers:
            _end(pid)


def _end(pid: int) -> int:
    os.kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _run_worker(calls: socket.socket, shared: object) -> NoReturn:
    global _ceiling
    try:
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # A page makes many objects, and few of them are in cycles.
        gc.set_threshold(20_000, 5, 5)
        _ceiling, log = _Ceiling(), _divert_log()
        calls.setblocking(True)
        requests = calls.makefile("rb", 1 << 16)
        for earlier_calls in count():
            request, before = pickle.load(requests), _ceiling.now().used
            result, error = _outcome(request, shared)
            logged = [log.get() for _ in range(log.qsize())]
            # The first call may have loaded a model, which its successor would load again.
            is_reusable = not earlier_calls or _ceiling.now().used - before < _MOST_LEFT_BEHIND
            answer = Answer(result, error, logged, is_reusable)
            calls.sendall(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))
            del request, result, error, answer
    finally:
        os._exit(1)


def _outcome(request: Any, shared: object) -> tuple[object, Exception | None]:
    function, arguments, seconds = request
    try:
        with limited(seconds=seconds, memory=_MEMORY_OF_A_CALL):
            return function(*(shared if each is Shared else each for each in arguments)), None
    except Exception as error:
        error.add_note("".join(traceback.format_tb(error.__traceback__)))
        return None, error


def _divert_log() -> "SimpleQueue[logging.LogRecord]":
    """Has what is logged from now on collected, for the parent to log."""
    log: SimpleQueue[logging.LogRecord] = SimpleQueue()
    logging.root.handlers = [QueueHandler(log)]
    return log


def _memory() -> _Memory | None:
    """Returns None on a system that doesn't tell."""
    try:
        with open("/proc/self/statm", "rb", buffering=0) as file:  # noqa: PTH123
            mapped, resident, of_files = map(int, file.read(200).split()[:3])
    except OSError:
        return None
    return _Memory(mapped * resource.getpagesize(), (resident - of_files) * resource.getpagesize())


def _peak() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024

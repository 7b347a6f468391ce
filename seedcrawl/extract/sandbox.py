"""A pool of processes for work that may hang, balloon or crash. It limits resources, not rights.

Each process is forked from a template, which is itself a fork of this process from before its
threads got busy. So a process starts in milliseconds, and shares the memory of what was loaded.
``sandbox_child.py`` is what they run.
"""

import atexit
import logging
import math
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

from seedcrawl.extract import sandbox_child
from seedcrawl.extract.sandbox_child import END, ORDER, OUT_OF_MEMORY, START, Answer, Shared

_Result = TypeVar("_Result")

# Apple's libraries may crash in a fork of a process that has used them.
CAN_FORK = sys.platform == "linux"
# A call's seconds pass only while it computes. It hangs if this many times as long goes by.
_PATIENCE = 4
_LEAST_PATIENCE_SECONDS = 30.0
_PROGRAM = f"from {sandbox_child.__name__} import run_program; run_program()"
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "VECLIB_MAXIMUM_THREADS": "1"}


class StoppedError(Exception):
    """The call's process crashed or hung, and so did the next one."""


class OutOfTimeError(StoppedError):
    """The call was ended at its limit of CPU time."""


class OutOfMemoryError(StoppedError):
    """The call was ended at its limit of memory."""


class Sandbox:
    """Runs functions in other processes. Any thread may call.

    A process starts whenever all are busy, and is used again. None outlives this one.

    Each process has its own copy of ``shared``, which is used wherever that is an argument.
    """

    def __init__(self, shared: object = None) -> None:
        self._shared = shared
        self._start_afresh()
        os.register_at_fork(after_in_child=self._start_afresh)
        atexit.register(self.close)

    def open(self) -> None:
        """Makes the template now. Otherwise the first call does."""
        with self._lock:
            self._template()

    def call(self, function: Callable[..., _Result], *arguments: object, seconds: float) -> _Result:
        """Returns the function's result, or raises its error or a ``StoppedError``.

        A call is repeated once if its process dies or hangs, since that need not be its fault.
        """
        sent = [Shared if each is self._shared and each is not None else each for each in arguments]
        request = pickle.dumps((function, sent, seconds), pickle.HIGHEST_PROTOCOL)
        try:
            answer = self._ask(request, seconds)
        except (OutOfTimeError, OutOfMemoryError):
            raise
        except StoppedError:
            answer = self._ask(request, seconds)
        for record in answer.logged:
            logging.getLogger(record.name).handle(record)
        if answer.error:
            raise answer.error
        return cast(_Result, answer.result)

    def close(self) -> None:
        """Ends every process, also those that are at work."""
        with self._lock:
            self._is_closed = True
            while self._idle:
                self._idle.pop().end()
            while self._templates:
                self._templates.pop().end()

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._templates: list[_Template] = []
        self._is_closed = False

    def _ask(self, request: bytes, seconds: float) -> Answer:
        worker = self._worker()
        try:
            answer = worker.exchange(request, max(_LEAST_PATIENCE_SECONDS, _PATIENCE * seconds))
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            if isinstance(error, TimeoutError):
                # It may have been forked while another thread held a lock.
                worker.template.is_sound = False
            stops = {-signal.SIGPROF: OutOfTimeError, OUT_OF_MEMORY: OutOfMemoryError}
            raise stops.get(worker.end(), StoppedError) from error
        except BaseException:
            worker.end()
            raise
        if answer.is_reusable:
            self._idle.append(worker)
        else:
            worker.end()
        return answer

    def _worker(self) -> "_Worker":
        with self._lock:
            if self._is_closed:
                raise StoppedError
            while self._idle:
                if (worker := self._idle.pop()).is_alive():
                    return worker
                worker.end()
            try:
                return _Worker(self._template())
            except (ConnectionError, TimeoutError):
                self._templates[-1].is_sound = False
                return _Worker(self._template())

    def _template(self) -> "_Template":
        if not (self._templates and self._templates[-1].is_sound):
            # One that replaces another is a new program, since threads are busy by then.
            forks = CAN_FORK and not self._templates
            self._templates.append(_Template(self._shared, forks=forks))
        return self._templates[-1]


def usable_cores() -> int:
    """Returns how many cores this process may keep busy, also within a container's quota."""
    cores = os.cpu_count() or 1
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


class _Template:
    """The process that forks the workers, and ends them when its socket closes."""

    def __init__(self, shared: object, *, forks: bool) -> None:
        self.is_sound = True
        self._lock = threading.Lock()
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(_LEAST_PATIENCE_SECONDS)
        self._program: subprocess.Popen[bytes] | None = None
        with theirs:
            if forks:
                with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                    self._pid = os.fork()
                if not self._pid:
                    sandbox_child.run_forked(theirs, shared)
            else:
                self._program = _start_program(theirs, shared)
                self._pid = self._program.pid

    def start_worker(self, theirs: socket.socket) -> int:
        """Has a worker serve the socket, and returns its process id."""
        with self._lock:
            socket.send_fds(self._socket, [ORDER.pack(START, 0)], [theirs.fileno()])
            return self._reply()

    def end_worker(self, pid: int) -> int:
        """Returns the worker's exit code, which is negative for a signal."""
        with self._lock:
            try:
                self._socket.sendall(ORDER.pack(END, pid))
                return self._reply()
            except OSError:
                self.is_sound = False
                return -signal.SIGKILL

    def end(self) -> None:
        with self._lock, self._socket, suppress(OSError):
            # Other forks of this process may hold the socket too, so closing it is not enough.
            self._socket.shutdown(socket.SHUT_WR)
            self._socket.recv(1)
        with suppress(ProcessLookupError, PermissionError, ChildProcessError):
            os.kill(self._pid, signal.SIGKILL)
            if self._program:
                self._program.wait()
            else:
                os.waitpid(self._pid, 0)

    def _reply(self) -> int:
        if not (reply := self._socket.recv(ORDER.size)):
            raise ConnectionResetError("The pool's template has ended.")
        return int(ORDER.unpack(reply)[1])


class _Worker:
    def __init__(self, template: _Template) -> None:
        self.template = template
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._pid = template.start_worker(theirs)
        self._answers = self._socket.makefile("rb", 1 << 16)

    def is_alive(self) -> bool:
        self._socket.setblocking(False)
        try:
            return bool(self._socket.recv(1))
        except OSError as error:
            return isinstance(error, BlockingIOError)

    def exchange(self, request: bytes, seconds: float) -> Answer:
        self._socket.settimeout(seconds)
        self._socket.sendall(request)
        return cast(Answer, pickle.load(self._answers))

    def end(self) -> int:
        with self._socket, self._answers:
            return self.template.end_worker(self._pid)


def _start_program(theirs: socket.socket, shared: object) -> "subprocess.Popen[bytes]":
    with tempfile.TemporaryFile() as file:
        pickle.dump(shared, file)
        file.seek(0)
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, str(theirs.fileno())],
            stdin=file,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | _ONE_THREAD,
            start_new_session=True,
        )

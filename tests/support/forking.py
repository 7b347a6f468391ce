"""``python -m`` in a real process that is forked with its imports done, which saves two seconds."""

import atexit
import multiprocessing
import multiprocessing.connection
import os
import runpy
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])
_READ_AT_IMPORT = ("PYTHON", "LC_", "LANG", "HOME")
_NO_BYTECODE = "PYTHONDONTWRITEBYTECODE"
_FIRST_ENV = dict(os.environ)


def start_module(module, arguments, *, cwd, env):
    changed = {name for name, _ in set(env.items()) ^ set(_FIRST_ENV.items())} - {_NO_BYTECODE}
    if not any(name.startswith(_READ_AT_IMPORT) for name in changed):
        return _Forked(module, arguments, cwd, env)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen([sys.executable, "-m", module, *arguments], cwd=cwd, env=env, **pipes)


class _Forked:
    """As much of Popen as the tests use."""

    def __init__(self, module, arguments, cwd, env):
        self.args = [module, *arguments]
        (out, their_out), (err, their_err) = _CONTEXT.Pipe(False), _CONTEXT.Pipe(False)
        with out, err, their_out, their_err:
            self._process = _CONTEXT.Process(
                target=_run, args=(self.args, str(cwd), env, their_out, their_err)
            )
            self._process.start()
            self.stdout, self.stderr = (
                os.fdopen(os.dup(end.fileno()), encoding="utf-8") for end in (out, err)
            )
        self.pid = self._process.pid
        self._polling = threading.Lock()

    @property
    def returncode(self):
        with self._polling:
            return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        if not multiprocessing.connection.wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self, timeout=None):
        with ThreadPoolExecutor(2) as threads:
            reads = [threads.submit(_read_all, stream) for stream in (self.stdout, self.stderr)]
            try:
                self.wait(timeout)
            except subprocess.TimeoutExpired:
                self.kill()
                raise AssertionError(f"It did not end. It said:\n{reads[1].result()}") from None
            return tuple(read.result() for read in reads)

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _read_all(stream):
    if stream.closed:
        return ""
    with stream:
        return stream.read()


def _run(argv, cwd, env, out, err):
    for end, number in ((out, 1), (err, 2)):
        os.dup2(end.fileno(), number)
        end.close()
    sys.stdout = open(1, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.dont_write_bytecode = bool(env.get(_NO_BYTECODE))
    sys.argv, sys.path[:0] = argv, [cwd]
    try:
        runpy.run_module(argv[0], run_name="__main__", alter_sys=True)
    finally:
        atexit._run_exitfuncs()

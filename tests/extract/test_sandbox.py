import fcntl
import logging
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from seedcrawl.extract import sandbox as sandbox_module
from seedcrawl.extract import sandbox_child
from seedcrawl.extract.sandbox import OutOfMemoryError, OutOfTimeError, Sandbox, StoppedError

# Functions are sent by name, so the work of these tests is source text for ``exec`` and ``eval``.
LIMITED = "from seedcrawl.extract.sandbox_child import limited\nwith limited({}): {}"
ONCE = "import os\nif not os.path.exists({0!r}): os.mkdir({0!r}); os.kill(os.getpid(), {1:d})"


@pytest.fixture
def sandbox():
    with closing(Sandbox()) as sandbox:
        yield sandbox


def test_a_process_is_used_again_until_it_overruns_a_limit(sandbox):
    first = sandbox.call(os.getpid, seconds=60)
    with pytest.raises(ZeroDivisionError):
        sandbox.call(divmod, 1, 0, seconds=60)
    sandbox.call(time.sleep, 0.1, seconds=0.05)
    assert sandbox.call(os.getpid, seconds=60) == first != os.getpid()
    for work, seconds, stop in [
        ("while True: pass", 0.05, OutOfTimeError),
        (LIMITED.format("seconds=0.05, memory=10**8", "sum(range(10**12))"), 60, OutOfTimeError),
        (LIMITED.format("seconds=60, memory=10**8", "b'x' * 10**9"), 60, OutOfMemoryError),
        ("import os; os.kill(os.getpid(), 9)", 60, StoppedError),
    ]:
        with pytest.raises(StoppedError) as stopped:
            sandbox.call(exec, work, {}, seconds=seconds)
        assert stopped.type is stop
    assert sandbox.call(os.getpid, seconds=60) != first


def test_memory_is_limited_on_a_system_that_does_not_enforce_it(sandbox, monkeypatch):
    monkeypatch.setattr(sandbox_child, "_memory", lambda: None)
    # Mapped, since the allocator might reuse memory that this process has and the fork shares.
    work = "import mmap, time; m = mmap.mmap(-1, 10**8); m.write(b'x' * 10**8); time.sleep(20)"
    with pytest.raises(OutOfMemoryError):
        sandbox.call(exec, LIMITED.format("seconds=60, memory=10**7", work), {}, seconds=60)


def test_a_call_survives_the_death_of_its_process_and_of_the_template(sandbox, tmp_path):
    sandbox.call(exec, ONCE.format(str(tmp_path / "died"), signal.SIGKILL), {}, seconds=60)
    os.kill(sandbox.call(os.getpid, seconds=60), signal.SIGKILL)
    os.kill(template := sandbox.call(os.getppid, seconds=60), signal.SIGKILL)
    sandbox.call(exec, ONCE.format(str(tmp_path / "again"), signal.SIGKILL), {}, seconds=60)
    assert sandbox.call(os.getppid, seconds=60) != template


def test_a_process_that_hangs_is_ended(sandbox, monkeypatch):
    os.kill(frozen := sandbox.call(os.getpid, seconds=60), signal.SIGSTOP)
    monkeypatch.setattr(sandbox_module, "_LEAST_PATIENCE_SECONDS", 0.1)
    # The second try gets the usual patience again, which a new template needs.
    end = sandbox_module._Worker.end
    monkeypatch.setattr(sandbox_module._Worker, "end", lambda self: monkeypatch.undo() or end(self))
    assert sandbox.call(os.getpid, seconds=0.1) != frozen
    with pytest.raises(ProcessLookupError):
        os.kill(frozen, 0)


def test_threads_get_their_own_answers_and_the_log_comes_home(sandbox, caplog):
    with ThreadPoolExecutor(4) as threads:
        answers = threads.map(lambda n: sandbox.call(abs, -n, seconds=60), range(60))
        assert list(answers) == list(range(60))
    sandbox.call(logging.getLogger("seedcrawl").warning, "%s left", 3, seconds=60)
    assert caplog.messages == ["3 left"]


def test_the_processes_hold_none_of_their_parents_locks(sandbox, tmp_path):
    with (tmp_path / "lock").open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        sandbox.call(os.getpid, seconds=60)
    with (tmp_path / "lock").open("w") as again:
        fcntl.flock(again, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_busy_process_dies_with_its_parent(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    work = f"import time; held = open({str(pipe)!r}, 'w'); time.sleep(60); held.write('alive')"
    program = "import sys; from seedcrawl.extract.sandbox import Sandbox; "
    program += "Sandbox().call(exec, sys.argv[1] + '; held.close()', seconds=90)"
    with subprocess.Popen([sys.executable, "-c", program, work]) as parent, pipe.open() as held:
        parent.send_signal(signal.SIGKILL)
        assert held.read() == ""

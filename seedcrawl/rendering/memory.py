"""Ending a browser process that has grown too large. V8's own limit leaves out buffers and DOM."""

import os
import signal
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_MOST_BYTES = 1 << 30


def end_oversized(processes: Iterable[int]) -> None:
    """Takes process ids as Chromium reports them. Without /proc it does nothing."""
    for process in processes:
        with suppress(OSError):
            if _resident_bytes(process) > _MOST_BYTES and _descends_from_us(process):
                os.kill(process, signal.SIGKILL)


def _resident_bytes(process: int) -> int:
    pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")


def _descends_from_us(process: int) -> bool:
    """If Chromium runs in a container of its own, its ids are other programs' here."""
    while process > 1:
        process = int(Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[1])
        if process == os.getpid():
            return True
    return False

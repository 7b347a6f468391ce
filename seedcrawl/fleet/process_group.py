"""Child processes that can't outlive this one, and a folder that goes with them."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

# Its input ends when this process does, however that happens. 0 is its own group.
_WARDEN = 'read -r _; rm -rf -- "$1"; kill -s KILL 0'
# A unix socket's path has at most 103 bytes on macOS.
_LONGEST_TEMPORARY_FOLDER = 52


class ProcessGroup:
    """Being a group of their own, the children get no signal from the terminal."""

    def __init__(self) -> None:
        is_short = len(tempfile.gettempdirb()) <= _LONGEST_TEMPORARY_FOLDER
        self.folder = Path(tempfile.mkdtemp(prefix="seedcrawl-", dir=None if is_short else "/tmp"))
        self._children: list[subprocess.Popen[bytes]] = []
        self._warden = subprocess.Popen(
            ["/bin/sh", "-c", _WARDEN, "seedcrawl-warden", self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            child.kill()
            child.wait()
        self._warden.communicate()

    def start(self, command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        self._children = [child for child in self._children if child.returncode is None]
        self._children.append(subprocess.Popen(command, process_group=self._warden.pid, **options))
        return self._children[-1]

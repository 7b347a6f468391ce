"""The one error that users see, and how commands report it."""

import errno
import shlex
import shutil
import sqlite3
import sys
from collections.abc import Callable
from pathlib import Path

from seedcrawl.core.terminal import say

DISK_FULL = (
    "the disk is full, or your quota is used up. What was stored is safe. Free some space, then "
    "run the command again."
)
EXTRAS = {
    "js": "scrapy-playwright>=0.0.48,<0.0.49",
    "mcp": "mcp>=2.4,<3",
    "opensearch": "opensearch-py>=3",
    "parquet": "pyarrow>=17",
    "thorough": "trafilatura>=2.4",
}
"""The package that each of the users' extras in pyproject.toml adds."""

_INTERRUPTED = 130
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# SQLite says "disk I/O error" when its shared memory can't grow, and at a quota.
_NO_ROOM_FOR_SQLITE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
_MAYBE_NO_ROOM = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
_LEAST_FREE_BYTES = 64 * 1024


class SeedcrawlError(Exception):
    """An error that the user can put right. The message names the cause and the fix."""


def is_disk_full(error: BaseException, directory: Path | None = None) -> bool:
    """Whether a full disk or quota caused the error.

    Where SQLite's error is vague, the free space in ``directory`` decides.
    """
    if isinstance(error, OSError):
        return error.errno in _NO_ROOM
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_OK)
    if directory and code & 0xFF in _MAYBE_NO_ROOM and code not in _NO_ROOM_FOR_SQLITE:
        return directory.is_dir() and shutil.disk_usage(directory).free < _LEAST_FREE_BYTES
    return code in _NO_ROOM_FOR_SQLITE


def install_command(extra: str) -> str:
    """Returns the pip command that installs one of seedcrawl's extras.

    It names the extra's package, since a "seedcrawl" on PyPI would be somebody else's.
    """
    return f'{shlex.quote(sys.executable)} -m pip install "{EXTRAS[extra]}"'


def exit_code_of(command: Callable[[], object]) -> int:
    """Runs a command and returns its exit code.

    An error that the user can put right is printed as a message, without a traceback.
    """
    try:
        command()
    except SeedcrawlError as error:
        say(f"Error: {error}")
        return 1
    except (OSError, sqlite3.Error) as error:
        if not is_disk_full(error):
            raise
        say(f"Error: Can't write: {DISK_FULL}")
        return 1
    except KeyboardInterrupt:
        say("Interrupted. Nothing is lost: run the same command again to resume.")
        return _INTERRUPTED
    return 0

"""Searching a folder that can't be written to. Even to read, tantivy must write a lock."""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path

from seedcrawl.search.embedded.checksums import SEGMENT_SUFFIXES
from seedcrawl.search.folders import delete, lock_file


def is_writable(folder: Path) -> bool:
    """Whether an index can be kept there, which it can't in another user's."""
    places = (folder.parent.parent, folder.parent, folder, lock_file(folder))
    return all(os.access(place, os.W_OK) for place in places if place.exists())


def borrow(stored: Path, folder: Path) -> None:
    """Start ``folder`` from the stored index, if there is one and nobody is changing it."""
    with suppress(OSError), lock_file(stored).open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        try:
            _copy(stored.absolute(), folder)
        except OSError:
            delete(folder)


def _copy(source: Path, target: Path) -> None:
    """tantivy never changes a segment's files, so links do for those."""
    target.mkdir()
    for file in source.iterdir():
        if file.is_dir():
            _copy(file, target / file.name)
        elif file.suffix in SEGMENT_SUFFIXES:
            (target / file.name).symlink_to(file)
        else:
            shutil.copyfile(file, target / file.name)

"""Where indexes live in a collection's folder, and who may change them."""

import fcntl
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seedcrawl.errors import SeedcrawlError

_INDEXES = "search-index"


def index_folder(directory: Path, name: str) -> Path:
    """Each back end has its own, for its ledger and whatever else it keeps."""
    return directory / _INDEXES / name


def lock_file(folder: Path) -> Path:
    """Beside the folder, so that its holder may delete the folder."""
    return folder.with_name(f"{folder.name}.lock")


@contextmanager
def locked(folder: Path, *, seconds: float | None) -> Iterator[bool]:
    """Whether the index's lock was taken in that time. None waits for as long as it takes."""
    folder.parent.mkdir(exist_ok=True)
    with lock_file(folder).open("ab") as file:
        yield _takes(file.fileno(), seconds)


def vanished(directory: Path) -> SeedcrawlError | None:
    """The error for a collection that went away while it was open, if it did."""
    if directory.exists():
        return None
    return SeedcrawlError(
        f"There is no collection in {directory} any more: the folder was moved or deleted. "
        "Put it back, or open it where it is now."
    )


def drop_indexes(directory: Path) -> None:
    """An index keeps removed text in its files for a time, so forgetting deletes them all."""
    try:
        # A lock without a folder may be that of an index that is just being started.
        found = (*directory.glob(f"{_INDEXES}/*.lock"), *directory.glob(f"{_INDEXES}/*/"))
        for folder in {each.with_name(each.name.removesuffix(".lock")) for each in found}:
            with locked(folder, seconds=None):
                delete(folder)
    except OSError as error:
        raise SeedcrawlError(
            f"The search index still holds forgotten text: {error.strerror}. "
            f"Delete {directory / _INDEXES}."
        ) from error


def delete(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def _takes(descriptor: int, seconds: float | None) -> bool:
    if seconds is None:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        return True
    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.02)
        else:
            return True

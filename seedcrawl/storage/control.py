"""The files by which a crawl is steered from outside, in the collection's ``control`` folder.

They are not in the database, since a crawl holds its lock and a frozen one never lets go.
"""

import fcntl
import hashlib
import io
import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, BinaryIO

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.page import Fetch
from seedcrawl.core.zstd import zstd
from seedcrawl.storage.responses import pack, pack_fetch, unpack, unpack_fetch

FOLDER = "control"
LOG_NAME = "crawl.log"
"""What the runs without a terminal have said. It lies beside the folder."""
_WISH = "wish"
_START = "start.json"
_FAILURE = "failure"
_LIST = "list-"
_RESPONSES = "responses"
_LONGEST_NAME = 50
_SECONDS_OF_A_RESPONSE = 3600


class Wish(StrEnum):
    """What the user wants of a running crawl, other than that it goes on."""

    PAUSE = "pause"
    STOP = "stop"


@dataclass(frozen=True, kw_only=True)
class Order:
    """A change to the queue, which only the process that holds it can make.

    ``retry_ids`` are pages to fetch again, and ``retry_hosts`` are to get a fresh start. Carrying
    an order out twice does no harm, so it is removed only afterwards.
    """

    seeds: list[str] = field(default_factory=list)
    retry_ids: list[int] = field(default_factory=list)
    retry_hosts: list[str] = field(default_factory=list)
    max_pages: int | None = None


def read_wish(directory: Path) -> Wish | None:
    text = _read(directory, _WISH)
    return next((wish for wish in Wish if wish == text), None)


def write_wish(directory: Path, wish: Wish | None) -> None:
    _write(directory, _WISH, wish)


def read_failure(directory: Path) -> str | None:
    """Returns why the last run failed, if it had no terminal to say so."""
    return _read(directory, _FAILURE)


def write_failure(directory: Path, failure: str | None) -> None:
    _write(directory, _FAILURE, failure)


def read_start(directory: Path) -> dict[str, Any] | None:
    """Returns the settings that a crawl without a terminal was first started with."""
    with suppress(ValueError):
        if isinstance(settings := json.loads(_read(directory, _START) or ""), dict):
            return settings
    return None


def write_start(directory: Path, settings: dict[str, Any]) -> None:
    _write(directory, _START, json.dumps(settings, default=str))


def leave_order(directory: Path, order: Order) -> Path:
    """Stores an order for the running crawl or the next. Its file goes once it is carried out."""
    name = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.order"
    _write(directory, name, json.dumps(asdict(order)))
    return directory / FOLDER / name


def order_files(directory: Path) -> list[Path]:
    """Returns the orders that wait, oldest first."""
    return sorted((directory / FOLDER).glob("*.order"))


def waiting_seeds(directory: Path) -> list[str]:
    """Returns the seeds that were accepted, and that no crawl has taken in yet."""
    seeds: list[str] = []
    for file in order_files(directory):
        with suppress(OSError, ValueError):
            seeds += json.loads(file.read_bytes())["seeds"]
    return list(dict.fromkeys(seeds))


def keep_list(directory: Path, name: str, content: BinaryIO) -> None:
    """Stores a copy of a list of URLs, unless the same one waits already."""
    with _draft(directory) as draft:
        # Its URLs may have passwords in them.
        draft.touch(mode=0o600)
        _fill(draft, content)
        with draft.open("rb") as copy:
            digest = hashlib.file_digest(copy, "sha256").hexdigest()[:16]
        if not (file := draft.with_name(f"{_LIST}{digest}-{name[-_LONGEST_NAME:]}")).exists():
            draft.replace(file)


def waiting_lists(directory: Path) -> list[Path]:
    """Returns the copies of the lists that no run has queued to their end."""
    return sorted((directory / FOLDER).glob(f"{_LIST}*"))


def list_name(file: Path) -> str:
    """Returns the name of the file that a waiting list is a copy of."""
    return file.name.split("-", 2)[-1]


def leave_responses(directory: Path, fetches: Iterable[Fetch]) -> None:
    """Stores the responses to seeds' probes, so that the next crawl need not ask again."""
    with _draft(directory) as draft:
        _fill(draft, io.BytesIO(pack(list(map(pack_fetch, fetches)))))
        draft.replace(draft.with_name(_RESPONSES))


def take_responses(directory: Path) -> list[Fetch]:
    """Removes the responses that were left, and returns those that are still fresh."""
    try:
        packed = (directory / FOLDER / _RESPONSES).read_bytes()
    except OSError:
        return []
    _write(directory, _RESPONSES, None)
    with suppress(zstd.ZstdError):
        fetches = map(unpack_fetch, unpack(packed))
        return [it for it in fetches if time.time() - it.fetched_at < _SECONDS_OF_A_RESPONSE]
    return []


def forget_traces(directory: Path, is_forgotten: Callable[[str], bool]) -> None:
    """Drops the waiting seeds that are forgotten, and the log and responses, which may have any."""
    for file in order_files(directory):
        with claimed(file) as order:
            if order and any(map(is_forgotten, order.seeds)):
                left = replace(order, seeds=[url for url in order.seeds if not is_forgotten(url)])
                _write(directory, file.name, json.dumps(asdict(left)))
    write_failure(directory, None)
    _write(directory, _RESPONSES, None)
    (directory / LOG_NAME).unlink(missing_ok=True)


@contextmanager
def sole_use_of(file: Path) -> Iterator[bool]:
    """Says whether the file is there, and this process has it to itself during the block."""
    with ExitStack() as held:
        is_ours = False
        with suppress(FileNotFoundError, BlockingIOError):
            fcntl.flock(held.enter_context(file.open("rb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = file.exists()
        yield is_ours


@contextmanager
def claimed(file: Path) -> Iterator[Order | None]:
    """Gives the order to one process at a time. The others get None, as for a damaged one."""
    try:
        stream = file.open("rb")
    except OSError:
        yield None
        return
    with stream:
        order = None
        with suppress(OSError, ValueError, TypeError):
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            order = Order(**json.load(stream)) if file.exists() else None
        yield order


def _read(directory: Path, name: str) -> str | None:
    try:
        return (directory / FOLDER / name).read_text("utf-8", "replace")
    except OSError:
        return None


def _write(directory: Path, name: str, text: str | None) -> None:
    """Replaces a file in one step that outlasts a power cut. None removes it."""
    file = directory / FOLDER / name
    if text is None:
        with _explaining(file.parent):
            file.unlink(missing_ok=True)
        return
    with _draft(directory) as draft:
        _fill(draft, io.BytesIO(text.encode(errors="replace")))
        draft.replace(file)


def _fill(file: Path, content: BinaryIO) -> None:
    with file.open("wb") as stream:
        shutil.copyfileobj(content, stream)
        stream.flush()
        os.fsync(stream.fileno())


@contextmanager
def _draft(directory: Path) -> Iterator[Path]:
    """Gives a path to write at. What the block does not move from there is removed."""
    draft = directory / FOLDER / f"{uuid.uuid4().hex}.part"
    try:
        with _explaining(draft.parent):
            draft.parent.mkdir(exist_ok=True)
            yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _explaining(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SeedcrawlError(
            f"Can't write to {folder}: {error.strerror}. Check the disk and your rights."
        ) from error

"""Requests that can't be met."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus

from seedcrawl._zstd import zstd
from seedcrawl.errors import SeedcrawlError
from seedcrawl.sources.credentials import without_logins


@dataclass(frozen=True)
class Error:
    """The cause and the fix, in words that may change."""

    error: str


class RefusalError(Exception):
    def __init__(self, message: str, status: int = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(without_logins(message))
        self.status = status


@contextmanager
def refusing_trouble() -> Iterator[None]:
    """What is wrong with the collection or the index is not the request's fault."""
    try:
        yield
    except SeedcrawlError as error:
        raise RefusalError(str(error), HTTPStatus.SERVICE_UNAVAILABLE) from error
    except (sqlite3.DatabaseError, zstd.ZstdError) as error:
        raise RefusalError(
            f"The collection can't be used: {error}. If a command is changing it, try again. "
            "Otherwise seedcrawl check says what is wrong with it.",
            HTTPStatus.SERVICE_UNAVAILABLE,
        ) from error

"""What ``--opensearch URL`` names: a server, a login and an index."""

import os
import re
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from seedcrawl.errors import SeedcrawlError
from seedcrawl.sources.credentials import without_credentials

# The login ends at the last @, so that no part of a password is ever taken for a host.
_URL = re.compile(r"(https?)://(?:(.*)@)?([^@?#\s]+)", re.DOTALL | re.IGNORECASE)
_INDEX_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,199}")


@dataclass(frozen=True, kw_only=True)
class Address:
    """``prefix`` is the path of a server behind a proxy. ``named`` says the user gave the index."""

    scheme: str
    host: str
    port: int
    prefix: str
    index: str
    named: bool
    user: str = field(repr=False)
    password: str = field(repr=False)

    @property
    def server(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}{self.prefix}"

    def __str__(self) -> str:
        return f"{self.server}/{self.index}"


def address_of(url: str, directory: Path) -> Address:
    try:
        if not (found := _URL.fullmatch(url.strip())):
            raise ValueError
        parts = urlsplit(f"{found[1]}://{found[3]}")
        if not (host := parts.hostname):
            raise ValueError
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        # Without a host, what follows a colon may be a password, and so may a query string.
        shown = re.sub(r"(:(?!//|\d+(/|$))|[?#]).*", "…", without_credentials(url), flags=re.DOTALL)
        raise SeedcrawlError(
            f"{shown!r} is not the URL of an OpenSearch. Write http://HOST:9200 or "
            "https://HOST:9200, with /INDEX after it if you want to name the index."
        ) from None
    prefix, _, index = parts.path.rpartition("/")
    if index and not _INDEX_NAME.fullmatch(index):
        raise SeedcrawlError(
            f"{index!r} can't be the name of an index. Use up to 200 lowercase letters, digits, "
            "dots, dashes and underscores, starting with a letter or digit."
        )
    user, _, password = (found[2] or "").partition(":")
    return Address(
        scheme=parts.scheme,
        host=host,
        port=port,
        prefix=quote(prefix, safe="/%", errors="replace"),
        index=index or _default_index(directory),
        named=bool(index),
        user=unquote(user) or os.environ.get("OPENSEARCH_USERNAME", ""),
        password=unquote(password) or os.environ.get("OPENSEARCH_PASSWORD", ""),
    )


def _default_index(directory: Path) -> str:
    name = directory.resolve().name
    words = re.findall("[a-z0-9]+", name.lower()[:100])
    if not name.isascii():
        words.append(blake2b(os.fsencode(name), digest_size=4).hexdigest())
    return "-".join(["seedcrawl", *words])

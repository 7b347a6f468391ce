"""What ``seedcrawl index --opensearch`` does."""

from contextlib import closing
from pathlib import Path

from seedcrawl.collection.collection import Collection
from seedcrawl.errors import SeedcrawlError
from seedcrawl.search.embedded.updating import Updated
from seedcrawl.search.folders import locked
from seedcrawl.search.intake import OnProgress
from seedcrawl.search.opensearch.address import address_of
from seedcrawl.search.opensearch.client import Client
from seedcrawl.search.opensearch.remote import RemoteIndex
from seedcrawl.search.opensearch.updating import cannot_keep_ledger, ledger_folder, prepare, update
from seedcrawl.terminal import say

_MOST_SHARDS = 1024


def index_into(
    directory: Path,
    url: str,
    *,
    shards: int | None = None,
    rebuild: bool = False,
    take_over: bool = False,
    on_progress: OnProgress | None = None,
) -> Updated:
    if shards and shards > _MOST_SHARDS:
        raise SeedcrawlError(f"OpenSearch allows an index {_MOST_SHARDS:,} shards. Ask for fewer.")
    Collection(directory).close()
    address = address_of(url, directory)
    folder = ledger_folder(directory, address)
    with closing(Client(address)) as client:
        index = RemoteIndex(client)
        try:
            with locked(folder, seconds=1) as free:
                if not free:
                    say("Waiting for another process that is updating the index.")
            with locked(folder, seconds=None):
                prepare(directory, index, shards=shards, rebuild=rebuild, take_over=take_over)
                return update(directory, index, on_progress)
        except OSError as error:
            raise cannot_keep_ledger(folder, error) from error

"""Refusing filters that can match nothing, in the words of an export."""

from pathlib import Path

from seedcrawl.collection.collection import Collection
from seedcrawl.exports.choice import Choice, Filters
from seedcrawl.search.contract import Query
from seedcrawl.search.parsing import site_key


def check_filters(directory: Path, query: Query) -> None:
    named = {name: getattr(query, name) for name in ("subtopic", "language", "since", "until")}
    # A search takes a whole URL for its host.
    filters = Filters(**named, site=site_key(query.site) if query.site else None)
    if filters != Filters():
        with Collection(directory) as collection:
            Choice(collection, filters)

"""Chooses a search back end."""

from pathlib import Path

from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.progress import OnStep
from seedcrawl.output.search.contract import Searcher


def open_searcher(
    directory: Path,
    *,
    opensearch: str | None = None,
    ignore_opt_outs: bool = False,
    on_progress: OnStep | None = None,
) -> Searcher:
    """Opens a search of the collection: on its own index, or on the OpenSearch at a URL."""
    if opensearch is not None and ignore_opt_outs:
        raise SeedcrawlError(
            "Pages that opted out of search are never sent to OpenSearch. To find them, search "
            "the collection's own index: leave out --opensearch."
        )
    if opensearch is not None:
        from seedcrawl.output.search.opensearch.searcher import OpenSearchSearcher

        return OpenSearchSearcher(directory, opensearch, on_progress)
    from seedcrawl.output.search.embedded.searcher import EmbeddedSearcher

    return EmbeddedSearcher(directory, on_progress, ignore_opt_outs=ignore_opt_outs)

"""The thorough extractor, trafilatura."""

from importlib.util import find_spec

from seedcrawl.errors import SeedcrawlError


def check_thorough_extractor() -> None:
    if find_spec("trafilatura") is None:
        raise SeedcrawlError(
            'SEEDCRAWL_EXTRACTOR is "thorough", which needs trafilatura. In your clone of '
            'seedcrawl, run: pip install ".[thorough]"'
        )

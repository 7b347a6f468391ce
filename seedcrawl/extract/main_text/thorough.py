"""A second opinion on the main text, from trafilatura. A sandbox bounds its time."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from seedcrawl.core.config.catalogue import ReadLimits
from seedcrawl.core.errors import SeedcrawlError, install_command
from seedcrawl.extract.main_text.blocks import Block
from seedcrawl.extract.main_text.groups import Floats
from seedcrawl.extract.sandbox_child import MEGABYTE, limited

_SHARE_OF_SECONDS = 0.1
_MEMORY = 128 * MEGABYTE
_PIECE = 24
_MOST_COMPARED = 500_000_000
# Trafilatura often misses replies and entries, so leaving a block out counts for little.
_ODDS_IF_FOUND = 1.6
_ODDS_IF_MISSED = 0.8


def check_thorough_extractor() -> None:
    """Raises an error that says what to install if trafilatura is missing."""
    if find_spec("trafilatura") is None:
        raise SeedcrawlError(
            'SEEDCRAWL_EXTRACTOR is "thorough", which needs trafilatura. '
            f"Run: {install_command('thorough')}"
        )


def thorough_text(markup: bytes, limits: ReadLimits) -> str | None:
    """Returns the main text as trafilatura finds it, if it does. ``markup`` is in UTF-8."""
    from trafilatura import extract

    with limited(seconds=limits.max_seconds * _SHARE_OF_SECONDS, memory=_MEMORY):
        try:
            text = extract(markup.decode(errors="replace"), include_comments=False, fast=True)
        except Exception:  # The page does without a second opinion, whatever went wrong.
            return None
    return text and text[: limits.max_text]


def with_second_opinion(scores: Floats, blocks: Sequence[Block], opinion: str) -> Floats:
    """Raises the odds of the blocks that start or end as a part of ``opinion`` does."""
    if len(blocks) * len(opinion) > _MOST_COMPARED:
        return scores
    found = "".join(opinion.split())
    texts = ("".join(block.text.split()) for block in blocks)
    is_found = [text[:_PIECE] in found or text[-_PIECE:] in found for text in texts]
    raised = scores * np.where(is_found, _ODDS_IF_FOUND, _ODDS_IF_MISSED)
    return raised / (raised + 1 - scores)

"""Reaching Redis for upkeep, at no cost to a collection that has its own frontier."""

from __future__ import annotations

import argparse
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from seedcrawl.collection.collection import Collection
    from seedcrawl.fleet.amending import Amendments


def amending(
    args: argparse.Namespace, collection: Collection, *, dry_run: bool = False
) -> AbstractContextManager[Amendments | None]:
    from seedcrawl.collection.status import is_shared

    if not is_shared(collection):
        return nullcontext()
    from seedcrawl.cli.sharing import amendments_to

    return amendments_to(args, collection, dry_run=dry_run)

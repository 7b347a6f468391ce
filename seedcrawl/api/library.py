"""A folder of collections."""

import os
from pathlib import Path

from seedcrawl.storage.database import FILE_NAME


def is_collection(directory: Path) -> bool:
    return os.access(directory / FILE_NAME, os.F_OK)


def collections_in(folder: Path) -> dict[str, Path]:
    """Returns the folders in one that hold a collection, by name."""
    return {each.name: each for each in sorted(folder.glob("[!.]*")) if is_collection(each)}

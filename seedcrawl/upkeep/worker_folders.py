"""The workers' own folders in a collection, which have their notes and may have pages."""

from pathlib import Path

from seedcrawl.collection.collection import Collection


def worker_folders(directory: Path) -> list[Path]:
    return sorted(filter(Collection.exists, directory.glob("workers/*/")))


def is_worker_folder(folder: Path, directory: Path) -> bool:
    return folder.parent == directory / "workers"

"""Which collection may change an index.

An index is a collection's if its label names that folder, at a position that the folder gave it.
So a namesake on another machine, a copy and a restored backup are each told from the owner.
"""

import os
from pathlib import Path

from seedcrawl.search.folders import index_folder
from seedcrawl.search.opensearch.remote import Label


class Claims:
    """They lie beside the ledgers, and so outlast ``forget``, which deletes those."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.folder = os.fsencode(directory.resolve()).decode(errors="replace")

    def owns(self, label: Label) -> bool:
        try:
            positions = self._file(label).read_text(errors="replace").split()
        except (FileNotFoundError, PermissionError):
            return False
        return label.folder == self.folder and label.position in positions

    def stake(self, label: Label, *earlier: Label) -> None:
        """Call before the index gets the label. After a crash, it has either that or the last."""
        file = self._file(label)
        with (draft := file.with_suffix(".draft")).open("w") as opened:
            opened.write("".join(f"{each.position}\n" for each in (*earlier, label)))
            opened.flush()
            os.fsync(opened.fileno())
        draft.replace(file)

    def give_up(self, label: Label) -> None:
        self._file(label).unlink(missing_ok=True)

    def _file(self, label: Label) -> Path:
        # The id comes from the server, so it must not be able to name a path.
        name = "".join(filter(str.isalnum, label.id))[:32]
        return index_folder(self._directory, f"opensearch-{name}.claim")

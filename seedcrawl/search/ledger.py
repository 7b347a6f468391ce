"""What an index knows of its collection: the pages read, their links, and what is still owed."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from importlib.resources import files
from pathlib import Path
from typing import Any

FILE_NAME = "ledger.sqlite3"

_MOST_SITES = 100
# The page, and every URL that stands for it. UNION ends a ring of redirects.
_ANCHORS = """
WITH RECURSIVE names (id) AS (
    SELECT ?1 UNION SELECT pages.id FROM names JOIN pages ON alias = names.id
)
SELECT site, text FROM names CROSS JOIN anchors ON target = names.id
WHERE source IS NOT (SELECT number FROM pages WHERE id = ?1)
GROUP BY site, text ORDER BY site, text = '', count(*) DESC, text
"""


class Ledger:
    """Only the holder of the index's lock opens it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.db = sqlite3.connect(folder / FILE_NAME, isolation_level=None)
        try:
            self.db.executescript("PRAGMA cache_size = -32000; PRAGMA temp_store = FILE;")
            if not self.db.execute("SELECT 1 FROM sqlite_schema").fetchone():
                schema = files(__package__).joinpath("ledger.sql").read_text(encoding="utf-8")
                self.db.executescript(f"BEGIN; {schema} COMMIT;")
        except BaseException:
            self.db.close()
            raise

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN")
        with self.db:
            yield

    def recall(self, key: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM state WHERE key = ?", (key,)).fetchone()
        return default if row is None else json.loads(row[0])

    def remember(self, key: str, value: object) -> None:
        if self.recall(key) != value:
            self.db.execute("REPLACE INTO state VALUES (?, ?)", (key, json.dumps(value)))

    def count(self, table: str) -> int:
        return int(self.db.execute(f"SELECT count(*) FROM {table}").fetchone()[0])

    def anchors(self, page_id: int) -> dict[int, str]:
        """What each linking site most often calls the page, if anything, by the site's digest."""
        by_site: dict[int, str] = {}
        for site, text in self.db.execute(_ANCHORS, (page_id,)):
            by_site.setdefault(site, text)
            if len(by_site) == _MOST_SITES:
                break
        return by_site

    def duplicates(self, page_id: int) -> int:
        query = "SELECT count(*) FROM pages WHERE alias = ? AND duplicate"
        return int(self.db.execute(query, (page_id,)).fetchone()[0])

    def level(self, page_id: int) -> int:
        row = self.db.execute("SELECT level FROM levels WHERE id = ?", (page_id,)).fetchone()
        return int(row[0]) if row else 0


def digest_of(*values: object) -> int:
    hashed = blake2b(digest_size=8)
    for value in values:
        hashed.update(f"{value}\0".encode(errors="replace"))
    return int.from_bytes(hashed.digest(), signed=True)

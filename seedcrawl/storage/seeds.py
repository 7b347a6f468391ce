"""The seeds that were chosen, and what probing the picks found."""

import json
import sqlite3
import time
from dataclasses import astuple, dataclass
from enum import StrEnum
from typing import Any

from seedcrawl.core.urls import url_id
from seedcrawl.seeds.seed import Seed

_PROBE_LIFETIME = 7 * 24 * 3600
SEED_COLUMNS = "url, subtopics, score, why, shared_as, post, posted_by, posted_at, shared_by"
_PROBE_COLUMNS = "url, verdict, target, reason, relevance"
_SEEDS = f"SELECT {SEED_COLUMNS} FROM seeds"


class Verdict(StrEnum):
    """What a probe found. An unresolved link may be alive: it was forbidden, or unclear."""

    ALIVE = "alive"
    DEAD = "dead"
    NO_SERVER = "unreachable"
    UNUSABLE = "unusable"
    UNRESOLVED = "unresolved"


@dataclass(frozen=True, slots=True)
class Probe:
    """The result of trying a link before it becomes a seed. ``target`` is where it led.

    ``relevance`` is that of the page, if a model could judge it.
    """

    url: str
    verdict: Verdict
    target: str
    reason: str = ""
    relevance: float | None = None


class SeedStore:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, seed: Seed, batch: str) -> bool:
        """Stores a seed. Returns False if the batch has it already."""
        return bool(
            self._db.execute(
                f"INSERT OR IGNORE INTO seeds (id, batch, {SEED_COLUMNS}) VALUES (?{', ?' * 10})",
                (
                    *(url_id(seed.url), batch, seed.url, json.dumps(seed.subtopics)),
                    *(seed.score, seed.why, seed.shared_as),
                    *(seed.post, seed.posted_by, seed.posted_at, seed.shared_by),
                ),
            ).rowcount
        )

    def get(self, seed_id: int | None) -> Seed | None:
        row = self._db.execute(f"{_SEEDS} WHERE id = ? ORDER BY seq", (seed_id,)).fetchone()
        return None if row is None else _seed(row)

    def all(self) -> list[Seed]:
        firsts = "SELECT min(seq) FROM seeds GROUP BY id"
        return list(map(_seed, self._db.execute(f"{_SEEDS} WHERE seq IN ({firsts}) ORDER BY seq")))

    def of_batch(self, batch: str) -> list[Seed]:
        rows = self._db.execute(f"{_SEEDS} WHERE batch = ? ORDER BY seq", (batch,))
        return list(map(_seed, rows))

    def batches(self) -> list[str]:
        return [batch for (batch,) in self._db.execute("SELECT DISTINCT batch FROM seeds")]

    def latest(self, count: int) -> list[tuple[Seed, str]]:
        """Returns the last seeds that were added, each with its batch, oldest first."""
        query = f"SELECT {SEED_COLUMNS}, batch FROM seeds ORDER BY seq DESC"
        rows = self._db.execute(f"{query} LIMIT ?", (count,)).fetchall()
        return [(_seed(row[:-1]), row[-1]) for row in reversed(rows)]

    def count(self) -> int:
        return int(self._db.execute("SELECT count(DISTINCT id) FROM seeds").fetchone()[0])

    def put_probe(self, probe: Probe) -> None:
        self._db.execute(
            f"REPLACE INTO probes (id, {_PROBE_COLUMNS}, checked_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (url_id(probe.url), *astuple(probe), time.time()),
        )

    def forget_probes(self) -> None:
        self._db.execute("DELETE FROM probes")

    def probe(self, url: str, *, since: float = 0.0) -> Probe | None:
        row = self._db.execute(
            f"SELECT {_PROBE_COLUMNS} FROM probes WHERE id = ? AND checked_at >= ?",
            (url_id(url), since),
        ).fetchone()
        return None if row is None else Probe(row[0], Verdict(row[1]), *row[2:])

    def cached_probe(self, url: str) -> Probe | None:
        """Returns a recent and clear answer, which makes another request needless."""
        probe = self.probe(url, since=time.time() - _PROBE_LIFETIME)
        # These may have been down to that run's network or settings.
        doubtful = (Verdict.NO_SERVER, Verdict.UNRESOLVED)
        return None if probe is None or probe.verdict in doubtful else probe


def _seed(row: tuple[Any, ...]) -> Seed:
    fields = dict(zip(SEED_COLUMNS.split(", "), row, strict=True))
    fields["subtopics"] = tuple(json.loads(fields["subtopics"]))
    return Seed(**fields)

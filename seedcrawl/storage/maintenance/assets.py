"""What forgetting, merging and repairing do to assets. The caller owns the transaction."""

import sqlite3
from collections.abc import Callable, Iterator, Set

from seedcrawl.core.jobs import Kind
from seedcrawl.core.urls import url_id
from seedcrawl.storage.assets import AssetState, AssetStore, first_sight, unpack_needs
from seedcrawl.storage.maintenance.check import UNREADABLE, Findings, Flaw
from seedcrawl.storage.maintenance.removal import GIVEN, listed
from seedcrawl.storage.responses import unpack_fetch

_COLUMNS = "id, url, host, is_frame, state, reason, hops, fetched_at, needs, response"
_JOIN_ASSET = f"""
INSERT INTO assets (fetch, {_COLUMNS})
VALUES ((SELECT seq FROM fetches WHERE page = ? AND fetched_at = ?){", ?" * 10})
ON CONFLICT DO UPDATE SET state = excluded.state, reason = NULL, worker = NULL,
    fetched_at = excluded.fetched_at, needs = excluded.needs, response = excluded.response
WHERE excluded.fetched_at > coalesce(fetched_at, 0)
"""


def unneeded_assets(db: sqlite3.Connection, removed: Set[int]) -> set[int]:
    """Returns the assets among these URLs, and those that no page needs once they are gone."""
    assets = {asset_id for (asset_id,) in db.execute("SELECT id FROM assets")}
    store, needed = AssetStore(db), set(removed)
    query = f"SELECT needs FROM asset_lists JOIN fetches ON seq = fetch WHERE page NOT IN {GIVEN}"
    for (packed,) in db.execute(query, listed(removed)) if assets else ():
        for _ in store.walk(unpack_needs(packed), first_sight(needed)):
            pass
    return assets - (needed - removed)


def count_stored(db: sqlite3.Connection, ids: Set[int]) -> int:
    query = f"SELECT count(*) FROM assets WHERE id IN {GIVEN} AND state = {AssetState.STORED}"
    return int(db.execute(query, listed(ids)).fetchone()[0])


def remove_assets(db: sqlite3.Connection, ids: Set[int]) -> None:
    """Removes the assets, and the jobs for any that a stopped run left, which it makes again."""
    db.execute(f"DELETE FROM assets WHERE id IN {GIVEN}", listed(ids))
    db.execute(f"DELETE FROM jobs WHERE kind = {Kind.ASSET}")


def join_assets(theirs: sqlite3.Connection, ours: sqlite3.Connection) -> None:
    """Copies the assets, once the pages are copied. Of two responses the newer stays."""
    ours.executemany(
        _JOIN_ASSET,
        theirs.execute(
            f"""SELECT (SELECT page FROM fetches WHERE seq = fetch),
                (SELECT fetched_at FROM fetches WHERE seq = fetch), {_COLUMNS} FROM assets"""
        ),
    )


def remove_responses(db: sqlite3.Connection, is_unwanted: Callable[[str, float], bool]) -> bool:
    """Removes assets and robots.txt files by their URL and time, and the assets left unneeded.

    Returns whether it removed any response.
    """
    rows = db.execute("SELECT id, url, fetched_at FROM assets WHERE fetched_at")
    ids = unneeded_assets(db, {key for key, url, at in rows if is_unwanted(url, at)})
    stored = count_stored(db, ids)
    remove_assets(db, ids)
    files = db.execute("SELECT url, fetched_at FROM robots_files")
    urls = [url for url, at in files if is_unwanted(url, at)]
    db.execute(f"DELETE FROM robots_files WHERE url IN {GIVEN}", listed(urls))
    return bool(stored or urls)


def check_assets(db: sqlite3.Connection, findings: Findings) -> None:
    for _, _, problem in _damaged(db):
        findings.add(Flaw.ASSETS, problem)


def mend_assets(db: sqlite3.Connection) -> None:
    """Removes what is damaged, for the next run to fetch again."""
    if damaged := list(_damaged(db)):
        for table, rowid, _ in damaged:
            db.execute(f"DELETE FROM {table} WHERE rowid = ?", (rowid,))
        list_assets_again(db)


def list_assets_again(db: sqlite3.Connection) -> None:
    """Has the next run look at what each page needs, since some of it may be lost."""
    db.execute("UPDATE asset_lists SET allowance = NULL, is_cut = 0")


def _damaged(db: sqlite3.Connection) -> Iterator[tuple[str, int, str]]:
    """Yields the table and rowid of each row that is at fault, with its fault."""
    tables: dict[str, tuple[str, Callable[..., object]]] = {
        "assets": ("url, id, url, state, needs, response", _read_asset),
        "asset_lists": (
            "'a list of assets', needs, fetch IN (SELECT seq FROM fetches)",
            _read_list,
        ),
        "robots_files": ("url, response", unpack_fetch),
    }
    for table, (columns, read) in tables.items():
        # For a reader of format 3, each is an empty view, which has no rowids.
        has_rows = db.execute(f"SELECT 1 FROM {table}").fetchone()
        query = f"SELECT rowid, {columns} FROM {table}"
        for rowid, name, *values in db.execute(query) if has_rows else ():
            try:
                read(*values)
            except (KeyError, *UNREADABLE) as error:
                yield table, rowid, f"{name}: {error}"


def _read_asset(asset_id: int, url: str, state: int, needs: bytes | None, response: bytes) -> None:
    if url_id(url) != asset_id:
        raise ValueError("its id is that of another URL")
    if AssetState(state) is AssetState.STORED:
        unpack_fetch(response)
    if needs:
        unpack_needs(needs)


def _read_list(needs: bytes, has_fetch: bool) -> None:
    if not has_fetch:
        raise ValueError("it has no page")
    unpack_needs(needs)

"""Opens a collection's SQLite database, upgrades its format, and keeps its commits short."""

import os
import re
import shlex
import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

from seedcrawl.core.errors import DISK_FULL, SeedcrawlError, is_disk_full
from seedcrawl.storage.counts import RECOUNTS
from seedcrawl.storage.signatures import sign_normalised_texts

FORMAT_VERSION = 4
OLDEST_FORMAT = 3
FILE_NAME = "collection.sqlite3"
DAMAGED_FILES = "damaged-*.sqlite3"
APPLICATION_ID = int.from_bytes(b"SEED")

_BAD_CONTENT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_BAD_SECTOR = (sqlite3.SQLITE_IOERR_READ, sqlite3.SQLITE_IOERR_CORRUPTFS)
_BUSY_SECONDS = 30
# A block that changes many times is copied once for each log, but a restart reads the log whole.
_LOG_BYTES = 128 * 1024 * 1024
# A power cut may undo what came after the last checkpoint. A reader may keep a log from ending.
_MOST_SECONDS_PER_CHECKPOINT = 30
_FEWEST_SECONDS_PER_CHECKPOINT = 1
_WRITER_PRAGMAS = f"""PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000;
    PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {_LOG_BYTES};
    PRAGMA temp_store = MEMORY;"""


class DamagedError(SeedcrawlError):
    """The file can't be opened as a collection, though a salvage may find one in it."""


def connect(directory: Path, *, writable: bool) -> sqlite3.Connection:
    """Opens the database. For a writer, which holds the lock, it is created or upgraded first."""
    path = (directory / FILE_NAME).absolute()
    if writable:
        options = "mode=rwc"
    elif os.access(directory, os.W_OK) or Path(f"{path}-wal").exists():
        options = "mode=ro"
    else:
        # Reading in WAL mode creates files, which a read-only folder does not allow.
        options = "immutable=1"
    try:
        if writable and not path.exists():
            _create(path)
        db = sqlite3.connect(
            f"{path.as_uri()}?{options}", uri=True, isolation_level=None, timeout=_BUSY_SECONDS
        )
        try:
            if (version := _checked_format(db, directory)) < FORMAT_VERSION:
                upgrade(db, version) if writable else _present_as_current(db)
            if writable:
                db.executescript(_WRITER_PRAGMAS)
        except BaseException:
            db.close()
            raise
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise _open_error(directory, error) from error
    return db


def schema() -> str:
    """Returns the SQL that creates the tables of a new collection."""
    return "".join(map(sql_script, ("pages", "frontier", "freshness", "refresh")))


def upgrade(db: sqlite3.Connection, version: int) -> None:
    """Brings an earlier format up to date in one transaction, so a crash leaves it whole."""
    try:
        db.executescript(f"BEGIN IMMEDIATE; {_steps(version)}")
        sign_normalised_texts(db)
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        db.commit()
    except sqlite3.OperationalError:
        db.rollback()
        # Workers that share a collection start together, and another may have been first.
        if db.execute("PRAGMA user_version").fetchone() != (FORMAT_VERSION,):
            raise


def fill_in(db: sqlite3.Connection, version: int) -> None:
    """Does what an upgrade does to the rows, for those that were copied into today's tables."""
    for statement in _statements(_steps(version)):
        if not statement.startswith(("CREATE", "ALTER", "DROP")):
            db.execute(statement)


def columns_added(table: str, since: int) -> int:
    """Returns how many columns the table has gained after that format."""
    return _steps(since).count(f"ALTER TABLE {table} ADD COLUMN")


def _present_as_current(db: sqlite3.Connection) -> None:
    """Lets a reader query an earlier format without changing its file.

    Formats only add tables and columns, so temporary views can stand in for what is missing.
    """
    with closing(sqlite3.connect(":memory:")) as current:
        current.executescript(schema())
        for (view,) in current.execute("SELECT sql FROM sqlite_schema WHERE type = 'view'"):
            db.execute(view.replace("CREATE VIEW", "CREATE TEMP VIEW", 1))
        for (table,) in current.execute("SELECT name FROM sqlite_schema WHERE type = 'table'"):
            wanted, found = _defaults(current, table), _defaults(db, table)
            if table in RECOUNTS and not found:
                db.execute(f"CREATE TEMP VIEW {table} AS {RECOUNTS[table]}")
            elif wanted.keys() - found.keys():
                columns = (
                    name if name in found else f"{default or 'NULL'} AS {name}"
                    for name, default in wanted.items()
                )
                source = f"FROM main.{table}" if found else "WHERE FALSE"
                db.execute(f"CREATE TEMP VIEW {table} AS SELECT {', '.join(columns)} {source}")


def _defaults(db: sqlite3.Connection, table: str) -> dict[str, str | None]:
    return dict(db.execute("SELECT name, dflt_value FROM pragma_table_xinfo(?)", (table,)))


def _steps(version: int) -> str:
    later = range(version + 1, FORMAT_VERSION + 1)
    return "".join(sql_script(f"to_format_{step}") for step in later)


def _statements(script: str) -> Iterator[str]:
    statement = ""
    for line in re.sub(r"(?m)^--.*", "", script).splitlines(keepends=True):
        if sqlite3.complete_statement(statement := statement + line):
            yield statement.strip()
            statement = ""


def sql_script(name: str) -> str:
    """Returns the text of a file in the folder ``sql``."""
    return files(__package__).joinpath("sql", f"{name}.sql").read_text(encoding="utf-8")


def is_damage(error: Exception) -> bool:
    """Returns whether the fault is in the file, and not a full disk, a lock or a permission."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
    return code in _BAD_SECTOR or code & 0xFF in _BAD_CONTENT


def refuse_unknown_format(directory: Path, version: int) -> None:
    """Raises if the format is newer or older than this version reads."""
    if version > FORMAT_VERSION:
        raise SeedcrawlError(
            f"The collection in {directory} has format {version}, and this seedcrawl reads up to "
            f"format {FORMAT_VERSION}. Upgrade seedcrawl to open it."
        )
    if 0 < version < OLDEST_FORMAT:
        raise SeedcrawlError(
            f"The collection in {directory} has format {version}, which is from before the first "
            f"release. This seedcrawl reads format {OLDEST_FORMAT} and later. Export its pages "
            "with the version that made it, or crawl again into a new folder."
        )


def _open_error(directory: Path, error: Exception) -> SeedcrawlError:
    problem = f"Can't open {directory / FILE_NAME}"
    if is_disk_full(error, directory):
        return SeedcrawlError(f"{problem}: {DISK_FULL}")
    if is_damage(error):
        return DamagedError(f"{problem}: {error}. {_salvage_hint(directory)}")
    return SeedcrawlError(
        f"{problem}: {error}. Check that you may use the folder, and that it is on a local disk."
    )


def _salvage_hint(directory: Path) -> str:
    command = f"seedcrawl check {shlex.quote(str(directory))} --repair"
    return f"To save what can still be read, run: {command}"


def _create(path: Path) -> None:
    """Builds the file beside its place, so that a crash never leaves half a collection."""
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft, isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = OFF")
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        db.executescript(f"BEGIN; {schema()} COMMIT; PRAGMA journal_mode = WAL;")
    draft.replace(path)


def _checked_format(db: sqlite3.Connection, directory: Path) -> int:
    [(application_id,)] = db.execute("PRAGMA application_id")
    [(version,)] = db.execute("PRAGMA user_version")
    if application_id != APPLICATION_ID or version < 1:
        raise DamagedError(
            f"{directory / FILE_NAME} is not a seedcrawl collection. Use another folder. If it "
            f"was one, it is damaged. {_salvage_hint(directory)}"
        )
    refuse_unknown_format(directory, version)
    return int(version)


class Writer:
    """Runs transactions, and moves the log into the database on another thread.

    A commit only appends to the log. The wait for the disk is in the checkpoint.
    """

    def __init__(self, db: sqlite3.Connection, directory: Path) -> None:
        self._db = db
        self._path = (directory / FILE_NAME).absolute()
        self._log = Path(f"{self._path}-wal")
        self._checkpointed_at = time.monotonic()
        self._is_left_open = False
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="checkpoint")
        self._checkpoint: Future[None] | None = None

    @contextmanager
    def transaction(self, *, commit: bool = True) -> Iterator[None]:
        """Without ``commit`` it stays open, and shares the fate of the next one."""
        if not (self._is_left_open and self._db.in_transaction):
            self._db.execute("BEGIN IMMEDIATE")
        self._is_left_open = False
        try:
            yield
            if commit:
                self._db.execute("COMMIT")
            self._is_left_open = not commit
        finally:
            if self._db.in_transaction and not self._is_left_open:
                self._db.execute("ROLLBACK")
        if commit:
            self._after_commit()

    def close(self) -> None:
        self._thread.shutdown()

    def _after_commit(self) -> None:
        if self._checkpoint is None and self._is_checkpoint_due():
            self._checkpoint = self._thread.submit(self._copy_log)
        elif self._checkpoint is not None and self._checkpoint.done():
            finished, self._checkpoint = self._checkpoint, None
            finished.result()
            # The log starts over only once all of it is copied, so copy the last few commits.
            self._db.execute("PRAGMA wal_checkpoint(PASSIVE)")
            self._checkpointed_at = time.monotonic()

    def _is_checkpoint_due(self) -> bool:
        seconds = time.monotonic() - self._checkpointed_at
        if seconds < _FEWEST_SECONDS_PER_CHECKPOINT:
            return False
        # The file is cut back to this size when the log starts over.
        is_full = self._log.exists() and self._log.stat().st_size > _LOG_BYTES
        return is_full or seconds > _MOST_SECONDS_PER_CHECKPOINT

    def _copy_log(self) -> None:
        with closing(sqlite3.connect(self._path, isolation_level=None)) as db:
            db.execute("PRAGMA wal_checkpoint(PASSIVE)")

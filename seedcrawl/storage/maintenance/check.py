"""Compares a collection's pages with its frontier, its counters and all else derived from them."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from enum import Enum

from seedcrawl.analysis.dispersion import Dispersion
from seedcrawl.core.jobs import JobState, Kind
from seedcrawl.core.page import JUDGED, Status
from seedcrawl.core.urls import host_of, url_id
from seedcrawl.core.words import word_hashes
from seedcrawl.core.zstd import zstd
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.counts import RECOUNTS
from seedcrawl.storage.database import FORMAT_VERSION, is_damage, schema
from seedcrawl.storage.figures import PLACES_SPENT, current_dispersion, dispersion_snapshot
from seedcrawl.storage.signatures import check_signature
from seedcrawl.storage.status import is_shared

_EXAMPLES = 5
_INDEX_FAULTS = ("missing from index", "wrong # of entries in index")


class Flaw(Enum):
    """A kind of damage. Its name in lower case is what ``check --json`` prints."""

    DATABASE = "SQLite finds the database damaged"
    INDEXES = "indexes or triggers are missing, or disagree with their tables"
    PAGES = "pages can't be read, or don't match their URL or their fetch"
    FETCHES = "earlier fetches can't be read, or belong to no page"
    ASSETS = "assets, their lists or robots.txt files can't be read, or belong to no page"
    VISITS = "visits, hints or planned revisits belong to no page"
    DUPLICATES = "duplicates don't point at a kept page"
    SIGNATURES = "signatures or bands don't match the kept pages"
    JOBS = "queue entries don't match their URL, or have no host"
    LOST_PAGES = "URLs count as done, but have no page"
    UNFINISHED_PAGES = "pages are stored, but their URLs don't count as done"
    COUNTERS = "counters disagree with the rows"
    DISPERSION = "the dispersion is not that of the kept pages"
    STRATEGY = "what a strategy has learnt can't be read"
    WORKER_PAGES = "pages were left in workers' folders, and are not in the collection yet"
    FORGOTTEN_TEXT = "a forget was cut short, so removed text may still be in the files"


class Findings:
    """The flaws that a check found. ``rows`` holds the keys of the rows that a repair needs."""

    def __init__(self) -> None:
        self.counts: Counter[Flaw] = Counter()
        self.examples: defaultdict[Flaw, list[str]] = defaultdict(list)
        self.rows: defaultdict[Flaw, set[int]] = defaultdict(set)
        self.pages = 0

    def __bool__(self) -> bool:
        return bool(self.counts)

    def add(self, flaw: Flaw, example: str, row: int | None = None) -> None:
        self.counts[flaw] += 1
        if self.counts[flaw] <= _EXAMPLES:
            self.examples[flaw].append(example)
        if row is not None:
            self.rows[flaw].add(row)


UNREADABLE = (zstd.ZstdError, ValueError, TypeError, AttributeError, IndexError)
"""What reading a damaged row may raise, since its columns can hold values of any type."""

ZEROED = bytes(1024)
"""No text holds this, and no compressed value ends in it, unless a block of the file was wiped."""

NOTES_ON_PAGES = ("visits", "hints", "revisits", "replacements")

_PAGES = """
SELECT p.id, p.url, status, subtopics, title, reason, author, description, genre, extra,
    unread_prose, p.fetch, f.page, request_headers, headers, text, links, body, markdown, lines
FROM pages AS p LEFT JOIN fetches AS f ON f.seq = p.fetch
LEFT JOIN readings AS r ON r.fetch = p.fetch ORDER BY p.seq
"""


def is_json(value: object) -> bool:
    try:
        json.loads(str(value))
    except ValueError:
        return False
    return True


def stranded_duplicates(collection: Collection) -> list[tuple[int, str]]:
    """Returns the ids and URLs of duplicates without a kept original, in stored order.

    In a shared crawl, an original that is missing may be in another collection.
    """
    return collection.db.execute(
        """SELECT copy.id, copy.url FROM pages AS copy
           LEFT JOIN pages AS original ON original.id = copy.duplicate_of
           WHERE copy.status = 'duplicate' AND coalesce(original.status != 'kept', NOT ?)
           ORDER BY copy.seq""",
        (is_shared(collection),),
    ).fetchall()


def check_structure(db: sqlite3.Connection, findings: Findings) -> None:
    """Checks the file itself: its b-trees, its schema and its text values."""
    try:
        _check_trees(db, findings)
        if not findings:
            _check_texts(db, findings)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if not is_damage(error):
            raise
        findings.add(Flaw.DATABASE, str(error))


def missing_parts(db: sqlite3.Connection) -> list[tuple[str, str, str]]:
    """Returns the type, name and SQL of each table, index and trigger that is missing."""
    if db.execute("PRAGMA user_version").fetchone() != (FORMAT_VERSION,):
        return []
    names = {name for (name,) in db.execute("SELECT name FROM sqlite_schema")}
    with closing(sqlite3.connect(":memory:")) as new:
        new.executescript(schema())
        parts = new.execute("SELECT type, name, sql FROM sqlite_schema WHERE sql IS NOT NULL")
        return [part for part in parts if part[1] not in names]


def _check_texts(db: sqlite3.Connection, findings: Findings) -> None:
    """Looks for long values whose last block was wiped, which SQLite does not notice."""
    for table, column in db.execute(
        """SELECT t.name, c.name
           FROM main.sqlite_schema AS t, pragma_table_info(t.name, 'main') AS c
           WHERE t.type = 'table' AND c.type = 'TEXT'"""
    ).fetchall():
        query = f'SELECT 1 FROM main."{table}" WHERE instr(CAST("{column}" AS BLOB), ?) LIMIT 1'
        if db.execute(query, (ZEROED,)).fetchone():
            findings.add(Flaw.DATABASE, f"a wiped value in {table}.{column}")
    for key, value in db.execute("SELECT key, value FROM meta"):
        if not is_json(value):
            findings.add(Flaw.DATABASE, f"the note {key!r} can't be read")


def _check_trees(db: sqlite3.Connection, findings: Findings) -> None:
    for (message,) in db.execute("PRAGMA main.integrity_check"):
        if any(fault in message for fault in _INDEX_FAULTS):
            findings.add(Flaw.INDEXES, message)
        elif message != "ok":
            findings.add(Flaw.DATABASE, " ".join(message.splitlines()[:2]))
    for kind, name, _ in missing_parts(db):
        findings.add(Flaw.DATABASE if kind == "table" else Flaw.INDEXES, f"no {kind} {name}")


def strategy_snapshots(db: sqlite3.Connection) -> list[str]:
    """Returns the names under which strategies have saved what they learnt."""
    return [name for (name,) in db.execute("SELECT name FROM snapshots WHERE name != 'dispersion'")]


class PageCheck:
    """Checks every page and what is derived from it, in one pass that holds a page at a time."""

    def __init__(self, collection: Collection, findings: Findings) -> None:
        self._collection = collection
        self._db = collection.db
        self._findings = findings
        self._dispersion = Dispersion()
        self._bands = 0

    def run(self, on_progress: Callable[[int, int], None]) -> None:
        [(total,)] = self._db.execute("SELECT count(*) FROM pages")
        pages = self._db.cursor()
        pages.row_factory = sqlite3.Row
        for page in pages.execute(_PAGES):
            self._check_page(page)
            self._findings.pages += 1
            on_progress(self._findings.pages, total)
        check_other_fetches(self._db, self._findings)
        self._check_visits()
        self._check_duplicates()
        self._check_stray_signatures()
        # Without a page's text, there is no telling what its share should be.
        if not self._findings.counts[Flaw.PAGES]:
            self._check_dispersion()

    def _check_page(self, page: sqlite3.Row) -> None:
        try:
            text = _text_of(page)
        except UNREADABLE as error:
            self._findings.add(Flaw.PAGES, f"{page['url']}: {error}", page["id"])
            return
        if page["status"] == Status.KEPT:
            self._check_signature(page["id"], page["url"], text, page["unread_prose"])

    def _check_signature(self, page_id: int, url: str, text: str, unread_prose: int) -> None:
        self._dispersion.add(word_hashes(text))
        is_sound, bands = check_signature(self._db, page_id, text, unread_prose)
        self._bands += bands
        if not is_sound:
            self._findings.add(Flaw.SIGNATURES, url)

    def _check_stray_signatures(self) -> None:
        for (page_id,) in self._db.execute(
            """SELECT page FROM signatures
               WHERE NOT EXISTS (SELECT 1 FROM pages WHERE id = page AND status = 'kept')"""
        ):
            self._findings.add(Flaw.SIGNATURES, f"a signature for {page_id}, which is not kept")
        [(bands,)] = self._db.execute("SELECT count(*) FROM bands")
        if bands > self._bands and not self._findings.counts[Flaw.PAGES]:
            self._findings.add(Flaw.SIGNATURES, f"bands of no kept page: {bands - self._bands:,}")

    def _check_duplicates(self) -> None:
        for _, url in stranded_duplicates(self._collection):
            self._findings.add(Flaw.DUPLICATES, url)

    def _check_visits(self) -> None:
        for table in NOTES_ON_PAGES:
            query = f"SELECT page FROM {table} WHERE page NOT IN (SELECT id FROM pages)"
            for (page_id,) in self._db.execute(query):
                self._findings.add(Flaw.VISITS, f"a row of {table} for {page_id}")

    def _check_dispersion(self) -> None:
        now = _figures(self._dispersion)
        try:
            saved = _figures(current_dispersion(self._collection))
        except UNREADABLE:
            saved = None
        if saved != now:
            self._findings.add(Flaw.DISPERSION, "the saved sums")
        shown = tuple(self._collection.recall("dispersion", (None, None)))
        [(is_behind,)] = self._db.execute(
            """SELECT EXISTS (SELECT 1 FROM superseded)
               OR EXISTS (SELECT 1 FROM pages WHERE seq > ?)""",
            dispersion_snapshot(self._db)[:1],
        )
        # Workers measure their pages every few seconds, and not with each one.
        if shown != now and not (is_behind and is_shared(self._collection)):
            self._findings.add(Flaw.DISPERSION, "the figures that status shows")


def check_other_fetches(db: sqlite3.Connection, findings: Findings) -> None:
    """Checks the fetches that no record describes, such as earlier versions."""
    for seq, url, page_id, *parts in db.execute(
        """SELECT f.seq, f.url, p.id, request_headers, headers, text, links, body, markdown, lines
           FROM fetches AS f LEFT JOIN readings AS r ON r.fetch = f.seq
           LEFT JOIN pages AS p ON p.id = f.page WHERE p.fetch IS NOT f.seq"""
    ):
        try:
            if page_id is None:
                raise ValueError("it has no page")
            _read_fetch(*parts)
        except UNREADABLE as error:
            findings.add(Flaw.FETCHES, f"{url}: {error}", seq)


def _figures(dispersion: Dispersion) -> tuple[float | None, float | None]:
    return dispersion.raw, dispersion.unit


def _text_of(page: sqlite3.Row) -> str:
    """Returns the text. Raises one of ``UNREADABLE`` unless the page and its fetch are whole."""
    for column in ("url", "title", "reason", "author", "description", "genre"):
        (page[column] or "").encode()
    if not isinstance(page["unread_prose"], int):
        raise ValueError("its hash of unread prose is no number")
    if url_id(page["url"]) != page["id"]:
        raise ValueError("its id is that of another URL")
    json.loads(page["subtopics"])
    if not isinstance(json.loads(page["extra"] or "{}"), dict):
        raise ValueError("its extra fields are no JSON object")
    if Status(page["status"]) not in JUDGED and page["fetch"] is None:
        return ""
    if page["page"] != page["id"]:
        raise ValueError("its fetch is missing")
    return _read_fetch(*page[-7:])


def _read_fetch(
    sent: str, received: str, text: bytes, links: bytes, body: bytes, *reading: bytes | None
) -> str:
    for stored in (sent, received, zstd.decompress(links)):
        json.loads(stored)
    zstd.decompress(body)
    # Earlier formats have no checksum, and zstd stores a body that came compressed as it is.
    if body.endswith(ZEROED):
        raise ValueError("the end of its body was wiped")
    for part in filter(None, reading):
        zstd.decompress(part).decode()
    return zstd.decompress(text).decode()


def check_jobs(db: sqlite3.Connection, findings: Findings) -> None:
    """Checks that each fetch job's id and host match its URL, and that the host is known."""
    for job_id, url, host, has_host in db.execute(
        f"""SELECT id, url, host,
               EXISTS (SELECT 1 FROM hosts JOIN sites USING (site) WHERE hosts.host = jobs.host)
           FROM jobs WHERE kind = {Kind.FETCH}"""
    ):
        try:
            is_whole = has_host and url_id(url) == job_id and host_of(url) == host
        except UNREADABLE:
            is_whole = False
        if not is_whole:
            findings.add(Flaw.JOBS, str(url), job_id)


def check_endings(db: sqlite3.Connection, findings: Findings) -> None:
    """Checks that every URL that is done has a page, and the reverse.

    A URL that was shelved or set aside is the exception: it has a record that says why, which
    does not count as fetched, and it stays queued.
    """
    for job_id, url in db.execute(
        f"""SELECT id, url FROM jobs WHERE kind = {Kind.FETCH} AND state = {JobState.DONE}
           AND NOT EXISTS (SELECT 1 FROM pages WHERE pages.id = jobs.id)"""
    ):
        if job_id not in findings.rows[Flaw.JOBS]:
            findings.add(Flaw.LOST_PAGES, url, job_id)
    for page_id, url in db.execute(
        f"""SELECT id, pages.url FROM pages LEFT JOIN jobs USING (id)
           WHERE state IS NULL OR state != {JobState.DONE}
               AND (counted OR redirects_to IS NOT NULL)"""
    ):
        findings.add(Flaw.UNFINISHED_PAGES, url, page_id)


def check_counters(db: sqlite3.Connection, findings: Findings) -> None:
    for table, recount in RECOUNTS.items():
        stored = {row for row in db.execute(f"SELECT * FROM {table}") if row[-1]}
        if stored != set(db.execute(recount)):
            findings.add(Flaw.COUNTERS, f"the table {table}")


def check_places(db: sqlite3.Connection, findings: Findings) -> None:
    """Checks the count of places that are spent of the page limit."""
    [(expected,)] = db.execute(PLACES_SPENT)
    if db.execute("SELECT spent FROM frontier").fetchall() != [(expected,)]:
        findings.add(Flaw.COUNTERS, f"the places spent of the page limit, which are {expected:,}")

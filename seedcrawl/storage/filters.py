"""Checks filters, and reads the pages that pass them."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

from seedcrawl.core.config.scope import Sites, language_code
from seedcrawl.core.config.values import number
from seedcrawl.core.errors import SeedcrawlError
from seedcrawl.core.filters import AI_USES, GENRES, PURPOSES, Filters
from seedcrawl.core.page import Status
from seedcrawl.core.terminal import counted
from seedcrawl.core.urls import host_of, url_id, web_url
from seedcrawl.storage.collection import Collection
from seedcrawl.storage.counts import Facet, counts_of
from seedcrawl.storage.list_index import nominees
from seedcrawl.storage.opt_outs import AWAITING, OPT_OUTS, SITE_UNREAD, STATED_OPT_OUTS
from seedcrawl.storage.pages import PageRecord
from seedcrawl.storage.redirects import redirect_chain

EVERY_STATUS = tuple(status.value for status in Status)
IS_FETCHED = "(p.counted AND p.redirects_to IS NULL)"
UNASKED = "on sites whose tdmrep.json is yet to be read"

PAGE_ORDERS = {
    "newest": "p.seq DESC",
    "oldest": "p.seq",
    "most_relevant": "+p.relevance DESC, p.seq DESC",
    "least_relevant": "+p.relevance NULLS LAST, p.seq",
    "longest": "+p.words DESC, p.seq DESC",
    "title": "nullif(p.title, '') COLLATE NOCASE NULLS LAST, p.seq",
}
"""How a list of pages can be sorted. Each is spelt as its index is."""

_FEW_PAGES = 2000
_QUICKLY_READ = 20_000
_PAGES = "pages AS p LEFT JOIN fetches AS f ON f.seq = p.fetch"
_PAGE_COUNTS = "(SELECT *, nullif(redirect, 0) AS redirects_to FROM page_counts) AS p"
_DAY = "coalesce(p.published, date(f.fetched_at, 'unixepoch'))"
# Pages that an earlier seedcrawl stored have no count.
WORDS = "coalesce(p.words, words_in((SELECT text FROM fetches WHERE seq = p.fetch)))"
_FAILED_FOR = """p.reason = ? AND p.status IN ('refused', 'failed') AND p.redirects_to IS NULL
    AND coalesce(p.format, '') NOT IN ('sitemap', 'feed')"""


class FilterError(SeedcrawlError):
    """A filter is wrong, and not the collection."""


class Row(NamedTuple):
    """What links a page to others, and whether it passes the filters."""

    id: int
    url: str
    status: str
    reason: str | None
    duplicate_of: int | None
    redirects_to: str | None
    chosen: bool


@dataclass(frozen=True, kw_only=True)
class PageSummary:
    """A page in a list. `label` is on, off or null, and may not have been applied yet."""

    url: str
    title: str
    status: str
    reason: str | None
    relevance: float | None
    subtopic: str | None
    words: int | None
    label: str | None


class LeftOut(NamedTuple):
    """The pages that only their opt-outs keep from passing some filters.

    A page may count under several purposes. ``unasked`` counts those that have no opt-out but a
    tdmrep.json that is yet to be read. ``unknown`` counts pages that do pass, whose site's files an
    earlier release did not record.
    """

    pages: int
    by_purpose: dict[str, int]
    unasked: int
    unknown: int


def check_filters(collection: Collection, filters: Filters) -> None:
    """Raises a FilterError if a filter is malformed, or names a sub-topic that is unknown."""
    FilteredPages(collection, filters)


class FilteredPages:
    """The pages of a collection that pass some filters, which are checked at once.

    ``by_default`` are the statuses for filters that name none, and may be empty for all.
    ``among`` limits the pages to those with these ids.
    """

    def __init__(
        self,
        collection: Collection,
        filters: Filters,
        by_default: tuple[str, ...] = ("kept",),
        *,
        markdown: bool = False,
        among: Set[int] | None = None,
    ) -> None:
        self.collection = collection
        self._markdown = markdown
        self._purposes = tuple(map(_purpose, filters.purposes))
        self._filters, self._statuses = filters, filters.statuses or by_default
        self._is_among = among is not None
        terms = list(_conditions(collection, filters, self._statuses))
        if among is not None:
            collection.db.create_function("is_among", 1, among.__contains__)
            terms.append(("is_among(p.id)", ()))
        self._for_any_purpose = _joined(terms)
        terms += ((f"NOT instr({OPT_OUTS}, ?)", (purpose,)) for purpose in self._purposes)
        self._where, self._values = _joined(terms)
        # SQLite would make the join to count rows, even if no condition used it.
        self._from = _PAGES if filters.since or filters.until else "pages AS p"
        self._rows = f"""SELECT p.id, p.url, p.status, p.reason, p.duplicate_of, p.redirects_to,
            coalesce({self._where}, FALSE) FROM {self._from}"""

    def count(self) -> int:
        if (pages := self._kept_count()) is not None:
            return pages
        return self.count_up_to(-1)

    def count_up_to(self, most: int) -> int:
        where, values = self._narrowed
        query = f"SELECT count(*) FROM (SELECT 1 FROM {self._from} WHERE {where} LIMIT ?)"
        return int(self.collection.db.execute(query, (*values, most)).fetchone()[0])

    @property
    def is_slow_to_count(self) -> bool:
        """Whether a filter by what pages hold would have to read all of a large collection."""
        it = self._filters
        by_content = (
            it.title,
            it.language,
            it.genre,
            it.min_words,
            it.max_words,
            it.since,
            it.until,
        )
        return (
            any(each is not None for each in by_content)
            and self.collection.pages.count() > _QUICKLY_READ
            and self._kept_count() is None
            and self._nominees is None
        )

    def records(self) -> Iterator[PageRecord]:
        """Streams the pages whole, oldest first."""
        return self.collection.pages.records_where(
            self._where, self._values, markdown=self._markdown
        )

    def select(self, columns: str) -> Iterator[tuple[Any, ...]]:
        """Streams columns in SQL of each page ``p`` and its fetch ``f``."""
        query = f"SELECT {columns} FROM {_PAGES} WHERE {self._where}"
        return self.collection.db.execute(query, self._values)

    def summaries(self, *, limit: int, offset: int, order: str = "newest") -> list[PageSummary]:
        """Returns a part of the pages, in one of ``PAGE_ORDERS``."""
        (where, values), pages = self._narrowed, self._kept_count()
        is_long = pages is not None and pages >= _FEW_PAGES and self._nominees is None
        if "relevance" in PAGE_ORDERS[order] and is_long:
            # Its index begins with +status. Any statuses of the filters are the first condition.
            where = f"+{where}" if self._statuses else f"+p.status IN {EVERY_STATUS} AND {where}"
        if pages is not None:
            # Or the query would go through every row in search of more.
            limit = max(0, min(limit, pages - offset))
            is_thin = pages < _FEW_PAGES and self._filters.first_subtopic is not None
            if is_thin and self._statuses == (Status.KEPT,):
                where += " AND p.status IS 'kept'"  # As the index pages_by_subtopic has it.
        rows = self.collection.db.execute(
            f"""SELECT p.url, p.title, p.status, p.reason, p.relevance,
                nullif(p.subtopic, ''), p.words,
                (SELECT iif(on_topic, 'on', 'off') FROM labels WHERE labels.id = p.id)
                FROM {self._from} WHERE {where}
                ORDER BY {PAGE_ORDERS[order]} LIMIT ? OFFSET ?""",
            (*values, limit, offset),
        )
        names = PageSummary.__annotations__
        return [PageSummary(**dict(zip(names, row, strict=True))) for row in rows]

    def note_on_markdown(self) -> str | None:
        """Returns what to tell the user, if Markdown is asked of pages stored without it."""
        pages = self.collection.pages
        if not (
            lacking := self._markdown and pages.count_without_markdown(self._where, self._values)
        ):
            return None
        return (
            f"An earlier seedcrawl stored {counted(lacking, 'page')} without Markdown, so only the "
            "plain text is given. To add the structure, run: seedcrawl reclassify "
            f"{shlex.quote(str(self.collection.directory))}"
        )

    def left_out(self) -> LeftOut:
        """Counts the pages that the filters' purposes leave out."""
        purposes, by_purpose = self._purposes, Counter[str]()
        if not purposes:
            return LeftOut(0, {}, 0, 0)
        where, values = self._for_any_purpose
        pages = unasked = unknown = 0
        for opt_outs, if_unreserved, is_unread, count in self.collection.db.execute(
            f"""SELECT {OPT_OUTS}, iif({AWAITING}, {STATED_OPT_OUTS}, NULL), {SITE_UNREAD},
                count(*) FROM {self._from} WHERE {where} GROUP BY 1, 2, 3""",
            values,
        ):
            if set(purposes).isdisjoint(opt_outs.split()):
                unknown += count * is_unread
                continue
            pages += count
            known = (opt_outs if if_unreserved is None else if_unreserved).split()
            reasons = [each for each in known if each in purposes]
            by_purpose.update(dict.fromkeys(reasons, count))
            unasked += 0 if reasons else count
        # A site's files speak of no other uses.
        unknown *= not {*AI_USES, "search"}.isdisjoint(purposes)
        in_order = {each: by_purpose[each] for each in PURPOSES if each in by_purpose}
        return LeftOut(pages, in_order, unasked, unknown)

    def ids_left_out(self) -> tuple[int, ...]:
        """Returns the ids of the pages that the filters' purposes leave out."""
        where, values = self._for_any_purpose
        query = f"SELECT p.id FROM {self._from} WHERE {where} AND NOT ({self._where})"
        return tuple(row[0] for row in self.collection.db.execute(query, (*values, *self._values)))

    def note_on_opt_outs(self) -> str | None:
        """Returns what to tell the user of the pages that are left out, and why, if any are."""
        left_out, notes = self.left_out(), []
        refresh = f"seedcrawl refresh {shlex.quote(str(self.collection.directory))} --all"
        if left_out.pages:
            reasons = [f"{n:,} opted out of {each}" for each, n in left_out.by_purpose.items()]
            if left_out.unasked:
                reasons.append(f"{left_out.unasked:,} {UNASKED}")
            notes.append(f"Left out {counted(left_out.pages, 'page')}: {', '.join(reasons)}.")
        if left_out.unasked:
            notes.append("The next crawl or refresh reads it.")
        if left_out.unknown:
            notes.append(
                f"For {counted(left_out.unknown, 'page')} from an earlier seedcrawl, opt-outs in "
                f"robots.txt and tdmrep.json are not known. To learn them, run: {refresh}"
            )
        return " ".join(notes) or None

    def rows(self) -> Iterator[Row]:
        """Streams every page, whether it passes or not, in the order of ``records``."""
        rows = self.collection.db.execute(f"{self._rows} ORDER BY p.seq", self._values)
        return map(Row._make, rows)

    def row(self, page_id: int) -> Row | None:
        query = f"{self._rows} WHERE p.id = ?"
        found = self.collection.db.execute(query, (*self._values, page_id)).fetchone()
        return None if found is None else Row._make(found)

    def reached_from(self, url: str, *, or_original: bool = False) -> str | None:
        """Returns the first page that passes, on the way through a URL's redirects.

        With ``or_original``, the way goes on from a duplicate to the page that it repeats.
        """
        row = self.row(url_id(url))
        if row and row.redirects_to and not row.chosen:
            for target in redirect_chain(self.collection.db, row.redirects_to):
                if (row := self.row(url_id(target))) and row.chosen:
                    break
        if or_original and row and not row.chosen and row.duplicate_of is not None:
            row = self.row(row.duplicate_of)
        return row.url if row and row.chosen else None

    @cached_property
    def _nominees(self) -> list[int] | None:
        it = self._filters
        language, genre = it.language and _language(it.language), it.genre and it.genre.strip()
        return nominees(self.collection, _words_of(it), language, genre)

    @property
    def _narrowed(self) -> tuple[str, list[object]]:
        """The condition and its values, limited to the pages that the list index nominates."""
        if self._nominees is None:
            return self._where, self._values
        among = "p.seq IN (SELECT value FROM json_each(?))"
        return f"{self._where} AND {among}", [*self._values, json.dumps(self._nominees)]

    def _kept_count(self) -> int | None:
        """Returns the count that triggers keep of these pages, if they keep one."""
        db, filters = self.collection.db, self._filters
        given = {name for name, value in vars(filters).items() if value not in (None, ())}
        if self._is_among:
            return None
        if given <= {"statuses", "first_subtopic", "fetched", "wasted"}:
            query = f"SELECT total(pages) FROM {_PAGE_COUNTS} WHERE {self._where}"
            return int(db.execute(query, self._values).fetchone()[0])
        if given == {"reason"} and filters.reason and not self._statuses:
            return counts_of(db, Facet.REASON, filters.reason).urls
        is_kept = self._statuses == (Status.KEPT,)
        if given - {"statuses"} == {"language"} and filters.language and is_kept:
            return counts_of(db, Facet.LANGUAGE, _language(filters.language)).urls
        others = given - {"statuses", "fetched", "wasted"}
        if others == {"exact_site"} and filters.exact_site:
            counts = counts_of(db, Facet.SITE, _as_stored(filters.exact_site))
        elif others == {"seed"} and filters.seed:
            counts = counts_of(db, Facet.SEED, url_id(filters.seed))
        else:
            return None
        known: dict[object, int] = {
            ((), None, None): counts.urls,
            ((), True, None): counts.fetched,
            ((), None, True): counts.fetched - counts.kept,
            ((Status.KEPT,), None, None): counts.kept,
        }
        return known.get((tuple(self._statuses), filters.fetched, filters.wasted))


def _joined(terms: list[tuple[str, tuple[object, ...]]]) -> tuple[str, list[object]]:
    where = " AND ".join(condition for condition, _ in terms) or "TRUE"
    return where, [value for _, values in terms for value in values]


def _conditions(
    collection: Collection, filters: Filters, statuses: tuple[str, ...]
) -> Iterator[tuple[str, tuple[object, ...]]]:
    """Checks each filter that is set, and yields it as SQL with its values."""
    for status in statuses:
        if status not in EVERY_STATUS:
            raise FilterError(f"There is no status {status!r}. Use {', '.join(EVERY_STATUS)}.")
    if statuses:
        yield f"p.status IN ({', '.join('?' * len(statuses))})", statuses
    if filters.subtopic is not None:
        name = _subtopic(collection, filters.subtopic)
        yield "EXISTS (SELECT 1 FROM json_each(p.subtopics) WHERE value = ?)", (name,)
    if filters.site is not None:
        collection.db.create_function("filtered_site", 1, _sites(filters.site).match)
        yield "filtered_site(p.url) IS NOT NULL", ()
    if filters.language is not None:
        yield "p.language = ?", (_language(filters.language),)
    yield from map(_in_title_or_url, _words_of(filters))
    yield from _genre_and_length(collection, filters)
    if filters.min_relevance is not None:
        yield "p.relevance >= ?", (_relevance(filters.min_relevance),)
    if filters.since and filters.until and filters.since > filters.until:
        raise FilterError(f"No day is from {filters.since} until {filters.until}. Swap them.")
    if filters.labelled is not None:
        yield f"p.id {'IN' if filters.labelled else 'NOT IN'} (SELECT id FROM labels)", ()
    plain = {
        f"{_DAY} >= ?": filters.since and filters.since.isoformat(),
        f"{_DAY} <= ?": filters.until and filters.until.isoformat(),
        "p.subtopic = ?": filters.first_subtopic,
        "p.site = ?": filters.exact_site and _as_stored(filters.exact_site),
        "p.seed = ?": filters.seed and url_id(filters.seed),
        "p.duplicate_of = ?": filters.duplicate_of and url_id(filters.duplicate_of),
        _FAILED_FOR: filters.reason,
        f"{IS_FETCHED} = ?": filters.fetched,
        f"({IS_FETCHED} AND p.status != 'kept') = ?": filters.wasted,
    }
    yield from ((condition, (value,)) for condition, value in plain.items() if value is not None)


def _words_of(filters: Filters) -> list[str]:
    return (filters.title or "").replace("\0", " ").split()


def _in_title_or_url(word: str) -> tuple[str, tuple[object, ...]]:
    if word.isascii():
        pattern = "%" + re.sub(r"[%_\\]", r"\\\g<0>", word) + "%"
        return r"(p.title LIKE ? ESCAPE '\' OR p.url LIKE ? ESCAPE '\')", (pattern, pattern)
    # LIKE knows only the cases of ASCII.
    cases = ("".join({it for it in (c, c.lower(), c.upper()) if len(it) == 1}) for c in word)
    pattern = "".join(it if it in "^]" else f"[{it}]" for it in cases)
    return "(p.title GLOB ? OR instr(p.url, ?))", (f"*{pattern}*", quote(word, errors="replace"))


def _genre_and_length(
    collection: Collection, filters: Filters
) -> Iterator[tuple[str, tuple[object, ...]]]:
    if filters.genre is not None:
        genre, stored = filters.genre.strip().lower(), "SELECT 1 FROM pages WHERE lower(genre) = ?"
        if genre not in GENRES and not collection.db.execute(stored, (genre,)).fetchone():
            raise FilterError(f"There is no genre {filters.genre!r}. Use {', '.join(GENRES)}.")
        yield "lower(p.genre) = ?", (genre,)
    least, most = filters.min_words, filters.max_words
    if least is not None and most is not None and least > most:
        raise FilterError(f"No page has at least {least} words and at most {most}. Swap them.")
    for sign, bound in ((">=", least), ("<=", most)):
        if bound is not None:
            yield f"{WORDS} {sign} ?", (min(bound, 2**31),)


def _subtopic(collection: Collection, wanted: str) -> str:
    topic = collection.topic
    # Stored pages keep a sub-topic that the topic has lost since.
    stored = collection.db.execute("SELECT subtopic FROM page_counts WHERE pages AND subtopic > ''")
    names = dict.fromkeys([*(topic.subtopics if topic else ()), *(str(row[0]) for row in stored)])
    if wanted in names:
        return wanted
    for name in names:
        if name.casefold() == wanted.strip().casefold():
            return name
    known = f"Use one of: {', '.join(names)}." if names else "It has none."
    raise FilterError(f"The collection has no sub-topic {wanted!r}. {known}")


def _purpose(name: str) -> str:
    if name not in PURPOSES:
        raise FilterError(f"There is no purpose {name!r}. Use {', '.join(PURPOSES)}.")
    return name


def _sites(site: str) -> Sites:
    try:
        return Sites.of([site])
    except ValueError as expected:
        raise FilterError(f"Sites must be {expected}.") from None


def _as_stored(site: str) -> str:
    url = web_url(f"http://{site}/")
    return host_of(url) if url else site


def _language(name: str) -> str:
    code = name.strip().lower().replace("_", "-").partition("-")[0]
    if language_code(code):
        return code
    raise FilterError(f"There is no language {name!r}. Use an ISO 639 code, such as de.")


def _relevance(value: object) -> float:
    try:
        return number(0, 1)(value)
    except ValueError as expected:
        raise FilterError(f"The least relevance is {value!r}, but must be {expected}.") from None
